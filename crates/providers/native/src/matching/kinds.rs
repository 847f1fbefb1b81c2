//! Kinds as a match names them.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use portcullis_admission::{Findings, Workloads};
use portcullis_schema::names::is_dns_subdomain;
use portcullis_schema::{Discovery, Gvk, Resource, version_rank};
use portcullis_value::{Field, quote};

use crate::suggestion;

/// The core group comes first, so that it has the bare name Event.
static KUBERNETES: LazyLock<Vec<Resource>> = LazyLock::new(|| {
    let mut all: Vec<_> = Discovery::kubernetes().resources().map(|r| Resource::clone(r)).collect();
    all.sort_by_cached_key(|resource| {
        (resource.gvk.group_kind(), version_rank(&resource.gvk.version))
    });
    all.dedup_by_key(|resource| resource.gvk.group_kind());
    all
});

/// Kubernetes' own kinds.
pub(crate) fn kubernetes() -> &'static [Resource] {
    &KUBERNETES
}

/// A group and a kind. `None` stands for any.
#[derive(Clone, PartialEq)]
pub(crate) struct KindName {
    pub(super) group: Option<String>,
    pub(super) kind: Option<String>,
}

impl KindName {
    /// A name without a group is one of Kubernetes' own, so that no CRD can change its meaning.
    pub(super) fn read(field: &Field<'_>, findings: &mut Findings) -> Option<Self> {
        let text = field.text();
        let is_kind = |kind: &str| {
            kind.starts_with(|c: char| c.is_ascii_uppercase())
                && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let named = |group: &str, kind: &str| Self {
            group: Some(group.to_owned()),
            kind: (kind != "*").then(|| kind.to_owned()),
        };
        let problem = match text.split_once('.') {
            None if text == "*" => return Some(Self { group: None, kind: None }),
            Some((kind, group)) if (kind == "*" || is_kind(kind)) && is_dns_subdomain(group) => {
                return Some(named(group, kind));
            }
            None if !text.contains('/') => match KUBERNETES
                .iter()
                .find(|resource| resource.gvk.kind == text)
            {
                Some(resource) => return Some(named(&resource.gvk.group, text)),
                None => match suggestion(
                    text,
                    KUBERNETES.iter().map(|resource| &*resource.gvk.kind),
                ) {
                    near if near.is_empty() => {
                        "is not one of Kubernetes' kinds; add its group, as in Rollout.argoproj.io"
                            .into()
                    }
                    near => format!("is not one of Kubernetes' kinds{near}"),
                },
            },
            _ => "must be written like Deployment, Rollout.argoproj.io, *.apps or *".into(),
        };
        findings.refuse(field, format_args!("{} {problem}", quote(text)));
        None
    }

    pub(super) fn includes(&self, group: &str, kind: &str) -> bool {
        self.group.as_ref().is_none_or(|name| name == group)
            && self.kind.as_ref().is_none_or(|name| name == kind)
    }

    pub(super) fn is(&self, group: &str, kind: &str) -> bool {
        self.kind.is_some() && self.includes(group, kind)
    }

    pub(super) fn is_in_kubernetes_group(&self) -> bool {
        KUBERNETES.iter().any(|resource| self.group.as_ref() == Some(&resource.gvk.group))
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.as_deref().unwrap_or("*"))?;
        self.group.iter().filter(|group| !group.is_empty()).try_for_each(|g| write!(f, ".{g}"))
    }
}

/// The kinds that are served, each in its preferred version.
pub(crate) struct Kinds<'a> {
    discovery: &'a Discovery,
    pub(super) workloads: &'a Workloads,
    preferred: OnceCell<HashMap<(&'a str, &'a str), &'a Resource>>,
}

impl<'a> Kinds<'a> {
    pub(crate) fn new(discovery: &'a Discovery, workloads: &'a Workloads) -> Self {
        Self { discovery, workloads, preferred: OnceCell::new() }
    }

    /// See [`Discovery::remedy`].
    pub(super) fn remedy(&self, name: &KindName) -> String {
        let [group, kind] = [&name.group, &name.kind].map(|part| part.as_deref().unwrap_or(""));
        self.discovery.remedy(&Gvk::new(group, "", kind))
    }

    pub(super) fn find(&self, name: &KindName) -> Option<Resource> {
        let preferred = self.preferred.get_or_init(|| {
            let mut all: Vec<&Resource> =
                self.discovery.resources().map(|resource| &**resource).collect();
            all.sort_by_cached_key(|resource| version_rank(&resource.gvk.version));
            let worst_first = KUBERNETES.iter().chain(all.into_iter().rev());
            worst_first
                .map(|resource| ((&*resource.gvk.group, &*resource.gvk.kind), resource))
                .collect()
        });
        preferred
            .get(&(name.group.as_deref()?, name.kind.as_deref()?))
            .map(|resource| (*resource).clone())
    }
}
