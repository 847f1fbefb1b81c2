//! The operators of conditions. The type of the key decides how the value is read.

use std::cmp::Ordering;

use portcullis_go::semver;
use portcullis_kyverno_common::wildcard;
use portcullis_value::{Budget, Exhausted, Value, View};

use super::sets::{Membership, Quantifier};
use crate::scalars::{charge_text, duration, float, number, quantity};

const NANOSECONDS: f64 = 1e9;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operator {
    Equals,
    NotEquals,
    In(Membership),
    Compare(fn(Ordering) -> bool),
    CompareDurations(fn(Ordering) -> bool),
}

impl Operator {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let order = |name| -> Option<fn(Ordering) -> bool> {
            match name {
                "GreaterThan" => Some(Ordering::is_gt),
                "GreaterThanOrEquals" => Some(Ordering::is_ge),
                "LessThan" => Some(Ordering::is_lt),
                "LessThanOrEquals" => Some(Ordering::is_le),
                _ => None,
            }
        };
        let membership = |quantifier, is_in| Self::In(Membership { quantifier, is_in });
        Some(match name.to_ascii_lowercase().as_str() {
            "equal" | "equals" => Self::Equals,
            "notequal" | "notequals" => Self::NotEquals,
            "in" => membership(Quantifier::Unstated, true),
            "notin" => membership(Quantifier::Unstated, false),
            "anyin" => membership(Quantifier::Any, true),
            "anynotin" => membership(Quantifier::Any, false),
            "allin" => membership(Quantifier::All, true),
            "allnotin" => membership(Quantifier::All, false),
            _ => match name.strip_prefix("Duration") {
                Some(rest) => Self::CompareDurations(order(rest)?),
                None => Self::Compare(order(name)?),
            },
        })
    }

    /// Whether it asks for the key to be what the value says.
    pub(crate) fn is_positive(self) -> bool {
        matches!(self, Self::Equals | Self::In(Membership { is_in: true, .. }))
    }

    pub(crate) fn holds(
        self,
        key: Value<'_>,
        value: Value<'_>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        charge_text(key.text(), budget)?;
        charge_text(value.text(), budget)?;
        Ok(match self {
            _ if key.is_null() => false,
            Self::Equals => equals(key, value, budget)?,
            Self::NotEquals => !equals(key, value, budget)?,
            Self::In(membership) => membership.holds(key, value, budget)?,
            Self::Compare(is_wanted) => order(key, value).is_some_and(is_wanted),
            Self::CompareDurations(is_wanted) => {
                let read =
                    |it: Value<'_>| it.as_str().map_or_else(|| seconds(it), written_duration);
                read(key)
                    .zip(read(value))
                    .and_then(|(a, b)| a.partial_cmp(&b))
                    .is_some_and(is_wanted)
            }
        })
    }
}

fn equals(key: Value<'_>, value: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
    Ok(match (key.view(), value.view()) {
        (View::Text(_), _) if let Some(order) = order_of_durations(key, value) => order.is_eq(),
        (View::Text(key), View::Text(value)) => match quantity(key) {
            Some(key) => quantity(value) == Some(key),
            None => wildcard::matches(value, key, budget)?,
        },
        (View::Int(key), View::Text(value)) if let Ok(value) = value.parse::<i64>() => key == value,
        (View::Int(_) | View::Float(_), View::Text(value)) => float(value) == number(key),
        _ => is_same(key, value, budget)?,
    })
}

/// Deep equality, in which 1 is 1.0.
fn is_same(left: Value<'_>, right: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
    charge_text(left.text(), budget)?;
    match (left.view(), right.view()) {
        (View::Int(_), View::Float(_)) | (View::Float(_), View::Int(_)) => {
            return Ok(number(left) == number(right));
        }
        (one, other) if one != other => return Ok(false),
        _ => {}
    }
    budget.charge(left.entries().len())?;
    if left.items().len() != right.items().len()
        || !left.entries().map(|(key, _)| key).eq(right.entries().map(|(key, _)| key))
    {
        return Ok(false);
    }
    let fields = left.entries().zip(right.entries()).map(|(one, other)| (one.1, other.1));
    for (one, other) in left.items().zip(right.items()).chain(fields) {
        if !is_same(one, other, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn written_duration(text: &str) -> Option<f64> {
    duration(text).map(|nanoseconds| nanoseconds as f64)
}

/// A number beside a duration counts whole seconds.
fn seconds(value: Value<'_>) -> Option<f64> {
    number(value).map(|seconds| seconds.trunc() * NANOSECONDS)
}

/// `None` unless one is written as a duration, and the other is a duration or a number.
fn order_of_durations(key: Value<'_>, value: Value<'_>) -> Option<Ordering> {
    let written =
        |it: Value<'_>| it.as_str().filter(|text| *text != "0").and_then(written_duration);
    let (left, right) = (written(key), written(value));
    left.or(right)?;
    left.or_else(|| seconds(key))?.partial_cmp(&right.or_else(|| seconds(value))?)
}

fn order(key: Value<'_>, value: Value<'_>) -> Option<Ordering> {
    let quantities = || Some(quantity(key.as_str()?)?.cmp(&quantity(value.as_str()?)?));
    let as_number = |it: Value<'_>| it.as_str().map_or_else(|| number(it), float);
    order_of_durations(key, value).or_else(quantities).or_else(|| match as_number(key) {
        Some(number) => match value.as_str().filter(|text| *text != "0").and_then(written_duration)
        {
            Some(duration) => (number.trunc() * NANOSECONDS).partial_cmp(&duration),
            None => number.partial_cmp(&as_number(value)?),
        },
        None => {
            Some(semver::parse(key.as_str()?).ok()?.compare(&semver::parse(value.as_str()?).ok()?))
        }
    })
}
