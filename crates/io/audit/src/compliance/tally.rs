//! Gathers verdicts by workload and rule.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_admission::{Audit, Decision, LeftOut, Origin, PolicyObject, Rule, Violation};
use portcullis_provider::{Control, Format};
use portcullis_schema::{Gvk, Resource};
use portcullis_value::{Document, cut};

use super::expected::{Expected, Kinds};
use super::{Compliance, Grant, Row, Standing, Workload};
use crate::{Page, Run, Survey, distinct};

const MAX_MESSAGES: usize = 20;
const MAX_MESSAGE_BYTES: usize = 1024;
/// What an entry of a tree takes beside its text, roughly.
const OVERHEAD: usize = 160;

pub(super) struct Said {
    /// The same for a template and for the Pods that are made from it.
    gist: String,
    pub(super) object: Arc<Workload>,
    pub(super) message: String,
}

/// One workload under one rule.
#[derive(Default)]
pub(super) struct Cell {
    pub(super) result: Standing,
    pub(super) said: Vec<Said>,
    pub(super) is_abridged: bool,
    pub(super) grants: Vec<Grant>,
}

impl Cell {
    /// Of those that say the same, it keeps the one about what people edit.
    fn say(&mut self, said: Said) -> usize {
        let depth = |said: &Said| {
            ["Job", "ReplicaSet", "Pod"].iter().position(|kind| *kind == said.object.kind)
        };
        let has_room = self.said.len() < MAX_MESSAGES;
        match self.said.iter_mut().find(|known| known.gist == said.gist) {
            Some(known) if depth(&said) < depth(known) => *known = said,
            Some(_) => {}
            None if has_room => {
                let bytes = said.gist.len() + said.message.len() + OVERHEAD;
                self.said.push(said);
                return bytes;
            }
            None => self.is_abridged = true,
        }
        0
    }

    fn grant(&mut self, grant: Grant) -> usize {
        let bytes = grant.reason.len() + OVERHEAD;
        let is_new = !self.grants.contains(&grant);
        self.grants.extend(is_new.then_some(grant));
        if is_new { bytes } else { 0 }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.result = self.result.max(other.result);
        self.is_abridged |= other.is_abridged;
        for said in other.said {
            self.say(said);
        }
        for grant in other.grants {
            self.grant(grant);
        }
    }
}

/// One workload under all rules.
#[derive(Default)]
pub(super) struct Judged {
    /// Those of its objects.
    pub(super) kinds: Kinds,
    /// By rule, for those that have judged it.
    pub(super) cells: BTreeMap<Arc<str>, Cell>,
}

/// A rule's row, before its workloads are counted.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) row: Row,
    pub(super) controls: Vec<Control>,
    /// The resources that it judges, as [`Unread`](crate::Unread) names them.
    pub(super) resources: BTreeSet<String>,
    /// It is empty for a rule that serves no control.
    pub(super) expected: Expected,
    /// Guards are many, and listed only if they have judged something.
    pub(super) is_guard: bool,
}

/// Turns the verdicts of [`Audit::judge_for_report`] into a [`Compliance`].
pub struct Tally {
    pub(super) report: Compliance,
    pub(super) rules: BTreeMap<Arc<str>, Listed>,
    pub(super) workloads: BTreeMap<Workload, Judged>,
    /// Those of Jobs and ReplicaSets, which a Pod does not name.
    pub(super) controllers: HashMap<Workload, Workload>,
    /// The number of each kind that it has had a page of.
    kinds: HashMap<Gvk, usize>,
    bytes: usize,
}

impl Tally {
    /// `objects` are the policy objects, of which a later one replaces an earlier.
    pub fn new(
        audit: &Audit,
        survey: &Survey,
        formats: &[Format],
        objects: &[PolicyObject],
        namespace: Option<&str>,
    ) -> Self {
        let (mut titles, mut controls) = (HashMap::new(), HashMap::new());
        for format in formats {
            let own = format.select(objects);
            titles
                .extend(format.conventions.describe(&own).into_iter().map(|d| (d.policy, d.title)));
            controls.extend(format.conventions.controls(&own));
        }
        let mut rules = BTreeMap::<Arc<str>, Listed>::new();
        let mut list = |policy: &str, name: &str, rule: Option<&Rule>| {
            let listed = rules.entry(name.into()).or_default();
            listed.row.title = titles.get(policy).cloned().unwrap_or_default();
            listed.row.action = rule.map(|rule| rule.action).or(listed.row.action);
            listed.controls = controls.get(name).cloned().unwrap_or_default();
            listed.is_guard = rule.is_some_and(|rule| rule.origin == Origin::Guard);
        };
        let is_here = |rule: &&Rule| namespace.is_none_or(|name| rule.scope.is_open_to(name));
        let mut left_out = audit.left_out().to_vec();
        for rule in audit.policies().rules().iter().filter(is_here) {
            list(&rule.policy, &rule.name, Some(rule));
            // A stored object can fail such a rule, but is no evidence that its updates have passed.
            if rule.logic.needs.old_object || rule.scope.needs().old_object {
                let (policy, rule) = (rule.policy.clone(), rule.name.clone());
                let reason =
                    "it reads oldObject, so only what it asks of a create was checked".into();
                left_out.push(LeftOut { policy, rule, reason });
            }
        }
        left_out.dedup();
        audit.left_out().iter().for_each(|one| list(&one.policy, &one.rule, None));
        for resource in survey.kinds() {
            for rule in audit.rules_for(&resource) {
                if let Some(listed) = rules.get_mut(&*rule.name) {
                    listed.resources.insert(resource.qualified_plural());
                }
            }
        }
        let exempt = audit.policies().exempt_namespaces().iter();
        let exempt = exempt.filter(|name| namespace.is_none_or(|only| only == *name));
        let report = Compliance {
            audited_at: Run::begin().started_at,
            namespace: namespace.map(Into::into),
            left_out,
            exempt_namespaces: exempt.cloned().collect(),
            ..Compliance::default()
        };
        let (workloads, controllers, kinds) = Default::default();
        Self { report, rules, workloads, controllers, kinds, bytes: 0 }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes note of the first objects of a page, one for each decision.
    pub fn add(&mut self, page: &Page, decisions: &[Decision]) {
        let next = self.kinds.len();
        let kind = *self.kinds.entry(page.resource.gvk.clone()).or_insert(next);
        if kind == next {
            for rule in page.audit.rules_for(&page.resource) {
                let listed = self.rules.get_mut(&*rule.name);
                if let Some(listed) = listed.filter(|listed| !listed.controls.is_empty()) {
                    listed.expected.add(rule.scope.confinement(), kind);
                }
            }
        }
        for (object, decision) in page.objects.iter().zip(decisions) {
            self.add_one(&page.resource, object, decision, kind);
        }
    }

    fn add_one(
        &mut self,
        resource: &Resource,
        object: &Document,
        decision: &Decision,
        kind: usize,
    ) {
        self.report.objects += 1;
        let itself = Arc::new(Workload::itself(&resource.gvk, object.root()));
        let controller = itself.controller(object.root());
        if let Some(controller) = controller.as_ref().filter(|_| itself.kind != "Pod") {
            self.controllers.insert(Workload::clone(&itself), controller.clone());
            self.bytes += 2 * OVERHEAD;
        }
        let judged = self.workloads.entry(controller.unwrap_or_else(|| Workload::clone(&itself)));
        let Judged { kinds, cells } = judged.or_insert_with(|| {
            self.bytes += 3 * OVERHEAD;
            Judged::default()
        });
        kinds.insert(kind);
        let mut note = |rule: &str, result, violation: Option<&Violation>, grant: Option<Grant>| {
            let known = self.rules.get_key_value(rule).map(|(name, _)| name.clone());
            let name = known.unwrap_or_else(|| {
                self.rules.insert(rule.into(), Listed::default());
                rule.into()
            });
            let cell = cells.entry(name).or_insert_with(|| {
                self.bytes += OVERHEAD;
                Cell::default()
            });
            cell.result = cell.result.max(result);
            self.bytes += violation.map_or(0, |violation| cell.say(said(&itself, violation)));
            self.bytes += grant.map_or(0, |grant| cell.grant(grant));
        };
        // One that is excepted and has no violation would pass without its exception too.
        for applied in &decision.applied {
            note(&applied.rule, Standing::Passed, None, None);
        }
        for excepted in &decision.excepted {
            let (violation, grant) = (&excepted.violation, Grant::of(excepted));
            note(&violation.rule, Standing::Excepted, Some(violation), Some(grant));
        }
        for violation in distinct(decision) {
            // A failure is reported as a violation that has no field.
            let is_failure =
                violation.field.is_none() && decision.unfinished.contains(&violation.rule);
            let result = if is_failure { Standing::Incomplete } else { Standing::Failed };
            note(&violation.rule, result, Some(violation), None);
        }
    }
}

fn said(object: &Arc<Workload>, violation: &Violation) -> Said {
    let field = violation.field.as_ref().map(ToString::to_string).unwrap_or_default();
    let in_pod = field.rsplit("template.").next().unwrap_or_default();
    let [gist, message] = [format!("{in_pod} {}", violation.problem), violation.message()]
        .map(|text| cut(&text, MAX_MESSAGE_BYTES));
    Said { gist, object: object.clone(), message }
}
