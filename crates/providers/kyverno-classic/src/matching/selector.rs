//! Label selectors, whose `matchLabels` may have wildcards.

use portcullis_admission::{Abort, Context, Findings, LabelSelector};
use portcullis_kyverno_common::wildcard::{self, has_wildcard};
use portcullis_value::{Budget, Exhausted, Field, Value};
use serde_json::{Value as Json, json};

use crate::reader::read_copy;

/// Keys with their values, both wildcards.
#[derive(Debug, Default)]
pub(super) struct Pairs(Box<[(Box<str>, Box<str>)]>);

impl Pairs {
    pub(super) fn new<'v>(entries: impl Iterator<Item = (&'v str, Value<'v>)>) -> Self {
        Self(entries.map(|(key, value)| (key.into(), value.text().into())).collect())
    }

    /// Whether each fits some entry of a map.
    pub(super) fn are_in(&self, map: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        'pairs: for (key, value) in &self.0 {
            for (name, text) in map.entries() {
                budget.charge(1)?;
                if wildcard::matches(key, name, budget)?
                    && wildcard::matches(value, text.text(), budget)?
                {
                    continue 'pairs;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}

#[derive(Debug)]
pub(crate) struct Selector {
    exact: LabelSelector,
    wildcards: Pairs,
}

impl Selector {
    /// `None` if it is not set.
    pub(crate) fn read(field: &Field<'_>, findings: &mut Findings) -> Option<Box<Self>> {
        let labels = field.present()?.get("matchLabels").entries();
        let is_wild =
            |(key, value): &(&str, Value<'_>)| has_wildcard(key) || has_wildcard(value.text());
        let wildcards = Pairs::new(labels.clone().filter(is_wild));
        let plain: Json =
            labels.filter(|it| !is_wild(it)).map(|(key, it)| (key, it.to_json())).collect();
        let rest =
            json!({"matchLabels": plain, "matchExpressions": *field.get("matchExpressions")});
        let exact = read_copy(&rest.into(), field, findings, LabelSelector::parse);
        Some(Box::new(Self { exact, wildcards }))
    }

    pub(crate) fn selects(&self, object: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        Ok(self.exact.selects(object)
            && self.wildcards.are_in(object.at(&["metadata", "labels"]), budget)?)
    }

    /// An object that is in no namespace has one without labels. `in_doubt` is the answer that lets least
    /// through.
    pub(crate) fn selects_namespace(
        &self,
        context: &Context<'_>,
        in_doubt: bool,
    ) -> Result<bool, Abort> {
        if !context.request.is_namespaced() {
            return Ok(self.selects(Value::null(), context.budget)?);
        } else if context.selects_namespace(&self.exact, in_doubt)? == Some(false) {
            return Ok(false);
        } else if self.wildcards.0.is_empty() {
            return Ok(true);
        } else if context.doubts_namespace()? {
            return Ok(in_doubt);
        }
        let namespace = context.namespace()?.unwrap_or_default();
        Ok(self.wildcards.are_in(namespace.root().at(&["metadata", "labels"]), context.budget)?)
    }
}
