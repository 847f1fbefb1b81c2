//! The report of a standalone server.

use serde_json::{Value as Json, json};

use super::client::pod;
use super::start;
use crate::support::case::items;
use crate::support::{own, stream, write};

/// Policies that admit every Pod, and are called after their language. Each reads `object`, or `oldObject`.
fn policies(object: &str) -> Vec<Json> {
    let name = |language: &str| format!("{language}-{}", object.to_lowercase());
    let test = format!("{object} == null || {object}.metadata.name != ''");
    let module = format!(
        "package a\nname(review) := review.{object}.metadata.name\n\
         violation contains {{\"msg\": \"no\"}} if name(input.review) == \"\""
    );
    let model = format!(
        "[request_definition]\nr = act, {object}\n[policy_definition]\np = act\n\
         [policy_effect]\ne = some(where (p.eft == allow))\n\
         [matchers]\nm = r.act == p.act || r.{object}.metadata.name != \"\""
    );
    let sources = [
        ("cel", json!({"validations": [{"expression": test}]})),
        ("rego", json!({"module": module})),
        ("casbin", json!({"model": model, "policy": "p, CREATE"})),
    ];
    let ours = sources.into_iter().flat_map(|(language, source)| {
        let name = name(language);
        let policy = json!({"source": {language: source}, "match": {"kinds": ["Pod"]}});
        [own("Policy", &name, &policy), own("Rule", &name, &json!({"policy": name}))]
    });
    let foreign = |api_version: &str, kind: &str, language: &str, spec: Json| {
        let metadata = json!({"name": name(language)});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let key = format!("{{{{ request.{object}.metadata.name || '' }}}}");
    let classic = json!({"rules": [{
        "name": "named", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "validate": {"deny": {"conditions": {"all": [{"key": key, "operator": "Equals", "value": "x"}]}}},
    }]});
    let pods = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"],
    });
    let in_cel = json!({
        "matchConstraints": {"resourceRules": [pods]}, "validations": [{"expression": test}],
    });
    let binding = json!({"policyName": name("vap"), "validationActions": ["Deny"]});
    let kubernetes = "admissionregistration.k8s.io/v1";
    let theirs = [
        foreign("kyverno.io/v1", "ClusterPolicy", "classic", classic),
        foreign("policies.kyverno.io/v1", "ValidatingPolicy", "kyverno", in_cel.clone()),
        foreign(kubernetes, "ValidatingAdmissionPolicy", "vap", in_cel),
        foreign(kubernetes, "ValidatingAdmissionPolicyBinding", "vap", binding),
    ];
    ours.chain(theirs).collect()
}

#[test]
fn stored_objects_do_not_pass_a_rule_that_reads_the_old_object() {
    let folder = tempfile::tempdir().unwrap();
    let all = stream(&[policies("object"), policies("oldObject")].concat());
    let all = write(folder.path(), "policies.json", all);
    let pods = write(folder.path(), "pods.json", pod("shop", "web", "web:1").to_string());
    let (_server, api) = start(&["-p", &all, "--inventory", &pods]);
    let report = api.get("report").ok();
    let rows = items(&report["rules"]).iter().filter(|row| row["workloads"]["passed"] == 1);
    let (old, new): (Vec<_>, Vec<_>) =
        rows.partition(|row| row["name"].as_str().unwrap().contains("oldobject"));
    assert_eq!((old.len(), new.len()), (6, 6), "{report}");
    assert!(new.iter().all(|row| row["result"] == "passed"), "{report}");
    for row in old {
        let note = items(&report["leftOut"]).iter().find(|one| one["rule"] == row["name"]);
        let reason = note.and_then(|note| note["reason"].as_str()).unwrap_or_default();
        assert!(row["result"] == "incomplete" && reason.contains("reads oldObject"), "{report}");
    }
}
