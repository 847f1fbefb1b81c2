//! A policy put to work: which requests it sees, and how what comes of it is told.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Filter, Findings, Match, Mismatch, Needs, Purpose, Request, namespaces,
};
use portcullis_kyverno_common::lookups::Lookups;
use portcullis_kyverno_common::{Name, Outcome, Settings, Status};
use portcullis_matching::constraints::Fit;
use portcullis_matching::conversion::convert;
use portcullis_schema::Discovery;
use portcullis_value::{Budget, Document, Exhausted};

use crate::evaluation::Stop;
use crate::exceptions::Exception;
use crate::policy::{Body, Policy, WithCopies};

/// What does not depend on the kind of the policy.
pub(crate) struct Shared {
    pub(crate) name: Name,
    /// The name in its metadata.
    pub(crate) title: String,
    /// That of a namespaced policy.
    pub(crate) namespace: Option<String>,
    pub(crate) exceptions: Vec<Arc<Exception>>,
    /// Whether a match condition that fails counts as false.
    pub(crate) ignores_conditions: bool,
    /// Whether it only judges what is stored already.
    pub(crate) is_for_audits_only: bool,
    pub(crate) reads_namespace: bool,
    pub(crate) reads_whole_request: bool,
    /// Whether an absent `object` or `oldObject` is null. Otherwise it is an empty map.
    pub(crate) expects_null: bool,
    /// Generation keeps Secrets out of its errors by itself.
    pub(crate) generates: bool,
    pub(crate) lookups: Lookups,
    pub(crate) settings: Arc<Settings>,
    pub(crate) discovery: Arc<Discovery>,
}

impl Shared {
    pub(crate) fn record(&self, status: Status, message: &str) {
        self.settings.record(&self.name, || Outcome::new(status, message));
    }

    pub(crate) fn annotate(&self, annotations: Vec<(String, String)>, findings: &mut Findings) {
        for (key, value) in annotations {
            findings.annotate(format!("{}/{key}", self.title), value);
        }
    }

    /// Passes over a request that the policy is not for, and gives the error if there was one.
    pub(crate) fn settle(
        &self,
        result: Result<(), Stop>,
        findings: &mut Findings,
    ) -> Result<Option<String>, Abort> {
        match result {
            Ok(()) => {}
            Err(Stop::Unmet(mismatch)) => {
                self.record(Status::Skip, "skip");
                findings.pass_over(mismatch);
            }
            Err(Stop::Exempt(exceptions)) => {
                self.record_exemption(&exceptions);
                let exempting = exceptions.iter().find(|exception| exception.exempts());
                exempting
                    .into_iter()
                    .for_each(|it| findings.pass_over(Mismatch::Exception(it.name.clone())));
            }
            Err(Stop::Error(error)) => return Ok(Some(error)),
            Err(Stop::Abort(abort)) => return Err(abort),
        }
        Ok(None)
    }

    fn record_exemption(&self, exceptions: &[Arc<Exception>]) {
        self.settings.record(&self.name, || {
            let chosen = exceptions.iter().rev().max_by_key(|exception| exception.priority.max(0));
            let passes = chosen.is_some_and(|exception| exception.passes);
            let (status, word) =
                if passes { (Status::Pass, "passed") } else { (Status::Skip, "skipped") };
            let names = Vec::from_iter(exceptions.iter().map(|it| &*it.name)).join(", ");
            Outcome::new(status, format_args!("rule is {word} due to policy exception: {names}"))
        });
    }
}

pub(crate) struct Bound<B> {
    pub(crate) policy: Arc<WithCopies<B>>,
    pub(crate) shared: Shared,
}

impl<B: Body> Bound<B> {
    pub(crate) fn scope(self: &Arc<Self>) -> Match {
        let targets = self.policy.all().flat_map(|policy| policy.criteria.targets());
        let reads = self.policy.own.criteria.reads_namespaces().then(namespaces);
        let exact_version = self.policy.all().any(|policy| !policy.criteria.takes_equivalents());
        let needs = Needs { exact_version, ..Needs::reading(reads) };
        Match::new(targets.collect()).filtered(self.clone(), needs)
    }

    fn fit(&self, request: &Request<'_>) -> Result<Fit, Mismatch> {
        let policy = self.policy.for_resource(request.resource);
        let fit = |request: &Request<'_>| policy.criteria.fit(request, &self.shared.discovery);
        match fit(request) {
            // An object that has no name yet goes by what its `generateName` begins with.
            Err(Mismatch::Name) if request.attributes.get("name").is_blank() => {
                let prefix = request.object.at(&["metadata", "generateName"]).text();
                let mut names = policy.names.iter().filter(|name| prefix.starts_with(*name));
                let as_named = |name: &String| {
                    let resource = request.attributes.get("resource");
                    let named =
                        Document::from(serde_json::json!({"name": name, "resource": resource}));
                    fit(&Request { attributes: named.root(), ..*request }).ok()
                };
                names.find_map(as_named).ok_or(Mismatch::Name)
            }
            other => other,
        }
    }

    /// Does `work` with the policy or the copy that is for the request, in the version that it is for.
    pub(crate) fn as_seen<T>(
        &self,
        context: &Context<'_>,
        work: impl FnOnce(&Policy<B>, &Context<'_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (sent, policy) = (context.request, self.policy.for_resource(context.request.resource));
        let Ok(Fit::Converted(version)) = self.fit(&sent) else { return work(policy, context) };
        let converted = convert(&sent, &version, &self.shared.discovery).map_err(Stop::Error)?;
        work(policy, &context.about(converted.request(sent)))
    }
}

impl<B: Body> Filter for Bound<B> {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        if self.shared.is_for_audits_only && request.purpose == Purpose::Admission {
            return Ok(Some(Mismatch::Other(
                "its evaluation.admission is off, so only audits run it",
            )));
        }
        match self.fit(request) {
            Err(mismatch) if !request.resource.is_empty() => Ok(Some(mismatch)),
            _ => self.shared.settings.excludes(request, budget),
        }
    }

    fn examine(&self, context: &Context<'_>) -> Result<Option<Mismatch>, Abort> {
        let (request, criteria) = (&context.request, &self.policy.own.criteria);
        if !criteria.selects_namespace(context)? {
            return Ok(Some(Mismatch::NamespaceLabels));
        }
        // Only wildcards can be tested on a request that does not name its resource.
        match request.resource {
            "" if criteria.names_plurals_in(request.resource_group) => {
                Err(Abort::Failed(format!("the plural of {} is not known", request.kind)))
            }
            "" => Ok(self.fit(request).err()),
            _ => Ok(None),
        }
    }

    fn needs_conversion(&self, request: &Request<'_>) -> bool {
        matches!(self.fit(request), Ok(Fit::Converted(_)))
    }
}
