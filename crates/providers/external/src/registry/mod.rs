//! Reading from a registry, by the OCI distribution protocol. Nothing is taken on the registry's word:
//! a digest is always our own hash of the bytes.

mod credentials;
mod login;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use moka::sync::Cache;
use portcullis_outbound::{Asked, Host};
use portcullis_value::quote;
use ring::digest::{Algorithm, SHA256, SHA512};
use serde::Deserialize;

pub(crate) use credentials::Credentials;

use crate::network::{Call, Network, Reach, Reply, Url};

const DOCKER_HUB: &str = "registry-1.docker.io";
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const MAX_MANIFEST_BYTES: usize = 4 << 20;
/// A refusal is read whole too, however small the blob.
const MAX_REFUSAL_BYTES: usize = 64 << 10;
const MAX_REFERRERS: usize = 200;
const MAX_PAGES: usize = 20;
const MAX_SESSIONS: u64 = 256;
const SESSION_LIFETIME: Duration = Duration::from_secs(300);

/// How a repository was last reached.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Session {
    lacks_tls: bool,
    authorization: Option<HeaderValue>,
}

/// By host, repository and reach, and by whether it was anonymous.
pub(crate) type Sessions = Cache<(Host, String, Reach, bool), Session>;

pub(crate) fn sessions() -> Sessions {
    Cache::builder().max_capacity(MAX_SESSIONS).time_to_live(SESSION_LIFETIME).build()
}

pub(crate) struct Repository<'n> {
    network: &'n Network,
    host: Host,
    name: String,
    reach: Reach,
    may_lack_tls: bool,
    is_anonymous: bool,
}

#[derive(Debug)]
pub(crate) struct Manifest {
    pub(crate) digest: String,
    pub(crate) bytes: Bytes,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Descriptor {
    pub(crate) digest: String,
    pub(crate) artifact_type: Option<String>,
}

fn served_by(host: &str) -> &str {
    if matches!(host, "docker.io" | "index.docker.io") { DOCKER_HUB } else { host }
}

impl Network {
    /// A repository, such as `team/app`, on the host of a question.
    pub(crate) fn repository(
        &self,
        asked: &Asked<'_>,
        name: &str,
    ) -> Result<Repository<'_>, String> {
        if name.len() > 255 || !name.split('/').all(is_segment) {
            return Err(format!("{} is not the name of a repository", quote(name)));
        }
        let url = Url { is_secure: true, host: asked.host.clone(), path: String::new() };
        // Port 80 of a host whose 443 is down may be another server, with a 404 for everything.
        let plain = Host { port: Some(80), ..url.host.clone() };
        let is_listed_for_http =
            url.host.port.is_none() && self.flags.allowed_hosts.contains(&plain);
        let has_port = url.host.port.is_some_and(|port| port != 443);
        let reach = self.reach_of(&url, asked.is_named || is_listed_for_http);
        let may_lack_tls = reach == Reach::Any && (has_port || is_listed_for_http);
        let host = Host { name: served_by(&url.host.name).into(), ..url.host };
        let is_official = host.name == DOCKER_HUB && !name.contains('/');
        let name = if is_official { format!("library/{name}") } else { name.to_owned() };
        Ok(Repository { network: self, host, name, reach, may_lack_tls, is_anonymous: false })
    }
}

/// It cannot lead out of its place in a path.
fn is_segment(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.starts_with(is_word) && text.chars().all(|c| is_word(c) || c == '.' || c == '-')
}

fn algorithm_of(digest: &str) -> Result<(&str, &'static Algorithm), String> {
    let is_hex = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    match digest.split_once(':').filter(|(_, hex)| is_hex(hex)).map(|(name, hex)| (name, hex.len()))
    {
        Some((name @ "sha256", 64)) => Ok((name, &SHA256)),
        Some((name @ "sha512", 128)) => Ok((name, &SHA512)),
        _ => Err(format!("{} is not a digest of SHA-256 or SHA-512", quote(digest))),
    }
}

fn hash((name, algorithm): (&str, &'static Algorithm), bytes: &[u8]) -> String {
    let hash = ring::digest::digest(algorithm, bytes);
    let hex: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{name}:{hex}")
}

impl Repository<'_> {
    /// With that, it uses no credential, and no token that was got with one.
    pub(crate) fn anonymous_if(self, is_anonymous: bool) -> Self {
        Self { is_anonymous, ..self }
    }

    fn refusal(&self, reply: &Reply) -> String {
        let advice = match reply.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.is_anonymous => {
                "; this is read without a login for a team's rule, and beside a draft that you may not store"
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "; check the name, and --pull-secret or `docker login`"
            }
            _ => "",
        };
        reply.refusal() + advice
    }

    /// The manifest of a tag or a digest, or `None` if the registry says that there is none.
    pub(crate) async fn manifest(&self, reference: &str) -> Result<Option<Manifest>, String> {
        let is_tag = is_segment(reference);
        let algorithm = if is_tag { ("sha256", &SHA256) } else { algorithm_of(reference)? };
        let reply = self.get(&format!("manifests/{reference}"), MAX_MANIFEST_BYTES).await?;
        let Some(reply) = reply else { return Ok(None) };
        let digest = hash(algorithm, &reply.body);
        if !is_tag && digest != reference {
            return Err(format!(
                "the manifest that {} sent does not match its digest {reference}",
                self.host
            ));
        }
        Ok(Some(Manifest { digest, bytes: reply.body }))
    }

    pub(crate) async fn blob(&self, digest: &str, max_bytes: usize) -> Result<Bytes, String> {
        let (host, algorithm) = (&self.host, algorithm_of(digest)?);
        let reply = self.get(&format!("blobs/{digest}"), max_bytes.max(MAX_REFUSAL_BYTES)).await?;
        let blob = reply.ok_or_else(|| format!("{host} lacks the blob {digest}"))?.body;
        if hash(algorithm, &blob) != digest {
            return Err(format!("the blob that {host} sent does not match its digest {digest}"));
        }
        if blob.len() > max_bytes {
            return Err(format!("the blob {digest} is over {max_bytes} bytes"));
        }
        Ok(blob)
    }

    /// The manifests that the registry says are about a digest. Nothing vouches for the list.
    pub(crate) async fn referrers(&self, digest: &str) -> Result<Vec<Descriptor>, String> {
        algorithm_of(digest)?;
        let (host, mut all) = (&self.host, Vec::new());
        let Some(mut page) = self.get(&format!("referrers/{digest}"), MAX_MANIFEST_BYTES).await?
        else {
            let tag =
                digest.replace(':', "-").chars().take("sha256-".len() + 64).collect::<String>();
            let index = self.manifest(&tag).await?;
            return index.map_or(Ok(()), |index| self.add(&index.bytes, &mut all)).map(|()| all);
        };
        for _ in 0..MAX_PAGES {
            self.add(&page.body, &mut all)?;
            let Some(link) = next_link(&page) else { return Ok(all) };
            let next = self.request("", Some(page.url.join(link)?), MAX_MANIFEST_BYTES).await?;
            page = next.ok_or_else(|| format!("{host} lacks a page of its referrers"))?;
        }
        Err(format!("{host} has more than {MAX_PAGES} pages of referrers"))
    }

    fn add(&self, index: &[u8], all: &mut Vec<Descriptor>) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Index {
            manifests: Option<Vec<Descriptor>>,
        }
        let index: Index = serde_json::from_slice(index)
            .map_err(|_| format!("the referrers that {} sent are not an index", self.host))?;
        all.extend(index.manifests.unwrap_or_default());
        if all.len() > MAX_REFERRERS {
            return Err(format!("it has more than {MAX_REFERRERS} referrers"));
        }
        Ok(())
    }

    async fn get(&self, path: &str, max_bytes: usize) -> Result<Option<Reply>, String> {
        self.request(path, None, max_bytes).await
    }

    /// Gets a path of the repository, or else a link that the registry gave. `None` stands for a 404.
    async fn request(
        &self,
        path: &str,
        link: Option<Url>,
        max_bytes: usize,
    ) -> Result<Option<Reply>, String> {
        let key = (self.host.clone(), self.name.clone(), self.reach, self.is_anonymous);
        let known = self.network.sessions.get(&key).unwrap_or_default();
        let mut session = known.clone();
        let (mut has_logged_in, mut with_tls) = (false, None);
        loop {
            let own = self.call(path, &session, max_bytes);
            let call = match &link {
                None => own.clone(),
                Some(link) => self.network.onward(&own, link.clone())?,
            };
            let reply = match self.network.send(call).await {
                Ok(reply) => reply,
                Err(failure) => {
                    let is_first = link.is_none() && !session.lacks_tls && self.may_lack_tls;
                    if !(failure.is_unconnected && is_first) {
                        self.network.sessions.invalidate(&key);
                        // If nothing answers without TLS either, the first failure says more.
                        return Err(with_tls
                            .filter(|_| failure.is_unconnected)
                            .unwrap_or(failure.reason));
                    }
                    session = Session { lacks_tls: true, authorization: None };
                    with_tls = Some(failure.reason);
                    continue;
                }
            };
            with_tls = None;
            // A server that the registry has sent us to gets no answer to its challenge.
            let is_challenge =
                reply.status == StatusCode::UNAUTHORIZED && reply.url.is_same_server(&own.url);
            if is_challenge && !has_logged_in {
                (session.authorization, has_logged_in) = (self.log_in(&own, &reply).await?, true);
                if session.authorization.is_some() {
                    continue;
                }
            }
            // Some registries say in these ways that they have no such API.
            let is_unknown =
                path.starts_with("referrers/") && matches!(reply.status.as_u16(), 400 | 405 | 406);
            if !is_unknown && !matches!(reply.status, StatusCode::OK | StatusCode::NOT_FOUND) {
                self.network.sessions.invalidate(&key);
                return Err(self.refusal(&reply));
            }
            if session != known {
                self.network.sessions.insert(key, session);
            }
            return Ok((reply.status == StatusCode::OK).then_some(reply));
        }
    }

    fn call(&self, path: &str, session: &Session, max_bytes: usize) -> Call {
        let accepted = if path.starts_with("blobs/") { "*/*" } else { MANIFEST_TYPES };
        let path = format!("/v2/{}/{path}", self.name);
        let url = Url { is_secure: !session.lacks_tls, host: self.host.clone(), path };
        let reach = if session.lacks_tls { Reach::Private } else { self.reach };
        let mut call = Call::get(url, reach, max_bytes);
        call.headers.insert(header::ACCEPT, HeaderValue::from_static(accepted));
        call.headers.extend(session.authorization.clone().map(|it| (header::AUTHORIZATION, it)));
        call
    }
}

fn next_link(page: &Reply) -> Option<&str> {
    let headers = page.headers.get_all(header::LINK).into_iter().flat_map(HeaderValue::to_str);
    let mut links = headers.flat_map(|all| all.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.contains("next")).map(|(link, _)| link)
}
