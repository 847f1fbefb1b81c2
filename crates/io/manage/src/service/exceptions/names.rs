//! The names that the API server generates and that controllers derive, as RE2 patterns.

use std::collections::BTreeSet;

/// The alphabet of Kubernetes' random suffixes and hashes.
const RANDOM: &str = "[bcdfghjklmnpqrstvwxz2456789]";
const DIGIT: &str = "[0-9]";
const RANDOM_LENGTH: usize = 5;
/// A `generateName` is cut to this length.
const MAX_PREFIX_LENGTH: usize = 58;
/// An indexed Job has at most 100,000 Pods at once.
const MAX_INDEX_DIGITS: usize = 5;
/// A CronJob names a Job after the minutes since the epoch.
pub(super) const SCHEDULE_DIGITS: usize = 8;

/// Characters of one class, in a row.
#[derive(Clone)]
struct Run {
    class: String,
    min: usize,
    max: usize,
}

/// One form that a name can have.
#[derive(Clone, Default)]
struct Shape(Vec<Run>);

impl Shape {
    fn then(mut self, class: &str, min: usize, max: usize) -> Self {
        self.0.push(Run { class: class.into(), min, max });
        self
    }

    fn text(self, text: &str) -> Self {
        text.chars().fold(self, |shape, letter| match letter {
            '-' | 'a'..='z' | 'A'..='Z' | '0'..='9' => shape.then(&letter.to_string(), 1, 1),
            '.' => shape.then(r"\.", 1, 1),
            _ => shape.then(&format!(r"\x{{{:x}}}", u32::from(letter)), 1, 1),
        })
    }

    fn longest(&self) -> usize {
        self.0.iter().map(|run| run.max).sum()
    }

    /// What is left of it. Where the cut falls depends on the length of each run.
    fn cut(mut self, limit: usize) -> Vec<Self> {
        if self.longest() <= limit {
            return vec![self];
        }
        if let Some(index) = self.0.iter().position(|run| run.min < run.max) {
            let of_length = |length| {
                let mut fixed = self.clone();
                (fixed.0[index].min, fixed.0[index].max) = (length, length);
                fixed.cut(limit)
            };
            return (self.0[index].min..=self.0[index].max).flat_map(of_length).collect();
        }
        let mut room = limit;
        self.0.retain_mut(|run| {
            run.max = run.max.min(room);
            run.min = run.max;
            room -= run.max;
            run.max > 0
        });
        vec![self]
    }

    /// The names that it gives as a `generateName`.
    fn generated(self) -> Vec<Self> {
        let prefixes = self.cut(MAX_PREFIX_LENGTH).into_iter();
        prefixes.map(|prefix| prefix.then(RANDOM, RANDOM_LENGTH, RANDOM_LENGTH)).collect()
    }

    /// The `generateName` of an indexed Job's Pods. The Job's name is cut, so that the index is not.
    fn indexed(self) -> Vec<Self> {
        let room = |digits| MAX_PREFIX_LENGTH - "--".len() - digits;
        let with_index = |name: Self, min, max| name.text("-").then(DIGIT, min, max).text("-");
        if self.longest() <= room(MAX_INDEX_DIGITS) {
            return vec![with_index(self, 1, MAX_INDEX_DIGITS)];
        }
        let of_length = |digits| {
            let names = self.clone().cut(room(digits)).into_iter();
            names.map(move |name| with_index(name, digits, digits))
        };
        (1..=MAX_INDEX_DIGITS).flat_map(of_length).collect()
    }

    fn pattern(&self) -> String {
        let written = self.0.iter().map(|Run { class, min, max }| match (min, max) {
            (1, 1) => class.clone(),
            _ if min == max => format!("{class}{{{min}}}"),
            _ => format!("{class}{{{min},{max}}}"),
        });
        written.collect()
    }
}

/// The names that the objects of one kind can have.
pub(super) struct Names(Vec<Shape>);

impl Names {
    pub(super) fn exact(name: &str) -> Self {
        Self(vec![Shape::default().text(name)])
    }

    pub(super) fn generated(prefix: &str) -> Self {
        Self(Shape::default().text(prefix).generated())
    }

    /// Those of what the controller of `kind` makes, if these are the names of its own objects.
    pub(super) fn made_by(&self, kind: &str, is_indexed: bool) -> Self {
        let made = self.0.iter().cloned().flat_map(|name| match kind {
            "Deployment" => vec![name.text("-").then(RANDOM, 5, 10)],
            "CronJob" => vec![name.text("-").then(DIGIT, SCHEDULE_DIGITS, SCHEDULE_DIGITS)],
            "StatefulSet" => vec![name.text("-").then(DIGIT, 1, 10)],
            "Job" if is_indexed => name.indexed().into_iter().flat_map(Shape::generated).collect(),
            _ => name.text("-").generated(),
        });
        Self(made.collect())
    }

    pub(super) fn patterns(&self) -> Vec<String> {
        BTreeSet::from_iter(self.0.iter().map(Shape::pattern)).into_iter().collect()
    }
}

/// Whether the API server made `name` of `prefix`, or has yet to. A sender may give both.
pub(super) fn is_generated(name: &str, prefix: &str) -> bool {
    let kept = &prefix[..prefix.floor_char_boundary(MAX_PREFIX_LENGTH)];
    let has_suffix = name.strip_prefix(kept).is_some_and(|rest| rest.len() == RANDOM_LENGTH);
    !prefix.is_empty() && (name.is_empty() || has_suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short(names: &Names) -> Vec<String> {
        names.patterns().iter().map(|pattern| pattern.replace(RANDOM, "R")).collect()
    }

    #[test]
    fn a_long_name_is_cut_where_kubernetes_cuts_it() {
        let name = "a".repeat(50);
        let pods = Names::exact(&name).made_by("Deployment", false).made_by("ReplicaSet", false);
        let ends = ["-R{5}-R{5}", "-R{6}-R{5}", "-R{7}R{5}"];
        assert_eq!(short(&pods), ends.map(|end| format!("{name}{end}")));
        assert_eq!(short(&Names::generated(&"a".repeat(60))), ["a".repeat(58) + "R{5}"]);
    }

    #[test]
    fn an_index_is_never_cut() {
        let pods = |name: &str| short(&Names::exact(name).made_by("Job", true));
        assert_eq!(pods("a.b"), [r"a\.b-[0-9]{1,5}-R{5}"]);
        assert!(pods(&"a".repeat(60)).contains(&("a".repeat(54) + "-[0-9]{2}-R{5}")));
    }
}
