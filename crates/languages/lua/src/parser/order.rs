//! Finds the assignments to several targets that gopher-lua gets wrong.
//!
//! Lua works out all values before it assigns any. gopher-lua writes a local as soon as it has its value, and
//! reads a local that goes into a field only at the end, when it also loses count of the values that wait.

use super::assignment::Target;
use crate::cost::Shape;
use crate::scope::Scope;

#[derive(Default)]
pub(super) struct Order {
    start: usize,
    has_field: bool,
    /// The locals that have their values, each with the offset of the next value.
    written: Vec<(usize, usize)>,
    /// Whether a value waits in a register for a variable.
    is_waiting: bool,
    is_wrong: bool,
}

impl Order {
    pub(super) fn new(targets: &[Target], start: usize) -> Self {
        Self { start, has_field: targets.contains(&Target::Field), ..Self::default() }
    }

    pub(super) fn before_value(&mut self, target: Option<&Target>, scope: &Scope<'_>) {
        if let Some(Target::Local(index)) = target {
            self.is_wrong |= self.has_field && scope.is_read_since(*index, self.start);
        }
    }

    pub(super) fn after_value(&mut self, target: Option<&Target>, value: Shape, next: usize) {
        match (target, value) {
            (Some(Target::Field), Shape::Local) => self.is_wrong |= self.is_waiting,
            (Some(Target::Outer), _) => self.is_waiting = true,
            (Some(Target::Local(index)), _) => {
                self.is_waiting |= matches!(value, Shape::Call | Shape::Table);
                self.written.push((*index, next));
            }
            _ => {}
        }
    }

    pub(super) fn goes_wrong(&self, scope: &Scope<'_>) -> bool {
        self.is_wrong || self.written.iter().any(|(index, next)| scope.is_read_since(*index, *next))
    }
}
