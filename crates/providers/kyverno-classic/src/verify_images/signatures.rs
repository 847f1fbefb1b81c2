//! The signatures and attestations that one item of `verifyImages` asks for.

use portcullis_images::{Authority, Format, Images, Reference, Unverified};
use portcullis_kyverno_common::images::{NO_NOTATION, literal_host, text_map};
use portcullis_value::{Document, Field, Value};
use serde_json::Value as Json;

use super::attestors::{Checked, Set};
use super::filled;
use crate::conditions::Conditions;
use crate::fault::Fault;
use crate::reader::Reader;
use crate::scalars::joined;
use crate::variables::{Scope, Template, Text};

pub(super) struct Signatures {
    format: Format,
    /// `repository` and `annotations`, for the attestors that have none.
    options: Template,
    attestors: Vec<Set>,
    /// That of the deprecated fields. With attestations, it is for those alone.
    short: Option<Set>,
    attestations: Box<[Attestation]>,
    /// `validate`, with its message.
    deny: Option<(Conditions, Text)>,
}

struct Attestation {
    /// The variable that has its predicate.
    name: String,
    kind: Template,
    attestors: Vec<Set>,
    conditions: Box<[Conditions]>,
}

impl Signatures {
    /// `None` if the item is only about digests.
    pub(super) fn read(item: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let (kind, oci) = (item.get("type"), item.get("cosignOCI11"));
        match kind.text() {
            "" | "Cosign" | "SigstoreBundle" => {}
            "Notary" => reader.findings.refuse(&kind, NO_NOTATION),
            _ => reader.findings.refuse_choice(&kind, "Cosign or SigstoreBundle"),
        }
        if oci.is_true() {
            reader.findings.refuse(&oci, "cosign's experimental OCI 1.1 mode is not supported");
        }
        reader.uses.needs.hosts.extend(literal_host(item.get("repository").text()));
        let attestors = Set::read_all(&item.get("attestors"), reader);
        let short = Set::read_short(item, reader);
        let has_signer = !attestors.is_empty() || short.is_some();
        let attestations = item.get("attestations").items();
        let attestations =
            Box::from_iter(attestations.map(|it| Attestation::read(&it, has_signer, reader)));
        let (deny, message) = (item.at(&["validate", "deny"]), item.at(&["validate", "message"]));
        if deny.is_map() && attestations.is_empty() {
            reader.findings.refuse(&deny, "can be used only with attestations");
        }
        (has_signer || !attestations.is_empty()).then(|| Self {
            format: if kind.text() == "SigstoreBundle" { Format::Bundle } else { Format::Legacy },
            options: Template::of_fields(item, &["repository", "annotations"], reader),
            attestors,
            short,
            attestations,
            deny: deny.is_map().then(|| {
                (Conditions::read(&deny.get("conditions"), reader), Text::read(&message, reader))
            }),
        })
    }

    /// `image` has a digest. `name` is what messages call it, and `described` is the variable `image`.
    pub(super) fn verify(
        &self,
        image: Reference<'_>,
        name: &str,
        described: &Json,
        scope: &Scope<'_>,
    ) -> Checked {
        let (options, is_bundle) = (filled(&self.options, scope)?, self.format == Format::Bundle);
        let base = &Authority {
            repository: options.root().get("repository").text().into(),
            annotations: text_map(options.root().get("annotations")),
            format: self.format,
            wildcards: !is_bundle,
            any_bundle: is_bundle,
            ..Authority::default()
        };
        let short = self.short.iter().filter(|_| self.attestations.is_empty());
        for (index, set) in self.attestors.iter().chain(short).enumerate() {
            let test = &mut |authority: &Authority| {
                let verified = Images(scope.context).verify(image, authority)?;
                Ok(verified.map_err(|why| self.in_words(why, "no signatures found")))
            };
            if let Err(error) = set.holds(base, &format!(".attestors[{index}]"), scope, test)? {
                return Ok(Err(format!("failed to verify image {name}: {error}")));
            }
        }
        let mut names = serde_json::json!({"image": described});
        for (index, attestation) in self.attestations.iter().enumerate() {
            let (kind, known) = (filled(&attestation.kind, scope)?, Document::from(&names));
            let (kind, scope) = (kind.root().text(), &scope.with_names(known.root()));
            let own = Some(&attestation.attestors).filter(|own| !own.is_empty());
            let sets = own.unwrap_or(&self.attestors).iter().chain(&self.short);
            for (position, set) in sets.enumerate() {
                let test = &mut |authority: &Authority| {
                    let statements = match Images(scope.context)
                        .attestations(image, authority, kind)?
                    {
                        Ok(statements) => statements,
                        Err(why) => {
                            let absent = format!("attestions not found for predicate type {kind}");
                            return Ok(Err(self.in_words(why, &absent)));
                        }
                    };
                    let mut predicates = statements.root().items().map(|it| it.get("predicate"));
                    for predicate in predicates.clone() {
                        let unmet = match attestation.unmet(predicate, scope) {
                            Ok(None) => continue,
                            Ok(Some(why)) => format!(
                                "attestation checks failed for {name} and predicate {kind}: {why}"
                            ),
                            Err(fault) => fault.during("failed to check attestations").recover()?,
                        };
                        return Ok(Err(unmet));
                    }
                    if let Some(first) = predicates.next().filter(|_| !attestation.name.is_empty())
                    {
                        scope.budget().allocate(first.json_size())?;
                        names[&attestation.name] = first.to_json();
                    }
                    Ok(Ok(()))
                };
                let path = format!(".attestations[{index}].attestors[{position}]");
                if let error @ Err(_) = set.holds(base, &path, scope, test)? {
                    return Ok(error);
                }
            }
        }
        let denial = match self.denial(&scope.with_names(Document::from(&names).root())) {
            Ok(None) => return Ok(Ok(())),
            Ok(Some(message)) => message,
            Err(fault) => fault.during("failed to check deny conditions").recover()?,
        };
        Ok(Err(format!("validation in verifyImages failed: {denial}")))
    }

    fn denial(&self, scope: &Scope<'_>) -> Result<Option<String>, Fault> {
        let Some((conditions, message)) = &self.deny else { return Ok(None) };
        let Some(met) = conditions.test(scope)? else { return Ok(None) };
        let parts = [message.string(scope)?, met.message(|text| text.string(scope))?];
        Ok(Some(match joined(parts.iter().map(String::as_str), "; ") {
            message if message.is_empty() => "validation error: imageVerify failed".into(),
            message => message,
        }))
    }

    /// `absent` is for the old format.
    fn in_words(&self, why: Unverified, absent: &str) -> String {
        const NO_BUNDLE: &str = "sigstore bundle verification failed: no matching signatures found";
        match (why, self.format) {
            (Unverified::Absent, Format::Bundle) => NO_BUNDLE.into(),
            (Unverified::Absent, _) => absent.into(),
            (why, Format::Bundle) => format!("{NO_BUNDLE}: {why}"),
            (why, _) => format!("no matching signatures: {why}"),
        }
    }
}

impl Attestation {
    fn read(field: &Field<'_>, has_signer: bool, reader: &mut Reader<'_>) -> Self {
        let is_old = field.get("type").is_blank() && !field.get("predicateType").is_blank();
        let kind = field.get(if is_old { "predicateType" } else { "type" });
        reader.require(&kind);
        let attestors = Set::read_all(&field.get("attestors"), reader);
        if attestors.is_empty() && !has_signer {
            let problem =
                "an attestation that anyone may have signed is not supported: give it attestors";
            reader.findings.refuse(field, problem);
        }
        let conditions = field.get("conditions").items();
        Self {
            name: field.get("name").text().into(),
            conditions: conditions.map(|it| Conditions::read(&it, reader)).collect(),
            kind: Template::read(&kind, reader),
            attestors,
        }
    }

    /// The messages of the conditions that a predicate does not meet, if there are such conditions.
    fn unmet(&self, predicate: Value<'_>, scope: &Scope<'_>) -> Result<Option<String>, Fault> {
        let scope = &scope.with_names(predicate);
        for conditions in &self.conditions {
            if !predicate.is_map() {
                return Err(Fault::error("failed to extract predicate from statement"));
            } else if conditions.test(scope)?.is_none() {
                return conditions.why_not(scope).map(Some);
            }
        }
        Ok(None)
    }
}
