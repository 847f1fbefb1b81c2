//! What rules may ask of a server outside the cluster.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A question says whether a stored policy names its host. That is worked out here from the rule's
//! [`Needs::hosts`](portcullis_admission::Needs::hosts), which count for nothing in a team's rule or a draft.
//! It is part of the question's text, and so of the key under which the answer is kept.

mod external_data;
mod host;
mod http;
mod question;

pub use external_data::ProviderCall;
pub use host::Host;
pub use http::{HttpCall, HttpResponse};
pub use question::{Asked, Question};
