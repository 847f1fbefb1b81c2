//! The conversions that need no API server, held against one.

use portcullis_schema::{Discovery, Gvk};
use portcullis_value::Document;
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, path};
use super::events::events;
use crate::support::*;

fn autoscaler(version: &str, name: &str, mut spec: Json) -> Json {
    spec["maxReplicas"] = 5.into();
    spec["scaleTargetRef"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "till"});
    json!({
        "apiVersion": format!("autoscaling/{version}"), "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": "shop"}, "spec": spec,
    })
}

/// One for each source and each sort of amount. `word` is `target` or `current`.
fn metrics(word: &str) -> Vec<Json> {
    let expression = json!({"key": "a", "operator": "In", "values": ["b"]});
    let selector = json!({"matchLabels": {"c": "d"}, "matchExpressions": [expression]});
    let (metric, about) = (
        json!({"name": "sales<", "selector": selector}),
        json!({"apiVersion": "v1", "kind": "Service", "name": "till"}),
    );
    let (used, average, whole) = (
        ("Utilization", "averageUtilization", json!(60)),
        ("AverageValue", "averageValue", json!("2k")),
        ("Value", "value", json!("30")),
    );
    let all = [
        ("Resource", "resource", json!({"name": "cpu"}), &used),
        ("Resource", "resource", json!({"name": "memory"}), &average),
        ("ContainerResource", "containerResource", json!({"name": "cpu", "container": "a"}), &used),
        ("Pods", "pods", json!({"metric": metric}), &average),
        ("Object", "object", json!({"metric": metric, "describedObject": about}), &whole),
        ("Object", "object", json!({"metric": {"name": "a"}, "describedObject": about}), &average),
        ("External", "external", json!({"metric": metric}), &whole),
        ("External", "external", json!({"metric": {"name": "a"}}), &average),
    ];
    Vec::from(all.map(|(sort, key, mut source, (measure, amount_key, amount))| {
        source[word][amount_key] = amount.clone();
        if word == "target" {
            source[word]["type"] = json!(measure);
        }
        json!({"type": sort, key: source})
    }))
}

fn convert(object: &Json, api_version: &str) -> Json {
    let gvk = Gvk::parse(api_version, object["kind"].as_str().unwrap()).unwrap();
    Discovery::kubernetes().find(&gvk).unwrap().convert(Document::from(object).root()).unwrap()
}

fn read_as(plane: &ControlPlane, object: &Json, api_version: &str) -> Json {
    let mut other = object.clone();
    other["apiVersion"] = api_version.into();
    let mut stored = plane.get(&path(&other)).ok();
    stored["metadata"].as_object_mut().unwrap().remove("managedFields");
    stored
}

#[test]
fn autoscalers_and_events_are_converted_as_an_api_server_converts_them() {
    let plane = ControlPlane::start();
    plane.create_namespace("shop");
    let up = json!({"selectPolicy": "Min", "policies": [{"type": "Pods", "value": 2, "periodSeconds": 30}]});
    let mut specs = vec![
        json!({}),
        json!({"metrics": metrics("target")[..5]}),
        json!({"behavior": {"scaleUp": up}}),
    ];
    specs.extend(metrics("target").into_iter().map(|metric| json!({"metrics": [metric]})));
    for (number, spec) in specs.into_iter().enumerate() {
        let mut object = plane.create(&autoscaler("v2", &format!("a{number}"), spec)).ok();
        if number == 1 {
            let condition = json!({"type": "AbleToScale", "status": "True", "reason": "Ready", "lastTransitionTime": "2025-01-01T00:00:00Z"});
            object["status"] = json!({"desiredReplicas": 1, "currentMetrics": metrics("current"), "conditions": [condition]});
            plane.send("admin", Method::PUT, &format!("{}/status", path(&object)), &object).ok();
        }
        let mut old = read_as(&plane, &object, "autoscaling/v1");
        assert_eq!(convert(&read_as(&plane, &object, "autoscaling/v2"), "autoscaling/v1"), old);
        // Version 1 loses a little, so the way back starts from what was written in it. An average
        // for an object cannot be written there.
        if old.to_string().contains(r#"targetValue\":\"0\""#) {
            continue;
        }
        old = plane.send("admin", Method::PUT, &format!("{}/status", path(&old)), &old).ok();
        plane.send("admin", Method::PUT, &path(&old), &old).ok();
        let [old, new] =
            ["autoscaling/v1", "autoscaling/v2"].map(|each| read_as(&plane, &object, each));
        assert_eq!(convert(&old, "autoscaling/v2"), new);
    }

    let [mut core, mut newer] = events("sold");
    (core["count"], core["source"], core["lastTimestamp"]) =
        (json!(3), json!({"host": "a"}), json!("2025-01-01T00:00:00Z"));
    newer["metadata"]["name"] = "second".into();
    for event in [core, newer] {
        plane.create(&event).ok();
        let [core, newer] = ["v1", "events.k8s.io/v1"].map(|each| read_as(&plane, &event, each));
        assert_eq!([convert(&newer, "v1"), convert(&core, "events.k8s.io/v1")], [core, newer]);
    }
}

#[test]
fn a_rule_mutates_an_older_autoscaler_through_the_newer_version() {
    let folder = tempfile::tempdir().unwrap();
    let expression = "[JSONPatch{op: 'replace', path: '/spec/metrics/0/resource/target/averageUtilization', value: 55}]";
    let source = json!({"cel": {"mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}]}});
    let rule =
        own("Rule", "p", &json!({"policy": "p", "match": {"kinds": ["HorizontalPodAutoscaler"]}}));
    let policies = write(
        folder.path(),
        "p.yaml",
        stream(&[own("Policy", "p", &json!({"source": source})), rule]),
    );
    let report =
        check(autoscaler("v1", "a", json!({})).to_string(), &["-p", &policies, "-o", "json"])
            .succeeded()
            .json();
    let object = &report["results"][0]["object"];
    assert_eq!(
        (&object["apiVersion"], &object["spec"]["targetCPUUtilizationPercentage"]),
        (&json!("autoscaling/v1"), &json!(55))
    );
}

#[test]
fn an_annotation_that_go_might_read_otherwise_is_not_converted() {
    let newer = Discovery::kubernetes()
        .find(&Gvk::new("autoscaling", "v2", "HorizontalPodAutoscaler"))
        .unwrap()
        .clone();
    let converts = |(name, text): (&str, &str)| {
        let mut object = autoscaler("v1", "a", json!({}));
        object["metadata"]["annotations"] =
            json!({format!("autoscaling.alpha.kubernetes.io/{name}"): text});
        newer.convert(Document::from(object).root()).is_some()
    };
    assert!(converts(("behavior", r#"{"scaleDown": {"StabilizationWindowSeconds": 0}}"#)));
    assert!(converts((
        "metrics",
        r#"[{"type": "Pods", "pods": {"metricName": "a:\":", "targetAverageValue": "1"}}]"#
    )));
    for doubtful in [
        ("behavior", r#"{"scaledown": {"stabilizationWindowSeconds": 0}}"#),
        ("behavior", r#"{"ScaleDown": {"stabilizationwindowseconds": 0}}"#),
        ("behavior", r#"{"ScaleDown": {"SelectPolicy": "Max"}, "scaleDown": {}}"#),
        ("behavior", r#"{"ScaleDown": {"SelectPolicy": "Max"}, "ScaleDown": {}}"#),
        ("behavior", r#"{"ScaleDown": {"StabilizationWindowSeconds": "300"}}"#),
        ("metrics", r#"[{"type": "Resource", "Resource": {"name": "cpu"}}]"#),
        ("metrics", r#"[{"type": "Resource", "resource": {"Name": "cpu"}}]"#),
        ("metrics", r#"[{"type": "Object", "object": {"target": {"Kind": "Service"}}}]"#),
        ("metrics", "{}"),
        ("metrics", "["),
    ] {
        assert!(!converts(doubtful), "{doubtful:?}");
    }
}
