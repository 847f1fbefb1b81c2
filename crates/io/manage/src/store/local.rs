//! The standalone store: a SQLite file, and its objects in memory and in force.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use portcullis_admission::{PolicyObject, PolicyObjects};
use portcullis_engine::Policies;
use portcullis_journal::history::History;
use serde_json::Value as Json;

use super::Store;
use super::database::{Database, OpenError};
use crate::{Caller, Kind, Result};

/// How often to look for the writes of another server on the same folder.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The store of a standalone server.
pub struct LocalStore(Arc<Shared>);

struct Shared {
    /// Held from a write until it is in force, so that changes take effect in their order.
    file: Mutex<File>,
    policies: Arc<Policies>,
}

struct File {
    database: Database,
    /// [`Database::outside_changes`] when it was last read whole.
    seen: Option<i64>,
}

impl LocalStore {
    /// Whether the file holds no store: it is missing, or has been emptied.
    pub fn is_blank(path: &Path) -> bool {
        Database::is_blank(path)
    }

    /// Opens or makes the file, and puts its objects in force.
    pub fn open(path: &Path, policies: Arc<Policies>) -> Result<Self, OpenError> {
        let open = || {
            let file = Mutex::new(File { database: Database::open(path)?, seen: None });
            let shared = Arc::new(Shared { file, policies });
            shared.catch_up(&mut shared.file.lock())?;
            Ok(shared)
        };
        let shared = open().map_err(|cause| OpenError { path: path.to_owned(), cause })?;
        let follower = Arc::downgrade(&shared);
        std::thread::spawn(move || follow(&follower));
        Ok(Self(shared))
    }

    /// The copy in memory is then at least as new as what was read.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let read = move || {
            let mut file = shared.file.lock();
            let result = read(&file.database);
            shared.catch_up(&mut file).and(result)
        };
        tokio::task::spawn_blocking(read).await?
    }

    fn objects(&self) -> PolicyObjects {
        self.0.policies.present().sources.store.clone()
    }

    /// `write` commits, and then puts that in force. It runs to its end even if the caller leaves.
    async fn change<T: Send + 'static>(
        &self,
        write: impl FnOnce(&mut Database, &Policies) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let change = move || {
            let mut file = shared.file.lock();
            shared.catch_up(&mut file)?;
            write(&mut file.database, &shared.policies)
        };
        tokio::task::spawn_blocking(change).await?
    }
}

impl Shared {
    fn catch_up(&self, file: &mut File) -> Result<()> {
        let changes = Some(file.database.outside_changes()?);
        if changes != file.seen {
            self.policies.set_store(file.database.read_all()?);
            file.seen = changes;
        }
        Ok(())
    }
}

fn put(policies: &Policies, object: &PolicyObject) {
    policies.edit_store(vec![object.clone()], Vec::new());
}

fn follow(shared: &Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        let error = shared.catch_up(&mut shared.file.lock()).err();
        let trouble = error.map(|error| format!("keeping what the store last held: {error}"));
        shared.policies.set_trouble("store", trouble);
        std::thread::sleep(POLL_INTERVAL);
    }
}

#[async_trait::async_trait]
impl Store for LocalStore {
    async fn history(&self, kind: Kind, id: &str) -> Result<History> {
        let id = id.to_owned();
        self.read(move |database| database.history(kind, &id)).await
    }

    async fn deleted(&self, kind: Kind, namespace: &str) -> Result<Vec<(String, History)>> {
        let namespace = namespace.to_owned();
        self.read(move |database| database.deleted(kind, &namespace)).await
    }

    async fn list(&self, _: &Caller, kind: Kind) -> Result<Vec<PolicyObject>> {
        Ok(self.objects().starting_at(kind.gvk().group_kind(), "").cloned().collect())
    }

    async fn get(&self, _: &Caller, kind: Kind, name: &str) -> Result<Option<PolicyObject>> {
        Ok(self.objects().get(&kind.identity(name)).cloned())
    }

    async fn create(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject> {
        if caller.is_dry_run() {
            return self.read(move |database| database.try_create(kind, object)).await;
        }
        self.change(move |database, policies| {
            database.create(kind, object).inspect(|new| put(policies, new))
        })
        .await
    }

    async fn replace(&self, caller: &Caller, kind: Kind, object: Json) -> Result<PolicyObject> {
        if caller.is_dry_run() {
            return self.read(move |database| database.try_replace(kind, object)).await;
        }
        self.change(move |database, policies| {
            database.replace(kind, object).inspect(|new| put(policies, new))
        })
        .await
    }

    async fn delete(&self, caller: &Caller, objects: Vec<(Kind, String)>) -> Result<()> {
        if caller.is_dry_run() {
            return Ok(());
        }
        self.change(move |database, policies| {
            database.delete(&objects)?;
            let deleted = objects.iter().map(|(kind, id)| kind.identity(id));
            policies.edit_store(Vec::new(), deleted.collect());
            Ok(())
        })
        .await
    }
}
