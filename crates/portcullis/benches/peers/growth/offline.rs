//! `check` and `test`.

use super::Case;

pub(super) const CASES: &[Case] = &[];
