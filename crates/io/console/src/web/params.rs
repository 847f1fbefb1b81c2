//! The fields of a query string or a form.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use http::request::Parts;
use hyper::body::Incoming;
use portcullis_manage::{Code, Error, MAX_BODY_BYTES, Parameters, Result, read_body};

const MAX_FIELDS: usize = 2000;
/// A form has its text percent-encoded, beside the object that it was opened with.
pub(crate) const MAX_FORM_BYTES: usize = 4 * MAX_BODY_BYTES;

#[derive(Clone, Default)]
pub(crate) struct Params(HashMap<String, Vec<String>>);

impl Params {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let mut fields = HashMap::<_, Vec<_>>::new();
        for (count, (name, value)) in form_urlencoded::parse(bytes).enumerate() {
            if count == MAX_FIELDS {
                return Err(Code::TooLarge.because(format!("a form may have {MAX_FIELDS} fields")));
            }
            // Browsers send every line break as CRLF.
            fields.entry(name.into_owned()).or_default().push(value.replace("\r\n", "\n"));
        }
        Ok(Self(fields))
    }

    pub(crate) fn of_query(head: &Parts) -> Result<Self> {
        Self::parse(head.uri.query().unwrap_or("").as_bytes())
    }

    pub(crate) async fn of_body(head: &Parts, body: Incoming, max_bytes: usize) -> Result<Self> {
        const FORM: &str = "application/x-www-form-urlencoded";
        if !super::header(&head.headers, "content-type").starts_with(FORM) {
            return Err(Code::UnsupportedMediaType.because(format!("Content-Type must be {FORM}")));
        }
        Self::parse(&read_body(body, max_bytes).await?)
    }

    pub(crate) fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0.insert(name.into(), vec![value.to_string()]);
        self
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn all(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The last value as it was sent, or nothing.
    pub(crate) fn raw(&self, name: &str) -> &str {
        self.all(name).last().map_or("", String::as_str)
    }

    /// Without the spaces around it.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.raw(name).trim()
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str, default: T) -> Result<T> {
        let wrong = |_| Error::parameter(name, "must be a positive number");
        self.given(name).map_or(Ok(default), |text| text.parse().map_err(wrong))
    }
}

impl Parameters for Params {
    /// An empty field is one that was not filled in.
    fn given(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.is_empty()).map(str::to_owned)
    }
}
