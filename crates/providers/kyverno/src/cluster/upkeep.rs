//! Keeps our CRDs and the status of stored policies in step. While a Kyverno is registered it writes nothing.

use std::time::SystemTime;

use portcullis_admission::{
    Controller, Correction, ObjectName, ObjectRef, Plan, Snapshot, Standing,
};
use portcullis_kyverno_common::{Family, Kind};
use portcullis_schema::{GroupKind, Gvk, Resource, Scope, crd_resource};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use super::crds::{self, DIGEST_ANNOTATION};

/// Holds the standings of the objects that the cluster stores.
pub(crate) struct Upkeep(pub(crate) Vec<Standing>);

pub(super) fn webhook_configurations() -> Resource {
    let gvk = Gvk::new("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration");
    Resource::new(gvk, "validatingwebhookconfigurations", Scope::Cluster)
}

fn is_kyvernos(configuration: Value<'_>) -> bool {
    configuration.at(&["metadata", "labels", "webhook.kyverno.io/managed-by"]).text() == "kyverno"
}

fn crd_named(name: &str) -> ObjectRef {
    ObjectRef { kind: crd_resource().gvk.group_kind(), name: ObjectName::new("", name) }
}

impl Controller for Upkeep {
    fn reads(&self) -> Vec<Resource> {
        [self.writes(), self.writes_status(), vec![webhook_configurations()]].concat()
    }

    fn writes(&self) -> Vec<Resource> {
        vec![crd_resource()]
    }

    /// In the versions that they were read in. Kyverno's own exceptions have no status.
    fn writes_status(&self) -> Vec<Resource> {
        let stored = |kind: Kind| {
            let mut all = self.0.iter().map(|standing| &standing.object.gvk);
            let gvk = all.find(|gvk| Kind::in_any_version(gvk) == Some(kind))?;
            Some(Resource { gvk: gvk.clone(), ..kind.resource() })
        };
        Kind::ALL.into_iter().filter(|kind| !kind.is_exception()).filter_map(stored).collect()
    }

    /// Kyverno's own CRDs take megabytes.
    fn trim(&self, kind: &GroupKind, object: &mut Json) {
        let marks = Document::from(json!({"metadata": object["metadata"]}));
        let is_foreign_crd = crd_resource().gvk.is(kind) && !crds::is_ours(marks.root());
        if is_foreign_crd || webhook_configurations().gvk.is(kind) {
            let metadata = marks.root().get("metadata");
            let kept =
                ["name", "uid", "resourceVersion"].map(|key| (key, metadata.get(key).to_json()));
            *object = json!({"metadata": Json::from_iter(kept)});
            if is_kyvernos(marks.root()) {
                object["metadata"]["labels"] = metadata.get("labels").to_json();
            }
        }
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let webhooks =
            snapshot.inventory.stored_objects_of(&webhook_configurations().gvk.group_kind());
        if webhooks.iter().any(|(_, configuration)| is_kyvernos(configuration.root())) {
            return Plan::default();
        }
        let statuses = self.0.iter().filter_map(|standing| keep_status(standing, snapshot));
        Plan {
            corrections: keep_crds(snapshot).into_iter().chain(statuses).collect(),
            ..Plan::default()
        }
    }
}

/// A chart cannot make them: where it is rendered without a cluster, it would overwrite a Kyverno's. Beside
/// any of a Kyverno's we make none, since its next release could not be installed over them.
fn keep_crds(snapshot: &Snapshot) -> Vec<(ObjectRef, Correction)> {
    let mut corrections = Vec::new();
    for wanted in crds::all() {
        let target = crd_named(wanted["metadata"]["name"].as_str().unwrap_or_default());
        let mark = &wanted["metadata"]["annotations"][DIGEST_ANNOTATION];
        match snapshot.inventory.get(&target).map(|crd| crd.root()) {
            None => corrections.push((target, Correction::Create(wanted))),
            Some(stored) if !crds::is_ours(stored) => return Vec::new(),
            Some(stored)
                if *mark == stored.at(&["metadata", "annotations", DIGEST_ANNOTATION]).text() => {}
            Some(stored) => {
                let mut crd = stored.to_json();
                crd["spec"] = wanted["spec"].clone();
                crd["metadata"]["annotations"][DIGEST_ANNOTATION] = mark.clone();
                corrections.push((target, Correction::Replace(crd)));
            }
        }
    }
    corrections
}

fn keep_status(standing: &Standing, snapshot: &Snapshot) -> Option<(ObjectRef, Correction)> {
    let (target, kind) = (standing.object.identity(), Kind::in_any_version(&standing.object.gvk)?);
    let (stored, loaded) =
        (snapshot.inventory.get(&target)?.root(), standing.object.document.root());
    // An object that has changed since it was loaded gets a controller of its own.
    let is_as_loaded = |key| stored.at(&["metadata", key]) == loaded.at(&["metadata", key]);
    (is_as_loaded("uid") && is_as_loaded("generation")).then_some(())?;
    let old = stored.get("status");
    let mut status = if old.is_map() { old.to_json() } else { json!({}) };
    if kind.family() == Some(Family::Cel) {
        let ready = ready(standing, old.get("conditionStatus"), snapshot.now);
        status["conditionStatus"] = json!({
            "ready": ready["status"] == "True", "message": ready["message"], "conditions": [ready],
        });
        // For `kubectl wait`. Kyverno's CRD would drop it.
        let crd = snapshot.inventory.get(&crd_named(&kind.resource().qualified_plural()));
        if crd.is_some_and(|crd| crds::is_ours(crd.root())) {
            status["conditions"] = json!([ready]);
        }
    } else {
        status["conditions"] = json!([ready(standing, old, snapshot.now)]);
    }
    (status != old.to_json()).then(|| {
        let mut object = stored.to_json();
        object["status"] = status;
        (target, Correction::ReplaceStatus(object))
    })
}

/// Argo CD takes a policy for healthy only with exactly the reason and the message that Kyverno gives.
fn ready(standing: &Standing, old: Value<'_>, now: SystemTime) -> Json {
    let state = standing.state(now);
    let (word, reason, message) = match state.is_ready() {
        true => ("True", "Succeeded", "Ready".to_owned()),
        false => ("False", state.as_str(), standing.message(now)),
    };
    let is_same = |condition: &Value<'_>| {
        condition.get("type").text() == "Ready" && condition.get("status").text() == word
    };
    let since = old.get("conditions").items().find(is_same);
    let since = since.and_then(|condition| condition.get("lastTransitionTime").as_str());
    let now = || format!("{:.0}", jiff::Timestamp::try_from(now).unwrap_or_default());
    json!({
        "type": "Ready", "status": word, "reason": reason, "message": message,
        "observedGeneration": standing.object.document.root().at(&["metadata", "generation"]),
        "lastTransitionTime": since.map_or_else(now, str::to_owned),
    })
}
