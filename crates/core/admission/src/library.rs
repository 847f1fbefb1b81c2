//! Runs all the loaders, and keeps the last good version of each object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{FieldPath, Value, quote};

use crate::{
    Controller, Edition, Exemptions, Finding, Kind, Loader, ObjectRef, Obstacle, Pointing,
    PolicyObject, Remarks, Rule, Standing, State,
};

/// All the loaders, and the last good version of every object that they have seen.
pub struct Library {
    loaders: Vec<Arc<dyn Loader>>,
    last_good: Mutex<HashMap<ObjectRef, PolicyObject>>,
    built_in: Vec<Rule>,
    exemptions: Exemptions,
}

impl Library {
    /// Rules run in the order of their loaders.
    pub fn new(loaders: Vec<Arc<dyn Loader>>) -> Self {
        let (last_good, built_in, exemptions) = Default::default();
        Self { loaders, last_good, built_in, exemptions }
    }

    /// The same, for rules that will run beside these built-in ones and under these exemptions.
    pub fn beside(self, built_in: Vec<Rule>, exemptions: Exemptions) -> Self {
        Self { built_in, exemptions, ..self }
    }

    /// Whether objects of a kind are policy resources.
    pub fn owns(&self, gvk: &Gvk) -> bool {
        self.loaders.iter().any(|loader| loader.owns(gvk))
    }

    /// See [`Loader::resources`].
    pub fn resources(&self) -> Vec<Resource> {
        self.loaders.iter().flat_map(|loader| loader.resources()).collect()
    }

    /// Loads objects in any order. Of two of one name the later counts. One that has become faulty
    /// since the last call is replaced by its last good version.
    pub fn load(&self, objects: Vec<PolicyObject>, discovery: &Discovery) -> Edition {
        let mut last_good = self.last_good.lock();
        let edition = self.assemble(&self.loaders, objects, discovery, &last_good);
        let mut kept = HashMap::new();
        for Standing { object, remarks, .. } in &edition.standings {
            let identity = object.identity();
            let earlier = last_good.remove(&identity).filter(|good| is_same_object(good, object));
            let good = if remarks.faults.is_empty() { Some(object.clone()) } else { earlier };
            kept.extend(good.map(|good| (identity, good)));
        }
        *last_good = kept;
        edition
    }

    /// As [`load`](Self::load), for objects that are only being tried: nothing is remembered.
    pub fn try_out(&self, objects: Vec<PolicyObject>, discovery: &Discovery) -> Edition {
        let last_good = self.last_good.lock().clone();
        self.assemble(&self.loaders, objects, discovery, &last_good)
    }

    /// What is to be said of `submitted` if it joins `stored`, and the rules that it would lead to.
    pub fn check(
        &self,
        submitted: &PolicyObject,
        stored: &[PolicyObject],
        discovery: &Discovery,
    ) -> (Remarks, Vec<Rule>) {
        let Some(loader) = self.loaders.iter().find(|loader| loader.owns(&submitted.gvk)) else {
            let problem = format!("{} is not a policy resource", quote(&submitted.gvk.to_string()));
            let fault = Finding::at(FieldPath::of(&["kind"]), Pointing::Value, problem);
            return (Remarks { faults: vec![fault], ..Remarks::default() }, Vec::new());
        };
        // Only an exception can refer to the objects of another loader.
        let loaders = match Kind::of(&submitted.gvk) {
            Some(Kind::Exception) => &self.loaders,
            _ => std::slice::from_ref(loader),
        };
        let beside = stored.iter().filter(|object| submitted.may_rest_on(object));
        let all = beside.chain([submitted]).cloned().collect();
        let Edition { mut rules, standings, .. } =
            self.assemble(loaders, all, discovery, &HashMap::new());
        let identity = submitted.identity();
        rules.retain(|rule| rule.objects.contains(&identity));
        let standing =
            standings.into_iter().find(|standing| standing.object.identity() == identity);
        (standing.map(|standing| standing.remarks).unwrap_or_default(), rules)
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
    pub fn controllers(&self, standings: &[Standing]) -> Vec<Arc<dyn Controller>> {
        self.controllers_for(standings, |_| true)
    }

    /// The same, of those loaders alone whose kinds are taken from the cluster.
    pub fn controllers_for(
        &self,
        standings: &[Standing],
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

    fn assemble(
        &self,
        loaders: &[Arc<dyn Loader>],
        objects: Vec<PolicyObject>,
        discovery: &Discovery,
        last_good: &HashMap<ObjectRef, PolicyObject>,
    ) -> Edition {
        let (mut edition, mut rest) = (Edition::default(), in_order(objects));
        for loader in loaders {
            let owned: Vec<_> = rest.extract_if(.., |object| loader.owns(&object.gvk)).collect();
            let mut loaded = loader.load(&owned, discovery);
            let earlier = |object: &PolicyObject| {
                let identity = object.identity();
                let good = last_good.get(&identity).filter(|good| is_same_object(good, object));
                good.filter(|good| *good != object && !loaded.faults(&identity).is_empty())
            };
            let stand_ins: Vec<_> = owned.iter().map(earlier).collect();
            let mut as_stored = HashMap::new();
            if stand_ins.iter().any(Option::is_some) {
                let mended = owned
                    .iter()
                    .zip(&stand_ins)
                    .map(|(object, good)| good.unwrap_or(object).clone());
                let mended = loader.load(&mended.collect::<Vec<_>>(), discovery);
                as_stored = std::mem::replace(&mut loaded, mended).remarks;
            }
            for (object, stand_in) in owned.into_iter().zip(stand_ins) {
                let said = if stand_in.is_some() { &mut as_stored } else { &mut loaded.remarks };
                let remarks = said.remove(&object.identity()).unwrap_or_default();
                edition.standings.push(Standing {
                    object,
                    remarks,
                    is_superseded: stand_in.is_some(),
                });
            }
            edition.rules.append(&mut loaded.rules);
            edition.disabled.append(&mut loaded.disabled);
            edition.exceptions.append(&mut loaded.exceptions);
            edition.resources.append(&mut loaded.resources);
        }
        let exempt = |reason| Obstacle::new(State::Exempt, reason);
        edition.obstruct(|rule| self.exemptions.hide(rule).into_iter().map(exempt).collect());
        edition.resolve_exceptions(&self.built_in);
        edition.refuse_requests_for_guards(&self.built_in);
        edition
    }
}

/// An object that was deleted and made again has no earlier version.
fn is_same_object(a: &PolicyObject, b: &PolicyObject) -> bool {
    let uid = ["metadata", "uid"];
    a.document.root().at(&uid) == b.document.root().at(&uid)
}

fn in_order(objects: impl IntoIterator<Item = PolicyObject>) -> Vec<PolicyObject> {
    let keyed = objects.into_iter().map(|object| {
        let ObjectRef { kind, name } = object.identity();
        ((kind, name), object)
    });
    keyed.collect::<BTreeMap<_, _>>().into_values().collect()
}
