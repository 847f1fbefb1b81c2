//! Scripts, run through cases. The values that they expect are those that Karmada's own code gives.
#![cfg(test)]

use portcullis_karmada_scripts::Case;
use portcullis_provider::Verdict;
use portcullis_schema::Gvk;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

fn widget(spec: Json) -> Json {
    let mut object = json!({"apiVersion": "a/v1", "kind": "K"});
    object["spec"] = spec;
    object
}

/// Runs a case with one customization for each name and script, which serves every operation.
fn run_all(scripts: &[(&str, &str)], mut case: Json) -> Verdict {
    let fields = "retention replicaResource componentResource replicaRevision statusReflection \
        statusAggregation healthInterpretation dependencyInterpretation";
    let customization = |(name, script): &(&str, &str)| {
        let all = Json::from_iter(fields.split(' ').map(|it| (it, json!({"luaScript": script}))));
        let spec = json!({"target": {"apiVersion": "a/v1", "kind": "K"}, "customizations": all});
        Document::from(json!({"metadata": {"name": name}, "spec": spec}))
    };
    let documents = Vec::from_iter(scripts.iter().map(customization));
    let gvk = Gvk::new("config.karmada.io", "v1alpha1", "ResourceInterpreterCustomization");
    let objects = Vec::from_iter(documents.iter().map(|it| (&gvk, it.root())));
    case["name"] = json!("case");
    if case["object"].is_null() {
        let spec = json!({"nothing": null, "list": [1, null, 3], "big": 9007199254740993_i64, "half": 0.5, "empty": {}});
        case["object"] = widget(spec);
    }
    Case::read(Document::from(case).root()).unwrap().run(&objects, &|_, _, _| "file".into())
}

fn run(script: &str, case: Json) -> Verdict {
    run_all(&[("only", script)], case)
}

/// Runs the body of a function, which is on line 2. What it returns becomes the text `/status/text`.
fn run_body(body: &str, expect: &Json) -> Verdict {
    let script = format!(
        "function ReflectStatus(o) local function code()\n{body}\nend \
         local function all(...) local t = {{}} \
           for i = 1, select('#', ...) do t[i] = tostring((select(i, ...))) end \
           return table.concat(t, ', ') end \
         return {{text = all(code())}} end"
    );
    run(&script, json!({"operation": "InterpretStatus", "expect": expect}))
}

fn outcome(verdict: Verdict) -> String {
    match verdict {
        Verdict::Failed { actual, .. } => actual.join("\n"),
        Verdict::Broken(reason) => format!("not run: {reason}"),
        other => format!("{other:?}"),
    }
}

#[test]
fn the_dialect_is_karmadas() {
    let rows = include_str!("dialect.txt").lines().filter(|row| !row.starts_with('#'));
    for (body, answer) in rows.map(|row| row.split_once(" ⇒ ").unwrap()) {
        let expect = match answer.strip_prefix("error: ") {
            Some(reason) => json!({"error": reason}),
            None => json!({"fields": {"/status/text": answer}}),
        };
        assert_eq!(run_body(body, &expect), Verdict::Passed, "{body}");
    }
}

#[test]
fn limits_reach_into_libraries_and_cannot_be_caught() {
    let (steps, memory) = ("evaluation steps", "memory");
    let long = |doublings| format!("local s = 'a' for i = 1, {doublings} do s = s .. s end");
    for (body, limit) in [
        ("while true do end".to_owned(), steps),
        (format!("return pcall(function() {} end)", long(40)), memory),
        ("while true do pcall(function() while true do end end) end".to_owned(), steps),
        ("return xpcall(function() ::a:: goto a end, function() return 1 end)".to_owned(), steps),
        (long(8) + " return pcall(string.find, s, 'a*a*a*a*a*a*b')", steps),
        ("local t = {} t[6e7] = 1 return pcall(next, t)".to_owned(), steps),
        (
            long(20) + " local t = {} for i = 1, 999 do t[i] = s end return pcall(table.concat, t)",
            memory,
        ),
    ] {
        let wanted =
            format!("file: the InterpretStatus script, line 2: it used up its budget of {limit}");
        assert_eq!(outcome(run_body(&body, &json!({}))), wanted, "{body}");
    }
    let copies = long(20)
        + " function ReflectStatus() local t = {} for i = 1, 999 do t[i] = s end return t end";
    let case = json!({"operation": "InterpretStatus", "expect": {"error": "budget of memory"}});
    assert_eq!(run(&copies, case), Verdict::Passed);
}

#[test]
fn deep_nesting_is_an_error_and_no_crash() {
    let calls = "local function f() return assert(pcall(f)) end f()";
    assert_eq!(run_body(calls, &json!({"error": "stack overflow"})), Verdict::Passed);
    let tables =
        "function ReflectStatus() local t = {} for i = 1, 9999 do t = {t} end return t end";
    let case = json!({"operation": "InterpretStatus", "expect": {"error": "more than 256 deep"}});
    assert_eq!(run(tables, case), Verdict::Passed);
}

#[test]
fn what_cannot_be_run_as_in_karmada_satisfies_no_case() {
    for (body, reason) in [
        ("return a != b", "it does not compile: `!=` is not Lua"),
        ("local a, b = 1, 2 a, b = b, a", "Karmada may get this assignment wrong"),
        ("return pcall(string.format, '%d', nil)", "Portcullis cannot run this: `%d` in a format"),
        ("(print())", "Portcullis cannot run this: syntax error"),
    ] {
        let said = outcome(run_body(body, &json!({"error": ""})));
        assert!(said.starts_with("not run: ") && said.contains(reason), "{said}");
    }
}

#[test]
fn a_case_can_fix_the_clock() {
    let script = "function ReflectStatus() return {os.time(), os.date('!%Y-%m-%dT%H:%M:%SZ')} end";
    let output = json!({"status": [1893553445, "2030-01-02T03:04:05Z"]});
    let case = json!({"operation": "interpretstatus", "now": "2030-01-02T04:04:05+01:00", "expect": {"output": output}});
    assert_eq!(run(script, case), Verdict::Passed);
}

#[test]
fn empty_tables_are_dropped_unless_an_input_has_them() {
    let script = "function ReviseReplica(o, n) o.spec.new = {inner = {}} o.spec.n = n return o end \
        AggregateStatus = ReviseReplica";
    let object = widget(json!({"map": {}, "list": [], "items": [{"dir": {}}]}));
    let revised = widget(json!({"map": {}, "list": [], "items": [{"dir": {}}], "new": {}, "n": 2}));
    let case = json!({"operation": "ReviseReplica", "object": object, "replicas": 2, "expect": {"output": {"revised": revised}}});
    assert_eq!(run(script, case), Verdict::Passed);
    let output = json!({"aggregatedStatus": widget(json!({"items": [{}], "new": {}}))});
    let case =
        json!({"operation": "AggregateStatus", "object": object, "expect": {"output": output}});
    assert_eq!(run(script, case), Verdict::Passed);
}

#[test]
fn results_are_read_as_karmada_reads_them() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "name": "a"});
    let output = |output: Json| json!({"output": output});
    let error = |reason: &str| json!({"error": reason});
    for (operation, returned, expect) in [
        ("Replica", "2.9", output(json!({"replica": 2, "requires": null}))),
        ("Replica", "'2'", error("replica must be a number of replicas, but it is \"2\"")),
        (
            "Replica",
            "1, {ResourceRequest = {cpu = 0.5, memory = '1Gi'}, other = 1}",
            output(json!({"requires": {"resourceRequest": {"cpu": "500m", "memory": 1073741824}}})),
        ),
        (
            "Replica",
            "1, {resourceRequest = {cpu = 'x'}}",
            error("resourceRequest.cpu must be a quantity"),
        ),
        ("Component", "nil", output(json!({"components": []}))),
        (
            "Component",
            "{{name = 'b'}, {name = 'a', replicas = 1}}",
            output(
                json!({"components": [{"name": "a", "replicas": 1}, {"name": "b", "replicas": 0}]}),
            ),
        ),
        (
            "Component",
            "{{replicas = 1.5}}",
            error("components[0].replicas must be a 32-bit integer"),
        ),
        ("Health", "nil", error("healthy must be true or false, but it is nil")),
        ("Status", "{}", output(json!({"status": {}}))),
        ("Status", "'up'", error("status must be a table")),
        ("Status", "{a = o, b = o}", error("result.b is a table that is also in another place")),
        ("Status", "{1, nil, 3}", error("result is a list with a gap")),
        ("Status", "{1, a = 2}", error("must be a list, or have only strings for keys")),
        ("Status", "{a = 0 / 0}", error("result.a is NaN")),
        ("Status", "{a = print}", error("result.a is a function")),
        ("Dependency", "{secret('a'), secret('a')}", output(json!({"dependencies": [secret]}))),
        ("Dependency", "{secret('')}", error("dependencies[0]: needs a name or a labelSelector")),
        ("Dependency", "{{kind = 'Secret', name = 'a'}}", error("apiVersion: is required")),
        ("Dependency", "nil", error("dependencies must be a list")),
    ] {
        let script = format!(
            "function secret(name) return {{apiVersion = 'v1', kind = 'Secret', name = name}} end \
             function GetReplicas(o) return {returned} end GetComponents = GetReplicas \
             InterpretHealth = GetReplicas ReflectStatus = GetReplicas GetDependencies = GetReplicas"
        );
        let case = json!({"operation": format!("Interpret{operation}"), "expect": expect});
        assert_eq!(run(&script, case), Verdict::Passed, "{returned}");
    }
}

#[test]
fn dependencies_add_up_and_otherwise_the_first_name_wins() {
    let script = |name: &str| {
        format!(
            "function ReflectStatus() return {{'{name}'}} end \
             function GetDependencies() return {{{{apiVersion = 'v1', kind = 'Secret', name = '{name}'}}}} end"
        )
    };
    let (a, b) = (script("a"), script("b"));
    for (operation, fields) in [
        ("InterpretStatus", json!({"/status": ["a"]})),
        ("InterpretDependency", json!({"/dependencies/0/name": "a", "/dependencies/1/name": "b"})),
    ] {
        let case = json!({"operation": operation, "expect": {"fields": fields}});
        assert_eq!(run_all(&[("b", &b), ("a", &a)], case), Verdict::Passed);
    }
}

#[test]
fn every_unmet_expectation_is_named() {
    let wanted = widget(json!({"a": 2, "b": "{{EXCLUDE}}", "d": [1]}));
    let expect = json!({"output": {"retained": wanted}, "fields": {"/retained/kind": "L"}, "absent": ["/retained/spec/b"]});
    let (object, observed) = (widget(json!({})), widget(json!({"a": 1, "b": 1, "c": 1})));
    let case =
        json!({"operation": "Retain", "object": object, "oldObject": observed, "expect": expect});
    let verdict = run("function Retain(_, observed) return observed end", case);
    let Verdict::Failed { expected, .. } = verdict else { panic!("{verdict:?}") };
    let differences = [
        "retained.spec.a to be 2, but it is 1",
        "retained.spec.c to be absent, but it is 1",
        "retained.spec.d to be [1], but it is absent",
        "/retained/kind to be \"L\", but it is \"K\"",
        "/retained/spec/b to be absent, but it is 1",
    ];
    assert_eq!(expected, differences);
    for (body, said) in
        [("return 1", r#"{"status":{"text":"1"}}"#), ("error('other')", "line 2: other")]
    {
        assert!(outcome(run_body(body, &json!({"error": "this"}))).ends_with(said));
    }
}
