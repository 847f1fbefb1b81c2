//! The answer to an ExceptionRequest. It is an Exception, so it takes the right to write those, and it
//! has its own copy of the request, so nothing that the team does later changes it.

use std::time::SystemTime;

use portcullis_admission::{Origin, PolicyObject, PolicySet, Remarks};
use portcullis_value::{Value, quote};
use serde_json::{Value as Json, json};

use crate::Kind;

/// An approval, or a refusal.
pub struct Answer<'a> {
    /// The version that was looked at.
    pub request: &'a PolicyObject,
    /// Why it is declined, if it is.
    pub declined: Option<&'a str>,
}

impl Answer<'_> {
    fn namespace(&self) -> &str {
        self.request.own_namespace().unwrap_or("")
    }

    fn named(&self, is_declined: bool) -> String {
        let end = if is_declined { ".declined" } else { "" };
        format!("{}.{}{end}", self.namespace(), self.request.name())
    }

    /// The name of its Exception. It takes the place of the same answer to an earlier version.
    pub fn name(&self) -> String {
        self.named(self.declined.is_some())
    }

    /// The name of the opposite answer.
    pub fn opposite(&self) -> String {
        self.named(self.declined.is_none())
    }

    fn is_for_same_request(&self, exception: Value<'_>) -> bool {
        let named = |key| exception.at(&["spec", "request", key]).text();
        named("namespace") == self.namespace() && named("name") == self.request.name()
    }

    /// Whether the Exception of the [opposite](Self::opposite) name has to go. To decline a new version
    /// leaves the approval of an earlier one.
    pub fn overturns(&self, opposite: Value<'_>) -> bool {
        let digest = opposite.at(&["spec", "request", "digest"]).text();
        self.is_for_same_request(opposite)
            && (self.declined.is_none() || digest == self.request.digest())
    }

    /// Refuses to replace an Exception that only happens to have its name.
    pub fn may_replace(&self, stored: Value<'_>) -> Result<(), String> {
        let name = quote(&self.name());
        let problem = || format!("the Exception {name} exists already, and is for something else");
        self.is_for_same_request(stored).then_some(()).ok_or_else(problem)
    }

    /// The Exception, in the name of `approver`.
    pub fn exception(&self, approver: &str) -> Json {
        let (asked, namespace) = (self.request.document.root().get("spec"), self.namespace());
        let mut criteria: Json =
            asked.get("match").entries().map(|(key, value)| (key, value.to_json())).collect();
        criteria["namespaces"] = json!([namespace]);
        let mut request = json!({
            "namespace": namespace, "name": self.request.name(), "digest": self.request.digest(),
        });
        if let Some(reason) = self.declined {
            request["declined"] = reason.into();
        }
        json!({
            "apiVersion": Kind::Exception.gvk().api_version(),
            "kind": Kind::Exception.name(),
            "metadata": {"name": self.name()},
            "spec": {
                "rules": asked.get("rules"), "match": criteria, "reason": asked.get("reason"),
                "expiresAt": asked.get("expiresAt"), "enabled": self.declined.is_none(),
                "request": request, "approver": approver,
            },
        })
    }

    /// Refuses an answer to another version than the one with this digest.
    pub fn check_digest(&self, seen: &str) -> Result<(), String> {
        let id = self.request.id();
        let problem = || {
            format!("the request {} has changed since it was read; look at it again", quote(&id))
        };
        (seen == self.request.digest()).then_some(()).ok_or_else(problem)
    }

    /// Why the request cannot be approved, given what the loader says of it and the rules in force.
    pub fn objection(&self, remarks: &Remarks, policies: &PolicySet) -> Option<String> {
        if let Some(fault) = remarks.faults.first() {
            return Some(format!("it has faults: {fault}"));
        }
        let asked = self.request.document.root().get("spec");
        if remarks.expires.is_none_or(|end| end <= SystemTime::now()) {
            return Some("its end has passed".into());
        }
        // Or it would cover a rule that nobody has seen yet.
        let is_in_force = |entry: &Value<'_>| {
            policies.rules().iter().any(|rule| {
                rule.name == entry.get("name").text()
                    && entry.get("policy").as_str().is_none_or(|policy| policy == rule.policy)
                    && rule.origin == Origin::User
                    && rule.scope.is_open_to(self.namespace())
            })
        };
        let unknown = asked.get("rules").items().find(|entry| !is_in_force(entry))?;
        Some(format!(
            "no rule {} is in force that a request can name",
            quote(unknown.get("name").text())
        ))
    }
}
