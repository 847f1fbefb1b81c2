//! The YAML built-ins. OPA reads and writes YAML with the library that kubectl uses.

use std::cmp::Ordering;

use portcullis_value::{Document, Source, Value};

use super::json::named_entries;
use super::yaml_scalar::Writer;
use crate::builtins::sprintf::shortest;
use crate::builtins::text::split_while;
use crate::builtins::{Builtin, Fault, Outcome};
use crate::value::{Heap, Val, View};

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("yaml.marshal", 1, |call, args| {
        let mut writer = Writer::new(call);
        write(&mut writer, args[0], Place::Root, 0)?;
        writer.finish()
    }),
    Builtin::new("yaml.unmarshal", 1, |call, args| copy(call, read(call, args.str(0)?)?.root())),
    Builtin::new("yaml.is_valid", 1, |call, args| {
        Fault::succeeded(args.str(0).and_then(|text| read(call, text)))
    }),
];

/// What a document may take for each byte of its text.
const BYTES_PER_TEXT_BYTE: usize = 16;
/// A longer key is written after a `?`.
const MAX_SIMPLE_KEY: usize = 128;

fn read(heap: &Heap<'_>, text: &str) -> Result<Document, Fault> {
    heap.charge(32 + text.len())?;
    heap.reserve(text.len() * BYTES_PER_TEXT_BYTE)?;
    // The comment keeps a text that starts with `{` from being read as a stream of JSON.
    let text = format!("#\n{}", first_document(text.trim_start_matches('\u{FEFF}')));
    let source = Source::decode(text.as_bytes()).map_err(|error| Fault::Failed(error.cause))?;
    let [piece] = &source.pieces()[..] else { return Err(Fault::beyond_limits()) };
    source.parse(piece).map_err(|error| {
        // Our reader refuses some texts that OPA's may read.
        let refusals = ["YAML readers disagree", "nest more than", "aliases make", "kubectl would"];
        if refusals.iter().any(|refusal| error.cause.contains(refusal)) {
            return Fault::beyond_limits();
        }
        let line = error.position.line.saturating_sub(1);
        Fault::Failed(format!("yaml: line {line}: {}", error.cause))
    })
}

/// The text between the markers of the first document. OPA reads no other.
fn first_document(text: &str) -> &str {
    let is_marker = |line: &str, marker| {
        line.strip_prefix(marker)
            .is_some_and(|rest: &str| rest.chars().next().is_none_or(char::is_whitespace))
    };
    let (mut start, mut at) = (None, 0);
    for line in text.split_inclusive('\n') {
        if is_marker(line, "---") && start.is_none() {
            start = Some(at + 3);
        } else if is_marker(line, "---") || is_marker(line, "...") {
            break;
        } else if !line.starts_with('%') && line.trim().chars().next().is_some_and(|c| c != '#') {
            start = start.or(Some(0));
        }
        at += line.len();
    }
    &text[start.unwrap_or(0)..at]
}

fn copy<'a>(heap: &Heap<'a>, value: Value<'_>) -> Outcome<'a> {
    use portcullis_value::View;
    Ok(match value.view() {
        View::Null => Val::NULL,
        View::Bool(flag) => flag.into(),
        View::Int(integer) => integer.into(),
        View::Float(float) => crate::value::Number::Float(float).into(),
        View::Text(text) => heap.string(text)?,
        View::List => {
            let items = value.items().map(|item| copy(heap, item));
            heap.array(&items.collect::<Result<Vec<_>, _>>()?)?
        }
        View::Map => {
            let entries =
                value.entries().map(|(key, item)| Ok((heap.string(key)?, copy(heap, item)?)));
            heap.sorted_object(&entries.collect::<Result<Vec<_>, Fault>>()?)?
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    /// After a `-`, or the `:` of a long key: a collection starts on the same line.
    Item,
    /// After a key and its `:`.
    Value,
}

/// `indent` is that of the collection around the value.
fn write<'a>(
    out: &mut Writer<'a, '_>,
    value: Val<'a>,
    place: Place,
    indent: usize,
) -> Result<(), Fault> {
    let inner = if place == Place::Root { 0 } else { indent + 2 };
    let start_child = |out: &mut Writer<'a, '_>, index, indent| match (index, place) {
        (0, Place::Root | Place::Item) => Ok(()),
        _ => out.new_line(indent),
    };
    match value.view() {
        View::Null => out.word("null"),
        View::Bool(flag) => out.word(if flag { "true" } else { "false" }),
        View::Number(number) => match (number.to_string(), number.to_f64()) {
            (text, _) if text == "-0" => out.word("0"),
            (text, float)
                if text.parse::<u64>().is_ok()
                    || text.parse::<i64>().is_ok()
                    || float.is_infinite() =>
            {
                out.word(&text)
            }
            (text, float) => out
                .heap()
                .scan(text.len())
                .map_err(Fault::from)
                .and_then(|()| out.word(&shortest(float))),
        },
        View::Str(text) => out.string(text, indent + 2, false),
        View::Object(object) if object.is_empty() => out.word("{}"),
        View::Object(object) => {
            let mut entries = named_entries(out.heap(), object)?;
            out.heap().charge(entries.iter().map(|entry| entry.0.len()).sum())?;
            entries.sort_by_cached_key(|entry| natural_order(&entry.0));
            for (index, (key, value)) in entries.into_iter().enumerate() {
                start_child(out, index, inner)?;
                let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.contains(Writer::is_break);
                if is_simple {
                    out.string(&key, inner + 2, true)?;
                    out.attached(":")?;
                } else {
                    out.word("?")?;
                    out.string(&key, inner + 2, false)?;
                    out.new_line(inner)?;
                    out.word(":")?;
                }
                write(out, value, if is_simple { Place::Value } else { Place::Item }, inner)?;
            }
            Ok(())
        }
        View::Array(_) | View::Set(_) => {
            let Some(items) = value.as_sequence().filter(|items| !items.is_empty()) else {
                return out.word("[]");
            };
            let inner = if place == Place::Value { indent } else { inner };
            for (index, item) in items.iter().enumerate() {
                start_child(out, index, inner)?;
                out.word("-")?;
                write(out, item, Place::Item, inner)?;
            }
            Ok(())
        }
    }
}

/// Signs come before numbers, which go by value, and those before letters.
fn natural_order(mut key: &str) -> Vec<(Ordering, u128, usize)> {
    let mut ranks = Vec::new();
    while let Some(c) = key.chars().next() {
        let (digits, rest) = split_while(key, |c| c.is_ascii_digit());
        if digits.is_empty() {
            let class = if c.is_alphabetic() { Ordering::Greater } else { Ordering::Less };
            ranks.push((class, c.into(), 0));
            key = &key[c.len_utf8()..];
        } else {
            ranks.push((Ordering::Equal, digits.parse().unwrap_or(u128::MAX), digits.len()));
            key = rest;
        }
    }
    ranks
}
