//! Fits violations into what the API server passes on, without writing out what is left over.

use std::collections::HashSet;
use std::fmt::{self, Write};

use portcullis_value::one_line;

use crate::{Action, Decision, Violation};

/// Past this the API server cuts every warning short.
const MAX_WARNING_CHARACTERS: usize = 4096;
const MAX_DENIAL_CHARACTERS: usize = 32 * 1024;

impl Decision {
    /// Every denying violation, one a line.
    pub fn denial(&self) -> String {
        let denying = || self.with_action(Action::Deny);
        let lines = denying().map(|violation| line(violation, MAX_DENIAL_CHARACTERS));
        fit(lines, denying().count(), MAX_DENIAL_CHARACTERS, "violations").join("\n")
    }

    /// The warnings, in a form that the API server passes on whole.
    pub fn warnings(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let all = self.with_action(Action::Warn).chain(&self.notices);
        let distinct: Vec<_> = all
            .filter(|violation| {
                seen.insert((&violation.rule, &violation.field, &violation.problem))
            })
            .collect();
        let lines = distinct.iter().map(|violation| line(violation, MAX_WARNING_CHARACTERS));
        fit(lines, distinct.len(), MAX_WARNING_CHARACTERS, "warnings")
    }
}

/// Takes so many characters, and then fails.
struct Beginning {
    text: String,
    room: usize,
}

impl Write for Beginning {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        for character in more.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            self.text.push(character);
        }
        Ok(())
    }
}

/// The violation as it is displayed, or enough of that to be longer than `limit`.
fn line(violation: &Violation, limit: usize) -> String {
    let mut beginning = Beginning { text: String::new(), room: limit + 1 };
    // It fails only for lack of room.
    let _ = violation.write_unescaped(&mut beginning);
    one_line(&beginning.text).into_owned()
}

/// As many of the `total` lines as fit in `limit` characters, then a count of the rest.
fn fit(all: impl Iterator<Item = String>, total: usize, limit: usize, noun: &str) -> Vec<String> {
    const ROOM_FOR_COUNT: usize = 48;
    let (mut lines, mut characters) = (Vec::new(), 0);
    for line in all {
        characters += line.chars().count();
        lines.push(line);
        if characters > limit {
            break;
        }
    }
    if characters <= limit {
        return lines;
    }
    let mut left = limit - ROOM_FOR_COUNT;
    if let Some(first) = lines.first_mut().filter(|first| first.chars().count() > left) {
        *first = first.chars().take(left - 1).chain(['…']).collect();
    }
    let fits = |line: &&String| left.checked_sub(line.chars().count()).map(|l| left = l).is_some();
    lines.truncate(lines.iter().take_while(fits).count());
    if lines.len() < total {
        lines.push(format!("… and {} more {noun}", total - lines.len()));
    }
    lines
}

#[cfg(test)]
mod tests {
    use portcullis_value::FieldPath;

    use super::*;
    use crate::{Pointing, Reason};

    fn warning(problem: String) -> Violation {
        Violation {
            policy: "p".into(),
            rule: "r".into(),
            is_confined: false,
            action: Action::Warn,
            field: Some(FieldPath::of(&["spec"])),
            pointing: Pointing::Value,
            problem,
            reason: Reason::Forbidden,
            cause: None,
        }
    }

    fn warnings(problems: impl IntoIterator<Item = String>) -> Vec<String> {
        Decision { violations: problems.into_iter().map(warning).collect(), ..Decision::default() }
            .warnings()
    }

    #[test]
    fn what_does_not_fit_is_counted_once_each() {
        let lines = warnings((0..60).map(|number| format!("{}{}", "é".repeat(980), number % 30)));
        assert_eq!(lines.len(), 5);
        assert_eq!(lines[4], "… and 26 more warnings");
    }

    #[test]
    fn what_does_not_fit_is_not_written_out() {
        let mut written = 0;
        let lines = std::iter::repeat_with(|| "a".repeat(1000)).take(30).inspect(|_| written += 1);
        assert_eq!(fit(lines, 30, MAX_WARNING_CHARACTERS, "warnings").len(), 5);
        assert_eq!(written, 5);
        assert_eq!(line(&warning("é".repeat(9000)), 12), "[r] spec: ééé");
    }

    #[test]
    fn one_long_line_is_cut_not_dropped() {
        let lines = warnings(["\n".repeat(9000)]);
        assert_eq!(lines, [format!("[r] spec: {}\\…", "\\n".repeat(2018))]);
    }

    #[test]
    fn a_line_of_just_the_limit_is_whole() {
        let problem = "é".repeat(MAX_WARNING_CHARACTERS - "[r] spec: ".len());
        assert_eq!(warnings([problem.clone()]), [warning(problem.clone()).to_string()]);
        assert!(warnings([problem + "é"])[0].ends_with("é…"));
    }
}
