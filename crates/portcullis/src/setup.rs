//! Puts together the cluster that manifests are admitted to: its rules, its kinds and its objects.

use anyhow::bail;
use portcullis_admission::{Edition, PolicyObject, Submissions};
use portcullis_engine::Engine;
use portcullis_input::{Item, Problem};
use portcullis_offline::{Cluster, Decoding};
use portcullis_schema::Discovery;

use crate::live::Live;
use portcullis_repository::{PolicyFiles, discover};

/// What a cluster in memory is made of.
pub(crate) struct Setup<'a> {
    pub(crate) engine: Engine,
    pub(crate) files: PolicyFiles,
    pub(crate) inventory: Vec<Item>,
    /// The kinds that the manifests define or have.
    pub(crate) kinds: Discovery,
    /// For `check`: the files have to yield a rule, and a policy among the manifests is checked as the
    /// webhook would on submission.
    pub(crate) is_gate: bool,
    pub(crate) decoding: &'a Decoding,
}

/// The cluster, unless its policies cannot be used, and what was wrong on the way.
pub(crate) struct Assembled {
    pub(crate) cluster: Option<Cluster>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) cautions: Vec<String>,
    /// The policy objects that are loaded.
    pub(crate) policies: Vec<PolicyObject>,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(engine: Engine, files: PolicyFiles, decoding: &'a Decoding) -> Self {
        let (inventory, kinds) = Default::default();
        Self { engine, files, inventory, kinds, is_gate: false, decoding }
    }

    /// Without a live cluster.
    pub(crate) fn assemble(self) -> Assembled {
        let discovery = self.engine.discovery.clone();
        self.assemble_on(discovery, Vec::new(), Vec::new())
    }

    /// With the kinds, the policies and the objects of a live cluster below those of the files. `served` is
    /// what it serves today, and `meant` what it is judged as.
    pub(crate) fn assemble_live(
        self,
        live: &Live,
        served: &Discovery,
        meant: Discovery,
    ) -> anyhow::Result<Assembled> {
        if let Some(cause) = live.policies_from_files(&self.files.objects())? {
            bail!(cause);
        }
        let ours = live
            .policies(&self.engine.library, served, |gvk| self.engine.is_read_from_cluster(gvk))?;
        let theirs = live.policies(&self.engine.api_server_library(), served, |_| true)?;
        let mut assembled = self.assemble_on(meant, ours, theirs);
        assembled.cluster.iter_mut().try_for_each(|cluster| live.fill(cluster))?;
        Ok(assembled)
    }

    /// On these kinds, with these policies below those of the files, and no object of a cluster.
    pub(crate) fn assemble_on(
        self,
        mut discovery: Discovery,
        stored: Vec<PolicyObject>,
        api_servers: Vec<PolicyObject>,
    ) -> Assembled {
        let Self { mut engine, files, inventory, kinds, is_gate, decoding } = self;
        discover(&mut discovery, inventory.iter().flatten().chain(&files.others));
        discovery.merge(&kinds);
        let edition = engine.library.load([stored, files.objects()].concat(), &discovery);
        let mut remarks = files.remarks(&edition);
        let mut cautions: Vec<_> = remarks.cautions.iter().map(ToString::to_string).collect();
        if is_gate && remarks.errors.is_empty() {
            remarks.errors.extend(files.without_a_rule(&engine, &edition));
        }
        if !remarks.errors.is_empty() {
            return Assembled {
                cluster: None,
                problems: remarks.errors,
                cautions,
                policies: Vec::new(),
            };
        }
        cautions.extend(files.unbound(&engine, &edition));
        let of_api_server = engine.api_server_library().load(api_servers, &discovery);
        let problems = [&edition, &of_api_server]
            .into_iter()
            .flat_map(Edition::not_in_force)
            .collect::<Vec<_>>();
        cautions.extend(problems);
        let mut policies = inventory.iter().flatten().filter(|m| engine.library.owns(&m.gvk));
        cautions.extend(policies.next().map(|policy| {
            let (kind, file) = (&policy.gvk.kind, &policy.file.name);
            format!(
                "the {kind} in {file} is only inventory; policies are enforced when given with -p"
            )
        }));

        let always_run = engine.built_in.api_server_rules.iter().filter(|_| !decoding.no_defaults);
        let mut more: Vec<_> = always_run.cloned().chain(of_api_server.rules).collect();
        if is_gate {
            let mut submitted = engine.library.resources();
            submitted.retain(|kind| engine.is_read_from_cluster(&kind.gvk));
            let stored = edition.objects.clone();
            let (library, discovery) = (engine.library.clone(), discovery.clone().into());
            // What a manifest refers to may be the next manifest.
            let check = Submissions { library, stored, discovery, is_complete: false };
            more.push(check.rule(submitted));
        }
        engine.discovery = discovery;
        let mut cluster = Cluster::new(&engine.with_edition(&edition, more));
        let mut problems = cluster.load(inventory, decoding);
        problems.extend(cluster.pin(files.others, decoding));
        let policies = edition.standings.iter().map(|standing| standing.object.clone()).collect();
        Assembled { cluster: Some(cluster), problems, cautions, policies }
    }
}
