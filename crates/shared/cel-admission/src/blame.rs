//! The field of an object that a violation is about.

use portcullis_cel::{Activation, Arena, Program};
use portcullis_value::{Budget, FieldPath, Step, Value};

use crate::OBJECT;

/// What in `object` makes a test false, if that can be told. It has a small budget of its own and no
/// look-ups, so that it cannot change the verdict. `size` is that of the request.
pub fn field_at_fault(test: &Program, slots: &[Value<'_>], size: usize) -> Option<FieldPath> {
    let (arena, budget) = (Arena::new(), Budget::for_trial(size, None));
    let (holder, keys) = Activation::new(&arena, slots, &budget).blame(test)?;
    let path = path_to(*slots.get(OBJECT)?, holder)?.join(&FieldPath::of(&keys));
    (!path.steps().is_empty()).then_some(path)
}

/// The way to a value, if it is a part of `from` itself and no copy.
pub fn path_to(from: Value<'_>, wanted: Value<'_>) -> Option<FieldPath> {
    fn innermost_first<'a>(from: Value<'a>, wanted: usize) -> Option<Vec<Step<'a>>> {
        if from.identity() == wanted {
            return Some(Vec::new());
        }
        let items = from.items().enumerate().map(|(index, item)| (Step::Index(index), item));
        let entries = from.entries().map(|(key, value)| (Step::Key(key.into()), value));
        items.chain(entries).find_map(|(step, part)| {
            let mut steps = innermost_first(part, wanted)?;
            steps.push(step);
            Some(steps)
        })
    }
    let mut steps = innermost_first(from, wanted.identity())?;
    steps.reverse();
    Some(FieldPath::from_steps(&steps))
}
