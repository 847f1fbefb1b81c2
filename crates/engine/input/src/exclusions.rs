//! What the walk of a folder leaves out: dot paths, and what `--exclude` matches.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use portcullis_value::first_few;

use crate::files::is_manifest;

const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A pattern for a whole path. It does not float as in `.gitignore`, where `tests` would also hide
/// a `deploy/tests` that is added later.
#[derive(Clone)]
pub struct PathGlob {
    pattern: Pattern,
    /// Where its paths start, if not where the user's do. It is canonical.
    base: Option<PathBuf>,
}

impl PathGlob {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match plain(Path::new(text)).to_str() {
            None | Some("") => Err("it names no file or folder"),
            Some(text) => Ok(Self { pattern: Pattern::new(text).map_err(|e| e.msg)?, base: None }),
        }
    }

    pub fn starting_at(self, base: &Path) -> Self {
        Self { base: Some(base.to_owned()), ..self }
    }

    fn matches(&self, path: &Path) -> bool {
        let Some(base) = &self.base else { return self.pattern.matches_path_with(path, MATCHING) };
        // The last name may be a link, and is matched as it is.
        let whole = || {
            let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
            Some(folder.strip_prefix(base).ok()?.join(path.file_name()?))
        };
        whole().is_some_and(|path| self.pattern.matches_path_with(&path, MATCHING))
    }
}

/// Without `./` before it or `/` after it.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// What to leave out, and what has been left out so far.
#[derive(Default)]
pub struct Exclusions<'g> {
    globs: &'g [PathGlob],
    takes_dot_paths: bool,
    pub left_out: BTreeSet<PathBuf>,
    dot_paths: BTreeSet<PathBuf>,
    /// The files with documents that are no Kubernetes objects.
    other_files: BTreeSet<PathBuf>,
}

impl<'g> Exclusions<'g> {
    pub fn new(globs: &'g [PathGlob]) -> Self {
        Self { globs, ..Self::default() }
    }

    /// Leaves out nothing that people wrote.
    pub fn none() -> Self {
        Self { takes_dot_paths: true, ..Self::default() }
    }

    pub(crate) fn leave_out(&mut self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        // A mounted ConfigMap has each file a second time, under `..data`.
        if name == b".git" || name.starts_with(b"..") {
            return true;
        }
        let path = plain(path);
        if self.globs.iter().any(|glob| glob.matches(&path)) {
            self.left_out.insert(path);
        } else if name.starts_with(b".") && !self.takes_dot_paths {
            // `.gitignore` would not have been read anyway.
            self.dot_paths.extend((path.is_dir() || is_manifest(&path)).then_some(path));
        } else {
            return false;
        }
        true
    }

    pub fn skip(&mut self, file: impl AsRef<Path>) {
        self.other_files.insert(plain(file.as_ref()));
    }

    /// The canonical paths of what was skipped for a dot in its name.
    pub fn hidden(&self) -> HashSet<PathBuf> {
        self.dot_paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
    }

    /// The files and folders that may hold manifests and were not read.
    pub fn unread(&self) -> impl Iterator<Item = &PathBuf> {
        self.left_out.iter().chain(self.dot_paths.iter().filter(|path| path.is_dir()))
    }

    /// What has been left out, and why.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let all = [
            ("left out by --exclude", &self.left_out),
            ("skipped for the dot in their names", &self.dot_paths),
            ("skipped as no Kubernetes objects", &self.other_files),
        ];
        all.into_iter().filter_map(|(reason, paths)| {
            let listed = first_few(paths.iter().map(|path| path.display()))?;
            Some(format!("{reason} ({}): {listed}", paths.len()))
        })
    }

    /// The globs of the command line that have matched nothing. Those of a settings file are for the
    /// whole repository, of which a run may check a part.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        let is_unused = |glob: &&PathGlob| {
            glob.base.is_none() && !self.left_out.iter().any(|path| glob.matches(path))
        };
        self.globs.iter().filter(is_unused).map(|glob| glob.pattern.as_str())
    }
}
