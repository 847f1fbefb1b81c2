//! What cel-go, as Kubernetes sets it up, charges for a call.
//!
//! It multiplies in floating point and rounds up, so 30 characters at 0.1 each cost 4. So do we.

use super::Args;
use crate::runtime::{Context, List, Val, descend};

/// From the arguments and the result. One that failed is `null` here.
pub(crate) type CostRule = for<'a> fn(&Context<'a>, &Args<'a>, Val<'a>) -> u64;

const PER_CHARACTER: f64 = 0.1;
const PER_PATTERN_CHARACTER: f64 = 0.25;
/// The call, and the making of a list.
pub(super) const NEW_LIST: u64 = 11;

#[expect(clippy::cast_possible_truncation, reason = "costs are whole, and saturate")]
pub(super) fn whole(cost: f64) -> u64 {
    cost as u64
}

/// The size of a value in cel-go's sums.
pub(super) fn size(mut value: Val<'_>) -> u64 {
    while let Val::Optional(Some(inner)) = value {
        value = *inner;
    }
    match value {
        Val::Ip(address) => {
            if address.is_ipv4() {
                4
            } else {
                16
            }
        }
        Val::Cidr(cidr) => cidr.bits.div_ceil(8).into(),
        _ => value.size().unwrap_or(1) as u64,
    }
}

pub(crate) fn scan(characters: u64) -> u64 {
    match characters {
        0 => 0,
        1..=10 => 1,
        _ => whole((characters as f64 * PER_CHARACTER).ceil()),
    }
}

pub(crate) fn search(characters: u64, pattern: u64) -> u64 {
    scan(characters + 1).saturating_mul(whole((pattern as f64 * PER_PATTERN_CHARACTER).ceil()))
}

#[inline]
pub(crate) fn comparison_cost(left: Val<'_>, right: Val<'_>) -> u64 {
    // Counts no more of a long string than the other side can match.
    let within = |value: Val<'_>, most: u64| match (value, usize::try_from(most)) {
        (Val::Text(text), Ok(most)) if text.len() / 4 >= most => most as u64,
        _ => size(value).min(most),
    };
    match (left, right) {
        (Val::Text(a), Val::Text(b)) if a.len().min(b.len()) <= 10 => {
            scan(a.len().min(b.len()) as u64)
        }
        _ if left.steps() <= right.steps() => scan(within(right, size(left))),
        _ => scan(within(left, size(right))),
    }
}

/// Comparing each item with each other.
pub(crate) fn pairwise_cost(list: List<'_>) -> u64 {
    let is_text = matches!(list.get(0), Some(Val::Text(_) | Val::Bytes(_)));
    let each = 2.0 + if is_text { PER_CHARACTER } else { 0.0 };
    whole((list.len() as f64).powi(2) * each).saturating_add(NEW_LIST)
}

pub(crate) fn no_cost<'a>(_: &Context<'a>, _: &Args<'a>, _: Val<'a>) -> u64 {
    0
}

pub(super) fn unit<'a>(_: &Context<'a>, _: &Args<'a>, _: Val<'a>) -> u64 {
    1
}

pub(super) fn one_pass<'a>(_: &Context<'a>, args: &Args<'a>, _: Val<'a>) -> u64 {
    scan(size(args.get(0)))
}

pub(super) fn two_passes<'a>(_: &Context<'a>, args: &Args<'a>, _: Val<'a>) -> u64 {
    scan(2 * size(args.get(0)))
}

/// Visiting all of the first argument.
pub(super) fn traversal<'a>(context: &Context<'a>, args: &Args<'a>, _: Val<'a>) -> u64 {
    // A spent budget stays spent, so giving up here still ends the evaluation.
    visit(context, args.get(0), 0).unwrap_or(0)
}

fn visit<'a>(context: &Context<'a>, value: Val<'a>, depth: usize) -> Option<u64> {
    let depth = descend(context.budget, depth).ok()?;
    let mut total = 0;
    if let Some(list) = value.as_list() {
        for item in list.iter() {
            total += visit(context, item, depth)?;
        }
    } else if let Some(map) = value.as_map() {
        for (key, value) in map.iter() {
            total += visit(context, key, depth)? + visit(context, value, depth)?;
        }
    } else {
        total = match value {
            Val::Text(text) => whole(text.len() as f64 * PER_CHARACTER),
            Val::Bytes(bytes) => whole(bytes.len() as f64 * PER_CHARACTER),
            _ => 1,
        };
    }
    Some(total)
}
