//! Making up a text from a pattern.

use portcullis_value::{Budget, Exhausted};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::pattern::Pattern;

/// Where a repetition has no maximum.
const MOST_COPIES: u32 = 4096;

impl Pattern {
    /// A text that the pattern matches, but for its assertions, which are passed over. `draw(n)`
    /// makes each choice, with a number below `n`.
    pub fn example(
        &self,
        draw: &mut dyn FnMut(u32) -> u32,
        budget: &Budget,
    ) -> Result<String, Exhausted> {
        let mut text = String::new();
        write(&self.hir, &mut text, draw, budget).map(|()| text)
    }
}

fn write(
    hir: &Hir,
    text: &mut String,
    draw: &mut dyn FnMut(u32) -> u32,
    budget: &Budget,
) -> Result<(), Exhausted> {
    budget.charge(8)?;
    let mut choose = |count: usize| draw(count.try_into().unwrap_or(u32::MAX)) as usize;
    match hir.kind() {
        HirKind::Literal(literal) => {
            budget.allocate(literal.0.len())?;
            text.push_str(&String::from_utf8_lossy(&literal.0));
        }
        HirKind::Class(Class::Unicode(class)) => {
            budget.charge(class.ranges().len())?;
            budget.allocate(4)?;
            let mut place = choose(class.iter().map(|range| range.len()).sum());
            for range in class.iter() {
                if place < range.len() {
                    text.push((range.start()..=range.end()).nth(place).unwrap_or(range.end()));
                    break;
                }
                place -= range.len();
            }
        }
        HirKind::Repetition(repetition) => {
            let (min, max) = (repetition.min, repetition.max.unwrap_or(MOST_COPIES));
            for _ in 0..min + draw(max - min + 1) {
                write(&repetition.sub, text, draw, budget)?;
            }
        }
        HirKind::Capture(group) => write(&group.sub, text, draw, budget)?,
        HirKind::Concat(parts) => {
            parts.iter().try_for_each(|part| write(part, text, draw, budget))?;
        }
        HirKind::Alternation(branches) => {
            if let Some(branch) = branches.get(choose(branches.len())) {
                write(branch, text, draw, budget)?;
            }
        }
        // The only class of bytes is the empty one.
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
    }
    Ok(())
}
