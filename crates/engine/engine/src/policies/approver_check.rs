//! Reports quote the approver of an Exception, so nobody may write another's name there.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Filter, Finding, Findings, Kind, Logic, Match, Mismatch, Needs, Origin,
    Pointing, Reason, Request, Rule, needs_signature,
};
use portcullis_value::{Budget, Exhausted, FieldPath, quote};

const NAME: &str = "policy-check";
const FIELD: [&str; 2] = ["spec", "approver"];

/// It matches only the writes that it refuses, so it can fail closed and lock nobody out.
struct OthersName;

impl Filter for OthersName {
    fn excludes(&self, request: &Request<'_>, _: &Budget) -> Result<Option<Mismatch>, Exhausted> {
        let is_forged = needs_signature(request.object, request.old_object)
            && request.object.at(&FIELD).text() != request.user.get("username").text();
        Ok((!is_forged).then_some(Mismatch::User))
    }
}

fn refuse(_: &(), context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let user = quote(context.request.user.get("username").text());
    let problem = format!("must be {user}, who makes this change, or be left out");
    let fault = Finding::at(FieldPath::of(&FIELD), Pointing::Value, problem);
    findings.report(Finding { reason: Reason::Invalid, ..fault });
    Ok(())
}

pub(super) fn rule() -> Rule {
    let scope =
        Match::writes(Kind::Exception.resource()).filtered(Arc::new(OthersName), Needs::NOTHING);
    let logic = Logic::of((), Needs::NOTHING).validating(refuse).audited(false).build();
    // No exception reaches a rule of this origin. The API server picks its requests by a match condition.
    Rule { origin: Origin::ApiServer, ..Rule::new(NAME, NAME, scope, logic) }
}
