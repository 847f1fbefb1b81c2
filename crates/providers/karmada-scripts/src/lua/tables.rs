//! Tables that keep their keys in order, and the `table` library.

use std::cmp::Ordering;

use mlua::{Function, MultiValue, Nil, Result, Table, Value};

use super::call::{self, Builtin, Call, Returned, fail, is_true, type_of};
use super::numbers;

/// In gopher-lua, a positive integer below this is an index, and any other key a field.
const INDEX_LIMIT: i64 = 1 << 26;
const STEPS_PER_FIELD: usize = 10;
const ASSIGN: &str = "__newindex";
/// The greatest index that was ever assigned, less those that `table.remove` took.
const SIZE: &str = "size";
/// No item has a greater index.
const TOP: &str = "top";
/// From each field to its place in the order.
const PLACES: &str = "places";

pub(super) const LIBRARY: &[Builtin] = &[
    ("concat", concat),
    ("getn", length),
    ("insert", insert),
    ("maxn", length),
    ("remove", remove),
    ("sort", sort),
];

/// A table, with what gopher-lua would know of it.
pub(super) struct Ordered<'a> {
    call: &'a Call<'a>,
    table: &'a Table,
    /// Its metatable, which no script can reach. The items are the table's fields in order.
    record: Table,
}

fn index_of(key: &Value) -> Option<i64> {
    numbers::whole(numbers::of(key)?).filter(|index| (1..INDEX_LIMIT).contains(index))
}

impl<'a> Ordered<'a> {
    pub(super) fn of(call: &'a Call<'a>, table: &'a Table) -> Result<Self> {
        match table.metatable() {
            Some(record) => Ok(Self { call, table, record }),
            None => Self::adopt(call, table, None),
        }
    }

    /// Begins the record. The fields that are not listed in `first` follow in the order of their names.
    pub(super) fn adopt(
        call: &'a Call<'a>,
        table: &'a Table,
        first: Option<&Table>,
    ) -> Result<Self> {
        call.afford(0)?;
        let assign = match call.lua.named_registry_value::<Option<Function>>(ASSIGN)? {
            Some(known) => known,
            None => call::function(call.lua, call.state, (ASSIGN, assign))?,
        };
        call.lua.set_named_registry_value(ASSIGN, &assign)?;
        let record = call.lua.create_table_from([(ASSIGN, assign)])?;
        table.set_metatable(Some(record.clone()))?;
        let ordered = Self { call, table, record };
        if let Some(first) = first {
            first.for_each_value(|key| ordered.note_field(&key))?;
        }
        let (mut last, mut fields) = (0, Vec::new());
        table.for_each(|key: Value, _: Value| {
            match index_of(&key) {
                Some(index) => last = last.max(index),
                None => fields.push((call.show(&key)?, key)),
            }
            call.charge(1)
        })?;
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.iter().try_for_each(|(_, key)| ordered.note_field(key))?;
        ordered.note_index(last).map(|()| ordered)
    }

    fn count(&self, name: &str) -> Result<i64> {
        Ok(self.record.raw_get::<Option<i64>>(name)?.unwrap_or(0))
    }

    fn note_index(&self, index: i64) -> Result<()> {
        let raise = |name| self.record.raw_set(name, self.count(name)?.max(index));
        raise(SIZE).and_then(|()| raise(TOP))
    }

    fn place_of(&self, field: &Value) -> Result<Option<usize>> {
        self.record.raw_get::<Option<Table>>(PLACES)?.map_or(Ok(None), |all| all.raw_get(field))
    }

    /// A field that is removed and set again keeps its place.
    fn note_field(&self, field: &Value) -> Result<()> {
        self.call.charge(STEPS_PER_FIELD)?;
        if self.table.raw_get::<Value>(field)?.is_nil() || self.place_of(field)?.is_some() {
            return Ok(());
        }
        if self.record.raw_len() == 0 {
            self.record.raw_set(PLACES, self.call.lua.create_table()?)?;
        }
        self.record.raw_push(field)?;
        self.record.raw_get::<Table>(PLACES)?.raw_set(field, self.record.raw_len())
    }

    fn set(&self, key: &Value, value: &Value) -> Result<()> {
        if key.is_nil() || key.as_number().is_some_and(f64::is_nan) {
            return fail(format_args!(
                "table index is {}",
                if key.is_nil() { "nil" } else { "NaN" }
            ));
        }
        self.table.raw_set(key, value)?;
        index_of(key).map_or_else(|| self.note_field(key), |index| self.note_index(index))
    }

    fn item(&self, index: i64) -> Result<Value> {
        self.call.charge(1)?;
        self.table.raw_get(index)
    }

    /// The greatest index that has an item.
    pub(super) fn length(&self) -> Result<i64> {
        let mut top = self.count(TOP)?;
        while top > 0 && self.item(top)?.is_nil() {
            top -= 1;
        }
        self.record.raw_set(TOP, top).map(|()| top)
    }

    /// The entry after `key`. Items come before fields.
    pub(super) fn next(&self, key: &Value) -> Result<Option<(Value, Value)>> {
        let mut place = 0;
        if let Some(after) = if key.is_nil() { Some(0) } else { index_of(key) } {
            for index in after + 1..=self.count(TOP)? {
                match self.item(index)? {
                    Nil => {}
                    item => return Ok(Some((Value::Integer(index), item))),
                }
            }
        } else {
            place = self.place_of(key)?.map_or_else(|| fail("invalid key to next"), Ok)?;
        }
        for place in place + 1..=self.record.raw_len() {
            self.call.charge(1)?;
            let field: Value = self.record.raw_get(place)?;
            match self.table.raw_get(&field)? {
                Nil => {}
                value => return Ok(Some((field, value))),
            }
        }
        Ok(None)
    }
}

fn assign(call: &Call<'_>) -> Returned {
    call.give(Ordered::of(call, call.table(1)?)?.set(call.get(2), call.get(3))?)
}

fn length(call: &Call<'_>) -> Returned {
    call.give(Ordered::of(call, call.table(1)?)?.length()?)
}

fn insert(call: &Call<'_>) -> Returned {
    let list = Ordered::of(call, call.table(1)?)?;
    let (place, value) = match call.count() {
        1 => return fail("wrong number of arguments to insert"),
        2 if call.get(2).is_nil() => return call.give(()),
        2 => (list.length()? + 1, call.get(2)),
        _ => (call.integer(2)?, call.get(3)),
    };
    let size = list.count(SIZE)?;
    if call.count() > 2 && (1..=size).contains(&place) {
        (place..=size).rev().try_for_each(|at| list.table.raw_set(at + 1, list.item(at)?))?;
        list.note_index(size + 1)?;
    }
    call.give(list.set(&Value::Integer(place), value)?)
}

fn remove(call: &Call<'_>) -> Returned {
    let list = Ordered::of(call, call.table(1)?)?;
    let size = list.count(SIZE)?;
    let place = if call.count() == 1 { size } else { call.integer(2)? };
    if size == 0 || place > size {
        return call.give(Nil);
    }
    let place = if place < 1 { size } else { place };
    let removed = list.item(place)?;
    (place..size).try_for_each(|at| list.table.raw_set(at, list.item(at + 1)?))?;
    list.table.raw_set(size, Nil)?;
    list.record.raw_set(SIZE, size - 1)?;
    call.give(removed)
}

fn concat(call: &Call<'_>) -> Returned {
    let list = Ordered::of(call, call.table(1)?)?;
    let separator = match call.get(2) {
        Nil => Vec::new(),
        Value::String(_) => call.bytes(2)?,
        _ => return call.expected(2, "string"),
    };
    let length = list.length()?;
    let (first, last) = (call.integer_or(3, 1)?, call.integer_or(4, length)?.min(length));
    if call.count() == 3 && !(1..=length).contains(&first) {
        return call.give("");
    }
    let (first, mut joined) = (first.min(length).max(1), Vec::new());
    call.fit_on_stack(usize::try_from(last.saturating_sub(first)).unwrap_or(0) * 2)?;
    for index in first..=last {
        let item = list.item(index)?;
        let Some(text) = call.bytes_of(&item)? else {
            let found = type_of(&item);
            return fail(format_args!(
                "invalid value ({found}) at index {index} in table for concat"
            ));
        };
        joined.extend(text);
        joined.extend(if index < last { &separator[..] } else { &[] });
        call.state.budget.afford(joined.len()).or_else(fail)?;
    }
    call.give_string(joined)
}

pub(super) fn unpack(call: &Call<'_>) -> Returned {
    let list = Ordered::of(call, call.table(1)?)?;
    let (first, last) = (call.integer_or(2, 1)?, call.integer_or(3, list.length()?)?);
    call.fit_on_stack(usize::try_from(last.saturating_sub(first)).unwrap_or(0))?;
    (first..=last).map(|index| list.item(index)).collect::<Result<MultiValue>>()
}

/// Equal items keep their order. In Go they do so only in a list of up to 12.
fn sort(call: &Call<'_>) -> Returned {
    let list = Ordered::of(call, call.table(1)?)?;
    let comparison = (call.count() > 1).then(|| call.function(2)).transpose()?;
    let is_less = |a: &Value, b: &Value| match comparison {
        Some(function) => function.call::<Value>((a, b)).map(|answer| is_true(&answer)),
        None => compare(call, a, b).map(|order| order == Some(Ordering::Less)),
    };
    let (items, mut order) = (call.lua.create_table()?, Vec::<i64>::new());
    for index in 1..=list.count(SIZE)? {
        let (item, mut low, mut high) = (list.item(index)?, 0, order.len());
        while low < high {
            let middle = low.midpoint(high);
            call.charge(STEPS_PER_FIELD)?;
            if is_less(&item, &items.raw_get(order[middle])?)? {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        call.charge((order.len() - low) / 64)?;
        order.insert(low, index);
        items.raw_set(index, item)?;
    }
    for (index, from) in (1..).zip(order) {
        list.set(&Value::Integer(index), &items.raw_get(from)?)?;
    }
    call.give(())
}

fn compare(call: &Call<'_>, a: &Value, b: &Value) -> Result<Option<Ordering>> {
    match (numbers::of(a), numbers::of(b)) {
        (Some(a), Some(b)) => Ok(a.partial_cmp(&b)),
        _ if a.is_string() && b.is_string() => {
            Ok(call.bytes_of(a)?.partial_cmp(&call.bytes_of(b)?))
        }
        _ => fail(format_args!("attempt to compare {} with {}", type_of(a), type_of(b))),
    }
}
