//! Kyverno's objects as the team of one namespace sees them: those that bear on it, selecting no other.

use portcullis_admission::{LabelSelector, PolicyObject};
use portcullis_kyverno_classic::AUTOGEN_ANNOTATION;
use portcullis_kyverno_common::{Kind, Name, Settings, wildcard};
use portcullis_matching::namespaces::shown_in;
use portcullis_schema::names::NAME_LABEL;
use portcullis_value::{Budget, Document, Value};
use serde_json::{Value as Json, json};

use super::calls_server;

/// In place of a list that leaves the team's namespace out. No namespace can have this name.
const OTHERS: &str = "(others)";

/// `None` if something that bears on the namespace cannot be shown: an exception in CEL, whose conditions
/// are about other teams, or a call to a server, whose headers may hold a token.
pub(crate) fn within(
    settings: &Settings,
    all: &[&PolicyObject],
    namespace: Value<'_>,
) -> Option<Vec<PolicyObject>> {
    let name = namespace.at(&["metadata", "name"]).text();
    let team = Team { name, namespace, budget: Budget::for_input(0, None) };
    let (mut shown, mut reads_entries) = (Vec::new(), false);
    // GlobalContextEntries come last.
    for kind in Kind::ALL {
        for object in all.iter().filter(|object| Kind::of(&object.gvk) == Some(kind)) {
            let (own, spec) = (Name::namespace(object), object.document.root().get("spec"));
            let bears = match kind {
                Kind::GlobalContextEntry => reads_entries,
                Kind::GeneratingPolicy | Kind::NamespacedGeneratingPolicy => false,
                Kind::ClassicException | Kind::CelException => {
                    let mut counting = settings.exception_namespaces.iter();
                    counting.any(|pattern| team.fits(pattern, own.unwrap_or_default()))
                        && team.may_match(spec.get("match"))
                }
                _ if own.is_some_and(|own| own != name) => false,
                Kind::ClusterPolicy | Kind::Policy => spec.get("rules").items().any(|rule| {
                    rule.get("generate").is_null() && team.may_match(rule.get("match"))
                }),
                _ => team.is_selected(spec.at(&["matchConstraints", "namespaceSelector"])),
            };
            if !bears {
                continue;
            }
            if kind == Kind::CelException || calls_server(object) {
                return None;
            }
            let text = spec.to_json().to_string();
            reads_entries |= text.contains("globalReference") || text.contains("globalContext");
            shown.push(shown_in(name, object, |shown| team.narrow(object, shown)));
        }
    }
    team.budget.status().ok().map(|()| shown)
}

struct Team<'a> {
    name: &'a str,
    namespace: Value<'a>,
    /// If it is spent, nothing is shown.
    budget: Budget,
}

impl Team<'_> {
    fn fits(&self, pattern: &str, text: &str) -> bool {
        wildcard::matches(pattern, text, &self.budget).unwrap_or(true)
    }

    fn is_listed(&self, namespaces: Value<'_>) -> bool {
        !namespaces.has_items() || namespaces.items().any(|it| self.fits(it.text(), self.name))
    }

    fn is_selected(&self, selector: Value<'_>) -> bool {
        let labels = self.namespace.at(&["metadata", "labels"]).entries();
        let is_there = |(key, value): (&str, Value<'_>)| {
            labels
                .clone()
                .any(|(label, has)| self.fits(key, label) && self.fits(value.text(), has.text()))
        };
        let expressions =
            Document::from(json!({"matchExpressions": selector.get("matchExpressions")}));
        selector.get("matchLabels").entries().all(is_there)
            && LabelSelector::read(expressions.root()).is_none_or(|it| it.selects(self.namespace))
    }

    /// Of a map with `namespaces` or a `namespaceSelector`.
    fn is_taken_in(&self, criteria: Value<'_>) -> bool {
        self.is_listed(criteria.get("namespaces"))
            && self.is_selected(criteria.get("namespaceSelector"))
    }

    fn may_match(&self, criteria: Value<'_>) -> bool {
        let holds = |block: Value<'_>| self.is_taken_in(block.get("resources"));
        match (criteria.get("any"), criteria.get("all")) {
            (any, _) if any.has_items() => any.items().any(holds),
            (_, all) if all.has_items() => all.items().all(holds),
            _ => holds(criteria),
        }
    }

    fn narrow(&self, object: &PolicyObject, shown: &mut Json) {
        if let Some(kinds) =
            object.document.root().at(&["metadata", "annotations", AUTOGEN_ANNOTATION]).as_str()
        {
            shown["metadata"]["annotations"] = json!({AUTOGEN_ANNOTATION: kinds});
        }
        let Some(spec) = shown.get_mut("spec") else { return };
        for key in ["match", "matchConstraints"] {
            spec.get_mut(key).into_iter().for_each(|criteria| self.mask(criteria));
        }
        self.keep_override(spec.get_mut("validationFailureActionOverrides"));
        for rule in spec.get_mut("rules").and_then(Json::as_array_mut).into_iter().flatten() {
            for key in ["match", "exclude"] {
                rule.get_mut(key).into_iter().for_each(|criteria| self.mask(criteria));
            }
            self.keep_override(rule.pointer_mut("/validate/failureActionOverrides"));
        }
    }

    /// Only the first that takes the namespace in counts.
    fn keep_override(&self, overrides: Option<&mut Json>) {
        let Some(overrides) = overrides.and_then(Json::as_array_mut) else { return };
        overrides.retain(|entry| self.is_taken_in(Document::from(entry).root()));
        overrides.truncate(1);
        overrides.iter_mut().for_each(|entry| self.mask(entry));
    }

    /// Makes every choice of namespaces in a `match` say the same of this one, and nothing of others.
    fn mask(&self, criteria: &mut Json) {
        for (key, value) in criteria.as_object_mut().into_iter().flatten() {
            let written = Document::from(&*value);
            match (key.as_str(), value) {
                ("any" | "all", Json::Array(blocks)) => {
                    blocks.iter_mut().for_each(|it| self.mask(it))
                }
                ("resources", resources) => self.mask(resources),
                ("namespaces", Json::Array(names)) if !names.is_empty() => {
                    *names = vec![
                        if self.is_listed(written.root()) { self.name } else { OTHERS }.into(),
                    ];
                }
                ("namespaceSelector", selector @ Json::Object(_)) => {
                    let operator = if self.is_selected(written.root()) { "In" } else { "NotIn" };
                    let test =
                        json!({"key": NAME_LABEL, "operator": operator, "values": [self.name]});
                    *selector = json!({"matchExpressions": [test]});
                }
                _ => {}
            }
        }
    }
}

#[test]
fn a_team_gets_what_selects_its_namespace_and_no_other_name() {
    let object = |kind: Kind, namespace: &str, name: &str, spec: Json| {
        let object = json!({"metadata": {"name": name, "namespace": namespace}, "spec": spec});
        PolicyObject { gvk: kind.resource().gvk, document: Document::from(object).into() }
    };
    let any = |resources: Json| json!({"any": [{"resources": resources}]});
    let rules = |rule: Json| json!({"rules": [rule]});
    let (bank, both) = (json!({"namespaces": ["bank"]}), json!({"namespaces": ["bank", "sh*"]}));
    let by_label = |tier: &str| json!({"namespaceSelector": {"matchLabels": {"tier": tier}}});
    let all = [
        object(
            Kind::ClusterPolicy,
            "",
            "both",
            rules(json!({"match": any(both.clone()), "exclude": bank})),
        ),
        object(Kind::ClusterPolicy, "", "bank", rules(json!({"match": any(bank)}))),
        object(Kind::ClusterPolicy, "", "wild", rules(json!({"match": any(by_label("w*"))}))),
        object(Kind::Policy, "bank", "theirs", rules(json!({}))),
        object(Kind::Policy, "shop", "own", rules(json!({}))),
        object(Kind::ClassicException, "waivers", "counts", json!({"match": any(both.clone())})),
        object(Kind::ClassicException, "bank", "ignored", json!({"match": any(both)})),
        object(
            Kind::ValidatingPolicy,
            "",
            "labelled",
            json!({"matchConstraints": by_label("bank")}),
        ),
        object(Kind::GlobalContextEntry, "", "unused", json!({})),
    ];
    let settings = Settings { exception_namespaces: vec!["waivers".into()], ..Settings::default() };
    let shop = Document::from(json!({"metadata": {"name": "shop", "labels": {"tier": "web"}}}));
    let shown = within(&settings, &Vec::from_iter(&all), shop.root()).unwrap();
    assert_eq!(
        Vec::from_iter(shown.iter().map(PolicyObject::name)),
        ["both", "wild", "own", "counts"]
    );
    let narrowed =
        json!({"match": any(json!({"namespaces": ["shop"]})), "exclude": {"namespaces": [OTHERS]}});
    assert_eq!(shown[0].document.root().get("spec").to_json(), rules(narrowed));
    assert!(!format!("{shown:?}").contains("bank"), "{shown:?}");

    let call = rules(json!({"context": [{"apiCall": {"service": {"url": "https://a.example"}}}]}));
    for hidden in [
        object(Kind::CelException, "waivers", "cel", json!({})),
        object(Kind::ClusterPolicy, "", "calls", call),
    ] {
        assert_eq!(within(&settings, &[&hidden], shop.root()), None);
    }
}
