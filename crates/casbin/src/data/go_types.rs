//! The Go types behind JSON, which give field names and zero values.

use std::collections::HashMap;
use std::sync::LazyLock;

static STRUCTS: LazyLock<HashMap<&str, Vec<Member>>> = LazyLock::new(|| {
    let lines = include_str!("go_types.txt").lines().filter(|line| !line.starts_with('#'));
    lines
        .filter_map(|line| line.split_once(' '))
        .map(|(name, members)| (name, members.split(' ').map(Member::parse).collect()))
        .collect()
});

/// A type in the notation of `go_types.txt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GoType(pub(crate) &'static str);

/// A field of a struct.
pub(crate) struct Member {
    name: &'static str,
    /// `None` for an embedded struct that is inline.
    pub(crate) json_name: Option<String>,
    pub(crate) kind: GoType,
    is_embedded: bool,
}

impl GoType {
    /// No Go type: the value is read as it was written.
    pub(crate) const JSON: Self = Self("json");

    pub(crate) fn pointee(self) -> Option<Self> {
        self.0.strip_prefix('*').map(Self)
    }

    pub(crate) fn slice_item(self) -> Option<Self> {
        self.0.strip_prefix("[]").map(Self)
    }

    pub(crate) fn map_value(self) -> Option<Self> {
        self.0.strip_prefix("{}").map(Self)
    }

    /// The field called `name`, or else the embedded struct that promotes one.
    pub(crate) fn member(self, name: &str) -> Option<(&'static Member, Reach)> {
        let members = self.members();
        let own = members.iter().find(|member| member.name == name);
        own.map(|member| (member, Reach::Direct)).or_else(|| {
            let promotes =
                |member: &&Member| member.is_embedded && member.kind.member(name).is_some();
            members.iter().find(promotes).map(|member| (member, Reach::Promoted))
        })
    }

    pub(crate) fn member_names(self) -> impl Iterator<Item = &'static str> {
        self.members().iter().map(|member| member.name)
    }

    fn members(self) -> &'static [Member] {
        STRUCTS.get(self.0).map_or(&[], Vec::as_slice)
    }
}

/// How a member answers to a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Direct,
    Promoted,
}

impl Member {
    fn parse(text: &'static str) -> Self {
        let (names, kind) = text.split_once(':').unwrap_or((text, "string"));
        let (name, json_name) = match names.split_once('=') {
            Some((name, json_name)) => (name, Some(json_name.to_owned())),
            None => (names, None),
        };
        if let Some(name) = name.strip_prefix('+') {
            return Self { name, json_name, kind: GoType(name), is_embedded: true };
        }
        let json_name = json_name.or_else(|| {
            name.split_at_checked(1).map(|(first, rest)| first.to_ascii_lowercase() + rest)
        });
        Self { name, json_name, kind: GoType(kind), is_embedded: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_the_table_names_is_defined() {
        let leaves = ["string", "bool", "int", "json", "Quantity", "IntOrString", "Time"];
        for member in STRUCTS.values().flatten() {
            let name = member.kind.0.trim_start_matches(['*', '[', ']', '{', '}']);
            assert!(leaves.contains(&name) || STRUCTS.contains_key(name), "{name}");
        }
    }
}
