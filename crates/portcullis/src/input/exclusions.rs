//! `--exclude`: what the walk of a folder leaves out.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A pattern for a whole path. It does not float as in `.gitignore`, where `tests` would also hide
/// a `deploy/tests` that is added later.
#[derive(Clone)]
pub(crate) struct PathGlob(Pattern);

impl PathGlob {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        match plain(Path::new(text)).to_str() {
            None | Some("") => Err("it names no file or folder"),
            Some(text) => Pattern::new(text).map(Self).map_err(|error| error.msg),
        }
    }
}

/// Without `./` before it or `/` after it.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// Some globs, and what they have matched so far.
#[derive(Default)]
pub(crate) struct Exclusions<'g> {
    globs: &'g [PathGlob],
    pub(crate) left_out: Vec<PathBuf>,
}

impl<'g> Exclusions<'g> {
    pub(crate) fn new(globs: &'g [PathGlob]) -> Self {
        Self { globs, left_out: Vec::new() }
    }

    pub(super) fn leave_out(&mut self, path: &Path) -> bool {
        let path = plain(path);
        let is_excluded = self.globs.iter().any(|glob| glob.0.matches_path_with(&path, MATCHING));
        self.left_out.extend(is_excluded.then_some(path));
        is_excluded
    }

    /// The globs that have matched nothing.
    pub(crate) fn unused(&self) -> impl Iterator<Item = &str> {
        let is_unused = |glob: &&PathGlob| {
            !self.left_out.iter().any(|path| glob.0.matches_path_with(path, MATCHING))
        };
        self.globs.iter().filter(is_unused).map(|glob| glob.0.as_str())
    }
}
