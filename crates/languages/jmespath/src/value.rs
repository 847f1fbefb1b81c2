//! The values that expressions read and make.

use std::fmt;

use portcullis_value::{Budget, Exhausted, Value, View, is_same_text};

/// Up to here a float holds every integer.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;
pub(crate) const BYTES_PER_STEP: usize = 16;

/// A node of a document, or something made of such nodes. [`Env`](crate::Env) makes lists and maps.
///
/// Reading is total, as with [`Value`]. A list may hold one value many times, so a small one can
/// stand for a huge tree: whoever walks it must charge the budget.
#[derive(Clone, Copy)]
pub struct Val<'a>(pub(crate) Repr<'a>);

/// The number beside a list or a map is how many made levels it has.
#[derive(Clone, Copy)]
pub(crate) enum Repr<'a> {
    Stored(Value<'a>),
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(u32, &'a [Val<'a>]),
    /// Sorted by key, without repeats.
    Map(u32, &'a [(&'a str, Val<'a>)]),
}

impl<'a> Val<'a> {
    /// `null`.
    pub const NULL: Self = Self(Repr::Null);

    /// The type and, for a scalar, the content. JMESPath has one type of number, so `Int(1)` and
    /// `Float(1.0)` mean the same.
    #[inline]
    pub fn view(self) -> View<'a> {
        match self.0 {
            Repr::Stored(value) => value.view(),
            Repr::Null => View::Null,
            Repr::Bool(flag) => View::Bool(flag),
            Repr::Int(number) => View::Int(number),
            Repr::Float(number) => View::Float(number),
            Repr::Text(text) => View::Text(text),
            Repr::List(..) => View::List,
            Repr::Map(..) => View::Map,
        }
    }

    /// The node of a document, if that is what it is.
    #[inline]
    pub fn stored(self) -> Option<Value<'a>> {
        if let Repr::Stored(value) = self.0 { Some(value) } else { None }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.view(), View::Null)
    }

    #[inline]
    pub fn is_list(self) -> bool {
        matches!(self.view(), View::List)
    }

    #[inline]
    pub fn is_map(self) -> bool {
        matches!(self.view(), View::Map)
    }

    /// The string, if it is one.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let View::Text(text) = self.view() { Some(text) } else { None }
    }

    /// The number, if it is one.
    #[inline]
    pub fn as_number(self) -> Option<f64> {
        match self.view() {
            View::Int(number) => Some(number as f64),
            View::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The items of a list.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone {
        let count = match self.0 {
            Repr::Stored(value) => value.items().len(),
            Repr::List(_, items) => items.len(),
            _ => 0,
        };
        (0..count).map(move |index| self.item(index).unwrap_or(Self::NULL))
    }

    /// The item of a list at `index`.
    #[inline]
    pub fn item(self, index: usize) -> Option<Self> {
        match self.0 {
            Repr::Stored(value) => value.item(index).map(Self::from),
            Repr::List(_, items) => items.get(index).copied(),
            _ => None,
        }
    }

    /// The entries of a map, sorted by key.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let made = if let Repr::Map(_, entries) = self.0 { entries } else { &[] };
        let stored = self.stored().unwrap_or_else(Value::null).entries();
        stored.map(|(key, value)| (key, value.into())).chain(made.iter().copied())
    }

    /// How many items or entries it has.
    #[inline]
    pub fn count(self) -> usize {
        self.items().len() + self.entries().size_hint().0
    }

    /// The field of a map, if it is there.
    #[inline]
    pub fn find(self, key: &str) -> Option<Self> {
        const SMALL_MAP: usize = 24;
        let entry = match self.0 {
            Repr::Stored(value) => return value.find(key).map(Self::from),
            Repr::Map(_, entries) if entries.len() <= SMALL_MAP => {
                entries.iter().find(|entry| is_same_text(entry.0, key))
            }
            Repr::Map(_, entries) => {
                entries.get(entries.binary_search_by_key(&key, |entry| entry.0).ok()?)
            }
            _ => None,
        };
        entry.map(|entry| entry.1)
    }

    /// The field of a map, or `null`.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        self.find(key).unwrap_or(Self::NULL)
    }

    /// Whether it is anything but `null`, `false` or empty.
    #[inline]
    pub fn is_truthy(self) -> bool {
        match self.view() {
            View::Null | View::Bool(false) | View::Text("") => false,
            View::List | View::Map => self.count() > 0,
            _ => true,
        }
    }

    /// Deep equality, as `==` has it.
    pub fn equals(self, other: Self, budget: &Budget) -> Result<bool, Exhausted> {
        budget.charge(1)?;
        match (self.view(), other.view()) {
            (View::Text(left), View::Text(right)) => same_text(left, right, budget),
            (View::List, View::List) | (View::Map, View::Map) if self.count() == other.count() => {
                for (left, right) in self.items().zip(other.items()) {
                    if !left.equals(right, budget)? {
                        return Ok(false);
                    }
                }
                for (left, right) in self.entries().zip(other.entries()) {
                    if !same_text(left.0, right.0, budget)? || !left.1.equals(right.1, budget)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (View::List | View::Map, _) => Ok(false),
            (View::Int(_) | View::Float(_), _) => Ok(self.as_number() == other.as_number()),
            (left, right) => Ok(left == right),
        }
    }

    #[inline]
    pub(crate) fn levels(self) -> u32 {
        if let Repr::List(levels, _) | Repr::Map(levels, _) = self.0 { levels } else { 0 }
    }
}

#[inline]
fn same_text(left: &str, right: &str, budget: &Budget) -> Result<bool, Exhausted> {
    budget.charge(left.len().min(right.len()) / BYTES_PER_STEP)?;
    Ok(is_same_text(left, right))
}

impl<'a> From<Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        Self(Repr::Stored(value))
    }
}

impl<'a> From<&'a str> for Val<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self(Repr::Text(text))
    }
}

impl From<bool> for Val<'_> {
    #[inline]
    fn from(flag: bool) -> Self {
        Self(Repr::Bool(flag))
    }
}

impl From<i64> for Val<'_> {
    #[inline]
    fn from(number: i64) -> Self {
        Self(Repr::Int(number))
    }
}

impl From<usize> for Val<'_> {
    #[inline]
    fn from(count: usize) -> Self {
        i64::try_from(count).unwrap_or(i64::MAX).into()
    }
}

/// A whole number becomes an integer.
impl From<f64> for Val<'_> {
    #[expect(clippy::cast_possible_truncation, reason = "the result is compared with the number")]
    fn from(number: f64) -> Self {
        let whole = number as i64;
        let is_whole = (whole as f64).to_bits() == number.to_bits();
        Self(if is_whole && number.abs() <= EXACT_INTEGERS {
            Repr::Int(whole)
        } else {
            Repr::Float(number)
        })
    }
}

impl fmt::Debug for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.go_text())
    }
}
