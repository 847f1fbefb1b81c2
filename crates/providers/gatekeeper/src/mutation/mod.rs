//! The mutators. They run together, in order of kind and name, until the object stays as it is.

mod edit;
mod external;
mod image;
mod location;
mod mutator;

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Filter, Finding, Findings, Logic, Match, Mismatch, Needs, Operation, Request,
    Rule, Stage, namespaces,
};
use portcullis_value::{Budget, Document, Draft, Exhausted, FieldPath, Value};
use serde_json::{Value as Json, json};

use crate::criteria::{KindPattern, Source, is_for};
use crate::external_data::Providers;
use crate::kinds::is_gatekeeper_group;
use crate::label;
use crate::loader::Site;
use crate::targets::targets;
use edit::{Change, Edit};
pub(crate) use mutator::Mutator;

#[derive(Debug, Default)]
pub(crate) struct Mutators(pub(crate) Vec<Mutator>);

impl Mutator {
    /// A generated object has no one operation, so a mutator must be for both.
    fn applies_to(&self, request: &Request<'_>, source: Source) -> bool {
        let Some(apply_to) = &self.apply_to else { return true };
        let has = |operation: &Operation| {
            apply_to.iter().any(|(gvk, applied_on)| applied_on == operation && is_for(request, gvk))
        };
        match source {
            Source::Original => has(&request.operation),
            Source::Generated => Operation::WRITES.iter().all(has),
        }
    }

    fn excludes(
        &self,
        request: &Request<'_>,
        object: Value<'_>,
        source: Source,
    ) -> Option<Mismatch> {
        if !self.applies_to(request, source) {
            return Some(Mismatch::Kind);
        }
        self.criteria.excludes(&Request { object, old_object: Value::null(), ..*request }, source)
    }
}

impl Mutators {
    /// The object after mutation, unless no mutator matches.
    pub(crate) fn apply(
        &self,
        context: &Context<'_>,
        providers: &Providers,
        source: Source,
    ) -> Result<Option<Json>, Abort> {
        let (request, original) = (&context.request, context.request.subject());
        if self.0.iter().all(|mutator| mutator.excludes(request, original, source).is_some()) {
            return Ok(None);
        }
        let mut object = original.to_json();
        let is_external =
            self.0.iter().any(|mutator| matches!(mutator.change, Change::External(_)));
        // Its author could otherwise have any key looked up, and the value put anywhere.
        if is_external && !external::placeholders(&mut object).is_empty() {
            return Err(Abort::Failed("the object holds a placeholder for external data".into()));
        }
        for _ in 0..=self.0.len() {
            context.budget.charge(request.size / 16)?;
            let before = object.clone();
            self.pass(context, source, &mut object)?;
            if object == before {
                if is_external {
                    external::resolve(&mut object, &self.0, providers, context)?;
                }
                return Ok(Some(object));
            }
        }
        let passes = self.0.len() + 1;
        Err(Abort::Failed(format!(
            "mutation not converging: the object still changed in pass {passes}"
        )))
    }

    fn pass(&self, context: &Context<'_>, source: Source, object: &mut Json) -> Result<(), Abort> {
        let request = &context.request;
        let name = request.subject().at(&["metadata", "name"]).text();
        let namespace = if request.is_namespaced() { request.namespace } else { "" };
        let mut identity = identity_of(object);
        let username = request.user.get("username").text();
        for (position, mutator) in self.0.iter().enumerate() {
            context.budget.charge(1)?;
            if mutator.excludes(request, identity.root(), source).is_some()
                || mutator.criteria.selects_namespace(context)? != Some(true)
            {
                continue;
            }
            let Mutator { title, route, change, weight, .. } = mutator;
            let edit = Edit {
                change,
                position,
                username,
                name,
                namespace,
                weight: *weight,
                budget: context.budget,
            };
            let is_reached = edit.follow(route, object).map_err(|abort| match abort {
                Abort::Failed(why) => Abort::Failed(format!("{title} failed: {why}")),
                other => other,
            })?;
            // A label that one adds can make the next one match.
            if is_reached && mutator.apply_to.is_none() {
                identity = identity_of(object);
            }
        }
        Ok(())
    }
}

/// As much of an object as matching looks at.
fn identity_of(object: &Json) -> Document {
    let parts =
        ["name", "generateName", "labels"].map(|key| (key, object["metadata"][key].clone()));
    json!({"metadata": Json::from_iter(parts)}).into()
}

struct Mutation(Arc<Site>);

/// The one rule for all the mutators, if there are any.
pub(crate) fn rule(site: &Arc<Site>) -> Option<Rule> {
    let mut kinds = Vec::new();
    for mutator in &site.mutators.0 {
        let of_mutator = match &mutator.apply_to {
            Some(apply_to) => apply_to.iter().map(|(gvk, _)| KindPattern::exactly(gvk)).collect(),
            None => mutator.criteria.kinds.clone(),
        };
        for kind in of_mutator {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
    }
    let logic = Arc::new(Mutation(site.clone()));
    let targets = targets(&kinds, Operation::WRITES, Stage::Mutate);
    let scope = Match::new(targets).filtered(logic.clone(), Needs::reading([namespaces()]));
    let rule = Rule::new("Gatekeeper", "mutators", scope, logic.into_logic());
    (!kinds.is_empty()).then_some(Rule { failure_policy: site.failure_policy, ..rule })
}

impl Filter for Mutation {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let steps = self.0.mutators.0.iter().map(|mutator| mutator.criteria.steps_for(request));
        budget.charge(self.0.config.steps_for(request) + steps.sum::<usize>())?;
        if is_gatekeeper_group(request.group) {
            return Ok(Some(Mismatch::Protected));
        }
        Ok(self.0.config.excludes(request, Stage::Mutate).or_else(|| {
            let mut mutators = self.0.mutators.0.iter();
            mutators.try_fold(Mismatch::Kind, |furthest, mutator| {
                Some(furthest.max(mutator.excludes(request, request.object, Source::Original)?))
            })
        }))
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        label::ignores(context)
    }
}

impl Mutation {
    fn into_logic(self: Arc<Self>) -> Arc<Logic> {
        let needs = self.0.providers.needs();
        Logic::of_shared(self, needs).mutating(Self::mutate).build()
    }

    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        match self.0.mutators.apply(context, &self.0.providers, Source::Original) {
            Ok(mutated) => {
                mutated.into_iter().for_each(|object| draft.set(&FieldPath::default(), object))
            }
            // Gatekeeper refuses the request for this, whatever its failure policy.
            Err(Abort::Failed(why)) => findings.report(Finding::new(why)),
            Err(abort) => return Err(abort),
        }
        Ok(())
    }
}
