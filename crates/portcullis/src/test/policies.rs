//! The clusters of our own cases. The command's policies are read once, since `-p` may be a pipe, and cases with
//! the same flags share what is made of their files.

use std::collections::HashMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use portcullis_input::{self as input, Exclusions, Item, Problem};
use portcullis_offline::{Cluster, Decoding};
use portcullis_repository::PolicyFiles;
use portcullis_schema::{CRD_KIND, Discovery, Gvk, KubernetesVersion};

use crate::check::Options;
use crate::rule_options::RuleOptions;
use crate::setup::Setup;

/// Why a case reaches no verdict.
#[derive(Clone)]
pub(super) struct Unusable(pub(super) String);

impl From<Vec<Problem>> for Unusable {
    fn from(problems: Vec<Problem>) -> Self {
        Self(Vec::from_iter(problems.iter().map(ToString::to_string)).join("\n"))
    }
}

impl From<anyhow::Error> for Unusable {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

pub(super) fn read_inventory(paths: &[PathBuf]) -> Vec<Item> {
    let mut items = input::read_all(input::list(paths, &mut Exclusions::default()));
    items.retain(|item| !item.as_ref().is_err_and(Problem::is_skipped));
    items
}

/// What the flags of a case name, from the working directory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Paths {
    pub(super) policies: Vec<PathBuf>,
    pub(super) inventory: Vec<PathBuf>,
}

impl Paths {
    /// Each folder of cases has its own way to a shared one.
    fn canonical(&self) -> Self {
        let canonical = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let [policies, inventory] =
            [&self.policies, &self.inventory].map(|paths| paths.iter().map(canonical).collect());
        Self { policies, inventory }
    }
}

/// All that the cluster of a case depends on, but for the objects that are written in the case.
#[derive(PartialEq, Eq, Hash)]
struct Flags {
    rules: Vec<String>,
    paths: Paths,
    namespace: Option<String>,
    no_defaults: bool,
    minor: Option<u32>,
    /// The kinds of those objects that nothing defines. Policies may name them all the same.
    undefined: Vec<Gvk>,
}

pub(super) struct Policies<'a> {
    shared: &'a RuleOptions,
    files: Result<PolicyFiles, Unusable>,
    /// An error names files as its case does, so only clusters are kept under canonical paths.
    clusters: Mutex<HashMap<Flags, Result<Cluster, Unusable>>>,
}

/// The flags of one case.
pub(super) struct Given<'a> {
    pub(super) options: &'a Options,
    pub(super) decoding: &'a Decoding,
    pub(super) paths: Paths,
}

impl<'a> Policies<'a> {
    pub(super) fn read(shared: &'a RuleOptions) -> anyhow::Result<Self> {
        let files =
            PolicyFiles::read(&shared.policy, &shared.engine()?, &mut Exclusions::default());
        Ok(Self { shared, files: files.map_err(Unusable::from), clusters: Mutex::default() })
    }

    /// `policies` and `inventory` are written in the case.
    pub(super) fn cluster_for(
        &self,
        given: &Given<'_>,
        policies: Vec<Item>,
        inventory: Vec<Item>,
    ) -> Result<Cluster, Unusable> {
        let kinds = || inventory.iter().flatten().map(|manifest| &manifest.gvk);
        if !policies.is_empty() || kinds().any(|gvk| gvk.kind == CRD_KIND) {
            return self.assemble(given, policies, inventory, &[]);
        }
        let mut cluster = self.shared_cluster(given, &[]);
        let is_undefined = |gvk: &&Gvk| !cluster.as_ref().is_ok_and(|cluster| cluster.serves(gvk));
        let mut undefined = Vec::from_iter(kinds().filter(is_undefined).cloned());
        undefined.sort_by_cached_key(Gvk::to_string);
        undefined.dedup();
        if !undefined.is_empty() {
            cluster = self.shared_cluster(given, &undefined);
        }
        let mut cluster = cluster?;
        let problems = cluster.load(inventory, given.decoding);
        if problems.is_empty() { Ok(cluster) } else { Err(problems.into()) }
    }

    fn rules(&self, given: &Given<'_>) -> RuleOptions {
        let Given { options, .. } = given;
        let mut rules = options.rules.over(&self.shared.over(&options.default_installation()));
        rules.is_offline = true;
        rules
    }

    fn shared_cluster(&self, given: &Given<'_>, undefined: &[Gvk]) -> Result<Cluster, Unusable> {
        let [canonical, written] =
            [given.paths.canonical(), given.paths.clone()].map(|paths| Flags {
                rules: self.rules(given).arguments().to_vec(),
                paths,
                namespace: given.decoding.namespace.clone(),
                no_defaults: given.decoding.no_defaults,
                minor: given.options.kubernetes_version.map(KubernetesVersion::minor),
                undefined: undefined.to_vec(),
            });
        let find = |flags: &Flags| self.clusters.lock().get(flags).cloned();
        let known = find(&canonical).filter(Result::is_ok).or_else(|| find(&written));
        known.unwrap_or_else(|| {
            // No lock is held meanwhile: the work is parallel, and this thread may take up another case in it.
            let assembled = self.assemble(given, Vec::new(), Vec::new(), undefined);
            let flags = if assembled.is_ok() { canonical } else { written };
            self.clusters.lock().insert(flags, assembled.clone());
            assembled
        })
    }

    fn assemble(
        &self,
        given: &Given<'_>,
        policies: Vec<Item>,
        inventory: Vec<Item>,
        undefined: &[Gvk],
    ) -> Result<Cluster, Unusable> {
        let mut engine = self.rules(given).ready_engine()?;
        engine.discovery.set_version(given.options.kubernetes_version.unwrap_or_default());
        let of_case =
            PolicyFiles::read(&given.paths.policies, &engine, &mut Exclusions::default())?;
        let mut files = self.files.clone()?.and(of_case);
        let (before, has_policies) = (files.objects().len(), !policies.is_empty());
        let problems = files.add(policies, &engine);
        if !problems.is_empty() {
            return Err(problems.into());
        } else if has_policies && files.objects().len() == before {
            return Err(Unusable("policies: no policy resource is here".into()));
        }
        let inventory = [read_inventory(&given.paths.inventory), inventory].concat();
        let mut kinds = Discovery::default();
        undefined.iter().for_each(|gvk| kinds.meet(gvk));
        let setup = Setup { inventory, kinds, ..Setup::new(engine, files, given.decoding) };
        let assembled = setup.assemble();
        assembled
            .cluster
            .filter(|_| assembled.problems.is_empty())
            .ok_or_else(|| assembled.problems.into())
    }
}
