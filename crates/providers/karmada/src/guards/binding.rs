//! ResourceBinding and ClusterResourceBinding, in either version.

use portcullis_admission::{Abort, Context, Findings, Logic, Needs, Rule};
use portcullis_schema::{FieldFault, Mistake, Schema, Scope};
use portcullis_value::{Document, Field};
use serde_json::Value as Json;

use super::{BINDING, permanent_id, schemas, validate};
use crate::kinds;

const DEPENDENCIES: &str = "resourcebinding.karmada.io/dependencies";

struct Binding {
    dependencies: Schema,
    checks_components: bool,
}

pub(super) fn guard(scope: Scope, checks_components: bool) -> Rule {
    let binding = Binding { dependencies: schemas::dependencies(), checks_components };
    let logic = Logic::of(binding, Needs::NOTHING).mutating(|_, context, draft, _| {
        permanent_id::ensure(context, draft);
        Ok(())
    });
    let (kind, logic) = match scope {
        Scope::Namespaced => (kinds::bindings(), logic.validating(Binding::validate)),
        Scope::Cluster => (kinds::cluster_bindings(), logic),
    };
    Rule::guard(BINDING, kind, logic.build())
}

impl Binding {
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let object = context.request.object;
        let annotation = Field::root(object).at(&["metadata", "annotations", DEPENDENCIES]);
        if let Some(text) = annotation.as_str() {
            context.budget.charge(text.len())?;
            if let Err(why) = self.read_dependencies(text) {
                let problem = format_args!("must be a JSON list of object references: {why}");
                findings.refuse(&annotation, problem);
            }
        }
        if !self.checks_components {
            return Ok(());
        }
        validate(object, context, findings, |binding| {
            for component in binding.at(&["spec", "components"]).unique_by("name").items() {
                let name = component.get("name");
                name.refuse_if(name.text().is_empty(), "is required");
            }
        })
    }

    fn read_dependencies(&self, text: &str) -> Result<(), String> {
        let parse = |text: &str| serde_json::from_str::<Json>(text).map_err(|why| why.to_string());
        parse(text)?;
        // Go takes a field's name in any letter case.
        let list = Document::from(parse(&text.to_ascii_lowercase())?);
        let faults = self.dependencies.faults(list.root());
        match faults.iter().find(|fault| matches!(fault.mistake, Mistake::WrongType { .. })) {
            Some(FieldFault { path, mistake }) if path.steps().is_empty() => {
                Err(format!("it {mistake}"))
            }
            Some(FieldFault { path, mistake }) => Err(format!("{path} {mistake}")),
            None => Ok(()),
        }
    }
}
