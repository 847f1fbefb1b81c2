//! The guard on Applications.

mod identity;
mod references;
pub(crate) mod types;
mod uses;

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Finding, Findings, Logic, Needs, Operation, Pointing};
use portcullis_schema::{Mistake, Schema};
use portcullis_value::{Draft, Field, quote};

use crate::kinds::{self, DefinitionKind};
use crate::{Flags, schema};
pub(crate) use identity::Identity;
use types::AUTO_UPDATE;
use uses::Uses;

const PUBLISH_VERSION: &str = "app.oam.dev/publishVersion";

pub(crate) struct Application {
    pub(crate) flags: Arc<Flags>,
    pub(crate) schema: Arc<Schema>,
}

/// What [`types::find`] reads.
pub(crate) fn needs_of_types() -> Needs {
    let definitions = DefinitionKind::ALL.map(DefinitionKind::resource);
    Needs::reading(
        definitions.into_iter().chain([kinds::workload_definitions(), kinds::revisions()]),
    )
}

/// The steps of a workflow, each followed by its sub-steps.
pub(crate) fn steps<'a>(workflow: &Field<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
    workflow.get("steps").items().flat_map(|step| {
        let sub_steps = step.get("subSteps").items();
        [step].into_iter().chain(sub_steps)
    })
}

impl Application {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let asks = self.flags.definition_permissions;
        let own = Needs::reading([kinds::workflows(), kinds::policies()]);
        let needs = needs_of_types() | Needs { access: asks, caller: asks, ..own };
        Logic::of(self, needs)
            .mutating(Self::name_steps)
            .validating(Self::validate)
            .audited(true)
            .build()
    }

    fn name_steps(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        let mut name = |step: &Field<'_>, name: String| {
            if step.is_map() && step.get("name").is_blank() {
                draft.set(&step.get("name").path(), name);
            }
        };
        let workflow = Field::root(context.request.object).at(&["spec", "workflow"]);
        for (index, step) in workflow.get("steps").items().enumerate() {
            name(&step, format!("step-{index}"));
            for (inner, sub_step) in step.get("subSteps").items().enumerate() {
                name(&sub_step, format!("step-{index}-{inner}"));
            }
        }
        Ok(())
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let object = Field::root(request.object);
        let is_going = !request.old_object.at(&["metadata", "deletionTimestamp"]).is_null();
        if request.operation == Operation::Update && is_going {
            return Ok(());
        }
        let spec_is_kept = self.schema.same_spec(request.object, request.old_object);
        findings.refuse_unreadable(&self.schema, request.object, spec_is_kept);
        let annotations = object.at(&["metadata", "annotations"]);
        let published = annotations.get(PUBLISH_VERSION);
        if annotations.get(AUTO_UPDATE).text() == "true" && !published.is_blank() {
            findings.refuse(&published, format_args!("cannot be set together with {AUTO_UPDATE}"));
        }
        let spec = object.get("spec");
        check_workflow(&spec.get("workflow"), spec_is_kept, findings);
        // What is published runs from its revision, which holds its definitions.
        let stored = request.old_object.at(&["metadata", "annotations", PUBLISH_VERSION]);
        if spec_is_kept && !published.is_blank() && stored == *published {
            return Ok(());
        }
        check_unique_names(spec.get("components").items(), findings);
        for component in spec.get("components").items() {
            if component.get("type").text() == "ref-objects" {
                check_referred_objects(&component.get("properties"), findings);
            }
        }
        let mut uses = Uses::new(context, &self.flags);
        references::check(&spec, &mut uses, findings);
        uses.outcome()
    }
}

fn check_workflow(workflow: &Field<'_>, spec_is_kept: bool, findings: &mut Findings) {
    if !workflow.get("ref").is_blank() && !workflow.get("steps").is_null() {
        findings.refuse(&workflow.get("ref"), "cannot be set together with steps");
    }
    check_unique_names(steps(workflow), findings);
    // vela-core overlooks the timeouts of sub-steps, so a stored one may be wrong.
    let top_level = workflow.get("steps").items().filter(|_| spec_is_kept);
    for step in top_level.chain(steps(workflow).filter(|_| !spec_is_kept)) {
        let timeout = step.get("timeout");
        if !timeout.is_blank() && portcullis_go::time::parse_duration(timeout.text(), &[]).is_err()
        {
            findings.refuse_choice(&timeout, "a duration like 30s, 10m or 24h");
        }
    }
}

fn check_unique_names<'a>(items: impl Iterator<Item = Field<'a>>, findings: &mut Findings) {
    let mut first = HashMap::new();
    for item in items {
        let name = item.get("name");
        let Some(text) = name.as_str() else { continue };
        match first.get(text) {
            Some(path) => {
                findings
                    .refuse(&name, format_args!("{} is already the name of {path}", quote(text)));
            }
            None => drop(first.insert(text, item.path())),
        }
    }
}

/// The properties of a `ref-objects` component. What they name is not read.
fn check_referred_objects(properties: &Field<'_>, findings: &mut Findings) {
    if properties.is_null() {
        return findings.refuse(properties, "ref-objects needs objects or urls");
    }
    check_strictly(&schema::referred_objects(), properties, findings);
    for object in properties.get("objects").items() {
        if !object.get("name").is_blank() && !object.get("labelSelector").is_null() {
            findings.refuse(&object.get("name"), "cannot be set together with labelSelector");
        }
    }
}

/// For the properties that vela-core decodes itself, with no room for other fields.
fn check_strictly(schema: &Schema, properties: &Field<'_>, findings: &mut Findings) {
    for fault in schema.faults(**properties) {
        // Go reads a field in any letter case.
        if matches!(fault.mistake, Mistake::Miscased(_)) {
            findings.notice(Finding::at(
                properties.path().join(&fault.path),
                Pointing::Key,
                fault.mistake,
            ));
        } else {
            findings.refuse_fault(properties, fault);
        }
    }
}
