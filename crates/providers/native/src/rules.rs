//! Lowers a Rule to the core's rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{
    Action, FailurePolicy, Findings, Loaded, Logic, Obstacle, OneVersion, PolicyObject, Program,
    Rule, State,
};
use portcullis_value::{Field, Value, quote};

use crate::definition::Definition;
use crate::enforcement::Enforcement;
use crate::kinds::is_enabled;
use crate::loader::Surroundings;
use crate::matching::{Criteria, Reach};
use crate::policies::{Policies, Policy, PolicyLogic};
use crate::suggestion;
use crate::versions::{is_for_other_version, reads_only_metadata, spec_fields};

/// Without a `reader`, the copy in its status does not count. Returns the logic, if it got that far.
pub(crate) fn load(
    object: &PolicyObject,
    policies: &BTreeMap<&str, Policy>,
    reader: Option<&Policies<'_>>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) -> Option<Arc<Logic>> {
    let spec = object.root().get("spec");
    let named = spec.get("policy");
    let (name, stored) = (quote(named.text()), policies.get(named.text()));
    let reader = reader.filter(|_| stored.is_none_or(|policy| !policy.is_ready()));
    let copy = reader.and_then(|reader| reader.read_copy(object));
    let copy = copy.map(|copy| {
        let reason = match stored.map(|policy| &policy.logic) {
            None => format!("there is no Policy {name}"),
            Some(PolicyLogic::Lacking) => format!("Policy {name} lacks its template"),
            Some(_) => format!("Policy {name} has faults"),
        };
        let problem =
            format_args!("the rule judges by the last good copy, in its status: {reason}");
        loaded.miss(object, &named, problem);
        Policy { is_enabled: stored.map_or(copy.is_enabled, |policy| policy.is_enabled), ..copy }
    });
    let policy = copy.as_ref().or(stored);
    let stand_in =
        |reason: &str, loaded: &mut Loaded| stand_in(object, policy, reason, surroundings, loaded);
    let lack = |reason: &str, hint: &str, loaded: &mut Loaded| {
        let outcome = if stand_in(reason, loaded) {
            "fails by its failure policy"
        } else {
            "is not enforced"
        };
        loaded.miss(object, &named, format_args!("the rule {outcome}: {reason}{hint}"));
        None
    };
    let Some(criteria) = surroundings.read_match(object, loaded) else {
        loaded.remarks_on(object).has_stand_in = stand_in("it has faults", loaded);
        return None;
    };
    let Some(policy) = policy else {
        // A team may not list them.
        let known = policies.keys().copied().filter(|_| object.own_namespace().is_none());
        let near = suggestion(named.text(), known);
        return lack(&format!("there is no Policy {name}"), &near, loaded);
    };
    let (defaults, logic, has_keys): (&Criteria, Arc<Logic>, _) = match &policy.logic {
        PolicyLogic::Lacking => {
            return lack(&format!("Policy {name} lacks its template"), "", loaded);
        }
        PolicyLogic::Broken { criteria, has_keys, .. } => {
            let outcome = if policy.generates() {
                "generates nothing"
            } else {
                "fails by its failure policy"
            };
            let problem = format!("Policy {name} has faults, so the rule {outcome}");
            loaded.miss(object, &named, problem);
            (criteria, Logic::broken(format!("its policy {name} has faults")), *has_keys)
        }
        PolicyLogic::Ready(definition, program) => {
            loaded.remark(object, |_, findings| {
                definition.advise_rule(
                    &spec.get("match"),
                    &criteria,
                    surroundings.discovery,
                    findings,
                );
            });
            let parameters = spec.get("parameters");
            let logic = loaded.read(object, |_, f| bind(definition, &**program, &parameters, f));
            let logic = logic.unwrap_or_else(|| {
                loaded.remarks_on(object).has_stand_in = !policy.generates();
                Logic::broken("its parameters have faults".into())
            });
            (&definition.criteria, logic, definition.has_keys)
        }
    };
    let is_blind = criteria.kinds.is_none() && defaults.kinds.is_none();
    if is_blind && matches!(policy.logic, PolicyLogic::Broken { .. }) {
        let problem =
            "the rule is not enforced: neither it nor what can be read of its policy names kinds";
        loaded.miss(object, &spec.at(&["match", "kinds"]), problem);
        return None;
    }

    let (mut criteria, settings) = (criteria, spec.get("generation"));
    if policy.generates() {
        criteria.pod_templates = Some(false);
    } else if !settings.is_null() {
        loaded.remark(object, |_, findings| {
            findings.advise(&settings, "has no effect, since the policy generates nothing");
        });
    }
    let reach =
        Reach::of_rule(object, criteria, defaults, logic.has_keys(), &surroundings.kinds, loaded);
    if let Some(reason) = other_version(*spec, policy, &reach, surroundings) {
        loaded.remarks_on(object).obstruct(Obstacle::at(State::Unresolved, named.path(), reason));
    }
    if !policy.is_enabled {
        let reason = "the policy is disabled, so the rule is suspended";
        loaded.remarks_on(object).obstruct(Obstacle::at(State::Suspended, named.path(), reason));
    }
    let judges_caller = logic.needs.caller || reach.iter().any(|each| each.scope.needs().caller);
    let spares_old = spec.get("newViolationsOnly");
    if spares_old.is_true() && judges_caller {
        loaded.remark(object, |_, findings| {
            findings.advise(&spares_old, "has no effect, since the rule looks at who is asking");
        });
    }
    lower(object, Some(policy), reach, &logic, has_keys, surroundings, loaded);
    Some(logic)
}

/// It goes by the text, so it changes the rule's state and stops nothing from loading.
fn other_version(
    spec: Value<'_>,
    policy: &Policy,
    reach: &[Reach],
    surroundings: &Surroundings<'_>,
) -> Option<String> {
    let PolicyLogic::Ready(definition, _) = &policy.logic else { return None };
    let named: Vec<_> = reach.iter().flat_map(|reach| reach.scope.resources()).collect();
    let mut in_several = surroundings.preferred.resources();
    in_several.find(|resource| named.iter().any(|kind| kind.gvk == resource.gvk))?;
    let fields = &definition.spec_fields | &spec_fields(spec.at(&["match", "conditions"]));
    is_for_other_version(&fields, &named, surroundings.discovery)
}

/// A Rule that cannot be loaded must not admit what it was there to refuse. It fails on the requests
/// that it is known to be for. Returns whether there are any.
fn stand_in(
    object: &PolicyObject,
    policy: Option<&Policy>,
    reason: &str,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) -> bool {
    let (defaults, has_keys) = match policy.map(|policy| &policy.logic) {
        Some(PolicyLogic::Ready(definition, _)) => (&definition.criteria, definition.has_keys),
        Some(PolicyLogic::Broken { criteria, has_keys, .. }) => (&**criteria, *has_keys),
        Some(PolicyLogic::Lacking) | None => (&Criteria::default(), false),
    };
    let Some(criteria) = Criteria::salvage(&object.root().at(&["spec", "match"]), defaults) else {
        return false;
    };
    // What else is wrong with it follows from what has been said.
    let reach = Reach::of_rule(
        object,
        criteria,
        defaults,
        false,
        &surroundings.kinds,
        &mut Loaded::default(),
    );
    let (kind, name) = (&object.gvk.kind, quote(object.name()));
    let reason = format!("{reason}; fix that, or delete the {kind} {name}");
    lower(object, policy, reach, &Logic::broken(reason), has_keys, surroundings, loaded);
    !generates(object, policy)
}

/// Without its Policy, only the Rule can tell.
fn generates(object: &PolicyObject, policy: Option<&Policy>) -> bool {
    match policy.filter(|policy| !matches!(policy.logic, PolicyLogic::Lacking)) {
        Some(policy) => policy.generates(),
        None => {
            object.own_namespace().is_none() && object.root().at(&["spec", "generation"]).is_map()
        }
    }
}

fn lower(
    object: &PolicyObject,
    policy: Option<&Policy>,
    reach: Vec<Reach>,
    logic: &Arc<Logic>,
    has_keys: bool,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) {
    let spec = object.root().get("spec");
    let action = match spec.get("action").text() {
        "" | "deny" => Action::Deny,
        "audit" => Action::Audit,
        // A word that is not known is a fault, and no reason to deny.
        _ => Action::Warn,
    };
    let ignores = spec.get("failurePolicy").text() == "Ignore" && !has_keys;
    let one_version = OneVersion {
        preferred: surroundings.preferred.clone(),
        reads_only_metadata: policy.is_none_or(Policy::reads_only_metadata)
            && reads_only_metadata(*spec.at(&["match", "conditions"])),
    };
    let rules = reach.into_iter().map(|Reach { scope, workloads, sieve, holds_keys, obstacle }| {
        let inner = obstacle.map_or_else(|| logic.clone(), Logic::broken);
        let logic = Enforcement {
            inner,
            _definition: policy.and_then(Policy::definition),
            workloads,
            sieve,
            holds_keys,
            may_mutate: action == Action::Deny,
        };
        let logic = logic.into_logic(*spec, surroundings.discovery);
        Rule {
            action,
            failure_policy: if ignores { FailurePolicy::Ignore } else { FailurePolicy::Fail },
            new_violations_only: spec.get("newViolationsOnly").is_true(),
            one_version: Some(one_version.clone()),
            objects: vec![object.identity()],
            ..Rule::new(spec.get("policy").text(), &object.id(), scope, logic)
        }
    });
    let is_on = policy.is_none_or(|policy| policy.is_enabled) && is_enabled(object);
    // What only generates has no verdict to fail closed with.
    let is_on = is_on && (logic.generation().is_some() || !generates(object, policy));
    if is_on { &mut loaded.rules } else { &mut loaded.disabled }.extend(rules);
}

fn bind(
    definition: &Definition,
    program: &dyn Program,
    parameters: &Field<'_>,
    findings: &mut Findings,
) -> Option<Arc<Logic>> {
    let values = definition.parameters.apply(parameters, findings);
    let bound = findings.is_clean().then(|| program.bind(values))?;
    bound.inspect_err(|problem| findings.refuse(parameters, problem)).ok()
}
