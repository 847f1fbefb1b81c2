//! JSON that is patched as text. What no path passes through keeps its spelling, and loses its spaces.

use std::collections::BTreeMap;
use std::fmt;

use portcullis_value::{Budget, Value, View};
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value as Json};

use super::Stop;
use super::patch::{BYTES_PER_VALUE, Tree};

#[derive(Clone, PartialEq)]
pub(super) enum JsonText {
    /// Valid JSON without spaces around it.
    Closed(String),
    List(Vec<JsonText>),
    /// A key that was given twice is written twice, both times with its last value.
    Map {
        order: Vec<String>,
        values: BTreeMap<String, JsonText>,
    },
}

impl JsonText {
    pub(super) fn parse(text: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(text).map(Self::closed)
    }

    fn closed(raw: &RawValue) -> Self {
        Self::Closed(raw.get().to_owned())
    }

    pub(super) fn write(&self, out: &mut String, budget: &Budget) -> Result<(), Stop> {
        match self {
            Self::Closed(text) => compact(text, out, budget)?,
            Self::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    item.write(out, budget)?;
                }
                out.push(']');
            }
            Self::Map { order, values } => {
                out.push('{');
                for (index, key) in order.iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    compact(&quoted_key(key), out, budget)?;
                    out.push(':');
                    match values.get(key) {
                        Some(value) => value.write(out, budget)?,
                        None => out.push_str("null"),
                    }
                }
                out.push('}');
            }
        }
        Ok(())
    }
}

/// Drops the spaces between tokens, and escapes what Go thinks unsafe in HTML.
fn compact(text: &str, out: &mut String, budget: &Budget) -> Result<(), Stop> {
    budget.charge(1 + text.len() / 4)?;
    let start = out.len();
    let (mut in_string, mut is_escaped) = (false, false);
    for c in text.chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ if !in_string && c.is_ascii_whitespace() => {}
            _ => out.push(c),
        }
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    Ok(budget.allocate(out.len() - start)?)
}

/// The library that writes keys anew lacks two short escapes.
fn quoted_key(key: &str) -> String {
    let quoted = Json::from(key).to_string();
    let parts =
        quoted.split(r"\\").map(|part| part.replace(r"\b", r"\u0008").replace(r"\f", r"\u000c"));
    Vec::from_iter(parts).join(r"\\")
}

/// A value of a policy, as the API server writes it.
fn as_served(value: Value<'_>) -> String {
    match value.view() {
        View::Float(number) => float(number),
        View::List => format!("[{}]", Vec::from_iter(value.items().map(as_served)).join(",")),
        View::Map => {
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_by_key(|(key, _)| *key);
            let entry =
                |(key, child): (&str, _)| format!("{}:{}", Json::from(key), as_served(child));
            format!("{{{}}}", Vec::from_iter(entries.into_iter().map(entry)).join(","))
        }
        _ => value.to_json().to_string(),
    }
}

fn float(number: f64) -> String {
    match number.abs() {
        size if size >= 1e21 => format!("{number:e}").replace('e', "e+"),
        size if size < 1e-6 && size > 0.0 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

impl Tree for JsonText {
    fn of(value: Value<'_>) -> Self {
        Self::Closed(as_served(value))
    }

    fn pay_for_copy(&self, budget: &Budget) -> Result<(), Stop> {
        self.write(&mut String::new(), budget)
    }

    fn open(&mut self, budget: &Budget) -> Result<bool, Stop> {
        let text = match self {
            Self::Closed(text) if text.starts_with(['[', '{']) => text,
            Self::Closed(_) => return Ok(false),
            Self::List(_) => return Ok(true),
            // Finding a key's place in the order takes a search.
            Self::Map { order, .. } => return Ok(budget.charge(order.len()).map(|()| true)?),
        };
        budget.charge(text.len() / 4)?;
        budget.allocate(2 * text.len() + BYTES_PER_VALUE * text.matches(',').count())?;
        let opened = if text.starts_with('[') {
            serde_json::from_str::<Vec<&RawValue>>(text)
                .map(|items| Self::List(items.into_iter().map(Self::closed).collect()))
        } else {
            Deserializer::from_str(text).deserialize_map(Entries)
        };
        *self = opened.map_err(|error| format!("a key cannot be read: {error}"))?;
        Ok(true)
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    fn entry(&mut self, key: &str) -> Option<&mut Self> {
        if let Self::Map { values, .. } = self { values.get_mut(key) } else { None }
    }

    fn insert(&mut self, key: &str, value: Self) {
        if let Self::Map { order, values } = self {
            order.extend(order.iter().all(|known| known != key).then(|| key.to_owned()));
            values.insert(key.to_owned(), value);
        }
    }

    fn delete(&mut self, key: &str) {
        if let Self::Map { order, values } = self
            && let Some(index) = order.iter().position(|known| known == key)
        {
            order.remove(index);
            values.remove(key);
        }
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = JsonText;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<JsonText, M::Error> {
        let (mut order, mut values) = (Vec::new(), BTreeMap::new());
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            order.push(key.clone());
            values.insert(key, JsonText::closed(value));
        }
        Ok(JsonText::Map { order, values })
    }
}
