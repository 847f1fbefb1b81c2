//! Has `cue` evaluate one part of an Application, and turns the answer into findings and objects.

use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Abort, Derived, Destination, Finding, Pointing};
use portcullis_schema::Gvk;
use portcullis_value::{Document, Field, one_line, quote};
use serde_json::{Map, Value as Json};

use super::Renderer;
use crate::kinds::{self, DefinitionKind as Kind};
use crate::render::causes::Written;
use crate::render::definitions::Definition;
use crate::render::deployments::{Placement, finding};
use crate::render::evaluation::{Fault, Output, Question, Remarks, Use};
use crate::render::objects::place;
use crate::render::overrides::Item;

/// Each takes at least one run of `cue`.
const MAX_USES: usize = 256;

/// A component with its traits, a policy or a step.
pub(super) struct Unit<'u, 'a> {
    pub(super) kind: Kind,
    pub(super) name: &'a str,
    /// As in `component web`.
    pub(super) words: String,
    pub(super) items: Vec<&'u Item<'a>>,
    /// `None` if only its properties are checked.
    pub(super) placement: Option<Placement<'a>>,
    /// Whether properties may still come from elsewhere.
    pub(super) may_get_more: bool,
}

impl<'a> Renderer<'a> {
    /// Says, once for a unit that is deployed, why it is not rendered.
    pub(super) fn gap(
        &mut self,
        unit: &mut Unit<'_, 'a>,
        field: &Field<'_>,
        why: impl std::fmt::Display,
    ) {
        if unit.placement.take().is_some() {
            self.rendered
                .gaps
                .push(finding(field, format_args!("{} is not rendered: {why}", unit.words)));
        }
    }

    pub(super) fn evaluate(&mut self, mut unit: Unit<'_, 'a>) -> Result<(), Abort> {
        let kinds = [unit.kind].into_iter().chain(std::iter::repeat(Kind::Trait));
        let items = Vec::from_iter(kinds.zip(unit.items.clone()));
        let found = Vec::from_iter(
            items.iter().map(|(kind, item)| self.definitions.find(*kind, item.type_name())),
        );
        let mut known = Vec::new();
        for ((kind, item), definition) in items.into_iter().zip(found) {
            let Some(definition) = definition? else {
                self.gap(&mut unit, &item.field.get("type"), "it has no definition");
                continue;
            };
            if let Some(fault) =
                definition.template.unknown_at(kind, unit.placement.unwrap_or_default())
            {
                self.gap(&mut unit, &item.field, in_template(&fault, item));
            }
            self.given
                .entry((kind, item.type_name()))
                .or_default()
                .extend(item.layers.iter().cloned());
            known.extend(definition.template.source.is_ok().then_some((item, definition)));
        }
        self.uses += known.len();
        if self.uses > MAX_USES {
            return Err(Abort::Failed(format!(
                "it takes more than {MAX_USES} templates to render it"
            )));
        }
        let Some((first, _)) = known.first() else { return Ok(()) };
        let uses = known.iter().filter_map(|(item, definition)| {
            let source = definition.template.source.clone().ok()?;
            let context = unit
                .placement
                .map(|placement| self.context_of(&unit, placement, |key| source.reads(key)));
            Some(item.properties(self.context.budget).map(|it| Use {
                source,
                properties: Some(it),
                context,
            }))
        });
        let question = Question {
            namespace: self.application.namespace.into(),
            uses: uses.collect::<Result<_, _>>()?,
        };
        let answer = question.ask(first.type_name(), self.context)?;
        let refusals = self.rendered.refusals.len();
        for ((item, _), remarks) in known.iter().zip(answer.remarks) {
            self.report(&mut unit, item, remarks);
        }
        if let Some(failure) = answer.failure {
            self.rendered.failure.get_or_insert(format!("{}: {failure}", unit.words));
        } else if answer.outputs.is_none() && refusals == self.rendered.refusals.len() {
            self.gap(&mut unit, &first.field, "its templates give no objects");
        } else if answer.outputs.is_none() && unit.placement.is_some() {
            let problem = format!("{} is not rendered: it does not fit its templates", unit.words);
            self.rendered.refused.push(finding(&first.field, problem));
        }
        let written = Written::of(&unit.items, self.context.budget)?;
        for output in answer.outputs.into_iter().flatten() {
            self.add(&mut unit, &known, output, &written)?;
        }
        Ok(())
    }

    fn context_of(
        &self,
        unit: &Unit<'_, 'a>,
        placement: Placement<'_>,
        is_read: impl Fn(&str) -> bool,
    ) -> Map<String, Json> {
        let is_step = unit.kind == Kind::WorkflowStep;
        let name = if is_step { self.application.name } else { unit.name };
        let mut context = self.application.context(name, placement, is_read);
        if is_step {
            context.insert("stepName".into(), unit.name.into());
        } else if let Some(first) = unit.items.first().filter(|_| unit.kind == Kind::Component) {
            context.insert("componentType".into(), first.type_name().into());
        }
        context
    }

    fn report(&mut self, unit: &mut Unit<'_, 'a>, item: &Item<'a>, remarks: Remarks) {
        let Remarks { conflicts, missing, unknown } = remarks;
        let missing = missing.into_iter().filter(|_| !unit.may_get_more);
        let missing = missing.map(|fault| Fault { message: "must be set".into(), ..fault });
        let refused = self.rendered.refusals.len();
        self.rendered.refusals.extend(conflicts.into_iter().chain(missing).map(|fault| {
            match fault.property() {
                Some(property) => {
                    let problem = in_template(&Fault { path: Vec::new(), ..fault.clone() }, item);
                    Finding::at(item.place_of(property), Pointing::Value, problem)
                }
                None => finding(&item.field, in_template(&fault, item)),
            }
        }));
        // A refusal says more than what follows from it.
        if let Some(fault) = unknown.filter(|_| refused == self.rendered.refusals.len()) {
            self.gap(unit, &item.field, in_template(&fault, item));
        }
    }

    fn add(
        &mut self,
        unit: &mut Unit<'_, 'a>,
        known: &[(&Item<'a>, Rc<Definition>)],
        mut output: Output,
        written: &Written<'a>,
    ) -> Result<(), Abort> {
        let (Some(placement), Some((item, _))) = (unit.placement, known.get(output.by)) else {
            return Ok(());
        };
        let text = |key| output.object[key].as_str().unwrap_or_default();
        let gvk = Gvk::parse(text("apiVersion"), text("kind")).filter(|gvk| !gvk.kind.is_empty());
        let why = match &gvk {
            None => Some("lacks an apiVersion or a kind"),
            Some(gvk) if gvk.is_same_kind(&kinds::applications().gvk) => Some("is an Application"),
            Some(gvk) if (&*gvk.group, &*gvk.kind) == ("core.oam.dev", "WorkflowRun") => {
                Some("is a workflow")
            }
            Some(gvk) if gvk.kind.ends_with("List") && output.object["items"].is_array() => {
                Some("is a list of objects")
            }
            Some(_) => None,
        };
        if let Some(why) = why {
            let name = output
                .name
                .as_deref()
                .map_or("its output".into(), |name| format!("its output {}", quote(name)));
            let problem = format!("{} is not rendered in full: {name} {why}", unit.words);
            self.rendered.gaps.push(finding(&item.field, problem));
        }
        if gvk.is_none() {
            return Ok(());
        }
        match unit.kind {
            Kind::Component => {
                self.application.complete(&mut output, unit.name, item.type_name(), placement)
            }
            // `kube.#Apply` knows nothing of the Application's namespace.
            Kind::WorkflowStep => drop(place(&mut output.object, unit.name, "default", placement)),
            _ => drop(place(&mut output.object, unit.name, self.application.namespace, placement)),
        }
        if self.seen.insert(output.object.to_string()) {
            let object = Arc::new(Document::from(output.object));
            self.context.budget.allocate(4 * object.size())?;
            let (causes, words) = (
                written.causes(object.root(), item, self.context.budget)?,
                format!("of {}", unit.words),
            );
            self.rendered.objects.push(Derived {
                object,
                destination: Destination::Here,
                words,
                before: None,
                causes,
            });
        }
        Ok(())
    }
}

fn in_template(fault: &Fault, item: &Item<'_>) -> String {
    let line = fault.line.map_or(String::new(), |line| format!(", line {line}"));
    format!("{fault} (template {}{line})", one_line(item.type_name()))
}
