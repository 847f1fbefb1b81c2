//! The verdict on an object that comes from a cluster, and from no file.

use std::sync::Arc;

use portcullis_admission::{Decision, ObjectName, Operation};
use portcullis_cluster::object_path;
use portcullis_schema::Resource;
use portcullis_value::{Document, Source};

use super::{Change, Outcome};
use crate::input::{File, Manifest};

impl Outcome {
    /// The path of its collection stands for the file. A Secret's content is left out.
    pub(crate) fn of_stored(
        resource: &Resource,
        object: &Arc<Document>,
        decision: Decision,
    ) -> Self {
        let (gvk, name) = (resource.gvk.clone(), ObjectName::of(object.root()));
        let path = object_path(resource, &name.namespace, "").trim_start_matches('/').to_owned();
        let file = Arc::new(File { name: path, source: Source::default() });
        let is_secret = gvk.group.is_empty() && gvk.kind == "Secret";
        Self {
            manifest: Manifest { file, gvk: gvk.clone(), document: Document::default() },
            gvk,
            name,
            operation: Operation::Create,
            decision,
            object: if is_secret { Arc::default() } else { object.clone() },
            explanation: None,
            change: Change::None,
        }
    }
}
