//! What an installation chooses.

use std::sync::Arc;

use portcullis_admission::{Abort, Action, Context, Finding, Findings, Mismatch, Purpose, Request};
use portcullis_value::{Budget, Exhausted};

use crate::{Name, Outcome, ResourceFilter, Suite, wildcard};

/// The choices that Kyverno takes from its flags and its ConfigMap. Rules share one, in an `Arc`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The namespaces whose PolicyExceptions count, as wildcards. A family is given no others.
    pub exception_namespaces: Vec<String>,
    pub resource_filters: Vec<ResourceFilter>,
    /// The groups whose requests no policy sees, as wildcards.
    pub excluded_groups: Vec<String>,
    /// The same for users.
    pub excluded_usernames: Vec<String>,
    /// The Secrets that `--pull-secret` names.
    pub pull_secrets: Vec<String>,
    /// Set while a `kyverno-test.yaml` runs.
    pub suite: Option<Arc<Suite>>,
}

/// Those of Kyverno's standard installation.
impl Default for Settings {
    fn default() -> Self {
        Self {
            exception_namespaces: Vec::new(),
            resource_filters: ResourceFilter::standard(),
            excluded_groups: vec!["system:nodes".into()],
            excluded_usernames: Vec::new(),
            pull_secrets: Vec::new(),
            suite: None,
        }
    }
}

impl Settings {
    /// A suite filters nothing, and all its exceptions count.
    pub fn for_suite(suite: Arc<Suite>) -> Self {
        Self {
            exception_namespaces: vec!["*".into()],
            resource_filters: Vec::new(),
            excluded_groups: Vec::new(),
            excluded_usernames: Vec::new(),
            pull_secrets: Vec::new(),
            suite: Some(suite),
        }
    }

    fn filters(&self, request: &Request<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        for filter in &self.resource_filters {
            if filter.covers(request, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs a validating step. What the filters keep from admission would never be denied, so an audit only
    /// reports it.
    pub fn validate(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
        step: impl FnOnce(&mut Findings) -> Result<(), Abort>,
    ) -> Result<(), Abort> {
        let request = &context.request;
        if request.purpose != Purpose::Audit || !self.filters(request, context.budget)? {
            return step(findings);
        }
        let mut found = Findings::default();
        let outcome = step(&mut found);
        findings.absorb(found, |finding| Finding { action: Some(Action::Audit), ..finding });
        outcome
    }

    /// Why no policy sees a request. Every rule's `Filter::excludes` calls it, after its own tests.
    pub fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        // Kyverno's background scans ignore the filters too.
        if request.purpose != Purpose::Audit && self.filters(request, budget)? {
            return Ok(Some(Mismatch::Filtered("--kyverno-resource-filters leaves it out")));
        }
        for group in request.user.get("groups").items() {
            if wildcard::any_matches(&self.excluded_groups, group.text(), budget)? {
                return Ok(Some(Mismatch::Filtered(
                    "--kyverno-exclude-groups leaves the user out",
                )));
            }
        }
        let user = request.user.get("username").text();
        let is_excluded =
            !user.is_empty() && wildcard::any_matches(&self.excluded_usernames, user, budget)?;
        Ok(is_excluded
            .then_some(Mismatch::Filtered("--kyverno-exclude-usernames leaves the user out")))
    }

    /// Tells a suite what came of a rule. Outside suites `outcome` is not called.
    ///
    /// A rule that does not match records nothing. One that ends in an `Abort` need not: that is an error.
    pub fn record(&self, name: &Name, outcome: impl FnOnce() -> Outcome) {
        if let Some(suite) = &self.suite {
            suite.record(name, outcome());
        }
    }
}
