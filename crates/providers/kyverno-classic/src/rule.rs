//! One rule of a policy, compiled.

use portcullis_admission::Findings;
use portcullis_value::{Field, Value};

use crate::generate::Generate;
use crate::guard::Guard;
use crate::matching::{Criteria, Part};
use crate::mutate::{Mutation, Target};
use crate::reader::{Reader, Uses};
use crate::validate::Validation;
use crate::variables::Extractor;
use crate::verify_images::VerifyImages;

pub(crate) struct Rule {
    pub(crate) name: Box<str>,
    pub(crate) include: Criteria,
    pub(crate) exclude: Criteria,
    pub(crate) guard: Guard,
    pub(crate) extractors: Box<[Extractor]>,
    pub(crate) body: Body,
    /// Whether what other rules have generated triggers it.
    pub(crate) follows_generated: bool,
    pub(crate) uses: Uses,
}

pub(crate) enum Body {
    Validate(Validation),
    Mutate(Mutation),
    MutateExisting { mutation: Mutation, targets: Box<[Target]>, on_policy_update: Option<bool> },
    Generate(Generate),
    VerifyImages(VerifyImages),
}

impl Body {
    fn read(rule: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let is_set = |key: &&str| rule.get(key).has_items() || (*rule.get(key)).entries().len() > 0;
        let mut set = ["validate", "mutate", "generate", "verifyImages"].into_iter().filter(is_set);
        let (Some(key), None) = (set.next(), set.next()) else {
            reader
                .findings
                .refuse(rule, "needs exactly one of validate, mutate, generate and verifyImages");
            return None;
        };
        let (field, preconditions) = (rule.get(key), rule.get("celPreconditions"));
        if preconditions.has_items() && rule.at(&["validate", "cel"]).is_null() {
            reader.findings.refuse(&preconditions, "can be used only with validate.cel");
        }
        match key {
            "validate" => Validation::read(rule, reader).map(Self::Validate),
            "generate" => Some(Self::Generate(Generate::read(&field, reader))),
            "mutate" if field.get("targets").has_items() => Some(Self::MutateExisting {
                targets: field.get("targets").items().map(|it| Target::read(&it, reader)).collect(),
                on_policy_update: field
                    .get("mutateExistingOnPolicyUpdate")
                    .present()
                    .map(Value::is_true),
                mutation: Mutation::read(&field, reader)?,
            }),
            "mutate" => Mutation::read(&field, reader).map(Self::Mutate),
            _ => VerifyImages::read(&field, reader).map(Self::VerifyImages),
        }
    }
}

impl Rule {
    pub(crate) fn read(rule: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let reader = &mut Reader::new(findings);
        reader.require(&rule.get("name"));
        let include = Criteria::read(Part::Match, &rule.get("match"), reader);
        let exclude = Criteria::read(Part::Exclude, &rule.get("exclude"), reader);
        Some(Self {
            name: rule.get("name").text().into(),
            include,
            exclude,
            guard: Guard::read(rule, reader),
            extractors: Extractor::read_all(&rule.get("imageExtractors"), reader),
            body: Body::read(rule, reader)?,
            follows_generated: rule
                .get("skipBackgroundRequests")
                .present()
                .is_some_and(|it| !it.is_true()),
            uses: reader.uses.clone(),
        })
    }
}
