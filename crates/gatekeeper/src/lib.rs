//! Gatekeeper's templates, constraints and mutators.
//!
//! Internal to Portcullis: this crate has no stable API.
