//! Takes fields and items out of values.

use super::{Evaluator, Scope};
use crate::plan::{Key, Node, Path, Step};
use crate::runtime::{Context, Fault, GoNative, Outcome, Shown, Val, exact_int};

/// A step's key, and what it found.
type Found<'a> = Result<(Val<'a>, Option<Val<'a>>), Fault<'a>>;

impl<'a> Evaluator<'_, 'a> {
    #[inline(never)]
    pub(super) fn path(&mut self, path: &'a Path, scope: &Scope<'_, 'a>) -> Outcome<'a> {
        let mut rest = &path.steps[..];
        let mut value = match (&path.start, rest) {
            (Node::Local(distance), _) => scope.get(*distance),
            (Node::Slot(slot), _) => self.activation.slot(*slot),
            (_, [Step { key: Key::Lazy(lazy), optional: false }, later @ ..]) => {
                rest = later;
                match self.activation.lazy(lazy) {
                    Ok(result) => result,
                    failure => return self.settle(path.cost + 1, failure),
                }
            }
            (other, _) => match self.dispatch(other, scope) {
                Ok(start) => start,
                failure => return self.settle(path.cost, failure),
            },
        };
        // Most paths go on with a few plain fields, or a test for the last of them.
        let mut found = true;
        if let Val::InputMap(mut holder) = value {
            while let [Step { key: Key::Field(name), optional: false }, later @ ..] = rest {
                match holder.find(name) {
                    Some(field) => holder = field,
                    None if path.tests_presence && later.is_empty() && holder.is_map() => {
                        found = false;
                    }
                    None => break,
                }
                rest = later;
            }
            if rest.is_empty() {
                self.pay(path.cost + path.steps.len() as u64)?;
                return Ok(if path.tests_presence { Val::from(found) } else { holder.into() });
            }
            value = holder.into();
        }
        let taken = path.steps.len() - rest.len();
        if rest.is_empty() {
            self.pay(path.cost + taken as u64)?;
            return Ok(if path.tests_presence { Val::from(true) } else { value });
        }
        let outcome = self.walk(value, path, taken, scope);
        self.settle(path.cost + taken as u64, outcome)
    }

    /// Follows the path from `value`, which its first steps have `taken`.
    #[inline(never)]
    fn walk(
        &mut self,
        mut value: Val<'a>,
        path: &'a Path,
        taken: usize,
        scope: &Scope<'_, 'a>,
    ) -> Outcome<'a> {
        let (mut optional, mut found) = (false, true);
        for (position, step) in path.steps.iter().enumerate().skip(taken) {
            // cel-go unwraps an optional only at the start of a path.
            if let Val::Optional(inner) = value
                && (position == 0 || self.context.plain)
            {
                (value, optional, found) = (inner.copied().unwrap_or(value), true, inner.is_some());
            }
            if !found {
                break;
            }
            optional |= step.optional;
            let tested = path.tests_presence && position + 1 == path.steps.len();
            let outcome = self.step(value, &step.key, scope);
            let counts = tested || !optional || matches!(outcome, Ok((_, Some(_))));
            match self.settle(counts.into(), outcome)? {
                (_, Some(next)) => value = next,
                (key, None) => match absent(&self.context, value, key, tested || optional)? {
                    Some(default) => value = default,
                    None => {
                        found = false;
                        break;
                    }
                },
            }
        }
        if path.tests_presence && !(optional && path.leaks_optional && !self.context.plain) {
            Ok(Val::from(found))
        } else if optional {
            self.context.optional(found.then_some(value))
        } else {
            Ok(value)
        }
    }

    #[inline]
    fn step(&mut self, holder: Val<'a>, key: &'a Key, scope: &Scope<'_, 'a>) -> Found<'a> {
        match (key, holder) {
            (Key::Field(name), Val::InputMap(map)) => {
                Ok((Val::Text(name), map.find(name).map(Val::from)))
            }
            (Key::Field(name), _) => lookup(&self.context, holder, Val::Text(name)),
            (Key::Computed(key), _) => {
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
        return Err(context.error(format_args!("invalid qualifier type: {}", GoNative(key))));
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
    match fields.and_then(|fields| fields.get(key)) {
        Some(Val::Hidden(_)) => Ok((key, None)),
        Some(Val::Unreadable(why)) => Err(Fault::Error(why)),
        found => Ok((key, found)),
    }
}

/// What stands for a key that `holder` lacks. Nothing does, if the step `may_miss`.
fn absent<'a>(
    context: &Context<'a>,
    holder: Val<'a>,
    key: Val<'a>,
    may_miss: bool,
) -> Result<Option<Val<'a>>, Fault<'a>> {
    let what = match holder {
        // The specification does not let a scalar be asked for a field at all.
        _ if may_miss && !context.plain => return Ok(None),
        Val::Object(_)
        | Val::List(_)
        | Val::InputList(_)
        | Val::Unordered(_)
        | Val::Map(_)
        | Val::InputMap(_)
            if may_miss =>
        {
            return Ok(None);
        }
        Val::Object(object) => {
            let is_text = object.name == "JSONPatch" && key.as_text() != Some("value");
            return Ok(Some(if is_text { Val::Text("") } else { Val::Null }));
        }
        Val::List(_) | Val::InputList(_) | Val::Unordered(_) => "index out of bounds",
        _ => "no such key",
    };
    Err(context.error(format_args!("{what}: {}", Shown(key))))
}
