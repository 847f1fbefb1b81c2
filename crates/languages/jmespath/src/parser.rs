//! From tokens to a tree, by precedence.

use crate::expression::{Link, Node, Spread};
use crate::functions::Site;
use crate::lexer::{Token, tokens};
use crate::{SyntaxError, json};

/// Parsing and evaluating both recurse, so this bounds the stack.
const MAX_NESTING: usize = 64;

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    None,
    Pipe,
    Or,
    And,
    Compare,
    Flatten,
    Star,
    Filter,
    Dot,
    Not,
    Bracket,
}

type Parsed<T = Node> = Result<T, SyntaxError>;

pub(crate) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, depth: 0 };
    let root = parser.expression(Precedence::None)?;
    if parser.peek(0) == Token::End { Ok(root) } else { Err(parser.expected("the end")) }
}

struct Parser<'t> {
    tokens: Vec<(Token<'t>, usize)>,
    next: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn peek(&self, ahead: usize) -> Token<'t> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |(token, _)| *token)
    }

    fn eat(&mut self, mark: &'static str) -> bool {
        let is_next = self.peek(0) == Token::Mark(mark);
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn error(&self, cause: String) -> SyntaxError {
        let token = self.tokens.get(self.next).or(self.tokens.last());
        SyntaxError { offset: token.map_or(0, |(_, offset)| *offset), cause }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let found = match self.peek(0) {
            Token::Name(_) | Token::QuotedName(_) => "a name".into(),
            Token::Text(_) | Token::Json(_) => "a literal".into(),
            Token::Number(digits) if digits.starts_with('-') => {
                "`-`; a key with a hyphen goes in double quotes".into()
            }
            Token::Number(_) => "a number; outside brackets it goes in backticks".into(),
            Token::Compare(_) => "a comparison".into(),
            Token::Mark(mark) => format!("`{mark}`"),
            Token::End => "the end".into(),
        };
        self.error(format!("Expected {what}, found {found}"))
    }

    fn within_limit(&self, depth: usize) -> Parsed<()> {
        let too_deep = || self.error(format!("It nests more than {MAX_NESTING} levels deep"));
        (depth <= MAX_NESTING).then_some(()).ok_or_else(too_deep)
    }

    /// Reads on while the operators bind more tightly than `above`.
    fn expression(&mut self, above: Precedence) -> Parsed {
        self.depth += 1;
        self.within_limit(self.depth)?;
        let mut left = self.operand()?;
        while self.precedence() > above {
            left = self.operation(left)?;
            // A series grows in length. What its parts add in height is bounded by `depth`.
            if !matches!(left, Node::Series(..)) {
                self.within_limit(left.height())?;
            }
        }
        self.depth -= 1;
        Ok(left)
    }

    fn precedence(&self) -> Precedence {
        match self.peek(0) {
            Token::Mark("|") => Precedence::Pipe,
            Token::Mark("||") => Precedence::Or,
            Token::Mark("&&") => Precedence::And,
            Token::Compare(_) => Precedence::Compare,
            Token::Mark("[]") => Precedence::Flatten,
            Token::Mark("[?") => Precedence::Filter,
            Token::Mark(".") => Precedence::Dot,
            Token::Mark("[") => Precedence::Bracket,
            _ => Precedence::None,
        }
    }

    fn operand(&mut self) -> Parsed {
        let node = match (self.peek(0), self.peek(1)) {
            (Token::Name(name), Token::Mark("(")) => return self.call(name),
            (Token::Name(_) | Token::QuotedName(_), _) => return self.name().map(Node::Field),
            (Token::Text(text), _) => Node::Text(text.replace("\\'", "'").into()),
            (Token::Json(text), _) => {
                let document = json::read(&text.replace("\\`", "`"));
                Node::Literal(document.map_err(|error| self.error(error.to_string()))?.into())
            }
            (Token::Mark("@"), _) => Node::Current,
            (Token::Mark("[]" | "[?"), _)
            | (Token::Mark("["), Token::Number(_) | Token::Mark(":")) => {
                return self.operation(Node::Current);
            }
            (Token::Mark("["), Token::Mark("*")) if self.peek(2) == Token::Mark("]") => {
                return self.operation(Node::Current);
            }
            (Token::Mark("["), _) => return self.list(),
            (Token::Mark("{"), _) => return self.map(),
            (Token::Mark(mark @ ("*" | "!" | "&" | "(")), _) => return self.prefixed(mark),
            _ => return Err(self.expected("an expression")),
        };
        self.next += 1;
        Ok(node)
    }

    fn prefixed(&mut self, mark: &str) -> Parsed {
        self.next += 1;
        match mark {
            "*" => self.projection(Spread::Values, Node::Current, Precedence::Star),
            "!" => Ok(Node::Not(self.expression(Precedence::Not)?.into())),
            "&" => Ok(Node::Reference(self.expression(Precedence::None)?.into())),
            _ => {
                let inner = self.expression(Precedence::None)?;
                self.expect(")").map(|()| inner)
            }
        }
    }

    /// The operator that comes next, applied to `left`.
    fn operation(&mut self, left: Node) -> Parsed {
        let (operator, precedence) = (self.peek(0), self.precedence());
        self.next += 1;
        Ok(match operator {
            Token::Compare(how) => Node::Compare(how, [left, self.expression(precedence)?].into()),
            Token::Mark("|") => series(Link::Pipe, left, self.expression(precedence)?),
            Token::Mark("||") => series(Link::Or, left, self.expression(precedence)?),
            Token::Mark("&&") => series(Link::And, left, self.expression(precedence)?),
            Token::Mark(".") if self.eat("*") => {
                self.projection(Spread::Values, left, precedence)?
            }
            Token::Mark(".") => series(Link::Dot, left, self.after_dot(precedence)?),
            Token::Mark("[]") => self.projection(Spread::Flattened, left, precedence)?,
            Token::Mark("[?") => {
                let condition = self.expression(Precedence::None)?;
                self.expect("]")?;
                self.projection(Spread::Filtered(condition.into()), left, precedence)?
            }
            _ => self.subscript(left)?,
        })
    }

    /// After `[`: a star, an index or a slice.
    fn subscript(&mut self, left: Node) -> Parsed {
        if self.eat("*") {
            self.expect("]")?;
            return self.projection(Spread::Items, left, Precedence::Star);
        }
        let start = self.number()?;
        if !self.eat(":") {
            let index = start.ok_or_else(|| self.expected("a number, `:` or `*`"))?;
            return self.expect("]").map(|()| series(Link::Dot, left, Node::Index(index)));
        }
        let stop = self.number()?;
        let step = if self.eat(":") { self.number()? } else { None };
        self.expect("]")?;
        let slice = series(Link::Dot, left, Node::Slice([start, stop, step].into()));
        self.projection(Spread::Items, slice, Precedence::Star)
    }

    fn number(&mut self) -> Parsed<Option<i64>> {
        let Token::Number(digits) = self.peek(0) else { return Ok(None) };
        let number = digits.parse().map_err(|_| self.error("Expected a 64-bit integer".into()))?;
        self.next += 1;
        Ok(Some(number))
    }

    fn projection(&mut self, spread: Spread, left: Node, above: Precedence) -> Parsed {
        let each = match self.peek(0) {
            Token::Mark("[" | "[?") => self.expression(above)?,
            _ if self.eat(".") => self.after_dot(above)?,
            _ => Node::Current,
        };
        Ok(Node::Project(spread, [left, each].into()))
    }

    fn after_dot(&mut self, above: Precedence) -> Parsed {
        match self.peek(0) {
            Token::Name(_) | Token::QuotedName(_) | Token::Mark("*") => self.expression(above),
            Token::Mark("[") => self.list(),
            Token::Mark("{") => self.map(),
            _ => Err(self.expected("a name, `*`, `[` or `{`")),
        }
    }

    fn name(&mut self) -> Parsed<Box<str>> {
        let name = match self.peek(0) {
            Token::Name(name) => name.into(),
            Token::QuotedName(name) => serde_json::from_str(&format!("\"{name}\""))
                .map_err(|_| self.error("A name in double quotes must be a JSON string".into()))?,
            _ => return Err(self.expected("a name")),
        };
        self.next += 1;
        Ok(name)
    }

    fn list(&mut self) -> Parsed {
        self.expect("[")?;
        let mut items = vec![self.expression(Precedence::None)?];
        while self.eat(",") {
            items.push(self.expression(Precedence::None)?);
        }
        self.expect("]").map(|()| Node::List(items))
    }

    /// Kyverno does not miss a comma between entries.
    fn map(&mut self) -> Parsed {
        self.expect("{")?;
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        loop {
            keys.push(self.name()?);
            self.expect(":")?;
            values.push(self.expression(Precedence::None)?);
            if !self.eat(",") && self.eat("}") {
                return Ok(Node::Map(keys.into(), values.into()));
            }
        }
    }

    /// Nor one between arguments, and it takes one after the last.
    fn call(&mut self, name: &str) -> Parsed {
        self.next += 2;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.expression(Precedence::None)?);
            if !self.eat(",") && matches!(self.peek(0), Token::Mark("*" | "!")) {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(Node::Call(Site::new(name, arguments).into()))
    }
}

/// Joins two parts, and keeps a long series flat.
fn series(link: Link, left: Node, right: Node) -> Node {
    let mut parts = match left {
        Node::Series(earlier, parts) if earlier == link => parts,
        Node::Current if matches!(link, Link::Dot | Link::Pipe) => Vec::new(),
        left => vec![left],
    };
    match right {
        Node::Series(Link::Dot, later) if link == Link::Dot => parts.extend(later),
        right => parts.push(right),
    }
    Node::Series(link, parts)
}
