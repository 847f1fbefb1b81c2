//! The rules in force, and the two stages that apply them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use portcullis_schema::names::namespace_is;
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Document, Draft};

use crate::finalizers::only_removes_finalizers;
use crate::findings::Finding;
use crate::{
    Abort, Action, Context, Controller, Decision, Effect, Environment, Findings, Mismatch,
    Mutation, Query, Request, Rule, Violation, Work, unique,
};

/// An immutable set of rules, indexed by kind.
#[derive(Default)]
pub struct PolicySet {
    rules: Vec<Rule>,
    by_kind: HashMap<String, Vec<usize>>,
    exempt_namespaces: BTreeSet<String>,
    controllers: Vec<Arc<dyn Controller>>,
}

impl PolicySet {
    /// Rules run in the order given, and never on requests in `exempt_namespaces`: names, or
    /// prefixes that end in `*`.
    pub fn new(rules: Vec<Rule>, exempt_namespaces: impl IntoIterator<Item = String>) -> Self {
        let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
        for (index, rule) in rules.iter().enumerate() {
            by_kind.entry(rule.scope.resource.gvk.kind.clone()).or_default().push(index);
        }
        // Cluster-scoped requests have the empty namespace, and are never exempt.
        let exempt_namespaces = exempt_namespaces.into_iter().filter(|n| !n.is_empty()).collect();
        Self { rules, by_kind, exempt_namespaces, controllers: Vec::new() }
    }

    /// The same rules, with the controllers that finish their work.
    pub fn with_controllers(self, controllers: Vec<Arc<dyn Controller>>) -> Self {
        Self { controllers, ..self }
    }

    /// Every controller.
    pub fn controllers(&self) -> &[Arc<dyn Controller>] {
        &self.controllers
    }

    /// The kinds that a rule or a controller reads, each once.
    pub fn kinds_watched(&self) -> Vec<Resource> {
        each_once(
            self.kinds_read().into_iter().chain(self.controllers.iter().flat_map(|c| c.reads())),
        )
    }

    /// The kinds that rules create, each once.
    pub fn kinds_created(&self) -> Vec<Resource> {
        each_once(self.rules.iter().flat_map(|rule| rule.logic.creates()))
    }

    /// Every rule.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The namespaces in which no rule applies.
    pub fn exempt_namespaces(&self) -> &BTreeSet<String> {
        &self.exempt_namespaces
    }

    /// The rules that can apply to objects of a kind.
    pub fn rules_for<'s>(&'s self, group: &str, kind: &str) -> impl Iterator<Item = &'s Rule> {
        let candidates = self.by_kind.get(kind).into_iter().flatten().map(|i| &self.rules[*i]);
        candidates.filter(move |rule| rule.scope.covers(group, kind))
    }

    /// Whether any rule can apply to objects of a kind.
    pub fn guards(&self, gvk: &Gvk) -> bool {
        self.rules_for(&gvk.group, &gvk.kind).next().is_some()
    }

    /// The rules that apply to a request.
    pub fn matching<'s>(&'s self, request: &Request<'_>) -> impl Iterator<Item = &'s Rule> {
        self.rules_for(request.group, request.kind)
            .filter(|rule| self.mismatch(rule, request).is_none())
    }

    /// The first reason why a rule does not apply to a request.
    pub fn mismatch(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        let is_exempt = |exempt: &String| namespace_is(exempt, request.namespace);
        rule.scope
            .mismatch(request)
            .or_else(|| self.exempt_namespaces.iter().any(is_exempt).then_some(Mismatch::Namespace))
    }

    /// The kinds whose objects hold keys, each once.
    pub fn keyed_kinds(&self) -> Vec<Resource> {
        let keyed = self.rules.iter().filter(|rule| rule.logic.has_keys());
        each_once(keyed.map(|rule| rule.scope.resource.clone()))
    }

    /// The kinds whose stored objects some rule depends on, each once.
    pub fn kinds_read(&self) -> Vec<Resource> {
        let read = self.rules.iter().flat_map(|rule| rule.logic.reads());
        each_once(self.keyed_kinds().into_iter().chain(read))
    }

    /// The mutating stage. Each rule sees the edits of those before it.
    pub fn mutate(&self, request: &Request<'_>, environment: Environment<'_>) -> Mutation {
        let mut mutation = Mutation::default();
        if request.object.is_null() || only_removes_finalizers(request) {
            return mutation;
        }
        for rule in self.matching(request).filter(|rule| rule.logic.mutates()) {
            let object = mutation.object.as_ref().map_or(request.object, Document::root);
            let mut draft = Draft::new(object);
            let mut findings = Findings::default();
            let unknown = &mut mutation.decision.unknown;
            let outcome = run(Request { object, ..*request }, environment, unknown, |context| {
                rule.logic.mutate(context, &mut draft, &mut findings)
            });
            if outcome.is_ok() {
                mutation.object = draft.finish().or(mutation.object.take());
            }
            report(rule, findings, outcome, environment, &mut mutation.decision);
        }
        if !mutation.decision.allowed() {
            mutation.object = None;
        }
        mutation
    }

    /// The validating stage. It judges exactly the object that it is given.
    pub fn validate(&self, request: &Request<'_>, environment: Environment<'_>) -> Decision {
        let mut decision = Decision::default();
        let is_leaving = only_removes_finalizers(request);
        for rule in self.matching(request) {
            let (mut findings, mut outcome) =
                judge(rule, *request, environment, &mut decision.unknown);
            if is_leaving {
                findings.work.clear();
                findings.foreseen.clear();
                findings.notices.clear();
            }
            if is_leaving && outcome.is_ok() && !findings.violations.is_empty() {
                let stored = Request { object: request.old_object, ..*request };
                let before;
                (before, outcome) = judge(rule, stored, environment, &mut decision.unknown);
                let before: HashSet<_> = before.violations.into_iter().collect();
                findings.violations.retain(|finding| !before.contains(finding));
            }
            if outcome.is_ok() && findings.violations.is_empty() {
                let effects =
                    findings.work.drain(..).map(|work| Effect { rule: rule.clone(), work });
                decision.effects.extend(effects);
                decision.foreseen.append(&mut findings.foreseen);
            }
            report(rule, findings, outcome, environment, &mut decision);
        }
        if request.dry_run || !decision.allowed() {
            decision.cancel_effects();
        }
        // A lost claim refuses the request, and nothing may have been created by then.
        decision.effects.sort_by_key(|effect| !matches!(effect.work, Work::Claim(_)));
        decision
    }

    /// The verdict when a stage could not run at all: every matching rule fails for `reason`.
    pub fn fail(&self, request: &Request<'_>, reason: impl Display) -> Decision {
        let violations = self.matching(request).map(|rule| undecided(rule, &reason)).collect();
        Decision { violations, ..Decision::default() }
    }
}

fn each_once(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    let mut seen = HashSet::new();
    resources.filter(|resource| seen.insert(resource.gvk.group_kind())).collect()
}

fn judge(
    rule: &Rule,
    request: Request<'_>,
    environment: Environment<'_>,
    unknown: &mut Vec<Query>,
) -> (Findings, Result<(), Abort>) {
    let mut findings = Findings::default();
    let outcome = run(request, environment, unknown, |context| {
        rule.logic.validate(context, &mut findings)?;
        unique::check(rule, context, &mut findings)
    });
    (findings, outcome)
}

/// Runs one rule on its own budget. A bug in it is its failure, not the process's.
fn run(
    request: Request<'_>,
    environment: Environment<'_>,
    unknown: &mut Vec<Query>,
    logic: impl FnOnce(&Context<'_>) -> Result<(), Abort>,
) -> Result<(), Abort> {
    let context = Context::new(request, environment);
    context.budget.charge(1)?;
    let result = catch_unwind(AssertUnwindSafe(|| logic(&context)))
        .unwrap_or_else(|_| Err(Abort::Failed("it hit a bug in Portcullis".into())));
    context.conclude(result, unknown)
}

fn report(
    rule: &Rule,
    findings: Findings,
    outcome: Result<(), Abort>,
    environment: Environment<'_>,
    decision: &mut Decision,
) {
    let reported = |action| {
        move |finding: Finding| Violation {
            field: Some(finding.field),
            pointing: finding.pointing,
            ..Violation::general(rule, action, finding.problem)
        }
    };
    decision.violations.extend(findings.violations.into_iter().map(reported(rule.action)));
    decision.violations.extend(outcome.err().map(|abort| aborted(rule, &abort, environment)));
    decision.notices.extend(findings.notices.into_iter().map(reported(Action::Warn)));
}

fn aborted(rule: &Rule, abort: &Abort, environment: Environment<'_>) -> Violation {
    match abort {
        Abort::Unknown(query) if let Some(trouble) = environment.facts.trouble(query) => {
            undecided(rule, format!("{abort}: {trouble}"))
        }
        _ => undecided(rule, abort),
    }
}

fn undecided(rule: &Rule, reason: impl Display) -> Violation {
    Violation::general(
        rule,
        rule.action_on_failure(),
        format!("the rule reached no verdict: {reason}"),
    )
}
