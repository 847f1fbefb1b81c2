//! What a generated object is sent as, and when it has drifted. All of it is pure.

use base64::prelude::{BASE64_STANDARD, Engine};
use portcullis_schema::names::LAST_APPLIED;
use portcullis_value::Value;
use serde_json::{Map, Value as Json, json};

use super::id_of;
use crate::names::APP;

/// The name of the rule, for people to read.
const RULE: &str = "portcullis.dev/generated-by";
/// See [`Claim::Pending`](super::ledger::Claim::Pending).
pub(super) const MARK: &str = "portcullis.dev/generation-mark";
/// The labels and annotations that the rule set, so that they can go when it no longer does.
const KEYS: &str = "portcullis.dev/generated-keys";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const MAPS: [&str; 2] = ["labels", "annotations"];

pub(super) fn is_secret(object: Value<'_>) -> bool {
    (object.get("apiVersion").text(), object.get("kind").text()) == ("v1", "Secret")
}

pub(super) fn fingerprint(mut json: Json) -> String {
    json.sort_all_objects();
    id_of(&json.to_string())
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

/// What a rule asked for, as it would be stored, and with the rule's name on it.
pub(super) fn stamped(object: Value<'_>, rule: &str) -> Json {
    let mut json = object.to_json();
    let Some(fields) = json.as_object_mut() else { return json };
    let texts = object.get("stringData").entries();
    let is_foldable = texts.clone().all(|(_, text)| text.as_str().is_some())
        && (object.get("data").is_map() || object.get("data").is_null());
    if is_secret(object) && is_foldable && fields.remove("stringData").is_some() {
        texts
            .for_each(|(key, text)| json["data"][key] = BASE64_STANDARD.encode(text.text()).into());
    }
    let [mut labels, mut annotations] = MAPS.map(|map| {
        let own = |key: &str| key != LAST_APPLIED && ![RULE, MARK, KEYS].contains(&key);
        let all = object.at(&["metadata", map]).entries().filter(|(key, _)| own(key));
        Map::from_iter(all.map(|(key, value)| (key.to_owned(), value.to_json())))
    });
    if !labels.is_empty() || !annotations.is_empty() {
        let mut keys = [&labels, &annotations].map(|map| Vec::from_iter(map.keys()));
        keys.iter_mut().for_each(|keys| keys.sort());
        annotations.insert(KEYS.into(), json!(keys).to_string().into());
    }
    labels.entry(MANAGED_BY).or_insert(APP.into());
    annotations.insert(RULE.into(), rule.into());
    (json["metadata"]["labels"], json["metadata"]["annotations"]) =
        (labels.into(), annotations.into());
    json
}

/// `wanted`, but where a second run gave something else, as the time and chance do, what is `stored`.
pub(super) fn steady(wanted: &Json, again: &Json, stored: &Json) -> Json {
    match (wanted, again) {
        _ if wanted == again => wanted.clone(),
        (Json::Object(fields), Json::Object(_)) => {
            let field = |(key, value): (&String, _)| {
                (key.clone(), steady(value, &again[key], &stored[key]))
            };
            fields.iter().map(field).collect()
        }
        (Json::Array(items), Json::Array(others)) if items.len() == others.len() => {
            items.iter().enumerate().map(|(i, item)| steady(item, &others[i], &stored[i])).collect()
        }
        _ if stored.is_null() => wanted.clone(),
        _ => stored.clone(),
    }
}

/// A digest of what in `wanted` depends on neither the time nor chance.
pub(super) fn intent(wanted: &Json, again: &Json) -> String {
    fn common(one: &Json, other: &Json) -> Json {
        match one {
            Json::Object(fields) => fields
                .iter()
                .map(|(key, value)| (key.clone(), common(value, &other[key])))
                .collect(),
            Json::Array(items) => {
                items.iter().enumerate().map(|(i, it)| common(it, &other[i])).collect()
            }
            _ if one == other => one.clone(),
            _ => Json::Null,
        }
    }
    fingerprint(common(wanted, again))
}

/// The part of a stored object that its rule has a say in. Others may add labels and annotations.
pub(super) fn governed(stored: &Json, wanted: &Json) -> Json {
    let is_content = |(key, _): &(&String, _)| !["metadata", "status"].contains(&key.as_str());
    let mut part: Json = entries(stored).filter(is_content).map(|(k, v)| (k, v.clone())).collect();
    for map in MAPS {
        for key in entries(&wanted["metadata"][map]).map(|(key, _)| key.as_str()).chain([KEYS]) {
            part["metadata"][map][key] = stored["metadata"][map][key].clone();
        }
    }
    if !wanted["metadata"]["ownerReferences"].is_null() {
        part["metadata"]["ownerReferences"] = stored["metadata"]["ownerReferences"].clone();
    }
    part
}

/// What takes the place of a stored object.
pub(super) fn replacement(stored: &Json, wanted: &Json) -> Json {
    let (mut next, mut metadata) = (wanted.clone(), stored["metadata"].clone());
    let earlier = metadata["annotations"][KEYS].as_str().map(serde_json::from_str);
    let earlier: [Vec<String>; 2] = earlier.and_then(Result::ok).unwrap_or_default();
    for (map, earlier) in MAPS.into_iter().zip(earlier) {
        let others =
            entries(&metadata[map]).filter(|(key, _)| !earlier.contains(key) && *key != KEYS);
        let all = others.chain(entries(&wanted["metadata"][map]));
        metadata[map] = all.map(|(key, value)| (key, value.clone())).collect();
    }
    if let Some(owners) = wanted["metadata"].get("ownerReferences") {
        metadata["ownerReferences"] = owners.clone();
    }
    next["metadata"] = metadata;
    if let Some(status) = stored.get("status") {
        next["status"] = status.clone();
    }
    next
}

/// Whether `stored` has all that `wanted` says, whatever else it has.
pub(super) fn contains(stored: &Json, wanted: &Json) -> bool {
    match (stored, wanted) {
        (_, Json::Object(fields)) => {
            fields.iter().all(|(key, value)| contains(&stored[key], value))
        }
        (Json::Array(have), Json::Array(want)) => {
            have.len() >= want.len() && have.iter().zip(want).all(|(a, b)| contains(a, b))
        }
        _ => stored == wanted || wanted.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;

    use super::*;

    fn secret(labels: &Json, fields: Json) -> Json {
        let mut object = fields;
        (object["apiVersion"], object["kind"]) = ("v1".into(), "Secret".into());
        object["metadata"] =
            json!({"name": "s", "labels": labels, "annotations": {LAST_APPLIED: "x"}});
        stamped(Document::from(object).root(), "r")
    }

    #[test]
    fn a_replacement_takes_back_our_labels_and_leaves_those_of_others() {
        let mut stored = secret(&json!({"old": "1"}), json!({"data": {"a": "YQ=="}, "extra": 1}));
        stored["metadata"]["labels"]["theirs"] = "1".into();
        let wanted = secret(&json!({"new": "1"}), json!({"stringData": {"b": "b"}}));
        let next = replacement(&stored, &wanted);
        assert_eq!(next["metadata"]["labels"], json!({"new": "1", "theirs": "1", MANAGED_BY: APP}));
        assert_eq!((&next["data"], next.get("extra")), (&json!({"b": "Yg=="}), None));
        assert!(next["metadata"]["annotations"].get(LAST_APPLIED).is_none());
        assert_eq!(governed(&next, &wanted), governed(&wanted, &wanted));
        assert_ne!(governed(&stored, &wanted), governed(&wanted, &wanted));
    }

    #[test]
    fn what_depends_on_chance_keeps_its_stored_value() {
        let run = |user: &str, word: &str| json!({"data": {"user": user, "words": [word, "x"]}});
        let (one, other) = (run("ada", "1"), run("ada", "2"));
        assert_eq!(steady(&one, &other, &run("eve", "0")), run("ada", "0"));
        assert_eq!(steady(&one, &other, &Json::Null), one);
        assert_eq!(intent(&one, &other), intent(&run("ada", "3"), &run("ada", "4")));
        assert_ne!(intent(&one, &other), intent(&run("bob", "1"), &run("bob", "2")));
    }
}
