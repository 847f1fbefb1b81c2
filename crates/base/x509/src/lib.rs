//! Certificates and certificate requests, as Go writes its structs in JSON. Nothing is verified.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! Two things are left to each language. `SerialNumber` and the `N`, `X` and `Y` of `PublicKey` are
//! strings of digits, and `URIs` are strings as they were written.

mod extensions;
mod values;

use serde_json::{Value as Json, json};
use x509_parser::cri_attributes::ParsedCriAttribute;
use x509_parser::prelude::{
    ASN1Time, AlgorithmIdentifier, FromDer, ParsedExtension, X509Certificate,
    X509CertificationRequest,
};
use x509_parser::signature_algorithm::SignatureAlgorithm;

use crate::extensions::raw_extension;
use crate::values::{ED25519, Record, bytes, digits, identifier, malformed, name};

/// What reading may cost for each byte of DER.
pub const STEPS_PER_BYTE: usize = 8;
/// And the memory that the result may take.
pub const MEMORY_PER_BYTE: usize = 128;

const REQUEST_LISTS: &str =
    "Attributes Extensions ExtraExtensions DNSNames EmailAddresses IPAddresses URIs";
const CERTIFICATE_LISTS: &str = "Extensions ExtraExtensions UnhandledCriticalExtensions DNSNames \
    EmailAddresses IPAddresses URIs ExtKeyUsage UnknownExtKeyUsage SubjectKeyId \
    AuthorityKeyId OCSPServer IssuingCertificateURL CRLDistributionPoints Policies \
    PolicyIdentifiers PolicyMappings";

/// The fields of a struct.
pub type Fields = serde_json::Map<String, Json>;

/// Why there is no result.
#[derive(Debug)]
pub enum Error {
    /// Go refuses it too, for this cause.
    Invalid(String),
    /// Go may have an answer for this, and we have none.
    Unsupported(&'static str),
}

/// The first certificate, and the bytes after it.
pub fn certificate(der: &[u8]) -> Result<(Fields, &[u8]), Error> {
    let (rest, parsed) = X509Certificate::from_der(der).map_err(|_| malformed("certificate"))?;
    if parsed.raw_serial().first().is_some_and(|byte| *byte >= 0x80)
        || parsed.signature != parsed.signature_algorithm
        || parsed.extensions_map().is_err()
    {
        return Err(malformed("certificate"));
    }
    let mut record = Record::new(CERTIFICATE_LISTS);
    record.set("Raw", bytes(&der[..der.len() - rest.len()]));
    record.set("RawTBSCertificate", bytes(parsed.tbs_certificate.as_ref()));
    record.set("RawSubject", bytes(parsed.subject.as_raw()));
    record.set("RawIssuer", bytes(parsed.issuer.as_raw()));
    record.set("Signature", bytes(&parsed.signature_value.data));
    record.set("SignatureAlgorithm", signature_algorithm(&parsed.signature_algorithm));
    record.set("Version", i64::from(parsed.version.0) + 1);
    record.set("SerialNumber", digits(parsed.raw_serial())?);
    record.set("Subject", name(&parsed.subject)?);
    record.set("Issuer", name(&parsed.issuer)?);
    record.set("NotBefore", time(parsed.validity.not_before));
    record.set("NotAfter", time(parsed.validity.not_after));
    record.set_public_key(&parsed.subject_pki)?;
    record.set_extensions(parsed.extensions())?;
    Ok((record.0, rest))
}

/// A certificate request.
pub fn request(der: &[u8]) -> Result<Fields, Error> {
    let Ok(([], parsed)) = X509CertificationRequest::from_der(der) else {
        return Err(Error::Invalid("asn1: structure error: not a certificate request".into()));
    };
    let (info, mut record) = (&parsed.certification_request_info, Record::new(REQUEST_LISTS));
    record.set("Raw", bytes(der));
    record.set("RawTBSCertificateRequest", bytes(info.raw));
    record.set("RawSubject", bytes(info.subject.as_raw()));
    record.set("Signature", bytes(&parsed.signature_value.data));
    record.set("SignatureAlgorithm", signature_algorithm(&parsed.signature_algorithm));
    record.set("Version", info.version.0);
    record.set("Subject", name(&info.subject)?);
    record.set_public_key(&info.subject_pki)?;
    for attribute in info.attributes() {
        let ParsedCriAttribute::ExtensionRequest(request) = attribute.parsed_attribute() else {
            continue;
        };
        let mut pairs = Vec::new();
        for extension in &request.extensions {
            record.push("Extensions", raw_extension(extension)?);
            if let ParsedExtension::SubjectAlternativeName(names) = extension.parsed_extension() {
                record.push_alternative_names(&names.general_names)?;
            }
            // Go reads each extension as a pair, whose second half may be the critical flag.
            let value = if extension.critical { true.into() } else { bytes(extension.value) };
            pairs.push(json!({"Type": identifier(&extension.oid)?, "Value": value}));
        }
        record.push("Attributes", json!({"Type": identifier(&attribute.oid)?, "Value": [pairs]}));
    }
    Ok(record.0)
}

fn time(time: ASN1Time) -> String {
    let time = time.to_datetime();
    let (date, (hour, minute, second)) = (time.date(), time.to_hms());
    format!("{date}T{hour:02}:{minute:02}:{second:02}Z")
}

/// Go's number for the algorithm, which is 0 for an unknown one.
fn signature_algorithm(algorithm: &AlgorithmIdentifier<'_>) -> i64 {
    let id = match SignatureAlgorithm::try_from(algorithm) {
        Ok(SignatureAlgorithm::RSASSA_PSS(pss)) => {
            return match (&*pss.hash_algorithm_oid().to_id_string(), pss.salt_length()) {
                ("2.16.840.1.101.3.4.2.1", 32) => 13,
                ("2.16.840.1.101.3.4.2.2", 48) => 14,
                ("2.16.840.1.101.3.4.2.3", 64) => 15,
                _ => 0,
            };
        }
        _ => algorithm.algorithm.to_id_string(),
    };
    match &*id {
        "1.2.840.113549.1.1.4" => 2,
        "1.2.840.113549.1.1.5" | "1.3.14.3.2.29" => 3,
        "1.2.840.113549.1.1.11" => 4,
        "1.2.840.113549.1.1.12" => 5,
        "1.2.840.113549.1.1.13" => 6,
        "1.2.840.10040.4.3" => 7,
        "2.16.840.1.101.3.4.3.2" => 8,
        "1.2.840.10045.4.1" => 9,
        "1.2.840.10045.4.3.2" => 10,
        "1.2.840.10045.4.3.3" => 11,
        "1.2.840.10045.4.3.4" => 12,
        ED25519 => 16,
        _ => 0,
    }
}
