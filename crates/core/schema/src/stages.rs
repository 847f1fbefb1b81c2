//! What an API server does to an object around admission, in the order in which it does it.

use portcullis_value::{Document, FieldPath, Value};
use serde_json::Value as Json;

use crate::shape::{Schema, Shape};
use crate::{FieldFault, Invalid, Mistake, Resource, built_in};

/// A field of one of Kubernetes' own kinds that has the wrong type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.path, .0.mistake)]
pub struct DecodeError(pub FieldFault);

impl Resource {
    /// Whether this is one of Kubernetes' own kinds, which an API server decodes into Go structs.
    pub fn is_built_in(&self) -> bool {
        self.schema.as_ref().is_some_and(|schema| matches!(schema.shape, Shape::Named(_)))
    }

    /// Whether its versions are known to differ in nothing but `apiVersion`.
    pub fn has_one_form(&self) -> bool {
        let constraints = self.schema.as_ref().and_then(|schema| schema.constraints.as_ref());
        !self.is_built_in()
            && constraints.is_some_and(|own| own.is_from_open_api && !own.is_converted)
    }

    /// What decoding, defaulting and encoding again makes of an object. Doing it twice changes
    /// nothing more, and a kind without a schema is left alone.
    ///
    /// Returns the unknown fields that were dropped. After a policy's JSON patch to a
    /// [built-in](Self::is_built_in) kind, an API server takes those for an error. A wrong type is an
    /// error in a built-in kind, and is left for validation in any other.
    pub fn normalize(&self, object: &mut Json) -> Result<Vec<FieldPath>, DecodeError> {
        let Some(schema) = &self.schema else { return Ok(Vec::new()) };
        let mut unknown = Vec::new();
        for fault in schema.faults(Document::from(&*object).root()) {
            match fault.mistake {
                Mistake::Miscased(_) | Mistake::Unknown(_) => unknown.push(fault.path),
                Mistake::WrongType { .. } if self.is_built_in() => return Err(DecodeError(fault)),
                Mistake::WrongType { .. } => {}
            }
        }
        if !unknown.is_empty() {
            schema.prune(object);
        }
        self.apply_defaults(object);
        Ok(unknown)
    }

    /// [`normalize`](Self::normalize) for a caller that looks for [faults](Schema::faults) itself.
    /// A wrong type stays as it is, and so does an unknown field unless the kind is built in.
    pub fn apply_defaults(&self, object: &mut Json) {
        let Some(schema) = &self.schema else { return };
        if let Some(metadata) = object.get_mut("metadata").filter(|_| !self.is_built_in()) {
            built_in::tidy_metadata(metadata);
        }
        schema.apply_defaults(object);
    }

    /// What the admission plugins that are on by default add before any policy or webhook, as far as
    /// it depends on no other object. `old` is the stored object of an update, or `null`.
    pub fn run_plugins(&self, object: &mut Json, old: Value<'_>) {
        if self.is_built_in() {
            built_in::run_plugins(&self.gvk, object, old.present());
        }
    }

    /// What the ServiceAccount plugin mounts into a new Pod, unless the Pod opts out. The volume is
    /// named [`TOKEN_VOLUME`](crate::TOKEN_VOLUME). Returns whether the Pod changed.
    pub fn mount_token(&self, object: &mut Json) -> bool {
        self.is_built_in() && self.gvk.kind == "Pod" && built_in::mount_token(object)
    }

    /// Undoes [`mount_token`](Self::mount_token).
    pub fn unmount_token(&self, object: &mut Json) {
        built_in::unmount_token(object);
    }

    /// What happens between the mutating and the validating stage, once a new object has its name
    /// and uid: `status` is reset, `generation` counts, and so on. `old` is the stored object of an
    /// update, or `null`.
    pub fn prepare(&self, object: &mut Json, old: Value<'_>) {
        match self.schema.as_deref() {
            _ if self.is_built_in() => built_in::prepare(self, object, old.present()),
            Some(Schema { constraints, .. }) => {
                let has_status =
                    constraints.as_ref().is_some_and(|constraints| constraints.has_status);
                built_in::prepare_custom(object, old.present(), has_status);
            }
            None => {}
        }
    }

    /// Where a [prepared](Self::prepare) custom resource breaks its schema's `required`, `enum`,
    /// bounds, formats and rules. An update is forgiven what it leaves as it was in `old`.
    pub fn validate(&self, object: Value<'_>, old: Value<'_>) -> Vec<Invalid> {
        let schema = self.schema.as_ref().filter(|schema| schema.constraints.is_some());
        schema.map_or_else(Vec::new, |schema| schema.validate_object(object, old.present(), true))
    }

    /// [`validate`](Self::validate) for a sketch of an object: only by a CRD that was given, and
    /// without its rules.
    pub fn validate_sketch(&self, object: Value<'_>, old: Value<'_>) -> Vec<Invalid> {
        let is_from_open_api =
            |schema: &&Schema| schema.constraints.as_ref().is_some_and(|own| own.is_from_open_api);
        let schema = self.schema.as_deref().filter(is_from_open_api);
        schema.map_or_else(Vec::new, |schema| schema.validate_object(object, old.present(), false))
    }
}

impl Schema {
    /// Drops the fields that the schema does not have.
    pub fn prune(&self, json: &mut Json) {
        match (&self.resolved().shape, json) {
            (Shape::List(item), Json::Array(items)) => {
                items.iter_mut().for_each(|json| item.prune(json))
            }
            (Shape::Object { .. }, Json::Object(entries)) => {
                entries
                    .retain(|key, value| self.field(key).map(|field| field.prune(value)).is_some());
            }
            _ => {}
        }
    }
}
