//! What the admitted objects turn into, in place of those objects. Everything else goes to standard error.

use std::io::{self, Write};

use portcullis_admission::Destination;
use portcullis_offline::Outcome;
use portcullis_value::{one_line, quote};

use super::{Output, Summary, Writer, text, to_yaml};

#[derive(Clone)]
pub(crate) enum Shown {
    /// What this member cluster gets.
    Member(String),
    Rendered,
}

pub(super) struct DerivedYaml {
    pub(super) diagnostics: text::Style,
    pub(super) shown: Shown,
    pub(super) is_empty: bool,
}

impl Writer for DerivedYaml {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()> {
        self.diagnostics.write_outcome(outcome, &mut output.err)?;
        for derived in outcome.decision.derived.iter().filter(|_| outcome.decision.allowed()) {
            let is_shown = match (&self.shown, &derived.destination) {
                (Shown::Member(name), Destination::Members { names, .. }) => names.contains(name),
                (Shown::Rendered, Destination::Here) => true,
                (Shown::Member(_) | Shown::Rendered, _) => false,
            };
            if is_shown {
                let (title, yaml) = (derived.title(), to_yaml(derived.object.root())?);
                write!(output.out, "---\n# {}\n{yaml}", one_line(&title))?;
                self.is_empty = false;
            }
        }
        Ok(())
    }

    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()> {
        match &self.shown {
            _ if summary.denied + summary.errors > 0 => {
                self.diagnostics.write_summary(summary, &mut output.err)
            }
            _ if !self.is_empty => Ok(()),
            Shown::Member(name) => writeln!(
                output.err,
                "warning: cluster {} gets none of these objects; are its Cluster and the propagation policies given?",
                quote(name)
            ),
            Shown::Rendered => writeln!(
                output.err,
                "warning: none of these objects was rendered; is --kubevela-render given?"
            ),
        }
    }
}
