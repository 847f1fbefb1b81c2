//! Finds out who holds keys: from the watch and a few single reads where that is safe, and otherwise
//! from a list of the whole kind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use portcullis_admission::{KeyRef, Listing, ObjectName};
use portcullis_schema::as_stored;
use portcullis_value::Value;

use super::ledger::{Ledger, Stored};
use super::{KeyIndex, digest};
use crate::api::{Api, ApiError, object_path};
use crate::reading::Form;

/// A watch that is further behind than this is not waited for.
const MAX_LAG: Duration = Duration::from_millis(500);
/// Past this many single reads, a list is the cheaper way.
const MAX_READS: usize = 64;

/// By name, as the ledger writes that.
pub(super) type Objects = BTreeMap<String, Stored>;

/// What the waiting claims are about.
pub(super) struct Wanted {
    pub(super) keys: BTreeSet<String>,
    /// Those in which they want an amount.
    pub(super) namespaces: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) struct Survey {
    pub(super) api: Api,
    pub(super) index: Arc<KeyIndex>,
}

/// The reverse of how a name is written, for the names that writing leaves as they are.
fn parse_name(text: &str) -> Option<ObjectName> {
    let (namespace, name) = text.split_once('/').unwrap_or(("", text));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte);
    (!matches!(name, "" | "." | "..") && namespace.bytes().chain(name.bytes()).all(is_plain))
        .then(|| ObjectName::new(namespace, name))
}

impl Survey {
    /// Every object, as of a moment after this call began.
    pub(super) async fn list(&self) -> Result<Vec<(ObjectName, Stored)>, ApiError> {
        let resource = &self.index.watch.resource;
        let convert = |object: Value<'_>| (ObjectName::of(object), self.stored(object));
        let listing = Listing::of(resource);
        let listed = self.api.pages(resource, &listing, Form::Whole, convert).await;
        listed.map(|(objects, _)| objects).map_err(|error| error.with_advice(resource))
    }

    async fn get(&self, name: &ObjectName) -> Result<Option<Stored>, ApiError> {
        let resource = &self.index.watch.resource;
        let found = self.api.get(&object_path(resource, &name.namespace, &name.name)).await;
        Ok(found.map_err(|e| e.with_advice(resource))?.map(|object| self.stored(object.root())))
    }

    fn stored(&self, object: Value<'_>) -> Stored {
        let object =
            portcullis_value::Document::from(as_stored(&self.index.watch.resource, object));
        self.index.stored(object.root())
    }

    /// The objects that have a reservation or bear on what is wanted, none older than `mark`. It is
    /// `None` if only a list can tell.
    pub(super) async fn since(
        &self,
        mark: u64,
        ledger: &Ledger,
        now: u64,
        wanted: Wanted,
    ) -> Result<Option<Objects>, ApiError> {
        let Some((mut objects, doubtful)) = self.watched(mark, ledger, now, wanted).await else {
            return Ok(None);
        };
        let live = try_join_all(doubtful.iter().map(|name| self.get(name))).await?;
        for (name, stored) in doubtful.iter().zip(live) {
            match stored {
                Some(stored) => objects.insert(name.to_string(), stored),
                None => objects.remove(&name.to_string()),
            };
        }
        Ok(Some(objects))
    }

    /// What the watch shows of the objects that matter, and the objects to read live.
    async fn watched(
        &self,
        mark: u64,
        ledger: &Ledger,
        now: u64,
        Wanted { keys, namespaces }: Wanted,
    ) -> Option<(Objects, BTreeSet<ObjectName>)> {
        if !self.index.is_synced() {
            return None;
        }
        let mut seen = self.index.watch.seen.clone();
        let reaching = seen.wait_for(|seen| seen.position >= Some(mark));
        drop(tokio::time::timeout(MAX_LAG, reaching).await.ok()?.ok()?);
        let ledger = ledger.clone();
        let look = self.index.read(move |indexed| {
            // A watch that has listed again may have gone back.
            let position = indexed.position.filter(|position| *position >= mark)?;
            let using = namespaces.iter().flat_map(|namespace| indexed.using_in(namespace));
            let mut objects: Objects =
                using.map(|(name, stored)| (name.to_string(), stored.clone())).collect();
            for name in ledger.objects() {
                let stored = indexed.objects.get(&parse_name(name)?);
                objects.extend(stored.map(|stored| (name.to_owned(), stored.clone())));
            }
            // A holder may have let go since, and nobody is refused on stale grounds.
            let holders = keys.iter().flat_map(|key| indexed.holders(key)).cloned().map(Some);
            let doubtful = ledger.beyond_watch(now, position).map(parse_name).chain(holders);
            let doubtful: BTreeSet<_> = doubtful.collect::<Option<_>>()?;
            (doubtful.len() <= MAX_READS).then_some((objects, doubtful))
        });
        look.await?
    }

    /// The holders that the watch showed last.
    pub(super) async fn last_holders(&self, key: &KeyRef) -> Option<Vec<ObjectName>> {
        self.index.watch.seen.borrow().last_seen()?;
        let key = digest(&key.rule, &key.id);
        self.index.read(move |indexed| indexed.holders(&key).cloned().collect()).await
    }

    /// Those of the suspects that hold the key now. It stops when one of them must be a rival: of two,
    /// one is not the asker, and of two namespaces, one is not the asker's.
    pub(super) async fn confirm(
        &self,
        key: &KeyRef,
        suspects: Vec<ObjectName>,
    ) -> Result<Vec<ObjectName>, ApiError> {
        let (key, mut holders) = (digest(&key.rule, &key.id), Vec::<ObjectName>::new());
        for name in suspects {
            if holders.len() >= 2 && holders.iter().all(|it| it.namespace == name.namespace) {
                continue;
            }
            if self.get(&name).await?.is_some_and(|stored| stored.keys.contains(&key)) {
                holders.push(name);
            }
            if holders.iter().any(|holder| holder.namespace != holders[0].namespace) {
                break;
            }
        }
        Ok(holders)
    }
}
