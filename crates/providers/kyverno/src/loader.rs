//! Hands Kyverno's resources to their families, and refuses those that neither runs.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{
    Controller, Finding, Findings, Loaded, Loader, Obstacle, PolicyObject, Standing, State, Target,
};
use portcullis_kyverno_cel::Cel;
use portcullis_kyverno_classic::Classic;
use portcullis_kyverno_common::{CLASSIC_GROUP, Family, Kind, Name, Settings, lookups, wildcard};
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Budget, Field, FieldPath, Value, quote};

use crate::stand_in::{StandIns, failing};
use crate::{cluster, suite};

/// The kinds that Kyverno installs and that we do not run. A cluster's are read, so that none is off in silence.
const DELETING_KINDS: &str = "
kyverno.io/v2 CleanupPolicy cleanuppolicies Namespaced
kyverno.io/v2beta1 CleanupPolicy cleanuppolicies Namespaced
kyverno.io/v2 ClusterCleanupPolicy clustercleanuppolicies Cluster
kyverno.io/v2beta1 ClusterCleanupPolicy clustercleanuppolicies Cluster
policies.kyverno.io/v1 DeletingPolicy deletingpolicies Cluster
policies.kyverno.io/v1beta1 DeletingPolicy deletingpolicies Cluster
policies.kyverno.io/v1alpha1 DeletingPolicy deletingpolicies Cluster
policies.kyverno.io/v1 NamespacedDeletingPolicy namespaceddeletingpolicies Namespaced
policies.kyverno.io/v1beta1 NamespacedDeletingPolicy namespaceddeletingpolicies Namespaced";

/// Compiled, a text can take a hundred times its size, and a team must not be able to use up the memory.
const MAX_KIB_IN_NAMESPACE: usize = 256;

pub struct Kyverno {
    settings: Arc<Settings>,
    families: [(Family, Box<dyn Loader>); 2],
    stand_ins: StandIns,
}

pub(crate) fn loader_of(family: Family, settings: &Arc<Settings>) -> Box<dyn Loader> {
    match family {
        Family::Classic => Box::new(Classic::new(settings.clone())),
        Family::Cel => Box::new(Cel::new(settings.clone())),
    }
}

impl Kyverno {
    pub fn new(settings: Settings) -> Self {
        let settings = Arc::new(settings);
        let families = [Family::Classic, Family::Cel].map(|it| (it, loader_of(it, &settings)));
        Self { settings, families, stand_ins: StandIns::default() }
    }

    fn hand_to_families(
        &self,
        objects: &[(Kind, &PolicyObject)],
        discovery: &Discovery,
        all: &mut Loaded,
    ) {
        for (family, loader) in &self.families {
            let own =
                objects.iter().filter(|(kind, _)| kind.family().is_none_or(|of| of == *family));
            let own = Vec::from_iter(own.map(|(_, object)| (*object).clone()));
            let Loaded { rules, disabled, exceptions, resources, remarks } =
                loader.load(&own, discovery);
            all.rules.extend(rules);
            all.disabled.extend(disabled);
            all.exceptions.extend(exceptions);
            all.resources.extend(resources);
            all.remarks.extend(remarks);
        }
    }

    /// Adds the rules that fail in place of faulty policies, under the exceptions among `usable`.
    fn fail_closed(
        &self,
        objects: &[PolicyObject],
        usable: Vec<(Kind, &PolicyObject)>,
        discovery: &Discovery,
        all: &mut Loaded,
    ) {
        let faulty = objects.iter().filter_map(|object| {
            let kind = Kind::in_any_version(&object.gvk).filter(|kind| kind.is_policy())?;
            all.remarks.get(&object.identity())?.faults.first().map(|_| (kind, object))
        });
        let stand_ins = self.stand_ins.of(&Vec::from_iter(faulty));
        if stand_ins.is_empty() {
            return;
        }
        let mut usable = Vec::from_iter(usable.into_iter().filter(|(kind, _)| !kind.is_policy()));
        usable.extend(stand_ins.iter().map(|(kind, object)| (*kind, object)));
        let mut loaded = Loaded::default();
        hold_teams_in(&mut usable, &mut loaded);
        self.hand_to_families(&usable, discovery, &mut loaded);
        for rule in loaded.rules.into_iter().filter_map(failing) {
            for policy in &rule.objects {
                all.remarks.entry(policy.clone()).or_default().has_stand_in = true;
            }
            all.rules.push(rule);
        }
    }

    /// Whoever may write an exception can switch any policy off. Files go by the same flag as a cluster,
    /// so that `check` admits nothing that the webhook refuses.
    fn why_not_counted(&self, exception: &PolicyObject) -> Option<Obstacle> {
        let namespace = Name::namespace(exception).unwrap_or_default();
        let (named, budget) = (&self.settings.exception_namespaces, Budget::for_input(0, None));
        (wildcard::any_matches(named, namespace, &budget) != Ok(true)).then(|| {
            let reason = format!(
                "it exempts nothing, since --kyverno-exception-namespace does not name {}",
                quote(namespace)
            );
            Obstacle::at(State::Declined, FieldPath::of(&["metadata", "namespace"]), reason)
        })
    }

    /// Warns of a rule that the filters leave no request to. A cluster is not asked to send what they hide,
    /// so that Nodes, for one, can be written while we are down. Audits still judge that.
    fn mind_filters(&self, all: &mut Loaded, discovery: &Discovery) {
        let filters = &self.settings.resource_filters;
        let is_hidden =
            |target: &Target| filters.iter().any(|filter| filter.hides(target, discovery));
        for rule in &mut all.rules {
            let targets = &mut rule.scope.targets;
            if let (Some(first), Some(policy)) = (targets.first(), rule.objects.first())
                && targets.iter().all(is_hidden)
            {
                let notice = Finding::new(format_args!(
                    "{} sees no request, since --kyverno-resource-filters leaves out {}",
                    rule.name,
                    first.subject.name()
                ));
                all.remarks.entry(policy.clone()).or_default().notices.push(notice);
            }
            // A generating rule would take its triggers for deleted.
            if discovery.is_live() && rule.logic.generation().is_none() {
                rule.scope.audited_targets = targets.extract_if(.., |it| is_hidden(it)).collect();
            }
        }
    }
}

fn deletes(gvk: &Gvk) -> bool {
    gvk.kind.ends_with("CleanupPolicy") || gvk.kind.ends_with("DeletingPolicy")
}

fn why_none_deletes(gvk: &Gvk) -> String {
    format!("{} is not supported: Portcullis deletes nothing on a schedule", quote(&gvk.kind))
}

/// Takes out the namespaced policies that are deleted, or for which their namespace has no room.
fn hold_teams_in(usable: &mut Vec<(Kind, &PolicyObject)>, all: &mut Loaded) {
    let is_a_teams = |kind: &Kind| kind.is_policy() && kind.is_namespaced();
    let mut of_teams = Vec::from_iter(usable.iter().filter(|it| is_a_teams(&it.0)).map(|it| it.1));
    // The oldest stay in force. One that is not stored yet is the newest.
    of_teams.sort_by_key(|object| {
        let created = object.document.root().at(&["metadata", "creationTimestamp"]).as_str();
        (created.is_none(), created)
    });
    let mut taken = HashMap::new();
    for object in of_teams {
        let (root, taken) = (object.root(), taken.entry(Name::namespace(object)).or_insert(0));
        let bytes = *taken + root.get("spec").json_size();
        if !root.at(&["metadata", "deletionTimestamp"]).is_null() {
            let reason = "it is deleted, and only waits for its finalizers";
            all.remarks_on(object).obstruct(Obstacle::new(State::Disabled, reason));
        } else if bytes > MAX_KIB_IN_NAMESPACE << 10 {
            let problem = format_args!(
                "the policies of one namespace may take at most {MAX_KIB_IN_NAMESPACE} KiB together"
            );
            all.remark(object, |root, findings| findings.refuse(&root.get("spec"), problem));
        } else {
            *taken = bytes;
        }
    }
    usable.retain(|(kind, object)| {
        !is_a_teams(kind) || !all.remarks.contains_key(&object.identity())
    });
}

fn refuse_kind(gvk: &Gvk, root: &Field<'_>, findings: &mut Findings) {
    if let Some(kind) = Kind::in_any_version(gvk) {
        let problem = format!("the version must be one of {}", kind.versions().join(", "));
        return findings.refuse(&root.get("apiVersion"), problem);
    }
    let (kind, group) = (quote(&gvk.kind), &gvk.group);
    let problem = if deletes(gvk) {
        why_none_deletes(gvk)
    } else if gvk.kind.ends_with("Policy") && Kind::ALL.iter().all(|known| known.group() != group) {
        format!("{kind} of {group} is not supported: Portcullis judges only Kubernetes objects")
    } else {
        format!("{group} has no kind of policy {kind}")
    };
    findings.refuse(&root.get("kind"), problem);
}

impl Loader for Kyverno {
    fn owns(&self, gvk: &Gvk) -> bool {
        let prefix = gvk.group.strip_suffix(CLASSIC_GROUP);
        prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
            && !suite::is_for_tests(gvk)
            // A Kyverno's own records.
            && !matches!(gvk.kind.as_str(), "UpdateRequest" | "GenerateRequest")
            && !gvk.kind.ends_with("Report")
    }

    fn resources(&self) -> Vec<Resource> {
        let in_every_version = |kind: Kind| {
            kind.versions().iter().map(move |version| {
                let mut resource = kind.resource();
                resource.gvk.version = (*version).into();
                resource
            })
        };
        Kind::ALL
            .into_iter()
            .flat_map(in_every_version)
            .chain(Resource::table(DELETING_KINDS))
            .collect()
    }

    /// Policies bear on each other only by the room in their namespace, and exceptions never.
    fn rests_on(&self, submitted: &PolicyObject, other: &PolicyObject) -> bool {
        match Kind::of(&submitted.gvk).zip(Kind::of(&other.gvk)) {
            Some((kind, of_other)) if kind.is_policy() && of_other.is_policy() => {
                kind.is_namespaced() && Name::namespace(submitted) == Name::namespace(other)
            }
            kinds => {
                !kinds.is_some_and(|(kind, other)| kind.is_exception() && other.is_exception())
            }
        }
    }

    fn within(&self, all: &[&PolicyObject], namespace: Value<'_>) -> Option<Vec<PolicyObject>> {
        cluster::within(&self.settings, all, namespace)
    }

    fn controller(&self, standings: Vec<Standing>) -> Option<Arc<dyn Controller>> {
        Some(Arc::new(cluster::Upkeep(standings)))
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let (mut all, mut usable) = (Loaded::default(), Vec::new());
        for object in objects {
            // It can still be stored, since Kyverno's cleanup controller may be running.
            if deletes(&object.gvk) && discovery.is_live() {
                let (field, reason) = (FieldPath::of(&["kind"]), why_none_deletes(&object.gvk));
                all.remarks_on(object).obstruct(Obstacle::at(State::Invalid, field, reason));
                continue;
            }
            let Some(kind) = Kind::of(&object.gvk) else {
                all.remark(object, |root, findings| refuse_kind(&object.gvk, root, findings));
                continue;
            };
            if kind == Kind::GlobalContextEntry {
                all.remark(object, lookups::check_global_entry);
            }
            match kind.is_exception().then(|| self.why_not_counted(object)).flatten() {
                Some(obstacle) => all.remarks_on(object).obstruct(obstacle),
                None => usable.push((kind, object)),
            }
        }
        hold_teams_in(&mut usable, &mut all);
        self.hand_to_families(&usable, discovery, &mut all);
        for (_, object) in
            usable.iter().filter(|(kind, _)| kind.is_policy() && kind.is_namespaced())
        {
            all.remark(object, |root, findings| {
                if root.at(&["metadata", "namespace"]).is_blank() {
                    let advice = "it names no namespace, so it is only for the namespace default";
                    findings.advise(&root.get("metadata"), advice);
                }
            });
        }
        if self.settings.suite.is_none() {
            self.fail_closed(objects, usable, discovery, &mut all);
        }
        self.mind_filters(&mut all, discovery);
        for object in objects.iter().filter(|it| !it.identity().name.namespace.is_empty()) {
            all.remarks_on(object).is_teams = true;
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use portcullis_kyverno_common::ResourceFilter;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_namespace_has_only_so_much_room_and_a_deleted_policy_takes_none() {
        let policy = |name: &str, metadata: serde_json::Value| {
            let validate = json!({"message": "a".repeat(100 << 10), "deny": {}});
            let rule = json!({"name": "a", "match": {"resources": {"kinds": ["Secret"]}}, "validate": validate});
            let mut object = json!({"metadata": metadata, "spec": {"rules": [rule]}});
            object["metadata"]["name"] = name.into();
            PolicyObject { gvk: Kind::Policy.resource().gvk, document: Arc::new(object.into()) }
        };
        let made = |day| json!({"namespace": "shop", "creationTimestamp": format!("2026-01-0{day}T00:00:00Z")});
        let mut deleted = made(1);
        deleted["deletionTimestamp"] = "2026-02-01T00:00:00Z".into();
        let objects = [
            policy("a", made(4)),
            policy("b", made(3)),
            policy("c", made(2)),
            policy("d", deleted),
            policy("e", json!({"namespace": "bank"})),
        ];
        let loaded = Kyverno::new(Settings::default()).load(&objects, &Discovery::kubernetes());
        let policies = Vec::from_iter(loaded.rules.iter().map(|rule| &*rule.policy));
        assert_eq!(policies, ["shop/b", "shop/c", "bank/e"]);
        let said = |object: &PolicyObject| {
            loaded.remarks[&object.identity()].problems().next().unwrap().to_string()
        };
        assert!(said(&objects[0]).contains("at most 256 KiB together"));
        assert!(said(&objects[3]).contains("it is deleted"));
    }

    #[test]
    fn a_cluster_sends_nothing_that_the_filters_hide() {
        let rule = |name: &str, kinds: &[&str]| json!({"name": name, "match": {"resources": {"kinds": kinds}}, "validate": {"deny": {}}});
        let rules = [rule("nodes", &["Node", "Node/status"]), rule("both", &["Node", "Secret"])];
        let document =
            Arc::new(json!({"metadata": {"name": "a"}, "spec": {"rules": rules}}).into());
        let objects = [PolicyObject { gvk: Kind::ClusterPolicy.resource().gvk, document }];
        let mut cluster = Discovery::kubernetes();
        let served = Vec::from_iter(cluster.resources().map(|resource| (**resource).clone()));
        cluster.learn(&served, cluster.version());
        let settings =
            Settings { resource_filters: ResourceFilter::standard(), ..Settings::default() };
        let loaded = Kyverno::new(settings).load(&objects, &cluster);
        let targets = loaded.rules.iter().flat_map(|rule| &rule.scope.targets);
        assert_eq!(Vec::from_iter(targets.map(|target| target.subject.name())), ["Secret"]);
        let notices = &loaded.remarks[&objects[0].identity()].notices;
        assert_eq!(
            Vec::from_iter(notices.iter().map(ToString::to_string)),
            ["a:nodes sees no request, since --kyverno-resource-filters leaves out Node"]
        );
    }

    #[test]
    fn what_is_not_run_is_refused_by_name() {
        let loader = Kyverno::new(Settings::default());
        for (api_version, kind, reason) in [
            ("kyverno.io/v2", "CleanupPolicy", "deletes nothing on a schedule"),
            ("policies.kyverno.io/v1", "NamespacedDeletingPolicy", "deletes nothing on a schedule"),
            ("json.kyverno.io/v1alpha1", "ValidatingPolicy", "judges only Kubernetes objects"),
            ("kyverno.io/v3", "ClusterPolicy", "must be one of v1, v2beta1"),
            (
                "kyverno.io/v1",
                "ValidatingPolicy",
                "kyverno.io has no kind of policy \"ValidatingPolicy\"",
            ),
        ] {
            let gvk = Gvk::parse(api_version, kind).unwrap();
            assert!(loader.owns(&gvk), "{gvk}");
            let object =
                PolicyObject { gvk, document: Arc::new(json!({"metadata": {"name": "a"}}).into()) };
            let loaded = loader.load(std::slice::from_ref(&object), &Discovery::default());
            let fault = loaded.remarks[&object.identity()].faults[0].to_string();
            assert!(fault.contains(reason), "{fault}");
        }
    }
}
