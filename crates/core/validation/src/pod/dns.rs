//! A Pod's own name, and how it resolves others.

use portcullis_schema::names::is_dns_subdomain;

use crate::field::Field;
use crate::syntax::{self, Checked};

pub(super) fn validate(spec: Field<'_>) {
    // A StatefulSet overwrites these.
    if spec.write().gvk.kind != "StatefulSet" {
        spec.get("hostname").is(syntax::dns_label);
        spec.get("subdomain").is(syntax::dns_label);
    }
    for alias in spec.each("hostAliases") {
        alias.get("ip").required().is(syntax::ip);
        alias.get("hostnames").all_are(syntax::dns_subdomain);
    }
    let policy = spec.get("dnsPolicy");
    policy.one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let config = spec.get("dnsConfig");
    let servers = config.get("nameservers").at_most_items(3).all_are(syntax::ip);
    servers.required_if(policy.text() == "None", "with `dnsPolicy: None`");
    let searches = config.get("searches").at_most_items(32);
    searches.all_are(if spec.since(33) { relaxed_search } else { search });
    let length: usize = searches.items().map(|search| search.text().len() + 1).sum();
    searches
        .refuse_if(length > 2049, "must have at most 2048 characters, with a space between items");
    for option in config.each("options") {
        option.get("name").required();
    }
}

fn search(text: &str) -> Checked {
    syntax::dns_subdomain(text.strip_suffix('.').unwrap_or(text))
}

/// A label may have `_` inside, and one in front.
fn relaxed_search(text: &str) -> Checked {
    let is_label =
        |label: &str| is_dns_subdomain(&label.strip_prefix('_').unwrap_or(label).replace('_', "-"));
    let name = text.strip_suffix('.').unwrap_or(text);
    if text == "." || (name.len() <= 253 && name.split('.').all(is_label)) {
        Ok(())
    } else {
        search(text)
    }
}
