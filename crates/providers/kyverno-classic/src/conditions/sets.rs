//! `AnyIn`, `AllNotIn` and their like.

use std::borrow::Cow;

use portcullis_kyverno_common::wildcard;
use portcullis_value::{Budget, Document, Exhausted, Value, View};

use crate::pattern::Term;
use crate::scalars::{charge_text, printed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantifier {
    Any,
    All,
    /// The older `In` and `NotIn`.
    Unstated,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Membership {
    pub(super) quantifier: Quantifier,
    pub(super) is_in: bool,
}

/// What a condition's value stands for.
enum Set<'v> {
    /// Wildcards count on both sides.
    Patterns(Vec<Cow<'v, str>>),
    Exactly(Vec<Cow<'v, str>>),
    Range(Term),
}

impl Set<'_> {
    fn contains(&self, key: &str, budget: &Budget) -> Result<bool, Exhausted> {
        let (Self::Patterns(members) | Self::Exactly(members)) = self else {
            let Self::Range(range) = self else { return Ok(false) };
            return range.holds(Some(key), Some(key), budget);
        };
        let (is_exact, fits) = (matches!(self, Self::Exactly(_)), wildcard::matches);
        for member in members {
            budget.charge(1 + member.len().min(key.len()) / 64)?;
            if member == key
                || (!is_exact && (fits(member, key, budget)? || fits(key, member, budget)?))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn members<'v>(list: Value<'v>, budget: &Budget) -> Result<Vec<Cow<'v, str>>, Exhausted> {
    let member = |item| {
        let text = printed(item);
        charge_text(&text, budget).map(|()| text)
    };
    list.items().map(member).collect()
}

impl Membership {
    pub(super) fn holds(
        self,
        key: Value<'_>,
        value: Value<'_>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        match key.view() {
            View::Map => Ok(false),
            View::List => self.holds_for_list(key, value, budget),
            _ => {
                let key = printed(key);
                let set = match value.view() {
                    View::List => Some(Set::Patterns(members(value, budget)?)),
                    View::Text(text) if wildcard::matches(text, &key, budget)? => {
                        return Ok(self.is_in);
                    }
                    View::Text(text) => self.set_in(text, Set::Exactly),
                    _ => None,
                };
                set.map_or(Ok(false), |set| Ok(set.contains(&key, budget)? == self.is_in))
            }
        }
    }

    fn holds_for_list(
        self,
        keys: Value<'_>,
        value: Value<'_>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let (keys, is_older) = (members(keys, budget)?, self.quantifier == Quantifier::Unstated);
        let of_members = if is_older { Set::Exactly } else { Set::Patterns };
        let set = match value.view() {
            View::List if is_older && value.items().any(|item| item.as_str().is_none()) => None,
            View::List => Some(of_members(members(value, budget)?)),
            View::Text(text) if keys == [text] => return Ok(self.is_in || is_older),
            // What is no amount is neither inside a range nor outside.
            View::Text(text)
                if (self.quantifier, self.is_in) == (Quantifier::Any, false)
                    && let Some(outside @ Term::Either(_)) =
                        Term::range(&text.replacen('-', "!-", 1)) =>
            {
                return Self { is_in: true, ..self }.holds_for_each(
                    &keys,
                    &Set::Range(outside),
                    budget,
                );
            }
            View::Text(text) => self.set_in(text, of_members),
            View::Map | View::Null => None,
            _ => (self.quantifier == Quantifier::Any).then(|| of_members(vec![printed(value)])),
        };
        set.map_or(Ok(false), |set| self.holds_for_each(&keys, &set, budget))
    }

    fn holds_for_each(
        self,
        keys: &[Cow<'_, str>],
        set: &Set<'_>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let is_for_all = self.quantifier == Quantifier::All
            || (self.quantifier == Quantifier::Unstated && self.is_in);
        for key in keys {
            if (set.contains(key, budget)? == self.is_in) != is_for_all {
                return Ok(!is_for_all);
            }
        }
        Ok(is_for_all)
    }

    /// A string is a range, a list of strings in JSON, or one member. Other JSON makes any condition false.
    fn set_in<'v>(self, text: &'v str, of: fn(Vec<Cow<'v, str>>) -> Set<'v>) -> Option<Set<'v>> {
        let is_older = self.quantifier == Quantifier::Unstated;
        if let Some(range @ Term::Both(_)) = Term::range(text).filter(|_| !is_older) {
            return Some(Set::Range(range));
        }
        let Ok(json) = Document::from_json(text.as_bytes()) else {
            return (!is_older).then(|| of(vec![text.into()]));
        };
        let list = Some(json.root()).filter(|list| list.is_list() || list.is_null())?;
        let member = |item: Value<'_>| {
            (item.is_null() || item.as_str().is_some()).then(|| item.text().to_owned().into())
        };
        list.items().map(member).collect::<Option<_>>().map(of)
    }
}
