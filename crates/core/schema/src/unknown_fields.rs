//! Puts back what decoding dropped, for a cluster that may know more fields than we do.

use portcullis_value::{Counterparts, Draft, FieldPath, Step, Value};

use crate::shape::{Schema, Shape};

impl Schema {
    /// Gives the draft of `decoded` each field of `written` that the schema lacks, unless its place is gone.
    pub fn restore_unknown_fields(
        &self,
        written: Value<'_>,
        decoded: Value<'_>,
        draft: &mut Draft<'_>,
    ) {
        let (mut unknown, mut counterparts) = (Vec::new(), Counterparts::new(written, decoded));
        self.find_unknown(written, &mut Vec::new(), &mut unknown);
        for field in unknown {
            let Ok(place) = counterparts.of(&field) else { continue };
            let parent = place.parent();
            if !parent.value_in(decoded).is_map() {
                continue;
            }
            draft.set(&place, field.value_in(written).to_json());
            // A volume with no known source has become an emptyDir, and may have only one source.
            let is_volume = matches!(parent.steps(), [.., Step::Key(list), Step::Index(_)] if list == "volumes");
            if is_volume && field.parent().value_in(written).get("emptyDir").is_null() {
                draft.remove(&parent.join(&FieldPath::of(&["emptyDir"])));
            }
        }
    }

    fn find_unknown<'a>(
        &self,
        value: Value<'a>,
        path: &mut Vec<Step<'a>>,
        found: &mut Vec<FieldPath>,
    ) {
        match &self.resolved().shape {
            Shape::Loose(definition) => definition.schema().find_unknown(value, path, found),
            Shape::List(schema) => {
                for (index, item) in value.items().enumerate() {
                    path.push(Step::Index(index));
                    schema.find_unknown(item, path, found);
                    path.pop();
                }
            }
            Shape::Object { .. } => {
                for (key, value) in value.entries().filter(|(_, value)| !value.is_null()) {
                    path.push(Step::Key(key.into()));
                    match self.field(key) {
                        Some(schema) => schema.find_unknown(value, path, found),
                        None => found.push(FieldPath::from_steps(path)),
                    }
                    path.pop();
                }
            }
            _ => {}
        }
    }
}
