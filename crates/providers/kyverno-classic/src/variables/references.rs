//! `$(./../key)`: a copy of another text of the same pattern or patch.

use portcullis_value::{Value, View};

use crate::pattern::{Anchor, split_sign};

/// Kyverno looks at the whole rule when it mutates.
const ABOVE_A_PATCH: &str = "/mutate/patchStrategicMerge";

/// Of a reference, and of what it stands for.
const MAX_BYTES: usize = 512;

/// Where a text is in a pattern, a patch, or a value of its own.
#[derive(Clone, Copy)]
pub(super) struct Place<'p> {
    pub(super) document: Value<'p>,
    /// Keys, with their anchors, and indices.
    pub(super) steps: &'p [String],
}

impl Place<'_> {
    pub(super) fn path(self) -> String {
        self.steps.iter().flat_map(|step| ["/", step]).collect()
    }

    /// The text with what its references stand for. `\$(` is no reference.
    pub(super) fn resolve(self, text: &str) -> Result<String, String> {
        let (mut resolved, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("$(") {
            let word =
                after[..after.floor_char_boundary(MAX_BYTES)].split(' ').next().unwrap_or_default();
            let (end, unescaped) =
                (word.rfind(')').filter(|end| *end > 0), before.strip_suffix('\\'));
            resolved += unescaped.filter(|_| end.is_some()).unwrap_or(before);
            match end.filter(|_| unescaped.is_none()) {
                Some(end) => {
                    resolved += &self.value_of(&word[..end])?;
                    rest = &after[end + 1..];
                }
                None => (resolved, rest) = (resolved + "$(", after),
            }
        }
        Ok(resolved + rest)
    }

    fn value_of(self, reference: &str) -> Result<String, String> {
        let (sign, path) = split_sign(reference.trim_matches(['$', '(', ')']));
        let own = self.steps.iter().map(|step| Anchor::strip(step));
        let mut steps = if path.starts_with('/') { Vec::new() } else { own.collect() };
        for step in path.strip_prefix(ABOVE_A_PATCH).unwrap_or(path).split('/') {
            match step {
                "" | "." => {}
                ".." => drop(steps.pop()),
                step => steps.push(step),
            }
        }
        let found = steps.iter().try_fold(self.document, |value, step| {
            let anchored = |sign| value.find(&format!("{sign}({step})"));
            let entry = value
                .find(step)
                .or_else(|| ["", "=", "<", "^", "X", "+"].into_iter().find_map(anchored));
            entry.or_else(|| value.item(step.parse().ok()?))
        });
        match found.map(Value::view) {
            Some(View::Text(text)) if text.len() > MAX_BYTES => {
                Err(format!("$({reference}) stands for more than {MAX_BYTES} bytes"))
            }
            Some(View::Text(text)) => Ok(format!("{sign}{text}")),
            Some(View::Int(number)) if !sign.is_empty() => Ok(format!("{sign}{number}")),
            Some(View::Float(number)) if !sign.is_empty() => Ok(format!("{sign}{number:.6}")),
            _ => Err(format!(
                "failed to resolve $({reference}) at path {}: no text is there; to keep it as it is, write \\$({reference})",
                self.path()
            )),
        }
    }

    /// What `{{ @ }}` stands for below the object, as JMESPath.
    pub(super) fn in_object(self) -> String {
        let step = |step: &String| match step.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{}", serde_json::Value::from(Anchor::strip(step))),
        };
        self.steps.iter().map(step).collect()
    }
}
