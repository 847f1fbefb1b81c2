//! Fetches a compiled policy into the processor's cache, before it is run.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Reviews come milliseconds apart, and by then other work has had the cache. An evaluator that follows
//! one pointer after another waits for memory at each. Told all the addresses beforehand, the processor
//! waits for many at once. They are only hints: a wrong one costs time, and changes no result.

const LINE_BYTES: usize = 64;
/// Of a program that is larger, most is not run for any one review.
const MAX_LINES: usize = 2048;

/// The cache lines in which the parts of a program lie.
#[derive(Debug, Default)]
pub struct CacheLines(Vec<usize>);

impl CacheLines {
    /// Those that `list` adds.
    pub fn of(list: impl FnOnce(&mut Self)) -> Self {
        let mut lines = Self::default();
        list(&mut lines);
        lines.0.sort_unstable();
        lines.0.dedup();
        lines.0.shrink_to_fit();
        lines
    }

    /// Adds a part that is on the heap, without what it points to.
    pub fn add<T: ?Sized>(&mut self, part: &T) {
        let (start, size) = (std::ptr::from_ref(part).addr(), size_of_val(part));
        if size > 0 {
            self.extend(start / LINE_BYTES..(start + size).div_ceil(LINE_BYTES));
        }
    }

    /// Adds those of a program that this one calls.
    pub fn add_all(&mut self, other: &Self) {
        self.extend(other.0.iter().copied());
    }

    fn extend(&mut self, lines: impl Iterator<Item = usize>) {
        self.0.extend(lines.take(MAX_LINES - self.0.len()));
    }

    #[inline]
    pub fn prefetch(&self) {
        const SECOND_LEVEL: i32 = 1;
        for line in &self.0 {
            let address = std::ptr::without_provenance(line * LINE_BYTES);
            branches::prefetch_read_data::<u8, SECOND_LEVEL>(address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(align(64))]
    struct Aligned([u8; 256]);

    #[test]
    fn each_line_of_each_part_is_listed_once() {
        let bytes = Box::new(Aligned([0; 256]));
        let first = bytes.0.as_ptr().addr() / LINE_BYTES;
        let parts = [192..256, 60..70, 0..1, 130..130];
        let lines =
            CacheLines::of(|lines| parts.into_iter().for_each(|at| lines.add(&bytes.0[at])));
        assert_eq!(lines.0, [first, first + 1, first + 3]);
    }

    #[test]
    fn a_large_program_is_listed_in_part() {
        let large = vec![0_u8; 10 * MAX_LINES * LINE_BYTES];
        let part = CacheLines::of(|lines| lines.add(&large[..]));
        let whole = CacheLines::of(|lines| {
            lines.add_all(&part);
            lines.add(&large[5 * MAX_LINES * LINE_BYTES..]);
        });
        assert_eq!(whole.0.len(), MAX_LINES);
    }
}
