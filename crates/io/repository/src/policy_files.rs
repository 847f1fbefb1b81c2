//! What `-p` gives: policy resources, and the other objects beside them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use portcullis_admission::{Edition, Finding, Library, ObjectRef, PolicyObject};
use portcullis_engine::Engine;
use portcullis_schema::{CRD_GROUP, CRD_KIND, Discovery, Gvk, resources_of_crd};
use portcullis_value::{FieldPath, first_few, quote};

use portcullis_input::{self as input, Entry, Exclusions, Item, Manifest, Problem, Sort};

use crate::is_transformed;

/// Passing over these would let a gate pass by accident.
const FOREIGN_GROUPS: [(&str, &str); 2] =
    [("policies.kubewarden.io", "Kubewarden"), ("jspolicy.com", "jsPolicy")];

/// No generator writes more comments than this before its first object.
const MAX_PREAMBLE_BYTES: u64 = 64 << 10;

#[derive(Clone, Default)]
pub struct PolicyFiles {
    policies: Vec<(PolicyObject, Manifest)>,
    /// Parameters, CRDs and the like, for the inventory.
    pub others: Vec<Manifest>,
    /// Of files that look like policies and are not read.
    passed_over: Vec<Problem>,
}

/// What is to be said of the files.
#[derive(Default)]
pub struct Remarks {
    /// With any of these, the files must not be used.
    pub errors: Vec<Problem>,
    pub cautions: Vec<Problem>,
}

fn foreign_engine(gvk: &Gvk) -> Option<&'static str> {
    let is_in = |group: &str| {
        gvk.group.strip_suffix(group).is_some_and(|s| s.is_empty() || s.ends_with('.'))
    };
    FOREIGN_GROUPS.into_iter().find(|(group, _)| is_in(group)).map(|(_, engine)| engine)
}

/// What an API server would enforce by itself, and we cannot.
fn refusal(gvk: &Gvk) -> Option<String> {
    let kind = quote(&gvk.kind);
    if let Some(engine) = foreign_engine(gvk) {
        return Some(format!("{kind} is a resource of {engine}, which Portcullis does not run"));
    }
    let configures = gvk.group.ends_with(".admission.config.k8s.io")
        || gvk.group.ends_with(".admission.k8s.io")
        || (gvk.group.starts_with("apiserver.") && gvk.kind == "AdmissionConfiguration");
    (configures || gvk.kind == "PodSecurityPolicy").then(|| {
        format!(
            "{kind} is for an API server's own admission plugins, and Portcullis does not read it; \
             --pod-security gives a Pod Security Standard"
        )
    })
}

/// Whether a file holds no object: only comments, `null`, an empty list, or text of another sort.
pub fn is_vacant(entry: &Entry) -> bool {
    let is_other =
        |item: &Item| item.as_ref().is_err_and(|problem| problem.sort == Sort::OtherFile);
    entry.size <= MAX_PREAMBLE_BYTES
        && entry.path.is_file()
        && input::read_all(vec![Ok(entry.clone())]).iter().all(is_other)
}

/// A shell empties a file before its generator writes to it, and that may fail.
pub fn emptied(path: &Path) -> Problem {
    let cause = "the file is empty, as after a write that failed; to drop what it held, delete it";
    Problem::with_path(path, cause)
}

/// The files without a document, and without a comment that someone left there on purpose.
fn blank_files(entries: &[Result<Entry, Problem>], items: &[Item]) -> Vec<Problem> {
    let name =
        |item: &'_ Item| item.as_ref().map_or_else(|e| e.path.clone(), |m| m.file.name.clone());
    let filled: HashSet<_> = items.iter().map(name).collect();
    let is_blank = |entry: &&Entry| {
        !filled.contains(&entry.path.display().to_string())
            && entry.path.is_file()
            && entry.open().is_ok_and(|file| !file.source.text().contains('#'))
    };
    entries.iter().flatten().filter(is_blank).map(|entry| emptied(&entry.path)).collect()
}

fn bare_modules(folder: &Path) -> Option<Problem> {
    let modules = input::with_extension(folder, "rego");
    let names = first_few(modules.iter().map(|module| module.display()))?;
    let cause = format!("Rego runs only inside a policy resource; not read: {names}");
    Some(Problem::with_path(folder, cause))
}

/// Adds the kinds that the CRDs among `manifests` define. A broken CRD is reported when it is stored.
pub fn discover<'m>(discovery: &mut Discovery, manifests: impl IntoIterator<Item = &'m Manifest>) {
    for manifest in manifests {
        discovery.meet(&manifest.gvk);
        if manifest.gvk.group == CRD_GROUP && manifest.gvk.kind == CRD_KIND {
            discovery.extend(resources_of_crd(manifest.document.root()).unwrap_or_default());
        }
    }
}

impl PolicyFiles {
    /// Each path has to yield a policy resource.
    pub fn read(
        paths: &[PathBuf],
        engine: &Engine,
        exclusions: &mut Exclusions<'_>,
    ) -> Result<Self, Vec<Problem>> {
        let (mut files, mut problems) = (Self::default(), Vec::new());
        for path in paths {
            let before = (files.policies.len(), problems.len());
            let entries = input::list(std::slice::from_ref(path), exclusions);
            let items = input::read_all(entries.clone());
            problems.extend(blank_files(&entries, &items));
            let others = items.iter().filter_map(|item| item.as_ref().err());
            others
                .filter(|other| other.sort == Sort::OtherFile)
                .for_each(|other| exclusions.skip(&other.path));
            problems.extend(files.add(items, engine));
            if (files.policies.len(), problems.len()) == before {
                let cause = "no policy resource is here; other objects are given with --inventory";
                problems.push(Problem::with_path(path, cause));
            }
            files.passed_over.extend(bare_modules(path));
        }
        if problems.is_empty() { Ok(files) } else { Err(problems) }
    }

    /// The same with the policies of `later` on top.
    pub fn and(mut self, later: Self) -> Self {
        self.policies.extend(later.policies);
        self.others.extend(later.others);
        self.passed_over.extend(later.passed_over);
        self
    }

    /// Sorts objects into policies and others, and returns what can be neither.
    pub fn add(&mut self, items: Vec<Item>, engine: &Engine) -> Vec<Problem> {
        let mut problems = Vec::new();
        for item in items {
            match item {
                Err(problem) if problem.sort == Sort::Kustomization => {
                    let cause = "a kustomization among policies is not built, so its changes do not \
                                 count; give `-p <(kubectl kustomize FOLDER)`";
                    let path = Path::new(&problem.path);
                    self.passed_over
                        .extend(is_transformed(path).then(|| Problem::with_path(path, cause)));
                }
                Err(problem) if problem.is_skipped() => {}
                Err(problem) => problems.push(problem),
                Ok(manifest)
                    if engine.suites_for(&manifest.gvk).is_some() || manifest.is_review() => {}
                Ok(manifest) => problems.extend(self.sort(manifest, &engine.library).err()),
            }
        }
        problems
    }

    fn sort(&mut self, manifest: Manifest, library: &Library) -> Result<(), Problem> {
        let gvk = manifest.gvk.clone();
        if let Some(cause) = refusal(&gvk) {
            return Err(manifest.problem(&FieldPath::of(&["kind"]), cause));
        }
        let is_named = !manifest.document.root().at(&["metadata", "name"]).text().is_empty();
        if !library.owns(&gvk) {
            // Without a name it is a sample, and nothing could look it up.
            self.others.extend(is_named.then_some(manifest));
        } else if is_named {
            self.policies.push((
                PolicyObject { gvk, document: Arc::new(manifest.document.clone()) },
                manifest,
            ));
        } else {
            return Err(
                manifest.problem(&FieldPath::of(&["metadata"]), "metadata.name is required")
            );
        }
        Ok(())
    }

    pub fn objects(&self) -> Vec<PolicyObject> {
        self.policies.iter().map(|(object, _)| object.clone()).collect()
    }

    pub fn with_file_names(&self) -> Vec<(PolicyObject, Arc<str>)> {
        self.policies
            .iter()
            .map(|(object, manifest)| (object.clone(), Arc::from(&*manifest.file.name)))
            .collect()
    }

    /// Whether a policy may read objects of any kind, also of one whose CRD is not given.
    pub fn may_read_any_kind(&self, engine: &Engine) -> bool {
        let objects = self.objects();
        engine.built_in.formats.iter().any(|each| (each.may_read_any_kind)(&each.select(&objects)))
    }

    /// A gate that was given policies and has no rule would admit everything.
    pub fn without_a_rule(&self, engine: &Engine, edition: &Edition) -> Option<Problem> {
        let needs_a_rule = |gvk: &Gvk| {
            engine.format_of(gvk).is_none_or(|format| !format.conventions.may_stand_alone(gvk))
        };
        let (object, manifest) =
            self.policies.iter().find(|(object, _)| needs_a_rule(&object.gvk))?;
        let cause = format!(
            "the policies put no rule in force, so nothing would be denied; the {} needs a Rule \
             that is enabled, or a constraint",
            object.identity()
        );
        edition
            .rules
            .iter()
            .all(|rule| rule.objects.is_empty())
            .then(|| manifest.start().problem(cause))
    }

    /// Names the logic among these objects that nothing in the edition puts to work.
    pub fn unbound(&self, engine: &Engine, edition: &Edition) -> Vec<String> {
        let (objects, formats) = (self.objects(), engine.built_in.formats.iter());
        formats
            .filter_map(|each| each.conventions.unbound(&each.select(&objects), edition))
            .collect()
    }

    /// Places what an edition says of these objects. A gate cannot wait for what is missing, so that
    /// is an error too.
    pub fn remarks(&self, edition: &Edition) -> Remarks {
        let mut remarks = Remarks { errors: Vec::new(), cautions: self.passed_over.clone() };
        let mut places: HashMap<ObjectRef, &(PolicyObject, Manifest)> = HashMap::new();
        for entry @ (object, manifest) in &self.policies {
            let earlier =
                places.insert(object.identity(), entry).filter(|(other, _)| other != object);
            remarks.cautions.extend(earlier.map(|(_, earlier)| {
                let (file, line) = (&earlier.file.name, earlier.start().line());
                let cause = format!("this replaces the {} of {file}:{line}", object.identity());
                manifest.problem(&FieldPath::of(&["metadata", "name"]), cause)
            }));
        }
        for standing in &edition.standings {
            let identity = standing.object.identity();
            let Some((_, manifest)) = places.get(&identity) else { continue };
            let place =
                |finding: &Finding| manifest.problem_of(finding, format!("{identity}: {finding}"));
            let said = &standing.remarks;
            remarks.errors.extend(said.faults.iter().chain(&said.missing).map(place));
            remarks.cautions.extend(said.cautions().map(place));
        }
        remarks
    }
}
