//! Test suites in gator's format, run as `gator verify` runs them.

mod assertion;
mod case;

use std::path::Path;
use std::sync::Arc;

use portcullis_admission::{Finding, Library, Loaded, Loader, PolicyObject};
use portcullis_provider::{CaseResult, Suites, Verdict};
use portcullis_schema::shape::{any, boolean, list, object, text, texts};
use portcullis_schema::{Discovery, Gvk, Schema};
use portcullis_value::{Source, Value};

use crate::kinds::{CONSTRAINT_GROUP, Kind, SUITE_GROUP};
use crate::{Gatekeeper, Settings};

/// Runs suites. It compiles a template once, however many tests use it.
pub struct Runner {
    loader: Gatekeeper,
}

/// The policies of one test.
struct Policies {
    /// The template and the constraint.
    objects: Vec<PolicyObject>,
    expansions: Vec<PolicyObject>,
}

fn schema() -> Schema {
    let assertion = object([("message", text()), ("violations", any())]);
    let case = texts(&["name", "object"]).and([
        ("inventory", list(text())),
        ("assertions", list(assertion)),
        ("skip", boolean()),
    ]);
    let test = texts(&["name", "template", "constraint", "expansion"]).and([
        ("cases", list(case)),
        ("skip", boolean()),
        ("invalid", boolean()),
    ]);
    texts(&["apiVersion", "kind"]).and([
        ("metadata", any()),
        ("tests", list(test)),
        ("skip", boolean()),
    ])
}

impl Runner {
    /// Of the settings only the choice of language counts.
    pub fn new(settings: &Settings) -> Self {
        let settings = Settings { force_rego: settings.force_rego, ..Settings::default() };
        Self { loader: Gatekeeper::new(settings) }
    }
}

impl Suites for Runner {
    fn is_suite(&self, gvk: &Gvk) -> bool {
        gvk.group == SUITE_GROUP && gvk.kind == "Suite"
    }

    fn run(
        &self,
        suite: Value<'_>,
        folder: &Path,
        _: &Library,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<CaseResult>, Finding> {
        if let Some(fault) = schema().faults(suite).into_iter().next() {
            return Err(Finding { field: Some(fault.path), ..Finding::new(fault.mistake) });
        }
        let mut results = Vec::new();
        for test in suite.get("tests").items() {
            let name = test.get("name").text();
            let is_skipped = suite.get("skip").is_true() || test.get("skip").is_true();
            let mut add = |case: &str, verdict| {
                results.push(CaseResult { test: name.into(), case: case.into(), verdict });
            };
            let is_picked = |case: &Value<'_>| is_wanted(name, case.get("name").text());
            let cases: Vec<_> = test.get("cases").items().filter(is_picked).collect();
            if cases.is_empty() && !is_wanted(name, "") {
                continue;
            }
            let is_whole = test.get("invalid").is_true() || !test.get("cases").has_items();
            match (!is_skipped).then(|| self.prepare(test, folder)) {
                Some(Err(verdict)) => add("", verdict),
                Some(Ok(_)) if is_whole => add("", Verdict::Passed),
                None if is_whole => add("", Verdict::Skipped),
                prepared => {
                    for case in cases {
                        let verdict = match &prepared {
                            Some(Ok(policies)) if !case.get("skip").is_true() => self
                                .run_case(case, policies, folder)
                                .unwrap_or_else(Verdict::Broken),
                            _ => Verdict::Skipped,
                        };
                        add(case.get("name").text(), verdict);
                    }
                }
            }
        }
        Ok(results)
    }
}

impl Runner {
    /// Reads a test's policies, and sees that they are as valid as it says.
    fn prepare(&self, test: Value<'_>, folder: &Path) -> Result<Policies, Verdict> {
        let policies = read_policies(test, folder).map_err(Verdict::Broken)?;
        let all = [&policies.objects[..], &policies.expansions].concat();
        let loaded = self.load(&all);
        let mut is_invalid = false;
        for object in &all {
            let Some(remarks) = loaded.remarks.get(&object.identity()) else { continue };
            let may_be_invalid =
                test.get("invalid").is_true() && object.gvk.group == CONSTRAINT_GROUP;
            is_invalid |= may_be_invalid && !remarks.faults.is_empty();
            let faults = remarks.faults.iter().filter(|_| !may_be_invalid);
            if let Some(fault) = faults.chain(&remarks.missing).next() {
                return Err(Verdict::Broken(format!("{}: {fault}", object.identity())));
            }
        }
        if test.get("invalid").is_true() && !is_invalid {
            let expected = vec!["the constraint fails its schema".into()];
            return Err(Verdict::Failed { expected, actual: Vec::new() });
        }
        Ok(policies)
    }

    fn load(&self, objects: &[PolicyObject]) -> Loaded {
        // With no kind served, each object of the inventory shows under its own version alone.
        self.loader.load(objects, &Discovery::default())
    }
}

fn read_policies(test: Value<'_>, folder: &Path) -> Result<Policies, String> {
    let read = |key, what: &str, fits: &dyn Fn(&Gvk) -> bool| {
        let objects = read_objects(folder, test.get(key), key)?;
        match objects.iter().find(|object| !fits(&object.gvk)) {
            Some(other) => Err(format!("{}: {} is not {what}", test.get(key).text(), other.gvk)),
            None => Ok(objects),
        }
    };
    let is = |kind| move |gvk: &Gvk| Kind::of(gvk) == Some(kind);
    let mut objects = read("template", "a ConstraintTemplate", &is(Kind::Template))?;
    // gator reads the first document of a template's file, and no more.
    objects.truncate(1);
    let constraints = read("constraint", "a constraint", &|gvk| gvk.group == CONSTRAINT_GROUP)?;
    objects.push(only(constraints, test.get("constraint"))?);
    let expansions = match test.get("expansion").is_blank() {
        true => Vec::new(),
        false => read("expansion", "an ExpansionTemplate", &is(Kind::Expansion))?,
    };
    Ok(Policies { objects, expansions })
}

fn only(objects: Vec<PolicyObject>, path: Value<'_>) -> Result<PolicyObject, String> {
    <[_; 1]>::try_from(objects)
        .map(|[object]| object)
        .map_err(|all| format!("{} must hold one object, not {}", path.text(), all.len()))
}

/// The objects in the file that the field `key` names. There is at least one.
fn read_objects(folder: &Path, path: Value<'_>, key: &str) -> Result<Vec<PolicyObject>, String> {
    let name = Some(path.text()).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| format!("`{key}` is required"))?;
    let in_file = |cause: &dyn std::fmt::Display| format!("{name}: {cause}");
    let bytes = std::fs::read(folder.join(name)).map_err(|error| in_file(&error))?;
    let source = Source::decode(&bytes).map_err(|error| in_file(&error))?;
    let mut objects = Vec::new();
    for piece in source.pieces() {
        let document = source.parse(&piece).map_err(|error| in_file(&error))?;
        let Some(root) = document.root().present() else { continue };
        let gvk = Gvk::parse(root.get("apiVersion").text(), root.get("kind").text());
        let gvk = gvk.ok_or_else(|| in_file(&"an object lacks its apiVersion or kind"))?;
        objects.push(PolicyObject { gvk, document: Arc::new(document) });
    }
    if objects.is_empty() { Err(in_file(&"it holds no object")) } else { Ok(objects) }
}
