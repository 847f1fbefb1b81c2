//! One request of someone who is signed in.

use std::sync::Arc;

use http::request::Parts;
use maud::{Markup, html};
use percent_encoding::percent_decode_str;
use portcullis_manage::{Caller, Code, Collection, Entry, Filter, Kind, Paging, Result, Service};

use crate::session::PROOF;
use crate::web::{self, Params, Url};

pub(crate) const PAGE_LENGTH: usize = 50;

pub(crate) struct Visit {
    pub(crate) service: Arc<Service>,
    pub(crate) caller: Caller,
    pub(crate) segments: Vec<String>,
    pub(crate) query: Params,
    /// Empty unless it is a POST, whose origin and proof have been checked.
    pub(crate) form: Params,
    pub(crate) is_post: bool,
    /// Where a stream of events broke off.
    pub(crate) last_event: Option<String>,
    here: Url,
    proof: String,
}

fn segments(path: &str) -> Vec<String> {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect()
}

impl Visit {
    pub(crate) fn new(
        service: Arc<Service>,
        caller: Caller,
        proof: String,
        head: &Parts,
        form: Option<Params>,
    ) -> Result<Self> {
        let last_event = web::header(&head.headers, "last-event-id");
        Ok(Self {
            service,
            caller,
            segments: segments(head.uri.path()),
            query: Params::of_query(head)?,
            is_post: form.is_some(),
            form: form.unwrap_or_default(),
            last_event: (!last_event.is_empty()).then(|| last_event.to_owned()),
            here: Url::local(web::target(head)).with("done", ""),
            proof,
        })
    }

    /// The same visitor, sending a form to another page.
    pub(crate) fn forwarded(self, here: Url, form: Params) -> Result<Self> {
        let target = here.to_string();
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let (segments, query) = (segments(path), Params::parse(query.as_bytes())?);
        Ok(Self { segments, query, form, is_post: true, here, ..self })
    }

    /// This page, with its filters.
    pub(crate) fn here(&self) -> Url {
        self.here.clone()
    }

    /// Belongs in every form that posts.
    pub(crate) fn proof(&self) -> Markup {
        html! { input type="hidden" name=(PROOF) value=(self.proof); }
    }

    /// Which of a form's buttons was pressed.
    pub(crate) fn intent(&self) -> &str {
        self.form.text("intent")
    }

    pub(crate) fn paging(&self) -> Result<Paging> {
        Paging::new(self.query.number("page", 1)?, PAGE_LENGTH)
    }

    /// Whether to offer a change. The service decides again when it is made.
    pub(crate) async fn may(&self, verb: &'static str, kind: Kind, id: &str) -> bool {
        let all = self.collection(kind).id();
        let id = if id.is_empty() { &all } else { id };
        self.service.permit(&self.caller, verb, kind, id).await.is_ok()
    }

    /// The namespace that the page is about, or nothing.
    pub(crate) fn namespace(&self) -> &str {
        self.caller.team().unwrap_or(self.query.text("namespace"))
    }

    /// The objects of a kind, in that namespace if the kind is namespaced.
    pub(crate) fn collection(&self, kind: Kind) -> Collection {
        Collection::within(kind, self.namespace())
    }

    pub(crate) async fn get(&self, kind: Kind, id: &str) -> Result<Entry> {
        self.service.get(&self.caller, &kind.into(), id).await
    }

    /// `None` if there is none, or the caller may not know.
    pub(crate) async fn find(&self, kind: Kind, id: &str) -> Result<Option<Entry>> {
        unless_hidden(self.get(kind, id).await)
    }

    /// A whole list.
    pub(crate) async fn all(
        &self,
        collection: impl Into<Collection>,
        filter: &Filter,
    ) -> Result<Vec<Entry>> {
        self.service.list_all(&self.caller, &collection.into(), filter).await
    }
}

/// For a part of a page that the rest can do without.
pub(crate) fn unless_hidden<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code, Code::NotFound | Code::Forbidden) => Ok(None),
        result => result.map(Some),
    }
}
