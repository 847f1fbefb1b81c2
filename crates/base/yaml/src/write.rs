//! The layout of lists and maps.

use std::borrow::Cow;

use portcullis_value::Budget;

use crate::Error;
use crate::scalar::Writer;

/// A longer key is written after a `?`.
const MAX_SIMPLE_KEY: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum NodePosition {
    Root,
    /// After a `-`, or the `:` of a long key: a collection starts on the same line.
    Item,
    /// After a key and its `:`.
    Value,
}

/// One level of a tree of `T`s.
pub enum Node<'a, T> {
    /// A number, a boolean or null, as it is written.
    Word(String),
    Text(Cow<'a, str>),
    List(Vec<T>),
    /// In any order.
    Map(Vec<(Cow<'a, str>, T)>),
}

/// Writes a tree, which `open` shows a level at a time.
pub fn write<'a, T, E: From<Error>>(
    root: T,
    open: &impl Fn(T) -> Result<Node<'a, T>, E>,
    budget: &Budget,
) -> Result<String, E> {
    let mut out = Writer::new(budget);
    write_node(&mut out, root, open, NodePosition::Root, 0)?;
    Ok(out.finish()?)
}

/// `indent` is that of the collection around the value.
fn write_node<'a, T, E: From<Error>>(
    out: &mut Writer<'_>,
    value: T,
    open: &impl Fn(T) -> Result<Node<'a, T>, E>,
    place: NodePosition,
    indent: usize,
) -> Result<(), E> {
    let inner = if place == NodePosition::Root { 0 } else { indent + 2 };
    let start_child = |out: &mut Writer<'_>, index, indent| match (index, place) {
        (0, NodePosition::Root | NodePosition::Item) => Ok(()),
        _ => out.new_line(indent),
    };
    match open(value)? {
        Node::Word(word) => out.word(&word)?,
        Node::Text(text) => out.string(&text, indent + 2, false)?,
        Node::Map(entries) if entries.is_empty() => out.word("{}")?,
        Node::Map(entries) => {
            for (index, (key, value)) in sorted(entries, out.budget)?.into_iter().enumerate() {
                start_child(out, index, inner)?;
                let place = if key.len() <= MAX_SIMPLE_KEY && !key.contains(Writer::is_break) {
                    out.string(&key, inner + 2, true)?;
                    out.attached(":")?;
                    NodePosition::Value
                } else {
                    out.word("?")?;
                    out.string(&key, inner + 2, false)?;
                    out.new_line(inner)?;
                    out.word(":")?;
                    NodePosition::Item
                };
                write_node(out, value, open, place, inner)?;
            }
        }
        Node::List(items) if items.is_empty() => out.word("[]")?,
        Node::List(items) => {
            let inner = if place == NodePosition::Value { indent } else { inner };
            for (index, item) in items.into_iter().enumerate() {
                start_child(out, index, inner)?;
                out.word("-")?;
                write_node(out, item, open, NodePosition::Item, inner)?;
            }
        }
    }
    Ok(())
}

/// The order has cycles, such as `a2`, `a10`, `a1b`, on which `sort_by` may panic.
fn sorted<'a, T>(
    entries: Vec<(Cow<'a, str>, T)>,
    budget: &Budget,
) -> Result<Vec<(Cow<'a, str>, T)>, Error> {
    let mut sorted: Vec<(Cow<'a, str>, T)> = Vec::with_capacity(entries.len());
    for entry in entries {
        let place = sorted.partition_point(|(key, _)| comes_before(key, &entry.0));
        budget.charge(1 + entry.0.len() + (sorted.len() - place) / 32)?;
        sorted.insert(place, entry);
    }
    Ok(sorted)
}

/// Where two keys first differ, a letter comes last, and otherwise the smaller number comes first.
fn comes_before(left: &str, right: &str) -> bool {
    let differing = left.char_indices().zip(right.chars()).find(|((_, a), b)| a != b);
    let Some(((at, a), b)) = differing else { return left.len() < right.len() };
    if a.is_alphabetic() || b.is_alphabetic() {
        return (a.is_alphabetic(), a) < (b.is_alphabetic(), b);
    }
    let start = left[..at].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    (number_at(&left[start..]), a) < (number_at(&right[start..]), b)
}

/// What sorts the digits that a text begins with by their value, and then by their leading zeros.
fn number_at(text: &str) -> (usize, &str, usize) {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or("");
    let value = digits.trim_start_matches('0');
    (value.len(), value, digits.len())
}
