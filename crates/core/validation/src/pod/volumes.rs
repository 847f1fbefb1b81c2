//! The volumes of a Pod.

use portcullis_value::Value;

use super::env;
use crate::field::{Field, unique};
use crate::syntax::{self, Checked, must};
use crate::{metadata, volume_claim, volume_source};

const FIELDS: [&str; 5] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];

pub(super) fn validate(spec: Field<'_>, claims: Value<'_>) {
    // A StatefulSet's claim takes the place of a volume of its name.
    let is_replaced = |volume: &Field<'_>| {
        spec.items_of(claims).any(|claim| claim.at(&["metadata", "name"]) == *volume.get("name"))
    };
    let volumes = spec.each("volumes").filter(|volume| !is_replaced(volume));
    unique(volumes.clone().map(|volume| volume.get("name")));
    for volume in volumes {
        volume.get("name").required().is(syntax::dns_label);
        if let Some((kind, source)) = volume_source::only(volume, &["name"]) {
            validate_source(kind, source);
        }
    }
}

fn validate_source(kind: &str, source: Field<'_>) {
    mode(source.get("defaultMode"));
    match kind {
        "configMap" => keys(source, "name"),
        "secret" => keys(source, "secretName"),
        "downwardAPI" => downward_api(source),
        "projected" => projected(source),
        "emptyDir" => {
            let limit = source.get("sizeLimit");
            limit.refuse_if(limit.text().starts_with('-'), "must not be negative");
        }
        "csi" => {
            volume_source::csi_driver(source.get("driver"));
            if let Some(secret) = source.given("nodePublishSecretRef") {
                secret.get("name").required().is(syntax::dns_subdomain);
            }
        }
        "ephemeral" => {
            let template = source.get("volumeClaimTemplate").required();
            if !template.is_null() {
                claim_template(template);
            }
        }
        _ => volume_source::validate(kind, source),
    }
}

fn claim_template(template: Field<'_>) {
    for (key, field) in template.get("metadata").entries() {
        match key {
            "labels" => metadata::labels(field),
            "annotations" => metadata::annotations(field),
            _ => _ = field.forbidden_if(true, "in the template of a claim"),
        }
    }
    volume_claim::template(template.get("spec"));
}

fn mode(mode: Field<'_>) {
    let problem = "must be from 0 to 0777, which is 511; an octal number begins with 0, as in 0644";
    mode.refuse_if(!(0..=0o777).contains(&mode.int()), problem);
}

fn file_path(text: &str) -> Checked {
    syntax::relative_path(text)?;
    must(!text.starts_with(".."), "not begin with `..`")
}

fn file(file: Field<'_>) {
    file.get("path").required().is(file_path);
    mode(file.get("mode"));
}

fn keys<'a>(source: Field<'a>, name: &'a str) {
    source.get(name).required();
    for item in source.each("items") {
        item.get("key").required();
        file(item);
    }
}

fn downward_api(source: Field<'_>) {
    for item in source.each("items") {
        file(item.exactly_one_of(&["fieldRef", "resourceFieldRef"]));
        item.given("fieldRef").into_iter().for_each(|field| env::field_reference(field, &FIELDS));
        if let Some(reference) = item.given("resourceFieldRef") {
            reference.get("containerName").required();
            env::resource_reference(reference);
        }
    }
}

fn projected(volume: Field<'_>) {
    const WITH_ITEMS: [&str; 3] = ["configMap", "secret", "downwardAPI"];
    for source in volume.each("sources") {
        source.at_most_one_of(&["configMap", "secret", "downwardAPI", "serviceAccountToken"]);
        for key in ["configMap", "secret"] {
            source.given(key).into_iter().for_each(|source| keys(source, "name"));
        }
        downward_api(source.get("downwardAPI"));
        if let Some(token) = source.given("serviceAccountToken") {
            token.get("expirationSeconds").between(600, 1 << 32);
            file(token);
        }
    }
    let sources = volume.each("sources").flat_map(|source| WITH_ITEMS.map(|key| source.get(key)));
    unique(sources.flat_map(|source| source.each("items")).map(|item| item.get("path")));
}

/// An ephemeral volume's claim is named after the Pod and the volume.
pub(super) fn in_pod(pod: Field<'_>) {
    for volume in pod.get("spec").each("volumes").filter(|volume| volume.has("ephemeral")) {
        let name = volume.get("name");
        let claim = format!("{}-{}", metadata::name_of(pod.get("metadata")).0, name.text());
        name.refuse_if(
            claim.len() > 253,
            "and the Pod's name must have at most 252 characters together",
        );
        for other in pod.get("spec").each("volumes") {
            let used = other.at(&["persistentVolumeClaim", "claimName"]);
            used.refuse_if(used.text() == claim, "is the claim of an ephemeral volume of this Pod");
        }
    }
}
