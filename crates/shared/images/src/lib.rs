//! What rules may ask about an image.
//!
//! Internal to Portcullis: this crate has no stable API.
