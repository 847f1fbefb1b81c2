//! The forms that names, paths and addresses have. Each error completes the sentence "it must …".

use std::net::IpAddr;

pub(crate) use portcullis_schema::names::{
    check_label_key as qualified_name, check_label_value as label_value,
};
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};

pub type Checked = Result<(), &'static str>;
pub type Syntax = fn(&str) -> Checked;

pub fn must(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

pub(crate) fn is_made_of(text: &str, marks: &[u8]) -> bool {
    text.bytes().all(|b| b.is_ascii_alphanumeric() || marks.contains(&b))
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

pub fn dns_label(text: &str) -> Checked {
    must(text.len() <= 63, "be at most 63 characters long")?;
    must(
        is_dns_label(text),
        "consist of a-z, 0-9 and `-`, and begin and end with a letter or a digit",
    )
}

/// A DNS label as in RFC 1035.
pub fn dns_label_from_letter(text: &str) -> Checked {
    dns_label(text)?;
    must(text.starts_with(|c: char| c.is_ascii_lowercase()), "begin with a letter")
}

pub fn dns_subdomain(text: &str) -> Checked {
    must(text.len() <= 253, "be at most 253 characters long")?;
    let rule = "consist of a-z, 0-9, `-` and `.`, with a letter or a digit at both ends and around each `.`";
    must(is_dns_subdomain(text), rule)
}

pub(crate) fn wildcard_subdomain(text: &str) -> Checked {
    must(text.len() <= 253, "be at most 253 characters long")?;
    let rest = text.strip_prefix("*.").unwrap_or(text);
    must(!rest.contains('*'), "have `*` only as its whole first label, as in `*.example.com`")?;
    dns_subdomain(rest)
}

/// What every name must be, since it is a part of a URL.
pub(crate) fn path_segment(text: &str) -> Checked {
    must(!matches!(text, "." | ".."), "be neither `.` nor `..`")?;
    must(!text.contains(['/', '%']), "have no `/` and no `%`")
}

pub(crate) fn qualified_name_in_any_case(text: &str) -> Checked {
    qualified_name(text).or_else(|_| qualified_name(&text.to_lowercase()))
}

/// The name of a controller: `example.com/path`.
pub(crate) fn domain_and_path(text: &str) -> Checked {
    const RULE: &str = "be a domain and a path, such as `example.com/controller`";
    let (domain, path) = text.split_once('/').ok_or(RULE)?;
    must(
        is_dns_subdomain(domain) && !path.is_empty() && is_made_of(path, b"/-._~%!$&'()*+,;=:"),
        RULE,
    )
}

pub(crate) fn port_name(text: &str) -> Checked {
    must(text.len() <= 15, "be at most 15 characters long")?;
    dns_label(text)?;
    must(!text.contains("--"), "not have `--`")?;
    must(
        text.contains(|c: char| c.is_ascii_lowercase()),
        "have a letter; write a number without quotes",
    )
}

/// A key of a ConfigMap or a Secret.
pub(crate) fn data_key(text: &str) -> Checked {
    must(text.len() <= 253, "be at most 253 characters long")?;
    must(
        !text.is_empty() && is_made_of(text, b"-_."),
        "consist of letters, digits, `-`, `_` and `.`",
    )?;
    must(text != "." && !text.starts_with(".."), "neither be `.` nor begin with `..`")
}

pub(crate) fn without_backsteps(text: &str) -> Checked {
    must(text.split('/').all(|part| part != ".."), "not have `..` in it")
}

pub(crate) fn relative_path(text: &str) -> Checked {
    must(!text.starts_with('/'), "be a relative path; remove the first `/`")?;
    without_backsteps(text)
}

pub(crate) fn absolute_path(text: &str) -> Checked {
    must(text.starts_with('/'), "begin with `/`")
}

pub(crate) fn trimmed(text: &str) -> Checked {
    must(text.trim() == text, "have no space at either end")
}

/// The older fields of Kubernetes take leading zeros, as in `010.0.0.1`.
pub(crate) fn parse_ip(text: &str) -> Option<IpAddr> {
    let without_zeros = || {
        let parts = text.split_inclusive(['.', ':']).map(|part| {
            let digits = part.trim_end_matches(['.', ':']).len();
            let zeros = part.bytes().take_while(|b| *b == b'0').count();
            &part[zeros.min(digits.saturating_sub(1))..]
        });
        String::from_iter(parts).parse().ok()
    };
    text.parse().ok().or_else(without_zeros).map(|address: IpAddr| address.to_canonical())
}

pub(crate) fn ip(text: &str) -> Checked {
    must(parse_ip(text).is_some(), "be an IP address, such as `10.0.0.1` or `fd00::1`")
}

/// The address, and the length of the prefix.
pub(crate) fn parse_cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (written, length) = text.split_once('/').filter(|(_, length)| is_digits(length))?;
    let (address, length) = (parse_ip(written)?, length.parse().ok()?);
    (length <= if written.contains(':') { 128 } else { 32 }).then_some((address, length))
}

pub(crate) fn cidr(text: &str) -> Checked {
    must(parse_cidr(text).is_some(), "be a CIDR block, such as `10.0.0.0/8` or `fd00::/8`")
}

/// `generateName` may end in `-`, and the character before that is not looked at.
pub fn as_prefix(syntax: Syntax, text: &str) -> Checked {
    match text.strip_suffix('-').filter(|stem| !stem.is_empty()) {
        Some(stem) => syntax(&format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])),
        None => syntax(text),
    }
}
