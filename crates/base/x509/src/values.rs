//! The parts of a certificate.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use num_bigint::BigUint;
use portcullis_go::text::from_bytes;
use serde_json::{Value as Json, json};
use x509_parser::asn1_rs::{Any, Oid, Tag};
use x509_parser::prelude::{SubjectPublicKeyInfo, X509Name};
use x509_parser::public_key::PublicKey;

use crate::{Error, Fields};

/// The lists of a name, by the identifier of their attribute.
const NAME_LISTS: [(&str, &str); 7] = [
    ("2.5.4.6", "Country"),
    ("2.5.4.7", "Locality"),
    ("2.5.4.8", "Province"),
    ("2.5.4.9", "StreetAddress"),
    ("2.5.4.10", "Organization"),
    ("2.5.4.11", "OrganizationalUnit"),
    ("2.5.4.17", "PostalCode"),
];
const DSA: &str = "1.2.840.10040.4.1";
pub(crate) const ED25519: &str = "1.3.101.112";

pub(crate) fn malformed(what: &str) -> Error {
    Error::Invalid(format!("x509: malformed {what}"))
}

/// A Go struct that is being filled.
pub(crate) struct Record(pub(crate) Fields);

impl Record {
    /// `nulls` names, between spaces, the fields that are null unless they are set or pushed to.
    pub(crate) fn new(nulls: &str) -> Self {
        Self(nulls.split_whitespace().map(|name| (name.into(), Json::Null)).collect())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<Json>) {
        self.0.insert(name.into(), value.into());
    }

    pub(crate) fn push(&mut self, name: &str, item: impl Into<Json>) {
        match self.0.get_mut(name) {
            Some(Json::Array(items)) => items.push(item.into()),
            _ => self.set(name, vec![item.into()]),
        }
    }

    pub(crate) fn set_public_key(&mut self, info: &SubjectPublicKeyInfo<'_>) -> Result<(), Error> {
        let (algorithm, key) = match (info.parsed(), &*info.algorithm.algorithm.to_id_string()) {
            (Ok(PublicKey::RSA(key)), _) => {
                let exponent = key.try_exponent().map_err(|_| malformed("public key"))?;
                (1, json!({"N": digits(key.modulus)?, "E": exponent}))
            }
            (Ok(PublicKey::EC(point)), _) => {
                let [4, both @ ..] = point.data() else { return Err(malformed("public key")) };
                let (x, y) = both.split_at(both.len() / 2);
                (3, json!({"Curve": {}, "X": digits(x)?, "Y": digits(y)?}))
            }
            (_, ED25519) => (4, bytes(&info.subject_public_key.data)),
            (_, DSA) => return Err(Error::Unsupported("DSA keys")),
            _ => (0, Json::Null),
        };
        self.set("PublicKeyAlgorithm", algorithm);
        self.set("PublicKey", key);
        self.set("RawSubjectPublicKeyInfo", bytes(info.raw));
        Ok(())
    }
}

pub(crate) fn bytes(data: &[u8]) -> Json {
    STANDARD.encode(data).into()
}

/// A number in decimal. The work grows with the square of its length.
pub(crate) fn digits(number: &[u8]) -> Result<String, Error> {
    if number.len() > 4097 {
        return Err(Error::Unsupported("numbers of more than 32,768 bits in a certificate"));
    }
    Ok(BigUint::from_bytes_be(number).to_string())
}

/// An object identifier, as an array of numbers.
pub(crate) fn identifier(oid: &Oid<'_>) -> Result<Json, Error> {
    Ok(oid.iter().ok_or_else(|| malformed("OID"))?.map(u64::cast_signed).collect())
}

pub(crate) fn address(octets: &[u8]) -> Result<String, Error> {
    let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    let address = v4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from));
    Ok(address.map_err(|_| malformed("IP address"))?.to_canonical().to_string())
}

pub(crate) fn name(name: &X509Name<'_>) -> Result<Fields, Error> {
    let mut record = Record::new("Names ExtraNames");
    NAME_LISTS.iter().for_each(|(_, list)| record.set(list, Json::Null));
    record.set("CommonName", "");
    record.set("SerialNumber", "");
    for attribute in name.iter_attributes() {
        let (kind, value) = (attribute.attr_type(), string(attribute.attr_value())?);
        record.push("Names", json!({"Type": identifier(kind)?, "Value": value}));
        match &*kind.to_id_string() {
            "2.5.4.3" => record.set("CommonName", value),
            "2.5.4.5" => record.set("SerialNumber", value),
            other => NAME_LISTS
                .iter()
                .filter(|list| list.0 == other)
                .for_each(|list| record.push(list.1, &*value)),
        }
    }
    Ok(record.0)
}

fn string(value: &Any<'_>) -> Result<String, Error> {
    match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::NumericString => {
            Ok(from_bytes(value.data).into())
        }
        Tag::T61String => Ok(value.data.iter().copied().map(char::from).collect()),
        Tag::BmpString => {
            let units = value.data.as_chunks().0.iter().copied().map(u16::from_be_bytes);
            Ok(String::from_utf16_lossy(&units.collect::<Vec<_>>()))
        }
        _ => Err(malformed("name")),
    }
}
