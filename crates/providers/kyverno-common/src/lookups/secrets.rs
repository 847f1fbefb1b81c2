//! Errors quote values, and reach senders, records and reports. None may quote a Secret that was looked up.

use std::cell::Cell;
use std::rc::Rc;

use portcullis_admission::{Abort, Context};

use super::Lookups;
use super::api_path::ResourcePath;

const WITHHELD: &str =
    "the error is withheld, because it may quote a Secret; a kyverno-test.yaml shows it";

#[derive(Default)]
struct HasReadSecret(Cell<bool>);

impl Lookups {
    /// One for each policy and request.
    fn has_read_secret(&self, context: &Context<'_>) -> Result<Rc<HasReadSecret>, Abort> {
        context.remember(std::ptr::from_ref(self).addr(), || Ok(HasReadSecret::default()))
    }

    pub(super) fn note_read(
        &self,
        context: &Context<'_>,
        path: &ResourcePath,
    ) -> Result<(), Abort> {
        if path.group.is_empty() && path.plural == "secrets" && self.settings.suite.is_none() {
            self.has_read_secret(context)?.0.set(true);
        }
        Ok(())
    }

    /// The words of an error, unless the policy has read a Secret for this request.
    pub fn screened(&self, context: &Context<'_>, error: String) -> String {
        let may_quote = self.has_read_secret(context).map_or(true, |flag| flag.0.get());
        if may_quote { WITHHELD.into() } else { error }
    }
}
