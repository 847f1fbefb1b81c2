//! The image overrider.

use std::collections::HashSet;

use portcullis_schema::{Discovery, Gvk, Mistake};
use portcullis_value::{Document, Value, first_few, quote};
use serde_json::Value as Json;

use super::reference::Reference;
use super::{Run, Stop};

const CRON_JOB_POD_SPEC: &str = "/spec/jobTemplate/spec/template/spec";

/// The image overriders of one rule.
pub(super) struct Images<'a> {
    /// The paths that their predicates name.
    named: HashSet<&'a str>,
    /// Whether the object is known to fit Kubernetes' struct for its kind.
    fits: bool,
}

impl<'a> Images<'a> {
    pub(super) fn new(entries: Value<'a>) -> Self {
        let named = entries.items().map(|entry| entry.at(&["predicate", "path"]).text());
        Self { named: named.collect(), fits: false }
    }

    pub(super) fn apply(&mut self, run: &mut Run<'_>, entry: Value<'_>) -> Result<(), Stop> {
        if entry.get("predicate").is_map() {
            let path = entry.at(&["predicate", "path"]).text();
            let Some(image) = find(run.object, path).map(str::to_owned) else {
                return Err(format!("its predicate, {}, leads to no string", quote(path)).into());
            };
            self.fits &= path.ends_with("/image");
            return change(run, entry, path, &image);
        }
        if run.kind() == "CronJob" {
            let mut all = images(run, CRON_JOB_POD_SPEC, "containers")?;
            all.extend(images(run, CRON_JOB_POD_SPEC, "initContainers")?);
            return self.pass_over(run, entry, all, "the containers of a CronJob");
        }
        let Some(pod_spec) = run.pod_spec() else { return Ok(()) };
        if !std::mem::replace(&mut self.fits, true) {
            check_types(run)?;
        }
        for (path, image) in images(run, pod_spec, "containers")? {
            change(run, entry, &path, &image)?;
        }
        let init = images(run, pod_spec, "initContainers")?;
        self.pass_over(run, entry, init, "init containers")
    }

    /// Warns of the images that the entry would change if it saw them, and that no other names.
    fn pass_over(
        &self,
        run: &mut Run<'_>,
        entry: Value<'_>,
        images: Vec<(String, String)>,
        what: &str,
    ) -> Result<(), Stop> {
        let mut missed = Vec::new();
        for (path, image) in images.into_iter().filter(|(path, _)| !self.named.contains(&**path)) {
            pay_for_parsing(run, entry, &image)?;
            if overridden(entry, &image).is_ok_and(|new| new.to_string() != image) {
                missed.push((path, image));
            }
        }
        let names = first_few(missed.iter().map(|(_, image)| quote(image)));
        let (Some(names), Some((path, _))) = (names, missed.first()) else { return Ok(()) };
        run.warn(format!(
            "Karmada passes over {what}, and leaves {names} unchanged; \
             add an overrider with a predicate whose path is {path}"
        ))
    }
}

fn change(run: &mut Run<'_>, entry: Value<'_>, path: &str, image: &str) -> Result<(), Stop> {
    pay_for_parsing(run, entry, image)?;
    let reference = overridden(entry, image)?;
    let new = reference.to_string();
    if reference.had_tag_and_digest && !reference.has_digest() {
        run.warn(format!(
            "Karmada drops the digest of an image that also has a tag, so {} becomes {}; \
             write the image without its tag",
            quote(image),
            quote(&new)
        ))?;
    }
    run.patch("replace", path, new.into())
}

fn pay_for_parsing(run: &Run<'_>, entry: Value<'_>, image: &str) -> Result<(), Stop> {
    Ok(run.budget.charge(16 + image.len() + entry.get("value").text().len())?)
}

fn overridden(entry: Value<'_>, image: &str) -> Result<Reference, String> {
    let mut reference =
        Reference::parse(image).ok_or_else(|| format!("{} is no valid image", quote(image)))?;
    let (component, operator) = (entry.get("component").text(), entry.get("operator").text());
    let part = match component {
        "Registry" => &mut reference.registry,
        "Repository" => &mut reference.repository,
        "Tag" => &mut reference.version,
        _ => return Err(format!("{} is not Registry, Repository or Tag", quote(component))),
    };
    let new = match operator {
        "add" => format!("{part}{}", entry.get("value").text()),
        "replace" => entry.get("value").text().to_owned(),
        "remove" => String::new(),
        _ => return Ok(reference),
    };
    if component != "Tag" || operator == "remove" || Reference::is_version(&new) {
        *part = new;
    }
    Ok(reference)
}

/// The pointer and the image of each container in a list.
fn images(run: &Run<'_>, pod_spec: &str, list: &str) -> Result<Vec<(String, String)>, Stop> {
    let containers = run.object.pointer(pod_spec).and_then(|spec| spec[list].as_array());
    let mut images = Vec::new();
    for (index, container) in containers.into_iter().flatten().enumerate() {
        let image = container["image"].as_str().unwrap_or("");
        run.budget.charge(8 + image.len() / 16)?;
        images.push((format!("{pod_spec}/{list}/{index}/image"), image.to_owned()));
    }
    Ok(images)
}

/// Karmada reads a predicate's path in a way of its own: nothing is unescaped, and the items of a
/// list must be maps.
fn find<'j>(mut map: &'j Json, path: &str) -> Option<&'j str> {
    let path = path.strip_prefix('/')?.trim_matches('/');
    let last = path.rsplit('/').next()?;
    let mut steps = path.split('/').peekable();
    while let (Some(key), Some(_)) = (steps.next(), steps.peek()) {
        map = match map.get(key)? {
            Json::Array(items) => {
                items.get(usize::try_from(steps.next()?.parse::<i32>().ok()?).ok()?)?
            }
            other => other,
        };
    }
    map.get(last)?.as_str()
}

/// Without a predicate, Karmada first decodes the object as the kind of that name in Kubernetes.
fn check_types(run: &Run<'_>) -> Result<(), Stop> {
    let kind = run.kind();
    let group = match kind {
        "Pod" => "",
        "Job" => "batch",
        _ => "apps",
    };
    let object = Document::from(&*run.object);
    run.budget.charge(object.size() / 4)?;
    run.budget.afford(object.size())?;
    let kinds = Discovery::kubernetes();
    let schema = kinds.find(&Gvk::new(group, "v1", kind)).and_then(|kind| kind.schema.as_ref());
    // That decoder lets null pass anywhere, and cuts a long integer short.
    let fault = schema.into_iter().flat_map(|schema| schema.faults(object.root())).find(|fault| {
        let Mistake::WrongType { found, .. } = fault.mistake else { return false };
        !matches!(found, "null" | "a larger one")
    });
    fault.map_or(Ok(()), |fault| {
        let (path, mistake) = (fault.path.abridged(), fault.mistake);
        Err(format!("Karmada cannot read the object as a {kind}: {path} {mistake}").into())
    })
}
