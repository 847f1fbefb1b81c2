//! From criteria to the requests that the API server has to send.

use std::sync::Arc;

use portcullis_admission::{
    Loaded, Match, Operation, PolicyObject, Rule, Subject, Target, Workloads,
};
use portcullis_matching::pods::is_pod;
use portcullis_schema::{GroupKind, Resource, pod_template_path};

use super::filter::{Role, Sieve, lacks_labels};
use super::kinds::kubernetes;
use super::{Criteria, KindName, Kinds};

/// Through these a running Pod gets another container, or other resources.
const POD_SUBRESOURCES: [&str; 2] = ["ephemeralcontainers", "resize"];

/// The requests of one of the core's rules. A Rule needs several if it has unique keys, or judges a
/// workload both as itself and by its template.
pub(crate) struct Reach {
    pub(crate) scope: Match,
    /// Those among its kinds that it judges by their template.
    pub(crate) workloads: Workloads,
    pub(crate) sieve: Arc<Sieve>,
    pub(crate) holds_keys: bool,
    /// Why the logic cannot judge these requests.
    pub(crate) obstacle: Option<String>,
}

impl Reach {
    pub(crate) fn of_rule(
        object: &PolicyObject,
        criteria: Criteria,
        defaults: &Criteria,
        has_keys: bool,
        kinds: &Kinds<'_>,
        loaded: &mut Loaded,
    ) -> Vec<Self> {
        let criteria = Arc::new(criteria.over(defaults));
        let names = criteria.kinds.as_deref().unwrap_or_default();
        let is_for_pods = matches!(defaults.kinds.as_deref(), Some([only]) if only.is("", "Pod"));
        let workloads = workloads(kinds);
        let is_workload =
            |name: &KindName| workloads.iter().any(|(it, _)| name.is(&it.group, &it.kind));
        let obstacle = |name: &KindName| {
            if is_for_pods && !name.is("", "Pod") {
                Some(format!(
                    "the policy is about Pods, and {name} is neither Pod nor a workload{}",
                    if name.kind.is_none() || name.is_in_kubernetes_group() {
                        ""
                    } else {
                        " that --workload names"
                    }
                ))
            } else {
                let is_vague = has_keys && name.kind.is_none();
                is_vague.then(|| format!("the policy has unique keys, so name each kind in {name}"))
            }
        };
        let direct: Vec<_> =
            names.iter().filter(|name| !(is_for_pods && is_workload(name))).collect();
        let mut unmet = Vec::new();
        loaded.remark(object, |root, findings| {
            let field = root.at(&["spec", "match", "kinds"]);
            if names.is_empty() {
                findings.refuse(&field, "is required, since the policy names no kinds");
            }
            direct
                .iter()
                .filter_map(|name| obstacle(name))
                .for_each(|o| findings.refuse(&field, o));
            unmet = criteria.check_can_hold(&root.at(&["spec", "match"]), kinds, findings);
        });
        unmet.into_iter().for_each(|obstacle| loaded.remarks_on(object).obstruct(obstacle));
        note_unserved(object, &criteria, has_keys, kinds, loaded);

        let operations = criteria.operations.as_deref().unwrap_or(Operation::WRITES);
        let is_named = |(it, _): &&Workload| names.iter().any(|name| name.is(&it.group, &it.kind));
        let templated: Vec<_> = if criteria.reaches_templates(operations) {
            workloads.iter().collect()
        } else {
            workloads.iter().filter(|workload| is_for_pods && is_named(workload)).collect()
        };
        let reach = |names: &[&KindName], templated: &[&Workload], obstacle: Option<String>| {
            let direct =
                names.iter().flat_map(|name| criteria.rule_targets(name, operations, kinds));
            let targets: Vec<_> =
                direct.chain(templated.iter().map(|(_, target)| target.clone())).collect();
            let workloads = kinds.workloads.meaning(templated.iter().map(|(kind, _)| kind.clone()));
            let sieve = Arc::new(Sieve::new(
                criteria.clone(),
                Role::Rule,
                workloads.clone(),
                parents(&targets),
            ));
            let holds_keys = has_keys && !names.is_empty() && obstacle.is_none();
            Self { scope: sieve.clone().narrowing(targets), workloads, sieve, holds_keys, obstacle }
        };
        let obstacle = |name: &KindName| {
            let is_unserved = has_keys && kinds.find(name).is_none();
            obstacle(name)
                .or(is_unserved
                    .then(|| format!("the kind {name} was not served when it was loaded")))
        };
        let (apart, together): (Vec<_>, Vec<_>) =
            direct.iter().partition(|name| has_keys || obstacle(name).is_some());
        let mut all: Vec<_> =
            apart.into_iter().map(|name| reach(&[name], &[], obstacle(name))).collect();
        let is_direct = |(it, _): &&Workload| {
            together.iter().any(|name: &&KindName| name.includes(&it.group, &it.kind))
        };
        if templated.iter().any(is_direct) {
            all.extend([reach(&together, &[], None), reach(&[], &templated, None)]);
        } else if !together.is_empty() || !templated.is_empty() {
            all.push(reach(&together, &templated, None));
        }
        all
    }
}

/// The requests that an exception from the `waived` rules, and perhaps others, covers. One that a team
/// asks for is for its `namespace` alone.
pub(crate) fn exception_scope(
    object: &PolicyObject,
    criteria: Criteria,
    waived: &[&Rule],
    namespace: Option<&str>,
    kinds: &Kinds<'_>,
    loaded: &mut Loaded,
) -> Match {
    note_unserved(object, &criteria, false, kinds, loaded);
    let any = [KindName { group: None, kind: None }];
    let names = criteria.kinds.as_deref().unwrap_or(&any);
    let operations = criteria.operations.as_deref().unwrap_or(Operation::ALL);
    let every = ["*".to_owned()];
    let subresources = criteria.subresources.as_deref().unwrap_or(&every);
    let mut targets: Vec<_> =
        names.iter().flat_map(|name| targets(name, subresources, operations, kinds)).collect();

    let is_named = |it: &GroupKind| names.iter().any(|name| name.includes(&it.group, &it.kind));
    let through_pod =
        |(kind, _): &Workload| criteria.reaches_templates(operations) && !is_named(kind);
    let (implied, theirs): (Vec<_>, Vec<_>) =
        workloads(kinds).into_iter().filter(through_pod).unzip();
    targets.extend(theirs);
    let sees_pods =
        criteria.pod_templates != Some(false) && names.iter().any(|name| name.includes("", "Pod"));
    let mut parents_read = parents(&targets);
    parents_read.extend(
        waived
            .iter()
            .flat_map(|rule| parents(&rule.scope.targets))
            .filter(|parent| is_named(&parent.gvk.group_kind())),
    );
    // A team must not make us watch a kind in every namespace.
    parents_read.retain(|_| namespace.is_none());
    let role = Role::Exception { sees_pods };
    let sieve =
        Arc::new(Sieve::new(criteria.into(), role, kinds.workloads.meaning(implied), parents_read));
    namespace.into_iter().fold(sieve.narrowing(targets), Match::confined_to)
}

impl Criteria {
    fn is_for_whole_objects(&self) -> bool {
        let is_whole = |name: &String| name.is_empty() || name == "*";
        self.subresources.as_ref().is_none_or(|names| names.iter().any(is_whole))
    }

    /// A template stands for the creation of Pods.
    fn reaches_templates(&self, operations: &[Operation]) -> bool {
        self.pod_templates != Some(false)
            && self.kinds.iter().flatten().any(|name| name.is("", "Pod"))
            && operations.contains(&Operation::Create)
            && self.is_for_whole_objects()
    }

    fn rule_targets(
        &self,
        name: &KindName,
        operations: &[Operation],
        kinds: &Kinds<'_>,
    ) -> Vec<Target> {
        let mut all: Vec<_> = (self.requests_of(name).into_iter())
            .flat_map(|(subresource, operations)| targets(name, &[subresource], &operations, kinds))
            .collect();
        let writes = operations.iter().any(|operation| Operation::WRITES.contains(operation));
        if name.is("", "Pod") && writes && self.is_for_whole_objects() {
            all.extend(targets(
                name,
                &POD_SUBRESOURCES.map(String::from),
                &[Operation::Update],
                kinds,
            ));
        }
        all
    }
}

fn targets(
    name: &KindName,
    subresources: &[String],
    operations: &[Operation],
    kinds: &Kinds<'_>,
) -> Vec<Target> {
    let KindName { group, kind } = name.clone();
    let known = kinds.find(name);
    let target = |subresource: &String| Target {
        subject: match &known {
            Some(resource) => Subject::Known(resource.clone()),
            // The kind of a subresource may be of another group.
            None if kind.is_none() && group.is_some() && !subresource.is_empty() => {
                Subject::Resource { group: group.clone(), plural: None }
            }
            None => Subject::Kind { group: group.clone(), kind: kind.clone() },
        },
        subresource: (subresource != "*").then(|| subresource.clone()),
        operations: operations.to_vec(),
    };
    subresources.iter().map(target).collect()
}

/// A kind with pod templates, and its writes.
type Workload = (GroupKind, Target);

/// A custom kind goes by its name, so that it needs no CRD.
fn workloads(kinds: &Kinds<'_>) -> Vec<Workload> {
    let built_in = (kubernetes().iter())
        .filter(|resource| pod_template_path(&resource.gvk.group, &resource.gvk.kind).is_some())
        .map(|resource| {
            (
                resource.gvk.group_kind(),
                Target::new(Subject::Known(resource.clone()), Operation::WRITES),
            )
        });
    built_in
        .chain(kinds.workloads.custom_kinds().cloned().zip(kinds.workloads.custom_targets()))
        .collect()
}

/// The kinds whose labels a selector may have to look up, for a subresource that has none.
pub(crate) fn parents(targets: &[Target]) -> Vec<Resource> {
    let parent = |target: &Target| match (&target.subject, target.subresource.as_deref()) {
        (Subject::Known(resource), Some(name)) if lacks_labels(name) => Some(resource.clone()),
        // Not worth a watch on every Pod: an unknown parent errs on the safe side.
        (Subject::Known(resource), None) if !is_pod(resource) => Some(resource.clone()),
        _ => None,
    };
    targets.iter().filter_map(parent).collect()
}

/// A kind of another group can be judged without its CRD, as long as its plural is not needed.
fn note_unserved(
    object: &PolicyObject,
    criteria: &Criteria,
    has_keys: bool,
    kinds: &Kinds<'_>,
    loaded: &mut Loaded,
) {
    let field = object.root().at(&["spec", "match", "kinds"]);
    let needs_plural =
        has_keys || criteria.subresources.iter().flatten().any(|name| !name.is_empty());
    let names = criteria.kinds.iter().flatten();
    for name in names.filter(|name| name.kind.is_some() && kinds.find(name).is_none()) {
        let remedy = kinds.remedy(name);
        if name.is_in_kubernetes_group() || needs_plural {
            loaded.miss(object, &field, format_args!("the kind {name} is not served; {remedy}"));
        } else {
            loaded.remark(object, |_, findings| {
                findings
                    .advise(&field, format_args!("no CRD is known for the kind {name}; {remedy}"));
            });
        }
    }
}
