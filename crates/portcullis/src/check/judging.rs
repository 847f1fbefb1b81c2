//! Judges the manifests of one root after another, on every core, and hands the verdicts to the report.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use portcullis_input::{Exclusions, Item, Problem, Sort};
use portcullis_offline::{Applied, Decoding, Outcome, Submission};
use portcullis_repository::{Root, SyncByFolder};
use rayon::prelude::*;

use super::baseline::Baseline;
use super::doubts::Doubts;
use crate::report::{Progress, Report};

/// A chart has its own namespace, and its objects may name others.
pub(super) fn submission_for(root: &Root, run: &Submission) -> Submission {
    let Some(namespace) = root.namespace.clone() else { return run.clone() };
    let decoding =
        Decoding { namespace: Some(namespace), allows_other_namespaces: true, ..run.decoding };
    Submission { decoding, ..run.clone() }
}

pub(super) struct Judging<'a, 'g> {
    report: &'a mut Report,
    baseline: Option<Baseline>,
    doubts: Doubts,
    exclusions: &'a mut Exclusions<'g>,
    progress: Progress,
}

impl<'a, 'g> Judging<'a, 'g> {
    pub(super) fn new(
        roots: &[Root],
        report: &'a mut Report,
        baseline: Option<Baseline>,
        doubts: Doubts,
        exclusions: &'a mut Exclusions<'g>,
    ) -> Self {
        let progress = Progress::new(roots.iter().map(Root::size).sum());
        Self { report, baseline, doubts, exclusions, progress }
    }

    pub(super) fn report(&mut self, problems: Vec<Problem>) -> anyhow::Result<()> {
        self.progress.aside(|| self.report.add(problems.into_iter().map(Err).collect()))
    }

    pub(super) fn judge(
        &mut self,
        root: Root,
        applied: &Applied,
        submission: &Submission,
        sync: &SyncByFolder,
    ) -> anyhow::Result<()> {
        let name = root.name.clone();
        let of_root = name.as_ref().map(|root| sync.of(&root.folder));
        // A file that a kustomization lists may be a placeholder.
        let mut unseen = if name.is_none() { root.named_files() } else { Vec::new() };
        let mut seen = HashSet::new();
        root.read(|mut items, bytes| {
            items.retain(|item| self.is_for_the_cluster(item, applied));
            for item in items.iter().filter(|_| !unseen.is_empty()) {
                seen.insert(PathBuf::from(
                    item.as_ref().map_or_else(|e| &e.path, |m| &m.file.name),
                ));
            }
            let admit = |item: Item| {
                let manifest = item?;
                match of_root.unwrap_or_else(|| sync.of(Path::new(&manifest.file.name))) {
                    sync if sync == submission.sync => applied.admit(manifest, submission),
                    sync => applied.admit(manifest, &Submission { sync, ..submission.clone() }),
                }
            };
            let verdicts: Vec<_> = items.into_par_iter().map(admit).collect();
            self.progress.advance(bytes, verdicts.len());
            let mut results = Vec::with_capacity(verdicts.len());
            for verdict in verdicts {
                match verdict {
                    Ok(outcome) => {
                        let outcome = Outcome { root: name.clone(), ..outcome };
                        self.conclude(outcome, applied, &mut results);
                    }
                    Err(problem) => results.push(Err(problem)),
                }
            }
            for problem in results.iter_mut().filter_map(|result| result.as_mut().err()) {
                problem.root = name.as_ref().map(|root| root.shown.clone());
            }
            self.progress.aside(|| self.report.add(results))
        })?;
        unseen.retain(|path| !seen.contains(path));
        let cause = "there are no manifests in it, as after a command that failed";
        self.report(unseen.iter().map(|path| Problem::with_path(path, cause)).collect())
    }

    fn is_for_the_cluster(&mut self, item: &Item, applied: &Applied) -> bool {
        let skipped = match item {
            Err(problem) => {
                let is_named = problem.file.as_ref().is_some_and(|file| file.is_named);
                let is_skipped =
                    problem.is_skipped() && (!is_named || problem.sort == Sort::Kustomization);
                is_skipped.then_some(&problem.path)
            }
            Ok(manifest) => {
                let is_test = applied.cluster().engine().suites_for(&manifest.gvk).is_some()
                    && !manifest.file.is_named;
                (is_test || applied.cluster().is_configuration(manifest))
                    .then_some(&manifest.file.name)
            }
        };
        skipped.inspect(|file| self.exclusions.skip(file)).is_none()
    }

    fn conclude(
        &mut self,
        mut outcome: Outcome,
        applied: &Applied,
        results: &mut Vec<Result<Outcome, Problem>>,
    ) {
        if let Some(baseline) = &mut self.baseline {
            self.report.count_accepted(baseline.accept(&mut outcome));
        }
        let undecided = outcome.undecided.take();
        if undecided.is_none() || !outcome.decision.allowed() {
            self.doubts.note(&outcome, applied.cluster());
            results.push(Ok(outcome));
        }
        results.extend(undecided.map(Err));
    }

    pub(super) fn finish(self) -> (Option<Baseline>, Doubts) {
        (self.baseline, self.doubts)
    }
}
