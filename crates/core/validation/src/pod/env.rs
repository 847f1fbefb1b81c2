//! Environment variables, and the references to a Pod's own fields that volumes have too.

use crate::field::Field;
use crate::resources;
use crate::syntax::{self, Checked, Syntax, must};

const SOURCES: [&str; 4] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"];
const FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const BYTE_DIVISORS: [&str; 13] =
    ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn validate(container: Field<'_>) {
    let name: Syntax = if container.since(32) { printable_name } else { plain_name };
    for variable in container.each("env") {
        variable.get("name").required().is(name);
        let Some(source) = variable.given("valueFrom") else { continue };
        variable.at_most_one_of(&["value", "valueFrom"]);
        if source.has("fileKeyRef") {
            continue;
        }
        source.exactly_one_of(&SOURCES);
        // An old name for `spec.nodeName`.
        let field = source.given("fieldRef").filter(|it| it.get("fieldPath").text() != "spec.host");
        field.into_iter().for_each(|field| field_reference(field, &FIELDS));
        source.given("resourceFieldRef").into_iter().for_each(resource_reference);
        for reference in SOURCES[2..].iter().filter_map(|key| source.given(key)) {
            reference.get("name").required().is(syntax::dns_subdomain);
            reference.get("key").required().is(syntax::data_key);
        }
    }
    for source in container.each("envFrom") {
        let kinds = ["configMapRef", "secretRef"];
        source.exactly_one_of(&kinds).get("prefix").is(name);
        for reference in kinds.iter().filter_map(|key| source.given(key)) {
            reference
                .get("name")
                .required()
                .is(|text| syntax::as_prefix(syntax::dns_subdomain, text));
        }
    }
}

fn printable_name(text: &str) -> Checked {
    let is_printable = text.bytes().all(|b| matches!(b, b' '..=b'~') && b != b'=');
    must(is_printable, "consist of printable ASCII characters other than `=`")
}

fn plain_name(text: &str) -> Checked {
    must(!text.starts_with(|c: char| c.is_ascii_digit()), "not begin with a digit")?;
    must(syntax::is_made_of(text, b"-_."), "consist of letters, digits, `-`, `_` and `.`")
}

pub(super) fn field_reference(reference: Field<'_>, allowed: &[&str]) {
    reference.get("apiVersion").one_of(&["v1"]);
    let path = reference.get("fieldPath").required();
    let subscript = path.text().strip_suffix("']").and_then(|text| text.split_once("['"));
    let checked = match subscript {
        Some(("metadata.labels", key)) => syntax::qualified_name(key),
        Some(("metadata.annotations", key)) => syntax::qualified_name_in_any_case(key),
        _ => {
            path.one_of(allowed);
            return;
        }
    };
    if let Err(rule) = checked {
        path.refuse(format_args!("the key in brackets must {rule}"));
    }
}

pub(super) fn resource_reference(reference: Field<'_>) {
    let resource = reference.get("resource").required();
    let name =
        resource.text().split_once('.').filter(|(side, _)| matches!(*side, "limits" | "requests"));
    let divisors: &[_] = match name.map_or("", |(_, name)| name) {
        "cpu" => &["1", "1m"],
        "memory" | "ephemeral-storage" => &BYTE_DIVISORS,
        name if resources::is_huge_pages(name) => &BYTE_DIVISORS,
        _ => {
            resource.one_of(&resources::COMPUTE[3..]);
            return;
        }
    };
    if let Some(divisor) = reference.given("divisor").filter(|divisor| divisor.text() != "0") {
        divisor.one_of(divisors);
    }
}
