//! The history of our own resources. What changed is taken from stored objects; a review only says who.

mod authors;
mod following;
mod revisions;
mod stored;

pub use authors::Authors;
pub use revisions::{History, Modification, Sighting, Undo, What, content_of, restored};
pub use stored::{Histories, crds, plurals};

/// How many deleted objects of a kind keep their history: in the cluster, or in one namespace.
pub fn max_deletions(namespace: &str) -> usize {
    if namespace.is_empty() { 100 } else { 20 }
}
