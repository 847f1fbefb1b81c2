//! The latest items, bounded in number and in bytes.

use std::collections::VecDeque;

pub(crate) struct Ring<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
    max_items: usize,
    max_bytes: usize,
}

impl<T> Ring<T> {
    pub(crate) fn new(max_items: usize, max_bytes: usize) -> Self {
        Self { items: VecDeque::new(), bytes: 0, max_items, max_bytes }
    }

    pub(crate) fn push(&mut self, item: T, bytes: usize) {
        self.items.push_back((item, bytes));
        self.bytes += bytes;
        while self.items.len() > self.max_items || self.bytes > self.max_bytes {
            self.bytes -= self.items.pop_front().map_or(self.bytes, |(_, bytes)| bytes);
        }
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &T> {
        self.items.iter().rev().map(|(item, _)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_make_room() {
        let mut ring = Ring::new(3, 100);
        (1..=3).for_each(|item| ring.push(item, 10));
        ring.push(4, 10);
        assert!(ring.newest_first().eq(&[4, 3, 2]));
        ring.push(5, 90);
        assert!(ring.newest_first().eq(&[5, 4]));
    }
}
