//! Violations with source excerpts, for people.

use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet, Title};
use anstyle::AnsiColor;
use portcullis_admission::Action;
use portcullis_input::{File, Location, Problem};
use portcullis_offline::Outcome;
use portcullis_value::one_line;

use super::{Output, Summary, Writer, title};

/// A longer line is minified JSON, and an excerpt of it would help nobody.
const MAX_EXCERPT_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct Style {
    has_colour: bool,
}

impl Style {
    pub(super) fn new(has_colour: bool) -> Self {
        Self { has_colour }
    }

    pub(super) fn write_outcome(self, outcome: &Outcome, out: &mut Vec<u8>) -> io::Result<()> {
        let (manifest, decision) = (&outcome.manifest, &outcome.decision);
        for violation in decision.violations.iter().chain(&decision.notices) {
            let level = match violation.action {
                Action::Deny => Level::ERROR.with_name("denied"),
                Action::Warn => Level::WARNING,
                Action::Audit => Level::NOTE.with_name("audit"),
            };
            let words = format!("{}: {}", title(outcome), one_line(&violation.message()));
            let heading = level.primary_title(words).id(violation.rule.as_str());
            if manifest.is_stored() {
                self.write(Group::with_title(heading), out)?;
            } else {
                let Location { file, range } = outcome.locate(violation);
                self.write(excerpt(heading, &file, range), out)?;
            }
        }
        let created = outcome.created().map(|(target, _)| ("creates", target));
        let changed = outcome.generated.mutated.iter().map(|(target, _)| ("changes", target));
        for (verb, target) in created.chain(changed) {
            let words = format!("{} {verb} {target}", title(outcome));
            self.write(Group::with_title(Level::NOTE.primary_title(words)), out)?;
        }
        Ok(())
    }

    pub(super) fn write_problem(self, problem: &Problem, out: &mut Vec<u8>) -> io::Result<()> {
        let place = problem.file.as_ref().zip(problem.position).and_then(|(file, position)| {
            let line = file.source.line_range(position.line)?;
            let character =
                file.source.text()[line.clone()].char_indices().nth(position.column - 1);
            let start = character.map_or(line.end, |(at, _)| line.start + at);
            Some((file, start..start + character.map_or(0, |(_, c)| c.len_utf8())))
        });
        let group = match place {
            Some((file, range)) => excerpt(
                Level::ERROR.primary_title(one_line(&problem.message()).into_owned()),
                file,
                range,
            ),
            None => Group::with_title(Level::ERROR.primary_title(problem.to_string())),
        };
        self.write(group, out)
    }

    pub(super) fn write_summary(self, summary: Summary, out: &mut Vec<u8>) -> io::Result<()> {
        let Summary { allowed, denied, uncovered, warnings, audited, accepted, errors, unread } =
            summary;
        let mut line = format!("{allowed} allowed");
        if uncovered > 0 {
            line += &format!(" ({uncovered} under no rule)");
        }
        line += &format!(", {denied} denied");
        let counts = [
            (warnings, "warning"),
            (audited, "audit finding"),
            (accepted, "accepted violation"),
            (errors - unread, "input error"),
            (unread, "unreadable kind"),
        ];
        for (count, noun) in counts {
            if count > 0 {
                line += &format!(", {count} {noun}{}", if count == 1 { "" } else { "s" });
            }
        }
        let colour = if denied + errors == 0 { AnsiColor::Green } else { AnsiColor::Red };
        let style =
            if self.has_colour { colour.on_default().bold() } else { anstyle::Style::new() };
        writeln!(out, "{style}{line}{style:#}")
    }

    fn write(self, group: Group<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let renderer = if self.has_colour { Renderer::styled() } else { Renderer::plain() };
        writeln!(out, "{}\n", renderer.render(&[group]))
    }
}

/// The line that holds `range`, underlined, below the line before it.
fn excerpt<'a>(heading: Title<'a>, file: &'a File, range: Range<usize>) -> Group<'a> {
    let source = &file.source;
    let (path, position) = (one_line(&file.name), source.position(range.start));
    let short_line =
        |line| source.line_range(line).filter(|range| range.len() <= MAX_EXCERPT_BYTES);
    let Some(line) = short_line(position.line) else {
        return heading
            .element(Origin::path(path).line(position.line).char_column(position.column));
    };
    let above = short_line(position.line - 1).filter(|above| !above.is_empty());
    let start = above.as_ref().unwrap_or(&line).start;
    let underlined = range.start.min(line.end) - start..range.end.min(line.end) - start;
    let snippet = Snippet::source(&source.text()[start..line.end])
        .path(path)
        .line_start(position.line - usize::from(above.is_some()))
        .fold(false)
        .annotation(AnnotationKind::Primary.span(underlined));
    heading.element(snippet)
}

impl Writer for Style {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()> {
        if let Some(explanation) = &outcome.explanation {
            super::explanation::write(outcome, explanation, &mut output.out)?;
        }
        self.write_outcome(outcome, &mut output.out)
    }

    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()> {
        self.write_summary(summary, &mut output.out)
    }
}
