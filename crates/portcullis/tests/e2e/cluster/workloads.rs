//! A new rule about Pods lets what runs already run on, under the real controllers.

mod rendering;

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{collection, path};
use super::installation::*;
use crate::api::client::{pod, registries};
use crate::support::case::items;
use crate::support::*;

const OLD_IMAGE: &str = "old.example/tools:db-0.4";

fn workload(api_version: &str, kind: &str, name: &str) -> Json {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("", "", OLD_IMAGE)["spec"]});
    let mut object = in_shop(kind, name);
    (object["apiVersion"], object["spec"]["template"]) = (api_version.into(), template);
    match kind {
        "Job" => object["spec"]["template"]["spec"]["restartPolicy"] = "Never".into(),
        _ => object["spec"]["selector"] = json!({"matchLabels": labels}),
    }
    object
}

/// Waits for the one Pod of a workload, other than the one that it has `had`.
fn pod_of(cluster: &Installation, app: &str, had: &Json) -> Json {
    let mut found = None;
    eventually(&format!("{app} has a new Pod"), || {
        let all =
            cluster.get(&format!("/api/v1/namespaces/shop/pods?labelSelector=app={app}")).ok();
        let mut pods = items(&all["items"]).iter();
        found = pods.find(|pod| pod["metadata"]["uid"] != had["metadata"]["uid"]).cloned();
        found.is_some()
    });
    let mut found = found.unwrap();
    (found["apiVersion"], found["kind"]) = ("v1".into(), "Pod".into());
    found
}

fn require_registry(cluster: &Installation, new_violations_only: bool) {
    let (policy, mut rule) = registries();
    (rule["policy"], rule["newViolationsOnly"]) = ("registries".into(), new_violations_only.into());
    cluster.create(&own("Policy", "registries", &policy)).ok();
    cluster.wait_for_state(&cluster.create(&own("Rule", "registries", &rule)).ok(), "Active");
    cluster.dry_run(&pod("shop", "new", OLD_IMAGE)).assert_denied("[registries]");
}

#[test]
fn an_update_that_starts_nothing_new_is_neither_refused_nor_mutated() {
    let cluster = Installation::new();
    cluster.add_default_account("shop");
    let _controllers = cluster.start_controller("job,deployment,replicaset");
    let _replicas = cluster.replicas::<1>(&[]);
    let job = cluster.create(&workload("batch/v1", "Job", "report")).ok();
    let web = cluster.create(&workload("apps/v1", "Deployment", "web")).ok();
    let [of_job, of_web] = ["report", "web"].map(|app| pod_of(&cluster, app, &Json::Null));
    require_registry(&cluster, false);
    let expression = "Object{spec: Object.spec{enableServiceLinks: false}}";
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}});
    let source = json!({"source": {"cel": {"mutations": [mutation]}}, "match": {"kinds": ["Pod"]}});
    cluster.create(&own("Policy", "links", &source)).ok();
    let links = cluster.create(&own("Rule", "links", &json!({"policy": "links"}))).ok();
    cluster.wait_for_state(&links, "Active");

    // The Job's controller has to take its finalizer off the Pod.
    cluster.patch(&(path(&of_job) + "/status"), &json!({"status": {"phase": "Succeeded"}})).ok();
    eventually("the Job is complete", || {
        cluster.get(&path(&job)).ok()["status"]["completionTime"].is_string()
    });

    let name = of_web["metadata"]["name"].as_str().unwrap();
    let said = cluster.kubectl(&["label", "-n", "shop", "pod", name, "a=b"], "").succeeded();
    assert!(said.stderr.contains("Warning: [registries]"), "{}", said.stderr);
    cluster.kubectl(&["annotate", "-n", "shop", "deployment", "web", "a=b"], "").succeeded();
    assert_eq!(cluster.get(&path(&web)).ok()["spec"]["template"], web["spec"]["template"]);

    // Whatever starts something new is judged in full.
    let edit = |object: &Json, field: &str, value: Json| {
        cluster.patch(&path(object), &json!([{"op": "add", "path": field, "value": value}]))
    };
    edit(&of_web, "/spec/containers/0/image", json!("other.example/web"))
        .assert_denied("other.example");
    edit(&web, "/spec/template/metadata/annotations", json!({"a": "b"})).assert_denied(OLD_IMAGE);
    let mended =
        edit(&web, "/spec/template/spec/containers/0/image", json!("registry.example/web"));
    assert_eq!(mended.ok()["spec"]["template"]["spec"]["enableServiceLinks"], false);

    // A rule about labels still guards them.
    let is_plain = "!('gold' in object.metadata.labels)";
    cluster.enforce("plain", is_plain, &json!({"kinds": ["Pod"], "podTemplates": false}));
    edit(&of_web, "/metadata/labels/gold", json!("true")).assert_denied("[plain]");

    // One that fails has not judged them.
    let labelled = json!({"kinds": ["Pod"], "podTemplates": false});
    let slip = cluster.enforce(
        "slip",
        "object.metadata.labels.team == 'dba' ? true : !('db' in object.metadata.labels)",
        &labelled,
    );
    edit(&of_web, "/metadata/labels/db", json!("true"))
        .assert_denied("[slip] the rule reached no verdict");
    edit(&of_web, "/metadata/finalizers", json!(["shop.example/hold"])).ok();
    cluster.delete(&path(&slip)).ok();

    // A missing label is the object's fault, whoever the rule leaves out.
    let spec = json!({"policy": "teams", "parameters": {"labels": [{"key": "team"}]}, "match": {"kinds": ["Pod"], "excludedUsers": ["root"]}});
    cluster.create(&own("Policy", "teams", &json!({"template": "required-labels"}))).ok();
    cluster.wait_for_state(&cluster.create(&own("Rule", "teams", &spec)).ok(), "Active");
    assert!(edit(&of_web, "/metadata/labels/c", json!("d")).warnings.concat().contains("[teams]"));

    // `kubectl describe` looks for Events by the object's uid.
    eventually("the refusal shows", || {
        let described = cluster.kubectl(&["describe", "-n", "shop", "pod", name], "").succeeded();
        described.stdout.contains("AdmissionDenied")
    });
}

#[test]
fn the_real_controllers_replace_the_pods_of_an_old_violator_and_nobody_else_may() {
    let cluster = Installation::new();
    cluster.add_default_account("shop");
    let _controllers = cluster.start_controller("job,deployment,replicaset,statefulset");
    let mut workloads = [
        workload("apps/v1", "Deployment", "web"),
        workload("apps/v1", "StatefulSet", "db"),
        workload("batch/v1", "Job", "report"),
    ];
    // A Pod gets a `hostPort` that its template lacks, and a value may have the Pod's name in it.
    let template = &mut workloads[1]["spec"]["template"]["spec"];
    template["hostNetwork"] = true.into();
    template["containers"][0]["ports"] = json!([{"containerPort": 80}]);
    workloads.iter().for_each(|object| drop(cluster.create(object).ok()));
    let first = ["web", "db", "report"].map(|app| (app, pod_of(&cluster, app, &Json::Null)));
    let _replicas = cluster.replicas::<1>(&["--pod-security=baseline", "--new-violations-only"]);
    require_registry(&cluster, true);

    for (app, old) in &first {
        cluster.delete(&path(old)).ok();
        assert_eq!(pod_of(&cluster, app, old)["spec"]["containers"][0]["image"], OLD_IMAGE);
    }
    cluster.kubectl(&["rollout", "restart", "-n", "shop", "deployment/web"], "").succeeded();
    eventually("the rollout makes a Pod", || {
        cluster.get("/api/v1/namespaces/shop/pods").ok().to_string().contains("restartedAt")
    });

    let mut copy = pod("shop", "copy", OLD_IMAGE);
    copy["metadata"]["ownerReferences"] = first[0].1["metadata"]["ownerReferences"].clone();
    cluster.send("admin", Method::POST, &collection(&copy), &copy).assert_denied("[registries]");
    let as_controller = |pod: &Json| {
        let user = "--as=system:serviceaccount:kube-system:replicaset-controller";
        cluster.kubectl(
            &["create", "--dry-run=server", "--validate=false", user, "-f-"],
            &pod.to_string(),
        )
    };
    as_controller(&copy).succeeded();
    // As another webhook would leave it.
    copy["spec"]["containers"][0]["image"] = "other.example/web".into();
    as_controller(&copy).failed_with(1, "other.example");
    cluster.create(&workload("apps/v1", "Deployment", "new")).assert_denied("[registries]");
}
