//! The values that Rego computes with.
//!
//! A [`Val`] is `Copy`. It points into a document, the program or the evaluation's [`Arena`], so
//! reading never allocates and nothing is dropped one by one.

mod collections;
mod heap;
mod number;
mod order;
mod print;

use std::cmp::Ordering;

use portcullis_value::{Value, View as DocumentView};

pub use collections::{Array, Object};
pub use heap::Arena;
pub(crate) use heap::Heap;
pub use number::Number;
pub(crate) use print::push_quoted;

/// How deeply built arrays, sets and objects may nest: as deeply as a document.
pub(crate) const MAX_BUILT_DEPTH: u16 = 256;
/// What a document's list or map counts for, since its depth is not known. It leaves room for 100
/// levels around it, and keeps recursion through both within the stack.
const DOCUMENT_DEPTH: u16 = MAX_BUILT_DEPTH - 100;
/// Strings up to this length are cheap to compare.
const SHORT_TEXT: usize = 256;

/// A Rego value. Read it through [`view`](Self::view) or the `as_` methods.
#[derive(Clone, Copy)]
pub struct Val<'a>(Repr<'a>);

/// Flat, so that a value is three words. The `u16` is the depth of what was built.
#[derive(Clone, Copy)]
enum Repr<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(&'a str),
    Str(&'a str),
    List(Value<'a>),
    Array(u16, &'a [Val<'a>]),
    Map(Value<'a>),
    /// Sorted by key, without repeats.
    Object(u16, &'a [(Val<'a>, Val<'a>)]),
    /// Sorted, without repeats.
    Set(u16, &'a [Val<'a>]),
}

/// A value's type and content.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number.
    Number(Number<'a>),
    /// A string.
    Str(&'a str),
    /// An array.
    Array(Array<'a>),
    /// An object.
    Object(Object<'a>),
    /// The members of a set, in order.
    Set(&'a [Val<'a>]),
}

impl<'a> Val<'a> {
    /// `null`.
    pub const NULL: Self = Self(Repr::Null);
    /// `true`.
    pub const TRUE: Self = Self(Repr::Bool(true));
    /// `[]`.
    pub const EMPTY_ARRAY: Self = Self(Repr::Array(1, &[]));
    /// `{}`.
    pub const EMPTY_OBJECT: Self = Self(Repr::Object(1, &[]));
    /// `set()`.
    pub const EMPTY_SET: Self = Self(Repr::Set(1, &[]));

    /// The type and content.
    #[inline]
    pub fn view(self) -> View<'a> {
        match self.0 {
            Repr::Null => View::Null,
            Repr::Bool(flag) => View::Bool(flag),
            Repr::Int(number) => View::Number(Number::Int(number)),
            Repr::Float(number) => View::Number(Number::Float(number)),
            Repr::Decimal(text) => View::Number(Number::Decimal(text)),
            Repr::Str(text) => View::Str(text),
            Repr::List(list) => View::Array(Array::shared(list)),
            Repr::Array(_, items) => View::Array(Array::built(items)),
            Repr::Map(map) => View::Object(Object::shared(map)),
            Repr::Object(_, entries) => View::Object(Object::built(entries)),
            Repr::Set(_, members) => View::Set(members),
        }
    }

    /// The type as OPA names it: `string`, `array`.
    pub fn type_name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object", "set"][self.rank()]
    }

    /// Whether the value is `false`, the one value that fails an expression.
    #[inline]
    pub fn is_false(self) -> bool {
        matches!(self.0, Repr::Bool(false))
    }

    /// Whether the value is an array, an object or a set.
    #[inline]
    pub fn is_collection(self) -> bool {
        self.rank() >= 4
    }

    /// The boolean, if it is one.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        if let Repr::Bool(flag) = self.0 { Some(flag) } else { None }
    }

    /// The number, if it is one.
    #[inline]
    pub fn as_number(self) -> Option<Number<'a>> {
        if let View::Number(number) = self.view() { Some(number) } else { None }
    }

    /// The string, if it is one.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let Repr::Str(text) = self.0 { Some(text) } else { None }
    }

    /// The array, if it is one.
    #[inline]
    pub fn as_array(self) -> Option<Array<'a>> {
        if let View::Array(array) = self.view() { Some(array) } else { None }
    }

    /// The object, if it is one.
    #[inline]
    pub fn as_object(self) -> Option<Object<'a>> {
        if let View::Object(object) = self.view() { Some(object) } else { None }
    }

    /// The members in order, if it is a set.
    #[inline]
    pub fn as_set(self) -> Option<&'a [Self]> {
        if let Repr::Set(_, members) = self.0 { Some(members) } else { None }
    }

    /// The items of an array or the members of a set.
    #[inline]
    pub fn as_sequence(self) -> Option<Array<'a>> {
        self.as_array().or_else(|| self.as_set().map(Array::built))
    }

    /// The field of an object.
    #[inline]
    pub fn field(self, key: &str) -> Option<Self> {
        match self.0 {
            Repr::Map(map) => map.find(key).map(Self::from),
            Repr::Object(_, entries) => Object::built(entries).field(key),
            _ => None,
        }
    }

    /// `value["key"]`: the field of an object, or the member of a set.
    #[inline]
    pub(crate) fn at(self, key: &str) -> Option<Self> {
        let Repr::Set(_, members) = self.0 else { return self.field(key) };
        members
            .binary_search_by(|member| member.compare_to_text(key))
            .ok()
            .map(|index| members[index])
    }

    fn compare_to_text(self, text: &str) -> Ordering {
        self.as_str().map_or_else(|| self.rank().cmp(&Val::from(text).rank()), |own| own.cmp(text))
    }

    /// A hash for [`is_identical`](Self::is_identical), if that is quick to tell for this value.
    #[inline]
    pub(crate) fn fingerprint(self) -> Option<u64> {
        match self.0 {
            Repr::Null | Repr::Bool(false) => Some(0),
            Repr::Bool(true) => Some(1),
            Repr::Int(number) => Some(number.cast_unsigned()),
            Repr::Str(text) if text.len() <= SHORT_TEXT => {
                let tail = text.bytes().rev().take(8);
                Some(
                    tail.fold(text.len() as u64, |hash, byte| {
                        hash.rotate_left(7) ^ u64::from(byte)
                    }),
                )
            }
            Repr::Array(_, items) | Repr::Set(_, items) => Some(items.as_ptr().addr() as u64),
            Repr::Object(_, entries) => Some(entries.as_ptr().addr() as u64),
            Repr::List(value) | Repr::Map(value) => Some(value.identity() as u64),
            _ => None,
        }
    }

    /// Whether nothing can tell the two apart. It may say no for equal collections.
    #[inline]
    pub(crate) fn is_identical(self, other: Self) -> bool {
        match (self.0, other.0) {
            (Repr::Null, Repr::Null) => true,
            (Repr::Bool(left), Repr::Bool(right)) => left == right,
            (Repr::Int(left), Repr::Int(right)) => left == right,
            (Repr::Str(left), Repr::Str(right)) => left == right,
            (Repr::Array(_, left), Repr::Array(_, right))
            | (Repr::Set(_, left), Repr::Set(_, right)) => std::ptr::eq(left, right),
            (Repr::Object(_, left), Repr::Object(_, right)) => std::ptr::eq(left, right),
            (Repr::List(left), Repr::List(right)) | (Repr::Map(left), Repr::Map(right)) => {
                left.identity() == right.identity()
            }
            _ => false,
        }
    }

    /// The place of the type in OPA's order.
    #[inline]
    fn rank(self) -> usize {
        match self.0 {
            Repr::Null => 0,
            Repr::Bool(_) => 1,
            Repr::Int(_) | Repr::Float(_) | Repr::Decimal(_) => 2,
            Repr::Str(_) => 3,
            Repr::List(_) | Repr::Array(..) => 4,
            Repr::Map(_) | Repr::Object(..) => 5,
            Repr::Set(..) => 6,
        }
    }

    #[inline]
    fn depth(self) -> u16 {
        match self.0 {
            Repr::Array(depth, _) | Repr::Object(depth, _) | Repr::Set(depth, _) => depth,
            Repr::List(_) | Repr::Map(_) => DOCUMENT_DEPTH,
            _ => 0,
        }
    }
}

impl<'a> From<Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        Self(match value.view() {
            DocumentView::Null => Repr::Null,
            DocumentView::Bool(flag) => Repr::Bool(flag),
            DocumentView::Int(number) => Repr::Int(number),
            DocumentView::Float(number) => Repr::Float(number),
            DocumentView::Text(text) => Repr::Str(text),
            DocumentView::List => Repr::List(value),
            DocumentView::Map => Repr::Map(value),
        })
    }
}

impl<'a> From<Number<'a>> for Val<'a> {
    #[inline]
    fn from(number: Number<'a>) -> Self {
        Self(match number {
            Number::Int(number) => Repr::Int(number),
            Number::Float(number) => Repr::Float(number),
            Number::Decimal(text) => Repr::Decimal(text),
        })
    }
}

impl<'a> From<&'a str> for Val<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self(Repr::Str(text))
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
        Self(Repr::Int(i64::try_from(count).unwrap_or(i64::MAX)))
    }
}
