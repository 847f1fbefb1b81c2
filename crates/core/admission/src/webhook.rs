//! The calls that an API server makes to a webhook.

use portcullis_schema::GroupKind;

use crate::Action;

/// One of the two calls that the API server makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// [`PolicySet::mutate`](crate::PolicySet::mutate).
    Mutate,
    /// [`PolicySet::validate`](crate::PolicySet::validate).
    Validate,
}

impl Stage {
    /// The word in paths, logs and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

/// A path on which a project's own webhook serves one kind, and we do too.
#[derive(Clone, Debug)]
pub struct ProjectPath {
    pub path: String,
    pub stage: Stage,
    /// `None` if it takes any.
    pub kind: Option<GroupKind>,
    /// The guard that does the project's work there.
    pub guard: String,
    /// What every caller is told, if that guard is not in force.
    pub objection: Option<(Action, String)>,
}

impl ProjectPath {
    pub fn new(path: String, stage: Stage, kind: GroupKind, guard: &str) -> Self {
        Self { path, stage, kind: Some(kind), guard: guard.to_owned(), objection: None }
    }
}
