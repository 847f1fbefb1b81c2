//! The entries for guards that exempt namespaces do not stop. Each is as narrow as its rules allow, since
//! what it takes fails while we are down.

use std::collections::BTreeSet;

use portcullis_admission::{Exemptions, PolicySet, Reach};
use serde_json::{Value as Json, json};

use super::SELECTED;
use super::conditions::Conditions;

const EXEMPT: &str = "exempt.";
const LABELLED: &str = "labelled-";
pub(super) const OPTIONAL: &str = "optional.";

/// Those that need an entry of their own.
pub(super) fn reaches(policies: &PolicySet) -> BTreeSet<Reach> {
    let all = policies.rules().iter().map(|rule| rule.scope.reach);
    all.filter(|reach| has_entry(*reach, policies)).collect()
}

pub(super) fn has_entry(reach: Reach, policies: &PolicySet) -> bool {
    match reach {
        Reach::NotExempt => false,
        Reach::Everywhere => !policies.exempt_namespaces().is_empty(),
        Reach::Labelled(_) => true,
    }
}

/// How the name of its entry begins.
pub(super) fn prefix(reach: Reach) -> String {
    match reach {
        Reach::NotExempt => String::new(),
        Reach::Everywhere => EXEMPT.into(),
        Reach::Labelled(label) => {
            format!("{LABELLED}{}.", label.rsplit_once('/').map_or(label, |(_, name)| name))
        }
    }
}

/// The reverse of [`prefix`], for the name of a stored entry.
pub(super) fn prefix_of(name: &str) -> &str {
    let name = name.strip_prefix(OPTIONAL).unwrap_or(name);
    let first = name.split_inclusive('.').next().unwrap_or("");
    if first == EXEMPT || first.starts_with(LABELLED) { first } else { "" }
}

pub(super) fn object_selector(reach: Reach) -> Json {
    match reach {
        Reach::Labelled(label) => {
            json!({"matchExpressions": [{"key": label, "operator": "Exists"}]})
        }
        Reach::NotExempt | Reach::Everywhere => json!({}),
    }
}

pub(super) fn select(entry: &mut Json, reach: Reach, exemptions: &Exemptions) {
    let expression = if let Reach::Labelled(_) = reach {
        entry["objectSelector"] = object_selector(reach);
        let without_namespaces = Exemptions { namespaces: BTreeSet::new(), ..exemptions.clone() };
        format!("!({})", Conditions(&without_namespaces).protected())
    } else {
        // The other namespaces come through the usual entries, so a stage still costs one call.
        Conditions(exemptions).exempt()
    };
    entry["matchConditions"] = json!([{"name": format!("{SELECTED}-1"), "expression": expression}]);
}
