//! Addresses within the console. None can lead out of it.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use portcullis_manage::Kind;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

#[derive(Clone)]
pub(crate) struct Url {
    path: String,
    query: Vec<(String, String)>,
}

impl Url {
    pub(crate) fn new(path: &'static str) -> Self {
        Self { path: path.into(), query: Vec::new() }
    }

    /// The list of a kind.
    pub(crate) fn list(kind: Kind) -> Self {
        match kind {
            Kind::PolicyTemplate => Self::new("/catalogue"),
            _ => Self::new("").join(kind.plural()),
        }
    }

    pub(crate) fn object(kind: Kind, id: &str) -> Self {
        match kind.split_id(id) {
            ("", name) => Self::list(kind).join(name),
            (namespace, name) => Self::list(kind).join(namespace).join(name),
        }
    }

    /// The form for a new object.
    pub(crate) fn blank(kind: Kind) -> Self {
        Self::new("/new").join(kind.plural())
    }

    /// A path and a query that a client gave. Anything but a path on this host is the front page.
    pub(crate) fn local(target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._:%".contains(&byte);
        if !path.starts_with('/') || path.contains("//") || !path.bytes().all(is_plain) {
            return Self::new("/");
        }
        let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self { path: path.into(), query }
    }

    pub(crate) fn join(mut self, segment: &str) -> Self {
        self.path = format!("{}/{}", self.path, utf8_percent_encode(segment, ESCAPED));
        self
    }

    /// Sets a parameter or, with an empty value, removes it.
    pub(crate) fn with(mut self, name: &str, value: impl Display) -> Self {
        let value = value.to_string();
        self.query.retain(|(key, _)| key != name);
        self.query.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        self
    }

    /// Another path with the same query.
    pub(crate) fn at(&self, other: &Self) -> Self {
        Self { path: other.path.clone(), query: self.query.clone() }
    }

    pub(crate) fn has_query(&self) -> bool {
        !self.query.is_empty()
    }

    pub(crate) fn without_query(&self) -> Self {
        Self { path: self.path.clone(), query: Vec::new() }
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

impl maud::Render for Url {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_cannot_name_another_host() {
        for target in [
            "",
            "//a.example",
            "/\\a.example",
            "https://a.example",
            "/\t/a",
            "/.//a",
            "javascript:1",
        ] {
            assert_eq!(Url::local(target).to_string(), "/", "{target}");
        }
        assert_eq!(Url::local("/rules?search=a+b").to_string(), "/rules?search=a+b");
    }

    #[test]
    fn a_name_stays_in_its_place() {
        let url = Url::object(Kind::Rule, "a/b?c").with("x", "1&y=2");
        assert_eq!(url.to_string(), "/rules/a%2Fb%3Fc?x=1%26y%3D2");
        assert_eq!(url.with("x", "").to_string(), "/rules/a%2Fb%3Fc");
    }
}
