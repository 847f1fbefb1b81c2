//! An object as the API shows it: with its state, its provider and its origin.

use std::sync::Arc;

use portcullis_admission::{ObjectName, ObjectRef, PolicyObject, Remarks, Standing, State};
use portcullis_engine::{Snapshot, Source};
use portcullis_schema::names::LAST_APPLIED;
use portcullis_value::{Document, Value};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use crate::{Foreign, Kind, Knowledge};

/// The values of [`Entry::state`].
pub const STATES: [&str; State::ALL.len()] = {
    let (mut words, mut index) = ([""; State::ALL.len()], 0);
    while index < words.len() {
        words[index] = State::ALL[index].as_str();
        index += 1;
    }
    words
};

/// Where an object comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The store: SQLite, or our CRDs. Only these objects can be changed here.
    Store,
    /// Another provider's resources in the cluster.
    Cluster,
    /// The file of this name.
    File(Arc<str>),
    /// The program and its flags.
    BuiltIn,
}

impl Origin {
    /// The word in `status.origin`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Cluster => "cluster",
            Self::File(_) => "file",
            Self::BuiltIn => "built-in",
        }
    }
}

/// One item of a list. It serialises as its object, with the rest in `status`.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name in paths, or `namespace/name`. That of another provider's object is `kind:name` or
    /// `kind:namespace:name`.
    pub id: String,
    /// The object as it is stored.
    pub object: Arc<Document>,
    /// One of [`STATES`].
    pub state: String,
    /// What is wrong with it, or worth knowing. It may be empty.
    pub message: String,
    /// Where it comes from.
    pub origin: Origin,
    /// The provider that it uses. A template may offer several, and an exception has none.
    pub providers: Vec<String>,
    /// The template that it is, or that its policy is made from.
    pub template: Option<String>,
    /// For a rule, the `id` of its policy.
    pub policy: Option<String>,
    status: Json,
}

impl Entry {
    /// Whether it has to be changed somewhere else.
    pub fn is_read_only(&self) -> bool {
        self.origin != Origin::Store
    }

    /// The object with its status.
    pub fn to_json(&self) -> Json {
        let mut status = self.status.clone();
        status["id"] = self.id.as_str().into();
        status["state"] = self.state.as_str().into();
        status["origin"] = self.origin.as_str().into();
        status["readOnly"] = self.is_read_only().into();
        status["providers"] = self.providers.clone().into();
        let file = if let Origin::File(name) = &self.origin { Some(&**name) } else { None };
        let optional = [
            ("file", file),
            ("template", self.template.as_deref()),
            ("policy", self.policy.as_deref()),
        ];
        for (key, text) in optional {
            if let Some(text) = text {
                status[key] = text.into();
            }
        }
        let mut object = self.object.root().to_json();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        object["status"] = status;
        object
    }

    /// The object without what a server gave it, fit for `kubectl apply` in any cluster.
    pub fn to_manifest(&self) -> Json {
        let root = self.object.root();
        let content = root.entries().filter(|(key, _)| !matches!(*key, "metadata" | "status"));
        let mut manifest: Json = content.map(|(key, value)| (key, value.to_json())).collect();
        let metadata = root.get("metadata");
        for key in ["name", "namespace"] {
            if let Some(text) = metadata.get(key).as_str() {
                manifest["metadata"][key] = text.into();
            }
        }
        for key in ["labels", "annotations"] {
            for (name, value) in
                metadata.get(key).entries().filter(|(entry_key, _)| *entry_key != LAST_APPLIED)
            {
                manifest["metadata"][key][name] = value.to_json();
            }
        }
        manifest
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

/// No name of ours has a colon, so these never meet one.
fn foreign_id(kind: &str, ObjectName { namespace, name }: &ObjectName) -> String {
    let separator = if namespace.is_empty() { "" } else { ":" };
    format!("{}:{namespace}{separator}{name}", kind.to_lowercase())
}

/// Whether `loaded` is `written`, or what it has since become.
pub(super) fn is_at_least(loaded: &PolicyObject, written: &PolicyObject) -> bool {
    let [loaded, written] = [loaded, written].map(|object| object.document.root().get("metadata"));
    loaded.get("uid") == written.get("uid")
        && loaded.get("generation").as_int() >= written.get("generation").as_int()
}

/// Makes entries by what one snapshot says.
pub(super) struct Describer<'a> {
    snapshot: &'a Snapshot,
    knowledge: &'a dyn Knowledge,
}

impl<'a> Describer<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, knowledge: &'a dyn Knowledge) -> Self {
        Self { snapshot, knowledge }
    }

    fn file_of(&self, identity: &ObjectRef) -> Option<Origin> {
        match self.snapshot.sources.get(identity)? {
            Source::File(name) => Some(Origin::File(name.clone())),
            Source::Cluster | Source::Store => None,
        }
    }

    fn built_in(&self, name: &str) -> Option<&'a PolicyObject> {
        self.knowledge.built_in_templates().iter().find(|template| template.name() == name)
    }

    /// The object of a name that counts: a file's, else `stored`, else a built-in one.
    pub(super) fn own(
        &self,
        kind: Kind,
        name: &str,
        stored: Option<&PolicyObject>,
    ) -> Option<Entry> {
        let identity = kind.identity(name);
        let loaded = self.snapshot.edition.standing(&identity);
        if let Some((origin, loaded)) = self.file_of(&identity).zip(loaded) {
            return Some(self.own_entry(kind, loaded, origin));
        }
        let bare = |object: &PolicyObject| Standing {
            object: object.clone(),
            remarks: Remarks::default(),
            is_superseded: false,
        };
        let Some(stored) = stored else {
            let template = self.built_in(name).filter(|_| kind == Kind::PolicyTemplate)?;
            return Some(self.own_entry(kind, &bare(template), Origin::BuiltIn));
        };
        Some(match loaded.filter(|loaded| is_at_least(&loaded.object, stored)) {
            Some(loaded) => {
                let standing = Standing { object: stored.clone(), ..loaded.clone() };
                self.own_entry(kind, &standing, Origin::Store)
            }
            None => Entry {
                state: State::Pending.as_str().into(),
                message: "this replica has yet to load it".into(),
                status: json!({}),
                ..self.own_entry(kind, &bare(stored), Origin::Store)
            },
        })
    }

    /// The names of a kind that need not be in the store.
    pub(super) fn given_names(&self, kind: Kind) -> Vec<String> {
        let loaded = self.snapshot.edition.standings.iter().map(|standing| &standing.object);
        let all = loaded.chain(self.knowledge.built_in_templates());
        all.filter(|object| Kind::of(&object.gvk) == Some(kind)).map(PolicyObject::id).collect()
    }

    fn entry(&self, id: String, standing: &Standing, origin: Origin) -> Entry {
        let status = self.knowledge.status(standing);
        let ready = |key: &str| status["conditions"][0][key].as_str().unwrap_or("").to_owned();
        Entry {
            id,
            object: standing.object.document.clone(),
            state: ready("reason"),
            message: ready("message"),
            origin,
            providers: Vec::new(),
            template: None,
            policy: None,
            status,
        }
    }

    fn own_entry(&self, kind: Kind, standing: &Standing, origin: Origin) -> Entry {
        let (name, root) = (standing.object.name(), standing.object.document.root());
        let mut entry = self.entry(standing.object.id(), standing, origin);
        let loaded = |kind: Kind, name: &str| {
            Some(&self.snapshot.edition.standing(&kind.identity(name))?.object)
        };
        let policy: Option<Value<'_>> = match kind {
            Kind::PolicyTemplate => {
                let offered = root.at(&["spec", "implementations"]).entries();
                entry.providers = offered.map(|(provider, _)| provider.to_owned()).collect();
                entry.template = Some(name.to_owned());
                None
            }
            Kind::Policy => Some(root),
            Kind::Rule | Kind::NamespaceRule => {
                let name = root.at(&["spec", "policy"]).text();
                entry.policy = Some(name.to_owned());
                loaded(Kind::Policy, name).map(|policy| policy.document.root())
            }
            Kind::Exception | Kind::ExceptionRequest => None,
        };
        if let Some(policy) = policy {
            let name = policy.at(&["spec", "template"]).as_str();
            let template = name.and_then(|n| loaded(Kind::PolicyTemplate, n).or(self.built_in(n)));
            let template = template.map(|template| template.document.root());
            entry.providers.extend(self.knowledge.provider_of(policy, template));
            entry.template = name.map(str::to_owned);
        }
        entry
    }

    /// The other providers' policies, or their rules, each with its object. One that binds itself is both.
    pub(super) fn foreign(&self, kind: Kind) -> Vec<(&'a PolicyObject, Entry)> {
        let describe = |standing: &'a Standing| {
            let (object, identity) = (&standing.object, standing.object.identity());
            let Foreign { provider, binds } = self.knowledge.place(object)?;
            let id = foreign_id(&object.gvk.kind, &identity.name);
            let namespace = &identity.name.namespace;
            let policy =
                binds.map(|(kind, name)| foreign_id(kind, &ObjectName::new(namespace, &name)));
            let is_listed = match kind {
                Kind::Policy => policy.as_ref().is_none_or(|policy| *policy == id),
                _ => kind == Kind::Rule && policy.is_some(),
            };
            is_listed.then_some(())?;
            let origin = self.file_of(&identity).unwrap_or(Origin::Cluster);
            let mut entry = self.entry(id, standing, origin);
            entry.providers.push(provider.to_owned());
            entry.policy = policy.filter(|_| kind == Kind::Rule);
            Some((object, entry))
        };
        self.snapshot.edition.standings.iter().filter_map(describe).collect()
    }

    pub(super) fn guards(&self) -> impl Iterator<Item = Entry> {
        self.knowledge.guards().into_iter().map(|guard| {
            let object = Document::from(&guard);
            let name = ObjectName::of(object.root());
            let obstacles = self.snapshot.guards.get(&name.name);
            let state = obstacles.map_or(State::Disabled, |all| State::behind(all));
            let reason = obstacles.into_iter().flatten().find(|obstacle| obstacle.state == state);
            Entry {
                id: foreign_id("guard", &name),
                state: state.as_str().into(),
                message: reason.map(|obstacle| obstacle.finding.to_string()).unwrap_or_default(),
                origin: Origin::BuiltIn,
                providers: vec!["guard".into()],
                template: None,
                policy: None,
                status: json!({}),
                object: object.into(),
            }
        })
    }
}
