//! The macros that bind variables: comprehensions, `optMap` and `optFlatMap`.

use super::{Checked, Checker, Local, Typed, typed};
use crate::Type;
use crate::error::Refusal;
use crate::plan::{Loop, LoopKind, Node};
use crate::syntax::{Expr, Kind};

/// What a macro does, and which arguments it takes after its receiver.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Loop { kind: LoopKind, variables: usize, condition: bool, result: bool },
    Optional { wraps: bool },
}

const fn test(kind: LoopKind, variables: usize) -> Shape {
    Shape::Loop { kind, variables, condition: true, result: false }
}

const fn transform(kind: LoopKind, variables: usize, condition: bool) -> Shape {
    Shape::Loop { kind, variables, condition, result: true }
}

const MACROS: [(&str, Shape); 19] = [
    ("all", test(LoopKind::All, 1)),
    ("all", test(LoopKind::All, 2)),
    ("exists", test(LoopKind::Exists, 1)),
    ("exists", test(LoopKind::Exists, 2)),
    ("exists_one", test(LoopKind::ExistsOne, 1)),
    ("exists_one", test(LoopKind::ExistsOne, 2)),
    ("existsOne", test(LoopKind::ExistsOne, 2)),
    ("filter", test(LoopKind::List, 1)),
    ("map", transform(LoopKind::List, 1, false)),
    ("map", transform(LoopKind::List, 1, true)),
    ("transformList", transform(LoopKind::List, 2, false)),
    ("transformList", transform(LoopKind::List, 2, true)),
    ("transformMap", transform(LoopKind::MapValues, 2, false)),
    ("transformMap", transform(LoopKind::MapValues, 2, true)),
    ("transformMapEntry", transform(LoopKind::MapEntries, 2, false)),
    ("transformMapEntry", transform(LoopKind::MapEntries, 2, true)),
    ("sortBy", transform(LoopKind::SortBy { typed: false }, 1, false)),
    ("optMap", Shape::Optional { wraps: true }),
    ("optFlatMap", Shape::Optional { wraps: false }),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> + Clone {
    MACROS.iter().map(|(name, _)| *name)
}

pub(crate) fn shape(name: &str, arguments: usize) -> Option<Shape> {
    let takes = |shape| match shape {
        Shape::Loop { variables, condition, result, .. } => {
            variables + usize::from(condition) + usize::from(result)
        }
        Shape::Optional { .. } => 2,
    };
    MACROS
        .iter()
        .find(|(known, shape)| *known == name && takes(*shape) == arguments)
        .map(|found| found.1)
}

impl<'s> Checker<'_, 's> {
    /// `args` holds the receiver and as many arguments as `shape` takes.
    pub(super) fn expand(&mut self, at: usize, shape: Shape, args: &[Expr<'s>]) -> Checked {
        let range = self.check(&args[0])?;
        match shape {
            Shape::Optional { wraps } => self.map_optional(args, *range, wraps),
            Shape::Loop { kind, variables, condition, result } => {
                let (outer, steps_before) = (self.locals.len(), self.steps);
                let first = self.bind_items(&args[0], &range.of_type, &args[1..=variables])?;
                let condition =
                    if condition { Some(self.condition(&args[variables + 1])?) } else { None };
                let result = if result { Some(self.check(&args[args.len() - 1])?) } else { None };
                self.locals.truncate(outer);
                let body = Body { kind, two_variables: variables == 2, first, condition, result };
                self.comprehension(at, *range, body, self.steps - steps_before)
            }
        }
    }

    pub(super) fn bind(&mut self, variable: &Expr<'s>, of_type: Type) -> Result<(), Refusal> {
        let Kind::Name { name, rooted: false } = *variable.kind else {
            return Err(Refusal::new(variable.at, "argument must be a simple name"));
        };
        if name == "__result__" {
            return Err(Refusal::new(
                variable.at,
                "iteration variable overwrites accumulator variable",
            ));
        }
        self.locals.push(Local { name, of_type, read: false, is_bound: false });
        Ok(())
    }

    /// Declares a comprehension's variables, and gives the type of the first.
    fn bind_items(
        &mut self,
        range: &Expr<'s>,
        of_type: &Type,
        variables: &[Expr<'s>],
    ) -> Result<Type, Refusal> {
        let (first, second) = match self.types.resolve(of_type) {
            Type::List(item) if variables.len() == 1 => (Type::clone(&item), Type::Dyn),
            Type::List(item) => (Type::Int, Type::clone(&item)),
            Type::Map(key, value) => (Type::clone(&key), Type::clone(&value)),
            open if self.types.agree([(&Type::Dyn, &open)])
                && (matches!(open, Type::Dyn | Type::Unknown(_)) || self.is_unchecked()) =>
            {
                (Type::Dyn, Type::Dyn)
            }
            other => {
                let why = "cannot be range of a comprehension (must be list, map, or dynamic)";
                return Err(Refusal::new(range.at, format!("expression of type '{other}' {why}")));
            }
        };
        for (variable, of_type) in variables.iter().zip([first.clone(), second]) {
            self.bind(variable, of_type)?;
        }
        match (variables, self.locals.as_slice()) {
            ([_, second], [.., a, b]) if a.name == b.name => {
                Err(Refusal::new(second.at, format!("duplicate variable name: {}", b.name)))
            }
            _ => Ok(first),
        }
    }

    fn comprehension(&mut self, at: usize, range: Typed, body: Body, steps: usize) -> Checked {
        let Body { mut kind, two_variables, first, condition, result } = body;
        let (result, gives) = result.map(|result| (result.node, result.of_type)).unzip();
        let gives = gives.unwrap_or_else(|| first.clone());
        let of_type = match &mut kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => Type::Bool,
            LoopKind::List => Type::list(gives),
            LoopKind::MapValues => Type::map(first, gives),
            LoopKind::MapEntries => {
                let map = Type::map(self.unknown(), self.unknown());
                self.require(at, &gives, &map)?;
                map
            }
            LoopKind::SortBy { typed } => {
                let args = [range.of_type, Type::list(gives)];
                let (overloads, sorted) = self.resolve(at, "@sortBy", true, &args)?;
                *typed = overloads.len() == 1;
                sorted
            }
        };
        let plan = Loop { kind, range: range.node, two_variables, condition, result, steps };
        typed(Node::Loop(Box::new(plan)), self.types.resolve(&of_type))
    }

    fn map_optional(&mut self, args: &[Expr<'s>], target: Typed, wraps: bool) -> Checked {
        let value = self.unknown();
        self.require(args[0].at, &target.of_type, &Type::optional(value.clone()))?;
        self.bind(&args[1], self.types.resolve(&value))?;
        let result = self.check(&args[2])?;
        let reads_value = self.locals.pop().is_some_and(|local| local.read);
        let of_type = if wraps { Type::optional(result.of_type) } else { result.of_type };
        let optional = Type::optional(self.unknown());
        self.require(args[2].at, &of_type, &optional)?;
        let operands = Box::new([target.node, result.node]);
        typed(Node::MapOptional { operands, wraps, reads_value }, self.types.resolve(&of_type))
    }
}

/// A comprehension's arguments, checked.
struct Body {
    kind: LoopKind,
    two_variables: bool,
    /// The type of the first variable.
    first: Type,
    condition: Option<Node>,
    result: Option<Box<Typed>>,
}
