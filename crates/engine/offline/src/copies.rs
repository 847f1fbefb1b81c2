//! What it takes to judge and show the copies that member clusters get.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_admission::{
    Action, Decision, Derivation, Listing, ObjectRef, Query, Request, Rule, Violation,
};
use portcullis_input::Manifest;
use portcullis_schema::{GroupKind, Gvk, Resource};

use crate::facts::AllButOne;
use crate::{Cluster, Submission};

/// Stored objects that the verdict on a manifest depends on, of a kind that no rule has declared.
pub struct Wanted {
    pub resource: Resource,
    pub listing: Listing,
    /// Whether there is a verdict without them.
    pub is_optional: bool,
}

impl Cluster {
    /// Whether objects of this kind say what becomes of others.
    pub fn directs_copies(&self, gvk: &Gvk) -> bool {
        let directs = |rule: &Rule| rule.logic.derivation() == Some(Derivation::CopiesOfOthers);
        let policies = &self.engine.policies;
        policies.guards(gvk) && policies.rules_for(&self.resource_of(gvk)).any(directs)
    }

    /// Keeps a manifest in which a violation by another object may have its cause.
    pub(crate) fn remember(&mut self, target: &ObjectRef, manifest: &Manifest) {
        if self.directs_copies(&manifest.gvk) {
            self.written.insert_mut(target.clone(), manifest.clone().into());
        }
    }

    pub(crate) fn causes_of(&self, decision: &Decision) -> HashMap<ObjectRef, Arc<Manifest>> {
        let all = decision.violations.iter().chain(&decision.notices);
        let objects = all.filter_map(|violation| violation.cause.as_ref()?.object.as_ref());
        objects
            .filter_map(|object| Some((object.clone(), self.written.get(object)?.clone())))
            .collect()
    }

    /// What the rules list when they judge these manifests, and the cluster does not hold yet.
    pub fn wanted_for(&self, manifests: &[&Manifest], submission: &Submission) -> Vec<Wanted> {
        let asked = Arc::new(Mutex::new(HashSet::new()));
        let listening = Self { asked: Some(asked.clone()), ..self.clone() };
        let quiet = submission.quiet();
        for manifest in manifests {
            // What is wrong with it is said when it is judged.
            let _ = listening.admit((*manifest).clone(), &quiet);
        }
        let wanted = |query: Query| {
            let is_optional = matches!(query, Query::CachedList(_));
            let (Query::List(listing) | Query::CachedList(listing)) = query else { return None };
            let versions = self.inventory.discovery.resources().filter(|r| r.gvk.is(&listing.kind));
            let resource =
                versions.min_by_key(|r| portcullis_schema::version_rank(&r.gvk.version))?;
            (!self.whole_kinds.contains_key(&listing.kind)).then(|| Wanted {
                resource: Resource::clone(resource),
                listing,
                is_optional,
            })
        };
        std::mem::take(&mut *asked.lock()).into_iter().filter_map(wanted).collect()
    }

    /// From now on, rules see the manifests of these kinds that are applied.
    pub(crate) fn hold(&mut self, kinds: &HashSet<GroupKind>) {
        Arc::make_mut(&mut self.optional_kinds).extend(kinds.iter().cloned());
    }

    /// Adds the copies of an object that no rule is about. No webhook gets it, so nothing denies it.
    pub(crate) fn add_copies(
        &self,
        request: &Request<'_>,
        facts: &AllButOne<'_>,
        decision: &mut Decision,
    ) {
        let policies = &self.engine.policies;
        let copies = |rule: &Rule| rule.logic.derivation() == Some(Derivation::Copies);
        if policies.matching(request).any(copies) {
            return;
        }
        let found = self.decide(facts, |environment| policies.copies(request, environment));
        let warning = |violation| Violation { action: Action::Warn, ..violation };
        decision.notices.extend(found.violations.into_iter().chain(found.notices).map(warning));
        decision.derived.extend(found.derived);
    }
}
