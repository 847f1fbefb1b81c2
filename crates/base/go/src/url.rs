//! The escapes of `net/url`. Its parser differs between releases, so Kubernetes and OPA each have their own.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// What is escaped in every part of a URL, unless that part allows it.
pub const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

const ESCAPED_IN_PATH: &AsciiSet = &RESERVED
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

/// A path with the escapes that it needs.
pub fn escape_path(path: &[u8]) -> String {
    percent_encode(path, ESCAPED_IN_PATH).to_string()
}

/// Whether a path needs no more escapes, and is sent as it was written.
pub fn is_escaped_path(text: &str) -> bool {
    is_made_of(text, "-_.~$&+,/:;=@!'()*[]%")
}

/// Whether the text may stand before the `@` of a host.
pub fn is_user_info(text: &str) -> bool {
    is_made_of(text, "-._:~!$&'()*+,;=%@")
}

/// Whether a host may hold the character as it is.
pub fn is_host_character(c: char) -> bool {
    !c.is_ascii() || c.is_ascii_alphanumeric() || "-_.~!$&'()*+,;=:[]<>\"%".contains(c)
}

/// Whether the text is nothing, or a colon and any digits.
pub fn is_optional_port(text: &str) -> bool {
    text.is_empty() || text.strip_prefix(':').is_some_and(is_port)
}

/// `Hostname` and `Port`.
pub fn split_host(host: &str) -> (&str, &str) {
    let (name, port) =
        host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((host, ""));
    (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
}

/// The offset of the first `%` that two hexadecimal digits do not follow.
pub fn find_bad_escape(text: &str) -> Option<usize> {
    let is_escape = |at: usize| {
        text.as_bytes().get(at + 1..at + 3).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit))
    };
    text.match_indices('%').map(|(at, _)| at).find(|at| !is_escape(*at))
}

/// Whether the text has only ASCII letters, digits and these marks.
pub fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_follows_the_last_colon_outside_brackets() {
        let hosts = ["a:80", "a:", "[::1]", "[::1]:80"];
        assert_eq!(hosts.map(split_host), [("a", "80"), ("a", ""), ("::1", ""), ("::1", "80")]);
    }

    #[test]
    fn an_escape_has_two_digits() {
        assert_eq!(escape_path("/a b/é:%".as_bytes()), "/a%20b/%C3%A9:%25");
        assert_eq!(
            ["%2f", "%2f%2", "a%+1", "%é"].map(find_bad_escape),
            [None, Some(3), Some(1), Some(0)]
        );
    }
}
