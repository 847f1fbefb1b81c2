use super::{budget, rows, yaml};
use crate::pattern::{Mismatch, Pattern};

fn check(table: &str) {
    for [pattern, object, expected] in rows(table) {
        let mismatch =
            Pattern::compile(yaml(pattern).root()).mismatch(yaml(object).root(), &budget());
        let found = match mismatch.unwrap() {
            None => "pass".into(),
            Some(Mismatch::Skip) => "skip".into(),
            Some(Mismatch::Fail { path, field }) => format!("{path} {field}"),
            Some(Mismatch::Error(error)) => error,
        };
        assert_eq!(found, expected, "{pattern} against {object}");
    }
}

#[test]
fn scalars_are_read_as_durations_then_quantities_then_text() {
    check(
        "{a: '<=1Gi'} ¦ {a: 1024Mi} ¦ pass
        {a: '<1Gi'} ¦ {a: 1024Mi} ¦ /a/ a
        {a: '<=1Gi'} ¦ {} ¦ pass
        {a: '!x'} ¦ {} ¦ /a/ a
        {a: 60m} ¦ {a: 1h} ¦ pass
        {a: 1-5} ¦ {a: 5} ¦ pass
        {a: '1!-5'} ¦ {a: 5} ¦ /a/ a
        {a: 'x* & !*y | z'} ¦ {a: [xa, z]} ¦ pass
        {a: 'x* & !*y | z'} ¦ {a: [xa, xy]} ¦ /a/ a
        {a: '>x'} ¦ {a: z} ¦ /a/ a
        {a: 'false'} ¦ {a: false} ¦ pass
        {a: false} ¦ {a: 'false'} ¦ /a/ a
        {a: 3} ¦ {a: '3'} ¦ pass
        {a: null} ¦ {a: 0} ¦ pass
        {a: '?*'} ¦ {a: ''} ¦ /a/ a
        {a: {b: '*'}} ¦ {a: {b: {}}} ¦ pass
        {a: {b: '*'}} ¦ {a: {}} ¦ /a/ a.b",
    );
}

#[test]
fn anchors_decide_what_is_judged() {
    check(
        "{(a): x, b: 1} ¦ {a: z, b: 2} ¦ skip
        {(a): x, b: 1} ¦ {a: x, b: 2} ¦ /b/ b
        {l: [{(a): x, b: 1}]} ¦ {l: [{a: z}, {a: x, b: 2}]} ¦ /l/1/b/ l[1].b
        {l: [{(a): x, b: 1}]} ¦ {l: [{a: z}, {a: x, b: 1}]} ¦ pass
        {l: [{<(a): x}], b: 1} ¦ {l: [{a: z}], b: 2} ¦ skip
        {=(a): {b: 1}} ¦ {} ¦ pass
        {=(a): {b: 1}} ¦ {a: {b: 2}} ¦ /a/b/ a.b
        {X(a): 'null'} ¦ {a: null} ¦ /a/ a
        {^(l): [{a: x}]} ¦ {l: [{a: z}, {a: x}]} ¦ pass
        {^(l): [{a: x}]} ¦ {l: [{a: z}]} ¦ /l/ l
        {^(l): [{a: x}], b: 1} ¦ {b: 2} ¦ resource value '2' does not match '1' at path /b/
        {l: []} ¦ {l: []} ¦ /l/ l
        {z: {=(b): 1}, a: 1} ¦ {z: {b: 2}, a: 2} ¦ /z/b/ z.b",
    );
}

#[test]
fn an_object_cannot_talk_its_way_past_a_pattern() {
    check(
        "{a: x} ¦ {a: conditional anchor mismatch} ¦ /a/ a
        {metadata: {labels: {=(t*): x}}} ¦ {metadata: {labels: {ta: x, tb: z}}} ¦ /metadata/labels/tb/ metadata.labels.tb
        {metadata: {labels: {(t*): z}}, b: 1} ¦ {metadata: {labels: {ta: x, tb: z}}} ¦ /b/ b
        {metadata: {labels: {X(a): null}}} ¦ {metadata: {labels: {a: x}}} ¦ /metadata/labels/a/ metadata.labels.a
        {spec: {t*: x}} ¦ {spec: {ta: x}} ¦ /spec/t*/ spec[t*]",
    );
}
