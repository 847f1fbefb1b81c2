//! Runs the Lua of Karmada's ResourceInterpreterCustomizations against sample objects.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! It is no provider, and only `portcullis test` calls it, so admission never runs a script.

mod case;
mod compare;
mod lua;
mod operation;
mod types;

use std::path::{Path, PathBuf};

use portcullis_provider::Verdict;
use portcullis_schema::Gvk;
use portcullis_value::{Field, FieldPath, Position, Value, cut, quote};
use serde_json::{Map, Value as Json};

pub use case::{Case, is_case};
use compare::{describe, differences};
use lua::{Failure, Run};

const GROUP: &str = "config.karmada.io";
const KIND: &str = "ResourceInterpreterCustomization";
const MAX_MESSAGE: usize = 1000;

/// Where Karmada's layout has the customizations for a file of cases.
pub fn customizations_for(file: &Path) -> Result<PathBuf, &'static str> {
    let beside = |path: &Path| {
        let folder = path.ancestors().skip(1).find(|folder| folder.ends_with("testdata"))?;
        Some(folder.with_file_name("customizations.yaml"))
    };
    let found = beside(file).or_else(|| beside(&file.canonicalize().ok()?));
    found.ok_or(
        "a case in Karmada's format belongs in a folder `testdata`, beside customizations.yaml",
    )
}

/// Gives `file:line` for a field of the object with this index, or for a place in that field's text.
pub type Locate<'a> = &'a dyn Fn(usize, &FieldPath, Option<Position>) -> String;

struct Script<'a> {
    /// The index of its customization among the objects.
    index: usize,
    owner: &'a str,
    source: Field<'a>,
}

fn kind_of(object: Value<'_>) -> Option<Gvk> {
    Gvk::parse(object.get("apiVersion").text(), object.get("kind").text())
}

impl Case<'_> {
    /// Runs the scripts that Karmada would choose, if it stored these objects.
    pub fn run(&self, objects: &[(&Gvk, Value<'_>)], locate: Locate<'_>) -> Verdict {
        let (scripts, mut printed) = (self.scripts(objects), Vec::new());
        if scripts.is_empty() {
            let [version, kind] = ["apiVersion", "kind"].map(|key| self.object.get(key).text());
            let field = self.operation.field;
            return Verdict::Broken(format!(
                "no {KIND} for {version} {kind} has a script in {field}"
            ));
        }
        let mut results = Map::new();
        for script in &scripts {
            let at = |place: Option<Position>| {
                let line = place.map(|place| format!(", line {}", place.line)).unwrap_or_default();
                let written = locate(script.index, &script.source.path(), place);
                format!("{written}: the {} script{line}", self.operation.name)
            };
            if let Some(((line, column), problem)) = obstacle(script.source.text()) {
                let place = Position { line: line as usize, column: column as usize };
                return Verdict::Broken(format!("{}: {problem}", at(Some(place))));
            }
            let Err(failure) = self.add_results(script, &mut results, &mut printed) else {
                continue;
            };
            let at = at(failure.line.map(|line| start_of_line(script.source.text(), line)));
            let message = cut(&failure.message, MAX_MESSAGE);
            if failure.is_unsupported {
                return Verdict::Broken(format!("{at}: Portcullis cannot run this: {message}"));
            }
            let unmet = match self.expect.get("error").as_str() {
                Some(wanted) if failure.message.contains(wanted) => return Verdict::Passed,
                Some(wanted) => format!("an error that mentions {}", quote(wanted)),
                None => "the script to succeed".to_owned(),
            };
            return failed(vec![unmet], format!("{at}: {message}"), printed);
        }
        let results = Json::from(results);
        match self.unmet(&results) {
            unmet if unmet.is_empty() => Verdict::Passed,
            unmet => failed(unmet, describe(Some(&results)), printed),
        }
    }

    fn scripts<'a>(&self, objects: &[(&Gvk, Value<'a>)]) -> Vec<Script<'a>> {
        let wanted = kind_of(self.object);
        let mut scripts = Vec::new();
        for (index, (gvk, object)) in objects.iter().enumerate() {
            let source = Field::root(*object).at(&[
                "spec",
                "customizations",
                self.operation.field,
                "luaScript",
            ]);
            let applies = gvk.group == GROUP
                && gvk.kind == KIND
                && wanted.is_some()
                && kind_of(object.at(&["spec", "target"])) == wanted;
            if applies && !source.text().is_empty() {
                scripts.push(Script {
                    index,
                    owner: object.at(&["metadata", "name"]).text(),
                    source,
                });
            }
        }
        // Of two with the same name, the later would have replaced the earlier.
        scripts.sort_by_key(|script| (script.owner, std::cmp::Reverse(script.index)));
        scripts.dedup_by_key(|script| script.owner);
        scripts.truncate(if self.operation.adds_up() { usize::MAX } else { 1 });
        scripts
    }

    fn add_results(
        &self,
        script: &Script<'_>,
        results: &mut Map<String, Json>,
        printed: &mut Vec<String>,
    ) -> Result<(), Failure> {
        let run = Run {
            script: script.source.text(),
            entry_point: self.operation.entry_point,
            arguments: &self.arguments,
            result_count: self.operation.results.len(),
            restores_empties: self.operation.restores_empties(),
            now: self.now,
        };
        for ((name, shape), returned) in self.operation.results.iter().zip(run.results(printed)?) {
            let mut result = shape.accept(returned, name).map_err(Failure::new)?;
            if let (Some(Json::Array(earlier)), Json::Array(items)) =
                (results.remove(*name), &mut result)
            {
                items.extend(earlier);
                result = shape.normalise(&result, name).map_err(Failure::new)?;
            }
            results.insert((*name).to_owned(), result);
        }
        Ok(())
    }

    fn unmet(&self, results: &Json) -> Vec<String> {
        let output = self.output.iter();
        let mut unmet =
            Vec::from_iter(output.flat_map(|(name, shape, wanted)| {
                differences(*shape, name, wanted, &results[name])
            }));
        let fields = self.expect.get("fields").entries().map(|(at, it)| (at, Some(it.to_json())));
        let absent = self.expect.get("absent").items().map(|pointer| (pointer.text(), None));
        for (pointer, wanted) in fields.chain(absent) {
            let (wanted, found) = (wanted.as_ref(), results.pointer(pointer));
            // An absent result is one that the script left nil.
            if wanted.filter(|it| !it.is_null()) != found.filter(|it| !it.is_null()) {
                unmet.push(format!(
                    "{pointer} to be {}, but it is {}",
                    describe(wanted),
                    describe(found)
                ));
            }
        }
        let error = self.expect.get("error").as_str();
        unmet.extend(error.map(|wanted| format!("an error that mentions {}", quote(wanted))));
        unmet
    }
}

/// Why a script is not run at all, with the line and the column.
fn obstacle(script: &str) -> Option<((u32, u32), String)> {
    let advice = "Karmada may get this assignment wrong; assign one value at a time";
    match portcullis_lua::check(script) {
        Ok(compiled) => compiled.misassigned().map(|place| (place, advice.to_owned())),
        Err(error) => {
            Some(((error.line, error.column), format!("it does not compile: {}", error.message)))
        }
    }
}

fn failed(expected: Vec<String>, outcome: String, printed: Vec<String>) -> Verdict {
    let printed = printed.into_iter().map(|line| format!("printed: {line}"));
    Verdict::Failed { expected, actual: printed.chain([outcome]).collect() }
}

fn start_of_line(script: &str, line: usize) -> Position {
    let text = script.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    Position { line, column: text.chars().take_while(|c| c.is_whitespace()).count() + 1 }
}
