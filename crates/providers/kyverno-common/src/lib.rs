//! What Kyverno's two families of policies share.
//!
//! Internal to Portcullis: this crate has no stable API.
