//! Finds the properties that `parameter` does not declare. CUE takes them, and nothing reads them.

use portcullis_cue::Names;
use portcullis_cue::tree::File;
use portcullis_schema::names::nearest;
use portcullis_value::{Budget, Exhausted, Field, FieldPath};

use super::{MAX_REMARKS, Structs};

/// Each with the declared name that is nearest to it.
pub(crate) fn undeclared<'t>(
    file: &'t File<'t>,
    names: &'t Names,
    given: &[Field<'_>],
    budget: &'t Budget,
) -> Result<Vec<(FieldPath, Option<&'t str>)>, Exhausted> {
    let (mut structs, parameter) = Structs::of_parameter(file, names, budget)?;
    let mut open = Vec::from_iter(given.iter().rev().map(|value| (value.clone(), parameter)));
    let mut found = Vec::new();
    while let Some((value, declared)) = open.pop().filter(|_| found.len() < MAX_REMARKS) {
        let first = open.len();
        if value.has_items() {
            let items = structs.merge(structs.all[declared].items.clone(), Vec::new())?;
            open.extend(value.items().map(|item| (item, items)));
        }
        for (key, inner) in value.entries() {
            budget.charge(1)?;
            let outer = &structs.all[declared];
            match outer.fields.get(key).cloned() {
                Some(values) if inner.is_map() || inner.is_list() => {
                    open.push((inner, structs.merge(values, Vec::new())?));
                }
                None if !outer.is_open && !outer.fields.is_empty() && found.len() < MAX_REMARKS => {
                    let known = outer.fields.keys().copied().filter(|known| known.len() <= 64);
                    found.push((inner.path(), nearest(key, known)));
                }
                _ => {}
            }
        }
        open[first..].reverse();
    }
    Ok(found)
}
