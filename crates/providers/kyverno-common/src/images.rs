//! What `verifyImages` and ImageValidatingPolicy have in common.

use std::collections::BTreeMap;

use portcullis_admission::{Findings, Purpose, Request};
use portcullis_images::{Authority, DOCKER_HUB, Hash, Identity, Reference};
use portcullis_schema::Schema;
use portcullis_schema::shape::{boolean, list, object, text};
use portcullis_value::{Field, Value, quote};

use crate::Settings;

pub const NO_NOTATION: &str = "Notation is not supported: only cosign's signatures are verified";
pub const NO_KMS: &str =
    "keys in a KMS are not supported: give the PEM that `cosign public-key` prints";

/// What a policy does about an image that has only a tag.
#[derive(Clone, Copy, Debug)]
pub struct Digests {
    pub mutate: bool,
    pub verify: bool,
    /// Whether the policy checks signatures, which say nothing of a tag once that has moved.
    pub checks_signatures: bool,
}

impl Digests {
    pub fn read(holder: Value<'_>, checks_signatures: bool) -> Self {
        let [mutate, verify] = ["mutateDigest", "verifyDigest"].map(|key| is_on(holder, key));
        Self { mutate, verify, checks_signatures }
    }

    /// Whether a policy that denies appends the digest.
    pub fn pins(self, request: &Request<'_>) -> bool {
        !is_deployments(request) && (self.mutate || (!self.verify && self.would_run(request)))
    }

    /// Whether a tag is a violation. One that is not is judged by what it stands for now.
    pub fn insists(self, request: &Request<'_>, denies: bool) -> bool {
        let is_left_unpinned = self.mutate && (!denies || is_deployments(request));
        !is_left_unpinned && (self.verify || (denies && self.would_run(request)))
    }

    fn would_run(self, request: &Request<'_>) -> bool {
        self.checks_signatures
            && (request.group, request.kind) == ("", "Pod")
            && request.purpose != Purpose::Audit
    }
}

/// A Deployment that does not find its own template in a ReplicaSet makes another, without end.
fn is_deployments(request: &Request<'_>) -> bool {
    let mut owners = request.object.at(&["metadata", "ownerReferences"]).items();
    (request.group, request.kind) == ("apps", "ReplicaSet")
        && owners.any(|it| it.get("kind").text() == "Deployment" && it.get("controller").is_true())
}

/// A switch that is on by default.
pub fn is_on(holder: Value<'_>, key: &str) -> bool {
    holder.get(key).present().is_none_or(Value::is_true)
}

/// The names that select an image. Neither a digest nor another way to write its registry gets it past a pattern.
pub fn spellings(image: Reference<'_>) -> Vec<String> {
    let lower = image.registry().to_ascii_lowercase();
    let (name, port) = lower.rsplit_once(':').unwrap_or((&lower, "443"));
    let host = match (name, port.trim_start_matches('0')) {
        ("index.docker.io" | "registry-1.docker.io" | "registry.hub.docker.com", "443") => {
            DOCKER_HUB.to_owned()
        }
        (_, "443") => name.to_owned(),
        (_, port) => format!("{name}:{port}"),
    };
    let usual = Reference { host: Some(&host), ..image }.name();
    let short = usual.strip_prefix("docker.io/library/").map(|rest| format!("{DOCKER_HUB}/{rest}"));
    let written = format!("{}/{}", image.host.unwrap_or(DOCKER_HUB), image.path);
    let mut names = Vec::from_iter([written, usual].into_iter().chain(short));
    names.dedup();
    let tag = image.tag.or(image.digest.is_none().then_some("latest"));
    let tag = tag.map(|tag| format!(":{tag}"));
    let digest = image.digest.map(|digest| format!("@{digest}"));
    let both = tag.as_ref().zip(digest.as_ref()).map(|(tag, digest)| format!("{tag}{digest}"));
    // `app@sha256:…` may be `app`, pinned.
    let ends = [tag.or(Some(":latest".into())), digest, both];
    names
        .iter()
        .flat_map(|name| ends.iter().flatten().map(move |end| [name, &**end].concat()))
        .collect()
}

/// The registry of a pattern or a repository, unless a wildcard or a variable has a part in it.
pub fn literal_host(pattern: &str) -> Option<String> {
    let name = format!("{}/a", pattern.split_once('/')?.0);
    Reference::parse(&name).ok()?.host.map(String::from)
}

pub fn credentials_schema() -> Schema {
    let words = ["providers", "secrets"].map(|key| (key, list(text())));
    object([("allowInsecureRegistry", boolean())]).and(words)
}

pub fn refuse_providers(credentials: &Field<'_>, findings: &mut Findings) {
    for provider in credentials.get("providers").items().filter(|it| it.text() != "default") {
        let name = quote(provider.text());
        let problem = format_args!("the provider {name} is not supported: use --pull-secret");
        findings.refuse(&provider, problem);
    }
}

impl Settings {
    /// Warns of what a policy cannot choose for itself.
    pub fn advise_on_credentials(&self, credentials: &Field<'_>, findings: &mut Findings) {
        credentials.get("secrets").items().for_each(|it| self.advise_on_secret(&it, findings));
        let insecure = credentials.get("allowInsecureRegistry");
        if insecure.is_true() {
            let advice =
                "it has no effect: a private registry that is named with its port may lack TLS";
            findings.advise(&insecure, advice);
        }
    }

    pub fn advise_on_secret(&self, name: &Field<'_>, findings: &mut Findings) {
        if !self.pull_secrets.iter().any(|named| named == name.text()) {
            let secret = quote(name.text());
            let advice = format_args!("the Secret {secret} is not used: no --pull-secret names it");
            findings.advise(name, advice);
        }
    }
}

pub fn hash(algorithm: &str) -> Result<Hash, String> {
    match algorithm {
        "" | "sha256" => Ok(Hash::Sha256),
        "sha384" => Ok(Hash::Sha384),
        "sha512" => Ok(Hash::Sha512),
        _ => Err(format!("the algorithm {} is not supported", quote(algorithm))),
    }
}

pub fn text_map(map: Value<'_>) -> BTreeMap<String, String> {
    map.entries().map(|(key, value)| (key.into(), value.text().into())).collect()
}

/// `None` if it names nobody. Kyverno's patterns are not anchored, and a half that is left out fits anything.
pub fn identity(written: Value<'_>) -> Option<Identity> {
    let [issuer, issuers, subject, subjects] =
        ["issuer", "issuerRegExp", "subject", "subjectRegExp"].map(|key| written.get(key).text());
    let pattern = |text: &str, pattern: &str| match (text, pattern) {
        ("", "") => "(?s:.*)".into(),
        (_, "") => String::new(),
        _ => format!("(?s:.*)(?:{pattern})(?s:.*)"),
    };
    [issuer, issuers, subject, subjects].iter().any(|text| !text.is_empty()).then(|| Identity {
        issuer: issuer.into(),
        issuer_pattern: pattern(issuer, issuers),
        subject: subject.into(),
        subject_pattern: pattern(subject, subjects),
    })
}

/// The same authority, if it can be used.
pub fn checked(mut authority: Authority) -> Result<Authority, String> {
    let Authority { key, certificate, roots, identities, extensions, .. } = &mut authority;
    if key.is_empty() && certificate.is_empty() && roots.is_empty() && identities.is_empty() {
        if extensions.is_empty() {
            return Err(
                "an attestor that anyone could be is not supported: name a key, roots or a subject"
                    .into(),
            );
        }
        let [issuer_pattern, subject_pattern] = ["(?s:.*)"; 2].map(String::from);
        identities.push(Identity { issuer_pattern, subject_pattern, ..Identity::default() });
    }
    authority.check_in_full().map(|()| authority)
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_image_goes_by_every_name_that_a_runtime_takes_for_it() {
        let digest = format!("sha256:{}", "0".repeat(64));
        for (written, name) in [
            ("nginx", "docker.io/nginx:latest"),
            ("nginx", "docker.io/library/nginx:latest"),
            ("registry-1.docker.io/library/nginx:1", "docker.io/nginx:1"),
            ("registry.hub.docker.com/library/nginx:1", "docker.io/nginx:1"),
            ("Registry.Example:443/app:1", "registry.example/app:1"),
            ("registry.example:05000/app:1", "registry.example:5000/app:1"),
            (&format!("registry.example/app:1@{digest}"), "registry.example/app:1"),
            (
                &format!("registry.example/app:1@{digest}"),
                &format!("registry.example/app@{digest}"),
            ),
        ] {
            let names = spellings(Reference::parse(written).unwrap());
            assert!(names.iter().any(|it| it == name), "{name}: {names:?}");
        }
    }

    #[test]
    fn a_key_that_could_never_verify_cannot_be_used() {
        let key = "-----BEGIN PUBLIC KEY-----\n!!\n-----END PUBLIC KEY-----".into();
        let problem = checked(Authority { key, ..Authority::default() }).unwrap_err();
        assert!(problem.starts_with("key is not valid PEM"), "{problem}");
    }

    #[test]
    fn only_a_literal_names_a_host() {
        assert_eq!(literal_host("r.example:5000/{{ team }}/*").unwrap(), "r.example:5000");
        for pattern in ["*", "r.example*", "*.example/a", "{{ a.host }}/a", "team/app"] {
            assert_eq!(literal_host(pattern), None, "{pattern}");
        }
    }

    #[test]
    fn patterns_of_identities_are_not_anchored() {
        let written = Document::from(json!({"issuer": "a", "subjectRegExp": "b|^c$"}));
        let found = identity(written.root()).unwrap();
        assert_eq!(found.subject_pattern, "(?s:.*)(?:b|^c$)(?s:.*)");
        assert_eq!((&*found.issuer, &*found.issuer_pattern), ("a", ""));
        assert_eq!(identity(Value::null()), None);
    }
}
