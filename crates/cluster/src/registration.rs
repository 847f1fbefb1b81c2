//! Which requests the API server should send us, worked out from the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use portcullis_admission::{Action, PolicySet, Rule, Stage};
use portcullis_schema::{Gvk, Resource, Scope};
use portcullis_value::Value;
use serde_json::{Value as Json, json};
use tokio::sync::watch;

use crate::{Keyring, names};

const TIMEOUT_SECONDS: u32 = 10;

/// The kind of configuration that registers a stage.
pub fn configurations(stage: Stage) -> Resource {
    let kind = match stage {
        Stage::Mutate => "MutatingWebhookConfiguration",
        Stage::Validate => "ValidatingWebhookConfiguration",
    };
    Resource::new(
        Gvk::new("admissionregistration.k8s.io", "v1", kind),
        &format!("{}s", kind.to_lowercase()),
        Scope::Cluster,
    )
}

/// Where the API server finds us.
#[derive(Clone, Debug)]
pub enum Address {
    /// Our Service, in this namespace.
    Service(String),
    /// `https://host:port`, with no slash at the end.
    Url(String),
}

/// Who vouches for the serving certificate.
#[derive(Clone)]
pub enum Authority {
    /// The keyring.
    Own,
    /// These certificates, in PEM form.
    Given(watch::Receiver<String>),
    /// Someone else fills in `caBundle`.
    Injected,
}

/// What goes into the two webhook configurations.
#[derive(Clone)]
pub struct Registration {
    /// The rules.
    pub policies: Arc<PolicySet>,
    /// The flags that chose them, for `check --cluster` to read.
    pub settings: Vec<String>,
    /// Our address.
    pub address: Address,
    /// The source of `caBundle`.
    pub authority: Authority,
    /// Whether no request may fail on our account.
    pub is_shadow: bool,
}

impl Registration {
    /// The `webhooks` of one configuration. Each resource is in one entry, so a stage costs one call.
    pub(crate) fn webhooks(&self, stage: Stage, keyring: &Keyring) -> Vec<Json> {
        let mut by_resource: BTreeMap<String, Vec<&Rule>> = BTreeMap::new();
        for rule in
            self.policies.rules().iter().filter(|r| stage == Stage::Validate || r.logic.mutates())
        {
            for resource in rule.scope.resources() {
                by_resource.entry(resource.qualified_plural()).or_default().push(rule);
            }
        }
        let fails_closed = |rules: &Vec<&Rule>| {
            !self.is_shadow && rules.iter().any(|r| r.action_on_failure() == Action::Deny)
        };
        let (closed, open): (Vec<_>, Vec<_>) = by_resource.into_values().partition(fails_closed);
        let entries = [("Fail", closed), ("Ignore", open)]
            .into_iter()
            .filter(|(_, resources)| !resources.is_empty());
        // The first keeps its name when its failure policy changes, and with it the fields of others.
        let named = entries.zip(["", "optional."]).map(|((failure_policy, resources), prefix)| {
            let mut entry = self.entry(stage, failure_policy, &resources, keyring);
            entry["name"] = format!("{prefix}{}.portcullis.dev", stage.as_str()).into();
            entry
        });
        named.collect()
    }

    /// Whether a registered entry sends its reviews to another address than ours.
    pub(crate) fn is_elsewhere(&self, entry: Value<'_>) -> bool {
        let config = entry.get("clientConfig");
        match &self.address {
            Address::Url(url) => !config.get("url").text().starts_with(&format!("{url}/")),
            Address::Service(_) => config.get("service").is_null(),
        }
    }

    fn entry(
        &self,
        stage: Stage,
        failure_policy: &str,
        resources: &[Vec<&Rule>],
        keyring: &Keyring,
    ) -> Json {
        let has_effects = stage == Stage::Validate && !self.is_shadow;
        let mut entry = json!({
            "admissionReviewVersions": ["v1", "v1beta1"],
            "clientConfig": self.client_config(stage, keyring),
            "failurePolicy": failure_policy,
            "matchPolicy": "Equivalent",
            "rules": resources.iter().filter_map(|rules| api_rule(rules)).collect::<Vec<_>>(),
            "sideEffects": if has_effects { "NoneOnDryRun" } else { "None" },
            "timeoutSeconds": TIMEOUT_SECONDS,
        });
        if stage == Stage::Mutate {
            entry["reinvocationPolicy"] = "IfNeeded".into();
        }
        // The API server applies the exemptions, so they hold even while we are down.
        let (prefixes, exact): (Vec<_>, Vec<_>) =
            self.policies.exempt_namespaces().iter().partition(|name| name.ends_with('*'));
        if !exact.is_empty() {
            let outside =
                json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exact});
            entry["namespaceSelector"] = json!({"matchExpressions": [outside]});
        }
        if !prefixes.is_empty() {
            let prefixes: Vec<_> = prefixes.iter().map(|name| name.trim_end_matches('*')).collect();
            let expression = format!(
                "!has(request.namespace) || !{}.exists(prefix, request.namespace.startsWith(prefix))",
                json!(prefixes)
            );
            entry["matchConditions"] = json!([{"name": "not-exempt", "expression": expression}]);
        }
        entry
    }

    fn client_config(&self, stage: Stage, keyring: &Keyring) -> Json {
        let path = format!("/{}/{}", stage.as_str(), keyring.path_secret());
        let mut config = match &self.address {
            Address::Url(url) => json!({"url": format!("{url}{path}")}),
            Address::Service(namespace) => {
                json!({"service": {"name": names::APP, "namespace": namespace, "port": 443, "path": path}})
            }
        };
        let bundle = match &self.authority {
            Authority::Own => keyring.bundle(),
            Authority::Given(bundle) => bundle.borrow().clone(),
            Authority::Injected => return config,
        };
        config["caBundle"] = base64::engine::general_purpose::STANDARD.encode(bundle).into();
        config
    }
}

/// The union of what the rules on one resource match.
fn api_rule(rules: &[&Rule]) -> Option<Json> {
    let resource = rules.first()?.scope.resources().next()?;
    let operations = rules
        .iter()
        .flat_map(|rule| &rule.scope.targets)
        .flat_map(|t| &t.operations)
        .map(|o| o.as_str());
    Some(json!({
        "apiGroups": [resource.gvk.group],
        "apiVersions": ["*"],
        "operations": operations.collect::<BTreeSet<_>>(),
        "resources": [resource.plural],
        "scope": if resource.scope == Scope::Cluster { "Cluster" } else { "Namespaced" },
    }))
}
