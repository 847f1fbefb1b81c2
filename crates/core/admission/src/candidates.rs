//! Which rules of a set get a request.

use std::sync::Arc;

use portcullis_value::Budget;

use crate::confinement::is_cleanup;
use crate::exemptions::is_never_sent;
use crate::waivers::Waivers;
use crate::{
    ArcVec, Derivation, Exception, Mismatch, Origin, PolicySet, Purpose, Reach, Request, Rule,
    Stage, Target,
};

/// A rule, with the exceptions that name it.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'s> {
    pub(crate) rule: &'s Rule,
    /// Whether the request is known to pass the tests of its match that need no facts.
    pub(crate) is_matched: bool,
    pub(crate) waivers: &'s [Arc<Waivers>],
    pub(crate) exceptions: &'s ArcVec<Exception>,
}

impl Candidate<'_> {
    pub(crate) fn has_exception(self) -> bool {
        let mut positions = self.waivers.iter().flat_map(|list| &list.all);
        positions.any(|position| self.exceptions[*position].may_waive(self.rule))
    }
}

impl PolicySet {
    /// The rules that may apply to a request: all that do, and those of which only running them can tell.
    pub fn matching<'s>(&'s self, request: &Request<'_>) -> impl Iterator<Item = &'s Rule> {
        let found = self.positions_for(request).into_iter().map(|i| self.candidate(i));
        self.screen(found, *request).map(|candidate| candidate.rule)
    }

    /// The same in one stage.
    pub fn matching_in<'s>(
        &'s self,
        stage: Stage,
        request: &Request<'_>,
    ) -> impl Iterator<Item = &'s Rule> {
        self.screen(self.candidates(stage, request), *request).map(|candidate| candidate.rule)
    }

    /// Drops the rules that plainly do not apply. All share one small budget, so this is quick for any
    /// request. Those that it does not reach are matched when they run, each under its own.
    pub(crate) fn screen<'s>(
        &'s self,
        candidates: impl Iterator<Item = Candidate<'s>>,
        request: Request<'_>,
    ) -> impl Iterator<Item = Candidate<'s>> {
        let budget = Budget::for_trial(0, None);
        candidates.filter_map(move |candidate| {
            let excluded = candidate.rule.scope.excludes(&request, &budget);
            let is_matched = excluded.is_ok();
            let may_apply = excluded.ok().flatten().is_none()
                && self.spares(candidate.rule, &request).is_none();
            may_apply.then_some(Candidate { is_matched, ..candidate })
        })
    }

    /// The first reason, among those that need no facts, why a rule does not apply to a request.
    pub(crate) fn excludes(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        let budget = Budget::for_input(request.size, None);
        rule.scope.excludes(request, &budget).ok().flatten().or_else(|| self.spares(rule, request))
    }

    fn spares(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        match rule.origin {
            Origin::ApiServer => None,
            _ if rule.is_called_elsewhere(request) => {
                Some(Mismatch::Other("it sees this request in another version"))
            }
            _ if request.purpose == Purpose::Admission
                && is_never_sent(request.group, request.kind) =>
            {
                Some(Mismatch::Other("the API server calls no webhook for this kind"))
            }
            _ if rule.scope.reach == Reach::NotExempt
                && self.exemptions().has_namespace_of(request) =>
            {
                Some(Mismatch::Exempt)
            }
            Origin::User | Origin::Guard => self.shields(rule, request),
        }
    }

    /// Why a request that a rule matches is kept from it all the same, to keep the cluster working.
    pub(crate) fn shields(&self, rule: &Rule, request: &Request<'_>) -> Option<Mismatch> {
        let reason = "a wildcard leaves out leases, events, nodes and reviews; name the kind";
        let follows_users = rule.logic.derivation() == Some(Derivation::Copies);
        match if follows_users { Origin::User } else { rule.origin } {
            Origin::User if self.exemptions().protect(request) => Some(Mismatch::Protected),
            Origin::User if rule.scope.confinement().is_some() && is_cleanup(request) => {
                Some(Mismatch::Other("a team's rule does not hold up Kubernetes' own deletions"))
            }
            Origin::Guard
                if matches!(rule.scope.reach, Reach::Labelled(_))
                    && self.exemptions().protect(request) =>
            {
                Some(Mismatch::Protected)
            }
            Origin::User if !rule.logic.is_exact() && rule.scope.spares(request) => {
                Some(Mismatch::Other(reason))
            }
            Origin::User | Origin::Guard | Origin::ApiServer => None,
        }
    }

    pub(crate) fn candidate(&self, position: usize) -> Candidate<'_> {
        let (rule, waivers) = (&self.rules()[position], &self.waivers()[position]);
        Candidate { rule, is_matched: false, waivers, exceptions: self.exceptions() }
    }

    /// The stage's rules for the request's kind and namespace. They are yet to be matched.
    pub(crate) fn candidates<'s>(
        &'s self,
        stage: Stage,
        request: &Request<'_>,
    ) -> impl Iterator<Item = Candidate<'s>> {
        let found = self.positions_for(request).into_iter().map(|i| self.candidate(i));
        found.filter(move |candidate| candidate.rule.runs_in(stage))
    }

    pub(crate) fn positions_for(&self, request: &Request<'_>) -> Vec<usize> {
        self.index().for_request(request, |position| {
            let rule = &self.rules()[position];
            let is_for_kind = |target: &Target| target.mismatch(request) != Some(Mismatch::Kind);
            rule.judges_for_user() && rule.scope.targets.iter().any(is_for_kind)
        })
    }
}
