//! The policies of our own cases. They are read once, since `-p` may be a pipe, and cases with the same flags
//! share what is compiled from them.

use std::collections::HashMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use portcullis_input::{Exclusions, Item, Problem};
use portcullis_offline::{Cluster, Decoding};
use portcullis_schema::{CRD_KIND, KubernetesVersion};

use crate::check::Options;
use crate::rule_options::RuleOptions;
use crate::setup::Setup;
use portcullis_repository::PolicyFiles;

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

/// All that the rules of a case depend on, unless it has policies or CRDs of its own.
type Flags = (Vec<String>, Vec<PathBuf>, Option<String>, bool, Option<u32>);

pub(super) struct Policies<'a> {
    shared: &'a RuleOptions,
    files: Result<PolicyFiles, Unusable>,
    clusters: Mutex<HashMap<Flags, Result<Cluster, Unusable>>>,
}

/// What one case brings.
pub(super) struct Given<'a> {
    pub(super) options: &'a Options,
    pub(super) decoding: &'a Decoding,
    /// Those of its `-p`, from the working directory.
    pub(super) paths: Vec<PathBuf>,
    pub(super) policies: Vec<Item>,
    pub(super) inventory: Vec<Item>,
}

impl<'a> Policies<'a> {
    pub(super) fn read(shared: &'a RuleOptions) -> anyhow::Result<Self> {
        let files =
            PolicyFiles::read(&shared.policy, &shared.engine()?, &mut Exclusions::default());
        Ok(Self { shared, files: files.map_err(Unusable::from), clusters: Mutex::default() })
    }

    pub(super) fn cluster_for(&self, given: Given<'_>) -> Result<Cluster, Unusable> {
        let mut rules =
            given.options.rules.over(&self.shared.over(&given.options.default_installation()));
        rules.is_offline = true;
        let Decoding { namespace, no_defaults, .. } = given.decoding.clone();
        let minor = given.options.kubernetes_version.map(KubernetesVersion::minor);
        let flags =
            (rules.arguments().to_vec(), given.paths.clone(), namespace, no_defaults, minor);
        let defines_kinds = |item: &Item| item.as_ref().is_ok_and(|m| m.gvk.kind == CRD_KIND);
        if !given.policies.is_empty() || given.inventory.iter().any(defines_kinds) {
            return self.assemble(&rules, given);
        }
        // No lock is held meanwhile: the work is parallel, and this thread may take up another case in it.
        let known = self.clusters.lock().get(&flags).cloned();
        let mut cluster = known.unwrap_or_else(|| {
            let bare = Given {
                paths: given.paths.clone(),
                policies: Vec::new(),
                inventory: Vec::new(),
                ..given
            };
            let assembled = self.assemble(&rules, bare);
            self.clusters.lock().insert(flags, assembled.clone());
            assembled
        })?;
        if !given.inventory.iter().flatten().all(|manifest| cluster.serves(&manifest.gvk)) {
            return self.assemble(&rules, given);
        }
        let problems = cluster.load(given.inventory, given.decoding);
        if problems.is_empty() { Ok(cluster) } else { Err(problems.into()) }
    }

    fn assemble(&self, rules: &RuleOptions, given: Given<'_>) -> Result<Cluster, Unusable> {
        let mut engine = rules.ready_engine()?;
        engine.discovery.set_version(given.options.kubernetes_version.unwrap_or_default());
        let of_case = PolicyFiles::read(&given.paths, &engine, &mut Exclusions::default())?;
        let mut files = self.files.clone()?.and(of_case);
        let (before, has_policies) = (files.objects().len(), !given.policies.is_empty());
        let problems = files.add(given.policies, &engine);
        if !problems.is_empty() {
            return Err(problems.into());
        } else if has_policies && files.objects().len() == before {
            return Err(Unusable("policies: no policy resource is here".into()));
        }
        let setup =
            Setup { inventory: given.inventory, ..Setup::new(engine, files, given.decoding) };
        let assembled = setup.assemble();
        assembled
            .cluster
            .filter(|_| assembled.problems.is_empty())
            .ok_or_else(|| assembled.problems.into())
    }
}
