//! The commands for leaving Gatekeeper. Only they may name its kinds, since it is their subject.

pub(crate) mod compare;
pub(crate) mod preflight;
