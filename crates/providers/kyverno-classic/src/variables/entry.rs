//! The entries of a `context`.

use std::sync::Arc;

use portcullis_kyverno_common::lookups::HttpCall;
use portcullis_value::{Document, Field, Value, quote};
use serde_json::Value as Json;

use super::{Expression, Held, Scope, Template, to_json};
use crate::fault::Fault;
use crate::reader::Reader;

const RESERVED: [&str; 6] = [
    "request",
    "images",
    "element",
    "elementIndex",
    "serviceAccountName",
    "serviceAccountNamespace",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Variable,
    ConfigMap,
    ApiCall,
    ImageRegistry,
    GlobalReference,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(super) name: Box<str>,
    source: Source,
    /// A variable's `value`, or the fields that say what to look up.
    input: Option<Template>,
    path: Option<Expression>,
    default: Option<Template>,
}

impl Entry {
    pub(crate) fn read(entry: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let name = entry.get("name");
        reader.require(&name);
        if RESERVED.contains(&name.text().split('.').next().unwrap_or_default()) {
            reader.findings.refuse(
                &name,
                format_args!("{} is the name of a built-in variable", quote(name.text())),
            );
        }
        let key = reader.one_of(
            entry,
            &["variable", "configMap", "apiCall", "imageRegistry", "globalReference"],
        )?;
        let field = entry.get(key);
        let text = |key| field.get(key).text();
        let (source, keys): (_, &[_]) = match key {
            "variable" => (Source::Variable, &[]),
            "configMap" => {
                reader.uses.reads.config_map(text("namespace"), text("name"));
                (Source::ConfigMap, &["name", "namespace"])
            }
            "apiCall" => {
                if !matches!(text("method"), "" | "GET" | "POST") {
                    reader.findings.refuse_choice(&field.get("method"), "GET or POST");
                } else if reader.one_of(&field, &["urlPath", "service"]) == Some("urlPath")
                    && let Err(problem) =
                        reader.uses.reads.url_path(text("method"), text("urlPath"))
                {
                    reader.findings.refuse(&field.get("urlPath"), problem);
                }
                (Source::ApiCall, &["urlPath", "service", "method", "data"])
            }
            "imageRegistry" => {
                if let credentials = field.get("imageRegistryCredentials")
                    && credentials.is_map()
                {
                    let advice =
                        "it is not used: registries are called with the installation's credentials";
                    reader.findings.advise(&credentials, advice);
                }
                (Source::ImageRegistry, &["reference"])
            }
            _ => {
                reader.uses.reads.global(Some(text("name")));
                (Source::GlobalReference, &["name"])
            }
        };
        let mut optional = |key| {
            Some(field.get(key)).filter(|it| !it.is_null()).map(|it| Template::read(&it, reader))
        };
        let (value, default) = (optional("value"), optional("default"));
        let input = match source {
            Source::Variable => value,
            _ => Some(Template::of_fields(&field, keys, reader)),
        };
        if source != Source::ApiCall {
            keys.first().into_iter().for_each(|key| reader.require(&field.get(key)));
        }
        let path = Expression::read(&field.get("jmesPath"), reader);
        if input.is_none() && field.get("jmesPath").is_blank() {
            reader.findings.refuse(&field, "needs a value or a jmesPath");
        }
        Some(Self { name: name.text().into(), source, input, path, default })
    }

    /// `None` where a suite has to give its value.
    pub(super) fn load(&self, scope: &Scope<'_>) -> Result<Option<Arc<Document>>, Fault> {
        let name = &self.name;
        let substituting = |it: Fault| {
            it.during(format_args!("failed to substitute variables in context entry {name}"))
        };
        if let Some(suite) = &scope.environment.settings.suite {
            let has_source = match self.source {
                Source::ConfigMap => suite.mocks.has_cluster,
                Source::ApiCall => suite.mocks.has_cluster || !suite.mocks.responses.is_empty(),
                Source::ImageRegistry => false,
                Source::GlobalReference => {
                    suite.mocks.has_cluster || !suite.mocks.global_entries.is_empty()
                }
                Source::Variable => true,
            };
            if !has_source {
                return Ok(None);
            }
        }
        let input =
            self.input.as_ref().map(|it| it.value(scope)).transpose().map_err(substituting)?;
        let default =
            || self.default.as_ref().map(|it| it.value(scope)).transpose().map_err(substituting);
        let found = match (self.source, input) {
            (Source::Variable, input) | (_, input @ None) => {
                return self.variable(input.as_ref(), default, scope).map(Some);
            }
            (_, Some(input)) => self.look_up(input.root(), scope),
        };
        let found = match found {
            Ok(None) => return Ok(None),
            Ok(Some(found)) => found,
            Err(fault @ Fault::Abort(_)) => return Err(fault),
            Err(fault) => return default()?.ok_or(fault)?.into_document(scope.budget()).map(Some),
        };
        let Some(path) = &self.path else { return Ok(Some(found)) };
        let applying = |it: Fault| {
            it.during(format_args!(
                "failed to apply JMESPath {} for context entry {name}",
                path.source()
            ))
        };
        path.search(found.root(), scope).map_err(applying)?.into_document(scope.budget()).map(Some)
    }

    fn variable<'s>(
        &'s self,
        value: Option<&'s Held<'s>>,
        default: impl FnOnce() -> Result<Option<Held<'s>>, Fault>,
        scope: &'s Scope<'s>,
    ) -> Result<Arc<Document>, Fault> {
        let found = match (&self.path, value) {
            (Some(path), Some(value)) => path.search(value.root(), scope),
            (Some(path), None) => path.evaluate(scope),
            (None, _) => Ok(value.cloned().unwrap_or(Held::Borrowed(Value::null()))),
        };
        let found = match found {
            Ok(found) if found.root().is_null() && value.is_none() => default()?.unwrap_or(found),
            Ok(found) => found,
            Err(fault @ Fault::Abort(_)) => return Err(fault),
            Err(fault) => {
                let path = self.path.as_ref().map_or("", Expression::source);
                default()?.ok_or_else(|| {
                    fault.during(format_args!(
                        "failed to apply jmespath {path} to variable {}",
                        self.name
                    ))
                })?
            }
        };
        if found.root().is_null() {
            let name = &self.name;
            return Err(Fault::error(format_args!(
                "failed to add context entry for variable {name} since it evaluated to nil"
            )));
        }
        found.into_document(scope.budget())
    }

    fn look_up(&self, input: Value<'_>, scope: &Scope<'_>) -> Result<Option<Arc<Document>>, Fault> {
        let (context, lookups, name) = (scope.context, &scope.environment.lookups, &self.name);
        let text = |key| match input.get(key) {
            value if value.is_null() || value.as_str().is_some() => Ok(value.text()),
            value => Err(Fault::error(format_args!(
                "{key} of context entry {name} must be a string, not {}",
                value.type_name()
            ))),
        };
        Ok(Some(match self.source {
            Source::ConfigMap => {
                lookups.config_map(context, text("namespace")?, text("name")?).map_err(|it| {
                    Fault::from(it).during(format_args!(
                        "failed to retrieve config map for context entry {name}"
                    ))
                })?
            }
            Source::ImageRegistry => lookups.image_registry(context, text("reference")?)?,
            Source::GlobalReference => {
                let (entry, projection) =
                    text("name")?.split_once('.').unwrap_or((text("name")?, ""));
                let missing = || Fault::error(format_args!("failed to fetch entry key={entry}"));
                lookups.global(context, entry, projection)?.ok_or_else(missing)?
            }
            Source::ApiCall | Source::Variable => {
                let (service, method) = (input.get("service"), text("method")?);
                let url = service.get("url").as_str().unwrap_or(text("urlPath")?);
                let suite = scope.environment.settings.suite.as_ref();
                if suite.is_some_and(|suite| !suite.mocks.has_cluster)
                    && !lookups.is_mocked(method, url)
                {
                    return Ok(None);
                }
                let field = |item: Value<'_>| {
                    Ok((
                        item.get("key").text().to_owned(),
                        to_json(item.get("value"), context.budget)?,
                    ))
                };
                let body =
                    Document::from(
                        input.get("data").items().map(field).collect::<Result<Json, Fault>>()?,
                    );
                let header = |item: Value<'_>| {
                    (item.get("key").text().into(), item.get("value").text().into())
                };
                let headers = &Vec::from_iter(service.get("headers").items().map(header));
                let (body, ca_bundle) = (body.root(), service.get("caBundle").text());
                let answer = match service.is_map() {
                    true => {
                        lookups.http(context, &HttpCall { method, url, headers, body, ca_bundle })
                    }
                    false => lookups.url_path(context, method, url, body),
                };
                answer.map_err(|it| Fault::from(it).during("failed to fetch data for APICall"))?
            }
        }))
    }
}
