//! Base64 and hexadecimal.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};
pub(crate) use portcullis_go::encoding::to_hex;
use portcullis_go::encoding::{STANDARD, URL, decode};

use crate::builtins::text::{excerpt, from_bytes, to_bytes};
use crate::builtins::{Args, Builtin, Call, Fault, Outcome};
use crate::value::Heap;

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("base64.encode", 1, |call, args| encode(call, args, &STANDARD)),
    Builtin::new("base64url.encode", 1, |call, args| encode(call, args, &URL)),
    Builtin::new("base64url.encode_no_pad", 1, |call, args| {
        encode(call, args, &general_purpose::URL_SAFE_NO_PAD)
    }),
    Builtin::new("base64.decode", 1, |call, args| {
        Ok(from_bytes(call, &from_base64(args.parsed(call, 0)?).map_err(Fault::Failed)?)?.into())
    }),
    Builtin::new("base64url.decode", 1, |call, args| {
        let bytes = from_base64url(args.parsed(call, 0)?).map_err(Fault::Failed)?;
        Ok(from_bytes(call, &bytes)?.into())
    }),
    Builtin::new("base64.is_valid", 1, |call, args| {
        Ok((args[0].as_str().is_some() && from_base64(args.parsed(call, 0)?).is_ok()).into())
    }),
    Builtin::new("hex.encode", 1, |call, args| {
        Ok(call.string(&to_hex(&to_bytes(args.parsed(call, 0)?)))?)
    }),
    Builtin::new("hex.decode", 1, decode_hex),
];

fn encode<'a>(heap: &Heap<'a>, args: Args<'a, '_>, engine: &GeneralPurpose) -> Outcome<'a> {
    Ok(heap.string(&engine.encode(to_bytes(args.scanned(heap, 0)?)))?)
}

pub(crate) fn from_base64(text: &str) -> Result<Vec<u8>, String> {
    decode(text, &STANDARD)
}

/// The padding may be left out.
pub(crate) fn from_base64url(text: &str) -> Result<Vec<u8>, String> {
    match text.len() % 4 {
        _ if text.ends_with('=') => decode(text, &URL),
        0 => decode(text, &URL),
        1 => Err(format!("illegal base64url string: {}", excerpt(text))),
        odd => decode(&[text, &"===="[odd..]].concat(), &URL),
    }
}

/// The byte that two hexadecimal digits stand for.
fn hex_byte(digits: &[u8]) -> Option<u8> {
    let [high, low] = digits else { return None };
    u8::try_from(char::from(*high).to_digit(16)? * 16 + char::from(*low).to_digit(16)?).ok()
}

fn decode_hex<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let text = args.parsed(call, 0)?;
    if let Some(byte) = text.bytes().find(|byte| !byte.is_ascii_hexdigit()) {
        let shown = char::from(byte);
        return Err(Fault::Failed(format!("encoding/hex: invalid byte: U+{byte:04X} '{shown}'")));
    }
    let bytes: Option<Vec<_>> = text.as_bytes().chunks(2).map(hex_byte).collect();
    let bytes = bytes.ok_or_else(|| Fault::failed("encoding/hex: odd length hex string"))?;
    Ok(from_bytes(call, &bytes)?.into())
}
