//! `evaluate` is `explain` on one manifest, with the facts that the caller may read.

use std::sync::Arc;
use std::time::Instant;

use portcullis_admission::{Answer, Decision, Derivation, Fact, Facts, Query, Rule, User};
use portcullis_engine::{Engine, Round};
use portcullis_input::{Manifest, Problem};
use portcullis_offline::{Cluster, Decoding, Outcome, Submission, Validation, Verb};
use portcullis_value::Document;
use serde_json::json;

use crate::{Code, Detail, Error, Result, Submitted};

/// The rule that denies a faulty policy resource.
const POLICY_CHECK: &str = "policy-check";

/// An object to try.
#[derive(Clone)]
pub struct EvaluateRequest {
    /// A manifest or an AdmissionReview.
    pub object: Submitted,
    /// The stored object, in place of the real one.
    pub old_object: Option<Submitted>,
    /// How it is sent.
    pub verb: Verb,
    /// As `-n`.
    pub namespace: Option<String>,
    /// Who sends it. By default the caller.
    pub user: Option<User>,
}

/// Without a remedy that names a flag of `check`, which is of no use to this caller.
fn without_flags(cause: &str) -> &str {
    let Some((before, flag)) = cause.rsplit_once(" with --") else { return cause };
    if flag.contains(' ') {
        return cause;
    }
    let clause =
        ["; ", ", or ", " If not, "].map(|joint| before.rfind(joint)).into_iter().max().flatten();
    &cause[..clause.unwrap_or(cause.len())]
}

fn invalid(field: &str, problem: &Problem) -> Error {
    let (field, place) = (Some(field.to_owned()), problem.position.map(Into::into));
    let message = without_flags(&problem.cause).to_owned();
    Error::detailed(Code::Invalid, vec![Detail { message, field, place, ..Detail::default() }])
}

fn manifest(field: &str, submitted: &Submitted) -> Result<Manifest> {
    match <[_; 1]>::try_from(submitted.manifests()) {
        Ok([item]) => item.map_err(|problem| invalid(field, &problem)),
        Err(_) => Err(Code::Invalid.because(format!("{field}: must be one object, not a list"))),
    }
}

fn submission(trial: &EvaluateRequest) -> Submission {
    let user = trial.user.clone().unwrap_or_default();
    let mut info = json!({"username": user.name, "groups": user.groups});
    if !user.uid.is_empty() {
        info["uid"] = user.uid.into();
    }
    if !user.extra.is_empty() {
        info["extra"] = json!(user.extra);
    }
    Submission {
        sync: Default::default(),
        verb: trial.verb,
        decoding: Decoding { namespace: trial.namespace.clone(), ..Decoding::default() },
        validation: Validation::Strict,
        validates_objects: true,
        explains: true,
        shows_derived: false,
        may_lack_namespaces: false,
        dry_run: false,
        user: info.into(),
    }
}

/// It learns of the cluster from `round` and `known` alone.
///
/// A caller who may not read what decides an object's copies still gets the verdict on the object. The
/// answer says what was withheld.
pub(super) fn admit(
    engine: &Engine,
    trial: &EvaluateRequest,
    round: &Arc<Round>,
    known: &Arc<dyn Facts>,
    deadline: Instant,
) -> Result<Outcome> {
    let outcome = admit_under(engine, trial, round, known, deadline);
    let copies = |rule: &Rule| rule.logic.derivation() == Some(Derivation::Copies);
    let read = engine.policies.only(copies).kinds_read();
    let is_withheld = |query: &Query| {
        let is_read = |kind| read.iter().any(|resource| resource.gvk.is(kind));
        round.failure(query).is_some() && query.kind().is_some_and(is_read)
    };
    if !round.unknown().iter().any(is_withheld) {
        return outcome;
    }
    let policies = engine.policies.only(|rule| !copies(rule)).into();
    admit_under(&Engine { policies, ..engine.clone() }, trial, round, known, deadline)
}

fn admit_under(
    engine: &Engine,
    trial: &EvaluateRequest,
    round: &Arc<Round>,
    known: &Arc<dyn Facts>,
    deadline: Instant,
) -> Result<Outcome> {
    let (object, submission) = (manifest("object", &trial.object)?, submission(trial));
    let mut cluster = Cluster::new(engine).within(round.clone(), known.clone(), deadline);
    let target = cluster.target_of(&object, &submission.decoding);
    if let Some(old) = &trial.old_object {
        let old = manifest("oldObject", old)?;
        let is_same = cluster.target_of(&old, &submission.decoding) == target;
        if !is_same || trial.verb == Verb::Create {
            let problem = "oldObject: must be the same object, and cannot go with CREATE";
            return Err(Code::Invalid.because(problem));
        }
        if let Some(problem) = cluster.load(vec![Ok(old)], &submission.decoding).pop() {
            return Err(invalid("oldObject", &problem));
        }
    } else if let Some(resource) = engine.discovery.find(&object.gvk)
            // As with `check --cluster`, a Secret's values have no place in a report.
            && !(trial.verb == Verb::Create || target.name.name.is_empty() || object.gvk.kind == "Secret")
            && let Fact::Found(Answer::Document(stored)) = round.over(known.as_ref()).ask(&Query::Object(target))
    {
        cluster.adopt(resource, Document::clone(&stored));
    }
    let mut outcome =
        cluster.admit(object, &submission).map_err(|error| invalid("object", &error))?;
    // A rule's own message is left as it was written.
    let (Decision { violations, notices, .. }, rules) =
        (&mut outcome.decision, engine.policies.rules());
    for found in violations.iter_mut().chain(notices) {
        let length = without_flags(&found.problem).len();
        if length < found.problem.len() && rules.iter().all(|rule| rule.name != found.rule) {
            found.problem.truncate(length);
        }
    }
    if let Some(explanation) = &mut outcome.explanation {
        // Those need all their project's objects, whatever the caller may read.
        explanation.sections.clear();
        // `explain` does not list it either.
        explanation.rules.retain(|rule| rule.matched || rule.rule != POLICY_CHECK);
    }
    Ok(outcome)
}
