//! Which kustomizations and charts are roots, and which files belong to none of them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use portcullis_input::{self as input, Entry, Exclusions, Problem};

use crate::gitops::Deployed;
use crate::helm::{CHART_FILE, Chart};
use crate::kustomization::{FILE_NAMES, Kustomization, Kustomizations};
use crate::paths::{Naming, folder_of};

pub(crate) struct Layout {
    /// In the order of their folders, and without the subcharts that only their parent installs.
    pub(crate) charts: Vec<Chart>,
    pub(crate) all: Kustomizations,
    /// The kustomizations to build.
    pub(crate) tops: Vec<Arc<Kustomization>>,
    /// Those that none of them reaches.
    pub(crate) components: Vec<Arc<Kustomization>>,
    /// The folders of the kustomizations among the entries.
    found: BTreeSet<PathBuf>,
    pub(crate) problems: Vec<Problem>,
}

fn is_program_input(entry: &Entry) -> bool {
    has_name(entry, &FILE_NAMES) || has_name(entry, &[CHART_FILE])
}

fn has_name(entry: &Entry, names: &[&str]) -> bool {
    entry.path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

/// The canonical folders of the files that have one of these names.
fn folders_with(entries: &[Result<Entry, Problem>], names: &[&str]) -> BTreeSet<PathBuf> {
    let named = entries.iter().flatten().filter(|entry| has_name(entry, names));
    named.filter_map(|entry| folder_of(&entry.path).canonicalize().ok()).collect()
}

/// The charts in a canonical folder and above it.
fn around<'c>(charts: &'c [Chart], folder: &Path) -> impl Iterator<Item = &'c Chart> {
    let position =
        |folder| charts.binary_search_by_key(&folder, |chart| chart.folder.as_path()).ok();
    folder.ancestors().filter_map(position).map(|position| &charts[position])
}

/// Whether a file holds objects as they stand, so that it is neither values nor a text for `tpl`.
fn has_manifests(entry: &Entry, chart: &Chart) -> bool {
    entry.open().is_ok_and(|file| {
        let mut items =
            file.source.pieces().into_iter().flat_map(|piece| input::read(&file, &piece));
        !(file.source.text().contains("{{") && chart.renders_files())
            && items
                .any(|item| item.is_ok_and(|each| each.document.root().get("metadata").is_map()))
    })
}

impl Layout {
    /// A chart among `listed` is read even if the entries lack it.
    pub(crate) fn read(
        entries: &[Result<Entry, Problem>],
        listed: &[PathBuf],
        deployed: &Deployed,
        naming: &Naming,
    ) -> Self {
        let (mut chart_folders, mut found) =
            (folders_with(entries, &[CHART_FILE]), folders_with(entries, &FILE_NAMES));
        let listed = listed.iter().filter(|folder| folder.join(CHART_FILE).is_file());
        chart_folders.extend(listed.cloned());
        let (mut charts, mut problems) = (Vec::<Chart>::new(), Vec::new());
        // A folder sorts before those in it.
        for folder in chart_folders {
            let is_subchart =
                around(&charts, &folder).any(|chart| chart.has(&folder.join(CHART_FILE)));
            if !is_subchart || deployed.folders.contains(&folder) {
                charts.extend(Chart::read(&folder, naming).map_err(|e| problems.push(e)));
            }
        }
        let mut all = Kustomizations::default();
        found.retain(|folder| {
            !around(&charts, folder)
                .any(|chart| chart.has(&folder.join(FILE_NAMES[0])) && *folder != chart.folder)
        });
        problems.extend(found.iter().filter_map(|folder| all.add(folder, naming).err()));
        let read: Vec<_> = found.iter().filter_map(|folder| all.get(folder)).collect();
        let [tops, components] = <[_; 2]>::from(tops_among(&read, deployed, &all))
            .map(|chosen| chosen.into_iter().cloned().collect());
        Self { charts, all, tops, components, found, problems }
    }

    /// The entries that no root uses. `values` are the values files of the charts' releases.
    pub(crate) fn loose<'v>(
        &self,
        entries: &[Result<Entry, Problem>],
        values: impl Iterator<Item = &'v PathBuf>,
        deployed: &Deployed,
        exclusions: &mut Exclusions<'_>,
    ) -> Vec<Result<Entry, Problem>> {
        let Self { charts, all, tops, components, found, .. } = self;
        let reached = Vec::from_iter(tops.iter().flat_map(|top| all.reached_from(top)));
        let resources: HashSet<_> = reached.iter().flat_map(|each| &each.resources).collect();
        let mut used: HashSet<_> = values.filter_map(|path| path.canonicalize().ok()).collect();
        used.extend(
            reached.iter().copied().chain(components).flat_map(|each| each.uses().cloned()),
        );
        // A folder of plain files is deployed as it is, even if a kustomization elsewhere lists them.
        let is_deployed_plainly = |path: &Path| {
            let folder = folder_of(path);
            deployed.finds(path)
                || (deployed.folders.contains(folder)
                    && found
                        .range(folder.to_owned()..)
                        .next()
                        .is_none_or(|it| !it.starts_with(folder)))
        };
        let mut is_loose = |entry: &Entry| {
            if is_program_input(entry) {
                return false;
            }
            if entry.is_named || (used.is_empty() && charts.is_empty()) {
                return true;
            }
            // A chart may link to its templates.
            let folder = folder_of(&entry.path).canonicalize().unwrap_or_default();
            let unfollowed = folder.join(entry.path.file_name().unwrap_or_default());
            let path = entry.path.canonicalize().unwrap_or_default();
            if (used.contains(&path) && !(resources.contains(&path) && is_deployed_plainly(&path)))
                || around(charts, &folder).any(|chart| chart.has(&unfollowed))
            {
                return false;
            }
            let is_data = around(charts, &folder)
                .any(|chart| chart.may_read(&unfollowed) && !has_manifests(entry, chart));
            if is_data && !has_name(entry, &["values.yaml"]) {
                exclusions.skip(&entry.path);
            }
            !is_data
        };
        entries.iter().filter(|entry| entry.as_ref().map_or(true, &mut is_loose)).cloned().collect()
    }
}

type Chosen<'k> = Vec<&'k Arc<Kustomization>>;

/// The kustomizations to build, and the components that none of them reaches. A component cannot be built
/// by itself, so what only it uses is built instead.
fn tops_among<'k>(
    found: &[&'k Arc<Kustomization>],
    deployed: &Deployed,
    all: &'k Kustomizations,
) -> (Chosen<'k>, Chosen<'k>) {
    let whole = || found.iter().copied().filter(|each| !each.is_component());
    let below = |user| all.reached_from(user).into_iter().skip(1).map(|used| &used.folder);
    let used: HashSet<_> = whole().flat_map(below).collect();
    let mut tops: Vec<_> = whole()
        .filter(|each| {
            !used.contains(&each.folder)
                || deployed.folders.contains(&each.folder)
                || deployed.finds(&each.folder)
        })
        .collect();
    let mut reached: HashSet<_> =
        tops.iter().flat_map(|top| all.reached_from(top)).map(|k| &k.folder).collect();
    // These use each other in a circle, which the build will say.
    tops.extend(whole().filter(|each| reached.insert(&each.folder)));
    let mut components = Vec::new();
    let mut pending: Vec<_> = found.iter().copied().rev().collect();
    while let Some(each) = pending.pop() {
        if !reached.insert(&each.folder) {
            continue;
        }
        if each.is_component() {
            components.push(each);
            pending.extend(
                each.resources.iter().chain(&each.components).filter_map(|path| all.get(path)),
            );
        } else {
            tops.push(each);
        }
    }
    (tops, components)
}
