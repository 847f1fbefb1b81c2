//! `validate`.

mod action;
mod cel;
mod check;
mod pod_security;

use portcullis_admission::Mismatch;
use portcullis_value::{Field, FieldPath};

use crate::exception::Exception;
use crate::fault::Fault;
use crate::reader::Reader;
use crate::variables::{Scope, Text};
pub(crate) use action::Actions;
use cel::Cel;
use check::{Check, Wording};
pub(crate) use pod_security::Exclusion;
use pod_security::PodSecurity;

/// What came of a rule, unless it was an error.
#[derive(Debug)]
pub(crate) enum Verdict {
    Pass,
    Fail {
        message: String,
        field: Option<FieldPath>,
    },
    Skip(Mismatch),
    /// Kyverno gives no result at all.
    Nothing,
}

impl Verdict {
    pub(crate) fn skip(why: &'static str) -> Self {
        Self::Skip(Mismatch::Other(why))
    }
}

enum Body {
    Check(Check),
    Cel(Box<Cel>),
    PodSecurity(Box<PodSecurity>),
}

pub(crate) struct Validation {
    pub(crate) actions: Actions,
    /// Whether an update is let through if the stored object fails too.
    pub(crate) allows_existing: bool,
    message: Option<Text>,
    body: Body,
}

impl Validation {
    pub(crate) fn read(rule: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let field = rule.get("validate");
        for (key, why) in
            [("assert", "write it in CEL"), ("manifests", "no signed YAML is verified")]
        {
            if (*field.get(key)).entries().len() > 0 {
                reader
                    .findings
                    .refuse(&field.get(key), format_args!("{key} is not supported: {why}"));
                return None;
            }
        }
        let body = match reader
            .one_of(&field, &["pattern", "anyPattern", "deny", "foreach", "cel", "podSecurity"])?
        {
            "cel" => Body::Cel(Cel::read(rule, reader).into()),
            "podSecurity" => Body::PodSecurity(
                PodSecurity::read(&field.get("podSecurity"), reader.findings).into(),
            ),
            key => Body::Check(Check::read(&field, key, reader)),
        };
        let (is_cel, message) = (matches!(body, Body::Cel(_)), field.get("message"));
        let has_message = matches!(body, Body::Check(_)) && !message.is_blank();
        Some(Self {
            actions: Actions::read(&field, ["failureAction", "failureActionOverrides"], reader),
            allows_existing: !is_cel
                && field.get("allowExistingViolations").present().is_none_or(|it| it.is_true()),
            message: has_message.then(|| Text::read(&message, reader)),
            body,
        })
    }

    pub(crate) fn is_pod_security(&self) -> bool {
        matches!(self.body, Body::PodSecurity(_))
    }

    /// Whether it can have a verdict where there is no new object.
    pub(crate) fn judges_deletes(&self) -> bool {
        !matches!(
            self.body,
            Body::PodSecurity(_) | Body::Check(Check::Pattern(_) | Check::AnyPattern(_))
        )
    }

    /// `exceptions` are those that lift only some of the Pod Security Standards.
    pub(crate) fn judge(
        &self,
        rule: &str,
        scope: &Scope<'_>,
        exceptions: &[&Exception],
    ) -> Result<Verdict, Fault> {
        let object = scope.context.request.object;
        match &self.body {
            Body::Check(check) => {
                check.judge(&Wording { rule, message: self.message.as_ref() }, object, scope)
            }
            Body::Cel(cel) => cel.judge(scope),
            Body::PodSecurity(_) if object.is_null() => Ok(Verdict::Nothing),
            Body::PodSecurity(standard) => {
                let excepted = exceptions.iter().flat_map(|exception| &exception.pod_security);
                standard.judge(rule, object, excepted, scope.budget())
            }
        }
    }
}
