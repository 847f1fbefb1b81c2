//! What Karmada makes of one object for each cluster. Clusters that get the same share one copy.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Cause, ObjectName, ObjectRef, ObjectsOfKind};
use portcullis_schema::Scope;
use portcullis_value::{Budget, Document, Exhausted, Field, FieldPath, Value};
use serde_json::Value as Json;

use super::in_force::InForce;
use super::targets::{self, Target};
use crate::derived::origin;
use crate::overriders::{self, Remark};
use crate::prune::prune;
use crate::{clusters, kinds};

/// An object, and what overrides have done to it so far.
#[derive(Clone)]
pub(super) struct Overridden {
    pub(super) object: Arc<Document>,
    /// The fields that were changed, each with the overrider that did it.
    pub(super) edits: Vec<(FieldPath, Cause)>,
    pub(super) warnings: Vec<(Cause, String)>,
    /// The overriders that changed nothing.
    pub(super) idle: Vec<Cause>,
    /// With it the cluster gets nothing.
    pub(super) failure: Option<(Cause, String)>,
}

/// One entry of `overrideRules`.
struct OverrideRule<'p> {
    policy: Value<'p>,
    affinity: Value<'p>,
    overriders: Field<'p>,
}

/// The policy that people have written, for a derived one its source.
fn written_as(policy: Value<'_>) -> ObjectRef {
    let mut name = ObjectName::of(policy);
    let scope = if name.namespace.is_empty() { Scope::Cluster } else { Scope::Namespaced };
    if let Some((source, _)) = origin(policy) {
        name.name = source.into();
    }
    ObjectRef { kind: kinds::overrides(scope).gvk.group_kind(), name }
}

/// The object as a Work holds it.
pub(super) fn pruned(object: Value<'_>) -> Arc<Document> {
    let mut json = object.to_json();
    prune(&mut json);
    Arc::new(json.into())
}

fn afford_copy(object: Value<'_>, budget: &Budget) -> Result<(), Exhausted> {
    budget.allocate(2 * object.json_size())?;
    budget.charge(object.json_size() / 4)
}

impl Overridden {
    fn new(object: Json) -> Self {
        let (edits, warnings, idle, failure) = Default::default();
        Self { object: Arc::new(object.into()), edits, warnings, idle, failure }
    }

    fn apply<'r>(
        &self,
        rules: impl Iterator<Item = &'r OverrideRule<'r>>,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        afford_copy(self.object.root(), budget)?;
        let (mut next, mut object) = (self.clone(), self.object.root().to_json());
        for rule in rules {
            if next.failure.is_some() {
                break;
            }
            let applied = overriders::apply(&rule.overriders, &mut object, budget)?;
            let cause = |field| Cause { object: Some(written_as(rule.policy)), field };
            let remark = |Remark { source, problem }| (cause(source), problem);
            next.edits
                .extend(applied.edits.into_iter().map(|edit| (edit.path, cause(edit.source))));
            next.warnings.extend(applied.warnings.into_iter().map(remark));
            next.idle.extend(applied.without_effect.into_iter().map(cause));
            next.failure = applied.failure.map(remark);
        }
        next.object = Arc::new(object.into());
        Ok(next)
    }
}

/// The overrides of one scope, for one form of the object.
struct Step<'p> {
    from: Overridden,
    rules: Vec<OverrideRule<'p>>,
    /// By which of the rules apply: the next step, or at the end the copy.
    results: HashMap<Vec<bool>, Next<'p>>,
}

enum Next<'p> {
    Step(Box<Step<'p>>),
    Done(Rc<Overridden>),
}

impl<'p> Step<'p> {
    fn new(
        from: Overridden,
        scope: Scope,
        policies: &'p InForce<'_>,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        budget.charge(4 * policies.overrides.near(from.object.root()).len())?;
        let is_in_scope = scope == Scope::Cluster
            || !from.object.root().at(&["metadata", "namespace"]).is_blank();
        let selecting =
            policies.overriding(scope, from.object.root()).into_iter().filter(|_| is_in_scope);
        let rules = selecting.flat_map(|policy| {
            let rule = move |(affinity, overriders): (Field<'p>, _)| OverrideRule {
                policy,
                affinity: *affinity,
                overriders,
            };
            overriders::rules(policy).into_iter().map(rule)
        });
        Ok(Self { rules: rules.collect(), from, results: HashMap::new() })
    }

    /// The cluster's policies come first, and those of the namespace select among their results.
    fn copy_for(
        &mut self,
        target: &Target,
        scope: Scope,
        policies: &'p InForce<'_>,
        budget: &Budget,
    ) -> Result<Rc<Overridden>, Exhausted> {
        budget.charge(self.rules.iter().map(|rule| 4 + rule.affinity.json_size() / 64).sum())?;
        let applying =
            Vec::from_iter(self.rules.iter().map(|rule| target.is_matched_by(rule.affinity)));
        let next = match self.results.entry(applying) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let rules = self.rules.iter().zip(entry.key()).filter(|(_, applies)| **applies);
                let mut result = self.from.apply(rules.map(|(rule, _)| rule), budget)?;
                entry.insert(match scope {
                    Scope::Cluster => {
                        Next::Step(Self::new(result, Scope::Namespaced, policies, budget)?.into())
                    }
                    Scope::Namespaced => {
                        result.object = pruned(result.object.root());
                        Next::Done(result.into())
                    }
                })
            }
        };
        match next {
            Next::Step(step) => step.copy_for(target, Scope::Namespaced, policies, budget),
            Next::Done(copy) => Ok(copy.clone()),
        }
    }
}

pub(super) type Copies = Vec<(Target, Rc<Overridden>)>;

pub(super) fn of(
    object: Value<'_>,
    binding: Value<'_>,
    policies: &InForce<'_>,
    clusters: &ObjectsOfKind,
    budget: &Budget,
) -> Result<Copies, Exhausted> {
    budget.charge(4 * policies.propagation.near(object).len())?;
    // A cluster's policy may change the labels or the name by which a namespace's selects.
    let mut overriding = policies.overriding(Scope::Cluster, object);
    match overriding.is_empty() {
        true => overriding = policies.overriding(Scope::Namespaced, object),
        false => overriding.extend(policies.with_each_target()),
    }
    budget.charge(4 * overriding.len())?;
    let (mut by_share, mut copies) = (HashMap::new(), Vec::new());
    for target in targets::of(object, binding, policies, &overriding, clusters, budget)? {
        let step = match by_share.entry(target.share) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                afford_copy(object, budget)?;
                let mut json = object.to_json();
                if let Some((replicas, completions)) = target.share {
                    clusters::revise_replicas(&mut json, replicas);
                    if let Some((count, share)) =
                        json.pointer_mut("/spec/completions").zip(completions)
                    {
                        *count = share.into();
                    }
                }
                entry.insert(Step::new(Overridden::new(json), Scope::Cluster, policies, budget)?)
            }
        };
        let copy = step.copy_for(&target, Scope::Cluster, policies, budget)?;
        copies.push((target, copy));
    }
    Ok(copies)
}
