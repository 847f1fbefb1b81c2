//! Warns of two propagation policies between which only the names decide.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Context, Findings, Listing, Query};
use portcullis_re2::{Pattern, common_dns_label};
use portcullis_schema::Scope;
use portcullis_value::{Document, Field, Value, quote};

use crate::derived::{is_labelled, is_leaving, origin};
use crate::index::{IndexedPolicies, Key, Wanted, rank_of, required};
use crate::kinds;
use crate::patterns::is_pattern;
use crate::ranking::{Precision, priority, requirements, selectors};

/// Advice must never cost a request its verdict, so the search stops at the first of these limits.
const MAX_WARNINGS: usize = 3;
const MAX_EFFORT: usize = 200_000;
const EFFORT_OF_TWO_PATTERNS: usize = 2_000;

pub(crate) fn advise(
    context: &Context<'_>,
    scope: Scope,
    patterns_are_live: bool,
    findings: &mut Findings,
) {
    let (request, policy) = (&context.request, context.request.object);
    if origin(policy).is_some() {
        return;
    }
    let namespace = (scope == Scope::Namespaced).then(|| request.namespace.to_owned());
    let listing = Listing { namespace, ..kinds::written(&kinds::propagation(scope)) };
    let indexed = context.indexed(&Query::CachedList(listing.clone())).map(IndexedPolicies::from);
    let listed = if indexed.is_none() { context.list_cached(&listing) } else { Vec::new() };
    let home = listing.namespace.as_deref().unwrap_or("");
    let rivals = indexed.iter().flat_map(|all| rivals(all, home, policy)).chain(&listed);
    let mut search = Search::new(policy, patterns_are_live);
    let others = rivals.map(|rival| (rival.root().at(&["metadata", "name"]).text(), rival.root()));
    let ties = others.filter(|(name, _)| *name != request.name).map_while(|(name, rival)| {
        search.spend(0)?;
        Some(search.tie(rival).filter(|_| !is_leaving(rival)).map(|tie| (name, tie)))
    });
    for (rival, (selector, namespace)) in ties.flatten().take(MAX_WARNINGS) {
        let example = if namespace.is_empty() {
            "any namespace".into()
        } else {
            format!("namespace {}", quote(&namespace))
        };
        findings.advise(
            &selector,
            format_args!(
                "{} {} can select the same resource at the same rank, for example in {example}, so only the \
                 names decide and {} wins; give one a higher spec.priority",
                request.kind,
                quote(rival),
                quote(rival.min(request.name))
            ),
        );
    }
}

/// The written policies in a namespace that may tie with one, in order of name.
pub(crate) fn rivals<'p>(
    all: &'p IndexedPolicies,
    namespace: &'p str,
    policy: Value<'_>,
) -> impl Iterator<Item = &'p Arc<Document>> + use<'p> {
    let mut seen = HashSet::new();
    let searches = selectors(policy).filter_map(|selector| {
        let (kind, mut required) = (selector.get("kind").text(), required(selector));
        required.insert(Key::Rank, rank_of(policy, selector, false));
        let wanted = |key: &Key| required.get(key).map_or(Wanted::Any, |value| Wanted::Is(value));
        seen.insert((kind, required.clone())).then(|| all.search(Some(namespace), kind, wanted))
    });
    let found = all.in_order(Some(namespace), searches.flatten().collect());
    found.map(|(_, rival)| rival).filter(|rival| !is_labelled(rival.root()))
}

#[cfg(test)]
pub(crate) fn can_tie(policy: Value<'_>, rival: Value<'_>) -> bool {
    Search::new(policy, false).tie(rival).is_some()
}

/// What two selectors must have in common to tie, the most telling first.
const TARGET: [&str; 3] = ["name", "kind", "apiVersion"];

/// One of the policy's own selectors, read once for all its rivals.
struct Selector<'a> {
    field: Field<'a>,
    target: [&'a str; 3],
}

impl<'a> Selector<'a> {
    fn read(field: Field<'a>) -> Self {
        Self { target: TARGET.map(|key| field.get(key).text()), field }
    }
}

struct Search<'a> {
    priority: i64,
    selectors: Rc<[Selector<'a>]>,
    effort_left: usize,
    patterns_are_live: bool,
}

impl<'a> Search<'a> {
    fn new(policy: Value<'a>, patterns_are_live: bool) -> Self {
        let selectors = Field::root(policy).at(&["spec", "resourceSelectors"]);
        let selectors = selectors.items().map(Selector::read).collect();
        Self { priority: priority(policy), selectors, effort_left: MAX_EFFORT, patterns_are_live }
    }

    fn spend(&mut self, effort: usize) -> Option<()> {
        self.effort_left = self.effort_left.saturating_sub(effort);
        (self.effort_left > 0).then_some(())
    }

    /// One of the policy's selectors that ties with one of `rival`, and a namespace in which they do.
    fn tie(&mut self, rival: Value<'_>) -> Option<(Field<'a>, String)> {
        let own = (priority(rival) == self.priority).then(|| self.selectors.clone())?;
        for Selector { field: selector, target } in own.iter() {
            self.spend(1)?;
            for other in rival.at(&["spec", "resourceSelectors"]).items() {
                self.spend(1)?;
                if TARGET.iter().zip(target).all(|(key, value)| other.get(key).text() == *value)
                    && Precision::of(other) == Precision::of(**selector)
                    && (Precision::of(other) != Precision::Labels
                        || self.share_labels(**selector, other)?)
                    && let Some(namespace) = self.common_namespace(
                        selector.get("namespace").text(),
                        other.get("namespace").text(),
                    )
                {
                    return Some((selector.clone(), namespace));
                }
            }
        }
        None
    }

    /// Each key is on its own: it can be absent, one of the values named, or some other value.
    fn share_labels(&mut self, a: Value<'_>, b: Value<'_>) -> Option<bool> {
        let all: Vec<_> = [a, b]
            .into_iter()
            .flat_map(|selector| requirements(selector.get("labelSelector")))
            .collect();
        let size: usize = all.iter().map(|requirement| 1 + requirement.values.len()).sum();
        self.spend(size.saturating_mul(size))?;
        Some(all.iter().all(|requirement| {
            let on_key = all.iter().filter(|other| other.key == requirement.key);
            let named = on_key.clone().flat_map(|other| &other.values).map(|value| Some(*value));
            named
                .chain([None, Some("no valid value")])
                .any(|label| on_key.clone().all(|r| r.accepts(label)))
        }))
    }

    /// Empty if both take every namespace.
    fn common_namespace(&mut self, a: &str, b: &str) -> Option<String> {
        if !is_pattern(a) && !is_pattern(b) {
            return (a.is_empty() || b.is_empty() || a == b).then(|| a.max(b).to_owned());
        }
        self.spend(EFFORT_OF_TWO_PATTERNS).filter(|()| self.patterns_are_live)?;
        let [a, b] =
            [a, b].map(|text| Pattern::parse(if text.is_empty() { ".*" } else { text }).ok());
        common_dns_label(&a?, &b?).ok()?
    }
}
