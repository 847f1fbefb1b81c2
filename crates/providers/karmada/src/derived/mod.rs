//! Derived policies, through which a namespace pattern takes effect on an unmodified Karmada: one for
//! each source and matching namespace, with that namespace's name in place of the pattern.

mod admission;
mod controller;
mod strays;

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{Findings, IndexedObjects, NamedObject, ObjectName, ObjectRef};
use portcullis_re2::Matcher;
use portcullis_schema::{Resource, Scope};
use portcullis_value::{Budget, Document, Field, Value};
use serde_json::{Value as Json, json};

use crate::{kinds, patterns};
pub(crate) use admission::{OnNamespace, OnSource};
pub(crate) use controller::Deriver;

// These names, and the naming scheme below, are a stored format. A derived policy that is deleted and
// made again under another name loses its workloads for good.
pub(crate) const LABEL: &str = "portcullis.dev/derived";
const SOURCE: &str = "portcullis.dev/source";
const NAMESPACE: &str = "portcullis.dev/namespace";
/// What the policy was made for, which may not have been stored yet. Only admission writes these.
const SOURCE_GENERATION: &str = "portcullis.dev/source-generation";
const NAMESPACE_UID: &str = "portcullis.dev/namespace-uid";
const WIDENED_AT: &str = "portcullis.dev/widened-at";

/// `<source>--<namespace>-<hash>`. Of all separators, `--` best keeps the source's place in Karmada's
/// order by name. The hash is there because `--` may occur in both parts, and both may be cut.
pub(crate) fn name(source: &str, namespace: &str) -> String {
    const MAX_NAME: usize = 253;
    const HASH_BYTES: usize = 5;
    let hash = portcullis_value::digest(&format!("{source}/{namespace}"), HASH_BYTES);
    let room = MAX_NAME - hash.len() - "--".len();
    let source = source[..source.floor_char_boundary(room)].trim_end_matches('.');
    let middle = format!("{namespace}-");
    format!("{source}--{}{hash}", &middle[..middle.floor_char_boundary(room - source.len())])
}

fn annotation<'a>(policy: Value<'a>, key: &str) -> &'a str {
    policy.at(&["metadata", "annotations", key]).text()
}

/// The source and namespace of a derived policy. A copy under another name is someone else's.
pub(crate) fn origin(policy: Value<'_>) -> Option<(&str, &str)> {
    let (source, namespace) = (annotation(policy, SOURCE), annotation(policy, NAMESPACE));
    (!source.is_empty() && ObjectName::of(policy).name == name(source, namespace))
        .then_some((source, namespace))
}

/// Whether it has the label of a derived policy.
pub(crate) fn is_labelled(policy: Value<'_>) -> bool {
    policy.at(&["metadata", "labels"]).find(LABEL).is_some()
}

pub(crate) fn is_leaving(object: Value<'_>) -> bool {
    !object.at(&["metadata", "deletionTimestamp"]).is_null()
}

/// A cluster policy with at least one pattern.
#[derive(Clone)]
pub(crate) struct Source {
    resource: Resource,
    policy: Arc<Document>,
    /// Each pattern, with the index of its selector.
    patterns: Vec<(usize, Matcher)>,
}

impl Source {
    /// `Err` says why a policy with patterns cannot take effect: it was stored without our guard.
    pub(crate) fn read(
        resource: &Resource,
        policy: &Arc<Document>,
    ) -> Result<Option<Self>, String> {
        let root = policy.root();
        if is_leaving(root) || origin(root).is_some() {
            return Ok(None);
        }
        let (spec, budget) =
            (Field::root(root).get("spec"), Budget::for_input(policy.size(), None));
        let (mut findings, mut found) = (Findings::default(), Vec::new());
        patterns::check(&spec, &budget, &mut findings, |pattern, findings| {
            found.push((pattern.index, pattern.matcher.clone()));
            if resource.gvk == kinds::overrides(Scope::Cluster).gvk {
                return pattern.refuse_double_override(&budget, findings);
            }
            pattern.refuse_preemption(&spec, findings);
            Ok(())
        })
        .map_err(|abort| abort.to_string())?;
        if let Some(problem) = findings.first_violation() {
            return Err(problem);
        }
        Ok((!found.is_empty()).then(|| Self {
            resource: resource.clone(),
            policy: policy.clone(),
            patterns: found,
        }))
    }

    /// The valid sources among `policies`.
    pub(crate) fn all(resource: &Resource, policies: &[Arc<Document>]) -> Vec<Self> {
        policies.iter().filter_map(|policy| Self::read(resource, policy).ok().flatten()).collect()
    }

    /// The same among indexed policies, whose patterns are compiled only once.
    pub(crate) fn among(resource: &Resource, policies: &IndexedObjects) -> Vec<Self> {
        let read = |(name, policy): NamedObject<'_>| {
            Some((name.clone(), Self::read(resource, policy).ok()??))
        };
        let indexed = policies.index(|all| Vec::from_iter(all.iter().filter_map(read)));
        let unchanged = indexed.iter().filter(|(name, _)| policies.unchanged(name).is_some());
        let all = unchanged.cloned().chain(policies.changed().filter_map(read));
        BTreeMap::from_iter(all).into_values().collect()
    }

    /// Those of them that people wrote.
    pub(crate) fn written_among(resource: &Resource, policies: &IndexedObjects) -> Vec<Self> {
        let mut all = Self::among(resource, policies);
        all.retain(|source| !is_labelled(source.policy.root()));
        all
    }

    fn metadata(&self, key: &str) -> Value<'_> {
        self.policy.root().at(&["metadata", key])
    }

    fn name(&self) -> &str {
        self.metadata("name").text()
    }

    /// The source's other selectors stay live in the source itself, so only patterns are carried over.
    fn selectors_for<'s>(&'s self, namespace: &'s str) -> impl Iterator<Item = Value<'s>> {
        let selectors = self.policy.root().at(&["spec", "resourceSelectors"]);
        let applies = move |(_, matcher): &&(usize, Matcher)| {
            matcher.is_match(namespace) && !kinds::is_reserved(namespace)
        };
        self.patterns.iter().filter(applies).filter_map(move |(index, _)| selectors.item(*index))
    }

    /// The policy for a Namespace, if a pattern matches it. `overrides` are the sources among COPs.
    pub(crate) fn derive(
        &self,
        namespace: Value<'_>,
        overrides: &[Self],
    ) -> Option<(ObjectRef, Json)> {
        let selectors = self.selectors_for(namespace.at(&["metadata", "name"]).text());
        self.with_selectors(selectors, namespace, overrides)
    }

    /// The stored policy, with or without patterns, that `edited` would replace.
    pub(crate) fn before_edit(stored: &Arc<Document>, edited: &Self) -> Option<Self> {
        let (root, resource) = (stored.root(), edited.resource.clone());
        let is_source = !is_leaving(root)
            && origin(root).is_none()
            && root.at(&["metadata", "uid"]) == edited.metadata("uid");
        is_source.then(|| Self { resource, policy: stored.clone(), patterns: Vec::new() })
    }

    /// The policy that takes over what this one selects in a Namespace by itself, if `edited` no longer
    /// does and has a pattern for that kind there. It waits for the generation of the edit.
    pub(crate) fn hand_over(
        &self,
        edited: &Self,
        namespace: Value<'_>,
        overrides: &[Self],
    ) -> Option<(ObjectRef, Json)> {
        let name = namespace.at(&["metadata", "name"]).text();
        let [before, after] =
            [self, edited].map(|source| source.policy.root().at(&["spec", "resourceSelectors"]));
        let is_handed_over = |selector: &Value<'_>| {
            let has_kind = |other: Value<'_>| other.get("kind") == selector.get("kind");
            ["", name].contains(&selector.get("namespace").text())
                && !after.items().any(|kept| kept == *selector)
                && edited.selectors_for(name).any(has_kind)
        };
        let (target, mut policy) =
            self.with_selectors(before.items().filter(is_handed_over), namespace, overrides)?;
        policy["metadata"]["annotations"][SOURCE_GENERATION] =
            (self.generation() + 1).to_string().into();
        Some((target, policy))
    }

    fn generation(&self) -> i64 {
        self.metadata("generation").as_int().unwrap_or(1)
    }

    fn with_selectors<'s>(
        &self,
        selectors: impl Iterator<Item = Value<'s>>,
        namespace: Value<'_>,
        overrides: &[Self],
    ) -> Option<(ObjectRef, Json)> {
        let (uid, namespace) =
            (namespace.at(&["metadata", "uid"]).text(), namespace.at(&["metadata", "name"]).text());
        let mut selectors: Vec<_> = selectors.map(Value::to_json).collect();
        // An override policy without selectors would match everything.
        selectors.first()?;
        selectors.iter_mut().for_each(|selector| selector["namespace"] = namespace.into());
        let mut spec = self.policy.root().get("spec").to_json();
        spec["resourceSelectors"] = selectors.into();
        // The source COP exists at once and overrides nothing, so waiting for it would be in vain.
        for awaited in
            spec.get_mut("dependentOverrides").and_then(Json::as_array_mut).into_iter().flatten()
        {
            let source = overrides.iter().find(|source| *awaited == source.name());
            if let Some(source) =
                source.filter(|source| source.selectors_for(namespace).next().is_some())
            {
                *awaited = name(source.name(), namespace).into();
            }
        }
        let gvk = &self.resource.gvk;
        let target = ObjectRef {
            kind: gvk.group_kind(),
            name: ObjectName::new("", &name(self.name(), namespace)),
        };
        // No label, annotation or finalizer is copied: deletion protection, for one, would strand it.
        let policy = json!({
            "apiVersion": gvk.api_version(),
            "kind": gvk.kind,
            "metadata": {
                "name": target.name.name,
                "labels": {LABEL: "true"},
                "annotations": {
                    SOURCE: self.name(),
                    NAMESPACE: namespace,
                    SOURCE_GENERATION: self.generation().to_string(),
                    NAMESPACE_UID: uid,
                },
                "ownerReferences": [{
                    "apiVersion": gvk.api_version(),
                    "kind": gvk.kind,
                    "name": self.name(),
                    "uid": self.metadata("uid").text(),
                    "controller": true,
                }],
            },
            "spec": spec,
        });
        Some((target, policy))
    }
}

#[cfg(test)]
mod tests {
    use portcullis_schema::names::is_dns_subdomain;

    use super::*;

    #[test]
    fn the_naming_scheme_never_changes() {
        assert_eq!(name("web", "test-a"), "web--test-a-f3f3eb596a");
    }

    #[test]
    fn names_are_valid_distinct_and_keep_their_place() {
        assert_ne!(name("a--b", "c"), name("a", "b--c"));
        for length in 170..=253 {
            let source = format!("{}.b", "a".repeat(length - 2));
            let [one, other] =
                ["x", "y"].map(|end| name(&source, &format!("{}{end}", "n".repeat(62))));
            assert!(one != other && is_dns_subdomain(&one), "{one}");
        }
        for rival in ["we", "wea", "web-a", "web-0", "web.a", "web0", "wec"] {
            assert_eq!(name("web", "z").as_str().cmp(rival), "web".cmp(rival), "{rival}");
        }
    }
}
