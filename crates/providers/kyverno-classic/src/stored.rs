//! Stored objects that a rule names by their kind: parameters, the sources of clones, and targets.

use std::sync::Arc;

use portcullis_admission::LabelSelector;
use portcullis_kyverno_common::lookups::Failure;
use portcullis_kyverno_common::wildcard::{self, has_wildcard};
use portcullis_schema::{Discovery, Gvk, Resource, Scope as ResourceScope, version_rank};
use portcullis_value::{Document, Value, quote};

use crate::fault::Fault;
use crate::variables::Scope;

pub(crate) struct Wanted<'w> {
    pub(crate) gvk: &'w Gvk,
    /// A wildcard. Empty for any.
    pub(crate) namespace: &'w str,
    /// The same.
    pub(crate) name: &'w str,
    pub(crate) selector: &'w LabelSelector,
}

/// The kind of this name, for a rule that leaves `apiVersion` out. The core group comes first.
pub(crate) fn by_name<'d>(kind: &str, discovery: &'d Discovery) -> Option<&'d Arc<Resource>> {
    let named = discovery.resources().filter(|resource| resource.gvk.kind == kind);
    named.min_by_key(|resource| (&resource.gvk.group, version_rank(&resource.gvk.version)))
}

pub(crate) fn gvk_of(api_version: &str, kind: &str, scope: &Scope<'_>) -> Result<Gvk, Fault> {
    let gvk = match api_version {
        "" => scope.context.discovery().and_then(|known| Some(by_name(kind, known)?.gvk.clone())),
        _ => Gvk::parse(api_version, kind),
    };
    gvk.ok_or_else(|| {
        Fault::error(format_args!(
            "no matches for kind {} in version {}",
            quote(kind),
            quote(api_version)
        ))
    })
}

/// `None` if the kind is not known.
pub(crate) fn scope_of(gvk: &Gvk, scope: &Scope<'_>) -> Result<Option<ResourceScope>, Fault> {
    Ok(scope.context.resource(gvk)?.map(|resource| resource.scope))
}

/// A selector whose variables have their values.
pub(crate) fn selector(value: Value<'_>) -> Result<LabelSelector, Fault> {
    LabelSelector::read(value).ok_or_else(|| Fault::error("the selector is not valid"))
}

impl Wanted<'_> {
    pub(crate) fn find(&self, scope: &Scope<'_>) -> Result<Vec<Arc<Document>>, Fault> {
        let (context, lookups, api_version) =
            (scope.context, &scope.environment.lookups, self.gvk.api_version());
        let plural = lookups.plural(context, &api_version, &self.gvk.kind)?;
        let is_clustered = scope_of(self.gvk, scope)? == Some(ResourceScope::Cluster);
        let pattern = if is_clustered { "" } else { self.namespace };
        let namespace = if has_wildcard(pattern) { "" } else { pattern };
        if !self.name.is_empty()
            && !has_wildcard(self.name)
            && (is_clustered || !namespace.is_empty())
        {
            return match lookups.get(context, &api_version, &plural, namespace, self.name) {
                Ok(object) => {
                    Ok(Vec::from_iter(self.selector.selects(object.root()).then_some(object)))
                }
                Err(Failure::Error(error)) if error.ends_with(" not found") => Ok(Vec::new()),
                Err(failure) => Err(failure.into()),
            };
        }
        let (list, mut found) =
            (lookups.list(context, &api_version, &plural, namespace, &[])?, Vec::new());
        for object in list.root().get("items").items() {
            let fits = |pattern: &str, key| match pattern {
                "" => Ok(true),
                _ => {
                    wildcard::matches(pattern, object.at(&["metadata", key]).text(), context.budget)
                }
            };
            context.budget.charge(4)?;
            if fits(pattern, "namespace")?
                && fits(self.name, "name")?
                && self.selector.selects(object)
            {
                let object = Document::from(object);
                context.budget.allocate(object.size())?;
                found.push(object.into());
            }
        }
        Ok(found)
    }
}

/// The kind that a part of a rule names, unless variables choose it. See [`Uses::kinds`](crate::reader::Uses).
pub(crate) fn written_kind(api_version: &str, kind: &str) -> Option<Gvk> {
    if api_version.contains("{{") || kind.contains("{{") {
        return None;
    }
    Some(Gvk::parse(api_version, kind).unwrap_or_else(|| Gvk::new("", "", kind)))
}

/// Those of some written kinds that are served.
pub(crate) fn served(kinds: &[Gvk], discovery: &Discovery) -> Vec<Resource> {
    let find = |gvk: &Gvk| match gvk.version.as_str() {
        "" => by_name(&gvk.kind, discovery),
        _ => discovery.find(gvk),
    };
    kinds.iter().filter_map(find).map(|resource| (**resource).clone()).collect()
}
