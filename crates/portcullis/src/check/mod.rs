//! `portcullis check`: judges each root of a repository as the cluster that gets it would.

mod baseline;
mod copies;
mod doubts;
mod judging;
mod options;
mod settings;
mod stored;

use std::collections::HashSet;

use anyhow::bail;
use portcullis_input::{Exclusions, Manifest};
use portcullis_offline::{Applied, Submission};
use portcullis_repository::{Rendering, Repository, Root};
use portcullis_schema::{Discovery, crd_resource};

use crate::Exit;
use crate::live::Live;
use crate::report::{Report, caution, note};
use crate::setup::Setup;
use baseline::Baseline;
use doubts::Doubts;
use judging::Judging;
pub(crate) use options::Options;
use portcullis_repository::{PolicyFiles, discover};
use stored::{Given, Stored, kinds_in};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Check,
    Explain,
}

pub(crate) fn run(mut options: Options, purpose: Purpose) -> anyhow::Result<Exit> {
    let charts = settings::read_into(&mut options)?;
    let options = &options;
    let submission = Submission { may_lack_namespaces: true, ..options.submission(purpose)? };
    let baseline =
        options.baseline.as_deref().map(|path| Baseline::open(path, options.write_baseline));
    let baseline = baseline.transpose()?;
    let connect = || Live::connect(&options.connection)?.within(options.namespace.as_deref());
    let live = options.cluster.then(connect).transpose()?;
    let installed = live.as_ref().map(Live::settings_or_warn).transpose()?.flatten();
    let mut rules =
        options.rules.over(&installed.unwrap_or_else(|| options.default_installation()));
    rules.is_offline = live.is_none();
    let mut engine = rules.ready_engine()?;
    if let Some(team) = live.as_ref().and_then(|live| live.team.as_ref()) {
        if submission.decoding.no_defaults {
            bail!("--no-defaults cannot go with one namespace's view of the rules");
        }
        engine.built_in.api_server_rules.push(portcullis_engine::team_boundary(&team.namespace));
    }
    let served = live.as_ref().map(Live::discovery).transpose()?;
    let mut discovery = served.clone().unwrap_or_else(Discovery::kubernetes);
    let version = options.kubernetes_version.unwrap_or(discovery.version());
    discovery.set_version(version);
    engine.discovery.set_version(version);
    let (mut report, library) = (Report::new(options.output, &engine), engine.library.clone());
    if let Some(shown) = options.shown() {
        report.show_derived(shown);
    }
    let mut exclusions = Exclusions::new(&options.exclude);
    let files = match PolicyFiles::read(&rules.policy, &engine, &mut exclusions) {
        Ok(files) => files,
        Err(problems) => return report.give_up(problems),
    };

    let has_chart_flags = !options.values.is_empty() || options.release_name.is_some();
    let (has_settings, limit) = (has_chart_flags || charts.is_any_listed, options.render_timeout);
    let open = |path| Given::open(path, None, has_settings, version, limit, &mut exclusions);
    let mut given = options.inventory.iter().map(open).collect::<anyhow::Result<Vec<_>>>()?;
    let served_kinds = || {
        let mut discovery = discovery.clone();
        discover(&mut discovery, &files.others);
        kinds_in(&discovery)
            .into_iter()
            .chain(given.iter().flat_map(Given::defined_kinds))
            .collect()
    };
    let rendering = Rendering {
        releases: &|folder| charts.releases(folder, options),
        deployed: &charts.folders(),
        served_kinds: &served_kinds,
        version,
        limit,
    };
    let repository = Repository::open(&options.paths, &mut exclusions, &rendering)?;
    if has_chart_flags && repository.chart_count == 0 {
        bail!("--values and --release-name are for charts, and there is none among the paths");
    }
    let (roots, mut stored) = (repository.roots, Stored::default());
    for path in &options.old {
        let checked = Some((&options.paths[..], &roots[..]));
        given.push(Given::open(path, checked, has_settings, version, limit, &mut exclusions)?);
    }
    for given in given {
        stored.add(given, (&options.paths, &roots), &mut exclusions)?;
    }

    // In a dry run no manifest sees the others.
    let visible = if submission.dry_run { &[] } else { &roots[..] };
    let crds = HashSet::from([crd_resource().gvk.group_kind()]);
    let mut applied: Vec<_> = visible.iter().map(|root| root.manifests_of(&crds)).collect();
    let kinds = kinds_of(visible, &applied, files.may_read_any_kind(&engine));
    let setup = Setup::new(engine, files, &submission.decoding);
    let setup = Setup { inventory: stored.objects, kinds, is_gate: true, ..setup };
    let assembled = match live.as_ref().zip(served.as_ref()) {
        Some((live, served)) => setup.assemble_live(live, served, discovery)?,
        None => setup.assemble(),
    };
    assembled.cautions.iter().for_each(|text| caution(text));
    let Some(mut cluster) = assembled.cluster else { return report.give_up(assembled.problems) };
    report.describe_rules(cluster.engine(), &assembled.policies);
    report.add(assembled.problems.into_iter().map(Err).collect())?;
    if let Some(live) = &live {
        for root in &roots {
            live.fill_for(root, &mut cluster, &judging::submission_for(root, &submission))?;
        }
    }
    let mut shared = Applied::new(cluster);
    let mut absent = shared.kinds_of_readers();
    visible.iter().for_each(|root| root.find_kinds(&mut absent));
    let read = shared.kinds_read(&absent);
    for (manifests, root) in applied.iter_mut().zip(visible) {
        manifests.extend(root.manifests_of(&read));
    }
    if roots.len() > 1 {
        let for_all = applied.iter().flatten().filter(|manifest| Applied::is_shared(&manifest.gvk));
        shared.share(&Vec::from_iter(for_all), &submission);
    }

    let doubts = Doubts::new(library, &assembled.policies, repository.unused_components);
    let mut judging = Judging::new(&roots, &mut report, baseline, doubts, &mut exclusions);
    let past = shared.cluster().past_by_folder(&stored.by_folder, &submission.decoding).into();
    let mut applied = applied.into_iter();
    for root in roots {
        let (mut cluster, submission) =
            (shared.clone(), judging::submission_for(&root, &submission));
        let objects = stored.by_root.get(&root.name.as_ref().map(|name| name.folder.clone()));
        if root.name.is_none() || objects.is_none() {
            cluster.set_past(&past);
        }
        if let Some(objects) = objects {
            judging.report(cluster.load(objects, &submission.decoding))?;
        }
        let manifests = applied.next().unwrap_or_default();
        cluster.apply(&Vec::from_iter(&manifests), &submission);
        copies::add_workloads(&root, manifests, live.as_ref(), &mut cluster, &submission)?;
        judging.judge(root, &cluster, &submission, &repository.sync)?;
    }
    let (baseline, doubts) = judging.finish();

    for glob in exclusions.unused() {
        caution(&format!(
            "--exclude {glob} left nothing out; it has to match a whole path as reports show it"
        ));
    }
    exclusions.notes().for_each(|text| note(&text));
    if report.is_empty() {
        bail!("the input has no manifests, so nothing was checked");
    }
    doubts.tell(options);
    match baseline {
        // What could not be judged may still have its violations.
        Some(_) if report.has_errors() && options.write_baseline => {
            caution("the baseline was not written, since some input could not be judged");
        }
        Some(baseline) if !report.has_errors() => baseline.finish(&options.paths, &exclusions)?,
        _ => {}
    }
    report.finish()
}

/// The kinds that policies may name because of the manifests.
fn kinds_of(roots: &[Root], crds: &[Vec<Manifest>], meets_all: bool) -> Discovery {
    let (mut kinds, mut crds) = (Discovery::default(), Vec::from_iter(crds.iter().flatten()));
    // Of two CRDs of one name, the same one has to count in any order of the files.
    crds.sort_by_cached_key(|crd| crd.document.root().get("spec").to_json().to_string());
    discover(&mut kinds, crds);
    let built_in = Discovery::kubernetes().resources().map(|each| each.gvk.api_version()).collect();
    for root in roots.iter().filter(|_| meets_all) {
        root.for_each_outside(&built_in, |manifest| kinds.meet(&manifest.gvk));
    }
    kinds
}
