//! What passes between a `kyverno-test.yaml` and the rules that it tests.
//!
//! Most of a suite reaches a rule as it would in a cluster. Its user, operation and subresources are in the
//! request. Its namespaces, targets, parameters, clone sources and other objects are facts. The runner takes
//! the patched object from the mutating stage.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use portcullis_value::{Document, Value};

use crate::Name;

/// Kyverno's word for what came of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pass,
    /// A violation, under either action.
    Fail,
    /// An unmet precondition, anchor or match condition, an exception, or a mutation that changed nothing.
    Skip,
    Error,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: Status,
    pub message: String,
    /// The stored objects that it patched, as they are afterwards. A rule need list only those that stay
    /// as they are: the runner takes the others, and `generated`, from the generating step.
    pub targets: Vec<Document>,
    pub generated: Vec<Document>,
}

impl Outcome {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string(), targets: Vec::new(), generated: Vec::new() }
    }
}

/// What a suite says of its user in place of the cluster's bindings.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// As `namespace:name`.
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct MockResponse {
    /// Empty for any.
    pub method: String,
    /// A URL, or a path on the API server.
    pub url: String,
    pub status: u16,
    pub body: Arc<Document>,
}

/// What holds for a whole suite.
#[derive(Debug, Default)]
pub struct Mocks {
    pub roles: Roles,
    pub responses: Vec<MockResponse>,
    /// By name. One with projections is a map of them.
    pub global_entries: HashMap<String, Arc<Document>>,
    /// By reference: `image`, `resolvedImage`, `registry`, `repository`, `tag`, `digest`, `imageIndex`,
    /// `manifest` and `config`.
    pub images: HashMap<String, Arc<Document>>,
    /// Whether it has `clusterResources`. If not, a classic `configMap` or `apiCall` without a response is not
    /// loaded, and neither is an `imageRegistry` in any suite: its name keeps the value that the suite gave.
    pub has_cluster: bool,
}

/// The variables of one classic policy for one object. Each is a map, with the dotted keys nested, that is
/// merged into the context: maps key by key, and anything else replaces.
#[derive(Debug, Default)]
pub struct Values {
    /// For every rule. The request already has those for its objects, so they are left out.
    pub of_policy: Option<Arc<Document>>,
    /// By the name of a rule, with its `foreachValues`.
    pub of_rules: Vec<(String, Arc<Document>)>,
}

#[derive(Debug, Default)]
struct Run {
    values: Values,
    outcomes: Vec<(Name, Outcome)>,
}

/// A suite that is running. It tries one policy on one object at a time.
#[derive(Debug, Default)]
pub struct Suite {
    pub mocks: Mocks,
    run: Mutex<Run>,
}

impl Suite {
    pub fn new(mocks: Mocks) -> Self {
        Self { mocks, run: Mutex::default() }
    }

    /// To merge into the context before a rule starts.
    pub fn values(&self) -> Option<Arc<Document>> {
        self.run().values.of_policy.clone()
    }

    /// To merge in whenever the rule loads a `context`, even an empty one: at its start, and for each element
    /// of a `foreach`. An autogen rule has those of its original.
    pub fn rule_values(&self, rule: &str) -> Option<Arc<Document>> {
        let run = self.run();
        let found = run.values.of_rules.iter().find(|(name, _)| Self::names_rule(name, rule));
        found.map(|(_, values)| values.clone())
    }

    /// Whether a suite means this rule by what it has `written`.
    pub fn names_rule(written: &str, rule: &str) -> bool {
        matches!(rule.strip_suffix(written), Some("" | "autogen-" | "autogen-cronjob-"))
    }

    /// The mock of a call. No other call may be made.
    pub fn response(&self, method: &str, url: &str) -> Option<&MockResponse> {
        let find = |method: &str| {
            self.mocks.responses.iter().find(|mock| mock.url == url && mock.method == method)
        };
        find(method).or_else(|| find(""))
    }

    /// A mocked GlobalContextEntry or, unless `projection` is empty, that part of it.
    pub fn global_entry(&self, name: &str, projection: &str) -> Option<Value<'_>> {
        let entry = self.mocks.global_entries.get(name)?.root();
        if projection.is_empty() { Some(entry) } else { entry.find(projection) }
    }

    /// For the runner: what the rules record while `work` runs them with these values.
    pub fn observe<T>(
        &self,
        values: Values,
        work: impl FnOnce() -> T,
    ) -> (T, Vec<(Name, Outcome)>) {
        *self.run() = Run { values, outcomes: Vec::new() };
        let result = work();
        (result, std::mem::take(&mut *self.run()).outcomes)
    }

    pub(crate) fn record(&self, name: &Name, outcome: Outcome) {
        self.run().outcomes.push((name.clone(), outcome));
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
