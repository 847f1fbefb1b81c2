//! GeneratingPolicy.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{
    Abort, Context, Findings, Generated, Generation, Logic, Match, Needs, Rule,
};
use portcullis_cel::{Program, Type};
use portcullis_kyverno_common::Status;
use portcullis_schema::Schema;
use portcullis_value::{Field, Value, quote};
use serde_json::Value as Json;

use crate::autogen::{self, Rewriter};
use crate::bound::Bound;
use crate::compiling::{Compiling, Extras};
use crate::evaluation::{Inputs, Stop};
use crate::loader::Lowering;
use crate::policy::{Body, Policy, is_enabled};
use crate::schemas;
use crate::template::Template;

pub(crate) struct Generations(Vec<Entry>);

enum Entry {
    /// It calls `generator.Apply`.
    Expression(Program),
    Template(Template),
}

/// What a GeneratingPolicy and `mutateExisting` have in common.
pub(crate) fn generation_of(spec: Value<'_>) -> Generation {
    let rules = spec.at(&["matchConstraints", "resourceRules"]).items();
    let mut operations = rules.flat_map(|rule| rule.get("operations").items());
    let names_deletes = operations.any(|operation| operation.text() == "DELETE");
    let skips = spec.at(&["evaluation", "skipBackgroundRequests"]).present();
    Generation {
        follows_generated: skips.is_some_and(|skips| !skips.is_true()),
        needs_request: names_deletes.then(|| "it is for DELETE, which stores nothing".into()),
        ..Generation::default()
    }
}

/// The controller reads for such a rule, so no replica has to watch for it.
pub(crate) fn unwatched(mut needs: Needs) -> Needs {
    needs.reads_live.append(&mut needs.reads);
    needs
}

impl Body for Generations {
    const EXTRAS: Extras = Extras::Generator;

    fn schema() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(schemas::generating);
        &SCHEMA
    }

    fn compile(
        spec: &Field<'_>,
        _: Option<&autogen::Template>,
        compiling: &mut Compiling<'_>,
    ) -> Self {
        if !spec.get("generate").has_items() {
            compiling.findings.refuse(&spec.get("generate"), "must have at least one entry");
        }
        let compiled = spec.get("generate").items().filter_map(|entry| {
            let (expression, template) = (entry.get("expression"), entry.get("template"));
            match (expression.is_blank(), template.is_null()) {
                (false, true) => {
                    compiling.expression(&expression, &[Type::Bool]).map(Entry::Expression)
                }
                (true, false) => Template::compile(&template, compiling).map(Entry::Template),
                _ => {
                    compiling
                        .findings
                        .refuse(&entry, "must have either an expression or a template");
                    None
                }
            }
        });
        Self(compiled.collect())
    }

    fn rewriter() -> Option<Rewriter> {
        None
    }

    fn lower(bound: &Arc<Bound<Self>>, scope: Match, lowering: &mut Lowering<'_>) -> (Rule, bool) {
        let (spec, uses) = (*lowering.object.root().get("spec"), &bound.policy.uses);
        let creates = uses.kinds().filter_map(|gvk| bound.shared.discovery.find(&gvk));
        let mut generation = Generation {
            creates: creates.map(|resource| (**resource).clone()).collect(),
            synchronize: is_enabled(spec, "synchronize", false),
            existing: is_enabled(spec, "generateExisting", false),
            orphan: is_enabled(spec, "orphanDownstreamOnPolicyDelete", false),
            ..generation_of(spec)
        };
        // One that knows only `object` fails on a delete, so DELETE is of no use to it.
        if uses.object && !uses.old_object && !uses.operation {
            generation.needs_request = None;
        }
        if generation.synchronize && uses.old_object {
            generation
                .needs_request
                .get_or_insert_with(|| "it synchronises, and reads oldObject".into());
        }
        let is_on = generation.existing || is_enabled(spec, "admission", true);
        let needs = unwatched(std::mem::replace(&mut lowering.needs, Needs::NOTHING));
        let logic = Logic::of_shared(bound.clone(), needs).generating(generation, Bound::generate);
        (bound.shared.name.rule(lowering.object, scope, logic.build()), is_on)
    }
}

impl Bound<Generations> {
    fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        match self
            .as_seen(context, |policy, context| self.run(policy, context, generated, findings))
        {
            // Kyverno has no result then, not even a skip.
            Err(Stop::Unmet(mismatch)) => findings.pass_over(mismatch),
            result => {
                if let Some(error) = self.shared.settle(result, findings)? {
                    return Err(Abort::Failed(format!("failed to evaluate policy: {error}")));
                }
            }
        }
        Ok(())
    }

    fn run(
        &self,
        policy: &Policy<Generations>,
        context: &Context<'_>,
        generated: &mut Generated,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let inputs =
            Inputs::new(&self.shared, context, context.request)?.with_exceptions(&self.shared)?;
        let slots = inputs.slots();
        let run = inputs.run(&slots);
        run.test(&policy.conditions)?;
        for entry in &policy.body.0 {
            match entry {
                Entry::Expression(program) => {
                    run.evaluate(program)?;
                }
                Entry::Template(template) => {
                    let during = |stop: Stop| stop.during("failed to render generation template");
                    for object in template.render(&run, context.budget).map_err(during)? {
                        let namespace = object["metadata"]["namespace"].as_str().map(String::from);
                        self.create(context, &namespace.unwrap_or_default(), object, generated)?;
                    }
                }
            }
            for (namespace, object) in inputs.calls.applied.take() {
                // It is the source of a clone, and does not exist.
                if object.is_null() && !inputs.calls.absent.borrow().is_empty() {
                    let absent = inputs.calls.absent.borrow();
                    context.budget.charge(absent.len())?;
                    absent.iter().for_each(|source| generated.miss(source.clone()));
                } else {
                    self.create(context, &namespace, object, generated)?;
                }
            }
        }
        self.shared.annotate(run.annotations(&policy.annotations)?, findings);
        if !generated.missing.is_empty() {
            self.shared.record(Status::Error, "the source of a clone does not exist");
        }
        Ok(())
    }

    /// An object, or the items of a list.
    fn create(
        &self,
        context: &Context<'_>,
        namespace: &str,
        mut object: Json,
        generated: &mut Generated,
    ) -> Result<(), Stop> {
        let namespace = match self.shared.namespace.as_deref() {
            Some(own) if !namespace.is_empty() && namespace != own => {
                return Err(Stop::Error(format!(
                    "cross-namespace generation denied: a policy in namespace {} cannot generate resources into namespace {}",
                    quote(own),
                    quote(namespace)
                )));
            }
            own => own.unwrap_or(namespace),
        };
        let objects = match object.get_mut("items") {
            Some(Json::Array(items)) => std::mem::take(items),
            _ => vec![object],
        };
        for mut object in objects {
            if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
                let own = metadata.insert("namespace".into(), namespace.into()).unwrap_or_default();
                let has_moved = own.as_str().is_some_and(|own| !own.is_empty() && own != namespace);
                // The garbage collector would not find the owners, and would delete the copy.
                if has_moved {
                    metadata.remove("ownerReferences");
                }
            }
            generated.create(context, object)?;
        }
        Ok(())
    }
}
