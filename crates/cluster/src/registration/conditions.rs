//! Match conditions, for what a webhook's `rules` cannot say: "everything but". The API server
//! evaluates them, so they hold while we are down.

use std::collections::BTreeMap;

use portcullis_admission::{Exemptions, OWN_GROUP, VITAL_CORE_RESOURCES, VITAL_GROUPS};
use portcullis_schema::names::namespace_is;
use serde_json::json;

use super::traffic::{Route, Traffic, admits};

const GROUP: &str = "request.resource.group";
const PLURAL: &str = "request.resource.resource";
const SUBRESOURCE: &str = "(has(request.subResource) ? request.subResource : '')";

/// What has to be taken out of a route.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Nothing,
    /// The requests that manage policies, and our own state.
    Protected,
    /// Those, and what a wildcard leaves out.
    ProtectedAndVital,
}

pub(super) struct Conditions<'a>(pub(super) &'a Exemptions);

impl Conditions<'_> {
    /// What narrows an entry to its own requests, and keeps out those of an earlier entry.
    pub(super) fn narrowing(&self, own: &Traffic, earlier: &Traffic) -> Option<String> {
        let mut shared = earlier.clone();
        shared.retain(|route, _| own.keys().any(|own| own.overlaps(route)));
        let has_cuts = own.keys().any(|route| self.cut(route) != Cut::Nothing);
        let selects = has_cuts.then(|| format!("({})", self.selects(own)));
        let yields = (!shared.is_empty()).then(|| format!("!({})", self.selects(&shared)));
        let parts: Vec<_> = selects.into_iter().chain(yields).collect();
        (!parts.is_empty()).then(|| parts.join(" && "))
    }

    /// The exemptions that a namespace selector cannot express.
    pub(super) fn not_exempt(&self) -> Option<String> {
        let prefixes: Vec<_> =
            self.0.namespaces.iter().filter_map(|n| n.strip_suffix('*')).collect();
        (!prefixes.is_empty()).then(|| {
            format!(
                "!has(request.namespace) || !{}.exists(prefix, request.namespace.startsWith(prefix))",
                json!(prefixes)
            )
        })
    }

    fn cut(&self, route: &Route) -> Cut {
        let takes = |group, plural| {
            admits(route.group.as_ref(), group) && admits(route.plural.as_ref(), plural)
        };
        let takes_state = takes("coordination.k8s.io", "leases") || takes("", "secrets");
        if route.is_wild() {
            Cut::ProtectedAndVital
        } else if route.group.is_none() || (takes_state && self.guarded_home().is_some()) {
            Cut::Protected
        } else {
            Cut::Nothing
        }
    }

    /// Our namespace, unless all of it is exempt.
    fn guarded_home(&self) -> Option<&String> {
        let is_exempt = |home: &str| self.0.namespaces.iter().any(|own| namespace_is(own, home));
        self.0.own_namespace.as_ref().filter(|home| !is_exempt(home))
    }

    fn selects(&self, traffic: &Traffic) -> String {
        // Routes that differ only in their resource share a term, which keeps the expression short.
        let mut terms = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (route, need) in traffic {
            let operations: Vec<_> = need.operations.iter().map(|o| o.as_str()).collect();
            let term = (&route.group, &route.subresource, operations, route.plural.is_some());
            let plurals = terms.entry(self.cut(route)).or_default().entry(term).or_default();
            plurals.extend(&route.plural);
        }
        let parts = terms.into_iter().map(|(cut, terms)| {
            let terms = terms.into_iter().map(|((group, subresource, operations, _), plurals)| {
                let tests = [
                    group.as_ref().map(|group| format!("{GROUP} == {}", json!(group))),
                    (!plurals.is_empty()).then(|| format!("{PLURAL} in {}", json!(plurals))),
                    subresource.as_ref().map(|name| format!("{SUBRESOURCE} == {}", json!(name))),
                    Some(format!("request.operation in {}", json!(operations))),
                ];
                tests.into_iter().flatten().collect::<Vec<_>>().join(" && ")
            });
            let any = terms.collect::<Vec<_>>().join(" || ");
            match cut {
                Cut::Nothing => any,
                Cut::Protected => format!("({any}) && !({})", self.protected()),
                Cut::ProtectedAndVital => {
                    format!("({any}) && !({} || {})", self.protected(), vital())
                }
            }
        });
        parts.collect::<Vec<_>>().join(" || ")
    }

    /// No more than the core keeps from users' rules.
    fn protected(&self) -> String {
        let mut tests = vec![format!("{GROUP} == {}", json!(OWN_GROUP))];
        if !self.0.policy_groups.is_empty() {
            tests.push(format!(
                "{GROUP} in {} && (request.operation == 'DELETE' || {SUBRESOURCE} == 'status')",
                json!(self.0.policy_groups)
            ));
        }
        tests.extend(self.guarded_home().map(|home| {
            format!(
                "{GROUP} + '/' + {PLURAL} in ['coordination.k8s.io/leases', '/secrets'] \
                 && has(request.namespace) && request.namespace == {} \
                 && has(request.name) && request.name.startsWith('portcullis-')",
                json!(home)
            )
        }));
        tests.join(" || ")
    }
}

fn vital() -> String {
    let core = VITAL_CORE_RESOURCES.map(|(plural, _)| plural);
    format!("{GROUP} in {} || {GROUP} == '' && {PLURAL} in {}", json!(VITAL_GROUPS), json!(core))
}
