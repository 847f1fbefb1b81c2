//! A policy with a fault must not admit what it was there to refuse.
//!
//! A rule fails in its place. To know where, the policy is cut down to one that loads: it has what can be read
//! of the match, the conditions and the actions, and refuses all that is left to it. A part that cannot be
//! read is left out, so it is never for less than the author meant, unless a kind cannot be read.

mod cel;
mod classic;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Action, Compiled, Context, Finding, Findings, Logic, Mismatch, ObjectRef, PolicyObject,
    Rule,
};
use portcullis_kyverno_common::{Family, Kind, Settings};
use portcullis_schema::Discovery;
use portcullis_value::{Document, Draft, Value, digest, quote};
use serde_json::{Value as Json, json};

use crate::loader::loader_of;

/// Of all the parts of one policy that are compiled in order to try them. Further parts count as faulty.
const MAX_TRIED_BYTES: usize = 1 << 20;
/// What a try costs besides its text.
const BYTES_PER_TRY: usize = 512;
/// A team's policy may be at fault for its size, and must not be compiled whole.
const MAX_BYTES_AT_ONCE: usize = 64 << 10;

/// Remembers what faulty policies were cut down to.
#[derive(Default)]
pub(crate) struct StandIns(Compiled<Option<Arc<Document>>>);

impl StandIns {
    /// The policies in place of these. There is none for one that would deny nothing, or that names no kind.
    pub(crate) fn of(&self, faulty: &[(Kind, &PolicyObject)]) -> Vec<(Kind, PolicyObject)> {
        let stand_in = |&(kind, object): &(Kind, &PolicyObject)| {
            let root = object.document.root();
            let source = [root.get("metadata"), root.get("spec")];
            let key = digest(&format!("{kind:?}{source:?}"), 32);
            let document = self.0.get(key, || cut_down(kind, root).map(Arc::new))?;
            Some((kind, PolicyObject { gvk: kind.resource().gvk, document }))
        };
        let all = faulty.iter().filter_map(stand_in).collect();
        self.0.sweep();
        all
    }
}

fn cut_down(kind: Kind, policy: Value<'_>) -> Option<Document> {
    let family = kind.family()?;
    let parts = Parts { kind, family, settings: Arc::default(), left: MAX_TRIED_BYTES.into() };
    let kept = ["name", "namespace", "creationTimestamp"].into_iter();
    let kept = kept.filter_map(|key| Some((key, policy.get("metadata").find(key)?.to_json())));
    let mut metadata = Json::from_iter(kept);
    let spec = match family {
        Family::Classic => {
            metadata["annotations"] = classic::annotations(policy);
            classic::spec(policy.get("spec"), &parts)?
        }
        Family::Cel => cel::spec(policy.get("spec"), &parts)?,
    };
    Some(parts.policy(&metadata, &spec))
}

/// Finds out which parts of a policy can be read, by loading them.
struct Parts {
    kind: Kind,
    family: Family,
    settings: Arc<Settings>,
    left: Cell<usize>,
}

impl Parts {
    fn policy(&self, metadata: &Json, spec: &Json) -> Document {
        let (version, kind) = (self.kind.resource().gvk.api_version(), self.kind.name());
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}).into()
    }

    fn loads(&self, spec: &Json) -> bool {
        if self.left.get() == 0 {
            return false;
        }
        let document = Arc::new(self.policy(&json!({"name": "a", "namespace": "a"}), spec));
        let bytes = document.root().json_size();
        self.left.update(|left| left.saturating_sub(BYTES_PER_TRY + bytes.min(MAX_BYTES_AT_ONCE)));
        let policy = [PolicyObject { gvk: self.kind.resource().gvk, document }];
        let load = || loader_of(self.family, &self.settings).load(&policy, &Discovery::default());
        bytes <= MAX_BYTES_AT_ONCE && load().remarks.values().all(|said| said.faults.is_empty())
    }
}

/// Copies to `map` each of these fields with which it still passes a test.
fn add_fields<'v>(
    map: &mut Json,
    fields: impl IntoIterator<Item = (&'v str, Value<'v>)>,
    passes: impl Fn(&Json) -> bool,
) {
    for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let mut wider = map.clone();
        wider[key] = value.to_json();
        if passes(&wider) {
            *map = wider;
        }
    }
}

/// Those of some match conditions that pass a test. Their names may be at fault, so they get new ones.
fn conditions(list: Value<'_>, passes: impl Fn(&Json) -> bool) -> Json {
    const MAX_CONDITIONS: usize = 64;
    if list.has_items() && passes(&list.to_json()) {
        return list.to_json();
    }
    let renamed = list.items().take(MAX_CONDITIONS).enumerate().map(|(index, condition)| {
        json!({"name": format!("condition-{index}"), "expression": condition.get("expression")})
    });
    renamed.filter(|condition| passes(&json!([condition]))).collect()
}

/// Has the rule of a stand-in reach no verdict wherever it would refuse. `None` unless that denies.
pub(crate) fn failing(rule: Rule) -> Option<Rule> {
    let policy = rule.objects.first().filter(|_| rule.action_on_failure() == Action::Deny)?.clone();
    let (needs, mutates) = (rule.logic.needs.clone(), rule.logic.mutates());
    let logic = Logic::of(Failing { inner: rule.logic.clone(), policy }, needs).audited(false);
    let logic = match mutates {
        true => logic.mutating(|this, context, _, findings| this.run(context, findings)),
        false => logic.validating(Failing::run),
    };
    Some(Rule { logic: logic.build(), ..rule })
}

struct Failing {
    inner: Arc<Logic>,
    policy: ObjectRef,
}

impl Failing {
    fn run(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let (request, ObjectRef { kind, name }) = (&context.request, &self.policy);
        if (request.group, request.kind) == (&kind.group, &kind.kind)
            && (request.namespace, request.name) == (&name.namespace, &name.name)
        {
            findings.pass_over(Mismatch::Other("a faulty policy does not stop its own repair"));
            return Ok(());
        }
        let mut said = Findings::default();
        let outcome = (self.inner.mutate(context, &mut Draft::new(request.object), &mut said))
            .and_then(|()| self.inner.validate(context, &mut said));
        let denies = |finding: &Finding| finding.action.is_none_or(|it| it == Action::Deny);
        match outcome {
            Ok(()) if said.is_clean() => findings.absorb(said, |finding| finding),
            Ok(()) if !said.violations().iter().any(denies) => {
                findings.pass_over(Mismatch::Other("it would only audit here"));
            }
            Ok(()) | Err(Abort::Failed(_)) => {
                let (kind, name) = (&kind.kind, quote(&name.name));
                let reason = format!("it has faults; fix that, or delete the {kind} {name}");
                return Err(Abort::NotLoaded(reason));
            }
            Err(abort) => return Err(abort),
        }
        Ok(())
    }
}
