//! The tables of other releases, and what is taken from a server. With an older kube-apiserver on `PATH`,
//! the first test holds that release's tables against it.

use std::collections::{BTreeSet, HashSet};

use portcullis_schema::{
    Discovery, Gvk, KubernetesVersion, PublishedStructs, Resource, Schema, Scope,
};
use portcullis_value::Document;
use reqwest::Version;
use serde_json::{Value as Json, json};

use super::control_plane::{ControlPlane, crd};
use super::installation::Installation;
use crate::api::client::Api;
use crate::support::case::items;
use crate::support::*;

/// Every name that a field has in one release and lacks in another is in here.
const CHANGES: &str = include_str!("../../../../core/schema/src/built_in/releases.txt");

fn version_of(plane: &ControlPlane) -> KubernetesVersion {
    KubernetesVersion::of_server(Document::from(plane.get("/version").ok()).root()).unwrap()
}

fn served_by(plane: &ControlPlane) -> Vec<Resource> {
    let groups = plane.get("/apis").ok();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let paths =
        versions.map(|version| format!("/apis/{}", version["groupVersion"].as_str().unwrap()));
    let mut served = Vec::new();
    for list in paths.chain(["/api/v1".into()]).map(|path| plane.get(&path).ok()) {
        for entry in items(&list["resources"]) {
            let [api_version, kind, plural] =
                [&list["groupVersion"], &entry["kind"], &entry["name"]]
                    .map(|text| text.as_str().unwrap());
            let scope =
                if entry["namespaced"] == true { Scope::Namespaced } else { Scope::Cluster };
            let resource = Resource::new(Gvk::parse(api_version, kind).unwrap(), plural, scope);
            served.extend((!plural.contains('/')).then_some(resource));
        }
    }
    served
}

fn assert_same_kinds(plane: &ControlPlane) {
    let line =
        |resource: &Resource| format!("{} {} {:?}", resource.gvk, resource.plural, resource.scope);
    let ours = Discovery::of(version_of(plane));
    let ours =
        ours.resources().filter(|known| !known.gvk.kind.starts_with("MutatingAdmissionPolicy"));
    let ours: BTreeSet<_> = ours.map(|known| line(known)).collect();
    let theirs: BTreeSet<_> = served_by(plane).iter().map(line).collect();
    assert_eq!(
        Vec::from_iter(ours.symmetric_difference(&theirs)),
        [""; 0],
        "{}",
        version_of(plane)
    );
}

fn assert_same_fields<'j>(
    ours: &Schema,
    theirs: &'j Json,
    all: &'j Json,
    seen: &mut HashSet<&'j str>,
) {
    if theirs["type"] == "array" {
        return assert_same_fields(ours.item().unwrap(), &theirs["items"], all, seen);
    } else if theirs["additionalProperties"].is_object() {
        return assert_same_fields(
            ours.field("").unwrap(),
            &theirs["additionalProperties"],
            all,
            seen,
        );
    }
    let reference = theirs["$ref"].as_str().or(theirs["allOf"][0]["$ref"].as_str());
    let name = reference.and_then(|path| path.rsplit('/').next()).filter(|name| seen.insert(name));
    let Some((name, fields)) =
        name.and_then(|name| Some((name, all[name]["properties"].as_object()?)))
    else {
        return;
    };
    for changed in CHANGES.lines().filter_map(|line| line.strip_prefix(' ')?.split(' ').next()) {
        assert_eq!(ours.field(changed).is_some(), fields.contains_key(changed), "{name}.{changed}");
    }
    for (key, field) in fields {
        let ours = ours.field(key).unwrap_or_else(|| panic!("we lack {name}.{key}"));
        assert_same_fields(ours, field, all, seen);
    }
}

#[test]
fn the_tables_have_the_kinds_and_fields_of_the_server() {
    let plane = ControlPlane::start();
    assert_same_kinds(&plane);
    let (served, mut published) = (served_by(&plane), PublishedStructs::default());
    let mut documents = std::collections::HashMap::new();
    for Resource { gvk, .. } in &served {
        documents.entry(gvk.api_version()).or_insert_with(|| {
            let root = if gvk.group.is_empty() { "api" } else { "apis" };
            let path = format!("/openapi/v3/{root}/{}", gvk.api_version());
            eventually("OpenAPI is served", || plane.get(&path).is_ok());
            let mut document = plane.get(&path).ok();
            published.add(Document::from(&document).root());
            document["components"]["schemas"].take()
        });
    }
    // What a server publishes makes up for a table that is older than it is, or newer.
    let others = ["1.27", "1.36"]
        .map(|text| text.parse::<KubernetesVersion>().unwrap().with_fields(&published));
    for version in others.into_iter().chain([version_of(&plane)]) {
        let mut discovery = Discovery::default();
        discovery.learn(&served, version);
        for Resource { gvk, schema, .. } in discovery.resources().map(AsRef::as_ref) {
            let all = &documents[&gvk.api_version()];
            let end = format!(".{}.{}", gvk.version, gvk.kind);
            let name = all.as_object().unwrap().keys().find(|name| name.ends_with(&end)).unwrap();
            let root = json!({"$ref": name});
            assert_same_fields(schema.as_ref().unwrap(), &root, all, &mut HashSet::new());
        }
    }
}

#[test]
fn the_tables_have_the_kinds_of_emulated_releases() {
    for version in ["1.32", "1.33"] {
        let plane =
            ControlPlane::with_flags(Version::HTTP_11, &format!("--emulated-version={version}"));
        assert_eq!(version_of(&plane).to_string(), version);
        assert_same_kinds(&plane);
    }
}

#[test]
fn check_audit_and_evaluate_go_by_the_server() {
    let flags = "--emulated-version=1.33 --feature-gates=DynamicResourceAllocation=true \
        --runtime-config=resource.k8s.io/v1beta1=true";
    let cluster = Installation::in_empty(ControlPlane::with_flags(Version::HTTP_11, flags), &[]);
    let replica = cluster.replica(&[]);
    let mut shop = namespace("shop");
    shop["metadata"]["labels"] = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    cluster.create(&shop).ok();
    cluster.add_default_account("shop");
    cluster.create(&crd(["farm.example/v1", "Goose", "geese", "Cluster"])).ok();
    cluster.wait_until_served("farm.example/v1", "geese");

    let object = |api_version: &str, kind: &str, spec: Json| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "till"}, "spec": spec});
    // Pod Security forbids the host of a probe only since 1.34.
    let probe = json!({"tcpSocket": {"host": "10.0.0.1", "port": 80}});
    let containers = json!([{"name": "till", "image": "till:3", "livenessProbe": probe}]);
    let mut pod = object("v1", "Pod", json!({"containers": containers}));
    pod["metadata"]["namespace"] = "shop".into();
    let beta = object("resource.k8s.io/v1beta1", "DeviceClass", json!({}));
    let check = |object: &Json, flags: &[&str]| {
        let path = write(cluster.folder.path(), "object.json", object.to_string());
        cluster.portcullis(&[&["check", "--cluster", &path], flags].concat())
    };
    let api = Api::new(&replica, "admin");
    let evaluate = |object: &Json| api.post("evaluate", &json!({"object": object})).ok();
    let goose = object("farm.example/v1", "Goose", json!({}));
    eventually("the replica knows the CRD", || evaluate(&goose)["allowed"] == true);
    for (object, refusal) in [
        (&pod, None),
        (&beta, None),
        (&goose, None),
        (
            &object("resource.k8s.io/v1beta1", "DeviceClass", json!({"selector": []})),
            Some("unknown field"),
        ),
        (
            &object("resource.k8s.io/v1", "DeviceClass", json!({})),
            Some("new in 1.34; use resource.k8s.io/v1beta1"),
        ),
        (
            &object("resource.k8s.io/v1beta2", "DeviceClass", json!({})),
            Some("this cluster has it off"),
        ),
        (&object("farm.example/v2", "Goose", json!({})), Some("farm.example/v1")),
        (&object("farm.example/v1", "Swan", json!({})), Some("install its CRD first")),
    ] {
        let theirs = cluster.kubectl(&["apply", "--dry-run=server", "-f-"], &object.to_string());
        assert_eq!(theirs.code == 0, refusal.is_none(), "{object}: {}", theirs.stderr);
        let (checked, evaluated) = (check(object, &[]), evaluate(object));
        assert_eq!(evaluated["allowed"], refusal.is_none(), "{evaluated}");
        match refusal {
            Some(reason) => {
                checked.failed_with(1, reason);
                assert!(evaluated["violations"].to_string().contains(reason), "{evaluated}");
            }
            None => drop(checked.succeeded()),
        }
    }

    // What an upgrade of this cluster would break.
    check(&pod, &["--kubernetes-version=1.34"]).failed_with(1, "sends the kubelet to");
    check(&beta, &["--kubernetes-version=1.34"]).succeeded();

    cluster.create(&pod).ok();
    cluster.portcullis(&["audit", "-n", "shop", "--pod-security=baseline"]).succeeded();
    cluster
        .portcullis(&["audit", "-n", "shop", "--pod-security=baseline:v1.34"])
        .failed_with(1, "sends the kubelet to");
}
