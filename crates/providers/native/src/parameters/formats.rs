//! The formats of parameters that mean nothing to an API server, and plain words for a missed pattern.

use portcullis_admission::{Findings, Pointing};
use portcullis_re2::Pattern;
use portcullis_schema::names::{check_label_key, check_label_value};
use portcullis_value::{Field, FieldPath, Quantity, Value, quote};

/// Each error completes the sentence "it must …".
fn check_registry(text: &str) -> Result<(), &'static str> {
    let host = text.split('/').next().unwrap_or("");
    if text.contains("://") {
        Err("have no scheme")
    } else if text.contains(|letter: char| letter.is_uppercase()) {
        Err("be in lower case")
    } else if text.contains('*') {
        Err("have no wildcard")
    } else if host != "localhost" && !host.contains(['.', ':']) {
        Err("begin with a host that has a dot or a port")
    } else {
        Ok(())
    }
}

fn check_quantity(text: &str) -> Result<(), &'static str> {
    Quantity::parse(text).map(drop).map_err(|_| "be a number, with a suffix such as m, Mi or Gi")
}

fn with_example(problem: String, example: Value<'_>) -> String {
    match example.as_str() {
        Some(example) => format!("{problem}; for example {}", quote(example)),
        None => problem,
    }
}

fn problem(open_api: Value<'_>, text: &str) -> Option<String> {
    let (noun, checked) = match open_api.get("format").text() {
        // A bad pattern would fail every request.
        "regex" => {
            let error = Pattern::parse(text).and_then(|pattern| pattern.whole()).err()?;
            return Some(format!("is not a valid RE2 pattern: {error}"));
        }
        "label-key" => ("key", check_label_key(text)),
        "label-value" => ("label value", check_label_value(text)),
        "quantity" => ("quantity", check_quantity(text)),
        "registry" => ("registry", check_registry(text)),
        _ => ("", Ok(())),
    };
    checked.err().map(|must| format!("{} is not a valid {noun}: it must {must}", quote(text)))
}

fn misses_pattern(open_api: Value<'_>, text: &str) -> bool {
    let matcher = |pattern| Pattern::parse(pattern).and_then(|pattern| pattern.anywhere()).ok();
    open_api.get("pattern").as_str().and_then(matcher).is_some_and(|found| !found.is_match(text))
}

/// Reports what is wrong with `value` and all below it, and adds those fields to `reported`. `example`
/// is the part of an outer schema's example that stands for it.
pub(super) fn check<'a>(
    open_api: Value<'a>,
    example: Value<'a>,
    value: &Field<'_>,
    findings: &mut Findings,
    reported: &mut Vec<FieldPath>,
) {
    if !open_api.is_map() {
        return;
    }
    let example = open_api.get("example").present().unwrap_or(example);
    if let Some(text) = value.as_str() {
        // Without an example, the pattern itself is the only help.
        let is_unlike = || example.as_str().is_some() && misses_pattern(open_api, text);
        let unlike = || is_unlike().then(|| format!("{} is not of the right form", quote(text)));
        if let Some(problem) = problem(open_api, text).or_else(unlike) {
            findings.refuse(value, with_example(problem, example));
            reported.push(value.path());
        }
    }
    for item in value.items() {
        let example = example.item(0).unwrap_or_else(Value::null);
        check(open_api.get("items"), example, &item, findings, reported);
    }
    let (first_key, first_value) = example.entries().next().unwrap_or(("team", Value::null()));
    for (key, entry) in value.entries() {
        if let ("labels", Err(must)) = (open_api.get("format").text(), check_label_key(key)) {
            let (key, example) = (quote(key), quote(first_key));
            let problem =
                format!("{key} is not a valid key: it must {must}; for example {example}");
            findings.refuse_at(entry.path(), Pointing::Key, problem);
        }
        let (schema, example) = match open_api.get("properties").find(key) {
            Some(property) => (property, example.get(key)),
            None => {
                (open_api.get("additionalProperties"), example.find(key).unwrap_or(first_value))
            }
        };
        check(schema, example, &entry, findings, reported);
    }
}
