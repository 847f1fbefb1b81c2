//! Built-ins over arrays, sets and objects.

pub(super) mod arrays;
pub(super) mod objects;
pub(super) mod sets;
