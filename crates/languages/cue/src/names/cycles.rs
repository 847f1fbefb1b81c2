//! A field may depend on itself, but a `let` may not.

use std::collections::BTreeMap;

/// For each `let`, by its offset, those that its value holds or names.
pub(super) type Dependencies = BTreeMap<usize, Vec<usize>>;

/// The offset of a `let` that depends on itself, if one does.
pub(super) fn find(mut dependencies: Dependencies) -> Option<usize> {
    // An entry is taken out when the search reaches it, and is on the path until it is done.
    while let Some((first, next)) = dependencies.pop_first() {
        let (mut path, mut on_path) = (vec![first], Dependencies::from([(first, next)]));
        while let Some(&current) = path.last() {
            match on_path.get_mut(&current).and_then(Vec::pop) {
                Some(next) if on_path.contains_key(&next) => return Some(next),
                Some(next) => {
                    on_path.insert(next, dependencies.remove(&next).unwrap_or_default());
                    path.push(next);
                }
                None => {
                    on_path.remove(&current);
                    path.pop();
                }
            }
        }
    }
    None
}
