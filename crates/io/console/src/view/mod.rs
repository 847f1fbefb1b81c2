//! What pages are built from.

pub(crate) mod chart;
mod icons;
mod layout;
pub(crate) mod objects;
pub(crate) mod parts;
pub(crate) mod report;
pub(crate) mod source;
pub(crate) mod words;

use maud::Markup;
use portcullis_manage::{Error, Kind};

pub(crate) use icons::Icon;
pub(crate) use layout::{signed_in, signed_out};

/// An entry of the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Overview,
    Rejections,
    Findings,
    Report,
    Catalogue,
    Rules,
    NamespaceRules,
    Policies,
    Exceptions,
    Requests,
    Playground,
}

impl From<Kind> for Section {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::PolicyTemplate => Self::Catalogue,
            Kind::Policy => Self::Policies,
            Kind::Rule => Self::Rules,
            Kind::NamespaceRule => Self::NamespaceRules,
            Kind::Exception => Self::Exceptions,
            Kind::ExceptionRequest => Self::Requests,
        }
    }
}

/// A page without its frame.
pub(crate) struct Page {
    pub(crate) status: u16,
    title: String,
    section: Option<Section>,
    content: Markup,
}

impl Page {
    pub(crate) fn new(section: impl Into<Section>, title: &str, content: Markup) -> Self {
        Self { section: Some(section.into()), ..Self::apart(title, content) }
    }

    /// One that is in no section.
    pub(crate) fn apart(title: &str, content: Markup) -> Self {
        Self { status: 200, title: title.into(), section: None, content }
    }

    /// With the status of the error that it shows, if it shows one.
    pub(crate) fn failing(self, error: Option<&Error>) -> Self {
        Self { status: error.map_or(self.status, |error| error.code.status()), ..self }
    }
}
