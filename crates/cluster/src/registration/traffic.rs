//! The requests that rules need, in the API server's terms: resources, subresources and operations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use portcullis_admission::{
    Action, OWN_GROUP, Operation, Origin, PolicySet, Rule, Stage, Subject, Target,
};
use portcullis_schema::{Discovery, Resource, Scope};
use serde_json::{Value as Json, json};

/// The subresources whose requests carry another kind than their parent's: that kind's group and
/// name, the parent in the core group or `None` for any parent anywhere, and the subresource.
const CARRIERS: [(&str, &str, Option<&str>, &str); 10] = [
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
}

/// What the rules on one route need together.
#[derive(Clone, Debug)]
pub(super) struct Need {
    pub(super) operations: BTreeSet<Operation>,
    pub(super) fails_closed: bool,
    scope: Option<Scope>,
}

pub(super) type Traffic = BTreeMap<Route, Need>;

pub(super) fn admits(wanted: Option<&String>, found: &str) -> bool {
    wanted.is_none_or(|wanted| wanted == found)
}

impl Route {
    fn new(group: Option<&str>, plural: Option<&str>, subresource: Option<&str>) -> Self {
        let [group, plural, subresource] = [group, plural, subresource].map(|p| p.map(Into::into));
        Self { plural, group, subresource }
    }

    /// Whether it takes in leases, events, nodes or reviews without naming them.
    pub(super) fn is_wild(&self) -> bool {
        self.plural.is_none() && admits(self.group.as_ref(), "")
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
            "apiVersions": ["*"],
            "operations": need.operations.iter().map(|o| o.as_str()).collect::<BTreeSet<_>>(),
            "resources": [resource],
            "scope": match need.scope {
                Some(Scope::Cluster) => "Cluster",
                Some(Scope::Namespaced) => "Namespaced",
                None => "*",
            },
        })
    }

    /// One name that the API server would refuse must not keep all the others from being registered.
    /// No request has such a name.
    fn can_exist(&self) -> bool {
        let is_segment = |part: &String| part.len() <= 253 && !part.contains(['*', '/']);
        [&self.group, &self.plural, &self.subresource].into_iter().flatten().all(is_segment)
            && self.plural.as_deref() != Some("")
    }
}

/// What the rules need of one stage.
pub(super) fn of(policies: &PolicySet, stage: Stage, discovery: &Discovery) -> Traffic {
    let takes_part = |rule: &&Rule| match stage {
        _ if rule.origin == Origin::ApiServer => false,
        Stage::Mutate => rule.logic.mutates(),
        Stage::Validate => rule.logic.validates(),
    };
    let mut traffic = Traffic::new();
    let mut add = |route: Route, new: Need| {
        if route.can_exist() && !new.operations.is_empty() {
            let need = traffic.entry(route).or_insert_with(|| new.clone());
            need.fails_closed |= new.fails_closed;
            need.scope = need.scope.filter(|_| need.scope == new.scope);
            need.operations.extend(new.operations);
        }
    };
    for rule in policies.rules().iter().filter(takes_part) {
        let fails_closed = rule.action_on_failure() == Action::Deny;
        for target in &rule.scope.targets {
            for (route, scope) in routes(target, discovery) {
                let mut operations: BTreeSet<_> = target.operations.iter().copied().collect();
                operations
                    .retain(|o| rule.origin != Origin::User || !is_kept(policies, &route, *o));
                // A mutation has nothing to change in a delete.
                operations.retain(|o| stage == Stage::Validate || *o != Operation::Delete);
                let need = Need { operations, fails_closed, scope };
                let has_objects = admits(route.subresource.as_ref(), "");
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
fn is_kept(policies: &PolicySet, route: &Route, operation: Operation) -> bool {
    let Some(group) = &route.group else { return false };
    let keeps_policy =
        operation == Operation::Delete || route.subresource.as_deref() == Some("status");
    group == OWN_GROUP || (keeps_policy && policies.exemptions().policy_groups.contains(group))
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
    let carriers = CARRIERS.iter().filter(|own| admits(group, own.0) && admits(kind, own.1));
    let mut routes: Vec<_> = carriers.map(|own| (carrier(own), None)).collect();
    let mut is_found = !routes.is_empty();
    routes.retain(|(route, _)| subresource.is_none() || route.subresource == target.subresource);
    if kind.is_some() {
        for resource in discovery.resources().filter(|own| target.subject.includes(own)) {
            let (route, scope) = known(resource);
            let is_foreign =
                subresource.is_some() && CARRIERS.iter().any(|own| carrier(own).overlaps(&route));
            routes.extend((!is_foreign).then_some((route, scope)));
            is_found = true;
        }
    }
    let may_come = !is_found && group.is_none_or(|group| !BUILT_IN_GROUPS.contains(group));
    if kind.is_none() || may_come {
        let whole = Route::new(group.map(String::as_str), None, subresource);
        routes.retain(|(route, _)| group.is_some() && route.group != whole.group);
        routes.push((whole, None));
    }
    routes
}
