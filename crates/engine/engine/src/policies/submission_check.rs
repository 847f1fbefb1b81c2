//! Checks a policy resource that is submitted to a cluster, among those that are stored there.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use portcullis_admission::{
    Abort, AccessQuery, Context, Finding, Findings, Kind, Library, Listing, Logic, Needs, Pointing,
    PolicyObject, PolicyObjects, Reason, Rule, State, Submissions,
};
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Document, FieldPath, quote};

use super::BrokenRule;
use crate::{Backend, Source, Sources};

/// The policy objects of one snapshot.
#[derive(Clone)]
pub(super) struct SubmissionCheck {
    pub(super) library: Arc<Library>,
    pub(super) discovery: Arc<Discovery>,
    /// Those that count, of all the sources.
    pub(super) stored: PolicyObjects,
    pub(super) sources: Sources,
    /// The kinds that can be read live.
    pub(super) served: Vec<Resource>,
    pub(super) backend: Arc<dyn Backend>,
}

impl SubmissionCheck {
    /// The check of these kinds.
    pub(super) fn rule(self, kinds: Vec<Resource>) -> Rule {
        let rule = self.submissions().rule(kinds);
        Rule { logic: self.into_logic(), ..rule }
    }

    fn submissions(&self) -> Submissions {
        let (library, discovery) = (self.library.clone(), self.discovery.clone());
        Submissions { library, stored: self.stored.clone(), discovery, is_complete: true }
    }

    /// Whether an object from elsewhere takes the place of the cluster's of this name.
    fn is_replaced(&self, object: &PolicyObject) -> bool {
        self.sources.get(&object.identity()).is_some_and(|source| *source != Source::Cluster)
    }

    fn broken_rules(&self, submitted: &PolicyObject) -> Vec<BrokenRule> {
        if self.is_replaced(submitted) {
            return Vec::new();
        }
        BrokenRule::by(submitted, &self.stored, &self.library, &self.discovery)
    }

    /// Warns of what the cluster would have in the way of these rules, once they are stored.
    fn warn_of_obstacles(
        &self,
        rules: &[Rule],
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        let obstacles = rules.iter().flat_map(|rule| self.backend.obstacles(rule));
        let lasting = obstacles.filter(|obstacle| obstacle.state != State::Pending);
        let mut reasons: BTreeSet<_> = lasting.map(|obstacle| obstacle.finding.problem).collect();
        // No watch has tried a kind that only these rules read.
        let (mut answers, mut seen) = (Vec::new(), HashSet::new());
        for kind in rules.iter().flat_map(Rule::reads) {
            let is_new =
                self.discovery.find(&kind.gvk).is_some() && seen.insert(kind.gvk.group_kind());
            let Some((user, reason)) = self.backend.reader(&kind).filter(|_| is_new) else {
                continue;
            };
            for verb in ["list", "watch"] {
                let (group, resource) = (kind.gvk.group.clone(), kind.plural.clone());
                let question = AccessQuery {
                    user: user.clone(),
                    verb: verb.into(),
                    group,
                    resource,
                    ..AccessQuery::default()
                };
                answers.push((context.access(&question), reason.clone()));
            }
        }
        for (answer, reason) in answers {
            reasons.extend((!answer?.allowed).then_some(reason));
        }
        reasons.into_iter().for_each(|reason| findings.notice(Finding::new(reason)));
        Ok(())
    }

    /// With the other kinds of the same group as they are stored now.
    fn refreshed(&self, submitted_kind: &Gvk, context: &Context<'_>) -> Result<Self, Abort> {
        // What all teams have written is too much to list for one of them.
        let is_kin = |kind: &&Resource| {
            kind.gvk.group == submitted_kind.group
                && kind.gvk.kind != submitted_kind.kind
                && !Kind::of(&kind.gvk).is_some_and(Kind::is_namespaced)
        };
        // All are asked for before one can abort, so that they are read in one round.
        let lists: Vec<_> = (self.served.iter().filter(is_kin))
            .map(|kind| (&kind.gvk, context.list(&Listing::of(kind))))
            .collect();
        let mut now = self.clone();
        for (gvk, listed) in lists {
            let seen = self.stored.starting_at(gvk.group_kind(), "");
            for object in seen.filter(|object| object.gvk == *gvk && !self.is_replaced(object)) {
                now.stored.remove(&object.identity());
            }
            let listed =
                listed?.into_iter().map(|document| PolicyObject { gvk: gvk.clone(), document });
            now.stored.extend(listed.filter(|object| !self.is_replaced(object)));
        }
        Ok(now)
    }
}

impl SubmissionCheck {
    fn into_logic(self) -> Arc<Logic> {
        let needs = Needs::reading(self.served.clone());
        Logic::of(self, needs).validating(Self::validate).audited(false).build()
    }

    /// A snapshot lags behind objects that are applied together, so it is trusted only to find nothing.
    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let submitted = PolicyObject {
            gvk: Gvk::new(request.group, request.version, request.kind),
            document: Document::from(request.object).into(),
        };
        let (remarks, rules) = self.library.check(&submitted, &self.stored, &self.discovery);
        if remarks.problems().chain(&remarks.notices).next().is_none()
            && self.broken_rules(&submitted).is_empty()
        {
            return self.warn_of_obstacles(&rules, context, findings);
        }
        let now = self.refreshed(&submitted.gvk, context)?;
        now.submissions().validate(context, findings)?;
        if findings.is_clean() {
            now.broken_rules(&submitted).iter().for_each(|broken| report(broken, findings));
        }
        if findings.is_clean() {
            let (_, rules) = now.library.check(&submitted, &now.stored, &now.discovery);
            now.warn_of_obstacles(&rules, context, findings)?;
        }
        Ok(())
    }
}

/// To refuse a rule's failure too would be a deadlock: its new parameters need the new policy first.
/// The rule's problem is not quoted, since the sender may have no right to read it.
fn report(broken: &BrokenRule, findings: &mut Findings) {
    let rule = quote(&broken.rule);
    let about_spec = |problem| Finding::at(FieldPath::of(&["spec"]), Pointing::Value, problem);
    if broken.is_enforced {
        findings.notice(about_spec(format!(
            "this breaks the Rule {rule}, which fails by its failure policy until it is changed too"
        )));
    } else {
        let problem = format!(
            "the Rule {rule} would no longer be enforced as written, for lack of a template or of kinds; \
             supply those first, or disable it"
        );
        findings.report(Finding { reason: Reason::Invalid, ..about_spec(problem) });
    }
}
