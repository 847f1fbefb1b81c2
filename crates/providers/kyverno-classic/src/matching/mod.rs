//! `match` and `exclude`.

mod block;
mod selector;
mod targets;

use portcullis_admission::{Abort, Context, Mismatch, Request};
use portcullis_value::{Budget, Exhausted, Field};

use crate::environment::Environment;
use crate::reader::Reader;
use block::Block;
pub(crate) use selector::Selector;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Match,
    Exclude,
    /// The `match` of a PolicyException.
    Exception,
}

/// A request, with the kind that its subresource belongs to.
struct Subject<'s> {
    request: &'s Request<'s>,
    environment: &'s Environment,
    group: &'s str,
    version: &'s str,
    kind: &'s str,
}

impl<'s> Subject<'s> {
    fn of(request: &'s Request<'s>, environment: &'s Environment) -> Self {
        let Request { group, version, kind, .. } = *request;
        let subject = Self { request, environment, group, version, kind };
        if request.subresource.is_empty() {
            return subject;
        }
        Self {
            group: request.resource_group,
            version: request.attributes.at(&["resource", "version"]).as_str().unwrap_or(version),
            kind: environment.kind_of(request.resource_group, request.resource).unwrap_or(kind),
            ..subject
        }
    }
}

/// Blocks, of which any or all must hold. Without any, it holds for nothing.
#[derive(Debug)]
pub(crate) struct Criteria {
    part: Part,
    is_for_all: bool,
    blocks: Box<[Block]>,
}

fn refuse_variables(field: &Field<'_>, reader: &mut Reader<'_>) {
    if field.text().split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")) {
        reader.findings.refuse(field, "variables cannot be used in match or exclude");
    }
    let below = field.items().chain(field.entries().map(|(_, value)| value));
    below.for_each(|below| refuse_variables(&below, reader));
}

impl Criteria {
    pub(crate) fn read(part: Part, field: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        refuse_variables(field, reader);
        let (any, all) = (field.get("any"), field.get("all"));
        let is_for_all = !any.has_items() && all.has_items();
        let mut written = Vec::from_iter(any.items().chain(all.items()));
        if any.has_items() && all.has_items() {
            reader.findings.refuse(field, "cannot have both any and all");
        } else if written.is_empty() {
            written.push(field.clone());
        } else if let Some(bare) = Block::read(field, &mut Reader::new(reader.findings)) {
            match bare.has_users() && bare.kinds.is_empty() {
                true => reader
                    .findings
                    .advise(field, "beside any or all, its other fields are not used"),
                false => reader
                    .findings
                    .refuse(&field.get("resources"), "cannot be used beside any or all"),
            }
        }
        let mut blocks = Vec::new();
        for block in &written {
            let kinds = block.at(&["resources", "kinds"]);
            if part == Part::Match && !kinds.has_items() {
                reader.findings.refuse(&kinds, "must have at least one kind");
            }
            blocks.extend(Block::read(block, reader));
        }
        if is_for_all && blocks.len() < written.len() {
            blocks.clear();
        }
        Self { part, is_for_all, blocks: blocks.into() }
    }

    pub(crate) fn has_users(&self) -> bool {
        self.blocks.iter().any(Block::has_users)
    }

    pub(crate) fn needs_facts(&self) -> bool {
        self.blocks.iter().any(Block::needs_facts)
    }

    /// Of several reasons, that of the block which got furthest.
    fn combine<E>(
        &self,
        mut test: impl FnMut(&Block) -> Result<Option<Mismatch>, E>,
    ) -> Result<Option<Mismatch>, E> {
        let mut furthest = self.blocks.is_empty().then_some(Mismatch::Kind);
        for block in &self.blocks {
            match test(block)? {
                mismatch if mismatch.is_some() == self.is_for_all => return Ok(mismatch),
                mismatch => furthest = furthest.max(mismatch),
            }
        }
        Ok(furthest)
    }

    /// Why it does not hold, as far as the request shows.
    pub(crate) fn excludes(
        &self,
        request: &Request<'_>,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let subject = Subject::of(request, environment);
        self.combine(|block| block.excludes(self.part, &subject, budget))
    }

    /// Why it does not hold.
    pub(crate) fn examine(
        &self,
        context: &Context<'_>,
        environment: &Environment,
    ) -> Result<Option<Mismatch>, Abort> {
        let subject = Subject::of(&context.request, environment);
        self.combine(|block| match block.excludes(self.part, &subject, context.budget)? {
            None => block.examine(self.part, context, environment),
            mismatch => Ok(mismatch),
        })
    }
}
