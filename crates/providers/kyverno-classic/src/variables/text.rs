//! A string with variables in it.

use portcullis_jmespath::Val;
use portcullis_value::{Field, Value};
use serde_json::Value as Json;

use super::references::Place;
use super::{Expression, Held, Scope};
use crate::fault::Fault;
use crate::reader::Reader;

const MAX_NESTING: usize = 8;

#[derive(Debug)]
pub(crate) struct Text {
    parts: Box<[Part]>,
    /// Where it is, for errors.
    path: Box<str>,
}

#[derive(Debug)]
enum Part {
    Literal(Box<str>),
    Variable(Expression),
    /// `{{ @ }}`, in the request's object and in a target.
    Current(Box<[Expression; 2]>),
    /// Kyverno finds that a reference leads nowhere only when it runs.
    Broken {
        written: Box<str>,
        error: Box<str>,
    },
}

/// The length of the variable that `text` begins with. Braces in it may be one deep, or variables.
fn variable_length(text: &str, depth: usize) -> Option<usize> {
    let (mut at, mut is_in_braces) = (2, false);
    (text.starts_with("{{") && depth < MAX_NESTING).then_some(())?;
    loop {
        at += text[at..].find(['{', '}'])?;
        let rest = &text[at..];
        at += match (rest.as_bytes(), is_in_braces) {
            ([b'{', b'{', ..], _) if let Some(inner) = variable_length(rest, depth + 1) => inner,
            ([b'}', b'}', ..], false) => return Some(at + 2),
            ([b'{', ..], false) | ([b'}', ..], true) if !rest.starts_with("{{") => {
                is_in_braces = !is_in_braces;
                1
            }
            _ => return None,
        };
    }
}

/// Literal texts, each with the source of the variable that follows it.
fn split(text: &str) -> Vec<(String, Option<&str>)> {
    let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), text);
    while let Some(at) = rest.find("{{") {
        let (before, after) = rest.split_at(at);
        let escaped = before.strip_suffix('\\');
        literal += escaped.unwrap_or(before);
        let length = escaped.is_none().then(|| variable_length(after, 0)).flatten();
        let kept = if escaped.is_some() { "{{" } else { "{" };
        match length {
            Some(length) => {
                pieces.push((std::mem::take(&mut literal), Some(&after[2..length - 2])))
            }
            None => literal += kept,
        }
        rest = &after[length.unwrap_or(kept.len())..];
    }
    pieces.push((literal + rest, None));
    pieces
}

impl Text {
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        Self::new(field.text(), field, Place { document: Value::null(), steps: &[] }, reader)
    }

    /// `field` is where its faults are reported.
    pub(super) fn new(
        written: &str,
        field: &Field<'_>,
        place: Place<'_>,
        reader: &mut Reader<'_>,
    ) -> Self {
        match place.resolve(written) {
            Ok(text) => Self::without_references(&text, field, place, reader),
            Err(error) => {
                reader.findings.advise(field, &error);
                let broken = Part::Broken { written: written.into(), error: error.into() };
                Self { parts: [broken].into(), path: Box::default() }
            }
        }
    }

    pub(super) fn without_references(
        text: &str,
        field: &Field<'_>,
        place: Place<'_>,
        reader: &mut Reader<'_>,
    ) -> Self {
        let mut parts = Vec::new();
        for (literal, source) in split(text) {
            parts.extend((!literal.is_empty()).then(|| Part::Literal(literal.into())));
            let Some(source) = source.map(str::trim) else { continue };
            // The dash keeps Kyverno from looking for variables in the value, which we never do.
            let source = source.strip_prefix('-').map_or(source, str::trim);
            let mut variable = |source: &str| Expression::of_variable(source, field, reader);
            parts.extend(match source {
                "@" => {
                    let both = ["request.object", "target"]
                        .map(|it| variable(&(it.to_owned() + &place.in_object())));
                    let [object, target] = both;
                    object.zip(target).map(|both| Part::Current(Box::new(both.into())))
                }
                source => variable(source).map(Part::Variable),
            });
        }
        let mut text = Self { parts: parts.into(), path: Box::default() };
        if !text.is_plain() {
            text.path = place.path().into();
        }
        text
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Literal(_)))
    }

    fn spelled(&self, variable: impl Fn(&str) -> String) -> String {
        let spell = |part: &Part| match part {
            Part::Literal(text) | Part::Broken { written: text, .. } => text.to_string(),
            Part::Variable(expression) => variable(expression.source()),
            Part::Current(_) => variable("@"),
        };
        self.parts.iter().map(spell).collect()
    }

    pub(crate) fn written(&self) -> String {
        self.spelled(|source| format!("{{{{ {source} }}}}"))
    }

    /// With one word for each variable.
    pub(crate) fn outline(&self, placeholder: &str) -> String {
        self.spelled(|_| placeholder.into())
    }

    fn evaluate<'s>(&'s self, part: &'s Part, scope: &'s Scope<'s>) -> Result<Held<'s>, Fault> {
        let expression = match part {
            Part::Literal(text) => return Held::new(&Json::from(&**text), scope.budget()),
            Part::Broken { error, .. } => return Err(Fault::error(error)),
            Part::Variable(expression) => expression,
            Part::Current(both) => &both[usize::from(scope.has_target())],
        };
        expression.evaluate(scope).map_err(|fault| {
            fault.during(format_args!(
                "failed to resolve {} at path {}",
                expression.source(),
                self.path
            ))
        })
    }

    /// A variable that stands alone keeps its type.
    pub(crate) fn value<'s>(&'s self, scope: &'s Scope<'s>) -> Result<Held<'s>, Fault> {
        match &self.parts[..] {
            [part] => self.evaluate(part, scope),
            _ => Held::new(&self.string(scope)?.into(), scope.budget()),
        }
    }

    /// A value that is no string is put in as JSON.
    pub(crate) fn string(&self, scope: &Scope<'_>) -> Result<String, Fault> {
        let (mut string, budget) = (String::new(), scope.budget());
        let mut push = |text: &str| {
            budget.charge(1 + text.len() / 64)?;
            budget.allocate(text.len()).map(|()| string.push_str(text))
        };
        for part in &self.parts {
            if let Part::Literal(text) = part {
                push(text)?;
                continue;
            }
            let value = self.evaluate(part, scope)?;
            match value.root().as_str() {
                Some(text) => push(text)?,
                None => push(&Val::from(value.root()).json_text(budget)?)?,
            }
        }
        Ok(string)
    }
}
