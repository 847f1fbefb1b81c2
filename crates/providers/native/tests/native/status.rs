use std::time::Duration;

use portcullis_admission::{Correction, Inventory, PolicyObject, PolicySet, Snapshot, State};
use portcullis_native::status;
use portcullis_schema::Discovery;
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::support::*;

#[test]
fn the_ready_condition_says_what_is_wrong() {
    let exception =
        "{rules: [{name: x}], reason: x, match: {names: [x]}, expiresAt: '2029-01-01T00:00:00Z'}";
    for (objects, ready, state, message) in [
        (from_template("host-paths", ""), "True", State::Active, ""),
        (
            from_template("host-paths", "enabled: false"),
            "True",
            State::Disabled,
            "it is switched off",
        ),
        (
            with_rule("{template: host-paths, enabled: false}", ""),
            "True",
            State::Suspended,
            "spec.policy: the policy is disabled, so the rule is suspended",
        ),
        (
            vec![own("Rule", "r", "policy: p")],
            "False",
            State::Unresolved,
            "spec.policy: the rule is not enforced: there is no Policy \"p\"",
        ),
        (
            from_template("host-paths", "parameters: {zzz: 1}"),
            "False",
            State::Invalid,
            "the rule fails by its failure policy; spec.parameters.zzz: unknown field",
        ),
        (
            vec![own("Exception", "e", exception)],
            "False",
            State::Expired,
            "it has expired, and covers nothing; spec.rules[0]: there is no rule \"x\"",
        ),
    ] {
        let standing = load(objects).standings.into_iter().next_back().unwrap();
        assert_eq!(
            status(&standing, Value::null(), now()),
            json!({"observedGeneration": 2, "conditions": [{
                "type": "Ready", "status": ready, "reason": state.as_str(), "message": message,
                "observedGeneration": 2, "lastTransitionTime": "2030-01-01T00:00:00Z",
            }]})
        );
    }
}

#[test]
fn other_parts_of_a_status_are_kept() {
    let standing = load(vec![own("Policy", "p", "template: host-paths")]).standings[0].clone();
    let current = Document::from(json!({"violations": 3, "conditions": [{"type": "Audited"}]}));
    let status = status(&standing, current.root(), now());
    assert_eq!(
        (&status["violations"], &status["conditions"][1]),
        (&json!(3), &json!({"type": "Audited"}))
    );
}

/// What the controller of `loaded` writes, an hour later, to a cluster that holds `stored`.
fn writes(loaded: &PolicyObject, stored: &PolicyObject) -> Vec<Json> {
    let mut inventory = Inventory::new(&PolicySet::default(), Discovery::default());
    inventory.insert(stored.identity(), stored.document.clone());
    let has_status = !stored.root().get("status").is_null();
    let now = now() + Duration::from_secs(if has_status { 3600 } else { 0 });
    let controllers = library().controllers(&load(vec![loaded.clone()]).standings);
    let plan = controllers[0].plan(&Snapshot { inventory, deleted: Default::default(), now });
    let written = |(_, correction)| match correction {
        Correction::ReplaceStatus(object) => object,
        other => panic!("{other:?}"),
    };
    plan.corrections.into_iter().map(written).collect()
}

#[test]
fn the_controller_writes_once_and_only_about_what_it_loaded() {
    let policy = own("Policy", "p", "template: host-paths");
    let [written] = &writes(&policy, &policy)[..] else { panic!() };
    assert_eq!(written["status"]["conditions"][0]["status"], "True");
    let written = policy_object(written);
    assert_eq!(writes(&written, &written), [Json::Null; 0]);
    assert_eq!(writes(&policy, &own("Policy", "p", "template: host-ports")), [Json::Null; 0]);
}
