//! As much of an API server as an audit needs: discovery, and lists of one page.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value as Json, json};

use crate::support::namespace;

const MAX_CONNECTIONS: usize = 200;

/// The answer to each path, for a cluster that holds the objects of these reviews.
fn answers(reviews: &[Json]) -> BTreeMap<String, Json> {
    let mut kinds = BTreeMap::from([
        (["", "v1", "Namespace", "namespaces"], vec![namespace("shop"), namespace("bank")]),
        (["apps", "v1", "Deployment", "deployments"], vec![]),
        (["core.oam.dev", "v1beta1", "WorkloadDefinition", "workloaddefinitions"], vec![]),
    ]);
    for request in reviews.iter().map(|review| &review["request"]) {
        let kind = ["/kind/group", "/kind/version", "/kind/kind", "/resource/resource"]
            .map(|field| request.pointer(field).unwrap().as_str().unwrap());
        kinds.entry(kind).or_default().push(request["object"].clone());
    }
    let (mut answers, mut groups) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for ([group, version, kind, plural], items) in kinds {
        let is_namespaced = items.iter().all(|item| item["metadata"]["namespace"].is_string());
        groups.entry((group, version)).or_default().push(json!({
            "resource": plural, "responseKind": {"kind": kind}, "verbs": ["create", "get", "list"],
            "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
        }));
        let root = if group.is_empty() { "/api".into() } else { format!("/apis/{group}") };
        answers
            .insert(format!("{root}/{version}/{plural}"), json!({"metadata": {}, "items": items}));
    }
    for ((group, version), resources) in groups {
        let path = if group.is_empty() { "/api" } else { "/apis" };
        let empty = json!({"kind": "APIGroupDiscoveryList", "items": []});
        let versions = json!([{"version": version, "resources": resources}]);
        let listed = answers.entry(path.into()).or_insert(empty)["items"].as_array_mut().unwrap();
        listed.push(json!({"metadata": {"name": group}, "versions": versions}));
    }
    answers
}

/// Serves the objects of these reviews, and gives the kubeconfig for that.
pub(super) fn serve(reviews: &[Json]) -> Json {
    let (listener, answers) = (TcpListener::bind("127.0.0.1:0").unwrap(), answers(reviews));
    let server = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(MAX_CONNECTIONS).flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split([' ', '?']).nth(1).unwrap();
            let (status, body) =
                answers.get(path).map_or((404, "{}".into()), |body| (200, body.to_string()));
            write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server}}],
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
    })
}
