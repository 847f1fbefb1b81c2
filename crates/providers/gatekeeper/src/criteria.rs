//! `spec.match`, as constraints and mutators have it, and `applyTo`.

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Findings, LabelSelector, Mismatch, Operation, Purpose, Request, Subject, Target,
};
use portcullis_cel_admission::kinds_of;
use portcullis_schema::names::NAME_LABEL;
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Field, Value, quote};

use portcullis_matching::glob::{Glob, any_matches, steps_for};

/// Where an object under review comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Original,
    Generated,
}

/// A group and a kind. `None` stands for any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KindPattern {
    pub(crate) group: Option<String>,
    pub(crate) kind: Option<String>,
}

impl KindPattern {
    pub(crate) fn exactly(gvk: &Gvk) -> Self {
        Self { group: Some(gvk.group.clone()), kind: Some(gvk.kind.clone()) }
    }

    pub(crate) fn covers(&self, group: &str, kind: &str) -> bool {
        self.kind.as_deref().is_none_or(|name| name == kind)
            && self.group.as_deref().is_none_or(|name| name == group)
    }
}

#[derive(Debug)]
pub(crate) struct Criteria {
    /// Never empty.
    pub(crate) kinds: Vec<KindPattern>,
    scope: Option<Scope>,
    namespaces: Vec<Glob>,
    excluded_namespaces: Vec<Glob>,
    name: Option<Glob>,
    labels: LabelSelector,
    namespace_labels: Option<LabelSelector>,
    source: Option<Source>,
}

/// The most kinds that the lists of one object may multiply out to.
const MAX_KINDS: usize = 10_000;

impl Criteria {
    /// Every version of its kinds. None, unless all are known.
    pub(crate) fn known_kinds(&self, discovery: &Discovery) -> Vec<Arc<Resource>> {
        let target = |KindPattern { group, kind }| Target::new(Subject::Kind { group, kind }, &[]);
        kinds_of(&Vec::from_iter(self.kinds.iter().cloned().map(target)), discovery)
    }

    pub(crate) fn read(criteria: &Field<'_>, findings: &mut Findings) -> Self {
        let (scope, source) = (criteria.get("scope"), criteria.get("source"));
        let (name, namespace_labels) = (criteria.get("name"), criteria.get("namespaceSelector"));
        Self {
            kinds: read_kinds(&criteria.get("kinds"), findings),
            scope: match scope.text() {
                "Cluster" => Some(Scope::Cluster),
                "Namespaced" => Some(Scope::Namespaced),
                "" | "*" => None,
                other => {
                    let advice = "is neither Cluster nor Namespaced, so it stands for both";
                    findings.advise(&scope, format_args!("{} {advice}", quote(other)));
                    None
                }
            },
            namespaces: Glob::read_list(&criteria.get("namespaces"), findings),
            excluded_namespaces: Glob::read_list(&criteria.get("excludedNamespaces"), findings),
            name: if name.is_blank() { None } else { Glob::read(&name, findings) },
            labels: LabelSelector::parse(&criteria.get("labelSelector"), findings),
            namespace_labels: (!namespace_labels.is_null())
                .then(|| LabelSelector::parse(&namespace_labels, findings)),
            source: match source.text() {
                "Original" => Some(Source::Original),
                "Generated" => Some(Source::Generated),
                "" | "All" => None,
                _ => {
                    findings.refuse_choice(&source, "All, Original or Generated");
                    None
                }
            },
        }
    }

    /// What can be read of a match with faults. As with our own Rules, a wildcard for every kind is left
    /// out: what narrowed it may be the part that is lost, and to refuse every write would stop the cluster.
    pub(crate) fn salvage(criteria: &Field<'_>) -> Option<Self> {
        let mut parsed = Self::read(criteria, &mut Findings::default());
        let selector = |key| criteria.get(key).present().and_then(LabelSelector::read);
        (parsed.labels, parsed.namespace_labels) =
            (selector("labelSelector").unwrap_or_default(), selector("namespaceSelector"));
        parsed.kinds.retain(|pattern| pattern.group.is_some() || pattern.kind.is_some());
        (!parsed.kinds.is_empty()).then_some(parsed)
    }

    /// The namespaces that it is limited to. Cluster-scoped objects pass any such list.
    pub(crate) fn namespaces(&self, discovery: &Discovery) -> Option<Vec<String>> {
        let names = match &self.namespaces[..] {
            [] => self.namespace_labels.as_ref()?.values_of(NAME_LABEL)?.to_vec(),
            globs => globs.iter().map(ToString::to_string).collect(),
        };
        let is_namespaced = |pattern: &KindPattern| {
            let known = discovery
                .resources()
                .filter(|resource| pattern.covers(&resource.gvk.group, &resource.gvk.kind));
            let mut known = known.peekable();
            pattern.kind.is_some()
                && known.peek().is_some()
                && known.all(|resource| resource.scope == Scope::Namespaced)
        };
        (self.scope == Some(Scope::Namespaced) || self.kinds.iter().all(is_namespaced))
            .then_some(names)
    }

    /// Its `namespaces`, if it has some and none is a pattern.
    pub(crate) fn exact_namespaces(&self) -> Option<Vec<String>> {
        let names = Vec::from_iter(self.namespaces.iter().map(ToString::to_string));
        (!names.is_empty() && !names.iter().any(|name| name.contains('*'))).then_some(names)
    }

    /// Whether its fields about namespaces take this one in.
    pub(crate) fn reaches(&self, namespace: Value<'_>) -> bool {
        let name = namespace.at(&["metadata", "name"]).text();
        (self.namespaces.is_empty() || any_matches(&self.namespaces, name))
            && !any_matches(&self.excluded_namespaces, name)
            && self.namespace_labels.as_ref().is_none_or(|labels| labels.selects(namespace))
    }

    pub(crate) fn takes(&self, source: Source) -> bool {
        self.source.is_none_or(|wanted| wanted == source)
    }

    pub(crate) fn has_kind(&self, group: &str, kind: &str) -> bool {
        self.kinds.iter().any(|pattern| pattern.covers(group, kind))
    }

    /// The tests that need no facts. It is enough that the new or the old object passes them.
    pub(crate) fn excludes(&self, request: &Request<'_>, source: Source) -> Option<Mismatch> {
        if !self.has_kind(request.group, request.kind) {
            Some(Mismatch::Kind)
        } else if self.scope.is_some_and(|scope| scope != request.scope()) {
            Some(Mismatch::Scope)
        } else if !self.has_namespace(request) {
            Some(Mismatch::Namespace)
        } else if !self.takes(source) {
            Some(Mismatch::Other(match source {
                Source::Original => "it is only for the objects that an expansion generates",
                Source::Generated => "it is not for the objects that an expansion generates",
            }))
        } else {
            let mismatch = self.excludes_object(request.subject(), request)?;
            let old = request.old_object.present();
            old.map_or(Some(mismatch), |old| self.excludes_object(old, request))
        }
    }

    pub(crate) fn steps_for(&self, request: &Request<'_>) -> usize {
        steps_for(
            self.namespaces.len() + self.excluded_namespaces.len() + self.name.iter().len(),
            request,
        )
    }

    fn has_namespace(&self, request: &Request<'_>) -> bool {
        let name = namespace_of(request);
        let is_listed = || self.namespaces.is_empty() || any_matches(&self.namespaces, name);
        (name.is_empty() && !request.is_for_namespace())
            || (is_listed() && !any_matches(&self.excluded_namespaces, name))
    }

    fn excludes_object(&self, object: Value<'_>, request: &Request<'_>) -> Option<Mismatch> {
        let has_name = |glob: &Glob| {
            let metadata = object.get("metadata");
            glob.matches(metadata.get("name").text())
                || glob.matches_generated(metadata.get("generateName").text())
        };
        let own_labels = self.namespace_labels.as_ref().filter(|_| request.is_for_namespace());
        if !self.name.as_ref().is_none_or(has_name) {
            Some(Mismatch::Name)
        } else if !self.labels.is_empty() && !self.labels.selects(object) {
            Some(Mismatch::Labels)
        } else {
            own_labels.filter(|labels| !labels.selects(object)).map(|_| Mismatch::NamespaceLabels)
        }
    }

    /// Whether the Namespace around the object is selected. `None` if a suite does not give it.
    pub(crate) fn selects_namespace(&self, context: &Context<'_>) -> Result<Option<bool>, Abort> {
        let selector = self.namespace_labels.as_ref().filter(|_| context.request.is_namespaced());
        let Some(selector) = selector else { return Ok(Some(true)) };
        match context.request.purpose {
            Purpose::Suite => {
                Ok(context.stored_namespace()?.map(|namespace| selector.selects(namespace.root())))
            }
            Purpose::Admission | Purpose::Audit => context.selects_namespace(selector, true),
        }
    }
}

/// The namespace of the object, or the name of a Namespace.
pub(crate) fn namespace_of<'a>(request: &Request<'a>) -> &'a str {
    if request.is_for_namespace() {
        request.subject().at(&["metadata", "name"]).text()
    } else {
        request.namespace
    }
}

fn read_kinds(list: &Field<'_>, findings: &mut Findings) -> Vec<KindPattern> {
    let choices = |names: Value<'_>| -> Vec<Option<String>> {
        if !names.has_items() || names.items().any(|name| name.text() == "*") {
            return vec![None];
        }
        names.items().map(|name| Some(name.text().to_owned())).collect()
    };
    let mut patterns = Vec::new();
    for entry in list.items() {
        let (groups, kinds) = (choices(*entry.get("apiGroups")), choices(*entry.get("kinds")));
        if patterns.len() + groups.len() * kinds.len() > MAX_KINDS {
            findings.refuse(list, format_args!("may cover at most {MAX_KINDS} kinds"));
            break;
        }
        for group in groups {
            let pattern =
                |kind: &Option<_>| KindPattern { group: group.clone(), kind: kind.clone() };
            patterns.extend(kinds.iter().map(pattern));
        }
    }
    if patterns.is_empty() {
        patterns.push(KindPattern::default());
    }
    patterns
}

/// The kinds of an `applyTo`, each with one of its operations.
pub(crate) fn read_apply_to(list: &Field<'_>, findings: &mut Findings) -> Vec<(Gvk, Operation)> {
    if !list.has_items() {
        findings.refuse(list, "must name the groups, versions and kinds that it applies to");
    }
    let mut found = Vec::new();
    for entry in list.items() {
        let [groups, versions, kinds] = ["groups", "versions", "kinds"].map(|key| {
            let names = entry.get(key);
            if !names.has_items() {
                findings.refuse(&names, "must have at least one item");
            }
            for star in names.items().filter(|name| name.text().contains('*')) {
                findings.advise(&star, "`*` is no wildcard here, so it matches nothing");
            }
            names.items().map(|name| name.text()).collect::<Vec<_>>()
        });
        let operations = read_operations(&entry.get("operations"), Operation::WRITES, findings);
        let count = groups.len().saturating_mul(versions.len()).saturating_mul(kinds.len());
        if count.saturating_add(found.len() / 2) > MAX_KINDS {
            findings.refuse(list, format_args!("may cover at most {MAX_KINDS} kinds"));
            break;
        }
        let operations = operations.as_deref().unwrap_or(Operation::WRITES);
        for (group, version) in groups.iter().flat_map(|g| versions.iter().map(move |v| (g, v))) {
            for gvk in kinds.iter().map(|kind| Gvk::new(group, version, kind)) {
                found.extend(operations.iter().map(|operation| (gvk.clone(), *operation)));
            }
        }
    }
    found
}

/// The operations that a list names. `None` if it is empty or `*`.
pub(crate) fn read_operations(
    list: &Field<'_>,
    allowed: &[Operation],
    findings: &mut Findings,
) -> Option<Vec<Operation>> {
    let mut named = Vec::new();
    for item in list.items() {
        match Operation::parse(item.text()).filter(|operation| allowed.contains(operation)) {
            Some(operation) => named.push(operation),
            None if item.text() == "*" && list.items().count() == 1 => {}
            None if item.text() == "*" => findings.refuse(&item, "`*` must stand alone"),
            None => {
                let words = Vec::from_iter(allowed.iter().map(|word| word.as_str())).join(", ");
                findings.refuse_choice(&item, format_args!("{words} or *"));
            }
        }
    }
    (!named.is_empty()).then_some(named)
}

pub(crate) fn is_for(request: &Request<'_>, gvk: &Gvk) -> bool {
    gvk.kind == request.kind && gvk.group == request.group && gvk.version == request.version
}
