//! Lowers an Exception to the core's.

use std::time::SystemTime;

use portcullis_admission::{Exception, Findings, Loaded, Match, PolicyObject, Rule, RuleName};
use portcullis_value::{Field, Value, quote};

use crate::kinds::is_enabled;
use crate::loader::Surroundings;
use crate::matching::{Criteria, exception_scope};

pub(crate) fn load(object: &PolicyObject, surroundings: &Surroundings<'_>, loaded: &mut Loaded) {
    let Some(criteria) = surroundings.read_match(object, loaded) else { return };
    let spec = object.root().get("spec");
    let name = |entry: &Field<'_>, key| entry.get(key).as_str().map(str::to_owned);
    let rules = spec.get("rules").items();
    let mut exception = Exception {
        name: object.name().into(),
        rules: rules
            .map(|e| RuleName { policy: name(&e, "policy"), rule: name(&e, "name") })
            .collect(),
        scope: Match::new(Vec::new()),
        expires: expiry(*object.root()),
        reason: spec.get("reason").text().into(),
        approver: name(&spec, "approver"),
    };
    let waived: Vec<_> =
        loaded.rules.iter().filter(|rule| exception.waives(rule)).cloned().collect();
    let checked = loaded.read(object, |_, findings| {
        check(&spec, &criteria, &exception, findings);
        advise(&spec, &criteria, &waived, findings);
        Some(())
    });
    if exception.expires.is_some() {
        loaded.remarks_on(object).expires = exception.expires;
    }
    if checked.is_some() {
        exception.scope = exception_scope(object, criteria, &waived, &surroundings.kinds, loaded);
        loaded.exceptions.extend(is_enabled(object).then_some(exception));
    }
}

/// When an Exception ends.
fn expiry(exception: Value<'_>) -> Option<SystemTime> {
    exception.at(&["spec", "expiresAt"]).as_str()?.parse::<jiff::Timestamp>().ok().map(Into::into)
}

fn check(spec: &Field<'_>, criteria: &Criteria, exception: &Exception, findings: &mut Findings) {
    if spec.get("reason").text().trim().is_empty() {
        findings.refuse(&spec.get("reason"), "must say why the exception was granted");
    }
    if exception.expires.is_none() && !spec.get("expiresAt").is_null() {
        findings.refuse(&spec.get("expiresAt"), "must be a time such as 2030-01-31T12:00:00Z");
    }
    if criteria.is_empty() {
        let problem = "covers every request; if that is meant, write kinds: [\"*\"]";
        findings.refuse(&spec.get("match"), problem);
    }
    for (entry, name) in spec.get("rules").items().zip(&exception.rules) {
        if name.policy.is_none() && name.rule.is_none() {
            findings.refuse(&entry, "needs a name or a policy");
        }
    }
}

fn advise(spec: &Field<'_>, criteria: &Criteria, waived: &[Rule], findings: &mut Findings) {
    if let Some(rule) = waived.iter().find(|rule| rule.logic.has_keys()) {
        let advice = format_args!("the unique keys of {} hold all the same", quote(&rule.name));
        findings.advise(&spec.get("rules"), advice);
    }
    let is_about_pods =
        |rule: &&Rule| rule.scope.resources().any(portcullis_matching::pods::is_pod);
    if let Some(rule) = waived.iter().find(is_about_pods).filter(|_| criteria.misses_pods()) {
        let advice = format_args!(
            "{} also judges the ReplicaSets and Pods that controllers make of a workload, which have \
             other kinds, names and users; a labelSelector on the pod template's labels covers them all",
            quote(&rule.name)
        );
        findings.advise(&spec.get("match"), advice);
    }
}
