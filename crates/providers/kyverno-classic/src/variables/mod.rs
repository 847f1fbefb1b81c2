//! Variables: `{{ … }}`, the names that they can use, and the `context` that adds names.
//!
//! A text is split when its policy is loaded, and a value is never looked at again. So only what the
//! author wrote is a variable, and `{{ … }}` in an object stays text.

mod entry;
mod expression;
mod images;
mod references;
mod scope;
mod template;
mod text;

use std::sync::Arc;

use portcullis_value::{Budget, Document, MAX_DEPTH, Value};
use serde_json::Value as Json;

use crate::fault::Fault;
use crate::patch::is_within;
pub(crate) use entry::Entry;
pub(crate) use expression::Expression;
pub(crate) use images::{Extracted, Extractor};
pub(crate) use scope::Scope;
pub(crate) use template::Template;
pub(crate) use text::Text;

/// A part of the request or of the policy, or something that was worked out.
#[derive(Clone, Debug)]
pub(crate) enum Held<'a> {
    Borrowed(Value<'a>),
    Owned(Arc<Document>),
}

impl Held<'_> {
    fn new(json: &Json, budget: &Budget) -> Result<Self, Fault> {
        if !is_within(json, MAX_DEPTH) {
            return Err(Fault::error(format_args!("a value nests more than {MAX_DEPTH} deep")));
        }
        let document = Document::from(json);
        budget.allocate(document.size())?;
        Ok(Self::Owned(document.into()))
    }

    pub(crate) fn root(&self) -> Value<'_> {
        match self {
            Self::Borrowed(value) => *value,
            Self::Owned(document) => document.root(),
        }
    }

    fn into_document(self, budget: &Budget) -> Result<Arc<Document>, Fault> {
        match self {
            Self::Owned(document) => Ok(document),
            Self::Borrowed(value) => {
                let document = Document::from(value);
                budget.charge(document.size() / 64)?;
                budget.allocate(document.size())?;
                Ok(document.into())
            }
        }
    }
}

/// A copy that can be edited.
fn to_json(value: Value<'_>, budget: &Budget) -> Result<Json, Fault> {
    let size = value.json_size();
    budget.charge(1 + size / 128)?;
    budget.allocate(size)?;
    Ok(value.to_json())
}
