//! Rules and formats in CRDs: `check` has to give the API server's verdict on the CRDs, and on
//! creates and updates of their objects.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::control_plane::{Answer, ControlPlane, collection, crd, path};
use crate::support::case::items;
use crate::support::*;

const API_VERSION: &str = "rules.example/v1";

fn table(name: &str) -> Json {
    let file = format!("{}/tests/e2e/cluster/crd_rules/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    documents(&std::fs::read_to_string(file).unwrap()).remove(0)
}

fn definition(schema: &Json) -> Json {
    let mut crd = crd([API_VERSION, "Sample", "samples", "Namespaced"]);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema.clone();
    crd
}

fn with_spec(spec: &Json) -> Json {
    json!({"type": "object", "properties": {"spec": spec}})
}

fn sample(name: &str, field: &str, value: &Json) -> Json {
    let metadata = json!({"name": name, "namespace": "default"});
    json!({"apiVersion": API_VERSION, "kind": "Sample", "metadata": metadata, "spec": {field: value}})
}

/// The messages of the violations of each object.
fn offline(objects: &[Json], flags: &[&str]) -> Vec<String> {
    let run = check(stream(objects), &[&["-o", "json"], flags].concat());
    assert!(run.code < 2, "{}", run.stderr);
    let said = |result: &Json| {
        let violations = items(&result["violations"]).iter();
        violations.map(|violation| format!("{} ", violation["message"])).collect()
    };
    let said: Vec<_> = items(&run.json()["results"]).iter().map(said).collect();
    assert_eq!(said.len(), objects.len());
    said
}

/// The tables give every rule a message that begins with `broken_`.
fn broken_rules(message: &str) -> BTreeSet<&str> {
    let words = message.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("broken_")).collect()
}

fn refusal(answer: &Answer) -> &str {
    assert!(answer.is_ok() || answer.status == 422, "{answer:?}");
    answer.body["message"].as_str().unwrap_or("")
}

/// One write, with what the API server said to it.
struct Write {
    old: Option<Json>,
    object: Json,
    refusal: String,
}

fn differences(writes: &[Write], flags: &[&str]) -> Vec<String> {
    let objects: Vec<_> = writes.iter().map(|write| write.object.clone()).collect();
    let differs = |(Write { old, object, refusal }, ours): (&Write, String)| {
        let is_same =
            refusal.is_empty() == ours.is_empty() && broken_rules(refusal) == broken_rules(&ours);
        let old = old.as_ref().map_or(&Json::Null, |old| &old["spec"]);
        (!is_same)
            .then(|| format!("{old} to {}\n  server: {refusal}\n  check: {ours}", object["spec"]))
    };
    writes.iter().zip(offline(&objects, flags)).filter_map(differs).collect()
}

#[test]
fn custom_resources_get_the_verdicts_of_the_api_server() {
    let (plane, table) = (ControlPlane::start(), table("objects"));
    let mut schema = table["root"].clone();
    let mut subjects = table["rules"].as_object().unwrap().clone();
    for (format, values) in table["formats"].as_object().unwrap() {
        let schema = json!({"type": "string", "format": format});
        subjects.insert(format!("as-{format}"), json!({"schema": schema, "values": values}));
    }
    for (field, subject) in &subjects {
        schema["properties"]["spec"]["properties"][field] = subject["schema"].clone();
    }

    // Every value is stored before there are rules, so that updates can begin from invalid ones.
    let open = crd([API_VERSION, "Sample", "samples", "Namespaced"]);
    plane.create(&open).ok();
    plane.wait_until_served(API_VERSION, "samples");
    let mut stored = Vec::new();
    for (field, subject) in table["rules"].as_object().unwrap() {
        for value in items(&subject["values"]) {
            stored.push((
                field,
                plane.create(&sample(&format!("s{}", stored.len()), field, value)).ok(),
            ));
        }
    }
    let versions = json!({"spec": {"versions": definition(&schema)["spec"]["versions"]}});
    plane.patch(&path(&open), &versions).ok();
    eventually("the rules are in force", || {
        !plane.dry_run(&sample("x", "root", &json!(1))).is_ok()
    });

    let (mut creates, mut updates) = (Vec::new(), Vec::new());
    for (field, subject) in &subjects {
        for value in items(&subject["values"]).iter().chain(items(&subject["creates"])) {
            let object = sample(&format!("c{}", creates.len()), field, value);
            creates.push(Write {
                old: None,
                refusal: refusal(&plane.dry_run(&object)).into(),
                object,
            });
            for (_, old) in stored.iter().filter(|(of, _)| *of == field) {
                let mut object = old.clone();
                object["spec"][field] = value.clone();
                let url = format!("{}?dryRun=All", path(old));
                let refusal = refusal(&plane.send("admin", Method::PUT, &url, &object)).into();
                let name = format!("u{}", updates.len());
                let old = Some(sample(&name, field, &old["spec"][field]));
                updates.push(Write { old, object: sample(&name, field, value), refusal });
            }
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let inventory = write(folder.path(), "crd.json", definition(&schema).to_string());
    let olds: Vec<_> = updates.iter().flat_map(|write| write.old.clone()).collect();
    let old = write(folder.path(), "old.json", stream(&olds));
    let mut found = differences(&creates, &["--inventory", &inventory, "--operation", "CREATE"]);
    found.extend(differences(
        &updates,
        &["--inventory", &inventory, "--operation", "UPDATE", "--old", &old],
    ));
    for (writes, name) in [(&creates, "creates"), (&updates, "updates")] {
        let refused = writes.iter().filter(|write| !write.refusal.is_empty()).count();
        println!("{} {name}, of which the server refused {refused}", writes.len());
        assert!(refused > 0 && refused < writes.len());
    }
    assert!(found.is_empty(), "{} differ:\n{}", found.len(), found.join("\n"));
}

/// What the API server and `check` say to the CRD of each schema.
fn verdicts(schemas: &[Json]) -> Vec<(String, String)> {
    let plane = ControlPlane::start();
    let named = |(index, schema)| {
        let mut crd = definition(schema);
        crd["spec"]["group"] = json!(format!("g{index}.example"));
        crd["metadata"]["name"] = json!(format!("samples.g{index}.example"));
        crd
    };
    let crds: Vec<_> = schemas.iter().enumerate().map(named).collect();
    let ask = |crd: &Json| {
        let url = format!("{}?dryRun=All", collection(crd));
        refusal(&plane.send("admin", Method::POST, &url, crd)).to_owned()
    };
    crds.iter().map(ask).zip(offline(&crds, &["--operation", "CREATE"])).collect()
}

#[test]
fn a_crd_is_refused_for_its_rules_as_by_the_api_server() {
    let table = table("definitions");
    let cases = items(&table["definitions"]);
    let schema = |case: &Json| case.get("spec").map_or_else(|| case["root"].clone(), with_spec);
    let mut found = Vec::new();
    for (case, (server, ours)) in
        cases.iter().zip(verdicts(&Vec::from_iter(cases.iter().map(schema))))
    {
        let is_expected = match case["refused"].as_str() {
            Some(reason) => !server.is_empty() && ours.contains(reason),
            None => server.is_empty() && ours.is_empty(),
        };
        found
            .extend((!is_expected).then(|| format!("{case}\n  server: {server}\n  check: {ours}")));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Each rule is tried with bounds that double, so an estimate that is too high would show.
#[test]
fn no_crd_is_refused_for_a_cost_that_the_api_server_allows() {
    let (table, mut schemas) = (table("costs"), Vec::new());
    let rules = items(&table["estimated"]).iter().chain(items(&table["underestimated"]));
    for rule in rules {
        for bound in (3..=16).map(|power| 1 << power) {
            let fields = table["fields"].to_string().replace("\"BOUND\"", &bound.to_string());
            let item = json!({
                "type": "object", "x-kubernetes-validations": [{"rule": rule}],
                "properties": serde_json::from_str::<Json>(&fields).unwrap(),
            });
            schemas.push(with_spec(&json!({"type": "array", "maxItems": bound, "items": item})));
        }
    }
    let (mut found, mut refused, mut missed) = (Vec::new(), 0, 0);
    for (schema, (server, ours)) in schemas.iter().zip(verdicts(&schemas)) {
        let spec = &schema["properties"]["spec"];
        let rule = &spec["items"]["x-kubernetes-validations"][0]["rule"];
        assert!(
            [&server, &ours].iter().all(|it| it.is_empty() || it.contains("cost")),
            "{server}{ours}"
        );
        let is_missed = !server.is_empty() && ours.is_empty();
        (refused, missed) =
            (refused + usize::from(!server.is_empty()), missed + usize::from(is_missed));
        if (server.is_empty() && !ours.is_empty())
            || (is_missed && items(&table["estimated"]).contains(rule))
        {
            found.push(format!(
                "{rule} at {}\n  server: {server}\n  check: {ours}",
                spec["maxItems"]
            ));
        }
    }
    println!(
        "{} CRDs, of which the server refused {refused}, and check {}",
        schemas.len(),
        refused - missed
    );
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn with_a_cluster_a_stored_resource_is_updated_though_no_policy_judges_it() {
    let plane = ControlPlane::start();
    let mut crd = crate::cluster::control_plane::crd(["farm.example/v1", "Hen", "hens", "Cluster"]);
    let rule = json!({"rule": "self == oldSelf", "message": "a hen keeps her breed"});
    let breed = json!({"type": "string", "maxLength": 20, "x-kubernetes-validations": [rule]});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"breed": breed}});
    plane.create(&crd).ok();
    plane.wait_until_served("farm.example/v1", "hens");
    let hen = |breed| json!({"apiVersion": "farm.example/v1", "kind": "Hen", "metadata": {"name": "a"}, "breed": breed});
    plane.create(&hen("white")).ok();
    let check = |breed| {
        plane.portcullis(&[
            "check",
            "--cluster",
            &write(plane.folder.path(), "hen.json", hen(breed).to_string()),
        ])
    };
    check("white").succeeded();
    check("brown").failed_with(1, "a hen keeps her breed");
}
