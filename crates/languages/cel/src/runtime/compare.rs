//! Equality and order.

use std::cmp::Ordering;

use portcullis_value::is_same_text;

use super::{Context, Fault, List, Map, NO_OVERLOAD, Val, descend};

/// The `int` that a number of any type is equal to.
pub(crate) fn exact_int(number: Val<'_>) -> Option<i64> {
    const LIMIT: f64 = -(i64::MIN as f64);
    match number {
        Val::Int(number) => Some(number),
        Val::Uint(number) => number.try_into().ok(),
        #[expect(clippy::cast_possible_truncation, reason = "it is whole and in range")]
        Val::Double(number) if number.fract() == 0.0 && (-LIMIT..LIMIT).contains(&number) => {
            Some(number as i64)
        }
        _ => None,
    }
}

/// Numbers of different types compare by value, an integer being rounded to meet a double.
pub(crate) fn order(left: Val<'_>, right: Val<'_>) -> Result<Ordering, Fault<'static>> {
    let (left, right) = match (left, right) {
        (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => return Ok(a.cmp(&b)),
        (Val::Text(a), Val::Text(b)) => return Ok(a.cmp(b)),
        (Val::Uint(a), Val::Uint(b)) => return Ok(a.cmp(&b)),
        (Val::Int(a), Val::Uint(b)) => return Ok(i128::from(a).cmp(&b.into())),
        (Val::Uint(a), Val::Int(b)) => return Ok(i128::from(a).cmp(&b.into())),
        (Val::Bool(a), Val::Bool(b)) => return Ok(a.cmp(&b)),
        (Val::Bytes(a), Val::Bytes(b)) => return Ok(a.cmp(b)),
        (Val::Timestamp(a), Val::Timestamp(b)) => return Ok(a.nanos().cmp(&b.nanos())),
        (Val::Double(a), Val::Double(b)) => (a, b),
        (Val::Double(a), Val::Int(b)) => (a, b as f64),
        (Val::Double(a), Val::Uint(b)) => (a, b as f64),
        (Val::Int(a), Val::Double(b)) => (a as f64, b),
        (Val::Uint(a), Val::Double(b)) => (a as f64, b),
        (Val::Double(a), _) if a.is_nan() => (a, a),
        _ => return Err(NO_OVERLOAD),
    };
    left.partial_cmp(&right).ok_or(Fault::Error("NaN values cannot be ordered"))
}

#[inline]
pub(crate) fn equal<'a>(
    context: &Context<'a>,
    left: Val<'a>,
    right: Val<'a>,
) -> Result<bool, Fault<'a>> {
    match (left, right) {
        (Val::Text(a), Val::Text(b)) => {
            context.budget.charge(1 + left.steps().min(right.steps()))?;
            Ok(is_same_text(a, b))
        }
        _ => equal_at(context, left, right, 0),
    }
}

fn equal_at<'a>(
    context: &Context<'a>,
    left: Val<'a>,
    right: Val<'a>,
    depth: usize,
) -> Result<bool, Fault<'a>> {
    let depth = descend(context.budget, depth)?;
    if let (Val::Unordered(left), Some(right)) = (left, right.as_list()) {
        let is_equal = |left, right| equal_at(context, left, right, depth);
        return Ok(left.items.len() == right.len() && left.covers(context, right, is_equal)?);
    }
    if let (Some(left), Some(right)) = (left.as_list(), right.as_list()) {
        return equal_lists(context, left, right, depth);
    }
    match (left, right, left.as_map().zip(right.as_map())) {
        (_, _, Some((left, right))) => equal_maps(context, left, right, depth),
        (Val::Optional(Some(a)), Val::Optional(Some(b)), _) => equal_at(context, *a, *b, depth),
        (Val::Object(a), Val::Object(b), _) if a.name == b.name => {
            equal_maps(context, a.fields, b.fields, depth)
        }
        (Val::Hidden(a), Val::Hidden(b), _) => equal_at(context, a.into(), b.into(), depth),
        (Val::Unreadable(why), ..) => Err(Fault::Error(why)),
        _ => equal_leaves(context, left, right),
    }
}

fn equal_lists<'a>(
    context: &Context<'a>,
    left: List<'a>,
    right: List<'a>,
    depth: usize,
) -> Result<bool, Fault<'a>> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for (left, right) in left.iter().zip(right.iter()) {
        if !equal_at(context, left, right, depth)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equal_maps<'a>(
    context: &Context<'a>,
    left: Map<'a>,
    right: Map<'a>,
    depth: usize,
) -> Result<bool, Fault<'a>> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for (key, left) in left.iter() {
        context.budget.charge(key.steps())?;
        match right.get(key) {
            Some(right) if equal_at(context, left, right, depth)? => {}
            // Kubernetes compares such a field only if both have it.
            None if matches!(left, Val::Hidden(_)) => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn equal_leaves<'a>(
    context: &Context<'a>,
    left: Val<'a>,
    right: Val<'a>,
) -> Result<bool, Fault<'a>> {
    if let steps @ 1.. = left.steps().min(right.steps()) {
        context.budget.charge(steps)?;
    }
    Ok(match (left, right) {
        (Val::Text(a), Val::Text(b)) | (Val::Type(a), Val::Type(b)) => a == b,
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Quantity { .. }, Val::Quantity { computed: false, .. }) => {
            context.quantity(left)? == context.quantity(right)?
        }
        (Val::Url(a), Val::Url(b)) => a.is_same(b),
        (Val::Ip(a), Val::Ip(b)) => a == b,
        (Val::Cidr(a), Val::Cidr(b)) => a == b,
        (Val::Semver(a), Val::Semver(b)) => a.compare(b).is_eq(),
        (Val::Format(a), Val::Format(b)) => a.name == b.name,
        _ => matches!(order(left, right), Ok(Ordering::Equal)),
    })
}

/// Whether `==` fails. Kubernetes' own types fail where CEL's are merely unequal.
pub(crate) fn is_incomparable(left: Val<'_>, right: Val<'_>) -> bool {
    match right {
        _ if !left.is_opaque() => false,
        Val::Null => false,
        Val::Quantity { computed: true, .. } | Val::Question(_) | Val::Answer(_) => true,
        _ => left.type_name() != right.type_name(),
    }
}
