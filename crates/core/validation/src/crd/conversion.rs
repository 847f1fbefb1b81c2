//! How a CRD's versions are converted.

use crate::field::{Field, unique};
use crate::service;
use crate::syntax::{self, Checked, must};

pub(super) fn validate(conversion: Field<'_>) {
    let strategy = conversion.get("strategy").required().one_of(&["None", "Webhook"]);
    let webhook = conversion.get("webhook");
    webhook.only_and_always(strategy.text() == "Webhook", "with the strategy Webhook");
    if webhook.is_null() {
        return;
    }
    let versions =
        webhook.get("conversionReviewVersions").required().all_are(syntax::dns_label_from_letter);
    unique(versions.items());
    versions
        .refuse_if(!versions.lists("v1") && !versions.lists("v1beta1"), "must have v1 or v1beta1");
    let client = webhook.get("clientConfig").exactly_one_of(&["service", "url"]);
    client.get("url").is(|text| {
        let is_secure = text.get(..8).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https://"));
        must(is_secure, "begin with `https://`")
    });
    client.given("service").into_iter().for_each(webhook_service);
}

/// The `service` of a webhook's `clientConfig`.
pub fn webhook_service(service: Field<'_>) {
    service.get("name").required();
    service.get("namespace").required();
    service::port(service.get("port"));
    service.get("path").is_blank_or(path);
}

fn path(text: &str) -> Checked {
    syntax::absolute_path(text)?;
    let inner = &text[1..];
    let mut segments = inner.strip_suffix('/').unwrap_or(inner).split('/');
    let is_plain =
        inner.is_empty() || segments.all(|segment| syntax::dns_subdomain(segment).is_ok());
    must(is_plain, "have segments of a-z, 0-9, `-` and `.`")
}
