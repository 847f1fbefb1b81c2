//! The entries for the rules of teams. A stage has at most two, one for each failure policy, and they send
//! for each namespace only what its own rules need and the cluster's entries do not send.
//!
//! Their match conditions hold a table, whose rows are some namespaces and the requests that they need.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Operation, PolicySet, Rule, Stage};
use portcullis_schema::names::{NAME_LABEL, namespace_is};
use portcullis_schema::{Discovery, Scope};
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use super::SELECTED;
use super::conditions::{Conditions, GROUP, PLURAL, SUBRESOURCE, is_exact};
use super::traffic::{self, CARRIERS, Need, Route, Traffic, admits};

/// How their names begin.
pub(super) const PREFIX: &str = "namespace-rules.";
/// The API server takes 64 conditions of 100,000 characters each, and stores no object of 1.5 MiB.
const MAX_CONDITION_BYTES: usize = 80_000;
const MAX_NAMESPACE_BYTES: usize = 32_000;
const MAX_TABLE_BYTES: usize = 300_000;
const NAMESPACES_IN_ROW: usize = 500;
/// All that the row has of the namespaces for which there is no room. No request has this key.
pub(super) const NO_ROOM: &str = "no room";

/// Requests, each as `group/plural/subresource/OPERATION`.
type Keys = BTreeSet<String>;
/// By namespace.
pub(super) type Table = BTreeMap<String, Keys>;

/// What some rules of a team need, an operation at a time. A kind that is not served has no route, and
/// nothing is converted for a team.
pub(super) fn needs<'r>(
    rules: impl IntoIterator<Item = &'r Rule>,
    policies: &PolicySet,
    stage: Stage,
    discovery: &Discovery,
) -> impl Iterator<Item = (Route, Need)> {
    let mut exact = Traffic::new();
    for (route, need) in traffic::of(rules, policies, stage, discovery) {
        if route.version.is_some() || route.unserved.is_some() || need.scope == Some(Scope::Cluster)
        {
            continue;
        }
        // A selector of namespaces lets all that is in none through, and the conditions would fail on that.
        let need = Need { scope: Some(Scope::Namespaced), ..need };
        if is_exact(&route) {
            need.add_to(&mut exact, route);
            continue;
        }
        for (served, possible) in served(&route, discovery) {
            let mut need = need.clone();
            need.operations.retain(|operation| {
                possible.contains(operation) && !traffic::is_kept(policies, &served, *operation)
            });
            if !need.operations.is_empty() {
                need.add_to(&mut exact, served);
            }
        }
    }
    exact.into_iter().flat_map(|(route, need)| {
        let one = |operation| Need { operations: [operation].into(), ..need.clone() };
        Vec::from_iter(need.operations.iter().map(|each| (route.clone(), one(*each))))
    })
}

/// The routes in a namespace that a wildcard stands for, with the operations that each can have.
fn served(wild: &Route, discovery: &Discovery) -> Vec<(Route, &'static [Operation])> {
    use Operation::{Connect, Create, Delete, Update};
    let mut routes = Vec::new();
    for resource in discovery.resources().filter(|resource| resource.scope == Scope::Namespaced) {
        let (group, plural) = (&*resource.gvk.group, &*resource.plural);
        if !admits(wild.group.as_ref(), group) || !admits(wild.plural.as_ref(), plural) {
            continue;
        }
        // Discovery does not keep the subresources.
        let mut all: Vec<(_, &[_])> = vec![("", &[Create, Delete, Update]), ("scale", &[Update])];
        all.extend((!resource.lacks_status).then_some(("status", &[Update][..])));
        if (group, plural) == ("", "pods") {
            all.extend(["ephemeralcontainers", "resize"].map(|name| (name, &[Update][..])));
        }
        let carriers = CARRIERS.iter().filter(|entry| group.is_empty() && entry.2 == Some(plural));
        all.extend(carriers.map(|entry| (entry.3, &[Connect, Create][..])));
        for (subresource, operations) in all {
            let route = Route::new(Some(group), Some(plural), Some(subresource));
            if wild.overlaps(&route) && !spares(wild, &route) {
                routes.push((route, operations));
            }
        }
    }
    routes
}

/// Whether a wildcard leaves out an exact route that it overlaps.
fn spares(wild: &Route, exact: &Route) -> bool {
    wild.is_wild() && exact.takes_vital()
}

pub(super) fn key(route: &Route, need: &Need) -> String {
    let parts = [&route.group, &route.plural, &route.subresource].into_iter().flatten();
    let operations = need.operations.iter().map(|operation| operation.as_str());
    Vec::from_iter(parts.map(String::as_str).chain(operations)).join("/")
}

/// Whether the cluster's entries send it.
pub(super) fn is_among(common: &Traffic, route: &Route, need: &Need) -> bool {
    let mut all = common.iter().filter(|(own, _)| own.version.is_none() && own.unserved.is_none());
    all.any(|(own, has)| own.overlaps(route) && !spares(own, route) && has.covers(need))
}

/// One of the two entries.
#[derive(Default)]
pub(super) struct Part {
    pub(super) traffic: Traffic,
    table: Table,
}

#[derive(Default)]
pub(super) struct Teams {
    pub(super) closed: Part,
    pub(super) open: Part,
    /// What `closed` takes over from the cluster's entries that fail open, so that a stage costs one call.
    taken: Table,
}

impl Teams {
    /// `common` is what the cluster's entries send.
    pub(super) fn of(
        policies: &PolicySet,
        stage: Stage,
        common: &Traffic,
        discovery: &Discovery,
        is_shadow: bool,
    ) -> Self {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for rule in policies.rules() {
            let is_exempt =
                |name| policies.exempt_namespaces().iter().any(|one| namespace_is(one, name));
            if let Some(namespace) = rule.scope.confinement().filter(|name| !is_exempt(name)) {
                by_namespace.entry(namespace).or_default().push(rule);
            }
        }
        let lacking = |(namespace, rules)| {
            let all = needs(rules, policies, stage, discovery).filter_map(|(route, mut need)| {
                need.fails_closed &= !is_shadow;
                (!is_among(common, &route, &need)).then(|| (key(&route, &need), route, need))
            });
            let all: Vec<_> = all.collect();
            (all.iter().map(|(key, ..)| key.len() + 3).sum::<usize>(), namespace, all)
        };
        let mut all: Vec<(_, &str, _)> = by_namespace.into_iter().map(lacking).collect();
        // If room runs out, it does for those that ask for most.
        all.sort_by_key(|(bytes, ..)| *bytes);
        let (mut teams, mut room, mut rows) = (Self::default(), MAX_TABLE_BYTES, BTreeSet::new());
        for (bytes, namespace, needs) in all.into_iter().filter(|(bytes, ..)| *bytes > 0) {
            let row = Vec::from_iter(needs.iter().map(|(key, _, n)| (key.clone(), n.fails_closed)));
            let cost = namespace.len() + 3 + if rows.contains(&row) { 0 } else { bytes };
            if bytes > MAX_NAMESPACE_BYTES || cost > room {
                teams.open.table.insert(namespace.into(), [NO_ROOM.into()].into());
                continue;
            }
            room -= cost;
            rows.insert(row);
            for (key, route, need) in needs {
                if is_among(common, &route, &Need { fails_closed: false, ..need.clone() }) {
                    teams.taken.entry(namespace.into()).or_default().insert(key.clone());
                }
                let part = if need.fails_closed { &mut teams.closed } else { &mut teams.open };
                part.table.entry(namespace.into()).or_default().insert(key);
                let all = part.traffic.entry(route).or_insert_with(|| need.clone());
                all.operations.extend(need.operations);
            }
        }
        teams
    }

    /// The conditions with which an entry of the cluster leaves requests to that of the teams.
    pub(super) fn yielding(&self) -> impl Iterator<Item = String> {
        let test = test("!");
        portions(&self.taken).map(move |rows| format!("!has(request.namespace) || {rows}{test}"))
    }
}

impl Part {
    pub(super) fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// No other namespace gets as far as its conditions.
    pub(super) fn select(&self, entry: &mut Json, policies: &PolicySet) {
        let names = Vec::from_iter(self.table.keys());
        let inside = json!({"key": NAME_LABEL, "operator": "In", "values": names});
        entry["namespaceSelector"] = json!({"matchExpressions": [inside]});
        let unprotected = format!("!({})", Conditions(policies.exemptions()).protected());
        let all = portions(&self.table).map(|rows| rows + &test("")).chain([unprotected]);
        let named = |(n, text)| json!({"name": format!("{SELECTED}-{n}"), "expression": text});
        entry["matchConditions"] = (1..).zip(all).map(named).collect();
    }
}

/// What follows the rows in a condition.
fn test(negation: &str) -> String {
    let key = [GROUP, PLURAL, SUBRESOURCE, "request.operation"].join(" + '/' + ");
    format!(".all(row, !(request.namespace in row[0]) || {negation}({key} in row[1]))")
}

/// The rows of a table, in lists that each fit into one condition.
fn portions(table: &Table) -> impl Iterator<Item = String> + use<> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    table.iter().for_each(|(namespace, keys)| alike.entry(keys).or_default().push(namespace));
    let mut portions = Vec::<String>::new();
    for (keys, namespaces) in alike {
        for row in namespaces.chunks(NAMESPACES_IN_ROW).map(|some| json!([some, keys]).to_string())
        {
            match portions.last_mut().filter(|rows| rows.len() + row.len() < MAX_CONDITION_BYTES) {
                Some(rows) => *rows += &format!(",{row}"),
                None => portions.push(row),
            }
        }
    }
    portions.into_iter().map(|rows| format!("[{rows}]"))
}

/// The table of a stored entry, as far as its selector takes the namespaces in.
pub(super) fn table_of(entry: Value<'_>) -> Table {
    let terms = entry.at(&["namespaceSelector", "matchExpressions"]).items();
    let selected: Vec<BTreeSet<_>> =
        terms.map(|term| term.get("values").items().map(Value::text).collect()).collect();
    let test = test("");
    let rows = entry.get("matchConditions").items().filter_map(|condition| {
        let rows = condition.get("expression").text().strip_suffix(&test)?;
        serde_json::from_str::<Vec<(Vec<String>, Keys)>>(rows).ok()
    });
    let cells = rows.flatten().flat_map(|(namespaces, keys)| {
        namespaces.into_iter().map(move |namespace| (namespace, keys.clone()))
    });
    cells.filter(|(name, _)| selected.iter().all(|names| names.contains(name.as_str()))).collect()
}
