//! The kinds that have pod templates: Kubernetes' own, those of other projects, and those of `--workload`.

use std::sync::Arc;

use portcullis_schema::names::is_dns_subdomain;
use portcullis_schema::{GroupKind, is_kubernetes_group, pod_template_path};
use portcullis_value::{FieldPath, Value, quote};

use crate::{Operation, Request, Subject, Target};

const ARGO: &str = "argoproj.io";
const KRUISE: &str = "apps.kruise.io";
pub(crate) const KNATIVE: &str = "serving.knative.dev";

/// By group, kind and plural, the paths of their templates. A Revision is its own template.
pub const KNOWN_WORKLOADS: [(&str, &str, &str, &[&str]); 10] = [
    (ARGO, "Rollout", "rollouts", &["spec.template"]),
    (
        KRUISE,
        "AdvancedCronJob",
        "advancedcronjobs",
        &[
            "spec.template.jobTemplate.spec.template",
            "spec.template.broadcastJobTemplate.spec.template",
        ],
    ),
    (KRUISE, "BroadcastJob", "broadcastjobs", &["spec.template"]),
    (KRUISE, "CloneSet", "clonesets", &["spec.template"]),
    (KRUISE, "DaemonSet", "daemonsets", &["spec.template"]),
    (KRUISE, "StatefulSet", "statefulsets", &["spec.template"]),
    (
        KRUISE,
        "UnitedDeployment",
        "uniteddeployments",
        &[
            "spec.template.advancedStatefulSetTemplate.spec.template",
            "spec.template.cloneSetTemplate.spec.template",
            "spec.template.deploymentTemplate.spec.template",
            "spec.template.statefulSetTemplate.spec.template",
        ],
    ),
    (KNATIVE, "Configuration", "configurations", &["spec.template"]),
    (KNATIVE, "Revision", "revisions", &[""]),
    (KNATIVE, "Service", "services", &["spec.template"]),
];

/// The users that those projects' own manifests give their controllers.
const CONTROLLERS: [(&str, &str); 3] = [
    (ARGO, "system:serviceaccount:argo-rollouts:argo-rollouts"),
    (KRUISE, "system:serviceaccount:kruise-system:kruise-manager"),
    (KNATIVE, "system:serviceaccount:knative-serving:controller"),
];

/// A custom kind, and where it has pod templates.
#[derive(Clone, Debug)]
pub struct CustomWorkload {
    kind: GroupKind,
    paths: Vec<FieldPath>,
}

fn path_of(text: &str) -> FieldPath {
    FieldPath::of(&Vec::from_iter(text.split_terminator('.')))
}

fn check_group(group: &str) -> Result<(), String> {
    let is_custom = is_dns_subdomain(group) && group.contains('.') && !is_kubernetes_group(group);
    is_custom.then_some(()).ok_or_else(|| format!("{} is not the group of a CRD", quote(group)))
}

impl CustomWorkload {
    /// Reads `KIND.GROUP=PATH,PATH`. With no path, the kind is no workload.
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORM: &str = "write it like Rollout.argoproj.io=spec.template";
        let (name, paths) = text.split_once('=').ok_or(FORM)?;
        let (kind, group) = name.split_once('.').ok_or(FORM)?;
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if !is_word(kind) || !kind.starts_with(|c: char| c.is_ascii_uppercase()) {
            return Err(format!("{} is not a kind; {FORM}", quote(kind)));
        }
        check_group(group)?;
        let mut all = Vec::<FieldPath>::new();
        for text in paths.split_terminator(',') {
            let path = path_of(text);
            let overlaps = |other: &FieldPath| {
                other.steps().starts_with(path.steps()) || path.steps().starts_with(other.steps())
            };
            if !text.split('.').all(is_word) {
                let rule = "must be keys with dots between them; lists are not supported";
                return Err(format!("the path {} {rule}", quote(text)));
            } else if all.iter().any(overlaps) {
                return Err(format!("the path {} overlaps another", quote(text)));
            }
            all.push(path);
        }
        Ok(Self { kind: GroupKind { group: group.into(), kind: kind.into() }, paths: all })
    }
}

/// A user who makes objects from the workloads of a group.
#[derive(Clone, Debug)]
pub struct WorkloadController {
    group: String,
    user: String,
}

impl WorkloadController {
    /// Reads `GROUP=USER`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (group, user) = (text.split_once('=').filter(|(_, user)| !user.is_empty()))
            .ok_or("write it like argoproj.io=system:serviceaccount:argo:argo-rollouts")?;
        check_group(group)?;
        Ok(Self { group: group.into(), user: user.into() })
    }
}

/// The workloads that are known, and which of them are meant. By default no custom kind is known, and
/// nothing is meant.
#[derive(Clone, Default)]
pub struct Workloads {
    custom: Arc<[CustomWorkload]>,
    controllers: Arc<[WorkloadController]>,
    meant: Arc<[GroupKind]>,
}

/// Whether a value has only empty parts, as a Go client writes a struct that is not set.
fn is_hollow(value: Value<'_>) -> bool {
    value.is_null()
        || (value.is_list() && !value.has_items())
        || (value.is_map() && value.entries().all(|(_, part)| is_hollow(part)))
}

impl Workloads {
    /// Those that are given take the place of any before them for the same kind, or the same group.
    pub fn known(given: &[CustomWorkload], controllers: &[WorkloadController]) -> Self {
        let mut custom = Vec::from(KNOWN_WORKLOADS.map(|(group, kind, _, paths)| CustomWorkload {
            kind: GroupKind { group: group.into(), kind: kind.into() },
            paths: paths.iter().copied().map(path_of).collect(),
        }));
        for workload in given {
            custom.retain(|earlier| earlier.kind != workload.kind);
            custom.extend((!workload.paths.is_empty()).then(|| workload.clone()));
        }
        let usual = (CONTROLLERS.into_iter())
            .filter(|(group, _)| controllers.iter().all(|given| given.group != *group))
            .map(|(group, user)| WorkloadController { group: group.into(), user: user.into() });
        let controllers = usual.chain(controllers.iter().cloned()).collect();
        Self { custom: custom.into(), controllers, meant: Arc::default() }
    }

    /// The same, with these kinds meant.
    pub fn meaning(&self, kinds: impl IntoIterator<Item = GroupKind>) -> Self {
        Self { meant: kinds.into_iter().collect(), ..self.clone() }
    }

    pub fn means_none(&self) -> bool {
        self.meant.is_empty()
    }

    fn means(&self, group: &str, kind: &str) -> bool {
        self.meant.iter().any(|meant| meant.kind == kind && meant.group == group)
    }

    /// Whether the kind of a request is meant.
    pub fn has(&self, request: &Request<'_>) -> bool {
        self.means(request.group, request.kind)
    }

    /// Whether a target is there for the template of a custom kind, which a cluster may well lack.
    pub fn implies(&self, target: &Target) -> bool {
        matches!(&target.subject, Subject::Kind { group: Some(group), kind: Some(kind) }
            if self.means(group, kind))
    }

    pub fn custom_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.custom.iter().map(|workload| &workload.kind)
    }

    /// The writes of each of the [custom kinds](Self::custom_kinds).
    pub fn custom_targets(&self) -> impl Iterator<Item = Target> {
        self.custom_kinds().cloned().map(|GroupKind { group, kind }| {
            Target::new(Subject::Kind { group: Some(group), kind: Some(kind) }, Operation::WRITES)
        })
    }

    fn find(&self, group: &str, kind: &str) -> Option<&CustomWorkload> {
        self.custom.iter().find(|known| known.kind.kind == kind && known.kind.group == group)
    }

    pub fn is_custom(&self, group: &str, kind: &str) -> bool {
        self.find(group, kind).is_some()
    }

    pub(crate) fn is_controller(&self, group: &str, user: &str) -> bool {
        self.controllers.iter().any(|known| known.group == group && known.user == user)
    }

    /// Where a kind can have templates.
    pub fn paths(&self, group: &str, kind: &str) -> Vec<FieldPath> {
        match self.find(group, kind) {
            Some(custom) => custom.paths.clone(),
            None => Vec::from_iter(pod_template_path(group, kind).map(FieldPath::of)),
        }
    }

    /// Where the object of a request has templates, each with its position among the [paths](Self::paths).
    pub fn templates(&self, request: &Request<'_>) -> Vec<(usize, FieldPath)> {
        let is_custom = self.is_custom(request.group, request.kind);
        let is_there = |(_, path): &(usize, FieldPath)| {
            let template = path.value_in(request.object);
            // A Rollout with a `workloadRef` has a hollow one, once its controller has written it.
            !(template.is_null() || (is_custom && is_hollow(template)))
        };
        self.paths(request.group, request.kind).into_iter().enumerate().filter(is_there).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_could_find_no_template_is_refused() {
        for (text, reason) in [
            ("Flock.farm.example", "write it like"),
            ("Flock=spec.template", "write it like"),
            ("flocks.farm.example=spec.template", "\"flocks\" is not a kind"),
            ("Deployment.apps=spec.other", "\"apps\" is not the group of a CRD"),
            ("Ingress.networking.k8s.io=spec", "is not the group of a CRD"),
            ("Flock.farm.example/v1=spec", "is not the group of a CRD"),
            ("Flock.farm.example=spec.groups[0].template", "lists are not supported"),
            ("Flock.farm.example=.spec", "must be keys with dots"),
            ("Flock.farm.example=,", "must be keys with dots"),
            ("Flock.farm.example=spec.a,spec.a.b", "overlaps another"),
        ] {
            let error = CustomWorkload::parse(text).unwrap_err();
            assert!(error.contains(reason), "{text}: {error}");
        }
    }

    #[test]
    fn a_given_controller_takes_the_place_of_the_usual_one() {
        let known = Workloads::known(&[], &[WorkloadController::parse("argoproj.io=a").unwrap()]);
        let users = [(ARGO, "a"), (KRUISE, "a"), CONTROLLERS[0], CONTROLLERS[1]];
        let trusted = users.map(|(group, user)| known.is_controller(group, user));
        assert_eq!(trusted, [true, false, false, true]);
    }
}
