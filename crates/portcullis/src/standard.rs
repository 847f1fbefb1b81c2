//! `portcullis standard`: prints a ready-made set of Policies and Rules.

use anyhow::anyhow;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use portcullis_manage::{STANDARDS, Standard};
use portcullis_value::Document;

use crate::Exit;
use crate::cli::print;
use crate::report::to_yaml;

#[derive(Args)]
pub(crate) struct Options {
    /// Which one
    #[arg(value_parser = PossibleValuesParser::new(
        STANDARDS.map(|standard| PossibleValue::new(standard.name).help(standard.title))
    ))]
    name: String,
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let standard = Standard::named(&options.name).map_err(|error| anyhow!(error.message))?;
    let mut texts = Vec::new();
    for (_, manifest) in standard.manifests() {
        texts.push(to_yaml(Document::from(manifest).root())?);
    }
    print(texts.join("---\n"))
}
