//! Holds a value against a pattern.

use portcullis_kyverno_common::wildcard;
use portcullis_value::{Budget, Exhausted, Step, Value};

use super::miss::{Cause, Miss};
use super::{Anchor, Entry, Mismatch, Node, Pattern};

/// `None` if it matches.
type Walked<'a> = Result<Option<Miss<'a>>, Exhausted>;

struct Walk<'a> {
    budget: &'a Budget,
    /// The keys of the `()` and `^()` so far, and whether each was found in any map.
    sought: Vec<(&'a Entry, bool)>,
}

impl Pattern {
    pub(crate) fn mismatch(
        &self,
        value: Value<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let mut walk = Walk { budget, sought: Vec::new() };
        let miss = walk.node(&self.0, value)?;
        Ok(miss.map(|miss| miss.conclude(walk.sought.iter().any(|(_, is_found)| !is_found))))
    }
}

fn miss(cause: Cause<'_>) -> Walked<'_> {
    Ok(Some(cause.into()))
}

impl<'a> Walk<'a> {
    fn node(&mut self, node: &'a Node, value: Value<'a>) -> Walked<'a> {
        self.budget.charge(1)?;
        match node {
            Node::Map(..) if !value.is_map() => miss(Cause::NoMap(value)),
            Node::Map(entries, anchors) => self.map(entries.split_at(*anchors), value),
            Node::List(_) if !value.is_list() => miss(Cause::NoList),
            Node::List(nodes) => match nodes.first() {
                None => miss(Cause::EmptyPattern),
                Some(scalar @ Node::Scalar(_)) => self.node(scalar, value),
                Some(map @ Node::Map(..)) => self.items(std::iter::repeat(map), value),
                Some(_) if value.items().len() < nodes.len() => {
                    miss(Cause::TooShort(value.items().len(), nodes.len()))
                }
                Some(_) => self.items(nodes.iter(), value),
            },
            Node::Scalar(scalar) => {
                for one in value.items().chain((!value.is_list()).then_some(value)) {
                    if !scalar.matches(one, self.budget)? {
                        return miss(Cause::Differs(value, scalar));
                    }
                }
                Ok(None)
            }
        }
    }

    /// A list skips if all its items do.
    fn items(&mut self, nodes: impl Iterator<Item = &'a Node>, list: Value<'a>) -> Walked<'a> {
        let (mut some_match, mut some_skip) = (false, false);
        for (index, (node, item)) in nodes.zip(list.items()).enumerate() {
            match self.node(node, item)? {
                None => some_match = true,
                Some(miss) if miss.is_skip() => some_skip = true,
                Some(miss) => return Ok(Some(miss.below(Step::Index(index)))),
            }
        }
        if some_skip && !some_match { miss(Cause::Skip { vetoes: false }) } else { Ok(None) }
    }

    fn map(&mut self, (anchors, others): (&'a [Entry], &'a [Entry]), map: Value<'a>) -> Walked<'a> {
        for entry in anchors {
            self.note(entry, map)?;
        }
        let (mut some_match, mut some_skip, mut is_vetoed) = (false, false, false);
        for entry in anchors {
            match self.entry(entry, map)? {
                None => some_match = true,
                Some(Miss { cause: Cause::Skip { vetoes }, .. }) => {
                    (some_skip, is_vetoed) = (true, is_vetoed || vetoes);
                }
                Some(_) if is_vetoed => {}
                miss => return Ok(miss),
            }
        }
        if is_vetoed || (some_skip && !some_match) {
            return miss(Cause::Skip { vetoes: false });
        }
        for entry in others {
            if let miss @ Some(_) = self.entry(entry, map)? {
                return Ok(miss);
            }
        }
        Ok(None)
    }

    fn note(&mut self, entry: &'a Entry, map: Value<'a>) -> Result<(), Exhausted> {
        if !matches!(entry.anchor, Some(Anchor::Conditional | Anchor::Existence)) {
            return Ok(());
        }
        self.budget.charge(self.sought.len())?;
        let is_found = map.find(&entry.key).is_some() || !self.fitting(entry, map)?.is_empty();
        let is_same = |it: &Entry| it.anchor == entry.anchor && it.key == entry.key;
        match self.sought.iter_mut().find(|(sought, _)| is_same(sought)) {
            Some((_, was_found)) => *was_found |= is_found,
            None => self.sought.push((entry, is_found)),
        }
        Ok(())
    }

    /// The entries that a wildcard stands for.
    fn fitting(
        &self,
        entry: &Entry,
        map: Value<'a>,
    ) -> Result<Vec<(&'a str, Value<'a>)>, Exhausted> {
        let mut fitting = Vec::new();
        for (key, value) in map.entries().take_while(|_| entry.is_wildcard) {
            self.budget.charge(1)?;
            fitting
                .extend(wildcard::matches(&entry.key, key, self.budget)?.then_some((key, value)));
        }
        Ok(fitting)
    }

    /// Kyverno takes any one of the keys that fit a wildcard, by chance. We take the one that lets least
    /// through: a condition holds if it does for one, and all else must hold for each.
    fn entry(&mut self, entry: &'a Entry, map: Value<'a>) -> Walked<'a> {
        let fitting = self.fitting(entry, map)?;
        if fitting.is_empty() {
            return self.field(entry, &entry.key, map.find(&entry.key));
        }
        let (is_condition, mut last) = (entry.anchor.is_some_and(Anchor::is_condition), None);
        for (key, value) in fitting {
            last = self.field(entry, key, Some(value))?;
            if last.is_none() == is_condition {
                break;
            }
        }
        Ok(last)
    }

    fn field(&mut self, entry: &'a Entry, key: &'a str, value: Option<Value<'a>>) -> Walked<'a> {
        self.budget.charge(1)?;
        let skip = || Cause::Skip { vetoes: true }.into();
        let found = match (entry.anchor, value) {
            (None, _) if matches!(&entry.node, Node::Scalar(scalar) if scalar.is_star()) => {
                return Ok(value.is_none_or(Value::is_null).then(|| Cause::Missing(key).into()));
            }
            (None, value) => self.node(&entry.node, value.unwrap_or_else(Value::null))?,
            (Some(Anchor::Conditional), None) => Some(skip()),
            (Some(_), None) => None,
            (Some(Anchor::Conditional | Anchor::Global), Some(value)) => {
                self.node(&entry.node, value)?.map(|_| skip())
            }
            (Some(Anchor::Negation), Some(_)) => Some(Cause::Forbidden.into()),
            (Some(Anchor::Existence), Some(value)) => self.exist(&entry.node, value)?,
            (Some(Anchor::Equality | Anchor::AddIfAbsent), Some(value)) => {
                self.node(&entry.node, value)?
            }
        };
        Ok(found.map(|miss| miss.below(Step::Key(key.into()))))
    }

    fn exist(&mut self, node: &'a Node, list: Value<'a>) -> Walked<'a> {
        if !list.is_list() {
            return miss(Cause::NoListToSearch(list));
        }
        let Node::List(wanted) = node else { return miss(Cause::BadExistencePattern) };
        'wanted: for node in wanted {
            if !matches!(node, Node::Map(..)) {
                return miss(Cause::BadExistencePattern);
            }
            for item in list.items() {
                if self.node(node, item)?.is_none() {
                    continue 'wanted;
                }
            }
            return miss(Cause::NoneExists);
        }
        Ok(None)
    }
}
