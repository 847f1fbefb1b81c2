//! The Pod that a template stands for, and when a template is not ours to change.

use portcullis_schema::{CONTAINER_LISTS, Gvk, KubernetesVersion, Resource, Scope};
use portcullis_value::{FieldPath, Value};
use serde_json::{Value as Json, json};

use crate::workloads::KNATIVE;
use crate::{Operation, Request, Workloads};

/// The label in which all that is made of a workload gets its name, if its project sets one.
pub fn name_label(group: &str, kind: &str) -> Option<&'static str> {
    (group == KNATIVE && kind != "Revision").then_some("serving.knative.dev/configuration")
}

/// The metadata that the Pod of one of a request's templates has.
pub fn pod_metadata(request: &Request<'_>, template: Value<'_>) -> Json {
    let written = template.get("metadata");
    let mut metadata = if written.is_map() { written.to_json() } else { json!({}) };
    let labels = written.get("labels");
    if let Some(label) = name_label(request.group, request.kind)
        && (labels.is_map() || labels.is_null())
    {
        metadata["labels"][label] = request.name.into();
    }
    metadata["name"] = request.name.into();
    metadata["namespace"] = request.namespace.into();
    metadata
}

/// The Pod of one of a request's templates, with a Pod's defaults.
pub fn pod_of_template(
    request: &Request<'_>,
    template: Value<'_>,
    version: KubernetesVersion,
) -> Json {
    let (metadata, spec) = (pod_metadata(request, template), template.get("spec"));
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    if request.group == KNATIVE {
        name_containers(&mut pod["spec"]);
    }
    let pods = Resource::new(Gvk::new("", "v1", "Pod"), "pods", Scope::Namespaced);
    pods.in_version(version).apply_defaults(&mut pod);
    pod
}

/// Knative's containers need no names. These are like those that it gives them.
fn name_containers(spec: &mut Json) {
    for (list, stem) in CONTAINER_LISTS.into_iter().zip(["init-container", "user-container"]) {
        let Some(containers) = spec.get_mut(list).and_then(Json::as_array_mut) else { continue };
        let is_alone = containers.len() == 1;
        let is_nameless = |container: &&mut Json| {
            container.is_object() && (container["name"].is_null() || container["name"] == "")
        };
        for (number, container) in containers.iter_mut().filter(is_nameless).enumerate() {
            let name = if is_alone { stem.into() } else { format!("{stem}-{number}") };
            container["name"] = name.into();
        }
    }
}

/// The owner reference of an object's controller, with the group of its kind.
pub(crate) fn controller_of(object: Value<'_>) -> Option<(&str, Value<'_>)> {
    let mut references = object.at(&["metadata", "ownerReferences"]).items();
    let reference = references.find(|owner| owner.get("controller").is_true())?;
    let group = reference.get("apiVersion").text().split_once('/').map_or("", |(group, _)| group);
    Some((group, reference))
}

/// Whether an update changes only those parts of a suspended Job's template that it may. An edit of any
/// other would have the API server refuse it.
fn is_from_queue(request: &Request<'_>, path: &FieldPath) -> bool {
    let immutable = |object| {
        let spec = path.value_in(object).get("spec");
        let mut fields = spec.to_json();
        let mutable = ["affinity", "nodeSelector", "schedulingGates", "tolerations"];
        fields.as_object_mut()?.retain(|key, _| !mutable.contains(&key.as_str()));
        for key in ["containers", "initContainers"] {
            let list = fields.get_mut(key).and_then(|list| list.as_array_mut());
            for container in list.into_iter().flatten() {
                container.as_object_mut()?.remove("resources");
            }
        }
        Some(fields)
    };
    (request.group, request.kind) == ("batch", "Job")
        && request.old_object.at(&["spec", "suspend"]).is_true()
        && immutable(request.object) == immutable(request.old_object)
}

impl Workloads {
    /// Whether the request is an update that leaves this template as it was.
    pub fn keeps_template(&self, request: &Request<'_>, path: &FieldPath) -> bool {
        let [new, old] = [request.object, request.old_object].map(|object| path.value_in(object));
        // No API server tidies a custom kind's template, but its controller does whenever it writes the
        // object: it adds `resources: {}`, and turns `0.5` into `500m`.
        let is_same_pod = || {
            let [new, old] = [new, old]
                .map(|template| pod_of_template(request, template, KubernetesVersion::default()));
            // The metadata of an object that is its own template is no part of that.
            new["spec"] == old["spec"] && (path.steps().is_empty() || new == old)
        };
        request.operation == Operation::Update
            && (new == old || (self.is_custom(request.group, request.kind) && is_same_pod()))
    }

    /// Whether the object is a ReplicaSet, or a custom workload, that its owner keeps as a copy of its
    /// own template.
    pub fn is_revision(&self, request: &Request<'_>) -> bool {
        controller_of(request.object).is_some_and(|(group, owner)| {
            (request.group, request.kind) == ("apps", "ReplicaSet")
                || (self.is_custom(request.group, request.kind)
                    && self.is_custom(group, owner.get("kind").text()))
        })
    }

    /// Whether a mutation has to leave a template alone.
    pub fn is_fixed(&self, request: &Request<'_>, path: &FieldPath) -> bool {
        // An owner replaces a copy that differs from its own, and an edit starts a rollout. Knative refuses
        // most fields of a Pod, but not in the Deployments that it makes.
        // A Job's template is immutable, so a manifest that is applied again needs the same edits again.
        is_from_queue(request, path)
            || request.group == KNATIVE
            || self.is_revision(request)
            || self.keeps_template(request, path)
    }
}
