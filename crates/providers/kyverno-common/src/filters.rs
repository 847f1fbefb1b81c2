//! Kyverno's `resourceFilters`: objects that none of its policies sees.

use portcullis_admission::{Request, Subject, Target};
use portcullis_schema::Discovery;
use portcullis_value::{Budget, Exhausted};

use crate::kinds::plural;
use crate::{KindSelector, wildcard};

/// One `[kind,namespace,name]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceFilter {
    pub kind: KindSelector,
    pub namespace: String,
    pub name: String,
    /// A request for a subresource names its parent only by the plural.
    plural: String,
}

impl ResourceFilter {
    /// Reads any number of them, as Kyverno's ConfigMap has them.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let is_gap = |c: char| c.is_whitespace() || c == ',';
        let (mut filters, mut rest) = (Vec::new(), text.trim_matches(is_gap));
        while !rest.is_empty() {
            let split = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            let read = split.and_then(|(inner, after)| Some((Self::parse(inner)?, after)));
            let Some((filter, after)) = read else {
                let at = rest.split_inclusive(']').next().unwrap_or(rest);
                return Err(format!("expected [KIND,NAMESPACE,NAME], not {at}"));
            };
            filters.push(filter);
            rest = after.trim_start_matches(is_gap);
        }
        Ok(filters)
    }

    fn parse(inner: &str) -> Option<Self> {
        let mut parts = inner.split(',');
        let [kind, namespace, name] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        if kind.is_empty() || parts.next().is_some() {
            return None;
        }
        let kind = KindSelector::parse(kind)?;
        let plural =
            if kind.kind.ends_with('*') { kind.kind.to_lowercase() } else { plural(&kind.kind) };
        Some(Self { kind, namespace: namespace.into(), name: name.into(), plural })
    }

    /// Those of Kyverno's standard installation, in its usual namespace.
    pub fn standard() -> Vec<Self> {
        let whole = [
            "Event",
            "TokenReview",
            "SubjectAccessReview",
            "SelfSubjectAccessReview",
            "Binding",
            "Pod/binding",
            "EphemeralReport",
            "ClusterEphemeralReport",
        ];
        let whole = whole.map(|kind| format!("{kind},*,*"));
        let with_subresources =
            ["Node", "APIService", "ReplicaSet"].map(|kind| format!("{kind}/*,*,*"));
        let namespaces = ["kube-system", "kube-public", "kube-node-lease", "kyverno"];
        let namespaces = namespaces.map(|namespace| format!("*/*,{namespace},*"));
        let all = whole.iter().chain(&with_subresources).chain(&namespaces);
        all.filter_map(|inner| Self::parse(inner)).collect()
    }

    /// Whether it covers every request of a target.
    pub fn hides(&self, target: &Target, discovery: &Discovery) -> bool {
        let KindSelector { group, version, kind, subresource } = &self.kind;
        let is_for_kind = match &target.subject {
            Subject::Known(resource) => resource.gvk.kind == *kind,
            Subject::Kind { kind: named, .. } => named.as_ref() == Some(kind),
            // A CRD may give that plural to a kind of any name.
            subject @ Subject::Resource { plural, .. } => {
                let served = || discovery.resources().filter(|it| subject.includes(it));
                plural.as_ref() == Some(&self.plural)
                    && served().next().is_some()
                    && served().all(|it| it.gvk.kind == *kind)
            }
        };
        is_for_kind
            && [group, version, &self.namespace, &self.name].iter().all(|part| *part == "*")
            && (subresource == "*" || target.subresource.as_ref() == Some(subresource))
    }

    pub(crate) fn covers(&self, request: &Request<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        let fits = |pattern: &str, text: &str| wildcard::matches(pattern, text, budget);
        let (group, is_kind) = match request.subresource {
            "" => (request.group, fits(&self.kind.kind, request.kind)?),
            _ => (request.resource_group, fits(&self.plural, request.resource)?),
        };
        Ok(is_kind
            && fits(&self.namespace, request.namespace)?
            && fits(&self.name, request.name)?
            && fits(&self.kind.subresource, request.subresource)?
            && fits(&self.kind.group, group)?
            && fits(&self.kind.version, request.version)?)
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_subresource_goes_by_its_parent() {
        let budget = Budget::for_input(0, None);
        for (kind, resource, subresource, expected) in [
            ("Scale", "replicasets", "scale", true),
            ("Scale", "deployments", "scale", false),
            ("Binding", "pods", "binding", true),
            ("NodeProxyOptions", "nodes", "proxy", true),
            ("Node", "nodes", "", true),
            ("Pod", "pods", "status", false),
        ] {
            let attributes = Document::from(json!({
                "operation": "UPDATE", "namespace": "shop", "subResource": subresource,
                "kind": {"version": "v1", "kind": kind}, "resource": {"resource": resource},
            }));
            let object = attributes.root();
            let request = Request::described(&attributes, object, object, 0).unwrap();
            let covers = |filter: &ResourceFilter| filter.covers(&request, &budget).unwrap();
            assert_eq!(
                ResourceFilter::standard().iter().any(covers),
                expected,
                "{resource}/{subresource}"
            );
        }
    }

    #[test]
    fn a_malformed_filter_is_refused() {
        assert_eq!(ResourceFilter::parse_list("[Pod,*,*],\n[Secret]").map(|all| all.len()), Ok(2));
        for text in ["Pod", "[Pod,*,*", "[]", "[Pod,a,b,c]"] {
            let refusal = format!("expected [KIND,NAMESPACE,NAME], not {text}");
            assert_eq!(ResourceFilter::parse_list(text), Err(refusal));
        }
    }
}
