//! Who changed an object, and undoing that. An undo is a write like any other, in the caller's name.

use std::time::Duration;

use portcullis_admission::PolicyObject;
use portcullis_journal::history::{History, Modification, Undo, restored};
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_value::{Value, quote};
use serde::Serialize;

use crate::store::{not_found, stale};
use crate::{
    Caller, Cascade, Code, Collection, Entry, Error, Kind, Merged, Page, Result, Right, Service,
    Submitted,
};

/// In a cluster, history is written a moment after its change.
const LOOKS: usize = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// An object that is gone, and can be brought back.
#[derive(Clone, Debug, Serialize)]
pub struct Deletion {
    #[serde(serialize_with = "kind_name")]
    pub kind: Kind,
    /// Its name in paths.
    pub id: String,
    #[serde(flatten)]
    pub change: Modification,
}

fn kind_name<S: serde::Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind.name())
}

struct Past {
    history: History,
    current: Option<PolicyObject>,
    /// Whether the history lacks the latest change.
    is_behind: bool,
}

impl Service {
    /// Whoever may get an object by its name may read its history, also once it is deleted.
    async fn past(&self, caller: &Caller, collection: &Collection, id: &str) -> Result<Past> {
        let (kind, store) = (collection.kind, &self.config.store);
        caller.require(&Right::own("get", kind, id)).await?;
        let (namespace, name) = kind.split_id(id);
        if !is_dns_subdomain(name) || kind.is_namespaced() != is_dns_label(namespace) {
            self.get(caller, collection, id).await?;
            return Ok(Past { history: History::default(), current: None, is_behind: false });
        }
        let mut looks = if caller.api().is_some() { 1..LOOKS } else { 0..0 };
        let past = loop {
            let (history, current) =
                (store.history(kind, id).await?, store.get(caller, kind, id).await?);
            let stored = current.as_ref().map_or(Value::null(), |current| current.document.root());
            // Standalone, an object from before there was history gets its own with its next change.
            let is_due = caller.api().is_some() || history.latest() > 0;
            let is_behind = is_due && !history.ends_with(stored);
            if !is_behind || looks.next().is_none() {
                break Past { history, current, is_behind };
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        };
        let last = past.history.changes().into_iter().next().and_then(|change| change.before);
        match (last.filter(|_| past.current.is_none()), &collection.policy) {
            (Some(last), Some(policy)) if last["spec"]["policy"] != **policy => {
                return Err(not_found(kind, id));
            }
            _ if past.current.is_none() && past.history.latest() > 0 => {}
            _ => drop(self.get(caller, collection, id).await?),
        }
        Ok(past)
    }

    /// Waits a little for a change to be in its history, so that no crash after the answer loses its
    /// author. `stored` is null for a deletion. Standalone, both are one transaction.
    pub(super) async fn until_recorded(&self, kind: Kind, id: &str, stored: Value<'_>) {
        let is_missing = async || {
            self.config
                .store
                .history(kind, id)
                .await
                .is_ok_and(|history| !history.ends_with(stored))
        };
        let mut looks = if self.peers().is_some() { 0..LOOKS } else { 0..0 };
        while looks.next().is_some() && is_missing().await {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// The changes to an object, newest first. It is `partial` if the latest is yet to be recorded.
    pub async fn history(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
    ) -> Result<Merged<Page<Modification>>> {
        let Past { history, is_behind, .. } = self.past(caller, collection, id).await?;
        let items = self.compute(move || history.changes()).await?;
        Ok(Merged { answer: Page { total: items.len(), items }, partial: is_behind })
    }

    /// Refuses a caller who may make none of the writes that an undo can be.
    pub async fn permit_undo(&self, caller: &Caller, kind: Kind, id: &str) -> Result<()> {
        let place = Collection::within(kind, kind.split_id(id).0).id();
        let is_permitted = self.permit(caller, "create", kind, &place).await.is_ok()
            || self.permit(caller, "delete", kind, id).await.is_ok();
        if is_permitted { Ok(()) } else { self.permit(caller, "update", kind, id).await }
    }

    /// Takes an object back to before a `revision`, by default the latest. With `latest`, it is refused
    /// if there has been a change after that one. The answer is `None` if it undid a creation.
    pub async fn undo(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        revision: Option<u64>,
        latest: Option<u64>,
    ) -> Result<Option<Entry>> {
        let kind = collection.kind;
        self.permit_undo(caller, kind, id).await?;
        let Past { history, current, is_behind } = self.past(caller, collection, id).await?;
        if is_behind {
            let problem = format!("the latest change to {} is not in its history yet", quote(id));
            return Err(Code::Conflict.because(problem));
        }
        if latest.is_some_and(|seen| seen != history.latest()) {
            return Err(stale(kind, id));
        }
        let undo =
            history.undo(revision).map_err(|problem| Error::parameter("revision", problem))?;
        // A rule may have had another policy.
        let within = &Collection::within(kind, kind.split_id(id).0);
        match (undo, current) {
            (Undo::Delete, _) => {
                self.delete(caller, within, id, Cascade::None).await.map(|()| None)
            }
            (Undo::Store(content), None) => {
                self.create(caller, within, &Submitted::from_json(&content)?).await.map(Some)
            }
            (Undo::Store(content), Some(current)) => {
                let read = current.document.root();
                let submitted = Submitted::from_json(&restored(content, read))?;
                self.replace(caller, within, id, &submitted, read).await.map(Some)
            }
        }
    }

    /// The deleted objects of the kinds that the caller may list, newest first: those of a namespace or,
    /// without one, the cluster's.
    pub async fn deletions(&self, caller: &Caller, namespace: &str) -> Result<Page<Deletion>> {
        if !namespace.is_empty() && !is_dns_label(namespace) {
            return Err(Error::parameter("namespace", "is not the name of a namespace"));
        }
        let (mut items, mut outcomes) = (Vec::new(), Vec::new());
        for kind in
            Kind::ALL.into_iter().filter(|kind| kind.is_namespaced() != namespace.is_empty())
        {
            let place = Collection::within(kind, namespace).id();
            let outcome = caller.require(&Right::own("list", kind, &place)).await;
            match &outcome {
                Err(error) if error.code == Code::Forbidden => {}
                Err(error) => return Err(error.clone()),
                Ok(()) => {
                    for (name, history) in self.config.store.deleted(kind, namespace).await? {
                        let (id, last) =
                            (format!("{place}{name}"), history.changes().into_iter().next());
                        items.extend(last.map(|change| Deletion { kind, id, change }));
                    }
                }
            }
            outcomes.push(outcome);
        }
        outcomes.into_iter().reduce(Result::or).transpose()?;
        items.sort_by(|a, b| b.change.time.cmp(&a.change.time));
        Ok(Page { total: items.len(), items })
    }
}
