//! The OpenAPI document, made from the routes, the kinds' schemas and `api.yaml`.

use portcullis_journal::MAX_MINUTES;
use serde_json::{Value as Json, json};

use super::input::{JSON_PATCH, MERGE_PATCH};
use super::routes::{Operation, PREFIX, ROUTES, Route, Verb};
use crate::{Kind, Knowledge, Paging, STATES, Submitted};

fn schema(name: &str) -> Json {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn page_of(item: &Json) -> Json {
    json!({"type": "object", "required": ["total", "items"], "properties": {
        "total": {"description": "The length of the whole list.", "type": "integer"},
        "items": {"type": "array", "items": item},
    }})
}

fn example(kind: Kind) -> Json {
    let spec = match kind {
        Kind::PolicyTemplate => json!({
            "match": {"kinds": ["Deployment"]},
            "implementations": {"cel": {"validations": [{"expression": "object.spec.replicas > 1"}]}},
        }),
        Kind::Policy => json!({"template": "trusted-registries"}),
        Kind::Rule => json!({"parameters": {"registries": ["registry.example"]}}),
        Kind::NamespaceRule => {
            json!({"policy": "example", "parameters": {"registries": ["registry.example"]}})
        }
        Kind::ExceptionRequest => json!({
            "rules": [{"name": "example"}], "match": {"names": ["cart"]}, "reason": "We are moving.",
            "expiresAt": "2030-01-31T12:00:00Z",
        }),
        Kind::Exception => json!({
            "rules": [{"name": "example"}], "match": {"namespaces": ["shop"]}, "reason": "We are moving.",
        }),
    };
    json!({"metadata": {"name": "example"}, "spec": spec})
}

pub(super) fn document(knowledge: &dyn Knowledge) -> Json {
    // A test sees to it that the file is read.
    let written = Submitted::parse(include_bytes!("api.yaml"));
    let mut document = written.map_or_else(|_| json!({}), |written| written.root().to_json());
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();

    let parameters = &mut document["components"]["parameters"];
    parameters["limit"]["schema"]["maximum"] = Paging::MAX_LIMIT.into();
    parameters["limit"]["schema"]["default"] = Paging::DEFAULT_LIMIT.into();
    parameters["minutes"]["schema"]["maximum"] = MAX_MINUTES.into();
    parameters["state"]["schema"]["enum"] = json!(STATES);
    parameters["provider"]["schema"]["enum"] =
        knowledge.providers().iter().map(|p| p.name).collect();

    let schemas = &mut document["components"]["schemas"];
    schemas["Status"]["properties"]["state"]["enum"] = json!(STATES);
    for kind in Kind::ALL {
        let mut kind_schema = knowledge.schema(kind);
        let properties = &mut kind_schema["properties"];
        schemas["Status"]["properties"]["conditions"] =
            properties["status"]["properties"]["conditions"].take();
        properties["status"] = json!({"description": "Ignored.", "type": "object"});
        properties["metadata"] = schema("Metadata");
        properties["apiVersion"]["enum"] = json!([kind.gvk().api_version()]);
        properties["kind"]["enum"] = json!([kind.name()]);
        if kind == Kind::Rule {
            // The path names the policy.
            properties["spec"].as_object_mut().map(|spec| spec.remove("required"));
            schemas["Match"] = kind_schema["properties"]["spec"]["properties"]["match"].clone();
        }
        kind_schema["example"] = example(kind);
        schemas[kind.name()] = kind_schema;
    }
    schemas["Status"]["properties"]["conditions"]["items"]["required"] =
        json!(["type", "status", "reason", "message"]);
    for route in ROUTES.iter() {
        let method = route.method.as_str().to_lowercase();
        document["paths"][format!("{PREFIX}{}", route.path)][method] = operation(route);
    }
    document
}

/// The id, the summary, the status of a success and the schema of its body.
fn describe(route: &Route) -> (String, String, u16, Json) {
    let fixed = |id: &str, summary: &str, body| (id.to_owned(), summary.to_owned(), 200, body);
    let (verb, kind) = match route.operation {
        Operation::Objects(verb, kind) => (verb, kind),
        Operation::Deletions => {
            let summary = "List the deleted objects that can be brought back";
            return fixed("listDeletions", summary, page_of(&schema("Change")));
        }
        Operation::Exceptions(step) => {
            let [id, summary, body] = step.describe();
            return fixed(id, summary, schema(body));
        }
        Operation::Reports(step) => {
            let [id, summary, body] = step.describe();
            return fixed(id, summary, schema(body));
        }
        Operation::Providers => {
            return fixed("listProviders", "List the providers", page_of(&schema("Provider")));
        }
        Operation::Evaluate => {
            return fixed("evaluate", "Try an object, with no effects", schema("Evaluation"));
        }
        Operation::Decisions => {
            let mut page = page_of(&schema("Decision"));
            page["properties"]["partial"] = schema("Partial");
            return fixed("listDecisions", "List recent denials and warnings, newest first", page);
        }
        Operation::Stream => {
            let summary = "Follow decisions, as the server-sent events `decision` and `partial`";
            return fixed("streamDecisions", summary, json!({"type": "string"}));
        }
        Operation::Decision => {
            return fixed("getDecision", "Get a decision with its request", schema("Decision"));
        }
        Operation::Overview => {
            return fixed("getOverview", "Get counts and latencies over time", schema("Overview"));
        }
        Operation::Findings => {
            return fixed("listFindings", "List what the last audit found", schema("Findings"));
        }
        Operation::Preview => {
            return fixed("preview", "Find what drafts would newly deny", schema("Preview"));
        }
        Operation::Selection => {
            let summary = "Find the namespaces that a match selects";
            return fixed("selectNamespaces", summary, schema("Selection"));
        }
        Operation::Document => {
            return fixed("getOpenApi", "Get this document", json!({"type": "object"}));
        }
    };
    let (name, entry) = (kind.name(), schema("Entry"));
    let id = format!("{}{name}", format!("{verb:?}").to_lowercase());
    let one = format!("{verb:?} one {name}");
    match verb {
        Verb::List if route.path.contains("{policy}") => {
            fixed("listRulesOfPolicy", "List the rules of a policy", page_of(&entry))
        }
        Verb::List if route.path.contains("{namespace}") => (
            id + "InNamespace",
            format!("List a namespace's {}", kind.plural()),
            200,
            page_of(&entry),
        ),
        Verb::List => (id, format!("List {}", kind.plural()), 200, page_of(&entry)),
        Verb::Create => (id, one, 201, entry),
        Verb::History => {
            let mut page = page_of(&schema("Change"));
            page["properties"]["partial"] =
                json!({"description": "Whether the latest change is missing.", "type": "boolean"});
            (id, format!("List the changes to one {name}, newest first"), 200, page)
        }
        Verb::Undo => (id, format!("Undo a change to one {name}"), 200, entry),
        Verb::Delete => (id, one, 204, Json::Null),
        Verb::Export => (id, one + " as YAML for kubectl", 200, json!({"type": "object"})),
        Verb::Get if route.path.starts_with("/rules") => {
            fixed("getRuleByName", "Get one Rule, of whichever policy", entry)
        }
        Verb::Get | Verb::Update | Verb::Patch | Verb::Enable | Verb::Disable => {
            (id, one, 200, entry)
        }
    }
}

fn operation(route: &Route) -> Json {
    let (id, summary, status, body) = describe(route);
    let media_type = match route.operation {
        Operation::Objects(Verb::Export, _) => "application/yaml",
        Operation::Stream => "text/event-stream",
        _ => "application/json",
    };
    let mut success = json!({"description": "It is done. A change is in force on this replica."});
    if route.method == http::Method::GET || !matches!(route.operation, Operation::Objects(..)) {
        success["description"] = "The answer.".into();
    }
    if !body.is_null() {
        success["content"][media_type]["schema"] = body;
    }
    let in_path = ["policy", "namespace", "name"]
        .into_iter()
        .filter(|n| route.path.contains(&format!("{{{n}}}")));
    let in_path = in_path.map(|name| {
        json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}})
    });
    let in_query = route.operation.parameters().iter();
    let in_query = in_query.map(|name| json!({"$ref": format!("#/components/parameters/{name}")}));
    let refusal = json!({"$ref": "#/components/responses/Error"});
    let mut operation = json!({
        "operationId": id, "summary": summary,
        "parameters": in_path.chain(in_query).collect::<Json>(),
        "responses": {status.to_string(): success, "4XX": refusal, "5XX": refusal},
    });
    if let Operation::Objects(Verb::Undo, _) = route.operation {
        operation["responses"]["204"] =
            json!({"description": "A creation was undone by deleting."});
    }
    let sent = match route.operation {
        Operation::Objects(Verb::Patch, _) => {
            let [merge, operations] = ["MergePatch", "JsonPatch"].map(schema);
            let content =
                json!({MERGE_PATCH: {"schema": merge}, JSON_PATCH: {"schema": operations}});
            operation["requestBody"] = json!({"required": true, "content": content});
            return operation;
        }
        Operation::Objects(Verb::Create | Verb::Update, kind) => kind.name(),
        Operation::Exceptions(_) if route.method == http::Method::POST => "Answer",
        Operation::Evaluate => "Trial",
        Operation::Preview => "Proposal",
        Operation::Selection => "Match",
        _ => return operation,
    };
    let sent = json!({"schema": schema(sent)});
    operation["requestBody"] =
        json!({"required": true, "content": {"application/json": sent, "application/yaml": sent}});
    operation
}
