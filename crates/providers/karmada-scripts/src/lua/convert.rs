//! From JSON to Lua and back. Lua has no null, and cannot tell an empty list from an empty map.

use std::collections::{BTreeMap, HashSet};
use std::ffi::c_void;

use mlua::{Nil, Result, Table, Value};
use portcullis_value::{FieldPath, MAX_DEPTH};
use serde_json::{Map, Value as Json, json};

use super::call::{Call, fail, type_of};
use super::numbers;
use super::tables::Ordered;

const BYTES_PER_VALUE: usize = 64;

pub(super) fn to_lua(call: &Call<'_>, json: &Json) -> Result<Value> {
    let table = match json {
        Json::Null => return Ok(Nil),
        Json::Bool(truth) => return Ok(Value::Boolean(*truth)),
        Json::Number(number) => return Ok(number.as_f64().map_or(Nil, Value::Number)),
        Json::String(text) => return call.new_string(text),
        _ => call.lua.create_table()?,
    };
    for item in json.as_array().into_iter().flatten().filter(|item| !item.is_null()) {
        table.raw_push(to_lua(call, item)?)?;
    }
    for (key, value) in json.as_object().into_iter().flatten() {
        table.raw_set(key.as_str(), to_lua(call, value)?)?;
    }
    Ordered::of(call, &table)?;
    Ok(Value::Table(table))
}

/// Where objects have `{}` or `[]`. The items of a list count as being at the list's own path.
#[derive(Default)]
pub(super) struct Empties {
    here: Option<Json>,
    below: BTreeMap<String, Self>,
}

impl Empties {
    pub(super) fn of(objects: &[Json]) -> Self {
        let mut empties = Self::default();
        objects.iter().for_each(|object| empties.add(object));
        empties
    }

    fn add(&mut self, json: &Json) {
        match json {
            Json::Object(fields) if fields.is_empty() => self.here = Some(json!({})),
            Json::Array(items) if items.is_empty() => _ = self.here.get_or_insert(json!([])),
            Json::Array(items) => items.iter().for_each(|item| self.add(item)),
            Json::Object(fields) => {
                fields
                    .iter()
                    .for_each(|(key, it)| self.below.entry(key.clone()).or_default().add(it));
            }
            _ => {}
        }
    }
}

/// An empty table is `[]` at the top. Further in it is left out, unless it is among `empties`.
pub(super) fn to_json(
    call: &Call<'_>,
    value: &Value,
    name: &str,
    empties: &Empties,
) -> Result<Json> {
    let mut walk = Walk { call, seen: HashSet::new(), bytes: 0 };
    Ok(walk.value(value, &FieldPath::of(&[name]), Some(empties))?.unwrap_or(json!([])))
}

struct Walk<'a> {
    call: &'a Call<'a>,
    seen: HashSet<*const c_void>,
    bytes: usize,
}

impl Walk<'_> {
    fn value(
        &mut self,
        value: &Value,
        path: &FieldPath,
        empties: Option<&Empties>,
    ) -> Result<Option<Json>> {
        self.call.charge(path.steps().len() + path.size() / 16)?;
        Ok(Some(match (value, numbers::of(value)) {
            (Nil, _) => Json::Null,
            (Value::Boolean(truth), _) => json!(truth),
            (Value::String(_), _) => json!(self.text(value)?),
            (Value::Table(table), _) => return self.table(table, path, empties),
            (_, Some(number)) if number.is_finite() => {
                numbers::whole(number).map_or(json!(number), Json::from)
            }
            (_, Some(number)) => return refuse(path, &format!("is {}", numbers::show(number))),
            _ => return refuse(path, &format!("is a {}", type_of(value))),
        }))
    }

    /// One string may stand in many places, and each is a copy here.
    fn text(&mut self, value: &Value) -> Result<String> {
        let bytes = self.call.show(value)?;
        self.bytes += bytes.len() + BYTES_PER_VALUE;
        self.call.state.budget.afford(self.bytes).or_else(fail)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn table(
        &mut self,
        table: &Table,
        path: &FieldPath,
        empties: Option<&Empties>,
    ) -> Result<Option<Json>> {
        if !self.seen.insert(table.to_pointer()) {
            return refuse(path, "is a table that is also in another place; copy it");
        } else if path.steps().len() >= MAX_DEPTH {
            return refuse(path, &format!("is nested more than {MAX_DEPTH} deep"));
        }
        let (ordered, mut previous) = (Ordered::of(self.call, table)?, Nil);
        let (mut items, mut fields, mut count) = (Vec::new(), Map::new(), 0_usize);
        while let Some((key, value)) = ordered.next(&previous)? {
            match (&key, numbers::of(&key)) {
                (Value::String(_), _) if count == 0 => {
                    let name = self.text(&key)?;
                    let below = empties.and_then(|it| it.below.get(&name));
                    fields
                        .extend(self.value(&value, &path.key(&name), below)?.map(|it| (name, it)));
                }
                (_, Some(index)) if index == (count + 1) as f64 => {
                    items.extend(self.value(&value, &path.index(count), empties)?);
                    count += 1;
                }
                (_, Some(_)) if !previous.is_string() => {
                    return refuse(path, "is a list with a gap");
                }
                _ => return refuse(path, "must be a list, or have only strings for keys"),
            }
            previous = key;
        }
        Ok(match previous {
            Nil => empties.and_then(|it| it.here.clone()),
            _ if count > 0 => Some(items.into()),
            _ => Some(fields.into()),
        })
    }
}

fn refuse<T>(path: &FieldPath, problem: &str) -> Result<T> {
    fail(format_args!("{} {problem}", path.clone().abridged()))
}
