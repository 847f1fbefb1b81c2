//! From a field of a rendered object back to the property that it probably came from.

use std::collections::HashMap;

use portcullis_admission::Cause;
use portcullis_value::{Budget, Exhausted, Field, FieldPath, Value};

use super::overrides::Item;

/// More properties with one value than this tell nothing.
const MAX_COMPARED: usize = 16;
const BYTES_PER_STEP: usize = 32;

/// The properties of a component and of its traits by their values, each with its key if it has one.
pub(super) struct Written<'a>(HashMap<String, Vec<(Option<&'a str>, Field<'a>)>>);

impl<'a> Written<'a> {
    pub(super) fn of(items: &[&Item<'a>], budget: &Budget) -> Result<Self, Exhausted> {
        let mut written = HashMap::<_, Vec<_>>::new();
        for layer in items.iter().flat_map(|item| &item.layers) {
            for (key, field) in scalars(layer.clone(), budget)? {
                written.entry(field.to_json().to_string()).or_default().push((key, field));
            }
        }
        Ok(Self(written))
    }

    /// A field of the object is put down to the last property with its key and value, or to the only one
    /// with its text. Any other is put down to `item`.
    pub(super) fn causes(
        &self,
        object: Value<'_>,
        item: &Item<'_>,
        budget: &Budget,
    ) -> Result<Vec<(FieldPath, Cause)>, Exhausted> {
        let cause = |field: &Field<'_>| Cause { object: None, field: field.path() };
        let mut causes = vec![(FieldPath::default(), cause(&item.field))];
        for (key, field) in scalars(Field::root(object), budget)? {
            let Some(same) = self.0.get(&field.to_json().to_string()) else { continue };
            let named =
                same.iter().rev().take(MAX_COMPARED).find(|it| key.is_some() && it.0 == key);
            let only = same.first().filter(|_| same.len() == 1 && !field.text().is_empty());
            if let Some((_, property)) = named.or(only) {
                let (path, cause) = (field.path(), cause(property));
                budget.allocate(path.size() + cause.field.size())?;
                causes.push((path, cause));
            }
        }
        Ok(causes)
    }
}

fn scalars<'a>(
    top: Field<'a>,
    budget: &Budget,
) -> Result<Vec<(Option<&'a str>, Field<'a>)>, Exhausted> {
    let (mut open, mut found) = (vec![(None, top, 1)], Vec::new());
    while let Some((key, field, depth)) = open.pop() {
        let inner = field.entries().map(|(key, value)| (Some(key), value));
        for (key, value) in inner.chain(field.items().map(|item| (None, item))) {
            budget.allocate(depth * BYTES_PER_STEP)?;
            open.push((key, value, depth + 1));
        }
        if !(field.is_null() || field.is_map() || field.is_list()) {
            found.push((key, field));
        }
    }
    found.reverse();
    Ok(found)
}
