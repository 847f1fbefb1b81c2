//! Where containers put the volumes of their Pod.

use std::collections::HashMap;

use portcullis_schema::names::nearest;
use portcullis_value::{Value, quote};

use super::containers;
use crate::field::{Field, unique};
use crate::syntax;

/// For each volume, whether it comes from a claim.
type Volumes<'a> = HashMap<&'a str, bool>;

pub(super) fn validate(spec: Field<'_>, claims: Value<'_>) {
    let uses_volumes =
        |container: &Field<'_>| container.has("volumeMounts") || container.has("volumeDevices");
    let mut users = containers(spec).filter(uses_volumes).peekable();
    if users.peek().is_none() {
        return;
    }
    let own = spec.each("volumes").map(|volume| {
        (volume.get("name").text(), volume.has("persistentVolumeClaim") || volume.has("ephemeral"))
    });
    let claimed = claims.items().map(|claim| (claim.at(&["metadata", "name"]).text(), true));
    let volumes: Volumes<'_> = own.chain(claimed).collect();
    for container in users {
        let (mounts, devices) = (container.each("volumeMounts"), container.get("volumeDevices"));
        let paths = mounts.clone().map(|mount| mount.get("mountPath").required());
        unique(paths.chain(devices.items().map(|device| device.get("devicePath").required())));
        for each in mounts.clone() {
            names_volume(each.get("name"), &volumes);
            mount(each, container);
        }
        for device in devices.unique_by("name").items() {
            let name = device.get("name");
            names_volume(name, &volumes);
            let is_claim = volumes.get(name.text()) != Some(&false);
            name.refuse_if(!is_claim, "must name a persistentVolumeClaim or an ephemeral volume");
            let is_mounted =
                container.each("volumeMounts").any(|mount| *mount.get("name") == *name);
            name.refuse_if(is_mounted, "is in volumeMounts too; remove one of them");
            device.get("devicePath").is(syntax::without_backsteps);
        }
    }
}

fn names_volume(name: Field<'_>, volumes: &Volumes<'_>) {
    if !volumes.contains_key(name.required().text()) && !name.is_report_full() {
        let remedy = nearest(name.text(), volumes.keys().copied())
            .map_or("add it to `volumes`".into(), |near| format!("did you mean {}?", quote(near)));
        name.refuse(format_args!("the Pod has no volume {}; {remedy}", quote(name.text())));
    }
}

fn mount(mount: Field<'_>, container: Field<'_>) {
    mount.at_most_one_of(&["subPath", "subPathExpr"]);
    mount.get("subPath").is(syntax::relative_path);
    mount.get("subPathExpr").is(syntax::relative_path);
    let propagation =
        mount.get("mountPropagation").one_of(&["None", "HostToContainer", "Bidirectional"]);
    let is_privileged = container.at(&["securityContext", "privileged"]).is_true();
    propagation.refuse_if(
        propagation.text() == "Bidirectional" && !is_privileged,
        "can be Bidirectional only in a privileged container",
    );
    let recursive = mount.get("recursiveReadOnly").one_of(&["Disabled", "IfPossible", "Enabled"]);
    if matches!(recursive.text(), "IfPossible" | "Enabled") {
        recursive.forbidden_if(!mount.get("readOnly").is_true(), "without `readOnly: true`");
        recursive.forbidden_if(!matches!(propagation.text(), "" | "None"), "with mountPropagation");
    }
}
