//! The annotations that Kubernetes itself reads on a Pod.

use crate::field::Field;
use crate::syntax::{self, Checked, must};

use super::containers;

pub(super) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";

/// For a Pod or a template.
pub(super) fn validate(pod: Field<'_>) {
    let spec = pod.get("spec");
    for (key, value) in pod.at(&["metadata", "annotations"]).entries() {
        if let Some(name) = key.strip_prefix(APP_ARMOR) {
            app_armor(value, name, spec);
        } else if key == "seccomp.security.alpha.kubernetes.io/pod" {
            value.is(seccomp_profile);
            agrees(value, spec.at(&["securityContext", "seccompProfile"]));
        } else if let Some(name) =
            key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/")
        {
            value.is(seccomp_profile);
            for container in containers(spec).filter(|each| each.get("name").text() == name) {
                agrees(value, container.at(&["securityContext", "seccompProfile"]));
            }
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            value.is(|text| {
                let is_plain = text == "0" || !text.starts_with(['+', '0']);
                must(is_plain && text.parse::<i32>().is_ok(), "be a 32-bit integer")
            });
        } else if key == MIRROR {
            spec.get("nodeName").required_if(true, "in a mirror Pod");
        }
    }
}

fn app_armor(value: Field<'_>, name: &str, spec: Field<'_>) {
    let mut all = containers(spec).chain(spec.each("ephemeralContainers"));
    let Some(container) = all.find(|container| container.get("name").text() == name) else {
        return value.refuse("is for a container that the Pod does not have; correct its name");
    };
    value.is(|text| {
        let is_known = matches!(text, "" | "runtime/default" | "unconfined");
        must(is_known || text.starts_with("localhost/"), PROFILES)
    });
    agrees(value, container.at(&["securityContext", "appArmorProfile"]));
}

const PROFILES: &str = "be `runtime/default`, `unconfined` or `localhost/NAME`";

fn seccomp_profile(text: &str) -> Checked {
    match text.strip_prefix("localhost/") {
        Some(path) => syntax::relative_path(path),
        None => must(matches!(text, "runtime/default" | "docker/default" | "unconfined"), PROFILES),
    }
}

/// An annotation and the field that has replaced it must say the same, when the Pod is created.
fn agrees(annotation: Field<'_>, profile: Field<'_>) {
    let text = annotation.text();
    let is_same = match profile.get("type").text() {
        "Unconfined" => text == "unconfined",
        "RuntimeDefault" => matches!(text, "runtime/default" | "docker/default"),
        "Localhost" => text.strip_prefix("localhost/") == profile.get("localhostProfile").as_str(),
        _ => true,
    };
    let is_checked = annotation.write().old.is_null() || annotation.write().gvk.kind != "Pod";
    annotation.refuse_if(
        is_checked && !is_same,
        "differs from the profile in securityContext; remove it",
    );
}
