//! The generating rules of one snapshot, as the controller needs them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use portcullis_admission::{
    Attributes, Generation, Mismatch, ObjectName, ObjectRef, Obstacle, Operation, Request, Rule,
    Standing, State, Subject,
};
use portcullis_engine::Snapshot;
use portcullis_schema::{GroupKind, Resource, Scope, version_rank};
use portcullis_value::{Budget, Document, Value};

use super::id_of;
use super::ledger::{RuleRecord, name_of};

/// One rule to its users, which may be several in the core, one for each kind.
pub(super) struct Duty {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) positions: Vec<usize>,
    pub(super) generation: Generation,
    /// The namespace that it is confined to.
    pub(super) team: Option<String>,
    pub(super) triggers: Vec<Arc<Resource>>,
    /// The kinds that it names, in the versions that it wants them in.
    pub(super) declared: Vec<Resource>,
    pub(super) policy: Option<(ObjectRef, Arc<Document>)>,
    /// It changes when stored objects are to be mutated anew.
    pub(super) version: String,
    /// Why it cannot run, whatever our rights.
    pub(super) objection: Option<Obstacle>,
}

pub(super) struct Duties {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) by_id: BTreeMap<String, Arc<Duty>>,
    /// The versions of each served kind, the preferred one first.
    served: HashMap<GroupKind, Vec<Arc<Resource>>>,
    /// It stays the same if only statuses have changed.
    pub(super) fingerprint: u64,
}

pub(super) fn id(rule: &Rule) -> String {
    let object = rule.objects.first().map(name_of).unwrap_or_default();
    id_of(&format!("{object}\n{}\n{}", rule.policy, rule.name))
}

/// Why a rule generates nothing in any cluster.
pub(super) fn objection(rule: &Rule) -> Option<Obstacle> {
    let is_wildcard = |subject: &Subject| {
        matches!(subject, Subject::Kind { kind: None, .. } | Subject::Resource { plural: None, .. })
    };
    let has_wildcard = rule.scope.targets.iter().any(|target| is_wildcard(&target.subject));
    let of_kinds =
        || has_wildcard.then(|| "it has a wildcard for the kinds of its triggers".into());
    let reason = rule.needs_request().or_else(of_kinds)?;
    let reason = format!("{} generates nothing in a cluster, since {reason}", rule.name);
    Some(Obstacle::new(State::Unresolved, reason))
}

/// Whether a rule's match has nothing against this version of a kind.
fn takes(rule: &Rule, resource: &Resource) -> bool {
    let namespace = if resource.scope == Scope::Namespaced { "any" } else { "" };
    let (name, gvk) = (&ObjectName::new(namespace, "any"), &resource.gvk);
    let is_named = |named: &Resource| named.gvk.is_same_kind(gvk) && named.gvk != *gvk;
    let takes = |operation: &Operation| {
        let (operation, plural, user) = (*operation, &resource.plural, Value::null());
        let attributes =
            Attributes { operation, gvk, plural, name, dry_run: false, user }.to_document();
        Request::described(&attributes, Value::null(), Value::null(), 0).is_ok_and(|request| {
            let mismatch = rule.scope.excludes(&request, &Budget::for_trial(0, None));
            !matches!(mismatch, Ok(Some(Mismatch::Kind | Mismatch::Operation)))
        })
    };
    rule.one_version.is_some()
        || (!rule.scope.resources().any(is_named) && Operation::WRITES.iter().any(takes))
}

fn fingerprint(snapshot: &Snapshot) -> u64 {
    let hash = |text: String| {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        hasher.finish()
    };
    let of_object = |Standing { object, .. }: &Standing| {
        let root = object.document.root();
        let [uid, generation, labels, annotations] =
            ["uid", "generation", "labels", "annotations"].map(|key| root.at(&["metadata", key]));
        let spec = if generation.is_null() { root } else { generation };
        hash(format!("{uid:?}{spec:?}{labels:?}{annotations:?}"))
    };
    let kinds = snapshot.discovery.resources().map(|resource| hash(resource.gvk.to_string()));
    snapshot.edition.standings.iter().map(of_object).chain(kinds).fold(0, u64::wrapping_add)
}

impl Duties {
    pub(super) fn of(snapshot: Arc<Snapshot>) -> Self {
        let mut served = HashMap::<_, Vec<_>>::new();
        for resource in snapshot.discovery.resources() {
            served.entry(resource.gvk.group_kind()).or_default().push(resource.clone());
        }
        served.retain(|kind, _| !snapshot.discovery.lacks(kind));
        for versions in served.values_mut() {
            versions.sort_by_key(|resource| version_rank(&resource.gvk.version));
        }
        let mut positions = BTreeMap::<_, Vec<_>>::new();
        for (position, rule) in snapshot.policies.rules().iter().enumerate() {
            if rule.logic.generation().is_some() {
                positions.entry(id(rule)).or_default().push(position);
            }
        }
        let fingerprint = fingerprint(&snapshot);
        let mut duties = Self { snapshot, by_id: BTreeMap::new(), served, fingerprint };
        let duty = |(id, positions): (String, _)| Some((id.clone(), duties.duty(id, positions)?));
        duties.by_id = positions.into_iter().filter_map(duty).collect();
        duties
    }

    fn duty(&self, id: String, positions: Vec<usize>) -> Option<Arc<Duty>> {
        let rules = Vec::from_iter(positions.iter().map(|at| &self.snapshot.policies.rules()[*at]));
        let (first, generation) = (rules.first()?, rules.first()?.logic.generation()?.clone());
        let trigger = |versions: &Vec<Arc<Resource>>| {
            let rule = rules.iter().find(|rule| rule.scope.includes(&versions[0]))?;
            versions.iter().find(|version| takes(rule, version)).or(versions.first()).cloned()
        };
        let mut triggers: Vec<_> = self.served.values().filter_map(trigger).collect();
        triggers.sort_by_key(|resource| resource.qualified_plural());
        let written = [&generation.creates[..], &generation.mutates].concat();
        let unserved = |what: String| {
            Obstacle::new(State::Unresolved, format!("the cluster does not serve {what}"))
        };
        let objection = rules.iter().find_map(|rule| objection(rule)).or_else(|| {
            let lacking =
                written.iter().find(|kind| self.resource(&kind.gvk.group_kind()).is_none());
            let of_triggers = || triggers.is_empty().then(|| "the kinds of its triggers".into());
            lacking.map(|kind| kind.gvk.to_string()).or_else(of_triggers).map(unserved)
        });
        let policy = first.objects.first().and_then(|identity| {
            Some((identity.clone(), self.standing(identity)?.object.document.clone()))
        });
        let spec = policy.as_ref().filter(|_| generation.existing);
        let spec = spec.map(|(_, object)| object.root().get("spec"));
        Some(Arc::new(Duty {
            id,
            name: first.name.clone(),
            team: first.scope.confinement().map(str::to_owned),
            declared: written.into_iter().chain(first.reads()).chain(first.reads_live()).collect(),
            version: id_of(&format!("{spec:?}")),
            positions,
            generation,
            triggers,
            policy,
            objection,
        }))
    }

    pub(super) fn standing(&self, policy: &ObjectRef) -> Option<&Standing> {
        self.snapshot.edition.standing(policy)
    }

    /// A kind in its preferred version, if it is served.
    pub(super) fn resource(&self, kind: &GroupKind) -> Option<&Arc<Resource>> {
        self.served.get(kind)?.first()
    }

    /// The kinds that a rule has had triggers of, and that are not served now. An aggregated API can be
    /// missing from discovery while its objects are all there.
    pub(super) fn unserved_triggers<'r>(
        &'r self,
        record: &'r RuleRecord,
    ) -> impl Iterator<Item = &'r (String, String)> {
        record.triggers.iter().filter(|(group, kind)| {
            self.resource(&GroupKind { group: group.clone(), kind: kind.clone() }).is_none()
        })
    }

    /// The same in the version that a rule reads it in.
    pub(super) fn resource_for(&self, duty: &Duty, kind: &GroupKind) -> Option<&Arc<Resource>> {
        let is_declared =
            |served: &&Arc<Resource>| duty.declared.iter().any(|r| r.gvk == served.gvk);
        self.served.get(kind)?.iter().find(is_declared).or_else(|| self.resource(kind))
    }

    /// The same in the version that an object is written in.
    pub(super) fn resource_of(
        &self,
        kind: &GroupKind,
        object: Value<'_>,
    ) -> Option<&Arc<Resource>> {
        let mut versions = self.served.get(kind)?.iter();
        versions.find(|served| served.gvk.api_version() == object.get("apiVersion").text())
    }
}
