//! The PolicyExceptions of `policies.kyverno.io`.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use portcullis_admission::{Findings, PolicyObject};
use portcullis_kyverno_common::Name;
use portcullis_schema::Schema;
use portcullis_value::Field;

use crate::compiling::{Compiling, Conditions, Extras, Uses};
use crate::policy::{check_choice, check_mode};
use crate::schemas;

static SCHEMA: LazyLock<Schema> = LazyLock::new(schemas::exception);

/// Of several that exempt a request, the one with the highest says how that is reported.
const PRIORITY_LABEL: &str = "polex.kyverno.io/priority";

pub(crate) struct Exception {
    pub(crate) name: Arc<str>,
    /// Kinds and names.
    pub(crate) policies: BTreeSet<(String, String)>,
    pub(crate) conditions: Conditions,
    pub(crate) images: Vec<String>,
    pub(crate) values: Vec<String>,
    pub(crate) expires: Option<SystemTime>,
    pub(crate) priority: i64,
    /// `reportResult: pass`.
    pub(crate) passes: bool,
    pub(crate) uses: Uses,
}

impl Exception {
    pub(crate) fn compile(object: &PolicyObject, findings: &mut Findings) -> Self {
        let (root, spec) = (object.root(), object.root().get("spec"));
        schemas::check(&SCHEMA, &root, findings);
        check_mode(&spec.get("evaluationMode"), findings);
        check_choice(&spec.get("reportResult"), ["skip", "pass"], findings);
        let (references, expiry) = (spec.get("policyRefs"), spec.get("expiresAt"));
        if !references.has_items() {
            findings.refuse(&references, "must name at least one policy");
        }
        let policies = references.items().map(|reference| {
            let fields = ["kind", "name"].map(|key| reference.get(key));
            for field in fields.iter().filter(|field| field.is_blank()) {
                findings.refuse(field, "must not be empty");
            }
            fields.map(|field| field.text().to_owned()).into()
        });
        let policies = policies.collect();
        let expires = expiry.text().parse::<jiff::Timestamp>().ok().map(SystemTime::from);
        if expires.is_none() && !expiry.is_null() {
            findings.refuse(&expiry, "must be a time such as 2030-01-31T12:00:00Z");
        }
        let words = |list: Field<'_>| list.items().map(|item| item.text().to_owned()).collect();
        let is_namespaced =
            references.items().all(|it| it.get("kind").text().starts_with("Namespaced"));
        let mut compiling = Compiling::new(*spec, Extras::None, is_namespaced, findings);
        Self {
            name: format!("{}/{}", Name::namespace(object).unwrap_or_default(), object.name())
                .into(),
            policies,
            conditions: compiling.conditions(&spec.get("matchConditions")),
            images: words(spec.get("images")),
            values: words(spec.get("allowedValues")),
            expires,
            priority: root.at(&["metadata", "labels", PRIORITY_LABEL]).text().parse().unwrap_or(0),
            passes: spec.get("reportResult").text() == "pass",
            uses: compiling.uses,
        }
    }

    /// One with images or values only hands these to the policy.
    pub(crate) fn exempts(&self) -> bool {
        self.images.is_empty() && self.values.is_empty()
    }
}
