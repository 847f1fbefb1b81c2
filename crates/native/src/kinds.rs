//! The four kinds: their names, schemas and CRDs.

use std::sync::LazyLock;

use portcullis_admission::{Findings, OWN_GROUP, Pointing, PolicyObject};
use portcullis_schema::names::is_dns_subdomain;
use portcullis_schema::{Gvk, Resource, Scope, resources_of_crd};
use portcullis_value::{Document, FieldPath, quote};
use serde_json::{Value as Json, json};

use crate::{embedded, parameters, suggestion};

const VERSION: &str = "v1alpha1";
/// The `apiVersion` of every kind.
pub const API_VERSION: &str = "portcullis.dev/v1alpha1";

static SCHEMAS: LazyLock<Document> = LazyLock::new(|| embedded(include_str!("schemas.yaml")));

static RESOURCES: LazyLock<[Resource; 4]> = LazyLock::new(|| {
    Kind::ALL.map(|kind| {
        let defined = resources_of_crd(Document::from(kind.crd()).root());
        let defined = defined.ok().and_then(|mut versions| versions.pop());
        defined.unwrap_or_else(|| Resource::new(kind.gvk(), kind.plural(), Scope::Cluster))
    })
});

/// One of our own kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// A catalogue entry.
    PolicyTemplate,
    /// Logic that is ready to use.
    Policy,
    /// A policy put to work.
    Rule,
    /// A way out.
    Exception,
}

impl Kind {
    /// Each comes before those that refer to it.
    pub const ALL: [Self; 4] = [Self::PolicyTemplate, Self::Policy, Self::Rule, Self::Exception];

    /// The kind of an object, if it is one of these.
    pub fn of(gvk: &Gvk) -> Option<Self> {
        let is_ours = gvk.group == OWN_GROUP && gvk.version == VERSION;
        Self::ALL.into_iter().find(|kind| is_ours && kind.name() == gvk.kind)
    }

    /// The value of `kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::PolicyTemplate => "PolicyTemplate",
            Self::Policy => "Policy",
            Self::Rule => "Rule",
            Self::Exception => "Exception",
        }
    }

    /// The name in URLs.
    pub fn plural(self) -> &'static str {
        match self {
            Self::PolicyTemplate => "policytemplates",
            Self::Policy => "policies",
            Self::Rule => "rules",
            Self::Exception => "exceptions",
        }
    }

    /// With its group and version.
    pub fn gvk(self) -> Gvk {
        Gvk::new(OWN_GROUP, VERSION, self.name())
    }

    /// With its fields and their defaults.
    pub fn resource(self) -> &'static Resource {
        &RESOURCES[self as usize]
    }

    /// The structural schema of a whole object.
    pub fn schema(self) -> Json {
        let own = SCHEMAS.root().get(self.name());
        json!({
            "description": own.get("description"),
            "type": "object",
            "required": ["spec"],
            "properties": {
                "apiVersion": {"description": format!("Always {API_VERSION}."), "type": "string"},
                "kind": {"description": format!("Always {}.", self.name()), "type": "string"},
                "metadata": {"type": "object"},
                "spec": own.get("spec"),
                "status": SCHEMAS.root().get("status"),
            },
        })
    }

    fn crd(self) -> Json {
        let ready = |field| format!(".status.conditions[?(@.type==\"Ready\")].{field}");
        let own = SCHEMAS.root().at(&[self.name(), "columns"]).items();
        let columns = own.map(|column| column.to_json()).chain([
            json!({"name": "Ready", "type": "string", "jsonPath": ready("status")}),
            json!({"name": "State", "type": "string", "jsonPath": ready("reason")}),
            json!({"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1}),
            json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}),
        ]);
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{OWN_GROUP}", self.plural())},
            "spec": {
                "group": OWN_GROUP,
                "scope": "Cluster",
                "names": {
                    "kind": self.name(),
                    "listKind": format!("{}List", self.name()),
                    "plural": self.plural(),
                    "singular": self.name().to_lowercase(),
                    "categories": ["portcullis"],
                },
                "versions": [{
                    "name": VERSION,
                    "served": true,
                    "storage": true,
                    "schema": {"openAPIV3Schema": self.schema()},
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": columns.collect::<Json>(),
                }],
            },
        })
    }
}

/// The CustomResourceDefinitions of the four kinds.
pub fn crds() -> Vec<Json> {
    Kind::ALL.map(Kind::crd).into()
}

/// Reports what an API server would refuse, and says whether there was nothing.
pub(crate) fn check_fields(object: &PolicyObject, findings: &mut Findings) -> bool {
    let root = object.root();
    let Some(kind) = Kind::of(&object.gvk) else {
        if object.gvk.version == VERSION {
            let near = suggestion(&object.gvk.kind, Kind::ALL.into_iter().map(Kind::name));
            let problem = format!("{OWN_GROUP} has no kind {}{near}", quote(&object.gvk.kind));
            findings.refuse(&root.get("kind"), problem);
        } else {
            findings.refuse(&root.get("apiVersion"), format_args!("must be {API_VERSION}"));
        }
        return false;
    };
    if !is_dns_subdomain(object.name()) {
        let rule =
            "must have 1 to 253 of a-z, 0-9, `-` and `.`, and begin and end with a letter or digit";
        findings.refuse(&root.at(&["metadata", "name"]), rule);
    }
    let Some(schema) = &kind.resource().schema else {
        findings.refuse_at(
            FieldPath::of(&["kind"]),
            Pointing::Value,
            "has no schema in this build",
        );
        return false;
    };
    // A status may be that of a later release.
    let fields = root.entries().filter(|(key, _)| *key != "status");
    let mut written: Json = fields.map(|(key, value)| (key, value.to_json())).collect();
    // They are for the policy to judge, since a rule with bad ones still applies.
    if let Some(spec) =
        written.get_mut("spec").and_then(Json::as_object_mut).filter(|_| kind == Kind::Rule)
    {
        spec.remove("parameters");
    }
    parameters::conform(schema, written, &FieldPath::default(), findings);
    findings.is_clean()
}

/// Whether the `enabled` of an object, which is true by default, is.
pub(crate) fn is_enabled(object: &PolicyObject) -> bool {
    let enabled = object.document.root().at(&["spec", "enabled"]);
    enabled.is_null() || enabled.is_true()
}
