//! What the LimitRanges of a namespace fill in, and what they refuse.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_value::{Document, FieldPath, Quantity, Value, quote};
use serde_json::Value as Json;

use super::stored::invalid;
use crate::Invalid;
use crate::built_in::edit::{Edit, text};

const CONTAINERS: [(&str, &str); 2] =
    [("containers", "container"), ("initContainers", "init container")];

type Amounts<'a> = BTreeMap<&'a str, Quantity>;

fn of_type<'a>(range: &'a Document, wanted: &str) -> impl Iterator<Item = Value<'a>> {
    let limits = range.root().at(&["spec", "limits"]).items();
    limits.filter(move |limit| limit.get("type").text() == wanted)
}

fn amounts(map: Value<'_>) -> Amounts<'_> {
    map.entries()
        .filter_map(|(name, amount)| Some((name, Quantity::parse(amount.text()).ok()?)))
        .collect()
}

/// Gives the containers of a Pod the requests and limits that they lack.
pub fn apply_limit_ranges(ranges: &[Arc<Document>], pod: &mut Json) {
    for range in ranges {
        let defaults = |key| -> BTreeMap<_, _> {
            of_type(range, "Container").flat_map(|limit| limit.get(key).entries()).collect()
        };
        let parts = [("request", defaults("defaultRequest")), ("limit", defaults("default"))];
        let mut done = Vec::new();
        for (list, noun) in CONTAINERS {
            for container in pod.each(&["spec", list]) {
                for (part, defaults) in &parts {
                    let (key, mut names) = (format!("{part}s"), Vec::new());
                    for (name, amount) in defaults {
                        if container["resources"][&key][name].is_null() {
                            container.set(&["resources", &key, name], amount.to_json());
                            names.push(*name);
                        }
                    }
                    let (names, container) = (names.join(", "), text(&container["name"]));
                    done.extend(
                        (!names.is_empty())
                            .then(|| format!("{names} {part} for {noun} {container}")),
                    );
                }
            }
        }
        if !done.is_empty() {
            let note = format!("LimitRanger plugin set: {}", done.join("; "));
            pod.set(&["metadata", "annotations", "kubernetes.io/limit-ranger"], note);
        }
    }
}

/// What one container, Pod or claim asks for.
struct Usage<'a> {
    noun: &'static str,
    field: FieldPath,
    /// Whether the amounts are written below `field`, and not added up.
    is_written: bool,
    requests: Amounts<'a>,
    /// `None` for a claim, whose request is all that counts.
    limits: Option<Amounts<'a>>,
}

impl Usage<'_> {
    fn check(&self, ranges: &[Arc<Document>], of: &str, found: &mut Vec<Invalid>) {
        for range in ranges {
            let range_name = quote(range.root().at(&["metadata", "name"]).text());
            for (limit, key) in of_type(range, of)
                .flat_map(|limit| ["min", "max", "maxLimitRequestRatio"].map(|key| (limit, key)))
            {
                for (name, bound) in amounts(limit.get(key)) {
                    let Some((part, fault)) = self.fault(key, name, &bound) else { continue };
                    let field = if self.is_written {
                        self.field.key(part).key(name)
                    } else {
                        self.field.clone()
                    };
                    let (noun, bound) = (self.noun, limit.at(&[key, name]).text());
                    let problem = format!(
                        "the LimitRange {range_name} has a {key} of {bound} for the {name} of a {noun}, and {fault}"
                    );
                    found.push(invalid(field, problem));
                }
            }
        }
    }

    fn fault(&self, key: &str, name: &str, bound: &Quantity) -> Option<(&'static str, String)> {
        let request = self.requests.get(name);
        let limit = self.limits.as_ref().and_then(|limits| limits.get(name));
        let beyond = |is_beyond: fn(&Quantity, &Quantity) -> bool| {
            [("limits", "limit", limit), ("requests", "request", request)].into_iter().find_map(
                |(part, word, amount)| {
                    let amount = amount.filter(|amount| is_beyond(amount, bound))?;
                    Some((part, format!("the {word} is {amount}")))
                },
            )
        };
        let is_unset = |amount: Option<&Quantity>| amount.is_none_or(|amount| amount.sign() == 0);
        match key {
            "min" | "max" if request.is_none() && (key == "min" || self.limits.is_none()) => {
                Some(("requests", "it needs a request".into()))
            }
            "max" if limit.is_none() && self.limits.is_some() => {
                Some(("limits", "it needs a limit".into()))
            }
            "min" => beyond(Quantity::lt),
            "max" => beyond(Quantity::gt),
            _ if self.limits.is_none() => None,
            _ if is_unset(request) => Some(("requests", "it needs a request above zero".into())),
            _ if is_unset(limit) => Some(("limits", "it needs a limit above zero".into())),
            _ => {
                let (limit, request) = (limit?, request?);
                let thousandths =
                    |amount: &Quantity| (amount.as_approximate_float() * 1000.0).round();
                let is_over =
                    thousandths(limit) / thousandths(request) * 1000.0 > thousandths(bound);
                is_over
                    .then(|| ("limits", format!("the limit is {limit} for a request of {request}")))
            }
        }
    }
}

pub(super) fn check_pod(ranges: &[Arc<Document>], pod: Value<'_>) -> Vec<Invalid> {
    let (spec, mut found) = (pod.get("spec"), Vec::new());
    if ranges.is_empty() {
        return found;
    }
    for (list, _) in CONTAINERS {
        for (index, container) in spec.get(list).items().enumerate() {
            let [requests, limits] =
                ["requests", "limits"].map(|part| amounts(container.at(&["resources", part])));
            let field = FieldPath::of(&["spec", list]).index(index).key("resources");
            Usage { noun: "container", field, is_written: true, requests, limits: Some(limits) }
                .check(ranges, "Container", &mut found);
        }
    }
    let of_pods = ranges.iter().flat_map(|range| of_type(range, "Pod"));
    let bounds = of_pods.flat_map(|limit| limit.entries().flat_map(|(_, bounds)| bounds.entries()));
    let bounded = Vec::from_iter(bounds.map(|(name, _)| name));
    let [requests, limits] = ["requests", "limits"].map(|part| peak(spec, part, &bounded));
    let field = FieldPath::of(&["spec", "containers"]);
    Usage { noun: "whole Pod", field, is_written: false, requests, limits: Some(limits) }
        .check(ranges, "Pod", &mut found);
    found
}

/// The most that a Pod's containers ask for at one time, unless the Pod says how much it takes.
fn peak<'a>(spec: Value<'a>, part: &str, names: &[&str]) -> Amounts<'a> {
    let with = |mut sum: Amounts<'a>, container: Value<'a>| {
        let all = amounts(container.at(&["resources", part])).into_iter();
        for (name, amount) in all.filter(|(name, _)| names.contains(name)) {
            let total = sum.get(name).and_then(|before| before.plus(&amount).ok());
            sum.insert(name, total.unwrap_or(amount));
        }
        sum
    };
    // A sidecar runs beside every container that starts after it.
    let (mut sidecars, mut moments) = (Amounts::new(), Vec::new());
    for container in spec.get("initContainers").items() {
        moments.push(with(sidecars.clone(), container));
        if container.get("restartPolicy").text() == "Always" {
            sidecars = with(sidecars, container);
        }
    }
    let mut peak = spec.get("containers").items().fold(sidecars, with);
    for (name, amount) in moments.into_iter().flatten() {
        if peak.get(name).is_none_or(|known| *known < amount) {
            peak.insert(name, amount);
        }
    }
    let declared = amounts(spec.at(&["resources", part])).into_iter();
    peak.extend(declared.filter(|(name, _)| matches!(*name, "cpu" | "memory")));
    peak
}

pub(super) fn check_claim(ranges: &[Arc<Document>], claim: Value<'_>) -> Vec<Invalid> {
    let (requests, mut found) = (amounts(claim.at(&["spec", "resources", "requests"])), Vec::new());
    let field = FieldPath::of(&["spec", "resources"]);
    Usage { noun: "claim", field, is_written: true, requests, limits: None }.check(
        ranges,
        "PersistentVolumeClaim",
        &mut found,
    );
    found
}
