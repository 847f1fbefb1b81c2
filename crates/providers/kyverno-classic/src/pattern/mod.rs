//! Patterns: what an object has to look like.

mod anchor;
mod miss;
mod scalar;
mod walk;

use portcullis_admission::{Findings, Pointing};
use portcullis_kyverno_common::wildcard::has_wildcard;
use portcullis_value::{Field, Value, View};

pub(crate) use anchor::Anchor;
pub(crate) use miss::Mismatch;
use scalar::Scalar;
pub(crate) use scalar::{Term, split_sign};

#[derive(Debug)]
pub(crate) struct Pattern(Node);

#[derive(Debug)]
enum Node {
    Scalar(Scalar),
    List(Box<[Node]>),
    /// The entries in the order in which they are tried. The first so many decide together whether the
    /// others count.
    Map(Box<[Entry]>, usize),
}

#[derive(Debug)]
struct Entry {
    anchor: Option<Anchor>,
    key: Box<str>,
    is_wildcard: bool,
    node: Node,
}

/// Only the keys of labels and annotations may be wildcards.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Elsewhere,
    Metadata,
    Labels,
}

impl Pattern {
    pub(crate) fn compile(pattern: Value<'_>) -> Self {
        Self(Node::compile(pattern, Place::Elsewhere))
    }

    /// Reports the anchors that cannot be used in a validation.
    pub(crate) fn check(pattern: &Field<'_>, findings: &mut Findings) {
        pattern.items().for_each(|item| Self::check(&item, findings));
        for (key, value) in pattern.entries() {
            match Anchor::parse(key) {
                Some((Anchor::AddIfAbsent, _)) => {
                    findings.refuse_at(value.path(), Pointing::Key, "+() is only for mutations");
                }
                Some((Anchor::Existence, _)) if !value.has_items() => {
                    findings.refuse(&value, "^() needs a list with at least one item");
                }
                _ => Self::check(&value, findings),
            }
        }
    }
}

impl Node {
    fn compile(pattern: Value<'_>, place: Place) -> Self {
        match pattern.view() {
            View::List => {
                Self::List(pattern.items().map(|it| Self::compile(it, Place::Elsewhere)).collect())
            }
            View::Map => {
                let (mut anchors, mut nested, mut plain) = (Vec::new(), Vec::new(), Vec::new());
                for entry in pattern.entries().map(|(key, it)| Entry::compile(key, it, place)) {
                    match entry.anchor {
                        None if !entry.node.has_anchors() => plain.push(entry),
                        None | Some(Anchor::Global) => nested.push(entry),
                        Some(_) => anchors.push(entry),
                    }
                }
                let count = anchors.len();
                Self::Map(
                    anchors.into_iter().chain(nested.into_iter().rev()).chain(plain).collect(),
                    count,
                )
            }
            _ => Self::Scalar(Scalar::compile(pattern)),
        }
    }

    fn has_anchors(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::List(items) => items.iter().any(Self::has_anchors),
            // Those with anchors come first.
            Self::Map(entries, _) => {
                entries.first().is_some_and(|it| it.anchor.is_some() || it.node.has_anchors())
            }
        }
    }
}

impl Entry {
    fn compile(written: &str, pattern: Value<'_>, place: Place) -> Self {
        let parsed = Anchor::parse(written).filter(|(anchor, _)| *anchor != Anchor::AddIfAbsent);
        let key = parsed.map_or(written, |(_, key)| key);
        let below = match key {
            "labels" | "annotations" if place == Place::Metadata => Place::Labels,
            "metadata" => Place::Metadata,
            _ => Place::Elsewhere,
        };
        Self {
            anchor: parsed.map(|(anchor, _)| anchor),
            key: key.into(),
            is_wildcard: place == Place::Labels && has_wildcard(key),
            node: Node::compile(pattern, below),
        }
    }
}
