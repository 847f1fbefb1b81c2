//! Compares an update with the stored object.

use portcullis_value::Value;

use crate::field::{Field, quantity};
use crate::gates::is_gated;

pub(crate) const RECREATE: &str =
    "is immutable; restore it, or delete the object and create it anew";

impl<'a> Field<'a> {
    /// The innermost field at which this one is not as it was.
    pub(crate) fn change_from(self, old: Value<'_>) -> Option<Self> {
        self.change_outside(old, &[])
    }

    /// The same for a map, some of whose fields may change.
    pub(crate) fn change_outside(self, old: Value<'_>, mutable: &[&str]) -> Option<Self> {
        let keeps_omitted = self.write().keeps_omitted;
        let is_unset = self.is_null() || (self.is_list() && !self.has_items());
        if *self == old || (keeps_omitted && is_unset) {
            return None;
        }
        if self.is_map() && old.is_map() {
            let is_amounts = |key| matches!(key, "requests" | "limits" | "overhead");
            let is_dropped = |key, field: &Self| old.get(key).is_null() && is_gated(key, **field);
            let mut fixed = self
                .entries()
                .filter(|(key, field)| !mutable.contains(key) && !is_dropped(*key, field));
            let changed = fixed.find_map(|(key, field)| {
                let is_same = is_amounts(key) && are_same_amounts(*field, old.get(key));
                field.change_from(old.get(key)).filter(|_| !is_same)
            });
            let mut before = old.entries().filter(|(key, _)| !mutable.contains(key));
            let lacks = before.any(|(key, value)| !self.has(key) && !value.is_null());
            return changed.or((lacks && !keeps_omitted).then_some(self));
        }
        let (count, count_before) = (self.items().len(), old.items().len());
        if self.is_list() && keeps_omitted && count <= count_before {
            // A cluster may have put items of its own anywhere.
            let is_kept =
                |item: &Self| self.items_of(old).any(|old| item.change_from(old).is_none());
            return self.items().find(|item| !is_kept(item));
        }
        if self.is_list() && count == count_before {
            return self.items().zip(old.items()).find_map(|(item, old)| item.change_from(old));
        }
        Some(self)
    }

    pub(crate) fn unchanged(self, old: Value<'_>) {
        if let Some(changed) = self.change_from(old) {
            changed.refuse(RECREATE);
        }
    }

    /// These fields of this map must be as they are in `old`.
    pub(crate) fn keeps(self, old: Value<'_>, keys: &[&'a str]) {
        keys.iter().for_each(|key| self.get(key).unchanged(old.get(key)));
    }

    /// Only these fields of this map may differ from `old`.
    pub(crate) fn changes_only(self, old: Value<'_>, mutable: &[&str]) {
        if let Some(changed) = self.change_outside(old, mutable) {
            changed.refuse(RECREATE);
        }
    }
}

/// `1Gi` is `1073741824`.
fn are_same_amounts(new: Value<'_>, old: Value<'_>) -> bool {
    new.entries().len() == old.entries().len()
        && new.entries().all(|(name, amount)| {
            quantity(amount).is_some_and(|amount| Some(amount) == quantity(old.get(name)))
        })
}

/// Whether the old object was read from a cluster. One from a file lacks what a cluster assigns.
pub(crate) fn is_from_cluster(old: Value<'_>) -> bool {
    !old.at(&["metadata", "uid"]).is_blank()
}
