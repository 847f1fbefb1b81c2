//! Which requests the API server should send us, worked out from the rules.

mod conditions;
mod exempt;
mod registered;
mod table;
mod teams;
#[cfg(test)]
mod tests;
mod traffic;
mod unserved;

use base64::Engine;
use portcullis_admission::{Kind, OWN_GROUP, PROBE_LABEL, PolicySet, Reach, Stage};
use portcullis_schema::names::NAME_LABEL;
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::Value;
use serde_json::{Value as Json, json};
use tokio::sync::watch;

use crate::{Keyring, names};
use conditions::Conditions;
pub(crate) use registered::{Registered, Setback};
use teams::Teams;
use traffic::{Need, Traffic};

const TIMEOUT_SECONDS: u32 = 10;
/// Shorter than our own wait for the API server, so that its reason reaches us.
const PROBE_TIMEOUT_SECONDS: u32 = 4;
/// The entry through which the leader has the API server call us.
pub(crate) const PROBE_ENTRY: &str = "probe.portcullis.dev";
/// The entry for Exceptions that name someone else as their approver.
const APPROVER_ENTRY: &str = "approver.portcullis.dev";
/// It says in CEL what [`portcullis_admission::needs_signature`] does.
const NAMES_ANOTHER: &str = "has(object.spec) && has(object.spec.approver) \
    && object.spec.approver != request.userInfo.username \
    && (oldObject == null || !has(oldObject.spec) \
    || oldObject.spec.exists(key, key != 'enabled' && !(key in object.spec)) \
    || object.spec.exists(key, key != 'enabled' \
    && !(key in oldObject.spec && oldObject.spec[key] == object.spec[key])))";
/// The entry through which we learn who changes our own resources.
const HISTORY_ENTRY: &str = "history.portcullis.dev";
/// The longest that a change to them waits while we are down.
const HISTORY_TIMEOUT_SECONDS: u32 = 2;
/// These are there whatever the rules.
const FIXED_ENTRIES: [&str; 3] = [APPROVER_ENTRY, PROBE_ENTRY, HISTORY_ENTRY];
const NOT_EXEMPT: &str = "not-exempt";
const SELECTED: &str = "selected";
/// Two groups serve the same Events. The API server converts one for an entry only if no rule of that
/// entry takes it as it is, and match conditions see the group that it was sent to. So each group
/// needs an entry of its own, here with the start of its name.
const EVENT_GROUPS: [(&str, &str); 2] = [("", "core-events."), ("events.k8s.io", "events.")];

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

impl Address {
    /// As in the annotation [`names::ADDRESS_ANNOTATION`].
    pub fn as_annotation(&self) -> &str {
        match self {
            Self::Service(_) => "service",
            Self::Url(url) => url,
        }
    }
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

/// What goes into the two webhook configurations, besides the rules.
#[derive(Clone)]
pub struct Registration {
    /// The flags that chose the guards, for `check --cluster` to read.
    pub settings: Vec<String>,
    pub address: Address,
    /// The source of `caBundle`.
    pub authority: Authority,
    /// Whether no request may fail on our account.
    pub is_shadow: bool,
    /// The namespace of the installation.
    pub namespace: String,
}

impl Registration {
    /// The `webhooks` of one configuration. A stage costs one call, but for an Event, a request that has to
    /// be converted, and an object that a guard selects by its label.
    pub(crate) fn webhooks(
        &self,
        stage: Stage,
        policies: &PolicySet,
        discovery: &Discovery,
        keyring: &Keyring,
    ) -> Vec<Json> {
        let fails_closed = |need: &Need| need.fails_closed && !self.is_shadow;
        let conditions = Conditions(policies.exemptions());
        let unselected = |prefix: &str, traffic: &Traffic| {
            let mut entry = self.entry(stage, keyring);
            entry["name"] = format!("{prefix}{}.portcullis.dev", stage.as_str()).into();
            entry["failurePolicy"] =
                if traffic.values().any(fails_closed) { "Fail" } else { "Ignore" }.into();
            entry["rules"] = traffic.iter().map(|(route, need)| route.to_rule(need)).collect();
            entry
        };
        let entry = |prefix: &str, traffic: &Traffic, narrowing: Vec<String>| {
            let mut entry = unselected(prefix, traffic);
            select(&mut entry, policies, narrowing);
            entry
        };
        let traffic_of = |is_wanted: &dyn Fn(Reach) -> bool| {
            let common = policies.rules().iter().filter(|rule| rule.scope.confinement().is_none());
            let rules = common.filter(|rule| is_wanted(rule.scope.reach));
            traffic::of(rules, policies, stage, discovery)
        };
        let (mut all, none) =
            (traffic_of(&|reach| !matches!(reach, Reach::Labelled(_))), Traffic::new());
        let awaited = unserved::take(&mut all);
        let teams = Teams::of(policies, stage, &all, discovery, self.is_shadow);
        let (closed, open): (Traffic, Traffic) =
            awaited.into_iter().partition(|(_, need)| fails_closed(need));
        let awaited = [(closed, ""), (open, exempt::OPTIONAL)].map(|(traffic, name)| {
            let (traffic, kinds) = unserved::merge(traffic);
            let narrowing = [vec![kinds], conditions.narrowing(&traffic, &none)].concat();
            (!traffic.is_empty())
                .then(|| entry(&format!("{}{name}", unserved::PREFIX), &traffic, narrowing))
        });
        let converted: Traffic = all.extract_if(.., |route, _| route.version.is_some()).collect();
        let events = EVENT_GROUPS.map(|(group, prefix)| {
            let events: Traffic =
                all.extract_if(.., |route, _| route.is_events_of(group)).collect();
            (!events.is_empty())
                .then(|| entry(prefix, &events, conditions.narrowing(&events, &none)))
        });
        let by_failure_policy = |all: Traffic, prefixes: [&str; 2]| {
            let (closed, open): (Traffic, Traffic) =
                all.into_iter().partition(|(_, need)| fails_closed(need));
            let entries = [(&closed, &none), (&open, &closed)];
            // The first keeps its name when its failure policy changes, and with it the fields of others.
            let named =
                entries.into_iter().filter(|(traffic, _)| !traffic.is_empty()).zip(prefixes);
            let entries = named.map(|((traffic, earlier), prefix)| {
                let mut narrowing = conditions.narrowing(traffic, earlier);
                if traffic.keys().any(|route| route.version.is_some()) {
                    narrowing.extend(Conditions::unconverted(traffic));
                } else if !traffic.values().any(fails_closed) {
                    narrowing.extend(teams.yielding());
                }
                entry(prefix, traffic, narrowing)
            });
            entries.collect::<Vec<_>>()
        };
        let mut entries = by_failure_policy(all, ["", "optional."]);
        entries.extend(events.into_iter().chain(awaited).flatten());
        entries.extend(by_failure_policy(converted, ["converted.", "optional.converted."]));
        for reach in exempt::reaches(policies) {
            let traffic = traffic_of(&|other| other == reach).into_iter();
            let (closed, open): (Traffic, Traffic) =
                traffic.partition(|(_, need)| fails_closed(need));
            let parts = [closed, open].into_iter().filter(|traffic| !traffic.is_empty());
            for (traffic, first) in parts.zip(["", exempt::OPTIONAL]) {
                let mut entry = unselected(&format!("{first}{}", exempt::prefix(reach)), &traffic);
                exempt::select(&mut entry, reach, policies.exemptions());
                entries.push(entry);
            }
        }
        for (part, name) in [(&teams.closed, ""), (&teams.open, exempt::OPTIONAL)] {
            entries.extend((!part.is_empty()).then(|| {
                let mut entry = unselected(&format!("{}{name}", teams::PREFIX), &part.traffic);
                part.select(&mut entry, policies);
                entry
            }));
        }
        if stage == Stage::Validate && !self.is_shadow {
            entries.extend([self.approver(keyring), self.probe(keyring)]);
        }
        entries.extend((stage == Stage::Validate).then(|| self.history(keyring)));
        entries
    }

    /// It takes only writes that we would refuse, so it can fail closed and lock nobody out.
    fn approver(&self, keyring: &Keyring) -> Json {
        let mut entry = self.entry(Stage::Validate, keyring);
        entry["name"] = APPROVER_ENTRY.into();
        entry["failurePolicy"] = "Fail".into();
        entry["rules"] = json!([{
            "apiGroups": [OWN_GROUP], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"],
            "resources": [Kind::Exception.plural()], "scope": "Cluster",
        }]);
        entry["matchConditions"] = json!([{"name": "names-another", "expression": NAMES_ANOTHER}]);
        entry
    }

    /// It takes only the leader's dry run on its own Lease, which nothing else labels so.
    fn probe(&self, keyring: &Keyring) -> Json {
        let mut entry = self.entry(Stage::Validate, keyring);
        entry["name"] = PROBE_ENTRY.into();
        entry["failurePolicy"] = "Fail".into();
        entry["timeoutSeconds"] = PROBE_TIMEOUT_SECONDS.into();
        entry["rules"] = json!([{
            "apiGroups": ["coordination.k8s.io"], "apiVersions": ["*"], "operations": ["UPDATE"],
            "resources": ["leases"], "scope": "Namespaced",
        }]);
        entry["namespaceSelector"] = json!({"matchLabels": {NAME_LABEL: self.namespace}});
        entry["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: "true"}});
        entry
    }

    /// It refuses nothing, and is passed over if we do not answer, so it can lock nobody out.
    fn history(&self, keyring: &Keyring) -> Json {
        let mut entry = self.entry(Stage::Validate, keyring);
        entry["name"] = HISTORY_ENTRY.into();
        entry["clientConfig"] = self.client_config("history", keyring);
        entry["failurePolicy"] = "Ignore".into();
        entry["timeoutSeconds"] = HISTORY_TIMEOUT_SECONDS.into();
        entry["rules"] = json!([{
            "apiGroups": [OWN_GROUP], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE", "DELETE"],
            "resources": Kind::ALL.map(Kind::plural), "scope": "*",
        }]);
        entry
    }

    /// Whether a registered entry sends its reviews to another address than ours.
    pub(crate) fn is_elsewhere(&self, entry: Value<'_>) -> bool {
        let config = entry.get("clientConfig");
        match &self.address {
            Address::Url(url) => !config.get("url").text().starts_with(&format!("{url}/")),
            Address::Service(_) => config.get("service").is_null(),
        }
    }

    fn entry(&self, stage: Stage, keyring: &Keyring) -> Json {
        let has_effects = stage == Stage::Validate && !self.is_shadow;
        let mut entry = json!({
            "admissionReviewVersions": ["v1", "v1beta1"],
            "clientConfig": self.client_config(stage.as_str(), keyring),
            "matchPolicy": "Equivalent",
            "sideEffects": if has_effects { "NoneOnDryRun" } else { "None" },
            "timeoutSeconds": TIMEOUT_SECONDS,
        });
        if stage == Stage::Mutate {
            entry["reinvocationPolicy"] = "IfNeeded".into();
        }
        entry
    }

    fn client_config(&self, route: &str, keyring: &Keyring) -> Json {
        let path = format!("/{route}/{}", keyring.path_secret());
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

/// Says which requests an entry is for. The API server applies the exemptions, so they hold even
/// while we are down.
fn select(entry: &mut Json, policies: &PolicySet, narrowing: Vec<String>) {
    let exact: Vec<_> = policies.exempt_namespaces().iter().filter(|n| !n.ends_with('*')).collect();
    if !exact.is_empty() {
        let outside = json!({"key": NAME_LABEL, "operator": "NotIn", "values": exact});
        entry["namespaceSelector"] = json!({"matchExpressions": [outside]});
    }
    let not_exempt = Conditions(policies.exemptions())
        .not_exempt()
        .map(|expression| (NOT_EXEMPT.into(), expression));
    let names = (1..).map(|number| format!("{SELECTED}-{number}"));
    let conditions: Vec<_> = (not_exempt.into_iter().chain(names.zip(narrowing)))
        .map(|(name, expression)| json!({"name": name, "expression": expression}))
        .collect();
    if !conditions.is_empty() {
        entry["matchConditions"] = conditions.into();
    }
}
