//! Which page a path is. A GET changes nothing.

use portcullis_manage::{Code, Kind, Result};

use crate::pages::{
    bulk_exceptions, catalogue, changes, exception, findings, history, lists, overview, playground,
    policy, rejections, report, request, rule, yaml,
};
use crate::visit::Visit;
use crate::web::{Reply, Url};

fn kind_at(segment: &str) -> Option<Kind> {
    let kind = Kind::ALL.into_iter().find(|kind| kind.plural() == segment);
    kind.or((segment == "catalogue").then_some(Kind::PolicyTemplate))
}

pub(crate) async fn follow(visit: &Visit) -> Result<Reply> {
    let segments: Vec<_> = visit.segments.iter().map(String::as_str).collect();
    let is_get = !visit.is_post;
    match segments[..] {
        // The overview counts the requests of all namespaces.
        [] if is_get && visit.caller.team().is_some() => Ok(Url::new("/rejections").into()),
        [] if is_get => overview::show(visit).await,
        ["catalogue"] if is_get => catalogue::show(visit).await,
        ["catalogue", template] => rule::from_template(visit, template).await,
        ["rejections"] if is_get => rejections::list(visit).await,
        ["rejections", id] if is_get => rejections::show(visit, id).await,
        ["rejections", id, "request"] => request::from_rejection(visit, id).await,
        ["findings", "exceptions"] => bulk_exceptions::show(visit).await,
        ["events"] if is_get => rejections::events(visit).await,
        ["findings"] if is_get => findings::show(visit).await,
        ["report"] if is_get => report::show(visit).await,
        [name @ ("report.html" | "report.csv")] if is_get => report::download(visit, name).await,
        ["standards"] => report::standards(visit).await,
        ["deleted"] if is_get => history::deleted(visit).await,
        ["playground"] => playground::show(visit).await,
        ["new", "rules"] => rule::for_policy(visit).await,
        ["new", "exceptions"] => exception::blank(visit).await,
        ["new", plural] | ["new", plural, "yaml"] => {
            yaml::blank(visit, kind_at(plural).ok_or_else(nowhere)?).await
        }
        [plural, ref rest @ ..] => within(visit, kind_at(plural).ok_or_else(nowhere)?, rest).await,
        [] => Err(nowhere()),
    }
}

async fn within(visit: &Visit, kind: Kind, segments: &[&str]) -> Result<Reply> {
    let is_post = visit.is_post;
    let (id, joined);
    let segments = match segments {
        [namespace, name, rest @ ..] if kind.is_namespaced() => {
            id = format!("{namespace}/{name}");
            joined = [&[id.as_str()], rest].concat();
            &joined
        }
        _ => segments,
    };
    match (kind, segments) {
        (_, []) if !is_post && kind != Kind::PolicyTemplate => lists::show(visit, kind).await,
        (Kind::NamespaceRule, [id]) => yaml::show(visit, kind, id).await,
        (Kind::ExceptionRequest, [id]) => request::show(visit, id).await,
        (Kind::Rule, [id]) => rule::show(visit, id).await,
        (Kind::Policy, [id]) => policy::show(visit, id).await,
        (Kind::Exception, [id]) => exception::show(visit, id).await,
        (_, [id, "yaml"]) => yaml::show(visit, kind, id).await,
        (_, [id, "export"]) if !is_post => yaml::export(visit, kind, id).await,
        (_, [id, "history"]) => history::show(visit, kind, id).await,
        (_, [id, "delete"]) => changes::delete(visit, kind, id).await,
        (_, [id, "enabled"]) if is_post => changes::switch(visit, kind, id).await,
        (Kind::Rule | Kind::NamespaceRule, [id, "action"]) if is_post => {
            changes::set_action(visit, kind, id).await
        }
        _ => Err(nowhere()),
    }
}

fn nowhere() -> portcullis_manage::Error {
    Code::NotFound.because("there is no page at this address")
}
