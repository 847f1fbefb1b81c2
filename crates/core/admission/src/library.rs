//! Runs all the loaders, and keeps the last good version of each object.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{FieldPath, Value, quote};

use crate::assembly::Assembly;
use crate::{
    ArcVec, Controller, Edition, Exemptions, Finding, Kind, Loader, OWN_GROUP, ObjectRef, Pointing,
    PolicyObject, PolicyObjects, Remarks, Rule, Standing, State,
};

/// All the loaders, and what they made of the objects that they were last given.
pub struct Library {
    pub(crate) loaders: Vec<Arc<dyn Loader>>,
    pub(crate) built_in: Vec<Rule>,
    pub(crate) exemptions: Exemptions,
    loaded: Mutex<Assembly>,
}

impl Library {
    /// Rules run in the order of their loaders.
    pub fn new(loaders: Vec<Arc<dyn Loader>>) -> Self {
        let (built_in, exemptions, loaded) = Default::default();
        Self { loaders, built_in, exemptions, loaded }
    }

    /// The same, for rules that will run beside these built-in ones and under these exemptions.
    pub fn beside(self, built_in: Vec<Rule>, exemptions: Exemptions) -> Self {
        Self { built_in, exemptions, ..self }
    }

    /// Whether objects of a kind are policy resources.
    pub fn owns(&self, gvk: &Gvk) -> bool {
        self.loader_of(gvk).is_some()
    }

    pub(crate) fn loader_of(&self, gvk: &Gvk) -> Option<usize> {
        self.loaders.iter().position(|loader| loader.owns(gvk))
    }

    /// See [`Loader::resources`].
    pub fn resources(&self) -> Vec<Resource> {
        self.loaders.iter().flat_map(|loader| loader.resources()).collect()
    }

    /// Loads objects in any order. Of two of one name the later counts. One that has become faulty
    /// since the last call is replaced by its last good version.
    pub fn load(&self, objects: Vec<PolicyObject>, discovery: &Discovery) -> Edition {
        let mut loaded = self.loaded.lock();
        let (objects, last_good) = (objects.into_iter().collect(), loaded.last_good.clone());
        *loaded = Assembly::new(self, objects, last_good, discovery, |_| true);
        loaded.settle();
        loaded.edition(self)
    }

    /// What [`load`](Self::load) gives for the objects of the last call, with these new versions and
    /// these deletions. `discovery` has to be the same. It loads only what the changes bear on.
    pub fn change(
        &self,
        changes: Vec<(ObjectRef, Option<PolicyObject>)>,
        discovery: &Discovery,
    ) -> Edition {
        let mut loaded = self.loaded.lock();
        loaded.change(self, changes, discovery);
        loaded.settle();
        loaded.edition(self)
    }

    /// As [`load`](Self::load), for objects that are only being tried: nothing is remembered.
    pub fn try_out(&self, objects: Vec<PolicyObject>, discovery: &Discovery) -> Edition {
        let (objects, last_good) =
            (objects.into_iter().collect(), self.loaded.lock().last_good.clone());
        Assembly::new(self, objects, last_good, discovery, |_| true).edition(self)
    }

    /// What is to be said of `submitted` if it joins `stored`, and the rules that it would lead to.
    pub fn check(
        &self,
        submitted: &PolicyObject,
        stored: &PolicyObjects,
        discovery: &Discovery,
    ) -> (Remarks, Vec<Rule>) {
        let Some(loader) = self.loader_of(&submitted.gvk) else {
            let problem = format!("{} is not a policy resource", quote(&submitted.gvk.to_string()));
            let fault = Finding::at(FieldPath::of(&["kind"]), Pointing::Value, problem);
            return (Remarks { faults: vec![fault], ..Remarks::default() }, Vec::new());
        };
        let (identity, mut all) = (submitted.identity(), stored.clone());
        all.insert(submitted.clone());
        let among = |objects, is_wanted: &dyn Fn(usize) -> bool| {
            let assembly =
                Assembly::new(self, objects, PolicyObjects::default(), discovery, is_wanted);
            let edition = assembly.edition(self);
            let remarks = edition.standing(&identity).map(|standing| standing.remarks.clone());
            let rules = edition.rules.iter().filter(|rule| rule.objects.contains(&identity));
            (remarks.unwrap_or_default(), Vec::from_iter(rules.cloned()))
        };
        let needed = if submitted.gvk.group == OWN_GROUP {
            all.needed_by(&[submitted])
        } else {
            let loader = &self.loaders[loader];
            let is_needed = |other: &&PolicyObject| {
                loader.owns(&other.gvk) && loader.rests_on(submitted, other)
            };
            stored.values().filter(is_needed).chain([submitted]).cloned().collect()
        };
        let (remarks, rules) = among(needed, &|other| other == loader);
        // Only an exception can refer to the objects of another loader.
        let is_unresolved = remarks.obstacles.iter().any(|one| one.state == State::Unresolved);
        if is_unresolved && Kind::of(&submitted.gvk) == Some(Kind::Exception) {
            return among(all, &|_| true);
        }
        (remarks, rules)
    }

    /// See [`Loader::within`]. With them come the API groups whose objects cannot be shown.
    pub fn within(
        &self,
        objects: &[PolicyObject],
        namespace: Value<'_>,
    ) -> (Vec<PolicyObject>, BTreeSet<String>) {
        let (mut shown, mut withheld) = (Vec::new(), BTreeSet::new());
        for loader in &self.loaders {
            let owned = objects.iter().filter(|object| loader.owns(&object.gvk));
            match loader.within(&Vec::from_iter(owned.clone()), namespace) {
                Some(objects) => shown.extend(objects),
                None => withheld.extend(owned.map(|object| object.gvk.group.clone())),
            }
        }
        (shown, withheld)
    }

    /// The controllers for an edition whose objects are stored in a cluster.
    pub fn controllers(&self, standings: &ArcVec<Standing>) -> Vec<Arc<dyn Controller>> {
        self.controllers_for(standings, |_| true)
    }

    /// The same, of those loaders alone whose kinds are taken from the cluster.
    pub fn controllers_for(
        &self,
        standings: &ArcVec<Standing>,
        is_served: impl Fn(&Gvk) -> bool,
    ) -> Vec<Arc<dyn Controller>> {
        let controller = |loader: &Arc<dyn Loader>| {
            let owned = standings.iter().filter(|standing| loader.owns(&standing.object.gvk));
            loader.controller(owned.cloned().collect())
        };
        let is_on =
            |loader: &&Arc<dyn Loader>| loader.resources().iter().any(|r| is_served(&r.gvk));
        self.loaders.iter().filter(is_on).filter_map(controller).collect()
    }
}
