//! Rewrites a script, line for line, so that Lua 5.2 reads it as gopher-lua does.
//!
//! | Written | Run | Because gopher-lua |
//! |---|---|---|
//! | `a .. b` | `a .. __concat .. b` | writes numbers as Go does |
//! | `a % b` | `a % __modulo % b` | gives the exact remainder |
//! | `#t` | `-__length^t` | counts to the last item, past any gap |
//! | `{a = 1}` | `(__table({a = 1}, {"a"}))` | keeps keys in the order in which they came |
//! | `function f()` | `function f() __enter();` | allows 256 nested calls |
//! | `function f(...)` | `function f(...) local arg = __arguments(...);` | has `arg`, unless the body has `...` |
//! | `for i = a, b` | `for i = __number(a), __number(b)` | takes no string there |
//! | `local f = function` | `local f; f = function` | lets that function see itself |
//!
//! Each replacement binds as tightly as what it replaces, so tokens are all that is needed.

use std::fmt::Write;

use portcullis_lua::{Kind, Token};

use super::numbers;

const ARGUMENTS: &str = "__arguments(...)";

/// What a later token closes.
enum Open {
    /// With the keys that are written out in it.
    Table(Vec<String>),
    Parameters,
    /// With the place in the output at which it fills `arg`.
    Function(Option<usize>),
    Bounds,
    Other,
}

pub(super) fn rewrite(script: &str) -> String {
    let tokens = Vec::from_iter(portcullis_lua::tokens(script));
    let (mut out, mut open, mut copied) = (String::new(), Vec::new(), 0);
    let mut awaits_parameters = false;
    for (index, token) in tokens.iter().enumerate() {
        let near = |step| tokens.get(index.wrapping_add_signed(step)).map_or("", |it| it.text);
        out += &script[copied..token.offset];
        copied = token.offset + token.text.len();
        if let Some(Open::Table(keys)) = open.last_mut() {
            keys.extend(key_at(&tokens[index..]));
        }
        let written = match (token.text, open.last()) {
            ("," | ";", _) if matches!(near(-1), "," | ";") => " ",
            ("..", _) => " .. __concat .. ",
            ("%", _) => " % __modulo % ",
            ("#", _) => " -__length^",
            ("=", _) if near(-2) == "local" && near(1) == "function" => {
                &format!("; {} =", near(-1))
            }
            ("=", _) if near(-2) == "for" => {
                open.push(Open::Bounds);
                "= __number(("
            }
            (",", Some(Open::Bounds)) => ")), __number((",
            ("do", Some(Open::Bounds)) => {
                open.pop();
                open.push(Open::Other);
                ")) do"
            }
            ("...", _) => {
                // Only a function with `...` can use it, so the nearest of those is the one.
                let function = open
                    .iter_mut()
                    .rev()
                    .find(|it| matches!(it, Open::Function(_) | Open::Parameters));
                if let Some(Open::Function(place)) = function
                    && let Some(start) = place.take()
                {
                    let length = ARGUMENTS.len();
                    out.replace_range(start..start + length, &format!("{:length$}", "nil"));
                }
                " ... "
            }
            ("{", _) => {
                open.push(Open::Table(Vec::new()));
                "(__table({"
            }
            ("(" | "[" | "do" | "if" | "repeat" | "function", _) => {
                open.push(if awaits_parameters { Open::Parameters } else { Open::Other });
                awaits_parameters = token.text == "function";
                token.text
            }
            (")" | "]" | "}" | "end" | "until", _) => match open.pop() {
                Some(Open::Table(keys)) if keys.is_empty() => "}))",
                Some(Open::Table(keys)) => &format!("}}, {{{}}}))", keys.join(",")),
                Some(Open::Parameters) if near(-1) == "..." => {
                    out += ") __enter(); local arg = ";
                    open.pop();
                    open.push(Open::Function(Some(out.len())));
                    &format!("{ARGUMENTS};")
                }
                Some(Open::Parameters) => ") __enter();",
                _ => token.text,
            },
            _ => &literal(token),
        };
        out += written;
    }
    out
}

/// The key of the table entry that begins here, as a string in Lua.
fn key_at(tokens: &[Token<'_>]) -> Option<String> {
    match tokens {
        [name, equals, ..] if name.kind == Kind::Name && equals.text == "=" => {
            Some(format!("\"{}\"", name.text))
        }
        [bracket, key, _, equals, ..] if bracket.text == "[" && equals.text == "=" => {
            (key.kind == Kind::String && !key.text.contains(['\n', '\r'])).then(|| literal(key))
        }
        _ => None,
    }
}

fn literal(token: &Token<'_>) -> String {
    match token.kind {
        Kind::String if !token.text.starts_with('[') => string(token.text),
        Kind::Number => {
            // One zero before a digit is dropped, and a second makes the number octal.
            let digits = token.text.strip_prefix('0');
            let digits = digits.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            let number = numbers::parse(digits.unwrap_or(token.text));
            let line_break = token.text.matches(['\n', '\r']).collect::<String>();
            number.map_or(format!("(0/0){line_break}"), |it| format!("{it:e} {line_break}"))
        }
        _ => token.text.to_owned(),
    }
}

/// A backslash before an unknown letter is dropped, so `\x41` is `x41`.
fn string(written: &str) -> String {
    let (mut out, mut rest) = (String::new(), written);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        out += plain;
        let digits = escaped.bytes().take(3).take_while(u8::is_ascii_digit).count();
        let is_known = escaped.starts_with(|c| "abfnrtv\\\"'\n\r".contains(c));
        let (escape, after) = escaped.split_at(digits.max(is_known.into()));
        let _ = match escape.parse::<u32>() {
            Ok(code) => write!(out, "\\{:03}", code % 256),
            _ if is_known => write!(out, "\\{escape}"),
            // It must not lengthen an escape before it, so those all have three digits.
            _ => Ok(()),
        };
        rest = after;
    }
    out + rest
}
