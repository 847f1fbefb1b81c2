//! Our own resources, from YAML to verdicts. The catalogue's examples run through the binary, which
//! has every language.
#![cfg(test)]

mod catalogue;
mod cel;
mod changes;
mod exceptions;
mod loading;
mod matching;
mod namespace_rules;
mod status;
mod support;
