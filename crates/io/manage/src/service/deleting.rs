//! Deletions, and what has to go or stay with them.

use std::collections::BTreeSet;

use portcullis_admission::PolicyObject;
use portcullis_engine::{Snapshot, Source};
use portcullis_value::{Value, quote};

use super::writing::loaded;
use crate::{Caller, Code, Collection, Kind, Result, Right, Service};

const LISTED_DEPENDENTS: usize = 5;

/// Which rules may go with their policy.
pub enum Cascade {
    None,
    /// At most these, which someone was shown.
    Only(BTreeSet<String>),
    All,
}

impl Service {
    /// Deletes an object. A policy that has rules needs `cascade`, which deletes them too, and a
    /// template that policies need cannot be deleted.
    pub async fn delete(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
        cascade: Cascade,
    ) -> Result<()> {
        let kind = collection.kind;
        self.permit(caller, "delete", kind, id).await?;
        let turn = self.writer.lock().await;
        let current = self.get_writable(caller, collection, id).await?;
        let mut doomed = self.dependents(caller, kind, id, cascade).await?;
        doomed.push((kind, id.to_owned()));
        self.config.store.delete(caller, doomed.clone()).await?;
        drop(turn);
        if caller.is_dry_run() {
            return Ok(());
        }
        for (kind, name) in &doomed {
            tracing::info!(user = caller.user().name, kind = kind.name(), name, "deleted");
            self.until_recorded(*kind, name, Value::null()).await;
        }
        let uid = current.object.root().at(&["metadata", "uid"]);
        // Those that were made anew meanwhile may stay, and a team's are out of force once marked.
        let is_gone = |snapshot: &Snapshot| {
            loaded(snapshot, kind, id).is_none_or(|object| {
                let metadata = object.document.root().get("metadata");
                let is_marked = !metadata.get("deletionTimestamp").is_null();
                metadata.get("uid") != uid || (kind.is_namespaced() && is_marked)
            })
        };
        self.until(is_gone).await.map(drop)
    }

    /// The rules that go with a policy, or the reason why an object has to stay.
    async fn dependents(
        &self,
        caller: &Caller,
        kind: Kind,
        name: &str,
        cascade: Cascade,
    ) -> Result<Vec<(Kind, String)>> {
        let has_stand_in = self.knowledge().built_in_templates().iter().any(|t| t.name() == name);
        let (dependent, field, advice) = match kind {
            Kind::Policy => (Kind::Rule, "policy", "delete them first, or cascade"),
            Kind::PolicyTemplate if !has_stand_in => {
                (Kind::Policy, "template", "delete them first")
            }
            _ => return Ok(Vec::new()),
        };
        let snapshot = self.config.policies.present();
        let refers = |object: &&PolicyObject| {
            Kind::of(&object.gvk) == Some(dependent)
                && object.root().at(&["spec", field]).text() == name
        };
        let in_use = |how: String| {
            let (kind, name, plural) = (kind.name(), quote(name), dependent.plural());
            Code::InUse.because(format!("the {kind} {name} has {plural}{how}"))
        };
        let mut in_force =
            snapshot.edition.standings.iter().map(|standing| &standing.object).filter(refers);
        if !caller.may(&Right::own("list", dependent, "")).await? {
            let hidden = |_| Err(in_use(", which the caller may not list".into()));
            return in_force.next().map_or(Ok(Vec::new()), hidden);
        }
        for object in in_force {
            if let Some(Source::File(file)) = snapshot.sources.get(&object.identity()) {
                return Err(in_use(format!(" in the file {file}; remove them there")));
            }
        }
        let stored = self.config.store.list(caller, dependent).await?;
        let names: Vec<_> = stored.iter().filter(refers).map(PolicyObject::name).collect();
        if let Cascade::Only(shown) = &cascade
            && names.iter().any(|name| !shown.contains(*name))
        {
            let name = quote(name);
            let problem = format!("the Policy {name} has a new rule, so nothing was deleted");
            return Err(Code::Conflict.because(problem));
        }
        let cascades = kind == Kind::Policy && !matches!(cascade, Cascade::None);
        if !(names.is_empty() || cascades) {
            let more = if names.len() > LISTED_DEPENDENTS { " and more" } else { "" };
            let listed = names[..names.len().min(LISTED_DEPENDENTS)].join(", ");
            return Err(in_use(format!(": {listed}{more}; {advice}")));
        }
        for name in &names {
            caller.require(&Right::own("delete", dependent, name)).await?;
        }
        Ok(names.into_iter().map(|name| (dependent, name.to_owned())).collect())
    }
}
