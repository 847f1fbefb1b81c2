//! Keys such as `=(name)`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    /// `(key)`
    Conditional,
    /// `<(key)`
    Global,
    /// `=(key)`
    Equality,
    /// `X(key)`
    Negation,
    /// `^(key)`
    Existence,
    /// `+(key)`
    AddIfAbsent,
}

impl Anchor {
    /// The anchor and the key in it, if it is one.
    pub(crate) fn parse(written: &str) -> Option<(Self, &str)> {
        let (sign, key) = written.trim().strip_suffix(')')?.split_once('(')?;
        let anchor = match sign {
            "" => Self::Conditional,
            "<" => Self::Global,
            "=" => Self::Equality,
            "X" => Self::Negation,
            "^" => Self::Existence,
            "+" => Self::AddIfAbsent,
            _ => return None,
        };
        (!key.is_empty() && !key.contains('\n')).then_some((anchor, key))
    }

    /// A key without its anchor.
    pub(crate) fn strip(written: &str) -> &str {
        Self::parse(written).map_or(written, |(_, key)| key)
    }

    pub(crate) fn is_condition(self) -> bool {
        matches!(self, Self::Conditional | Self::Global)
    }
}
