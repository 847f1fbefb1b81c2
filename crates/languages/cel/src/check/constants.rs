//! Work that is done once, at compile time, because its inputs are constant.

use std::sync::Arc;

use portcullis_value::{Budget, Document};
use serde_json::Value as Json;

use super::{Checked, Checker};
use crate::error::Refusal;
use crate::library::{Regex, check_template, no_cost};
use crate::plan::{Call, Constant, Node};
use crate::runtime::{Fault, Val};
use crate::syntax::{Expr, Kind};
use crate::{Activation, Arena};

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

/// The value as JSON, if it would read back the same.
fn exact_json(value: Val<'_>) -> Option<Json> {
    if let Some(list) = value.as_list() {
        return list.iter().map(exact_json).collect();
    }
    if let Some(map) = value.as_map() {
        return map.iter().map(|(key, value)| Some((key.as_text()?, exact_json(value)?))).collect();
    }
    match value {
        Val::Null => Some(Json::Null),
        Val::Bool(flag) => Some(flag.holds().into()),
        Val::Int(number) => Some(number.into()),
        Val::Double(number) if number.is_finite() => Some(number.into()),
        Val::Text(text) => Some(text.into()),
        _ => None,
    }
}

fn constant(value: Val<'_>) -> Option<Constant> {
    Some(match value {
        Val::Null => Constant::Null,
        Val::Bool(flag) => Constant::Bool(flag.holds()),
        Val::Int(number) => Constant::Int(number),
        Val::Uint(number) => Constant::Uint(number),
        Val::Double(number) => Constant::Double(number),
        Val::Text(text) => Constant::Text(text.into()),
        Val::Bytes(bytes) => Constant::Bytes(bytes.into()),
        Val::Duration(nanos) => Constant::Duration(nanos),
        Val::Timestamp(time) => Constant::Timestamp(time),
        Val::Type(name) => Constant::Type(name.into()),
        _ => Constant::Tree(Arc::new(Document::from(exact_json(value)?))),
    })
}

/// Evaluates a node that reads no variable.
fn with_value<T>(node: &Node, read: impl FnOnce(Result<Val<'_>, Fault<'_>>) -> T) -> T {
    let (arena, budget) = (Arena::new(), Budget::for_input(0, None));
    read(Activation::new(&arena, &[], &budget).evaluate_constant(node))
}

/// For a constant list of strings, numbers and bools, its length. cel-go makes a set of it.
fn set_size(node: &Node) -> Option<usize> {
    let is_key = |item: Val<'_>| {
        matches!(item, Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Text(_))
    };
    let size = |value: Result<Val<'_>, Fault<'_>>| {
        let list = value.ok()?.as_list()?;
        list.iter().all(is_key).then(|| list.len())
    };
    node.is_constant().then(|| with_value(node, size))?
}

impl<'s> Checker<'_, 's> {
    /// Replaces a node whose operands are all constant with its value. `what` names it in errors.
    pub(super) fn fold(&self, at: usize, what: &str, node: Node) -> Result<Node, Refusal> {
        if !self.is_strict() {
            return Ok(node);
        }
        let folded = with_value(&node, |value| value.map(constant).map_err(Fault::into_error));
        match folded {
            // A tree passes for input, which an apply configuration must tell from a literal.
            Ok(Some(Constant::Tree(_))) if self.declarations.keeps_literals => {
                Ok(Node::Free(Box::new(node)))
            }
            Ok(Some(constant)) => Ok(Node::Constant(constant)),
            Ok(None) => Ok(Node::Free(Box::new(node))),
            Err(error) => Err(Refusal::new(at, format!("invalid {what} argument: {error}"))),
        }
    }

    pub(super) fn precompute(&mut self, at: usize, mut call: Call) -> Result<Node, Refusal> {
        match (call.name, call.args.as_slice()) {
            (name, [operand]) if operand.is_constant() && CONVERSIONS.contains(&name) => {
                return self.fold(at, name, Node::Call(Box::new(call)));
            }
            ("matches" | "find" | "findAll", [_, Node::Constant(Constant::Text(pattern)), ..]) => {
                match Regex::compile(pattern, call.name != "matches") {
                    Ok(regex) => (call.regex, call.eager) = (Some(regex), false),
                    Err(_) if !self.is_strict() => {}
                    Err(error) => {
                        let message = format!("invalid {} argument: {error}", call.name);
                        return Err(Refusal::new(at, message));
                    }
                }
                self.regex_bytes += call.regex.as_ref().map_or(0, Regex::size);
                let most = self.declarations.max_regex_bytes;
                if self.regex_bytes > most {
                    let limit = match most >> 20 {
                        0 => format!("may take {} KiB once compiled", most >> 10),
                        mib => format!("may take {mib} MiB once compiled"),
                    };
                    return Err(Refusal::new(at, format!("an expression's patterns {limit}")));
                }
            }
            ("@in", [_, list]) if call.overloads.len() == 1 => match set_size(list) {
                Some(0) => return Ok(Node::Constant(Constant::Bool(false))),
                Some(_) => call.cost = no_cost,
                None => {}
            },
            _ => {}
        }
        Ok(Node::Call(Box::new(call)))
    }

    /// `template.format(values)`, whose clauses are checked if both are literals.
    pub(super) fn format(&mut self, at: usize, template: &Expr<'s>, values: &Expr<'s>) -> Checked {
        let outer = std::mem::replace(&mut self.in_format, true);
        let (first, mut items) = (self.check(template)?, Vec::new());
        let second = match &*values.kind {
            Kind::List(entries) => self.list(values.at, entries, &mut items),
            _ => self.check(values),
        }?;
        self.in_format = outer;
        if let (Kind::Literal(Constant::Text(text)), Kind::List(_), true) =
            (&*template.kind, &*values.kind, self.is_strict())
        {
            let items: Vec<_> = items.iter().map(|item| self.types.finish(item)).collect();
            check_template(text, &items).map_err(|why| Refusal::new(at, why))?;
        }
        self.apply(
            at,
            "format",
            true,
            vec![first.node, second.node],
            &[first.of_type, second.of_type],
        )
    }
}
