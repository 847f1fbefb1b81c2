//! What is counted once: a Deployment with its ReplicaSets and Pods, or any other object by itself.

use portcullis_schema::Gvk;
use portcullis_value::Value;
use serde::Serialize;

use crate::Owner;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Workload {
    pub namespace: String,
    /// With its group, unless it is one of Kubernetes' own.
    pub kind: String,
    pub name: String,
}

fn qualified(kind: &str, group: &str) -> String {
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    if is_built_in { kind.to_owned() } else { format!("{kind}.{group}") }
}

impl Workload {
    pub(super) fn itself(gvk: &Gvk, object: Value<'_>) -> Self {
        let [namespace, name] =
            ["namespace", "name"].map(|key| object.at(&["metadata", key]).text().to_owned());
        Self { namespace, kind: qualified(&gvk.kind, &gvk.group), name }
    }

    /// The controller that made this from its template. A static Pod's Node has none.
    pub(super) fn controller(&self, object: Value<'_>) -> Option<Self> {
        if !matches!(&*self.kind, "Pod" | "ReplicaSet" | "ReplicationController" | "Job") {
            return None;
        }
        let mut owners = object.at(&["metadata", "ownerReferences"]).items();
        let reference = owners.find(|owner| owner.get("controller").is_true())?;
        let group = reference.get("apiVersion").text().split_once('/').unwrap_or_default().0;
        let Owner { kind, name } = Owner::of(&self.kind, &self.name, object);
        let (namespace, kind) = (self.namespace.clone(), qualified(&kind, group));
        (kind != "Node").then_some(Self { namespace, kind, name })
    }
}
