//! What a caller gives to a program, and learns about it.

use std::cell::RefCell;

use portcullis_rego::Version::V1;
use portcullis_rego::{
    Abort, Arena, Context, Data, EvalError, Host, HostFunction, Module, Node, Options, Program, Val,
};
use portcullis_value::{Budget, Document, Value};
use serde_json::{Value as Json, json};

use crate::support::compile;

/// Serves the first two levels of a document as branches. What is under `unknown` aborts.
struct ObjectsOfKind<'a> {
    root: Value<'a>,
    listed: RefCell<Vec<String>>,
}

impl<'a> ObjectsOfKind<'a> {
    fn at(&self, path: &[&str]) -> Result<Value<'a>, Abort> {
        if path.contains(&"unknown") { Err(Abort::Host) } else { Ok(self.root.at(path)) }
    }
}

fn node<'a>(parent: &[&str], value: Value<'a>) -> Node<'a> {
    if parent.len() < 2 { Node::Branch } else { Node::Leaf(value) }
}

impl<'a> Data<'a> for ObjectsOfKind<'a> {
    fn child(&self, path: &[&'a str], key: &str) -> Result<Option<Node<'a>>, Abort> {
        Ok(self.at(path)?.find(key).map(|value| node(path, value)))
    }

    fn children(&self, path: &[&'a str]) -> Result<Vec<(&'a str, Node<'a>)>, Abort> {
        self.listed.borrow_mut().push(path.join("/"));
        let mut children: Vec<_> =
            self.at(path)?.entries().map(|(key, value)| (key, node(path, value))).collect();
        children.reverse();
        Ok(children)
    }
}

/// The value of `p`, and the branches that were listed for it.
fn with_host_data(rules: &str) -> (Result<Option<Json>, EvalError>, Vec<String>) {
    let data = Document::from(json!({
        "pods": {"a": {"x": {"n": 1}, "y": {"n": 2}}, "b": {"x": {"n": 3}}},
        "more": {"unknown": {}},
    }));
    let host = ObjectsOfKind { root: data.root(), listed: RefCell::default() };
    let (program, arena, budget) =
        (compile(V1, rules).unwrap(), Arena::new(), Budget::for_input(0, None));
    let context = Context { data: Some(&host), ..Context::new(&arena, &budget) };
    let value = program.evaluate(program.rule(program.package(0), "p").unwrap(), &context);
    (value.map(|value| value.map(|value| value.to_json(&budget).unwrap())), host.listed.take())
}

#[test]
fn only_branches_that_a_loop_or_a_value_needs_are_listed() {
    for (rules, value, listed) in [
        ("p := data.pods.a.y.n", json!(2), &[][..]),
        ("p := [n | n := data.pods[_].x.n]", json!([1, 3]), &["pods"]),
        ("p := [[k, n] | n := data.pods.a[k][_]]", json!([["x", 1], ["y", 2]]), &["pods/a"]),
        ("p := data.pods.b", json!({"x": {"n": 3}}), &["pods/b"]),
        (
            "p := v if v := data.pods.b with data.pods.b.x.m as 4",
            json!({"x": {"m": 4, "n": 3}}),
            &["pods/b"],
        ),
    ] {
        let (actual, actually_listed) = with_host_data(rules);
        assert_eq!(actual, Ok(Some(value)), "{rules}");
        assert_eq!(actually_listed, listed, "{rules}");
    }
}

#[test]
fn what_the_host_does_not_know_is_never_undefined() {
    for rules in [
        "p if not data.more.unknown.x",
        "p := [1 | data.more[_][_]]",
        "default p := 0\np := count(data.more)",
    ] {
        assert_eq!(with_host_data(rules).0, Err(Abort::Host.into()), "{rules}");
    }
}

#[test]
fn tells_which_base_documents_are_read() {
    let rules =
        "import data.inventory\nq := 1\np if { q; inventory.namespace[_][input.v].Ingress }";
    let path = [Some("inventory"), Some("namespace"), None, None, Some("Ingress")];
    assert_eq!(compile(V1, rules).unwrap().data_reads(), [path.map(|key| key.map(str::to_owned))]);
}

#[test]
fn tells_whether_a_part_of_the_input_is_read() {
    for (rules, is_read) in [
        ("p := input.review.object", false),
        ("p if { r := input.review; r.object }", false),
        ("f(r) if r.operation\ng(i) if f(i.review)\np if g(input)", false),
        ("p := object.get(object.get(input, \"parameters\", {}), \"x\", 1)", false),
        ("p := object.get(input, [\"parameters\", \"x\"], 1)", false),
        ("p := object.get(input, input.path, 1)", true),
        ("p := input.review.ns.labels", true),
        ("p if _ := input.review.ns", true),
        ("p := input", true),
        ("p if input.review[_].labels", true),
        ("p if count(input.review)", true),
        ("p if { r.ns; r = input.review }", true),
        ("p if { a.ns; a = b.review; b = input }", true),
        ("p if { r = input.other; r = input.review }", true),
        ("p if { rs := [input.review]; rs[0].ns }", true),
        ("p := object.get(input, [\"review\", \"ns\"], 1)", true),
        ("p if { r := object.get(input, \"x\", input.review); r.ns }", true),
        ("f(r) := r\np if f(input.review).ns", true),
        ("f({\"ns\": _}) := 1\np if f(input.review)", true),
        ("f(r, r) := 1\np if f(input.review, {})", true),
        ("f(_) := 1\ng(r) := r.ns\np if f(input.review) with f as g", true),
        ("q if input.ns\np if q with input as input.review", true),
    ] {
        assert_eq!(compile(V1, rules).unwrap().reads_input(&["review", "ns"]), is_read, "{rules}");
    }
}

#[test]
fn finds_rules_but_not_functions() {
    fn shared(_: &(impl Send + Sync)) {}
    let program: Program = compile(V1, "p := 1\nf(_) := 1").unwrap();
    shared(&program);
    assert_eq!(program.package(0), ["t"]);
    let found = ["p", "f", "q"].map(|name| program.rule(program.package(0), name).is_some());
    assert_eq!(found, [true, false, false]);
}

#[test]
fn strict_errors_fail_where_others_are_undefined() {
    let program = compile(V1, "p if startswith(input, \"a\")").unwrap();
    let (arena, budget) = (Arena::new(), Budget::for_input(0, None));
    let rule = program.rule(program.package(0), "p").unwrap();
    let lax = Context { input: Some(true.into()), ..Context::new(&arena, &budget) };
    assert!(program.evaluate(rule, &lax).unwrap().is_none());
    let error =
        program.evaluate(rule, &Context { strict_builtin_errors: true, ..lax }).unwrap_err();
    let words = "t.rego:2: eval_type_error: startswith: operand 1 must be string but got boolean";
    assert_eq!(error.to_string(), words);
}

struct Length<'a>(&'a Arena);

impl<'a> Host<'a> for Length<'a> {
    fn call(&self, function: &str, arguments: &[Val<'a>]) -> Result<Option<Val<'a>>, Abort> {
        match arguments[0].as_str() {
            Some("unknown") => Err(Abort::Host),
            text => Ok(text.map(|text| self.0.string(&format!("{function}: {}", text.len())))),
        }
    }
}

#[test]
fn a_function_of_the_host_exists_only_where_it_is_offered() {
    static OFFERED: [HostFunction; 1] = [HostFunction::new("shop.length", 1)];
    let load = |rule: &str, host_functions| {
        let source = &format!("package t\n{rule}");
        let options = Options { host_functions, ..Options::default() };
        Program::compile(&[Module { name: "t", source, version: V1 }], &options)
    };
    let run = |rule| {
        let program = load(rule, &OFFERED).unwrap();
        let (arena, budget) = (Arena::new(), Budget::for_input(0, None));
        let host = Length(&arena);
        let context = Context { host: Some(&host), ..Context::new(&arena, &budget) };
        let value = program.evaluate(program.rule(program.package(0), "p").unwrap(), &context);
        value.map(|value| value.and_then(Val::as_str).map(String::from))
    };
    assert_eq!(run(r#"p := shop.length("abc")"#), Ok(Some("shop.length: 3".into())));
    assert_eq!(run("p := shop.length(1)"), Ok(None));
    assert_eq!(run(r#"p if not shop.length("unknown")"#), Err(Abort::Host.into()));
    let refusal = load(r#"p := shop.length("abc")"#, &[]).err().unwrap();
    assert!(refusal.message.contains("undefined function shop.length"), "{refusal}");
}
