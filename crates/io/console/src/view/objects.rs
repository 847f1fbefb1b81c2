//! How policies, rules and exceptions are shown, in lists and on their own pages.

use maud::{Markup, Render, html};
use portcullis_manage::{Entry, Kind, Origin};
use serde_json::Value as Json;

use super::Icon;
use super::parts::{badge, note};
use super::words::{self, items, prose, sentence, span, text};
use crate::visit::Visit;
use crate::web::Url;

pub(crate) const ACTIONS: [&str; 3] = ["deny", "warn", "audit"];
/// The id of the form that holds what is being typed. Buttons outside it can send it too.
pub(crate) const EDITOR_FORM: &str = "editor";

/// An entry, and what the caller may do to it.
pub(crate) struct Shown<'a> {
    pub(crate) visit: &'a Visit,
    pub(crate) kind: Kind,
    pub(crate) entry: Entry,
    pub(crate) spec: Json,
    pub(crate) may_update: bool,
}

pub(crate) fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::PolicyTemplate => "template",
        Kind::Policy => "policy",
        Kind::Rule => "rule",
        Kind::Exception => "exception",
        Kind::NamespaceRule => "namespace rule",
        Kind::ExceptionRequest => "exception request",
    }
}

pub(crate) fn list_title(kind: Kind) -> String {
    match kind {
        Kind::PolicyTemplate => "Catalogue".into(),
        _ if kind.is_namespaced() => sentence(noun(kind)) + "s",
        _ => sentence(kind.plural()),
    }
}

/// The top of a page below a list.
pub(crate) fn subheading(kind: Kind, title: &str, lead: &str, actions: impl Render) -> Markup {
    titled(kind, &html! { h1 { (title) } }, lead, actions)
}

fn titled(kind: Kind, title: &Markup, lead: &str, actions: impl Render) -> Markup {
    html! {
        a.back href=(Url::list(kind)) { (list_title(kind)) }
        header.heading {
            div { div.title { (title) } @if !lead.is_empty() { p.lead { (prose(lead)) } } }
            div.actions { (actions) }
        }
    }
}

/// Warns of an exception whose end has passed.
pub(crate) fn ended_note(spec: &Json) -> Markup {
    let has_ended = words::seconds_until(text(&spec["expiresAt"])).is_some_and(|left| left <= 0);
    let warning = "This exception's end has passed, so it covers nothing.";
    html! { @if has_ended { div #ended { (note("caution", warning)) } } }
}

/// A `match` in a few words. Other fields are named, so that it does not seem wider than it is.
pub(crate) fn scope(matching: &Json) -> String {
    const LISTS: [(&str, &[&str]); 6] = [
        ("", &["kinds"]),
        ("through ", &["subresources"]),
        ("named ", &["names", "namePatterns"]),
        ("in ", &["namespaces", "namespacePatterns"]),
        ("not in ", &["excludedNamespaces", "excludedNamespacePatterns"]),
        ("for ", &["users", "userPatterns"]),
    ];
    let mut parts = Vec::new();
    for (word, keys) in LISTS {
        let names: Vec<_> = keys.iter().flat_map(|key| items(&matching[key])).map(text).collect();
        parts.extend((!names.is_empty()).then(|| format!("{word}{}", names.join(", "))));
    }
    let selector = &matching["labelSelector"];
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    parts.extend(labels.map(|(key, value)| format!("with {key}={}", text(value))));
    let is_told = |key: &str| {
        LISTS.iter().any(|(_, keys)| keys.contains(&key))
            || key == "labelSelector" && selector["matchExpressions"].is_null()
    };
    let others = matching.as_object().into_iter().flat_map(|fields| fields.keys());
    parts.extend(others.filter(|key| !is_told(key)).map(|key| format!("by {key}")));
    parts.join(" · ")
}

/// Other providers have their own words for an action, and Kyverno has one for each rule.
fn foreign_actions(spec: &Json) -> Vec<&str> {
    let listed = items(&spec["validationActions"]).iter();
    let mut words =
        Vec::from_iter(listed.chain([&spec["enforcementAction"]]).filter_map(Json::as_str));
    words.extend((words.is_empty() && spec["validations"].is_array()).then_some("deny"));
    for rule in items(&spec["rules"]) {
        let checks = [&rule["validate"]].into_iter().chain(items(&rule["verifyImages"]));
        for check in checks.filter(|check| check.is_object()) {
            let said =
                check["failureAction"].as_str().unwrap_or(text(&spec["validationFailureAction"]));
            let word = if said.eq_ignore_ascii_case("enforce") { "deny" } else { "audit" };
            words.extend((!words.contains(&word)).then_some(word));
        }
    }
    words
}

impl<'a> Shown<'a> {
    /// `has_right` is the caller's right to update it.
    pub(crate) fn new(visit: &'a Visit, kind: Kind, entry: Entry, has_right: bool) -> Self {
        let spec = entry.object.root().get("spec").to_json();
        Self { visit, kind, spec, may_update: has_right && !entry.is_read_only(), entry }
    }

    pub(crate) async fn get(
        visit: &'a Visit,
        kind: Kind,
        id: &str,
    ) -> portcullis_manage::Result<Self> {
        let entry = visit.get(kind, id).await?;
        Ok(Self::new(visit, kind, entry, visit.may("update", kind, id).await))
    }

    pub(crate) fn name(&self) -> &str {
        if self.kind.is_namespaced() {
            return &self.entry.id;
        }
        self.entry.object.root().at(&["metadata", "name"]).text()
    }

    /// Whether it is of one of our kinds, and so has their fields.
    pub(crate) fn is_own(&self) -> bool {
        !self.entry.id.contains(':')
    }

    pub(crate) fn url(&self) -> Url {
        Url::object(self.kind, &self.entry.id)
    }

    pub(crate) fn switch(&self) -> Markup {
        let is_on = self.spec["enabled"] != false;
        html! {
            form method="post" action=(self.url().join("enabled")) data-swap {
                (self.hidden_fields())
                button.switch id={ "switch-" (self.entry.id) } role="switch" aria-checked=(is_on)
                    aria-label={ "Enable " (self.name()) } name="enabled" value=(!is_on)
                    disabled[!self.may_update] {}
            }
        }
    }

    pub(crate) fn action(&self) -> Markup {
        let declared = self.spec["action"].as_str().unwrap_or("deny");
        if !self.is_own() {
            return html! { @for word in foreign_actions(&self.spec) { (badge(word)) " " } };
        }
        if !self.may_update {
            return badge(declared);
        }
        html! {
            form.segments method="post" action=(self.url().join("action")) data-swap
                aria-label={ "Action of " (self.name()) } {
                (self.hidden_fields())
                @for action in ACTIONS {
                    button.(action) id={ (action) "-" (self.entry.id) } name="to" value=(action)
                        aria-pressed=(action == declared) { (sentence(action)) }
                }
            }
        }
    }

    fn hidden_fields(&self) -> Markup {
        html! { (self.visit.proof()) input type="hidden" name="back" value=(self.visit.here()); }
    }

    /// Marks what has to be changed somewhere else.
    pub(crate) fn origin_tag(&self) -> Markup {
        html! {
            @if let Some(reason) = self.why_read_only() {
                span.tag title=(reason) { (Icon::Lock) (self.entry.origin.as_str()) }
            }
        }
    }

    fn why_read_only(&self) -> Option<String> {
        Some(match &self.entry.origin {
            Origin::Store => return None,
            Origin::File(name) => format!("Read-only: it comes from {name}. Change it there."),
            Origin::Cluster => {
                "Read-only: it is another provider's. Change it with kubectl.".into()
            }
            Origin::BuiltIn => "Read-only: it is built in.".into(),
        })
    }

    pub(crate) fn time_left(&self) -> Markup {
        let at = text(&self.spec["expiresAt"]);
        html! {
            @match words::seconds_until(at) {
                None => span.muted { "Never expires" },
                Some(seconds @ 1..) => time.soon[seconds < 86_400] datetime=(at) title=(at) {
                    (span(seconds.unsigned_abs())) " left"
                },
                Some(_) => span.muted { "Ended " (words::ago(at)) },
            }
        }
    }

    /// It saves the editor too, so what goes live is what is on the page.
    fn heading_switch(&self) -> Markup {
        if !self.may_update {
            return self.switch();
        }
        let is_on = self.spec["enabled"] != false;
        let (intent, words) = if is_on { ("disable", "off") } else { ("enable", "on") };
        html! {
            button.switch id={ "switch-" (self.entry.id) } role="switch" aria-checked=(is_on)
                aria-label={ "Enable " (self.name()) } title={ "Save, and switch it " (words) }
                form=(EDITOR_FORM) name="intent" value=(intent) {}
        }
    }

    /// The other tab takes over what has been typed. A template's is the form of a new rule.
    fn tabs(&self, current: &str) -> Markup {
        let tabs =
            [("settings", "Settings", self.url()), ("yaml", "YAML", self.url().join("yaml"))];
        html! {
            nav.tabs aria-label="Views" {
                @for (tab, label, url) in tabs {
                    @if tab != current && self.may_update && self.kind != Kind::PolicyTemplate {
                        button form=(EDITOR_FORM) name="intent" value=(tab) { (label) }
                    } @else {
                        a href=(url) aria-current=[(tab == current).then_some("page")] { (label) }
                    }
                }
            }
        }
    }

    /// The top of its own pages. `tab` is `settings` or `yaml`.
    pub(crate) async fn heading(&self, tab: &str) -> Markup {
        let Self { visit, kind, entry, spec, .. } = self;
        let may_delete = !entry.is_read_only() && visit.may("delete", *kind, &entry.id).await;
        let is_guard = entry.origin == Origin::BuiltIn && *kind == Kind::Policy;
        let title = html! {
            h1 { (self.name()) } span #state data-refresh { (badge(&entry.state)) }
            @if kind.has_switch() { (self.heading_switch()) }
        };
        let actions = html! {
            @if entry.origin == Origin::Store { a.button href=(self.url().join("history")) { "History" } }
            @if !is_guard { a.button href=(self.url().join("export")) { "Export" } }
            @if may_delete { a.button.danger href=(self.url().join("delete")) { "Delete" } }
        };
        let lead = if self.is_own() { text(&spec["description"]) } else { "" };
        let is_switched = matches!(entry.state.as_str(), "Disabled" | "Expired");
        html! {
            (titled(*kind, &title, lead, actions))
            @if !entry.message.is_empty() && !is_switched { (note("caution", &entry.message)) }
            (ended_note(spec))
            @if let Some(reason) = self.why_read_only() {
                (note("plain", reason))
            } @else if !self.may_update {
                (note("plain", "Read-only: you may look at this, but not change it."))
            }
            @let has_tabs = self.is_own() && !kind.is_namespaced();
            @if has_tabs || *kind == Kind::Policy { (self.tabs(tab)) }
        }
    }
}

#[test]
fn kyvernos_policies_show_what_they_do() {
    use serde_json::json;
    let (plain, audits) =
        (json!({"validate": {}}), json!({"validate": {"failureAction": "Audit"}}));
    for (spec, expected) in [
        (json!({"rules": [plain, plain]}), "audit"),
        (json!({"validationFailureAction": "Enforce", "rules": [plain, audits]}), "deny audit"),
        (json!({"rules": [{"mutate": {}}]}), ""),
        (json!({"validations": []}), "deny"),
        (json!({"validations": [], "validationActions": ["Warn"]}), "Warn"),
    ] {
        assert_eq!(foreign_actions(&spec).join(" "), expected, "{spec}");
    }
}
