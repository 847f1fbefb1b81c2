//! A server with the policies beside this file, called as an API server calls it.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Client;
use serde_json::Value as Json;

use crate::support::case::items;
use crate::support::server::{Server, client_trusting};

pub(super) const POLICIES: &str =
    concat!("--policy=", env!("CARGO_MANIFEST_DIR"), "/tests/e2e/properties/policies.yaml");

pub(super) struct Webhook {
    server: Server,
    client: Client,
}

/// What a request was told. Each line is `[rule] message`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Verdict {
    pub(super) allowed: bool,
    pub(super) denials: BTreeSet<String>,
    pub(super) warnings: BTreeSet<String>,
}

/// What came of the mutating stage.
pub(super) struct Mutated {
    pub(super) verdict: Verdict,
    /// The operations of the patch.
    pub(super) patch: Vec<Json>,
    /// The review, with the patch applied to its object.
    pub(super) review: Json,
}

pub(super) fn lines(list: &Json) -> BTreeSet<String> {
    items(list).iter().map(|line| line.as_str().unwrap().to_owned()).collect()
}

impl Verdict {
    fn of(response: &Json) -> Self {
        let denial = response["status"]["message"].as_str().unwrap_or("");
        Self {
            allowed: response["allowed"].as_bool().unwrap(),
            denials: denial.lines().map(str::to_owned).collect(),
            warnings: lines(&response["warnings"]),
        }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.denials.iter().chain(&self.warnings).map(String::as_str)
    }
}

impl Webhook {
    pub(super) fn start() -> Self {
        let server = Server::start(&[POLICIES]);
        Self { client: client_trusting(&server.authority()).build().unwrap(), server }
    }

    fn ask(&self, stage: &str, review: &Json) -> Json {
        let url = format!("https://{}/{stage}?timeout=30s", self.server.address);
        let response = self.client.post(url).json(review).send().unwrap();
        assert_eq!(response.status(), 200, "{:?} for {review}", response.text());
        response.json::<Json>().unwrap()["response"].take()
    }

    pub(super) fn mutate(&self, review: &Json) -> Mutated {
        let (response, mut patched) = (self.ask("mutate", review), review.clone());
        let text = response["patch"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        let text = text.as_deref().unwrap_or(b"[]");
        let patch: json_patch::Patch = serde_json::from_slice(text).unwrap();
        json_patch::patch(&mut patched["request"]["object"], &patch)
            .unwrap_or_else(|error| panic!("{error}: {patch} for {review}"));
        let patch = serde_json::from_slice(text).unwrap();
        Mutated { verdict: Verdict::of(&response), patch, review: patched }
    }

    pub(super) fn validate(&self, review: &Json) -> Verdict {
        Verdict::of(&self.ask("validate", review))
    }

    /// Both stages.
    pub(super) fn admit(&self, review: &Json) -> Verdict {
        let Mutated { verdict: mut first, review, .. } = self.mutate(review);
        if !first.allowed {
            return first;
        }
        let mut second = self.validate(&review);
        second.warnings.append(&mut first.warnings);
        second
    }
}

/// How often each thing happened, to show that a property was put to the test.
#[derive(Debug, Default)]
pub(super) struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub(super) fn count(&mut self, what: &str) {
        *self.0.entry(what.to_owned()).or_default() += 1;
    }

    /// Counts the verdict, and each rule that spoke.
    pub(super) fn count_verdict(&mut self, verdict: &Verdict) {
        self.count(if verdict.allowed { "allowed" } else { "denied" });
        let rules = verdict.lines().filter_map(|line| line.strip_prefix('[')?.split_once(']'));
        rules.for_each(|(rule, _)| self.count(rule));
    }

    #[track_caller]
    pub(super) fn assert_at_least(&self, least: usize, all: &[&str]) {
        for what in all {
            assert!(self.0.get(*what).is_some_and(|n| *n >= least), "too few of {what}: {self:#?}");
        }
    }
}
