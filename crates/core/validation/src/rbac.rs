//! Roles and their bindings.

use portcullis_value::Value;

use crate::field::Field;
use crate::{selector, syntax};

const GROUP: &str = "rbac.authorization.k8s.io";

fn is_namespaced(object: Field<'_>) -> bool {
    !object.write().gvk.kind.starts_with("Cluster")
}

pub(crate) fn role(role: Field<'_>, _old: Option<Value<'_>>) {
    for rule in role.each("rules") {
        rule.get("verbs").required();
        let has_urls = rule.has("nonResourceURLs");
        rule.get("nonResourceURLs").forbidden_if(is_namespaced(role), "outside a ClusterRole");
        for key in ["apiGroups", "resources", "resourceNames"] {
            rule.get(key).forbidden_if(has_urls, "in a rule with nonResourceURLs");
        }
        rule.get("apiGroups")
            .required_if(!has_urls, "in a rule for resources; the core group is \"\"");
        rule.get("resources").required_if(!has_urls, "in a rule without nonResourceURLs");
    }
    if let Some(aggregation) = role.given("aggregationRule") {
        aggregation.get("clusterRoleSelectors").required().items().for_each(selector::labels);
    }
}

pub(crate) fn binding(binding: Field<'_>, old: Option<Value<'_>>) {
    let role = binding.get("roleRef");
    role.get("apiGroup").one_of(&[GROUP]);
    let kinds: &[_] =
        if is_namespaced(binding) { &["Role", "ClusterRole"] } else { &["ClusterRole"] };
    role.get("kind").required().one_of(kinds);
    role.get("name").required().is(syntax::path_segment);
    for subject in binding.each("subjects") {
        let (name, group) = (subject.get("name").required(), subject.get("apiGroup"));
        let kind = subject.get("kind").required().one_of(&["ServiceAccount", "User", "Group"]);
        if kind.text() == "ServiceAccount" {
            name.is(syntax::dns_subdomain);
            group.forbidden_if(!group.is_blank(), "for a ServiceAccount");
            let when = "for a ServiceAccount in a ClusterRoleBinding";
            subject.get("namespace").required_if(!is_namespaced(binding), when);
        } else {
            group.one_of(&[GROUP]);
        }
    }
    if let Some(old) = old {
        binding.keeps(old, &["roleRef"]);
    }
}
