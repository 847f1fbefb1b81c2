//! Whether a certificate is for someone whom an authority names.

use portcullis_images::Authority;
use portcullis_re2::{Matcher, Pattern, push_literal};
use portcullis_value::quote;
use sigstore_verify::crypto::CertificateInfo;

const FULCIO_OID: &str = "1.3.6.1.4.1.57264.1.";

type Claim = fn(&CertificateInfo) -> &Option<String>;

/// Fulcio's extensions, by the end of their OID and by name.
const EXTENSIONS: [(&str, &str, Claim); 21] = [
    ("1", "oidcIssuer", |holder| &holder.issuer),
    ("2", "githubWorkflowTrigger", |holder| &holder.ci_claims.deprecated_github.workflow_trigger),
    ("3", "githubWorkflowSha", |holder| &holder.ci_claims.deprecated_github.workflow_sha),
    ("4", "githubWorkflowName", |holder| &holder.ci_claims.deprecated_github.workflow_name),
    ("5", "githubWorkflowRepository", |holder| {
        &holder.ci_claims.deprecated_github.workflow_repository
    }),
    ("6", "githubWorkflowRef", |holder| &holder.ci_claims.deprecated_github.workflow_ref),
    ("8", "issuer", |holder| &holder.issuer),
    ("9", "buildSignerURI", |holder| &holder.ci_claims.build_signer_uri),
    ("10", "buildSignerDigest", |holder| &holder.ci_claims.build_signer_digest),
    ("11", "runnerEnvironment", |holder| &holder.ci_claims.runner_environment),
    ("12", "sourceRepositoryURI", |holder| &holder.ci_claims.source_repository_uri),
    ("13", "sourceRepositoryDigest", |holder| &holder.ci_claims.source_repository_digest),
    ("14", "sourceRepositoryRef", |holder| &holder.ci_claims.source_repository_ref),
    ("15", "sourceRepositoryIdentifier", |holder| &holder.ci_claims.source_repository_identifier),
    ("16", "sourceRepositoryOwnerURI", |holder| &holder.ci_claims.source_repository_owner_uri),
    ("17", "sourceRepositoryOwnerIdentifier", |holder| {
        &holder.ci_claims.source_repository_owner_identifier
    }),
    ("18", "buildConfigURI", |holder| &holder.ci_claims.build_config_uri),
    ("19", "buildConfigDigest", |holder| &holder.ci_claims.build_config_digest),
    ("20", "buildTrigger", |holder| &holder.ci_claims.build_trigger),
    ("21", "runInvocationURI", |holder| &holder.ci_claims.run_invocation_uri),
    ("22", "sourceRepositoryVisibilityAtSigning", |holder| {
        &holder.ci_claims.source_repository_visibility_at_signing
    }),
];

/// What a certificate has to say.
pub(crate) struct Holders {
    /// For each identity, what the issuer and the subject have to match.
    identities: Vec<[Vec<Matcher>; 2]>,
    extensions: Vec<(&'static str, Claim, Matcher)>,
}

impl Holders {
    pub(crate) fn of(authority: &Authority) -> Result<Self, String> {
        let as_pattern = |text: &str| {
            let mut pattern = String::new();
            for letter in text.chars() {
                match letter {
                    '*' if authority.wildcards => pattern.push_str("(?s:.*)"),
                    '?' if authority.wildcards => pattern.push_str("(?s:.)"),
                    _ => push_literal(&mut pattern, letter),
                }
            }
            pattern
        };
        let compile = |pattern: &str| {
            Pattern::parse(pattern)
                .and_then(|pattern| pattern.whole())
                .map_err(|error| error.to_string())
        };
        let both = |text: &str, pattern: &str| -> Result<Vec<_>, _> {
            [&as_pattern(text), pattern]
                .into_iter()
                .filter(|one| !one.is_empty())
                .map(compile)
                .collect()
        };
        let (mut identities, mut extensions) = (Vec::new(), Vec::new());
        for one in &authority.identities {
            identities.push([
                both(&one.issuer, &one.issuer_pattern)?,
                both(&one.subject, &one.subject_pattern)?,
            ]);
        }
        for (key, value) in &authority.extensions {
            let known = EXTENSIONS.iter().find(|(number, name, _)| {
                key == name || key.strip_prefix(FULCIO_OID) == Some(number)
            });
            let (_, name, claim) =
                known.ok_or_else(|| format!("{} is no extension of Fulcio's", quote(key)))?;
            extensions.push((*name, *claim, compile(&as_pattern(value))?));
        }
        Ok(Self { identities, extensions })
    }

    pub(crate) fn check(&self, holder: &CertificateInfo) -> Result<(), String> {
        let subject = holder.identity.as_ref().map_or("", |name| name.as_str());
        let issuer = holder.issuer.as_deref().unwrap_or_default();
        let fits = |matchers: &[Matcher], text| matchers.iter().all(|one| one.is_match(text));
        let is_named =
            |[issuers, subjects]: &[Vec<_>; 2]| fits(issuers, issuer) && fits(subjects, subject);
        if !self.identities.is_empty() && !self.identities.iter().any(is_named) {
            let [subject, issuer] = [subject, issuer].map(quote);
            return Err(format!("the signer is {subject} of the issuer {issuer}"));
        }
        for (name, claim, wanted) in &self.extensions {
            let found = claim(holder).as_deref().unwrap_or_default();
            if !wanted.is_match(found) {
                return Err(format!("the certificate's {name} is {}", quote(found)));
            }
        }
        Ok(())
    }
}
