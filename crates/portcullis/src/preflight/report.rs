//! What a preflight has found, as text or JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use clap::ValueEnum;
use portcullis_value::one_line;
use serde::Serialize;
use serde_json::json;

use crate::Exit;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    /// Each difference with its remedy, then a summary
    Text,
    /// The same, for programs
    Json,
}

#[derive(PartialEq, Serialize)]
struct Difference {
    topic: &'static str,
    message: String,
    /// The flag or the step that makes it the same.
    remedy: String,
}

#[derive(Default)]
pub(crate) struct Report {
    differences: Vec<Difference>,
    /// What is worth knowing, but changes no verdict.
    notes: BTreeSet<String>,
}

impl Report {
    pub(crate) fn differ(
        &mut self,
        topic: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        let difference = Difference { topic, message: message.into(), remedy: remedy.into() };
        if !self.differences.contains(&difference) {
            self.differences.push(difference);
        }
    }

    pub(crate) fn note(&mut self, text: String) {
        self.notes.insert(text);
    }

    pub(crate) fn finish(self, format: Format) -> io::Result<Exit> {
        let Self { differences, notes } = &self;
        let mut out = Vec::new();
        match format {
            Format::Json => {
                writeln!(out, "{:#}", json!({"differences": differences, "notes": notes}))?;
            }
            Format::Text => self.write_text(&mut out)?,
        }
        match io::stdout().write_all(&out) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(if differences.is_empty() { Exit::Passed } else { Exit::Denied }),
        }
    }

    fn write_text(&self, out: &mut Vec<u8>) -> io::Result<()> {
        for Difference { topic, message, remedy } in &self.differences {
            let message = Vec::from_iter(message.lines().map(|line| one_line(line).to_string()));
            let (message, remedy) = (message.join("\n    "), one_line(remedy));
            writeln!(out, "differs[{topic}]: {message}\n  remedy: {remedy}\n")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "note: {}\n", one_line(note)))?;
        match self.differences.len() {
            0 => writeln!(out, "no differences found"),
            1 => writeln!(out, "1 difference"),
            count => writeln!(out, "{count} differences"),
        }
    }
}

/// The first few names, and a count of the rest.
pub(crate) fn some_of<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    const LISTED: usize = 10;
    let names = BTreeSet::from_iter(names);
    let listed = Vec::from_iter(names.iter().copied().take(LISTED)).join(", ");
    match names.len().saturating_sub(LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
