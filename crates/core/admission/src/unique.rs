//! Keys that only one object of a kind may hold.

use std::collections::HashSet;
use std::fmt::Display;

use portcullis_schema::GroupKind;
use portcullis_value::FieldPath;

use crate::{
    Abort, Action, Amount, Context, Findings, Limit, ObjectName, Pointing, Rule, Work, quota,
};

/// A key that an object holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UniqueKey {
    /// Equal for objects that collide.
    pub id: String,
    /// The field that makes the object hold it.
    pub field: FieldPath,
    /// The key in words, to go before "is already held by".
    pub description: String,
    /// Whether the objects of one namespace may hold it together.
    pub is_shared_in_namespace: bool,
}

impl UniqueKey {
    /// Whether an object may hold it beside the others of its namespace.
    pub fn is_shared_by(&self, object: &ObjectName) -> bool {
        self.is_shared_in_namespace && !object.namespace.is_empty()
    }

    fn collides(&self, object: &ObjectName, holder: &ObjectName) -> bool {
        holder != object && !(self.is_shared_by(object) && holder.namespace == object.namespace)
    }

    /// The problem of wanting this key while an object of `kind` has it.
    pub fn held_by(&self, kind: &str, holder: &impl Display) -> String {
        format!("{} is already held by {kind} \"{holder}\"", self.description)
    }
}

/// A key among those of every rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyRef {
    /// The name of the rule.
    pub rule: String,
    /// The kind whose objects hold it.
    pub kind: GroupKind,
    /// See [`UniqueKey::id`].
    pub id: String,
}

impl KeyRef {
    /// A key of `rule`, on its kind.
    pub fn new(rule: &Rule, kind: GroupKind, key: &UniqueKey) -> Self {
        Self { rule: rule.name.clone(), kind, id: key.id.clone() }
    }
}

/// What one write adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The object being written.
    pub object: ObjectName,
    /// Its uid, which a create has by the validating stage.
    pub uid: String,
    /// The resource version that an update replaces.
    pub replaces: Option<String>,
    /// The keys that the stored object does not hold.
    pub keys: Vec<UniqueKey>,
    /// The limits on the resources of which it uses more than before, each with all that it uses.
    pub usage: Vec<(Limit, Amount)>,
}

/// Refuses the keys that a write adds and another object holds. Those it had stay its own, so that
/// objects that collided in the past can still be mended.
pub(crate) fn check(
    rule: &Rule,
    context: &Context<'_>,
    findings: &mut Findings,
) -> Result<(), Abort> {
    let request = &context.request;
    let is_stored = request.subresource.is_empty() && !request.object.is_null();
    let Some(resource) = rule.keyed_resource().filter(|_| is_stored) else { return Ok(()) };
    let had = request.old_object.present().map(|old| rule.stored_keys(old)).unwrap_or_default();
    let mut seen: HashSet<_> = had.into_iter().map(|key| key.id).collect();
    let mut added = rule.logic.keys(request.object, context.budget)?;
    // Of two keys that are equal, the one that is not shared counts.
    added.sort_by_key(|key| key.is_shared_in_namespace);
    added.retain(|key| seen.insert(key.id.clone()));

    let own_name = request.object_name();
    // Asking for all before judging any lets the caller fetch them in one round.
    let answers: Vec<_> = added
        .iter()
        .map(|key| context.holders(&KeyRef::new(rule, resource.gvk.group_kind(), key)))
        .collect();
    for (key, holders) in added.iter().zip(answers) {
        if let Some(holder) = holders?.iter().find(|holder| key.collides(&own_name, holder)) {
            findings.refuse_at(key.field.clone(), Pointing::Key, key.held_by(request.kind, holder));
        }
    }
    let usage = quota::check(rule, resource.gvk.group_kind(), context, findings)?;
    if !(added.is_empty() && usage.is_empty()) && rule.action == Action::Deny {
        findings.work.push(Work::Claim(Claim {
            object: own_name,
            uid: request.object.at(&["metadata", "uid"]).text().to_owned(),
            replaces: request
                .old_object
                .present()
                .map(|old| old.at(&["metadata", "resourceVersion"]).text().to_owned()),
            keys: added,
            usage,
        }));
    }
    Ok(())
}
