//! Users' text in messages: kept from breaking lines or driving a terminal, and what it may have meant.

use std::borrow::Cow;

/// Long enough for any Kubernetes name.
const QUOTED_CHARACTERS: usize = 256;

/// The text in double quotes, escaped, and cut if it is very long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("\"{}\"…", one_line(&text[..end])),
        None => format!("\"{}\"", one_line(text)),
    }
}

/// The text with line breaks, control characters and direction overrides written as escapes.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    Cow::Owned(line)
}

/// The one of `known` that is nearest to `name` in any letter case, at most `reach` edits away.
pub fn nearest_within<'k>(
    reach: usize,
    name: &str,
    known: impl Iterator<Item = &'k str>,
) -> Option<&'k str> {
    let name = name.to_lowercase();
    known
        .filter(|known| known.len().abs_diff(name.len()) <= reach)
        .map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known))
        .filter(|(distance, _)| *distance <= reach)
        .min()
        .map(|(_, known)| known)
}

/// `a, b, c, d, e and more`, unless there are none.
pub fn first_few(names: impl IntoIterator<Item = impl std::fmt::Display>) -> Option<String> {
    const LISTED_NAMES: usize = 5;
    let mut names = names.into_iter().map(|name| name.to_string());
    let first = Vec::from_iter(names.by_ref().take(LISTED_NAMES));
    let more = if names.next().is_some() { " and more" } else { "" };
    (!first.is_empty()).then(|| first.join(", ") + more)
}

/// At most `limit` bytes of a text, with `...` at the end if it was longer.
pub fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}...", &text[..text.floor_char_boundary(limit.saturating_sub(3))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_would_break_a_line_or_a_terminal() {
        assert_eq!(quote("a\n\u{1b}[31m\u{202e}é"), r#""a\n\u{1b}[31m\u{202e}é""#);
    }

    #[test]
    fn cuts_long_text_on_a_character() {
        assert_eq!(quote(&"é".repeat(300)), format!("\"{}\"…", "é".repeat(256)));
    }
}
