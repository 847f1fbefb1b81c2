//! Rules that see each kind in one version, whichever it was written in. Otherwise another version,
//! with other fields, would be a way round them.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_schema::{Discovery, Gvk, Resource, version_rank};
use portcullis_value::{Document, Draft, FieldPath, Value};

use crate::{Abort, PolicySet, Request, Rule, Stage};

/// Who converts a request for the rules that see one version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Conversion {
    /// No API server does, so the stage tries to.
    #[default]
    Offline,
    /// The API server has no other version to send. Every rule judges this one.
    None,
    /// It also sends the request converted, so this call is for the other rules.
    Elsewhere,
    /// It has converted the request, so this call is for those rules alone.
    Done,
}

/// The preferred version of each kind that is served in several.
#[derive(Default)]
pub struct PreferredVersions(HashMap<String, Vec<Arc<Resource>>>);

impl PreferredVersions {
    /// Stable before beta before alpha, and then the latest, as Kubernetes ranks them.
    pub fn of(discovery: &Discovery) -> Self {
        let mut kinds = HashMap::<_, Vec<_>>::new();
        for resource in discovery.resources() {
            kinds.entry((&resource.gvk.group, &resource.gvk.kind)).or_default().push(resource);
        }
        let mut preferred = Self::default();
        for versions in kinds.into_values().filter(|versions| versions.len() > 1) {
            if let Some(best) =
                versions.into_iter().min_by_key(|resource| version_rank(&resource.gvk.version))
            {
                preferred.0.entry(best.gvk.group.clone()).or_default().push(best.clone());
            }
        }
        preferred
    }

    /// Each in its preferred version, in no order.
    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.0.values().flatten()
    }

    /// The preferred version of a request's kind, if the request has another.
    pub fn other_than(&self, request: &Request<'_>) -> Option<&Resource> {
        let preferred =
            self.0.get(request.group)?.iter().find(|resource| resource.gvk.kind == request.kind)?;
        (preferred.gvk.version != request.version).then_some(preferred)
    }
}

/// What a rule that sees one version knows.
#[derive(Clone)]
pub struct OneVersion {
    /// Which version that is.
    pub preferred: Arc<PreferredVersions>,
    /// Whether it reads nothing but what all versions have in common.
    pub reads_only_metadata: bool,
}

/// The parts of a request that differ in another version.
pub struct Converted {
    group: String,
    version: String,
    attributes: Option<Document>,
    object: Option<Document>,
    old_object: Option<Document>,
}

/// The object under another `apiVersion`, unless it has that one already, or none.
pub fn relabel(object: Value<'_>, api_version: &str) -> Option<Document> {
    object.get("apiVersion").as_str().filter(|written| *written != api_version)?;
    let mut draft = Draft::new(object);
    draft.set(&FieldPath::of(&["apiVersion"]), api_version);
    draft.finish()
}

/// An object that was converted and then edited, in the version that was `sent`.
pub fn convert_back(edited: Value<'_>, sent: &Request<'_>) -> Option<Document> {
    let resource = Resource::new(Gvk::new(sent.group, sent.version, sent.kind), "", sent.scope());
    resource.is_built_in().then(|| resource.convert(edited))?.map(Document::from)
}

impl Converted {
    /// For versions that differ in name alone.
    pub fn relabelled(request: &Request<'_>, version: &str) -> Self {
        Self::labelled(request, request.group, version)
    }

    fn labelled(request: &Request<'_>, group: &str, version: &str) -> Self {
        // A Scale is the same whichever version its parent is asked for in.
        let kind_version = if request.subresource == "scale" { request.version } else { version };
        let api_version = Gvk::new(group, kind_version, request.kind).api_version();
        let mut attributes = Draft::new(request.attributes);
        attributes.set(&FieldPath::of(&["kind", "version"]), kind_version);
        attributes.set(&FieldPath::of(&["resource", "version"]), version);
        if group != request.group {
            attributes.set(&FieldPath::of(&["kind", "group"]), group);
            attributes.set(&FieldPath::of(&["resource", "group"]), group);
        }
        Self {
            group: group.to_owned(),
            version: kind_version.to_owned(),
            attributes: attributes.finish(),
            object: relabel(request.object, &api_version),
            old_object: relabel(request.old_object, &api_version),
        }
    }

    /// `None` if only an API server can do it.
    pub fn to(wanted: &Resource, request: &Request<'_>) -> Option<Self> {
        let convert = |object: Value<'_>| match object.present() {
            Some(object) => wanted.convert(object).map(|json| Some(json.into())),
            None => Some(None),
        };
        let (object, old_object) = (convert(request.object)?, convert(request.old_object)?);
        Some(Self {
            object,
            old_object,
            ..Self::labelled(request, &wanted.gvk.group, &wanted.gvk.version)
        })
    }

    /// The request in that version.
    pub fn request<'a>(&'a self, sent: Request<'a>) -> Request<'a> {
        let or =
            |document: &'a Option<Document>, sent| document.as_ref().map_or(sent, Document::root);
        Request {
            group: &self.group,
            resource_group: if self.group == sent.group {
                sent.resource_group
            } else {
                &self.group
            },
            version: &self.version,
            attributes: or(&self.attributes, sent.attributes),
            object: or(&self.object, sent.object),
            old_object: or(&self.old_object, sent.old_object),
            ..sent
        }
    }
}

fn unconverted(preferred: &Resource) -> Abort {
    let Resource { gvk, .. } = preferred;
    Abort::Failed(format!(
        "it sees a {} as {1}, and only an API server can convert this one; write it as {1}",
        gvk.kind,
        gvk.api_version()
    ))
}

fn beyond_metadata<'a>(object: Value<'a>) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    object.entries().filter(|(key, _)| *key != "metadata")
}

impl Rule {
    /// The version that it has to see, if the request has another and no API server converts it.
    fn lacks_version(&self, request: &Request<'_>) -> Option<&Resource> {
        let one_version =
            self.one_version.as_ref().filter(|_| request.conversion == Conversion::Offline)?;
        // A pod template is the same in every version that has it there.
        let has_no_template = |_: &&Resource| {
            let workloads = &self.logic.workloads;
            !workloads.has(request) || workloads.templates(request).is_empty()
        };
        one_version.preferred.other_than(request).filter(has_no_template)
    }

    pub(crate) fn converted(&self, request: &Request<'_>) -> Option<Converted> {
        Converted::to(self.lacks_version(request)?, request)
    }

    /// Fails on a request that could not be converted, if that can matter.
    pub(crate) fn check_version(&self, request: &Request<'_>) -> Result<(), Abort> {
        let can_matter =
            self.one_version.as_ref().is_some_and(|one_version| !one_version.reads_only_metadata);
        self.lacks_version(request)
            .filter(|_| can_matter)
            .map_or(Ok(()), |one_version| Err(unconverted(one_version)))
    }

    /// What it has made of the object that it has `seen`, in the version that was `sent`.
    pub(crate) fn as_sent(
        &self,
        edited: Document,
        seen: &Request<'_>,
        sent: &Request<'_>,
    ) -> Result<Document, Abort> {
        let Some(preferred) = self.lacks_version(sent) else { return Ok(edited) };
        if preferred.has_one_form() {
            let api_version = sent.object.get("apiVersion").text();
            return Ok(relabel(edited.root(), api_version).unwrap_or(edited));
        }
        // A built-in kind may keep some fields of one version in the annotations of another.
        if preferred.is_built_in()
            || !beyond_metadata(edited.root()).eq(beyond_metadata(seen.object))
        {
            return convert_back(edited.root(), sent).ok_or_else(|| unconverted(preferred));
        }
        let mut object = sent.object.to_json();
        object["metadata"] = edited.root().get("metadata").to_json();
        Ok(object.into())
    }

    /// Whether the API server makes another call for it than this one.
    pub(crate) fn is_called_elsewhere(&self, request: &Request<'_>) -> bool {
        match request.conversion {
            Conversion::Offline | Conversion::None => false,
            Conversion::Elsewhere => self.one_version.is_some(),
            Conversion::Done => self.one_version.is_none(),
        }
    }
}

impl PolicySet {
    /// The request for the stage's rules that see one version, if it has to be converted and can be.
    pub(crate) fn converted(&self, stage: Stage, request: &Request<'_>) -> Option<Converted> {
        self.preferred_versions()?.other_than(request)?;
        let mut rules = self.candidates(stage, request).map(|candidate| candidate.rule);
        rules.find(|rule| rule.lacks_version(request).is_some())?.converted(request)
    }
}
