//! The CRDs of policy resources. They hold users' policies, so they outlast an installation.

use anyhow::Context;
use portcullis_cluster::names::APP;
use portcullis_gatekeeper::CONSTRAINT_GROUP;
use portcullis_schema::crd_resource;
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use super::objects::labels;
use super::site::{Site, say};

fn labelled(mut crds: Vec<Json>) -> Vec<Json> {
    crds.iter_mut().for_each(|crd| crd["metadata"]["labels"] = labels());
    crds
}

pub(super) fn own() -> Vec<Json> {
    labelled(portcullis_native::crds())
}

pub(super) fn of_gatekeeper(is_on: bool) -> Vec<Json> {
    if is_on { labelled(portcullis_gatekeeper::crds()) } else { Vec::new() }
}

/// A Gatekeeper that was installed over our CRD has left our label on it, and added its own.
fn is_ours(crd: Value<'_>) -> bool {
    let labels = crd.at(&["metadata", "labels"]);
    labels.get("app.kubernetes.io/name").text() == APP
        && labels.find("gatekeeper.sh/system").is_none()
}

/// Ours, and those of Gatekeeper's that nobody else has made.
pub(super) async fn to_apply(site: &Site, has_gatekeeper: bool) -> anyhow::Result<Vec<Json>> {
    let mut crds = own();
    for crd in of_gatekeeper(has_gatekeeper) {
        if site.get(&crd).await?.is_none_or(|stored| is_ours(stored.root())) {
            crds.push(crd);
        } else {
            let name = crd["metadata"]["name"].as_str().unwrap_or_default();
            say(&format!("CustomResourceDefinition {name} left in place"));
        }
    }
    Ok(crds)
}

/// The CRDs that an installation has made in a cluster, those of constraints first.
pub(super) async fn made_in(site: &Site) -> anyhow::Result<Vec<Json>> {
    let stored = site.api.list(&crd_resource()).await;
    let stored =
        stored.with_context(|| format!("cannot list the CRDs in {}", site.api.server()))?;
    let find = |crd: &Json| {
        let mut all = stored.iter().map(|stored| stored.root());
        all.find(|stored| crd["metadata"]["name"] == stored.at(&["metadata", "name"]).text())
    };
    let mut made = [of_gatekeeper(true), own()].concat();
    made.retain(|crd| find(crd).is_some_and(is_ours));
    let has_templates = made.iter().any(|crd| crd["spec"]["names"]["kind"] == "ConstraintTemplate");
    let constraints = stored.iter().map(|crd| crd.root()).filter_map(|crd| {
        let identity = json!({
            "apiVersion": crd.get("apiVersion"), "kind": crd.get("kind"),
            "metadata": {"name": crd.at(&["metadata", "name"])},
        });
        (has_templates && crd.at(&["spec", "group"]).text() == CONSTRAINT_GROUP).then_some(identity)
    });
    Ok(constraints.chain(made).collect())
}
