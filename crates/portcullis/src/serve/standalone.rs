//! Serving without a cluster: `--inventory` files stand in for one.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use portcullis_admission::{Action, Effect, Facts, Fetched, Inventory, Query, Violation, Work};
use portcullis_server::Backend;

use crate::guards::Catalog;
use crate::input::{self, Entry};
use crate::offline::{Cluster, Decoding};

pub(super) struct Standalone {
    catalog: Catalog,
    paths: Vec<PathBuf>,
    inventory: ArcSwap<Inventory>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    loaded: Vec<Option<Entry>>,
    last_seen: Vec<Option<Entry>>,
    /// Why the files as `loaded` could not be used.
    error: Option<String>,
}

fn look(paths: &[PathBuf]) -> Vec<Option<Entry>> {
    input::list(paths).into_iter().map(Result::ok).collect()
}

fn read(catalog: &Catalog, paths: &[PathBuf]) -> anyhow::Result<Inventory> {
    let (mut cluster, items) = (Cluster::new(catalog), input::read_all(paths));
    if items.is_empty() && !paths.is_empty() {
        tracing::warn!("the inventory holds no objects");
    }
    let problems = cluster.load(items, &Decoding::default());
    if !problems.is_empty() {
        bail!(
            "{}",
            problems.iter().take(10).map(ToString::to_string).collect::<Vec<_>>().join("; ")
        );
    }
    Ok(cluster.into_inventory())
}

impl Standalone {
    pub(super) fn load(catalog: &Catalog, paths: &[PathBuf]) -> anyhow::Result<Self> {
        if paths.iter().any(|path| path.as_os_str() == "-") {
            bail!("serve reloads its --inventory, so that cannot be standard input");
        }
        let state = State { loaded: look(paths), ..State::default() }.into();
        let inventory = ArcSwap::from_pointee(read(catalog, paths)?);
        Ok(Self { catalog: catalog.clone(), paths: paths.to_vec(), inventory, state })
    }

    /// Loads the files if they have changed and then held still for one call, so that a file is not
    /// taken half-written. On an error the last good inventory stays.
    pub(super) fn reload(&self) -> anyhow::Result<()> {
        let seen = look(&self.paths);
        let is_due = {
            let mut state = self.state.lock();
            std::mem::replace(&mut state.last_seen, seen.clone()) == seen && state.loaded != seen
        };
        if is_due {
            let result = read(&self.catalog, &self.paths).map(|inventory| {
                self.inventory.store(inventory.into());
                tracing::info!("reloaded the inventory");
            });
            let mut state = self.state.lock();
            (state.loaded, state.error) = (seen, result.err().map(|error| error.to_string()));
        }
        self.state.lock().error.clone().map_or(Ok(()), |error| bail!(error))
    }
}

#[async_trait::async_trait]
impl Backend for Standalone {
    fn facts(&self, _: bool) -> Arc<dyn Facts> {
        self.inventory.load_full()
    }

    /// An inventory leaves nothing unknown.
    async fn fetch(&self, _: Vec<Query>, _: &mut Fetched) {}

    async fn carry_out(&self, effects: &[Effect]) -> Vec<Violation> {
        let writes = effects.iter().filter(|effect| !matches!(effect.work, Work::Claim(_)));
        let undone = |effect: &Effect| effect.failure("Portcullis is running without --cluster");
        writes.map(|effect| Violation { action: Action::Warn, ..undone(effect) }).collect()
    }

    fn troubles(&self) -> Vec<String> {
        let error = self.state.lock().error.clone();
        Vec::from_iter(error.map(|error| format!("keeping the last good inventory: {error}")))
    }
}
