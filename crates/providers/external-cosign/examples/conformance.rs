//! Verifies the bundles of a checkout of sigstore/sigstore-conformance.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use portcullis_conformance::Tally;
use portcullis_external_cosign::{TrustedRoot, Verifier};
use portcullis_images::{Authority, Identity};

/// Who signed the cases that name nobody.
const ISSUER: &str = "https://token.actions.githubusercontent.com";
const SUBJECT: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/\
    .github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";

fn verify(case: &Path) -> io::Result<Result<(), String>> {
    let text = |name| fs::read_to_string(case.join(name)).ok();
    let line = |name, usual: &str| text(name).map_or(usual.into(), |text| text.trim().to_owned());
    let (issuer, subject) = (line("issuer", ISSUER), line("identity", SUBJECT));
    let authority = match text("key.pub") {
        Some(key) => Authority { key, ..Authority::default() },
        None => {
            let identities = vec![Identity { issuer, subject, ..Identity::default() }];
            Authority { identities, ..Authority::default() }
        }
    };
    let file = fs::read(case.join("artifact")).or_else(|_| fs::read(case.join("../a.txt")))?;
    let bundle = fs::read(case.join("bundle.sigstore.json"))?;
    let root = text("trusted_root.json")
        .map_or(Ok(TrustedRoot::default()), |text| TrustedRoot::parse(&text));
    Ok(root.and_then(|root| Verifier::new(&authority, &root)?.verify_file(&file, &bundle)))
}

fn main() -> io::Result<ExitCode> {
    let checkout = env::args().nth(1).unwrap_or_default();
    let mut tally = Tally::default();
    for entry in fs::read_dir(Path::new(&checkout).join("test/assets/bundle-verify"))? {
        let entry = entry?;
        if !entry.path().is_dir() {
            continue;
        }
        let name = entry.file_name().to_string_lossy().into_owned();
        match (verify(&entry.path())?, name.ends_with("_fail")) {
            (Ok(()), true) => tally.fail(name, "it was verified"),
            (Err(reason), false) => tally.fail(name, reason),
            _ => tally.pass(),
        }
    }
    Ok(tally.report("sigstore"))
}
