//! Values at run time, and what every function needs to make and compare them.

mod collections;
mod compare;
mod context;
mod go;
mod timestamp;
mod unordered;
mod value;

pub(crate) use collections::{Builder, List, Map, Repeats};
pub(crate) use compare::{equal, exact_int, is_incomparable, order};
pub use context::Arena;
pub(crate) use context::{Context, Fault, NO_OVERLOAD, Outcome, descend};
pub(crate) use go::{GoNative, GoType, Shown};
pub(crate) use portcullis_go::quote::Quoted;
pub(crate) use timestamp::{NANOS_PER_SECOND, Timestamp};
pub(crate) use unordered::Unordered;
pub(crate) use value::{BYTES_PER_STEP, Object, Truth, Val, int};
