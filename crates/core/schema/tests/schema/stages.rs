use portcullis_schema::{TOKEN_VOLUME, pod_template_path};
use portcullis_value::Value;

use super::*;

fn pod() -> Json {
    json!({"metadata": {"labels": {}}, "spec": {"hostNetwork": false, "containers": [
        {"name": "app", "image": "web", "args": [], "resources": {"limits": {"cpu": 0.5}}},
    ]}})
}

#[test]
fn normalizing_drops_zeros_and_unknown_fields_and_adds_defaults() {
    let mut object = pod();
    object["spec"]["HostPID"] = true.into();
    let unknown = resource("v1", "Pod").normalize(&mut object).unwrap();
    assert_eq!(unknown[0].to_string(), "spec.HostPID");
    assert_eq!(
        object,
        json!({"metadata": {}, "status": {}, "spec": {
            "dnsPolicy": "ClusterFirst", "enableServiceLinks": true, "restartPolicy": "Always",
            "schedulerName": "default-scheduler", "securityContext": {}, "terminationGracePeriodSeconds": 30,
            "containers": [{
                "name": "app", "image": "web", "imagePullPolicy": "Always",
                "resources": {"limits": {"cpu": "500m"}, "requests": {"cpu": "500m"}},
                "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
            }],
        }})
    );
    let mut unknown_kind = pod();
    assert_eq!(resource("farm.example/v1", "Pod").normalize(&mut unknown_kind), Ok(vec![]));
    assert_eq!(unknown_kind, pod());
}

#[test]
fn a_wrong_type_is_an_error_and_is_never_defaulted_away() {
    let service = resource("v1", "Service");
    let mut object = json!({"spec": {"type": 0, "ports": {}}});
    let error = service.normalize(&mut object).unwrap_err();
    assert_eq!(error.to_string(), "spec.ports: must be a list, not a map");
    service.apply_defaults(&mut object);
    assert_eq!([&object["spec"]["type"], &object["spec"]["ports"]], [&json!(0), &json!({})]);
}

#[test]
fn no_stage_minds_an_object_of_the_wrong_shape() {
    for resource in portcullis_schema::Discovery::kubernetes().resources() {
        for odd in [json!(1), json!("a"), json!([1])] {
            let inner: Json = ["containers", "ports", "template", "labels"]
                .map(|key| (key, odd.clone()))
                .into_iter()
                .collect();
            for part in [&odd, &inner] {
                let mut object = json!({"metadata": part, "spec": part});
                let old = Document::from(&object);
                assert!(resource.normalize(&mut object.clone()).is_err(), "{}", resource.gvk);
                resource.apply_defaults(&mut object);
                for old in [Value::null(), old.root()] {
                    resource.run_plugins(&mut object, old);
                    resource.mount_token(&mut object);
                    resource.prepare(&mut object, old);
                }
            }
        }
    }
}

#[test]
fn the_token_comes_and_goes_without_a_trace() {
    let (resource, mut object) = (resource("v1", "Pod"), pod());
    assert!(resource.mount_token(&mut object));
    assert_eq!(object["spec"]["containers"][0]["volumeMounts"][0]["name"], TOKEN_VOLUME);
    resource.unmount_token(&mut object);
    assert_eq!(object, pod());
    object["spec"]["automountServiceAccountToken"] = false.into();
    assert!(!resource.mount_token(&mut object));
}

#[test]
fn an_update_is_forgiven_only_what_it_leaves_alone() {
    let small = json!({"type": "integer", "maximum": 1});
    let barn = custom(&json!({"a": small, "b": small}));
    let [old, new] = [2, 3].map(|b| Document::from(json!({"spec": {"a": 2, "b": b}})));
    assert_eq!(barn.validate(new.root(), Value::null()).len(), 2);
    let [broken] = &barn.validate(new.root(), old.root())[..] else { panic!() };
    assert_eq!(broken.to_string(), "spec.b: must be at most 1");
}

#[test]
fn every_template_path_leads_to_containers() {
    let discovery = portcullis_schema::Discovery::kubernetes();
    let templates = discovery.resources().filter_map(|resource| {
        let path = pod_template_path(&resource.gvk.group, &resource.gvk.kind)?;
        let mut path = path.iter().chain(&["spec", "containers"]);
        path.try_fold(resource.schema.as_deref()?, |schema, key| schema.field(key))
    });
    assert_eq!(templates.count(), 8);
}

#[test]
fn the_deepest_crd_fits_the_stack() {
    let deep =
        (0..248).fold(json!({"nullable": false}), |inner, _| Json::from_iter([("not", inner)]));
    let mut crd = json!({"spec": {"versions": [{"schema": {"openAPIV3Schema": {}}}]}});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = deep;
    let resource = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    assert_eq!(resource.merge_apply_configuration(&mut crd, &json!({})), Ok(()));
    assert_eq!(resource.normalize(&mut crd), Ok(vec![]));
    assert!(!crd.to_string().contains("nullable"));
}
