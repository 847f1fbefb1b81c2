//! Objects that are valid, and otherwise left to chance.

use serde_json::{Value as Json, json};

use super::dice::{Dice, merged};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Pod,
    Deployment,
    ConfigMap,
    Widget,
}

impl Kind {
    /// The group, the kind and the plural.
    pub(super) fn names(self) -> [&'static str; 3] {
        match self {
            Self::Pod => ["", "Pod", "pods"],
            Self::Deployment => ["apps", "Deployment", "deployments"],
            Self::ConfigMap => ["", "ConfigMap", "configmaps"],
            Self::Widget => ["shop.example", "Widget", "widgets"],
        }
    }
}

pub(super) fn widget_crd() -> Json {
    let text = json!({"type": "string"});
    let part = json!({"type": "object", "required": ["name"], "properties": {
        "name": text, "colour": {"type": "string", "default": "grey"}, "count": {"type": "integer"},
    }});
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer", "default": 3}, "ratio": {"type": "number"},
        "parts": {"type": "array", "items": part,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
        "tags": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        "steps": {"type": "array", "items": text},
        "notes": {"type": "object", "additionalProperties": text},
    }});
    let mut crd =
        super::super::control_plane::crd(["shop.example/v1", "Widget", "widgets", "Namespaced"]);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    crd
}

fn container(dice: &mut Dice, name: &str) -> Json {
    let image =
        ["nginx", "nginx:1.27", "registry.example/app:latest", "registry.example:5000/a/b:2"];
    let choices = json!({
        "args": [["--verbose"], []],
        "env": [[{"name": "MODE", "value": "fast"}], [{"name": "A", "value": ""}, {"name": "MODE", "value": "safe"}]],
        "ports": [[{"containerPort": 80}], [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 8080, "name": "http"}]],
        "resources": [{"limits": {"cpu": 0.5, "memory": "1024Mi"}}, {"requests": {"cpu": "100m"}, "limits": {"cpu": "2"}}, {}],
        "securityContext": [{"privileged": false}, {"runAsUser": 0}, {"runAsNonRoot": true, "runAsUser": 1000}],
        "stdin": [false, true],
    });
    merged(json!({"name": name, "image": dice.pick(&image)}), &dice.some_of(50, &choices))
}

fn pod_spec(dice: &mut Dice) -> Json {
    let names = &["app", "sidecar", "logs"][..=dice.up_to(2)];
    let containers: Json = names.iter().map(|name| container(dice, name)).collect();
    let choices = json!({
        "hostPID": [false, true],
        "nodeSelector": [{"disk": "ssd"}, {}],
        "initContainers": [[container(dice, "setup")]],
        "volumes": [[{"name": "scratch"}], [{"name": "root", "hostPath": {"path": "/"}}]],
    });
    merged(
        json!({"containers": containers, "automountServiceAccountToken": false}),
        &dice.some_of(35, &choices),
    )
}

pub(super) fn labels(dice: &mut Dice) -> Json {
    dice.some_of(55, &json!({"crew": ["red", "blue", ""], "tier": ["gold", "tin"], "site.example/owner": ["ann"]}))
}

pub(super) fn object(dice: &mut Dice, kind: Kind, namespace: &str, name: &str) -> Json {
    let body = match kind {
        Kind::Pod => json!({"spec": pod_spec(dice)}),
        Kind::Deployment => {
            let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(dice)});
            let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
            json!({"spec": merged(spec, &dice.some_of(60, &json!({"replicas": [0, 2, 7], "paused": [false]})))})
        }
        Kind::ConfigMap => json!({"data": dice.some_of(75, &json!({
            "size": ["1Gi", "1000m", "1.5", "big", "12e3", "-1"],
            "url": ["https://a.example:8443/p%20q?k=1&k=2", "/relative", "no url", "http://[::1]/"],
            "ip": ["192.0.2.9", "2001:db8::1", "192.0.2.01", "10.0.0.0/8", "127.0.0.1"],
            "version": ["1.2.3", "v1.2", "1.0.0-rc.1+b5", "2.0.0"],
            "words": ["b,a,c", " Größe 12 ", "", "x1y22"],
            "time": ["2026-03-29T01:30:00Z", "1h30m", "42"],
        }))}),
        Kind::Widget => json!({"spec": dice.some_of(70, &json!({
            "size": [1, 10], "ratio": [0.5, 2],
            "parts": [[{"name": "lid"}], [{"name": "base", "colour": "red", "count": 2}, {"name": "lid", "count": 0}]],
            "tags": [["b", "a"], []], "steps": [["cut", "glue"]], "notes": [{"a": "b"}, {}],
        }))}),
    };
    let [group, kind, _] = kind.names();
    let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels(dice)});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), &body)
}

/// A Pod, or a Deployment, that tries the Pod Security Standards.
pub(super) fn daring_object(dice: &mut Dice, namespace: &str, name: &str) -> Json {
    let safe = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let context = |dice: &mut Dice| {
        let choices = json!({
            "capabilities": [{"add": ["NET_BIND_SERVICE"]}, {"add": ["CHOWN"]}, {"add": ["SYS_TIME"]}, {"drop": ["KILL"]}],
            "allowPrivilegeEscalation": [true, null], "runAsUser": [0, 7], "runAsNonRoot": [true, false],
            "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
            "appArmorProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
            "seLinuxOptions": [{"type": "container_t"}, {"type": "spc_t"}, {"user": "root"}, {"type": "container_engine_t"}],
        });
        merged(safe.clone(), &dice.some_of(9, &choices))
    };
    let container = |dice: &mut Dice, name| {
        let choices = json!({
            "ports": [[{"containerPort": 80, "hostPort": 80}]],
            "livenessProbe": [{"tcpSocket": {"port": 80, "host": "192.0.2.1"}}, {"tcpSocket": {"port": 80}}],
        });
        merged(
            json!({"name": name, "image": "nginx", "securityContext": context(dice)}),
            &dice.some_of(8, &choices),
        )
    };
    let spec = json!({
        "containers": [container(dice, "app")], "initContainers": [merged(container(dice, "setup"), &json!({"restartPolicy": "Always"}))],
        "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
    });
    let choices = json!({
        "hostIPC": [true], "hostPID": [true, false],
        "volumes": [[{"name": "v", "hostPath": {"path": "/"}}], [{"name": "v", "nfs": {"server": "a", "path": "/"}}], [{"name": "v"}]],
        "securityContext": [{"runAsNonRoot": null}, {"seccompProfile": null}, {"runAsUser": 0},
            {"sysctls": [{"name": "net.ipv4.tcp_keepalive_time", "value": "1"}]}, {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}],
    });
    let spec = merged(spec, &dice.some_of(15, &choices));
    let kind = dice.pick(&[Kind::Pod, Kind::Pod, Kind::Deployment]);
    let mut object = object(dice, kind, namespace, name);
    *object.pointer_mut(if kind == Kind::Pod { "/spec" } else { "/spec/template/spec" }).unwrap() =
        spec;
    object
}
