//! Answering a registry's challenge.

use http::{HeaderValue, Method, header};
use http_auth::{ChallengeParser, ChallengeRef};
use serde_json::Value as Json;

use super::Repository;
use super::credentials::Credential;
use crate::network::{Call, Reply, Url};

const MAX_TOKEN_BYTES: usize = 64 << 10;

impl Repository<'_> {
    /// The `Authorization` for a call that the registry itself has refused, or `None` if we have none to give.
    pub(super) async fn log_in(
        &self,
        refused: &Call,
        reply: &Reply,
    ) -> Result<Option<HeaderValue>, String> {
        let credential = self.credential(&refused.url).await?;
        let Some(challenge) = bearer_challenge(reply) else {
            let Some(Credential::Basic(basic)) = credential else { return Ok(None) };
            return secret("Basic", &basic).map(Some);
        };
        let parameter = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").ok_or_else(|| format!("{} names no realm", self.host))?;
        let call = Call::get(refused.url.clone(), refused.reach, MAX_TOKEN_BYTES);
        let call = self.network.onward(&call, Url::parse(&realm)?)?;
        let is_own = is_part_of(&call.url, &refused.url)
            || call.url.is_secure && refused.url.is_secure && self.network.lists(&call.url);
        let credential = credential.filter(|_| is_own);
        self.token(call, parameter("service"), credential).await.map(Some)
    }

    async fn credential(&self, registry: &Url) -> Result<Option<Credential>, String> {
        let is_local = registry.host.name == "localhost"
            || registry.address().is_some_and(|address| address.is_loopback());
        if self.is_anonymous || !(registry.is_secure || is_local) {
            return Ok(None);
        }
        let (all, host, name) =
            (self.network.credentials.clone(), self.host.to_string(), self.name.clone());
        let found = tokio::task::spawn_blocking(move || all.find(&host, &name));
        found.await.map_err(|error| error.to_string())?
    }

    /// The scope is our own, so that no registry is handed a token that could do more than pull.
    async fn token(
        &self,
        mut call: Call,
        service: Option<String>,
        credential: Option<Credential>,
    ) -> Result<HeaderValue, String> {
        let mut pairs = vec![("scope", format!("repository:{}:pull", self.name))];
        pairs.extend(service.map(|service| ("service", service)));
        let encoded =
            |pairs| form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        if let Some(Credential::Identity(token)) = credential {
            pairs.push(("grant_type", "refresh_token".into()));
            pairs.extend([("client_id", "portcullis".into()), ("refresh_token", token)]);
            let form = HeaderValue::from_static("application/x-www-form-urlencoded");
            call.headers.insert(header::CONTENT_TYPE, form);
            (call.method, call.body) = (Method::POST, encoded(pairs).into());
        } else {
            call.url.path.push(if call.url.path.contains('?') { '&' } else { '?' });
            call.url.path.push_str(&encoded(pairs));
            if let Some(Credential::Basic(basic)) = credential {
                call.headers.insert(header::AUTHORIZATION, secret("Basic", &basic)?);
            }
        }
        let reply = self.network.send(call).await?;
        if !reply.status.is_success() {
            return Err(format!("the login failed: {}", self.refusal(&reply)));
        }
        let answer: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
        let mut tokens =
            ["token", "access_token"].into_iter().filter_map(|key| answer[key].as_str());
        let token = tokens.find(|token| !token.is_empty());
        secret("Bearer", token.ok_or_else(|| format!("{} gave no token", reply.url.host))?)
    }
}

fn bearer_challenge(reply: &Reply) -> Option<ChallengeRef<'_>> {
    let offers = reply.headers.get_all(header::WWW_AUTHENTICATE).into_iter();
    let mut all = offers.flat_map(HeaderValue::to_str).flat_map(ChallengeParser::new).flatten();
    all.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
}

fn secret(scheme: &str, text: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::try_from(format!("{scheme} {text}"));
    let mut value = value.map_err(|_| "a credential holds a character that HTTP forbids")?;
    value.set_sensitive(true);
    Ok(value)
}

/// Whether a token service may see a registry's password: it is the registry, or in its domain, as
/// `auth.docker.io` is for `registry-1.docker.io`.
fn is_part_of(service: &Url, registry: &Url) -> bool {
    let (name, own) = (&service.host.name, &registry.host.name);
    let parent = own.split_once('.').map(|(_, parent)| parent).filter(|rest| rest.contains('.'));
    let domain = parent.unwrap_or(own);
    let is_in_domain = name == domain || name.ends_with(&format!(".{domain}"));
    service.is_same_server(registry)
        || service.is_secure && registry.is_secure && registry.address().is_none() && is_in_domain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_stays_in_its_registrys_domain() {
        for (service, registry, expected) in [
            ("https://auth.hub.example", "https://registry-1.hub.example", true),
            ("https://lab.example", "https://registry.lab.example:5050", true),
            ("http://127.0.0.1:1", "http://127.0.0.1:1", true),
            ("http://127.0.0.1:2", "http://127.0.0.1:1", false),
            ("https://9.0.0.1", "https://127.0.0.1", false),
            ("http://auth.hub.example", "https://registry.hub.example", false),
            ("https://other.example", "https://hub.example", false),
            ("https://evilhub.example", "https://registry.hub.example", false),
        ] {
            let [from, to] = [service, registry].map(|url| Url::parse(url).unwrap());
            assert_eq!(is_part_of(&from, &to), expected, "{service}");
        }
    }
}
