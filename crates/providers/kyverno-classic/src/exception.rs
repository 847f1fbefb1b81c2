//! The PolicyExceptions of `kyverno.io`.

use std::sync::Arc;

use portcullis_admission::{Abort, Findings, Purpose};
use portcullis_value::Field;

use crate::conditions::Conditions;
use crate::matching::{Criteria, Part};
use crate::reader::{Reader, Uses};
use crate::scalars::texts;
use crate::schema::EXCEPTION_SPEC;
use crate::validate::Exclusion;
use crate::variables::Scope;

pub(crate) struct Exception {
    /// `namespace/name`.
    pub(crate) name: Arc<str>,
    /// Policies, each with wildcards for its rules.
    pub(crate) rules: Vec<(String, Box<[Box<str>]>)>,
    /// If there are any, a `podSecurity` rule still applies without these.
    pub(crate) pod_security: Box<[Exclusion]>,
    pub(crate) uses: Uses,
    criteria: Criteria,
    conditions: Conditions,
    is_for_audits: bool,
}

impl Exception {
    pub(crate) fn read(name: &str, root: &Field<'_>, findings: &mut Findings) -> Self {
        let (spec, mut reader) = (root.get("spec"), Reader::new(findings));
        reader.check(&spec, &EXCEPTION_SPEC);
        let criteria = spec.get("match");
        reader.one_of(&criteria, &["any", "all"]);
        let rules = spec.get("exceptions").items().map(|item| {
            reader.require(&item.get("policyName"));
            (item.get("policyName").text().to_owned(), texts(*item.get("ruleNames")))
        });
        Self {
            name: name.into(),
            rules: rules.collect(),
            pod_security: Exclusion::read_list(&spec.get("podSecurity"), reader.findings),
            criteria: Criteria::read(Part::Exception, &criteria, &mut reader),
            conditions: Conditions::read(&spec.get("conditions"), &mut reader).without_empty_any(),
            is_for_audits: spec.get("background").present().is_none_or(|flag| flag.is_true()),
            uses: reader.uses,
        }
    }

    /// One whose conditions cannot be worked out covers nothing.
    pub(crate) fn covers(&self, scope: &Scope<'_>) -> Result<bool, Abort> {
        if (scope.context.request.purpose == Purpose::Audit && !self.is_for_audits)
            || self.criteria.examine(scope.context, scope.environment)?.is_some()
        {
            return Ok(false);
        }
        self.conditions
            .test(scope)
            .map(|met| met.is_some())
            .or_else(|it| it.recover().map(|_| false))
    }
}
