//! Counts the workloads that rules are for by kind, without a look at each pair of a rule and a workload.

use std::collections::{BTreeMap, BTreeSet};

/// Kinds, by the numbers that a tally gives them.
pub(super) type Kinds = BTreeSet<usize>;

/// By namespace, the kinds that a rule, or any of several, is for. The empty one stands for everywhere.
#[derive(Default)]
pub(super) struct Expected(BTreeMap<String, Kinds>);

/// How many workloads have objects of which kinds, by namespace in the same way.
#[derive(Default)]
pub(super) struct Census(BTreeMap<String, BTreeMap<Kinds, usize>>);

impl Census {
    pub(super) fn add(&mut self, namespace: &str, kinds: &Kinds) {
        for place in BTreeSet::from(["", namespace]) {
            *self.0.entry(place.into()).or_default().entry(kinds.clone()).or_default() += 1;
        }
    }
}

impl Expected {
    pub(super) fn add(&mut self, confinement: Option<&str>, kind: usize) {
        self.0.entry(confinement.unwrap_or("").into()).or_default().insert(kind);
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        for (place, kinds) in &other.0 {
            self.0.entry(place.clone()).or_default().extend(kinds);
        }
    }

    /// Whether a workload with objects of these kinds is among them.
    pub(super) fn has(&self, namespace: &str, kinds: &Kinds) -> bool {
        let mut own = ["", namespace].into_iter().filter_map(|place| self.0.get(place));
        own.any(|own| !own.is_disjoint(kinds))
    }

    /// How many workloads it [has](Self::has).
    pub(super) fn count(&self, census: &Census) -> usize {
        let count_in = |(place, own): (&String, &Kinds)| -> usize {
            let is_counted = |kinds| !place.is_empty() && self.has("", kinds);
            let there = census.0.get(place).into_iter().flatten();
            let there = there.filter(|(kinds, _)| !own.is_disjoint(kinds) && !is_counted(kinds));
            there.map(|(_, count)| count).sum()
        };
        self.0.iter().map(count_in).sum()
    }
}

#[test]
fn the_count_is_that_of_asking_for_each_workload() {
    const PLACES: [Option<&str>; 3] = [None, Some("shop"), Some("bank")];
    let is_set = |bits: usize| move |bit: &usize| bits >> bit & 1 == 1;
    let workloads = ["", "shop", "bank", "post"].into_iter().flat_map(|namespace| {
        (1..8).map(move |bits| (namespace, Kinds::from_iter((0..3).filter(is_set(bits)))))
    });
    let mut census = Census::default();
    workloads.clone().for_each(|(namespace, kinds)| census.add(namespace, &kinds));
    for bits in 0..512 {
        let rules = (0..9).filter(is_set(bits)).map(|bit| (PLACES[bit / 3], bit % 3));
        let mut expected = Expected::default();
        rules.clone().for_each(|(confinement, kind)| expected.add(confinement, kind));
        let plainly = workloads.clone().filter(|(namespace, kinds)| {
            let is_for = |(confinement, kind): (Option<&str>, usize)| {
                confinement.is_none_or(|own| own == *namespace) && kinds.contains(&kind)
            };
            let is_expected = rules.clone().any(is_for);
            assert_eq!(expected.has(namespace, kinds), is_expected);
            is_expected
        });
        assert_eq!(expected.count(&census), plainly.count(), "{bits:09b}");
    }
}
