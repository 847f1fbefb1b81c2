//! The variable `images`.

use portcullis_images::{DOCKER_HUB, Reference};
use portcullis_value::{Field, FieldPath, Value, View};
use serde_json::{Map, Value as Json, json};

use super::{Expression, Scope};
use crate::fault::Fault;
use crate::reader::Reader;

/// Where the objects of one kind have images.
#[derive(Debug)]
pub(crate) struct Extractor {
    kind: String,
    /// The key under `images`.
    name: String,
    /// To the maps that hold the images. `*` is each item or entry.
    path: Vec<String>,
    value: String,
    /// The field that names an image. If it is empty, its place does.
    key: String,
    transform: Option<Expression>,
}

/// An image in an object.
pub(crate) struct Extracted {
    /// Its keys under `images`.
    keys: [String; 2],
    pub(crate) field: FieldPath,
    written: String,
    /// Whether the field has more in it than the image.
    pub(crate) is_transformed: bool,
    pub(crate) described: Json,
}

impl Extracted {
    /// Also those that hide each other in `images`.
    pub(crate) fn all(
        object: Value<'_>,
        custom: &[Extractor],
        scope: &Scope<'_>,
    ) -> Result<Vec<Self>, Fault> {
        let (kind, mut found) = (object.get("kind").text(), Vec::new());
        for extractor in Vec::from_iter(Extractor::standard(kind))
            .iter()
            .chain(custom)
            .filter(|it| it.kind == kind)
        {
            let top = (object, "", FieldPath::default());
            extractor.extract(top, &extractor.path, scope, &mut found)?;
        }
        Ok(found)
    }

    pub(crate) fn reference(&self) -> Result<Reference<'_>, Fault> {
        Reference::parse(&self.written).map_err(Fault::error)
    }

    /// With its registry, and its digest or else its tag.
    pub(crate) fn name(&self) -> &str {
        self.described["reference"].as_str().unwrap_or_default()
    }

    /// The same in an update that leaves it alone.
    pub(crate) fn identity(&self) -> (&[String; 2], &str) {
        (&self.keys, &self.written)
    }
}

impl Extractor {
    pub(crate) fn read_all(by_kind: &Field<'_>, reader: &mut Reader<'_>) -> Box<[Self]> {
        let mut extractors = Vec::new();
        for (kind, item) in
            by_kind.entries().flat_map(|(kind, list)| list.items().map(move |it| (kind, it)))
        {
            let text =
                |key| item.get(key).as_str().filter(|text| !text.is_empty()).map(String::from);
            reader.require(&item.get("path"));
            let steps =
                item.get("path").text().split('/').map(str::trim).filter(|step| !step.is_empty());
            let mut path = Vec::from_iter(steps.map(String::from));
            extractors.push(Self {
                kind: kind.into(),
                name: text("name").unwrap_or("custom".into()),
                value: text("value").or_else(|| path.pop()).unwrap_or_default(),
                path,
                key: text("key").unwrap_or_default(),
                transform: Expression::read(&item.get("jmesPath"), reader),
            });
        }
        extractors.into()
    }

    fn standard(kind: &str) -> impl Iterator<Item = Self> {
        let spec = match kind {
            "Pod" => Some("spec"),
            "CronJob" => Some("spec/jobTemplate/spec/template/spec"),
            "DaemonSet"
            | "Deployment"
            | "Job"
            | "ReplicaSet"
            | "ReplicationController"
            | "StatefulSet" => Some("spec/template/spec"),
            _ => None,
        };
        ["initContainers", "containers", "ephemeralContainers"].into_iter().filter_map(
            move |list| {
                let path = spec?.split('/').chain([list, "*"]).map(String::from).collect();
                let [kind, name, value, key] = [kind, list, "image", "name"].map(String::from);
                Some(Self { kind, name, path, value, key, transform: None })
            },
        )
    }

    fn extract(
        &self,
        (value, pointer, field): (Value<'_>, &str, FieldPath),
        path: &[String],
        scope: &Scope<'_>,
        found: &mut Vec<Extracted>,
    ) -> Result<(), Fault> {
        scope.budget().charge(4)?;
        let mut below = |step: &str, field, value| {
            self.extract((value, &format!("{pointer}/{step}"), field), &path[1..], scope, found)
        };
        match (path.first().map(String::as_str), value.view()) {
            (_, View::Null) => Ok(()),
            (Some("*"), View::List) => value.items().enumerate().try_for_each(|(index, it)| {
                below(&index.to_string(), field.clone().index(index), it)
            }),
            (Some("*"), View::Map) => {
                value.entries().try_for_each(|(key, it)| below(key, field.clone().key(key), it))
            }
            (Some(key), View::Map) => below(key, field.key(key), value.get(key)),
            (None, View::Map) => {
                let pointer = format!("{pointer}/{}", self.value);
                let key = if self.key.is_empty() {
                    Some(&*pointer)
                } else {
                    value.get(&self.key).as_str()
                };
                let (key, image) =
                    (key.ok_or_else(|| Fault::error("invalid key"))?, value.get(&self.value));
                if !image.text().trim().is_empty() {
                    scope.budget().allocate(1024 + key.len() + pointer.len())?;
                    let transformed =
                        self.transform.as_ref().map(|it| it.search(image, scope)).transpose()?;
                    let image = transformed.as_ref().map_or(image, |it| it.root());
                    found.push(Extracted {
                        keys: [self.name.clone(), key.into()],
                        field: field.key(&self.value),
                        written: image.text().into(),
                        is_transformed: transformed.is_some(),
                        described: describe(image.text(), &pointer)?,
                    });
                }
                Ok(())
            }
            _ => Err(Fault::error("invalid image config")),
        }
    }
}

fn describe(image: &str, pointer: &str) -> Result<Json, Fault> {
    let Reference { host, path, tag, digest } = Reference::parse(image).map_err(Fault::error)?;
    let (registry, tag) =
        (host.unwrap_or(DOCKER_HUB), tag.or(digest.is_none().then_some("latest")));
    let with_tag = format!("{registry}/{path}:{}", tag.unwrap_or_default());
    let mut described = json!({
        "registry": registry,
        "path": path,
        "name": path.rsplit('/').next(),
        "reference": digest.map_or(with_tag.clone(), |digest| format!("{registry}/{path}@{digest}")),
        "referenceWithTag": with_tag,
        "jsonPointer": pointer,
    });
    for (key, text) in [("tag", tag), ("digest", digest)] {
        text.into_iter().for_each(|text| described[key] = text.into());
    }
    Ok(described)
}

/// `None` if the object has no images.
pub(super) fn of(
    object: Value<'_>,
    custom: &[Extractor],
    scope: &Scope<'_>,
) -> Result<Option<Json>, Fault> {
    let mut images = Map::new();
    for Extracted { keys: [list, key], described, .. } in Extracted::all(object, custom, scope)? {
        images.entry(list).or_insert(Json::Null)[key] = described;
    }
    Ok((!images.is_empty()).then(|| images.into()))
}

/// For `image_normalize`.
pub(super) fn normalize(image: &str) -> Result<String, String> {
    let described = describe(image, "").map_err(|fault| fault.recover().unwrap_or_default())?;
    Ok(described["reference"].as_str().unwrap_or_default().into())
}
