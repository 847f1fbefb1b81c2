//! YAML on a page: to edit, to read, with its faults, or as a difference.

use std::time::Duration;

use maud::{Markup, html};
use portcullis_manage::Error;
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 2;
const MAX_LINE_BYTES: usize = 400;

/// A text area that the script gives line numbers, with these lines marked.
pub(crate) fn editor(name: &str, label: &str, text: &str, marked: &[usize]) -> Markup {
    let marked: Vec<_> = marked.iter().map(usize::to_string).collect();
    html! {
        div.editor {
            // A parser drops the line break that follows the tag, and would take the text's own.
            textarea id=(name) name=(name) aria-label=(label) data-marked=(marked.join(" "))
                wrap="off" spellcheck="false" autocapitalize="off" autocomplete="off" {
                "\n" (text)
            }
        }
    }
}

pub(crate) fn listing(text: &str) -> Markup {
    html! { pre.listing tabindex="0" { (text) } }
}

/// The lines that an error points at.
pub(crate) fn lines_at_fault(error: Option<&Error>) -> Vec<usize> {
    let details = error.into_iter().flat_map(|error| &error.details);
    details.filter_map(|detail| Some(detail.place?.line)).collect()
}

fn row(class: &str, number: impl maud::Render, line: &str) -> Markup {
    let shown = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
    html! {
        div.(class) { span { (number) } code { (shown) @if shown.len() < line.len() { "…" } } }
    }
}

/// A line of the text in the editor called `name`, after the lines that lead up to it.
pub(crate) fn excerpt(name: &str, text: &str, line: usize) -> Markup {
    let lines = (1..).zip(text.lines()).take(line).skip(line.saturating_sub(CONTEXT_LINES + 1));
    html! {
        a.lines href={ "#" (name) } data-line=(line) title={ "Go to line " (line) } {
            @for (number, text) in lines {
                (row(if number == line { "fault" } else { "same" }, number, text))
            }
        }
    }
}

/// Each fault of a text, at its place.
pub(crate) fn faults(name: &str, text: &str, error: &Error) -> Markup {
    html! {
        section #problem .card.faulty role="alert" tabindex="-1" data-outdates {
            p.outdated { "The text has changed since, and these lines may have moved." }
            ul.violations {
                @if error.details.is_empty() { li.violation { p { (error.message) } } }
                @for detail in &error.details {
                    li.violation {
                        p {
                            @if let Some(place) = detail.place {
                                strong {
                                    "Line " (place.line)
                                    @if detail.within.is_some() { ", column " (place.column) }
                                    ". "
                                }
                            }
                            (detail.to_string())
                        }
                        @if let Some(place) = detail.place { (excerpt(name, text, place.line)) }
                    }
                }
            }
        }
    }
}

pub(crate) fn difference(before: &str, after: &str) -> Markup {
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(before, after);
    html! {
        @for group in diff.grouped_ops(CONTEXT_LINES + 1) {
            div.lines {
                @for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                    @let line = change.value().trim_end();
                    @match change.tag() {
                        ChangeTag::Insert => (row("added", "+", line)),
                        ChangeTag::Delete => (row("removed", "−", line)),
                        ChangeTag::Equal => (row("same", "", line)),
                    }
                }
            }
        }
    }
}
