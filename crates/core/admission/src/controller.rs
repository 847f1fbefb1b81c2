//! What a provider wants to exist, as a pure function of what does.

use std::collections::BTreeSet;
use std::time::SystemTime;

use portcullis_schema::{GroupKind, Resource};
use serde_json::Value as Json;

use crate::{Inventory, ObjectRef};

/// One write towards the wanted state.
#[derive(Clone, Debug, PartialEq)]
pub enum Correction {
    Create(Json),
    /// Replace the object, if it is still as the plan saw it.
    Replace(Json),
    /// Replace the object's status, if the object is still as the plan saw it. It holds the whole object.
    ReplaceStatus(Json),
    /// Delete the object, if it is still as the plan saw it.
    Delete,
}

/// The difference between what exists and what should.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What to write. Empty once all is as it should be.
    pub corrections: Vec<(ObjectRef, Correction)>,
    /// What no write can mend, for an administrator to read.
    pub reports: BTreeSet<String>,
}

/// A cluster at one time.
pub struct Snapshot {
    /// The objects of the kinds that the controller reads.
    pub inventory: Inventory,
    /// The uids of objects that were seen to be deleted in the last minute.
    pub deleted: BTreeSet<String>,
    pub now: SystemTime,
}

/// Keeps objects in step with others.
pub trait Controller: Send + Sync {
    /// The kinds that it looks at.
    fn reads(&self) -> Vec<Resource>;

    /// The kinds among them that it creates, replaces and deletes.
    fn writes(&self) -> Vec<Resource>;

    /// Those of which it replaces only the status.
    fn writes_status(&self) -> Vec<Resource> {
        Vec::new()
    }

    /// Drops what it does not need from an object that nothing else reads, before that is cached.
    fn trim(&self, _kind: &GroupKind, _object: &mut Json) {}

    /// Whether it also runs in a shadow, because it writes nothing but the status of our own resources.
    fn runs_in_shadow(&self) -> bool {
        false
    }

    /// What is to be done.
    fn plan(&self, snapshot: &Snapshot) -> Plan;
}
