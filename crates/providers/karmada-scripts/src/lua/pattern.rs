//! Lua's patterns, matched under the budget.
//!
//! As in gopher-lua there is no `%f`, and a range that begins or ends with a class matches nothing, so
//! `[%w-_]` does not mean what it does elsewhere.

use std::ops::Range;

use mlua::Result;

use super::call::{Call, fail};

pub(super) struct Pattern {
    pub(super) is_anchored: bool,
    items: Vec<Item>,
    capture_count: usize,
}

enum Item {
    /// Between so many bytes that are among these, and whether as few as possible.
    Bytes {
        set: Set,
        least: usize,
        most: usize,
        is_lazy: bool,
    },
    Open(usize),
    Close(usize),
    Position(usize),
    /// `%1`. One that names no capture is an error only once it is reached.
    Again(Option<usize>),
    /// `%b()`.
    Balanced(u8, u8),
    End,
}

struct Set {
    is_negated: bool,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
enum Member {
    Byte(u8),
    Range(u8, u8),
    /// What follows a `%`.
    Class(u8),
    Nothing,
}

#[derive(Clone)]
pub(super) enum Capture {
    Text(Range<usize>),
    Position(usize),
}

pub(super) struct Found {
    pub(super) range: Range<usize>,
    pub(super) captures: Vec<Capture>,
}

impl Member {
    fn has(self, byte: u8) -> bool {
        let letter = match self {
            Self::Byte(only) => return byte == only,
            Self::Range(first, last) => return (first..=last).contains(&byte),
            Self::Nothing => return false,
            Self::Class(letter) => letter,
        };
        let is_in_class = match letter.to_ascii_lowercase() {
            b'a' => byte.is_ascii_alphabetic(),
            b'c' => byte.is_ascii_control(),
            b'd' => byte.is_ascii_digit(),
            b'l' => byte.is_ascii_lowercase(),
            b'p' => byte.is_ascii_punctuation(),
            b's' => byte.is_ascii_whitespace() || byte == 0x0b,
            b'u' => byte.is_ascii_uppercase(),
            b'w' => byte.is_ascii_alphanumeric(),
            b'x' => byte.is_ascii_hexdigit(),
            b'z' => byte == 0,
            _ => return byte == letter,
        };
        is_in_class != letter.is_ascii_uppercase()
    }

    /// Reads what begins with `first`.
    fn read(first: u8, rest: &mut &[u8]) -> Self {
        match first {
            b'%' => rest.split_off_first().map_or(Self::Nothing, |letter| Self::Class(*letter)),
            byte => Self::Byte(byte),
        }
    }
}

fn skip(rest: &mut &[u8], wanted: u8) -> bool {
    rest.strip_prefix(&[wanted]).map(|after| *rest = after).is_some()
}

impl Set {
    fn of(member: Member) -> Self {
        Self { is_negated: false, members: vec![member] }
    }

    /// Reads what follows a `[`.
    fn read(rest: &mut &[u8]) -> Result<Self> {
        let (is_negated, mut members, mut after_dash) = (skip(rest, b'^'), Vec::new(), false);
        loop {
            match rest.split_off_first() {
                None => return fail("malformed pattern (missing `]`)"),
                Some(b']') if !members.is_empty() => break,
                Some(b'-') if !members.is_empty() => after_dash = true,
                Some(first) => {
                    let start = members.pop_if(|_| std::mem::take(&mut after_dash));
                    members.push(match (start, Member::read(*first, rest)) {
                        (None, member) => member,
                        (Some(Member::Byte(first)), Member::Byte(last)) => {
                            Member::Range(first, last)
                        }
                        _ => Member::Nothing,
                    });
                }
            }
        }
        members.extend(after_dash.then_some(Member::Byte(b'-')));
        Ok(Self { is_negated, members })
    }

    fn once(self) -> Item {
        Item::Bytes { set: self, least: 1, most: 1, is_lazy: false }
    }
}

impl Pattern {
    pub(super) fn plain(call: &Call<'_>, written: &[u8]) -> Result<Self> {
        call.afford(written.len() * size_of::<Item>())?;
        let items = written.iter().map(|byte| Set::of(Member::Byte(*byte)).once()).collect();
        Ok(Self { is_anchored: false, items, capture_count: 0 })
    }

    pub(super) fn parse(call: &Call<'_>, mut written: &[u8]) -> Result<Self> {
        call.afford(written.len() * size_of::<Item>())?;
        let rest = &mut written;
        let (is_anchored, mut items) = (skip(rest, b'^'), Vec::new());
        let (mut capture_count, mut open) = (0, Vec::new());
        while let Some(&first) = rest.split_off_first() {
            let item = match (first, *rest) {
                (b'(', _) => {
                    capture_count += 1;
                    if skip(rest, b')') {
                        Item::Position(capture_count - 1)
                    } else {
                        open.push(capture_count - 1);
                        Item::Open(capture_count - 1)
                    }
                }
                (b')', _) => open
                    .pop()
                    .map_or_else(|| fail("invalid `)` in a pattern"), |it| Ok(Item::Close(it)))?,
                (b'$', []) => Item::End,
                (b'%', [digit @ b'0'..=b'9', after @ ..]) => {
                    *rest = after;
                    let capture = usize::from(digit - b'0').checked_sub(1);
                    Item::Again(
                        capture.filter(|it| *it < capture_count && open.binary_search(it).is_err()),
                    )
                }
                (b'%', [b'b', opener, closer, after @ ..]) => {
                    *rest = after;
                    Item::Balanced(*opener, *closer)
                }
                _ => {
                    let set = match first {
                        b'.' => Set::of(Member::Range(0, u8::MAX)),
                        b'[' => Set::read(rest)?,
                        _ => Set::of(Member::read(first, rest)),
                    };
                    let (least, most, is_lazy) = match rest.first() {
                        Some(b'*') => (0, usize::MAX, false),
                        Some(b'+') => (1, usize::MAX, false),
                        Some(b'-') => (0, usize::MAX, true),
                        Some(b'?') => (0, 1, false),
                        _ => (1, 1, false),
                    };
                    *rest = &rest[usize::from(least != most)..];
                    Item::Bytes { set, least, most, is_lazy }
                }
            };
            items.push(item);
        }
        if !open.is_empty() {
            return fail("unfinished capture");
        }
        Ok(Self { is_anchored, items, capture_count })
    }

    pub(super) fn find(&self, call: &Call<'_>, text: &[u8], from: usize) -> Result<Option<Found>> {
        call.charge(self.capture_count)?;
        let mut captures = vec![Capture::Position(0); self.capture_count];
        for start in (from..=text.len()).take(if self.is_anchored { 1 } else { usize::MAX }) {
            if let Some(end) = self.match_at(call, text, start, &mut captures)? {
                return Ok(Some(Found { range: start..end, captures }));
            }
        }
        Ok(None)
    }

    fn match_at(
        &self,
        call: &Call<'_>,
        text: &[u8],
        mut at: usize,
        captures: &mut [Capture],
    ) -> Result<Option<usize>> {
        // For each repeat that is under way: the next item, the ends not yet tried, and from which side.
        let mut choices: Vec<(usize, Range<usize>, bool)> = Vec::new();
        let mut place = 0;
        while let Some(item) = self.items.get(place) {
            place += 1;
            call.charge(1)?;
            let length = match item {
                Item::Bytes { set, least, most, is_lazy } => {
                    let has =
                        |byte: &&u8| set.members.iter().any(|it| it.has(**byte)) != set.is_negated;
                    let mut count = 0;
                    for byte in text[at..].iter().take(*most) {
                        call.charge(set.members.len().div_ceil(8))?;
                        if !has(&byte) {
                            break;
                        }
                        count += 1;
                    }
                    choices.push((place, at + least..at + count + 1, *is_lazy));
                    None
                }
                other => step(call, other, text, at, captures)?,
            };
            match length {
                Some(length) => at += length,
                None => loop {
                    let Some((next, ends, is_lazy)) = choices.last_mut() else { return Ok(None) };
                    if let Some(end) = if *is_lazy { ends.next() } else { ends.next_back() } {
                        (place, at) = (*next, end);
                        break;
                    }
                    choices.pop();
                },
            }
        }
        Ok(Some(at))
    }
}

/// How many bytes an item takes, if it matches and leaves no choice.
fn step(
    call: &Call<'_>,
    item: &Item,
    text: &[u8],
    at: usize,
    captures: &mut [Capture],
) -> Result<Option<usize>> {
    let rest = &text[at..];
    match *item {
        Item::Open(index) => captures[index] = Capture::Text(at..at),
        Item::Position(index) => captures[index] = Capture::Position(at),
        Item::Close(index) => {
            if let Capture::Text(range) = &mut captures[index] {
                range.end = at;
            }
        }
        Item::Again(None) => return fail("invalid capture index"),
        Item::Again(Some(index)) => {
            if let Capture::Text(range) = &captures[index] {
                call.afford(range.len())?;
                return Ok(rest.starts_with(&text[range.clone()]).then_some(range.len()));
            }
        }
        Item::Balanced(opener, closer) if rest.first() == Some(&opener) => {
            let mut depth = 1;
            let closed = rest[1..].iter().position(|byte| {
                depth += if *byte == closer { -1 } else { i32::from(*byte == opener) };
                depth == 0
            });
            call.charge(closed.unwrap_or(rest.len()))?;
            return Ok(closed.map(|inner| inner + 2));
        }
        Item::End if rest.is_empty() => {}
        _ => return Ok(None),
    }
    Ok(Some(0))
}
