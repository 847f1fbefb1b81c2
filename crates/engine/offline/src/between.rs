//! What the API server does between its stages. Rules see the result, and reports do not: it is no
//! part of a manifest, and `-o yaml` must stay fit for `kubectl apply`.

use portcullis_admission::{Operation, Request, Stage, Violation};
use portcullis_schema::{Mistake, Resource};
use portcullis_value::{Document, Draft, FieldPath, Value, quote};

use crate::Validation;

/// The API server's own steps for one request.
#[derive(Clone, Copy)]
pub(crate) struct ServerSteps<'a> {
    /// `None` if there is nothing to imitate.
    pub(crate) resource: Option<&'a Resource>,
    pub(crate) validation: Validation,
    /// Otherwise the object may be a sketch, which is not held to a CRD's rules.
    pub(crate) validates_objects: bool,
    /// The stage after which to stop.
    pub(crate) last: Stage,
    /// Whether an Event is converted for the rules on its other group.
    pub(crate) converts: bool,
}

impl<'a> ServerSteps<'a> {
    /// For a request that an API server has made already.
    pub(crate) const NONE: Self = Self {
        resource: None,
        validation: Validation::Ignore,
        validates_objects: false,
        last: Stage::Validate,
        converts: false,
    };

    pub(crate) fn writing(self, request: &Request<'_>) -> Option<&'a Resource> {
        let writes = matches!(request.operation, Operation::Create | Operation::Update);
        self.resource.filter(|resource| writes && resource.schema.is_some())
    }

    /// A new Pod with its service account's token.
    pub(crate) fn mount_token(self, request: &Request<'_>) -> Option<Document> {
        let is_new_pod = request.operation == Operation::Create && request.kind == "Pod";
        let resource = self.resource.filter(|_| is_new_pod)?;
        let mut pod = request.object.to_json();
        resource.mount_token(&mut pod).then(|| pod.into())
    }

    pub(crate) fn unmount_token(self, pod: &Document) -> Document {
        let mut pod = pod.root().to_json();
        self.resource.inspect(|resource| resource.unmount_token(&mut pod));
        pod.into()
    }

    /// Whether the object may break its CRD, so that it needs preparing even if no rule looks.
    pub(crate) fn validates(self, request: &Request<'_>) -> bool {
        self.writing(request).is_some_and(|resource| !resource.is_built_in())
    }

    /// A patched object is decoded again, which prunes and defaults what the patch added.
    pub(crate) fn decode_again(self, request: &Request<'_>, mutated: Document) -> Document {
        let Some(resource) = self.writing(request) else { return mutated };
        let mut draft = Draft::new(mutated.root());
        let faults = resource.schema.iter().flat_map(|schema| schema.faults(mutated.root()));
        let unknown = faults.filter(|fault| matches!(fault.mistake, Mistake::Unknown(_)));
        unknown.for_each(|fault| draft.remove(&fault.path));
        let mut object = draft.finish().as_ref().unwrap_or(&mutated).root().to_json();
        resource.apply_defaults(&mut object);
        // The URL says where the object goes, so a patch cannot take the namespace away.
        let home = request.object.at(&["metadata", "namespace"]).as_str();
        let metadata = object.get_mut("metadata").and_then(|metadata| metadata.as_object_mut());
        if let Some((metadata, home)) = metadata.zip(home) {
            metadata.entry("namespace").or_insert_with(|| home.into());
        }
        object.into()
    }

    /// Refuses a mutation that moves the object to another namespace, or renames a stored one.
    pub(crate) fn displacement(
        self,
        request: &Request<'_>,
        mutated: Value<'_>,
    ) -> Option<Violation> {
        self.resource?;
        let fixed =
            [("namespace", request.is_namespaced()), ("name", !request.old_object.is_null())];
        fixed.into_iter().filter(|(_, is_fixed)| *is_fixed).find_map(|(key, _)| {
            let path = ["metadata", key];
            let (sent, now) = (request.object.at(&path).text(), mutated.at(&path).text());
            let problem = (sent != now && !now.is_empty()).then(|| {
                format!("a mutation changed it to {}, which an API server refuses", quote(now))
            })?;
            Validation::Strict.of_value(FieldPath::of(&path), problem)
        })
    }

    /// The mutated object as the validating stage sees it.
    pub(crate) fn prepare(self, request: &Request<'_>, object: Value<'_>) -> Option<Document> {
        let resource = self.writing(request)?;
        let mut object = object.to_json();
        resource.prepare(&mut object, request.old_object);
        Some(object.into())
    }

    /// Where the prepared object breaks its CRD.
    pub(crate) fn violations(self, request: &Request<'_>, object: Value<'_>) -> Vec<Violation> {
        let validate =
            if self.validates_objects { Resource::validate } else { Resource::validate_sketch };
        let broken = self.writing(request).map(|r| validate(r, object, request.old_object));
        let broken = broken.into_iter().flatten();
        broken
            .filter_map(|invalid| self.validation.of_value(invalid.path, invalid.problem))
            .collect()
    }
}
