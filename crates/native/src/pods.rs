//! The Pod that a workload's template stands for, and the way back for edits to it.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{Abort, Attributes, Context, Operation, Request};
use portcullis_schema::{CONTAINER_LISTS, GroupKind, Gvk, Resource, Scope, pod_template_path};
use portcullis_value::{Document, FieldPath, Value};
use serde_json::{Value as Json, json};

static POD: LazyLock<Resource> =
    LazyLock::new(|| Resource::new(Gvk::new("", "v1", "Pod"), "pods", Scope::Namespaced));

pub(crate) fn is_pod(resource: &Resource) -> bool {
    resource.gvk.group.is_empty() && resource.gvk.kind == "Pod"
}

/// Kinds that have a pod template.
#[derive(Clone)]
pub(crate) struct Workloads(Arc<[GroupKind]>);

impl Workloads {
    pub(crate) fn of(resources: &[&Resource]) -> Self {
        Self(resources.iter().map(|own| own.gvk.group_kind()).collect())
    }

    pub(crate) fn has(&self, request: &Request<'_>) -> bool {
        self.0.iter().any(|own| own.kind == request.kind && own.group == request.group)
    }
}

/// Where the workload of a request has its template.
pub(crate) fn template_path(request: &Request<'_>) -> FieldPath {
    FieldPath::of(pod_template_path(request.group, request.kind).unwrap_or_default())
}

/// The template in the new or the old object of a request, or `null`.
pub(crate) fn template<'a>(request: &Request<'_>, object: Value<'a>) -> Value<'a> {
    pod_template_path(request.group, request.kind).map_or(Value::null(), |path| object.at(path))
}

/// Whether the object is a ReplicaSet that a controller keeps as a copy of its own template.
pub(crate) fn is_revision(request: &Request<'_>) -> bool {
    let mut owners = request.object.at(&["metadata", "ownerReferences"]).items();
    request.kind == "ReplicaSet" && owners.any(|owner| owner.get("controller").is_true())
}

struct Creation {
    pod: Document,
    attributes: Document,
}

/// Runs `work` on the creation of the Pod that the request's workload would make.
pub(crate) fn about<T>(
    context: &Context<'_>,
    work: impl FnOnce(&Context<'_>) -> Result<T, Abort>,
) -> Result<T, Abort> {
    let request = context.request;
    let creation = context.remember(0, || {
        let template = template(&request, request.object);
        let mut metadata = template.get("metadata").to_json();
        if !metadata.is_object() {
            metadata = json!({});
        }
        metadata["name"] = request.name.into();
        metadata["namespace"] = request.namespace.into();
        let mut pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec")});
        POD.apply_defaults(&mut pod);
        let attributes = Attributes {
            operation: Operation::Create,
            gvk: &POD.gvk,
            plural: &POD.plural,
            name: &request.object_name(),
            dry_run: request.dry_run,
            user: request.user,
        };
        Ok(Creation { pod: pod.into(), attributes: attributes.to_document() })
    })?;
    work(&context.about(Request {
        operation: Operation::Create,
        group: "",
        version: "v1",
        kind: "Pod",
        resource_group: "",
        resource: "pods",
        attributes: creation.attributes.root(),
        object: creation.pod.root(),
        old_object: Value::null(),
        ..request
    }))
}

/// The template with the edits that made `edited` of its Pod, and without a Pod's defaults.
pub(crate) fn edited_template(template: Value<'_>, pod: Value<'_>, edited: Value<'_>) -> Json {
    let mut result = template.to_json();
    for part in [
        &["metadata", "labels"][..],
        &["metadata", "annotations"],
        &["metadata", "finalizers"],
        &["spec"],
    ] {
        if pod.at(part) != edited.at(part)
            && let Some(slot) = part.iter().try_fold(&mut result, |json, key| {
                (json.is_object() || json.is_null()).then(|| &mut json[key])
            })
        {
            *slot = carry_over(template.at(part), pod.at(part), edited.at(part));
        }
    }
    result
}

/// Makes in `written` the changes from `before`, which is the same with defaults, to `after`.
fn carry_over(written: Value<'_>, before: Value<'_>, after: Value<'_>) -> Json {
    if before == after {
        written.to_json()
    } else if before.is_map() && after.is_map() {
        let is_default =
            |key, value| written.find(key).is_none() && before.find(key) == Some(value);
        let dropped_as_zero =
            written.entries().filter(|(key, _)| before.find(key).or(after.find(key)).is_none());
        after
            .entries()
            .filter(|(key, value)| !is_default(key, *value))
            .map(|(key, value)| (key, carry_over(written.get(key), before.get(key), value)))
            .chain(dropped_as_zero.map(|(key, value)| (key, value.to_json())))
            .collect()
    } else if after.is_list() && written.items().len() == before.items().len() {
        let item = |(index, item): (usize, Value<'_>)| {
            let is_same = |own: Value<'_>| own.get("name") == item.get("name");
            let pairs = || written.items().zip(before.items());
            let in_place =
                written.item(index).zip(before.item(index)).filter(|(_, own)| is_same(*own));
            let moved = || pairs().find(|(_, own)| is_same(*own) && !item.get("name").is_null());
            let origin = in_place.or_else(moved);
            origin.map_or_else(
                || item.to_json(),
                |(written, before)| carry_over(written, before, item),
            )
        };
        after.items().enumerate().map(item).collect()
    } else {
        after.to_json()
    }
}

/// As much of `edited` as an API server lets an update change in a Pod: its metadata, its images, and
/// the ephemeral containers that the update adds.
pub(crate) fn within_update(request: &Request<'_>, edited: Value<'_>) -> Json {
    let mut pod = request.object.to_json();
    let Some(fields) = pod.as_object_mut() else { return pod };
    fields.insert("metadata".into(), edited.get("metadata").to_json());
    for list in CONTAINER_LISTS {
        let named = |object: Value<'_>, name: &Json| {
            let mut containers = object.at(&["spec", list]).items();
            containers.find(|own| own.get("name").as_str() == name.as_str()).map(Value::to_json)
        };
        let containers = fields.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut());
        for container in containers.into_iter().flatten().filter(|container| container.is_object())
        {
            let Some(wanted) = named(edited, &container["name"]) else { continue };
            if list != "ephemeralContainers" {
                container["image"] = wanted["image"].clone();
            } else if named(request.old_object, &container["name"]).is_none() {
                *container = wanted;
            }
        }
    }
    pod
}
