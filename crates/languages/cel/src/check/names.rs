//! Finds what a name stands for.

use std::sync::Arc;

use super::{Checked, Checker, MAX_TOTAL_HEIGHT, typed};
use crate::Type;
use crate::declarations::Binding;
use crate::error::Refusal;
use crate::library::{AUTHORIZER, CIDR, IP, RESOURCE_CHECK};
use crate::plan::{Constant, Key, Lazy, Node, Path, Step};

/// Entering a lazy variable takes as much stack as this many levels of an expression.
const LAZY_HEIGHT: usize = 2;

fn variable(start: Node, step: Option<Step>, of_type: Type) -> Checked {
    typed(
        Node::Path(Box::new(Path {
            start,
            steps: step.into_iter().collect(),
            tests_presence: false,
            leaks_optional: false,
            cost: 1,
        })),
        of_type,
    )
}

fn named_type(name: &str) -> Option<Type> {
    Some(match name {
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "null_type" => Type::Null,
        "list" => Type::list(Type::Dyn),
        "map" => Type::map(Type::Dyn, Type::Dyn),
        "type" => Type::Meta(Arc::new(Type::Dyn)),
        "optional_type" => Type::optional(Type::Dyn),
        "google.protobuf.Duration" => Type::Duration,
        "google.protobuf.Timestamp" => Type::Timestamp,
        IP => Type::Opaque(IP),
        CIDR => Type::Opaque(CIDR),
        _ => return None,
    })
}

impl Checker<'_, '_> {
    pub(super) fn is_local(&self, name: &str) -> bool {
        self.locals.iter().any(|local| local.name == name)
    }

    /// What the whole of a dotted name stands for, if anything.
    pub(super) fn lookup(&mut self, at: usize, parts: &[&str], rooted: bool) -> Option<Checked> {
        let first = *parts.first()?;
        // In Kubernetes 1.34 a leading dot does not reach past a comprehension's variable.
        let rooted = rooted && !self.is_strict();
        let mut locals = self.locals.iter_mut().rev().enumerate();
        if !rooted && let Some((distance, local)) = locals.find(|(_, local)| local.name == first) {
            local.read = true;
            let of_type = local.of_type.clone();
            let start = if local.is_bound { Node::Bound(distance) } else { Node::Local(distance) };
            return (parts.len() == 1).then(|| variable(start, None, of_type));
        }
        let name = parts.join(".");
        let mut container = if rooted { "" } else { &self.declarations.container };
        while !container.is_empty() {
            if let Some(found) = self.global(at, &format!("{container}.{name}")) {
                return Some(found);
            }
            container = container.rsplit_once('.').map_or("", |(outer, _)| outer);
        }
        self.global(at, &name)
    }

    fn global(&mut self, at: usize, name: &str) -> Option<Checked> {
        let declarations = self.declarations;
        let (start, of_type) = match (declarations.variables.get(name), name) {
            (Some((Binding::Slot(slot), of_type)), _) => {
                self.needs.slots.insert(*slot);
                (Node::Slot(*slot), of_type.clone())
            }
            (Some((Binding::Defined(lazy), of_type)), _) => {
                return Some(self.lazy(at, lazy, of_type, false));
            }
            (None, "authorizer") if declarations.authorizer => {
                (Node::Authorizer, Type::Opaque(AUTHORIZER))
            }
            (None, "authorizer.requestResource") if declarations.authorizer => {
                (Node::RequestResource, Type::Opaque(RESOURCE_CHECK))
            }
            (None, _) => {
                let named = named_type(name).or_else(|| self.object_type(name))?;
                let constant = Node::Constant(Constant::Type(name.into()));
                return Some(typed(constant, Type::Meta(Arc::new(named))));
            }
        };
        self.needs.authorizer |= !matches!(start, Node::Slot(_));
        Some(variable(start, None, of_type))
    }

    pub(super) fn object_type(&self, name: &str) -> Option<Type> {
        match name {
            _ if !self.declarations.mutation_types => None,
            "JSONPatch" => Some(Type::json_patch()),
            _ => (name.split('.').next() == Some("Object")).then(|| Type::open_object(name)),
        }
    }

    pub(super) fn undeclared(&self, at: usize, name: &str) -> Checked {
        if self.is_unchecked() {
            return typed(Node::Fail(format!("no such attribute(s): {name}").into()), Type::Dyn);
        }
        if name == "variables" {
            return Err(Refusal::new(at, "'variables' can only be used as 'variables.name'"));
        }
        let declarations = self.declarations;
        let known = declarations.variables.keys().map(String::as_str);
        let known = known
            .chain(self.locals.iter().map(|local| local.name))
            .chain(declarations.authorizer.then_some("authorizer"))
            .chain(["variables", "true", "false", "null"]);
        Err(Refusal::new(at, format!("undeclared reference to '{name}'")).suggest(name, known))
    }

    /// `variables.field`.
    pub(super) fn lazy_field(&mut self, at: usize, field: &str, optional: bool) -> Checked {
        let all = &self.declarations.lazy;
        let Some((lazy, of_type)) = all.get(field) else {
            let refusal = Refusal::new(at, format!("undefined field '{field}' of 'variables'"));
            return Err(refusal.suggest(field, all.keys().map(String::as_str)));
        };
        self.lazy(at, lazy, of_type, optional)
    }

    fn lazy(&mut self, at: usize, lazy: &Arc<Lazy>, of_type: &Type, optional: bool) -> Checked {
        if let Ok(program) = &lazy.program {
            self.needs.slots.extend(&program.0.needs.slots);
            self.needs.authorizer |= program.0.needs.authorizer;
            self.needs.fields.extend(program.0.needs.fields.iter().cloned());
            self.needs.host_calls.extend(program.0.needs.host_calls.iter().cloned());
            self.needs.kinds.extend(program.0.needs.kinds.iter().cloned());
            self.lazy_height = self.lazy_height.max(self.depth + LAZY_HEIGHT + program.0.height);
        }
        if self.lazy_height > MAX_TOTAL_HEIGHT {
            let limit = format!("may nest {MAX_TOTAL_HEIGHT} levels deep");
            return Err(Refusal::new(
                at,
                format!("an expression and the variables it reads {limit}"),
            ));
        }
        if let (Some(slot), false) = (lazy.alias_of, optional) {
            return variable(Node::Slot(slot), None, of_type.clone());
        }
        let of_type = if optional { Type::optional(of_type.clone()) } else { of_type.clone() };
        let step = Step { key: Key::Lazy(lazy.clone()), optional };
        variable(Node::Constant(Constant::Null), Some(step), of_type)
    }
}
