//! Where and why a pattern does not match.

use std::fmt::Write;

use portcullis_value::{FieldPath, Step, Value, View, cut};

use super::scalar::Scalar;
use crate::scalars::printed;

/// What a pattern that does not match comes to.
#[derive(Debug, PartialEq)]
pub(crate) enum Mismatch {
    /// An anchor says that the pattern is not for this object.
    Skip,
    Fail {
        /// As Kyverno writes it: `/spec/containers/0/`.
        path: String,
        field: FieldPath,
    },
    /// It fails, and the key of some `()` or `^()` was nowhere to be found.
    Error(String),
}

#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    /// A `()` or `<()` does not hold. It no longer `vetoes` the anchors beside it once it has made a whole
    /// map or list skip.
    Skip {
        vetoes: bool,
    },
    Forbidden,
    /// The key of a `"*"`.
    Missing(&'a str),
    Differs(Value<'a>, &'a Scalar),
    NoMap(Value<'a>),
    NoList,
    EmptyPattern,
    TooShort(usize, usize),
    NoneExists,
    NoListToSearch(Value<'a>),
    BadExistencePattern,
}

/// A mismatch on its way up.
pub(super) struct Miss<'a> {
    pub(super) cause: Cause<'a>,
    /// The innermost first.
    steps: Vec<Step<'a>>,
}

impl<'a> From<Cause<'a>> for Miss<'a> {
    fn from(cause: Cause<'a>) -> Self {
        Self { cause, steps: Vec::new() }
    }
}

impl<'a> Miss<'a> {
    pub(super) fn is_skip(&self) -> bool {
        matches!(self.cause, Cause::Skip { .. })
    }

    pub(super) fn below(mut self, step: Step<'a>) -> Self {
        if !self.is_skip() {
            self.steps.push(step);
        }
        self
    }

    pub(super) fn conclude(mut self, lacks_keys: bool) -> Mismatch {
        const MAX_VALUE_BYTES: usize = 1024;
        self.steps.reverse();
        let mut path = String::from("/");
        for step in &self.steps {
            match step {
                Step::Key(key) => write!(path, "{key}/").ok(),
                Step::Index(index) => write!(path, "{index}/").ok(),
            };
        }
        Mismatch::Error(match self.cause {
            Cause::Skip { .. } => return Mismatch::Skip,
            Cause::TooShort(found, wanted) => format!(
                "validate Array failed, array length mismatch, resource Array len is {found} and pattern Array len is {wanted}"
            ),
            Cause::Missing(key) if lacks_keys => format!("{path}/{key} not found"),
            Cause::Differs(value, pattern) if lacks_keys => {
                let (value, pattern) = (cut(&printed(value), MAX_VALUE_BYTES), pattern.written());
                format!("resource value '{value}' does not match '{pattern}' at path {path}")
            }
            Cause::NoMap(value) if lacks_keys => format!(
                "pattern and resource have different structures. Path: {path}. Expected map[string]interface {{}}, found {}",
                go_type(value)
            ),
            Cause::NoList if lacks_keys => format!(
                "validation rule failed at path {path}, resource does not satisfy the expected overlay pattern"
            ),
            Cause::EmptyPattern if lacks_keys => "pattern Array empty".into(),
            Cause::NoneExists if lacks_keys => {
                format!("existence anchor validation failed at path {path}")
            }
            Cause::NoListToSearch(value) if lacks_keys => format!(
                "invalid resource type {}: Existence ^ () anchor can be used only on list/array type resource",
                go_type(value)
            ),
            Cause::BadExistencePattern if lacks_keys => {
                "invalid pattern type: ^() needs a list of maps".into()
            }
            cause => {
                if let Cause::Missing(key) = cause {
                    self.steps.push(Step::Key(key.into()));
                }
                return Mismatch::Fail { path, field: FieldPath::from_steps(&self.steps) };
            }
        })
    }
}

fn go_type(value: Value<'_>) -> &'static str {
    match value.view() {
        View::Null => "<nil>",
        View::Bool(_) => "bool",
        View::Int(_) => "int64",
        View::Float(_) => "float64",
        View::Text(_) => "string",
        View::List => "[]interface {}",
        View::Map => "map[string]interface {}",
    }
}
