//! Which clusters a placement can choose, and how many replicas each gets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use portcullis_admission::labels::LabelSelector;
use portcullis_schema::names::{check_label_key, check_label_value};
use portcullis_value::Value;
use serde_json::Value as Json;

/// Whether a `targetCluster` or a `clusterAffinity` takes a cluster. A missing one takes all, and one
/// with a malformed selector none.
pub(crate) fn matches(affinity: Value<'_>, cluster: Value<'_>) -> bool {
    let lists = |key| affinity.get(key).items().any(|listed| listed.text() == name(cluster));
    let mut on_fields = affinity.at(&["fieldSelector", "matchExpressions"]).items();
    !lists("exclude")
        && (lists("clusterNames") || !affinity.get("clusterNames").has_items())
        && LabelSelector::read(affinity.get("labelSelector")).is_some_and(|s| s.selects(cluster))
        && on_fields.all(|expression| meets(expression, cluster))
}

fn name(cluster: Value<'_>) -> &str {
    cluster.at(&["metadata", "name"]).text()
}

/// What a cluster has for `provider`, `region` or `zone`.
fn property<'a>(cluster: Value<'a>, key: &str) -> Vec<&'a str> {
    let spec = cluster.get("spec");
    match key {
        "zone" if spec.get("zones").has_items() => {
            spec.get("zones").items().map(Value::text).collect()
        }
        // Karmada's API server moves the deprecated `zone` into `zones`.
        "provider" | "region" | "zone" if !spec.get(key).is_blank() => vec![spec.get(key).text()],
        _ => Vec::new(),
    }
}

fn meets(expression: Value<'_>, cluster: Value<'_>) -> bool {
    let (key, operator) = (expression.get("key").text(), expression.get("operator").text());
    let values: Vec<_> = expression.get("values").items().map(Value::text).collect();
    let has = property(cluster, key);
    // The other fields are matched as labels are, so their expressions must be as well formed.
    let is_well_formed = key == "zone"
        || (check_label_key(key).is_ok()
            && values.iter().all(|value| check_label_value(value).is_ok())
            && values.is_empty() == matches!(operator, "Exists" | "DoesNotExist"));
    let order = || match (&has[..], &values[..]) {
        ([has], [value]) => Some(has.parse::<i64>().ok()?.cmp(&value.parse().ok()?)),
        _ => None,
    };
    is_well_formed
        && match operator {
            "In" | "NotIn" => has.iter().any(|has| values.contains(has)) == (operator == "In"),
            "Exists" | "DoesNotExist" => has.is_empty() != (operator == "Exists"),
            "Gt" if key != "zone" => order().is_some_and(|order| order.is_gt()),
            "Lt" if key != "zone" => order().is_some_and(|order| order.is_lt()),
            _ => false,
        }
}

/// Whether the scheduler could ever choose a cluster. Taints and capacity change, so they do not count.
pub(crate) fn may_choose(placement: Value<'_>, cluster: Value<'_>) -> bool {
    let (only, terms) = (placement.get("clusterAffinity"), placement.get("clusterAffinities"));
    let is_wanted = if only.is_map() || !terms.has_items() {
        matches(only, cluster)
    } else {
        let overflows = terms.items().flat_map(|term| term.get("overflowAffinities").items());
        terms.items().chain(overflows).any(|affinity| matches(affinity, cluster))
    };
    let spread = placement.get("spreadConstraints").items();
    is_wanted
        && spread
            .map(|constraint| constraint.get("spreadByField").text())
            .filter(|field| matches!(*field, "provider" | "region" | "zone"))
            .all(|field| !property(cluster, field).is_empty())
}

/// How many of a workload's replicas one cluster gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Share {
    All,
    /// One count, or two where a tie depends on the workload's uid: first for the names in ascending
    /// order. At 0 the cluster gets no object, until the workload is scaled.
    Of(Vec<i64>),
    /// It depends on the clusters' capacity.
    Unknown,
}

/// The share of each of `chosen`, if all of them are fit to take the workload.
pub(crate) fn shares(placement: Value<'_>, chosen: &[Value<'_>], replicas: i64) -> Vec<Share> {
    divide(placement, chosen, |weights, order| webster(weights, order, replicas))
}

/// The share of a Job's `completions`, which follows that of its replicas. Where both have two
/// counts, the first go together and the second do.
pub(crate) fn completions(
    placement: Value<'_>,
    chosen: &[Value<'_>],
    replicas: i64,
    completions: i64,
) -> Vec<Share> {
    if replicas <= 0 {
        return vec![Share::All; chosen.len()];
    }
    divide(placement, chosen, |weights, order| {
        webster(&webster(weights, order, replicas), order, completions)
    })
}

/// `count` gets the clusters' weights, and their ranks in a tie.
fn divide(
    placement: Value<'_>,
    chosen: &[Value<'_>],
    count: impl Fn(&[i64], &[usize]) -> Vec<i64>,
) -> Vec<Share> {
    let scheduling = placement.get("replicaScheduling");
    if !scheduling.is_map() || scheduling.get("replicaSchedulingType").text() == "Duplicated" {
        return vec![Share::All; chosen.len()];
    }
    if chosen.len() > 1 && !is_static(placement) {
        return vec![Share::Unknown; chosen.len()];
    }
    let listed = scheduling.at(&["weightPreference", "staticWeightList"]).items();
    let weight = |cluster: &Value<'_>| {
        let matching = listed.clone().filter(|entry| matches(entry.get("targetCluster"), *cluster));
        matching.filter_map(|entry| entry.get("weight").as_int()).fold(0, i64::max)
    };
    let mut weights: Vec<_> = chosen.iter().map(weight).collect();
    if weights.iter().all(|weight| *weight == 0) {
        weights.fill(1);
    }
    let mut names: Vec<_> = chosen.iter().map(|cluster| name(*cluster)).collect();
    names.sort_unstable();
    let rank = |cluster: &Value<'_>| names.partition_point(|other| *other < name(*cluster));
    let ascending: Vec<_> = chosen.iter().map(rank).collect();
    let descending: Vec<_> = ascending.iter().map(|rank| names.len() - rank).collect();
    let counts = count(&weights, &ascending).into_iter().zip(count(&weights, &descending));
    counts.map(|(a, b)| Share::Of(if a == b { vec![a] } else { vec![a, b] })).collect()
}

/// Whether every cluster that may be chosen is, and weights alone divide the replicas.
fn is_static(placement: Value<'_>) -> bool {
    let scheduling = placement.get("replicaScheduling");
    let (weights, terms) = (scheduling.get("weightPreference"), placement.get("clusterAffinities"));
    let ignores_spread = !weights.is_map() || weights.get("staticWeightList").has_items();
    matches!(scheduling.get("replicaDivisionPreference").text(), "" | "Weighted")
        && weights.get("dynamicWeight").is_blank()
        && (ignores_spread || !placement.get("spreadConstraints").has_items())
        && terms.items().len() <= 1
        && !terms.items().any(|term| term.get("overflowAffinities").has_items())
}

/// Webster's method: each next seat goes to the greatest `weight / (2 × seats + 1)`, in a tie to the
/// one with fewer seats, and then to the lower rank.
fn webster(weights: &[i64], ranks: &[usize], total: i64) -> Vec<i64> {
    let total = total.clamp(0, i32::MAX.into());
    let sum: i128 = weights.iter().copied().map(i128::from).sum();
    if sum == 0 {
        return vec![0; weights.len()];
    }
    // Everyone is sure of their whole part of a slightly smaller total, which leaves few to hand out.
    let sure = (i128::from(total) - weights.len() as i128).max(0);
    let part = |weight: &i64| i64::try_from(i128::from(*weight) * sure / sum).unwrap_or(0);
    let mut seats: Vec<_> = weights.iter().map(part).collect();
    let claim = |index: usize, seats: i64| {
        // Floats that are not negative sort as their bits do.
        let quotient = weights[index] as f64 / (2 * seats + 1) as f64;
        (quotient.to_bits(), Reverse((seats, ranks[index])), index)
    };
    let mut claims: BinaryHeap<_> = (0..seats.len()).map(|i| claim(i, seats[i])).collect();
    for _ in seats.iter().sum::<i64>()..total {
        let Some((_, _, index)) = claims.pop() else { break };
        seats[index] += 1;
        claims.push(claim(index, seats[index]));
    }
    seats
}

/// The field of `spec` that Karmada's built-in rule revises.
fn replicas_field(api_version: &str, kind: &str) -> Option<&'static str> {
    match (api_version, kind) {
        ("apps/v1", "Deployment" | "ReplicaSet" | "StatefulSet") => Some("replicas"),
        ("batch/v1", "Job") => Some("parallelism"),
        _ => None,
    }
}

/// The replicas that Karmada's built-in rule schedules. A Job has no more than its `completions`, so
/// even a share of all can revise it.
pub(crate) fn replicas_of(object: Value<'_>) -> Option<i64> {
    let (spec, kind) = (object.get("spec"), object.get("kind").text());
    let replicas = spec.get(replicas_field(object.get("apiVersion").text(), kind)?).as_int()?;
    let completions = spec.get("completions").as_int().filter(|_| kind == "Job");
    Some(completions.map_or(replicas, |completions| completions.min(replicas)))
}

/// Gives a workload its share, by the built-in rule.
pub(crate) fn revise_replicas(object: &mut Json, share: i64) {
    let text = |key| object[key].as_str().unwrap_or("");
    if let Some(field) = replicas_field(text("apiVersion"), text("kind"))
        && let Some(count) = object.get_mut("spec").and_then(|spec| spec.get_mut(field))
        && count.is_i64()
    {
        *count = share.into();
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    fn clusters() -> Document {
        Document::from(json!([
            {"metadata": {"name": "b", "labels": {"env": "prod"}}, "spec": {"region": "eu", "zones": ["x", "y"]}},
            {"metadata": {"name": "a"}, "spec": {"zone": "y"}},
            {"metadata": {"name": "c"}},
        ]))
    }

    fn taken(test: fn(Value<'_>, Value<'_>) -> bool, given: &Json) -> String {
        let given = Document::from(given);
        clusters().root().items().filter(|cluster| test(given.root(), *cluster)).map(name).collect()
    }

    #[test]
    fn affinities() {
        let field = |key, operator, value| {
            let expression = json!({"key": key, "operator": operator, "values": [value]});
            json!({"fieldSelector": {"matchExpressions": [expression]}})
        };
        for (affinity, expected) in [
            (json!(null), "bac"),
            (json!({"clusterNames": ["a", "b"], "exclude": ["b"]}), "a"),
            (json!({"labelSelector": {"matchLabels": {"env": "prod"}}}), "b"),
            (
                json!({"labelSelector": {"matchExpressions": [{"key": "a", "operator": "NotIn"}]}}),
                "",
            ),
            (field("zone", "In", "y"), "ba"),
            (field("zone", "NotIn", "x"), "ac"),
            (field("region", "NotIn", "eu"), "ac"),
            (field("region", "NotIn", "no label value"), ""),
        ] {
            assert_eq!(taken(matches, &affinity), expected, "{affinity}");
        }
    }

    #[test]
    fn every_fallback_may_be_chosen() {
        let only = |name| json!({"clusterNames": [name]});
        for (placement, expected) in [
            (json!({}), "bac"),
            (json!({"clusterAffinity": only("a")}), "a"),
            (json!({"clusterAffinities": [only("a"), only("c")]}), "ac"),
            (
                json!({"clusterAffinities": [{"clusterNames": ["a"], "overflowAffinities": [only("b")]}]}),
                "ba",
            ),
            (
                json!({"spreadConstraints": [{"spreadByField": "region"}, {"spreadByField": "cluster"}]}),
                "b",
            ),
        ] {
            assert_eq!(taken(may_choose, &placement), expected, "{placement}");
        }
    }

    #[test]
    fn shares_of_replicas_and_completions() {
        let clusters = clusters();
        let chosen: Vec<_> = clusters.root().items().collect();
        let placed = |scheduling: Json| Document::from(json!({"replicaScheduling": scheduling}));
        let said =
            |scheduling, count| format!("{:?}", shares(placed(scheduling).root(), &chosen, count));
        assert_eq!(said(json!(null), 4), "[All, All, All]");
        assert_eq!(
            said(json!({"replicaDivisionPreference": "Aggregated"}), 4),
            "[Unknown, Unknown, Unknown]"
        );
        assert_eq!(said(json!({}), 4), "[Of([1]), Of([2, 1]), Of([1, 2])]");
        let weight =
            |name, weight| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight});
        let weighted = json!({"weightPreference": {"staticWeightList": [weight("a", 3), weight("a", 2), weight("b", 1)]}});
        assert_eq!(said(weighted.clone(), 2), "[Of([1]), Of([1]), Of([0])]");
        assert_eq!(
            said(weighted.clone(), 2_000_000_000),
            "[Of([500000000]), Of([1500000000]), Of([0])]"
        );
        let completions = completions(placed(weighted).root(), &chosen, 2, 8);
        assert_eq!(format!("{completions:?}"), "[Of([4]), Of([4]), Of([0])]");
    }

    #[test]
    fn a_job_runs_no_more_than_its_completions() {
        let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "spec": {"parallelism": 5, "completions": 3}});
        assert_eq!(replicas_of(Document::from(&job).root()), Some(3));
        revise_replicas(&mut job, 2);
        assert_eq!(job["spec"], json!({"parallelism": 2, "completions": 3}));
    }
}
