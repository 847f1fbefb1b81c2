//! Namespace patterns offline: the preview of derived policies, and the warnings.

use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::*;

fn last_result(objects: &[Json], flags: &[&str]) -> Json {
    let report = check(stream(objects), &[flags, &["-o", "json"]].concat()).succeeded().json();
    items(&report["results"]).last().unwrap().clone()
}

#[test]
fn the_preview_has_one_policy_for_each_matching_namespace() {
    let mut source =
        cluster_policy("Propagation", "web", &["test-.*", "depot", "x|test-b", "karmada-.*"]);
    source["metadata"]["labels"] =
        json!({"resourcetemplate.karmada.io/deletion-protected": "Always"});
    source["spec"]["priority"] = 7.into();
    source["spec"]["dependentOverrides"] = json!(["mirror", "plain"]);
    let mirror = cluster_policy("Override", "mirror", &["test-b|other"]);
    let namespaces = ["test-a", "test-b", "latest-a", "depot", "karmada-es-east"].map(namespace);
    let objects = [&namespaces[..], &[mirror.clone(), source.clone()]].concat();

    let result = last_result(&objects, &["--karmada-patterns"]);
    let [a, b] = items(&result["created"]) else { panic!("{result}") };
    assert_eq!(
        a["spec"]["resourceSelectors"],
        cluster_policy("", "", &["test-a"])["spec"]["resourceSelectors"]
    );
    assert_eq!(
        (&a["spec"]["priority"], &a["metadata"]["labels"]),
        (&json!(7), &json!({"portcullis.dev/derived": "true"}))
    );
    assert_eq!(a["spec"]["dependentOverrides"], json!(["mirror", "plain"]));
    assert_eq!(result["warnings"], json!([]));

    // A namespace that comes last gets the same, and the override that its policy waits for.
    let late = last_result(&[mirror, source, namespace("test-b")], &["--karmada-patterns"]);
    let [mirrored, propagated] = items(&late["created"]) else { panic!("{late}") };
    assert_eq!(
        (&propagated["spec"], &propagated["metadata"]["name"]),
        (&b["spec"], &b["metadata"]["name"])
    );
    assert_eq!(b["spec"]["dependentOverrides"], json!([mirrored["metadata"]["name"], "plain"]));

    // A source that is stored already has the same preview.
    let folder = tempfile::tempdir().unwrap();
    let mut stored = objects.clone();
    let mut source = stored.pop().unwrap();
    source["metadata"]["labels"] =
        json!({"clusterpropagationpolicy.karmada.io/permanent-id": "one"});
    stored.push(source.clone());
    let inventory = write(folder.path(), "stored.json", stream(&stored));
    let again = last_result(&[source], &["--karmada-patterns", "--inventory", &inventory]);
    assert_eq!((&again["operation"], &again["created"][1]["spec"]), (&json!("UPDATE"), &b["spec"]));

    let dormant = last_result(&objects, &[]);
    assert_eq!(dormant["created"], json!([]));
    assert!(
        dormant["warnings"][0]
            .as_str()
            .unwrap()
            .contains("does nothing until Portcullis runs with --karmada-patterns")
    );
}

#[test]
fn a_pattern_that_was_probably_not_meant_gets_a_warning() {
    for (pattern, existing, warning) in [
        ("test-*", "test-a", Some("not a glob")),
        ("test-*", "test", None),
        ("Test", "test", Some("can match no namespace")),
        ("test-.*", "other", None),
    ] {
        let result = last_result(
            &[namespace(existing), cluster_policy("Override", "web", &[pattern])],
            &["--karmada-patterns"],
        );
        assert_eq!(items(&result["warnings"]).len(), usize::from(warning.is_some()), "{result}");
        assert!(
            warning.is_none_or(|words| result["warnings"][0].as_str().unwrap().contains(words)),
            "{result}"
        );
    }
}

#[test]
fn policies_that_only_their_names_part_get_a_warning_with_an_example() {
    let gold = json!({"labelSelector": {"matchLabels": {"tier": "gold"}}});
    let not = |tier| json!({"labelSelector": {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": [tier]}]}});
    for ((a, a_more), (b, b_more), priority, example) in [
        (("test-.*", json!({})), (".*-7", json!({})), 0, Some("namespace \"test-7\"")),
        (("test-.*", json!({})), (".*-7", json!({})), 1, None),
        (("test-.*", json!({})), ("prod-.*", json!({})), 0, None),
        (("test-.*|A", json!({})), ("test-|A|b", json!({})), 0, None),
        (("test-.*", json!({})), ("test-a", json!({"name": "cart"})), 0, None),
        (("", json!({})), ("", json!({})), 0, Some("any namespace")),
        (("shop", gold.clone()), ("", not("tin")), 0, Some("namespace \"shop\"")),
        (("shop", gold), ("", not("gold")), 0, None),
    ] {
        let mut pair = [("a", a, a_more), ("b", b, b_more)].map(|(name, selects, more)| {
            let mut policy = cluster_policy("Propagation", name, &[selects]);
            json_patch::merge(&mut policy["spec"]["resourceSelectors"][0], &more);
            policy
        });
        pair[1]["spec"]["priority"] = priority.into();
        let said = last_result(&pair, &["--karmada-patterns"])["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|w| w.as_str().unwrap().to_owned())
            .collect::<String>();
        match example {
            Some(example) => {
                assert!(said.contains(example) && said.contains("\"a\" wins"), "{a} {b}: {said}")
            }
            None => assert_eq!(said, "", "{a} {b}"),
        }
    }
}

#[test]
fn many_plain_patterns_fit_the_budget_and_many_heavy_ones_do_not() {
    let teams: Vec<_> = (0..1000).map(|n| format!("team{n}-.*")).collect();
    let teams: Vec<_> = teams.iter().map(String::as_str).collect();
    check(cluster_policy("Override", "web", &teams).to_string(), &[]).succeeded();
    check(cluster_policy("Propagation", "web", &["(.{0,30}a){1,30}X"; 700]).to_string(), &[])
        .failed_with(1, "used up its budget");
}
