//! A compiled expression.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_prefetch::CacheLines;

use crate::Type;
use crate::plan::Node;

/// A compiled expression. `Send + Sync`, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    pub(crate) source: String,
    pub(crate) root: Node,
    pub(crate) cache_lines: CacheLines,
    pub(crate) result_type: Type,
    pub(crate) needs: Needs,
    /// The budget's steps for one run, loops and functions aside.
    pub(crate) steps: usize,
    /// How deep evaluation may recurse, lazy variables included.
    pub(crate) height: usize,
    /// Whether it follows the specification where cel-go departs from it.
    pub(crate) plain: bool,
    pub(crate) regex_bytes: usize,
}

/// What a program may read.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    pub(crate) slots: BTreeSet<usize>,
    pub(crate) authorizer: bool,
    /// The names after a dot, of whatever.
    pub(crate) fields: BTreeSet<Arc<str>>,
    pub(crate) host_calls: BTreeSet<HostCall>,
    pub(crate) kinds: BTreeSet<Option<(String, String)>>,
}

/// A call of a function of the [`Host`](crate::Host), as far as it is known before a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostCall {
    pub function: &'static str,
    /// Each is there if it is a constant string, also by way of `variables`. A receiver is the first.
    pub arguments: Vec<Option<String>>,
}

impl Program {
    /// The expression as written.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The memory of its constant patterns.
    pub fn regex_bytes(&self) -> usize {
        self.0.regex_bytes
    }

    /// The checked type of the result.
    pub fn result_type(&self) -> &Type {
        &self.0.result_type
    }

    /// Whether it may read this slot, directly or through lazy variables.
    pub fn reads(&self, slot: usize) -> bool {
        self.0.needs.slots.contains(&slot)
    }

    /// Whether it selects a field of this name from anything, directly or through lazy variables.
    pub fn selects(&self, field: &str) -> bool {
        self.0.needs.fields.contains(field)
    }

    /// The calls that it may make of the host, directly or through lazy variables.
    pub fn host_calls(&self) -> impl Iterator<Item = &HostCall> {
        self.0.needs.host_calls.iter()
    }

    /// The `apiVersion` and `kind` of the objects that it writes as map literals with `metadata`, or `None`
    /// where those are not constant. Only known with [extensions](crate::Declarations::extensions).
    pub fn literal_kinds(&self) -> impl Iterator<Item = Option<&(String, String)>> {
        self.0.needs.kinds.iter().map(Option::as_ref)
    }

    /// Whether it may use `authorizer`, directly or through lazy variables.
    pub fn uses_authorizer(&self) -> bool {
        self.0.needs.authorizer
    }
}
