//! `attestors` and `attestations`.

use portcullis_cel::{Program, Type};
use portcullis_images::Authority;
use portcullis_kyverno_common::images::{NO_KMS, NO_NOTATION, checked, hash, identity, text_map};
use portcullis_value::Field;

use crate::compiling::Compiling;
use crate::evaluation::{Run, Stop};

type Part = fn(&mut Authority) -> &mut String;

/// What an expression may give: its place under `cosign`, and the key of a literal there.
const PARTS: [(&[&str], &str, Part); 3] = [
    (&["key"], "data", |it| &mut it.key),
    (&["certificate", "cert"], "value", |it| &mut it.certificate),
    (&["certificate", "certChain"], "value", |it| &mut it.roots),
];

/// cosign's short names for predicate types.
const TYPES: [(&str, &str); 10] = [
    ("custom", "https://cosign.sigstore.dev/attestation/v1"),
    ("cyclonedx", "https://cyclonedx.org/bom"),
    ("link", "https://in-toto.io/Link/v1"),
    ("openvex", "https://openvex.dev/ns"),
    ("slsaprovenance", "https://slsa.dev/provenance/v0.2"),
    ("slsaprovenance02", "https://slsa.dev/provenance/v0.2"),
    ("slsaprovenance1", "https://slsa.dev/provenance/v1"),
    ("spdx", "https://spdx.dev/Document"),
    ("spdxjson", "https://spdx.dev/Document"),
    ("vuln", "https://cosign.sigstore.dev/attestation/vuln/v1"),
];

pub(super) struct Attestor {
    pub(super) name: String,
    authority: Authority,
    expressions: Vec<(Part, Program)>,
}

impl Attestor {
    pub(super) fn compile(field: &Field<'_>, compiling: &mut Compiling<'_>) -> Self {
        const OWN_ROOT: &str = "a trusted root in a policy is not supported: use --trusted-root";
        let cosign = field.get("cosign");
        let refused = [
            (field.get("notary"), NO_NOTATION),
            (cosign.at(&["key", "kms"]), NO_KMS),
            (cosign.get("tuf"), OWN_ROOT),
            (cosign.get("trustedRoot"), OWN_ROOT),
        ];
        let is_set = |it: &Field<'_>| !it.text().is_empty() || (**it).entries().len() > 0;
        let mut problems = Vec::from_iter(
            refused.into_iter().filter(|it| is_set(&it.0)).map(|(at, why)| (at, why.to_owned())),
        );
        if ["key", "keyless", "certificate"].iter().filter(|key| cosign.get(key).is_map()).count()
            != 1
        {
            let problem = "needs exactly one of key, keyless and certificate";
            problems.extend(problems.is_empty().then(|| (field.get("cosign"), problem.into())));
        }
        let text = |path: &[&str]| (*cosign).at(path).text().to_owned();
        let identities = cosign.at(&["keyless", "identities"]).items();
        let mut authority = Authority {
            identities: identities.filter_map(|it| identity(*it)).collect(),
            roots: text(&["keyless", "roots"]),
            annotations: text_map(*cosign.get("annotations")),
            repository: text(&["source", "repository"]),
            tag_prefix: text(&["source", "tagPrefix"]),
            ignore_log: cosign.at(&["ctlog", "insecureIgnoreTlog"]).is_true(),
            ignore_sct: cosign.at(&["ctlog", "insecureIgnoreSCT"]).is_true(),
            log_key: text(&["ctlog", "rekorPubKey"]),
            ct_log_key: text(&["ctlog", "ctLogPubKey"]),
            timestamp_chain: text(&["ctlog", "tsaCertChain"]),
            any_bundle: true,
            ..Authority::default()
        };
        let algorithm = cosign.at(&["key", "hashAlgorithm"]);
        match hash(algorithm.text()) {
            Ok(hash) => authority.hash = hash,
            Err(problem) => problems.push((algorithm, problem)),
        }
        let (mut expressions, mut is_literal) = (Vec::new(), true);
        for (path, key, part) in PARTS {
            let [literal, expression] = [key, "expression"].map(|key| cosign.at(path).get(key));
            part(&mut authority).push_str(literal.text().trim());
            if !expression.is_blank() {
                let program = compiling.expression(&expression, &[Type::String, Type::Dyn]);
                expressions.extend(program.map(|program| (part, program)));
                is_literal = false;
            }
        }
        if problems.is_empty() && is_literal {
            problems.extend(checked(authority.clone()).err().map(|problem| (cosign, problem)));
        }
        problems.iter().for_each(|(at, problem)| compiling.findings.refuse(at, problem));
        Self { name: field.get("name").text().into(), authority, expressions }
    }

    pub(super) fn authority<'a>(&'a self, run: &Run<'a>) -> Result<Authority, Stop> {
        let mut authority = self.authority.clone();
        for (part, program) in &self.expressions {
            let text = run.evaluate(program)?.as_str().map(str::trim).filter(|it| !it.is_empty());
            let text = text.ok_or_else(|| Stop::Error("its expression gives no text".into()))?;
            *part(&mut authority) = text.into();
        }
        checked(authority).map_err(Stop::Error)
    }
}

/// The name and the predicate type of an attestation.
pub(super) fn attestation(field: &Field<'_>, compiling: &mut Compiling<'_>) -> (String, String) {
    let (referrer, kind) = (field.get("referrer"), field.at(&["intoto", "type"]));
    if !referrer.is_null() {
        let problem =
            "a referrer is not supported: only cosign's in-toto attestations are verified";
        compiling.findings.refuse(&referrer, problem);
    } else if kind.is_blank() {
        compiling.findings.refuse(&kind, "must be set");
    }
    let known = TYPES.iter().find(|(short, _)| *short == kind.text());
    (field.get("name").text().into(), known.map_or(kind.text(), |it| it.1).into())
}
