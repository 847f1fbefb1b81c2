//! What an evaluation has besides its input: memory, the budget, the time and a seed.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::SystemTime;

use bumpalo::Bump;
use portcullis_value::{Budget, Document, Exhausted, MAX_DEPTH, Value};

use crate::value::{BYTES_PER_STEP, Repr};
use crate::{Expression, SyntaxError, Val};

/// Holds what evaluations make, until it is dropped. An unused one allocates nothing.
#[derive(Default)]
pub struct Arena {
    bump: Bump,
    kept: Shelf,
    kept_count: Cell<usize>,
    /// How often random bytes were drawn.
    pub(crate) draws: Cell<u64>,
}

/// A binary tree that grows through shared references. The bits of a number are the way to its node.
#[derive(Default)]
struct Shelf(OnceCell<Box<Branch>>);
type Branch = (Arc<dyn Any>, [Shelf; 2]);

impl Arena {
    fn keep<T: Any>(&self, thing: Arc<T>) -> Option<&T> {
        self.kept_count.update(|count| count + 1);
        let (mut shelf, mut way) = (&self.kept, self.kept_count.get());
        while let Some(node) = shelf.0.get() {
            (shelf, way) = (&node.1[way % 2], way / 2);
        }
        shelf.0.get_or_init(|| Box::new((thing, Default::default()))).0.downcast_ref()
    }
}

/// From an image as written to its full reference, or to why it has none.
pub type NormalizeImage<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// The surroundings of one rule's evaluations. It also makes values, and charges for them.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub arena: &'a Arena,
    pub budget: &'a Budget,
    /// For `time_now` and its kin.
    pub now: SystemTime,
    /// For `random`, whose calls in one arena all differ.
    pub seed: [u8; 16],
    /// Mixed into the seed. Give the rule's name, or two rules draw the same texts.
    pub salt: &'a str,
    /// For `image_normalize`, which is unsupported without it.
    pub normalize_image: Option<NormalizeImage<'a>>,
}

impl<'a> Env<'a> {
    /// With the time and the seed at zero.
    pub fn new(arena: &'a Arena, budget: &'a Budget) -> Self {
        let now = SystemTime::UNIX_EPOCH;
        Self { arena, budget, now, seed: [0; 16], salt: "", normalize_image: None }
    }

    /// A copy of a text.
    pub fn text(&self, text: &str) -> Result<&'a str, Exhausted> {
        self.pay(text.len())?;
        Ok(self.arena.bump.alloc_str(text))
    }

    /// A string, copied.
    pub fn string(&self, text: &str) -> Result<Val<'a>, Exhausted> {
        self.text(text).map(Val::from)
    }

    pub fn list(&self, items: impl IntoIterator<Item = Val<'a>>) -> Result<Val<'a>, Exhausted> {
        let mut list = self.gather();
        items.into_iter().try_for_each(|item| list.push(item))?;
        list.into_list()
    }

    /// Of repeated keys the last one wins.
    pub fn map(
        &self,
        entries: impl IntoIterator<Item = (&'a str, Val<'a>)>,
    ) -> Result<Val<'a>, Exhausted> {
        let mut map = self.gather();
        entries.into_iter().try_for_each(|entry| map.push(entry))?;
        map.into_map()
    }

    /// `base` with `value` written below `keys`, as Kyverno writes into its context: where two maps
    /// meet they merge, and anything else is replaced.
    pub fn overlay(
        &self,
        base: Val<'a>,
        keys: &[&'a str],
        value: Val<'a>,
    ) -> Result<Val<'a>, Exhausted> {
        let nested = keys.iter().try_rfold(value, |inner, key| self.map([(*key, inner)]))?;
        if !base.is_map() || !nested.is_map() {
            return Ok(nested);
        }
        let mut merged = self.gather();
        base.entries().try_for_each(|entry| merged.push(entry))?;
        for (key, inner) in nested.entries() {
            merged.push((key, self.overlay(base.get(key), &[], inner)?))?;
        }
        merged.into_map()
    }

    /// The root of a document, which now lives as long as the arena. Its memory is not charged.
    pub fn keep(&self, document: impl Into<Arc<Document>>) -> Result<Value<'a>, Exhausted> {
        const SHELF_BYTES: usize = 128;
        self.pay(SHELF_BYTES)?;
        Ok(self.arena.keep(document.into()).map_or_else(Value::null, Document::root))
    }

    /// Compiles an expression that is only known at run time.
    pub fn compile(&self, text: &str) -> Result<Result<&'a Expression, SyntaxError>, Exhausted> {
        const BYTES_PER_TEXT_BYTE: usize = 64;
        self.budget.charge(16 + 2 * text.len())?;
        self.budget.afford(text.len().saturating_mul(BYTES_PER_TEXT_BYTE))?;
        let expression = match Expression::compile(text) {
            Ok(expression) => expression,
            Err(error) => return Ok(Err(error)),
        };
        self.budget.allocate(expression.size())?;
        self.arena.keep(Arc::new(expression)).map(Ok).ok_or(Exhausted::Memory)
    }

    /// Pays for filling `bytes` of new memory.
    #[inline]
    pub(crate) fn pay(&self, bytes: usize) -> Result<(), Exhausted> {
        self.budget.charge(1 + bytes / BYTES_PER_STEP)?;
        self.budget.allocate(bytes)
    }

    #[inline]
    pub(crate) fn gather<T>(&self) -> Gathered<'a, T> {
        Gathered { items: bumpalo::collections::Vec::new_in(&self.arena.bump), budget: self.budget }
    }
}

/// The children of a list or a map that is being made.
pub(crate) struct Gathered<'a, T> {
    items: bumpalo::collections::Vec<'a, T>,
    budget: &'a Budget,
}

impl<T> Gathered<'_, T> {
    #[inline]
    pub(crate) fn push(&mut self, item: T) -> Result<(), Exhausted> {
        self.budget.charge(1)?;
        if self.items.len() == self.items.capacity() {
            // The arena does not get the old buffer back.
            let more = self.items.len().max(4);
            self.budget.allocate((self.items.len() + more) * size_of::<T>())?;
            self.items.reserve_exact(more);
        }
        self.items.push(item);
        Ok(())
    }

    /// Nesting is limited, since values are walked by recursion. More counts as out of memory.
    fn levels(&self, of: impl Fn(&T) -> u32) -> Result<u32, Exhausted> {
        let levels = 1 + self.items.iter().map(of).max().unwrap_or(0);
        if levels as usize > MAX_DEPTH {
            self.budget.allocate(usize::MAX)?;
        }
        Ok(levels)
    }
}

impl<'a> Gathered<'a, Val<'a>> {
    pub(crate) fn into_list(self) -> Result<Val<'a>, Exhausted> {
        Ok(Val(Repr::List(self.levels(|item| item.levels())?, self.items.into_bump_slice())))
    }
}

impl<'a> Gathered<'a, (&'a str, Val<'a>)> {
    pub(crate) fn into_map(mut self) -> Result<Val<'a>, Exhausted> {
        let key_bytes: usize = self.items.iter().map(|entry| entry.0.len()).sum();
        self.budget.charge(key_bytes / BYTES_PER_STEP)?;
        if !self.items.is_sorted_by(|one, next| one.0 < next.0) {
            self.budget.charge(sorting_steps(self.items.len(), key_bytes))?;
            self.items.reverse();
            self.items.sort_by_key(|entry| entry.0);
            self.items.dedup_by_key(|entry| entry.0);
        }
        Ok(Val(Repr::Map(self.levels(|entry| entry.1.levels())?, self.items.into_bump_slice())))
    }
}

/// What it costs to sort `count` things that hold `bytes` of text in all.
pub(crate) fn sorting_steps(count: usize, bytes: usize) -> usize {
    (count + bytes / BYTES_PER_STEP).saturating_mul(count.max(1).ilog2() as usize)
}
