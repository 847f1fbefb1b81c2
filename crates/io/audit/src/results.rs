//! What an audit found, within a bound on memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use portcullis_admission::{Action, Decision, ObjectName, Violation};
use portcullis_schema::Resource;
use portcullis_value::{Document, cut};
use serde::{Deserialize, Serialize};

use crate::Run;

/// Enough for 50,000 objects that each have a message of their own, or twice as many that do not.
const MAX_BYTES: usize = 32 << 20;
/// Kept past that bound, so that one noisy rule does not hide the others.
const KEPT_FOR_EACH_RULE: usize = 20;
const MAX_MESSAGE_BYTES: usize = 1024;
/// What an allocator and a table take for each allocation, roughly.
const OVERHEAD: usize = 48;

/// One violation in one stored object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The object's group; empty for the core group.
    pub group: String,
    /// The version that it was read in.
    pub version: String,
    pub kind: String,
    /// Empty if it is cluster-scoped.
    pub namespace: String,
    pub name: String,
    /// The logic that found it.
    pub policy: String,
    /// What binds that logic.
    pub rule: String,
    /// What admission would do about it.
    pub action: Action,
    /// The field at fault, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The field and the problem.
    pub message: String,
}

/// Findings by action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub deny: usize,
    pub warn: usize,
    /// Those that are only recorded.
    pub audit: usize,
}

impl Counts {
    /// All of them.
    pub fn total(self) -> usize {
        self.deny + self.warn + self.audit
    }

    pub(crate) fn add(&mut self, action: Action) {
        *match action {
            Action::Deny => &mut self.deny,
            Action::Warn => &mut self.warn,
            Action::Audit => &mut self.audit,
        } += 1;
    }
}

/// A policy and a rule.
pub(crate) type RuleId = (String, String);

pub(crate) struct Subject {
    pub(crate) resource: Arc<Resource>,
    pub(crate) name: ObjectName,
}

/// Most objects break a rule in the same words, so these are shared.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Remark {
    pub(crate) rule: Arc<RuleId>,
    pub(crate) action: Action,
    /// The field is how the message begins.
    field_length: Option<usize>,
    pub(crate) message: Box<str>,
}

pub(crate) struct Entry {
    pub(crate) subject: Arc<Subject>,
    pub(crate) remark: Arc<Remark>,
}

impl Entry {
    pub(crate) fn to_finding(&self) -> Finding {
        let (gvk, remark) = (self.subject.resource.gvk.clone(), &self.remark);
        let (ObjectName { namespace, name }, (policy, rule)) =
            (self.subject.name.clone(), RuleId::clone(&remark.rule));
        Finding {
            group: gvk.group,
            version: gvk.version,
            kind: gvk.kind,
            namespace,
            name,
            policy,
            rule,
            action: remark.action,
            field: remark.field_length.and_then(|end| remark.message.get(..end)).map(Into::into),
            message: remark.message.to_string(),
        }
    }
}

/// The violations of a decision. One that has several actions counts once, with the strongest.
pub fn distinct(decision: &Decision) -> impl Iterator<Item = &Violation> {
    let repeats = |a: &Violation, b: &Violation| {
        (a.action as u8) < (b.action as u8)
            && (&a.policy, &a.rule, &a.field, &a.problem)
                == (&b.policy, &b.rule, &b.field, &b.problem)
    };
    decision.violations.chunk_by(repeats).filter_map(<[_]>::first)
}

/// A finished audit.
pub struct Results {
    /// How it went.
    pub run: Run,
    /// In order of namespace, kind and name.
    pub(crate) entries: Vec<Entry>,
    /// These two count what was dropped as well.
    by_rule: HashMap<Arc<RuleId>, Counts>,
    pub(crate) by_namespace: BTreeMap<String, Counts>,
}

impl Results {
    /// How many findings a rule has.
    pub fn count(&self, policy: &str, rule: &str) -> usize {
        self.by_rule.get(&(policy.to_owned(), rule.to_owned())).map_or(0, |counts| counts.total())
    }

    /// How many findings there are, kept or not.
    pub fn counts(&self) -> Counts {
        self.by_rule.values().fold(Counts::default(), |sum, counts| Counts {
            deny: sum.deny + counts.deny,
            warn: sum.warn + counts.warn,
            audit: sum.audit + counts.audit,
        })
    }

    /// By policy and rule, the first findings that were kept.
    pub fn first_of_each_rule(&self, most: usize) -> HashMap<[&str; 2], Vec<Finding>> {
        let mut found = HashMap::<_, Vec<_>>::new();
        for entry in &self.entries {
            let listed = found.entry([&*entry.remark.rule.0, &*entry.remark.rule.1]).or_default();
            listed.extend((listed.len() < most).then(|| entry.to_finding()));
        }
        found
    }
}

/// Gathers the verdicts of an audit.
pub struct Collector {
    results: Results,
    remarks: HashSet<Arc<Remark>>,
    bytes_left: usize,
}

impl Default for Collector {
    fn default() -> Self {
        Self::within(MAX_BYTES)
    }
}

impl Collector {
    /// One that keeps about this many bytes, and only counts the rest.
    pub fn within(bytes: usize) -> Self {
        let (entries, by_rule, by_namespace) = Default::default();
        let results = Results { run: Run::begin(), entries, by_rule, by_namespace };
        Self { results, remarks: HashSet::new(), bytes_left: bytes }
    }

    /// Takes note of one object.
    pub fn add(&mut self, resource: &Arc<Resource>, object: &Document, decision: &Decision) {
        self.results.run.objects += 1;
        if decision.violations.is_empty() {
            return;
        }
        let name = ObjectName::of(object.root());
        let mut subject_bytes =
            size_of::<Subject>() + name.namespace.len() + name.name.len() + OVERHEAD;
        let in_namespace = self.results.by_namespace.entry(name.namespace.clone()).or_default();
        let subject = Arc::new(Subject { resource: resource.clone(), name });
        for violation in distinct(decision) {
            let id = Arc::new((violation.policy.clone(), violation.rule.clone()));
            let of_rule = self.results.by_rule.entry(id);
            let (rule, of_rule) = (of_rule.key().clone(), of_rule.or_default());
            of_rule.add(violation.action);
            in_namespace.add(violation.action);
            if self.bytes_left == 0 && of_rule.total() > KEPT_FOR_EACH_RULE {
                self.results.run.dropped += 1;
                continue;
            }
            let field_length = violation.field.as_ref().map(|field| field.to_string().len());
            // A team reads these, and the other holder has a finding of its own.
            let mut message = violation.message();
            portcullis_engine::withhold_holder(&mut message, &subject.name.namespace);
            let message = cut(&message, MAX_MESSAGE_BYTES).into();
            // A list that grows by doubling may hold twice its length.
            let mut bytes = 2 * size_of::<Entry>() + std::mem::take(&mut subject_bytes);
            let remark = Remark { rule, action: violation.action, field_length, message };
            let remark = self.remarks.get(&remark).cloned().unwrap_or_else(|| {
                bytes += size_of::<Remark>() + remark.message.len() + OVERHEAD;
                let remark = Arc::new(remark);
                self.remarks.insert(remark.clone());
                remark
            });
            self.bytes_left = self.bytes_left.saturating_sub(bytes);
            self.results.entries.push(Entry { subject: subject.clone(), remark });
        }
    }

    /// Ends the audit. What it could not read or run is for the caller to fill in.
    pub fn finish(self) -> Results {
        fn key(entry: &Entry) -> [&str; 4] {
            let Subject { resource, name } = &*entry.subject;
            [&name.namespace, &resource.gvk.kind, &resource.gvk.group, &name.name]
        }
        let mut results = self.results;
        results.entries.sort_by(|a, b| key(a).cmp(&key(b)));
        results.entries.shrink_to_fit();
        results.run.finish();
        results
    }
}
