//! What stands between operators: literals, tables, variables, fields and calls.

use super::Parser;
use crate::constants::number_value;
use crate::cost::{Cost, Shape, Tally};
use crate::error::Result;
use crate::limits::MAX_REGISTERS;
use crate::token::Kind;

/// A table's items wait in registers and are stored this many at a time.
const TABLE_BATCH: usize = 50;

/// A name or parenthesised expression, with any fields and calls after it.
pub(super) struct Path<'a> {
    pub(super) cost: Cost,
    pub(super) place: Assignable<'a>,
}

/// What assigning to a path would change.
#[derive(Clone, Copy)]
pub(super) enum Assignable<'a> {
    None,
    Local {
        index: usize,
        read_before: Option<usize>,
    },
    /// A local of an enclosing function.
    Captured,
    Global(&'a str),
    Field {
        /// The cost of getting ready to assign.
        table_and_key: Tally,
        /// The key, if it is known.
        name: Option<&'a str>,
        /// Whether the table is `_G`.
        is_global: bool,
    },
}

impl<'a> Parser<'a> {
    pub(super) fn operand(&mut self) -> Result<Cost> {
        if self.token.kind == Kind::Name || self.at("(") {
            self.path().map(|path| path.cost)
        } else if self.at("{") {
            self.table()
        } else if self.at("function") {
            let keyword = self.advance()?;
            self.function_body(&keyword, false)
        } else {
            self.literal()
        }
    }

    fn literal(&mut self) -> Result<Cost> {
        let token = self.token;
        let cost = match (token.kind, token.text) {
            (Kind::Number, text) => self.number(number_value(text)),
            (Kind::String, text) => self.string(token.plain_string().unwrap_or(text)),
            (_, "nil" | "true" | "false") => Cost::leaf(Shape::Other),
            (_, "...") if self.function.variadic => Cost::leaf(Shape::Varargs),
            (_, "...") => {
                let message = "`...` can only be used in a function whose last parameter is `...`";
                return self.fail(token.offset, message);
            }
            _ => return self.unexpected("an expression"),
        };
        self.advance()?;
        Ok(cost)
    }

    pub(super) fn number(&mut self, value: f64) -> Cost {
        self.function.constants.add_number(value);
        Cost::leaf(Shape::Number(value))
    }

    fn string(&mut self, text: &'a str) -> Cost {
        self.function.constants.add_text(text);
        Cost::leaf(Shape::String)
    }

    pub(super) fn path(&mut self) -> Result<Path<'a>> {
        let mut path = if self.at("(") { self.parenthesised() } else { self.variable() }?;
        loop {
            match self.token.text {
                "." => self.named_field(&mut path),
                "[" => self.indexed_field(&mut path),
                _ if self.at(":") || self.at_arguments() => self.call(&mut path),
                _ => return Ok(path),
            }?;
        }
    }

    fn parenthesised(&mut self) -> Result<Path<'a>> {
        let opener = self.advance()?;
        let cost = Cost { spreads: false, ..self.expression()? };
        self.expect_closer(")", &opener)?;
        Ok(Path { cost, place: Assignable::None })
    }

    pub(super) fn variable(&mut self) -> Result<Path<'a>> {
        let name = self.expect_name()?.text;
        let (shape, place) = match self.scope.find(name) {
            Some(index) if index >= self.function.outer_locals => {
                let read_before = self.scope.note_read(index, Some(self.previous.offset));
                (Shape::Local, Assignable::Local { index, read_before })
            }
            Some(_) => {
                self.captures += 1;
                (Shape::Other, Assignable::Captured)
            }
            None => {
                self.function.constants.add_text(name);
                self.mentions.name(name, true, self.previous.offset);
                (Shape::Other, Assignable::Global(name))
            }
        };
        Ok(Path { cost: Cost::leaf(shape), place })
    }

    pub(super) fn named_field(&mut self, path: &mut Path<'a>) -> Result<()> {
        self.advance()?;
        let name = self.expect_name()?.text;
        let key = self.string(name);
        self.select_field(path, &key, Some(name));
        Ok(())
    }

    fn indexed_field(&mut self, path: &mut Path<'a>) -> Result<()> {
        let opener = self.advance()?;
        let first = self.token;
        let key = self.expression()?;
        self.expect_closer("]", &opener)?;
        self.select_field(path, &key, first.plain_string().filter(|_| key.shape == Shape::String));
        Ok(())
    }

    fn select_field(&mut self, path: &mut Path<'a>, key: &Cost, name: Option<&'a str>) {
        let constants = &self.function.constants;
        let mut reading = Tally::default();
        reading.hold_unless_local(&path.cost);
        let mut table_and_key = reading;
        reading.hold_operand(key, constants);
        table_and_key.hold(key);
        // In `("text").key = 1`, gopher-lua takes the constant's index for a register.
        if path.cost.is_constant() && constants.count() > MAX_REGISTERS {
            table_and_key.borrow(constants.count(), 0);
        }
        let is_global = matches!(path.place, Assignable::Global("_G"));
        if let (Some(name), Assignable::Global("_G" | "string")) = (name, path.place) {
            self.mentions.name(name, is_global, self.previous.offset);
        }
        path.cost = reading.finish(Shape::Other, 1);
        path.place = Assignable::Field { table_and_key, name, is_global };
    }

    fn at_arguments(&self) -> bool {
        self.at("(") || self.at("{") || self.token.kind == Kind::String
    }

    fn call(&mut self, path: &mut Path<'a>) -> Result<()> {
        let mut frame = Tally::default();
        frame.hold(&path.cost);
        if self.at(":") {
            self.method_name(&mut frame)?;
        }
        if self.at("(") {
            self.argument_list(&mut frame)?;
        } else {
            frame.hold(&self.operand()?);
        }
        *path = Path { cost: frame.finish(Shape::Call, 1), place: Assignable::None };
        Ok(())
    }

    fn method_name(&mut self, frame: &mut Tally) -> Result<()> {
        self.advance()?;
        let name = self.expect_name()?.text;
        self.mentions.name(name, false, self.previous.offset);
        frame.hold(&self.string(name));
        frame.instructions += usize::from(!self.function.constants.all_inline());
        if self.at_arguments() { Ok(()) } else { self.unexpected("the method's arguments") }
    }

    fn argument_list(&mut self, frame: &mut Tally) -> Result<()> {
        let opener = self.advance()?;
        if !self.at(")") {
            let last = self.expression_list(frame)?;
            frame.hold_last(&last);
        }
        self.expect_closer(")", &opener)
    }

    fn table(&mut self) -> Result<Cost> {
        let opener = self.advance()?;
        let mut table = Tally { held: 1, peak: 1, instructions: 1 };
        let mut items = 0;
        while !self.at("}") {
            if self.at("[") || (self.token.kind == Kind::Name && self.second_token_is("=")) {
                self.keyed_entry(&mut table)?;
            } else {
                self.item(&mut table)?;
                items += 1;
            }
            if items > 0 && items % TABLE_BATCH == 0 {
                table.held = 1;
                table.instructions += 2;
            }
            if !self.skip_separators()? {
                break;
            }
        }
        self.expect_closer("}", &opener)?;
        Ok(table.finish(Shape::Table, if items > 0 { 2 } else { 0 }))
    }

    /// gopher-lua allows any number of separators after an entry.
    fn skip_separators(&mut self) -> Result<bool> {
        let mut found = false;
        while self.accept(",")? || self.accept(";")? {
            found = true;
        }
        Ok(found)
    }

    fn item(&mut self, table: &mut Tally) -> Result<()> {
        let value = self.expression()?;
        if self.at("}") {
            table.hold_last(&value);
        } else {
            table.hold(&value);
        }
        Ok(())
    }

    fn keyed_entry(&mut self, table: &mut Tally) -> Result<()> {
        let first = self.advance()?;
        let key = if first.kind == Kind::Name {
            self.mentions.define(first.text, false);
            self.string(first.text)
        } else {
            let key = self.expression()?;
            self.expect_closer("]", &first)?;
            key
        };
        let mut entry = Tally::default();
        entry.hold_operand(&key, &self.function.constants);
        self.expect("=")?;
        let value = self.expression()?;
        entry.hold_operand(&value, &self.function.constants);
        table.borrow(entry.peak, entry.instructions + 1);
        Ok(())
    }
}
