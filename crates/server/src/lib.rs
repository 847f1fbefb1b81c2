//! The webhook's endpoints, TLS, limits and metrics.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! [`serve`] runs a [`Handler`] on a listener. There are two handlers: the [`Webhook`], which asks a
//! [`Backend`] about the cluster, and the [`Probes`].

mod backend;
mod body;
mod decide;
mod lifecycle;
mod listener;
mod metrics;
mod probes;
mod refusal;
mod reply;
mod review_log;
mod routes;
mod tls;
mod webhook;

pub use backend::Backend;
pub use lifecycle::Lifecycle;
pub use listener::{Handler, Transport, serve};
pub use metrics::Metrics;
pub use probes::Probes;
pub use routes::Callers;
pub use tls::{Tls, TlsError};
pub use webhook::{Webhook, WebhookConfig};
