//! `matchPolicy: Equivalent`: a request as a policy for another version sees it.

use portcullis_admission::Request;
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::{Document, Draft, FieldPath, Value};

/// The parts of a request that differ in another version.
pub(crate) struct Converted {
    version: String,
    attributes: Option<Document>,
    object: Option<Document>,
    old_object: Option<Document>,
}

/// The object under another `apiVersion`, unless it has that one already, or none.
pub(crate) fn relabel(object: Value<'_>, api_version: &str) -> Option<Document> {
    object.get("apiVersion").as_str().filter(|own| *own != api_version)?;
    let mut draft = Draft::new(object);
    draft.set(&FieldPath::of(&["apiVersion"]), api_version);
    draft.finish()
}

impl Converted {
    /// Fails unless the versions differ in name alone.
    pub(crate) fn of(
        request: &Request<'_>,
        version: &str,
        discovery: &Discovery,
    ) -> Result<Self, String> {
        // A Scale is the same whichever version its parent is asked for in.
        let is_scale = request.subresource == "scale";
        let sent = discovery.find(&Gvk::new(request.group, request.version, request.kind));
        if !is_scale && !sent.is_some_and(|sent| sent.has_one_form()) {
            return Err(format!(
                "the policy is for version {version}, and only an API server can convert a {} from {}",
                request.kind, request.version
            ));
        }
        let kind_version = if is_scale { request.version } else { version };
        let api_version = Gvk::new(request.group, kind_version, request.kind).api_version();
        let mut attributes = Draft::new(request.attributes);
        attributes.set(&FieldPath::of(&["kind", "version"]), kind_version);
        attributes.set(&FieldPath::of(&["resource", "version"]), version);
        Ok(Self {
            version: kind_version.to_owned(),
            attributes: attributes.finish(),
            object: relabel(request.object, &api_version),
            old_object: relabel(request.old_object, &api_version),
        })
    }

    pub(crate) fn request<'a>(&'a self, sent: Request<'a>) -> Request<'a> {
        let or = |own: &'a Option<Document>, sent| own.as_ref().map_or(sent, Document::root);
        Request {
            version: &self.version,
            attributes: or(&self.attributes, sent.attributes),
            object: or(&self.object, sent.object),
            old_object: or(&self.old_object, sent.old_object),
            ..sent
        }
    }
}
