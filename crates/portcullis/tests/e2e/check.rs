//! `check`: its verdicts, its input and its flags.

#[cfg(feature = "cluster-tests")]
pub(crate) mod rendering;

mod kubevela;

use serde_json::{Value as Json, json};

use crate::support::case::Case;
use crate::support::case::{self, items};
use crate::support::*;

const ID: &str = "/metadata/labels/propagationpolicy.karmada.io~1permanent-id";

fn results(objects: &[Json], flags: &[&str]) -> Vec<Json> {
    items(&check(stream(objects), &[flags, &["-o", "json"]].concat()).json()["results"]).to_vec()
}

fn verdicts(objects: &[Json], flags: &[&str]) -> Vec<bool> {
    results(objects, flags).iter().map(|result| result["allowed"] == true).collect()
}

fn with(mut object: Json, pointer: &str, key: &str, value: Json) -> Json {
    object.pointer_mut(pointer).unwrap()[key] = value;
    object
}

#[test]
fn every_case_is_met() {
    let fails = |case: &Case| {
        std::panic::catch_unwind(|| case.assert_met_by(&case.through_check())).is_err()
    };
    let failed = Vec::from_iter(case::all().into_iter().filter(fails));
    assert_eq!(Vec::from_iter(failed.iter().map(Case::name)), [""; 0]);
}

#[test]
fn a_second_mutation_changes_nothing() {
    let admitted = |case: &Case| case.is_for_guards() && case.0["expect"]["allowed"] == true;
    let admitted = case::all().into_iter().filter(admitted);
    for mut case in admitted.filter(|case| case.operation() != "DELETE") {
        case.0["object"] = case.through_check().object;
        let (mut once, mut twice) = (case.0["object"].clone(), case.through_check().object);
        if case.operation() == "CREATE"
            && case.0["object"]["kind"].to_string().contains("Propagation")
        {
            // The permanent id is drawn anew, as it is by Karmada's own webhook.
            (once["metadata"]["labels"], twice["metadata"]["labels"]) = (Json::Null, Json::Null);
        }
        assert_eq!(once, twice, "{}", case.name());
    }
}

#[test]
fn manifests_meet_each_other() {
    let [a, b] = ["a", "b"].map(|name| customization(name, "Till", &["retention"]));
    let pair = [a.clone(), b.clone()];
    assert_eq!(verdicts(&pair, &[]), [false, false]);
    assert_eq!(verdicts(&pair, &["--dry-run"]), [true, true]);

    let folder = tempfile::tempdir().unwrap();
    let stored = ["--inventory", &write(folder.path(), "stored.json", a.to_string())];
    assert_eq!(verdicts(&pair, &stored), [true, false]);
    assert_eq!(
        verdicts(&[b, customization("a", "Till", &["replicaResource"])], &stored),
        [true, true]
    );

    let by_type = component("by-type", &json!({"type": "deployments.apps"}));
    assert_eq!(verdicts(std::slice::from_ref(&by_type), &[]), [false]);
    assert_eq!(
        verdicts(&[by_type, component("by-definition", &deployment_workload())], &[]),
        [true, true]
    );
}

#[test]
fn parallel_work_keeps_the_order_of_a_long_run() {
    // Override policies read no inventory.
    let manifest = |n: usize| {
        with(
            cluster_policy("Override", &format!("p{}", n % 7000), &[]),
            "/metadata",
            "namespace",
            json!("shop"),
        )
    };
    let objects: Vec<_> =
        (0..20_000).map(|n| with(manifest(n), "", "kind", json!("OverridePolicy"))).collect();
    let results = results(&objects, &[]);
    assert_eq!(results.len(), objects.len());
    for (n, result) in results.iter().enumerate() {
        assert_eq!(result["line"], n + 1);
        assert_eq!(result["name"], format!("p{}", n % 7000));
    }
}

#[test]
fn apply_removes_what_the_last_manifest_had_and_keeps_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let last = with(policy("web", "shop"), "/spec", "association", json!(true));
    let mut stored = with(last.clone(), "/spec", "propagateDeps", json!(true));
    stored["metadata"]["labels"] = json!({"propagationpolicy.karmada.io/permanent-id": "kept"});
    stored["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": last.to_string()});
    let inventory = write(folder.path(), "stored.json", stored.to_string());
    let object = &results(&[policy("web", "shop")], &["--inventory", &inventory])[0]["object"];
    assert_eq!(object.pointer(ID).unwrap(), "kept");
    assert_eq!(
        (&object["spec"]["propagateDeps"], object["spec"].get("association")),
        (&json!(true), None)
    );
    let printed =
        check(policy("web", "shop").to_string(), &["--inventory", &inventory, "-o", "yaml"])
            .succeeded()
            .stdout;
    assert!(
        printed.contains("permanent-id: kept") && !printed.contains("last-applied"),
        "{printed}"
    );
}

#[test]
fn a_crd_serves_the_manifests_around_it() {
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "scope": "Namespaced", "names": {"kind": "Goose", "plural": "geese"},
            "versions": [{"name": "v1", "served": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]},
    });
    let goose = json!({"apiVersion": "farm.example/v1", "kind": "Goose", "metadata": {"name": "g"}, "honk": 1});
    let results = results(&[goose.clone(), crd, goose], &[]);
    for result in [&results[0], &results[2]] {
        assert_eq!(result["namespace"], "default");
        assert_eq!(result["violations"][0]["message"], "honk: unknown field");
    }
}

#[test]
fn field_validation_has_three_modes_but_a_miscased_field_is_always_refused() {
    let typo = with(policy("web", ""), "/spec", "priorty", json!(1)).to_string();
    check(&typo, &[]).failed_with(1, "unknown field; did you mean \"priority\"?");
    assert!(check(&typo, &["--validate=warn"]).succeeded().stdout.contains("1 warning"));
    let ignored = check(&typo, &["--validate=ignore", "-o", "json"]).succeeded();
    assert!(!ignored.stdout.contains("priorty"));
    assert!(
        check(&typo, &["--validate=ignore", "-o", "yaml"]).succeeded().stdout.contains("priorty")
    );
    assert!(check(&typo, &["--no-defaults", "-o", "yaml"]).succeeded().stdout.contains("priorty"));

    let miscased = [with(policy("web", ""), "/spec", "Priority", json!(1))];
    for flag in [
        "--validate=strict",
        "--validate=warn",
        "--validate=ignore",
        "--no-defaults",
        "--guard=karmada=off",
    ] {
        let result = &results(&miscased, &[flag])[0];
        assert_eq!(
            (&result["allowed"], items(&result["violations"]).len()),
            (&json!(false), 1),
            "{flag}"
        );
        assert!(
            result["violations"][0]["message"].as_str().unwrap().ends_with("write \"priority\"")
        );
    }
}

#[test]
fn guards_can_be_softened_and_namespaces_exempted() {
    let objects = [policy("web", "other"), component("empty", &json!({}))];
    assert_eq!(verdicts(&objects, &[]), [false, false]);
    assert_eq!(
        verdicts(&objects, &["--guard=karmada=off", "--guard=karmada-propagation=deny"]),
        [false, false]
    );
    assert_eq!(verdicts(&objects, &["--guard=karmada-propagation=off"]), [true, false]);
    assert_eq!(verdicts(&objects, &["--exempt-namespace=sh*"]), [true, true]);
    assert_eq!(verdicts(&objects, &["--exempt-namespace=sh"]), [false, false]);

    let warned = &results(&objects, &["--guard=kubevela=warn"])[1];
    assert_eq!(
        (&warned["allowed"], &warned["violations"][0]["action"]),
        (&json!(true), &json!("warn"))
    );
    assert_eq!((items(&warned["violations"]).len(), items(&warned["warnings"]).len()), (1, 1));
    let detected = &results(&objects, &["--kubevela-autodetect"])[1];
    assert_eq!(detected["object"]["spec"]["workload"]["type"], "autodetects.core.oam.dev");
}

#[test]
fn namespaces_default_as_in_kubectl() {
    let homeless = with(policy("web", ""), "/metadata", "namespace", Json::Null);
    let global = with(customization("c", "Till", &[]), "/metadata", "namespace", json!("ignored"));
    for (flags, namespace) in [(&[][..], "default"), (&["-n", "depot"], "depot")] {
        let results = results(&[homeless.clone(), global.clone()], flags);
        assert_eq!(results[0]["object"]["spec"]["resourceSelectors"][0]["namespace"], namespace);
        assert_eq!(results[1]["object"]["metadata"], json!({"name": "c"}));
    }
}

#[test]
fn a_review_gives_the_whole_request() {
    let result =
        &results(&[review(&policy("web", "other"))], &["--operation=DELETE", "-n", "other"])[0];
    assert_eq!(
        (&result["kind"], &result["namespace"]),
        (&json!("PropagationPolicy"), &json!("shop"))
    );
    assert_eq!(result["violations"][0]["field"], "spec.resourceSelectors[0].namespace");
}

#[test]
fn folders_are_walked_and_a_broken_file_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [policy("listed", "other")]});
    let typed = json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "typed"}}]});
    let utf16: Vec<_> =
        format!("\u{feff}{list:#}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(folder.path(), "a/broken.yaml", "---\n# empty\n---\nkind: [\n");
    write(folder.path(), "a/kustomization.yaml", "resources: [broken.yaml]");
    write(folder.path(), "b.JSON", utf16);
    write(folder.path(), "c.yml", format!("---\r\n{typed}\r\n"));
    write(folder.path(), "README.md", "not: [yaml");
    write(folder.path(), "..data/again.yaml", "not: [yaml");

    let run = run(portcullis().args(["check", ".", "-o", "json"]).current_dir(folder.path()), "");
    let report = run.failed_with(2, "a/broken.yaml:4:").json();
    let names: Vec<_> = items(&report["results"]).iter().map(|result| &result["name"]).collect();
    assert_eq!(names, ["listed", "typed"]);
    assert_eq!((items(&report["errors"]).len(), &report["errors"][0]["line"]), (1, &json!(4)));
    assert_eq!(report["summary"], json!({"allowed": 1, "denied": 1}));
}

#[test]
fn a_verdict_that_rests_on_less_than_it_seems_to_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let file = |content: String| write(folder.path(), "stored.yaml", content);
    let valid = policy("web", "").to_string();
    assert!(
        check(&valid, &["--inventory", &file(String::new())])
            .succeeded()
            .stderr
            .contains("holds no objects")
    );
    assert!(
        check(&valid, &["--old", &file(policy("other", "").to_string())])
            .succeeded()
            .stderr
            .contains("each was a create")
    );
    let goose =
        json!({"apiVersion": "farm.example/v1", "kind": "Goose", "metadata": {"name": "a"}});
    let unchecked = check(goose.to_string(), &["--validate=strict"]).succeeded();
    assert!(unchecked.stderr.contains("not of Goose"));
    check(&valid, &["--inventory", &file(valid.replace("spec", "Spec"))])
        .failed_with(2, "write \"spec\"");
    check(&valid, &["--inventory", &file(valid.replace("PropagationP", "Propagationp"))])
        .failed_with(2, "give its CRD");
    let of_another_project =
        "{apiVersion: apps.kubeblocks.io/v1, kind: ComponentDefinition, metadata: {name: c}}";
    assert!(check(of_another_project, &[]).succeeded().stdout.contains("1 under no rule"));
}

#[test]
fn what_cannot_be_judged_never_passes() {
    let valid = policy("web", "");
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}});
    let cases: &[(String, &[&str], &str)] = &[
        ("# nothing\n---\n".into(), &[], "no manifests"),
        ("just words".into(), &[], "expected a Kubernetes object, not a string"),
        ("apiVersion: v1\nKind: Pod".into(), &[], "write `kind`, not `Kind`"),
        ("apiVersion: a/b/c\nkind: Pod".into(), &[], "is not an apiVersion"),
        ("apiVersion: v1\nkind: Pod".into(), &[], "metadata.name is required"),
        ("apiVersion: v1\nkind: List".into(), &[], "a List needs `items`"),
        (with(pod, "", "items", json!([policy("hidden", "other")])).to_string(), &[], "for a list"),
        (
            with(valid.clone(), "", "kind", json!("Propagationpolicy")).to_string(),
            &[],
            "give its CRD",
        ),
        (
            with(valid.clone(), "", "apiVersion", json!("policy.karmada.io/v1")).to_string(),
            &[],
            "give its CRD",
        ),
        (
            with(review(&valid), "/request", "operation", json!("PUT")).to_string(),
            &[],
            "request.operation must",
        ),
        (
            with(valid.clone(), "", "apiVersion", json!("policy.karmada.io")).to_string(),
            &["--validate=ignore"],
            "did you mean PropagationPolicy of policy.karmada.io/v1alpha1?",
        ),
        (
            with(valid.clone(), "", "apiVersion", json!("policy.karmda.io/v1alpha1")).to_string(),
            &[],
            "give its CRD",
        ),
        (
            with(review(&valid), "/request/kind", "kind", json!("Propogation")).to_string(),
            &[],
            "give its CRD",
        ),
        (valid.to_string(), &["-n", "other"], "but -n says \"other\""),
        (valid.to_string(), &["--operation=UPDATE"], "give it with --old"),
        (valid.to_string(), &["--inventory", "/nonexistent"], "/nonexistent: No such file"),
        (valid.to_string(), &["--inventory", "-"], "only once"),
        (valid.to_string(), &["--guard=karma=off"], "no such guard"),
        (valid.to_string(), &["--exempt-namespace=*"], "a namespace has 1 to 63"),
        (valid.to_string(), &["-p", "/nonexistent"], "/nonexistent: No such file"),
        (
            valid.to_string(),
            &["--pod-security=strict"],
            "must be one of privileged, baseline, restricted",
        ),
        (valid.to_string(), &["--cluster"], "cannot use the kubeconfig"),
    ];
    for (input, flags, reason) in cases {
        check(input, flags).failed_with(2, reason);
    }
}

#[test]
fn a_faulty_policy_among_the_manifests_is_refused_as_on_submission() {
    let policy = |expression: &str| {
        let spec = json!({"source": {"cel": {"validations": [{"expression": expression}]}}});
        json!({"apiVersion": "portcullis.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "a"}, "spec": spec})
    };
    check(policy("true").to_string(), &[]).succeeded();
    check(policy("objet == null").to_string(), &[]).failed_with(1, "denied[policy-check]");
}
