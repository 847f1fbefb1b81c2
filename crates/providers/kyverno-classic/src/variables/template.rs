//! A value with variables in its keys and its strings.

use portcullis_value::{Document, Field, FieldPath, Value, View, quote};
use serde_json::{Map, Value as Json};

use super::references::Place;
use super::{Held, Scope, Text, to_json};
use crate::fault::Fault;
use crate::reader::Reader;

#[derive(Debug)]
pub(crate) enum Template {
    Fixed(Box<Document>),
    Text(Text),
    List(Box<[Template]>),
    Map(Box<[(Text, Template)]>),
}

struct Walk<'w, 'r> {
    document: Value<'w>,
    steps: Vec<String>,
    reader: &'w mut Reader<'r>,
}

impl Walk<'_, '_> {
    fn text(&mut self, written: &str, field: &Field<'_>) -> Text {
        const MAX_STEPS: usize = 48;
        const MAX_PATH_BYTES: usize = 2048;
        let mut steps = &self.steps[..];
        if (written.contains("{{") || written.contains("$("))
            && (steps.len() > MAX_STEPS
                || steps.iter().map(String::len).sum::<usize>() > MAX_PATH_BYTES)
        {
            let problem = format_args!(
                "the path to a variable may have at most {MAX_STEPS} steps and {MAX_PATH_BYTES} bytes"
            );
            self.reader.findings.refuse(field, problem);
            steps = &[];
        }
        Text::new(written, field, Place { document: self.document, steps }, self.reader)
    }

    fn below(&mut self, step: String, field: &Field<'_>) -> Template {
        self.steps.push(step);
        let template = self.value(field);
        self.steps.pop();
        template
    }

    fn value(&mut self, field: &Field<'_>) -> Template {
        match field.view() {
            View::Text(written) => match self.text(written, field) {
                text if text.is_plain() => Template::of(&text.written().into()),
                text => Template::Text(text),
            },
            View::List => {
                let items =
                    field.items().enumerate().map(|(index, it)| self.below(index.to_string(), &it));
                let items = Box::from_iter(items);
                let fixed = items.iter().map(|item| item.fixed().map(Value::to_json));
                fixed
                    .collect::<Option<_>>()
                    .map_or(Template::List(items), |json| Template::of(&json))
            }
            View::Map => self.map(field.entries()),
            _ => Template::of(&field.to_json()),
        }
    }

    fn map<'f>(&mut self, entries: impl Iterator<Item = (&'f str, Field<'f>)>) -> Template {
        let entries = Box::from_iter(
            entries.map(|(key, it)| (self.text(key, &it), self.below(key.into(), &it))),
        );
        let fixed = |(key, value): &(Text, Template)| {
            Some((key.is_plain().then(|| key.written())?, value.fixed()?.to_json()))
        };
        let fixed = entries.iter().map(fixed).collect::<Option<_>>();
        fixed.map_or(Template::Map(entries), |json| Template::of(&json))
    }
}

impl Template {
    fn of(json: &Json) -> Self {
        Self::Fixed(Box::new(json.into()))
    }

    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        Walk { document: **field, steps: Vec::new(), reader }.value(field)
    }

    /// A map of some of the fields of `map`.
    pub(crate) fn of_fields(map: &Field<'_>, keys: &[&str], reader: &mut Reader<'_>) -> Self {
        let entries = map.entries().filter(|(key, _)| keys.contains(key));
        Walk { document: **map, steps: Vec::new(), reader }.map(entries)
    }

    /// Its value, if it has no variables.
    pub(crate) fn fixed(&self) -> Option<Value<'_>> {
        if let Self::Fixed(document) = self { Some(document.root()) } else { None }
    }

    pub(crate) fn value<'s>(&'s self, scope: &'s Scope<'s>) -> Result<Held<'s>, Fault> {
        match self {
            Self::Fixed(document) => Ok(Held::Borrowed(document.root())),
            Self::Text(text) => text.value(scope),
            _ => Held::new(&self.json(scope)?, scope.budget()),
        }
    }

    pub(crate) fn json(&self, scope: &Scope<'_>) -> Result<Json, Fault> {
        scope.budget().charge(4)?;
        match self {
            Self::List(items) => items.iter().map(|item| item.json(scope)).collect(),
            Self::Map(entries) => {
                let mut map = Map::new();
                for (key, value) in entries {
                    let name = match key.is_plain() {
                        true => key.string(scope)?,
                        false => key.value(scope)?.root().as_str().map(String::from).ok_or_else(
                            || {
                                let key = quote(&key.written());
                                Fault::error(format_args!(
                                    "expected string after substituting variables in key {key}"
                                ))
                            },
                        )?,
                    };
                    map.insert(name, value.json(scope)?);
                }
                Ok(map.into())
            }
            _ => to_json(self.value(scope)?.root(), scope.budget()),
        }
    }

    /// The field of the object that it is, if it is one variable that gives a field as it is.
    pub(crate) fn field(&self, scope: &Scope<'_>) -> Option<FieldPath> {
        let Self::Text(text) = self else { return None };
        scope.path_to(text.value(scope).ok()?.root())
    }
}
