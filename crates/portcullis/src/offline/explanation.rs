//! Why a manifest got its verdict: what `explain` adds to `check`.

use portcullis_admission::{Mismatch, ObjectName, Request};
use portcullis_karmada::Routing;
use portcullis_value::{Document, Value};
use serde::Serialize;

use super::Cluster;

pub(crate) struct Explanation {
    pub(crate) rules: Vec<RuleMatch>,
    /// The object before mutation, if it was mutated.
    pub(crate) submitted: Option<Document>,
    pub(crate) routing: Option<Routing>,
}

#[derive(Serialize)]
pub(crate) struct RuleMatch {
    pub(crate) policy: String,
    pub(crate) rule: String,
    pub(crate) matched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<Mismatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
}

impl Cluster {
    pub(super) fn explain(
        &self,
        request: &Request<'_>,
        name: &ObjectName,
        submitted: Option<Document>,
        object: Value<'_>,
    ) -> Explanation {
        let policies = &self.catalog.policies;
        let enabled = policies.rules().iter().map(|rule| (rule, policies.mismatch(rule, request)));
        let mut all: Vec<_> = enabled
            .chain(self.catalog.disabled.iter().map(|rule| (rule, Some(Mismatch::Disabled))))
            .collect();
        all.sort_by_key(|(rule, _)| &rule.name);
        // One rule to its users may be several here, one for each kind. The one that got furthest speaks.
        let rules = all.chunk_by(|a, b| a.0.name == b.0.name).filter_map(|parts| {
            let (rule, reason) =
                *parts.iter().max_by_key(|(_, mismatch)| (mismatch.is_none(), *mismatch))?;
            let detail = reason.map(|reason| match reason {
                Mismatch::Disabled => "it is switched off".to_owned(),
                Mismatch::Kind => {
                    let kinds: Vec<_> = parts
                        .iter()
                        .map(|(rule, _)| rule.scope.resource.gvk.kind.as_str())
                        .collect();
                    format!("it is for {}", kinds.join(", "))
                }
                Mismatch::Subresource => "it is not for subresources".to_owned(),
                Mismatch::Operation => format!("it is not for {}", request.operation),
                Mismatch::Namespace => format!("namespace {} is exempt", request.namespace),
            });
            Some(RuleMatch {
                policy: rule.policy.clone(),
                rule: rule.name.clone(),
                matched: reason.is_none(),
                reason,
                detail,
            })
        });
        let route =
            |object| portcullis_karmada::route(object, name, &self.inventory, self.catalog.karmada);
        Explanation { rules: rules.collect(), submitted, routing: object.present().and_then(route) }
    }
}
