//! From policy resources to rules: what a provider implements, and what is the same for all.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Document, Field, FieldPath, quote};

use crate::{Controller, Exception, Finding, Findings, ObjectName, ObjectRef, Pointing, Rule};

/// A policy resource, from a file, a store or a cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyObject {
    /// Its kind.
    pub gvk: Gvk,
    /// The object, with or without the defaults of its schema.
    pub document: Arc<Document>,
}

impl PolicyObject {
    /// The top of the object.
    pub fn root(&self) -> Field<'_> {
        Field::root(self.document.root())
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.document.root().at(&["metadata", "name"]).text()
    }

    /// Its kind, namespace and name.
    pub fn identity(&self) -> ObjectRef {
        ObjectRef { kind: self.gvk.group_kind(), name: ObjectName::of(self.document.root()) }
    }
}

/// What a loader has to say about one object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remarks {
    /// What is wrong with the object. It is refused on submission.
    pub faults: Vec<Finding>,
    /// What it refers to and is not there. That may yet come, so only a gate refuses it.
    pub missing: Vec<Finding>,
    /// What is allowed but probably not meant.
    pub notices: Vec<Finding>,
}

/// What some policy resources come to.
#[derive(Clone, Default)]
pub struct Loaded {
    /// The rules in force.
    pub rules: Vec<Rule>,
    /// Those that are switched off, for `explain`.
    pub disabled: Vec<Rule>,
    /// The exceptions.
    pub exceptions: Vec<Exception>,
    /// Further policy kinds that the objects define, as a template does its constraints'.
    pub resources: Vec<Resource>,
    /// By object. Those of which there is nothing to say are missing.
    pub remarks: HashMap<ObjectRef, Remarks>,
}

impl Loaded {
    /// Runs `reader` on an object. What it refuses are the object's faults, and then there is no result.
    pub fn read<'o, T>(
        &mut self,
        object: &'o PolicyObject,
        reader: impl FnOnce(&Field<'o>, &mut Findings) -> Option<T>,
    ) -> Option<T> {
        let mut findings = Findings::default();
        let result = reader(&object.root(), &mut findings).filter(|_| findings.is_clean());
        if !findings.is_clean() || !findings.notices.is_empty() {
            let remarks = self.remarks.entry(object.identity()).or_default();
            remarks.faults.append(&mut findings.violations);
            remarks.notices.append(&mut findings.notices);
        }
        result
    }

    /// Notes that a field of an object names something that is not there.
    pub fn miss(&mut self, object: &PolicyObject, field: &Field<'_>, problem: impl Display) {
        let finding = Finding::at(field.path(), Pointing::Value, problem);
        self.remarks.entry(object.identity()).or_default().missing.push(finding);
    }

    fn faults(&self, object: &ObjectRef) -> &[Finding] {
        self.remarks.get(object).map_or(&[], |remarks| &remarks.faults)
    }
}

/// One object as it is stored, and what became of it.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The object.
    pub object: PolicyObject,
    /// What its loader said.
    pub remarks: Remarks,
    /// Whether it has faults, and an earlier version is in force in its place.
    pub is_superseded: bool,
}

/// Lowers one ecosystem's resources to rules.
pub trait Loader: Send + Sync {
    /// Whether objects of a kind are its business, known to it or not. It refuses the unknown.
    fn owns(&self, gvk: &Gvk) -> bool;

    /// The policy kinds that it always has, in the version to read them in first.
    fn resources(&self) -> Vec<Resource>;

    /// Loads all its objects, which come in order of kind and name. It is called on every change,
    /// so it should remember what it has compiled.
    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded;

    /// What keeps status, and objects that follow from these, in step in a cluster.
    fn controller(&self, _standings: Vec<Standing>) -> Option<Arc<dyn Controller>> {
        None
    }
}

/// Everything that one set of policy resources comes to.
#[derive(Clone, Default)]
pub struct Edition {
    /// The rules in force.
    pub rules: Vec<Rule>,
    /// Those that are switched off.
    pub disabled: Vec<Rule>,
    /// The exceptions.
    pub exceptions: Vec<Exception>,
    /// The policy kinds that the objects define.
    pub resources: Vec<Resource>,
    /// Every object, in order of kind and name.
    pub standings: Vec<Standing>,
}

/// All the loaders, and the last good version of every object that they have seen.
pub struct Library {
    loaders: Vec<Arc<dyn Loader>>,
    last_good: Mutex<HashMap<ObjectRef, PolicyObject>>,
}

impl Library {
    /// Rules run in the order of their loaders.
    pub fn new(loaders: Vec<Arc<dyn Loader>>) -> Self {
        Self { loaders, last_good: Mutex::default() }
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
        let edition = self.assemble(objects, discovery, &last_good);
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
        self.assemble(objects, discovery, &last_good)
    }

    /// What is to be said of `submitted`, if it joins `stored`.
    pub fn check(
        &self,
        submitted: &PolicyObject,
        stored: &[PolicyObject],
        discovery: &Discovery,
    ) -> Remarks {
        let Some(loader) = self.loaders.iter().find(|loader| loader.owns(&submitted.gvk)) else {
            let problem = format!("{} is not a policy resource", quote(&submitted.gvk.to_string()));
            let fault = Finding::at(FieldPath::of(&["kind"]), Pointing::Value, problem);
            return Remarks { faults: vec![fault], ..Remarks::default() };
        };
        let all = stored.iter().chain([submitted]).filter(|object| loader.owns(&object.gvk));
        let mut loaded = loader.load(&in_order(all.cloned()), discovery);
        loaded.remarks.remove(&submitted.identity()).unwrap_or_default()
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
            let own = standings.iter().filter(|standing| loader.owns(&standing.object.gvk));
            loader.controller(own.cloned().collect())
        };
        let is_on =
            |loader: &&Arc<dyn Loader>| loader.resources().iter().any(|r| is_served(&r.gvk));
        self.loaders.iter().filter(is_on).filter_map(controller).collect()
    }

    fn assemble(
        &self,
        objects: Vec<PolicyObject>,
        discovery: &Discovery,
        last_good: &HashMap<ObjectRef, PolicyObject>,
    ) -> Edition {
        let (mut edition, mut rest) = (Edition::default(), in_order(objects));
        for loader in &self.loaders {
            let own: Vec<_> = rest.extract_if(.., |object| loader.owns(&object.gvk)).collect();
            let mut loaded = loader.load(&own, discovery);
            let earlier = |object: &PolicyObject| {
                let identity = object.identity();
                let good = last_good.get(&identity).filter(|good| is_same_object(good, object));
                good.filter(|good| *good != object && !loaded.faults(&identity).is_empty())
            };
            let stand_ins: Vec<_> = own.iter().map(earlier).collect();
            let mut as_stored = HashMap::new();
            if stand_ins.iter().any(Option::is_some) {
                let mended =
                    own.iter().zip(&stand_ins).map(|(own, good)| good.unwrap_or(own).clone());
                let mended = loader.load(&mended.collect::<Vec<_>>(), discovery);
                as_stored = std::mem::replace(&mut loaded, mended).remarks;
            }
            for (object, stand_in) in own.into_iter().zip(stand_ins) {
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

/// What a loader has compiled, kept while it is in use.
pub struct Compiled<T> {
    /// The number of this load, and what is kept.
    entries: Mutex<(u64, BySource<T>)>,
}

/// Each with the number of the load that last asked for it.
type BySource<T> = HashMap<String, (u64, T)>;

impl<T> Default for Compiled<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<T: Clone> Compiled<T> {
    /// What `compile` makes of a source, which it is called for only if that is new.
    pub fn get(&self, source: String, compile: impl FnOnce() -> T) -> T {
        if let Some(compiled) = self.find(&source) {
            return compiled;
        }
        let compiled = compile();
        let (load, entries) = &mut *self.entries.lock();
        entries.insert(source, (*load, compiled.clone()));
        compiled
    }

    /// As [`get`](Self::get), for a compiler that reports to `findings`. A source with faults is
    /// not kept, so that they are reported each time.
    pub fn get_clean(
        &self,
        source: String,
        findings: &mut Findings,
        compile: impl FnOnce(&mut Findings) -> Option<T>,
    ) -> Option<T> {
        if let Some(compiled) = self.find(&source) {
            return Some(compiled);
        }
        let compiled = compile(findings).filter(|_| findings.is_clean())?;
        Some(self.get(source, || compiled))
    }

    fn find(&self, source: &str) -> Option<T> {
        let (load, entries) = &mut *self.entries.lock();
        let (used, compiled) = entries.get_mut(source)?;
        *used = *load;
        Some(compiled.clone())
    }

    /// Ends a load, and forgets what the last few did not ask for.
    pub fn sweep(&self) {
        const LOADS_KEPT: u64 = 8;
        let (load, entries) = &mut *self.entries.lock();
        *load += 1;
        entries.retain(|_, (used, _)| *used + LOADS_KEPT >= *load);
    }
}
