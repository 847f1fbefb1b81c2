//! Where a server is.

use std::fmt;
use std::net::Ipv6Addr;

use portcullis_value::quote;

const MAX_NAME_BYTES: usize = 253;

/// `host` or `host:port`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    /// In lower case. An IPv6 address has its brackets.
    pub name: String,
    pub port: Option<u16>,
}

impl Host {
    /// It takes no user, path, wildcard or escape, so that all who read the text find the same host.
    pub fn parse(text: &str) -> Result<Self, String> {
        let refusal = || format!("{} is not of the form HOST or HOST:PORT", quote(text));
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
                (name, Some(port.parse().map_err(|_| refusal())?))
            }
            _ => (text, None),
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        let is_valid = match name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain),
        };
        is_valid.then(|| Self { name: name.to_ascii_lowercase(), port }).ok_or_else(refusal)
    }

    /// That of an `http` or `https` URL.
    pub fn of_url(url: &str) -> Result<Self, String> {
        let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
        let rest = rest.ok_or("the URL must begin with https:// or http://")?;
        match rest.split(['/', '?', '#']).next().unwrap_or(rest) {
            host if host.contains('@') => Err("the URL may not hold a user or a password".into()),
            host => Self::parse(host),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_a_name_and_a_port_and_nothing_else() {
        for text in ["a.example", "a.example:5000", "127.0.0.1:1", "[::1]", "[::1]:443"] {
            assert_eq!(Host::parse(&text.to_uppercase()).unwrap().to_string(), text);
        }
        for text in ["", ":1", "a:", "a:+1", "a:65536", "::1", "[a]", "*.a", "a/b", "a\nb", "%61"] {
            assert!(Host::parse(text).unwrap_err().contains("HOST:PORT"), "{text}");
        }
        assert_eq!(Host::of_url("https://a.example:1?@b").unwrap().to_string(), "a.example:1");
        assert!(Host::of_url("https://a.example@b.example").unwrap_err().contains("user"));
        assert!(Host::of_url("file:///etc").unwrap_err().contains("must begin"));
    }
}
