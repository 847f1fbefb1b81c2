//! `-p` and `--inventory` as a source of policies: read at the start, and again when they change.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use portcullis_engine::{Engine, Files, Policies};
use portcullis_input::{self as input, Entry, Exclusions, Problem, Sort};
use portcullis_offline::{Cluster, Decoding};
use portcullis_schema::Discovery;
use portcullis_webhook::Metrics;

use portcullis_repository::{PolicyFiles, emptied, is_vacant};

/// Files are polled: change notifications miss the swap of a mounted ConfigMap, and network drives.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// Between the look that finds a change and the next.
const SETTLING_INTERVAL: Duration = Duration::from_millis(50);
/// So that looking at a large folder takes no more than a twentieth of a core.
const PAUSE_PER_LOOK: u32 = 20;
/// A file that has lost some of its policies may be one that a generator has begun to write anew.
const BEFORE_DROPPING: Duration = Duration::from_secs(2);
const MAX_PROBLEMS: usize = 10;

pub(super) struct FileSource {
    engine: Engine,
    policy_paths: Vec<PathBuf>,
    inventory_paths: Vec<PathBuf>,
    /// Whether the files may refer to what only the cluster has.
    is_in_cluster: bool,
    /// The files as they were before they were last read.
    loaded: Vec<Option<Entry>>,
    /// Those that had documents when they were last put in force.
    filled: HashSet<PathBuf>,
    /// How many policy objects each had then.
    counts: HashMap<Arc<str>, usize>,
}

fn list(paths: &[PathBuf]) -> Vec<Result<Entry, Problem>> {
    input::list(paths, &mut Exclusions::default())
}

fn counts(files: &Files) -> HashMap<Arc<str>, usize> {
    let mut counts = HashMap::new();
    files.policies.iter().for_each(|(_, name)| *counts.entry(name.clone()).or_default() += 1);
    counts
}

fn refusal(problems: &[Problem]) -> anyhow::Error {
    let listed: Vec<_> = problems.iter().take(MAX_PROBLEMS).map(ToString::to_string).collect();
    anyhow!(listed.join("; "))
}

fn refuse(problems: &[Problem]) -> anyhow::Result<()> {
    if problems.is_empty() { Ok(()) } else { Err(refusal(problems)) }
}

impl FileSource {
    /// Reads the files for the first time.
    pub(super) fn open(
        engine: &Engine,
        policy_paths: Vec<PathBuf>,
        inventory_paths: Vec<PathBuf>,
        is_in_cluster: bool,
    ) -> anyhow::Result<(Self, Files)> {
        for (flag, paths) in [("--policy", &policy_paths), ("--inventory", &inventory_paths)] {
            if paths.iter().any(|path| path.as_os_str() == "-") {
                bail!("serve reloads its {flag}, so that cannot be standard input");
            }
        }
        let (engine, (loaded, filled, counts)) = (engine.clone(), Default::default());
        let mut source =
            Self { engine, policy_paths, inventory_paths, is_in_cluster, loaded, filled, counts };
        source.loaded = source.look();
        let mut files = source.read(&Discovery::default())?;
        if source.has_moved() {
            source.loaded = source.look();
            // A pipe cannot be read twice.
            files = source.read(&Discovery::default()).unwrap_or(files);
        }
        source.remember(&files);
        Ok((source, files))
    }

    fn remember(&mut self, files: &Files) {
        let filled = self.loaded.iter().flatten().filter(|file| !is_vacant(file));
        (self.filled, self.counts) =
            (filled.map(|entry| entry.path.clone()).collect(), counts(files));
    }

    /// The files that had objects, and have none now.
    fn emptied(&self) -> Vec<Problem> {
        let entries =
            [&self.policy_paths, &self.inventory_paths].into_iter().flat_map(|paths| list(paths));
        let lost =
            entries.flatten().filter(|entry| self.filled.contains(&entry.path) && is_vacant(entry));
        lost.map(|entry| emptied(&entry.path)).collect()
    }

    /// Whether a file that is still there has fewer policies than it had.
    fn has_shrunk(&self, files: &Files) -> bool {
        let now = counts(files);
        self.counts
            .iter()
            .any(|(name, had)| now.get(name) < Some(had) && Path::new(&**name).exists())
    }

    /// Loads the files whenever they have changed and then held still for one look, so that a file is
    /// not taken half-written. On an error the last good ones stay in force.
    pub(super) fn keep_reloading(mut self, policies: Arc<Policies>, metrics: Arc<Metrics>) {
        let what = match (self.policy_paths.is_empty(), self.inventory_paths.is_empty()) {
            (true, true) => return,
            (true, false) => "inventory",
            (false, true) => "policies",
            (false, false) => "policies and inventory",
        };
        std::thread::spawn(move || {
            let mut last_seen = Vec::new();
            loop {
                let (started, seen) = (Instant::now(), self.look());
                let interval = if seen == self.loaded { POLL_INTERVAL } else { SETTLING_INTERVAL };
                let pause = interval.max(started.elapsed() * PAUSE_PER_LOOK);
                if seen == last_seen && seen != self.loaded {
                    self.loaded = seen.clone();
                    let Some(outcome) = self.reload(&policies) else {
                        self.loaded.clear();
                        continue;
                    };
                    let error = outcome.err().map(|error| format!("{error:#}"));
                    match &error {
                        None => tracing::info!("reloaded the {what}"),
                        Some(error) => {
                            tracing::error!(error, "keeping the last good {what}");
                            metrics.count_reload_failure();
                        }
                    }
                    let trouble =
                        error.map(|error| format!("keeping the last good {what}: {error}"));
                    policies.set_trouble("files", trouble);
                }
                last_seen = seen;
                std::thread::sleep(pause);
            }
        });
    }

    /// `None` if the files changed meanwhile: some may have been read before that, and some after.
    fn reload(&mut self, policies: &Policies) -> Option<anyhow::Result<()>> {
        let reload = || {
            let files = self.read(&policies.present().discovery);
            if files.as_ref().is_ok_and(|files| self.has_shrunk(files)) {
                std::thread::sleep(BEFORE_DROPPING);
            }
            (!self.has_moved()).then(|| {
                files.map(|files| {
                    self.remember(&files);
                    policies.set_files(files);
                })
            })
        };
        catch_unwind(AssertUnwindSafe(reload))
            .unwrap_or_else(|_| Some(Err(anyhow!("it hit a bug in Portcullis"))))
    }

    fn has_moved(&self) -> bool {
        self.look() != self.loaded
    }

    fn look(&self) -> Vec<Option<Entry>> {
        let paths = [&self.policy_paths, &self.inventory_paths];
        paths.into_iter().flat_map(|paths| list(paths)).map(Result::ok).collect()
    }

    /// `served` holds the kinds that were known last, a cluster's among them.
    fn read(&self, served: &Discovery) -> anyhow::Result<Files> {
        refuse(&self.emptied())?;
        let mut exclusions = Exclusions::default();
        let mut given = PolicyFiles::read(&self.policy_paths, &self.engine, &mut exclusions)
            .map_err(|problems| refusal(&problems))?;
        let mut objects = input::read_all(input::list(&self.inventory_paths, &mut exclusions));
        objects.retain(|item| {
            !item.as_ref().is_err_and(|problem| problem.sort == Sort::Kustomization)
        });
        exclusions.notes().for_each(|note| tracing::warn!("{note}"));
        if objects.is_empty() && !self.inventory_paths.is_empty() {
            tracing::warn!("the inventory holds no objects");
        }
        objects.extend(given.others.drain(..).map(Ok));
        let mut cluster = Cluster::new(&self.engine);
        refuse(&cluster.load(objects, &Decoding::default()))?;
        let inventory = cluster.into_inventory();

        let mut discovery = if self.is_in_cluster { served.clone() } else { Discovery::default() };
        discovery.extend(inventory.discovery.resources().map(|known| (**known).clone()));
        let mut edition = self.engine.library.try_out(given.objects(), &discovery);
        if self.is_in_cluster {
            edition.standings.iter_mut().for_each(|standing| standing.remarks.missing.clear());
        }
        let remarks = given.remarks(&edition);
        refuse(&remarks.errors)?;
        remarks.cautions.iter().for_each(|caution| tracing::warn!(%caution, "check this policy"));
        Ok(Files { policies: given.with_file_names(), inventory })
    }
}
