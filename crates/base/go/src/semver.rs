//! Semantic versions, as `blang/semver` reads them for Kubernetes and for Kyverno.

use std::cmp::Ordering;

use crate::quote::Quoted;

/// A version, without its build metadata, which nothing reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Semver<'a> {
    pub numbers: [u64; 3],
    pub prerelease: &'a str,
}

impl Semver<'_> {
    pub fn compare(&self, other: &Self) -> Ordering {
        // A release follows its prereleases. Among those, numbers come before words.
        let identifiers = |version: &Self| {
            version.prerelease.split('.').map(|part| part.parse::<u64>().or(Err(part)))
        };
        let release = |version: &Self| (version.numbers, version.prerelease.is_empty());
        release(self).cmp(&release(other)).then_with(|| identifiers(self).cmp(identifiers(other)))
    }
}

fn number(digits: &str, title: &str) -> Result<u64, String> {
    let quoted = Quoted(digits);
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("Invalid character(s) found in {} {quoted}", title.to_lowercase()));
    }
    if digits.len() > 1 && digits.starts_with('0') {
        return Err(format!("{title} must not contain leading zeroes {quoted}"));
    }
    let why = if digits.is_empty() { "invalid syntax" } else { "value out of range" };
    digits.parse().map_err(|_| format!("strconv.ParseUint: parsing {quoted}: {why}"))
}

fn identifier(part: &str, title: &str) -> Result<(), String> {
    if part.is_empty() {
        Err(format!("{title} is empty"))
    } else if part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        Ok(())
    } else {
        Err(format!("Invalid character(s) found in {} {}", title.to_lowercase(), Quoted(part)))
    }
}

/// `semver.Parse`, which takes no `v` and needs all three numbers.
pub fn parse(text: &str) -> Result<Semver<'_>, String> {
    let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
        return Err(if text.is_empty() {
            "Version string empty"
        } else {
            "No Major.Minor.Patch elements found"
        }
        .into());
    };
    let (rest, build) =
        rest.split_once('+').map_or((rest, None), |(rest, build)| (rest, Some(build)));
    let (patch, prerelease) =
        rest.split_once('-').map_or((rest, None), |(patch, tag)| (patch, Some(tag)));
    let numbers = [
        number(major, "Major number")?,
        number(minor, "Minor number")?,
        number(patch, "Patch number")?,
    ];
    for part in prerelease.into_iter().flat_map(|all| all.split('.')) {
        identifier(part, "Prerelease")?;
        if part.bytes().all(|byte| byte.is_ascii_digit()) {
            number(part, "Numeric PreRelease version")?;
        }
    }
    for part in build.into_iter().flat_map(|all| all.split('.')) {
        identifier(part, "Build meta data")?;
    }
    Ok(Semver { numbers, prerelease: prerelease.unwrap_or_default() })
}
