//! The link that signs its first visitor in.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{is_same, random_text};

/// A code that stands for a token, once.
pub struct SignInLink(Mutex<Option<Unused>>);

struct Unused {
    code: String,
    token: String,
    expires: Instant,
}

impl SignInLink {
    /// The longest that it should wait to be used.
    pub const MAX_LIFETIME: Duration = Duration::from_secs(3600);

    /// The link, and its path and query.
    pub fn new(token: &str, lifetime: Duration) -> (Self, String) {
        let (code, expires) = (random_text(), Instant::now() + lifetime);
        let target = format!("/sign-in?code={code}");
        (Self(Some(Unused { code, token: token.into(), expires }).into()), target)
    }

    /// The token, for the first to show the code in time.
    pub(crate) fn redeem(&self, code: &str, now: Instant) -> Option<String> {
        let used = self.0.lock().take_if(|link| is_same(&link.code, code) && now < link.expires);
        used.map(|used| used.token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_works_once_and_for_a_while() {
        let ((link, target), now) =
            (SignInLink::new("token", SignInLink::MAX_LIFETIME), Instant::now());
        let code = target.split_once('=').unwrap().1;
        assert_eq!(link.redeem("", now), None);
        assert_eq!(link.redeem(code, now + SignInLink::MAX_LIFETIME), None);
        assert_eq!(link.redeem(code, now).unwrap(), "token");
        assert_eq!(link.redeem(code, now), None);
    }
}
