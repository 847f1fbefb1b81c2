//! Writing to the two standard streams.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
use portcullis_value::one_line;

pub(super) const UNWRITABLE: &str = "cannot write the report";
const LISTED_NAMES: usize = 5;

/// A reader that has seen enough, as `head` has, does not change the exit code.
pub(crate) fn emit(mut stream: impl Write, text: &[u8]) -> anyhow::Result<()> {
    match stream.write_all(text).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context(UNWRITABLE),
    }
}

/// Something that changes no verdict, but makes one mean less than its reader may think.
pub(crate) fn caution(text: &str) {
    // It is not worth failing for.
    let _ = writeln!(io::stderr(), "warning: {}", one_line(text));
}

/// Something that is as it was asked for, and that the reader of a log may not know.
pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "note: {}", one_line(text));
}

/// `a, b, c, d, e and more`, unless there are none.
pub(crate) fn first_few(names: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let mut names = names.into_iter().map(|name| name.to_string());
    let first = Vec::from_iter(names.by_ref().take(LISTED_NAMES));
    let more = if names.next().is_some() { " and more" } else { "" };
    (!first.is_empty()).then(|| first.join(", ") + more)
}

/// Text on its way to them.
#[derive(Default)]
pub(super) struct Output {
    pub(super) out: Vec<u8>,
    pub(super) err: Vec<u8>,
}

impl Output {
    pub(super) fn flush(self) -> anyhow::Result<()> {
        emit(io::stdout(), &self.out)?;
        emit(io::stderr(), &self.err)
    }
}
