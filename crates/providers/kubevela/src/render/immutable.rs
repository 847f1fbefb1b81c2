//! Parameters with the comment `+immutable`.

use std::collections::HashMap;

use portcullis_admission::{Abort, Context, Findings};
use portcullis_cue::tree::{self, Kind};
use portcullis_value::{Field, cut, one_line};

use super::definitions::Definitions;
use crate::application::steps;
use crate::kinds::DefinitionKind;
use crate::template::fields;

const MARK: &str = "+immutable";
const FORCE: &str = "app.oam.dev/force-param-mutations";

pub(super) fn check<'a>(
    context: &'a Context<'a>,
    system_namespace: &'a str,
    findings: &mut Findings,
) -> Result<(), Abort> {
    let request = &context.request;
    if request.object.at(&["metadata", "annotations", FORCE]).text() == "true" {
        return Ok(());
    }
    let [new, old] = [request.object, request.old_object].map(|it| Field::root(it).get("spec"));
    let mut pairs = Vec::new();
    for (new, old) in by_name(new.get("components").items(), old.get("components").items()) {
        let traits = new.get("traits").items().zip(old.get("traits").items()).filter(have_one_type);
        pairs.push((DefinitionKind::Component, (new, old)));
        pairs.extend(traits.map(|pair| (DefinitionKind::Trait, pair)));
    }
    let policies = by_name(new.get("policies").items(), old.get("policies").items());
    pairs.extend(policies.map(|pair| (DefinitionKind::Policy, pair)));
    let steps = by_name(steps(&new.get("workflow")), steps(&old.get("workflow")));
    pairs.extend(steps.map(|pair| (DefinitionKind::WorkflowStep, pair)));

    let mut definitions = Definitions::new(context, system_namespace);
    for (kind, (new, old)) in pairs {
        let (now, before) = (new.get("properties"), old.get("properties"));
        if *now != *before
            && let Some(definition) = definitions.find(kind, new.get("type").text())?
            && definition.template.mentions(MARK)
            && let Some((file, _)) = definition.template.parse(context.budget)?
        {
            let parameters = fields(&file.declarations).filter(|it| it.name() == Some("parameter"));
            parameters.for_each(|parameter| compare(parameter, &now, &before, findings));
        }
    }
    Ok(())
}

fn have_one_type((new, old): &(Field<'_>, Field<'_>)) -> bool {
    *new.get("type") == *old.get("type")
}

fn by_name<'a>(
    new: impl Iterator<Item = Field<'a>>,
    old: impl Iterator<Item = Field<'a>>,
) -> impl Iterator<Item = (Field<'a>, Field<'a>)> {
    let old: HashMap<_, _> = old.map(|item| (item.get("name").text(), item)).collect();
    let paired =
        move |item: Field<'a>| Some((item.clone(), old.get(item.get("name").text())?.clone()));
    new.filter_map(paired).filter(have_one_type)
}

fn compare<'a>(
    outer: &'a tree::Field<'_>,
    now: &Field<'a>,
    before: &Field<'a>,
    findings: &mut Findings,
) {
    let Kind::Struct { declarations, .. } = &outer.value.kind else { return };
    for field in fields(declarations) {
        let Some(name) = field.name().filter(|name| before.find(name).is_some()) else { continue };
        if !field.comments.iter().chain(&field.line_comment).any(|comment| comment.trim() == MARK) {
            compare(field, &now.get(name), &before.get(name), findings);
        } else if now.find(name) != before.find(name) {
            let was = cut(&before.get(name).to_json().to_string(), 80);
            let problem = format!(
                "is immutable, and has to stay {}; the annotation {FORCE}: \"true\" waives this",
                one_line(&was)
            );
            findings.refuse(&now.get(name), problem);
        }
    }
}
