//! Builds a document from YAML events, with the meaning that kubectl gives them.

mod dialect;
mod repeated;
mod scalar;

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StructureStyle};

use crate::ReadErrorReason;
use crate::builder::{Builder, Mark};
use crate::document::{Document, MAX_DEPTH, Node, Span, too_deep};
use scalar::Scalar;
pub use scalar::is_yaml_string;
pub(crate) use scalar::manifest_number;

pub(crate) use repeated::repeated_key;

/// How many times larger than its text aliases may make a document.
const MAX_EXPANSION: usize = 100;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// An offset in the source, and what is wrong there.
type Fault = (usize, Refusal);

pub(crate) struct Refusal {
    pub(crate) reason: ReadErrorReason,
    pub(crate) message: String,
}

impl Refusal {
    fn invalid(message: &str) -> Self {
        Self { reason: ReadErrorReason::Structure, message: message.into() }
    }

    fn too_deep() -> Self {
        Self { reason: ReadErrorReason::TooDeep, message: too_deep() }
    }
}

impl<T: Into<String>> From<T> for Refusal {
    fn from(message: T) -> Self {
        Self { reason: ReadErrorReason::Other, message: message.into() }
    }
}

/// Reads the one document in `text`, which begins at `offset` in its source.
pub(crate) fn read(text: &str, offset: usize) -> Result<Document, Fault> {
    let in_source = |(at, cause): (usize, String)| (offset + at, cause.into());
    dialect::check_characters(text).map_err(in_source)?;
    let mut options = Options::default();
    options.flow_nesting_limit = MAX_DEPTH + 1;
    options.block_nesting_limit = MAX_DEPTH + 1;
    options.emit_anchor_events = true;
    options.block_scalar_indent_at_least_one = true;
    let mut reader = Reader {
        builder: Builder::with_spans(),
        open: Vec::new(),
        anchors: HashMap::new(),
        size: 0,
        max_size: text.len() + (text.len() * MAX_EXPANSION).min(MAX_EXPANDED_BYTES),
        has_root: false,
    };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| scan_fault(&error, offset))?;
        let in_flow = reader.open.last().is_some_and(|parent| parent.is_flow);
        dialect::check_event(text, &event, &span, in_flow).map_err(in_source)?;
        let range = span.byte_range().unwrap_or(0..0);
        let span = Span::new(offset + range.start, offset + range.end);
        reader.take(event, span).map_err(|cause| (span.range().start, cause))?;
    }
    Ok(reader.builder.finish())
}

fn scan_fault(error: &ScanError, offset: usize) -> Fault {
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => Refusal::too_deep(),
        _ => format!("invalid YAML: {}", error.info()).into(),
    };
    (offset + error.marker().byte_offset().unwrap_or(0), cause)
}

/// What the next node is to the collection around it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Item,
    Key,
    Value,
    Merged,
}

struct Collection {
    mark: Mark,
    span: Span,
    anchor: usize,
    is_flow: bool,
    next: Role,
    size_before: usize,
    /// The depth of the deepest child so far.
    child_depth: usize,
}

#[derive(Clone)]
enum Anchored<'a> {
    Scalar(Scalar<'a>),
    Collection { node: Node, size: usize, depth: usize },
}

struct Reader<'a> {
    builder: Builder,
    open: Vec<Collection>,
    anchors: HashMap<usize, Anchored<'a>>,
    /// Nodes and bytes of text so far, were every alias written out.
    size: usize,
    max_size: usize,
    has_root: bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, event: Event<'a>, span: Span) -> Result<(), Refusal> {
        match event {
            Event::DocumentStart { .. } if self.has_root => {
                Err("kubectl would skip this second document; put a `---` line before it".into())
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let tag = tag.as_deref().map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
                let tag = tag.as_ref().map(|core| core.as_deref().unwrap_or("str"));
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if value == "<<"
                    && tag.map_or(is_plain, |tag| tag == "merge")
                    && let Some(map) = self.open.last_mut().filter(|map| map.next == Role::Key)
                {
                    map.next = Role::Merged;
                    return Ok(());
                }
                let scalar = Scalar::resolve(value, is_plain, tag)?;
                if anchor_id != 0 {
                    self.anchors.insert(anchor_id, Anchored::Scalar(scalar.clone()));
                }
                self.scalar(&scalar, span)
            }
            Event::Alias { anchor_id, .. } => match self.anchors.get(&anchor_id).cloned() {
                None => Err(Refusal::invalid("an alias cannot stand inside its own anchor")),
                Some(Anchored::Scalar(scalar)) => self.scalar(&scalar, span),
                Some(Anchored::Collection { node, size, depth }) => {
                    self.admit_collection(depth)?;
                    self.grow(size)?;
                    self.builder.push(node, span);
                    self.attach(depth)
                }
            },
            Event::SequenceStart { anchor_id, style, .. } => {
                self.begin(Role::Item, anchor_id, style, span)
            }
            Event::MappingStart { anchor_id, style, .. } => {
                self.begin(Role::Key, anchor_id, style, span)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.next == Role::Key)
    }

    fn scalar(&mut self, scalar: &Scalar<'_>, span: Span) -> Result<(), Refusal> {
        self.grow(1 + if let Scalar::Text(text) = scalar { text.len() } else { 0 })?;
        match scalar {
            _ if self.expects_key() => self.builder.push_text(&scalar.as_key()?, span),
            Scalar::Text(text) => self.builder.push_text(text, span),
            Scalar::Null => self.builder.push(Node::Null, span),
            Scalar::Bool(flag) => self.builder.push(Node::Bool(*flag), span),
            Scalar::Int(number) => self.builder.push(Node::Int(*number), span),
            Scalar::Float(number) if number.is_finite() => {
                self.builder.push(manifest_number(*number), span);
            }
            Scalar::Float(_) => {
                return Err("JSON has no infinity or NaN; quote it if it is a string".into());
            }
        }
        self.attach(0)
    }

    fn admit_collection(&self, depth: usize) -> Result<(), Refusal> {
        if self.expects_key() {
            Err(Refusal::invalid("a key must be a string, not a list or a map"))
        } else if self.open.len() + depth > MAX_DEPTH {
            Err(Refusal::too_deep())
        } else {
            Ok(())
        }
    }

    fn begin(
        &mut self,
        next: Role,
        anchor: usize,
        style: StructureStyle,
        span: Span,
    ) -> Result<(), Refusal> {
        self.admit_collection(1)?;
        let (mark, size_before) = (self.builder.open(), self.size);
        let is_flow = matches!(style, StructureStyle::Flow)
            || self.open.last().is_some_and(|parent| parent.is_flow);
        self.open.push(Collection {
            mark,
            span,
            anchor,
            is_flow,
            next,
            size_before,
            child_depth: 0,
        });
        self.grow(1)
    }

    fn end(&mut self) -> Result<(), Refusal> {
        let Some(closed) = self.open.pop() else { return Ok(()) };
        match closed.next {
            Role::Item => self.builder.close_list(closed.mark, closed.span),
            _ => self.builder.close_map(closed.mark, closed.span),
        }
        let depth = closed.child_depth + 1;
        if closed.anchor != 0 {
            let (node, size) = (self.builder.last(), self.size - closed.size_before);
            self.anchors.insert(closed.anchor, Anchored::Collection { node, size, depth });
        }
        self.attach(depth)
    }

    /// Hands the node just built to the collection around it.
    fn attach(&mut self, depth: usize) -> Result<(), Refusal> {
        let Some(parent) = self.open.last_mut() else {
            self.has_root = true;
            return Ok(());
        };
        parent.child_depth = parent.child_depth.max(depth);
        parent.next = match parent.next {
            Role::Item => Role::Item,
            Role::Key => Role::Value,
            Role::Value => Role::Key,
            Role::Merged => {
                self.builder
                    .merge_last()
                    .map_err(|_| Refusal::invalid("`<<` merges a map or a list of maps"))?;
                Role::Key
            }
        };
        Ok(())
    }

    fn grow(&mut self, size: usize) -> Result<(), Refusal> {
        self.size += size;
        if self.size > self.max_size {
            let message = format!(
                "aliases make the document more than {MAX_EXPANSION} times, or 64 MiB, larger"
            );
            return Err(Refusal { reason: ReadErrorReason::TooLarge, message });
        }
        Ok(())
    }
}
