//! Kyverno's functions that encode, decode and hash.

use base64::Engine;
use portcullis_go::encoding::{STANDARD, decode, to_hex};
use portcullis_go::text::{from_bytes, to_bytes, without_raw_bytes};
use portcullis_value::{Value, View};
use portcullis_yaml::Yaml;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::{Call, Function, Outcome, STRING};
use crate::{Error, Val, json};

pub(super) const FUNCTIONS: &[Function] = &[
    ("base64_decode", &[STRING], |call| {
        call.charge(call.text(0).len() / 4)?;
        call.env.budget.afford(4 * call.text(0).len())?;
        call.string(&from_bytes(&decode(call.text(0), &STANDARD).map_err(Error::Failed)?))
    }),
    ("base64_encode", &[STRING], |call| call.string(&STANDARD.encode(to_bytes(call.text(0))))),
    ("md5", &[STRING], |call| hash(call, |bytes| to_hex(&md5::compute(bytes).0))),
    ("parse_json", &[STRING], parse_json),
    ("parse_yaml", &[STRING], |call| {
        let yaml = portcullis_yaml::read(call.text(0), call.env.budget)?;
        copy(call, &yaml, yaml.root())
    }),
    ("sha1", &[STRING], |call| {
        hash(call, |bytes| to_hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes).as_ref()))
    }),
    ("sha256", &[STRING], |call| hash(call, |bytes| to_hex(digest(&SHA256, bytes).as_ref()))),
];

impl From<portcullis_yaml::Error> for Error {
    fn from(error: portcullis_yaml::Error) -> Self {
        match error {
            portcullis_yaml::Error::Invalid(cause) => Self::Failed(cause),
            portcullis_yaml::Error::Unsupported(what) => Self::Unsupported(what.into()),
            portcullis_yaml::Error::Exhausted(exhausted) => exhausted.into(),
        }
    }
}

fn hash<'a>(call: &Call<'a, '_>, hex: fn(&[u8]) -> String) -> Outcome<'a> {
    call.charge(32 + call.text(0).len() / 4)?;
    call.string(&hex(&to_bytes(call.text(0))))
}

fn parse_json<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    /// What `[0,0,…]` takes while it is read.
    const BYTES_PER_TEXT_BYTE: usize = 20;
    let text = without_raw_bytes(call.parsed(0)?.into());
    call.env.budget.afford(text.len() * BYTES_PER_TEXT_BYTE)?;
    let document = json::read(&text)?;
    call.env.budget.allocate(document.size() + text.len())?;
    Ok(call.env.keep(document)?.into())
}

/// One of the text's values, in the arena.
fn copy<'a>(call: &Call<'a, '_>, yaml: &Yaml, value: Value<'_>) -> Outcome<'a> {
    Ok(match yaml.view(value) {
        View::Null => Val::NULL,
        View::Bool(flag) => flag.into(),
        View::Int(number) => number.into(),
        View::Float(number) => number.into(),
        View::Text(text) => call.string(text)?,
        View::List => {
            let mut list = call.env.gather();
            for item in value.items() {
                list.push(copy(call, yaml, item)?)?;
            }
            list.into_list()?
        }
        View::Map => {
            let mut map = call.env.gather();
            for (key, item) in value.entries() {
                map.push((call.env.text(key)?, copy(call, yaml, item)?))?;
            }
            map.into_map()?
        }
    })
}
