//! An image's name, as container runtimes read it.

use std::borrow::Cow;
use std::fmt;

use portcullis_value::quote;

/// The registry of a name that has none.
pub const DOCKER_HUB: &str = "docker.io";
const MAX_PATH_BYTES: usize = 255;
const MAX_HOST_BYTES: usize = 261;
const MAX_TAG_BYTES: usize = 128;

/// The parts as they were written. It prints in full, as in `docker.io/library/nginx:latest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// With its port.
    pub host: Option<&'a str>,
    pub path: &'a str,
    pub tag: Option<&'a str>,
    /// If there is one, a runtime ignores the tag.
    pub digest: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not a valid image name: {problem}", quote(written))]
pub struct BadReference {
    written: String,
    pub problem: &'static str,
}

impl<'a> Reference<'a> {
    pub fn parse(written: &'a str) -> Result<Self, BadReference> {
        let (rest, digest) = written.split_once('@').map_or((written, None), |(a, b)| (a, Some(b)));
        let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let names_host = |first: &str| {
            first == "localhost"
                || first.bytes().any(|byte| matches!(byte, b'.' | b':' | b'A'..=b'Z'))
        };
        let hosted = name.split_once('/').filter(|(first, _)| names_host(first));
        let (host, path) = hosted.map_or((None, name), |(host, path)| (Some(host), path));
        let problem = if !host.is_none_or(is_host) {
            "the registry must be a host, with or without a port"
        } else if path.len() > MAX_PATH_BYTES {
            "the repository must have at most 255 characters"
        } else if !path.split('/').all(is_path_segment) {
            "the repository must be lower-case letters and digits, joined by `/`, `.`, `_` or `-`"
        } else if !tag.is_none_or(is_tag) {
            "the tag must be up to 128 letters, digits, `_`, `.` and `-`, and begin with neither of the last two"
        } else if !digest.is_none_or(is_digest) {
            "the digest must be sha256, sha384 or sha512, a colon, and all its digits in lower case"
        } else if (written.len() == 64 && is_hex(written)) || is_digest(written) {
            "it is the ID of an image on a node"
        } else {
            return Ok(Self { host, path, tag, digest });
        };
        Err(BadReference { written: written.into(), problem })
    }

    /// The host and port, or [`DOCKER_HUB`].
    pub fn registry(&self) -> &'a str {
        self.host.filter(|host| *host != "index.docker.io").unwrap_or(DOCKER_HUB)
    }

    /// The path in the registry, with the `library/` of Docker's own images.
    pub fn repository(&self) -> Cow<'a, str> {
        if self.registry() == DOCKER_HUB && !self.path.contains('/') {
            format!("library/{}", self.path).into()
        } else {
            self.path.into()
        }
    }

    /// The registry and the repository.
    pub fn name(&self) -> String {
        [self.registry(), "/", &self.repository()].concat()
    }

    /// What a runtime pulls: the digest, else the tag, else `latest`.
    pub fn identifier(&self) -> &'a str {
        self.digest.or(self.tag).unwrap_or("latest")
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry(), self.repository())?;
        if self.tag.is_some() || self.digest.is_none() {
            write!(f, ":{}", self.tag.unwrap_or("latest"))?;
        }
        self.digest.map_or(Ok(()), |digest| write!(f, "@{digest}"))
    }
}

fn is_host(text: &str) -> bool {
    let with_port = text.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
    let (host, port) = with_port.unwrap_or((text, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-').len() == label.len()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_name = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok() && !address.contains('.'),
        None => host.split('.').all(is_label),
    };
    let is_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    is_name && is_port && text.len() <= MAX_HOST_BYTES
}

fn is_path_segment(segment: &str) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_joint =
        |joint: &[u8]| matches!(joint, b"." | b"_" | b"__") || joint.iter().all(|b| *b == b'-');
    let bytes = segment.as_bytes();
    bytes.first().is_some_and(is_plain)
        && bytes.last().is_some_and(is_plain)
        && bytes.split(is_plain).all(is_joint)
}

pub(crate) fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG_BYTES).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether it is the name of a hash that registries know, a colon, and all its digits.
pub fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, digits)| {
        matches!((algorithm, digits.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && is_hex(digits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_completed_as_by_a_runtime() {
        let digest = format!("sha256:{}", "0a".repeat(32));
        for (written, full) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("team/app", "docker.io/team/app:latest"),
            ("localhost/app", "localhost/app:latest"),
            ("localhost:5000", "docker.io/library/localhost:5000"),
            ("Registry/app", "Registry/app:latest"),
            ("[::1]:5000/a__b/c--d.e:V_1", "[::1]:5000/a__b/c--d.e:V_1"),
            ("r.example/app@D", "r.example/app@D"),
            ("app:1@D", "docker.io/library/app:1@D"),
        ] {
            let [written, full] = [written, full].map(|text| text.replace('D', &digest));
            assert_eq!(Reference::parse(&written).unwrap().to_string(), full);
        }
    }

    #[test]
    fn a_bad_name_says_which_part_is_wrong() {
        for (written, part) in [
            ("", "the repository"),
            ("App", "the repository"),
            ("r.example/a/../b", "the repository"),
            ("r.example/a___b", "the repository"),
            ("r.example/a?b", "the repository"),
            ("r.example/a\nb", "the repository"),
            (&"a/".repeat(200), "the repository must have at most"),
            ("https://r.example/app", "the registry"),
            ("r.example:x/app", "the registry"),
            ("-r.example/app", "the registry"),
            ("app:", "the tag"),
            ("app:.1", "the tag"),
            ("app@sha256:0a", "the digest"),
            ("user@r.example/app", "the digest"),
            (&"0a".repeat(32), "it is the ID"),
            (&format!("sha256:{}", "0a".repeat(32)), "it is the ID"),
        ] {
            let problem = Reference::parse(written).unwrap_err().problem;
            assert!(problem.starts_with(part), "{written}: {problem}");
        }
    }
}
