//! The copy of its Policy and template that a Rule keeps in its status. The Rule judges by it while
//! they are missing or faulty, also after a restart. Unlike a finalizer, it never holds up a deletion.

use portcullis_admission::{Kind, PolicyObject, Standing};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::API_VERSION;

/// The field of the status. It is a stored format.
pub(crate) const FIELD: &str = "source";
/// The API server stores no object of 1.5 MiB, and the Rule has to get its status.
const MAX_BYTES: usize = 1200 << 10;

/// The copy in a Rule's status, if it is of the Policy that the Rule names.
fn stored(rule: Value<'_>) -> Option<Value<'_>> {
    let copy = rule.at(&["status", FIELD]);
    (copy.is_map() && copy.at(&["policy", "name"]) == rule.at(&["spec", "policy"])).then_some(copy)
}

/// The Policy in a Rule's copy, and its template unless that is built in.
pub(crate) fn read(rule: &PolicyObject) -> Option<(PolicyObject, Option<PolicyObject>)> {
    let copy = stored(rule.document.root())?;
    let object = |kind: Kind, part: Value<'_>| {
        let object = json!({
            "apiVersion": API_VERSION, "kind": kind.name(),
            "metadata": {"name": part.get("name")}, "spec": part.get("spec"),
        });
        PolicyObject { gvk: kind.gvk(), document: Document::from(object).into() }
    };
    let template =
        copy.get("template").present().map(|template| object(Kind::PolicyTemplate, template));
    Some((object(Kind::Policy, copy.get("policy")), template))
}

/// The copy that a Rule should have: of its Policy while that is sound, or else the one that it has.
/// That outlasts a slip in the name of its Policy.
pub(crate) fn wanted(rule: Value<'_>, standings: &[Standing]) -> Option<Json> {
    let find = |kind: Kind, name: Value<'_>| {
        let identity = kind.identity(name.text());
        standings.get(standings.binary_search_by(|one| one.object.identity().cmp(&identity)).ok()?)
    };
    let is_sound = |standing: &&Standing| {
        standing.remarks.faults.is_empty() && standing.remarks.missing.is_empty()
    };
    let part = |standing: &Standing| {
        let spec = standing.object.document.root().get("spec").entries();
        let needed = spec.filter(|(key, _)| !matches!(*key, "description" | "examples"));
        let spec: Json = needed.map(|(key, value)| (key, value.to_json())).collect();
        json!({"name": standing.object.name(), "spec": spec})
    };
    let fresh = || {
        let policy = find(Kind::Policy, rule.at(&["spec", "policy"])).filter(is_sound)?;
        let mut copy = json!({"policy": part(policy)});
        let named = policy.object.document.root().at(&["spec", "template"]);
        if let Some(template) = find(Kind::PolicyTemplate, named) {
            copy["template"] = part(Some(template).filter(is_sound)?);
        }
        Some(copy)
    };
    let room =
        MAX_BYTES.saturating_sub(rule.get("spec").json_size() + rule.get("metadata").json_size());
    fresh()
        .or_else(|| rule.at(&["status", FIELD]).present().map(Value::to_json))
        .filter(|copy| copy.to_string().len() <= room)
}
