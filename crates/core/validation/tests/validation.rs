//! What the comparison with a real API server cannot show: the words and the field of a refusal, other
//! releases, sizes, and stored objects that a server without controllers never has.
#![cfg(test)]

use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_validation::{Definer, Write, validate};
use portcullis_value::Document;
use serde_json::{Value as Json, json};

fn problems_with(
    mut object: Json,
    mut old: Json,
    adjust: fn(Write<'_>) -> Write<'_>,
) -> Vec<String> {
    let gvk = Gvk::parse(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap())
        .unwrap();
    let resource = Resource::new(gvk.clone(), "", Scope::Namespaced);
    for json in [&mut object, &mut old].into_iter().filter(|json| !json.is_null()) {
        resource.apply_defaults(json);
    }
    let (object, old) = (Document::from(object), Document::from(old));
    let write = Write {
        gvk: &gvk,
        definer: Definer::Kubernetes,
        object: object.root(),
        old: old.root(),
        minor_version: 34,
        keeps_omitted: false,
        is_encrypted: false,
    };
    validate(adjust(write)).iter().map(ToString::to_string).collect()
}

fn problems(object: Json) -> Vec<String> {
    problems_with(object, Json::Null, |write| write)
}

fn object(api_version: &str, kind: &str, fields: Json) -> Json {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "till"}});
    let Json::Object(fields) = fields else { panic!("{fields}") };
    object.as_object_mut().unwrap().extend(fields);
    object
}

fn pod(mut container: Json) -> Json {
    (container["name"], container["image"]) = ("till".into(), "till:3".into());
    let spec = json!({"containers": [container], "volumes": [{"name": "cache"}]});
    object("v1", "Pod", json!({"spec": spec}))
}

fn claim(size: &str) -> Json {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    object("v1", "PersistentVolumeClaim", json!({"spec": spec}))
}

fn bound(mut claim: Json, capacity: &str) -> Json {
    claim["metadata"]["uid"] = "0b1e".into();
    claim["spec"]["volumeName"] = "disk-1".into();
    claim["status"] = json!({"phase": "Bound", "capacity": {"storage": capacity}});
    claim
}

const NONE: [&str; 0] = [];

#[test]
fn every_problem_comes_at_once_with_its_field_and_remedy() {
    let container = json!({
        "imagePullPolicy": "always",
        "resources": {"limits": {"memroy": "1Gi", "cpu": "1"}, "requests": {"cpu": "2"}},
        "volumeMounts": [{"name": "cahce", "mountPath": "/cache"}],
    });
    assert_eq!(
        problems(pod(container)),
        [
            r#"spec.containers[0].imagePullPolicy: must be Always, IfNotPresent or Never, not "always"; did you mean "Always"?"#,
            r#"spec.containers[0].resources.limits.memroy: "memroy" is not a resource; did you mean "memory"?"#,
            "spec.containers[0].resources.requests.cpu: must not be above the limit, which is 1",
            r#"spec.containers[0].volumeMounts[0].name: the Pod has no volume "cahce"; did you mean "cache"?"#,
        ]
    );
}

#[test]
fn a_missing_field_is_named_in_full() {
    let mut claim = claim("1Gi");
    claim["spec"]["resources"] = Json::Null;
    assert_eq!(problems(claim), ["spec.resources.requests.storage: is required"]);
}

#[test]
fn a_rule_follows_the_release() {
    let named = pod(json!({"env": [{"name": "1st:choice"}]}));
    assert_eq!(problems(named.clone()), NONE);
    let older = problems_with(named, Json::Null, |write| Write { minor_version: 31, ..write });
    assert_eq!(
        older,
        [r#"spec.containers[0].env[0].name: "1st:choice" must not begin with a digit"#]
    );

    let restarted = pod(json!({"restartPolicy": "Never"}));
    assert_eq!(problems(restarted.clone()), NONE);
    let older = problems_with(restarted, Json::Null, |write| Write { minor_version: 33, ..write });
    assert!(older[0].contains("restartPolicy: is not allowed outside initContainers"));
}

#[test]
fn sizes_are_limited_to_the_byte() {
    let map = |data: usize, note: usize| {
        let metadata = json!({"name": "till", "annotations": {"a": "x".repeat(note)}});
        let fields = json!({"metadata": metadata, "data": {"a": "x".repeat(data)}, "binaryData": {"b": "AAE="}});
        problems(object("v1", "ConfigMap", fields))
    };
    assert_eq!(map((1 << 20) - 2, (256 << 10) - 1), NONE);
    assert_eq!(
        map((1 << 20) - 1, 256 << 10),
        [
            "metadata.annotations: have 262145 bytes in all, and may have 262144; shorten them",
            "data: has 1048577 bytes, and may have 1048576; split the object",
        ]
    );
}

#[test]
fn a_secret_is_never_quoted_and_an_encrypted_one_is_not_read() {
    let fields = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "hunter2"}});
    let secret = object("v1", "Secret", fields);
    assert_eq!(problems(secret.clone()), ["data[.dockerconfigjson]: must hold a JSON object"]);
    assert_eq!(
        problems_with(secret, Json::Null, |write| Write { is_encrypted: true, ..write }),
        NONE
    );
}

#[test]
fn a_bound_claim_grows_and_does_not_shrink() {
    let resize = |to, from, capacity| {
        problems_with(bound(claim(to), capacity), bound(claim(from), capacity), |write| write)
    };
    assert_eq!(resize("3Gi", "2Gi", "2Gi"), NONE);
    assert_eq!(resize("2147483648", "2Gi", "2Gi"), NONE);
    assert_eq!(resize("3Gi", "9Gi", "2Gi"), NONE);
    assert_eq!(
        resize("1Gi", "2Gi", "2Gi"),
        ["spec.resources.requests.storage: a claim cannot shrink; ask for 2Gi or more"]
    );
    // A file does not say whether the claim is bound.
    assert_eq!(problems_with(claim("3Gi"), claim("2Gi"), |write| write), NONE);
}

#[test]
fn what_the_cluster_keeps_is_not_missed() {
    let stored = bound(claim("1Gi"), "1Gi");
    let replaced = problems_with(claim("1Gi"), stored.clone(), |write| write);
    assert!(replaced[0].starts_with("spec: is immutable"), "{replaced:?}");
    assert_eq!(
        problems_with(claim("1Gi"), stored, |write| Write { keeps_omitted: true, ..write }),
        NONE
    );
}

#[test]
fn an_update_may_keep_what_the_cluster_has_admitted() {
    let labelled = |uid, value| {
        let metadata = json!({"name": "till", "uid": uid, "labels": {"a": value}});
        object("v1", "ConfigMap", json!({"metadata": metadata}))
    };
    let update =
        |uid, value| problems_with(labelled(uid, value), labelled(uid, "b c"), |write| write);
    assert_eq!(update("0b1e", "b c"), NONE);
    assert!(update("0b1e", "d e")[0].starts_with(r#"metadata.labels.a: "d e" must consist of"#));
    assert!(update("", "b c")[0].starts_with(r#"metadata.labels.a: "b c" must consist of"#));
}

#[test]
fn the_name_of_another_kind_follows_its_definer() {
    let goose = object("farm.example/v1", "Goose", json!({"metadata": {"name": "Mother_Goose"}}));
    let custom = problems_with(goose.clone(), Json::Null, |write| Write {
        definer: Definer::CustomResourceDefinition,
        ..write
    });
    assert!(custom[0].starts_with(r#"metadata.name: "Mother_Goose" must consist of"#));
    assert_eq!(
        problems_with(goose, Json::Null, |write| Write { definer: Definer::Unknown, ..write }),
        NONE
    );
}

#[test]
fn a_report_is_bounded() {
    let ports = Vec::from_iter((0..20_000).map(|_| json!({"name": "http", "containerPort": 80})));
    let found = problems(pod(json!({"ports": ports})));
    assert_eq!(found.len(), 100);
    assert_eq!(
        found[0],
        r#"spec.containers[0].ports[1].name: "http" is there twice; change or remove one"#
    );
}

#[test]
fn the_work_is_bounded() {
    let each = |key: &str| {
        Vec::from_iter((0..8000).map(|n| json!({"name": "cache", key: format!("/{key}{n}")})))
    };
    let found = problems(pod(
        json!({"volumeMounts": each("mountPath"), "volumeDevices": each("devicePath")}),
    ));
    assert_eq!(found, ["its lists are too long to validate; shorten them"]);
}

#[test]
fn only_an_outside_metric_lets_an_autoscaler_go_to_zero() {
    let autoscaler = |metrics: Json| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "till"});
        let spec = json!({"minReplicas": 0, "maxReplicas": 1, "scaleTargetRef": target, "metrics": metrics});
        problems(object("autoscaling/v2", "HorizontalPodAutoscaler", json!({"spec": spec})))
    };
    let queue = json!({"metric": {"name": "queue"}, "target": {"type": "Value", "value": "1"}});
    assert_eq!(autoscaler(json!([{"type": "External", "external": queue}])), NONE);
    assert_eq!(autoscaler(Json::Null), ["spec.minReplicas: must be at least 1"]);
}

#[test]
fn a_volume_has_one_source_but_for_flex_volume() {
    let volume = |other: &str, source: Json| {
        let nfs = json!({"server": "nfs.example", "path": "/export"});
        let spec = json!({"accessModes": ["ReadOnlyMany"], "capacity": {"storage": "1Gi"}, "nfs": nfs, other: source});
        problems(object("v1", "PersistentVolume", json!({"spec": spec})))
    };
    assert_eq!(volume("flexVolume", json!({"driver": "example/a"})), NONE);
    let both = volume("hostPath", json!({"path": "/mnt"}));
    assert_eq!(both, ["spec.nfs: cannot go with hostPath; remove one of them"]);
}

#[test]
fn an_init_containers_restart_policy_is_refused_only_where_it_is_neither_dropped_nor_known() {
    let init = json!({"name": "b", "image": "b", "restartPolicy": "OnFailure"});
    let spec = json!({"containers": [{"name": "a", "image": "a"}], "initContainers": [init]});
    let pod = object("v1", "Pod", json!({"spec": spec}));
    assert_eq!(problems(pod.clone()), NONE);
    assert_eq!(
        problems_with(pod, Json::Null, |write| Write { minor_version: 33, ..write }),
        ["spec.initContainers[0].restartPolicy: must be Always, not \"OnFailure\""]
    );
}
