//! The stored workloads that the edit of a policy may bear on.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_admission::{Abort, Context, Finding, Findings, Listing};
use portcullis_schema::names::is_dns_label;
use portcullis_schema::{GroupKind, Gvk, Resource, Scope};
use portcullis_value::Value;

use super::in_force::brings_dependencies;
use super::policies::Policies;
use super::targets::DEPENDENCIES;
use crate::index::Listed;
use crate::ranking::selectors;

/// With more, one list of all namespaces is cheaper.
const MAX_NAMESPACES: usize = 8;

/// Kinds, each with its namespaces. An empty one stands for all.
#[derive(Default)]
pub(super) struct Reach<'p>(pub(super) BTreeMap<(&'p str, &'p str), BTreeSet<&'p str>>);

impl<'p> Reach<'p> {
    pub(super) fn add_selected(&mut self, policy: Value<'p>) {
        for selector in selectors(policy) {
            let text = |key| selector.get(key).text();
            let namespace = Some(text("namespace")).filter(|name| is_dns_label(name));
            self.0
                .entry((text("apiVersion"), text("kind")))
                .or_default()
                .insert(namespace.unwrap_or(""));
        }
    }

    pub(super) fn add(&mut self, policy: Value<'p>, all: &Policies<'_>) {
        self.add_selected(policy);
        for kind in DEPENDENCIES
            .into_iter()
            .filter(|kind| brings_dependencies(policy) && all.may_override(kind))
        {
            self.0.entry(("v1", kind)).or_default().insert("");
        }
    }

    /// `None` if one list of all is needed, or cheaper.
    pub(super) fn namespaces(&self) -> Option<BTreeSet<&'p str>> {
        let all = BTreeSet::from_iter(self.0.values().flatten().copied());
        let is_narrow = !all.contains("") && (1..=MAX_NAMESPACES).contains(&all.len());
        is_narrow.then_some(all)
    }

    /// The stored objects, with the names of their kinds. Those of a kind that no rule is about count only
    /// where they are at hand.
    pub(super) fn read(
        &self,
        context: &Context<'_>,
        own_namespace: Option<&str>,
        findings: &mut Findings,
    ) -> Result<Vec<(String, Listed)>, Abort> {
        let mut kinds = BTreeMap::<GroupKind, (&Resource, BTreeSet<&str>)>::new();
        for ((api_version, kind), namespaces) in &self.0 {
            let served =
                Gvk::parse(api_version, kind).and_then(|gvk| context.discovery()?.find(&gvk));
            if let Some(resource) =
                served.filter(|r| r.scope == Scope::Namespaced || own_namespace.is_none())
            {
                kinds
                    .entry(resource.gvk.group_kind())
                    .or_insert((resource, BTreeSet::new()))
                    .1
                    .extend(namespaces);
            }
        }
        let mut lists = Vec::new();
        for (resource, namespaces) in kinds.into_values() {
            let is_narrow = resource.scope == Scope::Namespaced
                && !namespaces.contains("")
                && namespaces.len() <= MAX_NAMESPACES;
            let namespaces = match own_namespace {
                None if is_narrow => namespaces.into_iter().map(Some).collect(),
                own => vec![own],
            };
            let may_list = context.may_list(resource);
            if !may_list && context.is_judged(Some(resource)) {
                findings.notice(Finding::new(format_args!(
                    "stored objects of kind {} are not read, so each is judged at its next write, and by the audit",
                    resource.gvk.kind
                )));
                continue;
            }
            // All are asked for before one fails, so that they are fetched together.
            lists.extend(namespaces.into_iter().map(|namespace| {
                let listing =
                    Listing { namespace: namespace.map(String::from), ..Listing::of(resource) };
                let listed = match may_list {
                    true => Listed::now(context, listing)?,
                    false => Listed::cached(context, listing),
                };
                Ok((resource.gvk.kind.clone(), listed))
            }));
        }
        lists.into_iter().collect()
    }
}
