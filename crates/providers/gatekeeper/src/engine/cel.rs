//! Templates in CEL.

use portcullis_admission::{Abort, Context, Findings, Mismatch, Purpose};
use portcullis_cel::Type;
use portcullis_cel_admission::{
    Compiler, Conditions, FREE_SLOTS, FieldNames, Inputs, Names, Reads, Tested, Validations,
};
use portcullis_schema::shape::{any, boolean, list, map, text, texts};
use portcullis_value::{Field, Value, quote};

use crate::crds::refuse_faults;

const RESERVED_PREFIX: &str = "gatekeeper_internal_";
const PARAMETERS: usize = FREE_SLOTS.start;
const ANY_OBJECT: usize = FREE_SLOTS.start + 1;
const GIVEN_VARIABLES: [(&str, usize); 2] = [("params", PARAMETERS), ("anyObject", ANY_OBJECT)];

pub(crate) struct Cel {
    conditions: Conditions,
    validations: Validations,
    pub(crate) needs: Reads,
    pub(crate) field_names: FieldNames,
    /// Whether its `failurePolicy` is Ignore.
    pub(crate) forgives_errors: bool,
}

impl Cel {
    pub(crate) fn compile(source: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        check_source(source, findings);
        let mut compiler = Compiler::new(Names::default());
        for (name, slot) in GIVEN_VARIABLES {
            let hidden = format!("{RESERVED_PREFIX}{name}");
            let declarations = compiler.declarations().variable(&hidden, slot, Type::Dyn);
            if let Err(error) = declarations.alias(name, &hidden) {
                findings.refuse(source, error);
            }
        }
        compiler.variables(&source.get("variables"), findings);
        let conditions = Conditions::compile(&compiler, &source.get("matchCondition"), findings);
        let validations = Validations::compile(&compiler, &source.get("validations"), findings);
        findings.is_clean().then(|| Self {
            needs: conditions.needs() | validations.needs(),
            field_names: FieldNames::of(**source, &["variables.anyObject"], |_, _| None),
            forgives_errors: source.get("failurePolicy").text() == "Ignore",
            conditions,
            validations,
        })
    }

    /// The messages of the violations, or the condition that is false.
    pub(crate) fn run(
        &self,
        context: &Context<'_>,
        parameters: Value<'_>,
    ) -> Result<Result<Vec<String>, Mismatch>, Abort> {
        let namespace = match context.request.purpose {
            Purpose::Suite => None,
            Purpose::Admission | Purpose::Audit => Inputs::namespace_for(context, self.needs)?,
        };
        let inputs = Inputs::new(context, Value::null())
            .with_namespace(namespace.as_deref())
            .with_slot(PARAMETERS, parameters)
            .with_slot(ANY_OBJECT, context.request.subject());
        Ok(match self.conditions.test(&inputs)? {
            Tested::False(name) => Err(Mismatch::Condition(name)),
            Tested::Failed(_) if self.forgives_errors => Ok(Vec::new()),
            Tested::Failed(error) => Ok(vec![error]),
            Tested::Hold => {
                let failures = self.validations.run(&inputs)?.into_iter();
                let counted =
                    failures.filter(|failure| !(failure.is_error && self.forgives_errors));
                Ok(counted.map(|failure| failure.message).collect())
            }
        })
    }
}

/// Gatekeeper passes over the fields that it does not know, so they are only pointed out.
fn check_source(source: &Field<'_>, findings: &mut Findings) {
    let named = || list(map(any()).and([("name", text()), ("expression", text())]));
    let words = texts(&["expression", "message", "messageExpression"]);
    let fields = [
        (
            "validations",
            list(map(any()).and(["message", "messageExpression"].map(|k| (k, text())))),
        ),
        ("variables", named()),
        ("matchCondition", named()),
        ("failurePolicy", text()),
        ("generateVAP", boolean()),
    ];
    for (key, field) in source.entries() {
        if key == "matchConditions" {
            findings.advise(&field, "has no effect, as in Gatekeeper; write matchCondition");
        } else if fields.iter().all(|(known, _)| *known != key) {
            findings.advise(&field, "is no field of a CEL source, and has no effect");
        }
    }
    let in_validations = source.get("validations").items().flat_map(|item| item.entries());
    for (_, field) in in_validations.filter(|(key, _)| words.field(key).is_none()) {
        findings.advise(&field, "is no field of a validation, and has no effect");
    }
    refuse_faults(&map(any()).and(fields), source, findings);
    if !source.get("validations").has_items() {
        findings.advise(source, "has no validations, so it admits everything");
    }

    let policy = source.get("failurePolicy");
    if !policy.is_null() && !matches!(policy.text(), "Fail" | "Ignore") {
        findings.refuse_choice(&policy, "Fail or Ignore");
    }
    for list in ["variables", "matchCondition"] {
        for name in source.get(list).items().map(|item| item.get("name")) {
            let is_given = GIVEN_VARIABLES.iter().any(|(given, _)| *given == name.text());
            if name.text().starts_with(RESERVED_PREFIX) || (is_given && list == "variables") {
                findings.refuse(&name, format_args!("{} is reserved", quote(name.text())));
            }
        }
    }
}
