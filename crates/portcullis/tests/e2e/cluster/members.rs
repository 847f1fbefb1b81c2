//! What member clusters get, behind a real API server.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{collection, crd, path};
use super::installation::Installation;
use crate::members::objects::*;
use crate::members::{cases, through_check};
use crate::support::*;

#[test]
fn every_case_gets_the_words_of_check_and_the_audit_follows_a_clusters_labels() {
    let cluster = Installation::new();
    cluster.create(&crd(["cluster.karmada.io/v1alpha1", "Cluster", "clusters", "Cluster"])).ok();
    cluster.wait_until_served("cluster.karmada.io/v1alpha1", "clusters");
    clusters().iter().for_each(|member| _ = cluster.create(member).ok());
    // Each case has a namespace of its own, and what it has stored is there before any webhook.
    let rename = |number: usize, text: &str| text.replace("shop", &format!("shop{number}"));
    let moved =
        |number, object: &Json| rename(number, &object.to_string()).parse::<Json>().unwrap();
    let cases = cases::all();
    for (number, case) in cases.iter().enumerate() {
        cluster.create_namespace(&rename(number, "shop"));
        case.stored.iter().for_each(|object| _ = cluster.create(&moved(number, object)).ok());
    }
    for command in [
        "create clusterrole settings --verb=list --resource=configmaps",
        "create clusterrolebinding settings --clusterrole=settings --serviceaccount=portcullis-system:portcullis",
    ] {
        cluster.kubectl(&Vec::from_iter(command.split(' ')), "").succeeded();
    }
    let _replicas = cluster.replicas::<1>(&[]);
    for stored in rules()
        .iter()
        .map(|object| cluster.create(object).ok())
        .filter(|object| object["kind"] == "Rule")
    {
        cluster.wait_for_state(&stored, "Active");
    }
    let stranger = with(settings(), "/data/debug", "on");
    eventually("the last rule is registered", || !cluster.dry_run(&stranger).is_ok());

    for (number, case) in cases.iter().enumerate() {
        let (mut written, is_stored) =
            (moved(number, &case.written), |o| cluster.get(&path(o)).is_ok());
        let (method, url) = match (case.is_delete, is_stored(&written)) {
            (true, _) => (Method::DELETE, path(&written)),
            (false, true) => (Method::PATCH, path(&written)),
            (false, false) => (Method::POST, collection(&written)),
        };
        if case.is_delete {
            written = json!({"dryRun": ["All"]});
        }
        let answer = cluster.send("admin", method, &format!("{url}?dryRun=All"), &written);
        let lines =
            (Vec::from_iter(answer.denial().lines().map(String::from)), answer.warnings.clone());
        let (denial, warnings) = through_check(case);
        let renamed =
            |lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| rename(number, line)));
        assert_eq!(lines, (renamed(denial), renamed(warnings)), "{}: {answer:?}", case.name);
    }

    let by_labels = json!({"labelSelector": {"matchLabels": {"tier": "lab"}}});
    let root = with(
        overrides("root", &[], &privileged(true)),
        "/spec/overrideRules/0/targetCluster",
        by_labels,
    );
    [till(), sends_to(&["east"]), root].iter().for_each(|object| _ = cluster.create(object).ok());
    let mirror = stream(&[overrides("mirror", &[], &registry("other.example"))]);
    let folder = tempfile::tempdir().unwrap();
    let mirror = write(folder.path(), "mirror.json", mirror);
    for flags in [&[][..], &["--dry-run"]] {
        cluster
            .portcullis(&[&["check", "--cluster", &mirror], flags].concat())
            .failed_with(1, "Deployment shop/till in cluster east");
    }
    cluster.portcullis(&["audit", "-n", "shop"]).succeeded();
    cluster.patch(&path(&clusters()[0]), &json!({"metadata": {"labels": {"tier": "lab"}}})).ok();
    let finding = "Deployment shop/till: in cluster east, after OverridePolicy shop/root";
    cluster.portcullis(&["audit", "-n", "shop"]).failed_with(1, finding);
    let draft = write(folder.path(), "draft.json", stream(&rules()[..2]));
    cluster.portcullis(&["audit", "-n", "shop", "-p", &draft]).failed_with(1, finding);

    let selectors = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
    let send = with(sends_to(&["east"]), "/spec/resourceSelectors", selectors);
    let [stored, another] = ["a", "b"].map(|name| with(send.clone(), "/metadata/name", name));
    cluster.create(&stored).ok();
    cluster.kubectl(&["delete", "clusterrolebinding", "settings"], "").succeeded();
    eventually("ConfigMaps cannot be listed", || {
        cluster.dry_run(&another).denial().contains("configmaps")
    });
    cluster.send("admin", Method::DELETE, &path(&stored), &json!({})).ok();
}
