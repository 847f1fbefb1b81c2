//! The two stages of one request, with the API server's steps around them.

use std::collections::HashSet;
use std::time::SystemTime;

use portcullis_admission::{Action, Decision, Operation, Request, Violation};
use portcullis_value::{Document, Draft, FieldPath, Value};
use rand::seq::IndexedRandom;

use super::Cluster;
use super::between::ServerSteps;

impl Cluster {
    pub(super) fn run_stages(&self, request: &Request<'_>, steps: ServerSteps<'_>) -> Stages {
        let is_watched = self.catalog.policies.matching(request).next().is_some();
        let Some(pod) = is_watched.then(|| steps.mount_token(request)).flatten() else {
            return self.mutate_and_validate(request, steps);
        };
        let stages = self.mutate_and_validate(&Request { object: pod.root(), ..*request }, steps);
        Stages { mutated: stages.mutated.map(|pod| steps.unmount_token(&pod)), ..stages }
    }

    fn mutate_and_validate(&self, request: &Request<'_>, steps: ServerSteps<'_>) -> Stages {
        let environment = self.environment();
        let mutation = self.catalog.policies.mutate(request, environment);
        let mutated = mutation.object.map(|object| steps.decode_again(request, object));
        let mut stages = Stages { mutated, decision: mutation.decision, named: None };
        if let Some(mutated) = &stages.mutated {
            stages.decision.violations.extend(steps.displacement(request, mutated.root()));
        }
        let is_covered = || self.catalog.policies.matching(request).next().is_some();
        if !stages.decision.allowed() || !(steps.validates(request) || is_covered()) {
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
        let mut decision = self
            .catalog
            .policies
            .validate(&Request { object, name, attributes, ..*request }, environment);
        prepend_new(&mut decision.violations, steps.violations(request, object));
        // A rule that only warns says the same in both stages.
        let earlier = stages.decision;
        prepend_new(&mut decision.violations, earlier.violations);
        prepend_new(&mut decision.notices, earlier.notices);
        decision.is_covered |= earlier.is_covered;
        decision.assumed_namespace |= earlier.assumed_namespace;
        stages.named = (name != request.name).then(|| name.to_owned());
        Stages { decision, ..stages }
    }
}

/// What the two stages made of a request.
pub(super) struct Stages {
    pub(super) mutated: Option<Document>,
    pub(super) decision: Decision,
    /// The generated name.
    pub(super) named: Option<String>,
}

/// Puts `earlier` in front of `violations`, without those that say nothing new.
pub(super) fn prepend_new(violations: &mut Vec<Violation>, mut earlier: Vec<Violation>) {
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
