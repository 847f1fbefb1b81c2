//! How `match.kinds` and the resource filters name kinds.

/// `Kind`, `version/Kind` or `group/version/Kind`, perhaps with `/subresource` or `.subresource`. Each part is
/// a [wildcard](crate::wildcard), and a group or version that is left out is `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KindSelector {
    pub group: String,
    pub version: String,
    /// For a subresource, the kind of the object that it belongs to.
    pub kind: String,
    /// Empty for the object itself.
    pub subresource: String,
}

impl KindSelector {
    /// `None` if it has more than four parts.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = Vec::from_iter(text.split('/'));
        let last = parts.pop()?;
        parts.extend(last.split('.'));
        let [group, version, kind, subresource] = match parts[..] {
            [kind] => ["*", "*", kind, ""],
            ["*", subresource] if !subresource.contains(char::is_uppercase) => {
                ["*", "*", "*", subresource]
            }
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, subresource] => ["*", "*", kind, subresource],
            [version, kind, subresource] if is_version(version) => {
                ["*", version, kind, subresource]
            }
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, subresource] => [group, version, kind, subresource],
            _ => return None,
        }
        .map(str::to_owned);
        Some(Self { group, version, kind, subresource })
    }
}

/// As `v1`, `v2beta1` or `*`.
fn is_version(text: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let is_numbered = |rest: &str| match rest.split_once("alpha").or(rest.split_once("beta")) {
        Some((major, minor)) => is_number(major) && is_number(minor),
        None => is_number(rest),
    };
    text == "*" || text.strip_prefix('v').is_some_and(is_numbered)
}
