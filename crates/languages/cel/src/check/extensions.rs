//! The macros of environments that go beyond Kubernetes', and what their hosts want to know beforehand.

use super::{Checked, Checker, Typed, fixed, typed};
use crate::Type;
use crate::plan::{Constant, Key, Node, Part, Step};
use crate::syntax::{Expr, Kind};

/// The string that a node always gives, also through `variables`.
pub(super) fn constant_text(node: &Node) -> Option<String> {
    match node {
        Node::Constant(Constant::Text(text)) => Some(text.to_string()),
        Node::Call(call) if matches!(call.name, "dyn" | "string") => {
            constant_text(call.args.first()?)
        }
        Node::Path(path) => match &path.steps[..] {
            [Step { key: Key::Lazy(lazy), optional: false }] if !path.tests_presence => {
                constant_text(&lazy.program.as_ref().ok()?.0.root)
            }
            _ => None,
        },
        _ => None,
    }
}

impl<'s> Checker<'_, 's> {
    /// Checks a method call, if it is one of these macros.
    pub(super) fn extension(
        &mut self,
        at: usize,
        name: &str,
        args: &[Expr<'s>],
    ) -> Option<Checked> {
        let (receiver, rest) = args.split_first()?;
        let namespace = match *receiver.kind {
            Kind::Name { name, .. } if self.declarations.has_extensions => name,
            _ => "",
        };
        Some(match (namespace, name, rest) {
            (_, "orValue", [_]) if self.declarations.has_loose_or_value => self.or_value(at, args),
            ("cel", "bind", [variable, value, result]) => self.let_in(variable, value, result),
            ("math", "least", [_, _, ..]) => self.extreme(at, "math.least", rest),
            ("math", "greatest", [_, _, ..]) => self.extreme(at, "math.greatest", rest),
            _ => return None,
        })
    }

    fn or_value(&mut self, at: usize, args: &[Expr<'s>]) -> Checked {
        let (nodes, types) = self.check_all(args)?;
        if nodes.last().is_some_and(Node::is_constant) {
            return typed(Node::Fallback { operands: fixed(at, nodes)?, unwraps: true }, Type::Dyn);
        }
        // As a function's argument, the fallback is worked out, and may fail, even if it is not needed.
        self.apply(at, "@orValue", false, nodes, &types)
    }

    fn let_in(&mut self, variable: &Expr<'s>, value: &Expr<'s>, result: &Expr<'s>) -> Checked {
        let Typed { node: value, of_type } = *self.check(value)?;
        self.bind(variable, of_type)?;
        self.locals.last_mut().into_iter().for_each(|local| local.is_bound = true);
        let result = self.check(result)?;
        self.locals.pop();
        typed(Node::Bind(Box::new([value, result.node])), result.of_type)
    }

    fn extreme(&mut self, at: usize, name: &str, args: &[Expr<'s>]) -> Checked {
        let (nodes, types) = self.check_all(args)?;
        let is_uniform = types.iter().all(|of| *of == types[0]);
        let list = Type::list(if is_uniform { types[0].clone() } else { Type::Dyn });
        let parts = nodes.into_iter().map(|value| Part { key: (), value, optional: false });
        self.apply(at, name, false, vec![Node::List(parts.collect())], &[list])
    }

    /// Notes the kind of a map literal that is a Kubernetes object.
    pub(super) fn note_kind(&mut self, parts: &[Part<Node>]) {
        let field = |name| {
            let is_named = |part: &&Part<Node>| constant_text(&part.key).as_deref() == Some(name);
            parts.iter().find(is_named).map(|part| constant_text(&part.value))
        };
        if let [Some(version), Some(kind), Some(_)] = ["apiVersion", "kind", "metadata"].map(field)
        {
            self.needs.kinds.insert(version.zip(kind));
        }
    }
}
