//! What `cue` exported, with the comments that steer a patch and with where each value came from.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use portcullis_cue::tree::{Declaration, Element, Expr, Kind};
use serde_json::Value as Json;

use crate::render::source::tag;

/// An export takes defaults for values. This leads back to the value as it was before.
pub(super) enum Origin {
    Template(usize),
    /// By a label or an index.
    Inside(Arc<Self>, Json),
    Both(Arc<Self>, Arc<Self>),
    /// What a struct asks of an optional field, or a list of the item after its last.
    Beyond(Arc<Self>, Json),
}

impl Origin {
    pub(super) fn templates(&self) -> Vec<usize> {
        match self {
            Self::Template(number) => vec![*number],
            Self::Inside(outer, _) | Self::Beyond(outer, _) => outer.templates(),
            Self::Both(one, other) => [one.templates(), other.templates()].concat(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) content: Content,
    /// `None` for plain data.
    pub(super) origin: Option<Arc<Origin>>,
    /// The structs or lists that a patch has merged into it, each list with its own length.
    pub(super) merged: Vec<(Arc<Origin>, usize)>,
    pub(super) patch_key: Option<String>,
    pub(super) patch_strategy: Option<String>,
}

#[derive(Clone)]
pub(super) enum Content {
    Scalar(Json),
    List(Vec<Node>),
    Struct(BTreeMap<String, Node>),
}

impl From<Content> for Node {
    fn from(content: Content) -> Self {
        Self { content, origin: None, merged: Vec::new(), patch_key: None, patch_strategy: None }
    }
}

impl From<Json> for Node {
    fn from(json: Json) -> Self {
        Self::from(match json {
            Json::Array(items) => Content::List(items.into_iter().map(Self::from).collect()),
            Json::Object(fields) => Content::Struct(
                fields.into_iter().map(|(key, value)| (key, value.into())).collect(),
            ),
            scalar => Content::Scalar(scalar),
        })
    }
}

impl Node {
    /// Reads what `cue export --out cue` printed.
    pub(super) fn read(printed: &str) -> Result<Self, String> {
        let unreadable = |problem| format!("what cue printed cannot be read: {problem}");
        let file = portcullis_cue::parse(printed).map_err(|error| unreadable(error.to_string()))?;
        fields(&file.declarations).ok_or_else(|| unreadable("it is not plain data".into()))
    }

    pub(super) fn coming_from(mut self, origin: Arc<Origin>) -> Self {
        let inside =
            |step: Json, node: Self| node.coming_from(Origin::Inside(origin.clone(), step).into());
        self.content = match self.content {
            Content::List(items) => Content::List(
                items.into_iter().enumerate().map(|(at, item)| inside(at.into(), item)).collect(),
            ),
            Content::Struct(fields) => Content::Struct(
                fields
                    .into_iter()
                    .map(|(key, node)| (key.clone(), inside(key.into(), node)))
                    .collect(),
            ),
            scalar => scalar,
        };
        Self { origin: Some(origin), ..self }
    }

    /// Whose optional fields, or whose `...`, hold for it.
    pub(super) fn parts(&self) -> Vec<(Arc<Origin>, usize)> {
        let length = if let Content::List(items) = &self.content { items.len() } else { 0 };
        self.origin
            .iter()
            .map(|origin| (origin.clone(), length))
            .chain(self.merged.clone())
            .collect()
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        match &self.content {
            Content::Struct(fields) => fields.get(key),
            Content::List(items) => items.get(key.parse::<usize>().ok()?),
            Content::Scalar(_) => None,
        }
    }

    pub(super) fn children(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match &self.content {
            Content::Struct(fields) => Box::new(fields.values()),
            Content::List(items) => Box::new(items.iter()),
            Content::Scalar(_) => Box::new(std::iter::empty()),
        }
    }

    pub(super) fn into_fields(self) -> Option<BTreeMap<String, Self>> {
        match self.content {
            Content::Struct(fields) => Some(fields),
            _ => None,
        }
    }

    pub(super) fn to_json(&self) -> Json {
        match &self.content {
            Content::Scalar(scalar) => scalar.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Struct(fields) => {
                fields.iter().map(|(key, node)| (key, node.to_json())).collect()
            }
        }
    }
}

fn fields(declarations: &[Declaration<'_>]) -> Option<Node> {
    let mut fields = BTreeMap::new();
    for declaration in declarations {
        match declaration {
            Declaration::Field(field) => {
                let mut node = value(&field.value)?;
                node.patch_key = tag(&field.comments, "patchKey").map(String::from);
                node.patch_strategy = tag(&field.comments, "patchStrategy").map(String::from);
                fields.insert(field.name()?.to_owned(), node);
            }
            Declaration::Embedding(only) if declarations.len() == 1 => return value(only),
            Declaration::Attribute(_) => {}
            _ => return None,
        }
    }
    Some(Content::Struct(fields).into())
}

fn value(expression: &Expr<'_>) -> Option<Node> {
    match &expression.kind {
        Kind::Struct { declarations, .. } => fields(declarations),
        Kind::List(elements) => {
            let items = elements.iter().map(|element| match element {
                Element::Value(item) => value(item),
                _ => None,
            });
            Some(Content::List(items.collect::<Option<_>>()?).into())
        }
        _ => scalar(expression).map(Node::from),
    }
}

/// A literal, as JSON has it.
pub(crate) fn scalar(expression: &Expr<'_>) -> Option<Json> {
    let number = |text: &str| {
        let whole = text.parse::<i64>().ok().map(Json::from);
        whole.or_else(|| serde_json::Number::from_f64(text.parse().ok()?).map(Json::from))
    };
    match &expression.kind {
        Kind::Null => Some(Json::Null),
        Kind::Bool(value) => Some((*value).into()),
        Kind::String(text) => Some(text.as_str().into()),
        Kind::Bytes(bytes) => Some(base64::engine::general_purpose::STANDARD.encode(bytes).into()),
        Kind::Number(text) => number(text),
        Kind::Unary("-", operand) if let Kind::Number(text) = operand.kind => {
            number(&format!("-{text}"))
        }
        _ => None,
    }
}
