//! Strings: the bytes in them, and their letter case.
//!
//! A Go string may hold any bytes, and `base64.decode` makes such strings. Here each byte that is
//! not UTF-8 becomes one of the last 128 code points, which are for private use. It counts as one
//! character, as in Go, and what hashes or encodes the string gets the byte back.

use std::borrow::Cow;

/// Add a byte from 0x80 on to get its stand-in.
const STAND_IN_BASE: u32 = 0x10_FF00;
/// The first byte of every stand-in.
const STAND_IN_LEAD: u8 = 0xF4;

/// The byte that `c` stands in for.
pub fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STAND_IN_BASE)?).ok().filter(|byte| !byte.is_ascii())
}

/// The bytes that Go would hold for the string.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&STAND_IN_LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

/// A string for any bytes. It may be four times as long.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if !bytes.contains(&STAND_IN_LEAD)
        && let Ok(text) = str::from_utf8(bytes)
    {
        return text.into();
    }
    let stand_in = |byte: u8| char::from_u32(STAND_IN_BASE + u32::from(byte)).unwrap_or('\u{FFFD}');
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match raw_byte(c) {
                None => text.push(c),
                Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(stand_in)),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text.into()
}

/// On its way through JSON, a byte that is not UTF-8 is replaced.
pub fn without_raw_bytes(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_raw = |c| raw_byte(c).is_some();
    if text.contains(is_raw) { text.replace(is_raw, "\u{FFFD}").into() } else { text }
}

/// Go maps one character to one. Only `İ` has a longer form, which starts with the short one.
pub fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Go maps one character to one, so `ß` stays. Greek with a subscript iota takes its title case.
pub fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if c.to_uppercase().len() == 1 => c.to_uppercase().next().unwrap_or(c),
        _ => c,
    }
}
