//! Which old value a new one stands for, and whether an update changes it. An update is forgiven
//! what it leaves as it was, which Kubernetes calls ratcheting.

use std::collections::HashMap;

use portcullis_value::Value;

use crate::shape::{Identity, Schema};

/// The items of an old list. Only keys tell which of them a new item stands for.
pub(super) struct OldItems<'s, 'a> {
    keys: &'s [String],
    items: HashMap<String, Value<'a>>,
}

impl<'s, 'a> OldItems<'s, 'a> {
    pub(super) fn of(list: &'s Schema, old: Option<Value<'a>>) -> Self {
        let keys = list.list_map_keys();
        let items = old.filter(|_| !keys.is_empty()).into_iter().flat_map(Value::items);
        let mut by_keys = HashMap::new();
        for item in items.filter(|item| keys.iter().all(|key| item.find(key).is_some())) {
            by_keys.entry(identity(item, keys)).or_insert(item);
        }
        Self { keys, items: by_keys }
    }

    pub(super) fn find(&self, item: Value<'_>) -> Option<Value<'a>> {
        (!self.items.is_empty()).then(|| self.items.get(&identity(item, self.keys)).copied())?
    }
}

/// The keys of an item as text or, without keys, all of it.
pub(super) fn identity(item: Value<'_>, keys: &[String]) -> String {
    if keys.is_empty() {
        return format!("{item:?}");
    }
    format!("{:?}", keys.iter().map(|key| item.get(key)).collect::<Vec<_>>())
}

impl Schema {
    pub(super) fn list_map_keys(&self) -> &[String] {
        match &self.merging.identity {
            Identity::Keys(keys) => keys,
            Identity::None | Identity::Value => &[],
        }
    }

    /// A map with a field that its schema does not declare always counts as changed. So does a whole
    /// object, because of its metadata.
    pub(super) fn is_unchanged(&self, value: Value<'_>, old: Value<'_>) -> bool {
        if value.is_map() && old.is_map() {
            return value.entries().len() == old.entries().len()
                && value.entries().all(|(key, value)| {
                    let field = self.declared_field(key).zip(old.find(key));
                    field.is_some_and(|(field, old)| field.is_unchanged(value, old))
                });
        }
        match self.item().filter(|_| !self.list_map_keys().is_empty() && value.has_items()) {
            Some(item) if value.items().len() == old.items().len() => {
                let old_items = OldItems::of(self, Some(old));
                value
                    .items()
                    .all(|new| old_items.find(new).is_some_and(|old| item.is_unchanged(new, old)))
            }
            _ => value == old,
        }
    }
}
