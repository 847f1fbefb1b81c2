//! What a path on the API server stands for.

use percent_encoding::percent_decode_str;
use portcullis_admission::LabelSelector;
use portcullis_schema::split_api_version;
use portcullis_value::quote;

use super::Failure;
use super::selectors::{self, FieldTerm};

pub(super) enum ApiPath {
    Resource(ResourcePath),
    /// `/version`, or a part of `/api` or `/apis` that names no resource.
    Discovery(Vec<String>),
}

/// One object if it has a name, and otherwise a list.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ResourcePath {
    pub(super) group: String,
    pub(super) version: String,
    pub(super) plural: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) subresource: String,
    pub(super) labels: LabelSelector,
    pub(super) fields: Vec<FieldTerm>,
    /// Zero for none.
    pub(super) limit: usize,
}

pub(super) fn not_served() -> Failure {
    Failure::Error("the server could not find the requested resource".into())
}

impl ApiPath {
    /// Escapes are undone before the path is split, so no spelling hides a segment.
    pub(super) fn parse(url: &str) -> Result<Self, Failure> {
        let url = url.split('#').next().unwrap_or_default();
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let path = percent_decode_str(path).decode_utf8_lossy();
        let segments = Vec::from_iter(path.trim_matches('/').split('/'));
        if segments.iter().any(|segment| matches!(*segment, "." | "..")) {
            return Err(Failure::refusal("a look-up's path may have no . or .. in it"));
        }
        let (group, version, rest) = match segments[..] {
            ["api", version, ref rest @ ..] if !rest.is_empty() => ("", version, rest),
            ["apis", group, version, ref rest @ ..] if !rest.is_empty() => (group, version, rest),
            ["api" | "apis", ..] | ["version"] => {
                return Ok(Self::Discovery(segments.into_iter().map(String::from).collect()));
            }
            _ => {
                let problem =
                    format_args!("{} is not a path of objects or of discovery", quote(&path));
                return Err(Failure::refusal(problem));
            }
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |position: usize| rest.get(position).copied().unwrap_or_default().to_owned();
        let mut path = ResourcePath {
            group: group.into(),
            version: version.into(),
            namespace: namespace.into(),
            plural: part(0),
            name: part(1),
            subresource: rest.get(2..).unwrap_or_default().join("/"),
            ..ResourcePath::default()
        };
        if path.plural == "watch" {
            return Err(Failure::refusal("a look-up may not watch"));
        }
        if path.name.is_empty() {
            path.read_query(query)?;
        }
        Ok(Self::Resource(path))
    }
}

impl ResourcePath {
    /// `plural` may end in a subresource.
    pub(super) fn of(api_version: &str, plural: &str, namespace: &str) -> Result<Self, Failure> {
        let (group, version) = split_api_version(api_version).ok_or_else(|| {
            Failure::Error(format!("unexpected GroupVersion string: {api_version}"))
        })?;
        let (plural, subresource) = plural.split_once('/').unwrap_or((plural, ""));
        let [group, version, plural, subresource, namespace] =
            [group, version, plural, subresource, namespace].map(String::from);
        Ok(Self { group, version, plural, subresource, namespace, ..Self::default() })
    }

    /// A Namespace is in itself.
    pub(super) fn namespace_for_rbac(&self) -> &str {
        let is_namespace = self.group.is_empty() && self.plural == "namespaces";
        if is_namespace && self.namespace.is_empty() { &self.name } else { &self.namespace }
    }

    /// Nothing but the stored object can be read: not a log, and not through a proxy.
    pub(super) fn check_subresource(&self) -> Result<(), Failure> {
        match self.subresource.as_str() {
            "" | "status" => Ok(()),
            other => Err(Failure::refusal(format_args!(
                "a look-up may not read the subresource {}",
                quote(other)
            ))),
        }
    }

    /// Of a parameter that is repeated, the first counts. The API server ignores those that it does not know.
    fn read_query(&mut self, query: &str) -> Result<(), Failure> {
        let value = |wanted: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == wanted).map(|(_, value)| value).unwrap_or_default()
        };
        if !matches!(&*value("watch"), "" | "0" | "false") || !value("continue").is_empty() {
            return Err(Failure::refusal("a look-up may neither watch nor continue a list"));
        }
        self.labels = selectors::labels(&value("labelSelector"))?;
        self.fields = selectors::fields(&value("fieldSelector"))?;
        self.limit = match &*value("limit") {
            "" => 0,
            text => text
                .parse()
                .map_err(|_| Failure::Error(format!("invalid limit {}", quote(text))))?,
        };
        Ok(())
    }
}
