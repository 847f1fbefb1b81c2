//! GlobalContextEntries. Each is read when a rule asks for it, so `refreshInterval` does not matter.

use std::sync::Arc;

use portcullis_admission::{Context, Findings, PolicyObject};
use portcullis_jmespath::{Arena, Env, Error, Expression};
use portcullis_value::{Document, Field, Value, quote};
use serde_json::Value as Json;

use super::api_path::ResourcePath;
use super::{Failure, Found, HttpCall, Lookups, Reads, objects, written};

pub(super) struct GlobalEntry {
    document: Arc<Document>,
    has_faults: bool,
}

/// Reports what is wrong with a GlobalContextEntry.
pub fn check_global_entry(root: &Field<'_>, findings: &mut Findings) {
    let spec = root.get("spec");
    let (resource, call) = (spec.get("kubernetesResource"), spec.get("apiCall"));
    if resource.is_map() == call.is_map() {
        findings.refuse(&spec, "it needs either kubernetesResource or apiCall");
    } else if resource.is_map() {
        for field in ["version", "resource"].map(|key| resource.get(key)) {
            if field.is_blank() {
                findings.refuse(&field, "it is required");
            }
        }
    } else if call.get("service").is_map() != call.get("urlPath").is_blank() {
        findings.refuse(&call, "it needs either urlPath or service");
    } else if let Some(path) = call.get("urlPath").as_str()
        && let Err(problem) = Reads::default().url_path(call.get("method").text(), path)
    {
        findings.refuse(&call.get("urlPath"), problem);
    }
    for projection in spec.get("projections").items() {
        if projection.get("name").is_blank() {
            findings.refuse(&projection.get("name"), "it is required");
        }
        if let Err(error) = Expression::compile(projection.get("jmesPath").text()) {
            findings.refuse(&projection.get("jmesPath"), error);
        }
    }
}

fn path_of(resource: Value<'_>) -> ResourcePath {
    let [group, version, plural, namespace] = ["group", "version", "resource", "namespace"]
        .map(|key| resource.get(key).text().to_owned());
    ResourcePath { group, version, plural, namespace, ..ResourcePath::default() }
}

impl GlobalEntry {
    pub(super) fn new(object: &PolicyObject) -> Self {
        let mut findings = Findings::default();
        check_global_entry(&object.root(), &mut findings);
        Self { document: object.document.clone(), has_faults: !findings.is_clean() }
    }

    fn spec(&self) -> Value<'_> {
        self.document.root().get("spec")
    }

    pub(super) fn add_to(&self, reads: &mut Reads) {
        let call = self.spec().get("apiCall");
        match self.spec().get("kubernetesResource").present().map(path_of) {
            _ if self.has_faults => {}
            Some(path) if path.namespace.is_empty() => reads.watched.push(path),
            Some(path) => reads.paths.push(path),
            None if call.get("service").is_map() => {}
            None => drop(reads.url_path(call.get("method").text(), call.get("urlPath").text())),
        }
    }

    fn read(&self, lookups: &Lookups, context: &Context<'_>) -> Found {
        let Some(path) = self.spec().get("kubernetesResource").present().map(path_of) else {
            return self.call(lookups, context);
        };
        let resource = objects::resource_of(context, &path)?;
        lookups.note_read(context, &path)?;
        let found = if path.namespace.is_empty() {
            let all = context.objects_of(&resource.gvk.group_kind())?;
            let converted =
                all.iter().map(|(_, it)| objects::in_version(context, &resource, it.clone()));
            converted.collect::<Result<_, _>>()?
        } else {
            objects::select(context, &resource, &path)?
        };
        let items = Vec::from_iter(found.iter().map(|object| object.root()));
        let bytes = found.iter().map(|object| object.size()).sum();
        written(context, bytes, |json| serde_json::to_writer(json, &items))
    }

    fn call(&self, lookups: &Lookups, context: &Context<'_>) -> Found {
        let call = self.spec().get("apiCall");
        let data =
            call.get("data").items().map(|it| (it.get("key").text(), it.get("value").to_json()));
        let (method, body) = (call.get("method").text(), Document::from(Json::from_iter(data)));
        let Some(service) = call.get("service").present() else {
            return lookups.url_path(context, method, call.get("urlPath").text(), body.root());
        };
        let header = |it: Value<'_>| (it.get("key").text().into(), it.get("value").text().into());
        let call = HttpCall {
            method,
            url: service.get("url").text(),
            headers: &Vec::from_iter(service.get("headers").items().map(header)),
            body: body.root(),
            ca_bundle: service.get("caBundle").text(),
        };
        lookups.http(context, &call)
    }
}

impl Lookups {
    /// A GlobalContextEntry or, unless `projection` is empty, that projection of it. `None` if there is no
    /// such entry. An entry belongs to the whole cluster, so a namespaced policy may not read one.
    pub fn global(
        &self,
        context: &Context<'_>,
        name: &str,
        projection: &str,
    ) -> Result<Option<Arc<Document>>, Failure> {
        self.confine("")?;
        let unknown = || Failure::Error(format!("projection {} not found", quote(projection)));
        if let Some(suite) = &self.settings.suite
            && suite.mocks.global_entries.contains_key(name)
        {
            let mocked = suite.global_entry(name, projection).ok_or_else(unknown)?;
            return Ok(Some(Arc::new(mocked.into())));
        }
        let Some(entry) = self.entries.get(name) else { return Ok(None) };
        // A policy could take a missing entry for an empty one.
        if entry.has_faults {
            let name = quote(name);
            return Err(Failure::refusal(format_args!("the GlobalContextEntry {name} has faults")));
        }
        let whole = entry.read(self, context)?;
        if projection.is_empty() {
            return Ok(Some(whole));
        }
        let mut projections = entry.spec().get("projections").items();
        let found = projections.find(|it| it.get("name").text() == projection);
        project(context, found.ok_or_else(unknown)?.get("jmesPath").text(), &whole).map(Some)
    }
}

fn project(context: &Context<'_>, expression: &str, whole: &Document) -> Found {
    let arena = Arena::default();
    let mut env = Env::new(&arena, context.budget);
    (env.now, env.seed) = (context.now(), context.seed());
    let expression = env.compile(expression)?.map_err(Failure::refusal)?;
    let found = expression.search(&env, whole.root().into());
    match found.and_then(|found| found.to_document(context.budget)) {
        Ok(found) => Ok(found.into()),
        Err(Error::Exhausted(exhausted)) => Err(exhausted.into()),
        Err(error @ (Error::MissingKey(_) | Error::Failed(_))) => {
            Err(Failure::Error(error.to_string()))
        }
        Err(error) => Err(Failure::refusal(error)),
    }
}
