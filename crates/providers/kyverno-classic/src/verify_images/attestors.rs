//! Whose signatures an image needs.

use base64::prelude::{BASE64_STANDARD, Engine};
use portcullis_admission::Abort;
use portcullis_images::Authority;
use portcullis_kyverno_common::images::{NO_KMS, checked, hash, identity, literal_host, text_map};
use portcullis_value::{Field, Value};

use super::{filled, schema};
use crate::fault::Fault;
use crate::reader::Reader;
use crate::variables::{Scope, Template};

const END_OF_KEY: &str = "-----END PUBLIC KEY-----";

/// What the work on an image gives, or why the image falls short.
pub(super) type Checked<T = ()> = Result<Result<T, String>, Fault>;

pub(super) struct Set {
    /// Zero for all.
    count: usize,
    entries: Box<[Attestor]>,
}

enum Attestor {
    Nested(Set),
    One {
        /// `keys`, `certificates` or `keyless`.
        kind: &'static str,
        /// What is under that key.
        details: Template,
        /// What is beside it.
        options: Template,
    },
}

/// The namespace and the name of the Secret that holds the key.
fn secret(keys: Value<'_>) -> Option<(&str, &str)> {
    let named = |it: Value<'_>| !it.get("name").is_blank();
    match (public_keys(keys), keys.get("secret")) {
        ("", it) if named(it) => Some((it.get("namespace").text(), it.get("name").text())),
        (text, _) => text.trim().strip_prefix("k8s://")?.split_once('/'),
    }
}

fn public_keys(keys: Value<'_>) -> &str {
    keys.get("publicKeys").present().unwrap_or(keys.get("key")).text()
}

fn key_in(namespace: &str, name: &str, scope: &Scope<'_>) -> Result<String, Fault> {
    let secret = scope.environment.lookups.get(scope.context, "v1", "secrets", namespace, name)?;
    let [plain, encoded] = ["stringData", "data"].map(|it| secret.root().at(&[it, "cosign.pub"]));
    let decoded = || String::from_utf8(BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok();
    let key = plain.as_str().map(String::from).or_else(decoded);
    let key = key.filter(|key| key.contains(END_OF_KEY));
    key.ok_or_else(|| Fault::error("its cosign.pub is no public key"))
}

/// One for each of `keys`, or else one. `base` has what the whole item of `verifyImages` says.
fn authorities(
    base: &Authority,
    kind: &str,
    [details, options]: [Value<'_>; 2],
    keys: &str,
) -> Result<Vec<Authority>, String> {
    let text = |path: &[&str]| details.at(path).text().to_owned();
    let algorithms = [details, options].map(|it| it.get("signatureAlgorithm").text());
    // Kyverno's API server fills in the default for both.
    let algorithm = algorithms.into_iter().find(|it| !matches!(*it, "" | "sha256"));
    let mut authority = Authority {
        hash: hash(algorithm.unwrap_or_default())?,
        ignore_log: details.at(&["rekor", "ignoreTlog"]).is_true(),
        log_key: text(&["rekor", "pubkey"]),
        ignore_sct: details.at(&["ctlog", "ignoreSCT"]).is_true(),
        ct_log_key: text(&["ctlog", "pubkey"]),
        timestamp_chain: text(&["ctlog", "tsaCertChain"]),
        ..base.clone()
    };
    if !options.get("repository").is_blank() {
        authority.repository = options.get("repository").text().into();
    }
    if options.get("annotations").is_map() {
        authority.annotations = text_map(options.get("annotations"));
    }
    match kind {
        "keys" if keys.matches(END_OF_KEY).count() > 1 => {
            let each = keys.split_inclusive(END_OF_KEY).filter(|key| key.ends_with(END_OF_KEY));
            let with = |key: &str| Authority { key: key.trim().into(), ..authority.clone() };
            return each.map(with).map(checked).collect();
        }
        "keys" => authority.key = keys.trim().into(),
        "certificates" => {
            (authority.certificate, authority.roots) = (text(&["cert"]), text(&["certChain"]));
        }
        _ => {
            authority.roots = text(&["roots"]);
            authority.identities.extend(identity(details));
            authority.extensions = text_map(details.get("additionalExtensions"));
        }
    }
    checked(authority).map(|authority| vec![authority])
}

impl Attestor {
    fn read(entry: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let kind = reader.one_of(entry, &["keys", "certificates", "keyless", "attestor"])?;
        let field = entry.get(kind);
        if kind == "attestor" {
            reader.check(&field, &schema::SET);
            return Some(Self::Nested(Set::read(&field, reader)));
        }
        let details = Template::read(&field, reader);
        Some(Self::new(kind, details, [&field, entry], reader))
    }

    /// Refuses what is wrong whatever the variables are.
    fn new(
        kind: &'static str,
        details: Template,
        [field, holder]: [&Field<'_>; 2],
        reader: &mut Reader<'_>,
    ) -> Self {
        let keys = ["repository", "annotations", "signatureAlgorithm"];
        let options = Template::of_fields(holder, &keys, reader);
        reader.uses.needs.hosts.extend(literal_host(holder.get("repository").text()));
        if !field.get("kms").is_blank() {
            reader.findings.refuse(&field.get("kms"), NO_KMS);
        } else if let Some((namespace, name)) = secret(**field) {
            let path = format!("/api/v1/namespaces/{namespace}/secrets/{name}");
            if let Err(problem) = reader.uses.reads.url_path("GET", &path) {
                reader.findings.refuse(field, problem);
            }
        } else if let (Some(details), Some(options)) = (details.fixed(), options.fixed())
            && let Err(problem) =
                authorities(&Authority::default(), kind, [details, options], public_keys(details))
        {
            reader.findings.refuse(field, problem);
        }
        Self::One { kind, details, options }
    }
}

impl Set {
    pub(super) fn read_all(list: &Field<'_>, reader: &mut Reader<'_>) -> Vec<Self> {
        list.items().map(|set| Self::read(&set, reader)).collect()
    }

    fn read(set: &Field<'_>, reader: &mut Reader<'_>) -> Self {
        let (entries, written) = (set.get("entries"), set.get("count"));
        let count = written.to_json().as_u64().and_then(|count| usize::try_from(count).ok());
        if !entries.has_items() {
            reader.findings.refuse(&entries, "must have at least one entry");
        } else if !written.is_null() && count.is_none_or(|it| it > (*entries).items().len()) {
            reader.findings.refuse(&written, "must be from 0 to the number of entries");
        }
        Self { count: count.unwrap_or(0), entries: reader.each(&entries, Attestor::read) }
    }

    /// That of the deprecated `key`, `issuer` and their like.
    pub(super) fn read_short(item: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let has = |key: &str| !(**item).get(key).is_blank();
        let is_keyless = !has("key") && (has("issuer") || has("subject"));
        for key in ["issuer", "subject", "roots", "additionalExtensions"] {
            let field = item.get(key);
            if !is_keyless && (!field.text().is_empty() || (*field).entries().len() > 0) {
                let problem = "is supported here only with issuer or subject, and without key: move it into attestors";
                reader.findings.refuse(&field, problem);
            }
        }
        let kind = if is_keyless { "keyless" } else { has("key").then_some("keys")? };
        let keys = ["key", "issuer", "subject", "roots", "additionalExtensions"];
        let details = Template::of_fields(item, &keys, reader);
        Some(Self {
            count: 0,
            entries: [Attestor::new(kind, details, [item, item], reader)].into(),
        })
    }

    /// Whether `test` holds for enough of its entries. `path` is its place, for messages.
    pub(super) fn holds(
        &self,
        base: &Authority,
        path: &str,
        scope: &Scope<'_>,
        test: &mut dyn FnMut(&Authority) -> Checked,
    ) -> Checked {
        let mut tally = Tally::default();
        for attestor in &self.entries {
            let place = |tally: &Tally| format!("{path}.entries[{}]", tally.seen);
            let (kind, details, options) = match attestor {
                _ if tally.has(self.count) => break,
                Attestor::Nested(set) => {
                    tally.add(set.holds(base, &(place(&tally) + ".attestor"), scope, test))?;
                    continue;
                }
                Attestor::One { kind, details, options } => (kind, details, options),
            };
            let (details, options) = (filled(details, scope)?, filled(options, scope)?);
            let keys = match secret(details.root()) {
                None => public_keys(details.root()).to_owned(),
                Some((namespace, name)) => match key_in(namespace, name, scope) {
                    Ok(keys) => keys,
                    Err(fault) => {
                        let place = place(&tally);
                        let step = format_args!(
                            "{place}.keys: failed to load public key from k8s://{namespace}/{name}"
                        );
                        tally.add(fault.during(step).recover().map(Err).map_err(Fault::from))?;
                        continue;
                    }
                },
            };
            let size = details.root().json_size() + options.root().json_size() + keys.len();
            let copies = 1 + keys.matches(END_OF_KEY).count();
            scope.budget().charge(size / 8)?;
            scope.budget().allocate(size.saturating_mul(copies))?;
            let all = authorities(base, kind, [details.root(), options.root()], &keys);
            for authority in all.map_err(|it| Fault::error(it).during(place(&tally)))? {
                if !tally.has(self.count) {
                    let place = place(&tally);
                    let placed = |error| format!("{place}.{kind}: {error}");
                    tally.add(test(&authority).map(|result| result.map_err(placed)))?;
                }
            }
        }
        let required = if self.count == 0 { tally.seen } else { self.count };
        match tally.unknown {
            Some(abort) => Err(abort.into()),
            None if tally.verified >= required => Ok(Ok(())),
            None if path.starts_with(".attestations") && !path.ends_with(".attestor") => {
                Ok(Err(format!(
                    "image attestations verification failed, verifiedCount: {}, requiredCount: {required}, error: {}",
                    tally.verified,
                    tally.errors.join("; ")
                )))
            }
            None => Ok(Err(tally.errors.join("; "))),
        }
    }
}

#[derive(Default)]
struct Tally {
    seen: usize,
    verified: usize,
    errors: Vec<String>,
    unknown: Option<Abort>,
}

impl Tally {
    fn has(&self, count: usize) -> bool {
        count > 0 && self.verified >= count
    }

    /// It goes on after an unknown answer, so that the other entries are fetched in the same round.
    fn add(&mut self, checked: Checked) -> Result<(), Fault> {
        self.seen += 1;
        match checked {
            Ok(Ok(())) => self.verified += 1,
            Ok(Err(error)) => self.errors.push(error),
            Err(Fault::Abort(abort @ Abort::Unknown(_))) => {
                self.unknown = self.unknown.take().or(Some(abort))
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    }
}
