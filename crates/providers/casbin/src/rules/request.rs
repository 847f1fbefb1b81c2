//! What the fields of a request definition stand for.

use std::rc::Rc;

use portcullis_admission::{Needs, Request};
use portcullis_value::Value;

use crate::Enforcer;
use crate::data::{Datum, GoType};
use crate::error::{Failure, invalid};
use crate::matcher::Expr;

const UNKNOWN_PLURAL: &str = "the plural of this kind is not known: give its CRD";

/// The kinds that have Go field names, with their plurals.
const GO_KINDS: [(&str, &str); 4] = [
    ("Deployment", "deployments"),
    ("Ingress", "ingresses"),
    ("Pod", "pods"),
    ("Service", "services"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Username,
    Groups,
    User,
    Namespace,
    Resource,
    Operation,
    Kind,
    Name,
    Object,
    OldObject,
    /// Each container in turn.
    Container,
    /// The image of each container and image volume in turn.
    Image,
    Parameters,
    Review,
}

pub(super) const SOURCES: [(&str, Source); 14] = [
    ("sub", Source::Username),
    ("groups", Source::Groups),
    ("user", Source::User),
    ("dom", Source::Namespace),
    ("obj", Source::Resource),
    ("act", Source::Operation),
    ("kind", Source::Kind),
    ("name", Source::Name),
    ("object", Source::Object),
    ("oldObject", Source::OldObject),
    ("container", Source::Container),
    ("image", Source::Image),
    ("params", Source::Parameters),
    ("review", Source::Review),
];

impl Source {
    /// Whether the model is enforced once for each of its values.
    pub(super) fn is_repeated(self) -> bool {
        matches!(self, Self::Container | Self::Image)
    }

    pub(super) fn read<'a>(
        self,
        request: &Request<'a>,
        parameters: Value<'a>,
    ) -> Result<Datum<'a>, Failure> {
        let Request { resource, subresource, user, .. } = *request;
        Ok(match self {
            Self::Username => Datum::typed(user.get("username"), GoType("string"))?,
            Self::Groups => Datum::typed(user.get("groups"), GoType("[]string"))?,
            Self::User => Datum::typed(user, GoType("UserInfo"))?,
            Self::Namespace => Datum::Text(request.namespace),
            Self::Resource if resource.is_empty() => return invalid(UNKNOWN_PLURAL),
            Self::Resource if subresource.is_empty() => Datum::Text(resource),
            Self::Resource => Datum::Built(format!("{resource}/{subresource}").into()),
            Self::Operation => Datum::Text(request.operation.as_str()),
            Self::Kind => Datum::Text(request.kind),
            Self::Name => Datum::Text(request.name),
            Self::Object => object(request, request.object),
            Self::OldObject => object(request, request.old_object),
            Self::Container | Self::Image => Datum::Nil,
            Self::Parameters => Datum::json(parameters),
            Self::Review => review(request)?,
        })
    }
}

/// The object of a subresource, such as a Scale, is read as its parent's type.
fn object<'a>(request: &Request<'a>, value: Value<'a>) -> Datum<'a> {
    let by_kind = GO_KINDS.iter().find(|(kind, _)| *kind == request.kind);
    match by_kind.or_else(|| GO_KINDS.iter().find(|(_, plural)| *plural == request.resource)) {
        Some((kind, _)) if value.is_map() => Datum::Node(value, GoType(kind)),
        _ => Datum::json(value),
    }
}

/// The AdmissionReview, as Go's struct.
fn review<'a>(request: &Request<'a>) -> Result<Datum<'a>, Failure> {
    use Datum::Text;
    fn record<'a, const N: usize>(fields: [(&'static str, Datum<'a>); N]) -> Datum<'a> {
        Datum::Record(Rc::new(fields))
    }
    let attribute = |keys: &[&str], kind| Datum::typed(request.attributes.at(keys), GoType(kind));
    let Request { group, version, kind, resource, .. } = *request;
    let resource = record([
        ("Group", Text(request.resource_group)),
        ("Version", attribute(&["resource", "version"], "string")?),
        (
            "Resource",
            if resource.is_empty() { Datum::Unknown(UNKNOWN_PLURAL) } else { Text(resource) },
        ),
    ]);
    let fields = record([
        ("Namespace", Text(request.namespace)),
        ("Resource", resource),
        ("Object", record([("Object", object(request, request.object))])),
        ("OldObject", record([("Object", object(request, request.old_object))])),
        ("Operation", Text(request.operation.as_str())),
        (
            "Kind",
            record([("Group", Text(group)), ("Version", Text(version)), ("Kind", Text(kind))]),
        ),
        ("Name", Text(request.name)),
        ("SubResource", Text(request.subresource)),
        ("UserInfo", Datum::typed(request.user, GoType("UserInfo"))?),
        ("DryRun", Datum::Bool(request.dry_run)),
        ("UID", attribute(&["uid"], "string")?),
        ("RequestKind", attribute(&["requestKind"], "*GroupVersionKind")?),
        ("RequestResource", attribute(&["requestResource"], "*GroupVersionResource")?),
        ("RequestSubResource", attribute(&["requestSubResource"], "string")?),
        ("Options", record([("Object", attribute(&["options"], "json")?)])),
    ]);
    Ok(record([
        ("Request", fields),
        ("APIVersion", Text("admission.k8s.io/v1")),
        ("Kind", Text("AdmissionReview")),
    ]))
}

/// What the expressions of a model need.
pub(super) fn needs(enforcer: &Enforcer, sources: &[Source]) -> Needs {
    let any_reads = |field, same: &[Source]| {
        enforcer.expressions().any(|expr| reads(expr, sources, field, same))
    };
    Needs {
        caller: any_reads("UserInfo", &[Source::Username, Source::Groups, Source::User]),
        old_object: any_reads("OldObject", &[Source::OldObject]),
        ..Needs::NOTHING
    }
}

/// Whether `expr` can learn a field of the review's request, there or from a source with the `same`.
fn reads(expr: &Expr, sources: &[Source], field: &str, same: &[Source]) -> bool {
    let source = |expr: &Expr| if let Expr::Request(at) = expr { sources.get(*at) } else { None };
    if let Expr::Path { start, names, .. } = expr
        && source(start) == Some(&Source::Review)
    {
        return names.get(1).is_none_or(|name| &**name == field);
    }
    source(expr).is_some_and(|source| *source == Source::Review || same.contains(source))
        || expr.children().into_iter().any(|child| reads(child, sources, field, same))
}
