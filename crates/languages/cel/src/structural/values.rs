//! Reads JSON as its schema says: a `date-time` is a timestamp, and a set has no order.

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use portcullis_formats::time::parse_duration;
use portcullis_value::{Value, View};

use super::{DeclKind, DeclType, ListType};
use crate::runtime::{Context, Outcome, Timestamp, Unordered, Val};

/// The format `byte` allows `+` and `/`, and yet the API server's rules cannot read them.
const BYTES: GeneralPurpose =
    GeneralPurpose::new(&URL_SAFE, PAD.with_decode_allow_trailing_bits(true));

impl DeclType {
    pub(super) fn read<'a>(&'a self, context: &Context<'a>, value: Value<'a>) -> Outcome<'a> {
        Ok(match (&self.kind, value.view()) {
            (DeclKind::Number, View::Int(number)) => Val::Double(number as f64),
            (_, View::Text(text)) => self.read_text(context, text)?,
            (DeclKind::List(item, list_type), View::List) => {
                let mut items = context.builder();
                items.reserve(value.items().len())?;
                for value in value.items() {
                    items.push(item.read(context, value)?)?;
                }
                let keys = match list_type {
                    ListType::Atomic => return Ok(Val::List(items.finish())),
                    ListType::Set => &[][..],
                    ListType::Map(keys) => keys,
                };
                Val::Unordered(context.keep(Unordered { items: items.finish(), keys })?)
            }
            (DeclKind::Map(_) | DeclKind::Object(_), View::Map) => {
                let mut entries = context.builder();
                entries.reserve(value.entries().len())?;
                // A document has its keys in order already.
                for (key, value) in value.entries() {
                    let field = match &self.kind {
                        DeclKind::Map(field) => Some(&**field),
                        DeclKind::Object(fields) if !value.is_null() => fields.get(key),
                        _ => None,
                    };
                    let value = field.map_or(Ok(Val::Hidden(value)), |f| f.read(context, value))?;
                    entries.push((Val::Text(key), value))?;
                }
                Val::Map(entries.finish())
            }
            _ => value.into(),
        })
    }

    fn read_text<'a>(&self, context: &Context<'a>, text: &'a str) -> Outcome<'a> {
        let time = |text: &str| Timestamp::parse(text)?.ok().map(Val::Timestamp);
        let (value, failure) = match self.kind {
            DeclKind::Date => (time(&format!("{text}T00:00:00Z")), "invalid date"),
            DeclKind::DateTime => (time(text), "invalid date-time"),
            DeclKind::Duration => (parse_duration(text).map(Val::Duration), "invalid duration"),
            DeclKind::Byte => {
                let bytes = BYTES.decode(text).ok().map(|bytes| context.concat_bytes(&bytes, &[]));
                (bytes.transpose()?, "invalid bytes: a rule can read Base64 only without + and /")
            }
            _ => return Ok(Val::Text(text)),
        };
        context.budget.charge(Val::Text(text).steps())?;
        Ok(value.unwrap_or(Val::Unreadable(failure)))
    }
}
