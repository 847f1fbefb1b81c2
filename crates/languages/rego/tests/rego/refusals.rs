//! What does not load, and how that is told.

use portcullis_rego::Options;
use portcullis_rego::Version::{self, V0, V1};

use crate::support::{compile, compile_with};

/// Rules, the class of their mistake, and its words. OPA refuses them with the same class.
#[rustfmt::skip]
pub(crate) const MISTAKES: &[(Version, &str, &str, &str)] = &[
    (V1, "p { true }", "parse", "`if` keyword is required before rule body"),
    (V1, "p[1]", "parse", "`contains` keyword is required for partial set rules"),
    (V0, "p if { true }", "parse", "needs `import future.keywords.if`"),
    (V0, "p { 1 in [1] }", "parse", "needs `import future.keywords.in`"),
    (V0, "p { }", "parse", "found empty body"),
    (V1, "p if { true", "parse", "unexpected end of file"),
    (V1, "p := \"a", "parse", "non-terminated string"),
    (V1, "p := $\"a{1}", "parse", "non-terminated string"),
    (V1, r#"p := "\d""#, "parse", "illegal escape sequence"),
    (V1, "p if not { input.x }", "parse", "needs `import future.keywords.not`"),
    (V1, "p := 01", "parse", "without leading zero"),
    (V1, "p := 1 ? 2", "parse", "illegal token"),
    (V1, "import lib.x", "parse", "invalid import lib.x"),
    (V1, "default p := input.x", "parse", "value cannot contain ref"),
    (V1, "p contains 1 if false else := 2", "parse", "cannot be used on multi-value rules"),
    (V1, "set() := 1", "parse", "cannot name a rule"),
    (V1, "f(x) if x with f as 1", "recursion", "rule data.t.f is recursive"),
    (V1, "p := 1 else := 2", "parse", "cannot be used on a rule without a body"),
    (V0, "p { true }\nstartswith(name, \"a\")", "parse", "calls a built-in function outside any rule"),
    (V1, "p if every x in input { true }", "compile", "declared var x unused"),
    (V1, "p if count := count(input)", "compile", "var count referenced above"),
    (V0, "f(input) { true }", "compile", "must not shadow input"),
    (V1, "p if { x := eq(1, 1); x }", "unsafe_var", "eq is a statement with two operands"),
    (V1, "p if not assign(x, 1)", "compile", "cannot assign vars inside negated expression"),
    (V1, "p if x > 1", "unsafe_var", "var x is unsafe"),
    (V1, "p if x == 1", "unsafe_var", "var x is unsafe"),
    (V1, "p contains x if true", "unsafe_var", "var x is unsafe"),
    (V1, "p if not input.xs[_]", "unsafe_var", "var _ is unsafe"),
    (V1, "p if not startswith(input.xs[i], \"a\")", "unsafe_var", "var i is unsafe"),
    (V1, "p if { x = y; y = x }", "unsafe_var", "var y is unsafe"),
    (V1, "p if { a = [1 | input[x]]; x > count(a) }", "unsafe_var", "var x is unsafe"),
    (V1, "p if { every x in input { y := x }; y }", "unsafe_var", "var y is unsafe"),
    (V1, "p if { i := 1; a > [1 | input[i]]; a > 1 }", "unsafe_var", "var a is unsafe"),
    (V1, "p if not input[{x}]", "unsafe_var", "var x is unsafe"),
    (V1, "f(x[0]) := 1", "unsafe_var", "var x is unsafe"),
    (V1, "f(count(x)) := 1", "compile", "a parameter cannot hold a call"),
    (V1, "(p) := 1 if true", "parse", "unexpected if keyword"),
    (V1, "p if abs(1) with abs as concat", "type", "arity mismatch"),
    (V1, "p if { x := 1; x := 2 }", "compile", "var x assigned above"),
    (V1, "p if { x = 1; x := 2 }", "compile", "var x referenced above"),
    (V1, "f(x) if x := 1", "compile", "arg x redeclared"),
    (V1, "p if { some x; true }", "compile", "declared var x unused"),
    (V1, "p if not x := 1", "compile", "cannot assign vars inside negated expression"),
    (V1, "p if input.x := 1", "compile", "cannot assign to ref"),
    (V1, "p if input := 1", "compile", "must not shadow input"),
    (V1, "q := {}\np if q with q.a as 1", "compile", "cannot partially replace"),
    (V1, "p if q\nq if p", "recursion", "data.t.p -> data.t.q -> data.t.p"),
    (V1, "f(x) := f(x)", "recursion", "rule data.t.f is recursive"),
    (V1, "p := data[input.x].p", "recursion", "rule data.t.p is recursive"),
    (V1, "p if nothing(1)", "type", "undefined function nothing"),
    (V1, "p if data.lib.f(1)", "type", "undefined function data.lib.f"),
    (V1, "p := count([], 1)", "type", "count: arity mismatch: it takes 1 argument, not 2"),
    (V1, "f(_, _) := 1\np if f(1)", "type", "f: arity mismatch"),
    (V1, "f(_) := 1\np := f", "type", "function data.t.f used as reference"),
    (V1, "p := 1\np contains 1", "type", "conflicting rules data.t.p found"),
    (V1, "f(_) := 1\nf(_, _) := 1", "type", "conflicting rules data.t.f found"),
    (V1, "p := 1\np.q := 1", "type", "rule data.t.p conflicts with data.t.p.q"),
    (V1, "default p := 1\ndefault p := 2", "type", "multiple default rules data.t.p"),
    (V1, "p if re_match(\"a\", \"a\")", "type", "deprecated built-in function calls in expression: re_match"),
];

#[test]
fn mistakes_are_refused_with_their_reason() {
    for &(version, rules, class, words) in MISTAKES {
        let error = compile(version, rules).expect_err(rules);
        assert_eq!(error.code, format!("rego_{class}_error"), "{error}");
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn an_error_shows_its_place() {
    let error = compile(V1, "p if {\n\tx := \"é\"; nothing(x)\n}").unwrap_err();
    let expected = r#"t.rego:3:12: rego_type_error: undefined function nothing
    x := "é"; nothing(x)
              ^"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn the_network_and_the_host_are_out_of_reach() {
    for call in ["http.send({})", "net.lookup_ip_addr(\"a\")", "opa.runtime()", "external_data({})"]
    {
        let name = call.split('(').next().unwrap();
        for rules in [format!("p := {call}"), format!("f(_) := 1\np if f(1) with f as {name}")] {
            let error = compile(V1, &rules).unwrap_err();
            assert!(error.message.starts_with(&format!("{name} is not available: ")), "{error}");
        }
    }
}

#[test]
fn options_refuse_more() {
    let options = Options {
        refuse_rego_v1_import: true,
        data_prefixes: Some(&["lib", "inventory"]),
        refused_builtins: &["trace", "walk"],
        host_functions: &[],
        entry: None,
    };
    let reach = "a policy may read data.lib, data.inventory and its own package";
    for (rules, message) in [
        ("import rego.v1", "`import rego.v1` is not allowed in Rego v0 here".to_owned()),
        ("p { trace(\"a\") }", "trace is not available: it is switched off".to_owned()),
        ("p { walk(1, _) }", "walk is not available: it is switched off".to_owned()),
        ("p = data.secrets.a", format!("disallowed ref data.secrets.a: {reach}")),
        ("p = data[input.x].a", format!("disallowed ref data[_].a: {reach}")),
        ("import data.library", format!("disallowed ref data.library: {reach}")),
        ("import data as d\np = d.x", format!("disallowed ref data.x: {reach}")),
    ] {
        assert_eq!(compile_with(V0, rules, &options).unwrap_err().message, message);
    }
    let allowed = "q = 1\np = [data.inventory.cluster, data.lib.x, data.t.q, q]";
    assert!(compile_with(V0, allowed, &options).is_ok());
    assert!(compile_with(V1, "import rego.v1", &options).is_ok());
}

#[test]
fn damaged_sources_load_or_are_refused_in_place() {
    for &(version, rules, _) in crate::language::CASES {
        for (cut, c) in rules.char_indices() {
            let without_one = [&rules[..cut], &rules[cut + c.len_utf8()..]].concat();
            for damaged in [&rules[..cut], &without_one] {
                match compile(version, damaged) {
                    Err(error) => assert!(error.line <= damaged.lines().count() + 2, "{error}"),
                    Ok(program) if program.rule(program.package(0), "p").is_some() => {
                        let outcome =
                            crate::support::evaluate(&program, "p", &crate::language::input());
                        assert!(
                            !matches!(outcome, Err(portcullis_rego::EvalError::Aborted(_))),
                            "{damaged}"
                        );
                    }
                    Ok(_) => {}
                }
            }
        }
    }
}
