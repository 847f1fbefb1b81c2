//! The pages. Each asks the service in the visitor's name, and renders what it may.

pub(crate) mod bulk_exceptions;
pub(crate) mod catalogue;
pub(crate) mod changes;
mod editing;
pub(crate) mod exception;
pub(crate) mod findings;
pub(crate) mod history;
mod impact;
pub(crate) mod lists;
pub(crate) mod overview;
pub(crate) mod playground;
pub(crate) mod policy;
pub(crate) mod rejections;
pub(crate) mod report;
pub(crate) mod request;
pub(crate) mod rule;
mod rule_form;
mod sign_in;
mod verdict;
pub(crate) mod yaml;

use maud::html;
use portcullis_manage::{Code, Error};

use crate::view::words::sentence;
use crate::view::{Icon, Page, parts};

/// The page for what could not be done.
pub(crate) fn failure(error: &Error) -> Page {
    let (icon, title) = match error.code {
        Code::NotFound => (Icon::Search, "Not found"),
        Code::Forbidden | Code::ReadOnly => (Icon::Lock, "Not allowed"),
        Code::Unavailable | Code::TooManyRequests => (Icon::Clock, "Not available just now"),
        Code::NotYetInForce => (Icon::Clock, "Stored, but not yet in force"),
        _ => (Icon::Alert, "That did not work"),
    };
    if error.code.status() >= 500 {
        tracing::warn!(error = error.message, "a page of the console failed");
    }
    let advice = html! {
        span #problem { (sentence(&error.message)) } br; a href="/" { "Go to the overview" }
    };
    let content = html! { h1.unseen { (title) } (parts::empty(icon, title, advice)) };
    Page::apart(title, content).failing(Some(error))
}
