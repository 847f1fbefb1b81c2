//! Renders a chart with `helm`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use portcullis_input::{self as input, File, Item, Manifest, Problem};
use portcullis_schema::names::{HELM_RELEASE, is_dns_label};
use portcullis_schema::{Gvk, KubernetesVersion};
use portcullis_value::{Document, Draft, FieldPath, Source};

use crate::helm_origin::Templated;
use crate::paths::Naming;
use crate::program::{self, Failure};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
const MAX_RELEASE_NAME_BYTES: usize = 53;
const SOURCE_COMMENT: &str = "# Source: ";

/// How a chart is installed.
#[derive(Clone, Default)]
pub struct Release {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub values: Vec<PathBuf>,
    /// What tells it from the chart's other releases, if there are any.
    pub label: String,
}

pub(crate) struct Chart {
    /// It is canonical.
    pub(crate) folder: PathBuf,
    file: Arc<File>,
    document: Document,
}

impl Chart {
    pub(crate) fn read(folder: &Path, naming: &Naming) -> Result<Self, Problem> {
        let mut parsed = naming.parse(&folder.join(CHART_FILE))?;
        let document = parsed.documents.pop().unwrap_or_default();
        Ok(Self { folder: folder.to_owned(), file: parsed.file, document })
    }

    pub(crate) fn is_library(&self) -> bool {
        self.document.root().get("type").text() == "library"
    }

    /// The file or folder at the top of the chart that a path is in.
    fn part<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.strip_prefix(&self.folder).ok()?.iter().next()?.to_str()
    }

    /// Whether Helm renders a file with the chart. Manifests may lie beside those, above all where the
    /// chart is the top of a repository.
    pub(crate) fn has(&self, path: &Path) -> bool {
        match self.part(path) {
            Some(CHART_FILE | "templates" | "crds") => true,
            Some("charts") => !self.is_library(),
            _ => false,
        }
    }

    /// Whether a file is where charts keep values and texts for their templates.
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        self.part(path).is_some_and(|name| {
            matches!(name, "files" | "ci")
                || (name.starts_with("values") && path.parent() == Some(&self.folder))
        })
    }

    /// Whether its templates take files for templates too.
    pub(crate) fn renders_files(&self) -> bool {
        let pattern =
            format!("{}/templates/**/*", glob::Pattern::escape(&self.folder.to_string_lossy()));
        let mut texts =
            glob::glob(&pattern).into_iter().flatten().flatten().flat_map(std::fs::read_to_string);
        texts.any(|text| text.contains("tpl") && text.contains(".Files"))
    }

    /// `api_versions` are what `.Capabilities.APIVersions` has.
    pub(crate) fn render(
        &self,
        release: &Release,
        version: KubernetesVersion,
        api_versions: &BTreeSet<String>,
        naming: &Naming,
        limit: Duration,
    ) -> Vec<Item> {
        let chart_name = self.document.root().get("name").text();
        let fits = is_dns_label(chart_name) && chart_name.len() <= MAX_RELEASE_NAME_BYTES;
        let name =
            release.name.as_deref().unwrap_or(if fits { chart_name } else { "release-name" });
        let namespace = release.namespace.as_deref().unwrap_or("default");
        let output = match self.run(name, namespace, &release.values, version, api_versions, limit)
        {
            Ok(source) => File::new(format!("what {} renders", self.file.name), source),
            Err(failure) => {
                let cause = format!("cannot render the chart: {failure}");
                return vec![Err(Problem::with_path(Path::new(&self.file.name), cause))];
            }
        };
        let (mut items, mut templates, mut path) = (Vec::new(), HashMap::new(), "");
        for piece in output.source.pieces() {
            // The later documents of a file in `crds` have no comment.
            let first_line = output.source.text()[piece.range()].lines().next().unwrap_or("");
            path = first_line.strip_prefix(SOURCE_COMMENT).unwrap_or(path);
            let template = templates.entry(path).or_insert_with(|| self.template(path, naming));
            let is_crd = path.contains("/crds/") && !path.contains("/templates/");
            items.extend(input::read(&output, &piece).into_iter().map(|item| {
                let manifest = item.map_err(|problem| Problem {
                    cause: format!("{}, in what {} renders", problem.cause, template.name),
                    sort: input::Sort::Input,
                    ..problem
                })?;
                let document = match is_crd {
                    true => manifest.document.clone(),
                    false => as_installed(&manifest.document, name, namespace),
                };
                let origin = Templated::new(template, &output, piece.range(), manifest.document);
                let (file, origin) = (template.clone(), Some(Arc::new(origin) as _));
                Ok(Manifest { file, gvk: manifest.gvk, document, origin })
            }));
        }
        items
    }

    fn run(
        &self,
        name: &str,
        namespace: &str,
        values: &[PathBuf],
        version: KubernetesVersion,
        api_versions: &BTreeSet<String>,
        limit: Duration,
    ) -> Result<Source, Failure> {
        let mut command = Command::new("helm");
        command.args(["template", "--include-crds", "--kube-version", &format!("{version}.0")]);
        command.arg(format!("--namespace={namespace}")).env("HELM_NO_PLUGINS", "1");
        command.args(api_versions.iter().map(|version| format!("--api-versions={version}")));
        for file in values {
            // Helm reads the flag as a line of CSV, and would download a path that looks like a URL.
            let path = std::path::absolute(file).unwrap_or_else(|_| file.clone());
            command
                .arg(format!("--values=\"{}\"", path.display().to_string().replace('"', "\"\"")));
        }
        program::run(command.arg("--").arg(name).arg(&self.folder), limit)
    }

    /// The file behind `shop/templates/pod.yaml`. For a packed subchart that is the chart's own.
    fn template(&self, path: &str, naming: &Naming) -> Arc<File> {
        let found =
            path.split_once('/').and_then(|(_, rest)| self.folder.join(rest).canonicalize().ok());
        let found = found.filter(|path| path.starts_with(&self.folder) && path.is_file());
        let opened = found.and_then(|path| naming.entry(&path).and_then(|entry| entry.open()).ok());
        opened.unwrap_or_else(|| self.file.clone())
    }
}

/// How a served kind appears in `.Capabilities.APIVersions`.
pub(crate) fn api_versions(gvk: &Gvk) -> impl Iterator<Item = String> + use<> {
    // Helm reads the flag as a line of CSV.
    let is_plain = |text: &String| !text.contains([',', '"', '\n', '\0']);
    [gvk.api_version(), format!("{}/{}", gvk.api_version(), gvk.kind)].into_iter().filter(is_plain)
}

/// With the label and the annotations that Helm adds when it installs an object, unless that is a hook.
fn as_installed(document: &Document, name: &str, namespace: &str) -> Document {
    let root = document.root();
    let mut draft = Draft::new(root);
    if root.at(&["metadata", "annotations", "helm.sh/hook"]).is_null() {
        for (map, key, value) in [
            ("labels", "app.kubernetes.io/managed-by", "Helm"),
            ("annotations", HELM_RELEASE, name),
            ("annotations", "meta.helm.sh/release-namespace", namespace),
        ] {
            draft.set(&FieldPath::of(&["metadata", map, key]), value);
        }
    }
    draft.finish().unwrap_or_else(|| document.clone())
}
