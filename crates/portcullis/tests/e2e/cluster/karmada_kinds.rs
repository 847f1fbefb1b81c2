//! The guards that go past exempt namespaces, and what they cost a cluster while we are down.

use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd, path};
use super::installation::{Installation, VALIDATING, in_shop, wait_until_guarded};
use super::verdicts::assert_same_as_check;
use crate::support::case::{self, items};
use crate::support::*;

const PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";
const SWITCHES: [&str; 3] =
    ["--karmada-takeover", "--karmada-no-execute-taints", "--karmada-multiple-pod-templates"];

/// The guarded kinds that most tests can do without.
const KINDS: &str = "
autoscaling.karmada.io/v1alpha1 CronFederatedHPA cronfederatedhpas Namespaced
autoscaling.karmada.io/v1alpha1 FederatedHPA federatedhpas Namespaced
config.karmada.io/v1alpha1 ResourceInterpreterWebhookConfiguration resourceinterpreterwebhookconfigurations Cluster
networking.karmada.io/v1alpha1 MultiClusterIngress multiclusteringresses Namespaced
networking.karmada.io/v1alpha1 MultiClusterService multiclusterservices Namespaced
policy.karmada.io/v1alpha1 ClusterTaintPolicy clustertaintpolicies Cluster
policy.karmada.io/v1alpha1 FederatedResourceQuota federatedresourcequotas Namespaced
work.karmada.io/v1alpha1 Work works Namespaced
work.karmada.io/v1alpha2 ClusterResourceBinding clusterresourcebindings Cluster";

pub(super) fn add_other_kinds(plane: &ControlPlane) {
    let words = Vec::from_iter(KINDS.split_whitespace());
    for kind in words.as_chunks().0 {
        let answer = plane.create(&crd(*kind));
        assert!(answer.is_ok() || answer.status == 409, "{answer:?}");
    }
    for [api_version, _, plural, _] in words.as_chunks().0 {
        plane.wait_until_served(api_version, plural);
    }
}

fn protected(mut object: Json) -> Json {
    object["metadata"]["labels"] = json!({PROTECTED: "Always"});
    object
}

fn work(namespace: &str) -> Json {
    json!({
        "apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {"name": "probe", "namespace": namespace},
    })
}

#[test]
fn bindings_works_and_protected_objects_from_before_karmada_to_an_outage() {
    let flags = [&SWITCHES[..], &["--exempt-namespace=members-*"]].concat();
    let cluster = Installation::in_empty(ControlPlane::start(), &["--karmada-takeover"]);
    let replica = cluster.replica(&flags);
    cluster.create_namespace("members-east");

    // A member cluster has the label on its copies, and Karmada must be able to delete those.
    let scope = json!({"kinds": ["Secret"], "operations": ["CREATE", "DELETE"]});
    cluster.wait_until_served("portcullis.dev/v1alpha1", "rules");
    let rule = cluster.enforce("secrets", "request.name != 'bad'", &scope);
    assert!(!cluster.get(VALIDATING).ok().to_string().contains(PROTECTED));
    let mut copy = protected(in_shop("Secret", "copy"));
    copy["metadata"]["namespace"] = "default".into();
    cluster.create(&copy).ok();
    cluster.delete(&path(&copy)).ok();
    cluster.delete(&path(&rule)).ok();

    cluster.add_custom_kinds();
    add_other_kinds(&cluster);
    wait_until_guarded(&cluster);
    let kept = cluster.create(&protected(in_shop("ConfigMap", "kept"))).ok();
    eventually("deletions are judged", || {
        cluster.delete(&format!("{}?dryRun=All", path(&kept))).denial().contains("remove the label")
    });
    eventually("every guard is in force", || replica.probe("/readyz") == (200, "ok\n".into()));
    for namespace in ["shop", "kube-system", "members-east"] {
        let calls =
            || replica.metric("portcullis_reviews_total{stage=\"mutate\",verdict=\"allowed\"}");
        let before = calls();
        let labels = &cluster.dry_run(&work(namespace)).ok()["metadata"]["labels"];
        assert_eq!(labels["work.karmada.io/permanent-id"].as_str().map(str::len), Some(36));
        assert_eq!(calls() - before, 1.0, "{namespace}");
    }

    // Whoever narrows the entry is found out.
    let entries = cluster.get(VALIDATING).ok()["webhooks"].take();
    let position = items(&entries).iter().position(|it| it.to_string().contains(PROTECTED));
    let selector = format!("/webhooks/{}/namespaceSelector/matchLabels", position.unwrap());
    cluster.patch(VALIDATING, &json!([{"op": "add", "path": selector, "value": {"a": "b"}}])).ok();
    eventually("the guard is not in force", || {
        replica.probe("/readyz").1.contains("karmada-deletion-protection is Unregistered")
    });
    cluster.patch(VALIDATING, &json!([{"op": "remove", "path": selector}])).ok();

    cluster.exempt_seeder();
    let cases =
        Vec::from_iter(case::all().into_iter().filter(|it| it.0["flags"] == json!(SWITCHES)));
    assert!(!cases.is_empty());
    cases.iter().for_each(|case| assert_same_as_check(&cluster, case));

    // While we are down, only what has the label waits for us, and the label can be removed.
    let plain = cluster.create(&in_shop("ConfigMap", "plain")).ok();
    let mut ours = protected(in_shop("ConfigMap", "portcullis-settings"));
    ours["metadata"]["namespace"] = "portcullis-system".into();
    cluster.create(&ours).ok();
    drop(replica);
    assert_eq!(cluster.delete(&path(&kept)).status, 500);
    assert_eq!(cluster.dry_run(&work("members-east")).status, 500);
    cluster.delete(&path(&plain)).ok();
    cluster.delete(&path(&ours)).ok();
    cluster.patch(&path(&kept), &json!({"metadata": {"labels": null}})).ok();
    cluster.delete(&path(&kept)).ok();
}
