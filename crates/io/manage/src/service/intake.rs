//! From what a caller wrote to the object that is stored.

use portcullis_admission::{PolicyObject, SERVER_METADATA};
use portcullis_engine::BrokenRule;
use portcullis_schema::names::{check_label_key, check_label_value};
use portcullis_value::{Document, quote};
use serde_json::{Value as Json, json};

use crate::{Caller, Code, Collection, Kind, Result, Right, Service, Submitted};

fn check_metadata(kind: Kind, submitted: &Submitted, is_in_cluster: bool) -> Result<()> {
    let metadata = submitted.root().get("metadata");
    if !metadata.is_null() && !metadata.is_map() {
        return Err(submitted.refuse(&["metadata"], "must be a map"));
    }
    for (key, value) in metadata.entries().filter(|(_, value)| !value.is_null()) {
        let problem = match key {
            "name" | "uid" | "resourceVersion" if value.as_str().is_none() => "must be a string",
            "labels" | "annotations" if !value.is_map() => "must be a map",
            "name" | "labels" | "annotations" => continue,
            "finalizers" | "ownerReferences" if is_in_cluster => continue,
            "finalizers" | "ownerReferences" => "needs a cluster",
            "namespace" if kind.is_namespaced() => continue,
            "namespace" => "must not be set: the kind is cluster-scoped",
            "generateName" => "is not supported; give a name",
            // An object that was read may be sent back as it is.
            _ if SERVER_METADATA.contains(&key) => continue,
            _ => "is an unknown field",
        };
        return Err(submitted.refuse(&["metadata", key], problem));
    }
    for map in ["labels", "annotations"] {
        for (key, value) in metadata.get(map).entries() {
            let checked = match (value.as_str(), map) {
                (None, _) => Err("must be a string"),
                (Some(text), "labels") => check_label_key(key).and(check_label_value(text)),
                (Some(_), _) => check_label_key(&key.to_lowercase()),
            };
            checked.map_err(|problem| submitted.refuse(&["metadata", map, key], problem))?;
        }
    }
    Ok(())
}

impl Service {
    /// Fills in what the path says and the schema's defaults, and leaves out what a server sets.
    pub(super) fn take_in(
        &self,
        collection: &Collection,
        name: Option<&str>,
        submitted: &Submitted,
        is_in_cluster: bool,
    ) -> Result<Json> {
        let (gvk, root) = (collection.kind.gvk(), submitted.root());
        check_metadata(collection.kind, submitted, is_in_cluster)?;
        if !root.get("spec").is_map() {
            return Err(submitted.refuse(&["spec"], "must be a map"));
        }
        let fields = root.entries().filter(|(key, _)| !matches!(*key, "status" | "metadata"));
        let mut object: Json = fields.map(|(key, value)| (key, value.to_json())).collect();
        object["metadata"] = (root.get("metadata").entries())
            .filter(|(key, value)| !SERVER_METADATA.contains(key) && !value.is_null())
            .map(|(key, value)| (key, value.to_json()))
            .collect();

        let api_version = gvk.api_version();
        let (namespace, name) = name.map(|id| collection.kind.split_id(id)).unzip();
        let namespace = namespace.filter(|namespace| !namespace.is_empty());
        let implied: [(&[&str], _); 5] = [
            (&["apiVersion"], Some(&*api_version)),
            (&["kind"], Some(&*gvk.kind)),
            (&["metadata", "name"], name),
            (&["metadata", "namespace"], namespace.or(collection.namespace.as_deref())),
            (&["spec", "policy"], collection.policy.as_deref()),
        ];
        for (field, wanted) in implied {
            let Some(wanted) = wanted else { continue };
            if root.at(field).present().is_some_and(|given| given.as_str() != Some(wanted)) {
                return Err(submitted.refuse(field, format!("must be {} here", quote(wanted))));
            }
            *field.iter().fold(&mut object, |parent, key| &mut parent[*key]) = json!(wanted);
        }

        let schema = self.knowledge().schema(collection.kind);
        let properties = schema["properties"]["spec"]["properties"].as_object();
        for (key, property) in properties.into_iter().flatten() {
            if let Some(default) = property.get("default")
                && root.at(&["spec", key]).is_null()
            {
                object["spec"][key] = default.clone();
            }
        }
        Ok(object)
    }

    /// Refuses an object that would not load beside those in force and the `earlier` ones of the same
    /// change, or would break a rule.
    pub(super) async fn check(
        &self,
        caller: &Caller,
        collection: &Collection,
        object: &Json,
        submitted: &Submitted,
        earlier: &[PolicyObject],
    ) -> Result<()> {
        let earlier = earlier.to_vec();
        let (snapshot, library) =
            (self.config.policies.present(), self.config.engine.library.clone());
        let object =
            PolicyObject { gvk: collection.kind.gvk(), document: Document::from(object).into() };
        let check = move || {
            let mut stored = snapshot.edition.objects.clone();
            stored.extend(earlier);
            let faults = library.check(&object, &stored, &snapshot.discovery).0.faults;
            if !faults.is_empty() {
                return (faults, None);
            }
            let broken = BrokenRule::by(&object, &stored, &library, &snapshot.discovery);
            (faults, broken.into_iter().next())
        };
        // Changes go one at a time, and do not wait for evaluations.
        let (faults, broken) = tokio::task::spawn_blocking(check).await?;
        if !faults.is_empty() {
            return Err(submitted.refuse_all(&faults));
        }
        let Some(BrokenRule { rule, problem, .. }) = broken else { return Ok(()) };
        let broken = match caller.may(&Right::own("list", Kind::Rule, "")).await? {
            true => format!("the Rule {} ({problem})", quote(&rule)),
            false => "a rule".into(),
        };
        Err(Code::InUse.because(format!("this would break {broken}; change or disable that first")))
    }
}
