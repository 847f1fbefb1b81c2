//! The Pod Security Standards, as pure checks.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! [`Standard::check`] judges a pod or a pod template. [`Modes`] says which standards a Namespace's
//! labels ask for, and [`evaluates_update`] which updates of a pod are judged at all.
//!
//! # Versions
//!
//! The newest version known is v1.37, and `latest` and any later version mean that one. To an API
//! server they mean its own release; [`Standard::at_most`] gives that reading.
//!
//! | Since | What becomes allowed |
//! |---|---|
//! | v1.35 | With `hostUsers: false`: any `procMount` under baseline, and root under restricted. |
//! | v1.37 | The sysctls `net.ipv4.tcp_slow_start_after_idle` and `net.ipv4.tcp_notsent_lowat`. |
//!
//! # Objects that the API server's checks never see
//!
//! The API server decodes, defaults and validates a pod before it judges it. Ours may be raw, so:
//!
//! - A wrongly typed field that a check reads is a violation.
//! - A volume without a source is the `emptyDir` that it defaults to.
//! - A forbidden volume source is not excused by an allowed one beside it.
//! - A Windows pod, which restricted excuses from its Linux controls, still has to meet baseline.

mod field;
mod labels;
mod pod;
mod standard;
mod update;
mod violation;

pub use labels::{LabelError, Modes, label_errors};
pub use standard::{Level, ParseError, Standard, Version};
pub use update::{evaluates_subresource, evaluates_update};
pub use violation::{Check, Violation};
