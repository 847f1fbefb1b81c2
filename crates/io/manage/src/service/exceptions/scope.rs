//! The narrowest `match` that covers an object, the next one like it, and what controllers make of it.

use portcullis_admission::{Attributes, ObjectName, ObjectRef, Operation, PolicySet, Request};
use portcullis_audit::Owner;
use portcullis_journal::Record;
use portcullis_schema::{Discovery, GroupKind, Resource, pod_template_path};
use portcullis_value::{Document, Value};
use serde_json::{Map, Value as Json, json};

/// Kubernetes sets these, and they differ from one Pod, run or rollout to the next.
const GENERATED_LABELS: [&str; 10] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];
/// Each workload by group and kind, and then what its controller makes.
const MADE: [&[(&str, &str)]; 7] = [
    &[("apps", "Deployment"), ("apps", "ReplicaSet"), ("", "Pod")],
    &[("batch", "CronJob"), ("batch", "Job"), ("", "Pod")],
    &[("apps", "ReplicaSet"), ("", "Pod")],
    &[("apps", "StatefulSet"), ("", "Pod")],
    &[("apps", "DaemonSet"), ("", "Pod")],
    &[("batch", "Job"), ("", "Pod")],
    &[("", "ReplicationController"), ("", "Pod")],
];
/// What controllers add to a name: numbers, and hashes, which have no vowels.
const SUFFIXES: &str = "(-[0-9]+|-[^aeiou-]{5,10})+";
/// A longer name is cut to make room for those.
const MAX_UNCUT_BYTES: usize = 46;
/// A CronJob names a Job after the minutes since the epoch.
const SCHEDULE_DIGITS: usize = 8;

/// What an exception is drafted for.
pub(super) struct Subject {
    /// For a subresource, its parent's.
    kind: GroupKind,
    pub(super) name: ObjectName,
    /// Set if the next request will have another name that begins like this.
    pub(super) generate_name: Option<String>,
    /// `null` if it is not known.
    object: Document,
    /// What else sets the request apart, if it is no plain write.
    particulars: Map<String, Json>,
}

pub(super) fn built_in(kind: &GroupKind) -> Option<Resource> {
    let discovery = Discovery::kubernetes();
    let found = discovery.resources().find(|resource| resource.gvk.is(kind));
    found.map(|resource| Resource::clone(resource))
}

fn kind_of(&(group, kind): &(&str, &str)) -> GroupKind {
    GroupKind { group: group.into(), kind: kind.into() }
}

fn escaped(name: &str) -> String {
    name.replace('.', r"\.")
}

impl Subject {
    pub(super) fn of_stored(ObjectRef { kind, name }: ObjectRef, object: Document) -> Self {
        Self { kind, name, generate_name: None, object, particulars: Map::new() }
    }

    pub(super) fn of_decision(Record { notice, review }: Record, discovery: &Discovery) -> Self {
        let mut particulars = Map::new();
        let mut kind = GroupKind { group: notice.group.clone(), kind: notice.kind.clone() };
        if !notice.subresource.is_empty() {
            particulars.insert("subresources".into(), json!([notice.subresource]));
            let mut all = discovery.resources();
            let parent = all.find(|r| r.gvk.group == notice.group && r.plural == notice.resource);
            kind = parent.map_or(kind, |parent| parent.gvk.group_kind());
        }
        match &*notice.operation {
            "DELETE" => particulars.extend([("operations".into(), json!(["DELETE"]))]),
            // A shell is granted to someone, not to everyone.
            "CONNECT" => particulars.extend([("users".into(), json!([notice.user]))]),
            _ => {}
        }
        let is_generated = notice.operation == "CREATE"
            && particulars.is_empty()
            && !notice.generate_name.is_empty();
        Self {
            kind,
            name: ObjectName::new(&notice.namespace, &notice.name),
            generate_name: is_generated.then_some(notice.generate_name),
            object: Document::from(&review.unwrap_or_default()["request"]["object"]),
            particulars,
        }
    }

    /// `waived` has the rules that the exception is for.
    pub(super) fn scope(&self, waived: &PolicySet) -> Json {
        let mut scope = match self.particulars.is_empty() {
            true => self.by_labels(waived).or_else(|| self.by_workload(waived)),
            false => None,
        }
        .unwrap_or_else(|| self.by_name());
        self.particulars.iter().for_each(|(key, value)| scope[key] = value.clone());
        if !self.name.namespace.is_empty() {
            scope["namespaces"] = json!([self.name.namespace]);
        }
        scope
    }

    fn is_pod(&self) -> bool {
        self.kind.group.is_empty() && self.kind.kind == "Pod"
    }

    /// Whether each rule sees a workload of this kind as the Pod of its template.
    fn is_judged_as_pod(&self, waived: &PolicySet) -> Option<bool> {
        let resource = built_in(&self.kind)?;
        let Resource { gvk, plural, .. } = &resource;
        let (operation, name, user) = (Operation::Create, &self.name, Value::null());
        let attributes = Attributes { operation, gvk, plural, name, dry_run: true, user };
        let attributes = attributes.to_document();
        let request = Request::described(&attributes, self.object.root(), Value::null(), 0).ok()?;
        Some(waived.rules_for(&resource).all(|rule| rule.logic.judges_pod_template(&request)))
    }

    /// A selector on the Pod's labels covers the workload and all that is made of it.
    fn by_labels(&self, waived: &PolicySet) -> Option<Json> {
        let template = match pod_template_path(&self.kind.group, &self.kind.kind) {
            Some(path) if self.is_judged_as_pod(waived)? => path,
            None if self.is_pod() => &[],
            _ => return None,
        };
        let labels = self.object.root().at(template).at(&["metadata", "labels"]).entries();
        let lasting = labels.filter(|(key, _)| !GENERATED_LABELS.contains(key));
        let labels: Map<_, _> = lasting.map(|(key, value)| (key.into(), value.to_json())).collect();
        (!labels.is_empty()).then(|| json!({"labelSelector": {"matchLabels": labels}}))
    }

    /// The workload that it is, or is made from: its row of [`MADE`], and its name.
    fn workload(&self) -> Option<(&'static [(&'static str, &'static str)], String)> {
        let row = |kind: &str| MADE.into_iter().find(|row| row[0].1 == kind);
        let own = row(&self.kind.kind).filter(|row| row[0].0 == self.kind.group);
        if own.is_none() && !self.is_pod() {
            return None;
        }
        let owner = Owner::of(&self.kind.kind, &self.name.name, self.object.root());
        let is_schedule =
            |text: &str| text.len() == SCHEDULE_DIGITS && text.bytes().all(|b| b.is_ascii_digit());
        match owner.name.rsplit_once('-') {
            Some((name, rest)) if self.is_pod() && owner.kind == "Job" && is_schedule(rest) => {
                Some((row("CronJob")?, name.into()))
            }
            _ => match row(&owner.kind) {
                Some(row) => Some((row, owner.name)),
                None => Some((own?, self.name.name.clone())),
            },
        }
    }

    /// By the workload's name, and those that its controllers derive from that.
    fn by_workload(&self, waived: &PolicySet) -> Option<Json> {
        let (row, name) = self.workload()?;
        let is_judged = |kind: &&(&str, &str)| {
            built_in(&kind_of(kind)).is_some_and(|kind| waived.rules_for(&kind).next().is_some())
        };
        let (first, made) = row.split_first()?;
        let kinds: Vec<_> = made.iter().filter(is_judged).map(|(_, kind)| *kind).collect();
        let pattern = match &self.generate_name {
            _ if kinds.is_empty() => return None,
            Some(prefix) if kind_of(first) == self.kind => escaped(prefix) + ".*",
            _ if name.len() > MAX_UNCUT_BYTES => {
                escaped(&name[..name.floor_char_boundary(MAX_UNCUT_BYTES)]) + ".*"
            }
            _ => escaped(&name) + SUFFIXES,
        };
        let kinds = [&[first.1][..], &kinds].concat();
        let mut scope = json!({"kinds": kinds, "namePatterns": [pattern]});
        if !name.is_empty() {
            scope["names"] = json!([name]);
        }
        Some(scope)
    }

    fn by_name(&self) -> Json {
        let GroupKind { group, kind } = &self.kind;
        // The bare name Event is the core group's.
        let is_bare = group.is_empty() || (kind != "Event" && built_in(&self.kind).is_some());
        let kind = if is_bare { kind.clone() } else { format!("{kind}.{group}") };
        match &self.generate_name {
            Some(prefix) => json!({"kinds": [kind], "namePatterns": [escaped(prefix) + ".*"]}),
            None => json!({"kinds": [kind], "names": [self.name.name]}),
        }
    }
}
