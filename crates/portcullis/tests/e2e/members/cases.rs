//! Writes that bear on what a member cluster gets. `check` and a real API server both run them.

use serde_json::{Value as Json, json};

use super::objects::*;

const ID: &str = "propagationpolicy.karmada.io/permanent-id";

pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) stored: Vec<Json>,
    pub(crate) is_delete: bool,
    pub(crate) written: Json,
    /// What each line of the denial holds. Without any, the write is allowed.
    pub(crate) denial: Vec<&'static str>,
    pub(crate) warnings: Vec<&'static str>,
}

fn case(name: &'static str, stored: &[&Json], written: &Json) -> Case {
    let with_id = |object: &&Json| match object["kind"].as_str() {
        Some("PropagationPolicy") => {
            with(Json::clone(object), "/metadata/labels", json!({ID: "one"}))
        }
        _ => Json::clone(object),
    };
    let stored = stored.iter().map(with_id).collect();
    Case {
        name,
        stored,
        is_delete: false,
        written: written.clone(),
        denial: vec![],
        warnings: vec![],
    }
}

impl Case {
    fn denies(mut self, line: &'static str) -> Self {
        self.denial.push(line);
        self
    }

    fn warns(mut self, line: &'static str) -> Self {
        self.warnings.push(line);
        self
    }

    fn deleting(self) -> Self {
        Self { is_delete: true, ..self }
    }

    #[track_caller]
    pub(crate) fn assert_met_by(&self, denial: &[String], warnings: &[String]) {
        for (expected, lines) in [(&self.denial, denial), (&self.warnings, warnings)] {
            let is_met = lines.len() == expected.len()
                && lines.iter().zip(expected).all(|(line, part)| line.contains(part));
            assert!(
                is_met,
                "{}: expected {expected:#?}, but got {denial:#?} and {warnings:#?}",
                self.name
            );
        }
    }
}

pub(crate) fn all() -> Vec<Case> {
    [whichever_comes_last(), old_violations(), choice_of_clusters(), bindings(), faulty_overrides()]
        .into_iter()
        .flatten()
        .collect()
}

fn whichever_comes_last() -> Vec<Case> {
    let (till, send) = (till(), sends_to(&["east", "west"]));
    let root = overrides("root", &["west"], &privileged(true));
    let repair = overrides("z-repair", &[], &privileged(false));
    let relabel = json!({"labelsOverrider": [{"operator": "add", "value": {"mark": "x"}}]});
    let relabel = for_the_cluster(overrides("relabel", &[], &relabel));
    let by_label = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "labelSelector": {"matchLabels": {"mark": "x"}}}]);
    let root_if_marked = with(root.clone(), "/spec/resourceSelectors", by_label);
    let root_for_all = with(root.clone(), "/spec/resourceSelectors", Json::Null);
    let moved = json!({"plaintext": [privileged(true)["plaintext"][0], {"operator": "replace", "path": "/metadata/namespace", "value": "kube-system"}]});
    let debug = overrides("debug", &[], &plaintext("add", "/data/debug", "on"));
    let debug = with(
        debug,
        "/spec/resourceSelectors",
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop"}]),
    );
    let with_dependencies = with(send.clone(), "/spec/propagateDeps", true);
    vec![
        case("the workload", &[&send, &root], &till).denies(
            "[privileged] in cluster west, after OverridePolicy shop/root: spec.template.spec.containers[0].securityContext.privileged: ",
        ),
        case("the override", &[&send, &till], &root)
            .denies("[privileged] spec.overrideRules[0].overriders.plaintext[0]: Deployment shop/till in cluster west, after OverridePolicy shop/root: "),
        case("the propagation policy", &[&root, &till], &send).denies("in cluster west, after OverridePolicy shop/root"),
        case("a wider placement", &[&sends_to(&["east"]), &root, &till], &with(send.clone(), "/metadata/labels", json!({ID: "one"}))).denies("in cluster west"),
        case("the cluster's override", &[&send, &till], &for_the_cluster(overrides("mirror", &[], &registry("other.example"))))
            .denies("[registries] spec.overrideRules[0].overriders.imageOverrider[0]: Deployment shop/till in clusters east, west, after ClusterOverridePolicy shop-mirror"),
        case("the cluster's propagation policy", &[&root, &till], &for_the_cluster(send.clone())).denies("in cluster west"),
        case("an override without selectors", &[&send, &till], &root_for_all).denies("[privileged]"),
        case("a harmless override", &[&send, &till], &overrides("mirror", &[], &plaintext("add", "/spec/paused", true))),
        case("an override that a later one repairs", &[&send, &till, &repair], &root),
        case("deleting the repair", &[&send, &till, &root, &repair], &repair).deleting().denies("in cluster west"),
        case("deleting the override", &[&send, &till, &root], &root).deleting(),
        case("a label that the cluster's override adds", &[&send, &till, &root_if_marked], &relabel).denies("[privileged]"),
        case("an override for that label", &[&send, &till, &relabel], &root_if_marked).denies("[privileged]"),
        case("a move to an exempt namespace", &[&send, &till], &overrides("move", &[], &moved)).denies("Deployment kube-system/till").denies("as if it stayed in its namespace"),
        case("a dependency", &[&with_dependencies, &debug], &settings()).denies("[no-debug] in clusters east, west"),
        case("what is no dependency", &[&send, &debug], &settings()),
    ]
}

fn old_violations() -> Vec<Case> {
    let (till, send) = (till(), sends_to(&["east", "west"]));
    let mirror = overrides("mirror", &["west"], &registry("other.example"));
    let paused = with(
        mirror.clone(),
        "/spec/overrideRules/0/overriders/plaintext",
        plaintext("add", "/spec/paused", true)["plaintext"].take(),
    );
    let stored = [&send, &mirror, &till];
    let bad_by_itself =
        with(till.clone(), "/spec/template/spec/containers/0/image", "other.example/till:3");
    let pause = overrides("pause", &[], &plaintext("add", "/spec/paused", true));
    vec![
        case("scaling the workload", &stored, &with(till.clone(), "/spec/replicas", 5))
            .warns("[registries] in cluster west"),
        case("labelling the override", &stored, &with(mirror.clone(), "/metadata/labels/a", "b")),
        case("another edit to the override", &stored, &paused).warns("[registries]"),
        case(
            "another bad image",
            &stored,
            &overrides("mirror", &["west"], &registry("third.example")),
        )
        .denies("third.example"),
        case(
            "one more cluster",
            &stored,
            &overrides("mirror", &["east", "west"], &registry("other.example")),
        )
        .denies("in cluster east,"),
        case("the workload's own is said once", &[&send, &pause], &bad_by_itself)
            .denies("[registries] spec.template"),
        case("the workload's own blocks no override", &[&send, &bad_by_itself], &pause)
            .warns("[registries]"),
    ]
}

fn choice_of_clusters() -> Vec<Case> {
    let (till, root) = (till(), overrides("root", &["west"], &privileged(true)));
    let affinity =
        |affinity: Json| with(sends_to(&[]), "/spec/placement/clusterAffinity", affinity);
    let tier = |tier: &str| affinity(json!({"labelSelector": {"matchLabels": {"tier": tier}}}));
    let fallback = json!({"clusterAffinities": [{"affinityName": "a", "clusterNames": ["east"]}, {"affinityName": "b", "clusterNames": ["west"]}]});
    let rival = with(with(sends_to(&["west"]), "/metadata/name", "weaker"), "/spec/priority", -1);
    let claimed = with(
        till.clone(),
        "/metadata/annotations",
        json!({"propagationpolicy.karmada.io/name": "weaker"}),
    );
    let east = sends_to(&["east"]);
    let gold = with(till.clone(), "/metadata/labels/tier", "gold");
    let divided = |preference: &str| {
        let scheduling =
            json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": preference});
        with(sends_to(&["east", "north", "west"]), "/spec/placement/replicaScheduling", scheduling)
    };
    vec![
        case("a cluster that gets nothing", &[&east, &root], &till),
        case("by labels", &[&tier("core"), &root], &till).denies("in cluster west"),
        case("not by labels", &[&tier("edge"), &root], &till),
        case("excluded", &[&affinity(json!({"exclude": ["west"]})), &root], &till),
        case("a fallback", &[&with(sends_to(&[]), "/spec/placement", fallback), &root], &till)
            .denies("in cluster west"),
        case(
            "a cluster that has yet to join",
            &[&sends_to(&["south"]), &overrides("root", &["south"], &privileged(true))],
            &till,
        )
        .denies("in cluster south"),
        case("a policy that loses", &[&east, &rival, &root], &till),
        case("a claim that the workload brings", &[&east, &rival, &root], &claimed)
            .denies("in cluster west"),
        case("deleting the policy that wins", &[&east, &rival, &root, &till], &east)
            .deleting()
            .denies("in cluster west"),
        case("a share", &[&divided("Weighted")], &gold).denies(
            "[redundant] in clusters east, north, west, with 1 of 3 replicas: needs two replicas",
        ),
        case(
            "a share that is enough",
            &[&divided("Weighted")],
            &with(gold.clone(), "/spec/replicas", 6),
        ),
        case("a share that is not known", &[&divided("Aggregated"), &root], &gold)
            .denies("in cluster west, with all replicas since its share is not known"),
    ]
}

fn bindings() -> Vec<Case> {
    let (till, east) = (till(), sends_to(&["east"]));
    let root = overrides("root", &["west"], &privileged(true));
    let root_for_all = with(root.clone(), "/spec/resourceSelectors", Json::Null);
    let bound = |mut spec: Json| {
        spec["resource"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "till"});
        json!({"apiVersion": "work.karmada.io/v1alpha2", "kind": "ResourceBinding", "metadata": {"name": "till-deployment", "namespace": "shop"}, "spec": spec})
    };
    let to = |cluster: &str| bound(json!({"clusters": [{"name": cluster}]}));
    let west = to("west");
    let waiting = bound(json!({"placement": {"clusterAffinity": {"clusterNames": ["west"]}}}));
    let required = bound(json!({"requiredBy": [{"name": "app", "clusters": [{"name": "west"}]}]}));
    vec![
        case("a binding whose policy is gone", &[&till, &west], &root).denies("in cluster west"),
        case("the cluster's override for it", &[&till, &west], &for_the_cluster(root.clone()))
            .denies("in cluster west"),
        case("one without selectors", &[&till, &west], &root_for_all).denies("in cluster west"),
        case("its workload", &[&root, &west], &till).denies("in cluster west"),
        case(
            "one that fails where a binding is",
            &[&till, &west],
            &overrides("broken", &[], &plaintext("replace", "/spec/nothing", 1)),
        )
        .denies("cannot be applied to Deployment shop/till in cluster west"),
        case("a binding that lags behind", &[&till, &east, &west], &root).denies("cluster west"),
        case("one that is not scheduled", &[&till, &waiting], &root).denies("in cluster west"),
        case("one that another requires", &[&till, &required], &root).denies("in cluster west"),
        case("one for another cluster", &[&till, &to("east")], &root),
    ]
}

fn faulty_overrides() -> Vec<Case> {
    let (till, send) = (till(), sends_to(&["east", "west"]));
    let broken = overrides("broken", &["west"], &plaintext("replace", "/spec/nothing/here", 1));
    let idle =
        json!({"argsOverrider": [{"containerName": "other", "operator": "add", "value": ["-v"]}]});
    let idle = overrides("idle", &[], &idle);
    let pinned = format!("registry.example/till:3@sha256:{}", "a".repeat(64));
    let pinned = with(till.clone(), "/spec/template/spec/containers/0/image", pinned);
    let retag =
        json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "4"}]});
    let disguise =
        |path, value: &str| overrides("disguise", &[], &plaintext("replace", path, value));
    vec![
        case("one that fails", &[&send, &till], &broken)
            .denies("[karmada-members] spec.overrideRules[0].overriders.plaintext[0]: cannot be applied to Deployment shop/till in cluster west: "),
        case("a workload for which one fails", &[&send, &broken], &till)
            .denies("[karmada-members] OverridePolicy shop/broken: spec.overrideRules[0].overriders.plaintext[0]: cannot be applied"),
        case("one that has failed before", &[&send, &broken, &till], &with(till.clone(), "/spec/replicas", 4)).warns("cannot be applied"),
        case("one without effect", &[&send, &till], &idle).warns("argsOverrider[0]: changes nothing"),
        case("a workload on which one has no effect", &[&send, &idle], &till).warns("OverridePolicy shop/idle: "),
        case("a lost digest", &[&send, &pinned], &overrides("retag", &[], &retag)).warns("digest"),
        case("another kind", &[], &disguise("/kind", "DaemonSet")).denies("must leave the object's kind and API group alone"),
        case("another group", &[], &disguise("/apiVersion", "batch/v1")).denies("must leave the object's kind"),
        case("one that waits for a status", &[], &disguise("/status/conditions/0/type", "x")).denies("changes without admission"),
        case("one that waits to be stored", &[], &disguise("/metadata/resourceVersion", "1")).denies("changes without admission"),
        case("one that waits for a finalizer", &[], &disguise("/metadata/finalizers/1", "x")).denies("changes without admission"),
        case("another version", &[], &disguise("/apiVersion", "apps/v1beta2")),
    ]
}
