//! Refuses a faulty policy resource when it is submitted. It is a rule like any other, so
//! registration, deadlines and records need no special case.

use std::sync::Arc;

use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::Document;

use crate::{
    Abort, Context, FailurePolicy, Finding, Findings, Library, Logic, Match, Needs, Operation,
    Origin, Pointing, PolicyObject, PolicyObjects, Reason, Request, Rule, State, Subject, Target,
};

const NAME: &str = "policy-check";

/// Checks the creates and updates of policy resources.
pub struct Submissions {
    /// The loaders.
    pub library: Arc<Library>,
    /// The policy objects that a submitted one would join.
    pub stored: PolicyObjects,
    /// The kinds that they may name.
    pub discovery: Arc<Discovery>,
    /// Whether `stored` is all that there is, so that what is missing from it is worth a warning.
    pub is_complete: bool,
}

impl Submissions {
    /// It fails open: policies must stay editable while no replica answers, and a faulty one that
    /// gets in is caught when it is loaded.
    pub fn rule(self, kinds: Vec<Resource>) -> Rule {
        let writes = |kind| Target::new(Subject::Known(kind), Operation::WRITES);
        let scope = Match::new(kinds.into_iter().map(writes).collect());
        let rule = Rule::new(NAME, NAME, scope, self.into_logic());
        Rule { origin: Origin::Guard, failure_policy: FailurePolicy::Ignore, ..rule }
    }
}

/// Whether an update leaves the policy as it is. A faulty one can still be labelled, and let go.
fn keeps_policy(request: &Request<'_>) -> bool {
    let is_policy = |(key, _): &(&str, _)| !matches!(*key, "metadata" | "status");
    let (new, old) = (request.object.entries(), request.old_object.entries());
    request.operation == Operation::Update && new.filter(is_policy).eq(old.filter(is_policy))
}

impl Submissions {
    fn into_logic(self) -> Arc<Logic> {
        // The faults of a stored policy are in its status.
        Logic::of(self, Needs::NOTHING).validating(Self::validate).audited(false).build()
    }

    pub fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        if keeps_policy(request) {
            return Ok(());
        }
        let submitted = PolicyObject {
            gvk: Gvk::new(request.group, request.version, request.kind),
            document: Document::from(request.object).into(),
        };
        let (mut remarks, _) = self.library.check(&submitted, &self.stored, &self.discovery);
        if !self.is_complete {
            remarks.missing.clear();
            remarks.obstacles.retain(|obstacle| obstacle.state != State::Unresolved);
        }
        for fault in remarks.faults.drain(..) {
            findings.report(Finding { reason: Reason::Invalid, action: None, ..placed(fault) });
        }
        for caution in remarks.missing.iter().chain(remarks.cautions()) {
            findings.notice(placed(caution.clone()));
        }
        Ok(())
    }
}

/// No excerpt can be shown here, so a place inside a text is put into words.
fn placed(mut finding: Finding) -> Finding {
    if let Pointing::Within(at) = finding.pointing
        && !finding.problem.contains(&format!("line {}", at.line))
    {
        finding.problem += &format!(" (line {}, column {})", at.line, at.column);
    }
    finding
}
