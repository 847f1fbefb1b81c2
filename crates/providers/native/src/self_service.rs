//! The requests that need no approval. The clock starts at `creationTimestamp`, which no edit moves. A
//! team can delete its request and make it again, so the Rule also says when self-service ends.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use portcullis_admission::{Exception, Loaded, PolicyObject};
use portcullis_value::{Value, quote};

use crate::exceptions::time;
use crate::loader::Surroundings;
use crate::matching::Criteria;
use crate::namespace_rules::is_deleted;

/// The Rules and NamespaceRules that allow it, by their ids.
pub(crate) struct SelfService<'o>(HashMap<String, (Value<'o>, Criteria)>);

fn duration(text: &str) -> Option<Duration> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let (count, unit) =
        units.iter().find_map(|(end, unit)| Some((text.strip_suffix(*end)?, unit)))?;
    Some(Duration::from_secs(u64::from(count.parse::<u32>().ok()?) * unit))
}

fn latest_end(terms: Value<'_>, created: SystemTime) -> Option<SystemTime> {
    let end = created.checked_add(duration(terms.get("maxDuration").text())?)?;
    Some(end.min(time(terms.get("until"))?))
}

impl<'o> SelfService<'o> {
    pub(crate) fn new(
        rules: impl Iterator<Item = &'o PolicyObject>,
        surroundings: &Surroundings<'_>,
        loaded: &Loaded,
    ) -> Self {
        let offer = |rule: &'o PolicyObject| {
            let terms = rule.document.root().at(&["spec", "selfService"]).present()?;
            (rule.own_namespace().is_none() || !is_deleted(rule)).then_some(())?;
            let remarks = loaded.remarks.get(&rule.identity());
            remarks.is_none_or(|remarks| remarks.faults.is_empty()).then_some(())?;
            Some((rule.id(), (terms, surroundings.read_match(rule, &mut Loaded::default())?)))
        };
        Self(rules.filter_map(offer).collect())
    }

    /// The error says what would do without approval, if anything would.
    pub(crate) fn allows(&self, request: &PolicyObject, wanted: &Exception) -> Result<(), String> {
        let namespace = request.own_namespace().unwrap_or("");
        let created = time(request.document.root().at(&["metadata", "creationTimestamp"]));
        let (created, end) = created.zip(wanted.expires).ok_or_else(String::new)?;
        let offers = wanted.rules.iter().map(|name| {
            let name = name.rule.as_ref()?;
            // A rule for other namespaces is not the team's to know of.
            let (terms, _) = self.0.get(name).filter(|(_, rule)| rule.may_hold_in(namespace))?;
            Some((name, *terms))
        });
        let offers: Vec<_> = offers.collect::<Option<_>>().ok_or_else(String::new)?;
        let mut offers = offers.into_iter();
        match offers.find(|(_, terms)| latest_end(*terms, created).is_none_or(|last| end > last)) {
            None => Ok(()),
            Some((name, terms)) => Err(format!(
                "; {} allows self-service only for {} from the request's creation, and until {}",
                quote(name),
                terms.get("maxDuration").text(),
                terms.get("until").text(),
            )),
        }
    }
}
