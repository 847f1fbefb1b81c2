//! From what a browser sent to a field's value. What is not of the right type stays text, for the
//! service to refuse in its own words.

use jiff::Timestamp;
use portcullis_manage::{Detail, RepeatedKeys, Submitted};
use serde_json::{Value as Json, json};

use super::{Column, Field, Scalar, Widget};
use crate::web::Params;

impl Scalar {
    /// `null` for nothing.
    fn read(&self, text: &str) -> Json {
        let text = text.trim();
        let typed = match self {
            _ if text.is_empty() => Some(Json::Null),
            Self::Integer | Self::IntegerOrText => text.parse::<i64>().ok().map(Json::from),
            Self::Number => text.parse().ok().map(Json::Number),
            Self::Boolean => text.parse().ok().map(Json::Bool),
            Self::Text | Self::OneOf(_) => None,
        };
        typed.unwrap_or_else(|| text.into())
    }

    /// Whether a control can show the value, and give the same back.
    fn fits(&self, value: &Json) -> bool {
        let text = shown(value);
        let is_offered = match self {
            Self::OneOf(words) => words.contains(&text),
            Self::Boolean => value.is_boolean(),
            _ => true,
        };
        value.is_null() || is_offered && !text.contains(['\n', '\r']) && self.read(&text) == *value
    }
}

/// A scalar as a control shows it.
pub(super) fn shown(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A time as its control shows it.
pub(super) fn minute(value: &Json) -> Option<String> {
    Some(value.as_str()?.parse::<Timestamp>().ok()?.strftime("%Y-%m-%dT%H:%M").to_string())
}

impl Widget {
    /// Whether a control that gives back `new` was left as it showed `old`.
    pub(super) fn is_same(&self, new: &Json, old: &Json) -> bool {
        new == old
            || matches!(self, Self::Time) && minute(new).is_some_and(|m| Some(m) == minute(old))
    }

    /// Whether it can show the value without loss. If not, the field is edited as YAML.
    pub(super) fn fits(&self, value: &Json) -> bool {
        let each = |fits: &dyn Fn(&Json) -> bool| {
            value
                .as_array()
                .is_some_and(|items| items.iter().all(|item| !item.is_null() && fits(item)))
        };
        match self {
            _ if value.is_null() => true,
            Self::One(scalar) => scalar.fits(value),
            Self::Choice(choices) => choices.iter().any(|(word, _)| value == word),
            Self::Ticks(words) => each(&|item| words.iter().any(|word| item == word)),
            Self::Lines(scalar) => each(&|item| scalar.fits(item)),
            Self::Rows(columns) => each(&|item| {
                let has_column = |(key, value): (&String, &Json)| {
                    columns.iter().any(|column| column.key == *key && column.scalar.fits(value))
                };
                item.as_object().is_some_and(|row| !row.is_empty() && row.iter().all(has_column))
            }),
            Self::Pairs(scalar) => value.as_object().is_some_and(|pairs| {
                let is_key = |key: &String| Scalar::Text.fits(&json!(key));
                pairs.iter().all(|(key, value)| is_key(key) && (value == "" || scalar.fits(value)))
            }),
            Self::Time => minute(value).is_some(),
            Self::Yaml => false,
        }
    }
}

/// The name of the text area that stands in for a field's own control.
pub(super) fn yaml_name(field: &Field) -> String {
    format!("{}:yaml", field.name())
}

/// The field's value, with `null` for none. `None` if the form did not have the field.
pub(super) fn read(field: &Field, sent: &Params, faults: &mut Vec<Detail>) -> Option<Json> {
    let name = field.name();
    if sent.has(&yaml_name(field)) {
        let text = sent.raw(&yaml_name(field));
        return Some(yaml(text).unwrap_or_else(|message| {
            faults.push(Detail { message, field: Some(name), ..Detail::default() });
            text.into()
        }));
    }
    if !sent.has(&name) {
        return None;
    }
    let column = |key: &str| sent.all(&format!("{name}:{key}"));
    let value = match &field.widget {
        Widget::One(scalar) => scalar.read(sent.raw(&name)),
        Widget::Choice(_) | Widget::Yaml => Scalar::Text.read(sent.raw(&name)),
        Widget::Ticks(_) => {
            sent.all(&name).iter().filter(|word| !word.is_empty()).cloned().collect()
        }
        Widget::Lines(scalar) => {
            sent.raw(&name).lines().map(|line| scalar.read(line)).filter(|v| !v.is_null()).collect()
        }
        Widget::Rows(columns) => rows(columns, column),
        Widget::Pairs(scalar) => pairs(&name, scalar, [column("key"), column("value")], faults),
        Widget::Time => time(sent.text(&name)),
    };
    // An empty list is left out, unless that would bring a default back.
    let is_empty = value == json!([]) || value == json!({});
    Some(if is_empty && field.default.is_null() { Json::Null } else { value })
}

fn rows<'s>(columns: &[Column], cells: impl Fn(&str) -> &'s [String]) -> Json {
    let count = columns.iter().map(|column| cells(&column.key).len()).max().unwrap_or(0);
    let row = |index: usize| {
        let cell = |column: &Column| {
            let value = column.scalar.read(cells(&column.key).get(index)?);
            (!value.is_null()).then(|| (column.key.clone(), value))
        };
        columns.iter().filter_map(cell).collect::<serde_json::Map<_, _>>()
    };
    (0..count).map(row).filter(|row| !row.is_empty()).collect()
}

fn pairs(
    name: &str,
    scalar: &Scalar,
    [keys, values]: [&[String]; 2],
    faults: &mut Vec<Detail>,
) -> Json {
    let mut map = serde_json::Map::new();
    for (key, text) in keys.iter().map(|key| key.trim()).zip(values) {
        let message = match scalar.read(text) {
            Json::Null if key.is_empty() => continue,
            _ if key.is_empty() => format!("the value {text:?} has no key"),
            _ if map.contains_key(key) => format!("the key {key:?} is given twice"),
            value => {
                map.insert(key.into(), if value.is_null() { json!("") } else { value });
                continue;
            }
        };
        let field = Some(format!("{name}[{key}]"));
        faults.push(Detail { message, field, is_key: true, ..Detail::default() });
    }
    map.into()
}

fn time(text: &str) -> Json {
    match format!("{text}Z").parse::<Timestamp>() {
        Ok(time) => format!("{time:.0}").into(),
        Err(_) => Scalar::Text.read(text),
    }
}

fn yaml(text: &str) -> Result<Json, String> {
    let indented: String = text.lines().flat_map(|line| ["\n  ", line]).collect();
    match Submitted::parse_all(format!("value:{indented}\n").as_bytes(), RepeatedKeys::Refuse) {
        Ok(all) => Ok(all.first().map(|one| one.root().get("value").to_json()).unwrap_or_default()),
        Err(error) => {
            Err(match error.details.first().map(|detail| (detail.place, &detail.message)) {
                Some((Some(place), cause)) => {
                    format!("line {}: {cause}", place.line.saturating_sub(1))
                }
                _ => error.message,
            })
        }
    }
}
