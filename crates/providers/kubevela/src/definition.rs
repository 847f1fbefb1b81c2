//! The guard on one kind of definitions.

use std::sync::Arc;

use portcullis_admission::{Abort, Context, Findings, Logic, Needs};
use portcullis_schema::Schema;
use portcullis_value::{Draft, Field};

use crate::kinds::{self, DefinitionKind};
use crate::template::{Template, outputs};
use crate::workload::{AUTODETECT, Resolved, Workload};
use crate::{Flags, policy, revision};

pub(crate) struct Definition {
    pub(crate) kind: DefinitionKind,
    pub(crate) flags: Arc<Flags>,
    pub(crate) schema: Arc<Schema>,
}

impl Definition {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let is_component = self.kind == DefinitionKind::Component;
        let creates = Vec::from_iter(is_component.then(kinds::workload_definitions));
        let reads = creates.iter().cloned().chain([kinds::revisions(), kinds::packages()]);
        let needs = Needs {
            discovery: is_component || self.flags.resources_exist,
            creates: creates.clone(),
            ..Needs::reading(reads)
        };
        let logic = Logic::of(self, needs).validating(Self::validate);
        logic.only_if(is_component, |logic| logic.mutating(Self::fill_in_type)).build()
    }

    fn fill_in_type(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let request = &context.request;
        let workload = Workload::of(request.object);
        let type_field = workload.type_field();
        let is_blank = type_field.is_blank();
        if !is_blank && !workload.has_stale_type(request.old_object, self.flags.autodetect) {
            return Ok(());
        }
        match workload.resolve(context)? {
            Resolved::Served(resource) => {
                draft.set(&type_field.path(), resource.qualified_plural())
            }
            Resolved::Unset if is_blank && self.flags.autodetect => {
                draft.set(&type_field.path(), AUTODETECT);
            }
            // vela-core's webhook comes next and would fill in autodetect, so refuse now.
            Resolved::Unset if is_blank => return self.validate(context, findings),
            Resolved::Unset | Resolved::Invalid(_) => {}
        }
        Ok(())
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let spec_is_kept = self.schema.same_spec(request.object, request.old_object);
        findings.refuse_unreadable(&self.schema, request.object, spec_is_kept);
        let spec = Field::root(request.object).get("spec");
        // All run even if one lacks a fact, so that one round fetches for all.
        let mut outcome = Ok(());
        match self.kind {
            DefinitionKind::Component => {
                outcome = Workload::of(request.object).check(context, findings)
            }
            DefinitionKind::Trait => check_trait(&spec, findings),
            DefinitionKind::Policy => policy::check(&spec, findings),
            DefinitionKind::WorkflowStep => {}
        }
        outcome = outcome.and(revision::check(context, self.kind, &self.schema, findings));
        // vela-core does not compile a step, so one that is stored may be broken.
        if self.kind == DefinitionKind::WorkflowStep && spec_is_kept {
            return outcome;
        }
        outcome.and(self.check_template(context, &spec, findings))
    }

    fn check_template(
        &self,
        context: &Context<'_>,
        spec: &Field<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let template = Template::read(context, spec.at(&["schematic", "cue", "template"]))?;
        let Some((file, names)) = template.check(context, self.kind, findings)? else {
            return Ok(());
        };
        if self.kind == DefinitionKind::Policy {
            policy::check_template(spec, &template, &file, &names, findings);
        }
        if self.flags.resources_exist {
            outputs::check(context, &template, &file, findings)?;
        }
        Ok(())
    }
}

fn check_trait(spec: &Field<'_>, findings: &mut Findings) {
    let sources: [&[&str]; 3] =
        [&["definitionRef", "name"], &["schematic", "cue", "template"], &["extension", "template"]];
    if sources.iter().all(|path| spec.at(path).text().is_empty()) {
        findings.refuse(spec, "needs schematic.cue.template, or definitionRef.name");
    }
}
