//! `spec.workload`: its type and its definition have to mean the same workload.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, ObjectName, ObjectRef};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Field, Value, quote};
use serde_json::json;

use crate::kinds::workload_definitions;

/// The type that needs no WorkloadDefinition.
pub(crate) const AUTODETECT: &str = "autodetects.core.oam.dev";

/// What `spec.workload.definition` turned out to be.
pub(crate) enum Resolved {
    Unset,
    Served(Arc<Resource>),
    Invalid(String),
}

pub(crate) struct Workload<'a>(Field<'a>);

impl<'a> Workload<'a> {
    pub(crate) fn of(component: Value<'a>) -> Self {
        Self(Field::root(component).at(&["spec", "workload"]))
    }

    pub(crate) fn type_field(&self) -> Field<'a> {
        self.0.get("type")
    }

    fn definition(&self) -> [&'a str; 2] {
        ["apiVersion", "kind"].map(|key| self.0.at(&["definition", key]).text())
    }

    /// Whether an update changes the definition, and keeps the type that was filled in for the old one.
    pub(crate) fn has_stale_type(&self, stored: Value<'_>, fills_in_autodetect: bool) -> bool {
        let stored = Workload::of(stored);
        let old_type = stored.type_field().text();
        let was_filled_in =
            stored.definition() != ["", ""] || (fills_in_autodetect && old_type == AUTODETECT);
        was_filled_in
            && old_type == self.type_field().text()
            && stored.definition() != self.definition()
    }

    pub(crate) fn resolve(&self, context: &Context<'_>) -> Result<Resolved, Abort> {
        let [api_version, kind] = self.definition();
        // Go clients write two empty strings for no definition.
        if api_version.is_empty() && kind.is_empty() {
            return Ok(Resolved::Unset);
        }
        let named = || format!("kind {} of apiVersion {}", quote(kind), quote(api_version));
        let Some(gvk) = Gvk::parse(api_version, kind) else {
            let problem = format!("needs a kind and an apiVersion like apps/v1, not {}", named());
            return Ok(Resolved::Invalid(problem));
        };
        Ok(match context.resource(&gvk)? {
            Some(resource) => Resolved::Served(resource),
            None => Resolved::Invalid(format!(
                "the cluster does not serve {}; {}",
                named(),
                context.remedy_for_kind(&gvk)
            )),
        })
    }

    pub(crate) fn check(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let (type_field, namespace) = (self.type_field(), context.request.namespace);
        let target = ObjectRef {
            kind: workload_definitions().gvk.group_kind(),
            name: ObjectName::new(namespace, type_field.text()),
        };
        match (self.resolve(context)?, type_field.text()) {
            (Resolved::Invalid(problem), _) => findings.refuse(&self.0.get("definition"), problem),
            (Resolved::Unset, "") => findings.refuse(
                &self.0,
                format_args!(
                    "needs a definition or a type; for any workload, use type: {AUTODETECT}"
                ),
            ),
            (Resolved::Unset, AUTODETECT) => {}
            (Resolved::Unset, name) => {
                if context.object(&target)?.is_none() {
                    let (name, namespace) = (quote(name), quote(namespace));
                    findings.refuse(
                        &type_field,
                        format_args!(
                            "there is no WorkloadDefinition {name} in namespace {namespace}; \
                             set spec.workload.definition to have it created"
                        ),
                    );
                }
            }
            // A missing type gets here only if the mutating stage is not registered.
            (Resolved::Served(resource), name)
                if name.is_empty() || name == resource.qualified_plural() =>
            {
                let name = ObjectName::new(namespace, &resource.qualified_plural());
                let target = ObjectRef { name, ..target };
                if context.object(&target)?.is_none() {
                    let object = workload_definition(&target.name, &resource.gvk.version);
                    findings.create(target, object.into());
                }
            }
            (Resolved::Served(resource), name) => findings.refuse(
                &type_field,
                format_args!(
                    "{} disagrees with spec.workload.definition, which is {}; \
                     remove the type to have it filled in",
                    quote(name),
                    quote(&resource.qualified_plural())
                ),
            ),
        }
        Ok(())
    }
}

fn workload_definition(name: &ObjectName, version: &str) -> serde_json::Value {
    let gvk = workload_definitions().gvk;
    json!({
        "apiVersion": gvk.api_version(),
        "kind": gvk.kind,
        "metadata": {"name": name.name, "namespace": name.namespace},
        "spec": {"definitionRef": {"name": name.name, "version": version}},
    })
}
