//! What exceptions and `new_violations_only` let through, and what they do not.

use std::time::{Duration, UNIX_EPOCH};

use portcullis_value::Exhausted;

use super::*;

fn users_rule(judge: Judge) -> Rule {
    Rule { origin: Origin::User, ..rule(judge) }
}

fn exception(expires_after: u64) -> Exception {
    Exception {
        name: "for-now".into(),
        rules: vec![RuleName { policy: None, rule: Some("probe".into()) }],
        scope: rule(refuses).scope,
        expires: Some(UNIX_EPOCH + Duration::from_secs(expires_after)),
        reason: "We are moving.".into(),
        approver: None,
        is_self_service: false,
    }
}

fn excepted(rule: Rule, expires_after: u64) -> PolicySet {
    PolicySet::new(vec![rule], Exemptions::default())
        .with_exceptions(vec![exception(expires_after)])
}

#[test]
fn an_exception_covers_what_is_ours_to_waive_until_it_expires() {
    let review = review(&json!({}));
    let request = Request::from_review(review.root(), 0).unwrap();
    for (origin, expires_after, is_allowed, is_mutated) in [
        (Origin::User, 1, true, false),
        (Origin::User, 0, false, true),
        (Origin::Guard, 1, true, true),
        (Origin::ApiServer, 1, false, true),
    ] {
        let (policies, environment) =
            (excepted(Rule { origin, ..rule(refuses) }, expires_after), offline(&NothingKnown));
        assert_eq!(policies.validate(&request, environment).allowed(), is_allowed, "{origin:?}");
        assert_eq!(
            policies.mutate(&request, environment).object.is_some(),
            is_mutated,
            "{origin:?}"
        );
    }
}

#[test]
fn an_exception_never_covers_a_key() {
    let policies = excepted(Rule { origin: Origin::User, ..keyed_rule() }, 1);
    let mut inventory = Inventory::new(&policies, Discovery::default());
    inventory.insert(till("b"), Arc::new(json!({"spec": {"host": "h"}}).into()));
    let review = review(&json!({"object": {"spec": {"host": "h"}}}));
    let decision =
        policies.validate(&Request::from_review(review.root(), 0).unwrap(), offline(&inventory));
    assert!(decision.denial().contains("already held by Till \"shop/b\""), "{}", decision.denial());
}

/// Once for each item, always in the same words.
fn refuses_items(context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    context.request.object.get("bad").items().for_each(|_| findings.report(Finding::new("bad")));
    Ok(())
}

#[test]
fn an_old_violator_may_be_updated_if_it_gets_no_worse() {
    let sparing = Rule { new_violations_only: true, ..users_rule(refuses_items) };
    for (before, after, denials, warnings) in
        [(2, 2, 0, 2), (2, 1, 0, 1), (2, 3, 1, 2), (0, 1, 1, 0), (1500, 1600, 1001, 0)]
    {
        let request =
            json!({"object": {"bad": vec![0; after]}, "oldObject": {"bad": vec![0; before]}});
        let decision = decide(vec![sparing.clone()], &request, offline(&NothingKnown));
        let count = |action| decision.violations.iter().filter(|v| v.action == action).count();
        assert_eq!(
            (count(Action::Deny), count(Action::Warn)),
            (denials, warnings),
            "{before} to {after}"
        );
    }
    assert!(
        !decide(vec![sparing], &json!({"object": {"bad": [0]}}), offline(&NothingKnown)).allowed()
    );
}

#[test]
fn an_update_may_not_change_the_value_at_fault() {
    let sparing = Rule { new_violations_only: true, ..users_rule(refuses) };
    for (before, after, is_allowed) in [
        (json!(6), json!(6), true),
        (json!(6), json!(600), false),
        (json!(null), json!(true), false),
        (json!(["CHOWN"]), json!(["CHOWN", "SYS_ADMIN"]), false),
        (json!({"image": "a"}), json!({"image": "b"}), true),
        (json!([{"image": "a"}]), json!([{"image": "b"}]), true),
    ] {
        let request = json!({"object": {"spec": after, "other": 1}, "oldObject": {"spec": before}});
        let denial = decide(vec![sparing.clone()], &request, offline(&NothingKnown)).denial();
        assert_eq!(denial, if is_allowed { "" } else { r"[probe] spec: no\nnever" }, "{request}");
    }
}

#[test]
fn a_rule_against_updates_spares_none() {
    let by_old_object: Judge = |context, findings| {
        if context.request.old_object.get("frozen").is_true() {
            findings.report(Finding::new("frozen"));
        }
        Ok(())
    };
    let by_operation: Judge = |context, findings| {
        if context.request.attributes.get("operation").text() == "UPDATE" {
            findings.report(Finding::new("frozen"));
        }
        Ok(())
    };
    let mut by_match = users_rule(|_, findings| {
        findings.report(Finding::new("frozen"));
        Ok(())
    });
    by_match.scope.targets[0].operations = vec![Operation::Update];
    for rule in [users_rule(by_old_object), users_rule(by_operation), by_match] {
        let sparing = Rule { new_violations_only: true, ..rule };
        let request = json!({"object": {"frozen": true, "size": 2}, "oldObject": {"frozen": true}});
        assert_eq!(
            decide(vec![sparing], &request, offline(&NothingKnown)).denial(),
            "[probe] frozen"
        );
    }
}

#[test]
fn a_rule_about_the_caller_spares_no_update() {
    struct ForGuests;
    impl Filter for ForGuests {
        fn excludes(&self, _: &Request<'_>, _: &Budget) -> Result<Option<Mismatch>, Exhausted> {
            Ok(None)
        }
    }
    let mut rule = Rule { new_violations_only: true, ..users_rule(refuses) };
    rule.scope = rule.scope.filtered(Arc::new(ForGuests), Needs { caller: true, ..Needs::NOTHING });
    let decision = decide(vec![rule], &json!({"oldObject": {}}), offline(&NothingKnown));
    assert_eq!(decision.denial(), "[probe] spec: no\\nnever");
}
