//! Lists, single objects and exports.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_admission::{Action, LabelSelector, ObjectName, PolicyObject};
use portcullis_engine::Snapshot;
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_value::{Value, Words, quote};

use super::entry::Describer;
use crate::store::not_found;
use crate::{
    Caller, Code, Entry, Error, Kind, Origin, Page, Paging, Provider, Result, Right, STATES,
    Service, Submitted,
};

/// The objects of one kind, those in one namespace, or the rules of one policy.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(super) kind: Kind,
    pub(super) policy: Option<String>,
    pub(super) namespace: Option<String>,
}

impl From<Kind> for Collection {
    fn from(kind: Kind) -> Self {
        Self { kind, policy: None, namespace: None }
    }
}

impl Collection {
    /// The rules of the policy with this [`id`](Entry::id).
    pub fn rules_of(policy: &str) -> Self {
        Self { policy: Some(policy.to_owned()), ..Kind::Rule.into() }
    }

    /// The objects of a namespaced kind in one namespace. Their ids are `namespace/name` all the same.
    pub fn within(kind: Kind, namespace: &str) -> Self {
        let is_narrowed = kind.is_namespaced() && !namespace.is_empty();
        Self { namespace: is_narrowed.then(|| namespace.to_owned()), ..kind.into() }
    }

    /// What stands for all its objects in a right.
    pub fn id(&self) -> String {
        self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default()
    }

    /// The same for the place where `submitted` would be created.
    pub(super) fn id_for(&self, submitted: &Submitted) -> String {
        let written = submitted.root().at(&["metadata", "namespace"]).text();
        Self::within(self.kind, self.namespace.as_deref().unwrap_or(written)).id()
    }

    /// The kind of its objects.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    fn narrowed_to(&self, filter: &Filter) -> Result<Self> {
        match (&filter.namespace, &self.namespace) {
            (Some(asked), _) if !is_dns_label(asked) => {
                Err(Error::parameter("namespace", "is not the name of a namespace"))
            }
            (Some(asked), Some(own)) if asked != own => {
                Err(Error::parameter("namespace", format!("must be {} here", quote(own))))
            }
            (Some(asked), None) if self.kind.is_namespaced() => Ok(Self::within(self.kind, asked)),
            _ => Ok(self.clone()),
        }
    }

    fn holds(&self, entry: &Entry) -> bool {
        (self.policy.is_none() || self.policy == entry.policy) && entry.id.starts_with(&self.id())
    }
}

/// Which entries to list. Every field that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// See [`Entry::template`].
    pub template: Option<String>,
    /// One of [`Entry::providers`].
    pub provider: Option<String>,
    /// One of [`STATES`], in any case.
    pub state: Option<String>,
    /// Words in what a list shows of it.
    pub search: Option<String>,
    /// On its own labels.
    pub labels: LabelSelector,
    /// Those in this namespace or, of a cluster-scoped kind, those that bear on it.
    pub namespace: Option<String>,
}

impl Filter {
    fn check(&self, providers: &[Provider]) -> Result<()> {
        let providers: Vec<_> = providers.iter().map(|provider| provider.name).collect();
        for (name, given, known) in
            [("state", &self.state, &STATES[..]), ("provider", &self.provider, &providers)]
        {
            if given
                .as_ref()
                .is_some_and(|value| !known.iter().any(|k| k.eq_ignore_ascii_case(value)))
            {
                return Err(Error::parameter(name, format!("must be one of {}", known.join(", "))));
            }
        }
        Ok(())
    }

    fn takes(&self, entry: &Entry) -> bool {
        let mentions = |query: &String| Words::new(query).are_in(texts_of(entry));
        let offers = |name: &String| entry.providers.iter().any(|p| p.eq_ignore_ascii_case(name));
        (self.template.is_none() || self.template == entry.template)
            && self.provider.as_ref().is_none_or(offers)
            && self.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(&entry.state))
            && self.labels.selects(entry.object.root())
            && self.search.as_ref().is_none_or(mentions)
    }
}

/// What a search looks at.
fn texts_of(entry: &Entry) -> Vec<&str> {
    fn gather<'e>(value: Value<'e>, texts: &mut Vec<&'e str>) {
        texts.extend(value.as_str());
        let below = value.items().chain(value.entries().map(|(_, value)| value));
        below.for_each(|value| gather(value, texts));
    }
    let (spec, mut texts) = (entry.object.root().get("spec"), vec![&*entry.id, &*entry.state]);
    let used = entry.providers.iter().chain(&entry.policy).chain(&entry.template);
    texts.extend(used.map(String::as_str));
    let own = ["title", "category", "description", "reason", "action", "rules", "match"];
    for key in own.into_iter().chain(["enforcementAction", "validationActions"]) {
        gather(spec.get(key), &mut texts);
    }
    // A row shows these, though the spec does not have them.
    let is_rule = entry.object.root().get("kind").text() == Kind::Rule.name();
    texts.extend((is_rule && spec.get("action").is_null()).then_some(Action::Deny.as_str()));
    texts.extend(entry.is_read_only().then_some(entry.origin.as_str()));
    texts.extend(spec.at(&["match", "labelSelector", "matchLabels"]).entries().map(|(key, _)| key));
    texts
}

/// What it takes to see another provider's object.
pub(super) fn right_to(verb: &'static str, object: &PolicyObject, snapshot: &Snapshot) -> Right {
    let defined = || snapshot.edition.resources.iter().find(|known| known.gvk == object.gvk);
    let resource = snapshot.discovery.find(&object.gvk).map(AsRef::as_ref).or_else(defined);
    let plural = resource.map_or("", |resource| &resource.plural);
    let ObjectName { namespace, name } = object.identity().name;
    let name = if verb == "get" { name } else { String::new() };
    Right { verb, name, ..Right::list(&object.gvk.group, plural, &namespace) }
}

fn stored_in(snapshot: &Snapshot, kind: Kind) -> impl Iterator<Item = PolicyObject> {
    let objects = snapshot.edition.standings.iter().map(|standing| &standing.object);
    objects.filter(move |object| Kind::of(&object.gvk) == Some(kind)).cloned()
}

impl Service {
    async fn snapshot_for(&self, caller: &Caller, is_narrowed: bool) -> Result<Arc<Snapshot>> {
        match is_narrowed {
            true => Ok(self.visible(caller).await?.snapshot),
            false => Ok(self.config.policies.present()),
        }
    }

    pub async fn providers(&self, caller: &Caller) -> Result<Vec<Provider>> {
        self.permit_reading(caller, "list", Kind::Policy, "").await?;
        Ok(self.knowledge().providers())
    }

    /// One page of [`list_all`](Self::list_all). Each page takes as long as the whole list.
    pub async fn list(
        &self,
        caller: &Caller,
        collection: &Collection,
        filter: &Filter,
        paging: Paging,
    ) -> Result<Page<Entry>> {
        Ok(paging.of(self.list_all(caller, collection, filter).await?))
    }

    /// Our own objects in order of name, then those of other providers that the caller may list.
    pub async fn list_all(
        &self,
        caller: &Caller,
        collection: &Collection,
        filter: &Filter,
    ) -> Result<Vec<Entry>> {
        let (kind, collection) = (collection.kind, &collection.narrowed_to(filter)?);
        let is_narrowed = self.permit_reading(caller, "list", kind, &collection.id()).await?;
        let own = caller.team().filter(|_| kind.is_namespaced() && collection.namespace.is_none());
        let collection = &own.map_or(collection.clone(), |own| Collection::within(kind, own));
        filter.check(&self.knowledge().providers())?;
        let snapshot = self.snapshot_for(caller, is_narrowed).await?;
        let stored = match &collection.namespace {
            _ if is_narrowed => stored_in(&snapshot, kind).collect(),
            Some(namespace) => self.config.store.list_in(caller, kind, namespace).await?,
            None => self.config.store.list(caller, kind).await?,
        };
        let knowledge = self.config.knowledge.clone();
        // A team's view has only what it may see, and standalone there are no rights to ask for.
        let needs_rights = !is_narrowed && caller.api().is_some();
        let describe = move || {
            let describer = Describer::new(&snapshot, &*knowledge);
            let stored: HashMap<_, _> = stored.iter().map(|object| (object.id(), object)).collect();
            let names: BTreeSet<_> =
                describer.given_names(kind).into_iter().chain(stored.keys().cloned()).collect();
            let entries =
                names.iter().filter_map(|n| describer.own(kind, n, stored.get(n).copied()));
            let guards = describer.guards().filter(|_| kind == Kind::Policy);
            let foreign = (describer.foreign(kind).into_iter()).map(|(object, entry)| {
                (needs_rights.then(|| right_to("list", object, &snapshot)), entry)
            });
            entries.chain(guards).map(|entry| (None, entry)).chain(foreign).collect::<Vec<_>>()
        };
        let mut entries = Vec::new();
        for (right, entry) in tokio::task::spawn_blocking(describe).await? {
            let is_visible = async || match &right {
                Some(right) => caller.may(right).await,
                None => Ok(true),
            };
            if collection.holds(&entry) && is_visible().await? {
                entries.push(entry);
            }
        }
        if entries.is_empty() {
            self.expect_policy(caller, collection).await?;
        }
        entries.retain(|entry| filter.takes(entry));
        if let Some(namespace) = &filter.namespace
            && !(kind.is_namespaced() || is_narrowed)
        {
            entries = self.bearing_on(caller, namespace, entries).await?;
        }
        Ok(entries)
    }

    /// One object, by its [`id`](Entry::id).
    pub async fn get(&self, caller: &Caller, collection: &Collection, id: &str) -> Result<Entry> {
        let kind = collection.kind;
        let is_narrowed = self.permit_reading(caller, "get", kind, id).await?;
        let (namespace, name) = kind.split_id(id);
        let can_exist = is_dns_subdomain(name) && kind.is_namespaced() == is_dns_label(namespace);
        let snapshot = self.snapshot_for(caller, is_narrowed).await?;
        let stored = match can_exist {
            _ if is_narrowed => stored_in(&snapshot, kind).find(|object| object.name() == id),
            true => self.config.store.get(caller, kind, id).await?,
            false => None,
        };
        let describer = Describer::new(&snapshot, self.knowledge());
        let guard = || describer.guards().find(|guard| kind == Kind::Policy && guard.id == id);
        let mut found = describer.own(kind, id, stored.as_ref()).or_else(guard);
        if found.is_none()
            && let Some((object, entry)) =
                describer.foreign(kind).into_iter().find(|(_, entry)| entry.id == id)
            && (is_narrowed || caller.may(&right_to("get", object, &snapshot)).await?)
        {
            found = Some(entry);
        }
        found.filter(|entry| collection.holds(entry)).ok_or_else(|| match &collection.policy {
            Some(policy) => {
                let (policy, id) = (quote(policy), quote(id));
                Code::NotFound.because(format!("the Policy {policy} has no Rule {id}"))
            }
            None => not_found(kind, id),
        })
    }

    /// One object as YAML for `kubectl apply` or `-p`.
    pub async fn export(
        &self,
        caller: &Caller,
        collection: &Collection,
        id: &str,
    ) -> Result<String> {
        let entry = self.get(caller, collection, id).await?;
        if entry.origin == Origin::BuiltIn && collection.kind == Kind::Policy {
            let id = quote(id);
            return Err(Code::NotFound.because(format!("{id} is set by a flag, and is no object")));
        }
        let knowledge = self.config.knowledge.clone();
        self.compute(move || knowledge.to_yaml(&entry.to_manifest())).await
    }

    /// Refuses the rules of a policy that is not there, as far as the caller may know that.
    pub(super) async fn expect_policy(
        &self,
        caller: &Caller,
        collection: &Collection,
    ) -> Result<()> {
        let Some(policy) = &collection.policy else { return Ok(()) };
        match self.get(caller, &Kind::Policy.into(), policy).await {
            Err(error) if error.code != Code::Forbidden => Err(error),
            _ => Ok(()),
        }
    }
}
