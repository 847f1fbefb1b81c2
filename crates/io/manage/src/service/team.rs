//! Callers with only a RoleBinding. They work in one namespace at a time, and get the policies as they
//! bear on that. No other object of ours is in their snapshot, so nothing can quote one.

use std::collections::HashSet;
use std::sync::Arc;

use portcullis_admission::{ObjectName, PolicyObject, State, namespaces};
use portcullis_cluster::object_path;
use portcullis_engine::{Snapshot, TeamView};
use portcullis_schema::names::{NAME_LABEL, is_dns_label};
use portcullis_value::{Document, quote};
use serde_json::json;

use crate::access::Standpoint;
use crate::{AuditState, Caller, Code, Entry, Error, Kind, Origin, Result, Right, Service};

/// The policies as a caller may know them.
pub(super) struct Visible {
    pub(super) snapshot: Arc<Snapshot>,
    /// Why the cluster may decide otherwise.
    pub(super) withheld: Vec<String>,
}

impl Caller {
    /// Refuses a team an object that is not its own.
    pub(super) fn require_own(&self, object: &PolicyObject) -> Result<()> {
        let Some(own) = self.team().filter(|own| object.own_namespace() != Some(own)) else {
            return Ok(());
        };
        let own = quote(own);
        Err(Code::Forbidden
            .because(format!("you may try only what belongs in the namespace {own}")))
    }

    /// The namespace that a search is for. A team's is always its own.
    pub(super) fn narrow(&self, asked: Option<&str>) -> Result<Option<String>> {
        match (self.team(), asked) {
            (Some(own), Some(other)) if own != other => {
                Err(Error::parameter("namespace", format!("must be {} here", quote(own))))
            }
            (own, asked) => Ok(own.or(asked).map(Into::into)),
        }
    }
}

impl Service {
    /// Lets a caller who may not list Rules work in a namespace whose NamespaceRules they may list: the one
    /// asked for, or else that of their ServiceAccount.
    pub async fn enter(&self, caller: Caller, namespace: Option<&str>) -> Result<Caller> {
        if caller.may(&Right::own("list", Kind::Rule, "")).await? {
            return Ok(caller);
        }
        let account = caller.user().name.strip_prefix("system:serviceaccount:");
        let home = account.and_then(|rest| rest.split(':').next());
        let standpoint = match namespace.or(home).filter(|name| is_dns_label(name)) {
            Some(name) if caller.may(&team_right(name)).await? => Standpoint::Team(name.into()),
            _ => Standpoint::Outside,
        };
        Ok(caller.at(standpoint))
    }

    /// Whether a caller gets objects of a kind from their team's view, for lack of a right of their own.
    pub(crate) async fn permit_reading(
        &self,
        caller: &Caller,
        verb: &'static str,
        kind: Kind,
        id: &str,
    ) -> Result<bool> {
        let right = match caller.team() {
            Some(own) if kind.is_namespaced() && id.is_empty() => {
                Right::own(verb, kind, &format!("{own}/"))
            }
            _ => Right::own(verb, kind, id),
        };
        match caller.team().filter(|_| !kind.is_namespaced()) {
            Some(own) if !caller.may(&right).await? => {
                caller.require(&team_right(own)).await.map(|()| true)
            }
            _ => caller.require(&right).await.map(|()| false),
        }
    }

    /// What is in force, as far as the caller may know.
    pub(super) async fn visible(&self, caller: &Caller) -> Result<Visible> {
        let whole = self.config.policies.present();
        let Some(own) = caller.team() else {
            return Ok(Visible { snapshot: whole, withheld: Vec::new() });
        };
        let (namespace, engine) = (self.namespace(caller, own).await?, self.config.engine.clone());
        let narrow = move || {
            let TeamView { objects, withheld } =
                TeamView::of(&engine.library, &whole.edition.standings, namespace.root());
            let mut edition = engine.library.try_out(objects, &whole.discovery);
            for standing in &mut edition.standings {
                let identity = standing.object.identity();
                // Only these tell of the cluster, and not of other objects.
                let obstacles = whole
                    .edition
                    .standing(&identity)
                    .into_iter()
                    .flat_map(|r| &r.remarks.obstacles);
                for obstacle in obstacles.filter(|obstacle| obstacle.state != State::Unresolved) {
                    standing.remarks.obstruct(obstacle.clone());
                }
            }
            let snapshot = Snapshot {
                policies: engine.with_edition(&edition, Vec::new()).policies,
                edition,
                sources: whole.sources.clone(),
                guards: whole.guards.clone(),
                discovery: whole.discovery.clone(),
                files: whole.files.clone(),
                fact_source: whole.fact_source.clone(),
                fetchers: whole.fetchers.clone(),
            };
            Visible { snapshot: snapshot.into(), withheld }
        };
        self.compute(narrow).await
    }

    /// Standalone, one that the files lack has only its name.
    async fn namespace(&self, caller: &Caller, name: &str) -> Result<Arc<Document>> {
        let Some(api) = caller.api() else {
            let files = &self.config.policies.present().files;
            let known = files.stored_objects_of(&namespaces().gvk.group_kind());
            let metadata = json!({"name": name, "labels": {NAME_LABEL: name}});
            let bare = || Arc::new(json!({"metadata": metadata}).into());
            return Ok(known.get(&ObjectName::new("", name)).cloned().unwrap_or_else(bare));
        };
        let missing = || Code::NotFound.because(format!("there is no namespace {}", quote(name)));
        api.get(&object_path(&namespaces(), "", name)).await?.map(Arc::new).ok_or_else(missing)
    }

    /// The entries that a namespace's team would see. Those of a provider that cannot tell are kept.
    pub(super) async fn bearing_on(
        &self,
        caller: &Caller,
        namespace: &str,
        mut entries: Vec<Entry>,
    ) -> Result<Vec<Entry>> {
        let namespace = self.namespace(caller, namespace).await?;
        let (whole, library) = (self.config.policies.present(), self.config.engine.library.clone());
        let narrow = move || {
            let all = Vec::from_iter(whole.edition.standings.iter().map(|one| one.object.clone()));
            let (shown, undecided) = library.within(&all, namespace.root());
            let undecided = all.iter().filter(|object| undecided.contains(&object.gvk.group));
            let key = |object: &Document| {
                (object.root().get("kind").text().to_owned(), ObjectName::of(object.root()))
            };
            let kept: HashSet<_> =
                shown.iter().chain(undecided).map(|object| key(&object.document)).collect();
            entries.retain(|entry| {
                entry.origin == Origin::BuiltIn || kept.contains(&key(&entry.object))
            });
            entries
        };
        self.compute(narrow).await
    }

    /// Takes out of an audit's state all that tells of other namespaces.
    pub(super) async fn narrow_audit(&self, caller: &Caller, state: &mut AuditState) -> Result<()> {
        if caller.team().is_none() {
            return Ok(());
        }
        let policies = self.visible(caller).await?.snapshot.policies.clone();
        let discovery = self.config.policies.present().discovery.clone();
        let has_dropped = state.last.as_ref().is_some_and(|run| run.dropped > 0);
        let is_troubled = has_dropped || !std::mem::take(&mut state.troubles).is_empty();
        state.troubles = Vec::from_iter(is_troubled.then(|| "ask an administrator why".to_owned()));
        if let Some(run) = &mut state.last {
            let judged = discovery.resources().filter(|kind| policies.judges(Some(kind)));
            let judged = judged.map(|kind| kind.qualified_plural());
            let read = policies.kinds_read().into_iter().map(|kind| kind.qualified_plural());
            let needed: HashSet<_> = judged.chain(read).collect();
            run.unread.retain(|unread| needed.contains(&unread.resource));
            let known: HashSet<_> = policies.rules().iter().map(|rule| &rule.name).collect();
            run.left_out.retain(|one| known.contains(&one.rule));
            (run.objects, run.dropped) = (0, 0);
        }
        Ok(())
    }
}

fn team_right(namespace: &str) -> Right {
    Right::own("list", Kind::NamespaceRule, &format!("{namespace}/"))
}
