//! Runs JMESPath's compliance cases: `conformance CHECKOUT`, of kyverno/go-jmespath.

use std::error::Error as AnyError;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use portcullis_conformance::Tally;
use portcullis_jmespath::{Arena, Env, Error, Expression};
use portcullis_value::{Budget, Document, Value};

fn main() -> Result<ExitCode, Box<dyn AnyError>> {
    let checkout = PathBuf::from(env::args_os().nth(1).ok_or("usage: conformance CHECKOUT")?);
    let mut files = fs::read_dir(checkout.join("compliance"))?.collect::<Result<Vec<_>, _>>()?;
    files.sort_by_key(fs::DirEntry::path);
    let mut tally = Tally::default();
    for file in files {
        let suites = Document::from_json(&fs::read(file.path())?)?;
        for suite in suites.root().items() {
            for case in suite.get("cases").items() {
                let name =
                    format!("{}: {}", file.file_name().display(), case.get("expression").text());
                judge(&mut tally, &name, suite.get("given"), case);
            }
        }
    }
    Ok(tally.report("jmespath"))
}

fn judge(tally: &mut Tally, name: &str, given: Value<'_>, case: Value<'_>) {
    let (expected, error) = (case.get("result"), case.get("error").as_str());
    let expression = match Expression::compile(case.get("expression").text()) {
        Ok(expression) => expression,
        Err(_) if error.is_some() => return tally.pass(),
        Err(refusal) => return tally.fail(name, refusal),
    };
    let (arena, budget) = (Arena::default(), Budget::for_input(0, None));
    match (expression.search(&Env::new(&arena, &budget), given.into()), error) {
        (Ok(found), None) if found.equals(expected.into(), &budget) == Ok(true) => tally.pass(),
        (Err(Error::Failed(_)), Some(_)) => tally.pass(),
        (Err(Error::MissingKey(_)), None) if expected.is_null() => {
            tally.skip("a missing key is an error in Kyverno, not null");
        }
        (Err(Error::Failed(cause)), None) if cause.contains("'sum': at least one element") => {
            tally.skip("Kyverno's sum takes no empty list");
        }
        (found, _) => tally.fail(name, format!("{found:?}, not {error:?} or {expected:?}")),
    }
}
