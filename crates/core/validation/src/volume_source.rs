//! The kinds of storage that Pods and PersistentVolumes both can name.

use crate::field::Field;
use crate::syntax::{self, Checked, must};

const HOST_PATH_TYPES: [&str; 8] = [
    "",
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

/// The one field of `holder` that is not among `others`.
pub(crate) fn only<'a>(holder: Field<'a>, others: &[&str]) -> Option<(&'a str, Field<'a>)> {
    // Where its feature gate is off, `image` is dropped.
    let is_dropped = |key| key == "image" && !holder.since(35);
    let mut sources =
        holder.entries().filter(|(key, _)| !others.contains(key) && !is_dropped(*key));
    let (kind, source) = sources.next()?;
    for (_, other) in sources {
        other.refuse(format_args!("cannot go with {kind}; remove one of them"));
    }
    Some((kind, source))
}

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "gitRepo" => &["repository"],
        "glusterfs" => &["endpoints", "path"],
        "hostPath" | "local" => &["path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "persistentVolumeClaim" => &["claimName"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

pub(crate) fn validate(kind: &str, source: Field<'_>) {
    for key in required_fields(kind) {
        source.get(key).required();
    }
    match kind {
        "awsElasticBlockStore" | "gcePersistentDisk" => _ = source.get("partition").between(0, 255),
        "azureDisk" => azure_disk(source),
        "cinder" | "storageos" => {
            if let Some(secret) = source.given("secretRef") {
                secret.get("name").required();
            }
            source.get("volumeName").is(syntax::dns_label);
            source.get("volumeNamespace").is(syntax::dns_label);
        }
        "fc" => {
            source.exactly_one_of(&["targetWWNs", "wwids"]);
            if source.has("targetWWNs") {
                source.get("lun").required_if(true, "with targetWWNs").between(0, 255);
            }
        }
        "flexVolume" => _ = source.get("options").keys_are(unreserved),
        "flocker" => {
            let name = source.exactly_one_of(&["datasetName", "datasetUUID"]).get("datasetName");
            name.is(|text| must(!text.contains('/'), "have no `/`"));
        }
        "gitRepo" => _ = source.get("directory").is(syntax::relative_path),
        "hostPath" | "local" => {
            source.get("path").is(syntax::without_backsteps);
            source.get("type").one_of(&HOST_PATH_TYPES);
        }
        "iscsi" => {
            source.get("iqn").is(iscsi_name);
            source.get("initiatorName").is(iscsi_name);
            source.get("lun").between(0, 255);
            let uses_chap = source.has("chapAuthDiscovery") || source.has("chapAuthSession");
            source.get("secretRef").required_if(uses_chap, "for CHAP");
        }
        "nfs" => _ = source.get("path").is(syntax::absolute_path),
        "quobyte" => {
            source.get("tenant").at_most_bytes(64);
            source.get("registry").is(|text| {
                must(
                    text.split(',').all(|each| each.contains(':')),
                    "be `host:port`, or several with commas",
                )
            });
        }
        _ => {}
    }
}

pub(crate) fn csi_driver(driver: Field<'_>) {
    driver.required().at_most_bytes(63).is(|text| syntax::dns_subdomain(&text.to_lowercase()));
}

fn azure_disk(disk: Field<'_>) {
    disk.get("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    let kind = disk.get("kind").one_of(&["Shared", "Dedicated", "Managed"]);
    let start = if kind.text() == "Managed" { "/subscriptions/" } else { "https://" };
    let uri = disk.get("diskURI");
    uri.refuse_if(
        !uri.text().starts_with(start),
        format_args!("must begin with {start} for this kind"),
    );
}

fn unreserved(key: &str) -> Checked {
    let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
    let is_reserved = domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io");
    must(!is_reserved, "not be under kubernetes.io or k8s.io")
}

fn iscsi_name(text: &str) -> Checked {
    let is_named = match text.split_at_checked(3) {
        Some(("iqn", _)) => text.match_indices("iqn").any(|(at, _)| is_dated_name(&text[at + 3..])),
        Some(("eui", rest)) => rest.len() == 17,
        Some(("naa", rest)) => rest.len() == 33,
        _ => false,
    };
    must(is_named, "be an iSCSI name, such as `iqn.2001-04.com.example:disk`")
}

/// `.2001-04.com.example:disk`.
fn is_dated_name(text: &str) -> bool {
    let Some((authority, name)) = text.split_once(':') else { return false };
    let year = authority.get(1..5).is_some_and(syntax::is_digits);
    year && authority.starts_with('.') && syntax::is_made_of(authority, b"-.") && !name.is_empty()
}
