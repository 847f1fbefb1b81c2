//! Changes one field of a manifest at random. It knows nothing of what any field means.

use std::collections::BTreeMap;
use std::mem::discriminant;

use portcullis_schema::{StructField, built_in_structs};
use rand::prelude::*;
use serde_json::{Map, Value as Json, json};

const TEXTS: &str = "| |a|A|0|1|-1|1.5|007|+1|65536|a b| a|a |a\nb|a_b|a.b|a..b|-a|a-|a--b|.a|a.|1a|é|a:b|a=b|a,b|\
    a%b|*|*.a|a.*|*/*|a/*|*/a|.|..|..a|../a|a/../b|/|/a|//a|/a/.|a/|a/b|a/b/c|A.example/b|kubernetes.io/a|\
    a.k8s.io/b|system-a|a\\b|$(A)|{{a}}|0%|50%|100%|101%|-5%|100m|1Ki|3Mi|1e3|None|true|null|{}|[]|10.0.0.1|\
    010.0.0.1|10.0.0.256|127.0.0.1|0.0.0.0|169.254.0.1|::1|fd00::1|::ffff:10.0.0.1|10.0.0.0/8|10.0.0.1/24|\
    10.0.0.0/33|::/0|https://a.example/b|a.example:80";
const LENGTHS: [usize; 10] = [15, 16, 52, 53, 62, 63, 64, 253, 254, 1100];
const NUMBERS: [i64; 22] = [
    -2_147_483_648,
    -2,
    -1,
    0,
    1,
    2,
    3,
    100,
    101,
    255,
    256,
    511,
    512,
    599,
    1801,
    3601,
    65_535,
    65_536,
    86_401,
    100_001,
    2_147_483_647,
    4_294_967_297,
];
const CHARACTERS: &str = "aZ09 -_./:*,'\"()[]@?!=";

/// What says which object a request is about, and what the API server owns.
const SPARED: [&str; 8] = [
    "/apiVersion",
    "/kind",
    "/status",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/creationTimestamp",
    "/metadata/generation",
];

/// A field: its pointer, and the last key on the way to it.
pub(super) type Place = (String, String);

pub(super) fn places(object: &Json) -> Vec<Place> {
    fn add(json: &Json, pointer: &str, key: &str, found: &mut Vec<Place>) {
        let mut visit = |child, step: &str, key: &str| {
            let pointer = format!("{pointer}/{}", step.replace('~', "~0").replace('/', "~1"));
            if !SPARED.contains(&pointer.as_str()) {
                found.push((pointer.clone(), key.to_owned()));
                add(child, &pointer, key, found);
            }
        };
        for (key, child) in json.as_object().into_iter().flatten() {
            visit(child, key, key);
        }
        for (index, child) in json.as_array().into_iter().flatten().enumerate() {
            visit(child, &index.to_string(), &format!("{key}[]"));
        }
    }
    let mut found = Vec::new();
    add(object, "", "", &mut found);
    found
}

pub(super) struct Damage {
    pub(super) random: StdRng,
    /// What any manifest has under each key. These values are plausible, and so test how fields go together.
    seen: BTreeMap<String, Vec<Json>>,
    structs: BTreeMap<&'static str, Vec<StructField>>,
}

impl Damage {
    pub(super) fn new(manifests: &[Json], seed: u64) -> Self {
        let mut seen = BTreeMap::<_, Vec<Json>>::new();
        for manifest in manifests {
            for (pointer, key) in places(manifest) {
                let (values, value) = (seen.entry(key).or_default(), manifest.pointer(&pointer));
                values.extend(value.filter(|value| !values.contains(value)).cloned());
            }
        }
        Self { random: StdRng::seed_from_u64(seed), seen, structs: built_in_structs().collect() }
    }

    /// `object` with a change at this place. It may well be valid still.
    pub(super) fn apply(&mut self, object: &Json, (pointer, key): &Place) -> Json {
        let mut damaged = object.clone();
        let (above, step) = pointer.rsplit_once('/').unwrap();
        let step = step.replace("~1", "/").replace("~0", "~");
        match (self.random.random_range(0..16), damaged.pointer_mut(above).unwrap()) {
            (0 | 1, Json::Object(entries)) => drop(entries.remove(&step)),
            (0, Json::Array(items)) => drop(items.remove(step.parse().unwrap())),
            (1 | 2, Json::Array(items)) => items.push(object.pointer(pointer).unwrap().clone()),
            (3, _) if self.random.random_bool(0.5) => {
                damaged.pointer_mut(pointer).unwrap().take();
            }
            _ => self.change(damaged.pointer_mut(pointer).unwrap(), key),
        }
        damaged
    }

    fn change(&mut self, value: &mut Json, key: &str) {
        let other = self.seen.get(key).and_then(|values| values.choose(&mut self.random)).cloned();
        let other = other.unwrap_or_default();
        match (self.random.random_range(0..12), &mut *value) {
            (0 | 1, _) => *value = other,
            (2, Json::String(_)) if self.random.random_ratio(1, 4) => {
                *value = self.number(1).into()
            }
            (2, Json::Number(_)) if self.random.random_ratio(1, 4) => {
                *value = self.text("1").into()
            }
            (_, Json::String(text)) => *text = self.text(text),
            (_, Json::Number(number)) => *value = self.number(number.as_i64().unwrap_or(0)).into(),
            (_, Json::Bool(flag)) => *flag = !*flag,
            (2 | 3, Json::Array(items)) => items.clear(),
            (4, Json::Array(items)) => items.reverse(),
            (5, Json::Array(items)) => *items = items.iter().cycle().take(40).cloned().collect(),
            (6, Json::Array(items)) if items.iter().all(Json::is_object) => items.push(json!({})),
            (_, Json::Array(items)) => items.extend(other.get(0).cloned()),
            (2, Json::Object(entries)) => entries.clear(),
            // In a struct this would only ever make an unknown field.
            (3..=7, Json::Object(entries)) if self.is_plain_map(key) => {
                let name = entries.keys().choose(&mut self.random).cloned().unwrap_or_default();
                let moved = entries.remove(&name).unwrap_or(json!("1"));
                entries.insert(self.text(&name), moved);
            }
            (_, Json::Object(entries)) => {
                let new = self.missing_field(key, entries);
                entries.extend(new);
            }
            (_, Json::Null) => {}
        }
    }

    /// Whether some field of this name is a map with keys of the author's choice.
    fn is_plain_map(&self, key: &str) -> bool {
        self.structs
            .values()
            .flatten()
            .any(|field| field.name == key && field.of_type.starts_with("{}"))
    }

    /// Any field that the type of this map has and the map lacks, whether or not a manifest has it.
    fn missing_field(&mut self, key: &str, map: &Map<String, Json>) -> Option<(String, Json)> {
        let held = self
            .structs
            .values()
            .flatten()
            .filter(|field| field.name == key.trim_end_matches("[]"));
        let types = held.filter_map(|field| {
            self.structs.get(field.of_type.trim_start_matches(['[', ']', '?']))
        });
        // The properties of a CRD have the author's names, so they go by their fields alone.
        let types = types.chain(
            self.structs
                .get("apiextensions.v1.JSONSchemaProps")
                .filter(|_| map.contains_key("type")),
        );
        let fitting = types
            .filter(|fields| map.keys().all(|key| fields.iter().any(|field| field.name == key)));
        let missing = fitting.flatten().filter(|field| !map.contains_key(field.name));
        let field = *missing.choose(&mut self.random)?;
        let blank = match field.of_type {
            "string" => json!(self.text("a")),
            "bool" => json!(self.random.random_bool(0.5)),
            "int32" | "int64" | "float" => json!(self.number(1)),
            "[]string" => json!([self.text("a")]),
            list if list.starts_with("[]") => json!([{}]),
            _ => json!({}),
        };
        let seen = self.seen.get(field.name).into_iter().flatten();
        let alike = seen.filter(|value| discriminant(*value) == discriminant(&blank));
        let value = alike.chain([&blank]).choose(&mut self.random)?;
        Some((field.name.into(), value.clone()))
    }

    fn number(&mut self, before: i64) -> i64 {
        match self.random.random_range(0..6) {
            0 => before + self.random.random_range(-3..=3),
            1 => self.random.random_range(0..70_000),
            _ => *NUMBERS.choose(&mut self.random).unwrap(),
        }
    }

    fn text(&mut self, before: &str) -> String {
        let mut letters = Vec::from_iter(before.chars());
        let at = self.random.random_range(0..=letters.len());
        let letter = CHARACTERS.chars().choose(&mut self.random).unwrap();
        match self.random.random_range(0..16) {
            0 => return String::new(),
            1 if before == before.to_lowercase() => return before.to_uppercase(),
            1 => return before.to_lowercase(),
            2 => letters.resize(*LENGTHS.choose(&mut self.random).unwrap(), 'a'),
            3 | 4 => letters.insert(at, letter),
            5 if at < letters.len() => letters[at] = letter,
            6 if at < letters.len() => drop(letters.remove(at)),
            7 => letters.truncate(at),
            _ => return TEXTS.split('|').choose(&mut self.random).unwrap().to_owned(),
        }
        letters.into_iter().collect()
    }
}
