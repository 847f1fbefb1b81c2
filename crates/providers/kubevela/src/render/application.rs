//! An Application, evaluated: what is wrong with it, what it deploys, and what cannot be known.

mod unit;

use std::collections::{BTreeMap, HashSet};

use portcullis_admission::{Abort, Context, Derived, Finding, Pointing};
use portcullis_value::{Field, Value, one_line, quote};

use super::definitions::{Definitions, has_application_scope};
use super::deployments::{Deployment, Deployments, Placement, inputs_of};
use super::objects::Application;
use super::overrides::Item;
use crate::application::{steps, types};
use crate::kinds::DefinitionKind as Kind;
use crate::template::parameters::properties;
use unit::Unit;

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
