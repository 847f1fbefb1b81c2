//! Statements that assign, declare or call.

use super::Parser;
use super::operand::{Assignable, Path};
use super::order::Order;
use crate::cost::{Cost, Shape, Tally};
use crate::error::{Result, quote};
use crate::token::Token;

/// Where an assigned value goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// With its index in the scope.
    Local(usize),
    Field,
    /// A global, or a local of an enclosing function.
    Outer,
}

impl<'a> Parser<'a> {
    pub(super) fn assignment_or_call(&mut self) -> Result<()> {
        let (before, first) = (self.previous, self.token);
        let path = self.path()?;
        if self.at("=") || self.at(",") {
            self.assignment(&path, first.offset)
        } else if path.cost.shape == Shape::Call {
            self.spend(first.offset, path.cost.registers(), path.cost.instructions)
        } else {
            self.refuse_bare_expression(&before, &first)
        }
    }

    fn refuse_bare_expression(&self, before: &Token, first: &Token) -> Result<()> {
        self.refuse_malformed_number(before, first)?;
        let text = self.source.get(first.offset..self.previous.offset + self.previous.text.len());
        let message = match text.unwrap_or_default() {
            "continue" => "this dialect of Lua has no `continue`; write `goto continue`, and \
                           `::continue::` at the end of the loop's body"
                .to_owned(),
            "elif" | "elsif" => format!("`{}` is not Lua; write `elseif`", first.text),
            text => format!("{} is not a statement; expected an assignment or a call", quote(text)),
        };
        self.fail(first.offset, message)
    }

    fn assignment(&mut self, first: &Path<'a>, offset: usize) -> Result<()> {
        let mut tally = Tally::default();
        let mut targets = vec![self.target(first, offset, &mut tally)?];
        while self.accept(",")? {
            let offset = self.token.offset;
            let path = self.path()?;
            targets.push(self.target(&path, offset, &mut tally)?);
        }
        self.expect("=")?;
        self.assigned_values(&targets, offset, &mut tally)?;
        self.spend(offset, tally.peak, tally.instructions)
    }

    fn target(&mut self, path: &Path<'a>, offset: usize, tally: &mut Tally) -> Result<Target> {
        tally.instructions += 1;
        match path.place {
            Assignable::None => self.fail(offset, "only a variable or a field can be assigned to"),
            Assignable::Local { index, read_before } => {
                self.scope.note_read(index, read_before);
                Ok(Target::Local(index))
            }
            Assignable::Captured => Ok(Target::Outer),
            Assignable::Global(name) => {
                self.assigned_globals.insert(name);
                Ok(Target::Outer)
            }
            Assignable::Field { table_and_key, name, is_global } => {
                self.assigned_globals.extend(name.filter(|_| is_global));
                name.inspect(|name| self.mentions.define(name, is_global));
                tally.borrow(table_and_key.peak, table_and_key.instructions);
                tally.held += table_and_key.held;
                Ok(Target::Field)
            }
        }
    }

    fn assigned_values(
        &mut self,
        mut targets: &[Target],
        start: usize,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut order = Order::new(targets, start);
        loop {
            order.before_value(targets.first(), &self.scope);
            let value = self.expression()?;
            let is_last = !self.accept(",")?;
            order.after_value(targets.first(), value.shape, self.token.offset);
            if is_last && order.goes_wrong(&self.scope) {
                self.misassigned.get_or_insert(start);
            }
            if is_last && value.spreads {
                tally.borrow(value.registers_for(targets.len()), value.instructions);
                return Ok(());
            }
            match targets.split_off_first() {
                Some(target) => self.assign(*target, &value, tally),
                None => tally.hold(&value),
            }
            if is_last {
                let nil = Cost::leaf(Shape::Other);
                targets.iter().for_each(|target| self.assign(*target, &nil, tally));
                return Ok(());
            }
        }
    }

    fn assign(&self, target: Target, value: &Cost, tally: &mut Tally) {
        match (target, value.shape) {
            (Target::Local(_), Shape::Call | Shape::Table) => tally.hold(value),
            (Target::Local(_), _) => tally.borrow(value.scratch, value.instructions),
            // gopher-lua does not hold a new closure's register against the limit.
            (_, Shape::Function) => {
                tally.instructions += value.instructions;
                tally.held += 1;
            }
            (Target::Field, _) => tally.hold_operand(value, &self.function.constants),
            (Target::Outer, _) => tally.hold(value),
        }
    }

    pub(super) fn function_statement(&mut self) -> Result<()> {
        let keyword = self.advance()?;
        let mut tally = Tally::default();
        let (target, is_method) = self.function_name(&mut tally)?;
        let closure = self.function_body(&keyword, is_method)?;
        self.assign(target, &closure, &mut tally);
        self.spend(keyword.offset, tally.peak, tally.instructions)
    }

    /// Reads `a.b.c` or `a.b:c`, and says whether it was the latter.
    fn function_name(&mut self, tally: &mut Tally) -> Result<(Target, bool)> {
        let offset = self.token.offset;
        let mut path = self.variable()?;
        let mut is_method = false;
        while !is_method && (self.at(".") || self.at(":")) {
            is_method = self.at(":");
            self.named_field(&mut path)?;
        }
        Ok((self.target(&path, offset, tally)?, is_method))
    }

    pub(super) fn local_statement(&mut self) -> Result<()> {
        let offset = self.advance()?.offset;
        if self.at("function") {
            return self.local_function(offset);
        }
        let mut names = self.local_names()?;
        if self.at("<") {
            let message = "this dialect of Lua has no attributes such as `<const>`; remove it";
            return self.fail(self.token.offset, message);
        }
        let count = names.len();
        let mut values = Tally::default();
        if self.accept("=")? {
            // Unlike other Luas, gopher-lua lets `local f = function` refer to itself.
            let declared_early = count == 1 && self.at("function");
            if declared_early {
                names.drain(..).try_for_each(|name| self.declare(name.text, name.offset))?;
            }
            let last = self.expression_list(&mut values)?;
            let wanted = if last.spreads { count.saturating_sub(values.held) } else { 1 };
            values.borrow(last.registers_for(wanted.max(1)), last.instructions);
            values.peak -= usize::from(declared_early);
        }
        // One more instruction clears any locals that got no value.
        self.spend(offset, values.peak, values.instructions + 1)?;
        names.iter().try_for_each(|name| self.declare(name.text, name.offset))
    }

    fn local_function(&mut self, offset: usize) -> Result<()> {
        let keyword = self.advance()?;
        let name = self.expect_name()?;
        self.declare(name.text, name.offset)?;
        let closure = self.function_body(&keyword, false)?;
        self.spend(offset, 0, closure.instructions)
    }

    /// Reads the names of new locals, which the caller declares once they come into scope.
    pub(super) fn local_names(&mut self) -> Result<Vec<Token<'a>>> {
        let mut names = Vec::new();
        loop {
            names.push(self.expect_name()?);
            self.check_room_for_locals(names.len(), self.previous.offset)?;
            if !self.accept(",")? {
                return Ok(names);
            }
        }
    }
}
