//! Kyverno's wildcards: `*` for any text and `?` for one character, with no escape.

use portcullis_value::{Budget, Exhausted};

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// Whether the whole of `text` fits. Going back to a star is paid for, since both can be long.
pub fn matches(pattern: &str, text: &str, budget: &Budget) -> Result<bool, Exhausted> {
    const CHARACTERS_PER_STEP: usize = 16;
    let (mut wanted, mut rest) = (pattern.chars(), text.chars());
    let (mut last_star, mut compared) = (None, 0);
    loop {
        compared += 1;
        if compared % CHARACTERS_PER_STEP == 0 {
            budget.charge(1)?;
        }
        match wanted.next() {
            Some('*') if wanted.as_str().is_empty() => return Ok(true),
            Some('*') => last_star = Some((wanted.clone(), rest.clone())),
            next => match (next, rest.next(), &mut last_star) {
                (None, None, _) => return Ok(true),
                (Some(one), Some(other), _) if one == other || one == '?' => {}
                (_, None, _) | (_, _, None) => return Ok(false),
                (_, _, Some((after, skipped))) => {
                    skipped.next();
                    (wanted, rest) = (after.clone(), skipped.clone());
                }
            },
        }
    }
}

/// Whether `text` fits one of the patterns.
pub fn any_matches(
    patterns: impl IntoIterator<Item = impl AsRef<str>>,
    text: &str,
    budget: &Budget,
) -> Result<bool, Exhausted> {
    for pattern in patterns {
        if matches(pattern.as_ref(), text, budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_and_question_marks() {
        let budget = Budget::for_input(0, None);
        for (pattern, text, expected) in [
            ("", "", true),
            ("", "a", false),
            ("*", "", true),
            ("?*", "", false),
            ("?", "é", true),
            ("*:latest", "a:latest:latest", true),
            ("*:latest", "a:latest2", false),
            ("a*b*c", "abxbc", true),
            ("a**", "a", true),
            ("*a?", "aa", true),
            ("a", "*", false),
        ] {
            assert_eq!(matches(pattern, text, &budget), Ok(expected), "{pattern} {text}");
        }
    }
}
