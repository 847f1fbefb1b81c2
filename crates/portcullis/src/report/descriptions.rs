//! What a policy says about itself, for reports that describe their rules.

use std::collections::HashMap;

use portcullis_admission::PolicyObject;
use portcullis_provider::{Description, Format};

/// By the name that violations have for their policy.
#[derive(Default)]
pub(super) struct Descriptions(HashMap<String, (String, String)>);

impl Descriptions {
    pub(super) fn of(formats: &[Format], objects: &[PolicyObject]) -> Self {
        let all = formats.iter().flat_map(|each| each.conventions.describe(&each.select(objects)));
        let words = |Description { policy, title, description }| {
            let words = (title.trim().to_owned(), description.trim().to_owned());
            (words != Default::default()).then_some((policy, words))
        };
        Self(all.filter_map(words).collect())
    }

    /// A title and a description, neither of them empty.
    pub(super) fn get(&self, rule: &str, policy: &str) -> (String, String) {
        let (title, description) = self.0.get(policy).cloned().unwrap_or_default();
        let plain = if rule == policy {
            format!("The rule {rule}")
        } else {
            format!("The rule {rule} of the policy {policy}")
        };
        let title = if title.is_empty() { plain.clone() } else { title };
        (title, if description.is_empty() { format!("{plain}.") } else { description })
    }
}
