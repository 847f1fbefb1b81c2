//! Damages valid manifests, one field at a time, and compares the verdicts of `check` with those of
//! an API server. `VALIDATION_COUNT` and `VALIDATION_SEED` make a longer run, or another one.

mod damage;

use std::collections::{BTreeMap, HashSet};

use portcullis_schema::{Discovery, Gvk, Scope};
use rand::prelude::*;
use reqwest::{Method, Version};
use serde_json::Value as Json;

use super::control_plane::{Answer, ControlPlane, MUTATING_POLICIES};
use crate::support::case::items;
use crate::support::*;
use damage::{Damage, places};

const MANIFESTS: [&str; 5] = [
    include_str!("validation/configuration.yaml"),
    include_str!("validation/extensions.yaml"),
    include_str!("validation/networking.yaml"),
    include_str!("validation/pods.yaml"),
    include_str!("validation/workloads.yaml"),
];
/// What the Pods refer to, and admission plugins look up.
const INVENTORY: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: till}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 9, preemptionPolicy: Never}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: a, overhead: {podFixed: {cpu: 10m, memory: 16Mi}}}
";
const DRY_RUN: &str = "?dryRun=All&fieldValidation=Strict";
/// Added to the number of a manifest's fields, so that small kinds are damaged often enough too.
const LEAST_WEIGHT: usize = 20;

struct Damaged {
    object: Json,
    /// The kind, and the field that was changed.
    what: String,
}

#[derive(Default)]
struct Tally {
    admitted: usize,
    refused: usize,
    /// Of the refused, those that the server could not even decode.
    malformed: usize,
    /// The server's handler crashes on some broken CRDs, which is no verdict.
    unanswered: usize,
    wrongly_denied: Vec<String>,
    missed: Vec<String>,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

#[test]
fn check_denies_what_an_api_server_refuses_and_nothing_else() {
    let (seed, count) = (setting("VALIDATION_SEED", 1), setting("VALIDATION_COUNT", 3000));
    let count = usize::try_from(count).unwrap();
    let flags = format!("{MUTATING_POLICIES} --allow-privileged");
    let plane = ControlPlane::with_flags(Version::HTTP_11, &flags);
    for name in ["default", "kube-public"] {
        eventually("the namespace exists", || {
            plane.get(&format!("/api/v1/namespaces/{name}")).is_ok()
        });
    }
    store(&plane, &documents(INVENTORY));
    let inventory = write(plane.folder.path(), "inventory.yaml", INVENTORY);
    let manifests = Vec::from_iter(MANIFESTS.into_iter().flat_map(documents));
    let (mut damage, mut tally) = (Damage::new(&manifests, seed), Tally::default());

    let create =
        |object: &Json| plane.send("admin", Method::POST, &(collection(object) + DRY_RUN), object);
    manifests.iter().for_each(|manifest| drop(create(manifest).ok()));
    check(stream(&manifests), &["--dry-run", "--inventory", &inventory]).succeeded();
    let home = |object: &Json| object["metadata"]["namespace"].clone();
    let creates =
        damaged(&mut damage, &manifests, count - count / 4, |old, new| home(old) == home(new));
    tally.compare(&creates, &["--operation=CREATE", "--inventory", &inventory], create);

    let stored = store(&plane, &manifests);
    let identity =
        |object: &Json| ["namespace", "name", "uid"].map(|key| object["metadata"][key].clone());
    let updates =
        damaged(&mut damage, &stored, count / 4, |old, new| identity(old) == identity(new));
    let old = write(plane.folder.path(), "old.json", stream(&stored));
    let update =
        |object: &Json| plane.send("admin", Method::PUT, &(path(object) + DRY_RUN), object);
    tally.compare(
        &updates,
        &["--operation=UPDATE", "--old", &old, "--inventory", &inventory],
        update,
    );

    let Tally { admitted, refused, malformed, unanswered, wrongly_denied, missed } = tally;
    let denied = refused - missed.len();
    println!("{}", missed.join("\n"));
    println!(
        "seed {seed}: {} creates and {} updates, {unanswered} of them without an answer\n\
         the server admits {admitted}, and we deny {} of those\n\
         the server refuses {refused}, {malformed} of them in decoding, and we deny {denied} of those",
        creates.len(),
        updates.len(),
        wrongly_denied.len(),
    );
    assert!(wrongly_denied.is_empty(), "{}", wrongly_denied.join("\n"));
    assert!(denied * 100 >= refused * 99, "we deny only {denied} of {refused}");
    assert!(
        admitted.min(refused) > count / 4 && unanswered < count / 100,
        "the run says too little"
    );
}

fn collection(object: &Json) -> String {
    static KINDS: std::sync::LazyLock<Discovery> = std::sync::LazyLock::new(Discovery::kubernetes);
    let text = |key: &str| object[key].as_str().unwrap();
    let gvk = Gvk::parse(text("apiVersion"), text("kind")).unwrap();
    let resource = KINDS.find(&gvk).unwrap();
    let namespace = match resource.scope {
        Scope::Namespaced => {
            format!("/namespaces/{}", object["metadata"]["namespace"].as_str().unwrap_or("default"))
        }
        Scope::Cluster => String::new(),
    };
    let root = if gvk.group.is_empty() { "api" } else { "apis" };
    format!("/{root}/{}{namespace}/{}", gvk.api_version(), resource.plural)
}

fn path(object: &Json) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

/// All but the CRD with a conversion webhook, which the server would call.
fn store(plane: &ControlPlane, manifests: &[Json]) -> Vec<Json> {
    let kept = manifests.iter().filter(|each| each["spec"]["conversion"]["webhook"].is_null());
    let stored = kept.map(|manifest| {
        let mut object = plane.send("admin", Method::POST, &collection(manifest), manifest).ok();
        // The server writes a CRD's status by itself.
        eventually("the CRD is established", || {
            object = plane.get(&path(manifest)).ok();
            let mut conditions = items(&object["status"]["conditions"]).iter();
            object["kind"] != "CustomResourceDefinition"
                || conditions.any(|each| each["type"] == "Established" && each["status"] == "True")
        });
        object["metadata"].as_object_mut().unwrap().remove("managedFields");
        object
    });
    stored.collect()
}

/// Objects that differ from each other, and from all of `valid`.
fn damaged(
    damage: &mut Damage,
    valid: &[Json],
    count: usize,
    can_send: impl Fn(&Json, &Json) -> bool,
) -> Vec<Damaged> {
    let fields = Vec::from_iter(valid.iter().map(|object| (object, places(object))));
    let mut seen: HashSet<_> = valid.iter().map(Json::to_string).collect();
    let attempts = (0..count * 20).filter_map(|_| {
        let (before, places) = fields
            .choose_weighted(&mut damage.random, |(_, places)| places.len() + LEAST_WEIGHT)
            .unwrap();
        let place = places.choose(&mut damage.random).unwrap();
        let object = damage.apply(before, place);
        let now = object.pointer(&place.0).map_or("nothing".into(), Json::to_string);
        let what = format!("{} {} = {now:.200}", before["kind"], place.0);
        (can_send(before, &object) && seen.insert(object.to_string()))
            .then_some(Damaged { object, what })
    });
    attempts.take(count).collect()
}

/// What `check` has against each object, by its line. An input error counts, since it fails a run too.
fn denials(batch: &[Damaged], flags: &[&str]) -> BTreeMap<usize, String> {
    let objects = Vec::from_iter(batch.iter().map(|each| each.object.clone()));
    let report = check(stream(&objects), &[&["--dry-run", "-o", "json"], flags].concat()).json();
    let (results, errors) = (items(&report["results"]), items(&report["errors"]));
    let line = |entry: &Json| usize::try_from(entry["line"].as_u64().unwrap()).unwrap();
    assert_eq!(
        HashSet::<usize>::from_iter(results.iter().chain(errors).map(line)).len(),
        batch.len()
    );
    let denied = results.iter().filter(|result| result["allowed"] == false);
    let denied =
        denied.map(|result| (line(result), result["violations"][0]["message"].to_string()));
    denied.chain(errors.iter().map(|error| (line(error), error["message"].to_string()))).collect()
}

impl Tally {
    fn compare(&mut self, all: &[Damaged], flags: &[&str], ask: impl Fn(&Json) -> Answer) {
        for batch in all.chunks(1000) {
            let ours = denials(batch, flags);
            for (Damaged { object, what }, line) in batch.iter().zip(1..) {
                let (answer, denial) = (ask(object), ours.get(&line));
                // A name that is taken is found out only after validation.
                if answer.is_ok() || answer.body["reason"] == "AlreadyExists" {
                    self.admitted += 1;
                    self.wrongly_denied.extend(denial.map(|denial| format!("{what}: {denial}")));
                } else if answer.status == 0 {
                    self.unanswered += 1;
                } else {
                    let reason = answer.body["message"].to_string();
                    self.refused += 1;
                    self.malformed += usize::from(answer.status == 400);
                    self.missed
                        .extend(denial.is_none().then(|| format!("missed {what}: {reason:.300}")));
                }
            }
        }
    }
}
