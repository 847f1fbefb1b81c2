//! The Pod that a workload's template stands for, and the way back for edits to it.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use portcullis_admission::{
    Abort, Attributes, Context, Listing, Needs, Operation, Request, Workloads, pod_of_template,
};
use portcullis_schema::{CONTAINER_LISTS, Gvk, Plugins, Resource, Scope, apply_limit_ranges};
use portcullis_value::{Document, FieldPath, Value};
use serde_json::Value as Json;

static POD: LazyLock<Resource> =
    LazyLock::new(|| Resource::new(Gvk::new("", "v1", "Pod"), "pods", Scope::Namespaced));

pub fn is_pod(resource: &Resource) -> bool {
    resource.gvk.group.is_empty() && resource.gvk.kind == "Pod"
}

/// What it takes to know the Pods that these workloads would make.
pub fn needs(workloads: &Workloads) -> Needs {
    let ranges = (!workloads.means_none()).then(|| Plugins::limit_ranges().clone());
    Needs { reads_if_cached: Vec::from_iter(ranges), ..Needs::NOTHING }
}

struct Creation {
    pod: Document,
    attributes: Document,
}

/// Runs `work` on the creation of the Pod of one of the request's [templates](Workloads::templates).
pub fn about<T>(
    context: &Context<'_>,
    (position, path): &(usize, FieldPath),
    work: impl FnOnce(&Context<'_>) -> Result<T, Abort>,
) -> Result<T, Abort> {
    let request = context.request;
    // Pods may inherit whatever is wrong with their owner. So a template that passes only by a LimitRange
    // would let its Pods pass for good, once that is changed or deleted.
    let has_ranges = !context.keeps_old_violations;
    let creation = context.remember(2 * position + usize::from(has_ranges), || {
        let template = path.value_in(request.object);
        context.budget.afford(template.json_size())?;
        let mut pod = pod_of_template(&request, template, context.kubernetes_version());
        // Should they be unknown, the Pods themselves are still judged with them.
        let namespace = Some(request.namespace.to_owned());
        let listing = &Listing { namespace, ..Listing::of(Plugins::limit_ranges()) };
        let ranges = if has_ranges { context.list_cached(listing) } else { Vec::new() };
        for range in &ranges {
            let containers = CONTAINER_LISTS.map(|list| template.at(&["spec", list]).items().len());
            context.budget.afford(
                range.root().get("spec").json_size().saturating_mul(containers.iter().sum()),
            )?;
        }
        apply_limit_ranges(&ranges, &mut pod);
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
    let mut context = *context;
    context.old_template = Some(path.value_in(request.old_object));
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
pub fn edited_template(template: Value<'_>, pod: Value<'_>, edited: Value<'_>) -> Json {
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
        let places = LazyCell::new(|| places_by_name(before));
        let item = |(index, item): (usize, Value<'_>)| {
            let name = item.get("name");
            let pair = |index| written.item(index).zip(before.item(index));
            let in_place = pair(index).filter(|(_, container)| container.get("name") == name);
            let origin = in_place.or_else(|| pair(*places.get(name.as_str()?)?));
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

/// Where each name first occurs in a list. A search for each would be quadratic, and unpaid.
fn places_by_name(list: Value<'_>) -> HashMap<&str, usize> {
    let mut places = HashMap::new();
    for (place, item) in list.items().enumerate() {
        if let Some(name) = item.get("name").as_str() {
            places.entry(name).or_insert(place);
        }
    }
    places
}

/// As much of `edited` as an API server lets an update change in a Pod: its metadata, its images, and
/// the ephemeral containers that the update adds.
pub fn within_update(request: &Request<'_>, edited: Value<'_>) -> Json {
    let mut pod = request.object.to_json();
    let Some(fields) = pod.as_object_mut() else { return pod };
    fields.insert("metadata".into(), edited.get("metadata").to_json());
    // A new image restarts its container, which nobody expects of `kubectl label`.
    if request.object.get("spec") == request.old_object.get("spec") {
        return pod;
    }
    for list in CONTAINER_LISTS {
        let edited = edited.at(&["spec", list]);
        let [places, stored] = [edited, request.old_object.at(&["spec", list])].map(places_by_name);
        let containers = fields.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut());
        for container in containers.into_iter().flatten() {
            let Some(name) = container["name"].as_str() else { continue };
            let Some(wanted) = places.get(name).and_then(|at| edited.item(*at)) else { continue };
            if list != "ephemeralContainers" {
                container["image"] = wanted.get("image").to_json();
            } else if !stored.contains_key(name) {
                *container = wanted.to_json();
            }
        }
    }
    pod
}
