//! Static types.

use std::fmt;
use std::sync::Arc;

/// The type of a variable or an expression, as the checker sees it.
///
/// Nothing holds an input to its declared type: evaluation goes by what the value turns out to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Known only at run time.
    Dyn,
    /// The type of `null`.
    Null,
    /// `bool`.
    Bool,
    /// `int`.
    Int,
    /// `uint`.
    Uint,
    /// `double`.
    Double,
    /// `string`.
    String,
    /// `bytes`.
    Bytes,
    /// `google.protobuf.Duration`.
    Duration,
    /// `google.protobuf.Timestamp`.
    Timestamp,
    /// See [`Type::list`].
    List(Arc<Type>),
    /// See [`Type::map`].
    Map(Arc<Type>, Arc<Type>),
    /// See [`Type::optional`].
    Optional(Arc<Type>),
    /// The type of a type, such as the expression `int`.
    Meta(Arc<Type>),
    /// See [`Type::object`].
    Object(Arc<ObjectType>),
    /// A library's type, which has functions and no fields.
    Opaque(&'static str),
    /// A type that the checker has yet to infer. Never the type of a compiled program.
    Unknown(usize),
}

/// A named type with fields. Two are the same type if they have the same name.
#[derive(Debug)]
pub struct ObjectType {
    pub(crate) name: String,
    /// `None` if it has every field, typed `dyn`.
    pub(crate) fields: Option<Vec<(String, Type)>>,
    /// The fields whose keys in JSON are spelled otherwise, with those keys.
    pub(crate) escapes: Vec<(String, String)>,
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Type {
    /// `list(item)`.
    pub fn list(item: Self) -> Self {
        Self::List(Arc::new(item))
    }

    /// `map(key, value)`.
    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    /// `optional_type(value)`.
    pub fn optional(value: Self) -> Self {
        Self::Optional(Arc::new(value))
    }

    /// A named type with these fields and no others. At run time it is a plain map.
    pub fn object<'f>(name: &str, fields: impl IntoIterator<Item = (&'f str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect();
        Self::Object(Arc::new(ObjectType {
            name: name.to_owned(),
            fields: Some(fields),
            escapes: Vec::new(),
        }))
    }

    /// The same [object](Self::object) with more fields.
    pub fn with_fields<'f>(&self, more: impl IntoIterator<Item = (&'f str, Self)>) -> Self {
        let Self::Object(object) = self else { return self.clone() };
        let own = object.fields.iter().flatten().map(|(name, of)| (name.clone(), of.clone()));
        let fields = own.chain(more.into_iter().map(|(name, of)| (name.to_owned(), of)));
        let (name, escapes) = (object.name.clone(), object.escapes.clone());
        Self::Object(Arc::new(ObjectType { name, fields: Some(fields.collect()), escapes }))
    }

    /// The type of `Object{}`: the result of an apply configuration.
    pub fn apply_configuration() -> Self {
        Self::open_object("Object")
    }

    /// The type of `JSONPatch{}`. A JSON Patch mutation gives a list of these.
    pub fn json_patch() -> Self {
        let text = ["op", "path", "from"].map(|name| (name, Self::String));
        Self::object("JSONPatch", text.into_iter().chain([("value", Self::Dyn)]))
    }

    pub(crate) fn open_object(name: &str) -> Self {
        Self::Object(Arc::new(ObjectType {
            name: name.to_owned(),
            fields: None,
            escapes: Vec::new(),
        }))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dyn | Self::Unknown(_) => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::List(item) => return write!(f, "list({item})"),
            Self::Map(key, value) => return write!(f, "map({key}, {value})"),
            Self::Optional(value) => return write!(f, "optional_type({value})"),
            Self::Meta(named) => return write!(f, "type({named})"),
            Self::Object(object) => &object.name,
            Self::Opaque(name) => name,
        })
    }
}
