//! `matchImageReferences`.

use portcullis_admission::Context;
use portcullis_cel::{Program, Type};
use portcullis_images::Reference;
use portcullis_kyverno_common::images::spellings;
use portcullis_re2::{Pattern, cached_matcher, push_literal};
use portcullis_value::{Document, Field};

use super::REF;
use crate::bound::Shared;
use crate::compiling::Compiling;
use crate::evaluation::{Inputs, Stop};

/// With nothing in it, it has every image.
#[derive(Default)]
pub(super) struct Selection {
    /// In RE2.
    globs: Vec<String>,
    tests: Vec<Program>,
}

/// A glob has `*`, `?`, `[a-c]`, `[!a-c]`, `{a,b}` and `\`.
fn translate(glob: &str) -> String {
    let (mut pattern, mut letters) = (String::from("(?s)^(?:"), glob.chars().peekable());
    let (mut depth, mut is_in_class) = (0_usize, false);
    while let Some(letter) = letters.next() {
        let (syntax, opens) = match (letter, is_in_class) {
            ('\\', _) => {
                push_literal(&mut pattern, letters.next().unwrap_or('\\'));
                continue;
            }
            (']', true) => ("]", false),
            ('-', true) => ("-", true),
            ('[', false) if letters.next_if_eq(&'!').is_some() => ("[^", true),
            ('[', false) => ("[", true),
            ('*', false) => (".*", false),
            ('?', false) => (".", false),
            ('{', false) => ("(?:", false),
            (',', false) if depth > 0 => ("|", false),
            ('}', false) if depth > 0 => (")", false),
            _ => {
                push_literal(&mut pattern, letter);
                continue;
            }
        };
        depth = depth + usize::from(letter == '{') - usize::from(letter == '}');
        is_in_class = opens;
        pattern.push_str(syntax);
    }
    pattern + ")$"
}

impl Selection {
    pub(super) fn compile(list: &Field<'_>, compiling: &mut Compiling<'_>) -> Self {
        let mut selection = Self::default();
        for item in list.items() {
            let (glob, test) = (item.get("glob"), item.get("expression"));
            if glob.is_blank() == test.is_blank() {
                compiling.findings.refuse(&item, "needs exactly one of glob and expression");
            } else if glob.is_blank() {
                selection.tests.extend(compiling.expression(&test, &[Type::Bool]));
            } else {
                let pattern = translate(glob.text());
                if Pattern::parse(&pattern).is_err() {
                    compiling.findings.refuse(&glob, "is not a valid glob");
                }
                selection.globs.push(pattern);
            }
        }
        selection
    }

    /// An image that it has before it is pinned, it has afterwards too.
    pub(super) fn has(
        &self,
        image: &str,
        shared: &Shared,
        context: &Context<'_>,
    ) -> Result<bool, Stop> {
        let mut written = vec![image, image.split('@').next().unwrap_or(image)];
        written.dedup();
        context.budget.charge(1 + image.len())?;
        let others = Reference::parse(image).map(spellings).unwrap_or_default();
        for glob in &self.globs {
            let matcher = cached_matcher(glob, context.budget)?;
            let matcher = matcher.map_err(|error| Stop::Error(error.to_string()))?;
            for name in written.iter().copied().chain(others.iter().map(String::as_str)) {
                if matcher.is_match_within(name, context.budget)? {
                    return Ok(true);
                }
            }
        }
        for name in written.into_iter().filter(|_| !self.tests.is_empty()) {
            let name = Document::from(serde_json::Value::from(name));
            let inputs = Inputs::new(shared, context, context.request)?;
            let mut slots = inputs.slots();
            slots[REF] = name.root();
            let run = inputs.run(&slots);
            for test in &self.tests {
                if run.holds(test)? {
                    return Ok(true);
                }
            }
        }
        Ok(self.globs.is_empty() && self.tests.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_have_classes_and_choices() {
        for (glob, image, fits) in [
            ("r.example/*", "r.example/a/b:1", true),
            ("r.example/*", "rxexample/a", false),
            ("r.example/a", "r.example/ab", false),
            ("r.example/{a,b?}:[0-3]", "r.example/bc:2", true),
            ("r.example/{a,b?}:[!0-3]", "r.example/a:2", false),
            ("a\\*,}", "a*,}", true),
        ] {
            let matcher = Pattern::parse(&translate(glob)).unwrap().whole().unwrap();
            assert_eq!(matcher.is_match(image), fits, "{glob} {image}");
        }
    }
}
