//! `--inventory` and `--old`: what is in the cluster before the run. Another checkout of the repository
//! gives each root its own.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::bail;
use portcullis_admission::ObjectName;
use portcullis_input::{Exclusions, Item, Manifest, Problem};
use portcullis_offline::Applied;
use portcullis_repository::{Release, Rendering, Repository, Root, relative, work_tree};
use portcullis_schema::{Discovery, Gvk, KubernetesVersion};
use portcullis_value::first_few;

use crate::report::caution;

#[derive(Default)]
pub(super) struct Stored {
    /// For every root.
    pub(super) objects: Vec<Item>,
    /// By the canonical folder of the root that is checked. `None` is for the loose files.
    pub(super) by_root: HashMap<Option<PathBuf>, Vec<Item>>,
    /// Those of plain files that are still there, each with the canonical folder where that is.
    pub(super) by_folder: Vec<(PathBuf, Manifest)>,
}

/// What one `--inventory` or `--old` names.
pub(super) struct Given<'a> {
    path: &'a Path,
    is_old: bool,
    roots: Vec<Root>,
}

impl<'a> Given<'a> {
    /// `checked` are the paths and the roots of the run if this is `--old`. With `has_chart_settings`, a
    /// chart's default values are not what was installed.
    pub(super) fn open(
        path: &'a PathBuf,
        checked: Option<(&[PathBuf], &[Root])>,
        has_chart_settings: bool,
        version: KubernetesVersion,
        limit: Duration,
        exclusions: &mut Exclusions<'_>,
    ) -> anyhow::Result<Self> {
        let deployed = checked.map(|(paths, roots)| predecessors(path, paths, roots));
        let rendering = Rendering {
            releases: &|_| vec![Release::default()],
            deployed: &deployed.unwrap_or_default(),
            served_kinds: &|| kinds_in(&Discovery::of(version)),
            version,
            limit,
        };
        let given = Repository::open(std::slice::from_ref(path), exclusions, &rendering)?;
        if has_chart_settings && given.chart_count > 0 {
            bail!(
                "{} has a chart, and its values are not known; give what `helm get manifest` prints",
                path.display()
            );
        }
        Ok(Self { path, is_old: checked.is_some(), roots: given.roots })
    }

    /// The kinds that its CRDs serve.
    pub(super) fn defined_kinds(&self) -> impl Iterator<Item = Gvk> {
        self.roots.iter().flat_map(Root::defined_kinds)
    }
}

pub(super) fn kinds_in(discovery: &Discovery) -> Vec<Gvk> {
    discovery.resources().map(|resource| resource.gvk.clone()).collect()
}

/// The canonical folders that a checkout may be a copy of, the likeliest first.
fn originals(checkout: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let named = paths.iter().map(PathBuf::as_path).chain([Path::new(".")]);
    let mut folders: Vec<_> = named.filter_map(|path| path.canonicalize().ok()).collect();
    folders.extend(folders.last().and_then(|here| work_tree(here)).map(Path::to_owned));
    folders.sort_by_key(|folder| folder.file_name() != checkout.file_name());
    folders
}

/// The folders of a checkout that stand where the roots stand.
fn predecessors(checkout: &Path, paths: &[PathBuf], roots: &[Root]) -> Vec<PathBuf> {
    let bases = originals(checkout, paths);
    let names = roots.iter().filter_map(|root| root.name.as_deref());
    let within =
        names.flat_map(|name| bases.iter().flat_map(|base| name.folder.strip_prefix(base)));
    within.filter_map(|folder| checkout.join(folder).canonicalize().ok()).collect()
}

/// Takes out the objects of the files in a checkout that still exist, each with the folder where it does.
fn take_by_folder(
    items: &mut Vec<Item>,
    checkout: &Path,
    paths: &[PathBuf],
) -> Vec<(PathBuf, Manifest)> {
    let (bases, mut found) = (originals(checkout, paths), Vec::new());
    let folder_now = |manifest: &Manifest| {
        let within = Path::new(&manifest.file.name)
            .strip_prefix(checkout)
            .ok()
            .filter(|_| checkout.is_dir())?;
        let file = bases.iter().map(|base| base.join(within)).find(|file| file.is_file())?;
        Some(file.canonicalize().ok()?.parent()?.to_owned())
    };
    items.retain(|item| {
        let Some(manifest) = item.as_ref().ok().filter(|each| !Applied::is_shared(&each.gvk))
        else {
            return true;
        };
        folder_now(manifest).map(|folder| found.push((folder, manifest.clone()))).is_none()
    });
    found
}

/// Without the objects that several files give in different forms, as the folders of two clusters do.
fn unambiguous(mut items: Vec<Item>) -> Vec<Item> {
    let identity =
        |manifest: &Manifest| (manifest.gvk.group_kind(), ObjectName::of(manifest.document.root()));
    let (mut first, mut ambiguous) = (HashMap::new(), BTreeSet::new());
    for manifest in items.iter().flatten().filter(|manifest| !Applied::is_shared(&manifest.gvk)) {
        if first.entry(identity(manifest)).or_insert(&manifest.document).root()
            != manifest.document.root()
        {
            ambiguous.insert(identity(manifest));
        }
    }
    if let Some(names) =
        first_few(ambiguous.iter().map(|(kind, name)| format!("{} {name}", kind.kind)))
    {
        caution(&format!("--old has these in several forms, so they count as new: {names}"));
    }
    items.retain(|item| {
        !item.as_ref().is_ok_and(|manifest| ambiguous.contains(&identity(manifest)))
    });
    items
}

/// The folder among those of the `roots` that stands where `old` stands in its checkout. `bases` are the
/// checkout's [`originals`].
fn successor(
    old: &Path,
    checkout: &Given<'_>,
    bases: &[PathBuf],
    roots: &HashSet<&Path>,
) -> Option<PathBuf> {
    let within = relative(old, &checkout.path.canonicalize().ok()?);
    // An inventory that is one kustomization is not a checkout.
    if within == Path::new(".") && !checkout.is_old {
        return None;
    }
    let mut folders = bases.iter().filter_map(|base| base.join(&within).canonicalize().ok());
    folders.find(|folder| roots.contains(folder.as_path()))
}

fn items_of(root: Root, exclusions: &mut Exclusions<'_>) -> Vec<Item> {
    let mut all = Vec::new();
    let Ok(()) = root.read(|items, _| {
        all.extend(items);
        Ok::<_, Infallible>(())
    });
    let skipped = all.extract_if(.., |item| item.as_ref().is_err_and(Problem::is_skipped));
    skipped.filter_map(Result::err).for_each(|problem| exclusions.skip(problem.path));
    all
}

impl Stored {
    /// `paths` and `roots` are what is checked.
    pub(super) fn add(
        &mut self,
        mut given: Given<'_>,
        (paths, roots): (&[PathBuf], &[Root]),
        exclusions: &mut Exclusions<'_>,
    ) -> anyhow::Result<()> {
        let (mut loose, mut others, mut is_a_checkout) = (Vec::new(), Vec::new(), false);
        let (bases, folders) = (originals(given.path, paths), Root::folders_of(roots));
        for root in std::mem::take(&mut given.roots) {
            let name = root.name.clone();
            let items = items_of(root, exclusions);
            match name.map(|name| (successor(&name.folder, &given, &bases, &folders), name)) {
                None => loose = items,
                Some((None, name)) => others.push((name, items)),
                Some((Some(folder), _)) => {
                    is_a_checkout = true;
                    self.by_root.entry(Some(folder)).or_default().extend(items);
                }
            }
        }
        let has_roots = !others.is_empty();
        // Files may be what a root of `--old` builds today. A folder has its own roots.
        if is_a_checkout || (given.is_old && paths.iter().any(|path| path.is_dir())) {
            // These roots have been deleted, or are not checked.
            others.clear();
        }
        let mut owners = HashMap::new();
        for (name, manifest) in
            others.iter().flat_map(|(name, items)| items.iter().flatten().map(move |m| (name, m)))
        {
            let object = (manifest.gvk.group_kind(), ObjectName::of(manifest.document.root()));
            let (first, form) = owners.entry(object.clone()).or_insert((name, &manifest.document));
            if first.folder != name.folder && form.root() != manifest.document.root() {
                bail!(
                    "{} and {} both have {} {}, so they are not one cluster's objects; give one of them",
                    first.shown,
                    name.shown,
                    object.0.kind,
                    object.1
                );
            }
        }
        if loose.is_empty() && others.is_empty() && !is_a_checkout {
            let which = if has_roots { " of the roots that are checked" } else { "" };
            caution(&format!("{} holds no objects{which}", given.path.display()));
        }
        let others = others.into_iter().flat_map(|(_, items)| items);
        if !given.is_old {
            self.objects.extend(loose.into_iter().chain(others));
            return Ok(());
        }
        // What one root had must not pass for the past of another, and spare its violations.
        let by_folder = take_by_folder(&mut loose, given.path, paths);
        let mut loose = unambiguous(loose);
        loose.extend(by_folder.iter().map(|(_, manifest)| Ok(manifest.clone())));
        self.by_folder.extend(by_folder);
        let of_loose_files = self.by_root.entry(None).or_default();
        of_loose_files.extend(others);
        if has_roots || is_a_checkout {
            // Every root may need these.
            let is_shared =
                |item: &&Item| item.as_ref().is_ok_and(|each| Applied::is_shared(&each.gvk));
            self.objects.extend(loose.iter().filter(is_shared).cloned());
            of_loose_files.extend(loose);
        } else {
            self.objects.extend(loose);
        }
        Ok(())
    }
}
