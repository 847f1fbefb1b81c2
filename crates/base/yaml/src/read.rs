//! Reading YAML with the reader of manifests, since kubectl uses the same library.

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError};
use portcullis_value::{Budget, Document, MAX_DEPTH, ReadErrorReason, Source, Value, View};

use crate::Error;

/// What a document may take for each byte of its text.
const BYTES_PER_TEXT_BYTE: usize = 16;
const TOO_DEEP: &str = "YAML that nests more than 256 deep";
const TOO_LARGE: &str = "YAML whose aliases make it more than 100 times, or 64 MiB, larger";
const DISPUTED: &str = "YAML on which readers disagree";

/// The first document of a text.
pub struct Yaml {
    document: Document,
    source: Source,
}

impl Yaml {
    /// The whole tree. Look at its values through [`view`](Self::view).
    pub fn root(&self) -> Value<'_> {
        self.document.root()
    }

    /// What one of its values is.
    pub fn view<'a>(&self, value: Value<'a>) -> View<'a> {
        match value.view() {
            View::Text(text) if is_cut_short(value, self.source.text()) => {
                View::Text(&text[..text.len() - 1])
            }
            view => view,
        }
    }

    /// The digits of an integer above `i64::MAX`, which is otherwise seen as a float.
    pub fn unsigned(&self, value: Value<'_>) -> Option<u64> {
        let digits = self.source.text().get(value.span()?.range())?.replace('_', "");
        match digits.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => digits.parse().ok(),
        }
    }
}

/// Reads the first document of `text`.
pub fn read(text: &str, budget: &Budget) -> Result<Yaml, Error> {
    budget.charge(32 + 2 * text.len())?;
    budget.allocate(text.len() * BYTES_PER_TEXT_BYTE)?;
    // The comment keeps `{` from starting a JSON stream, and the indent `---x` from splitting it.
    let mut text = format!("#\n{}", first_value(text.trim_start_matches('\u{FEFF}'))?);
    if text.contains("\n---") {
        text = text.replace('\n', "\n ");
    }
    let source = Source::decode(text.as_bytes()).map_err(|error| Error::Invalid(error.cause))?;
    let [piece] = &source.pieces()[..] else { return Err(Error::Unsupported(DISPUTED)) };
    let document = source.parse(piece).map_err(|error| match error.reason {
        ReadErrorReason::Structure => Error::Invalid(format!("yaml: {}", error.cause)),
        ReadErrorReason::TooLarge => Error::Unsupported(TOO_LARGE),
        ReadErrorReason::TooDeep => Error::Unsupported(TOO_DEEP),
        // Go may read it, so this must not be taken for invalid.
        ReadErrorReason::Other => Error::Unsupported(DISPUTED),
    })?;
    Ok(Yaml { document, source })
}

/// The text of the first document's value. Go reads no further, so what follows may be anything.
fn first_value(text: &str) -> Result<&str, Error> {
    let mut options = Options::default();
    options.flow_nesting_limit = MAX_DEPTH;
    options.block_nesting_limit = MAX_DEPTH;
    options.block_scalar_indent_at_least_one = true;
    let (mut start, mut depth, mut value_end) = (0, 0, None);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = match (event, value_end) {
            (Ok(event), _) => event,
            (Err(_), Some(end)) => return Ok(text.get(start..end).unwrap_or(text)),
            (Err(error), None) => return Err(syntax_error(&error)),
        };
        let range = span.byte_range().unwrap_or_default();
        match event {
            Event::DocumentStart { .. } if text.get(range.clone()) == Some("---") => {
                start = range.end
            }
            Event::DocumentEnd { .. } => return Ok(text.get(start..range.start).unwrap_or(text)),
            Event::SequenceStart { .. } | Event::MappingStart { .. } => depth += 1,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                depth -= 1;
                value_end = (depth == 0).then_some(range.end);
            }
            Event::Scalar { style: ScalarStyle::Plain { .. }, .. } => {}
            Event::Scalar { style: ScalarStyle::DoubleQuoted { .. }, .. }
                if text.get(range.clone()).is_some_and(has_foreign_escape) =>
            {
                return Err(Error::Invalid("yaml: found unknown escape character".into()));
            }
            Event::Scalar { .. } if depth == 0 => value_end = Some(range.end),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Error::Unsupported(TOO_DEEP));
        }
    }
    Ok(text)
}

/// JSON has the escape `\/` and pairs of surrogates, but Go's YAML reader has neither.
fn has_foreign_escape(quoted: &str) -> bool {
    let mut escapes = quoted.split(r"\\").flat_map(|part| part.split('\\').skip(1));
    escapes.any(|escape| {
        matches!(escape.as_bytes(), [b'/', ..] | [b'u', b'd' | b'D', b'8'..=b'f', ..])
    })
}

fn syntax_error(error: &ScanError) -> Error {
    let cause = match error.kind() {
        // YAML 1.2 forbids these, but Go's reader lets many of them pass.
        ErrorKind::CommentNotSeparated
        | ErrorKind::CommentInterceptedScalar
        | ErrorKind::InvalidTrailingSingleQuotedScalar
        | ErrorKind::InvalidTrailingDoubleQuotedScalar
        | ErrorKind::InvalidIndentation
        | ErrorKind::InvalidQuotedScalarIndent
        | ErrorKind::InvalidFlowScalarIndent
        | ErrorKind::InvalidMappingValueWhitespace
        | ErrorKind::PlainScalarStartsWithDashFlowIndicator
        | ErrorKind::FlowMappingValueAdjacentCollection
        | ErrorKind::BomInsideDocument => return Error::Unsupported(DISPUTED),
        ErrorKind::RecursionLimitExceeded => return Error::Unsupported(TOO_DEEP),
        ErrorKind::UnclosedFlowCollection { .. } => "did not find the closing bracket".into(),
        _ => error.info(),
    };
    Error::Invalid(format!("yaml: line {}: {cause}", error.marker().line()))
}

/// Whether the value is a block of text whose last line ends the source, without a line ending.
/// The reader of manifests adds one, as kubectl does.
fn is_cut_short(value: Value<'_>, source: &str) -> bool {
    let written = value
        .span()
        .and_then(|span| source.get(span.range()).filter(|_| span.range().end == source.len()));
    let last_line =
        written.and_then(|written| written.rsplit('\n').next()).unwrap_or("").trim_start();
    !last_line.is_empty()
        && value.text().strip_suffix('\n').is_some_and(|text| text.ends_with(last_line))
}
