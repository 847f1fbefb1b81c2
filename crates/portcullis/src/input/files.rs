//! Finds and opens manifest files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use portcullis_value::Source;
use walkdir::{DirEntry, WalkDir};

use super::Problem;

const STANDARD_INPUT: &str = "-";
/// One more byte than a source may have, so that an endless stream is refused and not swallowed.
const READ_LIMIT: u64 = (1 << 30) + 1;

/// A file that has not been read yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    path: PathBuf,
    pub(crate) size: u64,
    modified: Option<SystemTime>,
}

/// A file that has.
#[derive(Debug)]
pub(crate) struct File {
    /// The path as the user gave it, or `-`.
    pub(crate) name: String,
    pub(crate) source: Source,
}

/// The files that `paths` name, in order. A folder gives its manifests in order of name.
pub(crate) fn list(paths: &[PathBuf]) -> Vec<Result<Entry, Problem>> {
    paths.iter().flat_map(|path| list_one(path)).collect()
}

fn list_one(path: &Path) -> Vec<Result<Entry, Problem>> {
    if path.as_os_str() == STANDARD_INPUT {
        return vec![Ok(Entry { path: path.into(), size: 0, modified: None })];
    }
    if !path.is_dir() {
        return vec![Entry::of(path)];
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let found: Vec<_> = walk
        .filter_entry(|entry| entry.depth() == 0 || !is_bookkeeping(entry))
        .filter_map(|entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_manifest(entry.path()))
                .then(|| Entry::of(entry.path())),
            Err(error) => walk_problem(&error, path).map(Err),
        })
        .collect();
    if found.is_empty() {
        return vec![Err(Problem::with_path(path, "the folder has no .yaml, .yml or .json file"))];
    }
    found
}

fn walk_problem(error: &walkdir::Error, root: &Path) -> Option<Problem> {
    let path = error.path().unwrap_or(root);
    // A link back to a folder above hides nothing, and neither does a dead link to something else.
    let cause = error.io_error()?;
    (cause.kind() != io::ErrorKind::NotFound || is_manifest(path))
        .then(|| Problem::with_path(path, cause))
}

/// A mounted ConfigMap has each file a second time, under `..data`.
fn is_bookkeeping(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    entry.file_type().is_dir() && (name == b".git" || name.starts_with(b".."))
}

fn is_manifest(path: &Path) -> bool {
    let has = |extension| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    has("yaml") || has("yml") || has("json")
}

impl Entry {
    fn of(path: &Path) -> Result<Self, Problem> {
        let metadata = path.metadata().map_err(|error| Problem::with_path(path, error))?;
        Ok(Self { path: path.into(), size: metadata.len(), modified: metadata.modified().ok() })
    }

    pub(crate) fn open(&self) -> Result<Arc<File>, Problem> {
        let mut bytes = Vec::new();
        let read = if self.path.as_os_str() == STANDARD_INPUT {
            io::stdin().take(READ_LIMIT).read_to_end(&mut bytes)
        } else {
            std::fs::File::open(&self.path).and_then(|f| f.take(READ_LIMIT).read_to_end(&mut bytes))
        };
        read.map_err(|error| Problem::with_path(&self.path, error))?;
        let source = Source::decode(&bytes).map_err(|error| Problem {
            position: Some(error.position),
            ..Problem::with_path(&self.path, error.cause)
        })?;
        Ok(Arc::new(File { name: self.path.display().to_string(), source }))
    }
}
