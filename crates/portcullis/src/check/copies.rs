//! A policy that says what member clusters get is judged by the workloads that it selects. Their kinds
//! are known only from the policies, so they are read last.

use std::collections::HashSet;

use anyhow::Context;
use portcullis_cluster::ApiError;
use portcullis_input::Manifest;
use portcullis_offline::{Applied, Submission, Wanted};
use portcullis_repository::Root;

use crate::live::Live;

/// `held` are the manifests of the root that are applied already.
pub(super) fn add_workloads(
    root: &Root,
    mut held: Vec<Manifest>,
    live: Option<&Live>,
    applied: &mut Applied,
    submission: &Submission,
) -> anyhow::Result<()> {
    let directs = |manifest: &Manifest| {
        manifest.is_review() || applied.cluster().directs_copies(&manifest.gvk)
    };
    let held_kinds: HashSet<_> = held.iter().map(|manifest| manifest.gvk.group_kind()).collect();
    held.retain(directs);
    if live.is_some() {
        // No review is applied, and nothing in a dry run.
        held.clear();
        root.for_each(|manifest| held.extend(directs(manifest).then(|| manifest.clone())));
    }
    if held.is_empty() {
        return Ok(());
    }
    let wanted = applied.cluster().wanted_for(&Vec::from_iter(&held), submission);
    for (live, Wanted { resource, listing, is_optional }) in
        live.iter().flat_map(|live| wanted.iter().map(move |w| (live, w)))
    {
        let objects = match live.runtime.block_on(live.api.select(resource, listing)) {
            Err(ApiError::Refused { code: 403, .. }) if *is_optional => continue,
            listed => listed.with_context(|| {
                format!("cannot list {} in {}", resource.qualified_plural(), live.api.server())
            })?,
        };
        objects.iter().for_each(|object| applied.adopt(resource, object));
    }
    let kinds =
        &wanted.into_iter().map(|wanted| wanted.listing.kind).collect::<HashSet<_>>() - &held_kinds;
    if !kinds.is_empty() && !submission.dry_run {
        applied.hold(&kinds);
        applied.apply(&Vec::from_iter(&root.manifests_of(&kinds)), submission);
    }
    Ok(())
}
