//! What the API server does to an object before any webhook sees it.

use clap::ValueEnum;
use portcullis_admission::{Action, ObjectName, Pointing, Violation};
use portcullis_schema::{FieldFault, Mistake, Resource, Scope};
use portcullis_value::{Document, Draft, FieldPath, quote};
use serde_json::Value as Json;

use crate::input::{Manifest, Problem};

/// The rule in violations of `--validate`.
const FIELD_VALIDATION: &str = "field-validation";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Validation {
    /// A violation
    #[value(alias = "true")]
    Strict,
    /// A warning
    Warn,
    /// Nothing
    #[value(alias = "false")]
    Ignore,
}

#[derive(Clone, Default)]
pub(crate) struct Decoding {
    /// From `-n`.
    pub(crate) namespace: Option<String>,
    pub(crate) no_defaults: bool,
}

impl Decoding {
    /// An object that is in the cluster already. Unlike a manifest it may be in any namespace.
    pub(super) fn stored(
        &self,
        manifest: &Manifest,
        resource: Option<&Resource>,
    ) -> Result<(ObjectName, Document), Problem> {
        let (name, mut json) = self.place(manifest, resource);
        if name.name.is_empty() {
            return Err(
                manifest.problem(&FieldPath::of(&["metadata"]), "metadata.name is required")
            );
        }
        self.apply_defaults(&mut json, resource);
        Ok((name, json.into()))
    }

    /// An object as kubectl would send it.
    pub(super) fn submitted(
        &self,
        manifest: &Manifest,
        resource: Option<&Resource>,
    ) -> Result<(ObjectName, Json), Problem> {
        let (name, json) = self.place(manifest, resource);
        match &self.namespace {
            Some(flag) if !name.namespace.is_empty() && name.namespace != *flag => {
                let own = quote(&name.namespace);
                let cause =
                    format!("the object is in namespace {own}, but -n says {}", quote(flag));
                Err(manifest.problem(&FieldPath::of(&["metadata", "namespace"]), cause))
            }
            _ => Ok((name, json)),
        }
    }

    /// Settles the namespace. A kind that we do not know keeps what it has.
    pub(super) fn name(&self, manifest: &Manifest, resource: Option<&Resource>) -> ObjectName {
        let mut name = ObjectName::of(manifest.document.root());
        match resource.map(|resource| resource.scope) {
            Some(Scope::Cluster) => name.namespace.clear(),
            Some(Scope::Namespaced) if name.namespace.is_empty() => {
                let default = if self.no_defaults { "" } else { "default" };
                name.namespace = self.namespace.as_deref().unwrap_or(default).to_owned();
            }
            _ => {}
        }
        name
    }

    fn place(&self, manifest: &Manifest, resource: Option<&Resource>) -> (ObjectName, Json) {
        let (root, name) = (manifest.document.root(), self.name(manifest, resource));
        let mut json = root.to_json();
        if let Some(fields) = json.as_object_mut() {
            fields.insert("apiVersion".into(), manifest.gvk.api_version().into());
            fields.insert("kind".into(), manifest.gvk.kind.as_str().into());
        }
        let metadata = json.get_mut("metadata").and_then(Json::as_object_mut);
        if let Some(metadata) = metadata.filter(|_| !self.no_defaults) {
            if resource.is_some_and(|resource| resource.scope == Scope::Cluster) {
                metadata.remove("namespace");
            } else if resource.is_some() && root.at(&["metadata", "namespace"]).is_blank() {
                metadata.insert("namespace".into(), name.namespace.as_str().into());
            }
        }
        (name, json)
    }

    pub(super) fn apply_defaults(&self, json: &mut Json, resource: Option<&Resource>) {
        let Some(resource) = resource.filter(|_| !self.no_defaults) else { return };
        if let Some(schema) = &resource.schema {
            schema.apply_defaults(json);
        }
        if resource.gvk.is_namespace()
            && let Some(metadata) = json.get_mut("metadata").and_then(Json::as_object_mut)
            && let Some(name) = metadata.get("name").cloned()
        {
            let labels = metadata.entry("labels").or_insert(Json::Null);
            if labels.is_null() || labels.is_object() {
                labels["kubernetes.io/metadata.name"] = name;
            }
        }
    }
}

/// Drops the unknown fields of `object`, and reports them and the wrongly typed ones.
///
/// A miscased field of a guarded kind stays, for the guard to refuse whatever `validation` says.
pub(super) fn validate_fields(
    object: Document,
    resource: &Resource,
    validation: Validation,
    is_guarded: bool,
) -> (Document, Vec<Violation>) {
    let faults = resource.schema.as_ref().map(|schema| schema.faults(object.root()));
    let mut draft = Draft::new(object.root());
    let mut violations = Vec::new();
    for FieldFault { path, mistake } in faults.unwrap_or_default() {
        let (is_dropped, pointing) = match mistake {
            Mistake::Unknown(_) => (true, Pointing::Key),
            Mistake::Miscased(_) => (!is_guarded, Pointing::Key),
            Mistake::WrongType { .. } => (false, Pointing::Value),
        };
        if is_dropped {
            draft.remove(&path);
        }
        let action = match validation {
            Validation::Strict => Action::Deny,
            Validation::Warn => Action::Warn,
            Validation::Ignore => continue,
        };
        violations.push(Violation {
            policy: FIELD_VALIDATION.into(),
            rule: FIELD_VALIDATION.into(),
            action,
            field: Some(path),
            pointing,
            problem: mistake.to_string(),
        });
    }
    (draft.finish().unwrap_or(object), violations)
}
