//! What a rule needs besides the request. Watches, RBAC, registration and audits all follow from it.

use std::ops::BitOr;

use portcullis_schema::Resource;

use crate::AccessQuery;

/// It has no `Default`: whoever writes a rule says what it needs, if only [`NOTHING`](Self::NOTHING).
#[derive(Clone, Debug)]
pub struct Needs {
    /// The kinds whose objects it looks up. Every replica watches them, and holds them in memory.
    pub reads: Vec<Resource>,
    /// The kinds that it looks up without a watch. The webhook asks the API server each time.
    pub reads_live: Vec<Resource>,
    /// The kinds that it sees only through `list_cached`, and can do without. They are watched too.
    pub reads_if_cached: Vec<Resource>,
    /// The kinds that it may ask to create or replace.
    pub creates: Vec<Resource>,
    /// What the installation must be allowed, where no watch would show the lack. Their `user` is empty.
    pub rights: Vec<AccessQuery>,
    /// Whether it looks kinds up in discovery.
    pub discovery: bool,
    /// Whether it asks what a user may do.
    pub access: bool,
    /// Whether it looks at who is asking. A stored object then says nothing about whether a violation is new.
    pub caller: bool,
    /// Whether it looks at `oldObject`. An audit, which judges creates, then shows only a part of what it does.
    pub old_object: bool,
    /// Whether a wildcard among its targets has to take in Nodes, as it does upstream. Such a request is
    /// judged, but never fails because we are down.
    pub nodes: bool,
    /// Whether it wants only requests that were made in a version and a group that it names.
    pub exact_version: bool,
    /// The servers that its policy names literally as ones to ask, each as `host` or `host:port`. These need
    /// not be public. Never list one that comes from a request, a wildcard or a list of what is forbidden.
    pub hosts: Vec<String>,
}

impl Needs {
    pub const NOTHING: Self = Self {
        reads: Vec::new(),
        reads_live: Vec::new(),
        reads_if_cached: Vec::new(),
        creates: Vec::new(),
        rights: Vec::new(),
        discovery: false,
        access: false,
        caller: false,
        old_object: false,
        nodes: false,
        exact_version: false,
        hosts: Vec::new(),
    };

    pub fn reading(kinds: impl IntoIterator<Item = Resource>) -> Self {
        Self { reads: kinds.into_iter().collect(), ..Self::NOTHING }
    }
}

fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
    first.extend(second);
    first
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let Self {
            reads,
            reads_live,
            reads_if_cached,
            creates,
            rights,
            discovery,
            access,
            caller,
            old_object,
            nodes,
            exact_version,
            hosts,
        } = other;
        Self {
            reads: joined(self.reads, reads),
            reads_live: joined(self.reads_live, reads_live),
            reads_if_cached: joined(self.reads_if_cached, reads_if_cached),
            creates: joined(self.creates, creates),
            rights: joined(self.rights, rights),
            discovery: self.discovery || discovery,
            access: self.access || access,
            caller: self.caller || caller,
            old_object: self.old_object || old_object,
            nodes: self.nodes || nodes,
            exact_version: self.exact_version || exact_version,
            hosts: joined(self.hosts, hosts),
        }
    }
}
