//! Sessions. The cookie holds the caller's token, sealed with a key that replicas share, so any of them
//! can open it and none stores it. The token is checked anew on every request.

mod ended;
mod keys;
mod link;

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue, header};
use jiff::Timestamp;
use portcullis_journal::Peers;
use portcullis_manage::{Body, Code, Result};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::web;
use ended::Ended;
pub use keys::SessionKeys;
pub use link::SignInLink;

/// The field in which a form shows that one of our pages made it.
pub(crate) const PROOF: &str = "proof";
/// Sealed, it has to fit in the 4,096 bytes that browsers keep of a cookie.
const MAX_TOKEN_BYTES: usize = 2800;

#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) token: String,
    /// Random. Only the session's own pages know it.
    pub(crate) proof: String,
    /// In seconds since the epoch.
    expires: i64,
}

fn random_text() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn is_same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

impl Session {
    pub(crate) fn require_proof(&self, given: &str) -> Result<()> {
        let problem = "this form is not from your session; reload its page and try again";
        is_same(&self.proof, given).then_some(()).ok_or_else(|| Code::Forbidden.because(problem))
    }
}

pub(crate) struct Sessions {
    keys: Arc<SessionKeys>,
    ended: Arc<Ended>,
    cookie_name: String,
    lifetime_seconds: i64,
    is_secure: bool,
}

impl Sessions {
    pub(crate) fn new(
        keys: Arc<SessionKeys>,
        peers: Option<Arc<Peers>>,
        lifetime: Duration,
        is_secure: bool,
        port: u16,
    ) -> Self {
        let cookie_name = match (is_secure, &peers) {
            (true, _) => "__Host-portcullis".into(),
            (false, Some(_)) => "portcullis".into(),
            // Cookies know no ports, and a machine may run several unrelated servers.
            (false, None) => format!("portcullis-{port}"),
        };
        let lifetime_seconds = lifetime.as_secs().try_into().unwrap_or(i64::MAX);
        Self { keys, ended: Ended::start(peers), cookie_name, lifetime_seconds, is_secure }
    }

    /// The cookie of a new session, for a token that has been checked.
    pub(crate) fn begin(&self, token: &str, headers: &HeaderMap) -> Result<HeaderValue> {
        if token.len() > MAX_TOKEN_BYTES {
            let problem =
                format!("a token of over {MAX_TOKEN_BYTES} bytes does not fit in a cookie");
            return Err(Code::TooLarge.because(problem));
        }
        let expires = now().saturating_add(self.lifetime_seconds);
        let session = Session { token: token.into(), proof: random_text(), expires };
        let sealed = serde_json::to_vec(&session).ok().and_then(|plain| self.keys.seal(plain));
        // A proxy on loopback may have taken the TLS off.
        let is_secure = self.is_secure || web::header(headers, "origin").starts_with("https:");
        let cookie =
            sealed.and_then(|sealed| self.cookie(&sealed, self.lifetime_seconds, is_secure));
        cookie.ok_or_else(|| Code::Unavailable.because("Portcullis is still loading"))
    }

    /// The request's session, unless it has expired or has been ended.
    pub(crate) async fn open(&self, headers: &HeaderMap) -> Option<Session> {
        let session = self.unseal(headers, now())?;
        (!self.ended.has(&session).await).then_some(session)
    }

    /// Ends it on every replica. Returns the cookie that makes the browser forget it.
    pub(crate) async fn end(&self, session: &Session) -> Option<HeaderValue> {
        self.ended.add(session).await;
        self.cookie("", 0, self.is_secure)
    }

    /// Cuts a stream off when its session ends.
    pub(crate) fn bind(&self, session: &Session, stream: Body) -> Body {
        self.ended.bind(session, stream)
    }

    fn unseal(&self, headers: &HeaderMap, now: i64) -> Option<Session> {
        let lines = headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes);
        // Other programs on this host may have set cookies that are not ASCII.
        let cookies = lines.flat_map(|line| line.split(|byte| *byte == b';'));
        cookies
            .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
            .filter(|(name, _)| *name == self.cookie_name)
            .filter_map(|(_, sealed)| serde_json::from_slice(&self.keys.open(sealed)?).ok())
            .find(|session: &Session| now < session.expires)
    }

    /// Lax, so that a link from a chat opens signed in. No GET changes anything.
    fn cookie(&self, value: &str, seconds: i64, is_secure: bool) -> Option<HeaderValue> {
        let (name, secure) = (&self.cookie_name, if is_secure { "; Secure" } else { "" });
        let line =
            format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        line.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sessions(is_secure: bool) -> Sessions {
        Sessions::new(
            SessionKeys::random().into(),
            None,
            Duration::from_secs(3600),
            is_secure,
            8080,
        )
    }

    fn sending(cookie: &HeaderValue) -> HeaderMap {
        let pair = cookie.to_str().unwrap().split(';').next().unwrap();
        HeaderMap::from_iter([(header::COOKIE, format!("other=1; {pair}").parse().unwrap())])
    }

    #[test]
    fn a_session_hides_its_token_and_expires() {
        let issuer = sessions(false);
        let cookie = issuer.begin("the-token", &HeaderMap::new()).unwrap();
        assert!(!cookie.to_str().unwrap().contains("the-token"));
        assert_eq!(issuer.unseal(&sending(&cookie), now()).unwrap().token, "the-token");
        assert!(issuer.unseal(&sending(&cookie), now() + 3600).is_none());
        assert!(sessions(false).unseal(&sending(&cookie), now()).is_none());
    }

    #[test]
    fn under_tls_the_cookie_is_secure_and_bound_to_the_host() {
        let cookie = sessions(true).begin("t", &HeaderMap::new()).unwrap();
        let line = cookie.to_str().unwrap();
        assert!(line.starts_with("__Host-") && line.ends_with("; HttpOnly; SameSite=Lax; Secure"));
    }

    #[test]
    fn the_longest_token_fits() {
        let begin = |length| sessions(true).begin(&"t".repeat(length), &HeaderMap::new());
        assert!(begin(MAX_TOKEN_BYTES).unwrap().len() < 4096);
        assert!(begin(MAX_TOKEN_BYTES + 1).unwrap_err().message.contains("does not fit"));
    }
}
