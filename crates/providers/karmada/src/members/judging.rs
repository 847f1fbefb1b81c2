//! Hands the copies of one object to the rules of users, and reports what went wrong in making them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Cause, Context, Derived, Destination, Finding, Findings, ObjectName, ObjectRef,
    Operation,
};
use portcullis_value::{Document, Value, first_few, one_line};

use super::copies::{Copies, Overridden, pruned};
use super::targets::Target;

/// The clusters that get one copy, and had one copy before.
struct Group<'c> {
    targets: Vec<&'c Target>,
    /// They differ at most in the overrides that led to them.
    copies: Vec<&'c Overridden>,
    before: Option<&'c Overridden>,
}

fn groups<'c>(after: &'c Copies, before: &'c Copies) -> Vec<Group<'c>> {
    let mut earlier = HashMap::<_, Vec<_>>::new();
    before.iter().for_each(|(target, copy)| {
        earlier.entry(target.identity()).or_default().push((target.share, copy))
    });
    let (mut numbers, mut by_content) = (HashMap::new(), HashMap::new());
    let mut number = |copy: &Rc<Overridden>| {
        *numbers.entry(Rc::as_ptr(copy)).or_insert_with(|| {
            let (next, content) = (by_content.len(), copy.object.root().to_json().to_string());
            *by_content.entry((content, copy.failure.clone())).or_insert(next)
        })
    };
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (target, copy) in after {
        let earlier = earlier.get(&target.identity()).map_or(&[][..], Vec::as_slice);
        let before = earlier.iter().find(|(share, _)| *share == target.share).or(earlier.first());
        let before = before.map(|(_, copy)| *copy);
        let position =
            *positions.entry((number(copy), before.map(&mut number))).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Group {
                targets: Vec::new(),
                copies: Vec::new(),
                before: before.map(Rc::as_ref),
            });
        }
        let group = &mut groups[position];
        group.targets.push(target);
        if !group.copies.iter().any(|known| std::ptr::eq(*known, &**copy)) {
            group.copies.push(copy);
        }
    }
    groups
}

fn each_once<T: Clone + Eq + std::hash::Hash>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    all.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

fn in_clusters(targets: &[&Target]) -> String {
    let names =
        each_once(targets.iter().map(|target| target.name()).filter(|name| !name.is_empty()));
    let has_others = targets.iter().any(|target| target.name().is_empty());
    let mut words = match (first_few(names.iter().map(|name| one_line(name))), names.len()) {
        (None, _) => "in a member cluster".to_owned(),
        (Some(name), 1) => format!("in cluster {name}"),
        (Some(names), _) => format!("in clusters {names}"),
    };
    if has_others && !names.is_empty() {
        words += " and others";
    }
    if targets.iter().all(|target| target.is_assumed()) {
        words += ", if the override's targetCluster selects it";
    }
    words
}

impl Group<'_> {
    fn words(&self, source: Value<'_>) -> String {
        let mut words = in_clusters(&self.targets);
        let replicas = crate::clusters::replicas_of(source);
        match self.targets[0].share.zip(replicas) {
            Some(((share, _), all)) if share != all => {
                words += &format!(", with {share} of {all} replicas")
            }
            _ if self.targets.iter().any(|target| target.is_share_unknown) => {
                words += ", with all replicas since its share is not known";
            }
            _ => {}
        }
        let edits = self.copies.iter().flat_map(|copy| &copy.edits);
        let policies = each_once(edits.filter_map(|(_, cause)| cause.object.as_ref()));
        words + &first_few(policies).map(|names| format!(", after {names}")).unwrap_or_default()
    }
}

/// A copy that an override has moved, back in its own namespace. Or whoever writes the override could
/// choose the rules and exceptions of any other.
fn unmoved(copy: &Derived, source: Value<'_>) -> Option<Derived> {
    let home = source.at(&["metadata", "namespace"]).text();
    if home.is_empty() || copy.object.root().at(&["metadata", "namespace"]).text() == home {
        return None;
    }
    let back = |object: &Arc<Document>| {
        let mut json = object.root().to_json();
        if let Some(metadata) = json.get_mut("metadata").and_then(|it| it.as_object_mut()) {
            metadata.insert("namespace".into(), home.into());
        }
        Arc::new(Document::from(json))
    };
    let mut unmoved = copy.clone();
    (unmoved.object, unmoved.before) = (back(&copy.object), copy.before.as_ref().map(back));
    unmoved.words += ", as if it stayed in its namespace";
    if let Destination::Members { names, .. } = &mut unmoved.destination {
        names.clear();
    }
    Some(unmoved)
}

/// The verdict on the copies that one request bears on.
pub(super) struct Judging<'a, 'c> {
    pub(super) context: &'a Context<'c>,
    pub(super) findings: &'a mut Findings,
    /// The policy that the request is for. Without one, it is for the workload.
    pub(super) policy: Option<ObjectRef>,
}

impl Judging<'_, '_> {
    fn seen_from_request(&self, cause: &Cause) -> Cause {
        let is_stored = self.context.request.operation != Operation::Delete;
        let object = cause
            .object
            .clone()
            .filter(|object| !is_stored || Some(object) != self.policy.as_ref());
        Cause { object, field: cause.field.clone() }
    }

    /// A finding about an overrider.
    pub(super) fn finding(&self, cause: &Cause, problem: &str) -> Finding {
        let cause = self.seen_from_request(cause);
        match &cause.object {
            None => Finding { field: Some(cause.field), ..Finding::new(problem) },
            Some(policy) => {
                let problem = format!("{policy}: {}: {problem}", cause.field);
                Finding { cause: Some(cause.into()), ..Finding::new(problem) }
            }
        }
    }

    pub(super) fn judge(
        &mut self,
        source: Value<'_>,
        after: &Copies,
        before: &Copies,
    ) -> Result<(), Abort> {
        let name = format!("{} {}", one_line(source.get("kind").text()), ObjectName::of(source));
        let mut as_pruned: Option<Arc<Document>> = None;
        for group in groups(after, before) {
            let (copy, before) = (group.copies[0], group.before);
            let is_as_before =
                before.is_some_and(|old| old.object == copy.object && old.failure == copy.failure);
            if is_as_before && self.policy.is_some() {
                continue;
            }
            let subject = format!("{name} {}", in_clusters(&group.targets));
            if let Some(failure) = &copy.failure {
                self.report_failure(&group, failure, &subject);
                continue;
            }
            let is_new = |warning: &&(Cause, String)| {
                before.is_none_or(|old| !old.warnings.contains(warning))
            };
            for (cause, problem) in
                each_once(group.copies.iter().flat_map(|copy| &copy.warnings).filter(is_new))
            {
                self.findings.notice(self.finding(cause, &format!("for {subject}, {problem}")));
            }
            let expected = group
                .targets
                .iter()
                .filter(|target| target.is_expected && !target.name().is_empty());
            let derived = Derived {
                object: copy.object.clone(),
                destination: Destination::Members {
                    names: each_once(expected.map(|target| target.name().to_owned())),
                    source: as_pruned.get_or_insert_with(|| pruned(source)).clone(),
                    is_sent: self.policy.is_none(),
                },
                words: group.words(source),
                before: before.filter(|old| old.failure.is_none()).map(|old| old.object.clone()),
                causes: copy
                    .edits
                    .iter()
                    .map(|(field, cause)| (field.clone(), self.seen_from_request(cause)))
                    .collect(),
            };
            let unmoved = unmoved(&derived, source);
            for derived in [derived].into_iter().chain(unmoved) {
                self.context.derive(derived, self.findings)?;
            }
        }
        Ok(())
    }

    /// One that was there before, or that deleting a policy brings, only warns.
    fn report_failure(
        &mut self,
        group: &Group<'_>,
        (cause, problem): &(Cause, String),
        subject: &str,
    ) {
        let actions = Vec::from_iter(group.targets.iter().filter_map(|target| target.on_failure));
        let is_old = group.before.is_some_and(|old| old.failure == group.copies[0].failure);
        let finding = self.finding(cause, &format!("cannot be applied to {subject}: {problem}"));
        if actions.contains(&Action::Deny)
            && !is_old
            && self.context.request.operation != Operation::Delete
        {
            self.findings.report(finding);
        } else if !actions.is_empty() {
            self.findings.notice(finding);
        }
    }
}

/// Which overriders have changed anything.
#[derive(Default)]
pub(super) struct Effects {
    idle: Vec<Cause>,
    busy: HashSet<Cause>,
}

impl Effects {
    pub(super) fn add(&mut self, copies: &Copies) {
        let mut seen = HashSet::new();
        for (_, copy) in copies.iter().filter(|(_, copy)| seen.insert(Rc::as_ptr(copy))) {
            self.busy.extend(copy.edits.iter().map(|(_, cause)| cause.clone()));
            self.idle.extend(copy.idle.iter().cloned());
        }
        self.idle = each_once(std::mem::take(&mut self.idle));
    }

    /// The overriders that were applied, and changed nothing in any cluster.
    pub(super) fn idle(&self) -> impl Iterator<Item = &Cause> {
        self.idle.iter().filter(|cause| !self.busy.contains(cause))
    }
}
