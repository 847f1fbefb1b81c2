//! The namespace that someone with only a RoleBinding works in. A cookie remembers it. It grants
//! nothing: each visit is held against their rights there.

use http::request::Parts;
use http::{HeaderValue, header};
use maud::{Markup, html};
use portcullis_manage::{Caller, Parameters, Result, Service};

use crate::web::Params;

const COOKIE: &str = "portcullis-namespace=";

/// With the cookie to set, if they have named a namespace of theirs.
pub(crate) async fn enter(
    service: &Service,
    caller: Caller,
    head: &Parts,
) -> Result<(Caller, Option<HeaderValue>)> {
    let lines = head.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    let remembered = cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE));
    if let Some(asked) = Params::of_query(head)?.given("namespace") {
        let caller = service.enter(caller, Some(&asked)).await?;
        let line = |own| format!("{COOKIE}{own}; Path=/; HttpOnly; SameSite=Lax");
        let cookie = caller.team().and_then(|own| line(own).try_into().ok());
        return Ok((caller, cookie));
    }
    // It may be from someone else's session.
    let entered = service.enter(caller.clone(), remembered).await?;
    match entered.team() {
        None if remembered.is_some() => Ok((service.enter(caller, None).await?, None)),
        _ => Ok((entered, None)),
    }
}

pub(crate) fn chooser(caller: &Caller) -> Markup {
    html! {
        @if caller.needs_namespace() {
            form #team .account method="get" action="/rules" {
                div {
                    input type="text" name="namespace" value=[caller.team()] required
                        placeholder="Your namespace" aria-label="Your namespace";
                }
                button.quiet.small { "Switch" }
            }
        }
    }
}
