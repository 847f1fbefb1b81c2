//! The cost that an API server estimates for a rule, before it takes a CRD.
//!
//! Ours is never more than the server's, so that we refuse no CRD that it takes. Where the server
//! does not know a size it assumes the largest, and we assume none.

use super::{DeclKind, DeclType, OLD_SELF};
use crate::Program;
use crate::check::macros::{self, Shape};
use crate::library::{scan, search};
use crate::plan::{Constant, LoopKind};
use crate::syntax::{Expr, Kind, parse};

const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;
/// Far beyond every limit, and far from an overflow.
const MAX_SIZE: u64 = 1 << 40;

#[derive(Clone, Copy, Default, PartialEq)]
enum Class {
    #[default]
    Unknown,
    Scalar,
    Text,
    List,
}

#[derive(Clone, Copy, Default)]
struct Estimate<'t> {
    cost: u64,
    size: u64,
    class: Class,
    /// Known of `self`, and of what is selected from it.
    declared: Option<&'t DeclType>,
    /// The loop's variable that it was selected from.
    local: Option<usize>,
}

impl<'t> Estimate<'t> {
    fn new(cost: u64, class: Class, size: u64) -> Self {
        Self { cost, size: size.min(MAX_SIZE), class, ..Self::default() }
    }

    fn of(cost: u64, declared: Option<&'t DeclType>) -> Self {
        let class = match declared.map(|declared| &declared.kind) {
            Some(DeclKind::String | DeclKind::Byte) => Class::Text,
            Some(DeclKind::List(..)) => Class::List,
            None | Some(DeclKind::Unknown | DeclKind::IntOrString) => Class::Unknown,
            Some(_) => Class::Scalar,
        };
        Self { declared, ..Self::new(cost, class, declared.map_or(0, |of| of.max_elements)) }
    }

    /// An item of a list, or a value of a map.
    fn element(self) -> Option<&'t DeclType> {
        match &self.declared?.kind {
            DeclKind::List(element, _) | DeclKind::Map(element) => Some(element),
            _ => None,
        }
    }
}

struct Local<'s, 't> {
    name: &'s str,
    declared: Option<&'t DeclType>,
    reads: usize,
}

struct Estimator<'s, 't> {
    of_self: &'t DeclType,
    /// Unless it is optional.
    of_old_self: Option<&'t DeclType>,
    locals: Vec<Local<'s, 't>>,
}

impl DeclType {
    /// The least that an API server estimates for one run of a rule on a value of this type.
    pub fn estimated_cost(&self, rule: &Program) -> u64 {
        let of_old_self = rule.reads(OLD_SELF).then_some(self);
        let mut estimator = Estimator { of_self: self, of_old_self, locals: Vec::new() };
        parse(rule.source(), false).map_or(0, |expr| estimator.estimate(&expr).cost)
    }
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

impl<'s, 't> Estimator<'s, 't> {
    fn estimate(&mut self, expr: &Expr<'s>) -> Estimate<'t> {
        match &*expr.kind {
            Kind::Literal(Constant::Text(text)) => {
                Estimate::new(0, Class::Text, text.chars().count() as u64)
            }
            Kind::Literal(Constant::Bytes(bytes)) => {
                Estimate::new(0, Class::Text, bytes.len() as u64)
            }
            Kind::Literal(_) => Estimate::new(0, Class::Scalar, 1),
            Kind::Name { name, .. } => self.name(name),
            Kind::Select { operand, field, optional } => self.select(operand, field, *optional),
            Kind::Index { operands: [holder, key], optional } => {
                let holder = self.estimate(holder);
                let cost = sum([1, holder.cost, self.estimate(key).cost]);
                let element = holder.element().filter(|_| !optional);
                Estimate { local: holder.local, ..Estimate::of(cost, element) }
            }
            Kind::Call { name, method, args } => self.call(name, *method, args),
            Kind::Logic { terms, .. } => Estimate::new(self.total(terms), Class::Scalar, 1),
            Kind::Conditional(parts) => {
                let [test, a, b] = parts.each_ref().map(|part| self.estimate(part));
                Estimate::new(sum([test.cost, a.cost.max(b.cost)]), a.class, a.size.max(b.size))
            }
            Kind::List(items) => {
                let cost = self.total(items.iter().map(|item| &item.value));
                Estimate::new(sum([NEW_LIST, cost]), Class::List, items.len() as u64)
            }
            Kind::Map(entries) => {
                let cost = self.total(entries.iter().flat_map(|entry| [&entry.key, &entry.value]));
                Estimate::new(sum([NEW_MAP, cost]), Class::Unknown, entries.len() as u64)
            }
            Kind::Object { .. } => Estimate::default(),
        }
    }

    fn total<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr<'s>>) -> u64
    where
        's: 'e,
    {
        sum(all.into_iter().map(|expr| self.estimate(expr).cost))
    }

    fn name(&mut self, name: &str) -> Estimate<'t> {
        match self.locals.iter().rposition(|local| local.name == name) {
            Some(place) => {
                self.locals[place].reads += 1;
                Estimate { local: Some(place), ..Estimate::of(1, self.locals[place].declared) }
            }
            None if name == "self" => Estimate::of(1, Some(self.of_self)),
            None if name == "oldSelf" => Estimate::of(1, self.of_old_self),
            None => Estimate::default(),
        }
    }

    fn select(&mut self, operand: &Expr<'s>, field: &str, optional: bool) -> Estimate<'t> {
        let holder = self.estimate(operand);
        let declared = match holder.declared.map(|declared| &declared.kind) {
            Some(DeclKind::Object(fields)) if !optional => {
                let spelled = |name: &str| super::escape(name).is_some_and(|name| name == field);
                fields.iter().find(|(name, _)| spelled(name)).map(|(_, declared)| declared)
            }
            Some(DeclKind::Object(_) | DeclKind::Map(_)) => None,
            _ => return Estimate::of(holder.cost, None),
        };
        Estimate { local: holder.local, ..Estimate::of(sum([holder.cost, 1]), declared) }
    }

    fn call(&mut self, name: &str, method: bool, args: &[Expr<'s>]) -> Estimate<'t> {
        if let ("has", false, [argument]) = (name, method, args)
            && let Kind::Select { operand, .. } = &*argument.kind
        {
            return Estimate::new(self.estimate(operand).cost, Class::Scalar, 1);
        }
        match method.then(|| macros::shape(name, args.len() - 1)).flatten() {
            Some(Shape::Loop { kind, variables, .. }) => self.comprehension(kind, variables, args),
            Some(Shape::Optional { .. }) => Estimate::of(self.estimate(&args[0]).cost, None),
            None => {
                let args: Vec<_> = args.iter().map(|arg| self.estimate(arg)).collect();
                let result = function(name, method, &args);
                Estimate {
                    cost: sum(args.iter().map(|arg| arg.cost).chain([result.cost])),
                    ..result
                }
            }
        }
    }

    fn comprehension(
        &mut self,
        kind: LoopKind,
        variables: usize,
        args: &[Expr<'s>],
    ) -> Estimate<'t> {
        let (range, outer) = (self.estimate(&args[0]), self.locals.len());
        for (place, variable) in args[1..=variables].iter().enumerate() {
            let is_element = place + 1 == variables && (range.class == Class::List || place == 1);
            if let Kind::Name { name, .. } = *variable.kind {
                let declared = range.element().filter(|_| is_element);
                self.locals.push(Local { name, declared, reads: 0 });
            }
        }
        let reads = |this: &Self| range.local.map(|place| this.locals[place].reads);
        let (reads_before, body) = (reads(self), self.total(&args[variables + 1..]));
        // In `x.a.all(y, y != x.b)` the server may take the size of `x.b` for that of `x.a`.
        let rounds = if reads(self) == reads_before { range.size } else { 0 };
        self.locals.truncate(outer);
        // What the macro expands to costs something in each round, and once.
        let (each, once, class, size) = match kind {
            LoopKind::All => (3, 1, Class::Scalar, 1),
            LoopKind::Exists => (4, 1, Class::Scalar, 1),
            LoopKind::ExistsOne => (2, 2, Class::Scalar, 1),
            LoopKind::List => (NEW_LIST + 2, NEW_LIST + 1, Class::List, rounds),
            LoopKind::MapValues | LoopKind::MapEntries | LoopKind::SortBy { .. } => {
                (0, 0, Class::Unknown, 0)
            }
        };
        let cost = sum([range.cost, once, rounds.saturating_mul(sum([each, body]))]);
        Estimate::new(cost, class, size)
    }
}

/// A call without its arguments, of which the receiver is the first.
fn function<'t>(name: &str, method: bool, args: &[Estimate<'t>]) -> Estimate<'t> {
    let [a, b, c] = [0, 1, 2].map(|place| args.get(place).copied().unwrap_or_default());
    let either_is = |class| a.class == class || b.class == class;
    let item = Estimate::of(0, a.element());
    let item_size = if item.class == Class::Text { item.size } else { 0 };
    let scalar = |cost| Estimate::new(cost, Class::Scalar, 1);
    let only = |cost| Estimate::of(cost, None);
    match (name, method) {
        ("_==_" | "_!=_", _) => scalar(scan(a.size.min(b.size))),
        ("_<_" | "_<=_" | "_>_" | "_>=_", _) if either_is(Class::Text) => {
            scalar(scan(a.size.min(b.size)))
        }
        ("_<_" | "_<=_" | "_>_" | "_>=_", _) => scalar(either_is(Class::Scalar).into()),
        ("_+_", _) if either_is(Class::Text) => {
            Estimate::new(scan(a.size + b.size), Class::Text, a.size + b.size)
        }
        ("_+_", _) if either_is(Class::List) => Estimate::new(1, Class::List, a.size + b.size),
        ("_+_", _) if either_is(Class::Scalar) => scalar(1),
        ("_-_" | "_*_" | "_/_" | "_%_" | "!_" | "size" | "int" | "isURL", _) => scalar(1),
        ("@in", _) if b.class == Class::List => scalar(b.size),
        ("matches", true) => scalar(search(a.size, b.size)),
        ("find" | "findAll", true) => only(search(a.size, b.size)),
        ("startsWith" | "endsWith", true) => scalar(scan(b.size)),
        ("contains", true) if args.len() == 2 => scalar(scan(a.size).saturating_mul(scan(b.size))),
        // With a third argument, the receiver is the namespace `sets`.
        ("contains" | "intersects" | "equivalent", true) => scalar(b.size.saturating_mul(c.size)),
        ("lowerAscii" | "upperAscii" | "substring" | "trim", true) => {
            Estimate::new(scan(a.size), Class::Text, a.size)
        }
        ("split", true) if args.len() == 2 => Estimate::new(scan(2 * a.size), Class::List, a.size),
        ("split" | "replace", true) => only(scan(2 * a.size)),
        ("join", true) => {
            let size = a.size.saturating_mul(item_size);
            Estimate::new(scan(size), Class::Text, size)
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", true) => match a.class {
            Class::List => only(a.size.saturating_mul(1 + scan(item_size))),
            _ => only(scan(a.size)),
        },
        ("url" | "ip" | "isIP" | "cidr" | "isCIDR", false)
        | ("quantity" | "isQuantity" | "semver" | "isSemver", false) => only(scan(a.size)),
        ("validate", true) => only(scan(b.size) * 32),
        _ => only(0),
    }
}
