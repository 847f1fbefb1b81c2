//! The certificate authority and the path secret that replicas share, and how they are replaced.
//!
//! A rotation takes three steps, and before each of the last two the webhook configurations must
//! have carried the state before it for a while: add `next`, make it `current`, drop `previous`.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use portcullis_pki::{Error, Identity};
use portcullis_value::Value;
use serde_json::Value as Json;

const DAY: u64 = 24 * 3600;
const LIFETIME: Duration = Duration::from_secs(365 * DAY);
const RENEW_BEFORE: Duration = Duration::from_secs(120 * DAY);

#[derive(Clone, PartialEq)]
struct Generation {
    authority: Identity,
    path_secret: String,
}

impl Generation {
    fn new() -> Result<Self, Error> {
        // Hexadecimal, because each segment of a Service's path has to be a DNS name.
        let path_secret = format!("{:032x}", rand::random::<u128>());
        Ok(Self { authority: portcullis_pki::new_authority(LIFETIME)?, path_secret })
    }

    fn read(data: Value<'_>, slot: &str) -> Option<Self> {
        let text = |suffix| {
            String::from_utf8(
                STANDARD.decode(data.get(&format!("{slot}.{suffix}")).as_str()?).ok()?,
            )
            .ok()
        };
        let authority = Identity { certificate: text("crt")?, key: text("key")? };
        let path_secret = text("path").filter(|secret| !secret.is_empty())?;
        portcullis_pki::check_authority(&authority).ok().map(|()| Self { authority, path_secret })
    }

    fn expires_within(&self, time: Duration, now: SystemTime) -> bool {
        !portcullis_pki::expiry(&self.authority.certificate).is_ok_and(|expiry| expiry > now + time)
    }
}

/// One to three generations of authority and path secret. Its keys in the Secret are a stored format.
#[derive(Clone, PartialEq)]
pub struct Keyring {
    previous: Option<Generation>,
    current: Generation,
    next: Option<Generation>,
}

impl Keyring {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self { previous: None, current: Generation::new()?, next: None })
    }

    /// `None` if the Secret is empty or damaged.
    pub(crate) fn read(secret: Value<'_>) -> Option<Self> {
        let slot = |name| Generation::read(secret.get("data"), name);
        Some(Self { previous: slot("previous"), current: slot("current")?, next: slot("next") })
    }

    /// The `data` of the Secret.
    pub(crate) fn data(&self) -> Json {
        let slots = [
            ("previous", &self.previous),
            ("current", &Some(self.current.clone())),
            ("next", &self.next),
        ];
        let mut data =
            serde_json::Map::from_iter([("ca.crt".into(), STANDARD.encode(self.bundle()).into())]);
        for (slot, generation) in slots {
            let Some(Generation { authority, path_secret }) = generation else { continue };
            for (suffix, text) in
                [("crt", &authority.certificate), ("key", &authority.key), ("path", path_secret)]
            {
                data.insert(format!("{slot}.{suffix}"), STANDARD.encode(text).into());
            }
        }
        data.into()
    }

    /// The authority that signs serving certificates.
    pub fn authority(&self) -> &Identity {
        &self.current.authority
    }

    /// Every authority that callers should trust, in PEM form.
    pub fn bundle(&self) -> String {
        self.generations().map(|generation| generation.authority.certificate.as_str()).collect()
    }

    /// Every path secret that replicas should accept.
    pub fn path_secrets(&self) -> Vec<String> {
        self.generations().map(|generation| generation.path_secret.clone()).collect()
    }

    /// What only replicas know, to derive keys from: the current generation's first.
    pub fn private_keys(&self) -> impl Iterator<Item = &str> {
        self.generations().map(|generation| generation.authority.key.as_str())
    }

    /// The path secret to register.
    pub(crate) fn path_secret(&self) -> &str {
        &self.current.path_secret
    }

    pub(crate) fn is_rotating(&self) -> bool {
        self.previous.is_some() || self.next.is_some()
    }

    fn generations(&self) -> impl Iterator<Item = &Generation> {
        [Some(&self.current), self.next.as_ref(), self.previous.as_ref()].into_iter().flatten()
    }

    /// The next step, if one is due. `has_spread` says that everyone has had time to learn of this one.
    pub(crate) fn step(
        &self,
        now: SystemTime,
        is_forced: bool,
        has_spread: bool,
    ) -> Result<Option<Self>, Error> {
        // Once the authority has expired no request succeeds, and there is nothing to wait for.
        let may_go_on = has_spread || self.current.expires_within(Duration::ZERO, now);
        let current = self.current.clone();
        Ok(match &self.next {
            _ if self.is_rotating() && !may_go_on => None,
            Some(next) => Some(Self { previous: Some(current), current: next.clone(), next: None }),
            None if self.previous.is_some() => Some(Self { previous: None, current, next: None }),
            None if is_forced || current.expires_within(RENEW_BEFORE, now) => {
                Some(Self { previous: None, current, next: Some(Generation::new()?) })
            }
            None => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;

    use super::*;

    #[test]
    fn an_ageing_authority_is_replaced_with_an_overlap_on_both_sides() {
        let (first, now) = (Keyring::new().unwrap(), SystemTime::now());
        assert!(first.step(now, false, true).unwrap().is_none());

        let later = now + LIFETIME - RENEW_BEFORE / 2;
        let mut states = vec![first.step(later, false, false).unwrap().unwrap()];
        while let Some(last) = states.last().filter(|keyring| keyring.is_rotating()) {
            assert!(last.step(later, true, false).unwrap().is_none(), "a step did not wait");
            states.push(last.step(later, false, true).unwrap().unwrap());
        }
        states.insert(0, first);
        for pair in states.windows(2) {
            // Callers and replicas may each be one step behind the other.
            for (caller, replica) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
                assert!(caller.bundle().contains(&replica.authority().certificate));
                assert!(replica.path_secrets().iter().any(|secret| secret == caller.path_secret()));
            }
        }
        let [first, _, _, last] = &states[..] else { panic!("{} states", states.len()) };
        assert!(!last.bundle().contains(&first.authority().certificate));
    }

    #[test]
    fn an_expired_authority_is_replaced_without_waiting() {
        let later = SystemTime::now() + LIFETIME * 2;
        let first = Keyring::new().unwrap();
        let second = first.step(later, false, false).unwrap().unwrap();
        assert!(
            second.step(later, false, false).unwrap().unwrap().authority() != first.authority()
        );
    }

    #[test]
    fn the_secret_reads_back_unless_it_is_damaged() {
        let keyring =
            Keyring::new().unwrap().step(SystemTime::now(), true, false).unwrap().unwrap();
        let mut secret = serde_json::json!({"data": keyring.data()});
        let keys: Vec<_> = secret["data"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(
            keys,
            [
                "ca.crt",
                "current.crt",
                "current.key",
                "current.path",
                "next.crt",
                "next.key",
                "next.path"
            ]
        );
        assert!(Keyring::read(Document::from(&secret).root()) == Some(keyring));

        secret["data"]["current.key"] = secret["data"]["next.key"].clone();
        assert!(Keyring::read(Document::from(&secret).root()).is_none());
    }
}
