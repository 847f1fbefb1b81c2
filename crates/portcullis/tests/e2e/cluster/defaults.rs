//! What `check` makes of Kubernetes' own kinds and of CRDs, compared with what an API server does.

mod generate;
mod open_api;
mod recorder;
mod table;

use std::collections::BTreeMap;

use portcullis_schema::{Resource, Scope, TOKEN_VOLUME, resources_of_crd};
use portcullis_value::{Document, Value};
use reqwest::Method;
use serde_json::{Value as Json, json};

use crate::support::case::items;
use crate::support::*;
use generate::Generator;
use open_api::OpenApi;
use recorder::{Recorder, gvk_of};

/// What only a cluster can assign. `*` is any item.
const ASSIGNED: [&str; 9] = [
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
    "/spec/clusterIP",
    "/spec/clusterIPs",
    "/spec/healthCheckNodePort",
    "/spec/ports/*/nodePort",
    "/status/lastPhaseTransitionTime",
    "/status/conditions/*/lastTransitionTime",
];

/// The first example of each way in which objects differ.
#[derive(Default)]
struct Differences(BTreeMap<String, String>);

impl Differences {
    fn compare(&mut self, sent: &Json, ours: &Json, theirs: &Json, ignored: &[&str]) {
        for change in items(&json!(json_patch::diff(theirs, ours))) {
            let path = change["path"].as_str().unwrap();
            let steps: Vec<_> =
                path.split('/').map(|s| if s.parse::<usize>().is_ok() { "*" } else { s }).collect();
            let is_only_theirs = change["op"] == "remove";
            if !(is_only_theirs && ignored.contains(&steps.join("/").as_str())) {
                let show =
                    |json: &Json| json.pointer(path).map_or("nothing".into(), Json::to_string);
                let detail = format!(
                    "{} {path}: sent {}, we have {}, the server has {}",
                    sent["kind"],
                    show(sent),
                    show(ours),
                    show(theirs)
                );
                self.0.entry(steps[steps.len().saturating_sub(2)..].join("/")).or_insert(detail);
            }
        }
    }

    fn add(&mut self, sent: &Json, detail: impl std::fmt::Display) {
        self.0.insert(sent.to_string(), format!("{sent}: {detail}"));
    }

    #[track_caller]
    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", Vec::from_iter(self.0.into_values()).join("\n"));
    }
}

fn resource_of(object: &Json) -> Resource {
    Resource::new(gvk_of(object), "", Scope::Cluster)
}

fn results(objects: &[Json], flags: &[&str]) -> Vec<Json> {
    let report = check(stream(objects), &[&["--dry-run", "-o", "json"], flags].concat()).json();
    assert_eq!(report["errors"], json!([]));
    assert_eq!(items(&report["results"]).len(), objects.len());
    items(&report["results"]).to_vec()
}

/// Reports end before the validating stage, so this takes an object the rest of the way.
fn as_validated(resource: &Resource, mut object: Json, theirs: &Json, old: Value<'_>) -> Json {
    if old.is_null() {
        resource.mount_token(&mut object);
        for key in ["uid", "creationTimestamp"] {
            object["metadata"][key] = theirs["metadata"][key].clone();
        }
    }
    resource.prepare(&mut object, old);
    let mut names = items(&theirs["spec"]["volumes"]).iter().filter_map(|v| v["name"].as_str());
    let token = names.find(|name| name.starts_with("kube-api-access-")).unwrap_or(TOKEN_VOLUME);
    object.to_string().replace(TOKEN_VOLUME, token).parse().unwrap()
}

/// With `UPDATE_TABLES=1` this is the generator of the table.
#[test]
fn fields_are_what_the_api_server_has() {
    let server = Recorder::start();
    let generated = table::generate(&server, &OpenApi::of(&server));
    let version = server.plane.get("/version").ok()["minor"].as_str().unwrap().to_owned();
    let path = format!(
        "{}/../core/schema/src/built_in/kubernetes-1.{version}.txt",
        env!("CARGO_MANIFEST_DIR")
    );
    if std::env::var_os("UPDATE_TABLES").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    let built_in = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(built_in == generated, "{path} is out of date: run again with UPDATE_TABLES=1");
}

/// `DEFAULTS_SEED` tries other objects.
#[test]
fn generated_objects_are_decoded_and_refused_alike() {
    let server = Recorder::start();
    let open_api = OpenApi::of(&server);
    let seed = std::env::var("DEFAULTS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut generator = Generator::new(&open_api, seed);
    // Nobody can write a ComponentStatus.
    let ways = open_api.ways.iter().filter(|(_, way)| way.kind.kind != "ComponentStatus");
    let mut differences = Differences::default();

    let objects: Vec<_> =
        ways.clone().cycle().take(1500).map(|(n, way)| generator.object(n, way)).collect();
    for (sent, theirs) in objects.iter().zip(server.decode(&objects)) {
        let (resource, mut ours) = (resource_of(sent), sent.clone());
        assert_eq!(resource.normalize(&mut ours), Ok(Vec::new()), "{sent}");
        differences.compare(sent, &ours, &theirs, &["/spec/devices/*/taints/*/timeAdded"]);
        let mut again = ours.clone();
        resource.normalize(&mut again).unwrap();
        differences.compare(&ours, &again, &ours, &[]);
    }

    // Without its names and versions a CRD is an input error, and a Scale has no route of its own.
    let ways = ways.filter(|(_, way)| {
        !["CustomResourceDefinition", "Scale", "Eviction"].contains(&way.kind.kind.as_str())
    });
    let mut suspects: Vec<_> =
        ways.cycle().take(600).map(|(n, way)| generator.suspect(n, way)).collect();
    suspects.retain_mut(|object| {
        let metadata = object.as_object_mut().unwrap().entry("metadata").or_insert(json!({}));
        metadata
            .as_object_mut()
            .is_some_and(|metadata| metadata.insert("name".into(), "a".into()).is_none())
    });
    let mut refused = 0;
    for (sent, result) in suspects.iter().zip(results(&suspects, &["--operation=CREATE"])) {
        let answer = server.create(sent, "dryRun=All&fieldValidation=Strict");
        let is_refused =
            answer.body["message"].as_str().is_some_and(|m| m.contains("cannot be handled as"));
        refused += usize::from(is_refused);
        let faults = resource_of(sent).schema.unwrap().faults(Document::from(sent).root());
        // What can be decoded may be invalid still.
        let is_denied = result["violations"][0]["rule"] == "field-validation";
        if is_refused == faults.is_empty() || if is_denied { answer.is_ok() } else { is_refused } {
            differences.add(sent, format!("{} against {}", result["violations"], answer.body));
        }
    }
    differences.assert_none();
    assert!((300..570).contains(&refused), "{refused}");
}

#[test]
fn listed_objects_are_what_dry_runs_give() {
    let server = Recorder::start();
    let mut differences = Differences::default();
    creates(&server, &mut differences);
    applies(&server, &mut differences);
    custom_resources(&server, &mut differences);
    differences.assert_none();
}

fn creates(server: &Recorder, differences: &mut Differences) {
    let objects = documents(include_str!("defaults/creates.yaml"));
    for (sent, result) in objects.iter().zip(results(&objects, &["--operation=CREATE"])) {
        let theirs = server.create(sent, "dryRun=All&fieldValidation=Strict").ok();
        assert_eq!(result["violations"], json!([]), "{sent}");
        let ours =
            as_validated(&resource_of(sent), result["object"].clone(), &theirs, Value::null());
        differences.compare(sent, &ours, &theirs, &ASSIGNED);
    }
}

fn applies(server: &Recorder, differences: &mut Differences) {
    let cases = documents(include_str!("defaults/applies.yaml"));
    let manifests = |key: &str| {
        let whole = cases.iter().map(|case| {
            let mut manifest = case["both"].clone();
            json_patch::merge(&mut manifest, &case[key]);
            manifest
        });
        whole.collect::<Vec<_>>()
    };
    let apply = |manifests: &[Json], flag| {
        let applied =
            server.plane.kubectl(&["apply", "-f", "-", "-o", "json", flag], &stream(manifests));
        items(&applied.succeeded().json()["items"]).to_vec()
    };
    let mut stored = apply(&manifests("first"), "--dry-run=none");
    for (object, case) in
        stored.iter_mut().zip(&cases).filter(|(_, case)| case["meanwhile"].is_array())
    {
        let edits: json_patch::Patch = serde_json::from_value(case["meanwhile"].clone()).unwrap();
        json_patch::patch(object, &edits).unwrap();
        let path =
            format!("{}/{}", server.route(object).1, object["metadata"]["name"].as_str().unwrap());
        *object = server.plane.send("admin", Method::PUT, &path, object).ok();
        object["metadata"].as_object_mut().unwrap().remove("managedFields");
    }
    let old = write(server.plane.folder.path(), "old.json", stream(&stored));
    let next = manifests("next");
    let both = results(&next, &["--old", &old]).into_iter().zip(apply(&next, "--dry-run=server"));
    for ((result, mut theirs), (sent, old)) in both.zip(next.iter().zip(&stored)) {
        let old = Document::from(old);
        let mut ours =
            as_validated(&resource_of(sent), result["object"].clone(), &theirs, old.root());
        // kubectl's record is the same JSON, spelled otherwise.
        for object in [&mut ours, &mut theirs] {
            *object.pointer_mut(ASSIGNED[2]).unwrap() = Json::Null;
        }
        differences.compare(sent, &ours, &theirs, &[]);
    }
}

fn custom_resources(server: &Recorder, differences: &mut Differences) {
    let [crd, specs] = &documents(include_str!("defaults/custom.yaml"))[..] else { panic!() };
    server.create(crd, "").ok();
    eventually("the CRD is served", || server.plane.get("/apis/farm.example/v1/barns").is_ok());
    let resource = resources_of_crd(Document::from(crd).root()).unwrap().remove(0);
    let barn = |(spec, number): (&Json, u32)| {
        let metadata = json!({"name": format!("b{number}"), "labels": {}});
        json!({"apiVersion": "farm.example/v1", "kind": "Barn", "metadata": metadata, "spec": spec, "status": {"mood": "bad"}})
    };
    let valid = items(&specs["valid"]);
    let objects: Vec<_> = valid.iter().chain(items(&specs["invalid"])).zip(0..).map(barn).collect();
    let inventory = write(server.plane.folder.path(), "crd.json", crd.to_string());
    let results = results(&objects, &["--operation=CREATE", "--inventory", &inventory]);
    for (index, (sent, result)) in objects.iter().zip(results).enumerate() {
        let answer = server.create(sent, "dryRun=All&fieldValidation=Strict");
        let field = result["violations"][0]["field"].as_str().unwrap_or("no field");
        let is_valid = index < valid.len();
        if [answer.is_ok(), result["allowed"] == true] != [is_valid; 2]
            || !(is_valid || answer.body["message"].as_str().unwrap().contains(field))
        {
            differences
                .add(&sent["spec"], format!("{} against {}", result["violations"], answer.body));
        } else if is_valid {
            let ours =
                as_validated(&resource, result["object"].clone(), &answer.body, Value::null());
            differences.compare(sent, &ours, &answer.body, &ASSIGNED);
        }
    }
}
