//! `.portcullis.yaml`: the flags of a repository, so that CI and a laptop run the same bare command.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, anyhow, bail};
use portcullis_input::{Checked, PathGlob};
use portcullis_repository::{Release, folder_of, relative, work_tree};
use portcullis_schema::Schema;
use portcullis_schema::names::parse_namespace;
use portcullis_schema::shape::{list, object, text, texts};
use portcullis_value::Field;

use super::Options;
use crate::report::note;
use crate::rule_options::RuleOptions;

const FILE_NAMES: [&str; 2] = [".portcullis.yaml", ".portcullis.yml"];

/// A misspelled key must not leave a gate without its policies.
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let chart = texts(&["path", "namespace", "releaseName"]).and([("values", list(text()))]);
    let lists =
        ["paths", "policies", "inventory", "exclude", "flags"].map(|key| (key, list(text())));
    object(lists).and([
        ("baseline", text()),
        ("kubernetesVersion", text()),
        ("charts", list(chart)),
    ])
});

#[derive(Default)]
pub(super) struct Charts {
    /// Those of the settings file that this run checks, each with the canonical folder of its chart.
    releases: Vec<(PathBuf, Release)>,
    pub(super) is_any_listed: bool,
}

impl Charts {
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        self.releases.iter().map(|(folder, _)| folder.clone()).collect()
    }

    /// The flags go on top of the settings.
    pub(super) fn releases(&self, folder: &Path, options: &Options) -> Vec<Release> {
        let listed = self.releases.iter().filter(|(chart, _)| chart == folder);
        let mut releases: Vec<_> = listed.map(|(_, release)| release.clone()).collect();
        match &mut releases[..] {
            [] => releases.push(Release::default()),
            [only] => only.label.clear(),
            _ => {}
        }
        let with_flags = |release: Release| Release {
            name: options.release_name.clone().or(release.name),
            namespace: options.namespace.clone().or(release.namespace),
            values: [release.values, options.values.clone()].concat(),
            label: release.label,
        };
        releases.into_iter().map(with_flags).collect()
    }
}

/// The nearest one in the Git work tree. Outside one, a file further up may be anybody's.
fn find(here: &Path) -> anyhow::Result<Option<PathBuf>> {
    let top = work_tree(here).unwrap_or(here);
    for folder in here.ancestors().take_while(|folder| folder.starts_with(top)) {
        let paths = FILE_NAMES.map(|name| relative(&folder.join(name), here));
        match &Vec::from_iter(paths.iter().filter(|path| path.symlink_metadata().is_ok()))[..] {
            [] => {}
            [only] => return Ok(Some(only.to_path_buf())),
            _ => {
                bail!("there are both {} and {}; keep one", paths[0].display(), paths[1].display())
            }
        }
    }
    Ok(None)
}

/// Puts the settings below the flags.
pub(super) fn read_into(options: &mut Options) -> anyhow::Result<Charts> {
    let here = Path::new(".").canonicalize().context("cannot find the working directory")?;
    let path = match &options.config {
        None if !options.no_config => find(&here)?,
        named => named.clone(),
    };
    let Some(path) = path else {
        if options.paths.is_empty() {
            bail!("name the files or folders to check, as in `portcullis check .`");
        }
        return Ok(Charts::default());
    };
    let file = Checked::read(&path, &SCHEMA).map_err(|problem| anyhow!("{problem}"))?;
    note(&format!("the settings are those of {}", path.display()));
    let (root, base) = (Field::root(file.document.root()), folder_of(&path).canonicalize()?);
    let prefix = relative(&base, &here);
    let resolve = |field: &Field<'_>| match field.text() {
        "" => Err(file.error(field, "a path cannot be empty")),
        // It is no standard input.
        text if prefix == Path::new(".") && text != "-" => Ok(PathBuf::from(text)),
        text => Ok(prefix.join(text)),
    };
    let paths =
        |list: Field<'_>| list.items().map(|item| resolve(&item)).collect::<Result<Vec<_>, _>>();

    let has_no_paths = options.paths.is_empty();
    if has_no_paths {
        options.paths = paths(root.get("paths"))?;
        options.paths.extend(options.paths.is_empty().then(|| prefix.clone()));
    }
    options.inventory.splice(..0, paths(root.get("inventory"))?);
    for glob in root.get("exclude").items() {
        let parsed = PathGlob::parse(glob.text()).map_err(|cause| file.error(&glob, cause))?;
        options.exclude.push(parsed.starting_at(&base));
    }
    if options.baseline.is_none() && !root.get("baseline").is_null() {
        options.baseline = Some(resolve(&root.get("baseline"))?);
    }
    let version = root.get("kubernetesVersion");
    let parsed = version.as_str().map(str::parse).transpose();
    let parsed = parsed.map_err(|cause| file.error(&version, cause))?;
    // A cluster knows better than a file which release it runs.
    options.kubernetes_version = options.kubernetes_version.or(parsed.filter(|_| !options.cluster));
    let flags = root.get("flags");
    let rules =
        RuleOptions::from_arguments(flags.items().map(|flag| flag.text().to_owned()).collect());
    let rules = rules.map_err(|error| {
        let said = error.to_string();
        let first = said.lines().next().unwrap_or_default().trim_start_matches("error: ");
        file.error(&flags, format_args!("{first}; only the flags that choose rules can stand here"))
    })?;
    if !rules.policy.is_empty() {
        return Err(file.error(&flags, "list policies under `policies`"));
    }
    if root.find("policies").is_some_and(|list| !list.has_items()) {
        return Err(file.error(&root.get("policies"), "`policies` lists no path"));
    }
    options.rules = options.rules.over(&rules);
    options.rules.policy.splice(..0, paths(root.get("policies"))?);

    let read_chart = |chart: Field<'_>| {
        let (path, namespace) = (chart.get("path"), chart.get("namespace"));
        let folder = resolve(&path)?
            .canonicalize()
            .ok()
            .filter(|folder| folder.join("Chart.yaml").is_file());
        let parsed = namespace.as_str().map(parse_namespace).transpose();
        let release = Release {
            name: chart.get("releaseName").as_str().map(String::from),
            namespace: parsed.map_err(|cause| file.error(&namespace, cause))?,
            values: paths(chart.get("values"))?,
            label: chart.get("values").items().last().map_or("", |file| file.text()).to_owned(),
        };
        Ok((
            folder.ok_or_else(|| file.error(&path, "there is no Chart.yaml in this folder"))?,
            release,
        ))
    };
    let mut charts: Vec<_> =
        root.get("charts").items().map(read_chart).collect::<anyhow::Result<_>>()?;
    let named = Vec::from_iter(options.paths.iter().filter_map(|path| path.canonicalize().ok()));
    let is_checked = |folder: &PathBuf| {
        named.iter().any(|path| folder.starts_with(path) || *path == folder.join("Chart.yaml"))
    };
    let is_any_listed = !charts.is_empty();
    charts.retain(|(folder, _)| has_no_paths || is_checked(folder));
    Ok(Charts { releases: charts, is_any_listed })
}
