//! Policies by their selectors.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::sync::Arc;

use portcullis_admission::{IndexedObjects, NamedObject, ObjectName, ObjectsOfKind};
use portcullis_value::{Document, Value};

use super::{Key, Wanted, required};
use crate::derived::is_labelled;
use crate::ranking::{Precision, Subject, priority};

/// Two selectors can tie only if they have this in common. A derived policy ties with none that people wrote.
pub(crate) fn rank_of(policy: Value<'_>, selector: Value<'_>, is_derived: bool) -> String {
    format!("{} {:?} {is_derived}", priority(policy), Precision::of(selector))
}

/// The selectors that require values of the same keys. Each list has positions of policies, in order.
#[derive(Default)]
struct Group {
    all: Vec<usize>,
    /// For each of the keys.
    by_value: Vec<HashMap<String, Vec<usize>>>,
}

type Groups = HashMap<Vec<Key>, Group>;

#[derive(Default)]
struct Index {
    names: Vec<ObjectName>,
    /// By the kind that is selected, which is empty without selectors, and by the policy's namespace.
    groups: HashMap<String, BTreeMap<String, Groups>>,
}

impl Index {
    fn of(policies: &ObjectsOfKind) -> Self {
        let mut index = Self::default();
        for (name, policy) in policies.iter() {
            let policy = policy.root();
            let selectors = policy.at(&["spec", "resourceSelectors"]);
            for selector in selectors.items().chain((!selectors.has_items()).then(Value::null)) {
                let mut required = required(selector);
                required.insert(Key::Rank, rank_of(policy, selector, is_labelled(policy)));
                let of_kind = index.groups.entry(selector.get("kind").text().into()).or_default();
                let groups = of_kind.entry(name.namespace.clone()).or_default();
                let group = groups.entry(required.keys().cloned().collect()).or_default();
                group.by_value.resize_with(required.len(), HashMap::new);
                let lists = group.by_value.iter_mut().zip(required.into_values());
                let lists = lists.map(|(lists, value)| lists.entry(value).or_default());
                lists.chain([&mut group.all]).for_each(|list| list.push(index.names.len()));
            }
            index.names.push(name.clone());
        }
        index
    }
}

impl Group {
    /// The shortest list that has all those which agree with `wanted`.
    fn find<'w>(&self, keys: &[Key], wanted: impl Fn(&Key) -> Wanted<'w>) -> &[usize] {
        let lists = keys.iter().zip(&self.by_value).map(|(key, lists)| match wanted(key) {
            Wanted::Any => &self.all[..],
            Wanted::Absent => &[],
            Wanted::Is(value) => lists.get(value).map_or(&[][..], Vec::as_slice),
        });
        lists.min_by_key(|list| list.len()).unwrap_or(&self.all)
    }
}

/// Propagation or override policies of one kind.
#[derive(Clone)]
pub(crate) struct IndexedPolicies {
    pub(crate) objects: IndexedObjects,
    index: Arc<Index>,
}

impl From<IndexedObjects> for IndexedPolicies {
    fn from(objects: IndexedObjects) -> Self {
        Self { index: objects.index(Index::of), objects }
    }
}

/// Part of what a search finds: positions of policies, in order.
pub(crate) struct Found<'i>(&'i [usize]);

impl IndexedPolicies {
    /// Those in a namespace, or in any, that have no selector or one for a kind that may agree with `wanted`.
    pub(crate) fn search<'w>(
        &self,
        namespace: Option<&str>,
        kind: &str,
        wanted: impl Fn(&Key) -> Wanted<'w>,
    ) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        for of_kind in [kind, ""].into_iter().filter_map(|kind| self.index.groups.get(kind)) {
            let groups = match namespace {
                Some(namespace) => Vec::from_iter(of_kind.get(namespace)),
                None => Vec::from_iter(of_kind.values()),
            };
            let groups = groups.into_iter().flatten();
            found.extend(groups.map(|(keys, group)| Found(group.find(keys, &wanted))));
        }
        found
    }

    /// Those in a namespace, or in any, that may select a subject.
    pub(crate) fn near(
        &self,
        namespace: Option<&str>,
        subject: &Subject<'_>,
    ) -> Vec<Arc<Document>> {
        let found = self.search(namespace, subject.kind, |key| subject.under(key));
        self.in_order(namespace, found).map(|(_, policy)| policy.clone()).collect()
    }

    /// The policies that searches in this namespace have found, and those that are not indexed. They come in
    /// order of name, each once, and cost nothing until they are asked for.
    pub(crate) fn in_order<'s>(
        &'s self,
        namespace: Option<&'s str>,
        found: Vec<Found<'s>>,
    ) -> impl Iterator<Item = NamedObject<'s>> {
        let first = |list: &'s [usize]| list.first().copied().map(Reverse);
        let mut lists = Vec::from_iter(found.into_iter().map(|Found(list)| list));
        let numbered = lists.iter().enumerate();
        let mut heads: BinaryHeap<_> =
            numbered.filter_map(|(number, list)| Some((first(list)?, number))).collect();
        let mut last = None;
        let positions = std::iter::from_fn(move || {
            let (Reverse(position), number) = heads.pop()?;
            lists[number] = &lists[number][1..];
            heads.extend(first(lists[number]).map(|head| (head, number)));
            Some(position)
        });
        let mut indexed = positions
            .filter(move |position| last.replace(*position) != Some(*position))
            .filter_map(|position| self.objects.unchanged(&self.index.names[position]))
            .peekable();
        let is_here =
            move |(name, _): &NamedObject<'_>| namespace.is_none_or(|it| it == name.namespace);
        let mut changed = self.objects.changed().filter(is_here).peekable();
        std::iter::from_fn(move || {
            let is_earlier =
                |(name, _): &NamedObject<'_>| indexed.peek().is_none_or(|it| *name < it.0);
            changed.next_if(is_earlier).or_else(|| indexed.next())
        })
    }
}
