//! From policy resources to rules: what a provider implements.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Document, Field, Value};

use crate::{
    Controller, Exception, Finding, Findings, ObjectName, ObjectRef, Obstacle, Pointing, Rule,
};

/// A policy resource, from a file, a store or a cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyObject {
    pub gvk: Gvk,
    /// The object, with or without the defaults of its schema.
    pub document: Arc<Document>,
}

impl PolicyObject {
    /// The top of the object.
    pub fn root(&self) -> Field<'_> {
        Field::root(self.document.root())
    }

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
    /// What keeps it from its work all the same.
    pub obstacles: Vec<Obstacle>,
    /// From this moment on it does nothing.
    pub expires: Option<SystemTime>,
    /// Whether it has faults, and a rule fails closed in its place.
    pub has_stand_in: bool,
    /// Whether a team may have written it, although its kind is not ours. The probes then do not name it.
    pub is_teams: bool,
}

impl Remarks {
    /// All that keeps the object from being in force as it is written.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        let obstacles = self.obstacles.iter().map(|obstacle| &obstacle.finding);
        self.faults.iter().chain(&self.missing).chain(obstacles)
    }

    /// What does not stop the object from being stored, and is worth a warning.
    pub fn cautions(&self) -> impl Iterator<Item = &Finding> {
        self.obstacles.iter().map(|obstacle| &obstacle.finding).chain(&self.notices)
    }

    /// Adds an obstacle, unless it is there.
    pub fn obstruct(&mut self, obstacle: Obstacle) {
        if !self.obstacles.contains(&obstacle) {
            self.obstacles.push(obstacle);
        }
    }
}

/// What some policy resources come to.
#[derive(Clone, Default)]
pub struct Loaded {
    /// The rules in force.
    pub rules: Vec<Rule>,
    /// Those that are switched off, for `explain`.
    pub disabled: Vec<Rule>,
    pub exceptions: Vec<Exception>,
    /// Further policy kinds that the objects define, as a template does its constraints'.
    pub resources: Vec<Resource>,
    /// By object. Those of which there is nothing to say may be missing.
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

    /// Adds what `say` finds to the remarks on an object.
    pub fn remark<'o>(
        &mut self,
        object: &'o PolicyObject,
        say: impl FnOnce(&Field<'o>, &mut Findings),
    ) {
        self.read(object, |root, findings| {
            say(root, findings);
            Some(())
        });
    }

    /// Notes that a field of an object names something that is not there.
    pub fn miss(&mut self, object: &PolicyObject, field: &Field<'_>, problem: impl Display) {
        let finding = Finding::at(field.path(), Pointing::Value, problem);
        self.remarks_on(object).missing.push(finding);
    }

    /// The remarks on an object, to add to.
    pub fn remarks_on(&mut self, object: &PolicyObject) -> &mut Remarks {
        self.remarks.entry(object.identity()).or_default()
    }

    pub(crate) fn faults(&self, object: &ObjectRef) -> &[Finding] {
        self.remarks.get(object).map_or(&[], |remarks| &remarks.faults)
    }
}

/// One object as it is stored, and what became of it.
#[derive(Clone, Debug)]
pub struct Standing {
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

    /// Loads all its objects, which come in order of kind and name. It is called whenever one of
    /// them or discovery changes, so it should remember what it has compiled.
    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded;

    /// Whether the check of a submitted object needs another of its objects to be loaded too.
    fn rests_on(&self, _submitted: &PolicyObject, _other: &PolicyObject) -> bool {
        true
    }

    /// The objects that bear on requests in a Namespace, rewritten so that they decide the same there
    /// and select no other. `None` if it cannot tell: a team is then told that its verdicts are partial.
    fn within(&self, _: &[&PolicyObject], _namespace: Value<'_>) -> Option<Vec<PolicyObject>> {
        None
    }

    /// What keeps status, and objects that follow from these, in step in a cluster.
    fn controller(&self, _standings: Vec<Standing>) -> Option<Arc<dyn Controller>> {
        None
    }
}
