//! The policies in force at one time.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use portcullis_admission::{Edition, Inventory, ObjectRef, PolicySet, Standing};
use portcullis_schema::Discovery;

use crate::World;

/// More lines than this on the readiness page would hide the others.
const MAX_TROUBLES: usize = 10;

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

/// It never changes. A request takes one at its start, and uses it to its end.
pub struct Snapshot {
    /// The guards' rules and the users'.
    pub policies: Arc<PolicySet>,
    /// What became of each policy object.
    pub edition: Edition,
    /// Where each of them came from.
    pub sources: HashMap<ObjectRef, Source>,
    /// The kinds that the loaders were told of.
    pub discovery: Arc<Discovery>,
    /// The objects that were given as files.
    pub files: Inventory,
    /// Where these rules get their facts and have their effects.
    pub world: Arc<dyn World>,
}

impl Snapshot {
    /// The policy objects that are not in force as they are written.
    pub(crate) fn troubles(&self) -> Vec<String> {
        let describe = |Standing { object, remarks, is_superseded }: &Standing| {
            let finding = remarks.faults.iter().chain(&remarks.missing).next()?;
            let state = match (remarks.faults.is_empty(), is_superseded) {
                (true, _) => "lacks something",
                (false, true) => "is faulty, and its last good version is in force",
                (false, false) => "is faulty, and is not in force",
            };
            let field = finding.field.as_ref().map(|field| format!(": see {field}"));
            // The page is open to anyone, and a message may quote the policy.
            Some(format!("{} {state}{}", object.identity(), field.unwrap_or_default()))
        };
        let mut lines: Vec<_> = self.edition.standings.iter().filter_map(describe).collect();
        if lines.len() > MAX_TROUBLES {
            let rest = lines.split_off(MAX_TROUBLES).len();
            lines.push(format!("… and {rest} more policy objects"));
        }
        lines
    }
}
