//! `portcullis check`: admits manifests in order, on every core where order cannot matter.

mod options;
mod progress;

use std::collections::HashSet;
use std::io;

use anyhow::{Context, bail};
use rayon::prelude::*;

use crate::Exit;
use crate::input::{self, Item, Problem};
use crate::offline::{Cluster, Decoding, Outcome, Submission};
use crate::report::Report;
pub(crate) use options::Options;
use progress::Progress;

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let submission = options.submission()?;
    let catalog = options.rules.catalog()?;
    let stored = input::read_all(&[&options.inventory[..], &options.old].concat());
    let (mut cluster, problems) = Cluster::load(&catalog, stored, &submission.decoding);

    let entries = input::list(&options.paths);
    let mut progress = Progress::new(entries.iter().flatten().map(|entry| entry.size).sum());
    let mut report = Report::new(options.output, &catalog);
    let written = (|| {
        report.add(problems.into_iter().map(Err).collect())?;
        input::read_in_batches(entries, |items, bytes| {
            let results = admit_in_order(&mut cluster, items, &submission);
            progress.advance(bytes, results.len());
            progress.aside(|| report.add(results))
        })?;
        drop(progress);
        io::Result::Ok(())
    })();
    written.context("cannot write the report")?;
    if report.summary().is_empty() {
        bail!("the input has no manifests, so nothing was checked");
    }
    Ok(report.finish().context("cannot write the report")?.exit())
}

/// Judges runs of manifests that cannot affect each other in parallel, and the rest one by one.
fn admit_in_order(
    cluster: &mut Cluster,
    items: Vec<Item>,
    submission: &Submission,
) -> Vec<Result<Outcome, Problem>> {
    let mut results = Vec::with_capacity(items.len());
    let mut rest = items.into_iter();
    while rest.len() > 0 {
        let length = independent_run(cluster, rest.as_slice(), &submission.decoding);
        let run: Vec<_> = rest.by_ref().take(length).collect();
        let start = results.len();
        results.par_extend(run.into_par_iter().map(|item| cluster.admit(item?, submission)));
        results[start..].iter_mut().flatten().for_each(|outcome| cluster.commit(outcome));
    }
    results
}

/// How many items from the front can be judged against the same cluster. At least one.
fn independent_run(cluster: &Cluster, items: &[Item], decoding: &Decoding) -> usize {
    let mut names = HashSet::new();
    let is_independent = |item: &&Item| {
        let Ok(manifest) = item else { return true };
        !cluster.is_entangled(manifest) && names.insert(cluster.target_of(manifest, decoding))
    };
    items.iter().take_while(is_independent).count().max(1)
}
