use std::time::SystemTime;

use portcullis_admission::{Correction, Inventory, PolicySet, Snapshot};
use portcullis_gatekeeper::{Settings, crds};
use portcullis_schema::Discovery;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use crate::support::*;

const PARAMETERS: &str =
    "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/parameters";

fn stored(object: Json) -> Json {
    with(with(object, "/metadata/uid", json!("u1")), "/metadata/generation", json!(1))
}

/// Settles a cluster that has Gatekeeper's own CRDs too.
fn settle(objects: &mut Vec<Json>) -> usize {
    let mut all = [crds(), std::mem::take(objects)].concat();
    let writes = settle_alone(&mut all);
    *objects = all.split_off(crds().len());
    writes
}

/// Carries out plans until there is nothing to do, and counts the writes.
fn settle_alone(objects: &mut Vec<Json>) -> usize {
    let library = library(Settings::default());
    let mut writes = 0;
    for _ in 0..4 {
        let policies =
            objects.iter().map(parsed).filter(|object| library.owns(&object.gvk)).collect();
        let controller =
            library.controllers(&library.load(policies, &Discovery::default()).standings).remove(0);
        let mut inventory = Inventory::new(&PolicySet::default(), Discovery::default());
        objects
            .iter()
            .map(parsed)
            .for_each(|object| inventory.insert(object.identity(), object.document));
        let plan =
            controller.plan(&Snapshot { inventory, deleted: [].into(), now: SystemTime::now() });
        if plan.corrections.is_empty() {
            return writes;
        }
        for (target, correction) in plan.corrections {
            assert!(
                controller.writes().iter().any(|resource| resource.gvk.group_kind() == target.kind)
            );
            writes += 1;
            match (
                objects.iter_mut().find(|object| parsed(object).identity() == target),
                correction,
            ) {
                (None, Correction::Create(new)) => objects.push(new),
                (Some(old), Correction::Replace(new) | Correction::ReplaceStatus(new)) => {
                    *old = new
                }
                other => panic!("{other:?}"),
            }
        }
    }
    panic!("it never settles");
}

fn with_schema(schema: &Json) -> Json {
    stored(with(showing("1"), "/spec/crd/spec/validation", json!({"openAPIV3Schema": schema})))
}

#[test]
fn a_template_gets_its_crd_and_every_object_its_status() {
    let legacy = with(showing("1"), "/apiVersion", json!("templates.gatekeeper.sh/v1beta1"));
    let mut objects =
        [legacy, constraint(json!({})), assign("m", "spec.a", json!(1))].map(stored).into();
    settle(&mut objects);
    let entry = |uid: &str| json!({"id": "portcullis", uid: "u1", "observedGeneration": 1, "operations": ["webhook"]});
    assert_eq!(objects[0]["status"], json!({"created": true, "byPod": [entry("templateUID")]}));
    assert_eq!(
        objects[1]["status"]["byPod"],
        json!([with(entry("constraintUID"), "/enforced", json!(true))])
    );
    assert_eq!(objects[2]["status"]["byPod"][0]["enforced"], true);
    let crd = &objects[3];
    assert_eq!(crd["metadata"]["name"], "gate.constraints.gatekeeper.sh");
    assert_eq!(crd["metadata"]["ownerReferences"][0]["uid"], "u1");
    assert_eq!(
        crd.pointer(PARAMETERS),
        Some(&json!({"x-kubernetes-preserve-unknown-fields": true}))
    );
    assert_eq!(settle(&mut objects), 0);
}

#[test]
fn a_crd_that_gatekeeper_made_changes_only_with_the_schema_and_only_there() {
    let mut objects = vec![with_schema(&json!({"type": "object"}))];
    settle(&mut objects);
    objects[1]["metadata"]["annotations"] = Json::Null;
    objects[1]["spec"]["names"]["categories"] = json!(["theirs"]);
    assert_eq!(settle(&mut objects), 0);

    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    objects[0]["spec"] = with_schema(&schema)["spec"].take();
    assert_eq!(settle(&mut objects), 1);
    assert_eq!(objects[1].pointer(PARAMETERS), Some(&schema));
    assert_eq!(objects[1]["spec"]["names"]["categories"], json!(["theirs"]));
}

#[test]
fn a_crd_of_an_earlier_release_gets_the_column_of_violations() {
    let mut objects = vec![with_schema(&json!({"type": "object"}))];
    settle(&mut objects);
    let current = objects[1].clone();
    objects[1]["metadata"]["annotations"]["portcullis.dev/template-digest"] = "old".into();
    for version in objects[1]["spec"]["versions"].as_array_mut().unwrap() {
        let column = version["additionalPrinterColumns"].as_array_mut().unwrap().remove(1);
        assert_eq!(column["jsonPath"], ".status.totalViolations");
    }
    assert_eq!((settle(&mut objects), &objects[1]), (1, &current));
}

#[test]
fn gatekeepers_own_crds_are_made_and_renewed_unless_they_are_anothers() {
    let mut objects = Vec::new();
    settle_alone(&mut objects);
    assert_eq!(objects, crds());
    for outdated in &mut objects[..2] {
        outdated["spec"]["versions"] = json!([]);
        outdated["metadata"]["annotations"]["portcullis.dev/template-digest"] = "old".into();
    }
    objects[1]["metadata"] = json!({"name": objects[1]["metadata"]["name"]});
    assert_eq!(settle_alone(&mut objects), 1);
    assert_eq!((&objects[0], &objects[1]["spec"]["versions"]), (&crds()[0], &json!([])));
}

#[test]
fn faults_show_in_status_and_make_no_crd() {
    let rivals = [assign("a", "spec.a.b", json!(1)), assign("b", "spec.a[k: v].b", json!(1))];
    let mut objects: Vec<_> =
        [rego("deny { true }")].into_iter().chain(rivals).map(stored).collect();
    settle(&mut objects);
    assert_eq!(objects.len(), 3);
    let message = "spec.targets[0].rego: has no rule named `violation`";
    assert_eq!(
        objects[0]["status"]["byPod"][0]["errors"],
        json!([{"code": "ingest_error", "message": message}])
    );
    let entry = &objects[1]["status"]["byPod"][0];
    assert_eq!(
        (&entry["enforced"], &entry["errors"][0]["type"]),
        (&json!(false), &json!("ErrConflictingSchema"))
    );
}

#[test]
fn status_that_gatekeeper_keeps_current_is_left_to_it() {
    let status = json!({"totalViolations": 3, "byPod": [{"id": "gatekeeper-audit", "observedGeneration": 1}]});
    let mut objects = vec![with(stored(assign("m", "spec.a", json!(1))), "/status", status)];
    assert_eq!(settle(&mut objects), 0);
    objects[0]["metadata"]["generation"] = 2.into();
    assert_eq!(settle(&mut objects), 1);
    let status = &objects[0]["status"];
    assert_eq!(
        (&status["totalViolations"], &status["byPod"][0]["id"]),
        (&json!(3), &json!("portcullis"))
    );
}

#[test]
fn the_crds_have_gatekeepers_names_and_structural_schemas() {
    let names = crds()
        .iter()
        .map(|crd| crd["metadata"]["name"].as_str().unwrap().replace(".gatekeeper.sh", ""))
        .collect::<Vec<_>>();
    assert_eq!(
        names.join(" "),
        "constrainttemplates.templates configs.config syncsets.syncset expansiontemplate.expansion \
         assign.mutations assignimage.mutations assignmetadata.mutations modifyset.mutations providers.externaldata"
    );
    for crd in crds().iter().map(Document::from) {
        for version in crd.root().at(&["spec", "versions"]).items() {
            portcullis_schema::Schema::from_open_api(version.at(&["schema", "openAPIV3Schema"]))
                .unwrap();
        }
    }
}

#[test]
fn only_gatekeepers_crds_are_held_whole() {
    let mut objects = vec![stored(showing("1"))];
    settle(&mut objects);
    let controller = library(Settings::default()).controllers(&Default::default()).remove(0);
    let trimmed = |mut object: Json| {
        controller.trim(&parsed(&object).gvk.group_kind(), &mut object);
        object
    };
    for object in &objects {
        assert_eq!(trimmed(object.clone()), *object);
    }
    let other = trimmed(stored(with(crds().remove(0), "/spec/group", json!("shop.example"))));
    assert_eq!((&other["spec"], &other["metadata"]["uid"]), (&Json::Null, &json!("u1")));
}
