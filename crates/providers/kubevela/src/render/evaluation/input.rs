//! The one file that `cue` reads: templates side by side, and their values as encoded JSON.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use crate::render::source::Source;

/// The lines that stand before the first template.
pub(super) const HEADER_LINES: u32 = 2;

#[derive(Default)]
pub(super) struct Input {
    imports: BTreeSet<String>,
    text: String,
    values: Vec<Json>,
}

impl Input {
    /// An expression for a value. No character of the value gets into the source.
    pub(super) fn value(&mut self, value: Json) -> String {
        self.values.push(value);
        format!("_values[{}]", self.values.len() - 1)
    }

    /// Declares the template as `_t<number>`. Without a `context`, that is open.
    pub(super) fn template(
        &mut self,
        number: usize,
        source: &Source,
        parameter: Option<&Json>,
        context: Option<&Json>,
    ) {
        self.imports.extend(source.imports.iter().cloned());
        let [parameter, context] = [parameter, context]
            .map(|value| value.map_or_else(|| "_".into(), |value| self.value(value.clone())));
        let body = &source.body;
        self.line(&format!(
            "_t{number}: {{\n{body}\n\nparameter: {parameter}\ncontext: {context}\n}}"
        ));
    }

    pub(super) fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub(super) fn finish(self) -> String {
        let imports: String = self.imports.iter().map(|import| format!(", {import}")).collect();
        let mut values = Json::from(self.values);
        as_go_writes(&mut values);
        format!(
            "import (portcullisJSON \"encoding/json\", portcullisBase64 \"encoding/base64\"{imports})\n\
             {}_values: portcullisJSON.Unmarshal(portcullisBase64.Decode(null, \"{}\"))\n",
            self.text,
            // `cue` takes a byte order mark for an error, even in a string.
            STANDARD.encode(values.to_string().replace('\u{feff}', "\\ufeff")),
        )
    }
}

/// Go sorts keys, which a `for` can show, and writes 1.0 as 1, which is an `int` to CUE.
fn as_go_writes(value: &mut Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(as_go_writes),
        Json::Object(fields) => {
            fields.sort_keys();
            fields.values_mut().for_each(as_go_writes);
        }
        Json::Number(number) if number.is_f64() => {
            if let Some(Ok(whole)) = number.as_f64().map(|float| float.to_string().parse::<i64>()) {
                *value = whole.into();
            }
        }
        _ => {}
    }
}
