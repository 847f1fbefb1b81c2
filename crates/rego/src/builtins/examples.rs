//! The first two built-ins.

use super::{Args, Builtin, Call, Outcome};

pub(super) const BUILTINS: &[Builtin] =
    &[Builtin::new("startswith", 2, starts_with), Builtin::new("object.keys", 1, object_keys)];

fn starts_with<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (text, prefix) = (args.str(0)?, args.str(1)?);
    call.scan(prefix.len())?;
    Ok(text.starts_with(prefix).into())
}

fn object_keys<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let keys: Vec<_> = args.object(0)?.iter().map(|(key, _)| key).collect();
    Ok(call.sorted_set(&keys)?)
}
