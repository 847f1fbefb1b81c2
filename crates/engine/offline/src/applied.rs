//! The cluster after a run's manifests are applied. Each manifest is judged as the last of them, so their
//! order decides nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{
    Action, ObjectName, ObjectRef, Rule, Subject, Violation, Work, namespaces,
};
use portcullis_input::{Item, Manifest, Problem};
use portcullis_schema::{GroupKind, Gvk, Resource, crd_resource, resources_of_crd};
use portcullis_value::{Document, FieldPath, digest, first_few};
use rayon::prelude::*;
use rpds::RedBlackTreeMapSync;

use crate::namespace_labels::{Owner, is_namespace};
use crate::stages::prepend_new;
use crate::{Cluster, Decoding, Outcome, PastByFolder, Submission, Verb, is_crd, whole_kinds};

/// Each form of an object costs one more verdict on every manifest that can depend on it.
const MAX_FORMS: usize = 32;
/// The rule in the warning that goes with a verdict on several forms.
const DUPLICATE_NAME: &str = "duplicate-name";

/// Manifests may give one name to objects that differ, and nothing says which the cluster gets. So there is
/// a cluster for each form, and a manifest has to pass in all.
#[derive(Clone)]
pub struct Applied {
    /// Cluster `n` has form `n` of each such object, or an earlier one. There is at least one.
    clusters: Vec<Cluster>,
    /// The files of those forms.
    forms: HashMap<GroupKind, RedBlackTreeMapSync<ObjectName, Vec<String>>>,
    /// The object with most of them, in each kind that rules read whole.
    most_varied: HashMap<GroupKind, ObjectName>,
}

/// The kinds that a manifest has to have for a rule to run, or `None` if the rule names no such list.
/// An AdmissionReview may be about any kind.
fn kinds_named(rule: &Rule) -> Option<Vec<&str>> {
    let named = rule.scope.targets.iter().map(|target| match &target.subject {
        Subject::Known(resource) => Some(resource.gvk.kind.as_str()),
        Subject::Kind { kind, .. } => kind.as_deref(),
        Subject::Resource { .. } => None,
    });
    named.chain([Some("AdmissionReview")]).collect()
}

impl Applied {
    pub fn new(cluster: Cluster) -> Self {
        Self { clusters: vec![cluster], forms: HashMap::new(), most_varied: HashMap::new() }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.clusters[0]
    }

    /// The kinds that hold for every root.
    pub fn is_shared(gvk: &Gvk) -> bool {
        gvk.is_namespace() || is_crd(&gvk.group_kind())
    }

    /// The names of the kinds on whose presence [`kinds_read`](Self::kinds_read) depends.
    pub fn kinds_of_readers(&self) -> HashSet<String> {
        let rules = self.cluster().engine.policies.rules().iter();
        let named = rules.filter(|rule| !rule.reads().is_empty()).filter_map(kinds_named);
        named.flatten().map(String::from).collect()
    }

    /// The kinds, besides CRDs, whose manifests can change the verdict on another. A rule that is only for
    /// kinds with an `absent` name never runs, so nothing is held for it.
    pub fn kinds_read(&self, absent: &HashSet<String>) -> HashSet<GroupKind> {
        let Cluster { engine, optional_kinds, .. } = self.cluster();
        let may_run = |rule: &Rule| {
            kinds_named(rule).is_none_or(|kinds| kinds.iter().any(|kind| !absent.contains(*kind)))
        };
        let whole = whole_kinds(engine, &engine.policies.only(may_run)).into_keys();
        let always = optional_kinds.iter().cloned().chain([namespaces().gvk.group_kind()]);
        whole.chain(always).filter(|kind| !is_crd(kind)).collect()
    }

    pub fn set_past(&mut self, past: &Arc<PastByFolder>) {
        self.clusters.iter_mut().for_each(|cluster| cluster.past = past.clone());
    }

    /// Stores objects as [`Cluster::load`] does.
    pub fn load(&mut self, stored: &[Item], decoding: &Decoding) -> Vec<Problem> {
        let loaded =
            self.clusters.iter_mut().map(|cluster| cluster.load(stored.to_vec(), decoding));
        Vec::from_iter(loaded).swap_remove(0)
    }

    /// From now on, rules see the manifests of these kinds that are applied.
    pub fn hold(&mut self, kinds: &HashSet<GroupKind>) {
        self.clusters.iter_mut().for_each(|cluster| cluster.hold(kinds));
    }

    /// Stores an object as [`Cluster::adopt`] does.
    pub fn adopt(&mut self, resource: &Resource, object: &Document) {
        self.clusters.iter_mut().for_each(|cluster| cluster.adopt(resource, object.clone()));
    }

    /// Applies manifests without judging them, in place of earlier ones of their names.
    pub fn apply(&mut self, manifests: &[&Manifest], submission: &Submission) {
        self.apply_for(Owner::ThisRoot, manifests, submission);
    }

    /// The same for those that [hold for every root](Self::is_shared).
    pub fn share(&mut self, manifests: &[&Manifest], submission: &Submission) {
        self.apply_for(Owner::AnotherRoot, manifests, submission);
    }

    fn apply_for(&mut self, owner: Owner, manifests: &[&Manifest], submission: &Submission) {
        // CRDs say where the others live, and Namespaces which mutations they get.
        let stage = |gvk: &Gvk| (!Self::is_shared(gvk), gvk.is_namespace());
        for wanted in [(false, false), (false, true), (true, false)] {
            let chosen = manifests.iter().filter(|manifest| stage(&manifest.gvk) == wanted);
            self.apply_together(owner, chosen.copied(), submission);
        }
        let others = self.forms.iter().filter(|(kind, _)| !is_crd(kind) && !is_namespace(kind));
        let most_varied = others.filter_map(|(kind, forms)| {
            Some((kind.clone(), forms.iter().max_by_key(|(_, files)| files.len())?.0.clone()))
        });
        self.most_varied = most_varied.collect();
    }

    fn apply_together<'m>(
        &mut self,
        owner: Owner,
        manifests: impl Iterator<Item = &'m Manifest>,
        submission: &Submission,
    ) {
        let mut named = HashMap::<_, Vec<_>>::new();
        for manifest in manifests {
            let target = self.cluster().place_of(manifest, &submission.decoding);
            let kept = self.cluster().with_stored_labels(&target, manifest, owner);
            let kept =
                kept.filter(|_| submission.verb == Verb::Apply || owner == Owner::AnotherRoot);
            named.entry(target).or_default().extend([manifest.clone()].into_iter().chain(kept));
        }
        named.retain(|target, _| !self.cluster().pinned.contains(target));
        for (target, forms) in &mut named {
            let known = self.forms.entry(target.kind.clone()).or_default();
            known.remove_mut(&target.name);
            if forms.len() > 1 {
                forms.sort_by_cached_key(|form| form.document.root().to_json().to_string());
                forms.dedup_by(|a, b| a.document.root() == b.document.root());
            }
            if forms.len() > 1 {
                known.insert_mut(
                    target.name.clone(),
                    forms.iter().map(|form| form.file.name.clone()).collect(),
                );
            }
        }
        let needed = named.values().map(Vec::len).max().unwrap_or(0).min(MAX_FORMS);
        while self.clusters.len() < needed {
            self.clusters.push(self.cluster().clone());
        }
        for (number, cluster) in self.clusters.iter_mut().enumerate() {
            let chosen = named.iter().map(|(target, forms)| (target, &forms[number % forms.len()]));
            cluster.apply(&Vec::from_iter(chosen), submission);
        }
    }

    /// Of the objects that can sway the verdict on a manifest, the one with most forms.
    fn most_forms(
        &self,
        manifest: &Manifest,
        decoding: &Decoding,
    ) -> Option<(ObjectRef, &[String])> {
        let cluster = self.cluster();
        let target = cluster.target_of(manifest, decoding);
        let crds = crd_resource().gvk.group_kind();
        let definition = cluster.resource_of(&manifest.gvk).qualified_plural();
        let kinds = cluster.kinds_read_for(&manifest.gvk).into_iter().chain([crds]);
        let candidates = kinds.filter_map(|kind| {
            let forms = self.forms.get(&kind)?;
            let (name, files) = if is_crd(&kind) {
                forms.get_key_value(&ObjectName::new("", &definition))?
            } else if is_namespace(&kind) {
                forms.get_key_value(&ObjectName::new("", &target.name.namespace))?
            } else {
                forms.get_key_value(self.most_varied.get(&kind)?)?
            };
            Some((ObjectRef { kind, name: name.clone() }, &files[..]))
        });
        candidates.max_by_key(|(_, files)| files.len())
    }

    pub fn admit(&self, manifest: Manifest, submission: &Submission) -> Result<Outcome, Problem> {
        let has_forms = self.clusters.len() > 1;
        let Some((object, files)) =
            has_forms.then(|| self.most_forms(&manifest, &submission.decoding)).flatten()
        else {
            return self.cluster().admit(manifest, submission);
        };
        let (count, files) = (files.len(), first_few(files).unwrap_or_default());
        let given = format!("{object} is given in {count} forms ({files})");
        if count > MAX_FORMS {
            let cause =
                format!("{given}, too many to judge this under each; check the folders one by one");
            return Err(manifest.problem(&FieldPath::default(), cause));
        }
        let mut outcome = self.cluster().admit(manifest.clone(), submission)?;
        let mut differs = false;
        for cluster in &self.clusters[1..count] {
            let other = cluster.admit(manifest.clone(), submission)?;
            differs |= other.decision.allowed() != outcome.decision.allowed();
            prepend_new(&mut outcome.decision.violations, other.decision.violations);
            outcome.decision.unfinished.extend(other.decision.unfinished);
            outcome.causes.extend(other.causes);
            outcome.undecided = outcome.undecided.or(other.undecided);
        }
        if differs {
            outcome.decision.cancel_effects();
            let problem = format!("{given}, and this is denied under only some of them");
            outcome.decision.notices.push(Violation::of(DUPLICATE_NAME, Action::Warn, problem));
        }
        Ok(outcome)
    }
}

impl Cluster {
    /// Where a manifest stands in the inventory. One with `generateName` is a new object each time.
    pub(crate) fn place_of(&self, manifest: &Manifest, decoding: &Decoding) -> ObjectRef {
        let mut target = self.target_of(manifest, decoding);
        if target.name.name.is_empty() {
            let prefix = manifest.document.root().at(&["metadata", "generateName"]).text();
            let written = format!("{}:{}", manifest.file.name, manifest.start().range.start);
            target.name.name = format!("{prefix}{}", digest(&written, 3));
        }
        target
    }

    /// What is wrong with a manifest is said when it is judged.
    fn apply(&mut self, manifests: &[(&ObjectRef, &Manifest)], submission: &Submission) {
        for (target, crd) in manifests.iter().filter(|(target, _)| is_crd(&target.kind)) {
            if let Ok(resources) = resources_of_crd(crd.document.root()) {
                self.serve(&target.name.name, resources);
            }
        }
        let is_read = |(target, _): &&(&ObjectRef, _)| {
            self.whole_kinds.contains_key(&target.kind)
                || self.optional_kinds.contains(&target.kind)
        };
        let read: Vec<_> = manifests.iter().filter(is_read).copied().collect();
        read.iter().for_each(|(target, manifest)| self.remember(target, manifest));
        if submission.verb == Verb::Delete {
            // What is deleted with its Namespace still had that Namespace's labels.
            let gone = read.iter().filter(|(_, manifest)| !Applied::is_shared(&manifest.gvk));
            return gone.for_each(|(target, _)| self.write(target, None, Vec::new()));
        }
        let sent = read.par_iter().filter_map(|(target, manifest)| {
            Some((*target, self.as_sent(manifest, submission).ok()?))
        });
        for (target, object) in sent.collect::<Vec<_>>() {
            self.write(target, Some(object.into()), Vec::new());
        }
        // Mutations and their effects can depend on the others, which are there now.
        let (mut stages, quiet) = (HashMap::new(), submission.quiet());
        for (_, Manifest { gvk, .. }) in &read {
            stages.entry(gvk).or_insert_with(|| self.last_stage_with_effects(gvk));
        }
        let mutated = read.par_iter().filter_map(|(target, manifest)| {
            let last = (*stages.get(&manifest.gvk)?)?;
            Some((*target, self.admit_up_to(last, (*manifest).clone(), &quiet).ok()?))
        });
        let mut mutated: Vec<_> = mutated.collect();
        // Two may create objects of one name.
        mutated.sort_by_key(|(target, _)| (&target.kind, &target.name));
        for (target, outcome) in mutated {
            let replaced =
                outcome.decision.effects.iter().filter_map(|effect| match &effect.work {
                    Work::Replace { target, object } => Some((target, object)),
                    Work::Claim(_) | Work::Create { .. } => None,
                });
            let caused = outcome.created().chain(replaced).collect();
            self.write(target, Some(outcome.object.clone()), caused);
        }
    }

    fn write(
        &mut self,
        target: &ObjectRef,
        object: Option<Arc<Document>>,
        caused: Vec<(&ObjectRef, &Document)>,
    ) {
        match object {
            Some(object) => self.inventory.insert(target.clone(), object),
            None => self.inventory.remove(target),
        }
        self.caused.insert_mut(
            target.clone(),
            caused.iter().map(|(target, _)| (*target).clone()).collect(),
        );
        for (target, object) in caused {
            self.inventory.insert(target.clone(), Arc::new(object.clone()));
        }
    }
}
