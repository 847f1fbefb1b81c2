//! A rule's `fieldPath`, such as `.spec.labels['example.com/team']`.

use portcullis_value::{FieldPath, Step};

use crate::Schema;

/// The path, if it is well formed and `schema` has such a field.
pub(super) fn resolve(mut text: &str, mut schema: &Schema) -> Option<FieldPath> {
    let mut steps = Vec::new();
    while !text.is_empty() {
        let key;
        (key, text) = match text.strip_prefix('.') {
            Some(rest) => {
                let (key, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
                (Some(key.to_owned()).filter(|key| !key.is_empty())?, rest)
            }
            None => quoted(text.strip_prefix("['")?)?,
        };
        schema = schema.declared_field(&key)?;
        steps.push(Step::Key(key.into()));
    }
    Some(FieldPath::from_steps(&steps))
}

/// The key up to `']`, and what follows that.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut key, mut rest) = (String::new(), text.chars());
    loop {
        key.push(match rest.next()? {
            '\'' => return Some((key, rest.as_str().strip_prefix(']')?)),
            '\\' => char::from(b"\x07\x08\x0c\n\r\t\x0b'\\"["abfnrtv'\\".find(rest.next()?)?]),
            plain => plain,
        });
    }
}
