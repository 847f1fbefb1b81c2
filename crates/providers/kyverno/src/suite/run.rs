//! Puts each object of a suite to each of its policies, through the stages that every front end calls.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_admission::{
    Attributes, Decision, Environment, Generated, Logic, Mismatch, ObjectName, Operation,
    PolicyObject, PolicySet, Purpose, Request,
};
use portcullis_kyverno_common::{Family, Kind, Name, Outcome, Status};
use portcullis_value::{Document, Value};
use serde_json::json;

use super::given::{Given, gvk_of};
use super::values::Variables;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Mutate,
    Validate,
    Generate,
}

/// What one rule made of one object.
pub(super) struct Judged {
    /// The position among the suite's policies.
    pub(super) policy: usize,
    /// Empty for a policy that has no rules.
    pub(super) rule: String,
    /// The position among the suite's resources.
    pub(super) resource: usize,
    pub(super) stage: Stage,
    pub(super) outcome: Outcome,
    /// The object once its policy is done with it.
    pub(super) object: Arc<Document>,
    /// What it would have had to fetch.
    pub(super) unmocked: Option<String>,
}

/// What the rules made of all the objects.
pub(super) struct Judgements {
    all: Vec<Judged>,
    /// By the name of a policy and that of an object which it has judged, patched or generated, or by no name.
    positions: HashMap<(String, String), Vec<usize>>,
}

impl Judgements {
    fn new(all: Vec<Judged>, given: &Given) -> Self {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, Judged { policy, resource, outcome, .. }) in all.iter().enumerate() {
            let made = outcome.targets.iter().chain(&outcome.generated);
            let names = made.map(|object| object.root().at(&["metadata", "name"]).text());
            for name in
                HashSet::<_>::from_iter(names.chain([given.resources[*resource].name(), ""]))
            {
                let key = (given.policies[*policy].object.name().to_owned(), name.to_owned());
                positions.entry(key).or_default().push(position);
            }
        }
        Self { all, positions }
    }

    /// Those of a policy about the objects of a name, or about all if that is empty.
    pub(super) fn of(&self, policy: &str, name: &str) -> impl Iterator<Item = &Judged> + use<'_> {
        let found = self.positions.get(&(policy.to_owned(), name.to_owned()));
        found.into_iter().flatten().map(|position| &self.all[*position])
    }
}

impl Given {
    pub(super) fn run(&self, operation: Option<Operation>) -> Result<Judgements, String> {
        // Kyverno's order. Each step says whether it is for classic policies.
        const STEPS: [(Stage, bool); 6] = [
            (Stage::Mutate, true),
            (Stage::Validate, true),
            (Stage::Mutate, false),
            (Stage::Validate, false),
            (Stage::Generate, false),
            (Stage::Generate, true),
        ];
        let mut all = Vec::<Judged>::new();
        for (resource, written) in self.resources.iter().enumerate() {
            let mut subject = written.clone();
            for (stage, is_classic) in STEPS {
                let first = all.len();
                for (position, policy) in self.policies.iter().enumerate() {
                    let family = Kind::of(&policy.object.gvk).and_then(Kind::family);
                    let Ok(rules) = &policy.rules else { continue };
                    if is_classic != (family == Some(Family::Classic)) {
                        continue;
                    }
                    let name = is_classic.then(|| policy.object.name());
                    let variables = Variables::new(
                        self.values.root(),
                        name,
                        subject.document.root(),
                        operation,
                    )?;
                    let said = self.judge(rules, family, stage, &mut subject, variables)?;
                    all.extend(said.outcomes.into_iter().map(|(name, outcome)| Judged {
                        policy: position,
                        rule: if is_classic { Name::rule_in(&name).into() } else { String::new() },
                        resource,
                        stage,
                        unmocked: said.unmocked.clone().filter(|_| outcome.status == Status::Error),
                        outcome,
                        object: subject.document.clone(),
                    }));
                }
                // All MutatingPolicies are done before any result is compared.
                for judged in all.iter_mut().skip(first) {
                    if Kind::of(&self.policies[judged.policy].object.gvk).and_then(Kind::family)
                        == Some(Family::Cel)
                    {
                        judged.object = subject.document.clone();
                    }
                }
            }
        }
        Ok(Judgements::new(all, self))
    }

    /// One stage of one policy. A mutation changes `subject`.
    fn judge(
        &self,
        rules: &PolicySet,
        family: Option<Family>,
        stage: Stage,
        subject: &mut PolicyObject,
        variables: Variables,
    ) -> Result<Said, String> {
        let Variables { operation, object, old_object, values } = variables;
        let attributes = self.attributes(
            subject,
            object.root().present().unwrap_or(old_object.root()),
            operation,
        );
        let request = Request::described(
            &attributes,
            object.root(),
            old_object.root(),
            object.size() + old_object.size(),
        );
        let request =
            Request { purpose: Purpose::Suite, ..request.map_err(|error| error.to_string())? };
        let facts =
            if family == Some(Family::Classic) { &self.classic_cluster } else { &self.cluster };
        let environment =
            Environment { facts, deadline: None, now: SystemTime::now(), seed: [0; 16] };
        let ((mutated, decision, generating), recorded) =
            self.suite.observe(values, || match stage {
                Stage::Mutate => {
                    let mutation = rules.mutate(&request, environment);
                    (mutation.object, mutation.decision, Vec::new())
                }
                Stage::Validate => (None, rules.validate(&request, environment), Vec::new()),
                Stage::Generate => {
                    (None, Decision::default(), rules.generate(&request, environment))
                }
            });
        let mut said = Said::default();
        said.note_failures(&decision);
        for (rule, run) in &generating {
            said.note_failures(&run.decision);
            if let Some(failure) = &run.failure {
                said.note(&rule.name, Outcome::new(Status::Error, failure));
            }
        }
        for (rule, run) in generating.into_iter().filter(|(_, run)| run.passed_over.is_none()) {
            let own = recorded.iter().filter(|(name, _)| name.name == rule.name);
            said.note(&rule.name, of_generation(own.map(|(_, outcome)| outcome), run.generated));
        }
        recorded.into_iter().for_each(|(name, outcome)| said.note(&name.name, outcome));
        let is_its_stage = |logic: &Logic| match stage {
            Stage::Mutate => logic.mutates(),
            Stage::Validate => logic.validates(),
            Stage::Generate => false,
        };
        if family.is_none()
            && said.outcomes.is_empty()
            && rules.rules().iter().any(|rule| is_its_stage(&rule.logic))
        {
            said.outcomes.extend(
                of_admission_policy(rules, &request, environment, &decision)
                    .map(|outcome| (String::new(), outcome)),
            );
        }
        if stage == Stage::Mutate && !said.outcomes.is_empty() {
            subject.document = mutated.unwrap_or(object).into();
        }
        Ok(said)
    }

    /// What an API server would say of the request.
    fn attributes(
        &self,
        subject: &PolicyObject,
        object: Value<'_>,
        operation: Operation,
    ) -> Document {
        let plural = self.cluster.discovery.find(&subject.gvk).map_or("", |known| &known.plural);
        let (gvk, name, user) = (&subject.gvk, &ObjectName::of(object), self.user.root());
        let attributes =
            Attributes { operation, gvk, plural, name, dry_run: false, user }.to_document();
        let mut entries = self.values.root().get("subresources").items();
        let Some(entry) = entries.find(|entry| gvk_of(entry.get("subresource")) == *gvk) else {
            return attributes;
        };
        let (parent, name) =
            (gvk_of(entry.get("parentResource")), entry.at(&["subresource", "name"]).text());
        let plural = self.cluster.discovery.find(&parent).map_or("", |known| &known.plural);
        let mut json = attributes.root().to_json();
        for [resource, subresource] in
            [["resource", "subResource"], ["requestResource", "requestSubResource"]]
        {
            json[resource] =
                json!({"group": parent.group, "version": parent.version, "resource": plural});
            json[subresource] = name.rsplit('/').next().into();
        }
        json.into()
    }
}

/// The outcomes of one stage, by the names of their rules.
#[derive(Default)]
struct Said {
    outcomes: Vec<(String, Outcome)>,
    noted: HashSet<String>,
    unmocked: Option<String>,
}

impl Said {
    /// The first word counts. A rule may run again, on its own result or on the old object.
    fn note(&mut self, rule: &str, outcome: Outcome) {
        if self.noted.insert(rule.into()) {
            self.outcomes.push((rule.into(), outcome));
        }
    }

    fn note_failures(&mut self, decision: &Decision) {
        for violation in
            decision.violations.iter().rev().filter(|one| decision.unfinished.contains(&one.rule))
        {
            self.note(&violation.rule, Outcome::new(Status::Error, violation.message()));
        }
        self.unmocked = self.unmocked.take().or(decision.unknown.first().map(ToString::to_string));
    }
}

/// Kubernetes' own policies record nothing, so their verdict has to tell.
fn of_admission_policy(
    rules: &PolicySet,
    request: &Request<'_>,
    environment: Environment<'_>,
    decision: &Decision,
) -> Option<Outcome> {
    if let Some(violation) = decision.violations.first() {
        return Some(Outcome::new(Status::Fail, violation.message()));
    } else if decision.is_covered {
        return Some(Outcome::new(Status::Pass, ""));
    }
    let mut reasons =
        rules.explain(request, environment, |_| true).into_iter().filter_map(|(_, why)| why);
    let unmet = reasons.find(|why| matches!(why, Mismatch::Condition(_)))?;
    Some(Outcome::new(Status::Skip, unmet.describe(request, [])))
}

/// A rule may record an outcome for each target. The objects are those that a cluster would get, and the
/// targets that it counts as patched although they stay as they are.
fn of_generation<'o>(
    recorded: impl Iterator<Item = &'o Outcome> + Clone,
    generated: Generated,
) -> Outcome {
    let weight = |outcome: &&Outcome| match outcome.status {
        Status::Error | Status::Fail => 0,
        Status::Pass => 1,
        Status::Skip => 2,
    };
    let first = recorded.clone().min_by_key(weight);
    let (status, message) =
        first.map_or((Status::Pass, ""), |first| (first.status, &first.message));
    let is_patched = |target: &Document| {
        let (kind, name) = (target.root().get("kind").text(), ObjectName::of(target.root()));
        generated
            .mutated
            .iter()
            .any(|(patched, _)| patched.kind.kind == kind && patched.name == name)
    };
    let unchanged =
        recorded.flat_map(|outcome| &outcome.targets).filter(|target| !is_patched(target));
    Outcome {
        targets: generated
            .mutated
            .iter()
            .map(|(_, object)| object)
            .chain(unchanged)
            .cloned()
            .collect(),
        generated: generated.objects.into_iter().map(|(_, object)| object).collect(),
        ..Outcome::new(status, message)
    }
}
