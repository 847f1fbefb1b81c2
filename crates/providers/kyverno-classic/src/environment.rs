//! What the rules of one policy share.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_kyverno_common::Settings;
use portcullis_kyverno_common::lookups::Lookups;
use portcullis_schema::Discovery;

/// By group and plural.
pub(crate) type Kinds = HashMap<String, HashMap<String, String>>;

pub(crate) struct Environment {
    pub(crate) settings: Arc<Settings>,
    pub(crate) lookups: Lookups,
    pub(crate) kinds: Arc<Kinds>,
    /// That of a Policy.
    pub(crate) namespace: Option<String>,
}

pub(crate) fn kinds(discovery: &Discovery) -> Arc<Kinds> {
    let mut kinds = Kinds::new();
    for resource in discovery.resources() {
        let group = kinds.entry(resource.gvk.group.clone()).or_default();
        group.insert(resource.plural.clone(), resource.gvk.kind.clone());
    }
    Arc::new(kinds)
}

impl Environment {
    /// A request for a subresource names what that belongs to only by its plural.
    pub(crate) fn kind_of(&self, group: &str, plural: &str) -> Option<&str> {
        self.kinds.get(group)?.get(plural).map(String::as_str)
    }

    pub(crate) fn has_mocked_roles(&self) -> bool {
        let roles = self.settings.suite.as_ref().map(|suite| &suite.mocks.roles);
        roles.is_some_and(|it| !it.roles.is_empty() || !it.cluster_roles.is_empty())
    }
}
