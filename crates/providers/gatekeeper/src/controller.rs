//! Keeps Gatekeeper's CRDs, those of constraints, and the status of its objects in step in a cluster.

use portcullis_admission::{
    Controller, Correction, Finding, ObjectName, ObjectRef, Plan, Snapshot, Standing,
};
use portcullis_schema::{GroupKind, Gvk, Resource, Scope, crd_resource};
use portcullis_value::{FieldPath, Value, digest};
use serde_json::{Value as Json, json};

use crate::crds::{CRDS, DIGEST_ANNOTATION, RESOURCES, is_ours};
use crate::kinds::{CONSTRAINT_GROUP, CONSTRAINT_VERSIONS, Kind, Names, is_gatekeeper_group};
use crate::template::crd_of;

/// Our entry in `byPod`. One stands for all replicas, since only the leader writes.
const POD_ID: &str = "portcullis";
const SPEC_FIELDS: &str = "/schema/openAPIV3Schema/properties/spec/properties";

pub(crate) struct Upkeep {
    standings: Vec<Standing>,
}

fn metadata<'a>(object: Value<'a>, key: &str) -> Value<'a> {
    object.get("metadata").get(key)
}

impl Upkeep {
    pub(crate) fn new(standings: Vec<Standing>) -> Self {
        Self { standings }
    }
}

impl Controller for Upkeep {
    fn reads(&self) -> Vec<Resource> {
        self.writes()
    }

    fn writes(&self) -> Vec<Resource> {
        let mut kinds = vec![crd_resource()];
        for gvk in self.standings.iter().map(|standing| &standing.object.gvk) {
            if kinds.iter().any(|resource| resource.gvk.is_same_kind(gvk)) {
                continue;
            } else if gvk.group == CONSTRAINT_GROUP {
                let gvk = Gvk::new(CONSTRAINT_GROUP, CONSTRAINT_VERSIONS[0], &gvk.kind);
                kinds.push(Resource::new(gvk.clone(), &gvk.kind.to_lowercase(), Scope::Cluster));
            } else if uid_key(gvk).is_some() {
                kinds.extend(
                    RESOURCES.iter().find(|resource| resource.gvk.kind == gvk.kind).cloned(),
                );
            }
        }
        kinds
    }

    /// Other CRDs can be large. Gatekeeper's stay whole, since they are written back.
    fn trim(&self, kind: &GroupKind, object: &mut Json) {
        let group = object["spec"]["group"].as_str().unwrap_or_default();
        if crd_resource().gvk.is(kind) && !is_gatekeeper_group(group) {
            let kept = ["name", "uid", "resourceVersion"].into_iter();
            let metadata: Json = kept.map(|key| (key, object["metadata"][key].clone())).collect();
            *object = json!({"metadata": metadata});
        }
    }

    fn plan(&self, snapshot: &Snapshot) -> Plan {
        let mut plan = Plan::default();
        plan.corrections.extend(CRDS.iter().filter_map(|crd| keep_own_crd(crd, snapshot)));
        for standing in &self.standings {
            let (target, loaded) = (standing.object.identity(), standing.object.document.root());
            // An object that has changed since it was loaded gets a controller of its own.
            let is_current = |stored: &Value<'_>| {
                ["uid", "generation"]
                    .iter()
                    .all(|key| metadata(*stored, key) == metadata(loaded, key))
                    && metadata(*stored, "deletionTimestamp").is_null()
            };
            let stored = snapshot.inventory.get(&target).map(|stored| stored.root());
            let Some(stored) = stored.filter(is_current) else { continue };
            if Kind::of(&standing.object.gvk) == Some(Kind::Provider)
                && !providers_have_status(snapshot)
            {
                continue;
            }
            let is_template = Kind::of(&standing.object.gvk) == Some(Kind::Template);
            let created = is_template.then(|| keep_crd(standing, snapshot, &mut plan));
            if let Some(status) = status(standing, stored, created) {
                let mut object = stored.to_json();
                object["status"] = status;
                plan.corrections.push((target, Correction::ReplaceStatus(object)));
            }
        }
        plan
    }
}

/// The CRD of an older Gatekeeper gives them none.
fn providers_have_status(snapshot: &Snapshot) -> bool {
    let Names { plural, group, .. } = Kind::Provider.names();
    let name = ObjectName::new("", &format!("{plural}.{group}"));
    let crd = snapshot.inventory.get(&ObjectRef { kind: crd_resource().gvk.group_kind(), name });
    let has_status = |version: Value<'_>| version.at(&["subresources", "status"]).is_map();
    crd.is_some_and(|crd| crd.root().at(&["spec", "versions"]).items().all(has_status))
}

/// Makes one of Gatekeeper's own CRDs if it is missing, and renews it if we made it. A chart cannot:
/// where it is rendered without a cluster, it would overwrite those of a Gatekeeper.
fn keep_own_crd(wanted: &Json, snapshot: &Snapshot) -> Option<(ObjectRef, Correction)> {
    let name = ObjectName::new("", wanted["metadata"]["name"].as_str()?);
    let target = ObjectRef { kind: crd_resource().gvk.group_kind(), name };
    let Some(stored) = snapshot.inventory.get(&target).map(|crd| crd.root()) else {
        return Some((target, Correction::Create(wanted.clone())));
    };
    let mark = &wanted["metadata"]["annotations"][DIGEST_ANNOTATION];
    let is_outdated = *mark != metadata(stored, "annotations").get(DIGEST_ANNOTATION).text();
    (is_ours(stored) && is_outdated).then(|| {
        let mut crd = stored.to_json();
        crd["spec"] = wanted["spec"].clone();
        for (key, value) in wanted["metadata"]["annotations"].as_object().into_iter().flatten() {
            crd["metadata"]["annotations"][key] = value.clone();
        }
        (target, Correction::Replace(crd))
    })
}

/// Plans the CRD of a template's constraints, and says whether it exists.
fn keep_crd(standing: &Standing, snapshot: &Snapshot, plan: &mut Plan) -> bool {
    let template = &standing.object;
    let name = ObjectName::new("", &format!("{}.{CONSTRAINT_GROUP}", template.name()));
    let target = ObjectRef { kind: crd_resource().gvk.group_kind(), name };
    let stored = snapshot.inventory.get(&target).map(|crd| crd.root());
    if !standing.remarks.faults.is_empty() {
        return stored.is_some();
    }
    let mut wanted = crd_of(&template.gvk, &template.root());
    let mark = digest(&wanted.to_string(), 16);
    let correction = match stored {
        None => {
            // Deleting the template deletes its constraints, as in Gatekeeper.
            wanted["metadata"]["ownerReferences"] = json!([{
                "apiVersion": template.gvk.api_version(), "kind": template.gvk.kind,
                "name": template.name(), "uid": metadata(template.document.root(), "uid").text(),
                "controller": true,
            }]);
            wanted["metadata"]["annotations"] = json!({DIGEST_ANNOTATION: mark});
            Some(Correction::Create(wanted))
        }
        Some(crd) if metadata(crd, "annotations").get(DIGEST_ANNOTATION).text() == mark => None,
        Some(crd) => amended(&crd.to_json(), &wanted).map(|mut crd| {
            crd["metadata"]["annotations"][DIGEST_ANNOTATION] = mark.into();
            Correction::Replace(crd)
        }),
    };
    plan.corrections.extend(correction.map(|correction| (target, correction)));
    stored.is_some()
}

/// A CRD with the parts that a template decides, unless it has them. The rest stays as Gatekeeper,
/// or we, wrote it.
fn amended(stored: &Json, wanted: &Json) -> Option<Json> {
    fn copy(key: &str, from: Option<&Json>, to: Option<&mut Json>) {
        match (from.and_then(|from| from.get(key)), to.and_then(Json::as_object_mut)) {
            (Some(value), Some(fields)) => drop(fields.insert(key.into(), value.clone())),
            (None, Some(fields)) => drop(fields.remove(key)),
            (_, None) => {}
        }
    }
    let mut crd = stored.clone();
    copy("shortNames", wanted.pointer("/spec/names"), crd.pointer_mut("/spec/names"));
    let fields = wanted["spec"]["versions"][0].pointer(SPEC_FIELDS);
    for version in crd.pointer_mut("/spec/versions")?.as_array_mut()? {
        copy("parameters", fields, version.pointer_mut(SPEC_FIELDS));
        // An earlier release had fewer. Gatekeeper's own have this one.
        let columns = version["additionalPrinterColumns"].as_array();
        if columns.is_some_and(|all| all.iter().all(|column| column["name"] != "total-violations"))
        {
            copy("additionalPrinterColumns", Some(&wanted["spec"]["versions"][0]), Some(version));
        }
    }
    (crd != *stored).then_some(crd)
}

/// The key for an object's uid in `byPod`. `None` for the kinds that get no status.
fn uid_key(gvk: &Gvk) -> Option<&'static str> {
    match Kind::of(gvk) {
        Some(Kind::Template | Kind::Expansion) => Some("templateUID"),
        Some(Kind::Provider) => Some("providerUID"),
        Some(kind) => kind.is_mutator().then_some("mutatorUID"),
        None => (gvk.group == CONSTRAINT_GROUP).then_some("constraintUID"),
    }
}

/// The status that an object should have, unless it has it.
fn status(standing: &Standing, stored: Value<'_>, created: Option<bool>) -> Option<Json> {
    let entry = entry(standing, stored)?;
    let old = stored.get("status");
    let is_our_pod = |pod: &Value<'_>| pod.get("id").text() == POD_ID;
    let is_current =
        |pod: &Value<'_>| pod.get("observedGeneration") == metadata(stored, "generation");
    let pods = old.get("byPod").items();
    // A Gatekeeper that is still running would write its own list back, for ever.
    if pods.clone().any(|pod| is_current(&pod) && !is_our_pod(&pod)) {
        return None;
    }
    let mut status = if old.is_map() { old.to_json() } else { json!({}) };
    status["byPod"] = json!([entry]);
    // A missing `created` means false.
    if let Some(created) = created.filter(|created| *created != old.get("created").is_true()) {
        status["created"] = created.into();
    }
    (status != old.to_json()).then_some(status)
}

fn entry(standing: &Standing, stored: Value<'_>) -> Option<Json> {
    let (kind, remarks) = (Kind::of(&standing.object.gvk), &standing.remarks);
    let is_mutator = kind.is_some_and(Kind::is_mutator);
    let mut entry = json!({
        "id": POD_ID,
        uid_key(&standing.object.gvk)?: metadata(stored, "uid").text(),
        "observedGeneration": metadata(stored, "generation").to_json(),
        "operations": [if is_mutator { "mutation-webhook" } else { "webhook" }],
    });
    let location = Some(FieldPath::of(&["spec", "location"]));
    let conflicts = remarks.notices.iter().filter(|notice| is_mutator && notice.field == location);
    let error = |class: &'static str| {
        // Templates and constraints call it a code; the other kinds, a type.
        let key = if kind.is_none_or(|kind| kind == Kind::Template) { "code" } else { "type" };
        move |finding: &Finding| json!({key: class, "message": finding.to_string()})
    };
    let is_provider = kind == Some(Kind::Provider);
    let faults =
        remarks.problems().map(error(if is_provider { "UpsertCache" } else { "ingest_error" }));
    let errors: Vec<_> = faults.chain(conflicts.map(error("ErrConflictingSchema"))).collect();
    if is_mutator || kind.is_none() {
        entry["enforced"] = errors.is_empty().into();
    } else if is_provider {
        entry["active"] = errors.is_empty().into();
    }
    if !errors.is_empty() {
        entry["errors"] = errors.into();
    }
    Some(entry)
}
