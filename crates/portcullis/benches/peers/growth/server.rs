//! A server that loads rules, and audits.

use super::Case;

pub(super) const CASES: &[Case] = &[];
