//! karmada-webhook's own paths, for the kinds other than its policies.

use serde_json::{Value as Json, json};

use crate::support::server::{Server, assert_denied};
use crate::support::*;

fn object(api_version: &str, kind: &str) -> Json {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "namespace": "shop"}})
}

#[test]
fn each_path_does_its_guards_work() {
    let server = Server::start(&["--karmada-takeover"]);
    for (api_version, kind) in [
        ("autoscaling.karmada.io/v1alpha1", "FederatedHPA"),
        ("networking.karmada.io/v1alpha1", "MultiClusterService"),
        ("work.karmada.io/v1alpha1", "ResourceBinding"),
        ("work.karmada.io/v1alpha2", "ResourceBinding"),
        ("work.karmada.io/v1alpha2", "ClusterResourceBinding"),
        ("work.karmada.io/v1alpha1", "Work"),
    ] {
        let path = format!("/mutate-{}", kind.to_lowercase());
        let answer = server.ask(&path, &review(&object(api_version, kind)));
        assert!(answer["allowed"] == true && answer["patch"].is_string(), "{kind}: {answer}");
    }
    let mut paths = std::collections::BTreeSet::new();
    for case in case::all().iter().filter(|case| case.0["expect"]["allowed"] == false) {
        let (kind, mut review) = (case.subject()["kind"].as_str().unwrap(), review(case.subject()));
        let mut path = format!("/validate-{}", kind.to_lowercase());
        match case.name() {
            "deletion-protected" => {
                review["request"]["operation"] = "DELETE".into();
                review["request"]["oldObject"] = review["request"]["object"].take();
                path = "/validate-resourcedeletionprotection".into();
            }
            "fhpa-zero-and-target" | "cron-bad-rules" | "mcs-invalid" | "mci-invalid" => {}
            "frq-invalid" | "taints-invalid" | "interpreter-webhook-bad-rules" => {}
            "binding-invalid" => {}
            _ => continue,
        }
        assert_denied(
            &server.ask(&path, &review),
            case.0["expect"]["mentions"][0].as_str().unwrap(),
        );
        paths.insert(path);
    }
    assert_eq!(paths.len(), 9);
}

#[test]
fn a_path_whose_guard_is_off_says_so() {
    let server = Server::start(&["--guard=karmada-autoscaling=off"]);
    let work = review(&object("work.karmada.io/v1alpha1", "Work"));
    assert_denied(&server.ask("/mutate-work", &work), "--karmada-takeover");
    assert_eq!(server.ask("/mutate", &work)["allowed"], true);
    let autoscaler = review(&object("autoscaling.karmada.io/v1alpha1", "FederatedHPA"));
    let answer = server.ask("/validate-federatedhpa", &autoscaler);
    assert_eq!(answer["allowed"], true);
    assert!(answer["warnings"].to_string().contains("--guard has switched it off"), "{answer}");
}
