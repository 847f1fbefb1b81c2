//! Why a part of a rule has no value.

use std::fmt::Display;

use portcullis_admission::Abort;
use portcullis_kyverno_common::lookups::Failure;
use portcullis_value::Exhausted;

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// An error of Kyverno's, for which a policy may have a default.
    Error(String),
    /// The same, because an expression names a key that is not there.
    UnknownKey(String),
    /// Nothing may stand in for this.
    Abort(Abort),
}

impl Fault {
    pub(crate) fn error(message: impl Display) -> Self {
        Self::Error(message.to_string())
    }

    /// The same error, after the words for what was being done.
    pub(crate) fn during(self, step: impl Display) -> Self {
        match self {
            Self::Error(message) => Self::Error(format!("{step}: {message}")),
            Self::UnknownKey(message) => Self::UnknownKey(format!("{step}: {message}")),
            abort @ Self::Abort(_) => abort,
        }
    }

    /// The words of an error. It is the only way to go on after a fault, so an abort is never lost.
    pub(crate) fn recover(self) -> Result<String, Abort> {
        match self {
            Self::Error(message) | Self::UnknownKey(message) => Ok(message),
            Self::Abort(abort) => Err(abort),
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

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error(message) => Self::Error(message),
            Failure::Abort(abort) => Self::Abort(abort),
        }
    }
}
