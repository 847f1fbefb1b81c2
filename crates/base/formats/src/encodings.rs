//! Bytes and numbers that are written as text.

/// With its padding, and not empty.
pub fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    !text.is_empty() && text.len().is_multiple_of(4) && digits.bytes().all(is_digit)
}

/// Each hyphen may be left out. `version` is a digit.
pub fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let mut rest = text;
    for (group, width) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let unseparated = rest.strip_prefix('-').filter(|_| group > 0).unwrap_or(rest);
        let Some((digits, after)) = unseparated.split_at_checked(width) else { return false };
        let is_marked = match (group, version) {
            (2, Some(version)) => digits.as_bytes().starts_with(&[version]),
            (3, Some(b'4' | b'5')) => digits.starts_with(['8', '9', 'a', 'b', 'A', 'B']),
            _ => true,
        };
        if !is_hex(digits) || !is_marked {
            return false;
        }
        rest = after;
    }
    rest.is_empty()
}

pub(crate) fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `#fff` or `#ffffff`, with or without the `#`.
pub(crate) fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hex(digits)
}

/// `rgb(0, 128, 255)`.
pub(crate) fn is_rgb_color(text: &str) -> bool {
    let is_level = |level: &str| level.parse::<u8>().is_ok_and(|n| n.to_string() == level);
    let levels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    levels.is_some_and(|levels| {
        levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level)
    })
}

/// `123-45-6789`, or with spaces.
pub(crate) fn is_ssn(text: &str) -> bool {
    let mut groups = text.split(['-', ' ']);
    groups.clone().map(str::len).eq([3, 2, 4])
        && groups.all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
}
