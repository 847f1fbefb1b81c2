//! Whose object it is.

use portcullis_value::Value;
use serde::{Deserialize, Serialize};

/// What someone would edit to change an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
}

impl Owner {
    /// The object's controller, or the object itself. It looks nothing up: a Deployment or a Rollout
    /// names its ReplicaSets after itself and the hash in the labels of their Pods.
    pub fn of(kind: &str, name: &str, object: Value<'_>) -> Self {
        let metadata = object.get("metadata");
        let mut owners = metadata.get("ownerReferences").items();
        let controller = owners.find(|owner| owner.get("controller").is_true());
        let (kind, name) = controller
            .map_or((kind, name), |owner| (owner.get("kind").text(), owner.get("name").text()));
        let makers =
            [("Rollout", "rollouts-pod-template-hash"), ("Deployment", "pod-template-hash")];
        let maker = makers.into_iter().find_map(|(maker, label)| {
            let hash = metadata.at(&["labels", label]).as_str()?;
            Some((maker, name.strip_suffix(hash)?.strip_suffix('-')?))
        });
        let maker = maker.filter(|_| controller.is_some() && kind == "ReplicaSet");
        let (kind, name) = maker.unwrap_or((kind, name));
        Self { kind: kind.to_owned(), name: name.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_is_followed_up_to_its_deployment() {
        for (kind, name, is_controller, expected) in [
            ("ReplicaSet", "web-5d9", true, "Deployment web"),
            ("ReplicaSet", "by-hand", true, "ReplicaSet by-hand"),
            ("Job", "web-5d9", true, "Job web-5d9"),
            ("ReplicaSet", "web-5d9", false, "Pod own"),
        ] {
            let pod = Document::from(json!({"metadata": {
                "labels": {"pod-template-hash": "5d9"},
                "ownerReferences": [{"kind": kind, "name": name, "controller": is_controller}],
            }}));
            let owner = Owner::of("Pod", "own", pod.root());
            assert_eq!(format!("{} {}", owner.kind, owner.name), expected);
        }
    }
}
