//! Built-ins that encode and decode.

pub(super) mod binary;
pub(super) mod json;
pub(super) mod json_read;
pub(super) mod query;
pub(super) mod url;
pub(super) mod yaml;
