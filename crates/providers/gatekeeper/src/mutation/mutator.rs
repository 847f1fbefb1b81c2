//! Reads the four kinds of mutator.

use portcullis_admission::{Findings, Operation};
use portcullis_schema::Gvk;
use portcullis_value::{Document, Field};

use super::edit::{Change, Stop};
use super::external::External;
use super::image::Image;
use super::location::{self, Step};
use crate::criteria::{Criteria, read_apply_to};
use crate::kinds::Kind;

#[derive(Debug)]
pub(crate) struct Mutator {
    /// Its kind and name.
    pub(crate) title: String,
    /// `None` for AssignMetadata, which applies to every kind.
    pub(super) apply_to: Option<Vec<(Gvk, Operation)>>,
    pub(super) criteria: Criteria,
    pub(super) route: Vec<Stop>,
    pub(super) change: Change,
    /// The bytes of its parameters.
    pub(super) weight: usize,
}

/// What a location takes a part of the object for.
#[derive(PartialEq)]
enum Form<'m> {
    Map,
    KeyedList(&'m str),
    Set,
    Text,
}

impl Mutator {
    pub(crate) fn read(kind: Kind, object: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let spec = object.get("spec");
        let (place, parameters) = (spec.get("location"), spec.get("parameters"));
        let criteria = Criteria::read(&spec.get("match"), findings);
        let apply_to =
            (kind != Kind::AssignMetadata).then(|| read_apply_to(&spec.get("applyTo"), findings));
        let change = match kind {
            Kind::AssignImage => Some(Change::Image(Image::read(&parameters, findings))),
            Kind::ModifySet => read_set_change(&parameters, findings),
            _ => read_assignment(&parameters.get("assign"), findings),
        };
        let (steps, change) = (read_location(&place, findings)?, change?);
        if let Err(problem) = check_location(kind, &steps, &change) {
            findings.refuse(&place, problem);
        }
        let mut route = with_tests(steps, &parameters.get("pathTests"), findings);
        if kind == Kind::AssignMetadata {
            route.last_mut()?.must_exist = Some(false);
            if matches!(&change, Change::Assign(value) if !value.is_string()) {
                findings.refuse(&parameters.at(&["assign", "value"]), "must be a string");
            }
            if matches!(&change, Change::External(external) if !external.is_by_username) {
                let source = parameters.at(&["assign", "externalData", "dataSource"]);
                findings.refuse(&source, "must be Username in an AssignMetadata");
            }
        }
        let title = format!("{} {}", kind.names().kind, object.at(&["metadata", "name"]).text());
        let weight = Document::from(*parameters).size();
        Some(Self { title, apply_to, criteria, route, change, weight })
    }

    fn form_at(&self, depth: usize) -> Option<Form<'_>> {
        match (self.route.get(depth).map(|stop| &stop.step), &self.change) {
            (Some(Step::Field(_)), _) => Some(Form::Map),
            (Some(Step::Element { key, .. }), _) => Some(Form::KeyedList(key)),
            (None, Change::Merge(_) | Change::Prune(_)) => Some(Form::Set),
            (None, Change::Image(_)) => Some(Form::Text),
            (None, _) => None,
        }
    }

    /// Whether the two take one part of the same objects for different things.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let (Some(targets), Some(others)) = (&self.apply_to, &other.apply_to) else { return false };
        let go_together = |(a, b): &(&Stop, &Stop)| match (&a.step, &b.step) {
            (Step::Element { key: a, .. }, Step::Element { key: b, .. }) => a == b,
            (a, b) => a == b,
        };
        let shared = self.route.iter().zip(&other.route).take_while(go_together).count();
        self.form_at(shared).zip(other.form_at(shared)).is_some_and(|(a, b)| a != b)
            && targets.iter().any(|target| others.contains(target))
    }
}

fn read_location(field: &Field<'_>, findings: &mut Findings) -> Option<Vec<Step>> {
    location::parse(field.text()).inspect_err(|problem| findings.refuse(field, problem)).ok()
}

fn check_location(kind: Kind, steps: &[Step], change: &Change) -> Result<(), String> {
    let is = |step: &Step, name: &str| matches!(step, Step::Field(other) if other == name);
    let problem = match (kind, steps, change) {
        (Kind::AssignMetadata, [first, map, Step::Field(_)], _)
            if is(first, "metadata") && (is(map, "labels") || is(map, "annotations")) =>
        {
            return Ok(());
        }
        (Kind::AssignMetadata, ..) => "must be metadata.labels.KEY or metadata.annotations.KEY",
        (_, [first, ..], _) if is(first, "metadata") => "only AssignMetadata can change metadata",
        (_, [.., Step::Element { value: None, .. }], _) => "cannot end in `*`",
        (_, [.., Step::Element { key, value }], Change::Assign(element)) => {
            if element.get(key) == value.as_ref() {
                return Ok(());
            }
            return Err(format!(
                "ends in an element, so the value must be a map with the same {key}"
            ));
        }
        (_, [.., Step::Element { .. }], _) => "can end in an element only to assign it a value",
        (Kind::Assign | Kind::AssignImage, [.., Step::Element { key, .. }, last], _)
            if is(last, key) =>
        {
            "cannot change the key of a list's element"
        }
        _ => return Ok(()),
    };
    Err(problem.into())
}

fn with_tests(steps: Vec<Step>, tests: &Field<'_>, findings: &mut Findings) -> Vec<Stop> {
    let mut wanted = vec![None; steps.len()];
    for test in tests.items() {
        let (place, condition) = (test.get("subPath"), test.get("condition"));
        let must_exist = condition.text() == "MustExist";
        if !must_exist && condition.text() != "MustNotExist" {
            findings.refuse_choice(&condition, "MustExist or MustNotExist");
        }
        let Some(prefix) = read_location(&place, findings) else { continue };
        if !steps.starts_with(&prefix) {
            findings.refuse(&place, "must be a prefix of the location");
        } else if wanted[prefix.len() - 1].replace(must_exist) == Some(!must_exist) {
            findings.refuse(&place, "cannot both exist and not exist");
        }
    }
    if wanted.iter().skip_while(|test| **test != Some(false)).any(|test| *test == Some(true)) {
        findings.advise(tests, "nothing exists below a path that must not, so these never hold");
    }
    steps.into_iter().zip(wanted).map(|(step, must_exist)| Stop { step, must_exist }).collect()
}

fn read_assignment(assign: &Field<'_>, findings: &mut Findings) -> Option<Change> {
    let (value, metadata) = (assign.get("value"), assign.get("fromMetadata"));
    let (field, external) = (metadata.get("field"), assign.get("externalData"));
    match field.text() {
        _ if [&value, &metadata, &external].iter().filter(|one| !one.is_null()).count() != 1 => {
            findings.refuse(assign, "needs exactly one of value, fromMetadata and externalData");
        }
        _ if !external.is_null() => {
            return Some(Change::External(External::read(&external, findings)));
        }
        _ if metadata.is_null() => return Some(Change::Assign(value.to_json())),
        "name" => return Some(Change::AssignName),
        "namespace" => return Some(Change::AssignNamespace),
        _ => findings.refuse_choice(&field, "name or namespace"),
    }
    None
}

fn read_set_change(parameters: &Field<'_>, findings: &mut Findings) -> Option<Change> {
    let (list, operation) = (parameters.at(&["values", "fromList"]), parameters.get("operation"));
    if !list.is_list() {
        findings.refuse(&list, "must be a list");
    }
    let values = list.items().map(|value| value.to_json()).collect();
    match operation.text() {
        "" | "merge" => Some(Change::Merge(values)),
        "prune" => Some(Change::Prune(values)),
        _ => {
            findings.refuse_choice(&operation, "merge or prune");
            None
        }
    }
}
