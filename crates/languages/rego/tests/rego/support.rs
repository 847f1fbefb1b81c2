use portcullis_rego::{
    Arena, Context, Entry, EvalError, LoadError, Module, Options, Program, Version,
};
use portcullis_value::{Budget, Document};
use serde_json::Value as Json;

/// For a module whose `violation` is read.
pub(crate) const ENTRY: Options<'static> = Options {
    refuse_rego_v1_import: false,
    data_prefixes: None,
    refused_builtins: &[],
    host_functions: &[],
    entry: Some(Entry { rule: "violation", key: "msg" }),
};

/// Compiles rules as the package `t`. Their first line is line 2.
pub(crate) fn compile_with(
    version: Version,
    rules: &str,
    options: &Options<'_>,
) -> Result<Program, LoadError> {
    let source = format!("package t\n{rules}");
    Program::compile(&[Module { name: "t.rego", source: &source, version }], options)
}

pub(crate) fn compile(version: Version, rules: &str) -> Result<Program, LoadError> {
    compile_with(version, rules, &Options::default())
}

pub(crate) fn evaluate(
    program: &Program,
    rule: &str,
    input: &Json,
) -> Result<Option<Json>, EvalError> {
    let (arena, budget, input) = (Arena::new(), Budget::for_input(0, None), Document::from(input));
    let context = Context { input: Some(input.root().into()), ..Context::new(&arena, &budget) };
    let value = program.evaluate(program.rule(program.package(0), rule).unwrap(), &context)?;
    Ok(value.map(|value| value.to_json(&budget)).transpose()?)
}

/// The value of `p` in v1 rules.
pub(crate) fn value_of_p(rules: &str, input: &Json) -> Result<Option<Json>, EvalError> {
    evaluate(&compile(Version::V1, rules).unwrap_or_else(|error| panic!("{error}")), "p", input)
}
