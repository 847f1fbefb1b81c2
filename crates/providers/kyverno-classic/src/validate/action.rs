//! Whether a violation is enforced or only audited.

use portcullis_admission::{Abort, Context, Findings, Needs, namespaces};
use portcullis_kyverno_common::wildcard::any_matches;
use portcullis_value::Field;

use crate::matching::Selector;
use crate::reader::Reader;
use crate::scalars::texts;

struct Override {
    enforces: bool,
    namespaces: Option<Box<[Box<str>]>>,
    selector: Option<Box<Selector>>,
}

/// What a rule, or its policy, says.
pub(crate) struct Actions {
    pub(crate) enforces: Option<bool>,
    overrides: Box<[Override]>,
}

fn enforces(action: &Field<'_>, findings: &mut Findings) -> Option<bool> {
    if !matches!(action.text(), "" | "Enforce" | "enforce" | "Audit" | "audit") {
        findings.refuse_choice(action, "Enforce or Audit");
    }
    (!action.is_blank()).then(|| action.text().eq_ignore_ascii_case("enforce"))
}

impl Actions {
    /// `keys` are those of the action and of its overrides.
    pub(crate) fn read(
        holder: &Field<'_>,
        keys: [&'static str; 2],
        reader: &mut Reader<'_>,
    ) -> Self {
        let overrides = holder.get(keys[1]).items().filter_map(|item| {
            let selector = Selector::read(&item.get("namespaceSelector"), reader.findings);
            reader.need(Needs::reading(selector.is_some().then(namespaces)));
            let enforces = enforces(&item.get("action"), reader.findings)?;
            Some(Override {
                enforces,
                namespaces: item.get("namespaces").present().map(texts),
                selector,
            })
        });
        Self {
            overrides: overrides.collect(),
            enforces: enforces(&holder.get(keys[0]), reader.findings),
        }
    }

    /// Whether it enforces in any namespace, where `otherwise` holds if it says nothing.
    pub(crate) fn may_enforce(&self, otherwise: bool) -> bool {
        self.overrides.iter().any(|it| it.enforces) || self.enforces.unwrap_or(otherwise)
    }

    /// `None` if it says nothing about this request.
    pub(crate) fn enforces_in(&self, context: &Context<'_>) -> Result<Option<bool>, Abort> {
        let namespace =
            if context.request.is_namespaced() { context.request.namespace } else { "" };
        for Override { enforces, namespaces, selector } in &self.overrides {
            if namespaces
                .as_ref()
                .map_or(Ok(true), |it| any_matches(it, namespace, context.budget))?
                && selector
                    .as_ref()
                    .map_or(Ok(true), |it| it.selects_namespace(context, *enforces))?
            {
                return Ok(Some(*enforces));
            }
        }
        Ok(self.enforces)
    }
}
