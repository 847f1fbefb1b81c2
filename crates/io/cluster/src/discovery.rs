//! Follows which kinds the cluster serves, and which release it runs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use portcullis_schema::{Gvk, KubernetesVersion, Resource, Scope, crd_resource};
use portcullis_value::Value;
use tokio::sync::watch;

use crate::api::{Api, ApiError};
use crate::version::PublishedFields;
use crate::watch::{Detail, Listener, Watches};

/// Every kind in one answer, where the API server can do that.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
/// Discovery lags a CRD a little, so it is read again and again, less and less often.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LAST_PAUSE: Duration = Duration::from_secs(30);
/// While the API server or its CRDs cannot be heard.
const BLIND_PAUSE: Duration = Duration::from_secs(2);

/// Plural, scope and whether it has a `status`, by group, version and kind.
type Table = BTreeMap<[String; 3], (String, Scope, bool)>;

#[derive(Clone, Default)]
pub(crate) struct Served {
    /// `None` until it has been read.
    pub(crate) resources: Option<Arc<[Resource]>>,
    pub(crate) version: KubernetesVersion,
    pub(crate) trouble: Option<String>,
}

pub(crate) async fn follow(api: Api, watches: Arc<Watches>, served: watch::Sender<Served>) {
    let definitions = [watches.of(&crd_resource(), Detail::Metadata)];
    let (mut known, mut pause, mut changes) = (None::<(Table, KubernetesVersion)>, LAST_PAUSE, 0);
    let mut fields = PublishedFields::default();
    loop {
        let listener = Listener::new(&definitions);
        let before = std::mem::replace(&mut changes, definitions[0].seen.borrow().changes);
        pause = if changes == before { (pause * 2).min(LAST_PAUSE) } else { FIRST_PAUSE };
        let outcome = async {
            let table = read(&api, known.as_ref().map(|(table, _)| table)).await?;
            Ok::<_, ApiError>((table, api.kubernetes_version().await?))
        };
        let outcome = outcome.await;
        let trouble = outcome.as_ref().err().map(|error| format!("cannot read discovery: {error}"));
        let is_blind = trouble.is_some() || definitions[0].seen.borrow().present().is_none();
        let new = outcome.ok().filter(|now| Some(now) != known.as_ref());
        let taken = match &new {
            Some((table, version)) => {
                let resources = resources(table);
                Some((fields.of(&api, &resources, *version).await, resources))
            }
            None => None,
        };
        if new.is_some() || trouble != served.borrow().trouble {
            served.send_modify(|served| {
                if let Some((version, resources)) = taken {
                    (served.resources, served.version) = (Some(resources), version);
                }
                served.trouble = trouble;
            });
        }
        if new.is_some() {
            known = new;
            watches.kinds_have_changed();
        }
        tokio::time::sleep(FIRST_PAUSE).await;
        let pause = if is_blind { pause.min(BLIND_PAUSE) } else { pause };
        let _ = tokio::time::timeout(pause, listener.changed()).await;
    }
}

fn resources(table: &Table) -> Arc<[Resource]> {
    let resources =
        table.iter().map(|([group, version, kind], (plural, scope, has_status))| Resource {
            lacks_status: !has_status,
            ..Resource::new(Gvk::new(group, version, kind), plural, *scope)
        });
    resources.collect()
}

/// An API server too old for aggregated discovery gives an empty table, and the built-in one counts.
async fn read(api: &Api, known: Option<&Table>) -> Result<Table, ApiError> {
    let mut table = Table::new();
    for served in api.discover().await?.unwrap_or_default() {
        // An extension server that is away has not lost its kinds.
        if served.is_stale {
            let prefix = [served.group.as_str(), &served.version];
            let earlier = known.into_iter().flatten().filter(|(key, _)| key[..2] == prefix);
            table.extend(earlier.map(|(key, entry)| (key.clone(), entry.clone())));
        }
        for ServedKind { resource, .. } in served.kinds {
            let Resource { gvk, plural, scope, lacks_status, .. } = resource;
            table.insert([gvk.group, gvk.version, gvk.kind], (plural, scope, !lacks_status));
        }
    }
    Ok(table)
}

/// One version of one API group.
pub struct ServedVersion {
    pub group: String,
    pub version: String,
    /// Whether its own server is away.
    pub is_stale: bool,
    pub kinds: Vec<ServedKind>,
}

pub struct ServedKind {
    pub resource: Resource,
    /// Whether its objects can be created and listed.
    pub is_stored: bool,
}

impl Api {
    /// Of a group's versions the preferred one comes first. `None` if the API server has no aggregated discovery.
    pub async fn discover(&self) -> Result<Option<Vec<ServedVersion>>, ApiError> {
        let mut served = Vec::new();
        for path in ["/api", "/apis"] {
            let list = self.get_as(path, AGGREGATED).await?;
            if list.root().get("kind").text() != "APIGroupDiscoveryList" {
                return Ok(None);
            }
            for group in list.root().get("items").items() {
                let name = group.at(&["metadata", "name"]).text();
                served.extend(group.get("versions").items().map(|each| served_version(name, each)));
            }
        }
        Ok(Some(served))
    }
}

fn served_version(group: &str, listed: Value<'_>) -> ServedVersion {
    let version = listed.get("version").text();
    let kind = |entry: Value<'_>| {
        let kind = entry.at(&["responseKind", "kind"]).as_str().filter(|kind| !kind.is_empty())?;
        let is_namespaced = entry.get("scope").text() == "Namespaced";
        let scope = if is_namespaced { Scope::Namespaced } else { Scope::Cluster };
        let mut subresources = entry.get("subresources").items();
        let resource = Resource {
            lacks_status: !subresources.any(|each| each.get("subresource").text() == "status"),
            ..Resource::new(Gvk::new(group, version, kind), entry.get("resource").text(), scope)
        };
        let has = |verb| entry.get("verbs").items().any(|listed| listed.text() == verb);
        Some(ServedKind { resource, is_stored: has("list") && has("create") })
    };
    ServedVersion {
        group: group.to_owned(),
        version: version.to_owned(),
        is_stale: listed.get("freshness").text() == "Stale",
        kinds: listed.get("resources").items().filter_map(kind).collect(),
    }
}
