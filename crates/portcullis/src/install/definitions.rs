//! The CRDs of policy resources. They hold users' policies, so they outlast an installation.

use anyhow::Context;
use portcullis_admission::OWN_GROUP;
use portcullis_journal::history;
use portcullis_provider::Format;
use portcullis_schema::crd_resource;
use serde_json::{Value as Json, json};

use super::site::{Site, say};
use crate::rule_options::RuleOptions;

/// Those of the policies that an installation with these flags reads.
pub(super) fn for_flags(flags: &RuleOptions) -> anyhow::Result<Vec<Json>> {
    Ok(formats_read(flags)?.iter().flat_map(crds_of).collect())
}

/// Our own kinds come with their histories.
fn crds_of(format: &Format) -> Vec<Json> {
    let histories = format.groups.contains(&OWN_GROUP).then(history::crds);
    (format.crds)().into_iter().chain(histories.into_iter().flatten()).collect()
}

fn formats_read(flags: &RuleOptions) -> anyhow::Result<Vec<Format>> {
    let formats = flags.engine()?.built_in.formats.into_iter();
    Ok(formats.filter(|format| format.is_read_from_cluster).collect())
}

/// Ours, and those of other projects that nobody else has made.
pub(super) async fn to_apply(site: &Site, flags: &RuleOptions) -> anyhow::Result<Vec<Json>> {
    let mut crds = Vec::new();
    for format in formats_read(flags)? {
        let (conventions, mut free, mut is_shared) = (format.conventions, Vec::new(), false);
        for crd in crds_of(&format) {
            if crd["spec"]["group"] == OWN_GROUP
                || site.get(&crd).await?.is_none_or(|stored| conventions.is_our_crd(stored.root()))
            {
                free.push(crd);
            } else {
                let name = crd["metadata"]["name"].as_str().unwrap_or_default();
                say(&format!("CustomResourceDefinition {name} left in place"));
                is_shared = true;
            }
        }
        if !is_shared || conventions.completes_crds() {
            crds.append(&mut free);
        }
    }
    Ok(crds)
}

/// The CRDs that an installation has made in a cluster, those that its controllers derived first.
pub(super) async fn made_in(site: &Site) -> anyhow::Result<Vec<Json>> {
    let stored = site.api.list(&crd_resource()).await;
    let stored =
        stored.with_context(|| format!("cannot list the CRDs in {}", site.api.server()))?;
    let find = |crd: &Json| {
        let mut all = stored.iter().map(|stored| stored.root());
        all.find(|stored| crd["metadata"]["name"] == stored.at(&["metadata", "name"]).text())
    };
    let formats = RuleOptions::default().engine()?.built_in.formats;
    let (mut made, mut derived_groups) = (Vec::new(), Vec::new());
    for format in formats.iter().rev() {
        let is_ours = |crd: &Json| find(crd).is_some_and(|crd| format.conventions.is_our_crd(crd));
        for crd in crds_of(format).into_iter().filter(is_ours) {
            derived_groups.extend(format.conventions.group_derived_from(&crd));
            made.push(crd);
        }
    }
    let derived = stored.iter().map(|crd| crd.root()).filter_map(|crd| {
        let identity = json!({
            "apiVersion": crd.get("apiVersion"), "kind": crd.get("kind"),
            "metadata": {"name": crd.at(&["metadata", "name"])},
        });
        derived_groups.contains(&crd.at(&["spec", "group"]).text()).then_some(identity)
    });
    Ok(derived.chain(made).collect())
}
