//! The strategies `jsonMergePatch` and `jsonPatch`. They leave plain data, without defaults.

use json_patch::PatchOperation;
use portcullis_value::MAX_DEPTH;
use serde_json::Value as Json;

use super::errors::Fault;
use super::node::Node;
use super::patch::{Patched, Unpatched, unknown};

const MAX_OPERATIONS: usize = 256;

pub(super) fn merge(base: &Node, patch: &Node) -> Node {
    let mut object = base.to_json();
    json_patch::merge(&mut object, &patch.to_json());
    object.into()
}

pub(super) fn operations(base: &Node, patch: &Node) -> Patched {
    let operations = patch.get("operations").map(Node::to_json).unwrap_or_default();
    let operations: Vec<PatchOperation> = serde_json::from_value(operations)
        .map_err(|error| unknown(format!("its operations are no JSON patch: {error}")))?;
    if operations.len() > MAX_OPERATIONS {
        return Err(unknown(format!("it has more than {MAX_OPERATIONS} operations")));
    }
    let mut object = base.to_json();
    for (at, operation) in operations.iter().enumerate() {
        json_patch::patch(&mut object, std::slice::from_ref(operation)).map_err(|error| {
            let fault = Fault::new(format!("operation {at}, on {}: {}", error.path, error.kind));
            // KubeVela's library counts from the end of a list too, and replaces and tests what is not there.
            match operation {
                PatchOperation::Add(_) | PatchOperation::Remove(_)
                    if !error.path.as_str().contains("/-") =>
                {
                    Unpatched::Conflict(fault)
                }
                _ => Unpatched::Unknown(fault),
            }
        })?;
        // Each copy can double it.
        if weight(&object, 0) > portcullis_cue::MAX_SIZE {
            return Err(unknown(format!("operation {at} makes the object too large or too deep")));
        }
    }
    Ok(object.into())
}

fn weight(value: &Json, depth: usize) -> usize {
    let inner = |value| weight(value, depth + 1);
    8 + match value {
        _ if depth >= MAX_DEPTH => portcullis_cue::MAX_SIZE,
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(inner).sum(),
        Json::Object(fields) => fields.iter().map(|(key, value)| key.len() + inner(value)).sum(),
        _ => 0,
    }
}
