//! One decision as it is kept: who, what, which rule and why.

use std::collections::{BTreeSet, HashSet};

use portcullis_admission::{Action, Decision, Operation, Request, Stage, Violation};
use portcullis_value::{Words, cut};
use serde::{Deserialize, Serialize};

const MAX_VIOLATIONS: usize = 20;
/// Past the first violations, each further rule keeps one, so that none goes unnamed.
const MAX_WITH_FURTHER_RULES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 320;
const MAX_GROUPS: usize = 32;

/// What a decision did to its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It was refused.
    Denied,
    /// It was admitted, with a warning.
    Warned,
    /// It was admitted, and only rules with the action `audit` found something.
    Audited,
    /// Nothing was found.
    Allowed,
}

impl Outcome {
    /// Those of the decisions that are listed.
    pub const NOTABLE: [Self; 3] = [Self::Denied, Self::Warned, Self::Audited];

    pub(crate) fn of(decision: &Decision) -> Self {
        match decision {
            _ if !decision.allowed() => Self::Denied,
            _ if decision.warning_count() > 0 => Self::Warned,
            _ if !decision.violations.is_empty() => Self::Audited,
            _ => Self::Allowed,
        }
    }

    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Warned => "warned",
            Self::Audited => "audited",
            Self::Allowed => "allowed",
        }
    }
}

/// What one rule found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub policy: String,
    /// What binds it.
    pub rule: String,
    /// What it does to the request.
    pub action: Action,
    /// The field at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The field and the problem. There is none for a Secret, or for a reader who may not see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A decision. Its JSON keys are a public interface.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    /// Unique among all replicas. Ids sort by time.
    pub id: String,
    /// When, in RFC 3339.
    pub time: String,
    /// The replica that decided.
    pub replica: String,
    /// `mutate` or `validate`.
    pub stage: String,
    /// What it did, or with `shadow` would have done.
    pub outcome: Outcome,
    /// Whether the replica only watches.
    pub shadow: bool,
    /// Whether nothing was to be stored.
    pub dry_run: bool,
    pub user: String,
    pub groups: Vec<String>,
    /// CREATE, UPDATE, DELETE or CONNECT.
    pub operation: String,
    /// The object's.
    pub api_version: String,
    /// The object's.
    pub kind: String,
    /// The group in the request's URL.
    pub group: String,
    /// The plural there.
    pub resource: String,
    /// Empty for the object itself.
    pub subresource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Empty if it was yet to be generated.
    pub name: String,
    /// What a generated name begins with.
    pub generate_name: String,
    /// Empty for an object that has none yet, or never will.
    #[serde(default)]
    pub uid: String,
    /// Denying ones first. Warnings that break no rule are among them.
    pub violations: Vec<Breach>,
    /// How many more there were.
    pub omitted: usize,
    /// Whether the request was kept. It may be forgotten before the notice is.
    pub replayable: bool,
    /// How many tries it stands for. All else is of the last.
    #[serde(default = "once")]
    pub count: u64,
    /// When the first was, if there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_time: Option<String>,
}

fn once() -> u64 {
    1
}

fn name(text: &str) -> String {
    cut(text, MAX_NAME_BYTES)
}

impl Notice {
    /// The rules whose action decided the outcome.
    pub fn gravest_rules(&self) -> BTreeSet<&str> {
        let gravest = self.violations.first().map(|first| first.action);
        let broken = self.violations.iter().filter(|breach| Some(breach.action) == gravest);
        broken.map(|breach| &*breach.rule).collect()
    }

    /// Without what the journal adds: the id, the time, the replica and the two flags.
    pub(crate) fn new(stage: Stage, request: &Request<'_>, decision: &Decision) -> Self {
        let all = || decision.violations.iter().chain(&decision.notices);
        let denies = |violation: &&Violation| violation.action == Action::Deny;
        let breach = |violation: &Violation| Breach {
            policy: name(&violation.policy),
            rule: name(&violation.rule),
            action: violation.action,
            field: violation.field_to_keep(request).map(|field| name(&field.to_string())),
            message: (!request.is_secret()).then(|| cut(&violation.message(), MAX_MESSAGE_BYTES)),
        };
        let in_order = all().filter(denies).chain(all().filter(|violation| !denies(violation)));
        let mut rules = HashSet::new();
        let kept = in_order.enumerate().filter_map(|(index, violation)| {
            (rules.insert(&violation.rule) || index < MAX_VIOLATIONS).then_some(violation)
        });
        let violations: Vec<_> = kept.take(MAX_WITH_FURTHER_RULES).map(breach).collect();
        let groups = request.user.get("groups").items().take(MAX_GROUPS);
        let is_refused_create = request.operation == Operation::Create && !decision.allowed();
        let uid = request.old_object.present().unwrap_or(request.object).at(&["metadata", "uid"]);
        let uid = if is_refused_create { "" } else { uid.text() };
        let separator = if request.group.is_empty() { "" } else { "/" };
        Self {
            id: String::new(),
            time: String::new(),
            replica: String::new(),
            stage: stage.as_str().to_owned(),
            outcome: Outcome::of(decision),
            shadow: false,
            dry_run: request.dry_run,
            user: name(request.user.get("username").text()),
            groups: groups.map(|group| name(group.text())).collect(),
            operation: request.operation.as_str().to_owned(),
            api_version: format!("{}{separator}{}", name(request.group), name(request.version)),
            kind: name(request.kind),
            group: name(request.resource_group),
            resource: name(request.resource),
            subresource: name(request.subresource),
            namespace: name(if request.is_namespaced() { request.namespace } else { "" }),
            name: name(request.name),
            generate_name: name(request.subject().at(&["metadata", "generateName"]).text()),
            uid: name(uid),
            omitted: all().count() - violations.len(),
            violations,
            replayable: false,
            count: 1,
            first_time: None,
        }
    }

    /// Leaves the rules and the fields.
    pub fn withhold_values(&mut self) {
        self.violations.iter_mut().for_each(|breach| breach.message = None);
        self.replayable = false;
    }

    fn has(&self, words: &Words) -> bool {
        let name = if self.name.is_empty() { &self.generate_name } else { &self.name };
        let name = format!("{}/{name}", self.namespace);
        let dry_run = if self.dry_run { "dry run" } else { "" };
        let own = [&*name, &self.kind, &self.operation, &self.user, self.outcome.as_str(), dry_run];
        let found = self.violations.iter().flat_map(|breach| {
            [Some(&*breach.rule), breach.field.as_deref(), breach.message.as_deref()]
        });
        words.are_in(own.into_iter().chain(found.flatten()))
    }

    /// Roughly the memory that it holds.
    pub(crate) fn size(&self) -> usize {
        let optional = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let breaches = self.violations.iter().map(|b| {
            size_of::<Breach>()
                + b.policy.len()
                + b.rule.len()
                + optional(&b.field)
                + optional(&b.message)
        });
        let names = [&self.user, &self.api_version, &self.kind, &self.group, &self.resource];
        let more = [&self.subresource, &self.namespace, &self.name, &self.generate_name, &self.uid];
        let texts = names.into_iter().chain(more).chain(&self.groups);
        size_of::<Self>() + breaches.chain(texts.map(|text| text.len() + 24)).sum::<usize>()
    }
}

/// Which decisions to list. Every field that is set must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NoticeFilter {
    pub outcome: Option<Outcome>,
    /// The policy of one of the violations.
    pub policy: Option<String>,
    /// The rule of one of them.
    pub rule: Option<String>,
    /// The object's kind, in any case.
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    /// Only those whose ids sort after this.
    pub after: Option<String>,
    /// Only those whose ids do not sort after this.
    pub until: Option<String>,
    /// Only those that the replica has decided itself.
    pub without_copies: bool,
    /// Only those with a try from this time on. It and the next are written as [`Notice::time`] is.
    #[serde(skip)]
    pub since: Option<String>,
    /// Only those with a try before this time.
    #[serde(skip)]
    pub before: Option<String>,
    /// No journal looks at this or at the times: see [`keep_found`](Self::keep_found).
    #[serde(skip)]
    pub search: Option<String>,
}

impl NoticeFilter {
    /// Applies the times and `search`. Call it once the messages that a reader may not see are gone, or
    /// a search would tell what they say.
    pub fn keep_found(&self, notices: &mut Vec<Notice>) {
        notices.retain(|notice| {
            self.since.as_ref().is_none_or(|since| notice.time >= *since)
                && self.before.as_deref().is_none_or(|before| notice.began() < before)
        });
        if let Some(words) = self.search.as_deref().map(Words::new) {
            notices.retain(|notice| notice.has(&words));
        }
    }

    pub(crate) fn takes(&self, notice: &Notice) -> bool {
        let is =
            |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|w| w == actual);
        let names =
            |breach: &Breach| is(&self.policy, &breach.policy) && is(&self.rule, &breach.rule);
        self.outcome.is_none_or(|outcome| outcome == notice.outcome)
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&notice.kind))
            && is(&self.namespace, &notice.namespace)
            && is(&self.name, &notice.name)
            && is(&self.user, &notice.user)
            && self.until.as_ref().is_none_or(|id| notice.id <= *id)
            && (self.policy.is_none() && self.rule.is_none() || notice.violations.iter().any(names))
    }
}
