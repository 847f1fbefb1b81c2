//! The admission plugins that read other objects, in `check` and in an API server.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{Answer, ControlPlane};
use super::installation::Installation;
use crate::support::case::items;
use crate::support::*;

const NAMESPACES: usize = 12;
const COMPARED: [&str; 13] = [
    "/metadata/annotations",
    "/spec/containers/0/resources",
    "/spec/containers/1/resources",
    "/spec/initContainers/0/resources",
    "/spec/imagePullSecrets",
    "/spec/ingressClassName",
    "/spec/nodeSelector",
    "/spec/overhead",
    "/spec/preemptionPolicy",
    "/spec/priority",
    "/spec/priorityClassName",
    "/spec/storageClassName",
    "/spec/tolerations",
];

fn object(api_version: &str, kind: &str, name: &str, mut fields: Json) -> Json {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    fields["metadata"]["name"] = name.into();
    fields
}

fn post(plane: &ControlPlane, object: &Json, query: &str) -> Answer {
    let gvk = portcullis_schema::Gvk::parse(
        object["apiVersion"].as_str().unwrap(),
        object["kind"].as_str().unwrap(),
    );
    let kinds = portcullis_schema::Discovery::kubernetes();
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let path = portcullis_cluster::object_path(kinds.find(&gvk.unwrap()).unwrap(), namespace, "");
    plane.send("admin", Method::POST, &format!("{path}?{query}"), object)
}

fn classes() -> Vec<Json> {
    let default = |key: &str| json!({"annotations": {format!("{key}.kubernetes.io/is-default-class"): "true"}});
    let scheduling = json!({
        "nodeSelector": {"sandbox": "yes"},
        "tolerations": [{"key": "sandbox", "operator": "Exists"}, {"key": "gpu", "operator": "Equal", "value": "a"}],
    });
    let priority = |name, fields| object("scheduling.k8s.io/v1", "PriorityClass", name, fields);
    let runtime = |name, fields| object("node.k8s.io/v1", "RuntimeClass", name, fields);
    let storage = |name, metadata| {
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            name,
            json!({"metadata": metadata, "provisioner": "a.example/b"}),
        )
    };
    vec![
        priority("usual", json!({"value": 10, "globalDefault": true})),
        priority("patient", json!({"value": 500, "preemptionPolicy": "Never"})),
        runtime("plain", json!({"handler": "plain"})),
        runtime(
            "sandbox",
            json!({"handler": "box", "overhead": {"podFixed": {"cpu": "250m"}}, "scheduling": scheduling}),
        ),
        storage("fast", default("storageclass")),
        storage("slow", json!({})),
        object(
            "networking.k8s.io/v1",
            "IngressClass",
            "edge",
            json!({"metadata": default("ingressclass"), "spec": {"controller": "a.example/b"}}),
        ),
    ]
}

struct Generator(StdRng);

impl Generator {
    /// One of the choices now and then, and otherwise `null`.
    fn maybe(&mut self, chance: f64, choices: &Json) -> Json {
        let choice = items(choices).choose(&mut self.0).unwrap().clone();
        if self.0.random_bool(chance) { choice } else { Json::Null }
    }

    fn amounts(&mut self, chance: f64, cpu: &Json, memory: &Json) -> Json {
        let both = [("cpu", self.maybe(chance, cpu)), ("memory", self.maybe(chance, memory))];
        both.into_iter().filter(|(_, amount)| !amount.is_null()).collect()
    }

    fn namespace(&mut self, name: &str) -> Vec<Json> {
        let container = json!({
            "type": "Container",
            "min": self.amounts(0.3, &json!(["100m"]), &json!(["64Mi"])),
            "defaultRequest": self.amounts(0.4, &json!(["200m"]), &json!(["128Mi"])),
            "default": self.amounts(0.4, &json!(["400m"]), &json!(["256Mi"])),
            "max": self.amounts(0.3, &json!(["500m", "2"]), &json!(["1Gi"])),
            "maxLimitRequestRatio": self.amounts(0.15, &json!(["2", "4"]), &json!(["2500m"])),
        });
        let pod = json!({
            "type": "Pod",
            "min": self.amounts(0.15, &json!(["300m"]), &json!(["200Mi"])),
            "max": self.amounts(0.25, &json!(["1", "3"]), &json!(["1Gi"])),
        });
        let claim = json!({"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "5Gi"}});
        let metadata = json!({"namespace": name});
        let strict = json!({"namespace": name, "annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}});
        let own = json!([{"name": "own"}]);
        vec![
            namespace(name),
            object(
                "v1",
                "LimitRange",
                "bounds",
                json!({"metadata": metadata, "spec": {"limits": [container, pod, claim]}}),
            ),
            object("v1", "ServiceAccount", "default", json!({"metadata": metadata})),
            object(
                "v1",
                "ServiceAccount",
                "strict",
                json!({"metadata": strict, "secrets": own, "imagePullSecrets": own}),
            ),
        ]
    }

    fn container(&mut self, name: &str) -> Json {
        let resources = json!({
            "requests": self.amounts(0.4, &json!(["50m", "200m", "0.3"]), &json!(["32Mi", "128Mi"])),
            "limits": self.amounts(0.5, &json!(["400m", "1", "3"]), &json!(["256Mi", "320Mi", "2Gi"])),
        });
        let secrets = json!([[{"secretRef": {"name": "own"}}], [{"secretRef": {"name": "other"}}]]);
        json!({"name": name, "image": "till:1", "resources": resources, "envFrom": self.maybe(0.2, &secrets)})
    }

    fn object(&mut self, number: usize) -> Json {
        let (name, namespace) =
            (format!("o{number}"), format!("n{}", self.0.random_range(0..NAMESPACES)));
        let mut metadata = json!({"namespace": namespace});
        match number % 10 {
            0 => {
                let size = self.maybe(1.0, &json!(["500Mi", "1Gi", "5Gi", "6Gi"]));
                metadata["annotations"] =
                    self.maybe(0.2, &json!([{"volume.beta.kubernetes.io/storage-class": "slow"}]));
                let class = if metadata["annotations"].is_null() {
                    self.maybe(0.4, &json!(["", "slow"]))
                } else {
                    Json::Null
                };
                let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, "storageClassName": class});
                object(
                    "v1",
                    "PersistentVolumeClaim",
                    &name,
                    json!({"metadata": metadata, "spec": spec}),
                )
            }
            1 => {
                metadata["annotations"] =
                    self.maybe(0.3, &json!([{"kubernetes.io/ingress.class": "old"}]));
                let spec = json!({"defaultBackend": {"service": {"name": "till", "port": {"number": 80}}}});
                object(
                    "networking.k8s.io/v1",
                    "Ingress",
                    &name,
                    json!({"metadata": metadata, "spec": spec}),
                )
            }
            _ => {
                let mut init = self.container("init");
                init["restartPolicy"] = self.maybe(0.5, &json!(["Always"]));
                let mut containers = vec![self.container("a"), self.container("b")];
                containers.truncate(self.0.random_range(1..=2));
                let tolerations = json!([[{"operator": "Exists"}], [{"key": "sandbox", "operator": "Equal", "value": "x"}], [{"key": "gpu", "operator": "Exists"}]]);
                let spec = json!({
                    "containers": containers,
                    "initContainers": self.maybe(0.4, &json!([[init]])),
                    "serviceAccountName": self.maybe(0.3, &json!(["strict"])),
                    "imagePullSecrets": self.maybe(0.1, &json!([[{"name": "other"}]])),
                    "priorityClassName": self.maybe(0.3, &json!(["patient", "usual"])),
                    "priority": self.maybe(0.1, &json!([0, 10, 500])),
                    "preemptionPolicy": self.maybe(0.1, &json!(["Never", "PreemptLowerPriority"])),
                    "runtimeClassName": self.maybe(0.4, &json!(["plain", "sandbox"])),
                    "overhead": self.maybe(0.08, &json!([{"cpu": "0.25"}, {"cpu": "1"}])),
                    "nodeSelector": self.maybe(0.2, &json!([{"sandbox": "no"}, {"sandbox": "yes"}, {"zone": "a"}])),
                    "tolerations": self.maybe(0.4, &tolerations),
                });
                object("v1", "Pod", &name, json!({"metadata": metadata, "spec": spec}))
            }
        }
    }
}

/// `PROPERTY_SEED` tries other objects.
#[test]
fn generated_objects_get_the_api_servers_defaults_and_verdicts() {
    let seed = std::env::var("PROPERTY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (plane, mut generator) = (ControlPlane::start(), Generator(StdRng::seed_from_u64(seed)));
    let mut inventory = classes();
    inventory.extend((0..NAMESPACES).flat_map(|number| generator.namespace(&format!("n{number}"))));
    // The API server refuses a LimitRange that contradicts itself.
    inventory.retain(|object| post(&plane, object, "").is_ok() || object["kind"] != "LimitRange");
    let objects = Vec::from_iter((0..600).map(|number| generator.object(number)));
    let file = write(plane.folder.path(), "inventory.yaml", stream(&inventory));
    let given = check(stream(&objects), &["--dry-run", "--inventory", &file, "-o", "json"]).json();
    let together = check(stream(&[&objects[..], &inventory].concat()), &["-o", "json"]).json();
    let manifests = write(plane.folder.path(), "objects.yaml", stream(&objects));
    let live =
        plane.portcullis(&["check", "--cluster", "--dry-run", "-o", "json", &manifests]).json();

    let mut admitted = 0;
    for (number, sent) in objects.iter().enumerate() {
        let theirs = post(&plane, sent, "dryRun=All");
        admitted += usize::from(theirs.is_ok());
        for ours in [&given, &together, &live].map(|report| &report["results"][number]) {
            assert_eq!(
                ours["allowed"],
                theirs.is_ok(),
                "{sent}\n{}\n{theirs:?}",
                ours["violations"]
            );
            for path in COMPARED.iter().filter(|_| theirs.is_ok()) {
                assert_eq!(
                    ours["object"].pointer(path),
                    theirs.body.pointer(path),
                    "{path} of {sent}"
                );
            }
        }
    }
    assert!((120..480).contains(&admitted), "{admitted}");
}

fn limit_range(namespace: &str) -> Json {
    let limits = json!([{"type": "Container", "default": {"memory": "256Mi"}}]);
    object(
        "v1",
        "LimitRange",
        "bounds",
        json!({"metadata": {"namespace": namespace}, "spec": {"limits": limits}}),
    )
}

#[test]
fn the_pod_of_a_template_gets_the_defaults_of_its_namespace() {
    let cluster = Installation::new();
    let _replicas = cluster.replicas::<1>(&[]);
    let policy = own("Policy", "limits", &json!({"template": "resource-limits"}));
    let rule = own("Rule", "limits", &json!({"policy": "limits"}));
    let deployment = |namespace: &str| {
        let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}});
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
        object(
            "apps/v1",
            "Deployment",
            "till",
            json!({"metadata": {"namespace": namespace}, "spec": spec}),
        )
    };
    cluster.create_namespace("bare");
    for object in [&policy, &rule, &limit_range("shop")] {
        cluster.create(object).ok();
    }
    eventually("it is enforced", || {
        cluster.dry_run(&deployment("bare")).denial().contains("memory")
    });
    eventually("the LimitRange is seen", || cluster.dry_run(&deployment("shop")).is_ok());
    let stored = cluster.create(&deployment("shop")).ok();
    assert_eq!(stored["spec"]["template"]["spec"]["containers"][0]["resources"], json!({}));
    cluster.portcullis(&["audit", "-n", "shop"]).succeeded();

    let policies = write(cluster.folder.path(), "policies.yaml", stream(&[policy, rule]));
    for (namespace, code) in [("shop", 0), ("bare", 1)] {
        let summary = if code == 0 { "0 denied" } else { "memory" };
        let file =
            write(cluster.folder.path(), "deployment.json", deployment(namespace).to_string());
        cluster.portcullis(&["check", "--cluster", &file]).failed_with(code, summary);
        check(stream(&[deployment(namespace), limit_range("shop")]), &["-p", &policies])
            .failed_with(code, summary);
    }
    cluster.delete("/api/v1/namespaces/shop/limitranges/bounds").ok();
    cluster.portcullis(&["audit", "-n", "shop"]).failed_with(1, "memory");
}

#[test]
fn a_service_account_may_decline_its_token_and_an_added_container_gets_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let sidecar =
        "[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': 'b', 'image': 'b:1'}}]";
    let source = json!({"cel": {
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": sidecar}}],
        "validations": [
            {"expression": "!has(object.spec.volumes)", "message": "it has a token"},
            {"expression": "object.spec.containers[1].resources.limits.memory == '256Mi'"},
        ],
    }});
    let rule = own("Rule", "p", &json!({"policy": "p", "match": {"kinds": ["Pod"]}}));
    let policies = write(
        folder.path(),
        "p.yaml",
        stream(&[own("Policy", "p", &json!({"source": source})), rule]),
    );
    let with = |account: Json, pod: Json| {
        let account = object(
            "v1",
            "ServiceAccount",
            "default",
            json!({"automountServiceAccountToken": account}),
        );
        let spec = json!({"automountServiceAccountToken": pod, "containers": [{"name": "a", "image": "a:1"}]});
        check(
            stream(&[
                object("v1", "Pod", "a", json!({"spec": spec})),
                account,
                limit_range("default"),
            ]),
            &["-p", &policies],
        )
    };
    with(json!(false), Json::Null).succeeded();
    with(json!(false), json!(true)).failed_with(1, "it has a token");
    with(Json::Null, Json::Null).failed_with(1, "it has a token");
}

fn storage_class(name: &str, is_default: bool) -> Json {
    let metadata = json!({"annotations": {"storageclass.kubernetes.io/is-default-class": is_default.to_string()}});
    object(
        "storage.k8s.io/v1",
        "StorageClass",
        name,
        json!({"metadata": metadata, "provisioner": "a.example/b"}),
    )
}

fn claim(class: Option<&str>) -> Json {
    let mut spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    if let Some(class) = class {
        spec["storageClassName"] = class.into();
    }
    object(
        "v1",
        "PersistentVolumeClaim",
        "till",
        json!({"metadata": {"namespace": "shop"}, "spec": spec}),
    )
}

#[test]
fn a_stored_object_keeps_the_default_that_it_got() {
    let plane = ControlPlane::start();
    let file = |name, objects: &[Json]| write(plane.folder.path(), name, stream(objects));
    let class_in = |run: Run| {
        run.succeeded().json()["results"][0]["object"]["spec"]["storageClassName"].take()
    };
    let (before, after) = (
        [claim(None), storage_class("a", true)],
        [claim(None), storage_class("a", false), storage_class("b", true)],
    );
    let (old, new) = (file("old.yaml", &before), file("new.yaml", &after));
    assert_eq!(class_in(check(stream(&after), &["--inventory", &old, "-o", "json"])), "a");
    let classless = file("classless.yaml", &[claim(None)]);
    assert_eq!(class_in(check(stream(&after), &["--old", &classless, "-o", "json"])), Json::Null);
    check(stream(&[claim(Some("a"))]), &["--inventory", &old]).succeeded();
    check(stream(&[claim(Some("b"))]), &["--inventory", &old])
        .failed_with(1, "spec.storageClassName");

    plane.create_namespace("shop");
    post(&plane, &before[1], "").ok();
    eventually("it is the default", || {
        post(&plane, &claim(None), "dryRun=All").body["spec"]["storageClassName"] == "a"
    });
    plane.kubectl(&["apply", "-f", &old], "").succeeded();
    assert_eq!(class_in(plane.portcullis(&["check", "--cluster", &new, "-o", "json"])), "a");
    // Without the stored claim, the output must not name the new default either.
    let output = check(stream(&after), &["-o", "yaml"]).succeeded().stdout;
    plane.kubectl(&["apply", "-f", "-"], &output).succeeded();
}

#[test]
fn a_template_gets_no_limits_under_a_rule_whose_pods_would_inherit_their_lack() {
    let folder = tempfile::tempdir().unwrap();
    let template =
        json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}});
    let job = object("batch/v1", "Job", "till", json!({"spec": {"template": template}}));
    let rules = [false, true].map(|keeps| {
        own(
            "Rule",
            &format!("keeps-{keeps}"),
            &json!({"policy": "limits", "newViolationsOnly": keeps}),
        )
    });
    let policy = own("Policy", "limits", &json!({"template": "resource-limits"}));
    let policies = write(folder.path(), "p.yaml", stream(&[&rules[..], &[policy]].concat()));
    let run = check(stream(&[job, limit_range("default")]), &["-p", &policies])
        .failed_with(1, "[keeps-true]");
    assert!(!run.stdout.contains("keeps-false"), "{}", run.stdout);
}
