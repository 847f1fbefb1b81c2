//! Addresses and the names of hosts.

use std::net::Ipv6Addr;

use crate::encodings::is_hex;

fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Kubernetes still takes leading zeros.
fn is_dotted_quad(text: &str) -> bool {
    text.split('.').count() == 4 && text.split('.').all(|part| decimal(part).is_some())
}

pub(crate) fn is_ipv4(text: &str) -> bool {
    is_dotted_quad(text) || (text.contains('.') && text.parse::<Ipv6Addr>().is_ok())
}

pub(crate) fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let bits = match address.parse::<Ipv6Addr>() {
        Ok(_) => 128,
        Err(_) if is_dotted_quad(address) => 32,
        Err(_) => return false,
    };
    decimal(length).is_some_and(|length| length <= bits)
}

pub(crate) fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|part| part.len() == width && is_hex(part))
            && matches!(text.split(separator).count() * width, 12 | 16 | 40)
    })
}

/// Symbols count as letters. A name without dots may have a hyphen only in second place.
pub(crate) fn is_hostname(text: &str) -> bool {
    let is_letter = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || "$+<=>^`|~".contains(c),
        false => !c.is_whitespace() && !c.is_control() && !c.is_numeric(),
    };
    let is_label = |label: &str| {
        label.starts_with(is_letter)
            && label.ends_with(is_letter)
            && label.chars().all(|c| is_letter(c) || c == '-')
    };
    let is_spelled = match text.rsplit_once('.') {
        Some((labels, top)) => {
            labels.split('.').all(is_label)
                && top.chars().count() > 1
                && top.chars().all(char::is_alphabetic)
        }
        None => text.chars().enumerate().all(|(at, c)| is_letter(c) || (at, c) == (1, '-')),
    };
    is_spelled && (1..=255).contains(&text.len()) && text.split('.').all(|label| label.len() <= 63)
}

/// `a@b`, `a@b (Name)` or `Name <a@b>`.
pub(crate) fn is_email(text: &str) -> bool {
    let commented = text.trim().strip_suffix(')').and_then(|text| text.split_once('('));
    let text = commented.map_or(text, |(before, _)| before).trim();
    let bracketed = text.strip_suffix('>').and_then(|text| text.rsplit_once('<'));
    let address = bracketed.map_or(text, |(_, address)| address);
    let is_word = |word: &str| {
        !word.is_empty() && !word.contains(|c: char| c <= ' ' || "()<>[]:;@\\,\"".contains(c))
    };
    address.rsplit_once('@').is_some_and(|(local, domain)| {
        let is_quoted = local.len() > 2 && local.starts_with('"') && local.ends_with('"');
        let literal = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_address = literal.is_some_and(|text| text.parse::<std::net::IpAddr>().is_ok());
        (is_quoted || local.split('.').all(is_word))
            && (is_address || domain.split('.').all(is_word))
    })
}
