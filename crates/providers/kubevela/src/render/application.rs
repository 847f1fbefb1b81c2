//! An Application, evaluated: what is wrong with it, what it deploys, and what cannot be known.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Derived, Destination, Finding, Pointing};
use portcullis_schema::Gvk;
use portcullis_value::{Document, Field, Value, one_line, quote};
use serde_json::{Map, Value as Json};

use super::causes::Written;
use super::definitions::{Definition, Definitions, has_application_scope};
use super::deployments::{Deployment, Deployments, Placement, finding, inputs_of};
use super::evaluation::{Fault, Output, Question, Remarks, Use};
use super::objects::{Application, place};
use super::overrides::Item;
use crate::application::{steps, types};
use crate::kinds::{self, DefinitionKind as Kind};
use crate::template::parameters::properties;

/// Each takes at least one run of `cue`.
const MAX_USES: usize = 256;

#[derive(Default)]
pub(super) struct Rendered {
    pub(super) refusals: Vec<Finding>,
    pub(super) undeclared: Vec<Finding>,
    /// What is deployed, but is not among `objects`.
    pub(super) gaps: Vec<Finding>,
    /// The same for what is not rendered because of `refusals`.
    pub(super) refused: Vec<Finding>,
    pub(super) not_applied: Vec<Finding>,
    /// The first run of `cue` that did not come to an end.
    pub(super) failure: Option<String>,
    pub(super) objects: Vec<Derived>,
}

/// A component with its traits, a policy or a step.
struct Unit<'u, 'a> {
    kind: Kind,
    name: &'a str,
    /// As in `component web`.
    words: String,
    items: Vec<&'u Item<'a>>,
    /// `None` if only its properties are checked.
    placement: Option<Placement<'a>>,
    /// Whether properties may still come from elsewhere.
    may_get_more: bool,
}

struct Renderer<'a> {
    context: &'a Context<'a>,
    application: Application<'a>,
    definitions: Definitions<'a>,
    /// The `properties` that each definition is given.
    given: BTreeMap<(Kind, &'a str), Vec<Field<'a>>>,
    uses: usize,
    seen: HashSet<String>,
    rendered: Rendered,
}

impl Rendered {
    pub(super) fn of<'a>(
        object: Value<'a>,
        context: &'a Context<'a>,
        system_namespace: &'a str,
    ) -> Result<Self, Abort> {
        let application = Application::new(object, context);
        let spec = application.root.get("spec");
        let Deployments { all, gaps, not_applied, generates_step } =
            Deployments::of(&application.root, context.budget)?;
        let mut renderer = Renderer {
            context,
            application,
            definitions: Definitions::new(context, system_namespace),
            given: BTreeMap::new(),
            uses: 0,
            seen: HashSet::new(),
            rendered: Self { gaps, not_applied, ..Self::default() },
        };
        // All go on after an unknown fact, so that one round fetches for all.
        let mut outcomes = Vec::from_iter(all.iter().map(|each| renderer.component(each)));
        outcomes.extend(spec.get("policies").items().map(|each| renderer.policy(&Item::at(each))));
        outcomes.extend(steps(&spec.get("workflow")).map(|each| renderer.step(&Item::at(each))));
        let hidden = renderer.definitions.hidden_gaps(&renderer.application.root, generates_step);
        outcomes.into_iter().collect::<Result<(), _>>()?;
        renderer.rendered.gaps.extend(hidden?);
        renderer.find_undeclared()?;
        let mut rendered = renderer.rendered;
        for findings in [
            &mut rendered.refusals,
            &mut rendered.undeclared,
            &mut rendered.gaps,
            &mut rendered.refused,
            &mut rendered.not_applied,
        ] {
            let mut seen = HashSet::new();
            findings.retain(|finding| seen.insert(finding.clone()));
        }
        Ok(rendered)
    }
}

impl<'a> Renderer<'a> {
    fn component(&mut self, deployment: &Deployment<'a>) -> Result<(), Abort> {
        let Deployment { component, placement, inputs } = deployment;
        let mut unit = Unit {
            kind: Kind::Component,
            name: component.name,
            words: format!("component {}", one_line(component.name)),
            items: [&component.workload].into_iter().chain(&component.traits).collect(),
            placement: *placement,
            may_get_more: placement.is_none(),
        };
        if let Some(policies) =
            portcullis_value::first_few(component.overridden_by.iter().map(|it| one_line(it)))
        {
            unit.words += &format!(" (overridden by {policies})");
        }
        self.mind_inputs(&mut unit, inputs.as_ref());
        if component.workload.type_name().split('@').next() == Some("ref-objects") {
            self.gap(
                &mut unit,
                &component.workload.field,
                "the objects that it refers to are not read",
            );
        }
        self.evaluate(unit)
    }

    fn policy(&mut self, item: &Item<'a>) -> Result<(), Abort> {
        let mut unit = self.unit(Kind::Policy, "policy", item);
        // KubeVela runs such a definition even under the name of a built-in type.
        if let Some(definition) = self.definitions.find(Kind::Policy, item.type_name())?
            && has_application_scope(definition.found.definition())
        {
            self.gap(&mut unit, &item.field, "it can change the whole Application");
        } else if types::is_built_in(Kind::Policy, item.type_name()) {
            unit.placement = None;
        }
        self.evaluate(unit)
    }

    fn step(&mut self, item: &Item<'a>) -> Result<(), Abort> {
        let mut unit = self.unit(Kind::WorkflowStep, "step", item);
        // vela-core does not look at their templates.
        if types::is_built_in(Kind::WorkflowStep, item.type_name()) {
            return Ok(());
        }
        if let Some(definition) = self.definitions.find(Kind::WorkflowStep, item.type_name())? {
            let template = &definition.template;
            let deploys_components =
                definition.is_shared && item.type_name().split('@').next() == Some("deploy");
            if deploys_components || (template.deploys.is_none() && template.source.is_ok()) {
                unit.placement = None;
            }
        }
        self.mind_inputs(&mut unit, inputs_of(&item.field).as_ref());
        self.evaluate(unit)
    }

    fn unit<'u>(&self, kind: Kind, word: &str, item: &'u Item<'a>) -> Unit<'u, 'a> {
        let name = item.field.get("name").text();
        let (words, placement) = (format!("{word} {}", one_line(name)), Some(Placement::default()));
        Unit { kind, name, words, items: vec![item], placement, may_get_more: false }
    }

    fn mind_inputs(&mut self, unit: &mut Unit<'_, 'a>, inputs: Option<&Field<'a>>) {
        if let Some(inputs) = inputs {
            unit.may_get_more = true;
            self.gap(unit, inputs, "it gets properties while the workflow runs");
        }
    }

    /// Says, once for a unit that is deployed, why it is not rendered.
    fn gap(&mut self, unit: &mut Unit<'_, 'a>, field: &Field<'_>, why: impl std::fmt::Display) {
        if unit.placement.take().is_some() {
            self.rendered
                .gaps
                .push(finding(field, format_args!("{} is not rendered: {why}", unit.words)));
        }
    }

    fn evaluate(&mut self, mut unit: Unit<'_, 'a>) -> Result<(), Abort> {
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

    fn find_undeclared(&mut self) -> Result<(), Abort> {
        for ((kind, type_name), given) in &self.given {
            let Some(definition) = self.definitions.find(*kind, type_name)? else { continue };
            let Some((file, names)) = definition.template.parse(self.context.budget)? else {
                continue;
            };
            for (field, nearest) in
                properties::undeclared(&file, &names, given, self.context.budget)?
            {
                let hint = nearest
                    .map_or(String::new(), |name| format!("; did you mean {}?", quote(name)));
                let problem = format!("{} has no such parameter{hint}", one_line(type_name));
                self.rendered.undeclared.push(Finding::at(field, Pointing::Key, problem));
            }
        }
        Ok(())
    }
}

fn in_template(fault: &Fault, item: &Item<'_>) -> String {
    let line = fault.line.map_or(String::new(), |line| format!(", line {line}"));
    format!("{fault} (template {}{line})", one_line(item.type_name()))
}
