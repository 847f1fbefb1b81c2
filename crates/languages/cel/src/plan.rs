//! The tree that the checker builds and the evaluator walks. Every name in it is resolved.
//!
//! Its cost fields hold what cel-go would count, which depends on the shape of the expression as
//! well as on the values.
//!
//! A review reads most of it just once, and waits for the memory behind each pointer that it follows.
//! So short lists and names lie inline.

use std::sync::Arc;

use portcullis_value::Document;
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::library::{CostRule, Overload, Regex};
use crate::runtime::{Timestamp, Val};
use crate::{CompileError, Program};

#[derive(Debug)]
pub(crate) enum Node {
    Constant(Constant),
    /// Constant, but not of a kind that [`Constant`] holds. It is built anew, at no cost.
    Free(Box<Node>),
    Slot(usize),
    /// A comprehension's variable, counted from the innermost.
    Local(usize),
    /// `cel.bind`: a value, and what is worked out with it.
    Bind(Box<[Node; 2]>),
    /// Its variable, counted like a local. It is held as an optional, or as the text of its error.
    Bound(usize),
    Authorizer,
    RequestResource,
    Path(Box<Path>),
    Not(Box<Node>),
    Equal {
        operands: Box<[Node; 2]>,
        negated: bool,
    },
    /// `||` if `decisive` is true, else `&&`.
    Logic {
        decisive: bool,
        terms: Box<[Node]>,
    },
    Conditional(Box<[Node; 3]>),
    Call(Box<Call>),
    /// `or`, or `orValue` if it unwraps.
    Fallback {
        operands: Box<[Node; 2]>,
        unwraps: bool,
    },
    /// `optMap`, or `optFlatMap` if it does not wrap.
    MapOptional {
        operands: Box<[Node; 2]>,
        wraps: bool,
        reads_value: bool,
    },
    List(Box<[Part<()>]>),
    Map(Box<[Part<Node>]>),
    Object(Box<(String, Vec<Part<String>>)>),
    Loop(Box<Loop>),
    /// What checking would have refused, had it been on.
    Fail(Box<str>),
}

impl Node {
    pub(crate) fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Free(_))
    }

    /// For a variable, or a fixed path from one: whether it is the innermost comprehension's.
    fn reads_item(&self) -> Option<bool> {
        let Self::Path(path) = self else { return None };
        let is_fixed = |step: &Step| !matches!(&step.key, Key::Computed(key) if !key.is_constant());
        match path.start {
            _ if !path.steps.iter().all(is_fixed) => None,
            Self::Local(distance) => Some(distance == 0),
            Self::Slot(_) | Self::Constant(_) => Some(false),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(SmolStr),
    Bytes(Box<[u8]>),
    Duration(i64),
    Timestamp(Timestamp),
    Type(Box<str>),
    /// A list or a map that JSON can hold.
    Tree(Arc<Document>),
}

impl Constant {
    #[inline]
    pub(crate) fn value(&self) -> Val<'_> {
        match self {
            Self::Null => Val::Null,
            Self::Bool(flag) => Val::from(*flag),
            Self::Int(number) => Val::Int(*number),
            Self::Uint(number) => Val::Uint(*number),
            Self::Double(number) => Val::Double(*number),
            Self::Text(text) => Val::Text(text),
            Self::Bytes(bytes) => Val::Bytes(bytes),
            Self::Duration(nanos) => Val::Duration(*nanos),
            Self::Timestamp(time) => Val::Timestamp(*time),
            Self::Type(name) => Val::Type(name),
            Self::Tree(document) => document.root().into(),
        }
    }
}

/// A value, and the fields and indexes that are taken from it in turn.
#[derive(Debug)]
pub(crate) struct Path {
    pub(crate) start: Node,
    pub(crate) steps: SmallVec<[Step; 3]>,
    /// Inside `has()`.
    pub(crate) tests_presence: bool,
    /// cel-go forgets to make a bool of `has(a.?b.c)` when it is a branch of a conditional.
    pub(crate) leaks_optional: bool,
    /// Paid however far the path gets.
    pub(crate) cost: u64,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) key: Key,
    pub(crate) optional: bool,
}

#[derive(Debug)]
pub(crate) enum Key {
    Field(SmolStr),
    Computed(Box<Node>),
    /// A field of `variables`, which has no value of its own.
    Lazy(Arc<Lazy>),
}

/// A variable that an expression defines.
#[derive(Debug)]
pub(crate) struct Lazy {
    pub(crate) name: String,
    pub(crate) program: Result<Program, CompileError>,
    /// The slot that it only gives another name to. The checker reads that instead.
    pub(crate) alias_of: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) name: &'static str,
    /// Tried in order against the arguments' run-time types.
    pub(crate) overloads: SmallVec<[&'static Overload; 2]>,
    pub(crate) args: SmallVec<[Node; 2]>,
    pub(crate) cost: CostRule,
    /// Whether cel-go evaluates the second argument after the first has failed.
    pub(crate) eager: bool,
    /// The pattern argument, if it is constant.
    pub(crate) regex: Option<Regex>,
}

/// A part of a list, map or object literal.
#[derive(Debug)]
pub(crate) struct Part<Key> {
    pub(crate) key: Key,
    pub(crate) value: Node,
    pub(crate) optional: bool,
}

/// A comprehension.
#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) kind: LoopKind,
    pub(crate) range: Node,
    pub(crate) two_variables: bool,
    pub(crate) condition: Option<Node>,
    /// What each round gives. Without it, the item itself.
    pub(crate) result: Option<Node>,
    /// The budget's steps for one round.
    pub(crate) steps: usize,
}

impl Loop {
    /// A key of the item and a value that is the same in every round, if no round counts in which
    /// the two are different strings.
    pub(crate) fn join(&self) -> Option<(&Node, &Node)> {
        let is_all = self.kind == LoopKind::All;
        let first = match self.condition.as_ref().filter(|_| !self.two_variables)? {
            Node::Logic { decisive, terms } if *decisive == is_all => terms.first()?,
            only => only,
        };
        let Node::Equal { operands, negated } = first else { return None };
        let [left, right] = &**operands;
        match (left.reads_item()?, right.reads_item()?) {
            _ if *negated != is_all => None,
            (true, false) => Some((left, right)),
            (false, true) => Some((right, left)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    List,
    MapValues,
    MapEntries,
    /// `typed` if the checker knew the type of the keys.
    SortBy {
        typed: bool,
    },
}
