//! A recursive-descent pass that checks the script as it reads it and builds no tree.

mod assignment;
mod block;
mod control;
mod cursor;
mod function;
mod operand;
mod operator;
mod order;

use std::collections::HashSet;

use crate::Script;
use crate::error::{Result, position};
use crate::lexer::Lexer;
use crate::scope::Scope;
use crate::token::{Kind, Token};
use crate::unavailable::Mentions;
use function::Function;

struct Parser<'a> {
    source: &'a str,
    lexer: Lexer<'a>,
    /// The next token to be consumed.
    token: Token<'a>,
    previous: Token<'a>,
    nesting: usize,
    scope: Scope<'a>,
    /// The innermost function. The script itself is one.
    function: Box<Function<'a>>,
    /// How often a function has used a local of an enclosing one.
    captures: usize,
    assigned_globals: HashSet<&'a str>,
    mentions: Mentions,
    /// The offset of the first assignment that gopher-lua may get wrong.
    misassigned: Option<usize>,
}

pub(crate) fn parse(source: &str) -> Result<Script> {
    let mut lexer = Lexer::new(source);
    let token = lexer.next_token()?;
    let mut parser = Parser {
        source,
        lexer,
        token,
        previous: Token { kind: Kind::Symbol, text: "", offset: 0 },
        nesting: 0,
        scope: Scope::default(),
        function: Box::new(Function { variadic: true, ..Function::default() }),
        captures: 0,
        assigned_globals: HashSet::new(),
        mentions: Mentions::default(),
        misassigned: None,
    };
    parser.block()?;
    if parser.token.kind != Kind::EndOfScript {
        let message = format!("this `{}` has no open block to belong to", parser.token.text);
        return parser.fail(parser.token.offset, message);
    }
    parser.check_gotos_matched()?;
    parser.assigned_globals.iter().for_each(|name| parser.mentions.define(name, true));
    let globals = parser.assigned_globals.into_iter().map(str::to_owned).collect();
    let misassigned = parser.misassigned.map(|offset| position(source, offset));
    Ok(Script { globals, unavailable: parser.mentions.finish(source), misassigned })
}
