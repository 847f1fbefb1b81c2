//! What a built-in is given, and how it fails.

use std::any::Any;
use std::ops::{Deref, Index};

use portcullis_value::Exhausted;

use crate::value::{Array, Heap, Number, Object, Val};
use crate::{Abort, Host};

/// What a built-in made of a constant argument at load, such as a compiled pattern.
pub(crate) type Prepared = Box<dyn Any + Send + Sync>;

/// What a built-in returns.
pub(crate) type Outcome<'a> = Result<Val<'a>, Fault>;

/// The context of one call. It dereferences to the [`Heap`], which builds, compares and charges.
/// The evaluator pays one step for the call; the rest is the built-in's to pay.
pub(crate) struct Call<'a, 'c> {
    pub(crate) heap: &'c Heap<'a>,
    pub(crate) name: &'static str,
    pub(crate) host: Option<&'a dyn Host<'a>>,
    /// Nanoseconds since 1970, the same throughout an evaluation.
    pub(crate) now_ns: i64,
    /// The source of all randomness, the same throughout an evaluation.
    pub(crate) seed: u64,
    pub(crate) prepared: Option<&'c (dyn Any + Send + Sync)>,
}

impl<'c> Call<'_, 'c> {
    /// What [`Builtin::preparing`](super::Builtin::preparing) made, if the argument was constant.
    pub(crate) fn prepared<T: Any>(&self) -> Option<&'c T> {
        self.prepared?.downcast_ref()
    }
}

impl<'a> Deref for Call<'a, '_> {
    type Target = Heap<'a>;

    fn deref(&self) -> &Heap<'a> {
        self.heap
    }
}

/// Why a call has no value. All but the last two make it undefined, unless errors are strict.
#[derive(Debug)]
pub(crate) enum Fault {
    /// No value and no error, even when errors are strict.
    Undefined,
    /// `eval_type_error: NAME: operand 1 must be EXPECTED but got GOT`, for index 0. It allocates
    /// nothing, because policies use such failures as type tests.
    Operand { index: usize, expected: &'static str, got: &'static str },
    /// `eval_type_error: NAME: TEXT`.
    Type(String),
    /// `eval_builtin_error: NAME: TEXT`.
    Failed(String),
    /// OPA has an answer for this, and we have none. Leaving the call undefined could admit what
    /// OPA denies, so it ends the evaluation. It completes "NAME does not support …".
    Unsupported(&'static str),
    /// Ends the evaluation.
    Abort(Abort),
}

impl Fault {
    /// OPA's text for the error, if it is one.
    pub(crate) fn describe(&self, name: &str) -> Option<(&'static str, String)> {
        match self {
            Self::Undefined | Self::Unsupported(_) | Self::Abort(_) => None,
            Self::Operand { index, expected, got } => Some((
                "eval_type_error",
                format!("{name}: operand {} must be {expected} but got {got}", index + 1),
            )),
            Self::Type(text) => Some(("eval_type_error", format!("{name}: {text}"))),
            Self::Failed(text) => Some(("eval_builtin_error", format!("{name}: {text}"))),
        }
    }
}

impl From<Abort> for Fault {
    fn from(abort: Abort) -> Self {
        Self::Abort(abort)
    }
}

impl From<Exhausted> for Fault {
    fn from(exhausted: Exhausted) -> Self {
        Self::Abort(exhausted.into())
    }
}

/// The arguments of a call, counted from 0. `args[0]` is the value; the methods check its type.
#[derive(Clone, Copy)]
pub(crate) struct Args<'a, 'c>(pub(crate) &'c [Val<'a>]);

impl<'a> Args<'a, '_> {
    /// The fault for an argument of the wrong type. `expected` is like `one of {set, array}`.
    pub(crate) fn mismatch(self, index: usize, expected: &'static str) -> Fault {
        Fault::Operand { index, expected, got: self[index].type_name() }
    }

    pub(crate) fn str(self, index: usize) -> Result<&'a str, Fault> {
        self[index].as_str().ok_or_else(|| self.mismatch(index, "string"))
    }

    pub(crate) fn number(self, index: usize) -> Result<Number<'a>, Fault> {
        self[index].as_number().ok_or_else(|| self.mismatch(index, "number"))
    }

    pub(crate) fn array(self, index: usize) -> Result<Array<'a>, Fault> {
        self[index].as_array().ok_or_else(|| self.mismatch(index, "array"))
    }

    pub(crate) fn object(self, index: usize) -> Result<Object<'a>, Fault> {
        self[index].as_object().ok_or_else(|| self.mismatch(index, "object"))
    }

    pub(crate) fn set(self, index: usize) -> Result<&'a [Val<'a>], Fault> {
        self[index].as_set().ok_or_else(|| self.mismatch(index, "set"))
    }
}

impl<'a> Index<usize> for Args<'a, '_> {
    type Output = Val<'a>;

    fn index(&self, index: usize) -> &Val<'a> {
        &self.0[index]
    }
}
