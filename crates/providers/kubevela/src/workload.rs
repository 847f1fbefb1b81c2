//! `spec.workload`: its type and its definition have to mean the same workload.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, ObjectName, ObjectRef};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Field, Value, quote};
use serde_json::json;

/// The type that needs no WorkloadDefinition.
pub(crate) const AUTODETECT: &str = "autodetects.core.oam.dev";

pub(crate) fn definitions() -> Resource {
    crate::core_resource("WorkloadDefinition", "workloaddefinitions")
}

/// What `spec.workload.definition` turned out to be.
pub(crate) enum Definition {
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

    pub(crate) fn resolve(&self, context: &Context<'_>) -> Result<Definition, Abort> {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|key| self.0.at(&["definition", key]).text());
        // Go clients write two empty strings for no definition.
        if api_version.is_empty() && kind.is_empty() {
            return Ok(Definition::Unset);
        }
        let named = || format!("kind {} of apiVersion {}", quote(kind), quote(api_version));
        let Some(gvk) = Gvk::parse(api_version, kind) else {
            let problem = format!("needs a kind and an apiVersion like apps/v1, not {}", named());
            return Ok(Definition::Invalid(problem));
        };
        Ok(match context.resource(&gvk)? {
            Some(resource) => Definition::Served(resource),
            None => Definition::Invalid(format!(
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
            kind: definitions().gvk.group_kind(),
            name: ObjectName::new(namespace, type_field.text()),
        };
        match (self.resolve(context)?, type_field.text()) {
            (Definition::Invalid(problem), _) => {
                findings.refuse(&self.0.get("definition"), problem)
            }
            (Definition::Unset, "") => findings.refuse(
                &self.0,
                format_args!(
                    "needs a definition or a type; for any workload, use type: {AUTODETECT}"
                ),
            ),
            (Definition::Unset, AUTODETECT) => {}
            (Definition::Unset, name) => {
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
            (Definition::Served(resource), name)
                if name.is_empty() || name == resource.qualified_plural() =>
            {
                let name = ObjectName::new(namespace, &resource.qualified_plural());
                let target = ObjectRef { name, ..target };
                if context.object(&target)?.is_none() {
                    let object = workload_definition(&target.name, &resource.gvk.version);
                    findings.create(target, object.into());
                }
            }
            (Definition::Served(resource), name) => findings.refuse(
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
    let gvk = definitions().gvk;
    json!({
        "apiVersion": gvk.api_version(),
        "kind": gvk.kind,
        "metadata": {"name": name.name, "namespace": name.namespace},
        "spec": {"definitionRef": {"name": name.name, "version": version}},
    })
}
