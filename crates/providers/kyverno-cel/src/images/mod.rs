//! ImageValidatingPolicy. Mutation pins digests, and validation verifies what the object names by then. A policy
//! with conditions, which pinning may change, is judged in both stages.

mod attestors;
mod containers;
mod functions;
mod selection;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use portcullis_admission::{Abort, Action, Context, Findings, LogicBuilder, Match, Rule};
use portcullis_cel::{Program, Type};
use portcullis_images::{Images, Reference};
use portcullis_kyverno_common::Status;
use portcullis_kyverno_common::images::{Digests, is_on, literal_host, refuse_providers};
use portcullis_kyverno_common::unpinned::without_digests;
use portcullis_schema::Schema;
use portcullis_value::{Document, Draft, Field, quote};
use serde_json::{Map, Value as Json, json};

use crate::autogen::{Rewriter, Template};
use crate::bound::{Bound, Shared};
use crate::compiling::{Compiling, Extras};
use crate::evaluation::{Inputs, Run, Stop};
use crate::loader::Lowering;
use crate::policy::{Body, Policy};
use crate::schemas;
use crate::validating::{self, Validations};
use attestors::Attestor;
use containers::Container;
pub(crate) use functions::Verifier;
use selection::Selection;

pub(crate) const IMAGES: usize = 8;
pub(crate) const ATTESTORS: usize = 9;
pub(crate) const ATTESTATIONS: usize = 10;
/// The image that `matchImageReferences` is asked about.
pub(crate) const REF: usize = 11;

pub(crate) struct Verification {
    selection: Selection,
    /// `images`.
    extractors: Vec<(String, Program)>,
    attestors: Vec<Attestor>,
    /// Names and predicate types.
    attestations: Vec<(String, String)>,
    /// The values of the variables `attestors` and `attestations`.
    names: [Document; 2],
    digests: Digests,
    is_required: bool,
    validations: Validations,
}

/// The items of a list by their names, each of which is used once.
fn by_name(list: &Field<'_>, value: fn(&str) -> Json, findings: &mut Findings) -> Document {
    let mut all = Map::new();
    for name in list.items().map(|item| item.get("name")) {
        if name.is_blank() {
            findings.refuse(&name, "must be set");
        } else if all.insert(name.text().into(), value(name.text())).is_some() {
            findings.refuse(&name, format_args!("{} is used twice", quote(name.text())));
        }
    }
    Json::from(all).into()
}

impl Body for Verification {
    const EXTRAS: Extras = Extras::Images;

    fn schema() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(schemas::image_validating);
        &SCHEMA
    }

    fn compile(spec: &Field<'_>, copy: Option<&Template>, compiling: &mut Compiling<'_>) -> Self {
        let [attestors, attestations, switches] =
            ["attestors", "attestations", "validationConfigurations"].map(|key| spec.get(key));
        refuse_providers(&spec.get("credentials"), compiling.findings);
        by_name(&spec.get("images"), |_| Json::Null, compiling.findings);
        let extractors = spec.get("images").items().filter_map(|item| {
            let wanted = [Type::list(Type::String), Type::list(Type::Dyn), Type::Dyn];
            let program = compiling.expression(&item.get("expression"), &wanted)?;
            Some((item.get("name").text().to_owned(), program))
        });
        Self {
            extractors: extractors.collect(),
            selection: Selection::compile(&spec.get("matchImageReferences"), compiling),
            names: [
                by_name(&attestors, |name| json!({"name": name}), compiling.findings),
                by_name(&attestations, |name| name.into(), compiling.findings),
            ],
            digests: Digests::read(*switches, attestors.has_items()),
            is_required: is_on(*switches, "required"),
            attestors: attestors.items().map(|it| Attestor::compile(&it, compiling)).collect(),
            attestations: attestations
                .items()
                .map(|it| attestors::attestation(&it, compiling))
                .collect(),
            validations: Validations::compile(spec, copy, compiling),
        }
    }

    fn rewriter() -> Option<Rewriter> {
        Validations::rewriter()
    }

    fn lower(bound: &Arc<Bound<Self>>, scope: Match, lowering: &mut Lowering<'_>) -> (Rule, bool) {
        let (object, settings) = (lowering.object, &bound.shared.settings);
        let spec = object.root().get("spec");
        let sources = || spec.get("attestors").items().map(|it| it.at(&["cosign", "source"]));
        lowering.loaded.remark(object, |_, findings| {
            settings.advise_on_credentials(&spec.get("credentials"), findings);
            for secret in sources().flat_map(|source| source.get("PullSecrets").items()) {
                settings.advise_on_secret(&secret.get("name"), findings);
            }
        });
        let globs = spec.get("matchImageReferences").items().map(|it| it.get("glob"));
        let named = globs.chain(sources().map(|source| source.get("repository")));
        lowering.needs.hosts.extend(named.filter_map(|it| literal_host(it.text())));
        let Digests { mutate, verify, checks_signatures } = bound.policy.own.body.digests;
        validating::lower(bound, scope, lowering, |logic, action| {
            let denies = action == Action::Deny;
            let may_pin = denies && (mutate || (checks_signatures && !verify));
            let has_conditions =
                !bound.policy.own.conditions.is_empty() || !bound.shared.exceptions.is_empty();
            let is_judged_twice = denies && has_conditions && settings.suite.is_none();
            let logic = logic
                .only_if(may_pin, |logic| logic.mutating(Bound::pin).pinning())
                .only_if(is_judged_twice, LogicBuilder::judged_when_pinned);
            logic.validating(move |bound, context, findings| {
                bound.shared.settings.validate(context, findings, |findings| {
                    let result = bound.as_seen(context, |policy, context| {
                        judge(policy, &bound.shared, denies, context, findings)
                    });
                    bound.shared.conclude(result, findings)
                })
            })
        })
    }
}

impl Bound<Verification> {
    /// What it cannot pin, and any error, is left for validation to report.
    fn pin(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        let shared = &self.shared;
        let result = self.as_seen(context, |policy, context| {
            if !policy.body.digests.pins(&context.request) {
                return Ok(());
            }
            admitted(policy, shared, context)?;
            let mut outcome = Ok(());
            let all = containers::lists(&context.request).into_iter().flat_map(|(_, list)| list);
            for Container { image, field, .. } in all.filter(|it| it.is_new) {
                if let Ok(name @ Reference { digest: None, .. }) = Reference::parse(image)
                    && policy.body.selection.has(image, shared, context)?
                {
                    let pin = |digest: String| draft.set(&field, format!("{image}@{digest}"));
                    let found = Images(context).digest(name);
                    outcome = outcome.and(found.map(|found| found.into_iter().for_each(pin)));
                }
            }
            Ok(outcome?)
        });
        if let Err(Stop::Abort(abort)) = result { Err(abort) } else { Ok(()) }
    }
}

impl Verification {
    /// The variable `images`.
    fn images<'a>(
        &'a self,
        standard: &[(&'a str, Vec<Container<'a>>)],
        run: &Run<'a>,
        is_selected: impl Fn(&str) -> Result<bool, Stop>,
    ) -> Result<BTreeMap<&'a str, Vec<&'a str>>, Stop> {
        let names = |list: &[Container<'a>]| Vec::from_iter(list.iter().map(|it| it.image));
        let mut all = BTreeMap::from_iter(standard.iter().map(|(key, list)| (*key, names(list))));
        for (name, program) in &self.extractors {
            let items = run.evaluate(program)?.items();
            let images = items.and_then(|items| items.map(|it| it.as_str()).collect());
            let wrong = || Stop::Error(format!("images.{name} is no list of strings"));
            all.insert(name, images.ok_or_else(wrong)?);
        }
        for list in all.values_mut() {
            for image in std::mem::take(list) {
                list.extend(is_selected(image)?.then_some(image));
            }
        }
        Ok(all)
    }
}

/// Stops unless the exceptions and the match conditions leave the object to the policy.
fn admitted_as_it_is<'a>(
    policy: &Policy<Verification>,
    shared: &'a Shared,
    context: &Context<'a>,
) -> Result<Inputs<'a>, Stop> {
    let inputs = Inputs::new(shared, context, context.request)?.with_exceptions(shared)?;
    shared.admit(&inputs.run(&inputs.slots()), &policy.conditions)?;
    Ok(inputs)
}

/// The same for the object with or without its digests.
fn admitted<'a>(
    policy: &Policy<Verification>,
    shared: &'a Shared,
    context: &Context<'a>,
) -> Result<Inputs<'a>, Stop> {
    let stop = match admitted_as_it_is(policy, shared, context) {
        Err(stop @ (Stop::Unmet(_) | Stop::Exempt(_))) => stop,
        other => return other,
    };
    let allowed = without_digests(context, |seen| match admitted_as_it_is(policy, shared, seen) {
        Err(Stop::Abort(abort)) => Err(abort),
        other => Ok(other.ok().map(|inputs| inputs.allowed)),
    });
    let mut inputs = Inputs::new(shared, context, context.request)?;
    inputs.allowed = allowed?.ok_or(stop)?;
    Ok(inputs)
}

fn judge(
    policy: &Policy<Verification>,
    shared: &Shared,
    denies: bool,
    context: &Context<'_>,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let (body, request) = (&policy.body, &context.request);
    let (verifier, standard) = (Verifier::default(), containers::lists(request));
    let mut inputs = admitted(policy, shared, context)?;
    inputs.calls.verifier = Some((body, &verifier));
    let early = inputs.slots();
    let run = inputs.run(&early);
    let images = body.images(&standard, &run, |it| body.selection.has(it, shared, context))?;
    let containers = || standard.iter().flat_map(|(_, list)| list);
    let fields = HashMap::<_, _>::from_iter(containers().rev().map(|it| (it.image, &it.field)));
    let field = |image: &str| fields.get(image).map(|&field| field.clone());
    let new = HashSet::<_>::from_iter(containers().filter(|it| it.is_new).map(|it| it.image));
    let selected = || images.values().flatten().copied();

    for image in selected() {
        let name = Reference::parse(image).map_err(|error| Stop::Error(error.to_string()))?;
        let digests = match fields.contains_key(image) {
            true if !new.contains(image) => continue,
            true => body.digests,
            false => Digests { mutate: false, checks_signatures: false, ..body.digests },
        };
        if name.digest.is_none() && digests.insists(request, denies) {
            let is_missing = digests.pins(request) && Images(context).digest(name)?.is_none();
            let cause = if is_missing { ", and is not in its registry" } else { "" };
            let message = format!("image {image} does not have a digest{cause}");
            shared.fail(&message, field(image), findings);
            return Ok(());
        }
    }

    // Variables are worked out anew, since they may use `images`.
    let (listed, mut slots) = (Document::from(json!(images)), early);
    [slots[IMAGES], slots[ATTESTORS], slots[ATTESTATIONS]] =
        [&listed, &body.names[0], &body.names[1]].map(Document::root);
    let (run, mut authorities) = (inputs.run(&slots), Vec::new());
    for attestor in &body.attestors {
        authorities.push(match attestor.authority(&run) {
            Err(Stop::Error(error)) => Err(error),
            other => Ok(other?),
        });
    }
    verifier.authorities.get_or_init(|| authorities);
    let failure = body.validations.first_failure(&run)?;
    shared.annotate(run.annotations(&policy.annotations)?, findings);
    let verified = verifier.verified.borrow();
    let unverified = || selected().filter(|image| verified.get(*image) != Some(&true));
    let refused = unverified().find(|image| verified.contains_key(*image));
    let (message, image) = match (failure, refused, unverified().next()) {
        (Some((message, _)), ..) => {
            (message, refused.or(selected().next().filter(|_| selected().count() == 1)))
        }
        (None, Some(image), _) if body.is_required => {
            (format!("image {image} failed signature or attestation verification"), Some(image))
        }
        (None, None, Some(image)) if body.is_required => {
            let cause = "the policy performed no signature or attestation check on it";
            (format!("image {image} is not verified: {cause}"), Some(image))
        }
        _ => {
            shared.record(Status::Pass, "success");
            return Ok(());
        }
    };
    shared.fail(&message, image.and_then(field), findings);
    Ok(())
}
