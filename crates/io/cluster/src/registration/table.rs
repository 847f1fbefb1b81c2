//! The table in the match conditions of the entries for teams. A row has some namespaces, and the requests
//! that they need. Where those are too many, it has the requests of the entry that they do not need.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::Operation;
use portcullis_value::Value;
use serde_json::json;

use super::conditions::{GROUP, PLURAL, SUBRESOURCE};
use super::traffic::{Need, Route};

/// The API server takes 64 conditions of 100,000 characters each.
const MAX_CONDITION_BYTES: usize = 80_000;
/// For the keys of a row.
pub(super) const MAX_ROW_BYTES: usize = 32_000;
const NAMESPACES_IN_ROW: usize = 500;

/// Requests, each as `group/plural/subresource/OPERATION`.
pub(super) type Keys = BTreeSet<String>;
/// By namespace.
pub(super) type Table = BTreeMap<String, Keys>;

pub(super) fn key(route: &Route, need: &Need) -> String {
    let parts = [&route.group, &route.plural, &route.subresource].into_iter().flatten();
    let operations = need.operations.iter().map(|operation| operation.as_str());
    Vec::from_iter(parts.map(String::as_str).chain(operations)).join("/")
}

/// One for each operation.
pub(super) fn keys(route: &Route, need: &Need) -> Vec<String> {
    let one = |operation: &Operation| Need { operations: [*operation].into(), ..need.clone() };
    need.operations.iter().map(|operation| key(route, &one(operation))).collect()
}

/// What they take in a row.
pub(super) fn size(keys: &Keys) -> usize {
    keys.iter().map(|key| key.len() + 3).sum()
}

/// What follows the rows in a condition.
pub(super) fn test(negation: &str) -> String {
    let key = [GROUP, PLURAL, SUBRESOURCE, "request.operation"].join(" + '/' + ");
    format!(".all(row, !(request.namespace in row[0]) || {negation}({key} in row[1]))")
}

/// The rows of a table, in lists that each fit into one condition. Keys beyond [`MAX_ROW_BYTES`] go into
/// further rows, which is right only under a negation.
pub(super) fn portions(table: &Table) -> impl Iterator<Item = String> + use<> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    table.iter().for_each(|(namespace, keys)| alike.entry(keys).or_default().push(namespace));
    let mut rows = Vec::new();
    for (keys, namespaces) in alike {
        let (keys, mut bytes) = (Vec::from_iter(keys), 0);
        let is_last_in_row = |key: &&String| {
            bytes += key.len() + 3;
            bytes > MAX_ROW_BYTES && std::mem::take(&mut bytes) > 0
        };
        for keys in keys.split_inclusive(is_last_in_row) {
            let some = namespaces.chunks(NAMESPACES_IN_ROW);
            rows.extend(some.map(|some| json!([some, keys]).to_string()));
        }
    }
    let mut portions = Vec::<String>::new();
    for row in rows {
        match portions.last_mut().filter(|rows| rows.len() + row.len() < MAX_CONDITION_BYTES) {
            Some(rows) => *rows += &format!(",{row}"),
            None => portions.push(row),
        }
    }
    portions.into_iter().map(|rows| format!("[{rows}]"))
}

/// What a stored entry sends for each namespace that its selector takes in.
pub(super) fn table_of(entry: Value<'_>) -> Table {
    let rows = |negation| {
        let test = test(negation);
        let lists = entry.get("matchConditions").items().filter_map(move |condition| {
            let rows = condition.get("expression").text().strip_suffix(&test)?;
            serde_json::from_str::<Vec<(Vec<String>, Keys)>>(rows).ok()
        });
        lists.flatten().flat_map(|(namespaces, keys)| {
            namespaces.into_iter().map(move |namespace| (namespace, keys.clone()))
        })
    };
    let routes = entry.get("rules").items().map(|rule| Route::from_rule(rule, false));
    let all: Keys = routes.flat_map(|(route, need)| keys(&route, &need)).collect();
    let mut table: Table = rows("").collect();
    for (namespace, unwanted) in rows("!") {
        table.entry(namespace).or_insert_with(|| all.clone()).retain(|key| !unwanted.contains(key));
    }
    for term in entry.at(&["namespaceSelector", "matchExpressions"]).items() {
        let selected: BTreeSet<_> = term.get("values").items().map(Value::text).collect();
        table.retain(|namespace, _| selected.contains(namespace.as_str()));
    }
    table
}
