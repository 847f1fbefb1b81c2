//! The console's pages.

use super::Case;

pub(super) const CASES: &[Case] = &[];
