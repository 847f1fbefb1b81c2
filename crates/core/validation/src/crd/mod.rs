//! CustomResourceDefinitions.

mod conversion;
mod rules;
mod schema;

use portcullis_value::Value;

use crate::field::Field;
use crate::immutable::is_from_cluster;
use crate::syntax::{self, Checked, must};
pub use conversion::webhook_service;

pub(crate) fn validate(crd: Field<'_>, old: Option<Value<'_>>) {
    let spec = crd.get("spec");
    let group = spec.get("group").required().is(syntax::dns_subdomain);
    group.is(|text| must(text.contains('.'), "have a dot, as in `example.com`"));
    spec.get("scope").required().one_of(&["Namespaced", "Cluster"]);
    names(spec.get("names"));
    let name = crd.at(&["metadata", "name"]);
    let wanted = format!("{}.{}", spec.at(&["names", "plural"]).text(), group.text());
    let prefix = crd.get("metadata").given("generateName").filter(|_| old.is_none());
    for name in [name].into_iter().chain(prefix) {
        let problem =
            format_args!("must be the plural and the group: {}", portcullis_value::quote(&wanted));
        name.refuse_if(!name.is_null() && name.text() != wanted, problem);
    }
    approval(crd.at(&["metadata", "annotations", "api-approved.kubernetes.io"]), group.text());
    let when = "here; use x-kubernetes-preserve-unknown-fields in the schema";
    spec.get("preserveUnknownFields").forbidden_if(true, when);
    conversion::validate(spec.get("conversion"));

    let versions = spec.get("versions").required().unique_by("name");
    let stored = versions.items().filter(|version| version.get("storage").is_true());
    versions.refuse_if(stored.count() != 1, "exactly one version must have `storage: true`");
    versions.items().for_each(version);
    rules::validate(crd, old);
    let Some(old) = old else { return };
    spec.keeps(old.get("spec"), &["group", "scope"]);
    spec.get("names").keeps(old.at(&["spec", "names"]), &["plural", "kind"]);
    // Objects may have been moved to another version since a file was applied.
    for stored in old.at(&["status", "storedVersions"]).items().filter(|_| is_from_cluster(old)) {
        versions.refuse_if(
            !versions.items().any(|version| *version.get("name") == stored),
            format_args!("must keep {}, which is in status.storedVersions", stored.text()),
        );
    }
}

fn kind(text: &str) -> Checked {
    syntax::dns_label_from_letter(&text.to_lowercase())
        .or(Err("be at most 63 letters, digits and `-`, and begin with a letter"))
}

fn names(names: Field<'_>) {
    names.get("plural").required().is(syntax::dns_label_from_letter);
    let own = names.get("kind").required().is(kind);
    if kind(own.text()).is_ok() {
        names.get("singular").is(syntax::dns_label_from_letter);
        let list = names.get("listKind").is(kind);
        list.refuse_if(*list == *own, "must differ from kind");
    }
    names.get("shortNames").all_are(syntax::dns_label_from_letter);
    names.get("categories").all_are(syntax::dns_label_from_letter);
}

fn approval(annotation: Field<'_>, group: &str) {
    let is_under = |domain| {
        group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    if is_under("k8s.io") || is_under("kubernetes.io") {
        annotation.required_if(true, "in the groups of Kubernetes; use a domain of your own").is(
            |text| {
                let is_url = text
                    .split_once("://")
                    .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty());
                must(
                    is_url || text.starts_with("unapproved"),
                    "be a URL, or begin with `unapproved`",
                )
            },
        );
    }
}

fn version(version: Field<'_>) {
    version.get("name").required().is(syntax::dns_label_from_letter);
    let warning = version.get("deprecationWarning").at_most_bytes(256);
    warning.forbidden_if(!version.has("deprecated"), "without `deprecated: true`");
    warning.is(|text| {
        must(!text.is_empty() && !text.contains(char::is_control), "be one line of text")
    });
    for column in version.each("additionalPrinterColumns") {
        column.get("name").required();
        column.get("type").required().one_of(&["integer", "number", "string", "boolean", "date"]);
        let formats =
            ["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
        column.get("format").one_of(&formats);
        column.get("jsonPath").required().is(|text| must(text.starts_with('.'), "begin with `.`"));
    }
    if let Some(scale) = version.get("subresources").given("scale") {
        let is_under = |key, part| scale.get(key).text().starts_with(part);
        for (key, part) in [("specReplicasPath", ".spec."), ("statusReplicasPath", ".status.")] {
            scale
                .get(key)
                .required()
                .refuse_if(!is_under(key, part), format_args!("must begin with `{part}`"));
        }
        scale.get("labelSelectorPath").is_blank_or(|text| {
            must(
                text.starts_with(".spec.") || text.starts_with(".status."),
                "begin with `.spec.` or `.status.`",
            )
        });
    }
    let root = version.at(&["schema", "openAPIV3Schema"]).required();
    if root.is_null() {
        return;
    }
    schema::validate(root, version.get("subresources").has("status"));
    for selectable in version.get("selectableFields").at_most_items(8).unique_by("jsonPath").items()
    {
        let path = selectable.get("jsonPath").required();
        let kind =
            rules::schema_at(*root, path.text()).map_or("", |field| field.get("type").text());
        path.refuse_if(
            !matches!(kind, "string" | "integer" | "boolean")
                || path.text().starts_with(".metadata."),
            "must lead to a string, an integer or a boolean of the schema, outside metadata",
        );
    }
}
