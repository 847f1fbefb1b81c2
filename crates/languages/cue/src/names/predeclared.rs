//! The names that every file has. Each also exists with `__` before it.

const TYPES: &str = "_ bool bytes float float32 float64 int int8 int16 int32 int64 int128 number \
    rune string uint uint8 uint16 uint32 uint64 uint128";

const FUNCTIONS: &str = "and close div error len matchIf matchN mod or quo rem";

/// `cue` has these for its own use, and only with `__`.
const INTERNAL: [&str; 4] = ["__closeAll", "__no_sharing", "__reclose", "__test_experiment"];

pub(super) fn all<'a>() -> impl Iterator<Item = &'a str> {
    TYPES.split(' ').chain(FUNCTIONS.split(' '))
}

pub(super) fn has(name: &str) -> bool {
    all().any(|known| known == plain(name)) || INTERNAL.contains(&name)
}

pub(super) fn is_type(name: &str) -> bool {
    TYPES.split(' ').any(|known| known == plain(name))
}

fn plain(name: &str) -> &str {
    name.strip_prefix("__").filter(|rest| *rest != "_").unwrap_or(name)
}
