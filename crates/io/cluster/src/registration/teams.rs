//! The entries for the rules of teams. A stage has at most two, one for each failure policy, and they send
//! for each namespace only what its own rules need and the cluster's entries do not send.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Operation, PolicySet, Rule, Stage};
use portcullis_schema::names::{NAME_LABEL, namespace_is};
use portcullis_schema::{Discovery, Scope};
use serde_json::{Value as Json, json};

use super::SELECTED;
use super::conditions::{Conditions, is_exact};
use super::table::{Keys, MAX_ROW_BYTES, Table, key, keys, portions, size, test};
use super::traffic::{self, CARRIERS, Need, Route, Traffic, admits};

/// How their names begin.
pub(super) const PREFIX: &str = "namespace-rules.";
/// The API server stores no object of 1.5 MiB.
const MAX_TABLE_BYTES: usize = 300_000;
/// For the `rules` that only namespaces with too many requests for a row need.
const MAX_RULES_BYTES: usize = 500_000;
/// What one of those takes besides its names.
const RULE_BYTES: usize = 110;
/// All that the row has of the namespaces for which there is no room. No request has this key.
pub(super) const NO_ROOM: &str = "no room";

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
    /// In place of a row of `table`, the requests of `traffic` that are not to be sent.
    unwanted: Table,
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
        let (mut room_for_rules, mut large) = (MAX_RULES_BYTES, Vec::new());
        for (bytes, namespace, needs) in all.into_iter().filter(|(bytes, ..)| *bytes > 0) {
            let is_taken = |(_, route, need): &&(String, Route, Need)| {
                is_among(common, route, &Need { fails_closed: false, ..need.clone() })
            };
            let taken: Keys = needs.iter().filter(is_taken).map(|(key, ..)| key.clone()).collect();
            let (listed, for_rules) = match bytes {
                ..=MAX_ROW_BYTES => (bytes, 0),
                _ => (size(&taken), teams.size_of_new_rules(&needs)),
            };
            let row = Vec::from_iter(needs.iter().map(|(key, _, n)| (key.clone(), n.fails_closed)));
            let cost = namespace.len() + 3 + if rows.contains(&row) { 0 } else { listed };
            if cost > room || for_rules > room_for_rules {
                teams.refuse(namespace);
                continue;
            }
            (room, room_for_rules) = (room - cost, room_for_rules - for_rules);
            rows.insert(row);
            large.extend((bytes > MAX_ROW_BYTES).then_some(namespace));
            teams.taken.extend((!taken.is_empty()).then(|| (namespace.into(), taken)));
            for (key, route, need) in needs {
                let part = if need.fails_closed { &mut teams.closed } else { &mut teams.open };
                part.table.entry(namespace.into()).or_default().insert(key);
                let all = part.traffic.entry(route).or_insert_with(|| need.clone());
                all.operations.extend(need.operations);
            }
        }
        teams.invert(&large, room);
        teams
    }

    fn size_of_new_rules(&self, needs: &[(String, Route, Need)]) -> usize {
        let new = needs.iter().filter(|(_, route, need)| {
            let part = if need.fails_closed { &self.closed } else { &self.open };
            !part.traffic.contains_key(route)
        });
        let sizes: BTreeMap<_, _> =
            new.map(|(key, route, need)| ((route, need.fails_closed), key.len())).collect();
        sizes.values().map(|names| names + RULE_BYTES).sum()
    }

    /// Turns the rows of namespaces that need too many requests into lists of what they do not need.
    fn invert(&mut self, namespaces: &[&str], mut room: usize) {
        let (mut rows, mut refused) = (BTreeSet::new(), Vec::new());
        for part in [&mut self.closed, &mut self.open] {
            let all: Keys =
                part.traffic.iter().flat_map(|(route, need)| keys(route, need)).collect();
            for namespace in namespaces {
                let Some(wanted) = part.table.remove(*namespace) else { continue };
                let (table, row) = match size(&wanted) {
                    ..=MAX_ROW_BYTES => (&mut part.table, wanted),
                    // No request has the empty key, which keeps the row from being empty.
                    _ => (&mut part.unwanted, &(&all - &wanted) | &Keys::from([String::new()])),
                };
                let cost = if rows.contains(&row) { 0 } else { size(&row) };
                if cost > room {
                    refused.push(*namespace);
                    continue;
                }
                room -= cost;
                rows.insert(row.clone());
                table.insert((*namespace).into(), row);
            }
        }
        refused.into_iter().for_each(|namespace| self.refuse(namespace));
    }

    fn refuse(&mut self, namespace: &str) {
        let Self { closed, open, taken } = self;
        for table in [&mut closed.table, &mut closed.unwanted, &mut open.unwanted, taken] {
            table.remove(namespace);
        }
        open.table.insert(namespace.into(), [NO_ROOM.into()].into());
    }

    /// The conditions with which an entry of the cluster leaves requests to that of the teams.
    pub(super) fn yielding(&self) -> impl Iterator<Item = String> {
        let test = test("!");
        portions(&self.taken).map(move |rows| format!("!has(request.namespace) || {rows}{test}"))
    }
}

impl Part {
    pub(super) fn is_empty(&self) -> bool {
        self.table.is_empty() && self.unwanted.is_empty()
    }

    /// No other namespace gets as far as its conditions.
    pub(super) fn select(&self, entry: &mut Json, policies: &PolicySet) {
        let names = BTreeSet::from_iter(self.table.keys().chain(self.unwanted.keys()));
        let inside = json!({"key": NAME_LABEL, "operator": "In", "values": names});
        entry["namespaceSelector"] = json!({"matchExpressions": [inside]});
        let unprotected = format!("!({})", Conditions(policies.exemptions()).protected());
        let wanted = portions(&self.table).map(|rows| rows + &test(""));
        let unwanted = portions(&self.unwanted).map(|rows| rows + &test("!"));
        let all = wanted.chain(unwanted).chain([unprotected]);
        let named = |(n, text)| json!({"name": format!("{SELECTED}-{n}"), "expression": text});
        entry["matchConditions"] = (1..).zip(all).map(named).collect();
    }
}
