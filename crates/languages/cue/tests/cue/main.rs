//! The parser and the names, by tables and against `cue`.
#![cfg(test)]

#[cfg(feature = "cue-tests")]
mod against_cue;
mod language;
#[cfg_attr(not(feature = "cue-tests"), expect(dead_code))]
mod reference;

#[cfg(not(feature = "cue-tests"))]
#[test]
#[ignore = "the comparison with cue is left out; scripts/test runs it"]
fn cue_tests() {
    panic!("these need the feature cue-tests");
}
