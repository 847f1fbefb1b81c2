//! The images of the kinds that Kyverno knows.

use std::collections::HashSet;

use portcullis_admission::{Purpose, Request};
use portcullis_value::{FieldPath, Value};

pub(super) struct Container<'a> {
    pub(super) image: &'a str,
    pub(super) field: FieldPath,
    /// Whether the request adds it, or changes its image.
    pub(super) is_new: bool,
}

/// The lists of containers, by their names.
pub(super) fn lists<'a>(request: &Request<'a>) -> Vec<(&'static str, Vec<Container<'a>>)> {
    let spec: &[&str] = match (request.group, request.kind) {
        ("", "Pod") => &["spec"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template", "spec"],
        ("batch", "Job") | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet") => {
            &["spec", "template", "spec"]
        }
        _ => return Vec::new(),
    };
    // A suite's update is of the object to itself.
    let old = if request.purpose == Purpose::Suite { Value::null() } else { request.old_object };
    let of = |list: &'static str| {
        let named = |object: Value<'a>| {
            let containers = object.at(spec).get(list).items();
            containers.map(|it| (it.get("name").text(), it.get("image").text()))
        };
        let had = HashSet::<_>::from_iter(named(old));
        let present = named(request.subject()).enumerate().filter(|(_, it)| !it.1.is_empty());
        let containers = present.map(|(index, it)| Container {
            image: it.1,
            field: FieldPath::of(spec).key(list).index(index).key("image"),
            is_new: !had.contains(&it),
        });
        (list, containers.collect())
    };
    ["containers", "initContainers", "ephemeralContainers"].map(of).into()
}
