//! Kubernetes' formats of strings, for the `format` of a schema and for CEL's functions.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Each takes what the API server takes, even where that is not what the format's standard says.

pub mod address;
mod check_digits;
pub mod encodings;
pub mod names;
mod network;
pub mod time;
pub mod url;

use std::net::Ipv6Addr;

/// The test for a schema's `format`. An API server ignores a format that it does not know.
pub fn checker(format: &str) -> Option<fn(&str) -> bool> {
    Some(match &*format.replace('-', "") {
        "bsonobjectid" => |text| text.len() == 24 && encodings::is_hex(text),
        "byte" => encodings::is_base64,
        "cidr" => network::is_cidr,
        "creditcard" => check_digits::is_credit_card,
        "date" => |text| time::parse_date(text).is_some(),
        "datetime" => time::is_date_time,
        "duration" => |text| time::parse_duration(text).is_some(),
        "email" => network::is_email,
        "hexcolor" => encodings::is_hex_color,
        "hostname" => network::is_hostname,
        "ipv4" => network::is_ipv4,
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "isbn" => |text| check_digits::is_isbn10(text) || check_digits::is_isbn13(text),
        "isbn10" => check_digits::is_isbn10,
        "isbn13" => check_digits::is_isbn13,
        "mac" => network::is_mac,
        "rgbcolor" => encodings::is_rgb_color,
        "ssn" => encodings::is_ssn,
        "uri" => |text| url::parse_request(text).is_ok(),
        "uuid" => |text| encodings::is_uuid(text, None),
        "uuid3" => |text| encodings::is_uuid(text, Some(b'3')),
        "uuid4" => |text| encodings::is_uuid(text, Some(b'4')),
        "uuid5" => |text| encodings::is_uuid(text, Some(b'5')),
        _ => return None,
    })
}
