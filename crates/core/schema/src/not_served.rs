//! Says why a cluster lacks a kind or a field, and what to write in its place.

use std::iter::once;
use std::sync::Arc;

use portcullis_value::{FieldPath, Step, nearest_within, quote};

use crate::releases::{Lifetime, is_kubernetes_group};
use crate::version::{NEWEST, OLDEST};
use crate::{Discovery, Gvk, KubernetesVersion, Resource, version_rank};

/// Other projects use the same kind names, so only a group that is nearly right is suspect.
pub fn group_resembles(written: &str, group: &str) -> bool {
    group.ends_with(written) || nearest_within(3, written, once(group)).is_some()
}

/// Whether `written` is more likely a slip for `known` than a kind of another project.
fn is_slip(written: &Gvk, known: &Gvk) -> bool {
    if written.group == known.group || !written.group.contains('.') {
        nearest_within(1 + known.kind.len() / 8, &written.kind, once(&*known.kind)).is_some()
    } else {
        written.kind.eq_ignore_ascii_case(&known.kind)
            && known.group.contains('.')
            && group_resembles(&written.group, &known.group)
    }
}

/// The group of a CRD has a dot.
fn may_have_crd(gvk: &Gvk) -> bool {
    gvk.group.contains('.') && !is_kubernetes_group(&gvk.group)
}

impl Discovery {
    /// The served kinds that `gvk` may be a slip for, in no order.
    pub fn lookalikes<'d>(&'d self, gvk: &Gvk) -> impl Iterator<Item = &'d Arc<Resource>> {
        self.resources().filter(|known| is_slip(gvk, &known.gvk))
    }

    /// The served kind that was most likely meant.
    pub fn nearest(&self, gvk: &Gvk) -> Option<&Gvk> {
        let has_moved = |known: &&Arc<Resource>| {
            !may_have_crd(gvk) && known.is_built_in() && known.gvk.kind == gvk.kind
        };
        let candidates = self.lookalikes(gvk).chain(self.resources().filter(has_moved));
        candidates.map(|known| &known.gvk).min_by_key(|known| {
            let is_other_name = !known.kind.eq_ignore_ascii_case(&gvk.kind);
            let is_other = [known.group != gvk.group, known.version != gvk.version];
            (is_other_name, is_other, version_rank(&known.version), known.group_kind())
        })
    }

    /// What to do about a kind that is not served. It follows a semicolon.
    pub fn remedy(&self, gvk: &Gvk) -> String {
        let guess = self.nearest(gvk);
        let guess =
            guess.map(|near| format!("did you mean {} of {}?", near.kind, near.api_version()));
        let crd =
            if self.is_live() { "install its CRD first" } else { "give its CRD with --inventory" };
        match (guess, may_have_crd(gvk)) {
            (Some(guess), true) => format!("{guess} If not, {crd}"),
            (Some(guess), false) => guess,
            (None, true) => crd.to_owned(),
            (None, false) => "check the spelling and letter case".to_owned(),
        }
    }

    /// Why the cluster is sure to refuse this kind, with the remedy. `None` if it serves it, or may have a
    /// CRD that we were not given.
    pub fn why_not_served(&self, gvk: &Gvk) -> Option<String> {
        if self.find(gvk).is_some() {
            return None;
        }
        let named = || format!("kind {} of {}", quote(&gvk.kind), quote(&gvk.api_version()));
        let defined = self.resources().filter(|known| known.has_crd && known.gvk.is_same_kind(gvk));
        if let Some(served) = defined.min_by_key(|known| version_rank(&known.gvk.version)) {
            return Some(format!(
                "its CRD does not serve {}; use {}",
                named(),
                served.gvk.api_version()
            ));
        }
        if may_have_crd(gvk) {
            let refusal =
                || format!("the cluster does not serve {}; {}", named(), self.remedy(gvk));
            return self.is_live().then(refusal);
        }
        let refusal = format!("Kubernetes {} does not serve {}", self.version(), named());
        let Some(lifetime) = Lifetime::of_kind(gvk) else {
            return Some(format!("{refusal}; {}", self.remedy(gvk)));
        };
        let minor = self.version().minor();
        let (cause, flag) = match lifetime.removed.filter(|removed| *removed <= minor) {
            Some(removed) => (format!("it was removed in 1.{removed}"), None),
            None if minor < lifetime.since => {
                let flag = "name a later release with --kubernetes-version";
                (format!("it is new in 1.{}", lifetime.since), (!lifetime.is_off).then_some(flag))
            }
            None if self.is_live() => ("this cluster has it off".to_owned(), None),
            None => {
                let flag = "ask a cluster that has it on with --cluster";
                ("it is off by default".to_owned(), Some(flag))
            }
        };
        let replacement = self.nearest(gvk).filter(|near| near.kind == gvk.kind);
        let remedy = match (replacement.map(Gvk::api_version), flag.filter(|_| !self.is_live())) {
            (Some(replacement), Some(flag)) => format!("; use {replacement}, or {flag}"),
            (Some(replacement), None) => format!("; use {replacement}"),
            (None, Some(flag)) => format!("; {flag}"),
            (None, None) => ", and no other version of it is served".to_owned(),
        };
        Some(format!("{refusal}: {cause}{remedy}"))
    }

    /// The message for an unknown field of a built-in kind, if another release has that field.
    pub fn why_unknown(&self, gvk: &Gvk, field: &FieldPath) -> Option<String> {
        let has_field = |minor: &u32| {
            let Some(schema) = KubernetesVersion::new(*minor).schema_of(gvk) else { return false };
            let found = field.steps().iter().try_fold(&schema, |schema, step| match step {
                Step::Key(key) => schema.field(key),
                Step::Index(_) => schema.item(),
            });
            found.is_some()
        };
        let (version, minor) = (self.version(), self.version().minor());
        let cause = match (minor.saturating_add(1)..=NEWEST).find(has_field) {
            Some(since) if self.is_live() => format!("it is new in 1.{since}"),
            Some(since) => {
                format!("it is new in 1.{since}; name that release with --kubernetes-version")
            }
            None => {
                let last = (OLDEST..minor.min(NEWEST)).rev().find(has_field)?;
                format!("it was removed in 1.{}", last + 1)
            }
        };
        Some(format!("unknown field in Kubernetes {version}: {cause}"))
    }
}
