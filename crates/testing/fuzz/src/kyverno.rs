//! Kyverno's classic rules. An input is a rule in YAML on one line, and on the next the `spec` of a Pod.

use portcullis_value::{Document, Source};
use serde_json::{Value as Json, json};

use crate::resources::admits;
use crate::{Target, seeds};

/// Reading a ClusterPolicy, its autogen, its variables, patterns, conditions and patches.
pub const KYVERNO: Target = Target {
    name: "kyverno",
    check: |data| run(data) == Some(true),
    seeds: || {
        let cases = seeds::documents("crates/portcullis/tests/cases");
        let classic = cases.iter().filter(|case| case["policies"][0]["kind"] == "ClusterPolicy");
        let seed = |case: &Json| {
            format!("{}\n{}", case["policies"][0]["spec"]["rules"][0], case["object"]["spec"])
        };
        classic.map(seed).collect()
    },
    tokens: r#"{{ }} \\{{ {{@}} {{- $(./../a) \\$( (a) =(a) X(a) ^(a) <(a) +(a) $patch * ?* | & ! >= 1-5 1!-5 1Gi 1h null [] {} /- /-1 ~1 é element0 elementIndex target generate targets clone cloneList"#,
};

fn read(line: &[u8]) -> Option<Document> {
    let source = Source::decode(line).ok()?;
    source.parse(source.pieces().first()?).ok()
}

fn run(data: &[u8]) -> Option<bool> {
    let mut lines = data.splitn(2, |byte| *byte == b'\n');
    let (rule, spec) = (read(lines.next()?)?, read(lines.next()?)?);
    let policy = json!({
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": "p"},
        "spec": {"background": false, "validationFailureAction": "Enforce", "rules": [rule]},
    });
    let object = |version: &str, kind: &str, spec: Json| {
        let metadata = json!({"name": "web", "namespace": "shop", "labels": {"a": "{{ b }}"}});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let pod = object("v1", "Pod", json!(spec));
    let deployment = object("apps/v1", "Deployment", json!({"template": {"spec": spec}}));
    let cases = [
        json!({"policies": [policy], "object": deployment}),
        json!({"policies": [policy], "object": pod, "oldObject": object("v1", "Pod", json!({}))}),
    ];
    Some(cases.into_iter().all(|case| admits(Document::from(case).root())))
}
