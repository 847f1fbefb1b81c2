//! Which fields of an object an expression selects, so that they can be held against its schema.

use std::collections::HashMap;

use crate::check::macros::{self, Shape};
use crate::plan::{Constant, LoopKind};
use crate::syntax::{Expr, Kind, parse};

const MAX_PATHS: usize = 16;
const MAX_STEPS: usize = 32;

/// The way from the object to a value. `None` is any item of a list, or any value of a map.
pub type ObjectPath = Vec<Option<String>>;

/// Where a value may come from. `None` if that may be outside the object.
type Origin = Option<Vec<ObjectPath>>;

/// A field that is taken from a part of the object.
#[derive(Clone, Debug)]
pub struct Selection {
    /// That part is one of these.
    pub holders: Vec<ObjectPath>,
    pub field: String,
    /// The byte offset in the expression.
    pub offset: usize,
}

/// The variables that stand for parts of the object.
#[derive(Clone, Debug, Default)]
pub struct ObjectPaths(HashMap<String, Origin>);

impl ObjectPaths {
    /// Says that a variable, or a `variables.name`, holds one of these parts.
    pub fn bind(&mut self, name: &str, paths: Option<Vec<ObjectPath>>) {
        self.0.insert(name.to_owned(), paths);
    }

    /// What an expression selects, and the parts that its value may be.
    pub fn read(&self, source: &str) -> (Vec<Selection>, Option<Vec<ObjectPath>>) {
        let mut walk = Walk { globals: self, locals: Vec::new(), selections: Vec::new() };
        let origin = parse(source, false).ok().and_then(|expr| walk.origin(&expr));
        (walk.selections, origin)
    }
}

struct Walk<'g, 's> {
    globals: &'g ObjectPaths,
    locals: Vec<(&'s str, Origin)>,
    selections: Vec<Selection>,
}

fn below(origin: Origin, step: Option<&str>) -> Origin {
    let mut paths = origin.filter(|paths| paths.iter().all(|path| path.len() < MAX_STEPS))?;
    paths.iter_mut().for_each(|path| path.push(step.map(str::to_owned)));
    Some(paths)
}

fn either(a: Origin, b: Origin) -> Origin {
    Some([a?, b?].concat()).filter(|paths| paths.len() <= MAX_PATHS)
}

impl<'s> Walk<'_, 's> {
    fn origin(&mut self, expr: &Expr<'s>) -> Origin {
        match &*expr.kind {
            // A fallback such as `null` or `[]` has no fields to confuse with the object's.
            Kind::Literal(_) => Some(Vec::new()),
            Kind::List(items) => self.literal(items.iter().map(|item| &item.value)),
            Kind::Map(all) => self.literal(all.iter().flat_map(|entry| [&entry.key, &entry.value])),
            Kind::Object { fields, .. } => self.literal(fields.iter().map(|field| &field.value)),
            Kind::Logic { terms, .. } => self.literal(terms.iter()),
            Kind::Name { name, .. } => match self.locals.iter().rfind(|local| local.0 == *name) {
                Some((_, origin)) => origin.clone(),
                None => self.globals.0.get(*name)?.clone(),
            },
            Kind::Select { operand, field, .. } => self.select(expr.at, operand, field),
            Kind::Index { operands: [holder, key], .. } => match &*key.kind {
                Kind::Literal(Constant::Text(field)) => self.select(expr.at, holder, field),
                _ => {
                    self.origin(key);
                    below(self.origin(holder), None)
                }
            },
            Kind::Conditional(parts) => {
                let [_, a, b] = parts.each_ref().map(|part| self.origin(part));
                either(a, b)
            }
            Kind::Call { name, method, args } => self.call(name, *method, args),
        }
    }

    fn literal<'e>(&mut self, parts: impl Iterator<Item = &'e Expr<'s>>) -> Origin
    where
        's: 'e,
    {
        let origins: Vec<_> = parts.map(|part| self.origin(part)).collect();
        origins.is_empty().then(Vec::new)
    }

    fn select(&mut self, offset: usize, operand: &Expr<'s>, field: &str) -> Origin {
        if let Kind::Name { name: "variables", .. } = *operand.kind {
            return self.globals.0.get(&format!("variables.{field}"))?.clone();
        }
        let holders = self.origin(operand)?;
        self.selections.push(Selection { holders: holders.clone(), field: field.into(), offset });
        below(Some(holders), Some(field))
    }

    fn call(&mut self, name: &str, method: bool, args: &[Expr<'s>]) -> Origin {
        let Some(shape) = method.then(|| macros::shape(name, args.len() - 1)).flatten() else {
            let origins: Vec<_> = args.iter().map(|arg| self.origin(arg)).collect();
            let passes_on = matches!(name, "_+_" | "or" | "orValue" | "value" | "dyn");
            return origins.into_iter().reduce(either).filter(|_| passes_on)?;
        };
        let (range, outer) = (self.origin(&args[0]), self.locals.len());
        let (variables, last) = match shape {
            Shape::Loop { variables, .. } => (variables, below(range.clone(), None)),
            Shape::Optional { .. } => (1, range.clone()),
        };
        for (place, variable) in args[1..=variables].iter().enumerate() {
            if let Kind::Name { name, .. } = *variable.kind {
                self.locals.push((name, last.clone().filter(|_| place + 1 == variables)));
            }
        }
        self.literal(args[variables + 1..].iter());
        self.locals.truncate(outer);
        range.filter(|_| matches!(shape, Shape::Loop { kind: LoopKind::List, result: false, .. }))
    }
}
