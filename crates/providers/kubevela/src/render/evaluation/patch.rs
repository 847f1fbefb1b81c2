//! Applies a trait's patch to an object, as its comments direct.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use json_patch::PatchOperation;
use portcullis_value::{MAX_DEPTH, cut};
use serde_json::Value as Json;

use super::errors::Fault;
use super::node::{Content, Node, Origin};
use super::probes::Probes;

const MAX_OPERATIONS: usize = 256;

pub(super) enum Unpatched {
    /// KubeVela fails too.
    Conflict(Fault),
    Unknown(Fault),
}

impl Unpatched {
    fn below(mut self, step: impl Into<String>) -> Self {
        let (Self::Conflict(fault) | Self::Unknown(fault)) = &mut self;
        fault.path.insert(0, step.into());
        self
    }
}

type Patched = Result<Node, Unpatched>;

/// `key` is the `+patchKey` of the nearest field above that has one.
pub(super) fn unify(
    base: Node,
    patch: &Node,
    key: Option<&str>,
    probes: &mut Probes<'_>,
) -> Patched {
    let key = patch.patch_key.as_deref().or(key);
    let strategy = patch.patch_strategy.as_deref();
    if let Content::List(items) = &patch.content {
        if probes.is_default_list(patch) {
            return match strategy {
                Some("retainKeys") => Ok(patch.clone()),
                _ => Err(Unpatched::Unknown(Fault::new("the patch's list is only a default"))),
            };
        }
        // No comment steers how a default gives way.
        if probes.is_default_list(&base) {
            return by_cue(&base, patch, probes);
        }
        let parts = base.parts();
        if let Content::List(old) = base.content {
            return list(old, parts, patch, items, key, probes);
        }
    } else if strategy == Some("retainKeys") {
        return Ok(patch.clone());
    }
    let (old_parts, new_parts) = (base.parts(), patch.parts());
    match (base.content, &patch.content) {
        (Content::Struct(mut old), Content::Struct(new)) => {
            let mut fields = BTreeMap::new();
            for (name, value) in new {
                let value = match old.remove(name) {
                    Some(old) => unify(old, value, key, probes),
                    None => constrain(value.clone(), Some(name), &old_parts, probes),
                };
                fields.insert(name.clone(), value.map_err(|error| error.below(name))?);
            }
            for (name, value) in old {
                let value = constrain(value, Some(&name), &new_parts, probes)
                    .map_err(|error| error.below(&name))?;
                fields.insert(name, value);
            }
            Ok(Node { merged: [old_parts, new_parts].concat(), ..Content::Struct(fields).into() })
        }
        (Content::Scalar(old), Content::Scalar(new)) if old == *new => {
            let both = base.origin.zip(patch.origin.clone());
            let origin = both.map(|(one, other)| Origin::Both(one, other).into());
            Ok(Node { origin, ..Content::Scalar(old).into() })
        }
        (content, _) => by_cue(&Node { content, ..base }, patch, probes),
    }
}

/// Values that differ agree only if a default gives way.
fn by_cue(base: &Node, patch: &Node, probes: &mut Probes<'_>) -> Patched {
    probes.unify(base, patch).ok_or_else(|| {
        let [old, new] = [base, patch].map(|node| cut(&node.to_json().to_string(), 80));
        let fault = Fault::new(format!("conflicting values {old} and {new}"));
        // The whole struct around it might give way.
        match [base, patch].iter().any(|node| probes.may_be_in_default_struct(node)) {
            true => Unpatched::Unknown(fault),
            false => Unpatched::Conflict(fault),
        }
    })
}

fn constrain(
    value: Node,
    name: Option<&str>,
    other: &[(Arc<Origin>, usize)],
    probes: &mut Probes<'_>,
) -> Patched {
    // KubeVela first opens both, so it may get further.
    let unknown =
        || Unpatched::Unknown(Fault::new("it does not fit the type that the other side gives it"));
    probes.constrain(value, name, other).ok_or_else(unknown)
}

fn list(
    mut old: Vec<Node>,
    old_parts: Vec<(Arc<Origin>, usize)>,
    patch: &Node,
    items: &[Node],
    key: Option<&str>,
    probes: &mut Probes<'_>,
) -> Patched {
    let strategy = patch.patch_strategy.as_deref();
    // KubeVela takes `[...]` for a list, but not `*[] | [...]`, and an export shows both as `[]`.
    if strategy == Some("replace")
        && items.is_empty()
        && !old.is_empty()
        && probes.can_have_length(patch, old.len()) == Some(true)
    {
        return Err(Unpatched::Unknown(Fault::new("the patch's empty list may be only a default")));
    }
    if strategy == Some("replace") {
        return Ok(patch.clone());
    }
    let paired =
        key.and_then(|key| pair(&mut old, items, key, strategy == Some("retainKeys"), probes));
    // Pairing drops the `...` of the patch.
    let is_open = paired.is_some() || (items.is_empty() && key.is_some());
    let new_parts = if paired.is_some() { Vec::new() } else { patch.parts() };
    let paired = match paired {
        Some(paired) => paired,
        None if items.len() < old.len()
            && !is_open
            && probes.can_have_length(patch, old.len()) == Some(false) =>
        {
            let (old, new) = (old.len(), items.len());
            let problem = format!("incompatible list lengths ({old} and {new})");
            return Err(Unpatched::Conflict(Fault::new(problem)));
        }
        None => items.iter().map(Some).collect(),
    };
    let mut merged = Vec::new();
    let (length, mut old) = (paired.len().max(old.len()), old.into_iter());
    for at in 0..length {
        let item = match (old.next(), paired.get(at).copied().flatten()) {
            (Some(old), Some(item)) => unify(old, item, key, probes),
            (Some(old), None) => constrain(old, None, &new_parts, probes),
            (None, item) => {
                constrain(item.cloned().unwrap_or_else(empty), None, &old_parts, probes)
            }
        };
        merged.push(item.map_err(|error| error.below(at.to_string()))?);
    }
    // A closed patch closes the list, and the next patch opens it for items of any type.
    let mut parts = [old_parts, new_parts].concat();
    if !is_open
        && probes.may_type_items(&parts)
        && probes.can_have_length(patch, length + 1) == Some(false)
    {
        parts.clear();
    }
    Ok(Node { merged: parts, ..Content::List(merged).into() })
}

fn empty() -> Node {
    Content::Struct(BTreeMap::new()).into()
}

/// The patch's items in the order of the object's, and then the new ones. `None` if they go by position,
/// because none has the key, or because a key is not one plain value.
///
/// As in KubeVela, an item of the patch without the key is dropped, one of the object without it holds no
/// place, and of two with the same key the later counts.
fn pair<'p>(
    old: &mut [Node],
    items: &'p [Node],
    keys: &str,
    replaces: bool,
    probes: &mut Probes<'_>,
) -> Option<Vec<Option<&'p Node>>> {
    let (mut paired, mut new) = (Vec::new(), Vec::new());
    for key in keys.split(',') {
        let mut keyed = |list: &[Node]| -> Option<Vec<(Json, usize)>> {
            let found = list
                .iter()
                .enumerate()
                .filter_map(|(at, item)| Some((key.split('.').try_fold(item, Node::get)?, at)));
            let plain = |(node, at): (&Node, usize)| match &node.content {
                Content::Scalar(value) if !probes.is_default_scalar(node) => {
                    Some((value.clone(), at))
                }
                _ => None,
            };
            found.map(plain).collect()
        };
        let mut unpaired: HashMap<_, _> = keyed(items)?.into_iter().collect();
        if unpaired.is_empty() {
            return None;
        }
        for (value, at) in keyed(old)? {
            let item = unpaired.remove(&value).map(|at| &items[at]);
            if replaces && item.is_some() {
                old[at] = empty();
            }
            paired.push(item);
        }
        new.extend(unpaired.into_values());
    }
    new.sort_unstable();
    new.dedup();
    paired.extend(new.into_iter().map(|at| Some(&items[at])));
    Some(paired)
}

pub(super) fn merge(base: &Node, patch: &Node) -> Node {
    let mut object = base.to_json();
    json_patch::merge(&mut object, &patch.to_json());
    object.into()
}

pub(super) fn operations(base: &Node, patch: &Node) -> Patched {
    let unknown = |problem: String| Unpatched::Unknown(Fault::new(problem));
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
