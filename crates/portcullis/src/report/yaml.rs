//! The admitted objects, ready for `kubectl apply -f -`. Everything else goes to standard error.

use std::collections::HashSet;
use std::io::{self, Write};

use portcullis_admission::Operation;
use portcullis_offline::{Outcome, SERVER_METADATA};
use portcullis_schema::names::LAST_APPLIED;
use portcullis_value::{Document, Draft, FieldPath, Source, Value};

use super::{Output, Summary, Writer, text};

pub(super) struct Yaml {
    diagnostics: text::Style,
    generated_fields: Vec<FieldPath>,
    /// The identifiers that this run made up. A later update of the same object still has them.
    generated: HashSet<String>,
}

impl Yaml {
    pub(super) fn new(diagnostics: text::Style, generated_fields: Vec<FieldPath>) -> Self {
        Self { diagnostics, generated_fields, generated: HashSet::new() }
    }

    /// The object as it is to be sent, if that is not as it was judged.
    fn for_sending(&mut self, outcome: &Outcome) -> Option<Document> {
        let (object, written) = (outcome.object.root(), outcome.manifest.document.root());
        let mut draft = Draft::new(object);
        if let Some(schema) = &outcome.schema {
            schema.restore_unknown_fields(written, object, &mut draft);
        }
        for (field, value) in &outcome.added_by_plugins {
            if field.value_in(object).to_json() == *value {
                draft.remove(field);
            }
        }
        // These came with the stored object, and would tie the output to that one version of it.
        let stored = SERVER_METADATA
            .iter()
            .chain(&["managedFields"])
            .map(|key| FieldPath::of(&["metadata", key]));
        for field in stored.chain([FieldPath::of(&["metadata", "annotations", LAST_APPLIED])]) {
            if !field.locate(written).exact {
                draft.remove(&field);
            }
        }
        for field in &self.generated_fields {
            let found = field.locate(object);
            let Some(id) = found.value.as_str().filter(|_| found.exact) else { continue };
            if outcome.operation == Operation::Create && field.locate(written).value != found.value
            {
                self.generated.insert(id.to_owned());
            }
            if self.generated.contains(id) {
                let parent = field.parent();
                let is_alone = parent.locate(object).value.entries().len() == 1;
                draft.remove(if is_alone { &parent } else { field });
            }
        }
        draft.finish()
    }
}

impl Writer for Yaml {
    fn outcome(&mut self, outcome: &Outcome, output: &mut Output) -> io::Result<()> {
        self.diagnostics.write_outcome(outcome, &mut output.err)?;
        if !outcome.decision.allowed() || outcome.object.root().is_null() {
            return Ok(());
        }
        // It was judged without its values, and applying that would erase them.
        let encrypted = outcome.manifest.is_encrypted().then(|| outcome.manifest.document.clone());
        let stripped = encrypted.or_else(|| self.for_sending(outcome));
        write!(output.out, "---\n{}", to_yaml(stripped.as_ref().unwrap_or(&outcome.object).root())?)
    }

    fn finish(&mut self, summary: Summary, output: &mut Output) -> io::Result<()> {
        if summary.denied + summary.errors > 0 {
            self.diagnostics.write_summary(summary, &mut output.err)?;
        }
        Ok(())
    }
}

/// YAML that kubectl reads back as exactly `value`.
///
/// YAML writers and kubectl disagree on odd scalars such as `1_000`. So the text is read back, and
/// where it would change, it gives way to quoted strings and then to JSON, which is YAML too.
pub(crate) fn to_yaml(value: Value<'_>) -> io::Result<String> {
    let reads_back = |text: &String| {
        let Ok(source) = Source::decode(text.as_bytes()) else { return false };
        matches!(&source.pieces()[..], [piece] if source.parse(piece).is_ok_and(|d| d.root() == value))
    };
    for quote_all in [false, true] {
        let options =
            serde_saphyr::ser_options! { quote_all: quote_all, min_fold_chars: usize::MAX };
        if let Some(text) =
            serde_saphyr::to_string_with_options(&value, options).ok().filter(reads_back)
        {
            return Ok(text);
        }
    }
    Ok(escape_for_yaml(&serde_json::to_string_pretty(&value)?) + "\n")
}

/// JSON without the characters that YAML forbids, or takes for line breaks.
pub(crate) fn escape_for_yaml(json: &str) -> String {
    let mut text = String::new();
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                text += &format!("\\u{:04x}", u32::from(c));
            }
            _ => text.push(c),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn any_string_reads_back(
            text in r#"(on|y|No|~|null|<<|0o7|089|1_0|1e3|\.5|---|[-:#'" \t\r\n\\a\x00\x7f\u{85}\u{2028}😀]){0,5}"#,
        ) {
            let object = Document::from(json!({"a": text, "b": [text], "c": {text: 1}}));
            let yaml = format!("---\n{}", to_yaml(object.root()).unwrap());
            let source = Source::decode(yaml.as_bytes()).unwrap();
            prop_assert_eq!(source.parse(&source.pieces()[1]).unwrap(), object, "{}", yaml);
        }
    }
}
