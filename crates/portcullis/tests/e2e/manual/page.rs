//! Reads one page of Markdown: its examples with their markers, and what it refers to.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A piece of a page, with the line on which it begins.
#[derive(Clone)]
pub(super) struct Located {
    pub(super) line: usize,
    pub(super) text: String,
}

/// What a comment says about the block that follows it.
pub(super) enum Marker {
    NotRun,
    /// Each command is repeated until it gives what is shown.
    Eventually,
    PrintedBy(String),
    /// The block is an excerpt of this file of the repository.
    From(String),
}

pub(super) enum Step {
    Block {
        language: String,
        marker: Option<Marker>,
        body: Located,
    },
    /// A command that the reader does not see.
    Given(Located),
    /// The steps after this one need an API server.
    Cluster,
    Unreadable(Located),
}

#[derive(Default)]
pub(super) struct Page {
    /// Its path in the repository.
    pub(super) name: String,
    pub(super) steps: Vec<Step>,
    pub(super) headings: Vec<String>,
    pub(super) links: Vec<Located>,
    pub(super) code_spans: Vec<Located>,
}

impl Page {
    pub(super) fn parse(name: &str, source: &str) -> Self {
        let mut page = Self { name: name.to_owned(), ..Self::default() };
        let mut waiting: Option<(usize, Marker)> = None;
        let mut text = String::new();
        for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
            let line = source[..range.start].matches('\n').count() + 1;
            let here = |text: &str| Located { line, text: text.to_owned() };
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = match kind {
                        CodeBlockKind::Fenced(language) => language.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    let marker = waiting.take().map(|(_, marker)| marker);
                    let body = Located { line: line + 1, text: String::new() };
                    page.steps.push(Step::Block { language, marker, body });
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => {
                    if let Some(Step::Block { body, .. }) = page.steps.last_mut() {
                        body.text.clone_from(&text);
                    }
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(here(&dest_url));
                }
                Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::HtmlBlock) => {
                    page.refuse_unused(waiting.take());
                    text.clear();
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::HtmlBlock) => {
                    waiting = page.read_comment(&here(text.trim())).map(|marker| (line, marker));
                }
                Event::Code(code) => {
                    page.code_spans.push(here(&code));
                    text += &code;
                }
                Event::Text(more) | Event::Html(more) => text += &more,
                _ => {}
            }
        }
        page.refuse_unused(waiting);
        page
    }

    /// Takes a comment as a step of its own, or returns it as the marker of the next block.
    fn read_comment(&mut self, html: &Located) -> Option<Marker> {
        let comment = html.text.strip_prefix("<!--")?.strip_suffix("-->")?.trim();
        let (word, argument) = comment.split_once(':').unwrap_or((comment, ""));
        let argument = argument.trim().to_owned();
        let step = match (word, argument.is_empty()) {
            ("not run", false) => return Some(Marker::NotRun),
            ("eventually", true) => return Some(Marker::Eventually),
            ("printed by", false) => return Some(Marker::PrintedBy(argument)),
            ("from", false) => return Some(Marker::From(argument)),
            ("given", false) => Step::Given(html.with(argument)),
            ("cluster", true) => Step::Cluster,
            _ => Step::Unreadable(html.with(format!("{comment:?} is not a marker"))),
        };
        self.steps.push(step);
        None
    }

    fn refuse_unused(&mut self, marker: Option<(usize, Marker)>) {
        let fault = |(line, _)| Located { line, text: "no block follows this marker".into() };
        self.steps.extend(marker.map(fault).map(Step::Unreadable));
    }

    /// A fault, as an editor can jump to it.
    pub(super) fn at(&self, fault: &Located) -> String {
        format!("{}:{}: {}", self.name, fault.line, fault.text)
    }
}

impl Located {
    /// Other text at the same place.
    pub(super) fn with(&self, text: impl Into<String>) -> Self {
        Self { line: self.line, text: text.into() }
    }
}
