//! Field selection, indexing and `has()`.

use smallvec::SmallVec;

use super::{Checked, Checker, Typed, fixed, typed};
use crate::error::Refusal;
use crate::plan::{Constant, Key, Node, Path, Step};
use crate::syntax::{Expr, Kind};
use crate::{ObjectType, Type};

/// cel-go skips the last part of a path's evaluation when the path is a branch or an index.
pub(super) fn inline(node: &mut Node) {
    if let Node::Path(path) = node {
        path.cost = 0;
        path.leaks_optional = path.tests_presence;
    }
}

fn extend(operand: Node, step: Step) -> Node {
    let mut path = match operand {
        Node::Path(path) if !path.tests_presence => path,
        start => {
            let cost = u64::from(!matches!(start, Node::Conditional(_)));
            Box::new(Path {
                start,
                steps: SmallVec::new(),
                tests_presence: false,
                leaks_optional: false,
                cost,
            })
        }
    };
    path.steps.push(step);
    Node::Path(path)
}

pub(super) fn field_type(at: usize, object: &ObjectType, field: &str) -> Result<Type, Refusal> {
    let Some(fields) = &object.fields else { return Ok(Type::Dyn) };
    let found = fields.iter().find(|(name, _)| name == field);
    found.map(|(_, of_type)| of_type.clone()).ok_or_else(|| {
        Refusal::new(at, format!("undefined field '{field}' of '{}'", object.name))
            .suggest(field, fields.iter().map(|(name, _)| name.as_str()))
    })
}

impl<'s> Checker<'_, 's> {
    pub(super) fn name_or_select(&mut self, expr: &Expr<'s>) -> Checked {
        let dotted = expr.dotted();
        let found =
            dotted.as_ref().and_then(|(parts, rooted)| self.lookup(expr.at, parts, *rooted));
        match (found, &*expr.kind) {
            (Some(found), _) => found,
            (None, Kind::Select { operand, field, optional }) => {
                self.select(expr.at, operand, field, *optional)
            }
            (None, _) => self.undeclared(expr.at, &dotted.unwrap_or_default().0.concat()),
        }
    }

    fn select(&mut self, at: usize, operand: &Expr<'s>, field: &str, optional: bool) -> Checked {
        if let Kind::Name { name: name @ "variables", .. } = *operand.kind
            && !self.is_local(name)
            && !self.declarations.variables.contains_key(name)
        {
            return self.lazy_field(at, field, optional);
        }
        self.check(operand).and_then(|operand| self.select_from(at, *operand, field, optional))
    }

    fn select_from(&mut self, at: usize, operand: Typed, field: &str, optional: bool) -> Checked {
        self.needs.fields.insert(field.into());
        let (holder, wrapped) = match self.types.resolve(&operand.of_type) {
            Type::Optional(holder) => (Type::clone(&holder), true),
            holder => (holder, optional),
        };
        let of_type = match &holder {
            _ if self.is_unchecked() => Type::Dyn,
            Type::Map(_, value) => Type::clone(value),
            Type::Object(object) => field_type(at, object, field)?,
            Type::Dyn | Type::Unknown(_) => {
                self.types.agree([(&Type::Dyn, &holder)]);
                Type::Dyn
            }
            _ => {
                let message = format!("type '{holder}' does not support field selection");
                return Err(Refusal::new(at, message));
            }
        };
        let escapes = if let Type::Object(object) = &holder { &object.escapes[..] } else { &[] };
        let key = escapes.iter().find(|(name, _)| name == field).map_or(field, |(_, key)| key);
        let node = extend(operand.node, Step { key: Key::Field(key.into()), optional });
        typed(node, if wrapped { Type::optional(of_type) } else { of_type })
    }

    pub(super) fn index(&mut self, at: usize, operands: &[Expr<'s>; 2], optional: bool) -> Checked {
        let (nodes, types) = self.check_all(operands)?;
        let of_type = self.resolve(at, if optional { "_[?_]" } else { "_[_]" }, false, &types)?.1;
        let [operand, key] = *fixed(at, nodes)?;
        let key = match key {
            Node::Constant(Constant::Text(field)) => Key::Field(field),
            Node::Constant(
                Constant::Bool(_) | Constant::Int(_) | Constant::Uint(_) | Constant::Double(_),
            ) => Key::Computed(key.into()),
            _ if key.is_constant() && self.is_strict() => {
                return Err(Refusal::new(at, "an index must be a string, a number or a bool"));
            }
            mut key => {
                inline(&mut key);
                Key::Computed(key.into())
            }
        };
        typed(extend(operand, Step { key, optional }), of_type)
    }

    pub(super) fn has(&mut self, argument: &Expr<'s>) -> Checked {
        let Kind::Select { operand, field, optional: false } = &*argument.kind else {
            let message = "invalid argument to has() macro: it takes a field, as in has(a.b)";
            return Err(Refusal::new(argument.at, message));
        };
        let mut checked = self.select(argument.at, operand, field, false)?;
        if let Node::Path(path) = &mut checked.node {
            path.tests_presence = true;
            path.cost = 0;
        }
        checked.of_type = Type::Bool;
        Ok(checked)
    }
}
