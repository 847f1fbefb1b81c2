//! URLs, as Go's `net/url` reads them. That is not how browsers do, nor the `url` crate.

use percent_encoding::percent_decode_str;
use portcullis_go::quote::{Quoted, QuotedBytes};
use portcullis_go::url::{
    escape_path, find_bad_escape, is_escaped_path, is_host_character, is_made_of, is_optional_port,
    is_user_info,
};

/// The parts are as written, escapes and all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Url<'a> {
    pub text: &'a str,
    pub scheme: &'a str,
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    /// As [`parse_request`], with the fragment set apart.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        parse_request(text)?;
        let url = parse(before, false).map_err(|why| failure(before, &why))?;
        check_escapes(fragment).map_err(|why| failure(text, &why))?;
        Ok(Self { text, ..url })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let spelled = |url: &Self| {
            let (rest, fragment) = url.text[url.scheme.len()..]
                .split_once('#')
                .unwrap_or((&url.text[url.scheme.len()..], ""));
            (
                url.scheme.to_ascii_lowercase(),
                rest.replacen(url.path, &escaped(url.path), 1),
                escaped(fragment),
            )
        };
        spelled(self) == spelled(other)
    }
}

fn failure(text: &str, why: &str) -> String {
    format!("parse {}: {why}", Quoted(text))
}

/// An absolute URL or an absolute path, as in an HTTP request.
pub fn parse_request(text: &str) -> Result<Url<'_>, String> {
    parse(text, true).map_err(|why| failure(text, &why))
}

fn parse(text: &str, in_request: bool) -> Result<Url<'_>, String> {
    match text {
        "" => return Err("empty url".into()),
        "*" => return Ok(Url { path: text, ..Url::default() }),
        _ if text.contains(|c: char| c.is_ascii_control()) => {
            return Err("net/url: invalid control character in URL".into());
        }
        _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
        _ => {}
    }
    let is_scheme =
        |word: &str| word.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of(word, "+-.");
    let (scheme, rest) =
        text.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", text));
    let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut host = "";
    if !path.starts_with('/') {
        let opaque = Url { scheme, query, ..Url::default() };
        return if scheme.is_empty() { Err("invalid URI for request".into()) } else { Ok(opaque) };
    }
    if let Some(rest) = path.strip_prefix("//")
        && (!scheme.is_empty() || !(in_request || rest.starts_with('/')))
    {
        let authority;
        (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let user;
        (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        check_host(host)?;
        if !is_user_info(user) {
            return Err("net/url: invalid userinfo".into());
        }
        user.splitn(2, ':').try_for_each(check_escapes)?;
    }
    check_escapes(path)?;
    Ok(Url { text, scheme, host, path, query })
}

fn bad_escape(from: &str) -> String {
    format!("invalid URL escape {}", QuotedBytes(&from.as_bytes()[..from.len().min(3)]))
}

/// The byte that the escape at the start of `from` stands for.
fn escape(from: &str) -> Result<u8, String> {
    let digits = from.get(1..3).filter(|digits| !digits.starts_with('+'));
    digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()).ok_or_else(|| bad_escape(from))
}

fn check_escapes(text: &str) -> Result<(), String> {
    find_bad_escape(text).map_or(Ok(()), |at| Err(bad_escape(&text[at..])))
}

fn check_host(host: &str) -> Result<(), String> {
    let (literal, port) = match host.strip_prefix('[') {
        Some(rest) => rest
            .rsplit_once(']')
            .map(|(inner, port)| (Some(inner), port))
            .ok_or("missing ']' in host")?,
        None => (None, &host[host.rfind(':').unwrap_or(host.len())..]),
    };
    if !is_optional_port(port) {
        return Err(format!("invalid port {} after host", Quoted(port)));
    }
    let zone = literal.and_then(|_| host.find("%25")).unwrap_or(host.len());
    for (at, c) in host.char_indices() {
        if c == '%' {
            // Outside a zone, a host may escape only what is not ASCII.
            if matches!(escape(&host[at..])?, byte if byte.is_ascii() && byte != b'%' && at < zone)
            {
                return Err(bad_escape(&host[at..]));
            }
        } else if !is_host_character(c) {
            return Err(format!("invalid character {} in host name", Quoted(&host[at..=at])));
        }
    }
    match literal.map(|literal| crate::address::parse(&decoded(literal))) {
        Some(Err(why)) => Err(format!("invalid host: {why}")),
        Some(Ok((address, _))) if address.is_ipv4() => Err("invalid IP-literal".into()),
        _ => Ok(()),
    }
}

/// A part without its escapes.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The path as written if that needs no more escapes, and otherwise escaped anew.
pub fn escaped(path: &str) -> String {
    if is_escaped_path(path) {
        return path.to_owned();
    }
    escape_path(&percent_decode_str(path).collect::<Vec<_>>())
}
