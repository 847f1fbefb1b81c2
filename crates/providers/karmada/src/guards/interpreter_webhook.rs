//! ResourceInterpreterWebhookConfiguration.

use std::sync::Arc;

use portcullis_admission::Rule;
use portcullis_formats::encodings::is_base64;
use portcullis_formats::url::Url;
use portcullis_schema::Scope;
use portcullis_validation::syntax::{self, Checked, must};
use portcullis_validation::{Field, unique, webhook_service};

use super::{INTERPRETER_WEBHOOK, resource, schemas, validating};
use crate::interpreter::OPERATIONS;

pub(super) fn guard() -> Rule {
    let schema = Arc::new(schemas::interpreter_webhook_configuration());
    let kind = "ResourceInterpreterWebhookConfiguration";
    let kind =
        resource("config", kind, &format!("{}s", kind.to_lowercase()), Scope::Cluster, &schema);
    let logic = validating(&schema, |configuration, _| {
        configuration.get("webhooks").unique_by("name").items().for_each(check);
    });
    Rule::guard(INTERPRETER_WEBHOOK, kind, logic.build())
}

fn check(webhook: Field<'_>) {
    webhook.get("name").required().is(domain);
    webhook.get("timeoutSeconds").between(1, 30);
    let client = webhook.get("clientConfig").exactly_one_of(&["service", "url"]);
    client.get("url").is(url);
    client.given("service").into_iter().for_each(webhook_service);
    client
        .get("caBundle")
        .is_blank_or(|text| must(is_base64(&text.replace(['\r', '\n'], "")), "be base64"));
    let versions = webhook.get("interpreterContextVersions").required();
    unique(versions.all_are(syntax::dns_label_from_letter).items());
    versions.refuse_if(!versions.lists("v1alpha1"), "must have v1alpha1");

    let operations = Vec::from_iter(OPERATIONS.iter().map(|it| it.name).chain(["*"]));
    for rule in webhook.each("rules") {
        for key in ["operations", "apiGroups", "apiVersions", "kinds"] {
            let list = rule.get(key).required();
            list.refuse_if(
                list.lists("*") && list.items().len() > 1,
                "must have nothing beside `*`",
            );
        }
        for operation in rule.each("operations") {
            operation.one_of(&operations);
        }
        for name in rule.each("apiVersions").chain(rule.each("kinds")) {
            name.refuse_if(name.is_blank(), "must not be empty");
        }
    }
}

fn domain(text: &str) -> Checked {
    let name = text.strip_suffix('.').unwrap_or(text);
    syntax::dns_subdomain(name)?;
    must(name.contains('.'), "be a domain of at least two labels, such as `tills.example.com`")?;
    must(name.split('.').all(|label| label.len() <= 63), "have labels of at most 63 characters")
}

fn url(text: &str) -> Checked {
    const FORM: &str = "be a URL of the form `https://host[/path]`";
    let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
    let url = Url::parse(address).map_err(|_| FORM)?;
    must(url.scheme.eq_ignore_ascii_case("https") && !url.host.is_empty(), FORM)?;
    let has_user =
        address.split(['/', '?']).nth(2).is_some_and(|authority| authority.contains('@'));
    must(
        !has_user && url.query.is_empty() && fragment.is_empty(),
        "have no user, query or fragment",
    )
}
