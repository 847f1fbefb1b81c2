//! From the text of an expression to its tokens.

use crate::SyntaxError;
use crate::expression::Comparison;

/// Texts are as written, without their delimiters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Token<'t> {
    Name(&'t str),
    QuotedName(&'t str),
    Text(&'t str),
    Json(&'t str),
    Number(&'t str),
    Compare(Comparison),
    /// Any other operator or bracket.
    Mark(&'static str),
    End,
}

/// Of those that start alike, the longer comes first.
const MARKS: [&str; 19] = [
    "[?", "[]", "[", "]", "||", "|", "&&", "&", "!", ".", "*", ",", ":", "{", "}", "(", ")", "@",
    "=",
];
const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

/// The tokens, each with its offset.
pub(crate) fn tokens(text: &str) -> Result<Vec<(Token<'_>, usize)>, SyntaxError> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let offset = text.len() - rest.len();
        let (token, length) = first(rest).map_err(|cause| SyntaxError { offset, cause })?;
        tokens.push((token, offset));
        if token == Token::End {
            return Ok(tokens);
        }
        rest = &rest[length..];
    }
}

/// The first token and its length.
fn first(text: &str) -> Result<(Token<'_>, usize), String> {
    let Some(start) = text.chars().next() else { return Ok((Token::End, 0)) };
    let run = |goes_on: fn(&u8) -> bool| 1 + text.bytes().skip(1).take_while(goes_on).count();
    Ok(match start {
        'a'..='z' | 'A'..='Z' | '_' => {
            let length = run(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            (Token::Name(&text[..length]), length)
        }
        '-' | '0'..='9' => {
            let length = run(u8::is_ascii_digit);
            (Token::Number(&text[..length]), length)
        }
        '"' | '\'' | '`' => {
            let inner = delimited(&text[1..], start);
            let inner = inner.ok_or_else(|| format!("Unclosed delimiter: {start}"))?;
            let token = match start {
                '"' => Token::QuotedName(inner),
                '\'' => Token::Text(inner),
                _ => Token::Json(inner),
            };
            (token, inner.len() + 2)
        }
        _ => {
            let comparisons = COMPARISONS.into_iter().map(|(mark, op)| (mark, Token::Compare(op)));
            let marks = MARKS.into_iter().map(|mark| (mark, Token::Mark(mark)));
            let found = comparisons.chain(marks).find(|(mark, _)| text.starts_with(mark));
            let (mark, token) =
                found.ok_or_else(|| format!("Unknown char: '{}'", start.escape_default()))?;
            (token, mark.len())
        }
    })
}

/// The text before the closing `delimiter`. Between `'`, a backslash escapes only that.
fn delimited(text: &str, delimiter: char) -> Option<&str> {
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        if c == delimiter {
            return Some(&text[..at]);
        }
        if c == '\\' {
            characters.next_if(|(_, next)| delimiter != '\'' || *next == '\'');
        }
    }
    None
}
