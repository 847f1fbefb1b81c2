//! Adds up a tally. Nothing passes unless something was judged and nothing is missing.

use std::collections::{BTreeMap, BTreeSet};

use portcullis_provider::Control;

use super::expected::{Census, Expected};
use super::tally::{Cell, Judged, Listed, Said};
use super::{Compliance, Item, Row, Standing, Tally, Totals, Workload};
use crate::Unread;

/// Owner references can form a ring.
const MAX_DEPTH: usize = 4;

impl Totals {
    fn count(&mut self, result: Standing) {
        *match result {
            Standing::NoEvidence => &mut self.not_matched,
            Standing::Passed => &mut self.passed,
            Standing::Excepted => &mut self.excepted,
            Standing::Incomplete => &mut self.no_verdict,
            Standing::Failed => &mut self.failed,
        } += 1;
    }
}

impl Row {
    fn count(&mut self, result: Standing) {
        self.workloads.count(result);
        self.result = self.result.max(result);
    }

    /// Until it is judged, each workload that is expected counts as not matched.
    fn count_judged(&mut self, result: Standing, was_expected: bool) {
        self.workloads.not_matched -= usize::from(was_expected);
        self.count(result);
    }
}

fn name_of(control: &Control) -> String {
    format!("{}: {}", control.standard, control.id)
}

/// So that 5.2.10 follows 5.2.9.
fn by_number(name: &str) -> Vec<(Option<u64>, String)> {
    name.split(['.', ' ']).map(|part| (part.parse().ok(), part.to_owned())).collect()
}

fn item(workload: &Workload, rule: &str, cell: Cell) -> Item {
    let message = |Said { object, message, .. }: Said| match *object == *workload {
        true => message,
        false => format!("{} {}: {message}", object.kind, object.name),
    };
    Item {
        workload: workload.clone(),
        rule: rule.to_owned(),
        result: cell.result,
        messages: cell.said.into_iter().map(message).collect(),
        abridged: cell.is_abridged,
        exceptions: cell.grants,
    }
}

impl Tally {
    fn by_workload(&mut self) -> BTreeMap<Workload, Judged> {
        let mut merged = BTreeMap::<_, Judged>::new();
        for (workload, Judged { kinds, cells }) in std::mem::take(&mut self.workloads) {
            let chain = std::iter::successors(Some(&workload), |one| self.controllers.get(*one));
            let top = chain.take(MAX_DEPTH).last().unwrap_or(&workload);
            let of_top = merged.entry(top.clone()).or_default();
            of_top.kinds.extend(kinds);
            cells
                .into_iter()
                .for_each(|(rule, cell)| of_top.cells.entry(rule).or_default().absorb(cell));
        }
        merged
    }

    /// `unread` kinds bear on the rules that are for them, and other `gaps` on all.
    pub fn finish(mut self, unread: &[Unread], gaps: Vec<String>) -> Compliance {
        let workloads = self.by_workload();
        let Self { mut report, mut rules, .. } = self;
        let doubt = |is_short| if is_short { Standing::Incomplete } else { Standing::NoEvidence };
        let left_out: BTreeSet<_> = report.left_out.iter().map(|one| one.rule.clone()).collect();
        let (mut controls, mut namespaces) =
            (BTreeMap::<_, (Row, Expected)>::new(), BTreeMap::new());
        let (mut census, mut expected_by_any) = (Census::default(), Expected::default());
        workloads
            .iter()
            .for_each(|(workload, judged)| census.add(&workload.namespace, &judged.kinds));
        for (name, listed) in &mut rules {
            listed.row.workloads.not_matched = listed.expected.count(&census);
            expected_by_any.absorb(&listed.expected);
            // Which kinds a silent group has is not known.
            let lacks = |one: &Unread| {
                one.resource.starts_with("*.") || listed.resources.contains(&one.resource)
            };
            let is_short =
                !gaps.is_empty() || left_out.contains(&**name) || unread.iter().any(lacks);
            (listed.row.name, listed.row.result) = (name.to_string(), doubt(is_short));
            for control in &listed.controls {
                let name = name_of(control);
                if listed.row.controls.contains(&name) {
                    continue;
                }
                let (row, expected) = controls.entry(name.clone()).or_default();
                expected.absorb(&listed.expected);
                (row.name, row.result) = (name.clone(), row.result.max(listed.row.result));
                if row.title.is_empty() {
                    row.title.clone_from(&control.title);
                }
                row.rules.push(listed.row.name.clone());
                listed.row.controls.push(name);
            }
        }
        for (row, expected) in controls.values_mut() {
            row.workloads.not_matched = expected.count(&census);
        }
        for (workload, Judged { kinds, cells }) in workloads {
            let is_in = |expected: &Expected| expected.has(&workload.namespace, &kinds);
            let unmatched = is_in(&expected_by_any).then_some(Standing::NoEvidence);
            let Some(worst) = cells.values().map(|cell| cell.result).max().or(unmatched) else {
                continue;
            };
            report.workloads.count(worst);
            let result = doubt(!unread.is_empty() || !gaps.is_empty());
            let blank = || Row { name: workload.namespace.clone(), result, ..Row::default() };
            namespaces.entry(workload.namespace.clone()).or_insert_with(blank).count(worst);
            let mut by_control = BTreeMap::<String, Standing>::new();
            for (rule, cell) in cells {
                let Listed { row, expected, .. } = rules.entry(rule.clone()).or_default();
                row.count_judged(cell.result, is_in(expected));
                for control in &row.controls {
                    let worst = by_control.entry(control.clone()).or_default();
                    *worst = cell.result.max(*worst);
                }
                if cell.result > Standing::Passed {
                    report.items.push(item(&workload, &rule, cell));
                }
            }
            for (control, worst) in by_control {
                let (row, expected) = controls.entry(control).or_default();
                row.count_judged(worst, is_in(expected));
            }
        }
        rules.retain(|_, listed| !listed.is_guard || listed.row.workloads != Totals::default());
        report.rules = rules.into_values().map(|listed| listed.row).collect();
        report.controls = controls.into_values().map(|(row, _)| row).collect();
        report.controls.sort_by_cached_key(|row| by_number(&row.name));
        report.namespaces = namespaces.into_values().collect();
        report.gaps = gaps.into_iter().chain(unread.iter().map(Unread::to_string)).collect();
        report
    }
}
