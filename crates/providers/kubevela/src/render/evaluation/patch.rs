//! Applies a trait's patch to an object, as its comments direct.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use portcullis_value::cut;
use serde_json::Value as Json;

use super::errors::Fault;
use super::node::{Content, Node, Origin};
use super::probes::Probes;

const UNPAIRED: &str = "a list has items with the same `+patchKey`, or without one";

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

pub(super) fn unknown(why: impl AsRef<str>) -> Unpatched {
    Unpatched::Unknown(Fault::new(why))
}

pub(super) type Patched = Result<Node, Unpatched>;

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
                _ => Err(unknown("the patch's list is only a default")),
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
        return replacement(patch, key);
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

/// KubeVela goes on to pair the lists inside it with themselves, which changes those whose keys are amiss.
fn replacement(patch: &Node, key: Option<&str>) -> Patched {
    fn is_amiss(node: &Node, key: Option<&str>) -> bool {
        node.children().any(|child| {
            let key = child.patch_key.as_deref().or(key);
            let is_list = matches!(child.content, Content::List(_));
            let keys_are_amiss = |key: &str| {
                let keys =
                    child.children().filter_map(|item| key.split('.').try_fold(item, Node::get));
                let keys: HashSet<_> = keys.map(Node::to_json).collect();
                !keys.is_empty() && keys.len() < child.children().count()
            };
            let is_paired = is_list && child.patch_strategy.as_deref() != Some("replace");
            (is_paired && key.is_some_and(|keys| keys.split(',').any(keys_are_amiss)))
                || is_amiss(child, key)
        })
    }
    if is_amiss(patch, key) { Err(unknown(UNPAIRED)) } else { Ok(patch.clone()) }
}

fn constrain(
    value: Node,
    name: Option<&str>,
    other: &[(Arc<Origin>, usize)],
    probes: &mut Probes<'_>,
) -> Patched {
    fn has_strategy(node: &Node) -> bool {
        node.patch_strategy.is_some() || node.children().any(has_strategy)
    }
    // It can replace what an optional field would add.
    let replacing = (name.is_some() && has_strategy(&value)).then(|| value.to_json());
    let constrained = probes.constrain(value, name, other);
    // KubeVela first opens both, so a conflict here may be none there.
    constrained.filter(|it| replacing.is_none_or(|before| before == it.to_json())).ok_or_else(
        || unknown("it cannot be told how the type that the other side gives it applies"),
    )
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
    if matches!(strategy, Some("replace" | "retainKeys"))
        && items.is_empty()
        && !old.is_empty()
        && probes.can_have_length(patch, old.len()) == Some(true)
    {
        return Err(unknown("the patch's empty list may be only a default"));
    }
    if strategy == Some("replace") {
        return replacement(patch, key);
    }
    let paired =
        key.and_then(|key| pair(&mut old, items, key, strategy == Some("retainKeys"), probes));
    if old.is_empty() && paired.as_ref().is_some_and(|paired| paired.len() < items.len()) {
        // They stay if the empty list is only a default.
        return Err(unknown(UNPAIRED));
    }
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
