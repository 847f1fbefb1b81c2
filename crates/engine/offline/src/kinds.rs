//! Catches an object that would pass only because its kind is unknown, or has a second name.

use std::sync::Arc;

use portcullis_admission::{Origin, Request, Rule, Subject};
use portcullis_input::{Manifest, Problem, has_key_like};
use portcullis_schema::{Gvk, Resource, group_resembles};
use portcullis_value::{FieldPath, quote};

use crate::Cluster;

pub(crate) fn is_among(rule: &Rule, rules: &[&Rule]) -> bool {
    rules.iter().any(|other| std::ptr::eq(*other, rule))
}

impl Cluster {
    /// Whether a document that was found in a folder configures a tool, as those of kind and kubeadm do.
    /// It has no metadata, and a kind that is unknown and like none that is known.
    pub fn is_configuration(&self, manifest: &Manifest) -> bool {
        let (gvk, root) = (&manifest.gvk, manifest.document.root());
        let lacks_metadata = root.find("metadata").is_none() && !has_key_like(root, "metadata");
        // A kubeconfig is a `Config` of `v1`, and no slip for a custom kind of that name.
        let is_meant = |known: &Arc<Resource>| known.is_built_in() || !gvk.group.is_empty();
        // Skaffold's files and Kustomize's transformers do have metadata.
        let is_of_tool = gvk.group == "skaffold" || gvk.api_version() == "builtin";
        !manifest.file.is_named
            && !manifest.is_review()
            && (is_of_tool
                || (lacks_metadata && !self.inventory.discovery.lookalikes(gvk).any(is_meant)))
    }

    /// Refuses an unknown kind that looks like a known one, if a rule would judge only the latter.
    pub(crate) fn refuse_lookalike(&self, manifest: &Manifest) -> Result<(), Problem> {
        let (gvk, discovery) = (&manifest.gvk, &self.inventory.discovery);
        if discovery.find(gvk).is_some() {
            return Ok(());
        }
        let policies = &self.engine.policies;
        let rules: Vec<_> = policies.rules_for(&self.resource_of(gvk)).collect();
        let is_evaded = |rule: &&Rule| self.is_chosen(rule) && !is_among(rule, &rules);
        let meant = discovery.lookalikes(gvk);
        let evaded = meant
            .filter_map(|known| Some((&known.gvk, policies.rules_for(known).find(is_evaded)?)));
        let Some((meant, rule)) = evaded.max_by_key(|(meant, _)| meant.to_string()) else {
            return Ok(());
        };
        let cause = format!(
            "kind {} of {} is unknown, and close to {} of {}, which the rule {} judges; correct it, or give its CRD with --inventory",
            quote(&gvk.kind),
            quote(&gvk.api_version()),
            meant.kind,
            meant.api_version(),
            quote(&rule.name)
        );
        let key = if meant.kind == gvk.kind { "apiVersion" } else { "kind" };
        Err(manifest.problem(&FieldPath::of(&[key]), cause))
    }

    pub(crate) fn refuse_misspelled(&self, manifest: &Manifest, gvk: &Gvk) -> Result<(), Problem> {
        if self.serves(gvk) {
            return Ok(());
        }
        let is_suspect = |guarded: &Gvk| {
            guarded.group.eq_ignore_ascii_case(&gvk.group)
                || (guarded.kind.eq_ignore_ascii_case(&gvk.kind)
                    && group_resembles(&gvk.group, &guarded.group))
        };
        let guards = self
            .engine
            .policies
            .rules()
            .iter()
            .filter(|rule| rule.origin == Origin::Guard && self.is_chosen(rule));
        let mut guarded = guards.flat_map(|rule| rule.scope.resources()).map(|known| &known.gvk);
        if !guarded.any(is_suspect) {
            return Ok(());
        }
        let cause = format!(
            "kind {} of {} is unknown, and close to one that is guarded; {}",
            quote(&gvk.kind),
            quote(&gvk.api_version()),
            self.inventory.discovery.remedy(gvk)
        );
        Err(manifest.problem(&FieldPath::of(&["kind"]), cause))
    }

    /// Refuses to judge an object of an unknown kind if that takes its plural or its scope.
    pub(crate) fn refuse_undiscovered(
        &self,
        manifest: &Manifest,
        request: &Request<'_>,
        may_be_namespaced: bool,
    ) -> Result<(), Problem> {
        if !request.resource.is_empty() {
            return Ok(());
        }
        let policies = &self.engine.policies;
        let names_a_plural = |rule: &&Rule| {
            rule.scope.targets.iter().any(|target| match &target.subject {
                Subject::Resource { group, plural: Some(_) } => {
                    group.as_ref().is_none_or(|group| group == request.group)
                }
                _ => false,
            })
        };
        let matching: Vec<_> = policies.matching(request).collect();
        let namespaced = Request { namespace: "default", ..*request };
        let is_new = |rule: &&Rule| !is_among(rule, &matching);
        let is_in_doubt = may_be_namespaced && request.namespace.is_empty();
        let needs = matching.iter().copied().find(names_a_plural).map(|rule| (rule, "plural"));
        let needs = needs.or_else(|| {
            policies
                .matching(&namespaced)
                .filter(|_| is_in_doubt)
                .find(is_new)
                .map(|rule| (rule, "scope"))
        });
        let Some((rule, fact)) = needs else { return Ok(()) };
        let gvk = Gvk::new(request.group, request.version, request.kind);
        let cause = format!(
            "kind {} of {} is unknown, and the rule {} needs its {fact}; {}",
            quote(request.kind),
            quote(&gvk.api_version()),
            quote(&rule.name),
            self.inventory.discovery.remedy(&gvk)
        );
        Err(manifest.problem(&FieldPath::of(&["kind"]), cause))
    }
}
