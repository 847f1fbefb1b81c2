//! What rules may ask, and what answers them.

use std::fmt;
use std::sync::Arc;

use portcullis_schema::{Discovery, GroupKind, Gvk, Plugins, Resource};
use portcullis_value::{Document, Value, one_line};

use crate::{Access, AccessQuery, IndexedObjects, KeyRef, LabelSelector, ObjectsOfKind};

/// An answer. Unknown is never taken for absent.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact<T> {
    /// It exists.
    Found(T),
    /// It does not exist.
    Absent,
    /// Someone has to go and look.
    Unknown,
}

impl<T> From<Option<T>> for Fact<T> {
    fn from(known: Option<T>) -> Self {
        known.map_or(Self::Absent, Self::Found)
    }
}

/// An object among those of its kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectName {
    /// Empty if the kind is cluster-scoped.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    /// From its two parts.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// From an object's metadata.
    pub fn of(object: Value<'_>) -> Self {
        let metadata = object.get("metadata");
        Self::new(metadata.get("namespace").text(), metadata.get("name").text())
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.namespace.is_empty() {
            write!(f, "{}/", one_line(&self.namespace))?;
        }
        f.write_str(&one_line(&self.name))
    }
}

/// An object in a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectRef {
    pub kind: GroupKind,
    /// Its namespace and name.
    pub name: ObjectName,
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", one_line(&self.kind.kind), self.name)
    }
}

/// Some objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Listing {
    pub kind: GroupKind,
    /// Only those in this namespace.
    pub namespace: Option<String>,
    pub selector: LabelSelector,
}

impl Listing {
    /// All the objects of a kind.
    pub fn of(resource: &Resource) -> Self {
        Self::all(resource.gvk.group_kind())
    }

    /// The same, by the name of the kind alone.
    pub fn all(kind: GroupKind) -> Self {
        Self { kind, namespace: None, selector: LabelSelector::default() }
    }
}

/// A question about the world outside the cluster. The provider's fetcher of this name answers it,
/// so a new kind of fact needs no change here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct External {
    /// It completes "it could not read …", as in `the image`.
    pub fetcher: &'static str,
    /// All that the answer depends on, since answers are kept across requests. Messages quote its first line.
    pub question: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// A stored object, as an [`Answer::Document`].
    Object(ObjectRef),
    /// How a kind is served.
    Resource(Gvk),
    /// The names of the stored objects that hold a key, in order.
    Holders(KeyRef),
    /// Stored objects as they are now, in order of name.
    List(Listing),
    /// The same as far as it is at hand: it may lag, or be empty. A rule has a verdict without it.
    CachedList(Listing),
    /// All the objects of a kind, shared and not copied. They may lag by as much as a watch does.
    Kind(GroupKind),
    /// Whether a user may do something.
    Access(Box<AccessQuery>),
    /// Its answer is an [`Answer::Document`].
    External(External),
}

#[derive(Clone, Debug)]
pub enum Answer {
    Document(Arc<Document>),
    Resource(Arc<Resource>),
    Holders(Vec<ObjectName>),
    List(Vec<Arc<Document>>),
    Kind(ObjectsOfKind),
    Access(Access),
}

impl Query {
    /// Whether every verdict is the same without its answer. The objects that admission plugins read do
    /// change verdicts, so their absence has to be reported.
    pub fn is_only_for_advice(&self) -> bool {
        let is_for_plugins = |kind| Plugins::kinds().iter().any(|known| known.gvk.is(kind));
        matches!(self, Self::CachedList(listing) if !is_for_plugins(&listing.kind))
    }

    /// The kind whose stored objects answer it.
    pub fn kind(&self) -> Option<&GroupKind> {
        match self {
            Self::Object(ObjectRef { kind, .. })
            | Self::Holders(KeyRef { kind, .. })
            | Self::List(Listing { kind, .. })
            | Self::CachedList(Listing { kind, .. })
            | Self::Kind(kind) => Some(kind),
            Self::Resource(_) | Self::Access(_) | Self::External(_) => None,
        }
    }

    /// The one namespace that it is about. A Namespace is in itself, as it is for RBAC.
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Object(ObjectRef { kind, name }) => {
                let is_namespace = kind.group.is_empty() && kind.kind == "Namespace";
                Some(if is_namespace { &name.name } else { &name.namespace })
            }
            Self::List(listing) | Self::CachedList(listing) => listing.namespace.as_deref(),
            _ => None,
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(object) => object.fmt(f),
            Self::Access(query) => query.fmt(f),
            Self::Resource(gvk) => write!(f, "whether {} is served", one_line(&gvk.to_string())),
            Self::List(Listing { kind, .. })
            | Self::CachedList(Listing { kind, .. })
            | Self::Kind(kind) => write!(f, "the objects of kind {}", kind.kind),
            Self::Holders(key) => write!(f, "the other objects of kind {}", key.kind.kind),
            Self::External(External { fetcher, question }) => {
                let subject = question.lines().next().unwrap_or_default();
                write!(f, "{fetcher} {}", portcullis_value::quote(subject))
            }
        }
    }
}

/// What stands for the labels and annotations of a Namespace that is not known. Whichever way an
/// expression reads them, it fails on one of these, unless its result does not depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownLabels {
    /// It has no keys to ask for or to go through.
    Number,
    /// It has no fields, not even optional ones.
    List,
    /// As `Number`, but selectors give the other answer. A mutation that is left out can matter too.
    Unselected,
}

/// A view of a cluster. It answers at once, from memory.
pub trait Facts: Send + Sync {
    fn ask(&self, query: &Query) -> Fact<Answer>;
    /// All the objects of a query's kind, if its answer would be picked from them in memory.
    fn indexed(&self, _query: &Query) -> Option<IndexedObjects> {
        None
    }
    /// The cluster's release and kinds, as last seen. Whether a kind is served is a [`Query::Resource`].
    fn discovery(&self) -> Option<&Discovery> {
        None
    }
    /// Set if a Namespace that is absent here may exist, with any labels. Rules then go by the worst.
    fn unknown_labels(&self) -> Option<UnknownLabels> {
        None
    }
    /// Why a query is still unknown after an attempt to fetch it.
    fn trouble(&self, _query: &Query) -> Option<&str> {
        None
    }
}
