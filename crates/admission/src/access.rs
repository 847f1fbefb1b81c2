//! What a user may do, and how RBAC objects answer that.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use portcullis_schema::{GroupKind, Gvk, Resource, Scope};
use portcullis_value::{Value, one_line};
use serde_json::{Value as Json, json};

use crate::{Inventory, LabelSelector, ObjectName, Shelf};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// Someone who makes a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    /// The name.
    pub name: String,
    /// The uid, which may be empty.
    pub uid: String,
    /// The groups.
    pub groups: Vec<String>,
    /// What the authenticator added.
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// From the `userInfo` of a review.
    pub fn of(info: Value<'_>) -> Self {
        let texts = |list: Value<'_>| list.items().map(|item| item.text().to_owned()).collect();
        Self {
            name: info.get("username").text().to_owned(),
            uid: info.get("uid").text().to_owned(),
            groups: texts(info.get("groups")),
            extra: info
                .get("extra")
                .entries()
                .map(|(key, list)| (key.into(), texts(list)))
                .collect(),
        }
    }

    /// A ServiceAccount.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups =
            ["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
        let name = format!("system:serviceaccount:{namespace}:{name}");
        Self { name, groups: groups.into(), ..Self::default() }
    }
}

/// Whether a user may use a verb on a resource, or on a path that is no resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessQuery {
    /// Who.
    pub user: User,
    /// `get`, `create` and so on.
    pub verb: String,
    /// The path. With it, the fields below are empty.
    pub path: Option<String>,
    /// The resource's group.
    pub group: String,
    /// Its plural.
    pub resource: String,
    /// Empty for the object itself.
    pub subresource: String,
    /// Empty for the whole cluster.
    pub namespace: String,
    /// Empty for every object.
    pub name: String,
    /// As in a URL.
    pub field_selector: String,
    /// As in a URL.
    pub label_selector: String,
}

/// An authorizer's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Whether the user may.
    pub allowed: bool,
    /// Why, if it says.
    pub reason: String,
    /// What went wrong in finding out, if anything.
    pub error: Option<String>,
}

impl fmt::Display for AccessQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = self.path.as_ref().unwrap_or(&self.resource);
        f.write_str(&one_line(&format!("whether {} may {} {what}", self.user.name, self.verb)))
    }
}

impl AccessQuery {
    /// The SubjectAccessReview that asks this.
    pub fn to_review(&self) -> Json {
        let User { name, uid, groups, extra } = &self.user;
        let mut spec = json!({"user": name, "uid": uid, "groups": groups, "extra": extra});
        if let Some(path) = &self.path {
            spec["nonResourceAttributes"] = json!({"path": path, "verb": self.verb});
        } else {
            let mut attributes = json!({
                "verb": self.verb, "group": self.group, "version": "*", "resource": self.resource,
                "subresource": self.subresource, "namespace": self.namespace, "name": self.name,
            });
            let selectors =
                [("fieldSelector", &self.field_selector), ("labelSelector", &self.label_selector)];
            for (key, selector) in selectors.into_iter().filter(|(_, text)| !text.is_empty()) {
                attributes[key] = json!({"rawSelector": selector});
            }
            spec["resourceAttributes"] = attributes;
        }
        json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec})
    }

    fn is_granted_by(&self, rule: Value<'_>) -> bool {
        let any = |key, test: &dyn Fn(&str) -> bool| rule.get(key).items().any(|v| test(v.text()));
        let lists = |key, wanted: &str| any(key, &|own| own == "*" || own == wanted);
        if !lists("verbs", &self.verb) {
            return false;
        }
        if let Some(path) = &self.path {
            let begins =
                |own: &str| own.ends_with('*') && path.starts_with(own.trim_end_matches('*'));
            return any("nonResourceURLs", &|own| own == path || begins(own));
        }
        let is_resource = |own: &str| match own.split_once('/') {
            _ if own == "*" => true,
            None => own == self.resource && self.subresource.is_empty(),
            Some((plural, subresource)) => {
                (plural == "*" || plural == self.resource)
                    && !subresource.is_empty()
                    && subresource == self.subresource
            }
        };
        lists("apiGroups", &self.group)
            && any("resources", &is_resource)
            && (!rule.get("resourceNames").has_items() || any("resourceNames", &|n| n == self.name))
    }
}

/// The four kinds that [`Inventory`] answers [`AccessQuery`]s from.
pub fn rbac_kinds() -> [Resource; 4] {
    [
        ("ClusterRole", Scope::Cluster),
        ("ClusterRoleBinding", Scope::Cluster),
        ("Role", Scope::Namespaced),
        ("RoleBinding", Scope::Namespaced),
    ]
    .map(|(kind, scope)| {
        Resource::new(Gvk::new(RBAC_GROUP, "v1", kind), &format!("{}s", kind.to_lowercase()), scope)
    })
}

/// The answer of an API server that has RBAC alone, and only the roles in `inventory`.
pub(crate) fn by_rbac(inventory: &Inventory, query: &AccessQuery) -> Access {
    if query.user.groups.iter().any(|group| group == "system:masters") {
        return Access { allowed: true, ..Access::default() };
    }
    let shelf = |kind: &str| {
        inventory.shelf_of(&GroupKind { group: RBAC_GROUP.into(), kind: kind.to_owned() })
    };
    let (everywhere, local) = (shelf("ClusterRoleBinding"), shelf("RoleBinding"));
    let (cluster_roles, roles) = (shelf("ClusterRole"), shelf("Role"));
    let local = local.in_namespace(&query.namespace).filter(|_| !query.namespace.is_empty());
    for (name, binding) in everywhere.iter().chain(local) {
        let role_ref = binding.root().get("roleRef");
        let (role_kind, role_name) = (role_ref.get("kind").text(), role_ref.get("name").text());
        let role = match role_kind {
            "Role" => roles.get(&ObjectName::new(&name.namespace, role_name)),
            _ => cluster_roles.get(&ObjectName::new("", role_name)),
        };
        let mut subjects = binding.root().get("subjects").items();
        let subject =
            subjects.find_map(|subject| describe_if(subject, &query.user, &name.namespace));
        if let (Some(subject), Some(role)) = (subject, role)
            && grants(role.root(), &cluster_roles, query)
        {
            let binding = match name.namespace.as_str() {
                "" => format!("ClusterRoleBinding {:?}", name.name),
                namespace => format!("RoleBinding \"{}/{namespace}\"", name.name),
            };
            let reason =
                format!("RBAC: allowed by {binding} of {role_kind} {role_name:?} to {subject}");
            return Access { allowed: true, reason, error: None };
        }
    }
    Access::default()
}

/// A controller copies the rules of the roles that an aggregated one selects, which may be
/// aggregated in turn.
fn grants(role: Value<'_>, cluster_roles: &Shelf, query: &AccessQuery) -> bool {
    let (mut pending, mut seen) = (vec![role], HashSet::new());
    while let Some(role) = pending.pop() {
        if role.get("rules").items().any(|rule| query.is_granted_by(rule)) {
            return true;
        }
        let selectors = role.at(&["aggregationRule", "clusterRoleSelectors"]).items();
        for selector in selectors.filter_map(LabelSelector::read) {
            for (name, part) in cluster_roles.iter() {
                if selector.selects(part.root()) && seen.insert(name) {
                    pending.push(part.root());
                }
            }
        }
    }
    false
}

/// The subject in the API server's words, if it stands for this user.
fn describe_if(subject: Value<'_>, user: &User, home: &str) -> Option<String> {
    let (kind, name) = (subject.get("kind").text(), subject.get("name").text());
    match kind {
        "User" if user.name == name => Some(format!("User {name:?}")),
        "Group" if user.groups.iter().any(|group| group == name) => Some(format!("Group {name:?}")),
        "ServiceAccount" => {
            let own = subject.get("namespace").text();
            let namespace = if own.is_empty() { home } else { own };
            (!namespace.is_empty()
                && user.name == format!("system:serviceaccount:{namespace}:{name}"))
            .then(|| format!("ServiceAccount \"{name}/{namespace}\""))
        }
        _ => None,
    }
}
