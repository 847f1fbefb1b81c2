//! The flags of Gatekeeper's Deployments.

use portcullis_gatekeeper::{Glob, Settings};
use portcullis_value::Value;

use super::report::{Report, some_of};
use super::survey::{Hook, Survey};

/// Flags that change no verdict, and what there is in their place.
const INCIDENTAL: [(&str, &str); 8] = [
    ("audit-from-cache", "an audit always lists from the API server"),
    ("audit-interval", "give `serve` --audit-interval, with a unit"),
    ("constraint-violations-limit", "a status lists 20, and the findings API has the rest"),
    ("emit-admission-events", "decisions are in the log and the management API"),
    ("emit-audit-events", "findings are in the management API, and in --policy-reports"),
    ("enable-admission-violation-export", "decisions are in the log and the management API"),
    ("enable-violation-export", "findings are in the management API, and in --policy-reports"),
    ("external-data-provider-response-cache-ttl", "answers are kept for three minutes"),
];

/// Names and values, as Go reads them: one dash or two, and a value after `=` or in the next word.
struct Flags<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Flags<'a> {
    fn parse(words: impl Iterator<Item = &'a str>) -> Self {
        let (mut words, mut flags) = (words.peekable(), Vec::new());
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { continue };
            flags.push(flag.split_once('=').unwrap_or_else(|| {
                (flag, words.next_if(|next| !next.starts_with('-')).unwrap_or("true"))
            }));
        }
        Self(flags)
    }

    fn of(deployment: Value<'a>) -> Self {
        let containers = deployment.at(&["spec", "template", "spec", "containers"]).items();
        let words = containers.flat_map(|container| {
            container.get("command").items().chain(container.get("args").items())
        });
        Self::parse(words.map(Value::text))
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(flag, _)| *flag == name).map(|(_, value)| *value)
    }

    /// Whether a switch is on, if it is given.
    fn switch(&self, name: &str) -> Option<bool> {
        let last = self.values(name).last();
        last.map(|value| !matches!(value, "0" | "f" | "F" | "false" | "False" | "FALSE"))
    }

    /// Without `--operation` a pod does everything.
    fn performs(&self, operation: &str) -> bool {
        let mut named = self.values("operation").flat_map(|list| list.split(',')).peekable();
        named.peek().is_none() || named.any(|value| value == operation)
    }
}

pub(super) fn compare(survey: &Survey, settings: &Settings, report: &mut Report) {
    let mut has_webhook = false;
    for deployment in survey.deployments() {
        let flags = Flags::of(deployment);
        for (name, instead) in INCIDENTAL.iter().filter(|flag| flags.switch(flag.0) == Some(true)) {
            report.note(format!("Gatekeeper's --{name} does not carry over: {instead}"));
        }
        if flags.performs("webhook") || flags.performs("mutation-webhook") {
            has_webhook = true;
            let home = deployment.at(&["metadata", "namespace"]).text();
            if home != settings.namespace {
                let message = format!(
                    "Gatekeeper reads its Config in {home}; Portcullis would look in {}",
                    settings.namespace
                );
                report.differ("flags", message, format!("--gatekeeper-namespace={home}"));
            }
            features(survey, &flags, settings, report);
        }
        if flags.performs("webhook") {
            ignore_label(survey, &flags, settings, report);
        }
    }
    if !has_webhook {
        report.differ(
            "flags",
            "no Deployment with the label gatekeeper.sh/system=yes runs Gatekeeper's webhook, so its \
             flags are unknown",
            "compare them yourself with those in `portcullis preflight --help`",
        );
    }
}

fn features(survey: &Survey, flags: &Flags<'_>, settings: &Settings, report: &mut Report) {
    let is_off = |name| flags.switch(name) == Some(false);
    match (is_off("enable-k8s-native-validation"), settings.force_rego) {
        (true, false) => report.differ(
            "flags",
            "Gatekeeper runs no CEL; Portcullis would prefer a template's CEL to its Rego",
            "--gatekeeper-force-rego",
        ),
        (false, true) => report.differ(
            "flags",
            "Gatekeeper prefers a template's CEL; Portcullis would run its Rego",
            "leave out --gatekeeper-force-rego",
        ),
        _ => {}
    }
    let expansions =
        some_of(survey.objects_of("ExpansionTemplate").map(|template| template.name()));
    if is_off("enable-generator-resource-expansion") && !expansions.is_empty() {
        let message = format!("Gatekeeper has expansion off; Portcullis would apply {expansions}");
        report.differ("flags", message, "delete those ExpansionTemplates");
    }
    let providers = some_of(survey.objects_of("Provider").map(|provider| provider.name()));
    if is_off("enable-external-data") && !providers.is_empty() {
        let message =
            format!("Gatekeeper has external data off; Portcullis would call {providers}");
        report.differ("flags", message, "delete those Providers");
    } else if !providers.is_empty() {
        report.note(format!(
            "Portcullis has to reach {providers}; one that checks its caller's certificate needs \
             --external-data-cert-dir"
        ));
    }
    let referential =
        survey.rules(Hook::Validation).filter(|rule| !rule.logic.needs.reads.is_empty());
    let referential = some_of(referential.map(|rule| rule.name.as_str()));
    if is_off("enable-referential-rules") && !referential.is_empty() {
        let message =
            format!("Gatekeeper has referential rules off; Portcullis would enforce {referential}");
        report.differ("flags", message, "delete those constraints, or make them dryrun");
    }
    let mutates = survey.hooks_in_use().any(|hook| hook == Hook::Mutation);
    if mutates && flags.switch("mutation-annotations") == Some(true) {
        report.differ(
            "flags",
            "Gatekeeper annotates the objects that it mutates; Portcullis would not",
            "drop Gatekeeper's --mutation-annotations, once nothing reads them",
        );
    }
}

fn ignore_label(survey: &Survey, flags: &Flags<'_>, settings: &Settings, report: &mut Report) {
    let names = flags.values("exempt-namespace").map(String::from);
    let prefixes = flags.values("exempt-namespace-prefix").map(|text| format!("{text}*"));
    let suffixes = flags.values("exempt-namespace-suffix").map(|text| format!("*{text}"));
    let mut theirs = Vec::from_iter(names.chain(prefixes).chain(suffixes));
    if survey.entries(Hook::Label).next().is_none() {
        theirs = vec!["*".into()];
    }
    let ours = Vec::from_iter(settings.may_be_ignored.iter().map(Glob::to_string));
    for glob in beyond(&theirs, &ours).filter(|glob| **glob != settings.namespace) {
        report.differ(
            "ignore-label",
            format!("Gatekeeper lets {glob} carry the ignore label; Portcullis would not"),
            format!("--gatekeeper-allow-ignore-label='{glob}'"),
        );
    }
    // Whoever allows a name that has the label already has been told to.
    let is_labelled = |name: &str| {
        let metadata = survey.namespaces.iter().map(|namespace| namespace.root().get("metadata"));
        metadata.filter(|metadata| metadata.get("name").text() == name).any(|metadata| {
            metadata.get("labels").find(portcullis_gatekeeper::IGNORE_LABEL).is_some()
        })
    };
    for glob in beyond(&ours, &theirs).filter(|glob| !is_labelled(glob)) {
        report.differ(
            "ignore-label",
            format!("Portcullis would let {glob} carry the ignore label; Gatekeeper does not"),
            format!("leave out --gatekeeper-allow-ignore-label='{glob}'"),
        );
    }
}

/// The globs that take in some name which none of `others` does. No name has a star, so a glob
/// that matches the text of another takes in all that the other does.
fn beyond<'g>(globs: &'g [String], others: &[String]) -> impl Iterator<Item = &'g String> {
    let others: Vec<Glob> = others.iter().filter_map(|other| other.parse().ok()).collect();
    globs.iter().filter(move |glob| !others.iter().any(|other| other.matches(glob)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_in_each_of_gos_spellings() {
        let line = "/manager -a=1 --a 2 --on --off=true --off=F -operation audit,status";
        let flags = Flags::parse(line.split(' '));
        assert_eq!(Vec::from_iter(flags.values("a")), ["1", "2"]);
        assert_eq!(
            ["on", "off", "b"].map(|flag| flags.switch(flag)),
            [Some(true), Some(false), None]
        );
        assert!(flags.performs("status") && !flags.performs("webhook"));
        assert!(Flags(Vec::new()).performs("webhook"));
    }

    #[test]
    fn a_wider_glob_stands_for_a_narrower() {
        let globs = ["team-a", "team-b*", "team*", "*-ops", "lab*"].map(String::from);
        let others = ["team-*", "*ops", "lab"].map(String::from);
        assert_eq!(Vec::from_iter(beyond(&globs, &others)), ["team*", "lab*"]);
    }
}
