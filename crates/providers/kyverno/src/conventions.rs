//! What reports, audits and `install` learn of Kyverno's resources.

use portcullis_admission::PolicyObject;
use portcullis_kyverno_common::{Kind, Name};
use portcullis_provider::{Control, Conventions, Description};
use portcullis_value::Value;

use crate::cluster;

/// Autogen cuts its names to this.
const MAX_RULE_NAME: usize = 63;

pub(crate) struct Upstream;

/// One of the annotations `policies.kyverno.io/…`.
pub(crate) fn annotation<'o>(object: &'o PolicyObject, key: &str) -> &'o str {
    let key = format!("policies.kyverno.io/{key}");
    object.document.root().at(&["metadata", "annotations", &key]).text()
}

fn policies(objects: &[PolicyObject]) -> impl Iterator<Item = &PolicyObject> {
    objects.iter().filter(|object| Kind::of(&object.gvk).is_some_and(Kind::is_policy))
}

impl Conventions for Upstream {
    fn report_fields(&self, object: &PolicyObject, rule: &str) -> Vec<(&'static str, String)> {
        cluster::report_fields(object, rule)
    }

    /// A Kyverno's next release could not be installed over ours.
    fn completes_crds(&self) -> bool {
        false
    }

    fn is_our_crd(&self, crd: Value<'_>) -> bool {
        cluster::crds::is_ours(crd)
    }

    fn describe(&self, objects: &[PolicyObject]) -> Vec<Description> {
        let describe = |object| Description {
            policy: Name::of_policy(object).policy,
            title: annotation(object, "title").trim().into(),
            description: annotation(object, "description").trim().into(),
        };
        policies(objects).map(describe).collect()
    }

    /// Other categories are topics, not standards.
    fn controls(&self, objects: &[PolicyObject]) -> Vec<(String, Vec<Control>)> {
        const STANDARD: &str = "Pod Security Standards";
        let mut all = Vec::new();
        for object in
            policies(objects).filter(|one| annotation(one, "category").starts_with(STANDARD))
        {
            let title = Some(annotation(object, "title").trim()).filter(|title| !title.is_empty());
            let id = title.unwrap_or(object.name()).to_owned();
            let control = Control { standard: STANDARD.into(), id, title: String::new() };
            let rules = object.document.root().at(&["spec", "rules"]).items().flat_map(|rule| {
                ["", "autogen-", "autogen-cronjob-"].map(|prefix| {
                    let name = format!("{prefix}{}", rule.get("name").text());
                    Name::of_rule(object, &name[..name.floor_char_boundary(MAX_RULE_NAME)])
                })
            });
            all.extend(
                rules
                    .chain([Name::of_policy(object)])
                    .map(|rule| (rule.name, vec![control.clone()])),
            );
        }
        all
    }
}
