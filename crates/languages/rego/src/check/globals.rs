//! The names that a module sees: rules, imports and built-ins.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_value::Budget;

use super::Operators;
use super::flat::{Callee, Keys};
use super::tree::{ROOT, Role, Tree};
use crate::problem::{At, Checked, Class};
use crate::syntax::ast;
use crate::{Options, builtins, operators};

/// What all rules of a module see.
pub(super) struct Globals<'g> {
    pub(super) modules: &'g [ast::Module<'g>],
    pub(super) module: &'g ast::Module<'g>,
    pub(super) tree: &'g Tree,
    pub(super) effort: &'g Budget,
    pub(super) operators: Operators,
    options: &'g Options<'g>,
    imports: HashMap<&'g str, &'g [Arc<str>]>,
}

impl<'g> Globals<'g> {
    pub(super) fn new(
        modules: &'g [ast::Module<'g>],
        module: &'g ast::Module<'g>,
        tree: &'g Tree,
        options: &'g Options<'g>,
        operators: Operators,
        effort: &'g Budget,
    ) -> Checked<Self> {
        let mut globals =
            Self { modules, module, tree, effort, operators, options, imports: HashMap::new() };
        for ast::Import { at, alias, path } in &module.imports {
            if globals.imports.insert(alias, path).is_some() && module.strict {
                return at.refuse(Class::Compile, format!("import must not shadow import {alias}"));
            }
            if &*path[0] == "data" && path.len() > 1 {
                globals.check_reach(*at, &path[1..].iter().cloned().map(Some).collect())?;
            }
        }
        Ok(globals)
    }

    /// The path from `data` or `input` that a name stands for, unless it is a variable.
    pub(super) fn expand(&self, name: &str) -> Option<Vec<Arc<str>>> {
        if let Some(path) = self.imports.get(name) {
            return Some(path.to_vec());
        }
        let package = &self.module.package;
        if self.tree[self.tree.find(package).unwrap_or(ROOT)].rule_names.contains(name) {
            return Some([&["data".into()], &package[..], &[name.into()]].concat());
        }
        matches!(name, "input" | "data").then(|| vec![name.into()])
    }

    /// A dotted name with its first word expanded.
    pub(super) fn expand_path(&self, name: &[Arc<str>]) -> Option<Vec<Arc<str>>> {
        let (first, rest) = name.split_first()?;
        Some([&self.expand(first)?, rest].concat())
    }

    pub(super) fn check_reach(&self, at: At, keys: &Keys) -> Checked<()> {
        let Some(prefixes) = self.options.data_prefixes else { return Ok(()) };
        let starts_with = |prefix: &mut dyn Iterator<Item = &str>| {
            prefix.enumerate().all(|(i, part)| keys.get(i).and_then(Option::as_deref) == Some(part))
        };
        if starts_with(&mut self.module.package.iter().map(|part| &**part))
            || prefixes.iter().any(|prefix| starts_with(&mut prefix.split('.')))
        {
            return Ok(());
        }
        let path = keys.iter().fold("data".to_owned(), |path, key| match key {
            Some(key) => path + "." + key,
            None => path + "[_]",
        });
        let allowed: String = prefixes.iter().map(|prefix| format!("data.{prefix}, ")).collect();
        let message = format!("disallowed ref {path}: a policy may read {allowed}its own package");
        at.refuse(Class::Compile, message.replace(", its own", " and its own"))
    }

    /// The function of this name, if there is one, or why it may not be used.
    pub(super) fn function(&self, at: At, name: &[Arc<str>]) -> Checked<Option<Callee>> {
        let Some(path) = self.expand_path(name) else {
            return self.builtin(at, &name.join("."));
        };
        let node = self.tree.find(&path[1..]).filter(|_| &*path[0] == "data");
        let is_function = |node: &usize| matches!(self.tree[*node].role, Role::Function(_));
        Ok(node.filter(is_function).map(Callee::Function))
    }

    pub(super) fn builtin(&self, at: At, name: &str) -> Checked<Option<Callee>> {
        self.check_allowed(at, name)?;
        let mut of_host = self.options.host_functions.iter().map(|function| &function.0);
        let found = operators::find(name).or_else(|| builtins::find(name));
        let Some(builtin) = found.or_else(|| of_host.find(|function| function.name == name)) else {
            return match builtins::refusal(name) {
                Some(why) => at.refuse(Class::Type, format!("{name} is not available: {why}")),
                None => Ok(None),
            };
        };
        if builtin.deprecated && self.module.strict {
            let message = format!("deprecated built-in function calls in expression: {name}");
            return at.refuse(Class::Type, message);
        }
        Ok(Some(Callee::Builtin(builtin)))
    }

    pub(super) fn check_allowed(&self, at: At, name: &str) -> Checked<()> {
        if self.options.refused_builtins.contains(&name) {
            return at.refuse(Class::Type, format!("{name} is not available: it is switched off"));
        }
        Ok(())
    }
}
