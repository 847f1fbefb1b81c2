//! A project's own webhook, whose place we can take.

use portcullis_schema::Resource;
use portcullis_value::Value;
use serde_json::Value as Json;

use crate::Stage;

/// It is known whether or not it is on, so that what was once taken over can be given back.
#[derive(Clone)]
pub struct Takeover {
    /// The name of the project's webhook, for messages.
    pub webhook: &'static str,
    pub is_on: bool,
    /// The names of its webhook configurations.
    pub configurations: Vec<(Stage, &'static str)>,
    /// The kinds whose CRDs name it as their conversion webhook.
    pub converted: Vec<Resource>,
    /// Gives an object of one of those kinds in this `apiVersion`, or says why not.
    pub convert: fn(Value<'_>, &str) -> Result<Json, String>,
}
