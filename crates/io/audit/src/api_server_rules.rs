//! The rules that the API server enforces by itself, and that an audit runs too.

use portcullis_admission::{PolicyObject, Rule, namespaces};
use portcullis_engine::Engine;
use portcullis_provider::ApiServer;

use crate::{Served, Store, Unread};

#[derive(Default)]
pub struct ApiServerRules {
    pub rules: Vec<Rule>,
    pub unread: Vec<Unread>,
    /// The policies that cannot be loaded here.
    pub cautions: Vec<String>,
}

impl ApiServerRules {
    pub async fn read(
        engine: &Engine,
        store: &Store,
        served: &Served,
        namespace: Option<&str>,
    ) -> Self {
        let (mut found, mut objects) = (Self::default(), Vec::new());
        let api_servers = &engine.built_in.api_servers;
        for gvk in api_servers.iter().flat_map(|each| &each.audited) {
            // Among files they are only inventory.
            let resource = served.discovery.find(gvk).filter(|_| store.api.is_some());
            let Some(resource) = resource else { continue };
            match store.read_all(resource, "").await {
                Ok(of_kind) => objects.extend(of_kind.iter().map(|(_, document)| PolicyObject {
                    gvk: gvk.clone(),
                    document: document.clone(),
                })),
                Err(error) => found.unread.push(Unread::new(resource, &error)),
            }
        }
        let edition = engine.api_server_library().load(objects, &served.discovery);
        found.cautions.extend(edition.not_in_force());
        found.rules = edition.rules.to_vec();

        match store.read_all(&namespaces(), namespace.unwrap_or("")).await {
            Ok(objects) => {
                let is_used = |each: &&ApiServer| {
                    objects.iter().any(|(_, namespace)| (each.applies_in)(namespace.root()))
                };
                found
                    .rules
                    .extend(api_servers.iter().filter(is_used).flat_map(|each| each.rules.clone()));
            }
            Err(error) => found.unread.push(Unread::new(&namespaces(), &error)),
        }
        found
    }
}
