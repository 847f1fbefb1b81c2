//! `portcullis audit`: judges what a cluster holds, a page at a time. It only reads.

pub(crate) mod approval;
mod exceptions;
mod output;
mod rules;

use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use portcullis_admission::{Audit, Decision, Environment, LeftOut, namespaces};
use portcullis_audit::{Known, Page, Served, Store, Survey, Tally, Unread};
use portcullis_engine::Fetchers;
use portcullis_input::Problem;
use portcullis_offline::Outcome;
use portcullis_schema::Resource;
use portcullis_schema::names::parse_namespace;
use portcullis_value::Document;
use rayon::prelude::*;

use crate::Exit;
use crate::cli::print;
use crate::connection::Connection;
use crate::gatekeeper::compare::Comparison;
use crate::live::Live;
use crate::report::{Format, Progress, Report, caution};
use crate::rule_options::RuleOptions;
use output::Output;
use rules::Chosen;

#[derive(Args)]
pub(crate) struct Options {
    /// Only this Namespace, and what is in it
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<String>,

    /// With -p, run the cluster's other rules too, and not only those that the drafts bring or change
    #[arg(long, requires = "policy")]
    all_rules: bool,

    /// In place of the report, list where the status of Gatekeeper's constraints says otherwise
    #[arg(long, conflicts_with = "policy")]
    compare_gatekeeper: bool,

    /// The form of the report
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Output,

    #[command(flatten)]
    drafting: exceptions::Options,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    rules: RuleOptions,
}

fn problem(unread: &Unread) -> Problem {
    Problem::unread(&unread.resource, &unread.reason)
}

pub(crate) fn run(options: &Options) -> anyhow::Result<Exit> {
    let format = options.output.by_object();
    if options.compare_gatekeeper && !matches!(format, Some(Format::Text | Format::Json)) {
        bail!("--compare-gatekeeper prints only text and json");
    }
    let live = Live::connect(&options.connection)?.within(options.namespace.as_deref())?;
    let Chosen { engine, stored, drafts, problems, doubts, ready } = rules::choose(options, &live)?;
    let mut report =
        format.map_or_else(|| Report::silent(&engine), |one| Report::new(one, &engine));
    let Some((store, served, audit)) = ready else {
        return report.give_up(problems);
    };
    report.describe_rules(&engine, &stored);
    for LeftOut { rule, reason, .. } in audit.left_out() {
        caution(&format!("the rule {rule} is left out: {reason}"));
    }
    let namespace = options.namespace.as_deref();
    if let Some(name) =
        namespace.filter(|name| matches!(live.get(&namespaces(), "", name), Ok(None)))
    {
        bail!("there is no namespace {name} in {}", live.api.server());
    }

    let scan =
        Scan { live: &live, store, served, audit, namespace, fetchers: &engine.built_in.fetchers };
    if !options.drafting.draft_exceptions.is_empty() {
        return exceptions::draft(&options.drafting, scan, &problems);
    }
    if let Some(format) = format.filter(|_| options.compare_gatekeeper) {
        let mut comparison = Comparison::new(&stored, namespace)?;
        let unread = scan.run(|page, decisions| {
            comparison.add(page, &decisions);
            Ok(())
        })?;
        let problems: Vec<_> = problems.into_iter().chain(unread.iter().map(problem)).collect();
        return comparison.finish(format, &problems);
    }
    let mut tally = format.is_none().then(|| {
        let (formats, objects) = (&engine.built_in.formats, [stored, drafts].concat());
        Tally::new(&scan.audit, &scan.survey(), formats, &objects, namespace)
    });
    let judge =
        if options.output.shows_exceptions() { Audit::judge_for_report } else { Audit::judge };
    let unread = scan.run_by(judge, |page, decisions| {
        tally.iter_mut().for_each(|tally| tally.add(page, &decisions));
        let outcome = |(object, decision): (&Arc<Document>, Decision)| {
            let namespace = object.root().at(&["metadata", "namespace"]).text();
            let collection = portcullis_cluster::object_path(&page.resource, namespace, "");
            Ok(Outcome::of_stored(&page.resource, &collection, object, decision))
        };
        report.add(page.objects.iter().zip(decisions).map(outcome).collect())
    })?;
    let gaps = problems.iter().map(Problem::to_string).collect();
    let problems = problems.into_iter().chain(unread.iter().map(problem));
    report.add(problems.map(Err).collect())?;
    if report.is_empty() {
        // An empty namespace is in order. Rules that could never judge anything are a mistake.
        if scan.survey().kinds().is_empty() {
            let within = if namespace.is_some() { "a namespace" } else { "the cluster" };
            bail!("no rule is for a kind that {within} can hold, so nothing was judged");
        }
        caution("no object of the kinds that the rules are for is stored, so nothing was judged");
    }
    if let Some(whole) = tally.map(|tally| tally.finish(&[unread, doubts].concat(), gaps)) {
        print(match options.output {
            Output::Csv => whole.to_csv(),
            _ => portcullis_console::report_as_html(&whole, &live.api.server()),
        })?;
    }
    report.finish()
}

struct Scan<'a> {
    live: &'a Live,
    store: Store,
    served: Served,
    audit: Arc<Audit>,
    namespace: Option<&'a str>,
    fetchers: &'a Fetchers,
}

impl Scan<'_> {
    fn survey(&self) -> Survey {
        Survey::new(&self.store, &self.served, &self.audit, self.namespace)
    }

    /// Hands `take` each page with its verdicts, and returns the kinds that could not be read.
    fn run(
        &self,
        take: impl FnMut(&Page, Vec<Decision>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<Unread>> {
        self.run_by(Audit::judge, take)
    }

    fn run_by(
        &self,
        judge: fn(&Audit, &Resource, &Document, Environment<'_>) -> Decision,
        mut take: impl FnMut(&Page, Vec<Decision>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<Unread>> {
        let Self { live, store, served, audit, namespace, fetchers } = self;
        let mut survey = self.survey();
        let known =
            live.runtime.block_on(Known::read(store, served, survey.kinds_read(), *namespace));
        let (known, mut progress) = (known.indexed(audit.policies()), Progress::new(0));
        while let Some(page) = live.runtime.block_on(survey.next()) {
            let judge = |object: &Arc<Document>| {
                known.decide_blocking(fetchers, None, |environment| {
                    judge(&page.audit, &page.resource, object, environment)
                })
            };
            let decisions: Vec<_> = page.objects.par_iter().map(judge).collect();
            progress.advance(1, decisions.len());
            progress.aside(|| take(&page, decisions))?;
        }
        Ok(survey.unread(known.missed()))
    }
}
