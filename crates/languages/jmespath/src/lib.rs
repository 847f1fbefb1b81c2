//! JMESPath, as Kyverno has it.
//!
//! Internal to Portcullis: this crate has no stable API.
