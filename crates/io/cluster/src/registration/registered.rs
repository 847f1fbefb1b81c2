//! What the stored webhook configurations send us, held against what a rule needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use portcullis_admission::{Conversion, Obstacle, PolicySet, Reach, Request, Rule, Stage, State};
use portcullis_schema::Discovery;
use portcullis_schema::names::namespace_is;
use portcullis_value::{Document, Value};
use serde::{Deserialize, Serialize};

use super::conditions::Conditions;
use super::table::{Table, key, table_of};
use super::traffic::{self, Need, Route};
use super::{FIXED_ENTRIES, NAME_LABEL, NOT_EXEMPT, Registration, SELECTED};
use super::{exempt, teams, unserved};

/// What only the leader finds out. It tells the other replicas on its Lease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setback {
    /// Why the configurations cannot be brought up to date.
    pub(crate) refused: Option<String>,
    /// Why the API server's calls fail.
    pub(crate) unreachable: Option<String>,
}

/// What the entries of one configuration send.
#[derive(Default, PartialEq)]
struct Sent {
    routes: BTreeMap<Route, Need>,
    /// The routes of entries that do not send all that they match, with the reason.
    flawed: Vec<(Route, Arc<str>)>,
    /// What the entries for exempt namespaces send, by the start of their names.
    exempt: BTreeMap<String, Sent>,
    /// What the entries for teams send, and whether each fails closed.
    teams: Vec<(Table, bool)>,
}

impl Sent {
    /// An entry leaves to an earlier one what both match, so a flaw in either counts.
    fn flaw(&self, route: &Route) -> Option<&str> {
        self.flawed.iter().find(|(flawed, _)| flawed.overlaps(route)).map(|(_, flaw)| &**flaw)
    }
}

/// Or why the configuration is missing.
type Routes = Result<Sent, String>;

/// The two configurations as they were last read.
#[derive(PartialEq)]
pub(crate) struct Registered {
    mutating: Routes,
    validating: Routes,
    setback: Setback,
    is_shadow: bool,
}

impl Default for Registered {
    fn default() -> Self {
        let (mutating, validating) = (Ok(Sent::default()), Ok(Sent::default()));
        Self { mutating, validating, setback: Setback::default(), is_shadow: false }
    }
}

/// The field through which someone else keeps requests from an entry, if there is one.
fn narrowed_by(entry: Value<'_>, reach: Reach, policies: &PolicySet) -> Option<&'static str> {
    let has_terms = |selector: Value<'_>| selector.entries().len() > 0;
    let is_for_teams = entry.get("name").text().starts_with(teams::PREFIX);
    let is_our_term = |term: Value<'_>| {
        if is_for_teams {
            return (term.get("key").text(), term.get("operator").text()) == (NAME_LABEL, "In");
        }
        let mut names = term.get("values").items();
        reach == Reach::NotExempt
            && (term.get("key").text(), term.get("operator").text()) == (NAME_LABEL, "NotIn")
            && names.all(|name| policies.exempt_namespaces().contains(name.text()))
    };
    let not_exempt = Conditions(policies.exemptions()).not_exempt();
    let is_our_condition = |condition: Value<'_>| match condition.get("name").text() {
        NOT_EXEMPT if reach == Reach::NotExempt => {
            condition.get("expression").as_str() == not_exempt.as_deref()
        }
        name => name
            .strip_prefix(SELECTED)
            .is_some_and(|rest| rest.chars().all(|c| c == '-' || c.is_ascii_digit())),
    };
    let namespaces = entry.get("namespaceSelector");
    let (objects, ours) = (entry.get("objectSelector"), exempt::object_selector(reach));
    if has_terms(objects) && objects.to_json() != ours {
        Some("objectSelector")
    } else if has_terms(namespaces.get("matchLabels"))
        || !namespaces.get("matchExpressions").items().all(is_our_term)
    {
        Some("namespaceSelector")
    } else {
        (!entry.get("matchConditions").items().all(is_our_condition)).then_some("matchConditions")
    }
}

impl Registration {
    fn routes(&self, configuration: &Document, policies: &PolicySet) -> Sent {
        let (mut all, reaches) = (Sent::default(), exempt::reaches(policies));
        let entries = configuration.root().get("webhooks").items();
        for entry in entries.filter(|entry| !FIXED_ENTRIES.contains(&entry.get("name").text())) {
            let name = entry.get("name").text();
            let prefix = exempt::prefix_of(name);
            let (sent, reach) = match reaches.iter().find(|it| exempt::prefix(**it) == prefix) {
                Some(reach) => (all.exempt.entry(prefix.into()).or_default(), *reach),
                None if name.starts_with(teams::PREFIX) => {
                    let fails_closed = entry.get("failurePolicy").text() == "Fail";
                    all.teams.push((table_of(entry), fails_closed));
                    (all.exempt.entry(teams::PREFIX.into()).or_default(), Reach::NotExempt)
                }
                None if prefix.is_empty() => (&mut all, Reach::NotExempt),
                None => continue,
            };
            let flaw: Option<Arc<str>> = match narrowed_by(entry, reach, policies) {
                _ if self.is_elsewhere(entry) => Some(
                    "the webhooks are registered at another address than this replica's".into(),
                ),
                field => field.map(|field| {
                    format!(
                        "the webhook {name} leaves out requests, through a change to its {field}"
                    )
                    .into()
                }),
            };
            let fails_closed = entry.get("failurePolicy").text() == "Fail";
            for rule in entry.get("rules").items() {
                let (route, need) = Route::from_rule(rule, fails_closed);
                sent.flawed.extend(flaw.clone().map(|flaw| (route.clone(), flaw)));
                for route in unserved::split(entry, route) {
                    sent.routes.entry(route).or_insert(need.clone());
                }
            }
        }
        all
    }

    /// Takes the mutating configuration and the validating one, or why each is missing.
    pub(crate) fn registered(
        &self,
        configurations: &[Result<Document, String>; 2],
        policies: &PolicySet,
        setback: Setback,
    ) -> Registered {
        let [mutating, validating] = configurations.each_ref().map(|stored| {
            stored
                .as_ref()
                .map(|configuration| self.routes(configuration, policies))
                .map_err(Clone::clone)
        });
        Registered { mutating, validating, setback, is_shadow: self.is_shadow }
    }
}

impl Registered {
    fn of(&self, stage: Stage) -> &Routes {
        match stage {
            Stage::Mutate => &self.mutating,
            Stage::Validate => &self.validating,
        }
    }

    /// Why the API server does not ask us about all that a rule is for, if it does not.
    pub(crate) fn obstacle(
        &self,
        rule: &Rule,
        policies: &PolicySet,
        discovery: &Discovery,
    ) -> Option<Obstacle> {
        let unregistered = |reason: &str| Obstacle::new(State::Unregistered, reason);
        let (mut is_covered, reach, nothing) = (true, rule.scope.reach, Sent::default());
        for stage in [Stage::Validate, Stage::Mutate] {
            if let Some(namespace) = rule.scope.confinement() {
                // Its state says so already.
                if policies.exempt_namespaces().iter().any(|exempt| namespace_is(exempt, namespace))
                {
                    return None;
                }
                let needs = teams::needs([rule], policies, stage, discovery);
                match self.covers_team(stage, namespace, needs) {
                    Ok(covers) => is_covered &= covers,
                    Err(reason) => return Some(unregistered(reason)),
                }
                continue;
            }
            for (route, mut need) in traffic::of([rule], policies, stage, discovery) {
                need.fails_closed &= !self.is_shadow;
                let sent = match self.of(stage) {
                    Ok(sent) => sent,
                    Err(missing) => return Some(unregistered(missing)),
                };
                let usual = (!matches!(reach, Reach::Labelled(_))).then_some(sent);
                let own = exempt::has_entry(reach, policies)
                    .then(|| sent.exempt.get(&exempt::prefix(reach)).unwrap_or(&nothing));
                for sent in usual.into_iter().chain(own) {
                    if let Some(flaw) = sent.flaw(&route) {
                        return Some(unregistered(flaw));
                    }
                    let whole = Route { unserved: None, ..route.clone() };
                    let mut registered =
                        [&route, &whole].into_iter().flat_map(|it| sent.routes.get(it));
                    is_covered &= registered.any(|registered| registered.covers(&need));
                }
            }
        }
        match &self.setback {
            Setback { refused: Some(reason), .. } if !is_covered => Some(unregistered(reason)),
            Setback { unreachable: Some(reason), .. } => {
                Some(Obstacle::new(State::Unreachable, reason))
            }
            _ => (!is_covered)
                .then(|| Obstacle::new(State::Pending, "the leader has yet to register it")),
        }
    }

    /// Whether all that a team's rule needs is sent, or why it will not be.
    fn covers_team(
        &self,
        stage: Stage,
        namespace: &str,
        needs: impl Iterator<Item = (Route, Need)>,
    ) -> Result<bool, &str> {
        let mut is_covered = true;
        for (route, mut need) in needs {
            let sent = self.of(stage).as_ref().map_err(String::as_str)?;
            let has = |key: &str, fails_closed: bool| {
                sent.teams.iter().any(|(table, is_closed)| {
                    (*is_closed || !fails_closed)
                        && table.get(namespace).is_some_and(|keys| keys.contains(key))
                })
            };
            need.fails_closed &= !self.is_shadow;
            let sender = if teams::is_among(&sent.routes, &route, &need) {
                Some(sent)
            } else if has(teams::NO_ROOM, false) {
                return Err("the webhook configuration has no room for so many kinds; name fewer");
            } else {
                let is_listed = has(&key(&route, &need), need.fails_closed);
                sent.exempt.get(teams::PREFIX).filter(|_| is_listed)
            };
            if let Some(flaw) = sender.and_then(|sender| sender.flaw(&route)) {
                return Err(flaw);
            }
            is_covered &= sender.is_some();
        }
        Ok(is_covered)
    }

    /// Whether a request that came through these configurations has been converted, or will be.
    pub(crate) fn conversion(
        &self,
        stage: Stage,
        request: &Request<'_>,
        policies: &PolicySet,
    ) -> Conversion {
        let [sent, seen] = ["requestResource", "resource"].map(|key| request.attributes.get(key));
        if sent.is_map()
            && sent.get("group") == seen.get("group")
            && sent.get("version") != seen.get("version")
        {
            return Conversion::Done;
        }
        let is_registered = |version: &str| {
            let route = Route {
                version: Some(version.into()),
                ..Route::new(
                    Some(request.resource_group),
                    Some(request.resource),
                    Some(request.subresource),
                )
            };
            let sent = self.of(stage).as_ref().ok().filter(|sent| sent.flaw(&route).is_none());
            let need = sent.and_then(|sent| sent.routes.get(&route));
            need.is_some_and(|need| need.operations.contains(&request.operation))
        };
        match policies.preferred_versions().and_then(|all| all.other_than(request)) {
            Some(preferred) if is_registered(&preferred.gvk.version) => Conversion::Elsewhere,
            _ => Conversion::None,
        }
    }
}
