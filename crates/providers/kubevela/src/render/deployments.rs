//! Which components a workflow deploys, with which properties and where.

use std::collections::{HashMap, HashSet};

use portcullis_admission::{Abort, Finding, Pointing};
use portcullis_value::{Budget, Field, quote};

use super::overrides::{self, Component};
use crate::application::steps;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Placement<'a> {
    /// It replaces that of every object.
    pub(super) namespace: Option<&'a str>,
    /// Whether it may be in another cluster than this one.
    pub(super) is_elsewhere: bool,
    pub(super) is_replicated: bool,
}

pub(super) struct Deployment<'a> {
    pub(super) component: Component<'a>,
    /// `None` if it is deployed only as a policy changes it, or not at all.
    pub(super) placement: Option<Placement<'a>>,
    /// The `inputs` that give it properties while the workflow runs.
    pub(super) inputs: Option<Field<'a>>,
}

#[derive(Default)]
pub(super) struct Deployments<'a> {
    pub(super) all: Vec<Deployment<'a>>,
    /// What makes KubeVela deploy more, or something else.
    pub(super) gaps: Vec<Finding>,
    /// What makes it deploy the same in other places too.
    pub(super) not_applied: Vec<Finding>,
    /// Whether KubeVela makes up a step of type `deploy`.
    pub(super) generates_step: bool,
}

pub(super) fn inputs_of<'a>(item: &Field<'a>) -> Option<Field<'a>> {
    let inputs = item.get("inputs");
    inputs.items().any(|input| !input.get("parameterKey").is_blank()).then_some(inputs)
}

pub(super) fn finding(field: &Field<'_>, problem: impl std::fmt::Display) -> Finding {
    Finding::at(field.path(), Pointing::Value, problem)
}

impl<'a> Deployments<'a> {
    pub(super) fn of(application: &Field<'a>, budget: &Budget) -> Result<Self, Abort> {
        let spec = application.get("spec");
        let components = Vec::from_iter(spec.get("components").items().map(Component::at));
        let policies = Vec::from_iter(spec.get("policies").items());
        let of_type =
            |name| policies.iter().filter(move |it| it.get("type").text() == name).cloned();
        let names = policies.iter().enumerate().map(|(at, it)| match it.get("name").text() {
            "" => format!("{}-auto-gen-{at}", it.get("type").text()),
            name => name.to_owned(),
        });
        // Of two policies with one name, a step gets the later.
        let (mut by_name, mut hidden) = (HashMap::new(), Vec::new());
        for (name, policy) in names.zip(&policies) {
            hidden.extend(by_name.insert(name, policy));
        }
        let mut this = Self::default();
        let mut is_as_written = true;
        this.gaps
            .extend(of_type("env-binding").map(|it| finding(&it, "`env-binding` is not applied")));
        let workflow = spec.get("workflow");
        let reference = workflow.get("ref");
        if !reference.is_blank() {
            this.gaps.push(finding(&reference, "the steps of a Workflow object are not applied"));
        } else if steps(&workflow).next().is_none()
            && of_type("override").chain(of_type("topology")).count() > 0
        {
            (is_as_written, this.generates_step) = (false, true);
            hidden.retain(|it| matches!(it.get("type").text(), "override" | "topology"));
            let replaced = "KubeVela applies a later policy of the same name in its place";
            this.gaps.extend(hidden.into_iter().map(|it| finding(it, replaced)));
            this.deploy(
                &components,
                &Vec::from_iter(of_type("override").chain(of_type("topology"))),
                budget,
            )?;
        }
        // Of two components with one name, a step gets the earlier.
        let named: HashMap<_, _> = components.iter().rev().map(|it| (it.name, it)).collect();
        for step in steps(&workflow) {
            let properties = step.get("properties");
            match step.get("type").text().split('@').next().unwrap_or_default() {
                "deploy" => {
                    is_as_written = false;
                    let mut chosen = Vec::new();
                    for name in properties.get("policies").items() {
                        match by_name.get(name.text()) {
                            Some(policy) => chosen.push((*policy).clone()),
                            None => {
                                this.gaps.push(finding(&name, "a Policy object is not applied"))
                            }
                        }
                    }
                    let inline = properties.get("inlinePolicies");
                    this.gaps.extend(
                        inline.has_items().then(|| finding(&inline, "they are not applied")),
                    );
                    this.deploy(&components, &chosen, budget)?;
                    let unknown =
                        |inputs| finding(&inputs, "they are known only while the workflow runs");
                    this.gaps.extend(inputs_of(&step).map(unknown));
                }
                "builtin-apply-component" => {
                    this.gaps.push(finding(&step, "the component in its `value` is not rendered"));
                }
                "apply-component" => {
                    budget.charge(1)?;
                    this.mind_letter_case(&properties, "component cluster namespace");
                    let (name, namespace) =
                        (properties.get("component").text(), properties.get("namespace").text());
                    let placement = Placement {
                        namespace: Some(namespace).filter(|name| !name.is_empty()),
                        is_elsewhere: !matches!(properties.get("cluster").text(), "" | "local"),
                        is_replicated: false,
                    };
                    match named.get(name) {
                        Some(component) => {
                            this.add(component, Some(placement), inputs_of(&step), budget)?
                        }
                        None => this.gaps.push(finding(
                            &step,
                            format_args!("there is no component {}", quote(name)),
                        )),
                    }
                }
                _ => {}
            }
        }
        let unchanged = this.all.iter().filter(|it| it.component.overridden_by.is_empty());
        let mut added: HashSet<_> = unchanged.map(|it| it.component.name).collect();
        for component in &components {
            if added.insert(component.name) {
                this.add(component, is_as_written.then(Placement::default), None, budget)?;
            }
        }
        Ok(this)
    }

    fn deploy(
        &mut self,
        components: &[Component<'a>],
        policies: &[Field<'a>],
        budget: &Budget,
    ) -> Result<(), Abort> {
        budget.allocate(components.iter().map(size).sum())?;
        let (mut components, mut placements, mut is_replicated) =
            (components.to_vec(), Vec::new(), false);
        for policy in policies {
            budget.charge(policy.json_size())?;
            let properties = policy.get("properties");
            match policy.get("type").text() {
                "override" => {
                    self.mind_letter_case(&properties, "components selector");
                    for patch in properties.get("components").items() {
                        self.mind_letter_case(
                            &patch,
                            "name type properties traits externalRevision",
                        );
                        patch
                            .get("traits")
                            .items()
                            .for_each(|it| self.mind_letter_case(&it, "type properties disable"));
                    }
                    overrides::apply(policy, &mut components, budget)?;
                }
                "replication" => {
                    is_replicated = true;
                    self.not_applied
                        .push(finding(policy, "it is not applied, so rules judge one replica"));
                }
                "topology" => {
                    self.mind_letter_case(
                        &properties,
                        "clusters clusterLabelSelector clusterSelector namespace",
                    );
                    let is_elsewhere =
                        properties.get("clusters").items().any(|name| name.text() != "local")
                            || ["clusterLabelSelector", "clusterSelector"]
                                .iter()
                                .any(|key| properties.get(key).is_map());
                    if is_elsewhere {
                        let problem = "its clusters are not applied, so rules judge the objects as in this one";
                        self.not_applied.push(finding(policy, problem));
                    }
                    let namespace =
                        Some(properties.get("namespace").text()).filter(|name| !name.is_empty());
                    placements.push(Placement { namespace, is_elsewhere, is_replicated });
                }
                _ => {}
            }
        }
        if placements.is_empty() {
            placements.push(Placement::default());
        }
        for placement in placements {
            let placement = Some(Placement { is_replicated, ..placement });
            components
                .iter()
                .try_for_each(|component| self.add(component, placement, None, budget))?;
        }
        Ok(())
    }

    /// KubeVela reads these keys in any letter case, and we only in one.
    fn mind_letter_case(&mut self, map: &Field<'a>, keys: &str) {
        // Go also takes the long s and the Kelvin sign for letters.
        let is_miscased = |key: &str| {
            keys.split(' ').any(|known| {
                known != key && known.to_uppercase() == key.to_lowercase().to_uppercase()
            })
        };
        if let Some((_, field)) = map.entries().find(|(key, _)| is_miscased(key)) {
            self.gaps.push(finding(&field, "a key in another letter case is not applied"));
        }
    }

    fn add(
        &mut self,
        component: &Component<'a>,
        placement: Option<Placement<'a>>,
        inputs: Option<Field<'a>>,
        budget: &Budget,
    ) -> Result<(), Abort> {
        budget.allocate(size(component))?;
        let inputs = inputs.or_else(|| inputs_of(&component.workload.field));
        self.all.push(Deployment { component: component.clone(), placement, inputs });
        Ok(())
    }
}

/// About what a copy of it takes.
fn size(component: &Component<'_>) -> usize {
    let items = component.traits.iter().chain([&component.workload]);
    items.map(|item| 128 * (1 + item.layers.len())).sum()
}
