//! The clusters that may get an object, and their shares of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{Action, ObjectsOfKind};
use portcullis_value::{Budget, Document, Exhausted, Value};
use serde_json::{Value as Json, json};

use super::bindings;
use super::in_force::InForce;
use crate::clusters::{self, Share};
use crate::{kinds, overriders};

/// The kinds of the core group that follow a workload whose policy has `propagateDeps`.
pub(super) const DEPENDENCIES: [&str; 5] =
    ["ConfigMap", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount"];
/// What an affinity can ask of a cluster besides its name.
const SELECTORS: [&str; 2] = ["fieldSelector", "labelSelector"];

/// One way in which one cluster may get the object.
#[derive(Clone)]
pub(super) struct Target {
    cluster: Arc<Document>,
    /// For a cluster that is known by name at most: the selectors that it is taken to meet.
    assumed: Option<Json>,
    /// Its `replicas` and a Job's `completions`, if they are not those that are written.
    pub(super) share: Option<(i64, Option<i64>)>,
    pub(super) is_share_unknown: bool,
    /// Whether it is what the cluster gets, as far as we can tell.
    pub(super) is_expected: bool,
    /// What it does to the request that an override fails for it.
    pub(super) on_failure: Option<Action>,
}

impl Target {
    /// Empty for any cluster that no policy names.
    pub(super) fn name(&self) -> &str {
        self.cluster.root().at(&["metadata", "name"]).text()
    }

    pub(super) fn is_assumed(&self) -> bool {
        self.assumed.as_ref().is_some_and(|selectors| !selectors.is_null())
    }

    /// What it has in common with itself under other policies.
    pub(super) fn identity(&self) -> (String, String) {
        (self.name().into(), self.assumed.as_ref().map(Json::to_string).unwrap_or_default())
    }

    pub(super) fn is_matched_by(&self, affinity: Value<'_>) -> bool {
        let Some(assumed) = &self.assumed else {
            return clusters::matches(affinity, self.cluster.root());
        };
        let asked = selectors_of(affinity);
        (asked.is_null() || asked == *assumed)
            && clusters::matches(by_names(affinity).root(), self.cluster.root())
    }
}

/// `null` if it has none.
fn selectors_of(affinity: Value<'_>) -> Json {
    let has_terms = |key: &&str| affinity.get(key).entries().any(|(_, terms)| !terms.is_blank());
    match SELECTORS.iter().any(has_terms) {
        true => SELECTORS.map(|key| affinity.get(key).to_json()).into(),
        false => Json::Null,
    }
}

/// An affinity or a placement that asks for nothing but names.
fn by_names(value: Value<'_>) -> Document {
    fn strip(json: &mut Json) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(strip),
            Json::Object(map) => {
                map.retain(|key, _| {
                    !SELECTORS.contains(&key.as_str()) && key != "spreadConstraints"
                });
                map.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let mut json = value.to_json();
    strip(&mut json);
    json.into()
}

fn collect_names<'a>(value: Value<'a>, names: &mut BTreeSet<&'a str>) {
    names.extend(value.get("clusterNames").items().map(Value::text));
    value
        .items()
        .chain(value.entries().map(|(_, inner)| inner))
        .for_each(|v| collect_names(v, names));
}

/// The placements that may send an object, each with whether it surely does.
fn placements<'p>(object: Value<'_>, policies: &'p InForce<'_>) -> Vec<(Value<'p>, bool)> {
    let placement = |policy: Value<'p>| policy.at(&["spec", "placement"]);
    let mut all =
        Vec::from_iter(policies.claiming(object).into_iter().map(|p| (placement(p), true)));
    let metadata = object.get("metadata");
    match (object.get("apiVersion").text(), object.get("kind").text()) {
        ("v1", "Namespace") => {
            let name = metadata.get("name").text();
            let opts_out = metadata.at(&["labels", "namespace.karmada.io/skip-auto-propagation"]);
            let stays =
                kinds::is_reserved(name) || name.starts_with("kube-") || opts_out.text() == "true";
            all.extend((!stays).then_some((Value::null(), true)));
        }
        ("v1", kind) if DEPENDENCIES.contains(&kind) => {
            all.extend(policies.placements_of_dependencies().map(|placement| (placement, false)));
        }
        _ => {}
    }
    all
}

/// A cluster that is not known may join at any time, with any labels, and nothing is judged then. So
/// there is a stand-in for each that a policy names, and one for all others if none is known.
pub(super) fn of(
    object: Value<'_>,
    binding: Value<'_>,
    policies: &InForce<'_>,
    overriding: &[Value<'_>],
    known: &ObjectsOfKind,
    budget: &Budget,
) -> Result<Vec<Target>, Exhausted> {
    let bound = bindings::placements(binding, object);
    let mut placements = placements(object, policies);
    let by_policies = placements.len();
    placements.extend(bound.iter().map(|placement| (placement.root(), false)));
    let affinities = overriding.iter().flat_map(|policy| overriders::rules(*policy));
    let affinities = Vec::from_iter(affinities.map(|(affinity, _)| *affinity));
    let mut assumptions = vec![Json::Null];
    for selectors in affinities.iter().map(|affinity| selectors_of(*affinity)) {
        budget.charge(assumptions.len())?;
        assumptions.extend((!assumptions.contains(&selectors)).then_some(selectors));
    }
    let is_any_known = known.iter().next().is_some();
    let mut targets = Vec::new();
    for (index, (placement, is_sure)) in placements.into_iter().enumerate() {
        let earlier = targets.len();
        let mut names = BTreeSet::from_iter((!is_any_known).then_some(""));
        affinities.iter().chain([&placement]).for_each(|value| collect_names(*value, &mut names));
        budget.charge((known.iter().count() + names.len()) * (1 + placement.json_size() / 64))?;
        known.iter().for_each(|(cluster, _)| _ = names.remove(cluster.name.as_str()));
        let open = by_names(placement);
        let stand_ins =
            names.iter().map(|name| Arc::new(Document::from(json!({"metadata": {"name": name}}))));
        let stand_ins =
            Vec::from_iter(stand_ins.filter(|c| clusters::may_choose(open.root(), c.root())));
        let chosen = known.iter().map(|(_, cluster)| cluster.clone());
        let chosen = Vec::from_iter(chosen.filter(|c| clusters::may_choose(placement, c.root())));
        // Without Clusters, a placement that only lists names says all that there is to know.
        let are_names_enough = !is_any_known
            && open.root() == placement
            && stand_ins.iter().all(|c| c.root().at(&["metadata", "name"]).text() != "");
        let target = |cluster: &Arc<Document>, is_sure_of_cluster: bool| Target {
            cluster: cluster.clone(),
            assumed: None,
            share: None,
            is_share_unknown: false,
            is_expected: is_sure && is_sure_of_cluster,
            on_failure: (is_sure || index >= by_policies).then_some(if is_sure_of_cluster {
                Action::Deny
            } else {
                Action::Warn
            }),
        };
        let chosen = chosen.iter().map(|cluster| target(cluster, true)).collect();
        targets.extend(with_shares(chosen, placement, object, true));
        let stand_ins = stand_ins.iter().map(|cluster| target(cluster, !is_any_known)).collect();
        for stand_in in with_shares(stand_ins, placement, object, are_names_enough) {
            budget.allocate(assumptions.len() * size_of::<Target>())?;
            targets.extend(assumptions.iter().map(|selectors| {
                let mut target = Target { assumed: Some(selectors.clone()), ..stand_in.clone() };
                if target.is_assumed() {
                    target.is_expected = false;
                    target.on_failure = target.on_failure.map(|_| Action::Warn);
                }
                target
            }));
        }
        // A binding only adds the clusters that no policy accounts for.
        if index >= by_policies {
            let mut added = targets.split_off(earlier);
            let names = BTreeSet::from_iter(targets.iter().map(Target::name));
            added.retain(|target| !names.contains(target.name()));
            targets.append(&mut added);
        }
    }
    Ok(targets)
}

/// A cluster whose share depends on the workload's uid comes twice. One whose share is unknown, or none
/// until the workload is scaled, gets all replicas.
fn with_shares(
    targets: Vec<Target>,
    placement: Value<'_>,
    object: Value<'_>,
    are_all: bool,
) -> Vec<Target> {
    let Some(replicas) = clusters::replicas_of(object) else { return targets };
    let chosen = Vec::from_iter(targets.iter().map(|target| target.cluster.root()));
    let completions =
        object.at(&["spec", "completions"]).as_int().filter(|_| object.get("kind").text() == "Job");
    let completions =
        completions.map(|all| clusters::completions(placement, &chosen, replicas, all));
    let mut shared = Vec::new();
    for (index, share) in clusters::shares(placement, &chosen, replicas).into_iter().enumerate() {
        let target = targets[index].clone();
        let counts = match share {
            Share::All => vec![replicas],
            Share::Of(counts) if are_all => counts,
            Share::Of(_) | Share::Unknown => {
                shared.push(Target { is_share_unknown: true, ..target });
                continue;
            }
        };
        let completions = match completions.as_ref().map(|all| &all[index]) {
            Some(Share::Of(counts)) => &counts[..],
            _ => &[],
        };
        for tie in 0..counts.len().max(completions.len()) {
            let pick = |counts: &[i64]| counts.get(tie).or(counts.last()).copied();
            let count = pick(&counts).filter(|count| *count > 0 || replicas == 0);
            let is_expected = target.is_expected && tie == 0 && count.is_some();
            shared.push(Target {
                share: count.map(|count| (count, pick(completions))),
                is_expected,
                ..target.clone()
            });
        }
    }
    shared
}
