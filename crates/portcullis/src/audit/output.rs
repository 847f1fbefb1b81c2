//! The formats of `audit`: those of `check`, and two for an auditor.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::report::Format;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    ByObject(Format),
    Html,
    Csv,
}

impl ValueEnum for Output {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::ByObject(Format::Text),
            Self::ByObject(Format::Json),
            Self::ByObject(Format::Yaml),
            Self::ByObject(Format::Sarif),
            Self::ByObject(Format::Junit),
            Self::Html,
            Self::Csv,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::ByObject(format) => return format.to_possible_value(),
            Self::Html => ("html", "One page, by control, rule, namespace and workload"),
            Self::Csv => ("csv", "The same for a spreadsheet"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

impl Output {
    pub(super) fn by_object(self) -> Option<Format> {
        match self {
            Self::ByObject(format) => Some(format),
            Self::Html | Self::Csv => None,
        }
    }

    pub(super) fn shows_exceptions(self) -> bool {
        matches!(self.by_object(), None | Some(Format::Json | Format::Sarif))
    }
}
