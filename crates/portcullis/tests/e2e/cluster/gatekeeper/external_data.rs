//! A Provider that a real API server stores.

use serde_json::json;

use crate::cluster::api::stranger;
use crate::cluster::control_plane::ControlPlane;
use crate::cluster::installation::{Installation, in_shop};
use crate::network::mock::Mock;
use crate::network::{UNSIGNED, assign, pod, vouched};
use crate::support::*;

const PROVIDER: &str = "/apis/externaldata.gatekeeper.sh/v1beta1/providers/signatures";

#[test]
fn the_webhook_check_the_audit_and_a_preview_get_the_same_answer() {
    let (plane, provider) = (ControlPlane::start(), Mock::provider());
    plane.create_namespace("shop");
    plane.create(&in_shop("ServiceAccount", "default")).ok();
    let mut old = pod(&["bad"]);
    old["metadata"]["name"] = "old".into();
    plane.create(&old).ok();
    let flags = ["--gatekeeper", &provider.flag()];
    let cluster = Installation::in_empty(plane, &flags[..1]);
    let replica = cluster.replica(&flags);

    let mut faulty = provider.object();
    faulty["spec"]["caBundle"] = "".into();
    eventually("Providers are checked", || !cluster.dry_run(&faulty).is_ok());
    cluster.apply(&faulty).failed_with(1, "spec.caBundle: must be the provider's authority");
    cluster.apply(&provider.object()).succeeded();
    eventually("it is active", || {
        cluster.get(PROVIDER).ok()["status"]["byPod"][0]["active"] == true
    });

    cluster.apply(&vouched()[0]).succeeded();
    cluster.wait_until_served("constraints.gatekeeper.sh/v1beta1", "vouched");
    let api = stranger(&cluster, &replica, "viewer");
    let binding =
        "create clusterrolebinding viewer --clusterrole=cluster-admin --serviceaccount=shop:viewer";
    super::kubectl(&cluster, binding);
    eventually("a preview has it", || {
        api.post("preview", &json!({"drafts": [vouched()[1]]})).body["objects"]
            .to_string()
            .contains("unsigned")
    });

    cluster.apply(&vouched()[1]).succeeded();
    eventually("it is enforced", || {
        cluster.dry_run(&pod(&["bad"])).denial() == format!("[vouched] {UNSIGNED}")
    });
    cluster.dry_run(&pod(&["good"])).ok();
    cluster.dry_run(&pod(&["broken"])).assert_denied("answered 503");

    let file = write(cluster.folder.path(), "pod.json", pod(&["bad"]).to_string());
    cluster.portcullis(&["check", "--cluster", &file]).failed_with(1, UNSIGNED);
    cluster.portcullis(&["audit"]).failed_with(1, UNSIGNED);

    cluster.apply(&assign(json!({}))).succeeded();
    eventually("it mutates", || {
        cluster.dry_run(&pod(&["good"])).ok()["spec"]["containers"][0]["image"] == "good-ok"
    });
}
