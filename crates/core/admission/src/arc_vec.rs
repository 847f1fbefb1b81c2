//! A list whose clones share the items.

use std::ops::Index;
use std::sync::Arc;
use std::{iter, slice, vec};

/// Each change to the policies makes new lists of the same rules, so a copy costs only a pointer for
/// each. An item is cloned when it is edited or taken out while another list has it.
pub struct ArcVec<T>(pub(crate) Vec<Arc<T>>);

impl<T> ArcVec<T> {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        self.0.iter().map(Arc::as_ref)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, item: T) {
        self.0.push(item.into());
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        self.0.retain(|item| keeps(item));
    }

    /// Adds the items of another list, without cloning them.
    pub fn share(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }
}

impl<T: Clone> ArcVec<T> {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.into_iter()
    }

    pub fn to_vec(&self) -> Vec<T> {
        self.iter().cloned().collect()
    }
}

impl<T> Default for ArcVec<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Clone for ArcVec<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Index<usize> for ArcVec<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.0[position]
    }
}

impl<T> FromIterator<T> for ArcVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().map(Arc::new).collect())
    }
}

impl<T> From<Vec<T>> for ArcVec<T> {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Clone> IntoIterator for ArcVec<T> {
    type Item = T;
    type IntoIter = iter::Map<vec::IntoIter<Arc<T>>, fn(Arc<T>) -> T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(Arc::unwrap_or_clone)
    }
}

impl<'a, T> IntoIterator for &'a ArcVec<T> {
    type Item = &'a T;
    type IntoIter = iter::Map<slice::Iter<'a, Arc<T>>, fn(&Arc<T>) -> &T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(Arc::as_ref)
    }
}

impl<'a, T: Clone> IntoIterator for &'a mut ArcVec<T> {
    type Item = &'a mut T;
    type IntoIter = iter::Map<slice::IterMut<'a, Arc<T>>, fn(&mut Arc<T>) -> &mut T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut().map(Arc::make_mut)
    }
}
