//! One signature of a function, and the arguments it is called with.

use std::fmt;
use std::sync::Arc;

use super::cost::{CostRule, unit};
use super::{Library, Regex};
use crate::Type;
use crate::runtime::{Context, List, Outcome, Val};

/// How signatures spell their type parameters.
pub(crate) const TYPE_PARAMETERS: [&str; 2] = ["A", "B"];
const MAX_ARGUMENTS: usize = 4;

pub(super) type Run = for<'a> fn(&Context<'a>, &Args<'a>) -> Outcome<'a>;

#[derive(Debug)]
pub(crate) struct Overload {
    pub(crate) name: &'static str,
    /// Whether the first parameter is written as a receiver.
    pub(crate) method: bool,
    pub(crate) params: Vec<Type>,
    pub(crate) result: Type,
    pub(crate) generic: bool,
    /// The cost when the checker has settled on this overload.
    pub(crate) resolved_cost: CostRule,
    /// The cost when the choice is left to run time.
    pub(crate) dynamic_cost: CostRule,
    pub(super) run: Run,
    /// Whether the arguments' run-time types are held against the signature.
    pub(crate) guarded: bool,
    /// Whether the host runs it, in place of `run`.
    pub(crate) is_hosted: bool,
}

impl Library {
    /// Declares `name` with a signature such as `string.(int, list<A>) -> A`, where a type before
    /// the dot is the receiver's.
    pub(super) fn add(&mut self, name: &'static str, signature: &str, run: Run) -> &mut Overload {
        let (receiver, rest) = signature.split_once('(').unwrap_or_default();
        let (params, result) = rest.split_once(") -> ").unwrap_or_default();
        let receiver = receiver.strip_suffix('.');
        let params = receiver.into_iter().chain(params.split_terminator(", "));
        let mut words = signature.split(|c: char| !c.is_alphanumeric());
        let overloads = self.0.entry(name).or_default();
        let index = overloads.len();
        overloads.push(Overload {
            name,
            method: receiver.is_some(),
            params: params.map(parse_type).collect(),
            result: parse_type(result),
            generic: words.any(|word| TYPE_PARAMETERS.contains(&word)),
            resolved_cost: unit,
            dynamic_cost: unit,
            run,
            guarded: true,
            is_hosted: false,
        });
        assert!(overloads[index].params.len() <= MAX_ARGUMENTS, "{name} has too many parameters");
        &mut overloads[index]
    }
}

fn parse_type(text: &str) -> Type {
    if let Some(parameter) = TYPE_PARAMETERS.iter().position(|name| *name == text) {
        return Type::Unknown(parameter);
    }
    let (name, inner) =
        text.strip_suffix('>').and_then(|open| open.split_once('<')).unwrap_or((text, ""));
    match name {
        "dyn" => Type::Dyn,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "list" => Type::list(parse_type(inner)),
        "optional" => Type::optional(parse_type(inner)),
        "type" => Type::Meta(Arc::new(parse_type(inner))),
        "map" => {
            let (key, value) = inner.split_once(',').unwrap_or_default();
            Type::map(parse_type(key), parse_type(value))
        }
        // Libraries are statics, so this happens once.
        _ if name.contains('.') => Type::Opaque(name.to_owned().leak()),
        _ => {
            use super::*;
            let checks = [AUTHORIZER, PATH_CHECK, GROUP_CHECK, RESOURCE_CHECK, DECISION];
            let mut all = [QUANTITY, URL, IP, CIDR, SEMVER, FORMAT].into_iter().chain(checks);
            Type::Opaque(all.find(|full| full.rsplit('.').next() == Some(name)).unwrap_or_default())
        }
    }
}

impl Overload {
    /// A cost that Kubernetes sets by the function's name.
    pub(super) fn cost(&mut self, rule: CostRule) -> &mut Self {
        self.dynamic_cost = rule;
        self.cost_if_resolved(rule)
    }

    /// A cost that cel-go sets for one overload. Where `dyn` leaves the choice open, it charges 1.
    pub(super) fn cost_if_resolved(&mut self, rule: CostRule) -> &mut Self {
        self.resolved_cost = rule;
        self
    }

    /// The function looks at the types of its arguments itself, and words its own error.
    pub(super) fn unguarded(&mut self) -> &mut Self {
        self.guarded = false;
        self
    }

    pub(super) fn accepts(&self, args: &Args<'_>) -> bool {
        !self.guarded || self.params.iter().zip(args.all()).all(|(param, arg)| fits(param, *arg))
    }
}

/// As in cel-go, a list is judged by its first item.
fn fits(param: &Type, arg: Val<'_>) -> bool {
    match (param, arg) {
        (Type::Dyn | Type::Unknown(_), _)
        | (Type::Bool, Val::Bool(_))
        | (Type::Int, Val::Int(_))
        | (Type::Uint, Val::Uint(_))
        | (Type::Double, Val::Double(_))
        | (Type::String, Val::Text(_))
        | (Type::Bytes, Val::Bytes(_))
        | (Type::Duration, Val::Duration(_))
        | (Type::Timestamp, Val::Timestamp(_))
        | (Type::Optional(_), Val::Optional(_)) => true,
        (Type::List(item), _) => {
            arg.as_list().is_some_and(|list| list.get(0).is_none_or(|first| fits(item, first)))
        }
        (Type::Map(..), _) => arg.as_map().is_some(),
        (Type::Opaque(name), _) => arg.type_name() == *name,
        _ => false,
    }
}

impl fmt::Display for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut params = self.params.iter().map(Type::to_string);
        if self.method {
            write!(f, "{}.", params.next().unwrap_or_default())?;
        }
        write!(f, "{}({})", self.name, params.collect::<Vec<_>>().join(", "))
    }
}

/// A call's arguments, the receiver first. The signature has settled their types, so reading one
/// cannot fail.
pub(crate) struct Args<'a> {
    values: [Val<'a>; MAX_ARGUMENTS],
    count: usize,
    pub(super) regex: Option<&'a Regex>,
}

impl<'a> Args<'a> {
    pub(crate) fn new(regex: Option<&'a Regex>) -> Self {
        Self { values: [Val::Null; MAX_ARGUMENTS], count: 0, regex }
    }

    pub(crate) fn push(&mut self, value: Val<'a>) {
        if let Some(place) = self.values.get_mut(self.count) {
            *place = value;
            self.count += 1;
        }
    }

    /// The budget's steps for reading the strings among them once.
    pub(crate) fn steps(&self) -> usize {
        self.all().iter().map(|value| value.steps()).sum()
    }

    pub(super) fn all(&self) -> &[Val<'a>] {
        &self.values[..self.count]
    }

    pub(crate) fn get(&self, position: usize) -> Val<'a> {
        self.values.get(position).copied().unwrap_or(Val::Null)
    }

    pub(super) fn text(&self, position: usize) -> &'a str {
        self.get(position).as_text().unwrap_or_default()
    }

    /// `None` if the overload has no such parameter.
    pub(super) fn int(&self, position: usize) -> Option<i64> {
        if let Val::Int(number) = self.get(position) { Some(number) } else { None }
    }

    pub(super) fn list(&self, position: usize) -> List<'a> {
        self.get(position).as_list().unwrap_or(List::Built(&[]))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_signature_is_well_formed() {
        for overload in crate::library::KUBERNETES.0.values().flatten() {
            assert!(!format!("{overload:?}").contains(r#"Opaque("")"#), "{overload:?}");
        }
    }
}
