//! Who is asking, and what they may do.

use std::collections::BTreeMap;
use std::fmt;

use portcullis_value::{Value, one_line};
use serde_json::{Value as Json, json};

/// Someone who makes a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    pub name: String,
    /// The uid, which may be empty.
    pub uid: String,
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

impl Access {
    /// From the API server's answer to a SubjectAccessReview.
    pub fn of_review(review: Value<'_>) -> Self {
        let status = review.get("status");
        Self {
            allowed: status.get("allowed").is_true(),
            reason: status.get("reason").text().to_owned(),
            error: status.get("evaluationError").as_str().map(String::from),
        }
    }
}

impl fmt::Display for AccessQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = self.path.as_ref().unwrap_or(&self.resource);
        f.write_str(&one_line(&format!("whether {} may {} {what}", self.user.name, self.verb)))
    }
}

impl AccessQuery {
    /// The SelfSubjectAccessReview that asks this about whoever sends it.
    pub fn to_own_review(&self) -> Json {
        let mut review = self.to_review();
        review["kind"] = "SelfSubjectAccessReview".into();
        if let Some(spec) = review["spec"].as_object_mut() {
            spec.retain(|key, _| key.ends_with("Attributes"));
        }
        review
    }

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
}
