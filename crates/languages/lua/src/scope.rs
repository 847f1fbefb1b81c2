//! Tracks which locals are visible, and which function each belongs to.

use std::collections::HashMap;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Local<'a> {
    pub(crate) name: &'a str,
    pub(crate) offset: usize,
}

#[derive(Default)]
pub(crate) struct Scope<'a> {
    /// The locals of all open blocks of all open functions, oldest first.
    locals: Vec<Local<'a>>,
    /// For each, the offset at which it was last read.
    last_reads: Vec<Option<usize>>,
    /// Indices into `locals`, so that a look-up does not depend on their number.
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn count(&self) -> usize {
        self.locals.len()
    }

    pub(crate) fn newest(&self) -> Option<Local<'a>> {
        self.locals.last().copied()
    }

    pub(crate) fn declare(&mut self, local: Local<'a>) {
        self.by_name.entry(local.name).or_default().push(self.locals.len());
        self.locals.push(local);
        self.last_reads.push(None);
    }

    /// Returns what was noted before.
    pub(crate) fn note_read(&mut self, index: usize, offset: Option<usize>) -> Option<usize> {
        std::mem::replace(self.last_reads.get_mut(index)?, offset)
    }

    pub(crate) fn is_read_since(&self, index: usize, offset: usize) -> bool {
        self.last_reads.get(index).is_some_and(|read| *read >= Some(offset))
    }

    /// The index of the local that `name` refers to. `None` means a global.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name)?.last().copied()
    }

    /// Forgets all but the oldest `count` locals.
    pub(crate) fn truncate(&mut self, count: usize) {
        self.last_reads.truncate(count);
        for local in self.locals.drain(count.min(self.locals.len())..) {
            self.by_name.get_mut(local.name).and_then(Vec::pop);
        }
    }
}
