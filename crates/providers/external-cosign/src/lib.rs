//! Verifies cosign's signatures and attestations. It does no I/O.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Both of cosign's formats are read into a Sigstore bundle, which `sigstore-verify` checks with `ring`'s
//! cryptography.

mod identity;
mod ring_provider;
mod stored;
#[cfg(test)]
mod tests;
mod trusted_root;
mod verifier;

pub use stored::{BUNDLE, Layer};
pub use trusted_root::TrustedRoot;
pub use verifier::{SIGNATURE_TYPE, Signed, Verifier};
