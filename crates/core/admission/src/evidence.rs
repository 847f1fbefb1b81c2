//! What an audit notes beside the violations, so that a report can say what passed and what was let off.

use std::sync::Arc;
use std::time::SystemTime;

use crate::run::Run;
use crate::{Mismatch, Rule, Violation};

/// A rule whose match took an object in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    /// See [`Rule::policy`].
    pub policy: String,
    /// See [`Rule::name`].
    pub rule: String,
    /// The exception that kept the rule from judging it.
    pub exception: Option<Arc<str>>,
}

impl Applied {
    pub(crate) fn of(rule: &Rule, run: &Run) -> Option<Self> {
        let exception = match &run.findings.passed_over {
            None => None,
            Some(Mismatch::Exception(name)) => Some(name.clone()),
            Some(_) => return None,
        };
        Some(Self { policy: rule.policy.clone(), rule: rule.name.clone(), exception })
    }
}

/// A violation that an object would have without an [`Exception`](crate::Exception).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excepted {
    pub violation: Violation,
    /// The exception's name. The other fields are its own too.
    pub exception: Arc<str>,
    pub reason: String,
    pub approver: Option<String>,
    pub expires: Option<SystemTime>,
}
