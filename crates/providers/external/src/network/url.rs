//! URLs, as policies and servers give them.

use std::net::IpAddr;

use http::Uri;
use portcullis_outbound::Host;

/// What is checked and what is dialled come from the same parts.
#[derive(Clone, Debug)]
pub(crate) struct Url {
    pub(crate) is_secure: bool,
    pub(crate) host: Host,
    /// It begins with a slash, and takes in the query.
    pub(crate) path: String,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let host = Host::of_url(text)?;
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let rest = rest.split('#').next().unwrap_or(rest);
        let path = rest.find(['/', '?']).map_or("", |start| &rest[start..]);
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        Ok(Self { is_secure: text.starts_with("https"), host, path })
    }

    /// Where a link or a redirect leads from here.
    pub(crate) fn join(&self, link: &str) -> Result<Self, String> {
        let path = self.path.split('?').next().unwrap_or_default();
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let (scheme, host) = (self.scheme(), &self.host);
        Self::parse(&match link.find([':', '/', '?']).map(|at| (at, &link[at..])) {
            Some((_, rest)) if rest.starts_with(':') => link.to_owned(),
            Some((0, rest)) if rest.starts_with("//") => format!("{scheme}:{link}"),
            Some((0, rest)) if rest.starts_with('/') => format!("{scheme}://{host}{link}"),
            Some((0, _)) => format!("{scheme}://{host}{path}{link}"),
            _ => format!("{scheme}://{host}{folder}/{link}"),
        })
    }

    fn scheme(&self) -> &'static str {
        if self.is_secure { "https" } else { "http" }
    }

    pub(super) fn port(&self) -> u16 {
        self.host.port.unwrap_or(if self.is_secure { 443 } else { 80 })
    }

    pub(crate) fn is_same_server(&self, other: &Self) -> bool {
        (self.is_secure, &self.host.name, self.port())
            == (other.is_secure, &other.host.name, other.port())
    }

    /// Set if the host is written as an address.
    pub(crate) fn address(&self) -> Option<IpAddr> {
        self.host.name.trim_matches(['[', ']']).parse().ok()
    }

    pub(super) fn to_uri(&self) -> Result<Uri, String> {
        let path = self.path.replace(' ', "%20");
        let uri = Uri::builder().scheme(self.scheme()).authority(self.host.to_string());
        uri.path_and_query(path).build().map_err(|error| format!("the URL is not valid: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_relative_to_its_page() {
        let page = Url::parse("https://a.example:5000/v2/x?n=1#part").unwrap();
        for (link, expected) in [
            ("http://b.example?q", "http://b.example/?q"),
            ("//b.example/y", "https://b.example/y"),
            ("/y?at=a:b", "https://a.example:5000/y?at=a:b"),
            ("?n=2", "https://a.example:5000/v2/x?n=2"),
            ("y", "https://a.example:5000/v2/y"),
        ] {
            assert_eq!(page.join(link).unwrap().to_uri().unwrap().to_string(), expected);
        }
        assert!(page.join("file:///etc/passwd").unwrap_err().contains("must begin with"));
        assert!(page.join("//a.example:5000@b.example").unwrap_err().contains("a user"));
    }
}
