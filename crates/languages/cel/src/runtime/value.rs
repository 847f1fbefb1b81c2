//! The value of an expression.

use std::net::IpAddr;

use portcullis_value::{Value, View};

use super::{List, Map, Timestamp, Unordered};
use crate::library::{self, Answer, Cidr, Format, Question, Semver, Url};

/// How many bytes of a string one step of the budget reads.
pub(crate) const BYTES_PER_STEP: usize = 16;

/// A value. It owns nothing: it points into the input, the program or the arena.
#[derive(Clone, Copy, Debug)]
// A tag as wide as a word aligns every payload, so that copies are whole words.
#[repr(u64)]
pub(crate) enum Val<'a> {
    Null,
    Bool(Truth),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    InputList(Value<'a>),
    InputMap(Value<'a>),
    List(&'a [Val<'a>]),
    /// Sorted by key.
    Map(&'a [(Val<'a>, Val<'a>)]),
    Optional(Option<&'a Val<'a>>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    Type(&'a str),
    Object(&'a Object<'a>),
    Quantity {
        /// Into the arena's quantities.
        index: usize,
        /// Made by `add` or `sub`. Kubernetes cannot take it on the right of `==`.
        computed: bool,
    },
    Url(&'a Url<'a>),
    Ip(&'a IpAddr),
    Cidr(&'a Cidr),
    Semver(&'a Semver<'a>),
    Format(&'static Format),
    Question(&'a Question<'a>),
    Answer(&'a Answer<'a>),
    /// This and the rest come only from values that a CRD's schema has given their types.
    Unordered(&'a Unordered<'a>),
    /// A field of an object that is null or has no schema. Only `==` on the object sees it.
    Hidden(Value<'a>),
    /// A string that does not have its format, with the error that reading it gives.
    Unreadable(&'static str),
}

/// A boolean as wide as a word, since copying what was just written in smaller parts stalls the
/// processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u64)]
pub(crate) enum Truth {
    False,
    True,
}

impl Truth {
    pub(crate) fn holds(self) -> bool {
        self == Self::True
    }
}

impl From<bool> for Val<'_> {
    #[inline]
    fn from(flag: bool) -> Self {
        Self::Bool(if flag { Truth::True } else { Truth::False })
    }
}

/// An `Object{}` or a `JSONPatch{}`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Object<'a> {
    pub(crate) name: &'a str,
    pub(crate) fields: Map<'a>,
}

/// A size or a position as an `int`.
pub(crate) fn int(count: usize) -> Val<'static> {
    Val::Int(i64::try_from(count).unwrap_or(i64::MAX))
}

impl<'a> From<Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        match value.view() {
            View::Null => Self::Null,
            View::Bool(flag) => flag.into(),
            View::Int(number) => Self::Int(number),
            View::Float(number) => Self::Double(number),
            View::Text(text) => Self::Text(text),
            View::List => Self::InputList(value),
            View::Map => Self::InputMap(value),
        }
    }
}

impl<'a> Val<'a> {
    pub(crate) fn as_text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_list(self) -> Option<List<'a>> {
        match self {
            Self::InputList(list) => Some(List::Input(list)),
            Self::List(items) => Some(List::Built(items)),
            Self::Unordered(list) => Some(List::Built(list.items)),
            _ => None,
        }
    }

    pub(crate) fn as_map(self) -> Option<Map<'a>> {
        match self {
            Self::InputMap(map) => Some(Map::Input(map)),
            Self::Map(entries) => Some(Map::Built(entries)),
            _ => None,
        }
    }

    /// What `size()` gives.
    pub(crate) fn size(self) -> Option<usize> {
        match self {
            Self::Text(text) if text.is_ascii() => Some(text.len()),
            Self::Text(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            _ => self.as_list().map(List::len).or_else(|| self.as_map().map(Map::len)),
        }
    }

    /// The budget's steps for reading it once, items and entries aside.
    pub(crate) fn steps(self) -> usize {
        match self {
            Self::Text(text) => text.len() / BYTES_PER_STEP,
            Self::Bytes(_) | Self::Url(_) | Self::Semver(_) | Self::Optional(_) => {
                self.other_steps()
            }
            _ => 0,
        }
    }

    #[cold]
    fn other_steps(self) -> usize {
        let bytes = match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Url(url) => url.text.len(),
            Self::Semver(version) => version.prerelease.len(),
            Self::Optional(Some(Self::Text(text))) => text.len(),
            _ => 0,
        };
        bytes / BYTES_PER_STEP
    }

    /// Whether its type is one of Kubernetes' libraries.
    pub(crate) fn is_opaque(self) -> bool {
        use Val::{Answer, Cidr, Format, Ip, Quantity, Question, Semver, Url};
        matches!(
            self,
            Quantity { .. }
                | Url(_)
                | Ip(_)
                | Cidr(_)
                | Semver(_)
                | Format(_)
                | Question(_)
                | Answer(_)
        )
    }

    pub(crate) fn type_name(self) -> &'a str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Text(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::InputList(_) | Self::List(_) | Self::Unordered(_) => "list",
            Self::Hidden(_) | Self::Unreadable(_) => "error",
            Self::InputMap(_) | Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Type(_) => "type",
            Self::Object(object) => object.name,
            Self::Quantity { .. } => library::QUANTITY,
            Self::Url(_) => library::URL,
            Self::Ip(_) => library::IP,
            Self::Cidr(_) => library::CIDR,
            Self::Semver(_) => library::SEMVER,
            Self::Format(_) => library::FORMAT,
            Self::Question(question) => question.type_name,
            Self::Answer(_) => library::DECISION,
        }
    }
}
