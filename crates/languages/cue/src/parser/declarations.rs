//! Fields, `let` and comprehensions.

use super::{Parser, is_name};
use crate::error::{Result, fail};
use crate::lexer::Sort;
use crate::tree::{
    Clause, Comprehension, Declaration, Element, Expr, Field, Ident, Kind, Label, Let, Presence,
};

/// What starts a declaration or follows a colon. Only what comes next tells a label from a value.
struct Head<'s> {
    comments: &'s str,
    start: usize,
    alias: Option<Ident<'s>>,
    /// The `X` of `[X=pattern]`.
    pattern_alias: Option<Ident<'s>>,
    expr: Expr<'s>,
    presence: Presence,
    is_label: bool,
}

impl<'s> Parser<'s> {
    /// Reads declarations up to the first token that no comma precedes, a `}` or the end.
    pub(super) fn declarations(&mut self, all: &mut Vec<Declaration<'s>>) -> Result<()> {
        while !self.at("}") && self.token.sort != Sort::End {
            all.push(self.declaration()?);
            if !self.eat_comma()? {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn braces(&mut self) -> Result<Vec<Declaration<'s>>> {
        let (open, mut all) = (self.token.start, Vec::new());
        self.expect("{")?;
        self.declarations(&mut all)?;
        if self.eat("}")? { Ok(all) } else { self.unclosed(open, "a comma, a new line or `}`") }
    }

    fn declaration(&mut self) -> Result<Declaration<'s>> {
        if self.at("...") {
            return self.advance().map(Declaration::Ellipsis);
        }
        if self.token.sort == Sort::Attribute {
            return self.advance().map(Declaration::Attribute);
        }
        if self.at_comprehension() {
            return self.comprehension().map(Declaration::Comprehension);
        }
        if self.at("let") && is_name(self.peek(1)) {
            return self.let_clause().map(|clause| Declaration::Let(Box::new(clause)));
        }
        let head = self.head()?;
        if head.is_label {
            return self.field(head).map(Declaration::Field);
        }
        match head.alias {
            Some(_) => fail(
                self.source,
                head.start,
                "`=` sets no field; write `name: …` or `let name = …`",
            ),
            None => Ok(Declaration::Embedding(head.expr)),
        }
    }

    fn alias(&mut self) -> Result<Option<Ident<'s>>> {
        if self.token.sort != Sort::Word || self.peek(1).text != "=" {
            return Ok(None);
        }
        let alias = self.word()?;
        self.advance().map(|_| Some(alias))
    }

    fn head(&mut self) -> Result<Box<Head<'s>>> {
        let (comments, start) = (self.token.comments, self.token.start);
        let alias = self.alias()?;
        let mut pattern_alias = None;
        let expr = if self.at("[") && self.peek(1).sort == Sort::Word && self.peek(2).text == "=" {
            let open = self.advance()?.start;
            pattern_alias = self.alias()?;
            Expr { kind: self.elements(open)?, span: open..self.end }
        } else {
            self.expression()?
        };
        let can_label = matches!(expr.kind, Kind::Ident(_) | Kind::Null | Kind::Bool(_))
            || matches!(expr.kind, Kind::String(_) | Kind::Bytes(_) | Kind::Interpolation(_))
            || matches!(expr.kind, Kind::Paren(_) | Kind::List(_));
        let presence = match self.token.text {
            "?" if can_label => self.advance().map(|_| Presence::Optional)?,
            "!" if can_label => self.advance().map(|_| Presence::Required)?,
            _ => Presence::Regular,
        };
        let is_label = can_label && self.eat(":")?;
        if pattern_alias.is_some() && !is_label {
            return self.expected("`:` after a pattern with an alias");
        }
        Ok(Box::new(Head { comments, start, alias, pattern_alias, expr, presence, is_label }))
    }

    /// The field of a label whose colon has been read.
    #[expect(clippy::boxed_local, reason = "it keeps the frames of the recursion small")]
    fn field(&mut self, head: Box<Head<'s>>) -> Result<Box<Field<'s>>> {
        let next = self.head()?;
        let (value_alias, value) = if next.is_label {
            self.descend()?;
            let inner = self.field(next)?;
            self.depth -= 1;
            let span = inner.span.clone();
            let declarations = vec![Declaration::Field(inner)];
            (None, Expr { kind: Kind::Struct { declarations, braces: false }, span })
        } else if next.presence == Presence::Regular {
            (next.alias, next.expr)
        } else {
            return self.expected("`:`");
        };
        self.finish_field(*head, value_alias, value)
    }

    fn finish_field(
        &mut self,
        head: Head<'s>,
        value_alias: Option<Ident<'s>>,
        value: Expr<'s>,
    ) -> Result<Box<Field<'s>>> {
        let mut attributes = Vec::new();
        while self.token.sort == Sort::Attribute {
            attributes.push(self.advance()?);
        }
        let label_span = head.expr.span.clone();
        let label = match head.expr.kind {
            Kind::Null | Kind::Bool(_) | Kind::Ident(_) => {
                Label::Ident(&self.source[label_span.clone()])
            }
            Kind::String(name) => Label::String(name),
            Kind::Bytes(name) => Label::String(String::from_utf8_lossy(&name).into_owned()),
            Kind::List(elements) => match <[_; 1]>::try_from(elements) {
                Ok([Element::Value(pattern)]) => Label::Pattern(head.pattern_alias, pattern),
                _ => return fail(self.source, label_span.start, "a pattern is one expression"),
            },
            _ => Label::Dynamic(head.expr),
        };
        let after = self.source[self.end..].trim_start_matches([' ', '\t', ',']);
        let comments =
            head.comments.lines().filter_map(|line| line.trim_start().strip_prefix("//"));
        Ok(Box::new(Field {
            comments: comments.collect(),
            line_comment: after.strip_prefix("//").and_then(|text| text.lines().next()),
            alias: head.alias,
            label,
            label_span,
            presence: head.presence,
            value_alias,
            value,
            attributes,
            span: head.start..self.end,
        }))
    }

    /// Whether `for` or `if` is a keyword here, and not a label or a reference.
    pub(super) fn at_comprehension(&self) -> bool {
        if !self.at("for") && !self.at("if") {
            return false;
        }
        let next = self.peek(1);
        let is_required = next.text == "!" && self.peek(2).text == ":";
        !is_required && !matches!(next.text, ":" | "=" | "?" | ",") && next.sort != Sort::LineEnd
    }

    pub(super) fn comprehension(&mut self) -> Result<Box<Comprehension<'s>>> {
        let (start, mut clauses) = (self.token.start, Vec::new());
        self.descend()?;
        while let Some(clause) = self.clause()? {
            clauses.push(clause);
            self.eat_comma()?;
        }
        let open = self.token.start;
        let body = self.braces()?;
        self.depth -= 1;
        Ok(Box::new(Comprehension {
            clauses,
            body,
            body_span: open..self.end,
            span: start..self.end,
        }))
    }

    fn clause(&mut self) -> Result<Option<Clause<'s>>> {
        if self.at("let") {
            return self.let_clause().map(|clause| Some(Clause::Let(clause)));
        }
        if self.eat("if")? {
            return self.expression().map(|condition| Some(Clause::If(condition)));
        }
        if !self.eat("for")? {
            return Ok(None);
        }
        let first = self.name()?;
        let (key, value) =
            if self.eat_comma()? { (Some(first), self.name()?) } else { (None, first) };
        self.expect("in")?;
        Ok(Some(Clause::For { key, value, source: self.expression()? }))
    }

    fn let_clause(&mut self) -> Result<Let<'s>> {
        let start = self.advance()?.start;
        let name = self.name()?;
        self.expect("=")?;
        Ok(Let { name, value: self.expression()?, span: start..self.end })
    }
}
