//! The narrowest `match` that covers an object, the next one like it, and what controllers make of it.

use portcullis_admission::{
    Attributes, ObjectName, ObjectRef, Operation, PolicySet, Request, Workloads, name_label,
};
use portcullis_audit::Owner;
use portcullis_journal::Record;
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource, Scope, split_api_version};
use portcullis_value::{Document, Value};
use serde_json::{Map, Value as Json, json};

use super::labels::identifying;
use super::names::{Names, SCHEDULE_DIGITS, is_generated};

/// Each workload by group and kind, and then what its controller makes.
const MADE: [&[(&str, &str)]; 12] = [
    &[("apps", "Deployment"), ("apps", "ReplicaSet"), ("", "Pod")],
    &[("batch", "CronJob"), ("batch", "Job"), ("", "Pod")],
    &[("apps", "ReplicaSet"), ("", "Pod")],
    &[("apps", "StatefulSet"), ("", "Pod")],
    &[("apps", "DaemonSet"), ("", "Pod")],
    &[("batch", "Job"), ("", "Pod")],
    &[("", "ReplicationController"), ("", "Pod")],
    &[("argoproj.io", "Rollout"), ("apps", "ReplicaSet"), ("", "Pod")],
    &[("apps.kruise.io", "BroadcastJob"), ("", "Pod")],
    &[("apps.kruise.io", "CloneSet"), ("", "Pod")],
    &[("apps.kruise.io", "DaemonSet"), ("", "Pod")],
    &[("apps.kruise.io", "StatefulSet"), ("", "Pod")],
];
/// In CEL. A name that is yet to be generated counts as it does for `namePatterns`.
const REQUEST_NAME: &str = "(has(request.name) && request.name != '' \
    ? request.name : object.metadata.generateName + 'xxxxx')";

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

/// As a `match` names it.
fn match_name(of: &GroupKind) -> String {
    let GroupKind { group, kind } = of;
    // The bare name Event is the core group's.
    let is_bare = group.is_empty() || (kind != "Event" && built_in(of).is_some());
    if is_bare { kind.clone() } else { format!("{kind}.{group}") }
}

/// Holds one kind to its own names, since a `match` has one list of names for all its kinds.
fn condition(kind: &str, names: &Names) -> Json {
    let pattern = names.patterns().join("|");
    json!({
        "name": format!("{}-name", kind.to_lowercase()),
        "expression": format!("request.kind.kind != '{kind}' || {REQUEST_NAME}.matches(r'^({pattern})$')"),
    })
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
        let is_named_anew = notice.operation == "CREATE"
            && particulars.is_empty()
            && is_generated(&notice.name, &notice.generate_name);
        Self {
            kind,
            name: ObjectName::new(&notice.namespace, &notice.name),
            generate_name: is_named_anew.then_some(notice.generate_name),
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
        self.in_own_namespace(scope)
    }

    /// The kind and the name of its workload, or else its own.
    pub(super) fn top(&self) -> (String, String) {
        let own = || (self.kind.kind.clone(), self.name.name.clone());
        self.workload().map_or_else(own, |(row, name)| (row[0].1.into(), name))
    }

    /// For all of a stored workload, whose old and new Pods need not have the same labels, and for no
    /// other, which may.
    pub(super) fn scope_of_workload(&self, waived: &PolicySet) -> Json {
        let mut owners = self.object.root().at(&["metadata", "ownerReferences"]).items();
        let is_made = owners.any(|owner| owner.get("controller").is_true());
        let is_foreign = is_made || built_in(&self.kind).is_none();
        // Nothing tells which names another controller will give its Pods.
        let scope =
            self.by_workload(waived).or_else(|| self.by_labels(waived).filter(|_| is_foreign));
        self.in_own_namespace(scope.unwrap_or_else(|| self.by_name()))
    }

    fn in_own_namespace(&self, mut scope: Json) -> Json {
        if !self.name.namespace.is_empty() {
            scope["namespaces"] = json!([self.name.namespace]);
        }
        scope
    }

    fn is_pod(&self) -> bool {
        self.kind.group.is_empty() && self.kind.kind == "Pod"
    }

    /// The labels that its templates have in common, if each rule sees it as their Pods.
    fn template_labels(&self, waived: &PolicySet) -> Option<Map<String, Json>> {
        let GroupKind { group, kind } = &self.kind;
        let custom = || Resource::new(Gvk::new(group, "v1", kind), "", Scope::Namespaced);
        let resource = built_in(&self.kind).unwrap_or_else(custom);
        let Resource { gvk, plural, .. } = &resource;
        let (operation, name, user) = (Operation::Create, &self.name, Value::null());
        let attributes = Attributes { operation, gvk, plural, name, dry_run: true, user };
        let attributes = attributes.to_document();
        let request = Request::described(&attributes, self.object.root(), Value::null(), 0).ok()?;
        let are_pods =
            waived.rules_for(&resource).all(|rule| rule.logic.judges_pod_template(&request));
        are_pods.then_some(())?;
        let templates =
            waived.workloads().map_or_else(Workloads::default, Clone::clone).templates(&request);
        if let Some(label) = name_label(group, kind).filter(|_| !templates.is_empty()) {
            return Some(Map::from_iter([(label.into(), name.name.as_str().into())]));
        }
        let mut all =
            templates.iter().map(|(_, path)| self.labels_of(path.value_in(request.object)));
        let first = all.next()??;
        all.all(|labels| labels.as_ref() == Some(&first)).then_some(first)
    }

    fn labels_of(&self, pod: Value<'_>) -> Option<Map<String, Json>> {
        identifying(pod.at(&["metadata", "labels"]), self.object.root().at(&["spec", "selector"]))
    }

    /// A selector on the Pod's labels covers the workload and all that is made of it.
    fn by_labels(&self, waived: &PolicySet) -> Option<Json> {
        let labels = match self.is_pod() {
            true => self.labels_of(self.object.root())?,
            false => self.template_labels(waived)?,
        };
        let kinds = match self.workload() {
            Some((row, _)) => row.iter().map(|kind| match_name(&kind_of(kind))).collect(),
            None if self.is_pod() => vec!["Pod".into()],
            None => vec![match_name(&self.kind), "Pod".into()],
        };
        Some(json!({"kinds": kinds, "labelSelector": {"matchLabels": labels}}))
    }

    /// Whether it is an indexed Job, makes such Jobs, or is a Pod of one.
    fn is_indexed(&self) -> bool {
        let root = self.object.root();
        let index = ["metadata", "annotations", "batch.kubernetes.io/job-completion-index"];
        let job = root.at(&["spec", "jobTemplate"]).present().unwrap_or(root);
        job.at(&["spec", "completionMode"]).text() == "Indexed" || !root.at(&index).is_null()
    }

    /// The workload that it is, or is made from: its row of [`MADE`], and its name.
    fn workload(&self) -> Option<(&'static [(&'static str, &'static str)], String)> {
        let own = MADE.into_iter().find(|row| kind_of(&row[0]) == self.kind);
        let mut owners = self.object.root().at(&["metadata", "ownerReferences"]).items();
        let controller = owners.find(|owner| owner.get("controller").is_true());
        let version = controller.and_then(|it| split_api_version(it.get("apiVersion").text()));
        let group = version.map_or(&*self.kind.group, |(group, _)| group);
        // Two groups have a StatefulSet, and a DaemonSet.
        let row = |kind: &str| {
            MADE.into_iter().filter(|row| row[0].1 == kind).min_by_key(|row| row[0].0 != group)
        };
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
        let top = row.first()?;
        let prefix = self.generate_name.as_ref().filter(|_| kind_of(top) == self.kind);
        let mut names =
            prefix.map_or_else(|| Names::exact(&name), |prefix| Names::generated(prefix));
        let mut patterns = if prefix.is_some() { names.patterns() } else { Vec::new() };
        let (mut kinds, mut conditions) =
            (vec![match_name(&kind_of(top))], vec![condition(top.1, &names)]);
        for (maker, made) in row.iter().zip(&row[1..]) {
            let like = match maker.1 {
                "Rollout" => "Deployment",
                "BroadcastJob" | "CloneSet" => "ReplicaSet",
                kind => kind,
            };
            names = names.made_by(like, self.is_indexed());
            if is_judged(&made) {
                kinds.push(made.1.into());
                patterns.extend(names.patterns());
                conditions.push(condition(made.1, &names));
            }
        }
        if kinds.len() == 1 {
            return None;
        }
        // With pod templates, the conditions would take a workload of any kind for a Pod.
        let mut scope = json!({
            "kinds": kinds, "namePatterns": patterns, "conditions": conditions, "podTemplates": false,
        });
        if prefix.is_none() {
            scope["names"] = json!([name]);
        }
        Some(scope)
    }

    fn by_name(&self) -> Json {
        let kind = match_name(&self.kind);
        let mut scope = match &self.generate_name {
            Some(prefix) => {
                json!({"kinds": [kind], "namePatterns": Names::generated(prefix).patterns()})
            }
            None => json!({"kinds": [kind], "names": [self.name.name]}),
        };
        // Or it would cover a workload of the same name too.
        if self.is_pod() && self.particulars.is_empty() {
            scope["podTemplates"] = false.into();
        }
        scope
    }
}
