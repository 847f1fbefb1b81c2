//! What the rules in a CRD's `x-kubernetes-validations` see: `self` and `oldSelf`, typed by a schema.

mod estimate;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_value::{Budget, Exhausted, Value};

use crate::runtime::{Fault, Val};
use crate::{Activation, Arena, Declarations, ObjectType, Program, Type, admission};

const SELF: usize = 0;
const OLD_SELF: usize = 1;
const OPTIONAL_OLD_SELF: usize = 2;

/// What CEL needs to know of a schema.
#[derive(Clone, Debug)]
pub struct DeclType {
    pub kind: DeclKind,
    /// The most bytes, items or entries that a value may have, for estimates of cost.
    pub max_elements: u64,
}

/// A schema's `type`, and its `format` where that changes the type in CEL.
#[derive(Clone, Debug)]
pub enum DeclKind {
    /// Without a type. Rules cannot select it.
    Unknown,
    IntOrString,
    Boolean,
    Integer,
    Number,
    String,
    Byte,
    Date,
    DateTime,
    Duration,
    List(Box<DeclType>, ListType),
    Map(Box<DeclType>),
    /// By the names that the fields have in JSON.
    Object(BTreeMap<String, DeclType>),
}

/// `x-kubernetes-list-type`.
#[derive(Clone, Debug)]
pub enum ListType {
    Atomic,
    Set,
    /// With its keys.
    Map(Vec<String>),
}

impl DeclType {
    /// Whether rules can see values of this type.
    pub fn is_known(&self) -> bool {
        match &self.kind {
            DeclKind::Unknown => false,
            DeclKind::List(inner, _) | DeclKind::Map(inner) => inner.is_known(),
            _ => true,
        }
    }

    /// The names that a rule on a value of this type may use.
    pub fn declarations(&self, has_optional_old_self: bool) -> Declarations {
        let (mut declarations, of_type) = (Declarations::kubernetes(), self.cel_type("self"));
        declarations.variable("self", SELF, of_type.clone());
        match has_optional_old_self {
            true => declarations.variable("oldSelf", OPTIONAL_OLD_SELF, Type::optional(of_type)),
            false => declarations.variable("oldSelf", OLD_SELF, of_type),
        };
        declarations
    }

    /// Gives values to the names of [`declarations`](Self::declarations).
    pub fn activation<'a>(
        &'a self,
        arena: &'a Arena,
        budget: &'a Budget,
        value: Value<'a>,
        old: Option<Value<'a>>,
    ) -> Result<Activation<'a>, Exhausted> {
        let mut activation = Activation::new(arena, &[], budget);
        let context = activation.context;
        let slots = || -> Result<_, Fault<'a>> {
            let old = old.map(|old| self.read(&context, old)).transpose()?;
            let new = self.read(&context, value)?;
            context.keep([new, old.unwrap_or(Val::Null), context.optional(old)?])
        };
        // Nothing fails here but the budget.
        activation.typed_slots = slots().map_or(&[], |slots| slots);
        budget.status().map(|()| activation)
    }

    /// Objects at different places are different types, so each is named for its place.
    fn cel_type(&self, place: &str) -> Type {
        match &self.kind {
            DeclKind::Unknown | DeclKind::IntOrString => Type::Dyn,
            DeclKind::Boolean => Type::Bool,
            DeclKind::Integer => Type::Int,
            DeclKind::Number => Type::Double,
            DeclKind::String => Type::String,
            DeclKind::Byte => Type::Bytes,
            DeclKind::Date | DeclKind::DateTime => Type::Timestamp,
            DeclKind::Duration => Type::Duration,
            DeclKind::List(item, _) => Type::list(item.cel_type(&format!("{place}[]"))),
            DeclKind::Map(value) => Type::map(Type::String, value.cel_type(&format!("{place}[]"))),
            DeclKind::Object(properties) => object_type(properties, place),
        }
    }
}

fn object_type(properties: &BTreeMap<String, DeclType>, place: &str) -> Type {
    let (mut fields, mut escapes) = (Vec::new(), Vec::new());
    for (name, property) in properties.iter().filter(|(_, property)| property.is_known()) {
        let Some(escaped) = escape(name) else { continue };
        let of_type = property.cel_type(&format!("{place}.{escaped}"));
        // After a dot, a reserved word needs no escape.
        if admission::is_reserved(name) {
            fields.push((name.clone(), of_type.clone()));
        }
        if escaped != *name {
            escapes.push((escaped.clone(), name.clone()));
        }
        fields.push((escaped, of_type));
    }
    Type::Object(Arc::new(ObjectType { name: place.to_owned(), fields: Some(fields), escapes }))
}

/// How a rule spells a property, if it can.
fn escape(name: &str) -> Option<String> {
    if admission::is_reserved(name) {
        return Some(format!("__{name}__"));
    }
    let escapes =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let escaped = escapes.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    admission::is_identifier(&escaped).then_some(escaped)
}

impl Program {
    /// Whether a rule reads `oldSelf`, which makes it a transition rule.
    pub fn reads_old_self(&self) -> bool {
        self.reads(OLD_SELF) || self.reads(OPTIONAL_OLD_SELF)
    }
}
