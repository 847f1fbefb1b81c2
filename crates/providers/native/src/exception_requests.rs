//! Works out what has become of an ExceptionRequest. It is a team's, so nothing in it counts as an
//! approval: that is an Exception, with its own copy of what was approved.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{
    Exception, Findings, Kind, Loaded, Obstacle, PolicyObject, State, Subject,
};
use portcullis_matching::namespaces::NAMESPACE_FIELDS;
use portcullis_schema::Scope;
use portcullis_schema::names::is_dns_label;
use portcullis_value::{Field, Value, quote};

use crate::exceptions::{expiry, lower};
use crate::loader::Surroundings;
use crate::namespace_rules::set_aside_if_deleted;
use crate::self_service::SelfService;
use crate::team_patterns;
use crate::waivable::Waivable;

/// These bound what a team adds to the cost of each load.
const MAX_IN_NAMESPACE: usize = 50;
const MAX_SPEC_BYTES: usize = 16 << 10;
const MAX_ITEMS: usize = 16;

/// The Exceptions that approve or decline, by the namespace and the name of their request.
type Answers<'o> = HashMap<(&'o str, &'o str), Vec<&'o PolicyObject>>;

fn spec(object: &PolicyObject) -> Value<'_> {
    object.document.root().get("spec")
}

pub(crate) fn load(objects: &[PolicyObject], surroundings: &Surroundings<'_>, loaded: &mut Loaded) {
    let of = |kind| objects.iter().filter(move |object| Kind::of(&object.gvk) == Some(kind));
    let mut requests: Vec<_> = of(Kind::ExceptionRequest).collect();
    if requests.is_empty() {
        return;
    }
    let mut answers = Answers::new();
    for exception in of(Kind::Exception) {
        let [namespace, name] =
            ["namespace", "name"].map(|key| spec(exception).at(&["request", key]).text());
        answers.entry((namespace, name)).or_default().push(exception);
    }
    let in_force: HashSet<_> = loaded.exceptions.iter().map(|one| one.name.clone()).collect();
    let self_service =
        SelfService::new(of(Kind::Rule).chain(of(Kind::NamespaceRule)), surroundings, loaded);
    // The oldest stay. One that is not stored yet is the newest.
    requests.sort_by_key(|object| {
        let created = object.document.root().at(&["metadata", "creationTimestamp"]).as_str();
        (created.is_none(), created)
    });
    let mut counts = HashMap::<_, usize>::new();
    for request in requests {
        let namespace = request.own_namespace().unwrap_or("");
        let count = counts.entry(namespace).or_default();
        *count += 1;
        if set_aside_if_deleted(request, loaded) {
            continue;
        }
        let Some(wanted) = read(request, namespace, *count, surroundings, loaded) else { continue };
        let answers = answers.get(&(namespace, request.name())).map_or(&[][..], Vec::as_slice);
        settle(request, wanted, answers, &in_force, &self_service, loaded);
    }
}

/// The exception that it asks for.
fn read(
    request: &PolicyObject,
    namespace: &str,
    count: usize,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) -> Option<Exception> {
    loaded.read(request, |root, findings| {
        if count > MAX_IN_NAMESPACE {
            let problem = format!("may have at most {MAX_IN_NAMESPACE} ExceptionRequests");
            findings.refuse(&root.at(&["metadata", "namespace"]), problem);
        }
        // Its Exception is named after it, with dots between the parts.
        if !is_dns_label(request.name()) {
            findings
                .refuse(&root.at(&["metadata", "name"]), "must have 1 to 63 of a-z, 0-9 and `-`");
        }
        check_size_and_reach(&root.get("spec"), findings);
        Some(())
    })?;
    let wanted = lower(request, Some(namespace), &Waivable::default(), surroundings, loaded)?;
    loaded.read(request, |root, findings| {
        let field = |key| root.at(&["spec", "match", key]);
        let outside = wanted.scope.targets.iter().find_map(|target| match &target.subject {
            Subject::Known(known) if known.scope == Scope::Cluster => Some(&known.gvk.kind),
            _ => None,
        });
        if let Some(kind) = outside {
            let problem = format!("{kind} is not in a namespace; name only kinds that are");
            findings.refuse(&field("kinds"), problem);
        }
        if wanted.scope.needs().access {
            findings.refuse(&field("conditions"), "must not use `authorizer` in a request");
        }
        for entry in root.at(&["spec", "rules"]).items() {
            // Whether it exists is not the team's to know.
            if entry.get("name").text().split_once('/').is_some_and(|(own, _)| own != namespace) {
                findings.refuse(&entry.get("name"), "must not name a rule of another namespace");
            }
        }
        Some(())
    })?;
    Some(wanted)
}

/// What can be refused before its match is compiled.
fn check_size_and_reach(spec: &Field<'_>, findings: &mut Findings) {
    if spec.json_size() > MAX_SPEC_BYTES {
        findings.refuse(spec, format_args!("may take at most {} KiB", MAX_SPEC_BYTES >> 10));
    }
    let criteria = spec.get("match");
    for field in NAMESPACE_FIELDS.map(|key| criteria.get(key)) {
        if !field.is_null() {
            findings.refuse(&field, "must not be set: a request is for its own namespace");
        }
    }
    let lists = ["kinds", "subresources", "conditions"].map(|key| criteria.get(key));
    for list in lists.into_iter().chain([spec.get("rules")]) {
        if list.items().count() > MAX_ITEMS {
            findings.refuse(&list, format_args!("may have at most {MAX_ITEMS} items"));
        }
    }
    let patterns = (*criteria).entries().filter(|(key, _)| key.ends_with("Patterns"));
    if patterns.flat_map(|(_, list)| list.items()).count() > MAX_ITEMS {
        findings.refuse(&criteria, format_args!("may have at most {MAX_ITEMS} patterns"));
    }
    team_patterns::check(&criteria, findings);
}

fn by(answer: &PolicyObject) -> String {
    let approver = spec(answer).get("approver").as_str();
    approver.map(|name| format!(" by {}", quote(name))).unwrap_or_default()
}

fn approved(answer: &PolicyObject) -> String {
    let end = spec(answer).get("expiresAt").as_str();
    let end = end.map(|end| format!(" until {end}")).unwrap_or_default();
    format!("approved{}{end}, as the Exception {}", by(answer), quote(answer.name()))
}

/// Gives it its state, and puts it in force if it needs no approval.
fn settle(
    request: &PolicyObject,
    wanted: Exception,
    answers: &[&PolicyObject],
    in_force: &HashSet<Arc<str>>,
    self_service: &SelfService<'_>,
    loaded: &mut Loaded,
) {
    let digest = request.digest();
    let (current, earlier): (Vec<&PolicyObject>, Vec<_>) =
        answers.iter().partition(|one| spec(one).at(&["request", "digest"]).text() == digest);
    let is_in_force = |answer: &&PolicyObject| in_force.contains(answer.name());
    let tell = |loaded: &mut Loaded, text: String| {
        loaded.remarks_on(request).notices.push(portcullis_admission::Finding::new(text));
    };
    if let Some(approval) = current.iter().copied().find(is_in_force) {
        loaded.remarks_on(request).expires = expiry(approval.document.root());
        return tell(loaded, approved(approval));
    }
    // What was declined is not had by self-service either.
    let obstacle = if let Some(answer) = current.first() {
        let reason = match spec(answer).at(&["request", "declined"]).as_str() {
            Some(reason) => format!("declined{}: {reason}", by(answer)),
            None => format!("{}, but that is not in force", approved(answer)),
        };
        Some(Obstacle::new(State::Declined, reason))
    } else if let Err(hint) = self_service.allows(request, &wanted) {
        let reason = format!("it covers nothing until it is approved{hint}");
        Some(Obstacle::new(State::Requested, reason))
    } else {
        let approver = Some("self-service".into());
        loaded.exceptions.push(Exception { approver, is_self_service: true, ..wanted });
        tell(loaded, "its rules allow self-service, so it needs no approval".into());
        None
    };
    loaded.remarks_on(request).obstacles.extend(obstacle);
    if let Some(approval) = earlier.into_iter().find(is_in_force) {
        tell(loaded, format!("an earlier version was {}", approved(approval)));
    }
}
