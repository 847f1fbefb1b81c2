//! Kubernetes' rules for names. Each error completes the sentence "it must …".

/// Lower-case letters, digits and `-`: the name of a namespace.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_spelled_as_dns_label(text)
}

/// DNS labels joined by dots: the name of most objects, and of an API group.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_spelled_as_dns_label)
}

/// A qualified name: `name` or `example.com/name`.
pub fn check_label_key(text: &str) -> Result<(), &'static str> {
    let name = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => return Err("have at most one `/`"),
        Some((prefix, _)) if !is_dns_subdomain(prefix) => {
            return Err("have a lower-case DNS subdomain before the `/`");
        }
        Some((_, "")) => return Err("have a name after the `/`"),
        Some((_, name)) => name,
        None if text.is_empty() => return Err("not be empty"),
        None => text,
    };
    check_label_value(name)
}

/// Empty, or like the name in a label key.
pub fn check_label_value(text: &str) -> Result<(), &'static str> {
    check_spelling(text)?;
    if text.len() > 63 { Err("be at most 63 characters long, a prefix aside") } else { Ok(()) }
}

fn check_spelling(text: &str) -> Result<(), &'static str> {
    if !text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) {
        Err("consist of letters, digits, `-`, `_` and `.`")
    } else if text.starts_with(['-', '_', '.']) || text.ends_with(['-', '_', '.']) {
        Err("begin and end with a letter or a digit")
    } else {
        Ok(())
    }
}

/// As [`is_dns_label`], of any length.
pub fn is_spelled_as_dns_label(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
        && !text.starts_with('-')
        && !text.ends_with('-')
}

/// As the name in a label key, of any length.
pub fn is_spelled_as_name(text: &str) -> bool {
    !text.is_empty() && check_spelling(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_keys() {
        let longest = format!("{}/{}", "a".repeat(253), "B".repeat(63));
        for valid in ["a", "A_b.c-9", "example.com/Name", &longest] {
            assert_eq!(check_label_key(valid), Ok(()), "{valid}");
        }
        for (invalid, reason) in [
            ("", "not be empty"),
            ("a/b/c", "at most one"),
            ("/a", "DNS subdomain"),
            ("Example.com/a", "DNS subdomain"),
            ("a..b/c", "DNS subdomain"),
            ("a/", "a name after"),
            ("a b", "consist of"),
            ("é", "consist of"),
            ("a-", "begin and end"),
            (&"a".repeat(64), "at most 63"),
        ] {
            assert!(check_label_key(invalid).unwrap_err().contains(reason), "{invalid}");
        }
    }

    #[test]
    fn dns_labels() {
        assert!(is_dns_label("0-a") && is_dns_label(&"a".repeat(63)));
        for invalid in ["", "-a", "a-", "A", "a.b", "a\n", &"a".repeat(64)] {
            assert!(!is_dns_label(invalid), "{invalid}");
        }
    }
}
