//! The folders that Flux and Argo CD deploy.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use portcullis_input::{Manifest, SyncOptions};
use portcullis_value::{Field, Value};

use crate::Root;
use crate::kustomization::{FILE_NAMES, select};
use crate::paths::{Naming, folder_of};

const FLUX: &str = "kustomize.toolkit.fluxcd.io";
/// A group, and where its objects name a folder.
const PATHS: [(&str, &str); 7] = [
    (FLUX, "spec.path"),
    ("helm.toolkit.fluxcd.io", "spec.chart.spec.chart"),
    ("argoproj.io", "spec.source.path"),
    ("argoproj.io", "spec.sources.*.path"),
    ("argoproj.io", "spec.sourceHydrator.drySource.path"),
    ("argoproj.io", "spec.template.spec.source.path"),
    ("argoproj.io", "spec.template.spec.sources.*.path"),
];
/// Where an ApplicationSet has the patterns of its folders.
const DIRECTORIES: [&str; 2] = [
    "spec.generators.*.git.directories.*",
    "spec.generators.*.matrix.generators.*.git.directories.*",
];
/// What its template writes for such a folder, and for that folder's name.
const PATH_VARIABLES: [&str; 2] = ["{{path}}", "{{.path.path}}"];
const NAME_VARIABLES: [&str; 2] = ["{{path.basename}}", "{{.path.basename}}"];

/// What goes to a cluster as it is, whatever else uses it. All paths are canonical.
#[derive(Default)]
pub(crate) struct Deployed {
    pub(crate) folders: HashSet<PathBuf>,
    /// Those of Flux. It takes all that is in one without a kustomization, down to the next ones.
    searched: HashSet<PathBuf>,
    pub(crate) sync: SyncByFolder,
}

/// How the folders that Flux and Argo CD deploy are applied.
#[derive(Default)]
pub struct SyncByFolder(HashMap<PathBuf, SyncOptions>);

impl SyncByFolder {
    /// For a root's folder, or for a file that is in no root.
    pub fn of(&self, path: &Path) -> SyncOptions {
        let Some(path) = (!self.0.is_empty()).then(|| path.canonicalize().ok()).flatten() else {
            return SyncOptions::default();
        };
        // A folder with a kustomization deploys only what that lists.
        let plain = path.ancestors().skip(1).take_while(|folder| !has_kustomization(folder));
        let nearest = [&*path].into_iter().chain(plain).find_map(|folder| self.0.get(folder));
        nearest.copied().unwrap_or_default()
    }

    /// A folder that goes to two clusters has to work in both.
    fn add(&mut self, folder: PathBuf, deployer: &Manifest) {
        let spec = deployer.document.root().get("spec");
        let options = if deployer.gvk.group == FLUX {
            SyncOptions { is_server_side: true, is_forced: spec.get("force").is_true() }
        } else {
            let spec = spec.at(&["template", "spec"]).present().unwrap_or(spec);
            SyncOptions::of_argo_cd(
                spec.at(&["syncPolicy", "syncOptions"]).items().map(Value::text),
            )
        };
        let known = self.0.entry(folder).or_insert(options);
        known.is_server_side &= options.is_server_side;
        known.is_forced &= options.is_forced;
    }
}

fn has_kustomization(folder: &Path) -> bool {
    FILE_NAMES.iter().any(|name| folder.join(name).is_file())
}

impl Deployed {
    /// Adds the folders that a root's objects name, and returns those that are new.
    pub(crate) fn add(&mut self, root: &Root, naming: &Naming) -> Vec<PathBuf> {
        let mut new = Vec::new();
        let is_wanted =
            |text: &str| text.contains("toolkit.fluxcd.io") || text.contains("argoproj.io");
        root.scan(is_wanted, |manifest| {
            for folder in folders_in(manifest, naming) {
                // The top is mostly that of another repository.
                if naming.top_of(&folder) != folder {
                    self.searched.extend((manifest.gvk.group == FLUX).then(|| folder.clone()));
                    self.sync.add(folder.clone(), manifest);
                }
                new.extend(self.folders.insert(folder.clone()).then_some(folder));
            }
        });
        new
    }

    /// Whether Flux comes upon a file, or upon the folder of a kustomization.
    pub(crate) fn finds(&self, path: &Path) -> bool {
        let plain = || path.ancestors().skip(1).take_while(|folder| !has_kustomization(folder));
        !self.searched.is_empty() && plain().any(|folder| self.searched.contains(folder))
    }
}

/// Each path is taken to be in the repository of the file that has it.
fn folders_in(manifest: &Manifest, naming: &Naming) -> Vec<PathBuf> {
    let at = |path: &str| select(manifest.document.root(), &Vec::from_iter(path.split('.')));
    let fields = PATHS
        .iter()
        .filter(|(group, _)| *group == manifest.gvk.group)
        .flat_map(|(_, path)| at(path));
    let paths = Vec::from_iter(fields.filter_map(|field| field.as_str()));
    let here = || folder_of(Path::new(&manifest.file.name)).canonicalize().ok();
    let Some(here) = (!paths.is_empty()).then(here).flatten() else { return Vec::new() };
    let top = naming.top_of(&here);
    let generated = generated_folders(&DIRECTORIES.map(at).concat(), top);
    let fill = |path: &str, folder: &String| {
        let name = folder.rsplit('/').next().unwrap_or_default();
        let path = PATH_VARIABLES
            .iter()
            .fold(path.replace(' ', ""), |path, variable| path.replace(variable, folder));
        NAME_VARIABLES.iter().fold(path, |path, variable| path.replace(variable, name))
    };
    let filled = paths.iter().flat_map(|path| generated.iter().map(|folder| fill(path, folder)));
    let all = paths.iter().map(|path| (*path).to_owned()).chain(filled);
    let folders = all.filter_map(|path| top.join(path.trim_start_matches('/')).canonicalize().ok());
    folders.filter(|folder| folder.is_dir() && folder.starts_with(top)).collect()
}

/// What the `directories` of a Git generator match, from `top`.
fn generated_folders(directories: &[Field<'_>], top: &Path) -> Vec<String> {
    let matched = |is_excluded: bool| -> BTreeSet<String> {
        let chosen = directories.iter().filter(|item| item.get("exclude").is_true() == is_excluded);
        // A pattern is for one level, and does not leave the repository.
        let patterns = chosen
            .map(|item| item.get("path").text().replace("**", "*"))
            .filter(|path| !path.contains(".."));
        let start = glob::Pattern::escape(&top.to_string_lossy());
        let found = patterns
            .flat_map(|pattern| glob::glob(&format!("{start}/{pattern}")))
            .flatten()
            .flatten();
        let within =
            found.filter_map(|path| Some(path.strip_prefix(top).ok()?.to_str()?.to_owned()));
        within.filter(|path| !path.split('/').any(|name| name.starts_with('.'))).collect()
    };
    (&matched(false) - &matched(true)).into_iter().collect()
}
