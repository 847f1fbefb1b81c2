//! The promises of the decision function, shown with rules made for the purpose.
#![cfg(test)]

mod loading;
mod long_names;
mod waivers;

use std::sync::Arc;
use std::time::Instant;

use portcullis_admission::*;
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Budget, Document, Draft, Field, FieldPath, Value};
use serde_json::{Value as Json, json};

type Judge = fn(&Context<'_>, &mut Findings) -> Result<(), Abort>;

/// Labels the object, validates with a function, and holds the key in `spec.host`.
struct Probe(Judge, bool);

impl Probe {
    fn into_logic(self) -> Arc<Logic> {
        let has_keys = self.1;
        let logic =
            Logic::of(self, Needs::NOTHING).mutating(Self::mutate).validating(Self::validate);
        logic.only_if(has_keys, |logic| logic.with_keys(Self::keys)).build()
    }

    fn mutate(
        &self,
        _: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        draft.set(&FieldPath::of(&["metadata", "labels", "seen"]), "yes");
        Ok(())
    }
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        self.0(context, findings)
    }
    fn keys(&self, object: Value<'_>, _: &Budget) -> Result<Vec<UniqueKey>, Abort> {
        let field = FieldPath::of(&["spec", "host"]);
        let host = object.at(&["spec", "host"]).as_str();
        Ok(Vec::from_iter(host.map(|id| UniqueKey {
            id: id.into(),
            field,
            description: id.into(),
            is_shared_in_namespace: false,
        })))
    }
}

struct NothingKnown;

impl Facts for NothingKnown {
    fn ask(&self, _: &Query) -> Fact<Answer> {
        Fact::Unknown
    }
}

struct Always(Answer);

impl Facts for Always {
    fn ask(&self, _: &Query) -> Fact<Answer> {
        Fact::Found(self.0.clone())
    }
}

fn gvk() -> Gvk {
    Gvk::new("shop.example", "v1", "Till")
}

fn till(name: &str) -> ObjectRef {
    ObjectRef { kind: gvk().group_kind(), name: ObjectName::new("shop", name) }
}

fn rule(judge: Judge) -> Rule {
    Rule::guard(
        "probe",
        Resource::new(gvk(), "tills", Scope::Namespaced),
        Probe(judge, false).into_logic(),
    )
}

fn keyed_rule() -> Rule {
    Rule { logic: Probe(|_, _| Ok(()), true).into_logic(), ..rule(|_, _| Ok(())) }
}

fn review(request: &Json) -> Document {
    let mut full = json!({
        "kind": {"group": "shop.example", "version": "v1", "kind": "Till"},
        "operation": if request.get("oldObject").is_some() { "UPDATE" } else { "CREATE" },
        "namespace": "shop", "name": "a", "object": {},
    });
    full.as_object_mut().unwrap().extend(request.as_object().unwrap().clone());
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": full}).into()
}

fn offline(facts: &dyn Facts) -> Environment<'_> {
    Environment { facts, deadline: None, now: std::time::UNIX_EPOCH, seed: [0; 16] }
}

fn decide(rules: Vec<Rule>, request: &Json, environment: Environment<'_>) -> Decision {
    let review = review(request);
    let policies = PolicySet::new(
        rules,
        Exemptions { namespaces: ["exempt".to_owned()].into(), ..Exemptions::default() },
    );
    policies.validate(&Request::from_review(review.root(), 0).unwrap(), environment)
}

fn refuses(context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    findings.refuse(&Field::root(context.request.object).get("spec"), "no\nnever");
    Ok(())
}

fn creates(_: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    findings.create(till("b"), Document::default());
    Ok(())
}

#[test]
fn a_rule_cannot_swallow_an_abort_or_take_the_process_down() {
    let cases: [(Judge, &str); 3] = [
        (
            |context, _| context.object(&till("b")).map(drop).or(Ok(())),
            "could not read Till shop/b",
        ),
        (|context, _| context.budget.charge(usize::MAX).or(Ok(())), "budget of evaluation steps"),
        (|_, _| panic!("a bug"), "a bug in Portcullis"),
    ];
    for (judge, reason) in cases {
        let decision = decide(vec![rule(judge)], &json!({}), offline(&NothingKnown));
        assert!(decision.denial().contains(reason), "{}", decision.denial());
    }
}

#[test]
fn an_audit_quotes_no_secret_in_a_field() {
    let quotes: Judge = |context, findings| {
        let root = Field::root(context.request.object);
        let (data, pin) = (root.get("data"), context.request.object.at(&["data", "pin"]).text());
        [data.get("pin"), data.get(pin), root.get(pin)]
            .iter()
            .for_each(|field| findings.refuse(field, pin));
        Ok(())
    };
    let secrets = Resource::new(Gvk::new("", "v1", "Secret"), "secrets", Scope::Namespaced);
    let rules = vec![Rule::guard("probe", secrets.clone(), Probe(quotes, false).into_logic())];
    let secret = json!({"metadata": {"namespace": "shop", "name": "a"}, "data": {"pin": "MTIz"}});
    let audit = Audit::new(&PolicySet::new(rules, Exemptions::default()));
    let decision = audit.judge(&secrets, &secret.into(), offline(&NothingKnown));
    let messages: Vec<_> = decision.violations.iter().map(Violation::message).collect();
    assert_eq!(messages, ["data.pin: ", "data: ", ""].map(|at| format!("{at}{SECRET_MESSAGE}")));
}

#[test]
fn a_failure_denies_only_under_fail_and_deny() {
    let late = Environment { deadline: Some(Instant::now()), ..offline(&NothingKnown) };
    for (base, action, failure_policy, allowed) in [
        (rule(creates), Action::Deny, FailurePolicy::Fail, false),
        (rule(creates), Action::Deny, FailurePolicy::Ignore, true),
        (rule(creates), Action::Warn, FailurePolicy::Fail, true),
        (keyed_rule(), Action::Deny, FailurePolicy::Ignore, false),
    ] {
        let decision = decide(vec![Rule { action, failure_policy, ..base }], &json!({}), late);
        assert_eq!(decision.allowed(), allowed);
        assert!(decision.violations[0].problem.contains("before the deadline"));
        assert!(decision.effects.is_empty());
    }
}

#[test]
fn an_unknown_fact_is_listed_and_so_is_an_answer_of_another_sort() {
    let request = json!({"object": {"spec": {"host": "h"}}});
    let under = |facts: &dyn Facts| decide(vec![keyed_rule()], &request, offline(facts));
    for decision in [under(&NothingKnown), under(&Always(Answer::List(Vec::new())))] {
        assert!(matches!(decision.unknown[..], [Query::Holders(_)]), "{:?}", decision.unknown);
        assert!(decision.denial().ends_with("could not read the other objects of kind Till"));
    }
    assert!(under(&Always(Answer::Holders(Vec::new()))).allowed());
}

#[test]
fn effects_need_an_admission_that_is_no_dry_run() {
    let effects = |rules, request| decide(rules, &request, offline(&NothingKnown)).effects.len();
    assert_eq!(effects(vec![rule(creates)], json!({})), 1);
    assert_eq!(effects(vec![rule(creates)], json!({"dryRun": true})), 0);
    assert_eq!(effects(vec![rule(creates), rule(refuses)], json!({})), 0);
}

#[test]
fn only_an_added_key_conflicts_or_is_claimed() {
    let mut inventory = Inventory::new(
        &PolicySet::new(vec![keyed_rule()], Exemptions::default()),
        Discovery::default(),
    );
    let holding = |host: &str| json!({"spec": {"host": host}});
    inventory.insert(till("b"), Arc::new(holding("h").into()));
    let verdict = |inventory: &Inventory, request| {
        let decision = decide(vec![keyed_rule()], &request, offline(inventory));
        (decision.denial(), decision.effects.len())
    };
    let taken = ("[probe] spec.host: h is already held by Till \"shop/b\"".to_owned(), 0);
    let (new, kept) = (json!({"object": holding("h")}), holding("h"));
    assert_eq!(verdict(&inventory, new.clone()), taken);
    assert_eq!(verdict(&inventory, json!({"object": kept, "oldObject": holding("g")})), taken);
    assert_eq!(verdict(&inventory, json!({"object": kept, "oldObject": kept})), (String::new(), 0));
    let lying_create = json!({"operation": "CREATE", "object": kept, "oldObject": kept});
    assert_eq!(verdict(&inventory, lying_create), taken);

    inventory.insert(till("b"), Arc::new(holding("g").into()));
    assert_eq!(verdict(&inventory, new), (String::new(), 1));
}

#[test]
fn a_deleted_object_may_lose_finalizers_and_nothing_else() {
    let object = |finalizers: &[&str], deleted: bool, size: u8| {
        json!({"spec": {"size": size}, "metadata": {
            "finalizers": finalizers,
            "deletionTimestamp": deleted.then_some("2026-01-01T00:00:00Z"),
            "resourceVersion": finalizers.len().to_string(),
        }})
    };
    for (old, new, passes) in [
        (object(&["a", "b"], true, 1), object(&["b"], true, 1), true),
        (object(&["a", "b"], true, 1), object(&["b"], true, 2), false),
        (object(&["a", "b"], true, 1), object(&["c"], true, 1), false),
        (object(&["a", "b"], false, 1), object(&["b"], false, 1), false),
    ] {
        let request = json!({"object": new, "oldObject": old});
        assert_eq!(decide(vec![rule(refuses)], &request, offline(&NothingKnown)).allowed(), passes);
        let review = review(&request);
        let request = Request::from_review(review.root(), 0).unwrap();
        let mutation = PolicySet::new(vec![rule(refuses)], Exemptions::default())
            .mutate(&request, offline(&NothingKnown));
        assert_eq!(mutation.object.is_none(), passes);
    }
}

#[test]
fn other_requests_do_not_match() {
    for request in [
        json!({"namespace": "exempt"}),
        json!({"subResource": "status"}),
        json!({"operation": "DELETE", "object": null}),
        json!({"kind": {"group": "other.example", "version": "v1", "kind": "Till"}}),
    ] {
        assert!(
            decide(vec![rule(refuses)], &request, offline(&NothingKnown)).allowed(),
            "{request}"
        );
    }
}

#[test]
fn warnings_stay_on_one_line_and_appear_once() {
    let warning = Rule { action: Action::Warn, ..rule(refuses) };
    let decision = decide(vec![warning.clone(), warning], &json!({}), offline(&NothingKnown));
    assert_eq!(decision.warnings(), [r"[probe] spec: no\nnever"]);
}

#[test]
fn a_review_that_could_slip_past_matching_is_an_error() {
    for (request, reason) in [
        (json!({"kind": "Till"}), "request.kind.version must be set"),
        (json!({"kind": {"group": 1}}), "request.kind.group must be a string"),
        (json!({"operation": "create"}), "request.operation must be CREATE"),
        (json!({"object": null}), "request.object must be an object on CREATE"),
        (json!({"oldObject": null}), "request.oldObject must be an object on UPDATE"),
        (json!({"dryRun": "true"}), "request.dryRun must be a boolean"),
    ] {
        let error = Request::from_review(review(&request).root(), 0).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
