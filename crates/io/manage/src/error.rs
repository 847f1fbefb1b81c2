//! Why an operation did not happen.

use std::fmt::Display;

use portcullis_cluster::ApiError;
use serde::Serialize;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`]. Its names are a public interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Code {
    /// The request cannot be read.
    BadRequest,
    /// There is no valid token.
    Unauthorized,
    /// The caller lacks a right.
    Forbidden,
    /// The server, or this object, takes no changes.
    ReadOnly,
    /// There is no such thing.
    NotFound,
    /// The path does not take this method.
    MethodNotAllowed,
    /// The body did not arrive in time.
    RequestTimeout,
    /// The name is taken.
    AlreadyExists,
    /// The object has changed since it was read.
    Conflict,
    /// Other objects depend on this one.
    InUse,
    /// The body is over the limit.
    TooLarge,
    /// The body is neither JSON nor YAML.
    UnsupportedMediaType,
    /// The object has faults.
    Invalid,
    /// Too much is going on at once.
    TooManyRequests,
    /// A bug.
    Internal,
    /// The store or the API server cannot be used for now.
    Unavailable,
    /// The change is stored, and has yet to take effect.
    NotYetInForce,
    /// The store has no room.
    StoreFull,
}

impl Code {
    /// The HTTP status.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden | Self::ReadOnly => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::AlreadyExists | Self::Conflict | Self::InUse => 409,
            Self::TooLarge => 413,
            Self::UnsupportedMediaType => 415,
            Self::Invalid => 422,
            Self::TooManyRequests => 429,
            Self::Internal => 500,
            Self::Unavailable => 503,
            Self::NotYetInForce => 504,
            Self::StoreFull => 507,
        }
    }

    /// An error of this sort.
    pub fn because(self, message: impl Display) -> Error {
        Error { code: self, message: message.to_string(), details: Vec::new() }
    }
}

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct LineColumn {
    pub line: usize,
    pub column: usize,
}

impl From<portcullis_value::Position> for LineColumn {
    fn from(position: portcullis_value::Position) -> Self {
        Self { line: position.line, column: position.column }
    }
}

/// One thing that is wrong with what was sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Detail {
    /// What is wrong. It reads on from the field and a colon.
    pub message: String,
    /// The field or parameter at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Where that is in the text that was sent.
    #[serde(flatten)]
    pub place: Option<LineColumn>,
    /// Where the fault is in the source that the field holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<LineColumn>,
    /// Whether the field's key is at fault, and not its value.
    #[serde(skip)]
    pub is_key: bool,
}

impl Display for Detail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.field {
            Some(field) => write!(f, "{field}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// A refusal or a failure.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    /// One line for a person.
    pub message: String,
    /// Each fault, if the cause is in what was sent.
    pub details: Vec<Detail>,
}

impl Error {
    /// An error whose message is its first detail.
    pub fn detailed(code: Code, details: Vec<Detail>) -> Self {
        let mut message = details.first().map(ToString::to_string).unwrap_or_default();
        if details.len() > 1 {
            message += &format!(" (and {} more)", details.len() - 1);
        }
        Self { code, message, details }
    }

    /// A parameter that cannot be used.
    pub fn parameter(name: &str, problem: impl Display) -> Self {
        let (message, field) = (problem.to_string(), Some(name.to_owned()));
        Self::detailed(Code::BadRequest, vec![Detail { message, field, ..Detail::default() }])
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let code = match error {
            ApiError::Refused { code: 401, .. } => Code::Unauthorized,
            ApiError::Refused { code: 403, .. } => Code::Forbidden,
            ApiError::Refused { code: 404, .. } => Code::NotFound,
            ApiError::Refused { code: 409, .. } => Code::Conflict,
            ApiError::Refused { code: 413, .. } => Code::TooLarge,
            ApiError::Refused { code: 400 | 422, .. } => Code::Invalid,
            ApiError::Throttled { .. } => Code::TooManyRequests,
            _ => Code::Unavailable,
        };
        code.because(error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(_: tokio::task::JoinError) -> Self {
        Code::Internal.because("this hit a bug in Portcullis")
    }
}
