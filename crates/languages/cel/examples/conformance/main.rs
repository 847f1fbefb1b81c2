//! Runs the simple tests of a checkout of google/cel-spec.
//!
//! `cargo run -p portcullis-cel --example conformance -- PATH`

mod textproto;
mod translate;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use portcullis_cel::{Activation, Arena, Declarations, Dialect, EvalError, Program, Type};
use portcullis_conformance::Tally;
use portcullis_value::Budget;

use crate::textproto::Node;
use crate::translate::{is_exactly, literal, static_type};

type Fallible<T> = Result<T, Box<dyn Error>>;

const MESSAGES: &str = "needs a protobuf message or enum";

/// What an expression must hold to need something that no environment of ours has.
const LACKING: [(&[&str], &str); 3] = [
    (&["TestAllTypes", "TestRequired", "GlobalEnum", "cel.expr.conformance"], MESSAGES),
    (&["cel.block", "cel.iterVar"], "needs the blocks of the bindings extension"),
    (&["'.reverse()"], "needs version 3 of the strings extension"),
];

fn main() -> Fallible<ExitCode> {
    let checkout = PathBuf::from(std::env::args_os().nth(1).ok_or("give the path of a checkout")?);
    let entries = std::fs::read_dir(checkout.join("tests/simple/testdata"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Fallible<Vec<_>>>()?;
    paths.sort();
    let mut tally = Tally::default();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "textproto")) {
        let text = std::fs::read_to_string(path)?;
        let mut rest = text.as_str();
        let file = textproto::message(&mut rest)
            .ok_or_else(|| format!("{}: cannot read {rest:.40}", path.display()))?;
        for section in file.all("section") {
            for case in section.all("test") {
                let name = [&file, section, case].map(|part| part.text_of("name")).join("/");
                match skip_reason(case).ok_or_else(|| run(case)) {
                    Ok(reason) => tally.skip(reason),
                    Err(Ok(())) => tally.pass(),
                    Err(Err(why)) => tally.fail(name, format!("{}: {why}", case.text_of("expr"))),
                }
            }
        }
    }
    Ok(tally.report("google/cel-spec"))
}

fn skip_reason(case: &Node) -> Option<&'static str> {
    let source = case.text_of("expr");
    let builds_message =
        source.match_indices('{').any(|(at, _)| source[..at].ends_with(char::is_alphanumeric));
    let has_messages = ["object_value", "enum_value", "message_type", "wrapper"]
        .iter()
        .any(|kind| case.holds(kind));
    if builds_message || has_messages {
        return Some(MESSAGES);
    }
    if case.holds("function") {
        return Some("declares functions of its own");
    }
    if source.contains(".format(") && formats_doubles_or_collections(case) {
        return Some("formats doubles or collections as version 4 of the strings extension does");
    }
    let lacking = LACKING.iter().find(|(marks, _)| marks.iter().any(|mark| source.contains(mark)));
    lacking.map(|(_, reason)| *reason)
}

/// Kubernetes has version 2, which prints these in another way.
fn formats_doubles_or_collections(case: &Node) -> bool {
    let bound = case.all("bindings").filter_map(|binding| binding.get("value")?.get("value"));
    let text: String =
        bound.map(|value| value.text_of("string_value")).chain([case.text_of("expr")]).collect();
    ["%f", "%e", "%.", "double(", "[[", "[{", "dyn(["].iter().any(|mark| text.contains(mark))
}

fn declarations(case: &Node) -> Fallible<Declarations> {
    let checked = case.text_of("disable_check") != "true";
    let mut declarations =
        Declarations::new(if checked { Dialect::Plain } else { Dialect::Unchecked });
    declarations.extensions().container(&case.text_of("container"));
    for binding in case.all("bindings") {
        let name = binding.text_of("key");
        let value = binding.get("value").and_then(|value| literal(value.get("value")?));
        let program =
            Declarations::new(Dialect::Plain).compile(&value.ok_or("unreadable binding")?, &[])?;
        let of_type = match case.all("type_env").find(|declared| declared.text_of("name") == name) {
            Some(declared) => {
                declared.get("ident").and_then(|ident| static_type(ident.get("type")?))
            }
            None => Some(Type::Dyn),
        };
        declarations.define(&name, program, of_type.ok_or("unreadable type")?);
    }
    Ok(declarations)
}

/// The result as a boolean, and as text.
fn evaluate(program: &Program) -> Result<(Option<bool>, String), EvalError> {
    let (arena, budget) = (Arena::new(), Budget::for_input(0, None));
    let output = Activation::new(&arena, &[], &budget).evaluate(program)?;
    Ok((output.as_bool(), format!("{output:?}")))
}

fn run(case: &Node) -> Fallible<()> {
    // A few cases give the checker's refusal as their error.
    let refusal = case
        .get("eval_error")
        .and_then(|set| set.get("errors"))
        .map(|error| error.text_of("message"));
    let program = match (declarations(case)?.compile(&case.text_of("expr"), &[]), refusal) {
        (Err(error), Some(words)) if !words.is_empty() && error.message.starts_with(&words) => {
            return Ok(());
        }
        (compiled, _) => compiled?,
    };
    let typed = case.get("typed_result");
    if let Some(expected) = typed.and_then(|typed| typed.get("deduced_type"))
        && static_type(expected).as_ref() != Some(program.result_type())
    {
        return Err(format!("has type {}", program.result_type()).into());
    }
    if case.text_of("check_only") == "true" {
        return Ok(());
    }
    // The suite does not hold implementations to the words of its errors.
    let wants_error = case.get("eval_error").or(case.get("any_eval_errors")).is_some();
    let got = match evaluate(&program) {
        Err(EvalError::Failed(_)) if wants_error => return Ok(()),
        outcome => outcome?.1,
    };
    let test = match case.get("value").or_else(|| typed?.get("result")) {
        _ if wants_error => return Err(format!("gave {got}, not an error").into()),
        Some(expected) => is_exactly("result", expected).ok_or("unreadable result")?,
        None => "result == true".into(),
    };
    let mut declarations = Declarations::new(Dialect::Unchecked);
    let test = declarations.define("result", program, Type::Dyn).compile(&test, &[])?;
    if evaluate(&test)?.0 == Some(true) { Ok(()) } else { Err(format!("gave {got}").into()) }
}
