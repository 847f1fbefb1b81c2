//! PersistentVolumeClaims, and the templates of claims.

use portcullis_value::Value;

use crate::field::{Field, quantity};
use crate::gates::is_gated;
use crate::immutable::is_from_cluster;
use crate::{resources, selector, syntax};

pub(crate) fn validate(claim: Field<'_>, old: Option<Value<'_>>) {
    let spec = claim.get("spec");
    // A server drops a dataSource of a kind that it does not know.
    let source = spec.get("dataSource");
    let is_known = matches!(
        (source.get("apiGroup").text(), source.get("kind").text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    without_sources(spec);
    if is_known || spec.has("dataSourceRef") {
        sources(spec);
    }
    if let Some(old) = old {
        update(spec, old);
    }
}

pub(crate) fn template(spec: Field<'_>) {
    without_sources(spec);
    sources(spec);
}

/// What claims and volumes have in common.
pub(crate) fn modes(spec: Field<'_>) {
    let modes = spec.get("accessModes").required();
    for mode in modes.items() {
        mode.one_of(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
    }
    let has_other = modes.items().any(|mode| mode.text() != "ReadWriteOncePod");
    let problem = "cannot have ReadWriteOncePod with another mode";
    modes.refuse_if(has_other && modes.lists("ReadWriteOncePod"), problem);
    spec.get("volumeMode").one_of(&["Filesystem", "Block"]);
    spec.get("storageClassName").is_blank_or(syntax::dns_subdomain);
    spec.get("volumeAttributesClassName").is_blank_or(syntax::dns_subdomain);
}

fn without_sources(spec: Field<'_>) {
    modes(spec);
    selector::labels(spec.get("selector"));
    resources::positive(spec.at(&["resources", "requests", "storage"]).required());
}

fn sources(spec: Field<'_>) {
    if is_gated("dataSourceRef", *spec.get("dataSourceRef")) {
        return;
    }
    let (source, reference) = (spec.given("dataSource"), spec.given("dataSourceRef"));
    for each in source.into_iter().chain(reference) {
        each.get("name").required();
        let group = each.get("apiGroup").is_blank_or(syntax::dns_subdomain);
        let kind = each.get("kind").required();
        let is_claim = kind.text() == "PersistentVolumeClaim";
        group.required_if(!is_claim && !kind.is_blank(), "for any kind but PersistentVolumeClaim");
    }
    if let Some((source, reference)) = source.zip(reference) {
        let differs =
            ["apiGroup", "kind", "name"].iter().any(|key| *source.get(key) != *reference.get(key));
        source.refuse_if(differs, "must equal dataSourceRef; remove one of them");
    }
}

fn update(spec: Field<'_>, old: Value<'_>) {
    let before = old.get("spec");
    let mut mutable = vec!["resources", "volumeAttributesClassName"];
    // These are set once, mostly by the cluster.
    mutable.extend(
        ["volumeName", "storageClassName"].into_iter().filter(|key| before.get(key).is_null()),
    );
    // A cluster fills each of these from the other, and a file has only one.
    if !is_from_cluster(old) {
        mutable.extend(
            ["dataSource", "dataSourceRef"].into_iter().filter(|key| before.get(key).is_null()),
        );
        mutable.extend(
            Some("dataSource")
                .filter(|key| !spec.has(key) && before.get("dataSourceRef").is_null()),
        );
    }
    spec.changes_only(before, &mutable);
    let (resources, resources_before) = (spec.get("resources"), before.get("resources"));
    resources.changes_only(resources_before, &["requests"]);
    let requests_before = resources_before.get("requests");
    resources.get("requests").changes_only(requests_before, &["storage"]);

    let size = resources.at(&["requests", "storage"]);
    let Some((wanted, had)) = size.quantity().zip(quantity(requests_before.get("storage"))) else {
        return;
    };
    let is_unbound = is_from_cluster(old) && old.at(&["status", "phase"]).text() != "Bound";
    size.refuse_if(is_unbound && wanted != had, "is immutable until the claim is bound");
    let class = spec.get("volumeAttributesClassName");
    let changes_class = class.change_from(before.get("volumeAttributesClassName")).is_some();
    class.refuse_if(is_unbound && changes_class, "is immutable until the claim is bound");
    // A request may be taken back while the volume has yet to grow to it.
    let capacity = quantity(old.at(&["status", "capacity", "storage"]));
    let is_shrunk = wanted < had && capacity.map_or(!is_from_cluster(old), |has| wanted <= has);
    size.refuse_if(is_shrunk, format_args!("a claim cannot shrink; ask for {had} or more"));
}
