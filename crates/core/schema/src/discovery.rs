//! Which kinds are served, under which plural and in which scope.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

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

/// The kinds that a cluster serves.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    resources: HashMap<Gvk, Arc<Resource>>,
    /// Offline, objects come without their CRDs too.
    undefined: HashSet<Gvk>,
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
        self.resources.retain(|gvk, resource| match Lifetime::of_kind(gvk) {
            _ if resource.has_crd => true,
            Some(lifetime) => is_live && lifetime.is_off && lifetime.includes(version.minor()),
            None => !resource.is_built_in(),
        });
        self.resources.extend(Self::of(version).resources);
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
            self.undefined.insert(gvk.clone());
        }
    }

    /// The kinds that are served, and the others that were [met](Self::meet), each once and in no order.
    pub fn kinds(&self) -> impl Iterator<Item = &Gvk> {
        let undefined = self.undefined.iter().filter(|gvk| !self.resources.contains_key(gvk));
        self.resources.keys().chain(undefined)
    }

    /// Takes in the kinds of `other`, in place of any of the same names.
    pub fn merge(&mut self, other: Self) {
        self.resources.extend(other.resources);
        self.undefined.extend(other.undefined);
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
        self.resources.retain(|gvk, known| {
            !known.is_built_in() && (versions.contains(gvk) || !kinds.contains(&gvk.group_kind()))
        });
        for resource in served {
            let known = self
                .resources
                .entry(resource.gvk.clone())
                .or_insert_with(|| resource.clone().in_version(version).into());
            if known.lacks_status != resource.lacks_status {
                Arc::make_mut(known).lacks_status = resource.lacks_status;
            }
        }
        self.served = kinds.into();
    }

    /// Forgets every version of the resource that a CRD of this name defines.
    pub fn remove(&mut self, qualified_plural: &str) {
        self.resources.retain(|_, resource| resource.qualified_plural() != qualified_plural);
    }
}

impl Extend<Resource> for Discovery {
    fn extend<I: IntoIterator<Item = Resource>>(&mut self, resources: I) {
        let keyed = resources.into_iter().map(|r| (r.gvk.clone(), Arc::new(r)));
        self.resources.extend(keyed);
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
    fn every_kind_of_every_release_has_its_fields() {
        for minor in crate::version::OLDEST..=crate::version::NEWEST {
            for resource in Discovery::of(KubernetesVersion::new(minor)).resources() {
                assert!(resource.is_built_in(), "{} in 1.{minor}", resource.gvk);
            }
        }
    }
}
