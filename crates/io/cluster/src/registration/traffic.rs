//! The requests that rules need, in the API server's terms: resources, subresources and operations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use portcullis_admission::{
    Action, Derivation, OWN_GROUP, Operation, Origin, PolicySet, Rule, Stage, Subject, Target,
    VITAL_CORE_RESOURCES, VITAL_GROUPS, is_never_sent,
};
use portcullis_schema::{Discovery, Resource, Scope};
use portcullis_value::Value;
use serde_json::{Value as Json, json};

/// The subresources whose requests carry another kind than their parent's: that kind's group and
/// name, the parent in the core group or `None` for any parent anywhere, and the subresource.
pub(super) const CARRIERS: [(&str, &str, Option<&str>, &str); 10] = [
    ("autoscaling", "Scale", None, "scale"),
    ("policy", "Eviction", Some("pods"), "eviction"),
    ("authentication.k8s.io", "TokenRequest", Some("serviceaccounts"), "token"),
    ("", "Binding", Some("pods"), "binding"),
    ("", "PodAttachOptions", Some("pods"), "attach"),
    ("", "PodExecOptions", Some("pods"), "exec"),
    ("", "PodPortForwardOptions", Some("pods"), "portforward"),
    ("", "PodProxyOptions", Some("pods"), "proxy"),
    ("", "NodeProxyOptions", Some("nodes"), "proxy"),
    ("", "ServiceProxyOptions", Some("services"), "proxy"),
];

/// No CRD can add a kind to these groups.
static BUILT_IN_GROUPS: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| Discovery::kubernetes().resources().map(|r| r.gvk.group.clone()).collect());

/// Some URLs of the API server. `None` stands for any, and an empty subresource for none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route {
    pub(super) plural: Option<String>,
    pub(super) group: Option<String>,
    pub(super) subresource: Option<String>,
    /// If set, it stands for the requests in any other version, converted to this one.
    pub(super) version: Option<String>,
    /// If set, it stands only for this kind, whose plural is not known yet.
    pub(super) unserved: Option<String>,
}

/// What the rules on one route need together.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Need {
    pub(super) operations: BTreeSet<Operation>,
    pub(super) fails_closed: bool,
    pub(super) scope: Option<Scope>,
}

impl Need {
    /// Adds it to what a route needs.
    pub(super) fn add_to(self, traffic: &mut Traffic, route: Route) {
        let need = traffic.entry(route).or_insert_with(|| self.clone());
        need.fails_closed |= self.fails_closed;
        need.scope = need.scope.filter(|_| need.scope == self.scope);
        need.operations.extend(self.operations);
    }

    pub(super) fn covers(&self, wanted: &Self) -> bool {
        self.operations.is_superset(&wanted.operations)
            && (self.fails_closed || !wanted.fails_closed)
            && (self.scope.is_none() || self.scope == wanted.scope)
    }
}

pub(super) type Traffic = BTreeMap<Route, Need>;

pub(super) fn admits(wanted: Option<&String>, found: &str) -> bool {
    wanted.is_none_or(|wanted| wanted == found)
}

impl Route {
    pub(super) fn new(
        group: Option<&str>,
        plural: Option<&str>,
        subresource: Option<&str>,
    ) -> Self {
        let [group, plural, subresource] = [group, plural, subresource].map(|p| p.map(Into::into));
        Self { plural, group, subresource, version: None, unserved: None }
    }

    /// Whether it takes in leases, events, nodes or reviews without naming them.
    pub(super) fn is_wild(&self) -> bool {
        self.plural.is_none() && admits(self.group.as_ref(), "")
    }

    /// Whether it can take a request that wildcards leave out.
    pub(super) fn takes_vital(&self) -> bool {
        let takes_core =
            VITAL_CORE_RESOURCES.iter().any(|(vital, _)| admits(self.plural.as_ref(), vital));
        VITAL_GROUPS.iter().any(|vital| admits(self.group.as_ref(), vital))
            || (takes_core && admits(self.group.as_ref(), ""))
    }

    /// Whether it is for the Events of this group, and nothing else.
    pub(super) fn is_events_of(&self, group: &str) -> bool {
        self.group.as_deref() == Some(group)
            && self.plural.as_ref().map_or(!group.is_empty(), |plural| plural == "events")
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        meet(&self.group, &other.group)
            && meet(&self.plural, &other.plural)
            && meet(&self.subresource, &other.subresource)
    }

    /// An entry of a webhook's `rules`.
    pub(super) fn to_rule(&self, need: &Need) -> Json {
        let plural = self.plural.as_deref().unwrap_or("*");
        let resource = match self.subresource.as_deref().unwrap_or("*") {
            "" => plural.to_owned(),
            subresource => format!("{plural}/{subresource}"),
        };
        json!({
            "apiGroups": [self.group.as_deref().unwrap_or("*")],
            "apiVersions": [self.version.as_deref().unwrap_or("*")],
            "operations": need.operations.iter().map(|o| o.as_str()).collect::<BTreeSet<_>>(),
            "resources": [resource],
            "scope": match need.scope {
                Some(Scope::Cluster) => "Cluster",
                Some(Scope::Namespaced) => "Namespaced",
                None => "*",
            },
        })
    }

    /// The reverse of [`to_rule`](Self::to_rule).
    pub(super) fn from_rule(rule: Value<'_>, fails_closed: bool) -> (Self, Need) {
        let first = |key| rule.get(key).item(0).map_or("", Value::text);
        let named = |text| Some(text).filter(|text| *text != "*");
        let (plural, subresource) =
            first("resources").split_once('/').unwrap_or((first("resources"), ""));
        let route = Self {
            version: named(first("apiVersions")).map(Into::into),
            ..Self::new(named(first("apiGroups")), named(plural), named(subresource))
        };
        let operations = rule
            .get("operations")
            .items()
            .filter_map(|operation| Operation::parse(operation.text()));
        let scope = match rule.get("scope").text() {
            "Cluster" => Some(Scope::Cluster),
            "Namespaced" => Some(Scope::Namespaced),
            _ => None,
        };
        (route, Need { operations: operations.collect(), fails_closed, scope })
    }

    /// One name that the API server would refuse must not keep all the others from being registered.
    /// No request has such a name.
    fn can_exist(&self) -> bool {
        let is_segment = |part: &String| part.len() <= 253 && !part.contains(['*', '/']);
        let parts = [&self.group, &self.plural, &self.subresource, &self.unserved];
        parts.into_iter().flatten().all(is_segment)
            && self.plural.as_deref() != Some("")
            && !(self.group.as_ref().zip(self.plural.as_ref()))
                .is_some_and(|(group, plural)| is_never_sent(group, plural))
    }
}

/// What some of the rules of `policies` need of one stage.
pub(super) fn of<'r>(
    rules: impl IntoIterator<Item = &'r Rule>,
    policies: &PolicySet,
    stage: Stage,
    discovery: &Discovery,
) -> Traffic {
    let takes_part = |rule: &&Rule| match stage {
        _ if rule.origin == Origin::ApiServer || rule.scope.is_idle_in(discovery) => false,
        Stage::Mutate => rule.logic.mutates(),
        Stage::Validate => rule.logic.validates(),
    };
    let mut rules = rules.into_iter().filter(takes_part).peekable();
    let workloads = policies.workloads().filter(|_| rules.peek().is_some());
    let served_workloads = Vec::from_iter(discovery.resources().filter(|resource| {
        let is_custom = |known: &portcullis_admission::Workloads| {
            known.is_custom(&resource.gvk.group, &resource.gvk.kind)
        };
        workloads.is_some_and(is_custom)
    }));
    let mut traffic = Traffic::new();
    let mut add = |route: Route, new: Need| {
        if route.can_exist() && !new.operations.is_empty() {
            new.add_to(&mut traffic, route);
        }
    };
    for rule in rules {
        let fails_closed = rule.action_on_failure() == Action::Deny;
        // Such a wildcard asks for nothing that the rules of users do not.
        let follows_users = rule.logic.derivation() == Some(Derivation::Copies);
        let is_own =
            |target: &&Target| !follows_users || matches!(target.subject, Subject::Known(_));
        // A custom workload that is not served is no reason to be called for its whole group.
        let is_served = |target: &&Target| {
            !rule.logic.workloads.implies(target)
                || served_workloads.iter().any(|resource| target.subject.includes(resource))
        };
        for target in rule.scope.targets.iter().filter(is_own).filter(is_served) {
            for (route, scope) in
                [routes(target, discovery), converted_routes(rule, target)].concat()
            {
                let mut operations: BTreeSet<_> = target.operations.iter().copied().collect();
                operations
                    .retain(|o| rule.origin != Origin::User || !is_kept(policies, &route, *o));
                // A mutation has nothing to change in a delete.
                operations.retain(|o| stage == Stage::Validate || *o != Operation::Delete);
                let need = Need { operations, fails_closed, scope };
                let has_objects =
                    admits(route.subresource.as_ref(), "") && route.unserved.is_none();
                if route.is_wild() && has_objects && rule.scope.wildcards_reach_nodes() {
                    let nodes = Route::new(Some(""), Some("nodes"), Some(""));
                    add(nodes, Need { fails_closed: false, ..need.clone() });
                }
                add(route, need);
            }
        }
    }
    traffic
}

/// Whether the whole route is kept from users' rules, so that policies can always be managed.
pub(super) fn is_kept(policies: &PolicySet, route: &Route, operation: Operation) -> bool {
    let Some(group) = &route.group else { return false };
    let keeps_policy =
        operation == Operation::Delete || route.subresource.as_deref() == Some("status");
    group == OWN_GROUP || (keeps_policy && policies.exemptions().policy_groups.contains(group))
}

/// For a rule that sees one version, the kinds of a target that are served in several.
fn converted_routes(rule: &Rule, target: &Target) -> Vec<(Route, Option<Scope>)> {
    let preferred =
        rule.one_version.iter().flat_map(|one_version| one_version.preferred.resources());
    let is_wildcard = matches!(target.subject, Subject::Kind { group: None, .. });
    let mut routes = Vec::new();
    for resource in preferred.filter(|resource| target.subject.includes(resource)) {
        // No other subresource carries the object, and the API server converts only to one that is served.
        let served = [""].into_iter().chain((!resource.lacks_status).then_some("status"));
        for subresource in served.filter(|name| admits(target.subresource.as_ref(), name)) {
            let route = Route {
                version: Some(resource.gvk.version.clone()),
                ..Route::new(Some(&resource.gvk.group), Some(&resource.plural), Some(subresource))
            };
            routes.extend(
                (!is_wildcard || !route.takes_vital()).then_some((route, Some(resource.scope))),
            );
        }
    }
    routes
}

fn routes(target: &Target, discovery: &Discovery) -> Vec<(Route, Option<Scope>)> {
    let subresource = target.subresource.as_deref();
    let known = |resource: &Resource| {
        let route = Route::new(Some(&resource.gvk.group), Some(&resource.plural), subresource);
        (route, Some(resource.scope))
    };
    let (group, kind) = match &target.subject {
        Subject::Known(resource) => return vec![known(resource)],
        Subject::Resource { group, plural } => {
            return vec![(Route::new(group.as_deref(), plural.as_deref(), subresource), None)];
        }
        Subject::Kind { group, kind } => (group.as_ref(), kind.as_ref()),
    };
    let carrier = |(_, _, parent, name): &(_, _, Option<&str>, &str)| {
        Route::new(parent.map(|_| ""), *parent, Some(name))
    };
    let carriers = CARRIERS.iter().filter(|entry| admits(group, entry.0) && admits(kind, entry.1));
    let mut routes: Vec<_> = carriers.map(|entry| (carrier(entry), None)).collect();
    let mut is_found = !routes.is_empty();
    routes.retain(|(route, _)| subresource.is_none() || route.subresource == target.subresource);
    if kind.is_some() {
        for resource in discovery.resources().filter(|resource| target.subject.includes(resource)) {
            let (route, scope) = known(resource);
            let is_foreign = subresource.is_some()
                && CARRIERS.iter().any(|entry| carrier(entry).overlaps(&route));
            routes.extend((!is_foreign).then_some((route, scope)));
            is_found = true;
        }
    }
    let may_come = !is_found && group.is_none_or(|group| !BUILT_IN_GROUPS.contains(group));
    if kind.is_none() || may_come {
        let whole = Route::new(group.map(String::as_str), None, subresource);
        routes.retain(|(route, _)| group.is_some() && route.group != whole.group);
        routes.push((Route { unserved: kind.cloned(), ..whole }, None));
    }
    routes
}
