//! One mutator's change to an object.

use portcullis_admission::Abort;
use portcullis_value::Budget;
use serde_json::{Value as Json, json};

use super::external::{self, External};
use super::image::Image;
use super::location::Step;

/// What is done at the end of a location.
#[derive(Debug)]
pub(super) enum Change {
    Assign(Json),
    AssignName,
    AssignNamespace,
    External(External),
    Merge(Vec<Json>),
    Prune(Vec<Json>),
    Image(Image<String>),
}

/// A step of a location, and its path test.
#[derive(Debug)]
pub(super) struct Stop {
    pub(super) step: Step,
    /// Whether what the step leads to must exist, or must not.
    pub(super) must_exist: Option<bool>,
}

impl Stop {
    fn allows(&self, exists: bool) -> bool {
        self.must_exist.is_none_or(|wanted| wanted == exists)
    }
}

pub(super) struct Edit<'a> {
    pub(super) change: &'a Change,
    /// That of its mutator among all.
    pub(super) position: usize,
    pub(super) username: &'a str,
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
    /// The bytes that one change can add.
    pub(super) weight: usize,
    pub(super) budget: &'a Budget,
}

fn misfit(wanted: &str, found: &Json) -> Abort {
    let found = match found {
        Json::Null => "null",
        Json::Bool(_) => "a boolean",
        Json::Number(_) => "a number",
        Json::String(_) => "a string",
        Json::Array(_) => "a list",
        Json::Object(_) => "a map",
    };
    Abort::Failed(format!("its location needs {wanted} where the object has {found}"))
}

impl Edit<'_> {
    /// Follows `route` from `here`, and says whether it got to the end. What is missing on the way
    /// is made only if it does. A field that is null is missing.
    pub(super) fn follow(&self, route: &[Stop], here: &mut Json) -> Result<bool, Abort> {
        self.budget.charge(1)?;
        let Some((stop, rest)) = route.split_first() else {
            return self.finish(here).map(|()| true);
        };
        match (&stop.step, here) {
            (Step::Field(name), Json::Object(fields)) => {
                match fields.get_mut(name).filter(|field| !field.is_null()) {
                    Some(field) => Ok(stop.allows(true) && self.follow(rest, field)?),
                    None if !stop.allows(false) => Ok(false),
                    None => {
                        let mut made = match rest.first().map(|next| &next.step) {
                            Some(Step::Field(_)) => json!({}),
                            Some(Step::Element { .. }) => json!([]),
                            None => Json::Null,
                        };
                        let is_reached = self.follow(rest, &mut made)?;
                        if is_reached && !made.is_null() {
                            fields.insert(name.clone(), made);
                        }
                        Ok(is_reached)
                    }
                }
            }
            (Step::Element { key, value }, Json::Array(items)) => {
                self.budget.charge(items.len())?;
                let is_selected =
                    |item: &&mut Json| value.is_none() || item.get(key) == value.as_ref();
                let (mut exists, mut is_reached) = (false, false);
                for item in items.iter_mut().filter(is_selected) {
                    exists = true;
                    is_reached |= stop.allows(true) && self.follow(rest, item)?;
                    if rest.is_empty() {
                        break;
                    }
                }
                if let Some(value) = value.as_ref().filter(|_| !exists && stop.allows(false)) {
                    let mut made = json!({key: value});
                    is_reached = self.follow(rest, &mut made)?;
                    items.extend(is_reached.then_some(made));
                }
                Ok(is_reached)
            }
            (Step::Field(_), other) => Err(misfit("a map", other)),
            (Step::Element { .. }, other) => Err(misfit("a list", other)),
        }
    }

    fn finish(&self, slot: &mut Json) -> Result<(), Abort> {
        self.budget.allocate(self.weight)?;
        match (self.change, slot) {
            (Change::Assign(value), slot) => slot.clone_from(value),
            (Change::AssignName, slot) => *slot = self.name.into(),
            (Change::AssignNamespace, slot) => *slot = self.namespace.into(),
            (Change::External(source), slot @ (Json::Null | Json::String(_))) => {
                let text = slot.as_str().unwrap_or_default();
                let written = external::parts(text).map_or(text, |(_, key)| key);
                let key = if source.is_by_username { self.username } else { written };
                *slot = external::placeholder(self.position, key).into();
            }
            (Change::External(_), other) => return Err(misfit("a string", other)),
            (Change::Image(_), Json::String(text)) if external::parts(text).is_some() => {
                return Err(Abort::Failed("its location is assigned from external data".into()));
            }
            (Change::Merge(values), slot @ Json::Null) => *slot = values.clone().into(),
            (Change::Merge(values), Json::Array(items)) => {
                for value in values {
                    self.budget.charge(items.len())?;
                    if !items.contains(value) {
                        items.push(value.clone());
                    }
                }
            }
            (Change::Prune(_), Json::Null) => {}
            (Change::Prune(values), Json::Array(items)) => {
                self.budget.charge(items.len().saturating_mul(values.len()))?;
                items.retain(|item| !values.contains(item));
            }
            (Change::Merge(_) | Change::Prune(_), other) => return Err(misfit("a list", other)),
            (Change::Image(parts), slot @ (Json::Null | Json::String(_))) => {
                *slot = parts.over(slot.as_str().unwrap_or_default()).into();
            }
            (Change::Image(_), other) => return Err(misfit("a string", other)),
        }
        Ok(())
    }
}
