//! Lowers an Exception to the core's.

use std::time::SystemTime;

use portcullis_admission::{
    Exception, Findings, Loaded, Match, Obstacle, PolicyObject, Rule, RuleName, State,
};
use portcullis_value::{Field, Value, quote};

use crate::kinds::{check_fields, is_enabled};
use crate::loader::Surroundings;
use crate::matching::{Criteria, exception_scope};
use crate::waivable::Waivable;

pub(crate) fn load(
    object: &PolicyObject,
    rules: &Waivable<'_>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) {
    let request = object.root().at(&["spec", "request"]);
    if let Some(reason) = request.get("declined").as_str() {
        loaded.read(object, |_, findings| Some(check_fields(object, findings)));
        let reason = format!("it covers nothing, and records a refusal: {reason}");
        return loaded.remarks_on(object).obstruct(Obstacle::new(State::Declined, reason));
    }
    let namespace = (!request.is_null()).then(|| request.get("namespace").text());
    let exception = lower(object, namespace, rules, surroundings, loaded);
    loaded.exceptions.extend(exception.filter(|_| is_enabled(object)));
}

/// What an Exception, or a request for one, would cover. With a `namespace`, it is confined to that.
pub(crate) fn lower(
    object: &PolicyObject,
    namespace: Option<&str>,
    known: &Waivable<'_>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) -> Option<Exception> {
    let criteria = surroundings.read_match(object, loaded)?;
    let spec = object.root().get("spec");
    let name = |entry: &Field<'_>, key| entry.get(key).as_str().map(str::to_owned);
    let rules = spec.get("rules").items();
    let mut exception = Exception {
        name: object.id().into(),
        rules: rules
            .map(|e| RuleName { policy: name(&e, "policy"), rule: name(&e, "name") })
            .collect(),
        scope: Match::new(Vec::new()),
        expires: expiry(*object.root()),
        reason: spec.get("reason").text().into(),
        approver: name(&spec, "approver"),
        is_self_service: false,
    };
    // Advice would tell a team of rules that are not for it.
    let waived = if namespace.is_none() { known.named(&exception.rules) } else { Vec::new() };
    let checked = loaded.read(object, |_, findings| {
        check(&spec, &criteria, &exception, findings);
        advise(&spec, &criteria, &waived, findings);
        Some(())
    });
    if exception.expires.is_some() {
        loaded.remarks_on(object).expires = exception.expires;
    }
    checked?;
    let kinds = &surroundings.kinds;
    exception.scope = exception_scope(object, criteria, &waived, namespace, kinds, loaded);
    Some(exception)
}

/// When an Exception ends.
pub(crate) fn expiry(exception: Value<'_>) -> Option<SystemTime> {
    time(exception.at(&["spec", "expiresAt"]))
}

pub(crate) fn time(text: Value<'_>) -> Option<SystemTime> {
    text.as_str()?.parse::<jiff::Timestamp>().ok().map(Into::into)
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

fn advise(spec: &Field<'_>, criteria: &Criteria, waived: &[&Rule], findings: &mut Findings) {
    if let Some(rule) = waived.iter().find(|rule| rule.logic.has_keys()) {
        let advice = format_args!("the unique keys of {} hold all the same", quote(&rule.name));
        findings.advise(&spec.get("rules"), advice);
    }
    let is_about_pods =
        |rule: &&&Rule| rule.scope.resources().any(portcullis_matching::pods::is_pod);
    if let Some(rule) = waived.iter().find(is_about_pods).filter(|_| criteria.misses_pods()) {
        let advice = format_args!(
            "{} also judges the ReplicaSets and Pods that controllers make of a workload, which have \
             other kinds, names and users; a labelSelector on the pod template's labels covers them all",
            quote(&rule.name)
        );
        findings.advise(&spec.get("match"), advice);
    }
}
