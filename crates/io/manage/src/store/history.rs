//! The table of histories in the standalone store. Each is written in the transaction of its change.

use portcullis_journal::history::{History, Sighting, max_deletions};
use portcullis_value::{Document, Value};
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value as Json;

use super::database::pragma;
use crate::access::STANDALONE_USER;
use crate::{Code, Kind, Result};

/// For all of them, so that they leave the objects their room. Past it, the least recently changed go.
const MAX_BYTES: i64 = 24 << 20;

pub(super) const MIGRATION: &str = "
    CREATE TABLE histories (
        turn INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, namespace TEXT NOT NULL,
        is_deleted INTEGER NOT NULL, bytes INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (kind, name)
    ) STRICT;
";

fn parse(kind: Kind, id: &str, body: &str) -> Result<History> {
    let damaged = |_| format!("the history of the {} {id:?} is damaged", kind.name());
    serde_json::from_str(body).map_err(|error| Code::Unavailable.because(damaged(error)))
}

fn body(connection: &Connection, kind: Kind, id: &str) -> Result<Option<String>> {
    let query = "SELECT body FROM histories WHERE kind = ?1 AND name = ?2";
    Ok(connection.query_row(query, (kind.name(), id), |row| row.get(0)).optional()?)
}

pub(super) fn read(connection: &Connection, kind: Kind, id: &str) -> Result<History> {
    body(connection, kind, id)?.map_or(Ok(History::default()), |body| parse(kind, id, &body))
}

pub(super) fn deleted(
    connection: &Connection,
    kind: Kind,
    namespace: &str,
) -> Result<Vec<(String, History)>> {
    let query =
        "SELECT name, body FROM histories WHERE kind = ?1 AND namespace = ?2 AND is_deleted";
    let mut statement = connection.prepare(query)?;
    let rows =
        statement.query_map((kind.name(), namespace), |row| Ok([row.get(0)?, row.get(1)?]))?;
    let read = |row: rusqlite::Result<[String; 2]>| {
        let [id, body] = row?;
        Ok((kind.split_id(&id).1.to_owned(), parse(kind, &id, &body)?))
    };
    rows.map(read).collect()
}

/// `old` and `new` are `None` where there is no object.
pub(super) fn record(
    connection: &Connection,
    kind: Kind,
    id: &str,
    old: Option<&Json>,
    new: Option<Value<'_>>,
) -> Result<()> {
    // A damaged history begins anew: it must not keep anyone from changing a rule.
    let known = body(connection, kind, id)?.and_then(|body| parse(kind, id, &body).ok());
    let (mut history, old) = (known.unwrap_or_default(), old.map(Document::from));
    let old = old.as_ref().map(Document::root);
    // It may be from before there was history.
    if let Some(old) = old {
        history.add(Sighting::stored(old, false).late().in_turn());
    }
    let sighting = new.map(|new| Sighting::stored(new, old.is_none()));
    let Some(sighting) = sighting.or(old.map(Sighting::deleted)) else { return Ok(()) };
    history.add(sighting.by(vec![STANDALONE_USER.into()]).in_turn());

    let (namespace, body) = (kind.split_id(id).0, history.to_json().to_string());
    let insert = "REPLACE INTO histories VALUES (NULL, ?1, ?2, ?3, ?4, octet_length(?5), ?5)";
    connection.execute(insert, (kind.name(), id, namespace, new.is_none(), body))?;
    let surplus = "DELETE FROM histories WHERE turn IN (SELECT turn FROM histories
        WHERE kind = ?1 AND namespace = ?2 AND is_deleted ORDER BY turn DESC LIMIT -1 OFFSET ?3)";
    let kept = i64::try_from(max_deletions(namespace)).unwrap_or(i64::MAX);
    if new.is_none() {
        connection.execute(surplus, (kind.name(), namespace, kept))?;
    }
    // Adding them up reads them all, and they cannot be larger than the file.
    if pragma(connection, "page_count")? * pragma(connection, "page_size")? <= MAX_BYTES {
        return Ok(());
    }
    let overflow = "DELETE FROM histories WHERE turn IN (SELECT turn FROM
        (SELECT turn, sum(bytes) OVER (ORDER BY turn DESC) AS total FROM histories) WHERE total > ?1)";
    connection.execute(overflow, [MAX_BYTES])?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn deletions_are_bounded_in_each_namespace_and_bytes_in_all() {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(MIGRATION).unwrap();
        let delete = |kind: Kind, id: &str, bytes: usize| {
            let object =
                json!({"metadata": {"uid": id}, "spec": {"description": "x".repeat(bytes)}});
            record(&connection, kind, id, Some(&object), None).unwrap();
        };
        let names = |kind, namespace| {
            let all = deleted(&connection, kind, namespace).unwrap().into_iter();
            Vec::from_iter(all.map(|(name, _)| name))
        };
        delete(Kind::NamespaceRule, "bank/a", 1);
        (10..40).for_each(|n| delete(Kind::NamespaceRule, &format!("shop/{n}"), 1));
        assert_eq!(names(Kind::NamespaceRule, "bank"), ["a"]);
        assert!(names(Kind::NamespaceRule, "shop").into_iter().eq((20..40).map(|n| n.to_string())));

        let ballast = "UPDATE histories SET bytes = ?1 WHERE name = 'shop/38'";
        connection.execute(ballast, [MAX_BYTES]).unwrap();
        connection.execute("CREATE TABLE ballast AS SELECT zeroblob(?1)", [MAX_BYTES]).unwrap();
        delete(Kind::Rule, "a", 1);
        assert_eq!(names(Kind::NamespaceRule, "shop"), ["39"]);
    }
}
