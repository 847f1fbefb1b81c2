//! The templates that need no object.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{Kind, PolicyObject};

use crate::embedded;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$(include_str!(concat!("../catalogue/", $name, ".yaml"))),*]
    };
}

static TEMPLATES: LazyLock<Vec<PolicyObject>> = LazyLock::new(|| {
    let files = files![
        "capabilities",
        "default-labels",
        "default-limit-range",
        "default-network-policy",
        "default-resource-quota",
        "default-seccomp-profile",
        "default-security-context",
        "deletion-protection",
        "external-ips",
        "host-namespaces",
        "host-paths",
        "host-ports",
        "https-ingress",
        "image-digests",
        "image-tags",
        "ingress-host-per-namespace",
        "ingress-hosts",
        "load-balancer-services",
        "node-port-services",
        "non-root-containers",
        "pin-image-digests",
        "pod-security",
        "privilege-escalation",
        "privileged-containers",
        "read-only-root-filesystem",
        "replica-limits",
        "required-annotations",
        "required-attestations",
        "required-disruption-budget",
        "required-labels",
        "required-probes",
        "resource-limits",
        "resource-requests",
        "role-bindings",
        "signed-images",
        "trusted-registries",
        "unique-ingress-host",
    ];
    let object =
        |yaml| PolicyObject { gvk: Kind::PolicyTemplate.gvk(), document: Arc::new(embedded(yaml)) };
    files.map(object).into()
});

/// The built-in templates, in order of name. A PolicyTemplate of the same name takes the place of one.
pub fn built_in_templates() -> &'static [PolicyObject] {
    &TEMPLATES
}

/// The built-in template of a name.
pub(crate) fn built_in_template(name: &str) -> Option<&'static PolicyObject> {
    TEMPLATES.iter().find(|template| template.name() == name)
}
