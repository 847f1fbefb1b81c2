//! What comes before a body: `context`, `preconditions` and the `list` of a `foreach`.

use portcullis_value::Field;

use crate::conditions::Conditions;
use crate::fault::Fault;
use crate::reader::Reader;
use crate::variables::{Entry, Expression, Held, Scope};

#[derive(Debug)]
pub(crate) struct Guard {
    pub(crate) entries: Box<[Entry]>,
    pub(crate) preconditions: Conditions,
}

impl Guard {
    pub(crate) fn read(holder: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        let entries =
            holder.get("context").items().filter_map(|it| Entry::read(&it, reader)).collect();
        Self { entries, preconditions: Conditions::read(&holder.get("preconditions"), reader) }
    }

    /// Does `work` with its entries in scope. `None` if its preconditions are not met.
    pub(crate) fn enter<T>(
        &self,
        scope: &Scope<'_>,
        work: impl FnOnce(&Scope<'_>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        scope.with_entries(&self.entries, |scope| {
            self.preconditions.are_met(scope)?.then(|| work(scope)).transpose()
        })
    }
}

/// One item of a `foreach`.
#[derive(Debug)]
pub(crate) struct Loop<T> {
    pub(crate) list: Expression,
    pub(crate) guard: Guard,
    pub(crate) body: T,
}

impl<T> Loop<T> {
    pub(crate) fn read(item: &Field<'_>, body: Option<T>, reader: &mut Reader<'_>) -> Option<Self> {
        reader.require(&item.get("list"));
        let (list, guard) =
            (Expression::read(&item.get("list"), reader), Guard::read(item, reader));
        Some(Self { list: list?, guard, body: body? })
    }

    /// Each with its index. Nulls are left out, and what is no list is its own element.
    pub(crate) fn elements<'s>(
        &'s self,
        scope: &'s Scope<'s>,
    ) -> Result<Vec<(usize, Held<'s>)>, Fault> {
        let elements = self.list.items(scope)?.into_iter().enumerate();
        Ok(elements.filter(|(_, element)| !element.root().is_null()).collect())
    }
}
