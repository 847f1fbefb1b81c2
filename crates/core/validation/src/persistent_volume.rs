//! PersistentVolumes.

use portcullis_value::Value;

use crate::field::Field;
use crate::{resources, selector, syntax, volume_claim, volume_source};

/// The fields of the spec that are no source.
const SETTINGS: [&str; 9] = [
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeMode",
];

pub(crate) fn validate(volume: Field<'_>, old: Option<Value<'_>>) {
    let spec = volume.get("spec");
    volume_claim::modes(spec);
    let capacity = spec.get("capacity");
    resources::positive(capacity.get("storage").required());
    capacity.keys_are(|name| syntax::must(name == "storage", "be `storage`"));
    let policy = spec.get("persistentVolumeReclaimPolicy").one_of(&["Retain", "Delete", "Recycle"]);
    let host_path = spec.at(&["hostPath", "path"]).text();
    let is_root =
        host_path.starts_with('/') && host_path.split('/').all(|part| matches!(part, "" | "."));
    policy.refuse_if(is_root && policy.text() == "Recycle", "cannot be Recycle for the host's `/`");
    let affinity = spec.get("nodeAffinity").required_if(spec.has("local"), "for a local volume");
    if !affinity.is_null() {
        selector::nodes(affinity.get("required"));
    }
    let class = spec.get("volumeAttributesClassName");
    class
        .forbidden_if(!spec.has("csi"), "without csi")
        .refuse_if(class.as_str() == Some(""), "must not be empty");
    // A server lets flexVolume stand beside most other sources.
    let source = volume_source::only(spec, &[&SETTINGS[..], &["flexVolume"]].concat());
    match source.or_else(|| volume_source::only(spec, &SETTINGS)) {
        Some(("csi", source)) => csi(source),
        Some((kind, source)) => volume_source::validate(kind, source),
        None => spec.refuse("needs a source, such as csi, nfs or hostPath"),
    }
    if let Some(old) = old {
        update(spec, old.get("spec"));
    }
}

fn csi(source: Field<'_>) {
    volume_source::csi_driver(source.get("driver"));
    source.get("volumeHandle").required();
    let secrets = [
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ];
    for secret in secrets.into_iter().filter_map(|key| source.given(key)) {
        secret.get("name").required().is(syntax::dns_subdomain);
        secret.get("namespace").required().is(syntax::dns_label);
    }
}

fn update(spec: Field<'_>, old: Value<'_>) {
    spec.changes_only(old, &[&SETTINGS[..], &["csi"]].concat());
    let expansion = ["controllerExpandSecretRef"];
    let may_add = old.get("csi").at(&expansion).is_null();
    spec.get("csi").changes_only(old.get("csi"), if may_add { &expansion } else { &[] });
    spec.keeps(old, &["volumeMode"]);
    let class = spec.get("volumeAttributesClassName");
    if class.is_null() {
        class.unchanged(old.get("volumeAttributesClassName"));
    }
    // The beta labels of zones and regions may be replaced.
    let affinity = old.get("nodeAffinity");
    if !affinity.is_null() && !affinity.to_json().to_string().contains("beta.kubernetes.io/") {
        spec.get("nodeAffinity").unchanged(affinity);
    }
}
