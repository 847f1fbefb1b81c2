//! `encoding/base64` and `encoding/hex`.

use base64::engine::{GeneralPurpose, general_purpose};
use base64::{DecodeError, Engine, alphabet};

/// Go does not mind spare bits at the end.
const LENIENT: general_purpose::GeneralPurposeConfig =
    general_purpose::PAD.with_decode_allow_trailing_bits(true);
pub const STANDARD: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, LENIENT);
pub const URL: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, LENIENT);

/// Line endings are passed over.
pub fn decode(text: &str, engine: &GeneralPurpose) -> Result<Vec<u8>, String> {
    let decoded = if text.contains(['\r', '\n']) {
        engine.decode(text.replace(['\r', '\n'], ""))
    } else {
        engine.decode(text)
    };
    decoded.map_err(|error| {
        let at = match error {
            DecodeError::InvalidByte(at, _) | DecodeError::InvalidLastSymbol(at, _) => at,
            _ if text.ends_with('=') => text.len(),
            _ => text.len() / 4 * 4,
        };
        format!("illegal base64 data at input byte {at}")
    })
}

pub fn to_hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])).collect()
}
