//! Puts edits on top of someone else's change.

use serde_json::{Map, Value as Json};

/// `theirs`, with what `mine` has changed of `base`. Where both have changed a value, mine counts.
pub(super) fn merge(base: &Json, mine: &Json, theirs: &Json) -> Json {
    if mine == base {
        return theirs.clone();
    }
    let is_map = |value: &Json| value.is_object() || value.is_null();
    if theirs == base || !is_map(mine) || !is_map(theirs) {
        return mine.clone();
    }
    let keys = [theirs, mine].into_iter().filter_map(Json::as_object).flat_map(Map::keys);
    let merged = keys.map(|key| (key.clone(), merge(&base[key], &mine[key], &theirs[key])));
    let merged: Map<_, _> = merged.filter(|(_, value)| !value.is_null()).collect();
    if merged.is_empty() && mine.is_null() { Json::Null } else { merged.into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_changes_survive_unless_they_are_to_one_value() {
        let base = json!({"action": "warn", "note": "a", "match": {"names": ["a"]}, "gone": 1});
        let mine = json!({"action": "warn", "note": "mine", "gone": 1, "new": true});
        let theirs =
            json!({"action": "deny", "note": "theirs", "match": {"names": ["a"], "users": ["b"]}});
        let merged =
            json!({"action": "deny", "note": "mine", "match": {"users": ["b"]}, "new": true});
        assert_eq!(merge(&base, &mine, &theirs), merged);
    }
}
