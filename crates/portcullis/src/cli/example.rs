//! `portcullis example`: the files that someone who has only the binary needs first.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Example {
    /// A built-in template and a policy in CEL, each with a rule
    Policy,
    /// Cases that test those rules
    Test,
    /// A Deployment that they refuse
    Manifest,
    /// An image of this binary, for `install --image`
    Dockerfile,
}

impl Example {
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::Policy => include_str!("starters/policy.yaml"),
            Self::Test => include_str!("starters/test.yaml"),
            Self::Manifest => include_str!("starters/manifest.yaml"),
            Self::Dockerfile => include_str!("starters/Dockerfile"),
        }
    }
}
