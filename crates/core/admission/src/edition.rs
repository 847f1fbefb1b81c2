//! What one set of policy resources comes to.

use std::collections::{HashMap, HashSet};

use portcullis_schema::Resource;
use portcullis_value::{FieldPath, Step, quote};

use crate::{
    Exception, Finding, Kind, ObjectRef, Obstacle, Origin, Pointing, Rule, RuleName, Standing,
    State,
};

/// Everything that one set of policy resources comes to.
#[derive(Clone, Default)]
pub struct Edition {
    /// The rules in force.
    pub rules: Vec<Rule>,
    /// Those that are switched off.
    pub disabled: Vec<Rule>,
    pub exceptions: Vec<Exception>,
    /// The policy kinds that the objects define.
    pub resources: Vec<Resource>,
    /// Every object, in order of kind and name.
    pub standings: Vec<Standing>,
}

impl Edition {
    /// The policies of a live cluster that cannot be loaded here, a line each.
    pub fn not_in_force(&self) -> impl Iterator<Item = String> {
        self.standings.iter().filter_map(|standing| {
            let problem = standing.remarks.faults.first().or(standing.remarks.missing.first())?;
            Some(format!("the cluster's {} cannot be used: {problem}", standing.object.identity()))
        })
    }

    /// Notes what stands in the way of each rule, on the objects that the rule comes from.
    pub fn obstruct(&mut self, obstacles: impl Fn(&Rule) -> Vec<Obstacle>) {
        let mut found = HashMap::<&ObjectRef, Vec<Obstacle>>::new();
        for rule in self.rules.iter().filter(|rule| rule.origin == Origin::User) {
            for obstacle in obstacles(rule) {
                for object in &rule.objects {
                    found.entry(object).or_default().push(obstacle.clone());
                }
            }
        }
        if found.is_empty() {
            return;
        }
        for Standing { object, remarks, .. } in &mut self.standings {
            let obstacles = found.remove(&object.identity()).unwrap_or_default();
            obstacles.into_iter().for_each(|obstacle| remarks.obstruct(obstacle));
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
        if self.exceptions.is_empty() {
            return;
        }
        let rules = built_in.iter().chain(&self.rules).chain(&self.disabled);
        let mut known: HashSet<_> = rules.map(|rule| (&*rule.policy, &*rule.name)).collect();
        // Its own state tells of a Rule that could not be loaded.
        let stored = self.standings.iter().map(|standing| &standing.object);
        known.extend(
            stored
                .filter(|rule| Kind::of(&rule.gvk) == Some(Kind::Rule))
                .map(|rule| (rule.document.root().at(&["spec", "policy"]).text(), rule.name())),
        );
        let mut unresolved = HashMap::<_, Vec<_>>::new();
        for exception in &self.exceptions {
            let is_known =
                |name: &RuleName| known.iter().any(|(policy, rule)| name.names(policy, rule));
            let entries = exception.rules.iter().enumerate();
            for (index, name) in entries.filter(|(_, name)| !is_known(name)) {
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
                unresolved
                    .entry(Kind::Exception.identity(&exception.name))
                    .or_default()
                    .push(obstacle);
            }
        }
        for Standing { object, remarks, .. } in &mut self.standings {
            remarks.obstacles.extend(unresolved.remove(&object.identity()).unwrap_or_default());
        }
    }
}
