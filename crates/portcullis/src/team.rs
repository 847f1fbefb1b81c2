//! `--cluster` and `audit` for someone with only a RoleBinding. The installation tells them which
//! policies apply to their namespace, in answer to a RulesReview.

use anyhow::{Context, bail};
use portcullis_admission::{Kind, Listing, PolicyObject, namespaces, rules_reviews};
use portcullis_cluster::{ApiError, object_path};
use portcullis_offline::Cluster;
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::{Document, Value};
use serde_json::json;

use crate::live::Live;

pub(crate) const API_SERVERS_POLICIES: &str =
    "not allowed to read the API server's own admission policies, so they do not count";

/// The answer to a RulesReview.
pub(crate) struct Team {
    pub(crate) namespace: String,
    pub(crate) settings: Vec<String>,
    pub(crate) objects: Vec<PolicyObject>,
    pub(crate) withheld: Vec<String>,
}

fn is_forbidden<T>(result: &Result<T, ApiError>) -> bool {
    matches!(result, Err(ApiError::Refused { code: 403, .. }))
}

impl Live {
    /// Takes a namespace's view of the policies, if that is all that the user may see.
    pub(crate) fn within(self, namespace: Option<&str>) -> anyhow::Result<Self> {
        let Some(namespace) = namespace else { return Ok(self) };
        let rules = object_path(&Kind::Rule.resource(), "", "") + "?limit=1";
        if !is_forbidden(&self.runtime.block_on(self.api.get(&rules))) {
            return Ok(self);
        }
        let kind = rules_reviews();
        let review = json!({
            "apiVersion": kind.gvk.api_version(), "kind": kind.gvk.kind,
            "metadata": {"name": "current"},
        });
        let path = object_path(&kind, namespace, "");
        let answer = self.runtime.block_on(self.api.try_create(&path, &review));
        // What they may not read is then reported as it comes.
        if is_forbidden(&answer) || answer.as_ref().is_err_and(ApiError::is_not_found) {
            return Ok(self);
        }
        let answer = answer.with_context(|| format!("cannot ask for the rules of {namespace}"))?;
        let status = answer.root().get("status");
        if status.is_null() {
            bail!(
                "no Portcullis has said which rules apply to {namespace}; is one enforcing there?"
            );
        }
        let texts = |key| status.get(key).items().map(|text| text.text().to_owned()).collect();
        let object = |object: Value<'_>| {
            let gvk = Gvk::parse(object.get("apiVersion").text(), object.get("kind").text());
            let gvk = gvk.context("a policy in the RulesReview has no kind")?;
            Ok(PolicyObject { gvk, document: Document::from(object).into() })
        };
        let objects = status.get("objects").items().map(object).collect::<anyhow::Result<_>>()?;
        let (settings, withheld) = (texts("settings"), texts("withheld"));
        let team = Team { namespace: namespace.into(), settings, objects, withheld };
        Ok(Self { team: Some(team), ..self })
    }

    /// Copies the team's own objects of a kind that it may not list everywhere.
    pub(crate) fn fill_own(
        &self,
        namespace: &str,
        resource: &Resource,
        cluster: &mut Cluster,
    ) -> anyhow::Result<()> {
        let listing = Listing { namespace: Some(namespace.into()), ..Listing::of(resource) };
        let own = if resource.gvk.is_namespace() {
            Some(Vec::from_iter(self.get(&namespaces(), "", namespace)?))
        } else if resource.scope == Scope::Namespaced {
            let listed = self.runtime.block_on(self.api.select(resource, &listing));
            (!is_forbidden(&listed)).then_some(listed).transpose()?
        } else {
            None
        };
        cluster.know_only(listing.kind, listing.namespace.filter(|_| own.is_some()));
        own.into_iter().flatten().for_each(|object| cluster.adopt(resource, object));
        Ok(())
    }
}
