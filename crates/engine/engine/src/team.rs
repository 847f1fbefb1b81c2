//! What the team of one namespace may know of the policies, and how it asks for that.

use std::sync::Arc;

use portcullis_admission::{
    Abort, ArcVec, Context, Finding, Findings, Library, Logic, Match, Needs, Operation, Origin,
    PolicyObject, Rule, Standing, Subject, Target, namespaces, rules_reviews,
};
use portcullis_schema::names::namespace_is;
use portcullis_value::{Draft, FieldPath, Value, quote};
use serde_json::json;

const REVIEW: &str = "rules-review";
const BOUNDARY: &str = "team-namespace";
const EXEMPTION: &str = "--exempt-namespace=";

/// The policy objects that give the cluster's verdicts in one namespace, and name no other.
pub struct TeamView {
    pub objects: Vec<PolicyObject>,
    /// Why the cluster may decide otherwise, a line each.
    pub withheld: Vec<String>,
}

impl TeamView {
    pub fn of(library: &Library, standings: &ArcVec<Standing>, namespace: Value<'_>) -> Self {
        let name = namespace.at(&["metadata", "name"]).text();
        let is_near = |one: &&Standing| one.object.own_namespace().is_none_or(|own| own == name);
        let near = standings.iter().filter(is_near);
        let objects = Vec::from_iter(near.clone().map(|standing| standing.object.clone()));
        let (objects, groups) = library.within(&objects, namespace);
        let hidden = |group| format!("the policies of {group} cannot be shown for one namespace");
        let mut withheld: Vec<_> = groups.into_iter().map(hidden).collect();
        if near.into_iter().any(|standing| standing.is_superseded) {
            withheld.push("a policy has faults, and an earlier version of it is in force".into());
        }
        Self { objects, withheld }
    }
}

/// Runs beside a team's view, which has no verdict on anything outside its namespace.
pub fn team_boundary(namespace: &str) -> Rule {
    let check = |own: &String, context: &Context<'_>, _: &mut Findings| {
        if context.request.is_namespaced() && context.request.namespace == own {
            return Ok(());
        }
        let own = quote(own);
        Err(Abort::Failed(format!("you may see only the rules for what is in the namespace {own}")))
    };
    let logic = Logic::of(namespace.to_owned(), Needs::NOTHING).validating(check).audited(false);
    let any = Target::new(Subject::Kind { group: None, kind: None }, Operation::ALL);
    let scope = Match::new(vec![Target { subresource: None, ..any }]);
    // No exception or exemption reaches a rule of this origin.
    Rule { origin: Origin::ApiServer, ..Rule::new(BOUNDARY, BOUNDARY, scope, logic.build()) }
}

/// Fills in a RulesReview. The API server has checked the right to create one in that namespace.
pub(crate) struct Reviewer {
    pub(crate) library: Arc<Library>,
    pub(crate) standings: ArcVec<Standing>,
    pub(crate) settings: Vec<String>,
}

impl Reviewer {
    pub(crate) fn rule(self) -> Rule {
        let needs = Needs { reads_live: vec![namespaces()], ..Needs::NOTHING };
        let logic = Logic::of(self, needs).mutating(Self::answer).build();
        let scope = Match::of(rules_reviews(), &[Operation::Create]);
        Rule { origin: Origin::Guard, ..Rule::new(REVIEW, REVIEW, scope, logic) }
    }

    fn answer(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        if !context.request.dry_run {
            findings.report(Finding::new("a RulesReview is not stored; add --dry-run=server"));
            return Ok(());
        }
        let Some(namespace) = context.stored_namespace()? else {
            return Err(Abort::Failed("there is no such namespace".into()));
        };
        // It reads every policy, so it waits with the costly reviews if there are many.
        context.budget.charge(self.standings.len() * 100)?;
        let TeamView { objects, withheld } =
            TeamView::of(&self.library, &self.standings, namespace.root());
        context.budget.afford(objects.iter().map(|object| object.document.size()).sum())?;
        let own = context.request.namespace;
        let settings = self.settings.iter().filter_map(|flag| match flag.strip_prefix(EXEMPTION) {
            Some(exempt) => namespace_is(exempt, own).then(|| format!("{EXEMPTION}{own}")),
            None => Some(flag.clone()),
        });
        let objects = Vec::from_iter(objects.iter().map(|object| object.document.root()));
        let settings = Vec::from_iter(settings);
        let status = json!({"settings": settings, "objects": objects, "withheld": withheld});
        draft.set(&FieldPath::of(&["status"]), status);
        Ok(())
    }
}
