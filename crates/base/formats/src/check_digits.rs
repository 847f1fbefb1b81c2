//! Numbers whose last digit checks the others.

/// The first digits of the cards of each issuer, with the lengths that their numbers have.
const CARDS: [(&str, &[usize]); 5] = [
    ("4", &[13, 16]),
    ("35 51 52 53 54 55 65 6011", &[16]),
    ("34 37 1800 2131", &[15]),
    ("36 38", &[14]),
    ("300 301 302 303 304 305", &[14]),
];

/// Whatever is no digit is passed over.
pub(crate) fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let is_issued = CARDS.iter().any(|(prefixes, lengths)| {
        lengths.contains(&number.len()) && prefixes.split(' ').any(|p| number.starts_with(p))
    });
    let weighted = number.chars().rev().filter_map(|c| c.to_digit(10)).zip([1, 2].iter().cycle());
    let luhn = weighted.map(|(digit, weight)| digit * weight).map(|n| n / 10 + n % 10);
    is_issued && luhn.sum::<u32>().is_multiple_of(10)
}

pub(crate) fn is_isbn10(text: &str) -> bool {
    let digit = |(c, place): (char, u32)| match c {
        'X' if place == 10 => Some(10 * place),
        _ => Some(c.to_digit(10)? * place),
    };
    isbn(text).count() == 10
        && isbn(text).zip(1..).map(digit).sum::<Option<u32>>().is_some_and(|sum| sum % 11 == 0)
}

pub(crate) fn is_isbn13(text: &str) -> bool {
    let weighted = isbn(text).zip([1, 3].iter().cycle()).map(|(c, w)| Some(c.to_digit(10)? * w));
    isbn(text).count() == 13 && weighted.sum::<Option<u32>>().is_some_and(|sum| sum % 10 == 0)
}

fn isbn(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| *c != '-' && !c.is_ascii_whitespace())
}
