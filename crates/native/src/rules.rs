//! Lowers a Rule to the core's rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{
    Action, FailurePolicy, Findings, Loaded, Logic, PolicyObject, Program, Rule,
};
use portcullis_value::{Field, quote};

use crate::definition::Definition;
use crate::enforcement::{Broken, Enforcement};
use crate::kinds::is_enabled;
use crate::loader::Surroundings;
use crate::matching::{Criteria, Kinds, Reach};
use crate::policies::{Policy, PolicyLogic};
use crate::suggestion;

/// The notice by which a status knows a suspended rule.
pub(crate) const SUSPENDED: &str = "the policy is disabled, so the rule is suspended";

pub(crate) fn load(
    object: &PolicyObject,
    policies: &BTreeMap<&str, Policy>,
    surroundings: &Surroundings<'_>,
    loaded: &mut Loaded,
) {
    let spec = object.root().get("spec");
    let named = spec.get("policy");
    let (name, policy) = (quote(named.text()), policies.get(named.text()));
    let stand_in = |reason: &str, loaded: &mut Loaded| {
        stand_in(object, policy, reason, &surroundings.kinds, loaded)
    };
    let lack = |reason: &str, hint: &str, loaded: &mut Loaded| {
        let outcome = if stand_in(reason, loaded) {
            "fails by its failure policy"
        } else {
            "is not enforced"
        };
        loaded.miss(object, &named, format_args!("the rule {outcome}: {reason}{hint}"));
    };
    let Some(own) = surroundings.read_match(object, loaded) else {
        stand_in("it has faults", loaded);
        return;
    };
    let Some(policy) = policy else {
        let near = suggestion(named.text(), policies.keys().copied());
        return lack(&format!("there is no Policy {name}"), &near, loaded);
    };
    let (defaults, logic, has_keys): (&Criteria, Arc<dyn Logic>, _) = match &policy.logic {
        PolicyLogic::Lacking => {
            return lack(&format!("Policy {name} lacks its template"), "", loaded);
        }
        PolicyLogic::Broken { criteria, has_keys } => {
            let problem =
                format!("Policy {name} has faults, so the rule fails by its failure policy");
            loaded.miss(object, &named, problem);
            (criteria, Broken::because(format!("its policy {name} has faults")), *has_keys)
        }
        PolicyLogic::Ready(definition, program) => {
            let parameters = spec.get("parameters");
            let logic = loaded.read(object, |_, f| bind(definition, &**program, &parameters, f));
            let logic =
                logic.unwrap_or_else(|| Broken::because("its parameters have faults".into()));
            (&definition.criteria, logic, definition.has_keys)
        }
    };
    let is_blind = own.kinds.is_none() && defaults.kinds.is_none();
    if is_blind && matches!(policy.logic, PolicyLogic::Broken { .. }) {
        let problem =
            "the rule is not enforced: neither it nor what can be read of its policy names kinds";
        return loaded.miss(object, &spec.at(&["match", "kinds"]), problem);
    }

    let reach =
        Reach::of_rule(object, own, defaults, logic.has_keys(), &surroundings.kinds, loaded);
    if !policy.is_enabled {
        loaded.remark(object, |_, findings| {
            findings.advise(&named, SUSPENDED);
        });
    }
    let judges_caller = logic.judges_caller()
        || reach.iter().filter_map(|own| own.scope.filter.as_ref()).any(|own| own.judges_caller());
    let spares_old = spec.get("newViolationsOnly");
    if spares_old.is_true() && judges_caller {
        loaded.remark(object, |_, findings| {
            findings.advise(&spares_old, "has no effect, since the rule looks at who is asking");
        });
    }
    lower(object, Some(policy), reach, &logic, has_keys, loaded);
}

/// A Rule that cannot be loaded must not admit what it was there to refuse. It fails on the requests
/// that it is known to be for. Returns whether there are any.
fn stand_in(
    object: &PolicyObject,
    policy: Option<&Policy>,
    reason: &str,
    kinds: &Kinds<'_>,
    loaded: &mut Loaded,
) -> bool {
    let (defaults, has_keys) = match policy.map(|policy| &policy.logic) {
        Some(PolicyLogic::Ready(definition, _)) => (&definition.criteria, definition.has_keys),
        Some(PolicyLogic::Broken { criteria, has_keys }) => (&**criteria, *has_keys),
        Some(PolicyLogic::Lacking) | None => (&Criteria::default(), false),
    };
    let Some(own) = Criteria::salvage(&object.root().at(&["spec", "match"]), defaults) else {
        return false;
    };
    // What else is wrong with it follows from what has been said.
    let reach = Reach::of_rule(object, own, defaults, false, kinds, &mut Loaded::default());
    let reason = format!("{reason}; mend that, or delete the Rule {}", quote(object.name()));
    lower(object, policy, reach, &Broken::because(reason), has_keys, loaded);
    true
}

fn lower(
    object: &PolicyObject,
    policy: Option<&Policy>,
    reach: Vec<Reach>,
    logic: &Arc<dyn Logic>,
    has_keys: bool,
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
    let rules = reach.into_iter().map(|Reach { scope, workloads, holds_keys, obstacle }| {
        let inner = obstacle.map_or_else(|| logic.clone(), Broken::because);
        let logic =
            Enforcement { inner, workloads, holds_keys, may_mutate: action == Action::Deny };
        Rule {
            action,
            failure_policy: if ignores { FailurePolicy::Ignore } else { FailurePolicy::Fail },
            new_violations_only: spec.get("newViolationsOnly").is_true(),
            ..Rule::new(spec.get("policy").text(), object.name(), scope, Arc::new(logic))
        }
    });
    let is_on = policy.is_none_or(|policy| policy.is_enabled) && is_enabled(object);
    if is_on { &mut loaded.rules } else { &mut loaded.disabled }.extend(rules);
}

fn bind(
    definition: &Definition,
    program: &dyn Program,
    parameters: &Field<'_>,
    findings: &mut Findings,
) -> Option<Arc<dyn Logic>> {
    let values = definition.parameters.apply(parameters, findings);
    let bound = findings.is_clean().then(|| program.bind(values))?;
    bound.inspect_err(|problem| findings.refuse(parameters, problem)).ok()
}
