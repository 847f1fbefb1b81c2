//! The provider `builtin`, and its check for a level of the Pod Security Standards.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Findings, Language, Logic, Needs, Operation, Pointing, Program,
};
use portcullis_pod_security::{ParseError, Standard, evaluates_subresource, evaluates_update};
use portcullis_value::{Document, Field};

use crate::images::Check;

pub(crate) struct BuiltIn;

impl Language for BuiltIn {
    fn name(&self) -> &'static str {
        "builtin"
    }

    fn description(&self) -> &'static str {
        "Checks that are part of Portcullis, such as the Pod Security Standards."
    }

    fn compile(&self, source: &Field<'_>, _: &mut Findings) -> Option<Arc<dyn Program>> {
        Some(match source.get("check").text() {
            "pin-image-digests" => Arc::new(Check::Pinned),
            "pod-security" => Arc::new(PodSecurity),
            "required-attestations" => Arc::new(Check::Attested),
            "signed-images" => Arc::new(Check::Signed),
            _ => return None,
        })
    }
}

struct PodSecurity;

impl Program for PodSecurity {
    fn bind(&self, parameters: Arc<Document>) -> Result<Arc<Logic>, String> {
        let (level, version) = (parameters.root().get("level"), parameters.root().get("version"));
        let in_words = |error: ParseError| error.to_string();
        let version = if version.is_null() { "latest" } else { version.text() };
        let (level, version) =
            (level.text().parse().map_err(in_words)?, version.parse().map_err(in_words)?);
        Ok(AtLevel(Standard { level, version }).into_logic())
    }
}

struct AtLevel(Standard);

impl AtLevel {
    fn into_logic(self) -> Arc<Logic> {
        Logic::of(self, Needs::NOTHING).validating(Self::validate).build()
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let is_judged = evaluates_subresource(request.subresource)
            && match request.operation {
                Operation::Create => true,
                Operation::Update => evaluates_update(request.object, request.old_object),
                Operation::Delete | Operation::Connect => false,
            };
        if !is_judged {
            return Ok(());
        }
        if (request.group, request.kind) != ("", "Pod") {
            return Err(Abort::Failed("Pod Security is for Pods; match the kind Pod".into()));
        }
        context.budget.charge(request.size / 16)?;
        let standard = self.0.with_latest(context.kubernetes_version().minor().into());
        for violation in standard.check(&Field::root(request.object)) {
            findings.refuse_at(violation.field, Pointing::Value, violation.message);
        }
        Ok(())
    }
}
