//! Two groups serve the same Events, with other field names. An API server converts a request for the rules
//! on the other group.

use portcullis_admission::{Converted, PolicySet, Request};
use portcullis_schema::Gvk;

use crate::Cluster;
use crate::between::ServerSteps;
use crate::kinds::is_among;

impl Cluster {
    /// The request in the other group, and the rules that would see only that, if there are any.
    pub(crate) fn as_other_event(
        &self,
        steps: ServerSteps<'_>,
        request: &Request<'_>,
    ) -> Option<(Converted, PolicySet)> {
        let group = match (request.group, request.kind) {
            _ if !steps.converts => return None,
            ("", "Event") => "events.k8s.io",
            ("events.k8s.io", "Event") => "",
            _ => return None,
        };
        let converted = Converted::to(&self.resource_of(&Gvk::new(group, "v1", "Event")), request)?;
        let policies = &self.engine.policies;
        let direct = Vec::from_iter(policies.matching(request));
        let mut others = Vec::from_iter(policies.matching(&converted.request(*request)));
        others.retain(|rule| !rule.scope.needs().exact_version && !is_among(rule, &direct));
        (!others.is_empty()).then(|| (converted, policies.only(|rule| is_among(rule, &others))))
    }
}
