//! Finds the part of the input that made a test come out as it did.

use portcullis_value::Value;

use super::{Evaluator, Scope};
use crate::plan::{Key, Loop, LoopKind, Node, Path, Step};
use crate::runtime::{Val, int};

/// A map or a list of the input, and the keys that were followed from it. They need not exist.
pub type Blamed<'a> = (Value<'a>, Vec<&'a str>);

impl<'a> Evaluator<'_, 'a> {
    /// For a node that gives `outcome`. What is not a test is blamed on the first input that it reads.
    pub(crate) fn blame(
        &mut self,
        node: &'a Node,
        outcome: bool,
        scope: &Scope<'_, 'a>,
    ) -> Option<Blamed<'a>> {
        self.context.budget.charge(1).ok()?;
        match node {
            Node::Not(operand) => self.blame(operand, !outcome, scope),
            Node::Logic { decisive, terms } if *decisive == outcome => {
                let term =
                    terms.iter().find(|term| self.test(term, scope).ok() == Some(outcome))?;
                self.blame(term, outcome, scope)
            }
            // Guards such as `!has(x) ||` come first.
            Node::Logic { terms, .. } => {
                terms.iter().rev().find_map(|term| self.blame(term, outcome, scope))
            }
            Node::Conditional(parts) => {
                let holds = self.test(&parts[0], scope).ok()?;
                let branch = &parts[if holds { 1 } else { 2 }];
                self.blame(branch, outcome, scope).or_else(|| self.blame(&parts[0], holds, scope))
            }
            Node::Loop(plan) => self.blame_item(plan, outcome, scope),
            Node::Path(path) => self.blame_path(path, outcome, scope),
            Node::Equal { operands, .. } => {
                operands.iter().find_map(|operand| self.blame(operand, outcome, scope))
            }
            Node::Fallback { operands, .. } => self.blame(&operands[0], outcome, scope),
            // Of lists that are joined, no one is at fault.
            Node::Call(call) if call.name == "_+_" => None,
            Node::Call(call) => call.args.iter().find_map(|arg| self.blame(arg, outcome, scope)),
            _ => None,
        }
    }

    fn blame_item(
        &mut self,
        plan: &'a Loop,
        outcome: bool,
        scope: &Scope<'_, 'a>,
    ) -> Option<Blamed<'a>> {
        let decisive = if outcome { LoopKind::Exists } else { LoopKind::All };
        let list = self.eval(&plan.range, scope).ok()?.as_list();
        if let (Some(condition), Some(list), true) = (&plan.condition, list, plan.kind == decisive)
        {
            for (index, item) in list.iter().enumerate() {
                self.context.budget.charge(plan.steps).ok()?;
                let first = scope.with(if plan.two_variables { int(index) } else { item });
                let second = first.with(item);
                let inner = if plan.two_variables { &second } else { &first };
                if self.test(condition, inner).ok() == Some(outcome) {
                    let whole = input(item).map(|item| (item, Vec::new()));
                    let blamed = self.blame(condition, outcome, inner).or(whole);
                    return blamed.or_else(|| self.blame(&plan.range, outcome, scope));
                }
            }
        }
        self.blame(&plan.range, outcome, scope)
    }

    fn blame_path(
        &mut self,
        path: &'a Path,
        outcome: bool,
        scope: &Scope<'_, 'a>,
    ) -> Option<Blamed<'a>> {
        let (start, steps) = match &path.steps[..] {
            [Step { key: Key::Lazy(lazy), .. }] => {
                return self.blame(&lazy.program.as_ref().ok()?.0.root, outcome, &Scope::EMPTY);
            }
            [Step { key: Key::Lazy(lazy), .. }, rest @ ..] => (self.activation.lazy(lazy), rest),
            steps => (self.eval(&path.start, scope), steps),
        };
        let (mut holder, mut keys) = (input(start.ok()?)?, Vec::new());
        for step in steps {
            let key = match &step.key {
                Key::Field(name) => Val::Text(name),
                Key::Computed(key) => self.eval(key, scope).ok()?,
                Key::Lazy(_) => return None,
            };
            let next = match key {
                Val::Int(index) => usize::try_from(index).ok().and_then(|at| holder.item(at)),
                key => holder.find(key.as_text()?),
            };
            match (next.and_then(|next| input(next.into())), key) {
                (Some(next), _) if keys.is_empty() => holder = next,
                (_, Val::Text(key)) => keys.push(key),
                _ => break,
            }
        }
        Some((holder, keys))
    }
}

fn input(value: Val<'_>) -> Option<Value<'_>> {
    match value {
        Val::InputMap(value)
        | Val::InputList(value)
        | Val::Optional(Some(&Val::InputMap(value))) => Some(value),
        _ => None,
    }
}
