//! What stands in for a ClusterPolicy or a Policy.

use std::collections::HashSet;

use portcullis_kyverno_classic::{AUTOGEN_ANNOTATION, has_autogen};
use portcullis_kyverno_common::KindSelector;
use portcullis_value::Value;
use serde_json::{Value as Json, json};

use super::{Parts, add_fields, conditions};

/// A rule that is left out may be what switches autogen off.
pub(super) fn annotations(policy: Value<'_>) -> Json {
    let chosen = policy.at(&["metadata", "annotations", AUTOGEN_ANNOTATION]).as_str();
    json!({AUTOGEN_ANNOTATION: if has_autogen(policy) { chosen.unwrap_or("all") } else { "none" }})
}

pub(super) fn spec(written: Value<'_>, parts: &Parts) -> Option<Json> {
    let webhook = written.get("webhookConfiguration");
    let on_failure = [webhook, written].map(|holder| holder.get("failurePolicy"));
    if on_failure.iter().find(|it| !it.is_blank()).is_some_and(|it| it.text() == "Ignore")
        || written.get("admission").to_json() == false
    {
        return None;
    }
    let mut spec = json!({"background": false});
    let keys = ["validationFailureAction", "validationFailureActionOverrides"];
    add_actions(&mut spec, written, keys, |spec| parts.loads(spec));
    let tested = |list: &Json| json!({"matchConditions": list});
    let loads = |list: &Json| parts.loads(&json!({"webhookConfiguration": tested(list)}));
    spec["webhookConfiguration"] = tested(&conditions(webhook.get("matchConditions"), loads));

    let mut names = HashSet::new();
    let rules = written.get("rules").items().enumerate().filter_map(|(index, written)| {
        let (mut rule, name) = (rule(written, parts)?, written.get("name").text());
        let is_usable = !name.is_empty() && names.insert(name);
        rule["name"] = if is_usable { name.into() } else { format!("rules[{index}]").into() };
        Some(rule)
    });
    spec["rules"] = rules.collect();
    Some(spec)
}

/// `None` if it says nothing. A word that is not known is a fault, and no reason to deny.
fn enforces(action: Value<'_>) -> Option<bool> {
    (!action.is_blank()).then(|| action.text().eq_ignore_ascii_case("enforce"))
}

fn word(enforces: bool) -> &'static str {
    if enforces { "Enforce" } else { "Audit" }
}

/// Overrides that cannot be read hold everywhere, if one of them enforces.
fn add_actions(
    to: &mut Json,
    holder: Value<'_>,
    [action, overrides]: [&str; 2],
    loads: impl Fn(&Json) -> bool,
) {
    add_fields(to, [(overrides, holder.get(overrides))], loads);
    let mut lost = holder.get(overrides).items().filter(|_| to.get(overrides).is_none());
    let everywhere = lost.any(|it| enforces(it.get("action")) == Some(true)).then_some(true);
    if let Some(enforces) = everywhere.or(enforces(holder.get(action))) {
        to[action] = word(enforces).into();
    }
}

impl Parts {
    /// Whether a rule with these fields does.
    fn loads_rule(&self, fields: &Json) -> bool {
        let mut rule = json!({"name": "a", "match": {"resources": {"kinds": ["Pod"]}}});
        if fields.get("verifyImages").is_none() {
            rule["validate"] = json!({"deny": {}});
        }
        for (key, value) in fields.as_object().into_iter().flatten() {
            rule[key] = value.clone();
        }
        self.loads(&json!({"background": false, "rules": [rule]}))
    }
}

/// Without its name. `None` if it runs only after admission, or is for no kind that can be read.
fn rule(written: Value<'_>, parts: &Parts) -> Option<Json> {
    let has = |key| written.get(key).has_items() || written.get(key).entries().len() > 0;
    let (validate, images) = (written.get("validate"), written.get("verifyImages"));
    let mutates = has("mutate") && !written.at(&["mutate", "targets"]).has_items();
    if (has("generate") || has("mutate")) && !mutates && !has("validate") && !has("verifyImages") {
        return None;
    }
    let criteria = criteria(written.get("match"), parts)?;

    // Without their context, preconditions could take a value for absent.
    let guard = ["context", "preconditions", "imageExtractors"].into_iter();
    let guard = Json::from_iter(guard.filter_map(|key| Some((key, written.find(key)?.to_json()))));
    let has_guard = parts.loads_rule(&guard);
    let mut rule = if has_guard { guard } else { json!({}) };
    (rule["match"], rule["exclude"]) = (criteria, exclusions(written.get("exclude"), parts));

    let of_images = images.items().filter_map(|item| enforces(item.get("failureAction"))).max();
    if has_guard && has("verifyImages") && !has("validate") && !mutates {
        let items = Json::from_iter(images.items().map(|item| unverifiable(item, of_images)));
        if parts.loads_rule(&json!({"verifyImages": items})) {
            rule["verifyImages"] = items;
            return Some(rule);
        }
    }
    // No object fits this pattern, and a pattern is not for deletes.
    let mut body = match ["deny", "foreach", "cel"].iter().any(|key| !validate.get(key).is_null()) {
        true => json!({"deny": {}}),
        false => json!({"pattern": {"kind": "*", "X(kind)": "null"}}),
    };
    body["allowExistingViolations"] = false.into();
    let loads = |body: &Json| parts.loads_rule(&json!({"validate": body}));
    // The error of a mutation denies, whatever the policy's action.
    match if mutates { Some(true) } else { of_images } {
        Some(enforces) => body["failureAction"] = word(enforces).into(),
        None => {
            add_actions(&mut body, validate, ["failureAction", "failureActionOverrides"], loads)
        }
    }
    rule["validate"] = body;
    Some(rule)
}

/// An item of `verifyImages` that refuses the same images, and asks no registry.
fn unverifiable(written: Value<'_>, enforces: Option<bool>) -> Json {
    let mut item = json!({"mutateDigest": false, "verifyDigest": false, "required": true});
    let patterns = ["imageReferences", "image", "skipImageReferences"];
    add_fields(&mut item, patterns.map(|key| (key, written.get(key))), |_| true);
    enforces.into_iter().for_each(|enforces| item["failureAction"] = word(enforces).into());
    item
}

fn criteria(written: Value<'_>, parts: &Parts) -> Option<Json> {
    if parts.loads_rule(&json!({"match": written})) {
        return Some(written.to_json());
    }
    let (any, all) = (written.get("any"), written.get("all"));
    let key = if any.has_items() || written.find("resources").is_some() { "any" } else { "all" };
    let blocks = any.items().chain(all.items()).chain([written]);
    let blocks = Vec::from_iter(blocks.filter_map(|written| block(written, parts)));
    (!blocks.is_empty()).then(|| json!({key: blocks}))
}

/// A wildcard that had lost its other limits would stop nearly every write, so it is left out.
fn block(written: Value<'_>, parts: &Parts) -> Option<Json> {
    let is_named = |text: &&str| {
        let selector = KindSelector::parse(text).filter(|_| !text.contains("{{"));
        selector.is_some_and(|it| !it.kind.trim_matches(['*', '?']).is_empty())
    };
    let listed = written.at(&["resources", "kinds"]);
    let kinds = Vec::from_iter(listed.items().chain([listed]).map(Value::text).filter(is_named));
    let mut resources = (!kinds.is_empty()).then(|| json!({"kinds": kinds}))?;
    let loads = |block: &Json| parts.loads_rule(&json!({"match": block}));
    let others = [
        "operations",
        "namespaces",
        "namespaceSelector",
        "selector",
        "name",
        "names",
        "annotations",
    ];
    let others = others.map(|key| (key, written.at(&["resources", key])));
    add_fields(&mut resources, others, |resources| loads(&json!({"resources": resources})));
    let mut block = json!({"resources": resources});
    let users = ["subjects", "roles", "clusterRoles"].map(|key| (key, written.get(key)));
    add_fields(&mut block, users, loads);
    Some(block)
}

/// A block counts whole or not at all, since one without a part of it would exclude more.
fn exclusions(written: Value<'_>, parts: &Parts) -> Json {
    let loads = |exclude: &Value<'_>| parts.loads_rule(&json!({"exclude": exclude}));
    if written.is_null() || loads(&written) {
        return written.to_json();
    }
    let is_block = |block: &Value<'_>| block.find("any").or(block.find("all")).is_none();
    json!({"any": Vec::from_iter(written.get("any").items().filter(is_block).filter(loads))})
}
