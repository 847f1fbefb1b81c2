//! Values as Go prints them, since cel-go's messages and conversions show that.

use std::fmt::{self, Display, Formatter};

use portcullis_go::float::Shortest;

use super::Val;

/// Go's `%v` of a scalar. Anything else shows as its type.
pub(crate) struct Shown<'a>(pub(crate) Val<'a>);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Val::Null => f.write_str("0"),
            Val::Bool(flag) => flag.holds().fmt(f),
            Val::Int(number) => number.fmt(f),
            Val::Uint(number) => number.fmt(f),
            Val::Double(number) => Shortest(number).fmt(f),
            Val::Text(text) | Val::Type(text) => f.write_str(text),
            other => f.write_str(other.type_name()),
        }
    }
}

/// Go's `%T` of cel-go's value.
pub(crate) struct GoType<'a>(pub(crate) Val<'a>);

impl Display for GoType<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Val::Null => "types.Null",
            Val::Bool(_) => "types.Bool",
            Val::Int(_) => "types.Int",
            Val::Uint(_) => "types.Uint",
            Val::Double(_) => "types.Double",
            Val::Text(_) => "types.String",
            Val::Bytes(_) => "types.Bytes",
            Val::Duration(_) => "types.Duration",
            Val::Timestamp(_) => "types.Timestamp",
            Val::InputList(_) | Val::List(_) | Val::Unordered(_) => "*types.baseList",
            Val::InputMap(_) | Val::Map(_) => "*types.baseMap",
            Val::Optional(_) => "*types.Optional",
            Val::Type(_) => "*types.Type",
            other => other.type_name(),
        })
    }
}

/// Go's `%T` of the value inside cel-go's.
pub(crate) struct GoNative<'a>(pub(crate) Val<'a>);

impl Display for GoNative<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Val::Null => "<nil>",
            Val::Int(_) => "int64",
            Val::Uint(_) => "uint64",
            Val::Double(_) => "float64",
            Val::Bytes(_) => "[]uint8",
            Val::Duration(_) => "time.Duration",
            Val::Timestamp(_) => "time.Time",
            Val::InputList(_) => "[]interface {}",
            Val::InputMap(_) => "map[string]interface {}",
            other => other.type_name(),
        })
    }
}
