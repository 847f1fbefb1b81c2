//! The images that a Pod runs.

use portcullis_value::{FieldPath, Value};

const LISTS: [&str; 4] = ["initContainers", "containers", "ephemeralContainers", VOLUMES];
const VOLUMES: &str = "volumes";

/// The image of a container or of a volume.
#[derive(Clone, Copy, Debug)]
pub struct PodImage<'a> {
    pub written: &'a str,
    list: &'static str,
    index: usize,
}

impl PodImage<'_> {
    /// Its place in the Pod.
    pub fn field(&self) -> FieldPath {
        let image = FieldPath::default().key("spec").key(self.list).index(self.index).key("image");
        if self.list == VOLUMES { image.key("reference") } else { image }
    }
}

/// The images of a Pod, but for those that the container or volume of the same name had in `old`, which
/// may be null. A template may leave an image out, for a mutation of its Pods to fill in.
pub fn new_images<'a>(pod: Value<'a>, old: Value<'a>) -> Vec<PodImage<'a>> {
    let mut found = Vec::new();
    for list in LISTS {
        let named = |entry: Value<'a>| {
            let image = entry.get("image");
            let image = if list == VOLUMES { image.get("reference") } else { image };
            (entry.get("name").text(), image.text())
        };
        let had: std::collections::HashSet<_> =
            old.at(&["spec", list]).items().map(named).collect();
        for (index, entry) in pod.at(&["spec", list]).items().map(named).enumerate() {
            if !entry.1.is_empty() && !had.contains(&entry) {
                found.push(PodImage { written: entry.1, list, index });
            }
        }
    }
    found
}
