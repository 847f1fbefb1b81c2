//! What a run keeps of an object only because a later manifest may update it. Few ever do, so it is
//! kept as compressed JSON, which takes a small part of the memory of a document.

use std::collections::HashMap;

use anyhow::Context;
use portcullis_admission::{ObjectName, ObjectRef};
use portcullis_schema::GroupKind;
use portcullis_value::Document;
use serde::Serialize;

/// Every insertion hashes the whole dictionary.
const MAX_DICTIONARY_BYTES: usize = 16 << 10;

/// A value as JSON text. The default stands for none.
#[derive(Default)]
pub(super) struct Encoded(Vec<u8>);

impl Encoded {
    pub(super) fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_vec(value).map(Self)
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn decode(&self) -> anyhow::Result<Option<Document>> {
        Ok((!self.is_none()).then(|| Document::from_json(&self.0)).transpose()?)
    }
}

#[derive(Default)]
pub(super) struct Record {
    /// The stored object, unless the inventory has it.
    pub(super) object: Encoded,
    /// What kubectl would have recorded as last applied.
    pub(super) applied: Encoded,
}

#[derive(Default)]
pub(super) struct Archive(HashMap<GroupKind, Drawer>);

/// The records of one kind. They have much in common, so the first is the dictionary of all.
struct Drawer {
    dictionary: Vec<u8>,
    records: HashMap<ObjectName, Compressed>,
}

/// The two parts of a record are nearly the same text, so they are compressed as one.
struct Compressed {
    bytes: Box<[u8]>,
    length: usize,
    applied_from: usize,
}

impl Archive {
    pub(super) fn contains(&self, target: &ObjectRef) -> bool {
        self.0.get(&target.kind).is_some_and(|drawer| drawer.records.contains_key(&target.name))
    }

    /// An empty record if there is none.
    pub(super) fn get(&self, target: &ObjectRef) -> anyhow::Result<Record> {
        let drawer = self.0.get(&target.kind);
        let found = drawer.and_then(|drawer| Some((drawer, drawer.records.get(&target.name)?)));
        let Some((drawer, own)) = found else { return Ok(Record::default()) };
        let mut text =
            lz4_flex::block::decompress_with_dict(&own.bytes, own.length, &drawer.dictionary)
                .context("its record is damaged")?;
        let applied = Encoded(text.split_off(own.applied_from));
        Ok(Record { object: Encoded(text), applied })
    }

    pub(super) fn insert(&mut self, target: ObjectRef, record: Record) {
        let applied_from = record.object.0.len();
        let text = [record.object.0, record.applied.0].concat();
        if text.is_empty() {
            return self.remove(&target);
        }
        let drawer = self.0.entry(target.kind).or_insert_with(|| Drawer {
            dictionary: text[..text.len().min(MAX_DICTIONARY_BYTES)].to_vec(),
            records: HashMap::new(),
        });
        // A copy, since shrinking in place may keep the room that the worst case needed.
        let bytes =
            lz4_flex::block::compress_with_dict(&text, &drawer.dictionary).as_slice().into();
        drawer.records.insert(target.name, Compressed { bytes, length: text.len(), applied_from });
    }

    pub(super) fn remove(&mut self, target: &ObjectRef) {
        if let Some(drawer) = self.0.get_mut(&target.kind) {
            drawer.records.remove(&target.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn pod(name: usize) -> ObjectRef {
        let kind = GroupKind { group: String::new(), kind: "Pod".into() };
        ObjectRef { kind, name: ObjectName::new("shop", &name.to_string()) }
    }

    proptest! {
        #[test]
        fn records_come_back_exactly(
            all in prop::collection::vec((".{0,40}", 0..600_usize, any::<i64>(), any::<f64>()), 1..5),
        ) {
            let objects = all.iter().map(|(text, repeats, integer, float)| {
                Document::from(json!({text: [text.repeat(*repeats), integer, float, 1.0, null]}))
            });
            let (objects, mut archive) = (Vec::from_iter(objects), Archive::default());
            for (name, object) in objects.iter().enumerate() {
                let (object, applied) = (Encoded::of(object)?, Encoded::of(&name)?);
                archive.insert(pod(name), Record { object, applied });
            }
            for (name, object) in objects.iter().enumerate() {
                let record = archive.get(&pod(name)).unwrap();
                let found = record.object.decode().unwrap().unwrap();
                // As JSON, an integer and a float are never equal.
                prop_assert_eq!(found.root().to_json(), object.root().to_json());
                prop_assert_eq!(record.applied.decode().unwrap(), Some(json!(name).into()));
            }
        }
    }
}
