//! Why an expression does not compile, or has no result.

use std::convert::Infallible;

use portcullis_value::Exhausted;

/// An expression that does not compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("SyntaxError: {cause}")]
pub struct SyntaxError {
    /// In bytes from the start of the expression.
    pub offset: usize,
    pub cause: String,
}

/// Why there is no result. Kyverno has the first two as well, so a policy may catch them. Nothing
/// may catch the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E = Infallible> {
    /// A map lacks this key.
    #[error("Unknown key \"{0}\" in path")]
    MissingKey(String),
    /// Any other error of Kyverno's.
    #[error("{0}")]
    Failed(String),
    /// Kyverno may have an answer, and we have none.
    #[error("Portcullis does not support {0}")]
    Unsupported(String),
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// The host could not supply a name.
    #[error("{0}")]
    Host(E),
}

impl Error {
    /// The same error, among those of a host.
    pub fn widen<E>(self) -> Error<E> {
        match self {
            Self::MissingKey(key) => Error::MissingKey(key),
            Self::Failed(cause) => Error::Failed(cause),
            Self::Unsupported(what) => Error::Unsupported(what),
            Self::Exhausted(exhausted) => exhausted.into(),
        }
    }

    pub(crate) fn failed(cause: impl Into<String>) -> Self {
        Self::Failed(cause.into())
    }
}
