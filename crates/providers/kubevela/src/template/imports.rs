//! What a template may import.

use portcullis_admission::{Abort, Context, Findings, Listing};
use portcullis_cue::tree::File;
use portcullis_schema::names::nearest;
use portcullis_value::{cut, quote};

use super::{MAX_REMARKS, Template};
use crate::kinds::{self, DefinitionKind};

/// The standard library of CUE 0.14.
const STANDARD: &str = "crypto/ed25519 crypto/hmac crypto/md5 crypto/sha1 crypto/sha256 \
    crypto/sha512 encoding/base64 encoding/csv encoding/hex encoding/json encoding/toml \
    encoding/yaml html list math math/bits net path regexp strconv strings struct text/tabwriter \
    text/template time tool tool/cli tool/exec tool/file tool/http tool/os uuid";

const WORKLOAD_PROVIDERS: &str = "vela/base64 vela/config vela/cue vela/helm vela/http vela/kube";

const STEP_PROVIDERS: &str = "vela/builtin vela/config vela/email vela/helm vela/http vela/kube \
    vela/metrics vela/multicluster vela/oam vela/op vela/ql vela/query vela/terraform vela/time \
    vela/util";

/// Whether `cue` itself has this package. Any other is a provider or a Package, or does not exist.
pub(crate) fn is_standard(path: &str) -> bool {
    STANDARD.split(' ').any(|standard| standard == path)
}

/// The packages that vela-core adds for a kind of definitions.
pub(crate) fn providers(kind: DefinitionKind) -> impl Iterator<Item = &'static str> {
    match kind {
        DefinitionKind::Component | DefinitionKind::Trait => WORKLOAD_PROVIDERS,
        DefinitionKind::Policy => "",
        DefinitionKind::WorkflowStep => STEP_PROVIDERS,
    }
    .split_whitespace()
}

pub(super) fn check(
    context: &Context<'_>,
    kind: DefinitionKind,
    template: &Template<'_>,
    file: &File<'_>,
    findings: &mut Findings,
) -> Result<(), Abort> {
    let is_built_in = |path: &str| is_standard(path) || providers(kind).any(|known| known == path);
    let others = Vec::from_iter(file.imports.iter().filter(|import| !is_built_in(&import.path)));
    let packages = if others.is_empty() || kind == DefinitionKind::Policy {
        Vec::new()
    } else {
        context.list(&Listing::of(&kinds::packages()))?
    };
    context.budget.charge(others.len() * packages.len())?;
    let packages = || packages.iter().map(|package| package.root().at(&["spec", "path"]).text());
    let unknown = others.iter().filter(|import| packages().all(|path| path != import.path));
    for import in unknown.take(MAX_REMARKS) {
        let path = import.path.as_str();
        let is_for = |kind| providers(kind).any(|known| known == path);
        let why = match nearest(path, STANDARD.split(' ').chain(providers(kind))) {
            _ if kind == DefinitionKind::Policy && path.starts_with("vela/") => {
                "a policy can import only CUE's standard library".into()
            }
            _ if DefinitionKind::ALL.into_iter().any(is_for) => {
                format!("that provider is not there for a {}", kind.resource().gvk.kind)
            }
            Some(near) => format!("did you mean {}?", quote(near)),
            None if kind == DefinitionKind::Policy => "it is not in CUE's standard library".into(),
            None => format!(
                "it is neither standard nor a provider, and no Package has that path; {}",
                crate::remedy_for_missing(context)
            ),
        };
        let problem = format!("cannot import {}: {why}", quote(&cut(path, 256)));
        template.refuse(import.span.start, &problem, findings);
    }
    Ok(())
}
