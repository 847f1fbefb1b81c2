//! The SQLite file: its schema, its migrations and its transactions. It is a stored format.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use portcullis_admission::PolicyObject;
use portcullis_journal::history::History;
use portcullis_value::Document;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior,
};
use serde_json::Value as Json;

use super::{already_exists, history, id_of, not_found, stale};
use crate::{Code, Error, Kind, Result};

/// The entry at position N takes a store from version N to N + 1. Entries are only ever added.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE objects (
        kind TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, name)
    ) STRICT;
    CREATE TABLE revision (value INTEGER NOT NULL) STRICT;
    INSERT INTO revision VALUES (0);
",
    history::MIGRATION,
];

/// Every object is held in memory. A quarter may be history.
const MAX_FILE_BYTES: i64 = 96 << 20;
/// How long to wait for another server on the same folder.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// A store that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the store {}: {cause}", path.display())]
pub struct OpenError {
    pub(super) path: PathBuf,
    pub(super) cause: Error,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() != Some(ErrorCode::DiskFull) {
            return Code::Unavailable.because(format!("SQLite says: {error}"));
        }
        Code::StoreFull.because(format!(
            "nothing was changed: the disk is full, or the store has reached {} MiB",
            MAX_FILE_BYTES >> 20
        ))
    }
}

pub(super) struct Database(Connection);

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS)
    }

    /// One that cannot be read is not blank: opening it says what is wrong.
    pub(super) fn is_blank(path: &Path) -> bool {
        let version = || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(LOCK_PATIENCE)?;
            pragma(&connection, "user_version")
        };
        !path.exists() || version().is_ok_and(|version| version == 0)
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(LOCK_PATIENCE)?;
        // With a rollback journal, reading needs no room on the disk. EXTRA makes its removal, which
        // is the commit, durable.
        connection.pragma_update(None, "synchronous", "EXTRA")?;
        if pending(&connection, migrations)?.next().is_some() {
            let transaction = begin(&mut connection)?;
            for (version, migration) in pending(&transaction, migrations)? {
                transaction.execute_batch(migration)?;
                transaction.pragma_update(None, "user_version", version)?;
            }
            transaction.commit()?;
        }
        let page_size = pragma(&connection, "page_size")?;
        connection.pragma_update(None, "max_page_count", MAX_FILE_BYTES / page_size.max(1))?;
        Ok(Self(connection))
    }

    /// It changes when another process has written.
    pub(super) fn outside_changes(&self) -> Result<i64> {
        pragma(&self.0, "data_version")
    }

    /// A row that cannot be read is an error: leaving it out could switch a rule off.
    pub(super) fn read_all(&self) -> Result<Vec<PolicyObject>> {
        let mut statement = self.0.prepare("SELECT kind, name, body FROM objects")?;
        let rows = statement.query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
        let read = |row: rusqlite::Result<[String; 3]>| {
            let [kind, name, body] = row?;
            let known = Kind::ALL.into_iter().find(|known| known.name() == kind);
            let (known, document) = (known.zip(Document::from_json(body.as_bytes()).ok()))
                .ok_or_else(|| damaged(&kind, &name))?;
            Ok(PolicyObject { gvk: known.gvk(), document: document.into() })
        };
        rows.map(read).collect()
    }

    pub(super) fn history(&self, kind: Kind, id: &str) -> Result<History> {
        history::read(&self.0, kind, id)
    }

    pub(super) fn deleted(&self, kind: Kind, namespace: &str) -> Result<Vec<(String, History)>> {
        history::deleted(&self.0, kind, namespace)
    }

    pub(super) fn create(&mut self, kind: Kind, mut object: Json) -> Result<PolicyObject> {
        let transaction = begin(&mut self.0)?;
        prepare_create(&transaction, kind, &mut object)?;
        commit(transaction, kind, None, object)
    }

    pub(super) fn replace(&mut self, kind: Kind, mut object: Json) -> Result<PolicyObject> {
        let transaction = begin(&mut self.0)?;
        let old = prepare_replace(&transaction, kind, &mut object)?;
        commit(transaction, kind, Some(&old), object)
    }

    /// As a dry run, which takes no resource version.
    pub(super) fn try_create(&self, kind: Kind, mut object: Json) -> Result<PolicyObject> {
        prepare_create(&self.0, kind, &mut object)?;
        read_back(kind, &object.to_string())
    }

    /// Likewise.
    pub(super) fn try_replace(&self, kind: Kind, mut object: Json) -> Result<PolicyObject> {
        prepare_replace(&self.0, kind, &mut object)?;
        read_back(kind, &object.to_string())
    }

    pub(super) fn delete(&mut self, objects: &[(Kind, String)]) -> Result<()> {
        let transaction = begin(&mut self.0)?;
        for (kind, name) in objects {
            let old = read(&transaction, *kind, name)?;
            let statement = "DELETE FROM objects WHERE kind = ?1 AND name = ?2";
            transaction.execute(statement, (kind.name(), name))?;
            history::record(&transaction, *kind, name, old.as_ref(), None)?;
        }
        Ok(transaction.commit()?)
    }
}

pub(super) fn pragma(connection: &Connection, name: &str) -> Result<i64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

fn begin(connection: &mut Connection) -> Result<Transaction<'_>> {
    Ok(connection.transaction_with_behavior(TransactionBehavior::Immediate)?)
}

/// The migrations yet to run, each with the version that it leads to.
fn pending<'m>(
    connection: &Connection,
    migrations: &'m [&'m str],
) -> Result<impl Iterator<Item = (i64, &'m &'m str)> + use<'m>> {
    let (version, known) = (pragma(connection, "user_version")?, migrations.len());
    let done = usize::try_from(version).ok().filter(|done| *done <= known).ok_or_else(|| {
        Code::Unavailable.because(format!(
            "it has schema version {version}, from a newer release; this one knows up to {known}"
        ))
    })?;
    Ok((1..).zip(migrations).skip(done))
}

fn damaged(kind: &str, name: &str) -> Error {
    Code::Unavailable.because(format!("the stored {kind} {name:?} is damaged"))
}

fn read(connection: &Connection, kind: Kind, name: &str) -> Result<Option<Json>> {
    let statement = "SELECT body FROM objects WHERE kind = ?1 AND name = ?2";
    let body: Option<String> =
        connection.query_row(statement, (kind.name(), name), |row| row.get(0)).optional()?;
    let parse = |body: String| Document::from_json(body.as_bytes()).map(|d| d.root().to_json());
    body.map(parse).transpose().map_err(|_| damaged(kind.name(), name))
}

fn prepare_create(connection: &Connection, kind: Kind, object: &mut Json) -> Result<()> {
    if read(connection, kind, &id_of(object))?.is_some() {
        return Err(already_exists(kind, &id_of(object)));
    }
    let metadata = &mut object["metadata"];
    metadata["uid"] =
        uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string().into();
    metadata["creationTimestamp"] =
        humantime::format_rfc3339_seconds(SystemTime::now()).to_string().into();
    metadata["generation"] = 1.into();
    Ok(())
}

/// Returns the stored object.
fn prepare_replace(connection: &Connection, kind: Kind, object: &mut Json) -> Result<Json> {
    let name = &id_of(object);
    let old = read(connection, kind, name)?.ok_or_else(|| not_found(kind, name))?;
    let was = &old["metadata"];
    if was["resourceVersion"] != object["metadata"]["resourceVersion"] {
        return Err(stale(kind, name));
    }
    let generation =
        was["generation"].as_i64().unwrap_or(0) + i64::from(old["spec"] != object["spec"]);
    let metadata = &mut object["metadata"];
    metadata["uid"] = was["uid"].clone();
    metadata["creationTimestamp"] = was["creationTimestamp"].clone();
    metadata["generation"] = generation.into();
    Ok(old)
}

/// What is acknowledged must be readable at the next start.
fn read_back(kind: Kind, body: &str) -> Result<PolicyObject> {
    let document = Document::from_json(body.as_bytes())
        .map_err(|error| Code::Invalid.because(format!("the object cannot be stored: {error}")))?;
    Ok(PolicyObject { gvk: kind.gvk(), document: document.into() })
}

fn commit(
    transaction: Transaction<'_>,
    kind: Kind,
    old: Option<&Json>,
    mut object: Json,
) -> Result<PolicyObject> {
    let next = "UPDATE revision SET value = value + 1 RETURNING value";
    let revision: i64 = transaction.query_row(next, [], |row| row.get(0))?;
    object["metadata"]["resourceVersion"] = revision.to_string().into();
    let body = object.to_string();
    let stored = read_back(kind, &body)?;
    let statement = "INSERT OR REPLACE INTO objects VALUES (?1, ?2, ?3)";
    transaction.execute(statement, (kind.name(), id_of(&object), body))?;
    history::record(&transaction, kind, &id_of(&object), old, Some(stored.document.root()))?;
    transaction.commit()?;
    Ok(stored)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rule(name: &str, bytes: usize) -> Json {
        json!({"metadata": {"name": name}, "spec": {"description": "x".repeat(bytes)}})
    }

    fn names(database: &Database) -> Vec<String> {
        database.read_all().unwrap().iter().map(|object| object.name().to_owned()).collect()
    }

    #[test]
    fn an_older_store_is_migrated_and_a_newer_one_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        Database::open(&path).unwrap().create(Kind::Rule, rule("a", 1)).unwrap();

        let broken = [MIGRATIONS, &["DELETE FROM objects; NOT SQL"]].concat();
        assert!(Database::open_with(&path, &broken).err().unwrap().message.contains("syntax"));
        assert_eq!(names(&Database::open(&path).unwrap()), ["a"]);

        let later = [MIGRATIONS, &["ALTER TABLE objects ADD COLUMN note TEXT"]].concat();
        for _ in 0..2 {
            assert_eq!(names(&Database::open_with(&path, &later).unwrap()), ["a"]);
        }
        let refusal = Database::open(&path).err().unwrap().message;
        assert!(refusal.contains("schema version 3, from a newer release"), "{refusal}");
    }

    #[test]
    fn a_full_store_keeps_what_it_acknowledged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        let mut database = Database::open(&path).unwrap();
        let first = database.create(Kind::Rule, rule("a", 100)).unwrap();
        database.0.pragma_update(None, "max_page_count", 8).unwrap();

        let error = database.create(Kind::Rule, rule("b", 100_000)).unwrap_err();
        assert_eq!(error.code, Code::StoreFull);
        let mut grown = first.document.root().to_json();
        grown["spec"] = rule("a", 100_000)["spec"].take();
        assert_eq!(database.replace(Kind::Rule, grown).unwrap_err().code, Code::StoreFull);

        assert_eq!(Database::open(&path).unwrap().read_all().unwrap(), [first]);
        database.create(Kind::Rule, rule("c", 10)).unwrap();
    }

    #[test]
    fn a_second_server_cannot_overwrite_what_it_has_not_seen() {
        let folder = tempfile::tempdir().unwrap();
        let [mut one, mut other] =
            [(); 2].map(|()| Database::open(&folder.path().join("store.db")).unwrap());
        let before = other.outside_changes().unwrap();
        let object = one.create(Kind::Rule, rule("a", 1)).unwrap().document.root().to_json();
        assert_ne!(other.outside_changes().unwrap(), before);
        assert_eq!(other.create(Kind::Rule, rule("a", 2)).unwrap_err().code, Code::AlreadyExists);
        one.replace(Kind::Rule, object.clone()).unwrap();
        assert_eq!(other.replace(Kind::Rule, object).unwrap_err().code, Code::Conflict);
    }

    #[test]
    fn a_damaged_row_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("store.db")).unwrap();
        database.0.execute("INSERT INTO objects VALUES ('Rule', 'a', '{')", []).unwrap();
        assert_eq!(database.read_all().unwrap_err().message, "the stored Rule \"a\" is damaged");
    }
}
