//! Reads a label selector as kubectl's `-l` takes it.

use portcullis_admission::LabelSelector;
use portcullis_schema::names::{check_label_key, check_label_value};
use portcullis_value::{Document, quote};
use serde_json::{Value as Json, json};

use crate::{Error, Result};

pub(super) fn parse(text: &str) -> Result<LabelSelector> {
    if text.trim().is_empty() {
        return Ok(LabelSelector::default());
    }
    let mut is_in_set = false;
    let terms = text.split(move |letter| {
        is_in_set = letter == '(' || (is_in_set && letter != ')');
        letter == ',' && !is_in_set
    });
    let expressions: Result<Vec<_>> = terms.map(|term| expression(term.trim())).collect();
    let selector = Document::from(json!({"matchExpressions": expressions?}));
    LabelSelector::read(selector.root()).ok_or_else(|| wrong("is malformed".into()))
}

fn wrong(problem: String) -> Error {
    Error::parameter("labelSelector", problem)
}

fn requirement(key: &str, operator: &str, values: &[&str]) -> Result<Json> {
    check_label_key(key).map_err(|rule| wrong(format!("the key {} must {rule}", quote(key))))?;
    for value in values {
        check_label_value(value)
            .map_err(|rule| wrong(format!("the label value {} must {rule}", quote(value))))?;
    }
    Ok(json!({"key": key, "operator": operator, "values": values}))
}

fn expression(term: &str) -> Result<Json> {
    if let Some(key) = term.strip_prefix('!') {
        return requirement(key.trim(), "DoesNotExist", &[]);
    }
    let end = term.find(|letter: char| letter.is_whitespace() || "=!<>(".contains(letter));
    let (key, rest) = term.split_at(end.unwrap_or(term.len()));
    let rest = rest.trim_start();
    let one = |sign: &str| Some(vec![rest.strip_prefix(sign)?.trim()]);
    let set = |word: &str| {
        let values = rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        Some(Vec::from_iter(values.split(',').map(str::trim)))
    };
    if rest.is_empty() {
        requirement(key, "Exists", &[])
    } else if let Some(values) = one("==").or(one("=")).or(set("in")) {
        requirement(key, "In", &values)
    } else if let Some(values) = one("!=").or(set("notin")) {
        requirement(key, "NotIn", &values)
    } else {
        Err(wrong(format!("{} must use =, ==, !=, in (…) or notin (…)", quote(term))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_kubectl_takes() {
        for (text, read) in [
            (" ", ""),
            ("a=b, c == d,e!=f", "a in (b),c in (d),e notin (f)"),
            ("x.io/a in (b, c),d notin(e),f,! g", "x.io/a in (b,c),d notin (e),f,!g"),
            ("a=", "a in ()"),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), read);
        }
        for (text, reason) in [
            ("a>1", "\"a>1\" must use ="),
            ("a in (b", "must use ="),
            ("a=b,", "\"\" must"),
            ("a=b c", "the label value \"b c\""),
            ("!a=b", "\"a=b\" must"),
        ] {
            let message = parse(text).unwrap_err().message;
            assert!(message.contains(reason), "{text}: {message}");
        }
    }
}
