//! The requests that a `CasbinModel` has to see.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{Filter, Match, Mismatch, Needs, Operation, Request, Subject, Target};
use portcullis_value::{Budget, Exhausted};

use super::CASBIN_GROUP;
use crate::Enforcer;
use crate::matcher::{Expr, Known, foresee};

const NAMESPACE: [&str; 2] = ["Request", "Namespace"];
const RESOURCE: [&str; 3] = ["Request", "Resource", "Resource"];
/// Each is tried against the whole matcher.
const MAX_NAMED_RESOURCES: usize = 64;

/// A model is about everything in its namespace. But most begin by asking for one resource, and
/// are sure to allow all others, so the API server need not send those, or wait for us.
pub(super) fn of_model(enforcer: &Enforcer, namespace: &str) -> Match {
    let matcher = &enforcer.model.matcher;
    let allows = [enforcer.allows_if(false), enforcer.allows_if(true)];
    let can_deny = |resource| {
        let knowledge = |expr: &Expr| match expr {
            _ if is_path(expr, &RESOURCE) => Some(resource),
            _ => is_path(expr, &NAMESPACE).then_some(Known::Is(namespace)),
        };
        !foresee(matcher, &knowledge).is_some_and(|matches| allows[usize::from(matches)])
    };
    let mut named = BTreeSet::new();
    named_resources(matcher, &mut named);
    // A name that is no plural could not be registered.
    let is_plural = |name: &&str| {
        !name.is_empty() && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let plurals = if named.len() > MAX_NAMED_RESOURCES || can_deny(Known::Other) {
        vec![None]
    } else {
        let denied = named.into_iter().filter(is_plural).filter(|name| can_deny(Known::Is(name)));
        denied.map(|name| Some(name.to_owned())).collect()
    };
    in_namespace(plurals, namespace)
}

/// What can be read of a model with faults: its namespace, and the resources that its text asks for.
/// If it compares the resource in any other way, or not at all, it may be about every one.
pub(super) fn of_faulty_model(text: &str, namespace: &str) -> Match {
    let plural = |rest: &str| {
        let quoted =
            rest.trim_start().strip_prefix("==")?.trim_start().strip_prefix(['"', '\''])?;
        Some(quoted.split_once(['"', '\''])?.0.to_owned())
    };
    let text = text.replace(&RESOURCE.join("."), "${RESOURCE}");
    let named: Option<BTreeSet<_>> = text.split("${RESOURCE}").skip(1).map(plural).collect();
    let plurals = match named.filter(|named| !named.is_empty()) {
        Some(named) => named.into_iter().map(Some).collect(),
        None => vec![None],
    };
    in_namespace(plurals, namespace)
}

fn in_namespace(plurals: Vec<Option<String>>, namespace: &str) -> Match {
    let target = |plural| Target {
        subject: Subject::Resource { group: None, plural },
        subresource: None,
        operations: Operation::ALL.to_vec(),
    };
    let filter = Arc::new(InNamespace(namespace.to_owned()));
    Match::new(plurals.into_iter().map(target).collect()).filtered(filter, Needs::NOTHING)
}

fn is_path(expr: &Expr, wanted: &[&str]) -> bool {
    matches!(expr.unhoisted(), Expr::Path { start, names, .. }
        if matches!(**start, Expr::Request(_)) && names.iter().map(|name| &**name).eq(wanted.iter().copied()))
}

/// Collects every constant that the resource is compared with, and maybe more.
fn named_resources<'a>(expr: &'a Expr, found: &mut BTreeSet<&'a str>) {
    let children = expr.children();
    let operands = || {
        children.iter().map(|child| child.unhoisted()).flat_map(|child| match child {
            Expr::List(items) => items.iter().map(Expr::unhoisted).collect(),
            _ => vec![child],
        })
    };
    if operands().any(|operand| is_path(operand, &RESOURCE)) {
        found.extend(operands().filter_map(|operand| match operand {
            Expr::Text(text) => Some(&**text),
            _ => None,
        }));
    }
    children.iter().for_each(|child| named_resources(child, found));
}

struct InNamespace(String);

impl Filter for InNamespace {
    fn excludes(&self, request: &Request<'_>, _: &Budget) -> Result<Option<Mismatch>, Exhausted> {
        Ok(if request.resource_group == CASBIN_GROUP {
            Some(Mismatch::Protected)
        } else {
            (request.namespace != self.0).then_some(Mismatch::Namespace)
        })
    }

    fn only_in(&self) -> Option<&[String]> {
        Some(std::slice::from_ref(&self.0))
    }

    fn namespaces(&self) -> Option<Vec<String>> {
        Some(vec![self.0.clone()])
    }
}
