//! The difference that drafts make to some objects, by namespace and owner.

use std::collections::{BTreeMap, HashMap};

use portcullis_admission::{Action, Decision, ObjectName, Violation};
use portcullis_audit::{Owner, distinct};
use portcullis_value::{Value, cut};
use serde::Serialize;

use portcullis_journal::Breach;

const MAX_GROUPS: usize = 500;
const MAX_EXAMPLES: usize = 3;
const MAX_VIOLATIONS: usize = 5;
const MAX_MESSAGE_BYTES: usize = 512;

/// One object or request that would be treated differently.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub kind: String,
    pub name: String,
    /// For a request, who made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// For a request, its operation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// The first few of what is new, denials first.
    pub violations: Vec<Breach>,
}

/// What one owner has in one namespace.
#[derive(Clone, Debug, Serialize)]
pub struct Affected {
    /// Empty for cluster-scoped objects.
    pub namespace: String,
    pub owner: Owner,
    /// See [`Impact::refused`].
    pub refused: usize,
    /// See [`Impact::warned`].
    pub warned: usize,
    /// The first few.
    pub examples: Vec<Example>,
}

/// What drafts would do to stored objects, or to recent requests.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    /// How many were judged.
    pub judged: usize,
    /// Those that a rule would deny, and does not now.
    pub refused: usize,
    /// Those among `refused` that a rule which is not in question is seen to deny too.
    pub refused_by_others: usize,
    /// The others in which a rule would newly warn of something, or record it.
    pub warned: usize,
    /// Those that the rules in question refuse as they are now, and still would.
    pub already_refused: usize,
    /// Those that the rules in question warn of or record now, with nothing new to come.
    pub already_warned: usize,
    /// Those whose verdict needs something that could not be read.
    pub undecided: usize,
    /// Those that there was no time for.
    pub not_reached: usize,
    /// Requests of a kind in question that were too large to keep, and so cannot be tried.
    pub too_large: usize,
    /// In order of namespace and owner.
    pub groups: Vec<Affected>,
    /// Those among `refused` and `warned` that are in no group, since there were too many groups.
    pub ungrouped: usize,
}

/// What is being judged.
pub(super) struct Judged<'a> {
    pub(super) kind: &'a str,
    pub(super) name: ObjectName,
    pub(super) object: Value<'a>,
    /// The user and the operation.
    pub(super) request: Option<(&'a str, &'a str)>,
}

/// An [`Impact`] in the making.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) impact: Impact,
    groups: BTreeMap<(String, Owner), Affected>,
}

fn severity(action: Action) -> u8 {
    match action {
        Action::Audit => 0,
        Action::Warn => 1,
        Action::Deny => 2,
    }
}

fn breach(violation: &Violation) -> Breach {
    Breach {
        policy: violation.policy.clone(),
        rule: violation.rule.clone(),
        action: violation.action,
        field: violation.field.as_ref().map(|field| cut(&field.to_string(), MAX_MESSAGE_BYTES)),
        message: Some(cut(&violation.message(), MAX_MESSAGE_BYTES)),
    }
}

/// A rule that lacked a fact has failed, which is no verdict.
fn surely_denies(decision: &Decision) -> bool {
    let is_sure = |found: &&Violation| !decision.unfinished.contains(&found.rule);
    decision.violations.iter().filter(is_sure).any(|found| found.action == Action::Deny)
}

impl Tally {
    /// `before` is asked only if the drafts find something, and `others` only if they newly deny.
    pub(super) fn add(
        &mut self,
        judged: &Judged<'_>,
        after: &Decision,
        before: impl FnOnce() -> Decision,
        others: impl FnOnce() -> Decision,
    ) {
        self.impact.judged += 1;
        if after.violations.is_empty() {
            return;
        }
        let before = before();
        if !after.unknown.is_empty() || !before.unknown.is_empty() {
            self.impact.undecided += 1;
            return;
        }
        let mut gravest = HashMap::new();
        for then in &before.violations {
            let known = gravest.entry(&then.rule).or_insert(0);
            *known = severity(then.action).max(*known);
        }
        let is_new = |now: &&Violation| {
            gravest.get(&now.rule).is_none_or(|then| *then < severity(now.action))
        };
        let mut news: Vec<_> = distinct(after).filter(is_new).collect();
        news.sort_by_key(|violation| std::cmp::Reverse(severity(violation.action)));
        let is_refused = news.first().is_some_and(|first| first.action == Action::Deny);
        if !is_refused && !after.allowed() {
            self.impact.already_refused += 1;
        } else if news.is_empty() {
            self.impact.already_warned += 1;
        } else {
            self.impact.refused_by_others += usize::from(is_refused && surely_denies(&others()));
            self.group(judged, &news, is_refused);
        }
    }

    fn group(&mut self, judged: &Judged<'_>, news: &[&Violation], is_refused: bool) {
        let (refused, warned) = (usize::from(is_refused), usize::from(!is_refused));
        self.impact.refused += refused;
        self.impact.warned += warned;
        let ObjectName { namespace, name } = &judged.name;
        let key = (namespace.clone(), Owner::of(judged.kind, name, judged.object));
        if self.groups.len() >= MAX_GROUPS && !self.groups.contains_key(&key) {
            self.impact.ungrouped += 1;
            return;
        }
        let group = self.groups.entry(key).or_insert_with_key(|(namespace, owner)| Affected {
            namespace: namespace.clone(),
            owner: owner.clone(),
            refused: 0,
            warned: 0,
            examples: Vec::new(),
        });
        group.refused += refused;
        group.warned += warned;
        if group.examples.len() < MAX_EXAMPLES {
            group.examples.push(Example {
                kind: judged.kind.to_owned(),
                name: name.clone(),
                user: judged.request.map(|(user, _)| user.to_owned()),
                operation: judged.request.map(|(_, operation)| operation.to_owned()),
                violations: news.iter().take(MAX_VIOLATIONS).copied().map(breach).collect(),
            });
        }
    }

    pub(super) fn finish(self) -> Impact {
        Impact { groups: self.groups.into_values().collect(), ..self.impact }
    }
}
