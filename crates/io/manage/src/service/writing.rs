//! Changes. Each returns once it is in force on this replica.

use std::time::Duration;

use portcullis_admission::{PolicyObject, State};
use portcullis_engine::{Snapshot, Source};
use portcullis_schema::names::is_dns_subdomain;
use portcullis_value::{Value, quote};
use serde_json::Value as Json;

use super::approval::sign;
use super::entry::{Describer, is_at_least};
use crate::store::{id_of, not_found, stale};
use crate::{
    Caller, Code, Collection, Entry, Error, Kind, Origin, Result, Right, Service, Submitted,
};

const IN_FORCE_PATIENCE: Duration = Duration::from_secs(10);
/// The leader's write of a status can come between our read and our write.
pub(super) const ATTEMPTS: usize = 5;

/// Whether an update was made from a version that someone has changed since. A new status alone is no
/// change, or an object would be stale from the moment that it was created.
fn is_stale(sent: Value<'_>, stored: Value<'_>) -> bool {
    let [sent, stored] = [sent, stored].map(|object| object.get("metadata"));
    let differs = |key| sent.get(key) != stored.get(key);
    let contradicts = |key| !sent.get(key).is_blank() && differs(key);
    let could_lose =
        ["uid", "generation", "labels", "annotations", "finalizers", "ownerReferences"];
    contradicts("uid") || (contradicts("resourceVersion") && could_lose.into_iter().any(differs))
}

fn read_only(id: &str, origin: &Origin) -> Error {
    let reason = match origin {
        Origin::File(name) => format!("comes from the file {name}; change it there"),
        Origin::BuiltIn => "is built in".into(),
        Origin::Cluster | Origin::Store => "belongs to another provider; use kubectl".into(),
    };
    Code::ReadOnly.because(format!("{} {reason}", quote(id)))
}

pub(super) fn loaded<'s>(
    snapshot: &'s Snapshot,
    kind: Kind,
    name: &str,
) -> Option<&'s PolicyObject> {
    snapshot.edition.standing(&kind.identity(name)).map(|standing| &standing.object)
}

impl Service {
    /// Refuses a caller who may not `create`, `update` or `delete` this, or everyone if the server is
    /// read-only. The changes call it themselves; a page may ask before it offers a button.
    pub async fn permit(
        &self,
        caller: &Caller,
        verb: &'static str,
        kind: Kind,
        id: &str,
    ) -> Result<()> {
        caller.require(&Right::own(verb, kind, id)).await?;
        if self.is_read_only() {
            return Err(Code::ReadOnly.because("this server was started with --read-only"));
        }
        Ok(())
    }

    /// Stores a new object.
    pub async fn create(
        &self,
        caller: &Caller,
        collection: &Collection,
        submitted: &Submitted,
    ) -> Result<Entry> {
        let kind = collection.kind;
        self.permit(caller, "create", kind, &collection.id_for(submitted)).await?;
        let turn = self.writer.lock().await;
        if let Some(policy) = collection.policy.as_ref().filter(|id| !is_dns_subdomain(id)) {
            let policy = self.get(caller, &Kind::Policy.into(), policy).await?;
            return Err(read_only(&policy.id, &policy.origin));
        }
        self.expect_policy(caller, collection).await?;
        let mut object = self.take_in(collection, None, submitted, caller.api().is_some())?;
        sign(caller, kind, &mut object, Value::null());
        self.check(caller, collection, &object, submitted, &[]).await?;
        let name = &id_of(&object);
        if let Some(Source::File(file)) =
            self.config.policies.present().sources.get(&kind.identity(name))
        {
            let (kind, name) = (kind.name(), quote(name));
            return Err(Code::AlreadyExists.because(format!("{file} has a {kind} {name} already")));
        }
        let stored = self.config.store.create(caller, kind, object).await?;
        drop(turn);
        self.acknowledge(caller, "created", kind, &stored).await
    }

    /// Replaces an object. If `submitted` has a resource version, it must not be stale.
    pub async fn update(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        submitted: &Submitted,
    ) -> Result<Entry> {
        self.replace(caller, collection, id, submitted, submitted.root()).await
    }

    /// The same, unless it has changed since it was `read`.
    pub(super) async fn replace(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        submitted: &Submitted,
        read: Value<'_>,
    ) -> Result<Entry> {
        self.permit(caller, "update", collection.kind, id).await?;
        let edit = async |current: &Entry| {
            let object = self.take_in(collection, Some(id), submitted, caller.api().is_some())?;
            if is_stale(read, current.object.root()) {
                return Err(stale(collection.kind, id));
            }
            self.check(caller, collection, &object, submitted, &[]).await?;
            Ok(object)
        };
        let turn = self.writer.lock().await;
        for _ in 0..ATTEMPTS {
            let current = self.get_writable(caller, collection, id).await?;
            let object = edit(&current).await?;
            if let Some(stored) = self.swap(caller, collection.kind, &current, object).await? {
                drop(turn);
                return self.acknowledge(caller, "updated", collection.kind, &stored).await;
            }
        }
        Err(stale(collection.kind, id))
    }

    /// Switches a policy, a rule or an exception on or off.
    pub async fn set_enabled(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        is_enabled: bool,
    ) -> Result<Entry> {
        let kind = collection.kind;
        self.permit(caller, "update", kind, id).await?;
        if !kind.has_switch() {
            return Err(Code::BadRequest.because(format!("the kind {} has no switch", kind.name())));
        }
        let turn = self.writer.lock().await;
        for _ in 0..ATTEMPTS {
            let current = self.get_writable(caller, collection, id).await?;
            let mut object = current.object.root().to_json();
            object["spec"]["enabled"] = is_enabled.into();
            // A faulty version is not loaded, so its switch would do nothing.
            self.check(caller, collection, &object, &Submitted::from_json(&object)?, &[]).await?;
            if let Some(stored) = self.swap(caller, kind, &current, object).await? {
                drop(turn);
                let change = if is_enabled { "enabled" } else { "disabled" };
                return self.acknowledge(caller, change, kind, &stored).await;
            }
        }
        Err(stale(kind, id))
    }

    pub(super) async fn get_writable(
        &self,
        caller: &Caller,
        within: &Collection,
        id: &str,
    ) -> Result<Entry> {
        let entry = self.get(caller, within, id).await?;
        if entry.is_read_only() { Err(read_only(id, &entry.origin)) } else { Ok(entry) }
    }

    /// Stores `object` in place of `current`, unless someone else was first.
    pub(super) async fn swap(
        &self,
        caller: &Caller,
        kind: Kind,
        current: &Entry,
        mut object: Json,
    ) -> Result<Option<PolicyObject>> {
        sign(caller, kind, &mut object, current.object.root());
        object["metadata"]["resourceVersion"] =
            current.object.root().at(&["metadata", "resourceVersion"]).to_json();
        match self.config.store.replace(caller, kind, object).await {
            Err(error) if error.code == Code::Conflict => Ok(None),
            result => result.map(Some),
        }
    }

    pub(super) async fn acknowledge(
        &self,
        caller: &Caller,
        change: &str,
        kind: Kind,
        stored: &PolicyObject,
    ) -> Result<Entry> {
        let name = &stored.id();
        let describe = |snapshot: &Snapshot| {
            let entry = Describer::new(snapshot, self.knowledge()).own(kind, name, Some(stored));
            entry.ok_or_else(|| not_found(kind, name))
        };
        if caller.is_dry_run() {
            return describe(&self.config.policies.present());
        }
        tracing::info!(user = caller.user().name, kind = kind.name(), name, "{change}");
        let is_in_force = |now: &Snapshot| {
            loaded(now, kind, name).is_some_and(|document| is_at_least(document, stored))
        };
        let snapshot = self.until(is_in_force).await?;
        self.until_recorded(kind, name, stored.document.root()).await;
        let is_registered = |now: &Snapshot| {
            describe(now).ok().is_none_or(|entry| entry.state != State::Pending.as_str())
        };
        // If that takes too long, the entry says so.
        let snapshot = self.until(is_registered).await.unwrap_or(snapshot);
        describe(&snapshot)
    }

    pub(super) async fn until(
        &self,
        holds: impl Fn(&Snapshot) -> bool,
    ) -> Result<std::sync::Arc<Snapshot>> {
        let (policies, deadline) =
            (&self.config.policies, tokio::time::Instant::now() + IN_FORCE_PATIENCE);
        let mut changes = policies.changes();
        loop {
            let snapshot = policies.present();
            if holds(&snapshot) {
                return Ok(snapshot);
            }
            if !matches!(tokio::time::timeout_at(deadline, changes.changed()).await, Ok(Ok(()))) {
                return Err(Code::NotYetInForce.because(
                    "the change is stored, but this replica has not seen it take effect; see /readyz",
                ));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_new_status_leaves_an_update_fresh() {
        let stored =
            json!({"uid": "u", "resourceVersion": "9", "generation": 2, "labels": {"a": "b"}});
        let stored = Document::from(json!({"metadata": stored}));
        for (sent, expected) in [
            (json!({}), false),
            (json!({"resourceVersion": "9"}), false),
            (json!({"resourceVersion": "8"}), true),
            (json!({"uid": "other"}), true),
            (
                json!({"uid": "u", "resourceVersion": "8", "generation": 2, "labels": {"a": "b"}}),
                false,
            ),
            (
                json!({"uid": "u", "resourceVersion": "8", "generation": 1, "labels": {"a": "b"}}),
                true,
            ),
            (json!({"uid": "u", "resourceVersion": "8", "generation": 2}), true),
        ] {
            let object = Document::from(json!({"metadata": sent}));
            assert_eq!(is_stale(object.root(), stored.root()), expected, "{sent}");
        }
    }
}
