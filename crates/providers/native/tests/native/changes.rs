//! The shortcuts for many objects give what the plain way gives.

use std::collections::BTreeMap;

use portcullis_admission::*;
use portcullis_schema::Discovery;
use serde_json::json;

use crate::support::{library, own, policy_object};

/// The same numbers on every run.
struct Dice(usize);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = (self.0 * 1103 + 12_345) % 1_000_003;
        self.0 / 7 % sides
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.roll(choices.len())]
    }
}

fn of_team(kind: &str, namespace: &str, name: &str, spec: &str) -> PolicyObject {
    let mut object = own(kind, name, spec).document.root().to_json();
    object["metadata"]["namespace"] = namespace.into();
    object["metadata"]["creationTimestamp"] = "2030-01-01T00:00:00Z".into();
    policy_object(&object)
}

/// One of a few names, so that the objects meet, with a few faults among them.
fn any_object(dice: &mut Dice) -> PolicyObject {
    let (policy, rule) = (dice.pick(&["pods", "pots"]), dice.pick(&["a", "b", "c"]));
    let (team, request) = (dice.pick(&["shop", "bank"]), dice.pick(&["x", "y"]));
    let offer = "selfService: {maxDuration: 30d, until: '2031-01-01T00:00:00Z'}";
    let extra =
        dice.pick(&["", "", offer, offer, "enabled: false", "match: {subresources: [exec]}"]);
    let named =
        [format!("name: {rule}"), format!("policy: {policy}"), format!("name: {team}/{rule}")];
    let waiver = format!(
        "rules: [{{{}}}], reason: why, expiresAt: '2030-01-02T00:00:00Z', \
         match: {{kinds: [Pod], labelSelector: {{matchLabels: {{a: b}}}}}}",
        named[dice.roll(3)]
    );
    match dice.roll(40) {
        0 => own("Rule", rule, &format!("{{policy: {policy}, action: unknown}}")),
        1 => own("Policy", policy, "source: {cel: {validations: [{expression: '('}]}}"),
        2..10 => {
            let templates = ["host-paths", "unique-ingress-host", "required-labels", "none"];
            own("Policy", policy, &format!("template: {}", dice.pick(&templates)))
        }
        10..20 => own("Rule", rule, &format!("{{policy: {policy}, {extra}}}")),
        20..25 => of_team("NamespaceRule", team, rule, &format!("{{policy: {policy}, {extra}}}")),
        25..30 => own("Exception", request, &format!("{{{waiver}}}")),
        30..36 => of_team("ExceptionRequest", team, request, &format!("{{{waiver}}}")),
        _ => {
            let digest =
                of_team("ExceptionRequest", team, request, &format!("{{{waiver}}}")).digest();
            let answered = format!("{{namespace: {team}, name: {request}, digest: '{digest}'}}");
            own("Exception", "answer", &format!("{{{waiver}, request: {answered}}}"))
        }
    }
}

fn summary(edition: &Edition) -> Vec<String> {
    let rule = |rule: &Rule| {
        let Rule { policy, name, action, scope, logic, .. } = rule;
        format!("{policy} {name} {action:?} {} {}", scope.targets.len(), logic.has_keys())
    };
    let exception = |one: &Exception| {
        let kinds = one.scope.needs().reads.iter().map(|kind| &kind.gvk.kind);
        format!("{} {:?} {:?}", one.name, one.rules, Vec::from_iter(kinds))
    };
    let standing = |one: &Standing| {
        format!("{} {:?} {}", one.object.identity(), one.remarks, one.is_superseded)
    };
    let rules = edition.rules.iter().map(rule).chain(["disabled".into()]);
    (rules.chain(edition.disabled.iter().map(rule)))
        .chain(edition.exceptions.iter().map(exception))
        .chain(edition.standings.iter().map(standing))
        .collect()
}

#[test]
fn a_change_comes_to_the_same_as_loading_everything() {
    let (mut dice, discovery) = (Dice(1), Discovery::kubernetes());
    let (by_change, whole, checker) = (library(), library(), library());
    let mut stored = BTreeMap::new();
    for step in 0..300 {
        let mut changes = Vec::new();
        for _ in 0..=dice.roll(2) {
            let object = any_object(&mut dice);
            changes.push((object.identity(), (dice.roll(4) > 0).then_some(object)));
        }
        for (identity, object) in changes.clone() {
            match object {
                Some(object) => stored.insert(identity, object),
                None => stored.remove(&identity),
            };
        }
        let all = Vec::from_iter(stored.values().cloned());
        let edition = by_change.change(changes.clone(), &discovery);
        let expected = whole.load(all.clone(), &discovery);
        assert_eq!(summary(&edition), summary(&expected), "at step {step}");

        let Some(submitted) = stored.get(&changes[0].0) else { continue };
        let (remarks, _) = checker.check(submitted, &edition.objects, &discovery);
        let among_all = checker.try_out(all, &discovery);
        let expected = &among_all.standing(&submitted.identity()).unwrap().remarks;
        assert_eq!(&remarks, expected, "at step {step}");
    }
}

#[test]
fn a_team_loads_nothing_of_other_teams() {
    let of = |team| of_team("NamespaceRule", team, "r", "policy: p");
    let objects = vec![own("Policy", "p", "template: host-paths"), of("bank"), of("shop")];
    let (library, discovery) = (library(), Discovery::kubernetes());
    let before = library.load(objects, &discovery);
    let after = library.change(vec![(of("shop").identity(), Some(of("shop")))], &discovery);
    let is_kept = [0, 1].map(|at| std::ptr::eq(&before.rules[at], &after.rules[at]));
    assert_eq!(is_kept, [true, false]);
}

#[test]
fn the_indexes_find_what_a_scan_finds() {
    let (mut dice, discovery) = (Dice(2), Discovery::kubernetes());
    let scopes = [
        "namespaces: [shop]",
        "namespaces: [bank, shop]",
        "namespaces: [bank], namespacePatterns: ['sh.*']",
        "excludedNamespaces: [shop]",
        "names: [web]",
        "labelSelector: {matchLabels: {app: web}}",
    ];
    let source = "source: {cel: {validations: [{expression: 'false', message: refused}]}}";
    for _ in 0..12 {
        let mut objects = vec![own("Policy", "p", source), own("Policy", "q", source)];
        for number in 0..10 {
            let kinds = dice.pick(&["Pod", "Pod", "Deployment", "Namespace", "'*'"]);
            let [scope, covered] = [(); 2].map(|()| dice.pick(&scopes));
            let (policy, name) = (dice.pick(&["p", "p", "q"]), format!("r{number}"));
            let spec = format!("{{policy: {policy}, match: {{kinds: [{kinds}], {scope}}}}}");
            objects.push(own("Rule", &name, &spec));
            let named = dice.pick(&["policy: p", "policy: p", "name: r1", "name: r2, policy: q"]);
            let kinds = dice.pick(&["Pod", "Deployment", "Namespace"]);
            let covered = format!("{{kinds: [{kinds}], {covered}}}");
            let spec = format!("{{rules: [{{{named}}}], reason: why, match: {covered}}}");
            objects.push(own("Exception", &format!("e{number}"), &spec));
        }
        let edition = library().load(objects, &discovery);
        let policies = PolicySet::sharing(edition.rules.clone(), Exemptions::default())
            .with_exceptions(edition.exceptions.clone());
        let facts = Inventory::new(&policies, discovery.clone());
        let now = std::time::UNIX_EPOCH;
        let environment = Environment { facts: &facts, deadline: None, now, seed: [0; 16] };
        let [pod, deployment] = [("", "Pod", "pods"), ("apps", "Deployment", "deployments")];
        for ((group, kind, resource), namespace, name) in [
            (pod, "shop", "web"),
            (pod, "bank", "db"),
            (pod, "show", "db"),
            (deployment, "shop", "db"),
            (deployment, "zoo", "web"),
            (("", "Namespace", "namespaces"), "shop", "shop"),
        ] {
            let template = json!({"metadata": {"labels": {"app": name}}, "spec": {}});
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
                "kind": {"group": group, "version": "v1", "kind": kind}, "operation": "CREATE",
                "resource": {"group": group, "version": "v1", "resource": resource},
                "namespace": namespace, "name": name,
                "object": {"metadata": {"name": name}, "spec": {"template": template}},
            }});
            let review = portcullis_value::Document::from(review);
            let request = Request::from_review(review.root(), 0).unwrap();
            // `explain` asks no index for the rules, and here it gets the exceptions one at a time.
            let mut expected = Vec::from_iter(policies.rules().iter().map(|_| None));
            for exceptions in edition.exceptions.iter().map(|one| vec![one.clone()]) {
                let alone = policies.only(|_| true).with_exceptions(exceptions);
                let said = alone.explain(&request, environment, |_| true);
                for (first, (_, mismatch)) in expected.iter_mut().zip(said) {
                    *first = first.take().or(mismatch);
                }
            }
            let said = policies.explain(&request, environment, |_| true);
            assert!(said.iter().map(|(_, mismatch)| mismatch).eq(&expected));
            let applying = said.iter().filter(|(_, mismatch)| mismatch.is_none());
            let found = policies.validate(&request, environment).violations;
            assert!(found.iter().map(|one| &one.rule).eq(applying.map(|(rule, _)| &rule.name)));
        }
    }
}
