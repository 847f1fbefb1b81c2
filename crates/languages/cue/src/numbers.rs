//! Number literals.

/// The length of the number that `text` starts with, or what is wrong with it.
pub(crate) fn length(text: &str) -> Result<usize, &'static str> {
    let byte = |at: usize| text.as_bytes().get(at).copied().unwrap_or(0);
    let radix = match (byte(0), byte(1)) {
        (b'0', b'x' | b'X') => 16,
        (b'0', b'o') => 8,
        (b'0', b'b') => 2,
        (b'0', b'0'..=b'9' | b'.' | b'e' | b'E') => 10,
        (b'0', _) => return Ok(1),
        _ => 10,
    };
    if radix != 10 {
        return Some(digits(text, 2, radix)?).filter(|&end| end > 2).ok_or("it has no digits");
    }
    let whole = digits(text, 0, 10)?;
    let has_point = byte(whole) == b'.' && byte(whole + 1) != b'.';
    let end = if has_point { digits(text, whole + 1, 10)? } else { whole };
    if matches!(byte(end), b'e' | b'E') {
        let start = end + 1 + usize::from(matches!(byte(end + 1), b'+' | b'-'));
        let end = digits(text, start, 10)?;
        return if end > start { Ok(end) } else { Err("its exponent has no digits") };
    }
    if byte(0) == b'0' && whole > 1 && !has_point {
        return Err("an integer cannot start with 0; an octal one starts with 0o");
    }
    let Some(power) = (1..).zip(*b"KMGTP").find(|it| it.1 == byte(end)).map(|it| it.0) else {
        return Ok(end);
    };
    let is_binary = byte(end + 1) == b'i';
    let multiplier = if is_binary { 1024_u128 } else { 1000 }.pow(power);
    // The fraction is multiplied from its last digit, and each must come out as 0.
    let fraction = text[whole..end].chars().rev().filter_map(|digit| digit.to_digit(10));
    let mut carry = 0;
    for digit in fraction {
        let product = u128::from(digit) * multiplier + carry;
        if !product.is_multiple_of(10) {
            return Err("with its multiplier it must be an integer");
        }
        carry = product / 10;
    }
    Ok(end + 1 + usize::from(is_binary))
}

/// Where the digits and underscores from `start` end.
fn digits(text: &str, start: usize, radix: u32) -> Result<usize, &'static str> {
    let rest = &text[start..];
    let run = &rest[..rest.find(|c: char| !c.is_digit(radix) && c != '_').unwrap_or(rest.len())];
    if run.contains("__") || run.ends_with('_') {
        return Err("`_` must stand between digits");
    }
    Ok(start + run.len())
}
