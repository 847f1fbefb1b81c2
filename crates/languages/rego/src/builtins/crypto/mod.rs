//! Hashes, tokens, signatures and certificates.

pub(super) mod aws;
pub(super) mod hashes;
pub(super) mod jwt;
pub(super) mod jwt_sign;
mod keys;
pub(super) mod x509;
