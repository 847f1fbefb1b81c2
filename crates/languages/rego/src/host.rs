//! What the caller gives to an evaluation.

use portcullis_value::{Budget, Value};

use crate::builtins::{Builtin, Fault};
use crate::{Abort, Arena, Val};

/// Everything that one evaluation reads.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Holds what the evaluation builds, the result included.
    pub arena: &'a Arena,
    /// Pays for it.
    pub budget: &'a Budget,
    /// `input`. Use `Val::from(value)`, and [`Arena::object`] to join several documents.
    pub input: Option<Val<'a>>,
    /// The base documents under `data`.
    pub data: Option<&'a dyn Data<'a>>,
    /// Who runs the [`HostFunction`]s. Without it, a call of one aborts.
    pub host: Option<&'a dyn Host<'a>>,
    /// What `time.now_ns` gives.
    pub now_ns: i64,
    /// The source of all randomness.
    pub seed: u64,
    /// Whether a failing built-in fails the evaluation. By default it is undefined.
    pub strict_builtin_errors: bool,
}

impl<'a> Context<'a> {
    /// No input, no data, and zero for the time and the seed.
    pub fn new(arena: &'a Arena, budget: &'a Budget) -> Self {
        let strict_builtin_errors = false;
        Self {
            arena,
            budget,
            input: None,
            data: None,
            host: None,
            now_ns: 0,
            seed: 0,
            strict_builtin_errors,
        }
    }
}

/// A function that only [some programs](crate::Options::host_functions) have.
#[derive(Clone, Copy)]
pub struct HostFunction(pub(crate) Builtin);

impl HostFunction {
    pub const fn new(name: &'static str, arity: usize) -> Self {
        let builtin = Builtin::new(name, arity, |call, arguments| {
            call.host.ok_or(Abort::Host)?.call(call.name, arguments.0)?.ok_or(Fault::Undefined)
        });
        Self(builtin.contextual())
    }
}

impl std::fmt::Debug for HostFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.name)
    }
}

/// Runs [`HostFunction`]s. Within one evaluation, the same arguments must give the same result.
pub trait Host<'a> {
    /// `None` is undefined, which may admit. Return [`Abort::Host`] for what is not known.
    fn call(&self, function: &str, arguments: &[Val<'a>]) -> Result<Option<Val<'a>>, Abort>;
}

/// The base documents under `data`, served on demand: a tree of objects with documents as leaves.
///
/// A path starts below `data`: `["inventory", "cluster", "v1"]`. It is empty, or names a node that
/// an earlier answer called a [`Node::Branch`]. Return [`Abort::Host`] for what is not known.
pub trait Data<'a> {
    /// One child of the branch at `path`.
    fn child(&self, path: &[&'a str], key: &str) -> Result<Option<Node<'a>>, Abort>;

    /// All children of the branch at `path`, in any order, each key once.
    fn children(&self, path: &[&'a str]) -> Result<Vec<(&'a str, Node<'a>)>, Abort>;
}

/// A node of the [`Data`] tree.
#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    /// An object whose children are asked for when they are needed.
    Branch,
    /// A document, or part of one.
    Leaf(Value<'a>),
}

/// One document as all of `data`.
impl<'a> Data<'a> for Value<'a> {
    fn child(&self, _: &[&'a str], key: &str) -> Result<Option<Node<'a>>, Abort> {
        Ok(self.find(key).map(Node::Leaf))
    }

    fn children(&self, _: &[&'a str]) -> Result<Vec<(&'a str, Node<'a>)>, Abort> {
        Ok(self.entries().map(|(key, value)| (key, Node::Leaf(value))).collect())
    }
}
