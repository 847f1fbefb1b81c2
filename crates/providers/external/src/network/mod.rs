//! The one way out: who may be called, and how much of an answer is read.

mod addresses;
mod clients;
mod url;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, header};
use http_body_util::{BodyExt, Full};
use moka::sync::Cache;
use portcullis_outbound::{Asked, Host};
use portcullis_provider::Server;
use tokio::sync::Semaphore;

pub(crate) use addresses::Reach;
pub(crate) use clients::Tls;
use clients::{Client, OutOfReach};
pub(crate) use url::Url;

use crate::provider::Flags;
use crate::registry::{Credentials, Sessions};

const MAX_REDIRECTS: usize = 5;
/// For one request and its answer.
const CALL_LIMIT: Duration = Duration::from_secs(10);
/// Where only a proxy leads out, a connection just hangs. The cause has to be told before a review's time is over.
const CONNECT_LIMIT_BEHIND_PROXY: Duration = Duration::from_secs(4);
/// A server that asks for no longer a wait is tried once more.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(2);
/// Of all the answers that are arriving, from trusted hosts and again from the others.
const MAX_ARRIVING_BYTES: usize = 64 << 20;
const MAX_CLIENTS: u64 = 64;
/// After this long, authorities and our own certificate are read again.
const CLIENT_LIFETIME: Duration = Duration::from_secs(300);

pub(crate) struct Network {
    pub(crate) flags: Flags,
    pub(crate) credentials: Credentials,
    pub(crate) sessions: LazyLock<Sessions>,
    /// Apart by reach, so that a connection is never used by a call that could not have made it.
    clients: LazyLock<Cache<(Reach, Tls), Client>>,
    arriving: [Semaphore; 2],
    /// The variable that names a proxy, if one is set.
    proxy_variable: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) method: Method,
    pub(crate) url: Url,
    /// Only `Accept` follows a redirect to another server.
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// That of the URL's server. Unless it is `Public`, plain HTTP is spoken too.
    pub(crate) reach: Reach,
    /// Whether a redirect may lead to a host that is public and not listed.
    pub(crate) may_leave_list: bool,
    pub(crate) tls: Tls,
    pub(crate) max_bytes: usize,
    pub(crate) time_limit: Duration,
}

impl Call {
    pub(crate) fn get(url: Url, reach: Reach, max_bytes: usize) -> Self {
        let (method, headers, body, tls) = Default::default();
        let (may_leave_list, time_limit) = (true, CALL_LIMIT);
        Self { method, url, headers, body, reach, may_leave_list, tls, max_bytes, time_limit }
    }
}

pub(crate) struct Reply {
    /// After any redirects.
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Its status, as the reason for a failure.
    pub(crate) fn refusal(&self) -> String {
        format!("{} answered {}", self.url.host, self.status)
    }

    /// Whether the server is overloaded or broken, which says nothing of what was asked.
    pub(crate) fn is_outage(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS || self.status.is_server_error()
    }
}

pub(crate) struct Failure {
    pub(crate) reason: String,
    /// Whether no connection was made, for another reason than a certificate.
    pub(crate) is_unconnected: bool,
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self { reason, is_unconnected: false }
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.reason
    }
}

impl Network {
    pub(crate) fn new(flags: Flags, credentials: Credentials) -> Self {
        let clients =
            || Cache::builder().max_capacity(MAX_CLIENTS).time_to_live(CLIENT_LIFETIME).build();
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        Self {
            proxy_variable: ["HTTPS_PROXY", "https_proxy"].into_iter().find(is_set),
            flags,
            credentials,
            sessions: LazyLock::new(crate::registry::sessions),
            clients: LazyLock::new(clients),
            arriving: [(); 2].map(|()| Semaphore::new(MAX_ARRIVING_BYTES)),
        }
    }

    /// See [`portcullis_provider::Fetcher::server`].
    pub(crate) fn server(&self, question: &str) -> Option<Server> {
        let Asked { host, is_named, .. } = Asked::parse(question).ok()?;
        let url = Url { is_secure: true, host, path: String::new() };
        Some(Server { is_trusted: is_named || self.lists(&url), host: url.host.to_string() })
    }

    /// Whether `--allow-host` has its server.
    pub(crate) fn lists(&self, url: &Url) -> bool {
        let is_it = |listed: &Host| {
            listed.name == url.host.name && listed.port.is_none_or(|port| port == url.port())
        };
        self.flags.allowed_hosts.iter().any(is_it)
    }

    pub(crate) fn reach_of(&self, url: &Url, is_named: bool) -> Reach {
        if is_named || self.lists(url) { Reach::Any } else { Reach::Public }
    }

    /// The same call, to where its server has sent us. Trust and credentials stay with that server.
    pub(crate) fn onward(&self, call: &Call, url: Url) -> Result<Call, String> {
        if url.is_same_server(&call.url) {
            return Ok(Call { url, ..call.clone() });
        }
        let (from, to) = (&call.url.host, &url.host);
        if call.url.is_secure && !url.is_secure {
            return Err(format!("{from} leads to {to} without TLS"));
        }
        if !call.may_leave_list && !self.lists(&url) {
            return Err(format!("{from} leads to {to}, which --allow-host does not list"));
        }
        let accepted = call.headers.get(header::ACCEPT).cloned();
        let headers = HeaderMap::from_iter(accepted.map(|value| (header::ACCEPT, value)));
        // Anyone may own a public host. It could name a listed one as its token service, and be sent the answer.
        let reach =
            if call.reach == Reach::Public { Reach::Public } else { self.reach_of(&url, false) };
        Ok(Call { reach, url, headers, ..call.clone() })
    }

    /// Only a GET follows redirects.
    pub(crate) async fn send(&self, mut call: Call) -> Result<Reply, Failure> {
        let (first, mut has_waited) = (call.url.host.clone(), false);
        for hop in 0..=MAX_REDIRECTS {
            let (host, limit) = (&call.url.host, call.time_limit);
            let reply = tokio::time::timeout(limit, self.exchange(&call)).await;
            let reply = reply.map_err(|_| format!("{host} did not answer within {limit:?}"))?;
            let reply = reply
                .map_err(|why| Failure { is_unconnected: why.is_unconnected && hop == 0, ..why })?;
            let wait = reply.header(header::RETRY_AFTER).and_then(|text| text.parse().ok());
            let wait = wait.map(Duration::from_secs).filter(|wait| *wait <= MAX_RETRY_AFTER);
            match (reply.status.as_u16(), reply.header(header::LOCATION), wait) {
                _ if call.method != Method::GET => return Ok(reply),
                (301..=303 | 307 | 308, Some(to), _) => {
                    call = self.onward(&call, call.url.join(to)?)?;
                }
                (429, _, Some(wait)) if !has_waited => {
                    has_waited = true;
                    tokio::time::sleep(wait).await;
                }
                _ => return Ok(reply),
            }
        }
        Err(format!("{first} redirects more than {MAX_REDIRECTS} times").into())
    }

    async fn exchange(&self, call: &Call) -> Result<Reply, Failure> {
        let Call { url, reach, max_bytes, .. } = call;
        let host = &url.host;
        if url.address().is_some_and(|address| !reach.takes(address)) {
            return Err(self.out_of_reach(call));
        }
        if *reach == Reach::Public && !url.is_secure {
            return Err(
                format!("{host} is not listed by --allow-host, so it must speak HTTPS").into()
            );
        }
        let ca_file = self.flags.registry_ca_file.as_deref();
        let connect_limit = self.proxy_variable.map(|_| CONNECT_LIMIT_BEHIND_PROXY);
        let build = || clients::build(*reach, &call.tls, ca_file, connect_limit);
        let client = self.clients.try_get_with((*reach, call.tls.clone()), build);
        let client = client.map_err(|why| why.to_string())?;

        let mut request = http::Request::new(Full::new(call.body.clone()));
        (*request.method_mut(), *request.uri_mut()) = (call.method.clone(), url.to_uri()?);
        *request.headers_mut() = call.headers.clone();
        let agent = header::HeaderValue::from_static("portcullis");
        request.headers_mut().entry(header::USER_AGENT).or_insert(agent);
        let response = client.request(request).await.map_err(|error| {
            let cause = last_cause(&error);
            if cause.is::<OutOfReach>() {
                return self.out_of_reach(call);
            }
            let is_certificate =
                matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)));
            let is_unconnected = error.is_connect() && !is_certificate;
            let mut reason = format!("cannot reach {host}: {cause}");
            if let Some(variable) = self.proxy_variable.filter(|_| is_unconnected) {
                reason += &format!("; {variable} is set, but Portcullis connects without a proxy");
            }
            Failure { reason, is_unconnected }
        })?;

        let (head, mut incoming) = response.into_parts();
        let arriving = &self.arriving[usize::from(*reach == Reach::Public)];
        let (mut body, mut shares) = (Vec::new(), arriving.try_acquire_many(0).ok());
        while let Some(frame) = incoming.frame().await {
            let broken = |error| format!("the answer of {host} broke off: {}", last_cause(&error));
            let Ok(data) = frame.map_err(broken)?.into_data() else { continue };
            if body.len() + data.len() > *max_bytes {
                return Err(format!("the answer of {host} is over {max_bytes} bytes").into());
            }
            let share = arriving.try_acquire_many(u32::try_from(data.len()).unwrap_or(u32::MAX));
            let share = share.map_err(|_| "too many answers are arriving at once".to_owned())?;
            shares.iter_mut().zip([share]).for_each(|(all, share)| all.merge(share));
            body.extend_from_slice(&data);
        }
        Ok(Reply {
            url: url.clone(),
            status: head.status,
            headers: head.headers,
            body: body.into(),
        })
    }

    fn out_of_reach(&self, Call { url, reach, .. }: &Call) -> Failure {
        let host = &url.host;
        let reason = match reach {
            Reach::Private => format!("{host} is public, so it must speak HTTPS"),
            _ if self.lists(url) => {
                format!("{host} is not a public host, so only a named or listed one may lead there")
            }
            _ => format!("{host} is not a public host; if it is yours, add --allow-host {host}"),
        };
        Failure { reason, is_unconnected: true }
    }
}

/// An I/O error does not give what it wraps as its source.
fn last_cause<'e>(mut error: &'e (dyn Error + 'static)) -> &'e (dyn Error + 'static) {
    loop {
        let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| error.get_ref());
        match wrapped.map(|inner| inner as &(dyn Error + 'static)).or_else(|| error.source()) {
            Some(cause) => error = cause,
            None => return error,
        }
    }
}
