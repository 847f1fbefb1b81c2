//! The certificate authority and the path secret that replicas share, and how they are replaced.
//!
//! Either is replaced in three steps: add `next`, make it `current`, drop `previous`. Before the second
//! all replicas must know of `next`, and before the third all API servers must use `current`. A path
//! secret always has its `next` ready, so that it can be replaced at once.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use portcullis_pki::{Error, Identity};
use portcullis_value::Value;
use serde_json::Value as Json;

const DAY: u64 = 24 * 3600;
const LIFETIME: Duration = Duration::from_secs(365 * DAY);
const RENEW_BEFORE: Duration = Duration::from_secs(120 * DAY);
const PATH_LIFETIME: Duration = Duration::from_secs(30 * 60);
/// More than two of the turns in which replicas read the keyring.
const SPREAD: Duration = Duration::from_secs(5);
/// While nothing says that the last path secret has been seen, a slow API server gets more time.
const PATH_OVERLAP: Duration = Duration::from_secs(60);
const PATH_SINCE: &str = "path.since";

#[derive(Clone, PartialEq)]
struct Slots<T> {
    previous: Option<T>,
    current: T,
    next: Option<T>,
}

impl<T: Clone + PartialEq> Slots<T> {
    /// A slot that repeats `current` is there only for the other half of the keyring.
    fn read(slot: impl Fn(&str) -> Option<T>) -> Option<Self> {
        let current = slot("current")?;
        let other = |name| slot(name).filter(|value| *value != current);
        Some(Self { previous: other("previous"), next: other("next"), current })
    }

    fn named(&self) -> [(&str, Option<&T>); 3] {
        [
            ("current", Some(&self.current)),
            ("next", self.next.as_ref()),
            ("previous", self.previous.as_ref()),
        ]
    }

    fn all(&self) -> impl Iterator<Item = &T> {
        self.named().into_iter().filter_map(|(_, slot)| slot)
    }
}

/// Hexadecimal, because each segment of a Service's path has to be a DNS name.
fn new_path_secret() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn expires_within(authority: &Identity, time: Duration, now: SystemTime) -> bool {
    !portcullis_pki::expiry(&authority.certificate).is_ok_and(|expiry| expiry > now + time)
}

/// Up to three authorities and three path secrets. Its keys in the Secret are a stored format.
#[derive(Clone, PartialEq)]
pub struct Keyring {
    authorities: Slots<Identity>,
    paths: Slots<String>,
    /// When the next path secret was made, on the API server's clock.
    path_since: Option<SystemTime>,
}

impl Keyring {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self {
            authorities: Slots {
                previous: None,
                current: portcullis_pki::new_authority(LIFETIME)?,
                next: None,
            },
            paths: Slots { previous: None, current: new_path_secret(), next: None },
            path_since: None,
        })
    }

    /// `None` if the Secret is empty or damaged.
    pub(crate) fn read(secret: Value<'_>) -> Option<Self> {
        let text = |key: &str| {
            String::from_utf8(STANDARD.decode(secret.at(&["data", key]).as_str()?).ok()?).ok()
        };
        let authority = |slot: &str| {
            let [certificate, key] = ["crt", "key"].map(|suffix| text(&format!("{slot}.{suffix}")));
            Some(Identity { certificate: certificate?, key: key? })
                .filter(|identity| portcullis_pki::check_authority(identity).is_ok())
        };
        Some(Self {
            authorities: Slots::read(authority)?,
            paths: Slots::read(|slot| {
                text(&format!("{slot}.path")).filter(|secret| !secret.is_empty())
            })?,
            path_since: text(PATH_SINCE).and_then(|text| humantime::parse_rfc3339(&text).ok()),
        })
    }

    /// The `data` of the Secret. Each slot that is there has both halves.
    pub(crate) fn data(&self) -> Json {
        let mut data = vec![("ca.crt".to_owned(), self.bundle())];
        let since = self.path_since.map(|time| humantime::format_rfc3339_seconds(time).to_string());
        data.extend(since.map(|text| (PATH_SINCE.into(), text)));
        for ((slot, authority), (_, path)) in
            self.authorities.named().into_iter().zip(self.paths.named())
        {
            if authority.is_some() || path.is_some() {
                let Identity { certificate, key } = authority.unwrap_or(self.authority());
                let texts = [
                    ("crt", certificate),
                    ("key", key),
                    ("path", path.unwrap_or(&self.paths.current)),
                ];
                data.extend(texts.map(|(suffix, text)| (format!("{slot}.{suffix}"), text.clone())));
            }
        }
        data.into_iter().map(|(key, text)| (key, STANDARD.encode(text))).collect()
    }

    /// The authority that signs serving certificates.
    pub fn authority(&self) -> &Identity {
        &self.authorities.current
    }

    /// Every authority that callers should trust, in PEM form.
    pub fn bundle(&self) -> String {
        self.authorities.all().map(|authority| authority.certificate.as_str()).collect()
    }

    /// Every path secret that replicas should accept.
    pub fn path_secrets(&self) -> Vec<String> {
        self.paths.all().cloned().collect()
    }

    /// What only replicas know, to derive keys from: the current authority's first.
    pub fn private_keys(&self) -> impl Iterator<Item = &str> {
        self.authorities.all().map(|authority| authority.key.as_str())
    }

    /// The ends of the paths for conversion, the one to register first. They change only with the
    /// authority, since each change of a CRD ends all watches on its objects.
    pub fn conversion_tokens(&self) -> impl Iterator<Item = String> {
        self.private_keys().map(|key| portcullis_value::digest(&format!("conversion\0{key}"), 16))
    }

    /// The path secret to register.
    pub(crate) fn path_secret(&self) -> &str {
        &self.paths.current
    }

    pub(crate) fn is_rotating_authority(&self) -> bool {
        self.authorities.all().count() > 1
    }

    /// The authority's next step, if one is due. `has_spread` says that everyone has had time to learn
    /// of this one.
    pub(crate) fn step_authority(
        &self,
        now: SystemTime,
        is_forced: bool,
        has_spread: bool,
    ) -> Result<Option<Self>, Error> {
        let Slots { previous, current, next } = self.authorities.clone();
        // Once the authority has expired no request succeeds, and there is nothing to wait for.
        let may_go_on = has_spread || expires_within(&current, Duration::ZERO, now);
        let authorities = match next {
            _ if self.is_rotating_authority() && !may_go_on => return Ok(None),
            Some(next) => Slots { previous: Some(current), current: next, next: None },
            None if previous.is_some() => Slots { previous: None, current, next: None },
            None if is_forced || expires_within(&current, RENEW_BEFORE, now) => Slots {
                previous: None,
                current,
                next: Some(portcullis_pki::new_authority(LIFETIME)?),
            },
            None => return Ok(None),
        };
        Ok(Some(Self { authorities, ..self.clone() }))
    }

    /// The path secret's next step, if one is due. Users may have seen the secret that is `exposed`.
    /// The configurations have carried the current one for the time that it is `registered`.
    pub(crate) fn step_path(
        &self,
        now: SystemTime,
        exposed: Option<&str>,
        registered: Duration,
    ) -> Option<Self> {
        let Slots { previous, current, next } = self.paths.clone();
        let is_exposed = self.paths.all().any(|secret| Some(secret.as_str()) == exposed);
        let with_next = |previous, current| {
            let paths = Slots { previous, current, next: Some(new_path_secret()) };
            Some(Self { paths, path_since: Some(now), ..self.clone() })
        };
        let Some((next, since)) = next.zip(self.path_since) else {
            return with_next(previous, current);
        };
        if previous.is_some() {
            let paths = Slots { previous: None, current, next: Some(next) };
            let overlap = if is_exposed { SPREAD } else { PATH_OVERLAP };
            return (registered >= overlap).then(|| Self { paths, ..self.clone() });
        }
        // A time in the future is a clock that was wrong, and no reason to keep a secret for ever.
        let age = now.duration_since(since).unwrap_or_else(|ahead| ahead.duration());
        let is_due = age > if is_exposed { SPREAD } else { PATH_LIFETIME };
        is_due.then(|| with_next(Some(current), next)).flatten()
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;

    use super::*;

    #[test]
    fn an_ageing_authority_is_replaced_with_an_overlap_on_both_sides() {
        let (first, now) = (Keyring::new().unwrap(), SystemTime::now());
        assert!(first.step_authority(now, false, true).unwrap().is_none());

        let later = now + LIFETIME - RENEW_BEFORE / 2;
        let mut states = vec![first.step_authority(later, false, false).unwrap().unwrap()];
        while let Some(last) = states.last().filter(|keyring| keyring.is_rotating_authority()) {
            assert!(
                last.step_authority(later, true, false).unwrap().is_none(),
                "a step did not wait"
            );
            states.push(last.step_authority(later, false, true).unwrap().unwrap());
        }
        states.insert(0, first);
        for pair in states.windows(2) {
            // Callers and replicas may each be one step behind the other.
            for (caller, replica) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
                assert!(caller.bundle().contains(&replica.authority().certificate));
            }
        }
        let [first, _, _, last] = &states[..] else { panic!("{} states", states.len()) };
        assert!(!last.bundle().contains(&first.authority().certificate));
    }

    #[test]
    fn an_expired_authority_is_replaced_without_waiting() {
        let later = SystemTime::now() + LIFETIME * 2;
        let first = Keyring::new().unwrap();
        let second = first.step_authority(later, false, false).unwrap().unwrap();
        assert!(
            second.step_authority(later, false, false).unwrap().unwrap().authority()
                != first.authority()
        );
    }

    /// A keyring whose next path secret was made at the start of the clock.
    fn settled() -> (Keyring, impl Fn(u64) -> SystemTime) {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        (Keyring::new().unwrap().step_path(at(0), None, Duration::ZERO).unwrap(), at)
    }

    #[test]
    fn a_path_secret_lives_less_than_an_hour_and_replicas_know_each_before_it_is_used() {
        let (mut keyring, at) = settled();
        let (first, mut registered_at) = (keyring.clone(), 0);
        for second in (0..3600).step_by(2) {
            let registered = Duration::from_secs(second - registered_at);
            let Some(next) = keyring.step_path(at(second), None, registered) else { continue };
            for (caller, replica) in [(&keyring, &next), (&next, &keyring)] {
                assert!(replica.path_secrets().iter().any(|secret| secret == caller.path_secret()));
            }
            if next.path_secret() != keyring.path_secret() {
                registered_at = second;
            }
            keyring =
                Keyring::read(Document::from(serde_json::json!({"data": next.data()})).root())
                    .unwrap();
            assert!(keyring == next);
        }
        assert!(!keyring.path_secrets().iter().any(|secret| secret == first.path_secret()));
        assert_eq!(keyring.bundle(), first.bundle());
    }

    #[test]
    fn an_exposed_path_secret_goes_at_once_even_while_the_authority_is_replaced() {
        let (keyring, at) = settled();
        let keyring = keyring.step_authority(SystemTime::now(), true, false).unwrap().unwrap();
        let exposed = Some(keyring.path_secret());
        assert!(
            keyring.step_path(at(1), exposed, Duration::ZERO).is_none(),
            "nobody knows the next"
        );
        let replaced = keyring.step_path(at(100), exposed, Duration::ZERO).unwrap();
        assert!(
            replaced.step_path(at(200), exposed, Duration::ZERO).is_none(),
            "it is still in use"
        );
        let dropped = replaced.step_path(at(200), exposed, SPREAD).unwrap();
        assert!(!dropped.path_secrets().iter().any(|secret| Some(&**secret) == exposed));
        assert!(dropped.step_path(at(300), exposed, PATH_OVERLAP).is_none());
        assert_eq!(dropped.bundle(), keyring.bundle());
    }

    #[test]
    fn the_secret_reads_back_unless_it_is_damaged() {
        let keyring = Keyring::new()
            .unwrap()
            .step_authority(SystemTime::now(), true, false)
            .unwrap()
            .unwrap();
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
