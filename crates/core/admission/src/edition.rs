//! What one set of policy resources comes to.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_schema::Resource;
use portcullis_value::{FieldPath, Step, quote};

use crate::{
    ArcVec, Exception, Finding, Kind, ObjectRef, Obstacle, Origin, Pointing, PolicyObjects,
    Remarks, Rule, RuleName, Standing, State,
};

/// Everything that one set of policy resources comes to.
#[derive(Clone, Default)]
pub struct Edition {
    /// The rules in force.
    pub rules: ArcVec<Rule>,
    /// Those that are switched off.
    pub disabled: ArcVec<Rule>,
    pub exceptions: ArcVec<Exception>,
    /// The policy kinds that the objects define.
    pub resources: Vec<Resource>,
    /// What became of each object, in order of group, kind and name.
    pub standings: ArcVec<Standing>,
    /// The objects as they were given.
    pub objects: PolicyObjects,
}

fn position(standings: &ArcVec<Standing>, identity: &ObjectRef) -> Option<usize> {
    standings.0.binary_search_by(|standing| standing.object.identity().cmp(identity)).ok()
}

fn remarks_on<'s>(
    standings: &'s mut ArcVec<Standing>,
    identity: &ObjectRef,
) -> Option<&'s mut Remarks> {
    let position = position(standings, identity)?;
    Some(&mut Arc::make_mut(&mut standings.0[position]).remarks)
}

impl Edition {
    /// What became of one object.
    pub fn standing(&self, identity: &ObjectRef) -> Option<&Standing> {
        position(&self.standings, identity).map(|position| &self.standings[position])
    }

    /// The policies of a live cluster that cannot be loaded here, a line each.
    pub fn not_in_force(&self) -> impl Iterator<Item = String> {
        self.standings.iter().filter_map(|standing| {
            let problem = standing.remarks.faults.first().or(standing.remarks.missing.first())?;
            Some(format!("the cluster's {} cannot be used: {problem}", standing.object.identity()))
        })
    }

    /// Notes what stands in the way of each rule, on the objects that the rule comes from.
    pub fn obstruct(&mut self, obstacles: impl Fn(&Rule) -> Vec<Obstacle>) {
        for rule in self.rules.iter().filter(|rule| rule.origin == Origin::User) {
            for obstacle in obstacles(rule) {
                for object in &rule.objects {
                    if let Some(remarks) = remarks_on(&mut self.standings, object) {
                        remarks.obstruct(obstacle.clone());
                    }
                }
            }
        }
    }

    /// No answer could waive a guard, so a team is told at once.
    pub(crate) fn refuse_requests_for_guards(&mut self, built_in: &[Rule]) {
        for Standing { object, remarks, .. } in &mut self.standings {
            if Kind::of(&object.gvk) != Some(Kind::ExceptionRequest) {
                continue;
            }
            for name in object.root().at(&["spec", "rules"]).items().map(|one| one.get("name")) {
                if built_in
                    .iter()
                    .any(|rule| rule.origin != Origin::User && rule.name == name.text())
                {
                    let problem =
                        "is a guard, which only an administrator's own Exception can waive";
                    remarks.faults.push(Finding::at(name.path(), Pointing::Value, problem));
                }
            }
        }
    }

    /// An exception with a slip in a name covers nothing.
    pub(crate) fn resolve_exceptions(&mut self, built_in: &[Rule]) {
        let names = self.exceptions.iter().flat_map(|exception| &exception.rules);
        let mut unknown: HashSet<_> = names.map(RuleName::key).collect();
        let rules = built_in.iter().chain(&self.rules).chain(&self.disabled);
        // Its own state tells of a Rule that could not be loaded.
        let stored = self.objects.starting_at(Kind::Rule.gvk().group_kind(), "");
        let stored = stored
            .filter(|rule| Kind::of(&rule.gvk).is_some())
            .map(|rule| (rule.document.root().at(&["spec", "policy"]).text(), rule.name()));
        for (policy, rule) in rules.map(|rule| (&*rule.policy, &*rule.name)).chain(stored) {
            if unknown.is_empty() {
                return;
            }
            for key in RuleName::keys(policy, rule) {
                unknown.remove(&key);
            }
        }
        for exception in &self.exceptions {
            let entries = exception.rules.iter().enumerate();
            for (index, name) in entries.filter(|(_, name)| unknown.contains(&name.key())) {
                let field =
                    [Step::Key("spec".into()), Step::Key("rules".into()), Step::Index(index)];
                let rule = name.rule.iter().map(|rule| format!(" {}", quote(rule)));
                let policy = name
                    .policy
                    .iter()
                    .map(|policy_name| format!(" of the policy {}", quote(policy_name)));
                let reason = format!("there is no rule{}", rule.chain(policy).collect::<String>());
                let obstacle =
                    Obstacle::at(State::Unresolved, FieldPath::from_steps(&field), reason);
                let identity = Kind::Exception.identity(&exception.name);
                if let Some(remarks) = remarks_on(&mut self.standings, &identity) {
                    remarks.obstacles.push(obstacle);
                }
            }
        }
    }
}
