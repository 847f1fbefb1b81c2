//! The two stages of one request, with the API server's steps around them.

use std::collections::{BTreeSet, HashSet};
use std::time::SystemTime;

use portcullis_admission::{
    Action, Assumed, Decision, Mutation, Operation, Request, Stage, UnknownLabels, Violation,
    convert_back,
};
use portcullis_value::{Document, Draft, FieldPath, Value};
use rand::seq::IndexedRandom;

use crate::between::ServerSteps;
use crate::facts::AllButOne;
use crate::{Cluster, Submission};

impl Cluster {
    pub(crate) fn run_stages(
        &self,
        request: &Request<'_>,
        steps: ServerSteps<'_>,
        facts: &AllButOne<'_>,
        submission: &Submission,
    ) -> Stages {
        let judge = |request: &Request<'_>| {
            let mut stages = self.mutate_and_validate(request, steps, facts, submission);
            if stages.mutated_by_guess && stages.left_to_namespace.is_none() {
                // In a Namespace with other labels, a mutation may break the object, or not repair it.
                let sure = Submission { may_lack_namespaces: false, ..submission.clone() };
                let trials =
                    [UnknownLabels::Number, UnknownLabels::List, UnknownLabels::Unselected];
                stages.left_to_namespace = trials.into_iter().find_map(|labels| {
                    let worst =
                        self.mutate_and_validate(request, steps, &facts.with(labels), &sure);
                    (&denying(&worst.decision) - &denying(&stages.decision)).pop_first()
                });
            }
            let object = stages.mutated.as_ref().map_or(request.object, Document::root);
            let refusals = self.refusals(steps, &Request { object, ..*request });
            prepend_new(&mut stages.decision.violations, refusals);
            stages
        };
        let is_watched = self.engine.policies.matching(request).next().is_some();
        let mounted = is_watched.then(|| steps.mount_token(request)).flatten();
        let Some(pod) = mounted.filter(|_| !self.declines_token(request)) else {
            return judge(request);
        };
        let stages = judge(&Request { object: pod.root(), ..*request });
        Stages { mutated: stages.mutated.map(|pod| steps.unmount_token(&pod)), ..stages }
    }

    fn mutate_and_validate(
        &self,
        request: &Request<'_>,
        steps: ServerSteps<'_>,
        facts: &AllButOne<'_>,
        submission: &Submission,
    ) -> Stages {
        let mut mutation = self.mutate(request, steps, facts);
        let mutated = mutation.object.map(|object| {
            let object = steps.decode_again(request, object);
            self.rerun_plugins(steps, request, object, &mut mutation.decision.violations)
        });
        let mutated_by_guess = submission.may_lack_namespaces
            && mutation.decision.assumed_namespace != Assumed::Nowhere;
        let mut stages = Stages {
            mutated,
            decision: mutation.decision,
            mutated_by_guess,
            left_to_namespace: None,
        };
        if let Some(mutated) = &stages.mutated {
            stages.decision.violations.extend(steps.displacement(request, mutated.root()));
        }
        let is_covered = || {
            self.engine.policies.matching(request).next().is_some()
                || self.as_other_event(steps, request).is_some()
        };
        if !stages.decision.allowed() {
            // No other rule has been asked.
            let refusing =
                stages.decision.violations.iter().map(|violation| violation.rule.clone());
            stages.decision.unfinished.extend(Vec::from_iter(refusing));
            return stages;
        }
        if steps.last == Stage::Mutate || !(steps.validates(request) || is_covered()) {
            return stages;
        }
        let object = stages.mutated.as_ref().map_or(request.object, Document::root);
        let named =
            (request.operation == Operation::Create).then(|| give_identity(object)).flatten();
        let object = named.as_ref().map_or(object, Document::root);
        let prepared = steps.prepare(request, object);
        let object = prepared.as_ref().map_or(object, Document::root);
        let name = object.at(&["metadata", "name"]).as_str().unwrap_or(request.name);
        let renamed = (name != request.name).then(|| with_name(request.attributes, name)).flatten();
        let attributes = renamed.as_ref().map_or(request.attributes, Document::root);
        let request = &Request { object, name, attributes, ..*request };
        let mut decision = self.validate(request, steps, facts);
        if submission.may_lack_namespaces {
            stages.left_to_namespace = self.left_to_namespace(request, steps, &decision, facts);
        }
        prepend_new(&mut decision.violations, steps.violations(request, object));
        // A rule that only warns says the same in both stages.
        join(stages.decision, &mut decision);
        Stages { decision, ..stages }
    }

    fn mutate(
        &self,
        request: &Request<'_>,
        steps: ServerSteps<'_>,
        facts: &AllButOne<'_>,
    ) -> Mutation {
        let first =
            self.decide(facts, |environment| self.engine.policies.mutate(request, environment));
        let object = first.object.as_ref().map_or(request.object, Document::root);
        let request = Request { object, ..*request };
        let Some((converted, rules)) = self.as_other_event(steps, &request) else { return first };
        let other = converted.request(request);
        let mut second = self.decide(facts, |environment| rules.mutate(&other, environment));
        let object = second.object.and_then(|edited| convert_back(edited.root(), &request));
        join(first.decision, &mut second.decision);
        Mutation { object: object.or(first.object), decision: second.decision }
    }

    fn validate(
        &self,
        request: &Request<'_>,
        steps: ServerSteps<'_>,
        facts: &AllButOne<'_>,
    ) -> Decision {
        let mut decision =
            self.decide(facts, |environment| self.engine.policies.validate(request, environment));
        if let Some((converted, rules)) = self.as_other_event(steps, request) {
            let other = converted.request(*request);
            join(
                self.decide(facts, |environment| rules.validate(&other, environment)),
                &mut decision,
            );
        }
        decision
    }

    /// A rule that would deny the request, had the guess about its Namespace not spared it.
    fn left_to_namespace(
        &self,
        request: &Request<'_>,
        steps: ServerSteps<'_>,
        guessed: &Decision,
        facts: &AllButOne<'_>,
    ) -> Option<String> {
        let trials: &[_] = match guessed.assumed_namespace {
            Assumed::Nowhere => &[],
            Assumed::InSelector => &[UnknownLabels::Number],
            Assumed::InLogic => &[UnknownLabels::Number, UnknownLabels::List],
        };
        trials.iter().find_map(|labels| {
            let worst = self.validate(request, steps, &facts.with(*labels));
            denying(&worst).difference(&denying(guessed)).next().cloned()
        })
    }
}

/// Adds what other rules have said of the same request.
fn join(earlier: Decision, decision: &mut Decision) {
    prepend_new(&mut decision.violations, earlier.violations);
    prepend_new(&mut decision.notices, earlier.notices);
    decision.is_covered |= earlier.is_covered;
    decision.assumed_namespace = decision.assumed_namespace.max(earlier.assumed_namespace);
    decision.unfinished.extend(earlier.unfinished);
}

fn denying(decision: &Decision) -> BTreeSet<String> {
    let denials = decision.violations.iter().filter(|each| each.action == Action::Deny);
    denials.map(|violation| violation.rule.clone()).collect()
}

/// What the two stages made of a request.
pub(crate) struct Stages {
    pub(crate) mutated: Option<Document>,
    pub(crate) decision: Decision,
    /// Whether the mutating stage looked at a Namespace that is not given.
    mutated_by_guess: bool,
    /// A rule that denies, or not, by the labels of a Namespace that is not given.
    pub(crate) left_to_namespace: Option<String>,
}

/// Puts `earlier` in front of `violations`, without those that say nothing new.
pub(crate) fn prepend_new(violations: &mut Vec<Violation>, mut earlier: Vec<Violation>) {
    if earlier.is_empty() {
        return;
    }
    let said: HashSet<_> = violations.iter().map(|v| (&v.field, &v.problem, v.action)).collect();
    earlier.retain(|v| {
        [v.action, Action::Deny]
            .iter()
            .all(|action| !said.contains(&(&v.field, &v.problem, *action)))
    });
    violations.splice(..0, earlier);
}

fn with_name(attributes: Value<'_>, name: &str) -> Option<Document> {
    let mut draft = Draft::new(attributes);
    draft.set(&FieldPath::of(&["name"]), name);
    draft.finish()
}

/// What the API server fills in between the stages of a create.
fn give_identity(object: Value<'_>) -> Option<Document> {
    const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    const MAX_PREFIX_BYTES: usize = 58;
    let metadata = object.get("metadata");
    let mut draft = Draft::new(object);
    let mut fill = |key, value: String| {
        if metadata.get(key).is_blank() {
            draft.set(&FieldPath::of(&["metadata", key]), value);
        }
    };
    if let Some(prefix) = metadata.get("generateName").as_str().filter(|prefix| !prefix.is_empty())
    {
        let suffix =
            (0..5).filter_map(|_| SUFFIX_ALPHABET.choose(&mut rand::rng()).map(|b| *b as char));
        fill(
            "name",
            prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)].chars().chain(suffix).collect(),
        );
    }
    fill("uid", uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string());
    fill("creationTimestamp", humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    draft.finish()
}
