//! The YAML built-ins.

use portcullis_go::float::Shortest;
use portcullis_go::text::without_raw_bytes;
use portcullis_value::{Value, View as Read};
use portcullis_yaml::{Error, Node, Yaml};

use super::json::named_entries;
use crate::builtins::{Builtin, Fault, Outcome};
use crate::value::{Heap, Number, Val, View};

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("yaml.marshal", 1, |call, args| write(call, args[0])),
    Builtin::new("yaml.unmarshal", 1, |call, args| read(call, args.str(0)?)),
    Builtin::new("yaml.is_valid", 1, |call, args| {
        Fault::succeeded(args.str(0).and_then(|text| read(call, text)))
    }),
];

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(cause) => Self::Failed(cause),
            Error::Unsupported(what) => Self::Unsupported(what),
            Error::Exhausted(exhausted) => exhausted.into(),
        }
    }
}

fn write<'a>(heap: &Heap<'a>, value: Val<'a>) -> Outcome<'a> {
    Ok(heap.string(&portcullis_yaml::write(value, &|value| open(heap, value), heap.budget())?)?)
}

fn open<'a>(heap: &Heap<'a>, value: Val<'a>) -> Result<Node<'a, Val<'a>>, Fault> {
    Ok(match value.view() {
        View::Null => Node::Word("null".into()),
        View::Bool(flag) => Node::Word(flag.to_string()),
        View::Number(number) => {
            if let Number::Decimal(text) = number {
                heap.charge(text.len() / 4)?;
            }
            Node::Word(number_text(number))
        }
        View::Str(text) => Node::Text(without_raw_bytes(text.into())),
        View::Object(object) => {
            let entries = named_entries(heap, object)?.into_iter();
            Node::Map(entries.map(|(key, value)| (without_raw_bytes(key), value)).collect())
        }
        View::Array(_) | View::Set(_) => {
            Node::List(value.as_sequence().into_iter().flat_map(|items| items.iter()).collect())
        }
    })
}

/// What is no 64-bit integer goes through a float, if it can.
fn number_text(number: Number<'_>) -> String {
    let (text, float) = (number.to_string(), number.to_f64());
    match text.parse::<i128>() {
        Ok(integer) if (i64::MIN.into()..=u64::MAX.into()).contains(&integer) => {
            integer.to_string()
        }
        _ if float.is_finite() => Shortest(float).to_string(),
        _ => text,
    }
}

fn read<'a>(heap: &Heap<'a>, text: &str) -> Outcome<'a> {
    let yaml = portcullis_yaml::read(text, heap.budget())?;
    copy(heap, yaml.root(), &yaml)
}

/// The value, in the arena.
fn copy<'a>(heap: &Heap<'a>, value: Value<'_>, yaml: &Yaml) -> Outcome<'a> {
    Ok(match yaml.view(value) {
        Read::Null => Val::NULL,
        Read::Bool(flag) => flag.into(),
        Read::Int(integer) => integer.into(),
        Read::Float(float) => Number::Float(float).into(),
        Read::Text(text) => heap.string(text)?,
        Read::List => {
            let mut items = Vec::new();
            for item in value.items() {
                items.push(copy(heap, item, yaml)?);
            }
            heap.array(&items)?
        }
        Read::Map => {
            let mut entries = Vec::new();
            for (key, item) in value.entries() {
                entries.push((heap.string(key)?, copy(heap, item, yaml)?));
            }
            heap.sorted_object(&entries)?
        }
    })
}
