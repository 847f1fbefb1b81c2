//! The kinds that a wildcard leaves out. Elections, heartbeats and authorization run through them, so
//! a rule that was not meant for them could stop a cluster.

use crate::{Match, Purpose, Request, Subject};

/// Groups whose every kind is vital. A rule reaches them by naming a kind or the group.
pub const VITAL_GROUPS: [&str; 4] =
    ["authentication.k8s.io", "authorization.k8s.io", "coordination.k8s.io", "events.k8s.io"];

/// The vital resources of the core group, with their kinds. A rule reaches them only by name.
pub const VITAL_CORE_RESOURCES: [(&str, &str); 2] = [("events", "Event"), ("nodes", "Node")];

impl Match {
    /// Whether a request is vital, and matches through a wildcard alone.
    pub(crate) fn spares(&self, request: &Request<'_>) -> bool {
        let is_core = request.resource_group.is_empty();
        let is_request =
            |(plural, kind): &(&str, &str)| *plural == request.resource || *kind == request.kind;
        let is_vital = VITAL_GROUPS.contains(&request.resource_group)
            || (is_core && VITAL_CORE_RESOURCES.iter().any(is_request));
        if !is_vital || request.purpose == Purpose::Suite {
            return false;
        }
        let is_node = is_core && request.kind == "Node" && request.subresource.is_empty();
        let names = |subject: &Subject| match subject {
            Subject::Known(_) => true,
            Subject::Kind { group, kind: name } | Subject::Resource { group, plural: name } => {
                name.is_some() || (group.is_some() && !is_core)
            }
        };
        let mut matching = self.targets.iter().filter(|target| target.mismatch(request).is_none());
        !(is_node && self.wildcards_reach_nodes() || matching.any(|target| names(&target.subject)))
    }

    /// See [`Needs::nodes`](crate::Needs::nodes).
    pub fn wildcards_reach_nodes(&self) -> bool {
        self.needs.nodes
    }
}
