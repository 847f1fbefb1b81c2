//! Certificates and certificate requests, in the shape of Go's structs. Nothing is verified.

use portcullis_x509::{Error, Fields, MEMORY_PER_BYTE, STEPS_PER_BYTE};
use serde_json::Value as Json;

use crate::builtins::encoding::binary::from_base64;
use crate::builtins::encoding::url::Url;
use crate::builtins::numbers::decimal::big_value;
use crate::builtins::operands::object_of;
use crate::builtins::{Args, Builtin, Call, Fault, Outcome};
use crate::value::{Heap, Val};

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("crypto.x509.parse_certificates", 1, parse_certificates),
    Builtin::new("crypto.x509.parse_certificate_request", 1, parse_request),
];

const PEM_START: &str = "-----BEGIN";

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(cause) => Self::Failed(cause),
            Error::Unsupported(what) => Self::Unsupported(what),
        }
    }
}

/// The DER in an argument that is PEM, or base64 of either.
fn read_der<'a>(heap: &Heap<'a>, args: Args<'a, '_>, label: &str) -> Result<Vec<u8>, Fault> {
    let text = args.str(0)?;
    heap.charge(STEPS_PER_BYTE * text.len())?;
    heap.reserve(8 * text.len())?;
    let data = if text.starts_with(PEM_START) {
        text.into()
    } else {
        from_base64(text).map_err(Fault::Failed)?
    };
    if !data.starts_with(PEM_START.as_bytes()) {
        return Ok(data);
    }
    let blocks = pem::parse_many(data).unwrap_or_default();
    if blocks.iter().any(|block| block.tag() != label) {
        return Err(Fault::Failed(format!("PEM block type is not {label}")));
    }
    Ok(blocks.into_iter().flat_map(pem::Pem::into_contents).collect())
}

fn parse_certificates<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let der = read_der(call, args, "CERTIFICATE")?;
    let (mut rest, mut certificates) = (&der[..], Vec::new());
    call.budget().afford(MEMORY_PER_BYTE * der.len())?;
    while !rest.is_empty() {
        let mut fields;
        (fields, rest) = portcullis_x509::certificate(rest)?;
        fields.insert("URIStrings".into(), fields.get("URIs").cloned().unwrap_or_default());
        certificates.push(record(call, "", &fields)?);
    }
    Ok(call.array(&certificates)?)
}

fn parse_request<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let der = read_der(call, args, "CERTIFICATE REQUEST")?;
    call.budget().afford(MEMORY_PER_BYTE * der.len())?;
    record(call, "", &portcullis_x509::request(&der)?)
}

/// A struct that is the field `owner` of another, or the outermost.
fn record<'a>(heap: &Heap<'a>, owner: &str, fields: &Fields) -> Outcome<'a> {
    let mut entries = Vec::new();
    for (name, value) in fields {
        entries.push((heap.text(name)?, field(heap, [owner, name], value)?));
    }
    object_of(heap, entries)
}

fn field<'a>(heap: &Heap<'a>, place: [&str; 2], value: &Json) -> Outcome<'a> {
    Ok(match (value, place) {
        (Json::Null, _) => Val::NULL,
        (Json::Bool(flag), _) => (*flag).into(),
        (Json::Number(number), _) => number.as_i64().unwrap_or(i64::MAX).into(),
        (Json::String(digits), ["", "SerialNumber"] | ["PublicKey", _]) => {
            big_value(heap, &digits.parse().unwrap_or_default())?
        }
        (Json::String(text), ["", "URIs"]) => url(heap, &Url::parse(heap, heap.text(text)?)?)?,
        (Json::String(text), ["", "URIStrings"]) => {
            heap.string(&Url::parse(heap, heap.text(text)?)?.to_string())?
        }
        (Json::String(text), _) => heap.string(text)?,
        (Json::Array(items), _) => {
            let items = items.iter().map(|item| field(heap, place, item));
            heap.array(&items.collect::<Result<Vec<_>, _>>()?)?
        }
        (Json::Object(fields), [_, name]) => record(heap, name, fields)?,
    })
}

fn url<'a>(heap: &Heap<'a>, url: &Url<'a>) -> Outcome<'a> {
    let omits_host = url.host.is_none() && !url.scheme.is_empty() && !url.path.is_empty();
    let raw_fragment = if url.raw_fragment == url.fragment { "" } else { url.raw_fragment };
    object_of(
        heap,
        [
            ("Scheme", url.scheme.into()),
            ("Opaque", url.opaque.into()),
            ("User", url.raw_user.map_or(Val::NULL, |_| Val::EMPTY_OBJECT)),
            ("Host", url.host.unwrap_or("").into()),
            ("OmitHost", omits_host.into()),
            ("Path", url.path.into()),
            ("RawPath", url.raw_path.into()),
            ("ForceQuery", (url.raw_query == Some("")).into()),
            ("RawQuery", url.raw_query.unwrap_or("").into()),
            ("Fragment", url.fragment.into()),
            ("RawFragment", raw_fragment.into()),
        ],
    )
}
