//! What Fulcio writes into a certificate.

use portcullis_value::quote;

const FULCIO_OID: &str = "1.3.6.1.4.1.57264.1.";

/// By the end of their OID, and by name.
const EXTENSIONS: [(&str, &str); 21] = [
    ("1", "oidcIssuer"),
    ("2", "githubWorkflowTrigger"),
    ("3", "githubWorkflowSha"),
    ("4", "githubWorkflowName"),
    ("5", "githubWorkflowRepository"),
    ("6", "githubWorkflowRef"),
    ("8", "issuer"),
    ("9", "buildSignerURI"),
    ("10", "buildSignerDigest"),
    ("11", "runnerEnvironment"),
    ("12", "sourceRepositoryURI"),
    ("13", "sourceRepositoryDigest"),
    ("14", "sourceRepositoryRef"),
    ("15", "sourceRepositoryIdentifier"),
    ("16", "sourceRepositoryOwnerURI"),
    ("17", "sourceRepositoryOwnerIdentifier"),
    ("18", "buildConfigURI"),
    ("19", "buildConfigDigest"),
    ("20", "buildTrigger"),
    ("21", "runInvocationURI"),
    ("22", "sourceRepositoryVisibilityAtSigning"),
];

/// The name of an extension that is given by its name or its OID.
pub fn extension_name(key: &str) -> Result<&'static str, String> {
    let is_it =
        |(end, name): &(&str, &str)| key == *name || key.strip_prefix(FULCIO_OID) == Some(end);
    let found = EXTENSIONS.into_iter().find(is_it);
    found.map(|(_, name)| name).ok_or_else(|| format!("{} is no extension of Fulcio's", quote(key)))
}
