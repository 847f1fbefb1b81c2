//! MutatingPolicy.

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use portcullis_admission::{
    Abort, Context, Findings, Logic, LogicBuilder, Match, Needs, Rule, convert_back, relabel,
};
use portcullis_cel::{Program, Type};
use portcullis_cel_admission::OBJECT;
use portcullis_kyverno_common::Status;
use portcullis_matching::json_patch::{self, PatchError};
use portcullis_schema::{Gvk, Resource, Schema, Scope};
use portcullis_value::{Document, Draft, Field};
use serde_json::Value as Json;

use crate::autogen::{Rewriter, Template};
use crate::bound::Bound;
use crate::compiling::{Compiling, Conditions, Extras};
use crate::evaluation::{Inputs, Run, Stop};
use crate::loader::Lowering;
use crate::policy::{Body, Policy, check_choice, is_enabled};
use crate::schemas;
use crate::targets::{Targets, is_own_target};

pub(crate) struct Mutations {
    edits: Vec<Edit>,
    /// `useServerSideApply`.
    replaces_atomics: bool,
    pub(crate) is_own_target: bool,
    /// `None` if it mutates nothing that is stored.
    pub(crate) targets: Option<Targets>,
    pub(crate) target_conditions: Conditions,
}

enum Edit {
    /// With the path of the pod template that it is moved into, if it is.
    Apply(Program, Option<&'static str>),
    Patch(Program),
}

impl Edit {
    fn compile(
        mutation: &Field<'_>,
        template: Option<&Template>,
        compiling: &mut Compiling<'_>,
    ) -> Option<Self> {
        let expression = |key| mutation.at(&[key, "expression"]);
        match mutation.get("patchType").text() {
            "ApplyConfiguration" => {
                let field = expression("applyConfiguration");
                let program = compiling.expression(&field, &[Type::apply_configuration()])?;
                let is_moved = field.text().trim_start().starts_with("Object")
                    || field.text().split("Object.").skip(1).any(is_in_template);
                Some(Self::Apply(program, template.filter(|_| is_moved).map(|it| it.path)))
            }
            "JSONPatch" => {
                let wanted = [Type::list(Type::json_patch())];
                compiling.expression(&expression("jsonPatch"), &wanted).map(Self::Patch)
            }
            _ => {
                let choices = "ApplyConfiguration or JSONPatch";
                compiling.findings.refuse_choice(&mutation.get("patchType"), choices);
                None
            }
        }
    }
}

fn is_in_template(path: &str) -> bool {
    ["spec", "metadata.labels", "metadata.annotations"].iter().any(|part| path.starts_with(part))
}

impl Body for Mutations {
    const EXTRAS: Extras = Extras::Patches;

    fn schema() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(schemas::mutating);
        &SCHEMA
    }

    fn compile(
        spec: &Field<'_>,
        template: Option<&Template>,
        compiling: &mut Compiling<'_>,
    ) -> Self {
        check_choice(&spec.get("reinvocationPolicy"), ["Never", "IfNeeded"], compiling.findings);
        if !is_enabled(**spec, "admission", true) && !is_enabled(**spec, "mutateExisting", false) {
            let problem =
                "disabling both admission and mutateExisting evaluation modes is not allowed";
            compiling.findings.refuse(&spec.get("evaluation"), problem);
        }
        let mutations = spec.get("mutations").items();
        Self {
            edits: mutations.filter_map(|it| Edit::compile(&it, template, compiling)).collect(),
            replaces_atomics: spec.at(&["evaluation", "useServerSideApply"]).is_true(),
            is_own_target: is_own_target(**spec),
            targets: Targets::compile(spec, compiling),
            target_conditions: compiling.conditions(&spec.get("targetMatchConditions")),
        }
    }

    /// Kyverno moves nothing but match conditions and apply configurations.
    fn rewriter() -> Option<Rewriter> {
        let spares = |key: &str| {
            !matches!(key, "matchConditions" | "mutations" | "applyConfiguration" | "expression")
        };
        Some(Rewriter { spares, moves: is_in_template })
    }

    fn lower(bound: &Arc<Bound<Self>>, scope: Match, lowering: &mut Lowering<'_>) -> (Rule, bool) {
        let spec = lowering.object.root().get("spec");
        let is_in_suite = bound.shared.settings.suite.is_some();
        let is_admitting =
            is_own_target(*spec) && (is_enabled(*spec, "admission", true) || is_in_suite);
        let generation =
            is_enabled(*spec, "mutateExisting", false).then(|| bound.generation(lowering));
        let is_on = is_admitting || generation.is_some();
        if !is_on {
            let advice = "without evaluation.mutateExisting.enabled, the policy does nothing";
            lowering.advise(&spec.get("targetMatchConstraints"), advice);
        }
        let needs = std::mem::replace(&mut lowering.needs, Needs::NOTHING);
        let mut logic = Logic::of_shared(bound.clone(), needs)
            .only_if(is_admitting, |logic| logic.mutating(Bound::mutate))
            .only_if(spec.get("reinvocationPolicy").text() == "IfNeeded", LogicBuilder::reinvoked);
        if let Some(generation) = generation {
            logic = logic.generating(generation, Bound::mutate_stored);
        }
        (bound.shared.name.rule(lowering.object, scope, logic.build()), is_on)
    }
}

impl Bound<Mutations> {
    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let sent = context.request;
        let result = self.as_seen(context, |policy, context| {
            let inputs = Inputs::new(&self.shared, context, context.request)?;
            if let Some(edited) = self.edit(policy, inputs, &[&policy.conditions], findings)? {
                let as_sent = (context.request.version != sent.version).then(|| {
                    let version = sent.object.get("apiVersion").text();
                    convert_back(edited.root(), &sent).or_else(|| relabel(edited.root(), version))
                });
                draft.replace(as_sent.flatten().unwrap_or(edited).root().to_json());
            }
            self.shared.record(Status::Pass, "success");
            Ok(())
        });
        self.conclude(result, findings)
    }

    pub(crate) fn conclude(
        &self,
        result: Result<(), Stop>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        self.shared.settle(result, findings)?.map_or(Ok(()), |error| {
            let title = &self.shared.title;
            Err(Abort::Failed(format!("Policy {title}: failed to evaluate policy: {error}")))
        })
    }

    /// Makes each edit on the result of the last, and gives the object unless none was made.
    pub(crate) fn edit(
        &self,
        policy: &Policy<Mutations>,
        inputs: Inputs<'_>,
        conditions: &[&Conditions],
        findings: &mut Findings,
    ) -> Result<Option<Document>, Stop> {
        let inputs = inputs.with_exceptions(&self.shared)?;
        let context = &inputs.calls.context;
        let objects = vec![OnceCell::<Document>::new(); policy.body.edits.len()];
        let (later_slots, mut last) = (vec![OnceCell::new(); objects.len()], None);
        let slots = inputs.slots();
        let (mut run, mut object) = (inputs.run(&slots), slots[OBJECT]);
        conditions.iter().try_for_each(|conditions| run.test(conditions))?;
        for (position, edit) in policy.body.edits.iter().enumerate() {
            context.budget.allocate(context.request.size)?;
            let mut json = object.to_json();
            if self.apply(edit, &run, &mut json, context)? {
                object = objects[position].get_or_init(|| json.into()).root();
                let mut next = slots;
                next[OBJECT] = object;
                (run, last) =
                    (run.with_slots(later_slots[position].get_or_init(|| next)), Some(position));
            }
        }
        self.shared.annotate(run.annotations(&policy.annotations)?, findings);
        Ok(last.and_then(|position| objects[position].get().cloned()))
    }

    /// Whether the edit counts. A JSON Patch whose `test` fails does not.
    fn apply<'a>(
        &self,
        edit: &'a Edit,
        run: &Run<'a>,
        object: &mut Json,
        context: &Context<'_>,
    ) -> Result<bool, Stop> {
        match edit {
            Edit::Patch(program) => {
                let patch = run.sort(run.evaluate(program)?.to_json_patch())?;
                match json_patch::apply(object, &patch, context.budget) {
                    Ok(())
                        if object["kind"].as_str()
                            == context.request.object.get("kind").as_str() =>
                    {
                        Ok(true)
                    }
                    Ok(()) => Err(Stop::Error("JSON Patch: the object has lost its kind".into())),
                    Err(PatchError::TestFailed) => Ok(false),
                    Err(PatchError::DoesNotApply(why)) => {
                        Err(Stop::Error(format!("JSON Patch: {why}")))
                    }
                    Err(PatchError::Exhausted(exhausted)) => Err(exhausted.into()),
                }
            }
            Edit::Apply(program, template) => {
                let patch = run.sort(run.evaluate(program)?.to_apply_configuration())?;
                let patch = template.iter().fold(patch, |patch, path| Template::wrap(path, patch));
                let request = &context.request;
                let gvk = Gvk::new(request.group, request.version, request.kind);
                let known = self.shared.discovery.find(&gvk).cloned();
                let resource =
                    known.unwrap_or_else(|| Resource::new(gvk, "", Scope::Namespaced).into());
                let merged = match self.policy.own.body.replaces_atomics {
                    true => resource.merge_with_atomics(object, &patch),
                    false => resource.merge_apply_configuration(object, &patch),
                };
                merged
                    .map(|()| true)
                    .map_err(|why| Stop::Error(format!("error applying patch: {why}")))
            }
        }
    }
}
