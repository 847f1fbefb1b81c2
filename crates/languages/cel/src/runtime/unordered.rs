//! The lists that a CRD declares to be sets or maps.

use std::collections::HashMap;

use super::{Context, Fault, List, Outcome, Val};

/// What it costs to write out and hash the identity of an item.
const STEPS_PER_IDENTITY: usize = 8;

/// A list whose order does not count when it is on the left of `==` or `+`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unordered<'a> {
    pub(crate) items: &'a [Val<'a>],
    /// The fields that tell items apart. A set has none.
    pub(crate) keys: &'a [String],
}

impl<'a> Unordered<'a> {
    fn identity(self, context: &Context<'a>, item: Val<'a>) -> Result<String, Fault<'a>> {
        let identity = match item.as_map() {
            Some(fields) if !self.keys.is_empty() => {
                let keys = self.keys.iter().map(|key| fields.get(Val::Text(key)));
                format!("{:?}", keys.collect::<Vec<_>>())
            }
            _ => format!("{item:?}"),
        };
        context.budget.charge(STEPS_PER_IDENTITY + Val::Text(&identity).steps())?;
        Ok(identity)
    }

    fn positions(self, context: &Context<'a>) -> Result<HashMap<String, usize>, Fault<'a>> {
        let entry =
            |(position, item): (usize, &Val<'a>)| Ok((self.identity(context, *item)?, position));
        self.items.iter().enumerate().map(entry).collect()
    }

    /// Whether each item of `other` has a counterpart here, of which `is_equal` holds.
    pub(super) fn covers(
        self,
        context: &Context<'a>,
        other: List<'a>,
        is_equal: impl Fn(Val<'a>, Val<'a>) -> Result<bool, Fault<'a>>,
    ) -> Result<bool, Fault<'a>> {
        let positions = self.positions(context)?;
        for item in other.iter() {
            match positions.get(&self.identity(context, item)?) {
                Some(position) if is_equal(self.items[*position], item)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// The items of `other` take the places of their counterparts, or else go last.
    pub(crate) fn merge(self, context: &Context<'a>, other: List<'a>) -> Outcome<'a> {
        let (mut positions, mut items) = (self.positions(context)?, context.builder());
        self.items.iter().try_for_each(|item| items.push(*item))?;
        for item in other.iter() {
            let end = items.so_far().len();
            match *positions.entry(self.identity(context, item)?).or_insert(end) {
                position if position == end => items.push(item)?,
                position => items.so_far()[position] = item,
            }
        }
        context.keep(Self { items: items.finish(), ..self }).map(Val::Unordered)
    }
}
