//! Values as JSON, and as Go prints them.

use std::fmt::Write;

use portcullis_go::float::Shortest;
use portcullis_go::text::{raw_byte, without_raw_bytes};
use portcullis_value::{Budget, Document, Exhausted, MAX_DEPTH, View, cut};
use serde_json::Value as Json;

use crate::value::BYTES_PER_STEP;
use crate::{Error, Val};

/// How much of a value a message shows.
const SHOWN_BYTES: usize = 1024;

impl Val<'_> {
    /// The text that Go's `json.Marshal` writes: keys sorted, and `<`, `>` and `&` escaped.
    pub fn json_text(self, budget: &Budget) -> Result<String, Error> {
        let mut out = String::new();
        self.write_json(&mut out, budget).map(|()| out)
    }

    /// Appends [`json_text`](Self::json_text).
    pub fn write_json(self, out: &mut String, budget: &Budget) -> Result<(), Error> {
        const SCALAR_BYTES: usize = 8;
        budget.charge(2)?;
        budget.allocate(SCALAR_BYTES)?;
        match self.view() {
            View::Null => out.push_str("null"),
            View::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            View::Int(number) => drop(write!(out, "{number}")),
            View::Float(number) => write_float(finite(number)?, out),
            View::Text(text) => write_string(text, out, budget)?,
            View::List => {
                out.push('[');
                for (index, item) in self.items().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_json(out, budget)?;
                }
                out.push(']');
            }
            View::Map => {
                out.push('{');
                for (index, (key, value)) in self.entries().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    write_string(key, out, budget)?;
                    out.push(':');
                    value.write_json(out, budget)?;
                }
                out.push('}');
            }
        }
        Ok(())
    }

    /// A mutable copy, in which whole numbers are integers.
    pub fn to_json(self, budget: &Budget) -> Result<Json, Error> {
        self.copy(MAX_DEPTH, budget)
    }

    /// A copy that outlives the arena.
    pub fn to_document(self, budget: &Budget) -> Result<Document, Error> {
        self.to_json(budget).map(Document::from)
    }

    fn copy(self, levels_left: usize, budget: &Budget) -> Result<Json, Error> {
        /// The least that a `BTreeMap` takes.
        const MAP_BYTES: usize = 640;
        let string = |text: &str| -> Result<String, Exhausted> {
            budget.charge(2 + text.len() / BYTES_PER_STEP)?;
            budget.allocate(size_of::<Json>() + text.len())?;
            Ok(without_raw_bytes(text.into()).into_owned())
        };
        budget.charge(2)?;
        budget.allocate(size_of::<Json>())?;
        Ok(match self.view() {
            View::Null => Json::Null,
            View::Bool(flag) => flag.into(),
            View::Int(number) => number.into(),
            View::Float(number) => match Val::from(finite(number)?).view() {
                View::Int(whole) => whole.into(),
                _ => number.into(),
            },
            View::Text(text) => string(text)?.into(),
            _ if levels_left == 0 => {
                return Err(Error::Unsupported(format!("a value more than {MAX_DEPTH} deep")));
            }
            View::List => {
                let items = self.items().map(|item| item.copy(levels_left - 1, budget));
                items.collect::<Result<_, _>>()?
            }
            View::Map => {
                budget.allocate(MAP_BYTES)?;
                let mut entries = serde_json::Map::new();
                for (key, value) in self.entries() {
                    entries.insert(string(key)?, value.copy(levels_left - 1, budget)?);
                }
                entries.into()
            }
        })
    }

    /// Go's `%v`, for a message. A long one is cut short.
    pub fn go_text(self) -> String {
        let mut out = String::new();
        self.print(&mut out);
        cut(&out, SHOWN_BYTES)
    }

    fn print(self, out: &mut String) {
        let shown = |text: &str| text.ceil_char_boundary(SHOWN_BYTES + 1);
        match self.view() {
            View::Null => out.push_str("<nil>"),
            View::Bool(flag) => drop(write!(out, "{flag}")),
            View::Int(number) => drop(write!(out, "{}", Shortest(number as f64))),
            View::Float(number) => drop(write!(out, "{}", Shortest(number))),
            View::Text(text) => out.push_str(&text[..shown(text)]),
            View::List | View::Map => {
                out.push_str(if self.is_map() { "map[" } else { "[" });
                let entries = self.entries().map(|(key, value)| (Some(key), value));
                let children = self.items().map(|item| (None, item)).chain(entries);
                for (index, (key, child)) in children.enumerate() {
                    if out.len() > SHOWN_BYTES {
                        return;
                    }
                    out.push_str(if index > 0 { " " } else { "" });
                    out.extend(key.into_iter().flat_map(|key| [&key[..shown(key)], ":"]));
                    child.print(out);
                }
                out.push(']');
            }
        }
    }
}

fn finite(number: f64) -> Result<f64, Error> {
    let refusal = || Error::Failed(format!("json: unsupported value: {}", Shortest(number)));
    number.is_finite().then_some(number).ok_or_else(refusal)
}

fn write_float(number: f64, out: &mut String) {
    let _ = match number.abs() {
        1e21.. => write!(out, "{}", Shortest(number)),
        0.0 | 1e-6.. => write!(out, "{number}"),
        _ => write!(out, "{number:e}"),
    };
}

fn write_string(text: &str, out: &mut String, budget: &Budget) -> Result<(), Exhausted> {
    const ESCAPE_BYTES: usize = 6;
    budget.charge(text.len() / 4)?;
    budget.allocate(text.len())?;
    out.push('"');
    for c in text.chars() {
        let short = || "\"\\\x08\x0c\n\r\t".find(c).map(|place| b"\"\\bfnrt"[place]);
        let is_escaped =
            matches!(c, ..' ' | '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
        if !is_escaped && raw_byte(c).is_none() {
            out.push(c);
            continue;
        }
        budget.charge(1)?;
        budget.allocate(ESCAPE_BYTES)?;
        let _ = match short() {
            Some(letter) => write!(out, "\\{}", char::from(letter)),
            None => write!(out, "\\u{:04x}", if is_escaped { c.into() } else { 0xfffd_u32 }),
        };
    }
    out.push('"');
    Ok(())
}

/// Reads JSON. What only our reader refuses must not be taken for invalid.
pub(crate) fn read(text: &str) -> Result<Document, Error> {
    Document::from_json(text.as_bytes()).map_err(|error| {
        match serde_json::from_str::<&serde_json::value::RawValue>(text) {
            Ok(_) => Error::Unsupported(format!("this JSON: {error}")),
            Err(invalid) if invalid.is_eof() => Error::failed("unexpected end of JSON input"),
            Err(invalid) => Error::Failed(format!("invalid JSON: {invalid}")),
        }
    })
}
