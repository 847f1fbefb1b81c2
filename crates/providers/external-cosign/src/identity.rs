//! Whether a certificate is for someone whom an authority names.

use portcullis_images::{Authority, extension_name};
use portcullis_re2::{Matcher, Pattern, push_literal};
use portcullis_value::quote;
use sigstore_verify::crypto::CertificateInfo;

type Claim = fn(&CertificateInfo) -> &Option<String>;

/// Where each of Fulcio's extensions is found.
const CLAIMS: [(&str, Claim); 21] = [
    ("oidcIssuer", |holder| &holder.issuer),
    ("githubWorkflowTrigger", |holder| &holder.ci_claims.deprecated_github.workflow_trigger),
    ("githubWorkflowSha", |holder| &holder.ci_claims.deprecated_github.workflow_sha),
    ("githubWorkflowName", |holder| &holder.ci_claims.deprecated_github.workflow_name),
    ("githubWorkflowRepository", |holder| &holder.ci_claims.deprecated_github.workflow_repository),
    ("githubWorkflowRef", |holder| &holder.ci_claims.deprecated_github.workflow_ref),
    ("issuer", |holder| &holder.issuer),
    ("buildSignerURI", |holder| &holder.ci_claims.build_signer_uri),
    ("buildSignerDigest", |holder| &holder.ci_claims.build_signer_digest),
    ("runnerEnvironment", |holder| &holder.ci_claims.runner_environment),
    ("sourceRepositoryURI", |holder| &holder.ci_claims.source_repository_uri),
    ("sourceRepositoryDigest", |holder| &holder.ci_claims.source_repository_digest),
    ("sourceRepositoryRef", |holder| &holder.ci_claims.source_repository_ref),
    ("sourceRepositoryIdentifier", |holder| &holder.ci_claims.source_repository_identifier),
    ("sourceRepositoryOwnerURI", |holder| &holder.ci_claims.source_repository_owner_uri),
    ("sourceRepositoryOwnerIdentifier", |holder| {
        &holder.ci_claims.source_repository_owner_identifier
    }),
    ("buildConfigURI", |holder| &holder.ci_claims.build_config_uri),
    ("buildConfigDigest", |holder| &holder.ci_claims.build_config_digest),
    ("buildTrigger", |holder| &holder.ci_claims.build_trigger),
    ("runInvocationURI", |holder| &holder.ci_claims.run_invocation_uri),
    ("sourceRepositoryVisibilityAtSigning", |holder| {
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
            let name = extension_name(key)?;
            let known = CLAIMS.iter().find(|(known, _)| *known == name);
            let (_, claim) = known.ok_or_else(|| format!("the extension {name} cannot be read"))?;
            extensions.push((name, *claim, compile(&as_pattern(value))?));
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
