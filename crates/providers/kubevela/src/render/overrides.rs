//! Components and their traits, as `override` policies leave them.

use portcullis_admission::Abort;
use portcullis_value::{Budget, Field, FieldPath, Step, Value};
use serde_json::Value as Json;

/// One use of a definition: a component, a trait, a policy or a step.
#[derive(Clone)]
pub(super) struct Item<'a> {
    /// Where its type is named.
    pub(super) field: Field<'a>,
    /// Its `properties`, and those that are merged into them.
    pub(super) layers: Vec<Field<'a>>,
}

impl<'a> Item<'a> {
    pub(super) fn at(field: Field<'a>) -> Self {
        Self { layers: vec![field.get("properties")], field }
    }

    pub(super) fn type_name(&self) -> &'a str {
        self.field.get("type").text()
    }

    pub(super) fn properties(&self, budget: &Budget) -> Result<Json, Abort> {
        let mut merged = Json::Object(serde_json::Map::new());
        for layer in self.layers.iter().filter(|layer| !layer.is_null()) {
            budget.allocate(layer.json_size())?;
            merge(&mut merged, **layer);
        }
        Ok(merged)
    }

    /// Where a property is written, or where it belongs.
    pub(super) fn place_of(&self, property: &[String]) -> FieldPath {
        let places = self.layers.iter().map(|layer| {
            let (mut value, mut steps, mut found) = (Some(**layer), Vec::new(), 0);
            for step in property {
                let index = step.parse().ok().filter(|_| value.is_some_and(Value::is_list));
                steps.push(index.map_or(Step::Key(step.into()), Step::Index));
                value = value.and_then(|outer| index.map_or(outer.find(step), |at| outer.item(at)));
                found += usize::from(value.is_some());
            }
            (found, layer.path().join(&FieldPath::from_steps(&steps)))
        });
        places.max_by_key(|(found, _)| *found).map_or_else(|| self.field.path(), |(_, path)| path)
    }
}

/// Maps are merged, and anything else is replaced.
fn merge(base: &mut Json, patch: Value<'_>) {
    match base {
        Json::Object(fields) if patch.is_map() => {
            patch
                .entries()
                .for_each(|(key, value)| merge(fields.entry(key).or_insert(Json::Null), value));
        }
        _ => *base = patch.to_json(),
    }
}

#[derive(Clone)]
pub(super) struct Component<'a> {
    pub(super) name: &'a str,
    pub(super) workload: Item<'a>,
    pub(super) traits: Vec<Item<'a>>,
    /// The names of the policies that changed it.
    pub(super) overridden_by: Vec<&'a str>,
}

impl<'a> Component<'a> {
    pub(super) fn at(field: Field<'a>) -> Self {
        let traits = field.get("traits").items().map(Item::at).collect();
        Self {
            name: field.get("name").text(),
            workload: Item::at(field),
            traits,
            overridden_by: Vec::new(),
        }
    }

    /// The component that a policy describes whole.
    fn of_patch(patch: &Field<'a>, policy: &'a str) -> Self {
        let mut component = Self { overridden_by: vec![policy], ..Self::at(patch.clone()) };
        component.traits.retain(|each| !each.field.get("disable").is_true());
        component
    }

    fn merge(&mut self, patch: &Field<'a>, policy: &'a str, budget: &Budget) -> Result<(), Abort> {
        let changes = patch.get("traits");
        let traits = self.traits.len() + changes.items().count() + 1;
        budget.charge(traits * traits)?;
        budget.allocate(traits * size_of::<Item<'_>>())?;
        self.workload.layers.push(patch.get("properties"));
        if self.overridden_by.last() != Some(&policy) {
            self.overridden_by.push(policy);
        }
        // KubeVela keeps one trait of each type here: the last, in the place of each.
        let last = |each: &Item<'a>| {
            self.traits.iter().rfind(|it| it.type_name() == each.type_name()).cloned()
        };
        self.traits = self.traits.iter().filter_map(last).collect();
        for change in changes.items() {
            let is_meant = |each: &Item<'_>| each.type_name() == change.get("type").text();
            if change.get("disable").is_true() {
                self.traits.retain(|each| !is_meant(each));
            } else if self.traits.iter().any(is_meant) {
                let meant = self.traits.iter_mut().filter(|each| is_meant(each));
                meant.for_each(|each| each.layers.push(change.get("properties")));
            } else {
                self.traits.push(Item::at(change));
            }
        }
        Ok(())
    }
}

pub(super) fn apply<'a>(
    policy: &Field<'a>,
    components: &mut Vec<Component<'a>>,
    budget: &Budget,
) -> Result<(), Abort> {
    let (policy_name, properties) = (policy.get("name").text(), policy.get("properties"));
    // A component that a policy replaces is still found by its old name.
    let mut names = Vec::from_iter(components.iter().map(|component| component.name));
    for patch in properties.get("components").items() {
        let (name, type_name) = (patch.get("name").text(), patch.get("type").text());
        // It is found anywhere in a component's name, so `web` changes `web-2` too.
        let pattern = match portcullis_re2::cached_matcher(&name.replace('*', ".*"), budget)? {
            Err(error) if error.is_over_limit() => return Err(Abort::Failed(error.to_string())),
            pattern => pattern.ok(),
        };
        let mut is_new = name.contains(|letter: char| letter.is_ascii_lowercase());
        for (component, known_as) in components.iter_mut().zip(&names) {
            budget.charge(1)?;
            match &pattern {
                Some(pattern) if pattern.is_match_within(known_as, budget)? => is_new = false,
                _ => continue,
            }
            if type_name.is_empty() || type_name == component.workload.type_name() {
                component.merge(&patch, policy_name, budget)?;
            } else if !name.is_empty() {
                budget.allocate(patch.json_size())?;
                *component = Component::of_patch(&patch, policy_name);
            }
        }
        if is_new {
            components.push(Component::of_patch(&patch, policy_name));
            names.push(name);
        }
    }
    let selector = properties.get("selector");
    if selector.is_list() {
        let selected: std::collections::HashSet<_> =
            selector.items().map(|name| name.text()).collect();
        let mut names = names.into_iter();
        components.retain(|_| names.next().is_some_and(|name| selected.contains(name)));
    }
    Ok(())
}
