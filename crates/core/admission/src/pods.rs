//! What keeps a rule about Pods from stopping the Pods that run already, and their controllers.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use portcullis_schema::{
    Discovery, GroupKind, Gvk, KubernetesVersion, Resource, Scope, pod_template_path,
};
use portcullis_value::{Document, Draft, FieldPath, Step, Value};

use crate::old_violations::{has_parts, take_old};
use crate::pod_templates::controller_of;
use crate::{
    Abort, Attributes, Context, Finding, ObjectName, ObjectRef, Operation, Request, Rule,
    Workloads, pod_of_template,
};

/// The ServiceAccounts in `kube-system` that make Pods and workloads from templates, or look after them.
const CONTROLLERS: [&str; 8] = [
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "generic-garbage-collector",
    "job-controller",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
];

/// The kind, if its objects have a pod template. Such an owner is read when needed, and not watched.
pub fn workload(kind: &GroupKind) -> Option<&'static Resource> {
    static WORKLOADS: LazyLock<Vec<Resource>> = LazyLock::new(|| {
        let is_workload = |resource: &Resource| {
            pod_template_path(&resource.gvk.group, &resource.gvk.kind).is_some()
        };
        Discovery::kubernetes()
            .resources()
            .map(|resource| Resource::clone(resource))
            .filter(is_workload)
            .collect()
    });
    WORKLOADS.iter().find(|resource| resource.gvk.is(kind))
}

/// What an update leaves as it was.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unchanged {
    /// A Pod's spec, but not its labels or annotations.
    Spec,
    /// A workload's template, or a Pod's spec, labels and annotations.
    Pod,
}

/// `None` unless the rule judges a Pod or a template here, and the request starts nothing new.
pub(crate) fn unchanged(rule: &Rule, request: &Request<'_>) -> Option<Unchanged> {
    if request.operation != Operation::Update || !rule.logic.judges_pod(request) {
        return None;
    }
    let keeps = |path: &[&str]| request.object.at(path) == request.old_object.at(path);
    let workloads = &rule.logic.workloads;
    let templates = workloads.paths(request.group, request.kind);
    if !templates.is_empty() {
        let keeps_all = templates.iter().all(|path| workloads.keeps_template(request, path));
        return keeps_all.then_some(Unchanged::Pod);
    }
    let keeps_metadata = keeps(&["metadata", "labels"]) && keeps(&["metadata", "annotations"]);
    keeps(&["spec"]).then_some(if keeps_metadata { Unchanged::Pod } else { Unchanged::Spec })
}

/// The Pod with only those labels and annotations that `other` lacks.
pub(crate) fn without_metadata_of(pod: Value<'_>, other: Value<'_>) -> Document {
    let mut rest = pod.to_json();
    for key in ["labels", "annotations"] {
        let known: HashSet<_> = other
            .at(&["metadata", key])
            .entries()
            .map(|(key, value)| (key, value.text()))
            .collect();
        if let Some(map) =
            rest.pointer_mut(&format!("/metadata/{key}")).and_then(|value| value.as_object_mut())
        {
            map.retain(|key, value| !known.contains(&(key.as_str(), value.as_str().unwrap_or(""))));
        }
    }
    rest.into()
}

/// Whether a finding is in the spec of a Pod, or in a template.
pub(crate) fn is_about_spec(finding: &Finding) -> bool {
    let first = finding.field.as_ref().and_then(|field| field.steps().first());
    matches!(first, Some(Step::Key(key)) if key == "spec" || key == "template")
}

/// Whether Kubernetes' own controller manager sends the request.
pub(crate) fn is_from_controller(request: &Request<'_>) -> bool {
    let user = request.user.get("username").text();
    let account = user.strip_prefix("system:serviceaccount:kube-system:");
    user == "system:kube-controller-manager"
        || account.is_some_and(|name| CONTROLLERS.contains(&name))
}

/// The stored workload that a controller makes an object from.
pub(crate) struct Owner {
    resource: Resource,
    workloads: Workloads,
    object: Arc<Document>,
    attributes: Document,
    version: KubernetesVersion,
}

impl Owner {
    /// Anyone can write an owner reference, so it counts only from the real controller.
    pub(crate) fn of(context: &Context<'_>, workloads: &Workloads) -> Result<Option<Self>, Abort> {
        let request = &context.request;
        let Some((group, reference)) = controller_of(request.object) else { return Ok(None) };
        let kind = GroupKind { group: group.into(), kind: reference.get("kind").text().into() };
        let resource = if workloads.is_custom(group, &kind.kind) {
            let gvk = Gvk::parse(reference.get("apiVersion").text(), &kind.kind);
            let user = request.user.get("username").text();
            (gvk.filter(|_| workloads.is_controller(group, user)))
                .map(|gvk| Resource::new(gvk, "", Scope::Namespaced))
        } else {
            workload(&kind).filter(|_| is_from_controller(request)).cloned()
        };
        let Some(resource) = resource else { return Ok(None) };
        let name = ObjectName::new(request.namespace, reference.get("name").text());
        let stored = context.object(&ObjectRef { kind, name: name.clone() })?;
        let is_named = |document: &Arc<Document>| {
            document.root().at(&["metadata", "uid"]) == reference.get("uid")
        };
        let attributes = Attributes {
            operation: Operation::Create,
            gvk: &resource.gvk,
            plural: &resource.plural,
            name: &name,
            dry_run: request.dry_run,
            user: request.user,
        };
        let (version, attributes) = (context.kubernetes_version(), attributes.to_document());
        let workloads = workloads.clone();
        let owner = |object| Self { resource, workloads, object, attributes, version };
        Ok(stored.filter(is_named).map(owner))
    }

    fn name(&self) -> &str {
        self.object.root().at(&["metadata", "name"]).text()
    }

    /// The workload with what the API server fills in for a Pod and not for a template, such as the
    /// `hostPort` of one that has `hostNetwork`.
    pub(crate) fn with_pod_defaults(&self, made: &Request<'_>) -> Option<Document> {
        let (creation, mut object) = (self.creation(made), Draft::new(self.object.root()));
        for (_, path) in self.workloads.templates(&creation) {
            let mut pod = pod_of_template(&creation, path.value_in(creation.object), self.version);
            object.set(&path.key("spec"), pod["spec"].take());
        }
        object.finish()
    }

    /// The request that would create the workload as it is stored.
    pub(crate) fn creation<'a>(&'a self, made: &Request<'a>) -> Request<'a> {
        let Resource { gvk, plural, .. } = &self.resource;
        Request {
            group: &gvk.group,
            version: &gvk.version,
            kind: &gvk.kind,
            resource_group: &gvk.group,
            resource: plural,
            name: self.name(),
            attributes: self.attributes.root(),
            object: self.object.root(),
            size: self.object.size(),
            ..*made
        }
    }

    /// Takes out of `found` the violations of `made` that are copies of those that the workload `had`.
    pub(crate) fn take_inherited(
        &self,
        found: &mut Vec<Finding>,
        had: &[Finding],
        made: &Request<'_>,
    ) -> Vec<Finding> {
        let creation = self.creation(made);
        let had = had.iter().map(|finding| self.essence(finding, &creation, made.name));
        // The API server fills in what a template leaves out.
        let (set, unset) = had.partition(|essence| essence.value.is_some());
        let mut old = take_old(found, set, |finding| self.essence(finding, made, made.name));
        old.extend(take_old(found, unset, |essence| Essence {
            value: None,
            ..self.essence(essence, made, made.name)
        }));
        old
    }

    /// The `name` of the copy is replaced in both, since a value may have it too.
    fn essence(&self, finding: &Finding, request: &Request<'_>, name: &str) -> Essence {
        let steps = finding.field.as_ref().map_or(&[][..], FieldPath::steps);
        let templates = self.workloads.paths(request.group, request.kind);
        let in_template = templates.iter().find_map(|path| steps.strip_prefix(path.steps()));
        let steps = in_template.unwrap_or(steps).iter();
        let keys: Vec<_> = steps.filter(|step| matches!(step, Step::Key(_))).cloned().collect();
        let value = finding.field.as_ref().map(|field| field.value_in(request.object));
        let value = value.filter(|value| !value.is_null() && !has_parts(*value));
        Essence {
            field: FieldPath::from_steps(&keys),
            value: value.map(|value| value.to_json().to_string()),
            problem: finding.problem.replace(name, self.name()),
        }
    }
}

/// What a violation has in common in a template and in its Pod. An injected container may have moved it
/// in its list, and the Pod has another name.
#[derive(PartialEq, Eq, Hash)]
struct Essence {
    field: FieldPath,
    value: Option<String>,
    problem: String,
}
