//! `audit --draft-exceptions`: prints an Exception for each workload that breaks a rule.

use anyhow::anyhow;
use clap::Args;
use portcullis_input::Problem;
use portcullis_manage::{Violators, end_after};
use portcullis_value::Document;

use super::Scan;
use crate::Exit;
use crate::cli::print;
use crate::report::{caution, note, to_yaml};

#[derive(Args)]
#[group(id = "drafting")]
pub(super) struct Options {
    /// In place of the report, print an Exception for each workload that breaks this rule
    #[arg(long, value_name = "RULE", conflicts_with_all = ["output", "compare_gatekeeper"])]
    pub(super) draft_exceptions: Vec<String>,

    /// After how many days those Exceptions end
    #[arg(long, default_value = "30", requires = "draft_exceptions")]
    days: u16,

    /// The reason that they give
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "It was there before the rule.",
        requires = "draft_exceptions"
    )]
    reason: String,
}

pub(super) fn draft(
    options: &Options,
    scan: Scan<'_>,
    problems: &[Problem],
) -> anyhow::Result<Exit> {
    let end = end_after(options.days).map_err(|error| anyhow!("--{}", error.message))?;
    let (mut violators, audit) = Violators::of(scan.audit.policies(), &options.draft_exceptions)
        .map_err(anyhow::Error::msg)?;
    let unread = Scan { audit, ..scan }.decide(|page, decisions| {
        let verdicts = page.objects.iter().zip(&decisions);
        verdicts.for_each(|(object, decision)| violators.add(&page.resource, object, decision));
    })?;
    let drafts = violators.finish(problems.iter().map(Problem::to_string).chain(unread).collect());
    let mut texts = Vec::new();
    for draft in &drafts.items {
        texts.push(to_yaml(Document::from(draft.to_manifest(&options.reason, &end)).root())?);
    }
    print(texts.join("---\n"))?;
    let (count, plural) = (texts.len(), if texts.len() == 1 { "" } else { "s" });
    note(&format!("drafted {count} exception{plural}, ending at {end}"));
    drafts.gaps.iter().for_each(|gap| caution(&format!("there may be more: {gap}")));
    Ok(if drafts.gaps.is_empty() { Exit::Passed } else { Exit::CouldNotRun })
}

impl Scan<'_> {
    /// As `run`, with a line for each kind that could not be read.
    pub(super) fn decide(
        &self,
        mut take: impl FnMut(&portcullis_audit::Page, Vec<portcullis_admission::Decision>),
    ) -> anyhow::Result<Vec<String>> {
        let unread = self.run(|page, decisions| {
            take(page, decisions);
            Ok(())
        })?;
        Ok(unread.iter().map(|unread| super::problem(unread).to_string()).collect())
    }
}
