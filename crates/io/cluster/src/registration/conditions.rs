//! Match conditions, for what a webhook's `rules` cannot say: "everything but". The API server
//! evaluates them, so they hold while we are down.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{
    Exemptions, INSTALLED_PREFIXES, INSTALLED_ROLES, OWN_GROUP, Operation, RBAC_GROUP,
    VITAL_CORE_RESOURCES, VITAL_GROUPS,
};
use portcullis_schema::names::namespace_is;
use serde_json::json;

use super::traffic::{Need, Route, Traffic, admits};

pub(super) const GROUP: &str = "request.resource.group";
pub(super) const PLURAL: &str = "request.resource.resource";
pub(super) const SUBRESOURCE: &str = "(has(request.subResource) ? request.subResource : '')";

/// The API server takes 64 conditions of 100,000 characters each. This is for the names in one.
pub(super) const MAX_NAMES_BYTES: usize = 50_000;

type Entry<'t> = (&'t Route, &'t Need);

/// What has to be taken out of a route.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Nothing,
    /// The requests that manage policies, and our own state.
    Protected,
    /// Those, and what a wildcard leaves out.
    ProtectedAndVital,
}

pub(super) struct Conditions<'a>(pub(super) &'a Exemptions);

impl Conditions<'_> {
    /// What narrows an entry to its own requests, and keeps out those of an earlier entry.
    pub(super) fn narrowing(&self, traffic: &Traffic, earlier: &Traffic) -> Vec<String> {
        let cuts: Vec<_> = traffic.iter().map(|entry| (entry, self.cut(entry))).collect();
        // The entry's rules have matched already, so only the few routes that take such a request back
        // have to be named.
        let unless = |kept: String, cut: Cut, takes_back: &dyn Fn(Entry<'_>) -> bool| {
            let back =
                cuts.iter().filter(|(entry, entry_cut)| *entry_cut < cut && takes_back(*entry));
            let back: Vec<_> = back.map(|(entry, _)| *entry).collect();
            cuts.iter()
                .any(|(_, entry_cut)| *entry_cut >= cut)
                .then(|| format!("!({kept}) || {}", any_of(&back)))
        };
        let protected =
            unless(self.protected(), Cut::Protected, &|route| self.takes_protected(route));
        let vital = unless(vital(), Cut::ProtectedAndVital, &|(route, _)| route.takes_vital());

        let (exact, wild): (Vec<_>, Vec<_>) = traffic.keys().partition(|route| is_exact(route));
        let overlaps = |route: &Route| {
            let rivals = wild.iter().chain(if is_exact(route) { &[] } else { &exact[..] });
            rivals.into_iter().any(|rival| rival.overlaps(route))
        };
        let shared = in_portions(earlier.iter().filter(|(route, _)| overlaps(route)));
        let yields = shared.iter().map(|portion| format!("!({})", self.selects(portion)));
        protected.into_iter().chain(vital).chain(yields).collect()
    }

    /// What keeps out the requests that are in the version of their route already.
    pub(super) fn unconverted(traffic: &Traffic) -> Vec<String> {
        let sent =
            ["group", "resource", "version"].map(|key| format!("request.requestResource.{key}"));
        let outside = |portion: Vec<Entry<'_>>| {
            let name =
                |(route, _): &Entry<'_>| joined([&route.group, &route.plural, &route.version]);
            let names: BTreeSet<_> = portion.iter().map(name).collect();
            format!("!({} in {})", sent.join(" + '/' + "), json!(names))
        };
        in_portions(traffic.iter()).into_iter().map(outside).collect()
    }

    /// The exemptions that a namespace selector cannot express.
    pub(super) fn not_exempt(&self) -> Option<String> {
        let prefixes: Vec<_> =
            self.0.namespaces.iter().filter_map(|n| n.strip_suffix('*')).collect();
        (!prefixes.is_empty()).then(|| {
            format!(
                "!has(request.namespace) || !{}.exists(prefix, request.namespace.startsWith(prefix))",
                json!(prefixes)
            )
        })
    }

    /// Whether the request is in an exempt namespace.
    pub(super) fn exempt(&self) -> String {
        let all = self.0.namespaces.iter();
        let prefixes: Vec<_> = all.clone().filter_map(|name| name.strip_suffix('*')).collect();
        let names: Vec<_> = all.filter(|name| !name.ends_with('*')).collect();
        format!(
            "has(request.namespace) && (request.namespace in {} \
             || {}.exists(prefix, request.namespace.startsWith(prefix)))",
            json!(names),
            json!(prefixes)
        )
    }

    fn cut(&self, (route, need): Entry<'_>) -> Cut {
        let takes = |group, plural| {
            admits(route.group.as_ref(), group) && admits(route.plural.as_ref(), plural)
        };
        let takes_state = takes("coordination.k8s.io", "leases") || takes("", "secrets");
        let is_home_guarded = self.guarded_home().is_some();
        let takes_uninstall = need.operations.contains(&Operation::Delete)
            && (is_home_guarded || admits(route.group.as_ref(), RBAC_GROUP));
        if route.is_wild() {
            Cut::ProtectedAndVital
        } else if route.group.is_none() || (takes_state && is_home_guarded) || takes_uninstall {
            Cut::Protected
        } else {
            Cut::Nothing
        }
    }

    /// Our namespace, unless all of it is exempt.
    fn guarded_home(&self) -> Option<&String> {
        let is_exempt =
            |home: &str| self.0.namespaces.iter().any(|pattern| namespace_is(pattern, home));
        self.0.own_namespace.as_ref().filter(|home| !is_exempt(home))
    }

    fn takes_protected(&self, (route, need): Entry<'_>) -> bool {
        let keeps_policy = need.operations.contains(&Operation::Delete)
            || admits(route.subresource.as_ref(), "status");
        let is_kept = |group: &String| {
            group == OWN_GROUP || (keeps_policy && self.0.policy_groups.contains(group))
        };
        route.group.as_ref().is_some_and(is_kept)
    }

    fn selects(&self, entries: &[Entry<'_>]) -> String {
        let mut by_cut = BTreeMap::<_, Vec<_>>::new();
        entries.iter().for_each(|entry| by_cut.entry(self.cut(*entry)).or_default().push(*entry));
        let parts = by_cut.into_iter().map(|(cut, entries)| {
            let any = any_of(&entries);
            match cut {
                Cut::Nothing => any,
                Cut::Protected => format!("({any}) && !({})", self.protected()),
                Cut::ProtectedAndVital => {
                    format!("({any}) && !({} || {})", self.protected(), vital())
                }
            }
        });
        parts.collect::<Vec<_>>().join(" || ")
    }

    /// No more than the core keeps from users' rules.
    pub(super) fn protected(&self) -> String {
        let mut tests = vec![format!("{GROUP} == {}", json!(OWN_GROUP))];
        if !self.0.policy_groups.is_empty() {
            tests.push(format!(
                "{GROUP} in {} && (request.operation == 'DELETE' || {SUBRESOURCE} == 'status')",
                json!(self.0.policy_groups)
            ));
        }
        tests.extend(self.guarded_home().map(|home| {
            format!(
                "{GROUP} + '/' + {PLURAL} in ['coordination.k8s.io/leases', '/secrets'] \
                 && has(request.namespace) && request.namespace == {} \
                 && has(request.name) && request.name.startsWith('portcullis-')",
                json!(home)
            )
        }));
        if self.0.own_namespace.is_some() {
            tests.push(format!(
                "request.operation == 'DELETE' && {GROUP} == {} && !has(request.namespace) \
                 && has(request.name) && request.name in {}",
                json!(RBAC_GROUP),
                json!(INSTALLED_ROLES)
            ));
        }
        tests.extend(self.guarded_home().map(|home| {
            format!(
                "request.operation == 'DELETE' && {PLURAL} != 'namespaces' \
                 && has(request.namespace) && request.namespace == {} \
                 && has(request.name) && {}.exists(prefix, request.name.startsWith(prefix))",
                json!(home),
                json!(INSTALLED_PREFIXES)
            )
        }));
        tests.join(" || ")
    }
}

/// Two such routes overlap only if they are the same, and then they are in one entry.
pub(super) fn is_exact(route: &Route) -> bool {
    route.group.is_some() && route.plural.is_some() && route.subresource.is_some()
}

fn joined(parts: [&Option<String>; 3]) -> String {
    parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/")
}

/// In parts that each fit into one condition.
fn in_portions<'t>(entries: impl Iterator<Item = Entry<'t>>) -> Vec<Vec<Entry<'t>>> {
    let (mut portions, mut room) = (Vec::<Vec<_>>::new(), 0);
    for entry @ (route, _) in entries {
        let parts = [&route.group, &route.plural, &route.subresource, &route.version];
        let bytes: usize = parts.into_iter().flatten().map(|part| part.len() + 2).sum();
        match portions.last_mut().filter(|_| bytes <= room) {
            Some(portion) => portion.push(entry),
            None => {
                portions.push(vec![entry]);
                room = MAX_NAMES_BYTES;
            }
        }
        room -= bytes;
    }
    portions
}

/// Whether one of the routes takes the request. Those that are alike but for their names share a list.
fn any_of(entries: &[Entry<'_>]) -> String {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for (Route { group, plural, subresource, .. }, need) in entries {
        let parts = [(GROUP, group), (PLURAL, plural), (SUBRESOURCE, subresource)];
        let named: Vec<_> =
            parts.iter().filter(|(_, part)| part.is_some()).map(|(at, _)| *at).collect();
        let operations: Vec<_> =
            need.operations.iter().map(|operation| operation.as_str()).collect();
        lists.entry((named, operations)).or_default().push(joined([group, plural, subresource]));
    }
    let terms = lists.into_iter().map(|((named, operations), names)| {
        let name = if named.is_empty() { "''".into() } else { named.join(" + '/' + ") };
        format!("request.operation in {} && {name} in {}", json!(operations), json!(names))
    });
    terms.reduce(|all, term| format!("{all} || {term}")).unwrap_or("false".into())
}

fn vital() -> String {
    let core = VITAL_CORE_RESOURCES.map(|(plural, _)| plural);
    format!("{GROUP} in {} || {GROUP} == '' && {PLURAL} in {}", json!(VITAL_GROUPS), json!(core))
}
