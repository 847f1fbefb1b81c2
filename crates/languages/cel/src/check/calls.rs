//! Chooses the overloads that a call may mean.

use super::extensions::constant_text;
use super::unify::instantiate;
use super::{Checked, Checker, fixed, macros, typed};
use crate::error::Refusal;
use crate::library::{JSON_PATCH, Library, Overload, TYPE_PARAMETERS};
use crate::plan::{Call, Node};
use crate::syntax::{Expr, Kind};
use crate::{HostCall, Type};

/// Namespaces of cel-go's extensions that Kubernetes leaves out.
const WITHHELD: [&str; 5] = ["math", "base64", "cel", "proto", "regex"];

impl<'s> Checker<'_, 's> {
    pub(super) fn call(
        &mut self,
        at: usize,
        name: &str,
        method: bool,
        args: &[Expr<'s>],
    ) -> Checked {
        if let (false, "has", [argument]) = (method, name, args) {
            return self.has(argument);
        }
        if method && let Some(shape) = macros::shape(name, args.len() - 1) {
            return self.expand(at, shape, args);
        }
        if method && let Some(checked) = self.extension(at, name, args) {
            return checked;
        }
        let qualified = if method { self.qualified(at, name, args)? } else { None };
        let (name, method, args) = match qualified {
            Some(name) => (name, false, &args[1..]),
            None => (name, method, args),
        };
        if self.overloads(name).is_empty() && !self.is_unchecked() {
            return Err(self.unknown_function(at, name));
        }
        if let (true, "format", [template, values]) = (method, name, args) {
            return self.format(at, template, values);
        }
        let (nodes, types) = self.check_all(args)?;
        self.apply(at, name, method, nodes, &types)
    }

    /// The function that `a.b.name(…)` calls, if `a.b` is a namespace and not a receiver.
    fn qualified(
        &self,
        at: usize,
        name: &str,
        args: &[Expr<'s>],
    ) -> Result<Option<&'static str>, Refusal> {
        let Some(Kind::Name { name: namespace, .. }) = args.first().map(|first| &*first.kind)
        else {
            return Ok(None);
        };
        let full = format!("{namespace}.{name}");
        if let Some(first) = self.overloads(&full).first() {
            return Ok(Some(first.name));
        }
        if self.is_local(namespace) || self.declarations.variables.contains_key(*namespace) {
            return Ok(None);
        }
        if WITHHELD.contains(namespace) && !self.declarations.has_extensions {
            let why = format!("Kubernetes does not offer CEL's '{namespace}' functions");
            return Err(Refusal::new(at, format!("undeclared reference to '{full}': {why}")));
        }
        let mut known = self.names().chain(JSON_PATCH.names());
        if known.any(|known| known.split_once('.').is_some_and(|(a, _)| a == *namespace)) {
            return Err(self.unknown_function(at, &full));
        }
        Ok(None)
    }

    fn overloads(&self, name: &str) -> Vec<&'static Overload> {
        self.declarations.libraries().flat_map(|library| library.overloads(name)).collect()
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.declarations.libraries().flat_map(Library::names)
    }

    fn unknown_function(&self, at: usize, name: &str) -> Refusal {
        let known = self.names().chain(macros::names()).chain(["has"]);
        if known.clone().any(|known| known == name) {
            return Refusal::new(at, format!("wrong arguments for the macro '{name}'"));
        }
        let known = known.map(|known| -> &str { known });
        Refusal::new(at, format!("undeclared reference to '{name}'")).suggest(name, known)
    }

    /// The overloads that take these arguments, and the type of the result.
    pub(super) fn resolve(
        &mut self,
        at: usize,
        name: &str,
        method: bool,
        args: &[Type],
    ) -> Result<(Vec<&'static Overload>, Type), Refusal> {
        let all = self.overloads(name);
        let shaped =
            all.into_iter().filter(|one| one.method == method && one.params.len() == args.len());
        if self.is_unchecked() {
            return Ok((shaped.collect(), Type::Dyn));
        }
        let (mut fitting, mut result) = (Vec::new(), None);
        for overload in shaped {
            let first = self.types.fresh(if overload.generic { TYPE_PARAMETERS.len() } else { 0 });
            let params: Vec<_> = overload.params.iter().map(|of| instantiate(of, first)).collect();
            if self.types.agree(args.iter().zip(&params)) {
                let gives = self.types.resolve(&instantiate(&overload.result, first));
                result = Some(if result.is_none_or(|of| of == gives) { gives } else { Type::Dyn });
                fitting.push(overload);
            }
        }
        match result {
            Some(result) => Ok((fitting, result)),

            None => Err(self.no_overload(at, name, method, args)),
        }
    }

    fn no_overload(&self, at: usize, name: &str, method: bool, args: &[Type]) -> Refusal {
        let mut names: Vec<_> = args.iter().map(|of| self.types.finish(of).to_string()).collect();
        let receiver = if method { names.remove(0) + "." } else { String::new() };
        let given = format!("{receiver}({})", names.join(", "));
        let mut message = format!("found no matching overload for '{name}' applied to '{given}'");
        let all = self.overloads(name);
        if all.len() <= 3 && !name.contains(['_', '@']) {
            let signatures: Vec<_> = all.iter().map(ToString::to_string).collect();
            message += &format!("; it takes {}", signatures.join(" or "));
        }
        Refusal::new(at, message)
    }

    pub(super) fn apply(
        &mut self,
        at: usize,
        name: &str,
        method: bool,
        args: Vec<Node>,
        types: &[Type],
    ) -> Checked {
        let (overloads, of_type) = self.resolve(at, name, method, types)?;
        let Some(first) = overloads.first() else {
            return typed(Node::Fail(format!("no such overload: {name}").into()), Type::Dyn);
        };
        let node = match name {
            "!_" => fixed(at, args).map(|operand| {
                let [operand] = *operand;
                Node::Not(Box::new(operand))
            })?,
            "_==_" | "_!=_" => Node::Equal { operands: fixed(at, args)?, negated: name == "_!=_" },
            "or" | "orValue" => {
                Node::Fallback { operands: fixed(at, args)?, unwraps: name != "or" }
            }
            _ => {
                let name = first.name;
                if overloads.iter().any(|overload| overload.is_hosted) {
                    let arguments = args.iter().map(constant_text).collect();
                    self.needs.host_calls.insert(HostCall { function: name, arguments });
                }
                let eager = args.len() == 2 && (overloads.len() == 1 || !first.guarded);
                let (cost, overloads) = match overloads.len() {
                    1 => (first.resolved_cost, overloads.into_iter().collect()),
                    // Values need not be of their declared types, so any overload may yet fit.
                    _ => {
                        let all = self.overloads(name).into_iter();
                        (
                            first.dynamic_cost,
                            all.filter(|one| one.params.len() == args.len()).collect(),
                        )
                    }
                };
                let args = args.into_iter().collect();
                self.precompute(at, Call { name, overloads, args, cost, eager, regex: None })?
            }
        };
        typed(node, of_type)
    }
}
