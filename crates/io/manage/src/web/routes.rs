//! The table of routes, from which both the router and the OpenAPI document are made.

use std::sync::LazyLock;

use http::Method;
use percent_encoding::percent_decode_str;
use portcullis_schema::names::is_dns_label;

use super::exceptions::{self, Step};
use super::reports::{self, Reporting};
use crate::{Code, Collection, Kind, Result};

/// What every route begins with.
pub(super) const PREFIX: &str = "/api/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verb {
    List,
    Create,
    Get,
    Export,
    Update,
    Patch,
    Delete,
    Enable,
    Disable,
    History,
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Objects(Verb, Kind),
    Deletions,
    Exceptions(Step),
    Reports(Reporting),
    Providers,
    Evaluate,
    Decisions,
    Stream,
    Decision,
    Overview,
    Findings,
    Preview,
    Selection,
    Document,
}

pub(super) struct Route {
    pub(super) method: Method,
    /// Below [`PREFIX`], with `{policy}`, `{namespace}` and `{name}` for what varies.
    pub(super) path: String,
    pub(super) operation: Operation,
}

/// Of two routes that fit a path, the earlier counts.
pub(super) static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut routes = Vec::new();
    let mut add = |method, path, operation| routes.push(Route { method, path, operation });
    for kind in Kind::ALL {
        let parent = match kind {
            Kind::Rule => "/policies/{policy}",
            _ if kind.is_namespaced() => {
                let everywhere = Operation::Objects(Verb::List, kind);
                add(Method::GET, format!("/{}", kind.plural()), everywhere);
                "/namespaces/{namespace}"
            }
            _ => "",
        };
        for (method, suffix, verb) in [
            (Method::GET, "", Verb::List),
            (Method::POST, "", Verb::Create),
            (Method::GET, "/{name}", Verb::Get),
            (Method::PUT, "/{name}", Verb::Update),
            (Method::PATCH, "/{name}", Verb::Patch),
            (Method::DELETE, "/{name}", Verb::Delete),
            (Method::GET, "/{name}/export", Verb::Export),
            (Method::POST, "/{name}/enable", Verb::Enable),
            (Method::POST, "/{name}/disable", Verb::Disable),
            (Method::GET, "/{name}/history", Verb::History),
            (Method::POST, "/{name}/undo", Verb::Undo),
        ] {
            if kind.has_switch() || !matches!(verb, Verb::Enable | Verb::Disable) {
                add(
                    method,
                    format!("{parent}/{}{suffix}", kind.plural()),
                    Operation::Objects(verb, kind),
                );
            }
        }
    }
    for (method, path, operation) in [
        (Method::GET, "/rules", Operation::Objects(Verb::List, Kind::Rule)),
        (Method::GET, "/rules/{name}", Operation::Objects(Verb::Get, Kind::Rule)),
        (Method::GET, "/deletions", Operation::Deletions),
        (Method::GET, "/providers", Operation::Providers),
        (Method::POST, "/evaluate", Operation::Evaluate),
        (Method::GET, "/decisions", Operation::Decisions),
        (Method::GET, "/decisions/stream", Operation::Stream),
        (Method::GET, "/decisions/{name}", Operation::Decision),
        (Method::GET, "/overview", Operation::Overview),
        (Method::GET, "/findings", Operation::Findings),
        (Method::POST, "/preview", Operation::Preview),
        (Method::POST, "/preview/namespaces", Operation::Selection),
        (Method::GET, "/openapi.json", Operation::Document),
    ] {
        add(method, path.to_owned(), operation);
    }
    for (method, path, step) in exceptions::ROUTES {
        add(method, path.to_owned(), Operation::Exceptions(step));
    }
    for (method, path, step) in reports::ROUTES {
        add(method, path.to_owned(), Operation::Reports(step));
    }
    routes
});

impl Operation {
    /// The names of its query parameters, which `api.yaml` describes.
    pub(super) fn parameters(self) -> &'static [&'static str] {
        const DECISIONS: &[&str] = &[
            "page",
            "limit",
            "outcome",
            "policy",
            "rule",
            "kind",
            "namespace",
            "name",
            "user",
            "after",
            "until",
            "since",
            "before",
            "search",
        ];
        match self {
            Self::Objects(Verb::List, _) => &[
                "page",
                "limit",
                "template",
                "provider",
                "state",
                "search",
                "namespace",
                "labelSelector",
            ],
            Self::Objects(Verb::Delete, Kind::Policy) => &["cascade", "dryRun"],
            Self::Objects(Verb::Undo, _) => &["revision", "latest", "dryRun"],
            Self::Objects(Verb::Get | Verb::Export | Verb::History, _) => &[],
            Self::Objects(..)
            | Self::Exceptions(Step::Approve | Step::Decline)
            | Self::Reports(Reporting::Adopt) => &["dryRun"],
            Self::Deletions | Self::Reports(Reporting::Report) => &["namespace"],
            Self::Decisions => DECISIONS,
            Self::Stream => &DECISIONS[2..],
            Self::Findings => &[
                "page",
                "limit",
                "action",
                "policy",
                "rule",
                "kind",
                "namespace",
                "name",
                "search",
            ],
            Self::Overview => &["minutes"],
            Self::Exceptions(Step::DraftInBulk) => &["rule", "namespace"],
            _ => &[],
        }
    }
}

/// The parts of a path that vary.
#[derive(Default)]
pub(super) struct Captures {
    policy: Option<String>,
    pub(super) namespace: String,
    /// The id of the object. In a namespace it begins with that, and `shop/` stands for all there.
    pub(super) name: String,
}

impl Captures {
    pub(super) fn collection(&self, kind: Kind) -> Collection {
        let within = || Collection::within(kind, &self.namespace);
        self.policy.as_deref().map_or_else(within, Collection::rules_of)
    }
}

impl Route {
    fn capture(&self, path: &str) -> Option<Captures> {
        let (mut captures, mut given) = (Captures::default(), path.split('/'));
        for part in self.path.split('/') {
            let segment = given.next()?;
            let decoded = || percent_decode_str(segment).decode_utf8_lossy().into_owned();
            match part {
                "{policy}" if !segment.is_empty() => captures.policy = Some(decoded()),
                "{namespace}" if is_dns_label(segment) => {
                    (captures.namespace, captures.name) = (decoded(), decoded() + "/");
                }
                "{name}" if !segment.is_empty() => captures.name += &decoded(),
                _ if part == segment => {}
                _ => return None,
            }
        }
        given.next().is_none().then_some(captures)
    }
}

/// `path` is below [`PREFIX`].
pub(super) fn find(method: &Method, path: &str) -> Result<(Operation, Captures)> {
    let fits = |route: &Route| Some((route.operation, route.capture(path)?));
    let found = ROUTES.iter().filter(|route| route.method == method).find_map(fits);
    found.ok_or_else(|| match methods(path).as_str() {
        "" => Code::NotFound.because(format!("no such path; see {PREFIX}/openapi.json")),
        methods => Code::MethodNotAllowed.because(format!("this path takes {methods}")),
    })
}

/// The value of `Allow`.
pub(super) fn methods(path: &str) -> String {
    let fitting = ROUTES.iter().filter(|route| route.capture(path).is_some());
    let mut methods: Vec<_> = fitting.map(|route| route.method.as_str()).collect();
    methods.dedup();
    methods.join(", ")
}
