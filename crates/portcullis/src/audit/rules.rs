//! Which rules an audit runs: the cluster's, or those that drafts bring or change.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, bail};
use portcullis_admission::{Audit, Inventory, Origin, PolicyObject, PolicySet, Rule};
use portcullis_audit::{ApiServerRules, Served, Store, Touched, Unread};
use portcullis_engine::Engine;
use portcullis_input::{Exclusions, Problem};
use portcullis_offline::Decoding;
use portcullis_schema::{Discovery, Resource};

use super::{Options, problem};
use crate::gatekeeper::compare::is_constraint;
use crate::live::{Live, is_forbidden};
use crate::report::{caution, note};
use crate::rule_options::RuleOptions;
use crate::setup::Setup;
use portcullis_repository::PolicyFiles;

pub(super) struct Chosen {
    pub(super) engine: Engine,
    /// The cluster's policy objects.
    pub(super) stored: Vec<PolicyObject>,
    pub(super) drafts: Vec<PolicyObject>,
    /// The API server's own policies that were not run. They are no reason to fail.
    pub(super) doubts: Vec<Unread>,
    /// With any, the audit is not the whole truth.
    pub(super) problems: Vec<Problem>,
    /// `None` if the drafts cannot be used.
    pub(super) ready: Option<(Store, Served, Arc<Audit>)>,
}

/// The flags on top of the installation's. One who may not read those can still audit.
fn settings(options: &Options, live: &Live) -> anyhow::Result<RuleOptions> {
    let installed = match live.settings_or_warn() {
        Err(error) if is_forbidden(&error) => {
            caution("not allowed to read the installation's settings, so the default ones apply");
            RuleOptions::default()
        }
        installed => installed?.unwrap_or_default(),
    };
    let mut rules = options.rules.over(&installed);
    if options.compare_gatekeeper {
        rules.add("--gatekeeper");
    }
    Ok(rules)
}

/// The policy objects of every group that can be read, and a problem for each other group.
fn stored_policies(
    live: &Live,
    engine: &Engine,
    discovery: &Discovery,
) -> (Vec<PolicyObject>, Vec<Problem>) {
    let read = discovery.resources().filter(|kind| engine.is_read_from_cluster(&kind.gvk));
    let groups: BTreeSet<_> = read.map(|kind| kind.gvk.group.as_str()).collect();
    let (mut objects, mut problems) = (Vec::new(), Vec::new());
    for group in groups {
        match live.policies(&engine.library, discovery, |gvk| gvk.group == group) {
            Ok(listed) => objects.extend(listed),
            Err(error) => problems.push(Problem::unread(group, format!("{error:#}"))),
        }
    }
    (objects, problems)
}

pub(super) fn choose(options: &Options, live: &Live) -> anyhow::Result<Chosen> {
    let rules = settings(options, live)?;
    let engine = rules.ready_engine()?;
    let mut exclusions = Exclusions::default();
    let files = PolicyFiles::read(&rules.policy, &engine, &mut exclusions);
    exclusions.notes().for_each(|text| note(&text));
    let files = match files {
        Ok(files) => files,
        Err(problems) => {
            let (stored, drafts, doubts) = Default::default();
            return Ok(Chosen { engine, stored, drafts, doubts, problems, ready: None });
        }
    };
    let nothing = Inventory::new(&PolicySet::default(), Discovery::default());
    let mut store = Store { api: Some(live.api.clone()), files: nothing, cache: None };
    let served = live.runtime.block_on(Served::read(&store));
    let served =
        served.with_context(|| format!("cannot read discovery in {}", live.api.server()))?;
    let (stored, mut problems) = stored_policies(live, &engine, &served.discovery);
    let (drafts, decoding) = (files.objects(), Decoding::default());
    let is_for_drafts = !drafts.is_empty() && !options.all_rules;
    if is_for_drafts {
        let doubt = |problem: Problem| {
            caution(&format!("its exceptions and templates do not count: {problem}"))
        };
        problems.drain(..).for_each(doubt);
    }

    if options.all_rules || drafts.is_empty() {
        let lacking = live.policies_from_files(&drafts).unwrap_or_default();
        problems.extend(lacking.map(|cause| Problem::unread("policies", cause)));
    }
    let setup = Setup::new(engine.clone(), files, &decoding);
    let mut discovery = engine.discovery.clone();
    let kinds = Vec::from_iter(served.discovery.resources().map(|known| Resource::clone(known)));
    discovery.learn(&kinds, served.discovery.version());
    let assembled = setup.assemble_on(discovery, stored.clone(), Vec::new());
    assembled.cautions.iter().for_each(|text| caution(text));
    problems.extend(assembled.problems);
    let mut doubts = Vec::new();
    let Some(cluster) = assembled.cluster else {
        return Ok(Chosen { engine, stored, drafts, doubts, problems, ready: None });
    };
    let all = cluster.policies();
    store.files = cluster.into_inventory();

    let touched = Touched::by(&drafts, stored.iter().chain(&drafts), &[&all]);
    // A rule that only this command line switches on, as `--pod-security` does, is a draft too.
    let (named, usual) =
        (options.rules.engine()?.built_in.rules, RuleOptions::default().engine()?.built_in.rules);
    let is_among = |rules: &[Rule], rule: &Rule| rules.iter().any(|known| known.name == rule.name);
    let is_wanted = |rule: &&Rule| match rule.origin {
        Origin::ApiServer => false,
        _ if options.compare_gatekeeper => is_constraint(&stored, rule),
        _ if !is_for_drafts => true,
        _ => touched.has(rule) || (is_among(&named, rule) && !is_among(&usual, rule)),
    };
    let mut wanted: Vec<_> = all.rules().iter().filter(is_wanted).cloned().collect();
    if !is_for_drafts && !options.compare_gatekeeper {
        let api_server_rules =
            ApiServerRules::read(&engine, &store, &served, options.namespace.as_deref());
        let api_server_rules = live.runtime.block_on(api_server_rules);
        api_server_rules.cautions.iter().for_each(|text| caution(text));
        let (hidden, unread): (Vec<_>, Vec<_>) = (api_server_rules.unread.iter())
            .partition(|unread| unread.forbidden && live.team.is_some());
        if !hidden.is_empty() {
            caution(crate::team::API_SERVERS_POLICIES);
        }
        doubts.extend(hidden.into_iter().cloned());
        doubts.extend(api_server_rules.cautions.iter().map(|reason| Unread {
            resource: "policies".into(),
            forbidden: false,
            reason: reason.clone(),
        }));
        problems.extend(unread.into_iter().map(problem));
        wanted.extend(api_server_rules.rules);
    }
    let audit = Audit::new(&all.with_rules(wanted).with_deriving_guards(&all));
    if is_for_drafts && audit.policies().rules().is_empty() {
        let reasons = audit
            .left_out()
            .iter()
            .map(|skipped| format!("; {}: {}", skipped.rule, skipped.reason));
        let reasons: String = reasons.collect();
        bail!("the drafts put no rule to work that can judge a stored object{reasons}");
    }
    Ok(Chosen {
        engine,
        stored,
        drafts,
        doubts,
        problems,
        ready: Some((store, served, audit.into())),
    })
}
