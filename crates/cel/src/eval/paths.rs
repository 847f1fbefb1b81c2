//! Takes fields and items out of values.

use super::{Evaluator, Scope};
use crate::plan::{Key, Path};
use crate::runtime::{Context, Fault, GoType, Outcome, Shown, Val, exact_int};

/// A step's key, and what it found.
type Found<'a> = Result<(Val<'a>, Option<Val<'a>>), Fault<'a>>;

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn path(&mut self, path: &'a Path, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let outcome = match self.eval(&path.start, scope) {
            Ok(start) => self.walk(start, path, scope),
            failure => failure,
        };
        self.settle(path.cost, outcome)
    }

    fn walk(&mut self, mut value: Val<'a>, path: &'a Path, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let absent = if path.tests_presence { Val::Bool(false) } else { Val::Optional(None) };
        let mut optional = false;
        for (position, step) in path.steps.iter().enumerate() {
            if let Val::Optional(inner) = value {
                let Some(inner) = inner else { return Ok(absent) };
                (value, optional) = (*inner, true);
            }
            optional |= step.optional;
            let tested = path.tests_presence && position + 1 == path.steps.len();
            let found = self.step(value, &step.key, scope);
            let cost = if let Key::Computed { cost, .. } = step.key { cost } else { 1 };
            let counts = tested || !optional || matches!(found, Ok((_, Some(_))));
            value = match self.settle(if counts { cost } else { 0 }, found)? {
                (_, Some(_)) if tested => return Ok(Val::Bool(true)),
                (_, Some(next)) => next,
                (_, None) if tested || optional => return Ok(absent),
                (key, None) => return Err(missing(&self.context, value, key)),
            };
        }
        if optional { self.context.some(value) } else { Ok(value) }
    }

    #[inline]
    fn step(&mut self, holder: Val<'a>, key: &'a Key, scope: &Scope<'_, 'a>) -> Found<'a> {
        match (key, holder) {
            (Key::Field(name), Val::InputMap(map)) => {
                Ok((Val::Text(name), map.find(name).map(Val::from)))
            }
            (Key::Field(name), _) => lookup(&self.context, holder, Val::Text(name)),
            (Key::Computed { key, .. }, _) => {
                self.eval(key, scope).and_then(|key| lookup(&self.context, holder, key))
            }
            (Key::Lazy(lazy), _) => {
                self.activation.lazy(lazy).map(|value| (Val::Null, Some(value)))
            }
        }
    }
}

fn lookup<'a>(context: &Context<'a>, holder: Val<'a>, key: Val<'a>) -> Found<'a> {
    if !matches!(key, Val::Text(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Bool(_)) {
        return Err(context.error(format_args!("invalid qualifier type: {}", GoType(key))));
    }
    context.budget.charge(key.steps())?;
    if let Some(list) = holder.as_list() {
        let index = match key {
            Val::Text(_) | Val::Bool(_) => {
                let name = key.type_name();
                return Err(context.error(format_args!("unsupported index type '{name}' in list")));
            }
            _ => exact_int(key).ok_or_else(|| {
                context.error(format_args!("unsupported index value {} in list", Shown(key)))
            })?,
        };
        return Ok((key, usize::try_from(index).ok().and_then(|index| list.get(index))));
    }
    let fields =
        if let Val::Object(object) = holder { Some(object.fields) } else { holder.as_map() };
    Ok((key, fields.and_then(|fields| fields.get(key))))
}

#[cold]
fn missing<'a>(context: &Context<'a>, holder: Val<'a>, key: Val<'a>) -> Fault<'a> {
    let what = if holder.as_list().is_some() { "index out of bounds" } else { "no such key" };
    context.error(format_args!("{what}: {}", Shown(key)))
}
