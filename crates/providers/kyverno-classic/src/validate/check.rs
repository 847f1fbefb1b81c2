//! `pattern`, `anyPattern`, `deny`, and `foreach` over those.

use portcullis_admission::Abort;
use portcullis_value::{Field, FieldPath, Value, View};

use super::Verdict;
use crate::conditions::Conditions;
use crate::fault::Fault;
use crate::guard::Loop;
use crate::pattern::{Mismatch, Pattern};
use crate::reader::Reader;
use crate::scalars::joined;
use crate::schema::VALIDATION_LOOP;
use crate::variables::{Scope, Template, Text};

const NOT_FOR_IT: &str = "an anchor of its pattern does not hold";

pub(super) enum Check {
    Pattern(Box<[Source]>),
    AnyPattern(Box<[Source]>),
    Deny(Conditions),
    Each(Box<[Each]>),
}

/// With its `elementScope`.
type Each = Loop<(Check, Option<bool>)>;

/// A pattern, which only variables keep from being compiled at once.
pub(super) enum Source {
    Fixed(Pattern),
    Variable(Template),
}

pub(super) struct Wording<'w> {
    pub(super) rule: &'w str,
    pub(super) message: Option<&'w Text>,
}

impl Source {
    fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        Pattern::check(field, reader.findings);
        let template = Template::read(field, reader);
        match template.fixed() {
            Some(pattern) => Self::Fixed(Pattern::compile(pattern)),
            None => Self::Variable(template),
        }
    }

    fn mismatch(&self, subject: Value<'_>, scope: &Scope<'_>) -> Result<Option<Mismatch>, Fault> {
        let budget = scope.budget();
        Ok(match self {
            Self::Fixed(pattern) => pattern.mismatch(subject, budget)?,
            Self::Variable(template) => {
                let pattern = template
                    .value(scope)
                    .map_err(|it| it.during("variable substitution failed"))?;
                let size = pattern.root().json_size();
                // A text can be all alternatives, each of which is far larger than its character.
                budget.afford(size.saturating_mul(32))?;
                budget.charge(size / 16)?;
                Pattern::compile(pattern.root()).mismatch(subject, budget)?
            }
        })
    }
}

impl Check {
    /// `key` is the one that `holder` has.
    pub(super) fn read(holder: &Field<'_>, key: &'static str, reader: &mut Reader<'_>) -> Self {
        let field = holder.get(key);
        match key {
            "pattern" => Self::Pattern([Source::read(&field, reader)].into()),
            "anyPattern" => {
                Self::AnyPattern(field.items().map(|it| Source::read(&it, reader)).collect())
            }
            "deny" => Self::Deny(Conditions::read(&field.get("conditions"), reader)),
            _ => Self::Each(reader.each(&field, |item, reader| {
                reader.check(item, &VALIDATION_LOOP);
                let key = reader.one_of(item, &["pattern", "anyPattern", "deny", "foreach"])?;
                let is_scoped = item.get("elementScope").present().map(Value::is_true);
                Loop::read(item, Some((Self::read(item, key, reader), is_scoped)), reader)
            })),
        }
    }

    /// `subject` is what patterns are held against.
    pub(super) fn judge(
        &self,
        wording: &Wording<'_>,
        subject: Value<'_>,
        scope: &Scope<'_>,
    ) -> Result<Verdict, Fault> {
        let rule = wording.rule;
        let located = |field: FieldPath| Some(scope.path_to(subject)?.join(&field));
        match self {
            Self::Pattern(_) | Self::AnyPattern(_) if subject.is_null() => Ok(Verdict::Nothing),
            Self::Pattern(sources) | Self::AnyPattern(sources) => {
                let (mut failures, mut first_field) = (Vec::new(), None);
                for (index, source) in sources.iter().enumerate() {
                    failures.push(match (source.mismatch(subject, scope)?, self) {
                        (None, _) => return Ok(Verdict::Pass),
                        (Some(Mismatch::Skip), _) => continue,
                        (Some(Mismatch::Error(error)), Self::Pattern(_)) => {
                            let details = format!("rule {rule} execution error: {error}");
                            return Err(Fault::Error(wording.of_pattern(&details, scope)?));
                        }
                        (Some(Mismatch::Error(error)), _) => {
                            let error = scope.environment.lookups.screened(scope.context, error);
                            format!("rule {rule}[{index}] failed: {error}")
                        }
                        (Some(Mismatch::Fail { path, field }), _) => {
                            first_field.get_or_insert(field);
                            match self {
                                Self::Pattern(_) => format!("rule {rule} failed at path {path}"),
                                _ => format!("rule {rule}[{index}] failed at path {path}"),
                            }
                        }
                    });
                }
                if failures.is_empty() {
                    return Ok(Verdict::skip(NOT_FOR_IT));
                }
                let message = wording.of_pattern(&failures.join(" "), scope)?;
                Ok(Verdict::Fail { message, field: first_field.and_then(located) })
            }
            Self::Deny(conditions) => {
                let met = conditions
                    .test(scope)
                    .map_err(|it| it.during("failed to check deny conditions"))?;
                let Some(met) = met else { return Ok(Verdict::Pass) };
                let render = |text: &Text| wording_of(text, scope);
                let own = wording.message.map(render).transpose()?.unwrap_or_default();
                let message = match joined([own.as_str(), &met.message(render)?], "; ") {
                    empty if empty.is_empty() => format!("validation error: rule {rule} failed"),
                    message => message,
                };
                let field = met.field(scope).or_else(|| scope.path_to(scope.element()?));
                Ok(Verdict::Fail { message, field })
            }
            Self::Each(loops) => judge_each(loops, wording, subject, scope),
        }
    }
}

/// As it is written if a variable has no value: the violation stands all the same.
fn wording_of(text: &Text, scope: &Scope<'_>) -> Result<String, Abort> {
    match text.value(scope) {
        Ok(value) => Ok(match value.root().view() {
            View::Text(text) => text.into(),
            _ => "the produced message didn't resolve to a string, check your policy definition."
                .into(),
        }),
        Err(fault) => fault.recover().map(|_| text.written()),
    }
}

impl Wording<'_> {
    fn of_pattern(&self, details: &str, scope: &Scope<'_>) -> Result<String, Abort> {
        let Some(message) = self.message else { return Ok(format!("validation error: {details}")) };
        let message = wording_of(message, scope)?;
        Ok(format!(
            "validation error: {}. {details}",
            message.strip_suffix('.').unwrap_or(&message)
        ))
    }
}

/// The first element that fails ends it.
fn judge_each(
    loops: &[Each],
    wording: &Wording<'_>,
    subject: Value<'_>,
    scope: &Scope<'_>,
) -> Result<Verdict, Fault> {
    let (mut some_pass, mut list_fault) = (false, None);
    for each in loops {
        let elements = match each.elements(scope) {
            Ok(elements) => elements,
            Err(Fault::UnknownKey(_)) => continue,
            Err(fault) => {
                list_fault = Some(Fault::Error(fault.recover()?));
                continue;
            }
        };
        let (check, is_scoped) = &each.body;
        for (index, element) in &elements {
            let element = element.root();
            if *is_scoped == Some(true) && !element.is_map() {
                return Err(Fault::error(
                    "failed to process foreach: cannot use elementScope=true foreach rules for elements that are not maps",
                ));
            }
            let subject = if is_scoped.unwrap_or(element.is_map()) { element } else { subject };
            let verdict =
                scope.with_element(element, *index)?.with_entries(&each.guard.entries, |scope| {
                    match each.guard.preconditions.are_met(scope) {
                        Ok(true) => check.judge(wording, subject, scope),
                        Ok(false) => Ok(Verdict::Nothing),
                        // Policies count on this for elements that lack a field.
                        Err(fault) => Ok(fault.recover().map(|_| Verdict::Nothing)?),
                    }
                });
            match verdict.map_err(|fault| fault.during("validation failure"))? {
                Verdict::Pass => some_pass = true,
                Verdict::Fail { message, field } => {
                    return Ok(Verdict::Fail {
                        message: format!("validation failure: {message}"),
                        field,
                    });
                }
                Verdict::Skip(_) | Verdict::Nothing => {}
            }
        }
    }
    match list_fault {
        Some(fault) if !some_pass => Err(fault.during("failed to evaluate list")),
        _ => Ok(if some_pass { Verdict::Pass } else { Verdict::Nothing }),
    }
}
