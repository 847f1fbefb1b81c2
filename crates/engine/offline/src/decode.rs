//! What the API server does to an object before any webhook sees it.

use clap::ValueEnum;
use portcullis_admission::{Action, ObjectName, Pointing, Reason, Violation};
use portcullis_schema::{Discovery, FieldFault, Mistake, Resource, Scope};
use portcullis_value::{Document, Draft, FieldPath, Value, quote};
use serde_json::Value as Json;

use portcullis_input::{Manifest, Problem};

/// The rule in violations of `--validate`.
pub(crate) const FIELD_VALIDATION: &str = "field-validation";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Validation {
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
pub struct Decoding {
    /// From `-n`.
    pub namespace: Option<String>,
    /// Whether an object may name another one, as in a chart.
    pub allows_other_namespaces: bool,
    pub no_defaults: bool,
}

/// The custom workloads that are always known need no CRD for it.
fn scope_of(manifest: &Manifest, resource: Option<&Resource>) -> Option<Scope> {
    let is_known = (portcullis_admission::KNOWN_WORKLOADS.iter())
        .any(|(group, kind, ..)| manifest.gvk.kind == *kind && manifest.gvk.group == *group);
    resource.map(|resource| resource.scope).or(is_known.then_some(Scope::Namespaced))
}

impl Decoding {
    /// An object that is in the cluster already. Unlike a manifest it may be in any namespace.
    pub(crate) fn stored(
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
        // It has what the API server adds on every write, or each update would seem to add that.
        if let Some(resource) = resource.filter(|_| !self.no_defaults) {
            resource.run_plugins(&mut json, manifest.document.root());
        }
        Ok((name, json.into()))
    }

    /// An object as kubectl would send it.
    pub(crate) fn submitted(
        &self,
        manifest: &Manifest,
        resource: Option<&Resource>,
    ) -> Result<(ObjectName, Json), Problem> {
        let (name, json) = self.place(manifest, resource);
        match &self.namespace {
            Some(flag)
                if !self.allows_other_namespaces
                    && !name.namespace.is_empty()
                    && name.namespace != *flag =>
            {
                let written = quote(&name.namespace);
                let cause =
                    format!("the object is in namespace {written}, but -n says {}", quote(flag));
                Err(manifest.problem(&FieldPath::of(&["metadata", "namespace"]), cause))
            }
            _ => Ok((name, json)),
        }
    }

    /// Settles the namespace. A kind that we do not know keeps what it has.
    pub(crate) fn name(&self, manifest: &Manifest, resource: Option<&Resource>) -> ObjectName {
        let mut name = ObjectName::of(manifest.document.root());
        match scope_of(manifest, resource) {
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
            let scope = scope_of(manifest, resource);
            if scope == Some(Scope::Cluster) {
                metadata.remove("namespace");
            } else if scope.is_some() && root.at(&["metadata", "namespace"]).is_blank() {
                metadata.insert("namespace".into(), name.namespace.as_str().into());
            }
        }
        (name, json)
    }

    pub(crate) fn apply_defaults(&self, json: &mut Json, resource: Option<&Resource>) {
        if let Some(resource) = resource.filter(|_| !self.no_defaults) {
            resource.apply_defaults(json);
        }
    }
}

/// A create or an update, on its way to the mutating stage.
pub(crate) struct Incoming<'a> {
    pub(crate) discovery: &'a Discovery,
    pub(crate) resource: &'a Resource,
    pub(crate) manifest: Value<'a>,
    /// `null` for a create.
    pub(crate) stored: Value<'a>,
    pub(crate) is_applied: bool,
    pub(crate) is_guarded: bool,
}

impl Incoming<'_> {
    /// Gives the object its defaults and drops its unknown fields. Reports those, and the wrongly
    /// typed ones.
    pub(crate) fn decode(
        &self,
        mut json: Json,
        validation: Validation,
    ) -> (Document, Vec<Violation>) {
        let Self { resource, manifest, stored, .. } = *self;
        if stored.is_null() {
            clear_server_metadata(&mut json);
            if self.is_applied && resource.schema.is_some() {
                drop_nulls(&mut json);
            }
        }
        resource.apply_defaults(&mut json);
        resource.run_plugins(&mut json, stored);
        let object = Document::from(json);
        let Some(schema) = &resource.schema else { return (object, Vec::new()) };
        // A built-in kind has lost its unknown fields by now, and a merge may have moved its items.
        let (object, faults) = if resource.is_built_in() {
            let mut faults = schema.faults(manifest);
            faults
                .retain(|fault| !(self.is_applied && fault.path.locate(manifest).value.is_null()));
            (object, faults)
        } else {
            let faults = schema.faults(object.root());
            (self.without_unknown(&object, &faults).unwrap_or(object), faults)
        };
        (object, faults.into_iter().filter_map(|fault| self.violation(fault, validation)).collect())
    }

    fn violation(
        &self,
        FieldFault { path, mistake }: FieldFault,
        validation: Validation,
    ) -> Option<Violation> {
        if let Mistake::WrongType { .. } = mistake {
            return validation.of_value(path, mistake.to_string());
        }
        let of_other_release = self.discovery.why_unknown(&self.resource.gvk, &path);
        let problem = of_other_release.unwrap_or_else(|| mistake.to_string());
        Some(Violation { pointing: Pointing::Key, ..validation.of_value(path, problem)? })
    }

    /// A miscased field of a guarded kind stays, for the guard to refuse whatever `--validate` says.
    fn without_unknown(&self, object: &Document, faults: &[FieldFault]) -> Option<Document> {
        let mut draft = Draft::new(object.root());
        for FieldFault { path, mistake } in faults {
            match mistake {
                Mistake::Miscased(_) if self.is_guarded => {}
                Mistake::Miscased(_) | Mistake::Unknown(_) => draft.remove(path),
                Mistake::WrongType { .. } => {}
            }
        }
        draft.finish()
    }
}

/// The sender of a create has no say in these. A rule may well spare an object that is being deleted.
fn clear_server_metadata(json: &mut Json) {
    if let Some(metadata) = json.get_mut("metadata").and_then(Json::as_object_mut) {
        for key in [
            "creationTimestamp",
            "deletionGracePeriodSeconds",
            "deletionTimestamp",
            "selfLink",
            "uid",
        ] {
            metadata.remove(key);
        }
    }
}

/// `kubectl apply` takes a null for "not there", even when it creates.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        Json::Object(entries) => entries.retain(|_, value| {
            drop_nulls(value);
            !value.is_null()
        }),
        _ => {}
    }
}

impl Validation {
    pub(crate) fn of_value(self, field: FieldPath, problem: String) -> Option<Violation> {
        let action = match self {
            Self::Strict => Action::Deny,
            Self::Warn => Action::Warn,
            Self::Ignore => return None,
        };
        let violation = Violation::of(FIELD_VALIDATION, action, problem);
        Some(Violation { field: Some(field), reason: Reason::Invalid, ..violation })
    }
}
