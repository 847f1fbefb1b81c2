//! The plugins that read other objects. Where those are not known, they do nothing.

use std::sync::{Arc, LazyLock};

use portcullis_value::{Document, FieldPath, Value, quote};
use serde_json::Value as Json;

use super::{classes, is_mirror, limit_range};
use crate::built_in::CONTAINER_LISTS;
use crate::built_in::edit::{Edit, items, text};
use crate::{Gvk, Invalid, Resource};

/// The objects of a cluster that are known. The namespace is empty for a cluster-scoped kind.
pub trait Known {
    fn get(&self, kind: &Resource, namespace: &str, name: &str) -> Option<Arc<Document>>;
    /// In order of name.
    fn list(&self, kind: &Resource, namespace: &str) -> Vec<Arc<Document>>;
}

static KINDS: LazyLock<Vec<Resource>> = LazyLock::new(|| {
    Vec::from_iter(Resource::table(
        "v1 LimitRange limitranges Namespaced
        v1 ServiceAccount serviceaccounts Namespaced
        scheduling.k8s.io/v1 PriorityClass priorityclasses Cluster
        node.k8s.io/v1 RuntimeClass runtimeclasses Cluster
        storage.k8s.io/v1 StorageClass storageclasses Cluster
        networking.k8s.io/v1 IngressClass ingressclasses Cluster",
    ))
});

pub(super) fn invalid(path: FieldPath, problem: String) -> Invalid {
    Invalid { path, problem }
}

/// The plugins as they work in one namespace.
#[derive(Clone, Copy)]
pub struct Plugins<'a> {
    pub known: &'a dyn Known,
    pub namespace: &'a str,
}

impl Plugins<'_> {
    /// Every kind that some plugin reads.
    pub fn kinds() -> &'static [Resource] {
        &KINDS
    }

    pub fn limit_ranges() -> &'static Resource {
        &KINDS[0]
    }

    /// Those that are read for an object of this kind.
    pub fn kinds_read_for(gvk: &Gvk) -> impl Iterator<Item = &'static Resource> + use<> {
        let read: &[_] = match (gvk.group.as_str(), gvk.kind.as_str()) {
            ("", "Pod") => &["LimitRange", "ServiceAccount", "PriorityClass", "RuntimeClass"],
            ("", "PersistentVolumeClaim") => &["LimitRange", "StorageClass"],
            ("networking.k8s.io", "Ingress") => &["IngressClass"],
            _ => &[],
        };
        KINDS.iter().filter(move |kind| read.contains(&kind.gvk.kind.as_str()))
    }

    fn place(&self, kind: &str) -> Option<(&'static Resource, &str)> {
        let resource = KINDS.iter().find(|resource| resource.gvk.kind == kind)?;
        Some((resource, if resource.scope == crate::Scope::Cluster { "" } else { self.namespace }))
    }

    pub(super) fn get(&self, kind: &str, name: &str) -> Option<Arc<Document>> {
        let (resource, namespace) = self.place(kind).filter(|_| !name.is_empty())?;
        self.known.get(resource, namespace, name)
    }

    pub(super) fn list(&self, kind: &str) -> Vec<Arc<Document>> {
        self.place(kind)
            .map(|(kind, namespace)| self.known.list(kind, namespace))
            .unwrap_or_default()
    }

    /// What they add to a new object that has its defaults, and what they refuse on the way.
    /// [`Resource::run_plugins`] comes after this.
    pub fn mutate(&self, gvk: &Gvk, object: &mut Json) -> Vec<Invalid> {
        match (gvk.group.as_str(), gvk.kind.as_str()) {
            ("", "Pod") => {
                limit_range::apply_limit_ranges(&self.list("LimitRange"), object);
                if let Some(account) = self.service_account(object) {
                    let secrets = account.root().get("imagePullSecrets").to_json();
                    object.fill(&["spec", "imagePullSecrets"], secrets);
                }
                let mut refusals = classes::priority(self, object);
                refusals.extend(classes::runtime(self, object));
                return refusals;
            }
            ("", "PersistentVolumeClaim") => classes::default_storage(self, object),
            ("networking.k8s.io", "Ingress") => classes::default_ingress(self, object),
            _ => {}
        }
        Vec::new()
    }

    /// What they refuse in the mutated object. `old` is the stored object of an update, or `null`.
    pub fn validate(&self, gvk: &Gvk, object: Value<'_>, old: Value<'_>) -> Vec<Invalid> {
        let mut refusals = Vec::new();
        match (gvk.group.as_str(), gvk.kind.as_str()) {
            ("", "Pod") if old.is_null() => {
                refusals.extend(limit_range::check_pod(&self.list("LimitRange"), object));
                refusals.extend(classes::check_overhead(self, object));
                refusals.extend(self.check_secrets(object));
            }
            ("", "PersistentVolumeClaim") => {
                if old.at(&["metadata", "deletionTimestamp"]).is_null() {
                    refusals.extend(limit_range::check_claim(&self.list("LimitRange"), object));
                }
                refusals.extend(classes::check_growth(self, object, old));
            }
            _ => {}
        }
        refusals
    }

    fn service_account(&self, pod: &Json) -> Option<Arc<Document>> {
        let name = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        self.get("ServiceAccount", name).filter(|_| !is_mirror(pod))
    }

    /// Whether a Pod leaves its token to a ServiceAccount that wants none.
    pub fn declines_token(&self, pod: Value<'_>) -> bool {
        let (spec, key) = (pod.get("spec"), "automountServiceAccountToken");
        let account = self.get("ServiceAccount", spec.get("serviceAccountName").text());
        let wish = account.as_ref().and_then(|account| account.root().get(key).present());
        spec.get(key).is_null() && wish.is_some_and(|wish| !wish.is_true())
    }

    /// A ServiceAccount may hold its Pods to the Secrets that it lists.
    fn check_secrets(&self, pod: Value<'_>) -> Vec<Invalid> {
        let name = pod.at(&["spec", "serviceAccountName"]).text();
        let Some(account) = self.get("ServiceAccount", name) else { return Vec::new() };
        let account = account.root();
        let switch =
            account.at(&["metadata", "annotations", "kubernetes.io/enforce-mountable-secrets"]);
        if !["1", "t", "T", "true", "True", "TRUE"].contains(&switch.text()) {
            return Vec::new();
        }
        let (spec, mut used) = (&pod.get("spec").to_json(), Vec::new());
        let mut note = |list: &Json, path: FieldPath, keys: &[&str], listed_in| {
            for (index, item) in items(list).iter().enumerate() {
                let (name, field) =
                    (text(item.at(keys)), path.index(index).join(&FieldPath::of(keys)));
                used.extend((!name.is_empty()).then(|| (field, name.to_owned(), listed_in)));
            }
        };
        let at = |key| FieldPath::of(&["spec", key]);
        note(&spec["volumes"], at("volumes"), &["secret", "secretName"], "secrets");
        note(&spec["imagePullSecrets"], at("imagePullSecrets"), &["name"], "imagePullSecrets");
        for list in CONTAINER_LISTS {
            for (index, container) in items(&spec[list]).iter().enumerate() {
                let at = |key| at(list).index(index).key(key);
                note(
                    &container["env"],
                    at("env"),
                    &["valueFrom", "secretKeyRef", "name"],
                    "secrets",
                );
                note(&container["envFrom"], at("envFrom"), &["secretRef", "name"], "secrets");
            }
        }
        used.retain(|(_, name, list)| {
            account.get(list).items().all(|each| each.get("name").text() != name)
        });
        let owner = quote(account.at(&["metadata", "name"]).text());
        let refusal = |(field, name, list): (_, String, _)| {
            let name = quote(&name);
            invalid(
                field,
                format!(
                    "the ServiceAccount {owner} allows only the Secrets in its {list}; add {name} there"
                ),
            )
        };
        used.into_iter().map(refusal).collect()
    }
}
