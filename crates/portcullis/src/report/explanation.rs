//! An explanation as text.

use std::io::{self, Write};

use portcullis_admission::Destination;
use portcullis_offline::{Explanation, Outcome};
use portcullis_value::{Document, one_line};
use similar::TextDiff;

use super::{title, to_yaml};

pub(super) fn write(
    outcome: &Outcome,
    explanation: &Explanation,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let verdict = if outcome.decision.allowed() { "allowed" } else { "denied" };
    let (file, line) = (one_line(&outcome.manifest.file.name), outcome.manifest.start().line());
    writeln!(out, "{} {} ({file}:{line}): {verdict}\n  Rules:", outcome.operation, title(outcome))?;
    let (unrelated, rules): (Vec<_>, Vec<_>) =
        explanation.rules.iter().partition(|rule| rule.is_unrelated);
    let width = rules.iter().map(|rule| rule.rule.len()).max().unwrap_or(0);
    for rule in rules {
        let result =
            rule.detail.as_ref().map_or("matched".into(), |why| format!("not matched: {why}"));
        writeln!(out, "    {:width$}  {}", rule.rule, one_line(&result))?;
    }
    if !unrelated.is_empty() {
        writeln!(out, "    ({} built-in rules are for other requests)", unrelated.len())?;
    }
    if let Some(submitted) = &explanation.submitted {
        write_indented("Mutations", &diff(submitted, &outcome.object)?, out)?;
    }
    for (title, section) in &explanation.sections {
        let Some(section) = section else { continue };
        writeln!(out, "  {title}:")?;
        section.lines.iter().try_for_each(|line| writeln!(out, "    {}", one_line(line)))?;
    }
    for derived in &outcome.decision.derived {
        let text = match &derived.destination {
            Destination::Here => to_yaml(derived.object.root())?,
            Destination::Members { source, .. } if *source == derived.object => "no change".into(),
            Destination::Members { source, .. } => diff(source, &derived.object)?,
        };
        write_indented(&derived.title(), &text, out)?;
    }
    let generated = &outcome.generated;
    for (verb, all) in [("Creates", &generated.objects), ("Changes", &generated.mutated)] {
        for (target, object) in all {
            write_indented(&format!("{verb} {target}"), &to_yaml(object.root())?, out)?;
        }
    }
    writeln!(out)
}

fn diff(before: &Document, after: &Document) -> io::Result<String> {
    let (before, after) = (to_yaml(before.root())?, to_yaml(after.root())?);
    Ok(TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).to_string())
}

fn write_indented(heading: &str, text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    writeln!(out, "  {}:", one_line(heading))?;
    text.lines().try_for_each(|line| writeln!(out, "    {}", one_line(line)))
}
