//! The functions that a script can name in Karmada, but that only raise an error.

/// As a script spells them.
pub const UNAVAILABLE: [&str; 17] = [
    "collectgarbage",
    "dofile",
    "getfenv",
    "getmetatable",
    "load",
    "loadfile",
    "loadstring",
    "module",
    "newproxy",
    "rawequal",
    "rawget",
    "rawset",
    "setfenv",
    "setmetatable",
    "string.dump",
    "string.gsub",
    "string.rep",
];

/// Where a script first names one of [`UNAVAILABLE`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mention {
    /// The function.
    pub name: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
}

/// What a script has done with each of [`UNAVAILABLE`].
#[derive(Default)]
pub(crate) struct Mentions {
    offsets: [Option<usize>; UNAVAILABLE.len()],
    /// The script gives that name a meaning of its own, as in `module = spec.module`.
    is_own: [bool; UNAVAILABLE.len()],
}

/// A global, or else a field or method.
fn index_of(name: &str, is_global: bool) -> Option<usize> {
    let library = if is_global { "" } else { "string." };
    UNAVAILABLE.iter().position(|known| known.strip_prefix(library) == Some(name))
}

impl Mentions {
    pub(crate) fn name(&mut self, name: &str, is_global: bool, offset: usize) {
        if let Some(index) = index_of(name, is_global) {
            self.offsets[index].get_or_insert(offset);
        }
    }

    pub(crate) fn define(&mut self, name: &str, is_global: bool) {
        if let Some(index) = index_of(name, is_global) {
            self.is_own[index] = true;
        }
    }

    pub(crate) fn finish(&self, source: &str) -> Vec<Mention> {
        let mention = |(index, name): (usize, &'static str)| {
            let offset = self.offsets[index].filter(|_| !self.is_own[index])?;
            let (line, column) = crate::error::position(source, offset);
            Some(Mention { name, line, column })
        };
        let mut all = Vec::from_iter(UNAVAILABLE.into_iter().enumerate().filter_map(mention));
        all.sort_by_key(|mention| (mention.line, mention.column));
        all
    }
}
