//! From paths to roots: the kustomizations and charts that nothing else uses, and the loose files.
//!
//! Internal to Portcullis: this crate has no stable API.

mod gitops;
mod helm;
mod helm_origin;
mod kustomization;
mod kustomize;
mod kustomize_origin;
mod layout;
mod paths;
mod policy_files;
mod program;
mod root;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use portcullis_input::{self as input, Entry, Exclusions, Problem, RootName};
use portcullis_schema::{Gvk, KubernetesVersion};
use rayon::prelude::*;

use gitops::Deployed;
pub use gitops::SyncByFolder;
pub use helm::Release;
use helm::{Chart, api_versions};
use kustomization::Kustomization;
use kustomize::Build;
use layout::Layout;
use paths::Naming;
pub use paths::{folder_of, relative, work_tree};
pub use policy_files::{PolicyFiles, Remarks, discover, emptied, is_vacant};
use root::Content;
pub use root::Root;

/// How charts and kustomizations are rendered.
pub struct Rendering<'a> {
    /// The releases of the chart in a canonical folder.
    pub releases: &'a (dyn Fn(&Path) -> Vec<Release> + Sync),
    /// Canonical folders that are roots even if something else uses them.
    pub deployed: &'a [PathBuf],
    /// The kinds that the cluster serves before the run.
    pub served_kinds: &'a dyn Fn() -> Vec<Gvk>,
    pub version: KubernetesVersion,
    pub limit: Duration,
}

pub struct Repository {
    /// The loose files come first.
    pub roots: Vec<Root>,
    /// The components that no kustomization here uses, so that their patches could not be judged.
    pub unused_components: Vec<PathBuf>,
    pub chart_count: usize,
    pub sync: SyncByFolder,
}

impl Repository {
    pub fn open(
        paths: &[PathBuf],
        exclusions: &mut Exclusions<'_>,
        rendering: &Rendering<'_>,
    ) -> anyhow::Result<Self> {
        let entries = input::list(paths, exclusions).into_iter();
        let mut entries: Vec<_> = entries.map(|entry| entry.and_then(Entry::rereadable)).collect();
        let working_directory =
            Path::new(".").canonicalize().context("cannot find the working directory")?;
        let naming =
            Naming { working_directory, is_absolute: paths.iter().all(|path| path.is_absolute()) };
        let mut deployed = Deployed::default();
        deployed.folders.extend(paths.iter().filter_map(|path| path.canonicalize().ok()));
        deployed.folders.extend(rendering.deployed.iter().cloned());
        let files = Root { name: None, namespace: None, content: Content::Files(entries.clone()) };
        let mut new = deployed.add(&files, &naming);
        // What is built may name further folders, as an app of apps does.
        loop {
            let has_more = add_hidden(&mut entries, new, &naming, exclusions);
            let repository = Self::of(&entries, &deployed, &naming, exclusions, rendering);
            let built = Root::folders_of(&repository.roots);
            let scanned = repository.roots.iter().filter(|root| has_more || root.name.is_some());
            new = scanned.flat_map(|root| deployed.add(root, &naming)).collect();
            new.retain(|folder| !built.contains(folder.as_path()));
            if new.is_empty() {
                return Ok(Self { sync: deployed.sync, ..repository });
            }
        }
    }

    fn of(
        entries: &[Result<Entry, Problem>],
        deployed: &Deployed,
        naming: &Naming,
        exclusions: &mut Exclusions<'_>,
        rendering: &Rendering<'_>,
    ) -> Self {
        let layout = Layout::read(entries, rendering.deployed, deployed, naming);
        let Layout { charts, all, tops, components, problems, .. } = &layout;
        let releases = charts.iter().filter(|chart| !chart.is_library()).flat_map(|chart| {
            (rendering.releases)(&chart.folder).into_iter().map(move |release| (chart, release))
        });
        let releases: Vec<_> = releases.collect();
        let values = releases.iter().flat_map(|(_, release)| &release.values);
        let loose = layout.loose(entries, values, deployed, exclusions);
        let loose = problems.iter().cloned().map(Err).chain(loose).collect();
        let mut roots = vec![Root { name: None, namespace: None, content: Content::Files(loose) }];

        let excluded: HashSet<_> =
            exclusions.left_out.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let files = |paths: Vec<PathBuf>| {
            // An excluded folder is no root, but is still judged through the kustomizations that use it.
            let kept = paths.iter().filter(|path| !excluded.contains(*path));
            Content::Files(kept.map(|path| naming.entry(path)).collect())
        };
        let name = |folder: &Path, label: &str| {
            let shown = naming.show(folder).display().to_string();
            let shown = if label.is_empty() { shown } else { format!("{shown} ({label})") };
            Some(Arc::new(RootName { folder: folder.to_owned(), label: label.to_owned(), shown }))
        };
        let Rendering { version, limit, .. } = *rendering;
        roots.par_extend(tops.par_iter().map(|root| {
            let build = Build { root, all, naming, limit };
            let plain = all.plain_files(root, naming.top_of(&root.folder));
            let content = plain.map_or_else(|| Content::Rendered(build.items()), files);
            Root { name: name(&root.folder, ""), namespace: None, content }
        }));
        roots.extend(components.iter().map(|component| {
            let listed = component.resources.iter().filter(|path| path.is_file()).cloned();
            Root {
                name: name(&component.folder, ""),
                namespace: None,
                content: files(listed.collect()),
            }
        }));
        if !releases.is_empty() {
            let render = |versions: &BTreeSet<String>| -> Vec<_> {
                let root = |(chart, release): &(&Chart, Release)| Root {
                    name: name(&chart.folder, &release.label),
                    namespace: Some(release.namespace.clone().unwrap_or_else(|| "default".into())),
                    content: Content::Rendered(
                        chart.render(release, version, versions, naming, limit),
                    ),
                };
                releases.par_iter().map(root).collect()
            };
            let mut served = (rendering.served_kinds)();
            served.extend(roots.iter().flat_map(Root::defined_kinds));
            let mut versions: BTreeSet<_> = served.iter().flat_map(api_versions).collect();
            let (rendered, known) = (render(&versions), versions.len());
            // A chart may ask for a kind that a chart defines.
            let defined = rendered.iter().flat_map(Root::defined_kinds);
            versions.extend(defined.flat_map(|gvk| api_versions(&gvk)));
            roots.extend(if versions.len() > known { render(&versions) } else { rendered });
        }
        let patching = components.iter().filter(|component| component.changes_objects());
        Self {
            roots,
            unused_components: patching.map(|component| naming.show(&component.folder)).collect(),
            sync: SyncByFolder::default(),
            chart_count: releases.len(),
        }
    }
}

/// Lists the `deployed` folders that were skipped for a dot, and says whether there were any.
fn add_hidden(
    entries: &mut Vec<Result<Entry, Problem>>,
    mut deployed: Vec<PathBuf>,
    naming: &Naming,
    exclusions: &mut Exclusions<'_>,
) -> bool {
    let hidden = exclusions.hidden();
    deployed.retain(|folder| folder.ancestors().any(|above| hidden.contains(above)));
    // A folder sorts before those in it.
    deployed.sort();
    let (mut listed, mut seen, before) = (BTreeSet::new(), 0, entries.len());
    for folder in deployed {
        listed
            .extend(entries[seen..].iter().flatten().filter_map(|it| it.path.canonicalize().ok()));
        seen = entries.len();
        if listed.range(folder.clone()..).next().is_none_or(|path| !path.starts_with(&folder)) {
            entries.extend(input::list(&[naming.show(&folder)], exclusions));
        }
    }
    entries.len() > before
}

/// Whether Kustomize would make of the files in a folder something else than they say.
fn is_transformed(kustomization: &Path) -> bool {
    let naming = Naming { working_directory: PathBuf::new(), is_absolute: true };
    Kustomization::read(kustomization, &naming).is_ok_and(|each| each.changes_objects())
}
