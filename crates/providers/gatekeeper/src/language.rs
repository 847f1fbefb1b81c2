//! Rego as a language of our own policies. It is called as a template is, and forgives less.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Finding, Findings, Language, Logic, Needs, Program, field_path, namespaces,
};
use portcullis_rego::{Val, Version};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Field, Value};
use serde_json::json;

use crate::engine::{Rego, Sources, elements, read_version};
use crate::external_data::Providers;
use crate::inventory::{InventoryScope, Synced, kind_keys};
use crate::review::kind_of;

/// Compiles `module`, `libraries` and `version`.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegoLanguage;

#[derive(Clone)]
struct Policy(Arc<(Rego, InventoryScope)>);

struct Bound {
    policy: Policy,
    parameters: Arc<Document>,
}

impl Language for RegoLanguage {
    fn name(&self) -> &'static str {
        "rego"
    }

    fn description(&self) -> &'static str {
        "Rego, with Gatekeeper's calling convention."
    }

    fn compile(&self, source: &Field<'_>, findings: &mut Findings) -> Option<Arc<dyn Program>> {
        let sources = Sources {
            module: source.get("module"),
            libraries: source.get("libraries"),
            version: read_version(&source.get("version"), Version::V1, findings),
            refuses_v1_import: false,
            has_external_data: false,
        };
        let rego = Rego::compile_strictly(&sources, findings)?;
        let Some(inventory_scope) = inventory_scope_for(&rego) else {
            let problem = "a path into data.inventory must spell out its kind and, unless that is one \
                           of Kubernetes' own, its API version";
            findings.refuse(&sources.module, problem);
            return None;
        };
        findings
            .is_clean()
            .then(|| Arc::new(Policy(Arc::new((rego, inventory_scope)))) as Arc<dyn Program>)
    }
}

/// No SyncSet is needed: the program's own paths say which kinds it reads.
fn inventory_scope_for(rego: &Rego) -> Option<InventoryScope> {
    let mut inventory_scope = InventoryScope::default();
    for (api_version, kind) in rego.inventory_reads().flat_map(kind_keys) {
        let (kind, discovery) = (kind?, Discovery::kubernetes());
        let named = discovery
            .resources()
            .map(|resource| resource.gvk.clone())
            .filter(|gvk| gvk.kind == kind);
        let gvks = match api_version {
            Some(api_version) => vec![Gvk::parse(api_version, kind)?],
            None => Some(Vec::from_iter(named)).filter(|gvks| !gvks.is_empty())?,
        };
        inventory_scope.kinds.extend(gvks.iter().map(|gvk| Synced::new(gvk, &discovery)));
    }
    Some(inventory_scope)
}

impl Program for Policy {
    fn bind(&self, parameters: Arc<Document>) -> Result<Arc<Logic>, String> {
        Ok(Bound { policy: self.clone(), parameters }.into_logic())
    }
}

impl Bound {
    fn into_logic(self) -> Arc<Logic> {
        let needs = {
            let (rego, inventory_scope) = &*self.policy.0;
            let reads = inventory_scope.resources().chain(rego.reads_namespace.then(namespaces));
            Needs {
                discovery: inventory_scope.reads_discovery(),
                caller: rego.reads_user,
                old_object: rego.reads_old_object,
                ..Needs::reading(reads)
            }
        };
        Logic::of(self, needs).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let ((rego, inventory_scope), request) = (&*self.policy.0, &context.request);
        // The Pod of a workload's template comes with the workload's attributes.
        let is_implied = request.attributes.at(&["kind", "kind"]).text() != request.kind;
        let amendments = is_implied
            .then(|| Document::from(json!({"kind": kind_of(request), "name": request.name})));
        let amendments = amendments.as_ref().map_or(Value::null(), Document::root);
        let found = rego.run(
            context,
            self.parameters.root(),
            inventory_scope,
            &Providers::default(),
            amendments,
            read_violations,
        )?;
        let found = found.map_err(|failure| failure.to_string()).and_then(|found| found);
        found.map_err(Abort::Failed)?.into_iter().for_each(|finding| findings.report(finding));
        Ok(())
    }
}

fn read_violations(violation: Option<Val<'_>>) -> Result<Vec<Finding>, String> {
    let Some(violation) = violation else { return Ok(Vec::new()) };
    let not_a_set =
        || format!("`violation` must be a set, and is of type {}", violation.type_name());
    let finding = |element: Val<'_>| {
        let message = element.field("msg").and_then(Val::as_str);
        let message = message.ok_or("each violation must be an object whose msg is a string")?;
        let field = element.field("details").and_then(|details| details.field("field")?.as_str());
        Ok(Finding { field: field.and_then(field_path), ..Finding::new(message) })
    };
    elements(violation).ok_or_else(not_a_set)?.into_iter().map(finding).collect()
}
