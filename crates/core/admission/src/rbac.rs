//! Says from RBAC objects what a user may do, where there is no API server to ask.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_schema::{GroupKind, Gvk, Resource, Scope};
use portcullis_value::{Document, Value};

use crate::{
    Abort, Access, AccessQuery, Context, Inventory, LabelSelector, ObjectName, ObjectsOfKind, User,
};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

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
pub(crate) fn answer(inventory: &Inventory, query: &AccessQuery) -> Access {
    if query.user.groups.iter().any(|group| group == "system:masters") {
        return Access { allowed: true, ..Access::default() };
    }
    let objects_of = |kind: &str| {
        inventory.stored_objects_of(&GroupKind { group: RBAC_GROUP.into(), kind: kind.to_owned() })
    };
    let (everywhere, local) = (objects_of("ClusterRoleBinding"), objects_of("RoleBinding"));
    let (cluster_roles, roles) = (objects_of("ClusterRole"), objects_of("Role"));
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

impl Context<'_> {
    /// The RoleBindings and ClusterRoleBindings that name the caller. A confined rule gets those that
    /// hold in its namespace.
    pub fn bindings_of_caller(&self) -> Result<Vec<Arc<Document>>, Abort> {
        let kind = |kind: &str| GroupKind { group: RBAC_GROUP.into(), kind: kind.to_owned() };
        let unconfined = Self { is_confined: false, ..*self };
        let everywhere = unconfined.objects_of(&kind("ClusterRoleBinding"));
        let (local, everywhere) = (self.objects_of(&kind("RoleBinding"))?, everywhere?);
        let (user, mut found) = (User::of(self.request.user), Vec::new());
        for (name, binding) in everywhere.iter().chain(local.iter()) {
            let mut subjects = binding.root().get("subjects").items();
            self.budget.charge(1 + subjects.len())?;
            if subjects.any(|subject| describe_if(subject, &user, &name.namespace).is_some()) {
                found.push(binding.clone());
            }
        }
        Ok(found)
    }
}

/// A controller copies the rules of the roles that an aggregated one selects, which may be
/// aggregated in turn.
fn grants(role: Value<'_>, cluster_roles: &ObjectsOfKind, query: &AccessQuery) -> bool {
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
            let subject_namespace = subject.get("namespace").text();
            let namespace = if subject_namespace.is_empty() { home } else { subject_namespace };
            (!namespace.is_empty()
                && user.name == format!("system:serviceaccount:{namespace}:{name}"))
            .then(|| format!("ServiceAccount \"{name}/{namespace}\""))
        }
        _ => None,
    }
}

impl AccessQuery {
    /// Whether one of a role's `rules` allows it, whoever asks.
    pub fn is_granted_by(&self, rule: Value<'_>) -> bool {
        let any = |key, test: &dyn Fn(&str) -> bool| rule.get(key).items().any(|v| test(v.text()));
        let lists = |key, wanted: &str| any(key, &|entry| entry == "*" || entry == wanted);
        if !lists("verbs", &self.verb) {
            return false;
        }
        if let Some(path) = &self.path {
            let begins =
                |url: &str| url.ends_with('*') && path.starts_with(url.trim_end_matches('*'));
            return any("nonResourceURLs", &|url| url == path || begins(url));
        }
        let is_resource = |entry: &str| match entry.split_once('/') {
            _ if entry == "*" => true,
            None => entry == self.resource && self.subresource.is_empty(),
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
