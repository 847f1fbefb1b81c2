//! Forms that edit an object. A form changes only the fields that it shows and that were changed, so
//! whatever else the object holds survives it.

mod read;
mod render;
mod rows;
mod schema;

use portcullis_manage::{Code, Detail, Error, Result};
use serde_json::{Value as Json, json};

use crate::web::Params;
pub(crate) use render::Rendering;
pub(crate) use schema::parameter_fields;

/// The hidden field that holds the object as it was when the form was opened.
pub(crate) const BASE: &str = "base";
/// The one that holds it with the edits that were made in another editor, if any were.
pub(crate) const START: &str = "start";
/// The one that holds the YAML which the form was opened from, with its comments.
pub(crate) const WRITTEN: &str = "written";

/// What a piece of text is read as.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scalar {
    Text,
    Integer,
    Number,
    IntegerOrText,
    Boolean,
    OneOf(Vec<String>),
}

/// One field of each row.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) key: String,
    pub(crate) label: String,
    pub(crate) scalar: Scalar,
    pub(crate) default: Json,
    pub(crate) example: String,
    /// Offered as one types. Anything else may be typed too.
    pub(crate) suggestions: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Widget {
    One(Scalar),
    /// One of a few words, each with what it means.
    Choice(&'static [(&'static str, &'static str)]),
    /// Any of some words.
    Ticks(Vec<String>),
    /// A list, an entry a line.
    Lines(Scalar),
    /// A list of flat objects.
    Rows(Vec<Column>),
    /// A map.
    Pairs(Scalar),
    /// A time in UTC, to the minute.
    Time,
    /// Anything else.
    Yaml,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    path: Vec<String>,
    label: String,
    help: String,
    widget: Widget,
    default: Json,
    example: String,
    is_required: bool,
}

impl Column {
    pub(crate) fn text(key: &str, label: &str) -> Self {
        let (key, label) = (key.into(), label.into());
        let (default, example, suggestions) = Default::default();
        Self { key, label, scalar: Scalar::Text, default, example, suggestions }
    }
}

impl Field {
    /// `path` has dots between its keys.
    pub(crate) fn new(path: &str, label: &str, widget: Widget) -> Self {
        Self {
            path: path.split('.').map(String::from).collect(),
            label: label.into(),
            help: String::new(),
            widget,
            default: Json::Null,
            example: String::new(),
            is_required: false,
        }
    }

    pub(crate) fn text(path: &str, label: &str) -> Self {
        Self::new(path, label, Widget::One(Scalar::Text))
    }

    pub(crate) fn lines(path: &str, label: &str) -> Self {
        Self::new(path, label, Widget::Lines(Scalar::Text))
    }

    pub(crate) fn help(self, help: &str) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn example(self, example: &str) -> Self {
        Self { example: example.into(), ..self }
    }

    /// What holds while the object does not have the field.
    pub(crate) fn or(self, default: impl Into<Json>) -> Self {
        Self { default: default.into(), ..self }
    }

    pub(crate) fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// As faults name it, and as the form does.
    fn name(&self) -> String {
        self.path.join(".")
    }

    fn value<'a>(&'a self, object: &'a Json) -> &'a Json {
        let value = self.path.iter().fold(object, |parent, key| &parent[key]);
        if value.is_null() { &self.default } else { value }
    }

    /// The rest of a fault's path, if the fault is in this field.
    fn below<'d>(&self, detail: &'d Detail) -> Option<&'d str> {
        let rest = detail.field.as_deref()?.strip_prefix(&self.name())?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then_some(rest)
    }
}

/// Sets a field or, with `null`, removes it and the maps that this leaves empty.
fn put(object: &mut Json, path: &[String], value: Json) {
    let Some((key, rest)) = path.split_first() else { return *object = value };
    if !object.is_object() {
        *object = json!({});
    }
    let is_removal = value.is_null();
    put(&mut object[key], rest, value);
    if is_removal && (rest.is_empty() || object[key] == json!({})) {
        object.as_object_mut().map(|map| map.remove(key));
    }
}

/// The object that a form was opened with, and the one that its fields edit. Both are `fresh` unless the
/// form was sent.
pub(crate) fn opened(fresh: Json, sent: &Params) -> Result<[Json; 2]> {
    let read =
        |name| sent.has(name).then(|| serde_json::from_str(sent.raw(name)).unwrap_or_default());
    let base: Json = read(BASE).unwrap_or(fresh);
    let both = [base.clone(), read(START).unwrap_or(base)];
    match both.iter().all(|object| object["metadata"].is_object() && object["spec"].is_object()) {
        true => Ok(both),
        false => Err(Code::BadRequest.because("the form is damaged; reload its page")),
    }
}

/// An object on its way through a form.
pub(crate) struct Draft {
    /// As it was when the form was opened, with the version that it had then.
    pub(crate) base: Json,
    start: Json,
    /// It holds as much as could be read of a field that has a fault.
    pub(crate) object: Json,
    unreadable: Vec<Detail>,
    sent: Params,
}

impl Draft {
    /// `fresh`, or if the form was sent, what it makes of the object that it was opened with.
    pub(crate) fn new<'f>(
        fresh: Json,
        fields: impl IntoIterator<Item = &'f Field>,
        sent: &Params,
    ) -> Result<Self> {
        let [base, start] = opened(fresh, sent)?;
        let (mut object, mut unreadable) = (start.clone(), Vec::new());
        for field in fields {
            let value = read::read(field, sent, &mut unreadable);
            if let Some(value) = value.filter(|new| !field.widget.is_same(new, field.value(&start)))
            {
                put(&mut object, &field.path, value);
            }
        }
        for key in ["metadata", "spec"] {
            object[key] = object[key].as_object().cloned().unwrap_or_default().into();
        }
        Ok(Self { base, start, object, unreadable, sent: sent.clone() })
    }

    /// The YAML that the form was opened from, unless a field has been changed since.
    pub(crate) fn written(&self) -> Option<String> {
        let text = self.sent.raw(WRITTEN);
        (!text.is_empty() && self.object == self.start).then(|| text.to_owned())
    }

    /// The object, unless a field could not be read.
    pub(crate) fn finished(&self) -> Result<&Json> {
        match self.unreadable.is_empty() {
            true => Ok(&self.object),
            false => Err(Error::detailed(Code::Invalid, self.unreadable.clone())),
        }
    }
}

#[cfg(test)]
mod tests;
