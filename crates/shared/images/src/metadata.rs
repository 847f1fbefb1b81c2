//! Reads a manifest, an index or a configuration, if a runtime would read the same in it.

use std::fmt;

use portcullis_value::quote;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::RawValue;

/// Go takes these in any letter case, and merges one that is repeated. A rule would see only a part.
const FIELDS: [&str; 23] = [
    "Cmd",
    "Entrypoint",
    "Env",
    "ExposedPorts",
    "Healthcheck",
    "Labels",
    "StopSignal",
    "User",
    "Volumes",
    "WorkingDir",
    "annotations",
    "architecture",
    "config",
    "created",
    "digest",
    "history",
    "layers",
    "manifests",
    "mediaType",
    "os",
    "platform",
    "size",
    "variant",
];
/// Those that hold such fields, in a map or in a list of maps.
const HOLDERS: [&str; 4] = ["config", "layers", "manifests", "platform"];
const MAX_DEPTH: usize = 3;

/// An error completes "its manifest …".
pub fn read_metadata(bytes: &[u8]) -> Result<Json, String> {
    let json: Json =
        serde_json::from_slice(bytes).map_err(|error| format!("is not JSON: {error}"))?;
    if !json["manifests"].is_null() && !json["config"].is_null() {
        return Err("is both an index and an image".into());
    }
    check(&String::from_utf8_lossy(bytes), MAX_DEPTH).map(|()| json)
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn check(text: &str, depth_left: usize) -> Result<(), String> {
    let entries = serde_json::Deserializer::from_str(text).deserialize_map(Entries);
    let mut seen = Vec::new();
    for (key, value) in entries.map_err(|_| "has something else in place of a map")? {
        let folded = key.to_uppercase().to_lowercase();
        let Some(field) = FIELDS.iter().find(|field| field.eq_ignore_ascii_case(&folded)) else {
            continue;
        };
        // Old versions of Docker wrote `Size` into configurations.
        if (key != *field && key != "Size") || seen.contains(&key) {
            return Err(format!("repeats or misspells the field {}", quote(field)));
        }
        if HOLDERS.contains(field) && depth_left > 1 && value.get() != "null" {
            let items = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
            items.iter().try_for_each(|item| check(item.get(), depth_left - 1))?;
        }
        seen.push(key);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_runtime_would_read_differently_is_refused() {
        for (text, problem) in [
            (
                r#"{"config": {"User": "1", "Labels": {"a": "", "A": "", "user": ""}}, "layers": null}"#,
                "",
            ),
            (
                r#"{"config": {"User": "1", "user": "0"}}"#,
                "repeats or misspells the field \"User\"",
            ),
            (r#"{"config": {"Uſer": "0"}}"#, "repeats or misspells the field \"User\""),
            (
                r#"{"config": {"User": "0"}, "config": {}}"#,
                "repeats or misspells the field \"config\"",
            ),
            (
                r#"{"manifests": [{"platform": {"OS": "linux"}}]}"#,
                "repeats or misspells the field \"os\"",
            ),
            (r#"{"manifests": [], "config": {}}"#, "is both an index and an image"),
            ("[]", "has something else in place of a map"),
        ] {
            assert_eq!(read_metadata(text.as_bytes()).err().unwrap_or_default(), problem);
        }
    }
}
