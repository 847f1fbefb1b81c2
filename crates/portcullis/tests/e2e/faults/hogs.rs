//! Policies that loop or allocate without end.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::abuse::*;
use super::{VALIDATE, denial};
use crate::support::*;

#[test]
fn each_ends_at_its_limit_with_its_failure_policy() {
    let mut policies = hog_policies();
    for Hog { name, source, .. } in hogs() {
        let name = format!("{name}-ignored");
        let rule = json!({"failurePolicy": "Ignore", "match": {"namespaces": [name]}});
        policies.extend(enforced(&name, "Pod", &source, rule));
    }
    let (server, _folder) = serving(&policies);
    for Hog { name, limit, .. } in hogs() {
        let assert_names_limit = |rule: &str, lines: &[&str]| {
            let start = format!("[{rule}] the rule reached no verdict: ");
            let is_named = |line: &str| line.starts_with(&start) && line.contains(limit);
            assert!(matches!(lines, [line] if is_named(line)), "{rule}: {lines:.300?}");
        };
        assert_names_limit(name, &denial(&server.ask(VALIDATE, &bait(name))));

        let ignored = format!("{name}-ignored");
        let response = server.ask(VALIDATE, &bait(&ignored));
        assert_eq!(denial(&response), [""; 0]);
        let warnings = case::items(&response["warnings"]).iter();
        assert_names_limit(&ignored, &Vec::from_iter(warnings.map(|line| line.as_str().unwrap())));
    }
}

#[test]
fn quick_reviews_overtake_more_of_them_than_there_are_slots() {
    let spins = rego(
        "words := input.review.object.spec.containers[0].args\n\
         some a in words; some b in words; some c in words\n\
         count(a) + count(b) + count(c) < 0\nmsg := a",
    );
    let mut policies = hog_policies();
    policies.extend(enforced("spins", "Pod", &spins, json!({})));
    let (server, _folder) = serving(&policies);
    let count = (6 * std::thread::available_parallelism().unwrap().get()).clamp(12, 256);
    let (dialler, body) = (Dialler::to(&server), bait("shop").to_string());
    let send = |_| {
        let mut call = dialler.dial();
        call.begin(30, body.len());
        call.send(&body);
        call
    };
    let _in_flight: Vec<_> = (0..count).map(send).collect();
    eventually("they have all come", || server.metric("portcullis_requests_total") == count as f64);

    let ask = |name| server.ask(VALIDATE, &review(&small_pod("shop", name)));
    for _ in 0..3 {
        assert_eq!(denial(&ask("good")), [""; 0]);
        assert_eq!(denial(&ask("bad")), ["[strict] it is bad"]);
    }
    // In one queue, the first quick review would have waited for two thirds of them.
    let ended = server.metric("portcullis_violations_total{rule=\"spins\"");
    assert!(ended < count as f64 / 2.0, "{ended} of {count}");
}

#[test]
fn a_mutation_that_is_only_costly_is_made() {
    let count = "string(object.spec.containers[0].args.filter(word, \
                 !object.metadata.annotations.text.contains(word)).size())";
    let expression =
        format!("Object{{metadata: Object.metadata{{labels: {{'absent': {count}}}}}}}");
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}});
    let source = json!({"cel": {"mutations": [mutation]}});
    let (server, _folder) =
        serving(&enforced("counts", "Pod", &source, json!({"failurePolicy": "Ignore"})));
    let mut request = bait("shop");
    // More than a trial, and less than the limit on cost.
    request["request"]["object"]["spec"]["containers"][0]["args"] = json!(vec!["y"; 200]);
    let response = server.ask("/mutate?timeout=30s", &request);
    assert_eq!(response.get("warnings"), None);
    let patch = BASE64_STANDARD.decode(response["patch"].as_str().unwrap()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Json>(&patch).unwrap()[0]["value"],
        json!({"absent": "200"})
    );
}
