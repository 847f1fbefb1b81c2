//! Reads the errors that `cue` prints.

use portcullis_value::{cut, one_line};
use serde::{Deserialize, Serialize};

use super::input::HEADER_LINES;

const MAX_FAULTS: usize = 50;
const MAX_MESSAGE_BYTES: usize = 400;

/// What is wrong at one place of a template's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fault {
    /// Labels and indexes, from the top of the template.
    pub(crate) path: Vec<String>,
    pub(crate) message: String,
    /// The line of the template, if `cue` names one.
    pub(crate) line: Option<u32>,
}

impl Fault {
    pub(crate) fn new(message: impl AsRef<str>) -> Self {
        Self { message: short(message.as_ref()), ..Self::default() }
    }

    /// The rest of the path, if it is below `parameter`.
    pub(crate) fn property(&self) -> Option<&[String]> {
        self.path.split_first().filter(|(first, _)| *first == "parameter").map(|(_, rest)| rest)
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", short(&self.path.join(".")))?;
        }
        f.write_str(&self.message)
    }
}

fn short(text: &str) -> String {
    one_line(&cut(text, MAX_MESSAGE_BYTES)).into_owned()
}

/// One fault for each place, and one for a whole failed disjunction. The template has `lines` lines.
pub(super) fn read(printed: &str, lines: usize) -> Result<Vec<Fault>, String> {
    let mut faults: Vec<Fault> = Vec::new();
    for line in printed.lines().take_while(|line| !line.is_empty()).take(20 * MAX_FAULTS) {
        if !line.starts_with(' ') {
            faults.extend(fault(line));
        } else if let Some(fault) = faults.last_mut() {
            let number = line.trim().strip_prefix("-:").and_then(|place| place.split(':').next());
            let number =
                number.and_then(|text| text.parse::<u32>().ok()?.checked_sub(HEADER_LINES));
            fault.line = fault.line.or(number.filter(|at| (1..=lines).contains(&(*at as usize))));
        }
    }
    let mut merged: Vec<Fault> = Vec::new();
    while !faults.is_empty() && merged.len() < MAX_FAULTS {
        let mut fault = faults.remove(0);
        if is_disjunction(&fault) {
            let inside = faults.extract_if(.., |other| other.path.starts_with(&fault.path));
            let reasons = inside.filter(|inner| !is_disjunction(inner)).collect();
            fault = choices(fault.path, reasons);
        }
        if merged.iter().all(|known| known.path != fault.path) {
            merged.push(Fault { message: short(&fault.message), ..fault });
        }
    }
    if merged.is_empty()
        || merged.iter().any(|it| it.path.first().is_some_and(|it| it == "_values"))
    {
        return Err(format!("cue failed: {}", short(printed.lines().next().unwrap_or_default())));
    }
    Ok(merged)
}

fn is_disjunction(fault: &Fault) -> bool {
    fault.message.ends_with("errors in empty disjunction")
}

fn choices(mut path: Vec<String>, mut reasons: Vec<Fault>) -> Fault {
    // A choice that has no such field is not the one that was meant.
    let is_other_choice = |reason: &Fault| reason.message == "field not allowed";
    if !reasons.iter().all(is_other_choice) {
        reasons.retain(|reason| !is_other_choice(reason));
    }
    if let Some(first) =
        reasons.first().filter(|first| reasons.iter().all(|r| r.path == first.path))
    {
        path.clone_from(&first.path);
    }
    let line = reasons.iter().find_map(|reason| reason.line);
    let below = |reason: Fault| Fault { path: reason.path[path.len()..].into(), ..reason };
    let mut reasons = Vec::from_iter(reasons.into_iter().map(|reason| below(reason).to_string()));
    reasons.dedup();
    let message = match &reasons[..] {
        [only] => only.clone(),
        all => format!("fits none of the choices: {}", all.join("; ")),
    };
    Fault { path, message, line }
}

/// `_t0.parameter.labels."a.b": message:`. A line without such a path is not about a template.
fn fault(line: &str) -> Option<Fault> {
    let (mut path, mut rest) = (Vec::new(), line);
    let message = loop {
        let mut quoted = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let (label, end) = match rest.starts_with('"').then(|| quoted.next()?.ok()).flatten() {
            Some(label) => (label, quoted.byte_offset()),
            None => rest.find(['.', ':', ' ']).map(|end| (rest[..end].to_owned(), end))?,
        };
        path.push(label);
        match rest[end..].strip_prefix('.') {
            Some(more) => rest = more,
            None => break rest[end..].strip_prefix(": ")?,
        }
    };
    if path.first().is_some_and(|first| first.starts_with("_t")) {
        path.remove(0);
    }
    Some(Fault { path, message: message.trim_end_matches(':').to_owned(), line: None })
}
