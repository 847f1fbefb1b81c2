//! From a policy's rules to those of the core.

use std::collections::HashMap;
use std::mem::discriminant;
use std::sync::Arc;

use portcullis_admission::{
    Action, Generation, Logic, LogicBuilder, Match, Needs, Operation, PolicyObject, Rule, Target,
};
use portcullis_kyverno_common::Name;
use portcullis_kyverno_common::wildcard::has_wildcard;
use portcullis_schema::Discovery;

use crate::bound::Bound;
use crate::reader::Uses;
use crate::rule::Body;
use crate::steps::Steps;
use crate::stored::served;

/// All the rules of one policy, in their order.
pub(crate) fn lower(
    object: &PolicyObject,
    rules: &[Arc<Bound>],
    discovery: &Discovery,
) -> Vec<Rule> {
    let mut by_body = HashMap::<_, Vec<_>>::new();
    for bound in rules.iter().filter(|bound| bound.policy.applies_one) {
        by_body.entry(discriminant(&bound.rule.body)).or_default().push(bound.clone());
    }
    // Each with how many of them have been lowered, and what those need.
    let rivals = by_body.into_iter().map(|(body, all)| (body, (Arc::from(all), 0, Needs::NOTHING)));
    let (mut rivals, mut lowered) = (HashMap::<_, (Arc<[_]>, _, _)>::from_iter(rivals), Vec::new());
    for bound in rules {
        let mut steps = Steps::new([bound.clone()].into());
        let mut needs = bound.needs(discovery);
        if let Some((all, count, needed)) = rivals.get_mut(&discriminant(&bound.rule.body)) {
            *count += 1;
            if !matches!(bound.rule.body, Body::Mutate(_)) {
                (steps.rivals, steps.earlier) = (all.clone(), *count - 1);
                needs = std::mem::replace(needed, Needs::NOTHING) | needs;
                needed.clone_from(&needs);
            } else if *count == 1 {
                steps = Steps::new(all.clone());
                needs = all.iter().skip(1).fold(needs, |needs, it| needs | it.needs(discovery));
            } else {
                continue;
            }
        }
        let name = if steps.rules.len() > 1 { Name::of_policy(object) } else { bound.name.clone() };
        let needs = bound.policy.needs.clone() | needs;
        let targets = steps.rules.iter().flat_map(|each| each.targets(discovery)).collect();
        let steps = Arc::new(steps);
        let scope = Match::new(targets).filtered(steps.clone(), Needs::NOTHING);
        let action = bound.action(None).unwrap_or(Action::Deny);
        let logic = Logic::of_shared(steps, needs);
        let logic = match (&bound.rule.body, bound.generation(discovery)) {
            (_, Some(generation)) => logic.generating(generation, Steps::generate),
            (Body::Mutate(_), _) => logic.mutating(Steps::mutate),
            (body, _) => match body {
                Body::VerifyImages(images) if action == Action::Deny => {
                    let is_in_suite = bound.environment.settings.suite.is_some();
                    let is_judged_twice = bound.has_conditions() && !is_in_suite;
                    logic
                        .only_if(images.may_pin(), |logic| logic.mutating(Steps::pin).pinning())
                        .only_if(is_judged_twice, LogicBuilder::judged_when_pinned)
                }
                _ => logic,
            }
            .validating(Steps::validate)
            .audited(bound.policy.background && !bound.rule.uses.needs.caller),
        };
        lowered.push(Rule {
            action,
            failure_policy: bound.policy.failure_policy,
            ..name.rule(object, scope, logic.build())
        });
    }
    lowered
}

impl Bound {
    fn needs(&self, discovery: &Discovery) -> Needs {
        let of = |uses: &Uses| {
            let by_kind = Needs { reads_live: served(&uses.kinds, discovery), ..Needs::NOTHING };
            uses.needs.clone() | by_kind | self.environment.lookups.needs(&uses.reads, discovery)
        };
        let filters = &self.environment.settings.resource_filters;
        let nodes = self.rule.include.kinds().any(|selector| has_wildcard(&selector.kind))
            && filters.iter().all(|filter| filter.kind.kind != "Node" || filter.name != "*");
        let own = of(&self.rule.uses) | Needs { nodes, ..Needs::NOTHING };
        self.exceptions.iter().fold(own, |needs, exception| needs | of(&exception.uses))
    }

    fn targets(&self, discovery: &Discovery) -> Vec<Target> {
        const BUT_DELETE: &[Operation] =
            &[Operation::Create, Operation::Update, Operation::Connect];
        // A suite counts a skip on a delete, which is nothing that a webhook has to be called for.
        let is_in_suite = self.environment.settings.suite.is_some();
        let (usual, possible) = match &self.rule.body {
            Body::Validate(validation) if validation.judges_deletes() || is_in_suite => {
                (Operation::ALL, Operation::ALL)
            }
            Body::Validate(_) => (Operation::ALL, BUT_DELETE),
            Body::Mutate(_) | Body::VerifyImages(_) => (Operation::WRITES, BUT_DELETE),
            _ if self.rule.uses.deletion => (Operation::ALL, Operation::ALL),
            _ => (BUT_DELETE, Operation::ALL),
        };
        self.rule.include.targets(usual, possible, discovery)
    }

    /// `None` for a rule that runs in admission.
    fn generation(&self, discovery: &Discovery) -> Option<Generation> {
        let (rule, policy) = (&self.rule, &self.policy);
        let needs_request = if rule.uses.deletion || rule.include.names_operation(Operation::Delete)
        {
            Some("it is for DELETE, which stores nothing".into())
        } else {
            rule.uses.old_object.then(|| "it reads request.oldObject".into())
        };
        let common = Generation {
            follows_generated: rule.follows_generated,
            needs_request,
            ..Generation::default()
        };
        match &rule.body {
            Body::Validate(_) | Body::Mutate(_) | Body::VerifyImages(_) => None,
            Body::Generate(generate) => Some(Generation {
                creates: served(&generate.kinds, discovery),
                synchronize: generate.synchronize,
                existing: generate.existing.unwrap_or(policy.generates_existing),
                orphan: generate.orphan,
                ..common
            }),
            Body::MutateExisting { targets, on_policy_update, .. } => Some(Generation {
                mutates: served(
                    &Vec::from_iter(targets.iter().filter_map(|it| it.kind.clone())),
                    discovery,
                ),
                existing: on_policy_update.unwrap_or(policy.mutates_existing),
                ..common
            }),
        }
    }
}
