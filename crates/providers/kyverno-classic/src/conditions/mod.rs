//! `preconditions`, and the `conditions` of a `deny` or an exception.

mod operator;
mod sets;

use portcullis_value::{Field, FieldPath};

use crate::fault::Fault;
use crate::reader::Reader;
use crate::scalars::joined;
use crate::schema::{ANY_AND_ALL, CONDITION};
use crate::variables::{Scope, Template, Text};
pub(crate) use operator::Operator;

#[derive(Debug)]
struct Condition {
    key: Template,
    operator: Operator,
    value: Template,
    message: Option<Box<Text>>,
}

/// The default always holds.
#[derive(Debug, Default)]
pub(crate) struct Conditions {
    any: Option<Box<[Condition]>>,
    all: Box<[Condition]>,
    is_bare_list: bool,
}

/// The conditions that held, if the whole does.
pub(crate) struct Met<'c> {
    conditions: &'c Conditions,
    of_any: Option<&'c Condition>,
}

impl Condition {
    fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        reader.check(field, &CONDITION);
        let [key, name, value, message] =
            ["key", "operator", "value", "message"].map(|it| field.get(it));
        let Some(operator) = Operator::parse(name.text()) else {
            let some = "an operator such as Equals, AnyIn, AllNotIn or GreaterThan";
            reader.findings.refuse_choice(&name, some);
            return None;
        };
        reader.uses.deletion |= operator.is_positive()
            && key.text().contains("request.operation")
            && (*value).items().chain([*value]).any(|word| word.text() == "DELETE");
        Some(Self {
            key: Template::read(&key, reader),
            operator,
            value: Template::read(&value, reader),
            message: (!message.is_blank()).then(|| Box::new(Text::read(&message, reader))),
        })
    }

    fn holds(&self, scope: &Scope<'_>) -> Result<bool, Fault> {
        let during = |part| {
            move |fault: Fault| {
                fault.during(format_args!("failed to substitute variables in condition {part}"))
            }
        };
        let key = self.key.value(scope).map_err(during("key"))?;
        let value = self.value.value(scope).map_err(during("value"))?;
        Ok(self.operator.holds(key.root(), value.root(), scope.budget())?)
    }
}

impl Conditions {
    pub(crate) fn read(field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        if !field.is_list() {
            reader.check(field, &ANY_AND_ALL);
        }
        let mut list =
            |list: &Field<'_>| list.items().filter_map(|it| Condition::read(&it, reader)).collect();
        if field.is_list() {
            return Self { any: None, all: list(field), is_bare_list: true };
        }
        let any = field.get("any");
        Self {
            any: any.is_list().then(|| list(&any)),
            all: list(&field.get("all")),
            is_bare_list: false,
        }
    }

    /// In an exception, an empty `any` holds.
    pub(crate) fn without_empty_any(self) -> Self {
        Self { any: self.any.filter(|any| !any.is_empty()), ..self }
    }

    /// `None` unless they hold.
    pub(crate) fn test(&self, scope: &Scope<'_>) -> Result<Option<Met<'_>>, Fault> {
        let mut of_any = None;
        for condition in self.any.iter().flatten() {
            if condition.holds(scope)? {
                of_any = Some(condition);
                break;
            }
        }
        // An error among these counts even so.
        for condition in &self.all {
            if !condition.holds(scope)? {
                return Ok(None);
            }
        }
        Ok((self.any.is_none() || of_any.is_some()).then_some(Met { conditions: self, of_any }))
    }

    /// The messages of those that keep the whole from holding.
    pub(crate) fn why_not(&self, scope: &Scope<'_>) -> Result<String, Fault> {
        let mut unmet = Vec::from_iter(self.any.iter().flatten());
        for condition in self.any.iter().flatten() {
            if condition.holds(scope)? {
                unmet.clear();
                break;
            }
        }
        for condition in &self.all {
            if !condition.holds(scope)? {
                unmet.push(condition);
                break;
            }
        }
        let messages = unmet.iter().filter_map(|it| it.message.as_ref()).map(|it| it.string(scope));
        Ok(joined(messages.collect::<Result<Vec<_>, _>>()?.iter().map(String::as_str), "; "))
    }

    /// [`test`](Self::test), for `preconditions`.
    pub(crate) fn are_met(&self, scope: &Scope<'_>) -> Result<bool, Fault> {
        let met =
            self.test(scope).map_err(|fault| fault.during("failed to evaluate preconditions"));
        Ok(met?.is_some())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.any.is_none() && self.all.is_empty()
    }
}

impl Met<'_> {
    fn conditions(&self) -> impl DoubleEndedIterator<Item = &Condition> {
        self.of_any.into_iter().chain(&self.conditions.all)
    }

    /// Their messages, each through `render`.
    pub(crate) fn message<E>(
        &self,
        render: impl Fn(&Text) -> Result<String, E>,
    ) -> Result<String, E> {
        let messages = self.conditions().filter_map(|it| it.message.as_deref()).map(render);
        let messages = messages.collect::<Result<Vec<_>, _>>()?;
        let separator = if self.conditions.is_bare_list { ";" } else { "; " };
        Ok(joined(messages.iter().map(String::as_str), separator))
    }

    /// The field of the object that the last of them is about, if one is about a field.
    pub(crate) fn field(&self, scope: &Scope<'_>) -> Option<FieldPath> {
        let sides = self.conditions().flat_map(|it| [&it.value, &it.key]);
        sides.rev().find_map(|side| side.field(scope))
    }
}
