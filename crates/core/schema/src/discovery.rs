//! Which kinds are served, under which plural and in which scope.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use rpds::{HashTrieMapSync, HashTrieSetSync};

use crate::releases::{self, Lifetime};
use crate::{GroupKind, Gvk, KubernetesVersion, Schema};

/// Generated from a running API server by the `discovery` cluster test.
pub(crate) const TESTED_KINDS: &str = include_str!("kubernetes-1.34.txt");

/// The beta of mutating policies is off by default. Whoever has a manifest of it has switched it on.
fn is_taken_for_on(gvk: &Gvk) -> bool {
    gvk.version == "v1beta1" && gvk.kind.starts_with("MutatingAdmissionPolicy")
}

/// Whether the objects of a kind live in namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// They do.
    Namespaced,
    /// They do not.
    Cluster,
}

impl Scope {
    pub(crate) fn parse(word: &str) -> Option<Self> {
        match word {
            "Namespaced" => Some(Self::Namespaced),
            "Cluster" => Some(Self::Cluster),
            _ => None,
        }
    }
}

/// One served version of a kind.
#[derive(Clone, Debug)]
pub struct Resource {
    pub gvk: Gvk,
    /// Its name in URLs.
    pub plural: String,
    pub scope: Scope,
    /// Its fields, where we know them.
    pub schema: Option<Arc<Schema>>,
    /// Whether a cluster is known to serve it without the subresource `status`.
    pub lacks_status: bool,
    /// Whether it was read from a CRD, which lists every version of its kind.
    pub has_crd: bool,
}

impl Resource {
    /// A resource whose fields we know only if it is one of Kubernetes' own.
    pub fn new(gvk: Gvk, plural: &str, scope: Scope) -> Self {
        let schema = KubernetesVersion::default().schema_of(&gvk).map(Arc::new);
        Self { gvk, plural: plural.to_owned(), scope, schema, lacks_status: false, has_crd: false }
    }

    /// The same with the fields of that release, if it is one of Kubernetes' own.
    pub fn in_version(self, version: KubernetesVersion) -> Self {
        Self { schema: version.schema_of(&self.gvk).map(Arc::new).or(self.schema), ..self }
    }

    /// The same resource with known fields.
    pub fn with_schema(self, schema: Arc<Schema>) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// `deployments.apps`, or `pods` in the core group.
    pub fn qualified_plural(&self) -> String {
        if self.gvk.group.is_empty() {
            self.plural.clone()
        } else {
            format!("{}.{}", self.plural, self.gvk.group)
        }
    }

    /// Reads lines of `apiVersion kind plural scope`.
    pub fn table(lines: &str) -> impl Iterator<Item = Self> {
        lines.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            let gvk = Gvk::parse(words.next()?, words.next()?)?;
            Some(Self::new(gvk, words.next()?, Scope::parse(words.next()?)?))
        })
    }
}

/// The kinds that a cluster serves. A clone shares them, and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    resources: HashTrieMapSync<Gvk, Arc<Resource>>,
    /// By the name of a CRD: the resources that have had it.
    defined: HashTrieMapSync<String, Vec<Gvk>>,
    /// Offline, objects come without their CRDs too.
    undefined: HashTrieSetSync<Gvk>,
    version: KubernetesVersion,
    is_live: bool,
    /// What the cluster has listed. `resources` has the providers' kinds too.
    served: Arc<HashSet<GroupKind>>,
}

impl Discovery {
    /// What the default release serves.
    pub fn kubernetes() -> Self {
        static BUILT_IN: LazyLock<Discovery> =
            LazyLock::new(|| Discovery::of(KubernetesVersion::default()));
        BUILT_IN.clone()
    }

    /// What a release serves by default, and its mutating admission policies.
    pub fn of(version: KubernetesVersion) -> Self {
        let mut discovery = Self { version, ..Self::default() };
        let is_on = |line: &&str| Lifetime::of_line(line).includes(version.minor());
        let of_others = releases::KINDS.lines().filter(is_on).flat_map(Resource::table);
        let served = Resource::table(TESTED_KINDS).chain(of_others).filter(|resource| {
            Lifetime::of_kind(&resource.gvk).is_none_or(|lifetime| {
                lifetime.includes(version.minor())
                    && (!lifetime.is_off || is_taken_for_on(&resource.gvk))
            })
        });
        discovery.extend(served.map(|resource| resource.in_version(version)));
        discovery
    }

    pub fn version(&self) -> KubernetesVersion {
        self.version
    }

    /// Whether a cluster has said what it serves, so that a kind that is not here is not there.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Whether a cluster has said what it serves, and this kind was not among it.
    pub fn lacks(&self, kind: &GroupKind) -> bool {
        self.is_live && !self.served.contains(kind)
    }

    /// Makes this the same cluster after a move to another release. What it is known to have switched on
    /// stays on, as long as that release has it.
    pub fn set_version(&mut self, version: KubernetesVersion) {
        if version.minor() == self.version.minor() {
            return;
        }
        let is_live = self.is_live;
        self.retain(|gvk, resource| match Lifetime::of_kind(gvk) {
            _ if resource.has_crd => true,
            Some(lifetime) => is_live && lifetime.is_off && lifetime.includes(version.minor()),
            None => !resource.is_built_in(),
        });
        self.merge(&Self::of(version));
        self.version = version;
    }

    /// Looks a kind up. Letter case counts.
    pub fn find(&self, gvk: &Gvk) -> Option<&Arc<Resource>> {
        self.resources.get(gvk)
    }

    /// Every resource, in no order.
    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.resources.values()
    }

    /// Notes that there is an object of this kind, whether or not it is served.
    pub fn meet(&mut self, gvk: &Gvk) {
        if !self.resources.contains_key(gvk) && !self.undefined.contains(gvk) {
            self.undefined.insert_mut(gvk.clone());
        }
    }

    /// The kinds that are served, and the others that were [met](Self::meet), each once and in no order.
    pub fn kinds(&self) -> impl Iterator<Item = &Gvk> {
        let undefined = self.undefined.iter().filter(|gvk| !self.resources.contains_key(gvk));
        self.resources.keys().chain(undefined)
    }

    /// Takes in the kinds of `other`, in place of any of the same names.
    pub fn merge(&mut self, other: &Self) {
        other.resources().for_each(|resource| self.insert(resource.clone()));
        other.undefined.iter().for_each(|gvk| self.undefined.insert_mut(gvk.clone()));
    }

    /// Takes in what a cluster serves, in place of Kubernetes' own kinds. Any other kind that is known
    /// keeps its schemas, and loses the versions that the cluster lacks.
    ///
    /// A cluster that lists nothing is taken to serve what its release does by default.
    pub fn learn(&mut self, served: &[Resource], version: KubernetesVersion) {
        if served.is_empty() {
            return self.set_version(version);
        }
        (self.version, self.is_live) = (version, true);
        let kinds: HashSet<_> = served.iter().map(|resource| resource.gvk.group_kind()).collect();
        let versions: HashSet<_> = served.iter().map(|resource| &resource.gvk).collect();
        self.retain(|gvk, known| {
            !known.is_built_in() && (versions.contains(gvk) || !kinds.contains(&gvk.group_kind()))
        });
        for resource in served {
            let known = match self.find(&resource.gvk) {
                Some(known) if known.lacks_status == resource.lacks_status => continue,
                Some(known) => Resource::clone(known),
                None => resource.clone().in_version(version),
            };
            self.insert(Resource { lacks_status: resource.lacks_status, ..known }.into());
        }
        self.served = kinds.into();
    }

    /// Forgets every version of the resource that a CRD of this name defines.
    pub fn remove(&mut self, qualified_plural: &str) {
        for gvk in self.defined.get(qualified_plural).into_iter().flatten() {
            if self.resources.get(gvk).is_some_and(|r| r.qualified_plural() == qualified_plural) {
                self.resources.remove_mut(gvk);
            }
        }
        self.defined.remove_mut(qualified_plural);
    }

    fn insert(&mut self, resource: Arc<Resource>) {
        let (name, gvk) = (resource.qualified_plural(), resource.gvk.clone());
        match self.defined.get_mut(&name) {
            Some(versions) if versions.contains(&gvk) => {}
            Some(versions) => versions.push(gvk.clone()),
            None => self.defined.insert_mut(name, vec![gvk.clone()]),
        }
        self.resources.insert_mut(gvk, resource);
    }

    fn retain(&mut self, keeps: impl Fn(&Gvk, &Resource) -> bool) {
        for (gvk, _) in self.resources.clone().iter().filter(|(gvk, known)| !keeps(gvk, known)) {
            self.resources.remove_mut(gvk);
        }
    }
}

impl Extend<Resource> for Discovery {
    fn extend<I: IntoIterator<Item = Resource>>(&mut self, resources: I) {
        resources.into_iter().for_each(|resource| self.insert(resource.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_read() {
        let mutating_policy_kinds = 2;
        let count = Discovery::kubernetes().resources().count();
        assert_eq!(count, TESTED_KINDS.lines().count() + mutating_policy_kinds);
    }

    #[test]
    fn a_crd_takes_along_only_what_still_has_its_name() {
        let mut discovery = Discovery::default();
        discovery.extend(Resource::table(
            "farm.example/v1 Goose geese Cluster
             farm.example/v2 Goose geese Cluster
             farm.example/v3 Goose geese Cluster
             farm.example/v3 Goose ganders Cluster",
        ));
        let earlier = discovery.clone();
        discovery.remove("geese.farm.example");
        assert_eq!(Vec::from_iter(discovery.resources().map(|r| &r.plural)), ["ganders"]);
        assert_eq!(earlier.resources().count(), 3);
    }

    #[test]
    fn every_kind_of_every_release_has_its_fields() {
        for minor in crate::version::OLDEST..=crate::version::NEWEST {
            for resource in Discovery::of(KubernetesVersion::new(minor)).resources() {
                assert!(resource.is_built_in(), "{} in 1.{minor}", resource.gvk);
            }
        }
    }
}
