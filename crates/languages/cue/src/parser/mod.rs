//! The parser's cursor, and the preamble of a file.

mod declarations;
mod expressions;

use crate::error::{Error, Result, fail, position, quote};
use crate::lexer::{Lexer, Sort, Token};
use crate::tree::{Declaration, File, Ident, Import, Kind, Span};
use crate::{MAX_DEPTH, MAX_SIZE, MAX_TOKENS};

const KEYWORDS: [&str; 7] = ["for", "in", "if", "let", "null", "true", "false"];

/// Parses a whole file.
///
/// # Errors
///
/// The first syntax error, or the limit that the source is beyond.
pub fn parse(source: &str) -> std::result::Result<File<'_>, Error> {
    Parser::start(source).and_then(Parser::file).map_err(|error| *error)
}

struct Parser<'s> {
    source: &'s str,
    lexer: Lexer<'s>,
    token: Token<'s>,
    /// Where the token before the current one ended.
    end: usize,
    tokens: usize,
    depth: usize,
    /// The greatest depth within the operand that is being read.
    deepest: usize,
}

impl<'s> Parser<'s> {
    fn start(source: &'s str) -> Result<Self> {
        if source.len() > MAX_SIZE {
            return fail(source, 0, format!("the source is longer than {MAX_SIZE} bytes"));
        }
        let text = source.strip_prefix('\u{feff}').unwrap_or(source);
        let start = source.len() - text.len();
        if let Some(at) = text.find(['\0', '\u{feff}']) {
            return fail(source, start + at, "a NUL or a byte order mark cannot stand here");
        }
        let mut lexer = Lexer::new(source, start, false);
        Ok(Self { source, token: lexer.next()?, lexer, end: 0, tokens: 0, depth: 0, deepest: 0 })
    }

    fn advance(&mut self) -> Result<Span> {
        let span = self.token.start..self.token.start + self.token.text.len();
        if self.token.sort != Sort::LineEnd {
            self.end = span.end;
        }
        self.read().map(|()| span)
    }

    fn read(&mut self) -> Result<()> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            let problem = format!("the source has more than {MAX_TOKENS} tokens");
            return fail(self.source, self.token.start, problem);
        }
        self.lexer.next().map(|token| self.token = token)
    }

    /// The token that comes `count` after the current one. An error there is met again later.
    fn peek(&self, count: usize) -> Token<'s> {
        let mut lexer = self.lexer;
        let last = (0..count).map_while(|_| lexer.next().ok()).nth(count - 1);
        last.unwrap_or(Token { sort: Sort::Punctuation, text: "", ..self.token })
    }

    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    fn eat(&mut self, text: &str) -> Result<bool> {
        Ok(self.at(text) && self.advance().map(|_| true)?)
    }

    /// Takes a comma, or a line break that stands for one.
    fn eat_comma(&mut self) -> Result<bool> {
        Ok((self.at(",") || self.token.sort == Sort::LineEnd) && self.advance().map(|_| true)?)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text)? { Ok(()) } else { self.expected(&quote(text)) }
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match self.token.sort {
            Sort::LineEnd if self.token.start < self.source.len() => "the end of the line".into(),
            Sort::LineEnd | Sort::End => "the end".into(),
            _ => quote(self.token.text),
        };
        fail(self.source, self.token.start, format!("expected {what}, found {found}"))
    }

    /// Fails for want of what goes on with, or closes, the bracket at `open`.
    fn unclosed<T>(&self, open: usize, what: &str) -> Result<T> {
        let bracket = quote(&self.source[open..=open]);
        if self.token.start == self.source.len() {
            return fail(self.source, open, format!("this {bracket} is not closed"));
        }
        self.expected(&format!(
            "{what} for the {bracket} of line {}",
            position(self.source, open).0
        ))
    }

    fn close(&mut self, open: usize, closer: &str) -> Result<()> {
        if self.eat(closer)? { Ok(()) } else { self.unclosed(open, &quote(closer)) }
    }

    /// Goes one level down. The caller restores `depth`.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth > MAX_DEPTH {
            let problem = format!("this is nested deeper than {MAX_DEPTH} levels");
            return fail(self.source, self.token.start, problem);
        }
        Ok(())
    }

    fn word(&mut self) -> Result<Ident<'s>> {
        Ok(Ident { name: self.token.text, span: self.advance()? })
    }

    /// A name that is being declared.
    fn name(&mut self) -> Result<Ident<'s>> {
        if is_name(self.token) { self.word() } else { self.expected("a name") }
    }

    fn file(mut self) -> Result<File<'s>> {
        let (mut declarations, mut package, mut imports) = (Vec::new(), None, Vec::new());
        let mut preamble_end = 0;
        self.attributes(&mut declarations)?;
        if self.eat("package")? {
            if self.token.text.starts_with('#') || self.token.text.starts_with("_#") {
                return self.expected("a package's name");
            }
            package = Some(self.name()?);
            preamble_end = self.end_of_clause()?;
        }
        self.attributes(&mut declarations)?;
        while self.eat("import")? {
            let open = self.token.start;
            if self.eat("(")? {
                while !self.at(")") {
                    imports.push(self.import()?);
                    if !self.eat_comma()? {
                        break;
                    }
                }
                self.close(open, ")")?;
            } else {
                imports.push(self.import()?);
            }
            preamble_end = self.end_of_clause()?;
        }
        self.declarations(&mut declarations)?;
        if self.token.sort != Sort::End {
            return self.expected("a comma or a new line");
        }
        Ok(File { source: self.source, package, imports, preamble_end, declarations })
    }

    fn end_of_clause(&mut self) -> Result<usize> {
        let end = self.end;
        if self.eat_comma()? { Ok(end) } else { self.expected("a comma or a new line") }
    }

    /// The attributes of the file, which can ask for experiments.
    fn attributes(&mut self, declarations: &mut Vec<Declaration<'s>>) -> Result<()> {
        while self.token.sort == Sort::Attribute {
            let names = self.token.text.strip_prefix("@experiment(").unwrap_or_default();
            let mut names = names.trim_end_matches(')').split(',').map(str::trim);
            if let Some(name) = names.find(|name| !matches!(*name, "" | "structcmp")) {
                let problem = format!("the experiment {} is not supported", quote(name));
                return fail(self.source, self.token.start, problem);
            }
            declarations.push(Declaration::Attribute(self.advance()?));
            self.eat_comma()?;
        }
        Ok(())
    }

    fn import(&mut self) -> Result<Import<'s>> {
        let start = self.token.start;
        let is_definition = self.token.text.starts_with('#') || self.token.text.starts_with("_#");
        let alias = (is_name(self.token) && !is_definition).then(|| self.word()).transpose()?;
        if let Sort::String(piece) = self.token.sort
            && piece.quote.is_plain()
            && piece.is_last
            && let Kind::String(path) = self.string(piece)?
        {
            return Ok(Import { alias, path, span: start..self.end });
        }
        self.expected("a package's path in double quotes")
    }
}

fn is_name(token: Token<'_>) -> bool {
    token.sort == Sort::Word && !KEYWORDS.contains(&token.text)
}
