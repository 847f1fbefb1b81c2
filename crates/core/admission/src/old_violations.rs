//! Which violations a write may keep: those that the stored object has in itself, about what an update
//! leaves alone, and those that a controller copies from a stored workload.

use std::collections::HashMap;
use std::hash::Hash;

use portcullis_value::{Counterparts, Document, FieldPath, Value};
use serde_json::Value as Json;

use crate::candidates::Candidate;
use crate::finalizers::only_removes_finalizers;
use crate::pods::{self, Owner, Unchanged};
use crate::run::{Run, judge, run};
use crate::shared::Shared;
use crate::stages::no_verdict;
use crate::{
    Abort, Action, Allowance, Decision, Environment, Finding, Operation, PolicySet, Request, Rule,
    Stage,
};

/// The validating stage of one request.
pub(crate) struct Validation<'a> {
    policies: &'a PolicySet,
    request: Request<'a>,
    shared: Shared<'a>,
    /// What rules remember about the request does not hold for the stored object.
    stored_shared: Shared<'a>,
    only_removes_finalizers: bool,
}

impl<'a> Validation<'a> {
    pub(crate) fn new(
        policies: &'a PolicySet,
        request: Request<'a>,
        environment: Environment<'a>,
        allowance: Allowance,
    ) -> Self {
        Self {
            policies,
            request,
            shared: Shared::new(policies, environment, allowance),
            stored_shared: Shared::new(policies, environment, allowance),
            only_removes_finalizers: only_removes_finalizers(&request),
        }
    }

    pub(crate) fn conclude(self, decision: &mut Decision) {
        self.shared.conclude(decision);
        self.stored_shared.conclude(decision);
    }

    /// Runs a rule, and takes the force out of the violations that the request may keep.
    pub(crate) fn judge(&self, candidate: Candidate<'_>, decision: &mut Decision) -> Run {
        let mut run = judge(candidate, self.request, &self.shared);
        let is_clean = run.outcome.is_ok() && run.findings.violations.is_empty();
        if self.only_removes_finalizers && !candidate.rule.logic.is_exact() {
            self.let_go(candidate, &mut run);
        }
        if is_clean || run.findings.is_full() || !judges_creates(candidate.rule) {
            return run;
        }
        match self.request.operation {
            Operation::Update => self.spare_stored(candidate, &mut run, decision),
            Operation::Create => self.spare_inherited(candidate, &mut run, decision),
            Operation::Delete | Operation::Connect => {}
        }
        run
    }

    /// The update that changes nothing.
    fn judge_stored(&self, candidate: Candidate<'_>) -> Run {
        let stored = Request { object: self.request.old_object, ..self.request };
        judge(candidate, stored, &self.stored_shared)
    }

    fn judge_apart(
        &self,
        candidate: Candidate<'_>,
        request: Request<'_>,
        decision: &mut Decision,
    ) -> Run {
        let shared = self.shared.apart();
        let run = judge(candidate, request, &shared);
        shared.conclude(decision);
        run
    }

    /// To refuse the update that lets a deleted object go would strand it.
    fn let_go(&self, candidate: Candidate<'_>, run: &mut Run) {
        run.findings.work.clear();
        run.findings.foreseen.clear();
        run.findings.notices.clear();
        run.findings.derived = None;
        if run.outcome.is_ok() && !run.findings.violations.is_empty() {
            let before = self.judge_stored(candidate);
            run.outcome = before.outcome;
            take_old(&mut run.findings.violations, before.findings.violations, Finding::clone);
        }
    }

    fn spare_stored(&self, candidate: Candidate<'_>, run: &mut Run, decision: &mut Decision) {
        let (rule, request) = (candidate.rule, &self.request);
        let unchanged = pods::unchanged(rule, request);
        let may_go_on = match &run.outcome {
            Ok(()) if run.findings.violations.is_empty() => false,
            Ok(()) => unchanged.is_some() || (rule.new_violations_only && !rule.judges_caller()),
            // It has not looked at the new labels, or not claimed them.
            Err(Abort::Failed(_) | Abort::NotLoaded(_)) => {
                let is_upkeep = pods::is_from_controller(request) && !rule.logic.has_keys();
                unchanged.is_some_and(|part| part == Unchanged::Pod || is_upkeep)
            }
            Err(Abort::Unknown(_) | Abort::Exhausted(_)) => false,
        };
        if !may_go_on {
            return;
        }
        let mut before = self.judge_stored(candidate);
        let creation = Creation::of(request);
        let created = self.judge_apart(candidate, creation.request(request), decision);
        let had =
            take_old(&mut before.findings.violations, created.findings.violations, Finding::clone);
        // What such a rule says may be about the caller, unless it is about the spec, or comes from logic
        // that ignores the caller and is about a value that stays exactly as it is.
        let may_be_about_caller = rule.judges_caller() && !pods::is_from_controller(request);
        let is_about_object = |(finding, stays): &(Finding, bool)| {
            !may_be_about_caller
                || pods::is_about_spec(finding)
                || (!rule.logic.needs.caller && *stays)
        };
        let had = left_alone(had, request).into_iter().filter(is_about_object);
        let mut had: Vec<_> = had.map(|(finding, _)| finding).collect();
        if unchanged == Some(Unchanged::Spec) && !had.is_empty() {
            let added = self.judge_new_metadata(candidate, decision);
            had.retain(|finding| !added.contains(finding));
        }
        let mut old = take_old(&mut run.findings.violations, had, Finding::clone);
        match &run.outcome {
            Ok(()) => run.outcome = before.outcome,
            Err(abort) if created.outcome == run.outcome && !may_be_about_caller => {
                old.push(Finding::new(no_verdict(abort)));
                run.outcome = Ok(());
            }
            Err(_) => {}
        }
        keep_as_warnings(rule, old, run);
    }

    /// The violations that a Pod's new labels and annotations bring by themselves. One of these may have
    /// the same words as an old one.
    fn judge_new_metadata(
        &self,
        candidate: Candidate<'_>,
        decision: &mut Decision,
    ) -> Vec<Finding> {
        let Request { object, old_object, .. } = self.request;
        let [mut added, bare] = [old_object, object].map(|known| {
            let pod = pods::without_metadata_of(object, known);
            let request = Request { object: pod.root(), ..self.request };
            self.judge_apart(candidate, request, decision).findings.violations
        });
        take_old(&mut added, bare, Finding::clone);
        added
    }

    /// A workload that may keep its violations has to be able to replace its Pods.
    fn spare_inherited(&self, candidate: Candidate<'_>, made: &mut Run, decision: &mut Decision) {
        let (rule, request) = (candidate.rule, &self.request);
        let may_inherit = rule.new_violations_only
            && made.outcome.is_ok()
            && !rule.judges_caller()
            && rule.logic.judges_pod(request);
        if !may_inherit {
            return;
        }
        let mut owner = None;
        let lookup = run(rule, *request, &self.shared, |context, _| {
            owner = Owner::of(context, &rule.logic.workloads)?;
            Ok(())
        });
        made.outcome = lookup.outcome;
        let Some(owner) = owner else { return };
        let defaulted = (request.kind == "Pod").then(|| owner.with_pod_defaults(request)).flatten();
        let mut creation = owner.creation(request);
        creation.object = defaulted.as_ref().map_or(creation.object, Document::root);
        // Only what the rule would refuse in a new workload is old. Or anyone could bring a violation
        // in through a workload that the rule does not judge.
        let is_same_rule = |other: &Candidate<'_>| {
            (&other.rule.policy, &other.rule.name) == (&rule.policy, &rule.name)
                && other.rule.logic.judges_pod(&creation)
                && self.policies.excludes(other.rule, &creation).is_none()
        };
        let Some(other) = self.policies.candidates(Stage::Validate, &creation).find(is_same_rule)
        else {
            return;
        };
        let had = self.judge_apart(other, creation, decision).findings.violations;
        let old = owner.take_inherited(&mut made.findings.violations, &had, request);
        keep_as_warnings(rule, old, made);
    }
}

/// A rule that is about changes alone says nothing of a stored object.
fn judges_creates(rule: &Rule) -> bool {
    rule.scope.targets.iter().any(|target| target.operations.contains(&Operation::Create))
}

fn keep_as_warnings(rule: &Rule, old: Vec<Finding>, run: &mut Run) {
    let weakened = |finding| match rule.action {
        Action::Deny => Finding { action: Some(Action::Warn), ..finding },
        Action::Warn | Action::Audit => finding,
    };
    run.findings.violations.extend(old.into_iter().map(weakened));
}

/// The creation of an update's stored object. A rule that forbids updates, as of a frozen object,
/// also faults one that changes nothing. Only this tells such a violation from the object's own.
struct Creation {
    attributes: Document,
}

impl Creation {
    fn of(update: &Request<'_>) -> Self {
        let kept =
            update.attributes.entries().filter(|(key, _)| !matches!(*key, "object" | "oldObject"));
        let mut attributes: Json = kept.map(|(key, value)| (key, value.to_json())).collect();
        attributes["operation"] = Operation::Create.as_str().into();
        Self { attributes: attributes.into() }
    }

    fn request<'a>(&'a self, update: &Request<'a>) -> Request<'a> {
        Request {
            operation: Operation::Create,
            attributes: self.attributes.root(),
            object: update.old_object,
            old_object: Value::null(),
            ..*update
        }
    }
}

/// The findings in the stored object whose value at fault the update leaves alone, at their new places.
/// A message need not name that value. With each comes whether its field stays exactly as it is.
///
/// A finding about a map, or a list of maps, is about some part that it does not name, as with a
/// missing label. The other parts must stay free to change, so only its words count.
pub(crate) fn left_alone(had: Vec<Finding>, request: &Request<'_>) -> Vec<(Finding, bool)> {
    let mut counterparts = Counterparts::new(request.old_object, request.object);
    let mut follow = |old: &FieldPath| {
        let new = counterparts.of(old).ok()?;
        let value = new.value_in(request.object);
        let stays = value == old.value_in(request.old_object);
        (stays || has_parts(value)).then_some((new, stays))
    };
    // A thousand of them may be about one long list.
    let mut followed = HashMap::new();
    let moved = had.into_iter().filter_map(|finding| {
        let Some(old) = &finding.field else { return Some((finding, false)) };
        let (new, stays) = followed.entry(old.clone()).or_insert_with(|| follow(old)).clone()?;
        Some((Finding { field: Some(new), ..finding }, stays))
    });
    moved.collect()
}

pub(crate) fn has_parts(value: Value<'_>) -> bool {
    value.is_map() || value.items().any(|item| item.is_map())
}

/// Takes out of `now` each finding whose `key` is in `before`, as often as it is there.
pub(crate) fn take_old<K: Eq + Hash>(
    now: &mut Vec<Finding>,
    before: Vec<K>,
    key: impl Fn(&Finding) -> K,
) -> Vec<Finding> {
    let mut counts = HashMap::<K, usize>::new();
    before.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
    let is_old = |finding: &mut Finding| {
        counts.get_mut(&key(finding)).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    now.extract_if(.., is_old).collect()
}
