//! A report for an auditor: the verdicts of one audit by control, rule, namespace and workload.

mod csv;
mod expected;
mod summary;
mod tally;
mod workload;

use portcullis_admission::{Action, Excepted, LeftOut};
use serde::Serialize;

pub use tally::Tally;
pub use workload::Workload;

/// Of several that hold, the last counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    /// No rule judged it, or nothing was there to judge.
    #[default]
    NoEvidence,
    Passed,
    Excepted,
    /// A rule reached no verdict or was left out, or something was not read.
    Incomplete,
    Failed,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoEvidence => "no evidence",
            Self::Passed => "passed",
            Self::Excepted => "excepted",
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
        }
    }
}

/// How many workloads came to each result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub failed: usize,
    pub no_verdict: usize,
    pub excepted: usize,
    pub passed: usize,
    /// Of a kind that a control's rules are for, but exempt or outside their match.
    pub not_matched: usize,
}

/// A control, a rule or a namespace.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    /// A control's begins with its standard. The namespace of cluster-scoped objects is empty.
    pub name: String,
    pub title: String,
    pub result: Standing,
    pub workloads: Totals,
    /// The rules of a control.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The controls of a rule.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<String>,
    /// That of a rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
}

/// The exception that lets a workload off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub name: String,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// RFC 3339. Without it, the exception has no end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

impl Grant {
    pub fn of(excepted: &Excepted) -> Self {
        Self {
            name: excepted.exception.to_string(),
            reason: excepted.reason.clone(),
            approver: excepted.approver.clone(),
            expires_at: excepted
                .expires
                .map(|end| humantime::format_rfc3339_seconds(end).to_string()),
        }
    }
}

/// A workload that has not simply passed a rule.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub workload: Workload,
    pub rule: String,
    pub result: Standing,
    /// Each begins with the kind and the name of the object, if that is not the workload itself.
    pub messages: Vec<String>,
    /// Whether there are more messages than these.
    pub abridged: bool,
    pub exceptions: Vec<Grant>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compliance {
    /// RFC 3339.
    pub audited_at: String,
    /// The only one that was audited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// How many were read.
    pub objects: usize,
    pub workloads: Totals,
    /// What was not read. With any, there may be more violations.
    pub gaps: Vec<String>,
    pub left_out: Vec<LeftOut>,
    pub exempt_namespaces: Vec<String>,
    pub controls: Vec<Row>,
    pub rules: Vec<Row>,
    pub namespaces: Vec<Row>,
    /// In order of namespace, kind and name.
    pub items: Vec<Item>,
}
