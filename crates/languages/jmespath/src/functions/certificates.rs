//! Kyverno's `x509_decode`.

use percent_encoding::percent_decode_str;
use portcullis_formats::url::Url;
use portcullis_go::url::escape_path;
use portcullis_value::{Budget, Document};
use portcullis_x509::{MEMORY_PER_BYTE, STEPS_PER_BYTE};
use serde_json::{Value as Json, json};

use super::{Function, STRING};
use crate::Error;

pub(super) const FUNCTIONS: &[Function] = &[("x509_decode", &[STRING], |call| {
    let mut decoded = x509_decode(call.text(0), call.env.budget)?;
    if let Some(serial) = decoded.get_mut("SerialNumber") {
        *serial = serial.as_str().and_then(|digits| digits.parse::<f64>().ok()).into();
    }
    let document = Document::from(decoded);
    call.env.pay(document.size())?;
    Ok(call.env.keep(document)?.into())
})];

impl From<portcullis_x509::Error> for Error {
    fn from(error: portcullis_x509::Error) -> Self {
        match error {
            portcullis_x509::Error::Invalid(cause) => Self::Failed(cause),
            portcullis_x509::Error::Unsupported(what) => Self::Unsupported(what.into()),
        }
    }
}

/// The first certificate or certificate request in PEM, as Go writes its struct in JSON. Its key
/// must be RSA. A certificate's `SerialNumber` is a string of digits.
pub fn x509_decode(text: &str, budget: &Budget) -> Result<Json, Error> {
    const RSA: i64 = 1;
    budget.charge(256 + STEPS_PER_BYTE * text.len())?;
    let block = pem::parse(text).map_err(|_| Error::failed("failed to decode PEM block"))?;
    budget.afford(MEMORY_PER_BYTE * block.contents().len())?;
    let mut decoded = Json::Object(match block.tag() {
        "CERTIFICATE" => match portcullis_x509::certificate(block.contents())? {
            (fields, []) => fields,
            _ => return Err(Error::failed("x509: trailing data")),
        },
        "CERTIFICATE REQUEST" => portcullis_x509::request(block.contents())?,
        _ => {
            let cause = "PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST";
            return Err(Error::failed(cause));
        }
    });
    if decoded["PublicKeyAlgorithm"] != RSA {
        return Err(Error::failed("certificate should use rsa algorithm"));
    }
    for uri in decoded["URIs"].as_array_mut().into_iter().flatten() {
        *uri = parts(uri.as_str().unwrap_or(""))?;
    }
    Ok(decoded)
}

/// Go's `url.URL`.
fn parts(text: &str) -> Result<Json, Error> {
    // Go also reads a relative one, so this must not be taken for invalid.
    let url = Url::parse(text)
        .map_err(|cause| Error::Unsupported(format!("this URI in a certificate: {cause}")))?;
    let plain = |text| percent_decode_str(text).decode_utf8_lossy();
    let raw = |text| if escape_path(plain(text).as_bytes()) == text { "" } else { text };
    let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
    let location = before.split('?').next().unwrap_or("");
    let rest = location.strip_prefix(url.scheme).and_then(|rest| rest.strip_prefix(':'));
    let rest = rest.unwrap_or(location);
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next());
    Ok(json!({
        "Scheme": url.scheme.to_ascii_lowercase(),
        "Opaque": if rest.starts_with('/') { "" } else { rest },
        "User": authority.filter(|authority| authority.contains('@')).map(|_| json!({})),
        "Host": plain(url.host),
        "OmitHost": authority.is_none() && !url.scheme.is_empty() && !url.path.is_empty(),
        "Path": plain(url.path),
        "RawPath": raw(url.path),
        "ForceQuery": url.query.is_empty() && before.ends_with('?'),
        "RawQuery": url.query,
        "Fragment": plain(fragment),
        "RawFragment": raw(fragment),
    }))
}
