//! Reads the files that a suite names.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use portcullis_admission::PolicyObject;
use portcullis_schema::{Gvk, Schema};
use portcullis_value::{Document, Source, Value, one_line};
use walkdir::{DirEntry, WalkDir};

use super::format;

pub(super) struct Files {
    folder: PathBuf,
    /// Many results name one file.
    read: RefCell<HashMap<String, ByName>>,
}

/// Objects by their names. All are under the empty one too, in their order.
pub(super) type ByName = HashMap<String, Vec<PolicyObject>>;

pub(super) fn by_name(objects: &[PolicyObject]) -> ByName {
    let mut all = ByName::from([(String::new(), objects.to_vec())]);
    for object in objects.iter().filter(|object| !object.name().is_empty()) {
        all.entry(object.name().into()).or_default().push(object.clone());
    }
    all
}

impl Files {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), read: RefCell::default() }
    }

    /// The objects in a list of files and folders.
    pub(super) fn all_objects(&self, names: Value<'_>) -> Result<Vec<PolicyObject>, String> {
        let each: Result<Vec<_>, _> = names.items().map(|name| self.objects(name.text())).collect();
        Ok(each?.concat())
    }

    pub(super) fn objects(&self, name: &str) -> Result<Vec<PolicyObject>, String> {
        self.named(name, "")
    }

    /// Those of one name among the objects in a file or a folder.
    pub(super) fn named(&self, file: &str, name: &str) -> Result<Vec<PolicyObject>, String> {
        let mut read = self.read.borrow_mut();
        let objects = match read.entry(file.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(by_name(&self.parse(file)?)),
        };
        Ok(objects.get(name).cloned().unwrap_or_default())
    }

    fn parse(&self, name: &str) -> Result<Vec<PolicyObject>, String> {
        let mut objects = Vec::new();
        for file in self.files_in(name)? {
            for document in self.documents(&file)? {
                let root = document.root();
                let is_list =
                    root.get("kind").text().ends_with("List") && root.get("items").is_list();
                for value in if is_list { root.get("items").items().collect() } else { vec![root] }
                {
                    objects.push(object(value).map_err(|cause| in_file(&file, cause))?);
                }
            }
        }
        Ok(objects)
    }

    /// A file of one of the suite's own kinds. Null if `name` is empty.
    pub(super) fn part(&self, name: &str, schema: &Schema) -> Result<Document, String> {
        let file = Path::new(name);
        let documents = if name.is_empty() { Vec::new() } else { self.documents(file)? };
        match &documents[..] {
            [] => Ok(Value::null().into()),
            [only] => format::read(only.root(), schema).map_err(|fault| in_file(file, fault)),
            _ => Err(in_file(file, "it must hold one document")),
        }
    }

    /// As from the suite's folder.
    fn files_in(&self, name: &str) -> Result<Vec<PathBuf>, String> {
        let path = self.folder.join(name);
        if name.is_empty() || !path.is_dir() {
            return Ok(vec![name.into()]);
        }
        let is_shown = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut files = Vec::new();
        for entry in
            WalkDir::new(&path).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_shown)
        {
            let file = entry.map_err(|error| in_file(Path::new(name), error))?.into_path();
            if file.extension().is_some_and(|end| end == "yaml" || end == "yml") {
                files.extend(file.strip_prefix(&path).map(|within| Path::new(name).join(within)));
            }
        }
        Ok(files)
    }

    fn documents(&self, file: &Path) -> Result<Vec<Document>, String> {
        if file.starts_with("http:") || file.starts_with("https:") {
            return Err(in_file(file, "`test` uses no network, so copy this into a file"));
        }
        let path = self.folder.join(file);
        // A device or a pipe might never end.
        if !path.metadata().map_err(|error| in_file(file, error))?.is_file() {
            return Err(in_file(file, "it is not a file"));
        }
        let bytes = std::fs::read(path).map_err(|error| in_file(file, error))?;
        let source = Source::decode(&bytes).map_err(|error| in_file(file, error))?;
        let mut documents = Vec::new();
        for piece in source.pieces() {
            let document = source.parse(&piece).map_err(|error| in_file(file, error))?;
            documents.extend((!document.root().is_null()).then_some(document));
        }
        Ok(documents)
    }
}

fn in_file(file: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", one_line(&file.to_string_lossy()))
}

pub(super) fn object(value: Value<'_>) -> Result<PolicyObject, String> {
    let gvk = Gvk::parse(value.get("apiVersion").text(), value.get("kind").text());
    let gvk = gvk.ok_or("an object lacks its apiVersion or kind")?;
    Ok(PolicyObject { gvk, document: Arc::new(value.into()) })
}
