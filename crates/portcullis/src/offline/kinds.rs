//! Catches a guarded kind that is misspelled. As an unknown kind it would match no rule, and pass.

use portcullis_schema::Gvk;
use portcullis_value::{FieldPath, quote};

use super::Cluster;
use crate::input::{Manifest, Problem};

/// Other projects use the same kind names, so only a group that is nearly right is suspect.
fn resembles(written: &str, group: &str) -> bool {
    group.ends_with(written)
        || strsim::osa_distance(&written[..written.floor_char_boundary(253)], group) <= 3
}

impl Cluster {
    pub(super) fn refuse_misspelled(&self, manifest: &Manifest, gvk: &Gvk) -> Result<(), Problem> {
        let is_suspect = |guarded: &Gvk| {
            guarded.group.eq_ignore_ascii_case(&gvk.group)
                || (guarded.kind.eq_ignore_ascii_case(&gvk.kind)
                    && resembles(&gvk.group, &guarded.group))
        };
        let mut guarded = self.catalog.policies.rules().iter().map(|rule| &rule.scope.resource.gvk);
        if self.inventory.discovery.find(gvk).is_some() || !guarded.any(is_suspect) {
            return Ok(());
        }
        let cause = format!(
            "kind {} of {} is unknown, and close to one that is guarded; correct it, or give its CRD with --inventory",
            quote(&gvk.kind),
            quote(&gvk.api_version())
        );
        Err(manifest.problem(&FieldPath::of(&["kind"]), cause))
    }
}
