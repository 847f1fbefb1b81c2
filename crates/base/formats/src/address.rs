//! Reads an IP address. The standard library decides, and Go's words explain a refusal.

use std::net::IpAddr;

use portcullis_go::quote::Quoted;

/// The address, and whether it has a zone.
pub fn parse(text: &str) -> Result<(IpAddr, bool), String> {
    let (address, zone) = text.split_once('%').map_or((text, None), |(a, zone)| (a, Some(zone)));
    let why = match (address.parse::<IpAddr>(), text.chars().find(|c| ".:%".contains(*c))) {
        (Ok(address), _) if zone.is_none() => return Ok((address, false)),
        (_, Some(':')) if zone == Some("") => "zone must be a non-empty string".into(),
        (Ok(address), Some(':')) => return Ok((address, true)),
        (_, Some(':')) => v6_fault(address),
        (_, Some('.')) => v4_fault(text),
        (_, Some(_)) => "missing IPv6 address".into(),
        (_, None) => "unable to parse IP".into(),
    };
    Err(format!("ParseAddr({}): {why}", Quoted(text)))
}

fn at(why: &str, rest: &str) -> String {
    if rest.is_empty() { why.into() } else { format!("{why} (at {})", Quoted(rest)) }
}

fn v4_fault(mut rest: &str) -> String {
    for field in 1..=4 {
        let (digits, tail) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        if digits.len() > 1 && digits.starts_with('0') {
            return "IPv4 field has octet with leading zero".into();
        } else if !digits.is_empty() && digits.parse::<u8>().is_err() {
            return "IPv4 field has value >255".into();
        }
        rest = match tail.strip_prefix('.') {
            None if tail.is_empty() => break,
            None => return at("unexpected character", tail),
            Some(next) if next.is_empty() || digits.is_empty() => {
                return at("IPv4 field must have at least one digit", tail);
            }
            Some(_) if field == 4 => return "IPv4 address too long".into(),
            Some(next) => next,
        };
    }
    "IPv4 address too short".into()
}

fn v6_fault(text: &str) -> String {
    const NO_ROOM: &str = "the :: must expand to at least one field of zeros";
    let (mut rest, mut elided) = text.strip_prefix("::").map_or((text, false), |rest| (rest, true));
    for field in 1..=8 {
        let tail = rest.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        match rest.len() - tail.len() {
            0 => return at("each colon-separated field must have at least one digit", rest),
            1..=4 => {}
            _ => return at("each group must have 4 or less digits", rest),
        }
        rest = match tail.as_bytes() {
            [] if elided => return NO_ROOM.into(),
            [] => return "address string too short".into(),
            [b'.', ..] if !elided && field != 7 => {
                return at(
                    "embedded IPv4 address must replace the final 2 fields of the address",
                    rest,
                );
            }
            [b'.', ..] if field > 7 => {
                return at(
                    "too many hex fields to fit an embedded IPv4 at the end of the address",
                    rest,
                );
            }
            [b'.', ..] if rest.parse::<IpAddr>().is_ok() => return NO_ROOM.into(),
            [b'.', ..] => return v4_fault(rest),
            [b':'] => return at("colon must be followed by more characters", tail),
            [b':', b':', ..] if elided => return at("multiple :: in address", &tail[1..]),
            [b':', b':', ..] => {
                elided = true;
                &tail[2..]
            }
            [b':', ..] => &tail[1..],
            _ => return at("unexpected character, want colon", tail),
        };
    }
    if rest.is_empty() { NO_ROOM.into() } else { at("trailing garbage after address", rest) }
}
