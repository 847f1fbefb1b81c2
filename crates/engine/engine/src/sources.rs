//! Where the policy objects of a server come from.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use portcullis_admission::{ObjectRef, PolicyObject, PolicyObjects};

/// Where a policy object came from. Of two of one name, the one from the later source counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The cluster's API server.
    Cluster,
    /// The store of the management API.
    Store,
    /// The file of this name.
    File(Arc<str>),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("the cluster"),
            Self::Store => f.write_str("the store"),
            Self::File(name) => write!(f, "the file {name}"),
        }
    }
}

/// The objects of each [`Source`]. A clone shares them.
#[derive(Clone, Default)]
pub struct Sources {
    pub(crate) cluster: PolicyObjects,
    pub store: PolicyObjects,
    pub(crate) files: Arc<HashMap<ObjectRef, (PolicyObject, Source)>>,
}

impl Sources {
    /// Where the object that counts came from.
    pub fn get(&self, identity: &ObjectRef) -> Option<&Source> {
        self.find(identity).map(|(_, source)| source)
    }

    pub(crate) fn find(&self, identity: &ObjectRef) -> Option<(&PolicyObject, &Source)> {
        (self.files.get(identity).map(|(object, file)| (object, file)))
            .or_else(|| Some((self.store.get(identity)?, &Source::Store)))
            .or_else(|| Some((self.cluster.get(identity)?, &Source::Cluster)))
    }

    /// Those that take the place of the cluster's, the later ones last.
    pub(crate) fn given(&self) -> impl Iterator<Item = &PolicyObject> {
        self.store.values().chain(self.files.values().map(|(object, _)| object))
    }
}
