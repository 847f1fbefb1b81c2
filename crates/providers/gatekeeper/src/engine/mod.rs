//! The code of a template, in one of its two languages.

mod cel;
mod rego;

use portcullis_admission::Findings;
use portcullis_rego::Version;
use portcullis_value::{Field, quote};

pub(crate) use cel::Cel;
pub(crate) use rego::{Rego, Sources, elements, read_version};

const REGO: &str = "Rego";
const CEL: &str = "K8sNativeValidation";

pub(crate) enum Engine {
    Rego(Rego),
    Cel(Cel),
}

impl Engine {
    /// Only the code that will run is compiled.
    pub(crate) fn compile(
        target: &Field<'_>,
        force_rego: bool,
        findings: &mut Findings,
    ) -> Option<Self> {
        let code = target.get("code");
        let mut source_of = |engine| {
            let mut entries = code.items().filter(|entry| entry.get("engine").text() == engine);
            let first = entries.next();
            entries.for_each(|again| findings.refuse(&again.get("engine"), "is given twice"));
            first.map(|entry| entry.get("source"))
        };
        let (cel, listed_rego) = (source_of(CEL), source_of(REGO));
        for engine in code.items().map(|entry| entry.get("engine")) {
            if ![REGO, CEL].contains(&engine.text()) {
                let name = quote(engine.text());
                findings.advise(
                    &engine,
                    format_args!("{name} is neither {REGO} nor {CEL}, and is not run"),
                );
            }
        }
        let rego =
            Some(target.clone()).filter(|entry| !entry.get("rego").is_blank()).or(listed_rego);
        match (cel, rego) {
            (Some(cel), rego) if !force_rego || rego.is_none() => {
                Cel::compile(&cel, findings).map(Self::Cel)
            }
            (_, Some(rego)) => {
                let sources = Sources {
                    module: rego.get("rego"),
                    libraries: rego.get("libs"),
                    version: read_version(&rego.get("version"), Version::V0, findings),
                    refuses_v1_import: true,
                    has_external_data: true,
                };
                Rego::compile(&sources, findings).map(Self::Rego)
            }
            (_, None) => {
                findings
                    .refuse(target, format_args!("needs `rego`, or `code` for {REGO} or {CEL}"));
                None
            }
        }
    }

    /// Whether its verdict can depend on who is asking.
    pub(crate) fn judges_caller(&self) -> bool {
        match self {
            Self::Rego(rego) => rego.reads_user,
            Self::Cel(cel) => cel.needs.caller,
        }
    }

    pub(crate) fn reads_old_object(&self) -> bool {
        match self {
            Self::Rego(rego) => rego.reads_old_object,
            Self::Cel(cel) => cel.needs.old_object,
        }
    }
}
