//! Names and keys that are far longer than Kubernetes would store.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

/// Passes every request, as if under a hundred patterns, and counts them.
#[derive(Default)]
struct Patterns(AtomicUsize);

impl Filter for Patterns {
    fn excludes(&self, _: &Request<'_>) -> Option<Mismatch> {
        self.0.fetch_add(1, Ordering::Relaxed);
        None
    }

    fn pattern_bytes(&self, request: &Request<'_>) -> usize {
        100 * request.name.len()
    }
}

impl Patterns {
    fn on(self: &Arc<Self>, mut scope: Match) -> Match {
        scope.filter = Some(self.clone());
        scope
    }

    fn take_count(&self) -> usize {
        self.0.swap(0, Ordering::Relaxed)
    }
}

struct OnlyValidates;

impl Logic for OnlyValidates {
    fn validate(&self, _: &Context<'_>, _: &mut Findings) -> Result<(), Abort> {
        Ok(())
    }
}

const LATE: &str = "[probe] the rule reached no verdict: it could not finish before the deadline";

fn users_rule() -> Rule {
    Rule { origin: Origin::User, ..rule(refuses) }
}

/// The denial of each stage, and whether it outgrew its trial.
fn outcomes(
    policies: &PolicySet,
    request: &Json,
    allowance: Allowance,
    deadline: Option<Instant>,
) -> [(String, bool); 2] {
    let review = review(request);
    let request = Request::from_review(review.root(), 0).unwrap();
    let environment = Environment { deadline, ..offline(&NothingKnown) };
    [
        policies.mutate_within(&request, environment, allowance).decision,
        policies.validate_within(&request, environment, allowance),
    ]
    .map(|decision| (decision.denial(), decision.outgrew_trial))
}

fn long_name() -> Json {
    json!({"name": "a".repeat(5000)})
}

#[test]
fn patterns_read_a_long_name_neither_in_the_trial_nor_after_the_deadline() {
    let (patterns, plain) = (Arc::<Patterns>::default(), users_rule());
    let picky = Rule { scope: patterns.on(plain.scope.clone()), ..plain.clone() };
    let rules = vec![RuleName { policy: None, rule: Some("probe".into()) }];
    let waiver = Exception { name: "out".into(), rules, scope: picky.scope.clone(), expires: None };
    let set = |rule| PolicySet::new(vec![rule], Exemptions::default());
    for (policies, denial) in
        [(set(picky), "[probe] spec: no\\nnever"), (set(plain).with_exceptions(vec![waiver]), "")]
    {
        let tried = outcomes(&policies, &long_name(), Allowance::Trial, None);
        assert_eq!(tried, [(LATE.into(), true), (LATE.into(), true)]);
        let late = outcomes(&policies, &long_name(), Allowance::Full, Some(Instant::now()));
        assert_eq!(late, [(LATE.into(), false), (LATE.into(), false)]);
        assert_eq!(patterns.take_count(), 0);

        let judged = [(String::new(), false), (denial.into(), false)];
        assert_eq!(outcomes(&policies, &long_name(), Allowance::Full, None), judged);
        let usual = json!({"name": "a".repeat(1000)});
        assert_eq!(outcomes(&policies, &usual, Allowance::Trial, None), judged);
        assert_eq!(patterns.take_count(), 4);
    }
}

#[test]
fn a_long_name_fails_no_rule_that_plainly_does_not_apply() {
    let (patterns, plain) = (Arc::<Patterns>::default(), users_rule());
    let picky = Rule { scope: patterns.on(plain.scope.clone()), ..plain };
    let exempt = Exemptions { namespaces: ["exempt".to_owned()].into(), ..Exemptions::default() };
    let policies = PolicySet::new(vec![picky], exempt);
    for (field, value) in [("namespace", "exempt"), ("subResource", "status")] {
        let mut request = long_name();
        request[field] = value.into();
        let admitted = [(String::new(), false), (String::new(), false)];
        assert_eq!(outcomes(&policies, &request, Allowance::Trial, None), admitted, "{field}");
    }
    assert_eq!(patterns.take_count(), 0);
}

#[test]
fn a_stage_neither_matches_nor_fails_the_rules_of_the_other() {
    let (patterns, plain) = (Arc::<Patterns>::default(), users_rule());
    let scope = patterns.on(plain.scope.clone());
    let rules = vec![Rule { scope, logic: Arc::new(OnlyValidates), ..plain }];
    let (policies, review) = (PolicySet::new(rules, Exemptions::default()), review(&json!({})));
    let request = Request::from_review(review.root(), 0).unwrap();
    assert!(policies.mutate(&request, offline(&NothingKnown)).decision.allowed());
    assert!(policies.fail(Stage::Mutate, &request, "oops").allowed());
    assert_eq!(patterns.take_count(), 0);
    let failed = policies.fail(Stage::Validate, &request, "oops");
    assert_eq!(failed.denial(), "[probe] the rule reached no verdict: oops");
}

#[test]
fn a_long_key_is_cut_in_the_verdict_and_whole_when_an_update_is_compared() {
    let each_value: Judge = |context, findings| {
        let spec = Field::root(context.request.object).get("spec");
        spec.entries().for_each(|(_, value)| findings.refuse(&value, "no"));
        Ok(())
    };
    let sparing = Rule { new_violations_only: true, ..rule(each_value) };
    let holding = |value| json!({"spec": {"é".repeat(100_000): value}});
    let request = json!({"object": holding(2), "oldObject": holding(1)});
    let decision = decide(vec![sparing], &request, offline(&NothingKnown));
    assert_eq!(decision.denial(), format!("[probe] spec[{}…]: no", "é".repeat(512)));
}
