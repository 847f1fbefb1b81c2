//! Kyverno's policies.

use super::Case;

pub(super) const CASES: &[Case] = &[];
