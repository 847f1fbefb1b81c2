//! Operators, operands, and what follows an operand.

use super::Parser;
use crate::error::{Result, fail};
use crate::lexer::{Lexer, Sort};
use crate::strings::{self, Piece};
use crate::tree::{Element, Expr, Kind};

const UNARY: [&str; 12] = ["+", "-", "!", "*", "<", "<=", ">", ">=", "==", "!=", "=~", "!~"];

/// 0 for what is no binary operator.
fn precedence(operator: &str) -> u8 {
    match operator {
        "|" => 1,
        "&" => 2,
        "||" => 3,
        "&&" => 4,
        "==" | "!=" | "<" | "<=" | ">" | ">=" | "=~" | "!~" => 5,
        "+" | "-" => 6,
        "*" | "/" | "div" | "mod" | "quo" | "rem" => 7,
        _ => 0,
    }
}

impl<'s> Parser<'s> {
    pub(super) fn expression(&mut self) -> Result<Expr<'s>> {
        self.binary(1)
    }

    fn binary(&mut self, lowest: u8) -> Result<Expr<'s>> {
        let (start, depth) = (self.token.start, self.depth);
        self.descend()?;
        let mut left = self.unary()?;
        while precedence(self.token.text) >= lowest {
            let (level, mut rest) = (precedence(self.token.text), Vec::new());
            while precedence(self.token.text) == level {
                let operator = self.word()?.name;
                rest.push((operator, self.binary(level + 1)?));
            }
            left = Expr { kind: Kind::Binary(Box::new(left), rest), span: start..self.end };
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr<'s>> {
        let (start, depth) = (self.token.start, self.depth);
        let deepest = std::mem::replace(&mut self.deepest, depth);
        let mut kind = if UNARY.contains(&self.token.text) {
            self.descend()?;
            Kind::Unary(self.word()?.name, Box::new(self.unary()?))
        } else {
            self.operand()?
        };
        // A suffix puts all that came before it one level down.
        while matches!(self.token.text, "." | "[" | "(") {
            let base = Box::new(Expr { kind, span: start..self.end });
            self.depth = self.deepest;
            self.descend()?;
            self.depth = depth;
            kind = self.suffix(base)?;
        }
        if matches!(self.token.text, "..." | "~") {
            let problem =
                "this is an experiment of CUE that is not supported, or a comma is missing";
            return fail(self.source, self.token.start, problem);
        }
        (self.depth, self.deepest) = (depth, self.deepest.max(deepest));
        Ok(Expr { kind, span: start..self.end })
    }

    fn operand(&mut self) -> Result<Kind<'s>> {
        let (open, text) = (self.token.start, self.token.text);
        let kind = match (self.token.sort, text) {
            (Sort::String(piece), _) => return self.string(piece),
            (_, "{") => return Ok(Kind::Struct { declarations: self.braces()?, braces: true }),
            (_, "[") => return self.advance().and_then(|_| self.elements(open)),
            (_, "(") => {
                self.advance()?;
                let inner = Box::new(self.expression()?);
                return self.close(open, ")").map(|()| Kind::Paren(inner));
            }
            (_, "_|_") => Kind::Bottom,
            (_, "null") => Kind::Null,
            (_, "true" | "false") => Kind::Bool(text == "true"),
            (Sort::Number, _) => Kind::Number(text),
            (Sort::Word, _) => Kind::Ident(text),
            _ => return self.expected("a value"),
        };
        self.advance().map(|_| kind)
    }

    fn suffix(&mut self, base: Box<Expr<'s>>) -> Result<Kind<'s>> {
        let opener = self.word()?;
        let open = opener.span.start;
        match opener.name {
            "." => self.selector(base),
            "[" => self.index(base, open),
            _ => {
                let mut arguments = Vec::new();
                while !self.at(")") && self.token.sort != Sort::End {
                    arguments.push(self.expression()?);
                    if !self.eat_comma()? {
                        break;
                    }
                }
                self.close(open, ")").map(|()| Kind::Call(base, arguments))
            }
        }
    }

    fn selector(&mut self, base: Box<Expr<'s>>) -> Result<Kind<'s>> {
        let start = self.token.start;
        let name = match self.token.sort {
            Sort::Word => self.word()?.name.to_owned(),
            Sort::String(piece) if piece.is_last && piece.quote.is_plain() => {
                self.advance()?;
                String::from_utf8_lossy(&strings::decode(self.source, &[piece])?).into_owned()
            }
            _ => return self.expected("a field's name after `.`"),
        };
        Ok(Kind::Selector { base, name, name_span: start..self.end })
    }

    fn index(&mut self, base: Box<Expr<'s>>, open: usize) -> Result<Kind<'s>> {
        let low = (!self.at(":")).then(|| self.expression().map(Box::new)).transpose()?;
        let kind = match (low, self.eat(":")?) {
            (Some(index), false) => Kind::Index(base, index),
            (low, _) => {
                let high = (!self.at("]")).then(|| self.expression().map(Box::new)).transpose()?;
                Kind::Slice(base, low, high)
            }
        };
        self.close(open, "]").map(|()| kind)
    }

    /// The list whose `[` at `open` has been read.
    pub(super) fn elements(&mut self, open: usize) -> Result<Kind<'s>> {
        let mut elements = Vec::new();
        while !self.at("]") && self.token.sort != Sort::End {
            if self.eat("...")? {
                let is_bare = self.at("]") || self.at(",") || self.token.sort == Sort::LineEnd;
                elements
                    .push(Element::Ellipsis((!is_bare).then(|| self.expression()).transpose()?));
                self.eat_comma()?;
                break;
            }
            if self.at_comprehension() {
                elements.push(Element::Comprehension(self.comprehension()?));
            } else {
                elements.push(Element::Value(self.expression()?));
                let next = || self.peek(1);
                if self.token.sort == Sort::LineEnd
                    && next().text != "]"
                    && next().sort != Sort::End
                {
                    return self.unclosed(open, "a comma or `]`");
                }
            }
            if !self.eat_comma()? && !self.at("]") {
                return self.unclosed(open, "a comma or `]`");
            }
        }
        self.close(open, "]").map(|()| Kind::List(elements))
    }

    /// The literal whose first piece is the current token.
    pub(super) fn string(&mut self, mut piece: Piece) -> Result<Kind<'s>> {
        let (mut pieces, mut parts) = (vec![piece], Vec::new());
        while !piece.is_last {
            self.resume(piece)?;
            parts.push(self.expression()?);
            if !self.at(")") {
                return self.unclosed(piece.next - 1, "`)`");
            }
            piece = piece.quote.piece(self.source, self.token.start + 1)?;
            pieces.push(piece);
        }
        let bytes = strings::decode(self.source, &pieces)?;
        self.resume(piece)?;
        Ok(match (parts.is_empty(), piece.quote.is_bytes()) {
            (false, _) => Kind::Interpolation(parts),
            (true, true) => Kind::Bytes(bytes),
            (true, false) => Kind::String(String::from_utf8_lossy(&bytes).into_owned()),
        })
    }

    /// Goes on after a piece of a string.
    fn resume(&mut self, piece: Piece) -> Result<()> {
        self.lexer = Lexer::new(self.source, piece.next, piece.is_last);
        self.end = piece.next;
        self.read()
    }
}
