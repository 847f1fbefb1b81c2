//! Limits on what the objects of one kind in a namespace use together.

use std::sync::Arc;

use portcullis_schema::GroupKind;
use portcullis_value::{Document, FieldPath};

use crate::{
    Abort, Amount, Context, Finding, Findings, Listing, ObjectName, ObjectRef, Pointing, Reason,
    Rule, Usage,
};

/// What it costs to work out the usage of a stored object.
const STEPS_PER_OBJECT: usize = 20;

/// The most of one resource that a namespace may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    pub resource: String,
    pub most: Amount,
    /// `most` as it is written.
    pub written: String,
    /// The object that sets it, in words.
    pub source: String,
    /// The field that makes an object use the resource.
    pub field: FieldPath,
}

impl Limit {
    /// The problem of wanting this much while other objects have `taken`.
    pub fn exceeded(&self, wanted: Amount, taken: Amount) -> String {
        let Self { resource, written, source, .. } = self;
        let [wanted, taken] = [wanted, taken].map(|amount| amount.written_like(written));
        format!("{resource} {wanted} exceeds {source}: others use {taken} of its {written}")
    }
}

impl Context<'_> {
    /// Those of the limits that leave no room for `wanted` beside the stored objects of a kind other
    /// than `own`, each with what those use.
    pub fn exceeded_limits<'l>(
        &self,
        own: &ObjectRef,
        wanted: &Usage,
        limits: &'l [Limit],
        usage_of: impl Fn(&Document) -> Usage,
    ) -> Result<Vec<(&'l Limit, Amount)>, Abort> {
        let ObjectRef { kind, name } = own;
        let amount = |usage: &Usage, limit: &Limit| {
            usage.get(&limit.resource).copied().unwrap_or(Amount::ZERO)
        };
        let exceeded = |objects: Vec<Arc<Document>>| {
            let mut taken: Vec<_> = limits.iter().map(|limit| (limit, Amount::ZERO)).collect();
            for other in objects.iter().filter(|other| ObjectName::of(other.root()) != *name) {
                self.budget.charge(STEPS_PER_OBJECT + limits.len())?;
                let usage = usage_of(other);
                taken.iter_mut().for_each(|(limit, sum)| *sum = *sum + amount(&usage, limit));
            }
            taken.retain(|(limit, sum)| *sum + amount(wanted, limit) > limit.most);
            Ok::<_, Abort>(taken)
        };
        let neighbours =
            Listing { namespace: Some(name.namespace.clone()), ..Listing::all(kind.clone()) };
        if limits.is_empty() || exceeded(self.objects_of(kind)?.select(&neighbours))?.is_empty() {
            return Ok(Vec::new());
        }
        // A watch lags, and nobody is refused on stale grounds.
        exceeded(self.list(&neighbours)?)
    }
}

/// Refuses a write whose usage grows beyond a limit. Returns the limits on what grows, each with the
/// usage after the write.
pub(crate) fn check(
    rule: &Rule,
    kind: GroupKind,
    context: &Context<'_>,
    findings: &mut Findings,
) -> Result<Vec<(Limit, Amount)>, Abort> {
    let mut wanted = rule.logic.usage(context.request.object);
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let own = ObjectRef { kind, name: context.request.object_name() };
    let had = stored_usage(rule, &own, context)?;
    wanted.retain(|resource, amount| had.get(resource).copied().unwrap_or_default() < *amount);
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut limits = rule.logic.limits(context)?;
    limits.retain(|limit| wanted.contains_key(&limit.resource));
    let amount = |limit: &Limit| wanted.get(&limit.resource).copied().unwrap_or_default();
    let usage_of = |object: &Document| rule.logic.usage(object.root());
    for (limit, taken) in context.exceeded_limits(&own, &wanted, &limits, usage_of)? {
        let problem = limit.exceeded(amount(limit), taken);
        let finding = Finding::at(limit.field.clone(), Pointing::Key, problem);
        findings.report(Finding { reason: Reason::QuotaExceeded, ..finding });
    }
    Ok(limits.iter().map(|limit| (limit.clone(), amount(limit))).collect())
}

/// In another version than the one that is counted, the old object may lack what decides its usage.
fn stored_usage(rule: &Rule, own: &ObjectRef, context: &Context<'_>) -> Result<Usage, Abort> {
    let old = context.request.old_object;
    let counted = rule.keyed_resource().map(|resource| resource.gvk.api_version());
    if old.is_null() || counted.as_deref() == old.get("apiVersion").as_str() {
        return Ok(rule.logic.usage(old));
    }
    let version = ["metadata", "resourceVersion"];
    let stored = context.object(own)?;
    let stored = stored.filter(|stored| stored.root().at(&version) == old.at(&version));
    Ok(stored.map(|stored| rule.logic.usage(stored.root())).unwrap_or_default())
}
