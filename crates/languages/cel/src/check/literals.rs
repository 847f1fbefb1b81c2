//! List, map and object literals.

use super::paths::field_type;
use super::unify::wider;
use super::{Checked, Checker, typed};
use crate::Type;
use crate::error::Refusal;
use crate::plan::{Node, Part};
use crate::syntax::{Entry, Expr};

/// The types of a literal's items, keys or values so far.
#[derive(Default)]
struct Column {
    first: Option<Type>,
    joined: Option<Type>,
}

impl<'s> Checker<'_, 's> {
    fn may_mix(&self) -> bool {
        self.in_format || !self.is_strict() || self.declarations.mixes_literals
    }

    /// The type that an entry's value adds: for an optional entry, the type inside.
    fn entry_type<Key>(&self, entry: &Entry<'s, Key>, of_type: &Type) -> Result<Type, Refusal> {
        match (entry.optional, self.types.resolve(of_type)) {
            (true, Type::Optional(inner)) => Ok(Type::clone(&inner)),
            (false, resolved) => Ok(resolved),
            (true, Type::Dyn) if self.may_mix() => Ok(Type::Dyn),
            (true, other) => Err(self.mismatch(entry.value.at, &Type::optional(other), of_type)),
        }
    }

    fn add(&mut self, column: &mut Column, at: usize, of_type: Type) {
        match &column.first {
            None => column.first = Some(of_type.clone()),
            Some(_) if self.may_mix() => {}
            Some(first) => self.alike.push((at, first.clone(), of_type.clone())),
        }
        column.joined = Some(match &column.joined {
            None => of_type,
            Some(joined) if self.types.agree([(joined, &of_type)]) => {
                if of_type == Type::Null {
                    joined.clone()
                } else {
                    wider(joined, &of_type)
                }
            }
            Some(_) => Type::Dyn,
        });
    }

    fn joined(&mut self, column: Column) -> Type {
        column.joined.unwrap_or_else(|| self.unknown())
    }

    pub(super) fn check_literals_are_uniform(&self) -> Result<(), Refusal> {
        let mut pairs = self.alike.iter();
        match pairs.find(|(_, first, other)| self.types.finish(first) != self.types.finish(other)) {
            Some((at, first, other)) => Err(self.mismatch(*at, first, other)),
            None => Ok(()),
        }
    }

    /// Also leaves the type of each item in `types`.
    pub(super) fn list(
        &mut self,
        at: usize,
        items: &[Entry<'s, ()>],
        types: &mut Vec<Type>,
    ) -> Checked {
        let (mut parts, mut column) = (Vec::new(), Column::default());
        for item in items {
            let value = self.check(&item.value)?;
            let of_type = self.entry_type(item, &value.of_type)?;
            types.push(value.of_type);
            self.add(&mut column, item.value.at, of_type);
            parts.push(Part { key: (), value: value.node, optional: item.optional });
        }
        let constant = parts.iter().all(|part| part.value.is_constant());
        let of_type = Type::list(self.joined(column));
        self.aggregate(at, Node::List(parts.into()), constant, of_type)
    }

    pub(super) fn map(&mut self, at: usize, entries: &[Entry<'s, Expr<'s>>]) -> Checked {
        let (mut parts, mut keys, mut values) = (Vec::new(), Column::default(), Column::default());
        for entry in entries {
            let (key, value) = (self.check(&entry.key)?, self.check(&entry.value)?);
            let of_type = self.entry_type(entry, &value.of_type)?;
            self.add(&mut keys, entry.key.at, key.of_type);
            self.add(&mut values, entry.value.at, of_type);
            parts.push(Part { key: key.node, value: value.node, optional: entry.optional });
        }
        if self.declarations.has_extensions {
            self.note_kind(&parts);
        }
        let constant = parts.iter().all(|part| part.key.is_constant() && part.value.is_constant());
        let of_type = Type::map(self.joined(keys), self.joined(values));
        self.aggregate(at, Node::Map(parts.into()), constant, of_type)
    }

    fn aggregate(&self, at: usize, node: Node, constant: bool, of_type: Type) -> Checked {
        typed(if constant { self.fold(at, "literal", node)? } else { node }, of_type)
    }

    pub(super) fn object(
        &mut self,
        at: usize,
        name: &str,
        fields: &[Entry<'s, &'s str>],
    ) -> Checked {
        let Some(Type::Object(object)) = self.object_type(name) else {
            return Err(self.unknown_object(at, name));
        };
        let mut parts = Vec::new();
        for field in fields {
            let value = self.check(&field.value)?;
            let found = match value.of_type {
                Type::Dyn => Type::Dyn,
                _ => self.entry_type(field, &value.of_type)?,
            };
            self.require(field.value.at, &found, &field_type(field.value.at, &object, field.key)?)?;
            parts.push(Part { key: field.key.into(), value: value.node, optional: field.optional });
        }
        typed(Node::Object(Box::new((name.to_owned(), parts))), Type::Object(object))
    }

    fn unknown_object(&self, at: usize, name: &str) -> Refusal {
        let message = format!("undeclared reference to '{name}'");
        if self.declarations.mutation_types {
            Refusal::new(at, message).suggest(name, ["Object", "JSONPatch"].into_iter())
        } else {
            Refusal::new(at, message + ": only mutations may build objects")
        }
    }
}
