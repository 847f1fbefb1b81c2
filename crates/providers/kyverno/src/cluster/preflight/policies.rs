//! The policies that we cannot use or lack rights for, and what Kyverno has made of the others.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{AccessQuery, Edition, Rule, Standing, State};
use portcullis_kyverno_common::{Kind, Name};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value, first_few};

use super::{Comparison, Running, Survey, is_surveyed, name_of};
use crate::cluster::calls_server;

pub(super) fn compare(survey: &Survey<'_>, comparison: &mut Comparison) -> Result<(), String> {
    for Standing { object, remarks, .. } in &survey.edition.standings {
        let identity = object.identity();
        comparison
            .notes
            .extend(remarks.notices.iter().map(|notice| format!("{identity}: {notice}")));
        if calls_server(object) {
            comparison
                .notes
                .push(format!("{identity} calls a server, which --allow-host has to list"));
        }
        let unsupported = remarks.obstacles.iter().find(|it| it.state == State::Invalid);
        let fault = remarks.faults.first().or(remarks.missing.first());
        if let Some(fault) = fault.or(unsupported.map(|it| &it.finding)) {
            let outcome = match remarks.has_stand_in {
                true => "all that it matches would fail by its failure policy",
                false => "it would not be enforced as it is now",
            };
            let message = format!("{identity} cannot be used, so {outcome}\n{fault}");
            comparison.differ("unsupported", message, "rewrite it, or delete it");
        }
    }
    compare_rights(survey, comparison);
    compare_generation(&survey.edition.rules.to_vec(), comparison);
    for (kind, plural) in [
        ("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
        ("ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
    ] {
        let gvk = Gvk::new("admissionregistration.k8s.io", "v1", kind);
        let all = survey.all(&Resource::new(gvk, plural, Scope::Cluster))?;
        let names = Vec::from_iter(
            all.iter().map(Document::root).filter(|it| is_generated(*it)).map(name_of),
        );
        if let Some(some) = first_few(names.iter().copied()) {
            comparison.differ(
                "generated-policies",
                format!(
                    "Kyverno generated the {kind} {some}; the API server would go on enforcing that, and \
                     no edit would reach it"
                ),
                format!("once Kyverno is stopped: kubectl delete {plural} {}", names.join(" ")),
            );
        }
    }
    Ok(())
}

fn compare_generation(rules: &[Rule], comparison: &mut Comparison) {
    for (rule, reason) in rules.iter().filter_map(|rule| Some((rule, rule.needs_request()?))) {
        let message = format!("{} would do nothing, since {reason}", rule.name);
        comparison.differ("generation", message, "rewrite it to follow from a stored object");
    }
    let synchronises = |rule: &&Rule| rule.logic.generation().is_some_and(|it| it.synchronize);
    let policies = BTreeSet::from_iter(rules.iter().filter(synchronises).map(|rule| &rule.policy));
    if let Some(some) = first_few(policies) {
        comparison.differ(
            "generation",
            format!("what Kyverno has generated would no longer be kept in step, for {some}"),
            "set generateExisting and, once Kyverno is stopped, delete those objects to have them made anew",
        );
    }
}

fn is_generated(object: Value<'_>) -> bool {
    let mut owners = object.at(&["metadata", "ownerReferences"]).items();
    let kind_of =
        |owner: Value<'_>| Gvk::parse(owner.get("apiVersion").text(), owner.get("kind").text());
    owners.any(|owner| kind_of(owner).is_some_and(|gvk| is_surveyed(&gvk)))
}

pub(super) fn compare_exceptions(
    edition: &Edition,
    running: &Running,
    comparison: &mut Comparison,
) {
    let is_on = running.flag("enablePolicyException") == Some("true");
    let from = running.flag("exceptionNamespace").unwrap_or_default();
    for Standing { object, remarks, .. } in &edition.standings {
        if !Kind::in_any_version(&object.gvk).is_some_and(Kind::is_exception) {
            continue;
        }
        let (identity, namespace) =
            (object.identity(), Name::namespace(object).unwrap_or_default());
        let counts_there = is_on && ["*", namespace].contains(&from);
        let counts_here =
            remarks.obstacles.iter().all(|obstacle| obstacle.state != State::Declined);
        let flag = format!("--kyverno-exception-namespace={namespace}");
        if counts_there && !counts_here {
            comparison.differ(
                "exceptions",
                format!("{identity} counts in Kyverno; in Portcullis it would not"),
                flag,
            );
        } else if counts_here && !counts_there {
            let message = format!("{identity} does not count in Kyverno; in Portcullis it would");
            comparison.differ("exceptions", message, format!("delete it, or leave out {flag}"));
        }
    }
}

/// All that a rule has to be allowed.
fn rights_of(rule: &Rule) -> Vec<AccessQuery> {
    let on = |kinds: &[Resource], verbs: &[&str]| {
        let each = kinds.iter().flat_map(|kind| verbs.iter().map(move |verb| (kind, verb)));
        Vec::from_iter(each.map(|(kind, verb)| AccessQuery {
            verb: (*verb).into(),
            group: kind.gvk.group.clone(),
            resource: kind.plural.clone(),
            ..AccessQuery::default()
        }))
    };
    let mut rights = on(&rule.reads(), &["get", "list", "watch"]);
    rights.extend(rule.rights().cloned());
    if let Some(generation) = rule.logic.generation() {
        rights.extend(on(&generation.creates, &["get", "list", "watch", "create"]));
        if generation.synchronize {
            rights.extend(on(&generation.creates, &["update", "delete"]));
        }
        rights.extend(on(&generation.mutates, &["get", "list", "watch", "update"]));
    }
    rights
}

/// Kyverno's chart lets it view most kinds.
fn compare_rights(survey: &Survey<'_>, comparison: &mut Comparison) {
    let mut lacking = BTreeMap::<String, (BTreeSet<String>, BTreeSet<&str>)>::new();
    for rule in &survey.edition.rules {
        for right in rights_of(rule) {
            if !survey.grants.iter().any(|grant| right.is_granted_by(*grant)) {
                let plural = format!("{}.{}", right.resource, right.group);
                let (verbs, policies) =
                    lacking.entry(plural.trim_end_matches('.').into()).or_default();
                verbs.insert(right.verb);
                policies.insert(&rule.policy);
            }
        }
    }
    for (plural, (verbs, policies)) in lacking {
        let (verbs, policies) =
            (Vec::from_iter(verbs).join(","), first_few(policies).unwrap_or_default());
        let (role, label) =
            (format!("portcullis-{}", plural.replace('*', "all")), survey.reader_label);
        comparison.differ(
            "rights",
            format!("Portcullis could not {verbs} {plural}, which these policies need: {policies}"),
            format!(
                "kubectl create clusterrole {role} --verb={verbs} --resource='{plural}' && \
                 kubectl label clusterrole {role} {label}=true"
            ),
        );
    }
}
