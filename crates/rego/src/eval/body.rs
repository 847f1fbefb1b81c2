//! Finds the solutions of a body.

use super::{Machine, Miss, Stop, defined};
use crate::code::{Branch, Expr, Op, Pattern, Slot};
use crate::value::{Val, View};

/// Whether the search goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    More,
    Enough,
}

pub(super) type Search = Result<Flow, Stop>;

/// Is called for each solution, with its slots bound.
pub(super) type Found<'f, 'a> = &'f mut dyn FnMut(&mut Machine<'a>) -> Search;

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn run(&mut self, body: &'a [Op], found: Found<'_, 'a>) -> Search {
        self.descend()?;
        let flow = self.steps(body, found);
        self.depth -= 1;
        flow
    }

    /// Runs a branch. An error counts only if OPA would have run it too.
    #[inline]
    pub(super) fn run_branch(&mut self, branch: &'a Branch, found: Found<'_, 'a>) -> Search {
        match self.run(&branch.body, found) {
            Err(Stop::Failed | Stop::Unsupported) if self.is_passed_over(branch)? => Ok(Flow::More),
            flow => flow,
        }
    }

    #[cold]
    fn is_passed_over(&mut self, branch: &'a Branch) -> Result<bool, Stop> {
        Ok(!branch.preconditions.is_empty() && !self.has_solution(&branch.preconditions)?)
    }

    fn steps(&mut self, mut body: &'a [Op], found: Found<'_, 'a>) -> Search {
        while let [op, rest @ ..] = body {
            self.heap.charge(1)?;
            let holds = match op {
                Op::Test(value) => self.holds(value)?,
                Op::Assign(slot, value) => {
                    defined(self.value(value))?.map(|value| self.set(*slot, value)).is_some()
                }
                Op::Match(pattern, value) => match defined(self.value(value))? {
                    Some(value) => self.matches(pattern, value)?,
                    None => false,
                },
                Op::Not(negated) => match &negated[..] {
                    [Op::Test(value)] => !self.holds(value)?,
                    _ => !self.has_solution(negated)?,
                },
                Op::Every { domain, key, value, body } => self.every(domain, *key, *value, body)?,
                Op::Each { collection, key, value } => {
                    return self.each(collection, key, *value, rest, found);
                }
                Op::EachChild { parent, key, child } => {
                    return self.each_child(parent, key, *child, rest, found);
                }
                Op::Walk { root, path, value } => {
                    return self.walk(root, *path, *value, rest, found);
                }
                Op::With { overrides, body, slots } => {
                    return self.with(overrides, body, slots.clone(), rest, found);
                }
            };
            if !holds {
                return Ok(Flow::More);
            }
            body = rest;
        }
        found(self)
    }

    /// Whether the value is defined and not `false`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn holds(&mut self, expr: &'a Expr) -> Result<bool, Stop> {
        let outcome = match expr {
            Expr::Relation(relation, sides) => self.relation(*relation, sides),
            _ => self.value(expr).map(|value| !value.is_false()),
        };
        Ok(defined(outcome)? == Some(true))
    }

    fn has_solution(&mut self, body: &'a [Op]) -> Result<bool, Stop> {
        Ok(self.run(body, &mut |_| Ok(Flow::Enough))? == Flow::Enough)
    }

    /// Visits the keys and values of a collection. Anything else has none.
    #[inline]
    pub(super) fn entries(
        &mut self,
        collection: Val<'a>,
        mut visit: impl FnMut(&mut Self, Val<'a>, Val<'a>) -> Search,
    ) -> Search {
        let mut step = |(key, value)| {
            self.heap.charge(1)?;
            visit(self, key, value)
        };
        let ends = |flow: &Search| !matches!(flow, Ok(Flow::More));
        let end = match collection.view() {
            View::Array(array) => {
                array.iter().enumerate().map(|(index, item)| step((index.into(), item))).find(ends)
            }
            View::Object(object) => object.iter().map(step).find(ends),
            View::Set(members) => members.iter().map(|member| step((*member, *member))).find(ends),
            _ => None,
        };
        end.unwrap_or(Ok(Flow::More))
    }

    #[inline(never)]
    fn each(
        &mut self,
        collection: &'a Expr,
        key_pattern: &'a Pattern,
        slot: Slot,
        rest: &'a [Op],
        found: Found<'_, 'a>,
    ) -> Search {
        let Some(collection) = defined(self.value(collection))? else { return Ok(Flow::More) };
        self.entries(collection, |this, key, value| {
            if !this.matches(key_pattern, key)? {
                return Ok(Flow::More);
            }
            this.set(slot, value);
            this.run(rest, found)
        })
    }

    #[inline(never)]
    fn every(
        &mut self,
        domain: &'a Expr,
        key: Slot,
        value: Slot,
        body: &'a [Op],
    ) -> Result<bool, Stop> {
        let Some(domain) = defined(self.value(domain))? else { return Ok(false) };
        let flow = self.entries(domain, |this, next_key, next_value| {
            this.set(key, next_key);
            this.set(value, next_value);
            Ok(if this.has_solution(body)? { Flow::More } else { Flow::Enough })
        })?;
        Ok(domain.is_collection() && flow == Flow::More)
    }

    /// Parents come before their children. It keeps its own stack, since documents can be deep.
    #[inline(never)]
    fn walk(
        &mut self,
        root: &'a Expr,
        path_slot: Option<Slot>,
        value_slot: Slot,
        rest: &'a [Op],
        found: Found<'_, 'a>,
    ) -> Search {
        let Some(root) = defined(self.value(root))? else { return Ok(Flow::More) };
        let (mut waiting, mut path) = (vec![(0, None, root)], Vec::new());
        let mut paid_for = 0;
        while let Some((parents, key, value)) = waiting.pop() {
            path.truncate(parents);
            path.extend(key);
            if let Some(slot) = path_slot {
                self.set(slot, self.heap.array(&path)?);
            }
            self.set(value_slot, value);
            if self.run(rest, found)? == Flow::Enough {
                return Ok(Flow::Enough);
            }
            let first = waiting.len();
            self.entries(value, |this, key, child| {
                waiting.push((path.len(), Some(key), child));
                if waiting.len() > paid_for {
                    paid_for += 1;
                    this.heap.reserve(size_of_val(&waiting[0]))?;
                }
                Ok(Flow::More)
            })?;
            waiting[first..].reverse();
        }
        Ok(Flow::More)
    }

    #[inline]
    pub(super) fn matches(&mut self, pattern: &'a Pattern, value: Val<'a>) -> Result<bool, Stop> {
        match pattern {
            Pattern::Any => Ok(true),
            Pattern::Bind(slot) => {
                self.set(*slot, value);
                Ok(true)
            }
            Pattern::Equal(wanted) => {
                Ok(defined(self.value(wanted))?
                    .is_some_and(|wanted| self.heap.equal(wanted, value)))
            }
            _ => Ok(defined(self.destructure(pattern, value))?.is_some()),
        }
    }

    fn destructure(&mut self, pattern: &'a Pattern, value: Val<'a>) -> Result<(), Miss> {
        let require = |holds: bool| if holds { Ok(()) } else { Err(Miss::Undefined) };
        match (pattern, value.view()) {
            (Pattern::Array(patterns), View::Array(array)) if patterns.len() == array.len() => {
                self.heap.charge(patterns.len())?;
                for (pattern, item) in patterns.iter().zip(array.iter()) {
                    require(self.matches(pattern, item)?)?;
                }
                Ok(())
            }
            (Pattern::Object(fields), View::Object(object)) if fields.len() == object.len() => {
                self.heap.charge(fields.len())?;
                for (key, pattern) in fields {
                    let key = self.value(key)?;
                    let field = self.heap.get(value, key).ok_or(Miss::Undefined)?;
                    require(self.matches(pattern, field)?)?;
                }
                Ok(())
            }
            _ => Err(Miss::Undefined),
        }
    }
}
