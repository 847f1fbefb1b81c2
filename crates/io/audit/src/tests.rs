use std::sync::Arc;

use portcullis_admission::{Action, Decision, Pointing, Reason, Violation};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::cut;
use serde_json::json;

use crate::{Area, Collector, Search};

fn violation(rule: &str, action: Action, problem: &str) -> Violation {
    Violation {
        policy: "p".into(),
        rule: rule.into(),
        is_confined: false,
        action,
        field: None,
        pointing: Pointing::Value,
        problem: problem.into(),
        reason: Reason::default(),
        cause: None,
    }
}

fn add(collector: &mut Collector, namespace: &str, name: usize, violations: Vec<Violation>) {
    let pods = Arc::new(Resource::new(Gvk::new("", "v1", "Pod"), "pods", Scope::Namespaced));
    let pod = json!({"metadata": {"namespace": namespace, "name": format!("p{name:05}")}});
    collector.add(&pods, &pod.into(), &Decision { violations, ..Decision::default() });
}

#[test]
fn what_is_dropped_is_counted_and_hides_no_other_rule() {
    let mut collector = Collector::within(20_000);
    for name in 0..1000 {
        add(
            &mut collector,
            "shop",
            name,
            vec![violation("noisy", Action::Deny, &name.to_string())],
        );
    }
    add(&mut collector, "shop", 0, vec![violation("quiet", Action::Warn, "late")]);
    let results = collector.finish();
    let kept = results.first_of_each_rule(usize::MAX)[&["p", "noisy"]].len();
    assert!((20..100).contains(&kept), "{kept}");
    assert_eq!((results.count("p", "noisy"), results.run.dropped), (1000, 1000 - kept));
    assert_eq!(results.first_of_each_rule(9)[&["p", "quiet"]].len(), 1);
}

#[test]
fn a_violation_with_two_actions_is_one() {
    let mut collector = Collector::default();
    let twice = [Action::Deny, Action::Warn].map(|action| violation("r", action, "no"));
    add(&mut collector, "shop", 0, twice.into());
    add(&mut collector, "shop", 1, vec![violation("r", Action::Deny, "no"); 2]);
    let actions: Vec<_> = collector.finish().first_of_each_rule(9)[&["p", "r"]]
        .iter()
        .map(|finding| finding.action)
        .collect();
    assert_eq!(actions, [Action::Deny; 3]);
}

#[test]
fn pages_hold_only_what_is_in_sight() {
    let mut collector = Collector::default();
    for name in (0..10).rev() {
        let namespace = if name % 2 == 0 { "shop" } else { "bank" };
        add(&mut collector, namespace, name, vec![violation("r", Action::Deny, "no")]);
    }
    let (results, search) = (collector.finish(), Search::default());
    let namespaces = Some(["shop".to_owned()].into());
    let sight = vec![Area { group: String::new(), plural: "pods".into(), namespaces }];
    let found = results.find(&search, &sight, 2, 2);
    let names: Vec<_> = found.items.iter().map(|finding| finding.name.as_str()).collect();
    assert_eq!((found.total, found.rules[0].count, names), (5, 5, vec!["p00004", "p00006"]));
    assert_eq!(results.find(&search, &Vec::new(), 0, 10).total, 0);
    assert_eq!(results.find(&search, &results.places(&search), 0, 10).total, 10);
}

#[test]
fn a_report_is_bounded_and_counts_everything() {
    let mut collector = Collector::default();
    for name in 0..2000 {
        add(&mut collector, "shop", name, vec![violation("r", Action::Deny, &"é".repeat(2000))]);
    }
    let results = collector.finish();
    let report = results.report(
        &crate::report_kinds(portcullis_schema::Scope::Namespaced)[0].gvk,
        "shop",
        results.by_namespace["shop"],
        &std::collections::HashMap::new(),
    );
    let omitted = 2000 - report["results"].as_array().unwrap().len();
    assert!(report.to_string().len() < 260 << 10 && omitted < 2000);
    assert_eq!(report["summary"]["fail"], 2000);
    assert_eq!(
        report["metadata"]["annotations"]["portcullis.dev/omitted-results"],
        omitted.to_string()
    );
}

#[test]
fn a_text_is_cut_between_characters() {
    assert_eq!((cut("abcdef", 6), cut("ééééé", 6)), ("abcdef".into(), "é...".into()));
}
