//! LimitRanges.

use portcullis_value::{Quantity, Value};

use crate::field::Field;
use crate::resources::{self, exceeds};
use crate::syntax;

/// From the least to the most.
const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];

pub(crate) fn validate(range: Field<'_>, _old: Option<Value<'_>>) {
    for limit in range.at(&["spec", "limits"]).unique_by("type").items() {
        let kind = limit.get("type").required().is(syntax::qualified_name);
        if !kind.text().contains('/') {
            kind.one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
        }
        for key in BOUNDS.into_iter().chain(["maxLimitRequestRatio"]) {
            for (name, entry) in limit.get(key).entries() {
                match kind.text() {
                    "Container" | "Pod" => resources::name_in_container(name, entry),
                    _ if name == "storage" => {}
                    _ => resources::name_in_quota(name, entry),
                }
            }
        }
        for key in ["default", "defaultRequest"] {
            limit.get(key).forbidden_if(kind.text() == "Pod", "for the type Pod");
        }
        let has_storage = limit.get("min").has("storage") || limit.get("max").has("storage");
        let lacks_storage = kind.text() == "PersistentVolumeClaim" && !has_storage;
        limit.refuse_if(lacks_storage, "needs min.storage or max.storage for this type");
        order(limit);
        ratios(limit);
    }
}

fn order(limit: Field<'_>) {
    for (index, lower) in BOUNDS.iter().enumerate() {
        for (name, entry) in limit.get(lower).entries() {
            for upper in &BOUNDS[index + 1..] {
                let is_above = exceeds(entry, limit.at(&[upper, name]));
                entry.refuse_if(is_above, format_args!("must not be above {upper}"));
            }
        }
    }
    for (name, request) in limit.get("defaultRequest").entries() {
        let is_below = exceeds(limit.at(&["default", name]), request);
        request.refuse_if(
            is_below && !resources::can_overcommit(name),
            "must equal default, since this resource cannot be overcommitted",
        );
    }
}

fn ratios(limit: Field<'_>) {
    for (name, entry) in limit.get("maxLimitRequestRatio").entries() {
        let Some(ratio) = entry.quantity() else { continue };
        entry.refuse_if(ratio < Quantity::from(1), "must be at least 1");
        let bound = |key| limit.at(&[key, name]).quantity().map(|it| it.as_approximate_float());
        if let Some((min, max)) = bound("min").zip(bound("max")) {
            // The margin keeps rounding from refusing a ratio that is exactly the most.
            let is_above = ratio.as_approximate_float() > max / min * (1.0 + 1e-9);
            entry.refuse_if(is_above, "must not be above max divided by min");
        }
    }
}
