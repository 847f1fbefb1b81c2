//! Providers of external data, and the Rego function that asks them.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use portcullis_admission::{Abort, Context, Findings, Needs};
use portcullis_outbound::{Host, ProviderCall};
use portcullis_rego::{HostFunction, Val};
use portcullis_value::{Document, Field, Value, quote};
use serde_json::json;

pub(crate) const EXTERNAL_DATA: &str = "external_data";
pub(crate) static FUNCTIONS: [HostFunction; 1] = [HostFunction::new(EXTERNAL_DATA, 1)];
const DEFAULT_TIMEOUT_SECONDS: u64 = 5;
/// With different arguments, in one evaluation.
const MAX_CALLS: usize = 256;

pub(crate) struct Provider {
    host: Host,
    /// Without keys.
    call: ProviderCall,
}

impl Provider {
    pub(crate) fn read(object: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let [url, timeout, bundle] =
            ["url", "timeout", "caBundle"].map(|key| object.at(&["spec", key]));
        let host = match url.text().starts_with("https://") {
            true => Host::of_url(url.text()),
            false => Err("must begin with https://".into()),
        };
        let host = host.inspect_err(|problem| findings.refuse(&url, problem));
        let seconds = u64::try_from(timeout.as_int().unwrap_or_default());
        let seconds = seconds.inspect_err(|_| findings.refuse(&timeout, "may not be negative"));
        let pem = BASE64_STANDARD.decode(bundle.text().replace(['\n', '\r'], "")).ok();
        let pem = pem.and_then(|bytes| String::from_utf8(bytes).ok());
        let pem = pem.filter(|pem| portcullis_pki::expiry(pem).is_ok());
        if pem.is_none() {
            findings.refuse(&bundle, "must be the provider's authority, as PEM in Base64");
        }
        let call = ProviderCall {
            name: object.at(&["metadata", "name"]).text().to_owned(),
            url: url.text().to_owned(),
            ca_bundle: pem?,
            timeout_seconds: Some(seconds.ok()?)
                .filter(|it| *it > 0)
                .unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            keys: Vec::new(),
            is_for_mutator: false,
        };
        Some(Self { host: host.ok()?, call })
    }
}

#[derive(Default)]
pub(crate) struct Providers(pub(crate) Vec<Provider>);

impl Providers {
    /// Any rule may come to ask any provider: the name can be a parameter, and expansions run the mutators.
    pub(crate) fn needs(&self) -> Needs {
        let hosts = self.0.iter().map(|provider| provider.host.to_string()).collect();
        Needs { hosts, ..Needs::NOTHING }
    }

    /// See [`ProviderCall::ask`]. It is [`Abort::Failed`] if there is no such provider.
    pub(crate) fn ask(
        &self,
        context: &Context<'_>,
        name: &str,
        keys: Vec<String>,
        is_for_mutator: bool,
    ) -> Result<Arc<Document>, Abort> {
        let Some(provider) = self.0.iter().find(|provider| provider.call.name == name) else {
            return Err(Abort::Failed(format!("no Provider named {} is in force", quote(name))));
        };
        let answer = ProviderCall { keys, is_for_mutator, ..provider.call.clone() }.ask(context)?;
        context.budget.allocate(answer.size())?;
        Ok(answer)
    }
}

/// The items of an answer, by key.
pub(crate) fn items_of(answer: Value<'_>) -> BTreeMap<&str, Value<'_>> {
    answer.get("items").items().map(|item| (item.get("key").text(), item)).collect()
}

/// The provider's name and the keys.
type Arguments = (String, Vec<String>);

/// The calls of one evaluation. It holds their results, which the program borrows.
pub(crate) struct Calls<'c> {
    providers: &'c Providers,
    context: &'c Context<'c>,
    results: OnceCell<Vec<OnceCell<(Arguments, Document)>>>,
    pub(crate) abort: Cell<Option<Abort>>,
}

impl<'c> Calls<'c> {
    pub(crate) fn new(providers: &'c Providers, context: &'c Context<'c>) -> Self {
        Self { providers, context, results: OnceCell::new(), abort: Cell::default() }
    }

    fn result(&self, arguments: Arguments) -> Result<&Document, Abort> {
        for slot in self.results.get_or_init(|| vec![OnceCell::new(); MAX_CALLS]) {
            self.context.budget.charge(1 + arguments.1.len())?;
            match slot.get() {
                Some((earlier, result)) if *earlier == arguments => return Ok(result),
                Some(_) => {}
                None => {
                    let result = self.fetch(&arguments)?;
                    return Ok(&slot.get_or_init(|| (arguments, result)).1);
                }
            }
        }
        Err(Abort::Failed(format!("it calls {EXTERNAL_DATA} more than {MAX_CALLS} times")))
    }

    fn fetch(&self, (name, keys): &Arguments) -> Result<Document, Abort> {
        let answer = match keys.is_empty() {
            true => Arc::default(),
            false => self.providers.ask(self.context, name, keys.clone(), false)?,
        };
        let (answer, mut responses, mut errors) = (answer.root(), Vec::new(), Vec::new());
        for item in answer.get("items").items() {
            match (item.get("key").text(), item.get("error").text()) {
                (key, "") => responses.push(json!([key, item.get("value")])),
                (key, error) => errors.push(json!([key, error])),
            }
        }
        let status = answer.get("status").as_int().unwrap_or_default();
        let failure = answer.get("systemError").text();
        Ok(json!({"responses": responses, "errors": errors, "status_code": status, "system_error": failure}).into())
    }
}

impl<'a> portcullis_rego::Host<'a> for &'a Calls<'_> {
    fn call(
        &self,
        _: &str,
        arguments: &[Val<'a>],
    ) -> Result<Option<Val<'a>>, portcullis_rego::Abort> {
        let calls: &'a Calls<'_> = self;
        let Some(request) = arguments.first() else { return Ok(None) };
        let request = request.to_json(calls.context.budget)?;
        let name = serde_json::from_value::<Option<String>>(request["provider"].clone());
        let keys = serde_json::from_value::<Option<Vec<Option<String>>>>(request["keys"].clone());
        // As for any built-in, arguments of the wrong type make the call undefined.
        let (true, Ok(name), Ok(keys)) = (request.is_object(), name, keys) else { return Ok(None) };
        let keys = keys.into_iter().flatten().map(Option::unwrap_or_default).collect();
        match calls.result((name.unwrap_or_default(), keys)) {
            Ok(result) => Ok(Some(result.root().into())),
            Err(abort) => {
                calls.abort.set(Some(abort));
                Err(portcullis_rego::Abort::Host)
            }
        }
    }
}
