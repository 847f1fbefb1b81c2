//! From targets to webhook rules. The cluster tests put the conditions to a real API server.

use std::sync::Arc;

use portcullis_admission::{
    Action, Exemptions, Filter, Logic, Match, Mismatch, Needs, Operation, Request, Rule, Subject,
    Target,
};
use portcullis_value::{Budget, Exhausted};

use super::*;

fn in_stages(stages: &[Stage]) -> Arc<Logic> {
    let logic = Logic::of((), Needs::NOTHING);
    let logic = logic
        .only_if(stages.contains(&Stage::Mutate), |logic| logic.mutating(|(), _, _, _| Ok(())));
    logic
        .only_if(stages.contains(&Stage::Validate), |logic| logic.validating(|(), _, _| Ok(())))
        .build()
}

/// A rule on the writes of `group/name/subresource`, where a name in lower case is a plural.
fn rule(target: &str) -> Rule {
    let mut parts = target.split('/').map(|part| (part != "*").then(|| part.to_owned()));
    let (group, name) = (parts.next().unwrap(), parts.next().unwrap());
    let subject = match name {
        Some(plural) if plural == plural.to_lowercase() => {
            Subject::Resource { group, plural: Some(plural) }
        }
        kind => Subject::Kind { group, kind },
    };
    let subresource = parts.next().unwrap_or(Some(String::new()));
    let targets = vec![Target { subresource, ..Target::new(subject, Operation::WRITES) }];
    Rule::new("p", "r", Match::new(targets), in_stages(&[Stage::Validate]))
}

fn warning(target: &str) -> Rule {
    Rule { action: Action::Warn, ..rule(target) }
}

fn registration() -> Registration {
    Registration {
        settings: Vec::new(),
        address: Address::Service("home".into()),
        authority: Authority::Injected,
        is_shadow: false,
        namespace: "home".into(),
    }
}

/// Each entry as its failure policy, its routes, and `if` for a condition.
fn registered(stage: Stage, rules: Vec<Rule>) -> String {
    let exemptions =
        Exemptions { policy_groups: vec!["policies.example".into()], ..Exemptions::default() };
    let registration = registration();
    let (policies, keyring) = (PolicySet::new(rules, exemptions), Keyring::new().unwrap());
    let mut words = Vec::new();
    for entry in registration.webhooks(stage, &policies, &Discovery::kubernetes(), &keyring) {
        if FIXED_ENTRIES.iter().any(|name| entry["name"] == *name) {
            continue;
        }
        words.push(entry["failurePolicy"].to_string());
        let rules = entry["rules"].as_array().unwrap().iter();
        words
            .extend(rules.map(|rule| format!("{}/{}", rule["apiGroups"][0], rule["resources"][0])));
        words.extend(entry.get("matchConditions").map(|_| "if".into()));
    }
    words.join(" ").replace('"', "")
}

#[test]
fn a_kind_narrows_as_far_as_discovery_allows() {
    for (target, expected) in [
        ("apps/Deployment", "Fail apps/deployments"),
        ("*/Pod/*", "Fail /pods/*"),
        ("/Pod/ephemeralcontainers", "Fail /pods/ephemeralcontainers"),
        ("/Pod/eviction", ""),
        ("autoscaling/Scale/*", "Fail */*/scale if"),
        ("autoscaling/Scale", ""),
        ("policy/*/*", "Fail policy/*/* /pods/eviction"),
        ("apps/Pod", ""),
        ("shop.example/Till", "Fail shop.example/* if"),
        ("*/Till", "Fail */* if"),
        ("*/*/*", "Fail */*/* if"),
        ("*/tills", "Fail */tills if"),
        ("coordination.k8s.io/Lease", "Fail coordination.k8s.io/leases"),
        ("portcullis.dev/rules", ""),
        ("policies.example/limits/status", ""),
        ("shop*/tills", ""),
    ] {
        assert_eq!(registered(Stage::Validate, vec![rule(target)]), expected, "{target}");
    }
}

#[test]
fn entries_are_disjoint_and_a_denying_rule_decides() {
    for (rules, expected) in [
        (vec![warning("/pods"), rule("/Pod")], "Fail /pods"),
        (vec![warning("/pods"), rule("/services")], "Fail /services Ignore /pods"),
        (vec![warning("/pods/*"), rule("/pods")], "Fail /pods Ignore /pods/* if"),
        (vec![warning("/pods"), rule("/*")], "Fail /* if Ignore /pods if"),
    ] {
        assert_eq!(registered(Stage::Validate, rules), expected);
    }
}

#[test]
fn a_team_that_asks_for_too_much_takes_no_room_from_others() {
    let of_team = |namespace: String, target: &str| {
        let rule = rule(target);
        Rule { scope: rule.scope.clone().confined_to(&namespace), ..rule }
    };
    let modest = (0..3000).map(|n| of_team(format!("{n:060}"), "/pods"));
    let greedy = (0..3000).map(|n| of_team("greedy".into(), &format!("a.example/r{n:040}")));
    let rules = modest.chain(greedy).chain([rule("/services")]).collect();
    let registration = registration();
    let (policies, discovery) =
        (PolicySet::new(rules, Exemptions::default()), Discovery::kubernetes());
    let entries =
        registration.webhooks(Stage::Validate, &policies, &discovery, &Keyring::new().unwrap());
    let mut conditions =
        entries.iter().filter_map(|entry| entry["matchConditions"].as_array()).flatten();
    assert!(conditions.all(|one| one["expression"].as_str().unwrap().len() < 100_000));

    let stored = [json!({}), json!({"webhooks": entries})].map(|json| Ok(json.into()));
    let registered = registration.registered(&stored, &policies, Setback::default());
    for rule in policies.rules() {
        let said = registered.obstacle(rule, &policies, &discovery).map(|it| it.finding.problem);
        let is_refused = said.as_ref().is_some_and(|reason| reason.contains("no room"));
        assert_eq!(is_refused, rule.scope.confinement() == Some("greedy"));
        assert!(is_refused || said.is_none(), "{said:?}");
    }
}

#[test]
fn a_team_may_ask_for_every_kind_among_hundreds() {
    let mut discovery = Discovery::kubernetes();
    discovery.extend((0..800).map(|n| {
        let gvk = Gvk::new("storage.cloud.example", "v1", &format!("Bucket{n}"));
        Resource::new(gvk, &format!("bucket{n}s"), Scope::Namespaced)
    }));
    let of_bank = |rule: Rule| Rule { scope: rule.scope.clone().confined_to("bank"), ..rule };
    let rules = [of_shop(rule("*/*")), of_bank(rule("/pods/exec")), of_bank(rule("/secrets"))];
    // What the cluster's entry that fails open leaves to the team is as long a list.
    let policies = PolicySet::new([&rules[..], &[warning("*/*")]].concat(), Exemptions::default());
    let entries =
        registration().webhooks(Stage::Validate, &policies, &discovery, &Keyring::new().unwrap());
    let mut conditions =
        entries.iter().filter_map(|entry| entry["matchConditions"].as_array()).flatten();
    assert!(conditions.all(|one| one["expression"].as_str().unwrap().len() < 100_000));

    let stored = [json!({}), json!({"webhooks": entries})].map(|json| Ok(json.into()));
    let registered = registration().registered(&stored, &policies, Setback::default());
    let is_sent = |rule: &Rule| registered.obstacle(rule, &policies, &discovery).is_none();
    assert!(rules.iter().all(is_sent));
    assert!(!is_sent(&of_shop(rule("/pods/exec"))) && !is_sent(&of_bank(rule("/services"))));
}

fn of_shop(rule: Rule) -> Rule {
    Rule { scope: rule.scope.clone().confined_to("shop"), ..rule }
}

fn entries(stage: Stage, policies: &PolicySet) -> Vec<Json> {
    registration().webhooks(stage, policies, &Discovery::kubernetes(), &Keyring::new().unwrap())
}

/// Whether `rule` is in force under what is registered for `others`.
fn is_sent(rule: &Rule, others: &[Rule]) -> bool {
    let policies = PolicySet::new(others.to_vec(), Exemptions::default());
    let stored = [Stage::Mutate, Stage::Validate]
        .map(|stage| Ok(json!({"webhooks": entries(stage, &policies)}).into()));
    let registered = registration().registered(&stored, &policies, Setback::default());
    registered.obstacle(rule, &policies, &Discovery::kubernetes()).is_none()
}

#[test]
fn a_kind_that_is_not_served_is_awaited_by_its_name() {
    let rules = [rule("*/Till"), rule("shop.example/Shelf"), warning("*/Cart"), rule("/pods")];
    let all = entries(Stage::Validate, &PolicySet::new(rules.to_vec(), Exemptions::default()));
    let first = |entry: &Json| {
        let condition = entry["matchConditions"][0]["expression"].as_str()?;
        condition.split_inclusive(']').next().map(str::to_owned)
    };
    assert_eq!(
        json!(Vec::from_iter(all[..3].iter().map(|it| json!([it["failurePolicy"], first(it)])))),
        json!([
            ["Fail", null],
            ["Fail", r#"["*/Till","shop.example/Shelf"]"#],
            ["Ignore", r#"["*/Cart"]"#],
        ])
    );
    assert!(rules.iter().all(|rule| is_sent(rule, &rules)));
    for other in [rule("*/Cart"), rule("*/Shelf"), rule("*/*"), of_shop(rule("/services"))] {
        assert!(!is_sent(&other, &rules));
    }
}

#[test]
fn more_kinds_than_a_condition_can_name_get_their_groups() {
    let rules = Vec::from_iter((0..300).map(|n| rule(&format!("shop.example/T{n:0200}"))));
    assert_eq!(registered(Stage::Validate, rules.clone()), "Fail shop.example/*");
    assert!(is_sent(&rules[0], &rules));
}

#[test]
fn a_team_gets_all_that_it_needs_and_nothing_outside_a_namespace() {
    for (target, expected) in [
        ("/Node", ""),
        ("*/Till", ""),
        ("shop.example/Till", ""),
        ("*/secrets", "Fail /secrets if"),
        ("batch/*", "Fail batch/cronjobs batch/jobs if"),
        (
            "apps/deployments/*",
            "Fail apps/deployments apps/deployments/scale apps/deployments/status if",
        ),
    ] {
        assert_eq!(registered(Stage::Validate, vec![of_shop(rule(target))]), expected, "{target}");
    }
    let all = registered(Stage::Validate, vec![of_shop(rule("*/*/*"))]);
    assert!(all.contains(" /pods/eviction ") && all.contains(" /configmaps "), "{all}");
    assert!(["nodes", "leases", "events", "*"].iter().all(|name| !all.contains(name)), "{all}");

    let nodes = PolicySet::new(vec![of_shop(rule("/nodes"))], Exemptions::default());
    assert_eq!(entries(Stage::Validate, &nodes)[0]["rules"][0]["scope"], "Namespaced");

    let mutator = of_shop(Rule { logic: in_stages(&[Stage::Mutate]), ..rule("/pods") });
    assert_eq!(registered(Stage::Mutate, vec![mutator.clone()]), "Fail /pods if");
    assert!(is_sent(&mutator, std::slice::from_ref(&mutator)) && !is_sent(&mutator, &[]));
    assert!(!is_sent(&of_shop(rule("coordination.k8s.io/Lease")), &[rule("*/*")]));
}

#[test]
fn each_group_of_events_has_an_entry_of_its_own() {
    let rules = vec![rule("/Event"), warning("events.k8s.io/*"), rule("*/*")];
    assert_eq!(
        registered(Stage::Validate, rules),
        "Fail */* if Fail /events Ignore events.k8s.io/*"
    );
}

#[test]
fn a_stage_is_called_only_for_the_rules_that_take_part_in_it() {
    let mutator = Rule { logic: in_stages(&[Stage::Mutate]), ..rule("/pods") };
    let rules = vec![mutator, rule("/services")];
    assert_eq!(registered(Stage::Mutate, rules.clone()), "Fail /pods");
    assert_eq!(registered(Stage::Validate, rules), "Fail /services");
}

#[test]
fn nodes_that_a_wildcard_reaches_never_wait_for_us() {
    struct WithNodes;
    impl Filter for WithNodes {
        fn excludes(&self, _: &Request<'_>, _: &Budget) -> Result<Option<Mismatch>, Exhausted> {
            Ok(None)
        }
    }
    let mut wild = rule("*/*");
    wild.scope = wild.scope.filtered(Arc::new(WithNodes), Needs { nodes: true, ..Needs::NOTHING });
    assert_eq!(registered(Stage::Validate, vec![wild]), "Fail */* if Ignore /nodes if");
}
