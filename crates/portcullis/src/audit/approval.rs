//! `portcullis approve` and `portcullis decline`. Both act with the user's own rights, as kubectl does.

use std::collections::BTreeSet;
use std::io::{Write, stderr, stdin};

use anyhow::{Context, Error, bail, ensure};
use clap::{Args, Command, FromArgMatches};
use portcullis_admission::{Audit, Kind, ObjectName, PolicyObject, PolicySet};
use portcullis_cluster::{Api, object_path};
use portcullis_manage::Answer;
use portcullis_schema::names::parse_namespace;
use portcullis_value::{Document, one_line, quote};
use serde_json::{Value as Json, json};

use super::Scan;
use super::rules::{Chosen, choose};
use crate::Exit;
use crate::cli::print;
use crate::connection::Connection;
use crate::live::Live;
use crate::report::{caution, to_yaml};

#[derive(Args)]
pub(crate) struct Options {
    /// The name of an ExceptionRequest
    #[arg(value_name = "REQUEST")]
    name: String,

    /// Its namespace
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: String,

    /// Do not ask, but refuse any version other than the one that was shown with this digest
    #[arg(long)]
    digest: Option<String>,

    /// Show it, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub(crate) struct DeclineOptions {
    /// Why, for the team to read
    #[arg(long, value_name = "TEXT")]
    reason: String,

    #[command(flatten)]
    request: Options,
}

pub(crate) fn approve(options: &Options) -> anyhow::Result<Exit> {
    answer(options, None)
}

pub(crate) fn decline(options: &DeclineOptions) -> anyhow::Result<Exit> {
    ensure!(!options.reason.trim().is_empty(), "--reason must tell the team why");
    answer(&options.request, Some(&options.reason))
}

fn answer(options: &Options, declined: Option<&str>) -> anyhow::Result<Exit> {
    let (live, kind) = (Live::connect(&options.connection)?, Kind::ExceptionRequest);
    let id = quote(&format!("{}/{}", options.namespace, options.name));
    // It is read once. What is shown and what is stored both come from this copy.
    let request = live.get(&kind.resource(), &options.namespace, &options.name)?;
    let request = request.with_context(|| format!("there is no ExceptionRequest {id}"))?;
    let request = PolicyObject { gvk: kind.gvk(), document: request.into() };
    let answer = Answer { request: &request, declined };
    if let Some(seen) = &options.digest {
        answer.check_digest(seen).map_err(Error::msg)?;
    }
    let exception = answer.exception(&live.runtime.block_on(user(&live.api))?);
    let (verb, done) =
        if declined.is_some() { ("Decline", "Declined") } else { ("Approve", "Approved") };
    let covered = match declined {
        None => {
            coverage(&live, &answer, &exception).with_context(|| format!("cannot approve {id}"))?
        }
        Some(_) => String::new(),
    };
    print(to_yaml(Document::from(&exception).root())? + &covered)?;
    if options.dry_run {
        return Ok(Exit::Passed);
    }
    if options.digest.is_none() {
        write!(stderr(), "{verb} it? [y/N] ")?;
        let mut line = String::new();
        if stdin().read_line(&mut line)? == 0 {
            writeln!(stderr())?;
        }
        let (is_yes, digest) = (matches!(line.trim(), "y" | "yes"), request.digest());
        ensure!(is_yes, "nothing was changed; to answer this version, add --digest {digest}");
    }
    store(&live, &answer, exception)?;
    print(format!("{done} {id}.\n"))
}

/// Who the API server takes us for.
pub(crate) async fn user(api: &Api) -> anyhow::Result<String> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let asked = api.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", &review);
    let review = asked.await.context("cannot find out who you are")?;
    Ok(review.root().at(&["status", "userInfo", "username"]).text().into())
}

fn store(live: &Live, answer: &Answer<'_>, mut exception: Json) -> anyhow::Result<()> {
    let (resource, Live { runtime, api, .. }) = (Kind::Exception.resource(), live);
    let (name, opposite) = (answer.name(), answer.opposite());
    let path = |name: &str| object_path(&resource, "", name);
    let earlier = live.get(&resource, "", &name)?;
    if let Some(earlier) = &earlier {
        answer.may_replace(earlier.root()).map_err(Error::msg)?;
        let version = earlier.root().at(&["metadata", "resourceVersion"]);
        exception["metadata"]["resourceVersion"] = version.to_json();
    }
    let other = live.get(&resource, "", &opposite)?;
    if other.as_ref().is_some_and(|stored| answer.overturns(stored.root())) {
        let deleted = runtime.block_on(api.delete(&path(&opposite)));
        deleted.with_context(|| format!("cannot delete the Exception {}", quote(&opposite)))?;
    } else if other.is_some() && answer.declined.is_some() {
        let name = quote(&opposite);
        caution(&format!(
            "the Exception {name} is not for this version, so it stays; delete it to end it"
        ));
    }
    let stored = match earlier {
        Some(_) => runtime.block_on(api.replace(&path(&name), &exception)),
        None => runtime.block_on(api.create(&path(""), &exception)),
    };
    stored.map(drop).with_context(|| format!("cannot store the Exception {}", quote(&name)))
}

/// Refuses what cannot be approved. For the rest, lists the stored objects that it would let off, as
/// comments.
fn coverage(live: &Live, answer: &Answer<'_>, exception: &Json) -> anyhow::Result<String> {
    let plain = super::Options::augment_args(Command::new("audit")).try_get_matches_from([""])?;
    let mut options = super::Options::from_arg_matches(&plain)?;
    options.namespace = answer.request.own_namespace().map(Into::into);
    let Chosen { engine, mut stored, problems, ready, .. } = choose(&options, live)?;
    problems.iter().for_each(|problem| caution(&problem.to_string()));
    let Some((store, served, audit)) = ready else { bail!("the cluster's rules cannot be loaded") };
    let beside = stored.iter().cloned().collect();
    let (remarks, _) = engine.library.check(answer.request, &beside, &served.discovery);
    stored.push(PolicyObject {
        gvk: Kind::Exception.gvk(),
        document: Document::from(exception).into(),
    });
    let edition = engine.library.try_out(stored, &served.discovery);
    let all = engine.with_edition(&edition, Vec::new()).policies;
    if let Some(objection) = answer.objection(&remarks, &all) {
        bail!("{objection}");
    }
    let approval = all.exceptions().iter().find(|one| *one.name == answer.name());
    let approval = approval.context("its Exception would have faults")?;
    let after = all.only(|rule| approval.waives(rule));
    let before = audit.policies().with_rules(after.rules().to_vec());
    let (namespace, fetchers) = (options.namespace.as_deref(), &engine.built_in.fetchers);
    let mut scan = Scan { live, store, served, audit, namespace, fetchers };
    let (mut gaps, mut text) = (BTreeSet::new(), String::new());
    let mut breaches = |policies: &PolicySet| {
        let mut found = BTreeSet::new();
        scan.audit = Audit::new(policies).into();
        gaps.extend(
            scan.audit.left_out().iter().map(|one| format!("{}: {}", one.rule, one.reason)),
        );
        gaps.extend(scan.decide(|page, decisions| {
            for (object, decision) in page.objects.iter().zip(decisions) {
                let (kind, name) = (&page.resource.gvk.kind, ObjectName::of(object.root()));
                let line = |rule| format!("{kind} {name}, from {rule}");
                found.extend(decision.violations.into_iter().map(|one| line(one.rule)));
            }
        })?);
        anyhow::Ok(found)
    };
    let covered = &breaches(&before)? - &breaches(&after)?;
    text += match covered.is_empty() {
        true => "# It newly covers no stored object, only those to come that fit its match.\n",
        false => "# It newly covers these stored objects, and those to come that fit its match:\n",
    };
    let covered = covered.iter().map(|line| format!("#   {}\n", one_line(line)));
    text.extend(covered.chain(gaps.iter().map(|gap| format!("# Not seen: {}\n", one_line(gap)))));
    Ok(text)
}
