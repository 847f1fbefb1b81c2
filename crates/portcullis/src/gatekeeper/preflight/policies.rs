//! The resources that we cannot use, and the admission policies that Gatekeeper made of the others.

use portcullis_admission::{Action, FailurePolicy, PolicyObject, Standing};
use portcullis_gatekeeper::{CONSTRAINT_GROUP, Settings};
use portcullis_value::{Document, Value};

use super::report::{Report, some_of};
use super::survey::{Hook, Survey, name_of};

pub(super) fn compare(survey: &Survey, settings: &Settings, report: &mut Report) {
    for Standing { object, remarks, .. } in &survey.edition.standings {
        let identity = object.identity();
        remarks.notices.iter().for_each(|notice| report.note(format!("{identity}: {notice}")));
        if let Some(fault) = remarks.faults.first().or(remarks.missing.first()) {
            let (outcome, remedy) = consequence(survey, object, settings);
            let message = format!("{identity} cannot be used, so {outcome}\n{fault}");
            report.differ("unsupported", message, remedy);
        }
        if object.gvk.group == CONSTRAINT_GROUP && rests_on_generated_policy(object) {
            report.differ(
                "generated-policies",
                format!("{identity} has an action for vap.k8s.io that the webhook does not get"),
                "add validation.gatekeeper.sh to that action's enforcementPoints",
            );
        }
    }
    // A binding without its policy does nothing, but one is as much left behind as the other.
    for (kind, objects) in [
        ("ValidatingAdmissionPolicyBinding", &survey.bindings),
        ("ValidatingAdmissionPolicy", &survey.admission_policies),
    ] {
        let generated = objects.iter().map(Document::root).filter(|object| is_generated(*object));
        let names = Vec::from_iter(generated.map(name_of));
        if !names.is_empty() {
            let (some, all) = (some_of(names.iter().copied()), names.join(" "));
            report.differ(
                "generated-policies",
                format!(
                    "Gatekeeper generated the {kind} {some}; the API server would go on enforcing \
                     that, and no edit would reach it"
                ),
                format!("once Gatekeeper is stopped: kubectl delete {} {all}", kind.to_lowercase()),
            );
        }
    }
}

/// What comes of an object with a fault, and what to do about it.
fn consequence(
    survey: &Survey,
    object: &PolicyObject,
    settings: &Settings,
) -> (String, &'static str) {
    let fix = "fix it, or delete it";
    let (outcome, remedy) = match object.gvk.group.as_str() {
        "templates.gatekeeper.sh" => {
            let remedy = "rewrite the template, or delete it with its constraints";
            return (fate_of_constraints(survey, object, settings), remedy);
        }
        "externaldata.gatekeeper.sh" => ("templates that call it would reach no verdict", fix),
        "mutations.gatekeeper.sh" => ("it would not be applied", fix),
        CONSTRAINT_GROUP => ("it might not be enforced as it is now", fix),
        _ => ("it would have no effect", fix),
    };
    (outcome.into(), remedy)
}

fn fate_of_constraints(survey: &Survey, template: &PolicyObject, settings: &Settings) -> String {
    let kind = template.document.root().at(&["spec", "crd", "spec", "names", "kind"]).text();
    let denying = survey
        .rules(Hook::Validation)
        .filter(|rule| rule.policy == kind && rule.action == Action::Deny);
    let denying = some_of(denying.map(|rule| rule.name.as_str()));
    if denying.is_empty() || settings.failure_policy == FailurePolicy::Ignore {
        "its constraints would reach no verdict, and admit everything".into()
    } else {
        format!("these constraints would fail closed, and deny all that they match: {denying}")
    }
}

fn rests_on_generated_policy(constraint: &PolicyObject) -> bool {
    let spec = constraint.document.root().get("spec");
    let entries = spec.get("scopedEnforcementActions").items();
    let is_at = |entry: Value<'_>, points: &[&str]| {
        entry
            .get("enforcementPoints")
            .items()
            .any(|point| points.contains(&point.get("name").text()))
    };
    let at_webhook = entries.clone().filter(|entry| is_at(*entry, &[Hook::Validation.name(), "*"]));
    let actions = Vec::from_iter(at_webhook.map(|entry| entry.get("action").text()));
    spec.get("enforcementAction").text() == "scoped"
        && entries
            .filter(|entry| is_at(*entry, &["vap.k8s.io"]))
            .any(|entry| !actions.contains(&entry.get("action").text()))
}

/// Gatekeeper makes a template or a constraint the owner of what it generates from it.
fn is_generated(object: Value<'_>) -> bool {
    object.at(&["metadata", "ownerReferences"]).items().any(|owner| {
        let group = owner.get("apiVersion").text().split('/').next();
        matches!(group, Some("templates.gatekeeper.sh" | CONSTRAINT_GROUP))
    })
}
