//! The manifests that go to one cluster together.

use std::collections::HashSet;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use portcullis_schema::{GroupKind, Gvk, crd_resource, resources_of_crd};

use portcullis_input::{self as input, Entry, Item, Manifest, Problem, RootName};

pub(crate) enum Content {
    /// They are read a batch at a time, since there may be very many.
    Files(Vec<Result<Entry, Problem>>),
    Rendered(Vec<Item>),
}

pub struct Root {
    /// `None` for the files that no kustomization and no chart uses.
    pub name: Option<Arc<RootName>>,
    /// For a chart, where the objects go that name no namespace.
    pub namespace: Option<String>,
    pub(crate) content: Content,
}

/// Only a tag, a numeric escape or an escaped line break can spell a word in other letters.
fn has_escapes(text: &str) -> bool {
    let mut escaped = text.split('\\').skip(1);
    text.contains('!') || escaped.any(|rest| rest.starts_with(['x', 'u', 'U', '\r', '\n']))
}

fn may_spell<'w>(text: &str, mut words: impl Iterator<Item = &'w String>) -> bool {
    // `automountServiceAccountToken` names no kind, and the items of a `ServiceAccountList` have that one.
    let is_whole = |(start, word): (usize, &str)| {
        let rest = &text[start + word.len()..];
        !text[..start].ends_with(char::is_alphanumeric)
            && (rest.starts_with("List") || !rest.starts_with(char::is_alphanumeric))
    };
    has_escapes(text)
        || words.any(|word| text.contains(word) && text.match_indices(word.as_str()).any(is_whole))
}

impl Root {
    /// The canonical folders of the kustomizations and charts among `roots`.
    pub fn folders_of(roots: &[Self]) -> HashSet<&Path> {
        roots.iter().filter_map(|root| Some(root.name.as_ref()?.folder.as_path())).collect()
    }

    /// In bytes, as far as it is read from files.
    pub fn size(&self) -> u64 {
        match &self.content {
            Content::Files(entries) => entries.iter().flatten().map(|entry| entry.size).sum(),
            Content::Rendered(_) => 0,
        }
    }

    /// The files that somebody has said to hold manifests.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let Content::Files(entries) = &self.content else { return Vec::new() };
        entries
            .iter()
            .flatten()
            .filter(|entry| entry.is_named)
            .map(|entry| entry.path.clone())
            .collect()
    }

    /// Hands `take` every item, a batch at a time, with the bytes that the batch covers.
    pub fn read<E>(self, mut take: impl FnMut(Vec<Item>, u64) -> Result<(), E>) -> Result<(), E> {
        match self.content {
            Content::Files(entries) => input::read_in_batches(entries, |_| true, take),
            Content::Rendered(items) => take(items, 0),
        }
    }

    /// Shows `see` the manifests whose text `is_wanted`, and perhaps others.
    pub(crate) fn scan(
        &self,
        is_wanted: impl Fn(&str) -> bool + Sync,
        mut see: impl FnMut(&Manifest),
    ) {
        let mut see = |items: &[Item]| items.iter().flatten().for_each(&mut see);
        match &self.content {
            Content::Rendered(items) => see(items),
            Content::Files(entries) => {
                let Ok(()) = input::read_in_batches(entries.clone(), is_wanted, |items, _| {
                    see(&items);
                    Ok::<_, Infallible>(())
                });
            }
        }
    }

    pub fn for_each(&self, see: impl FnMut(&Manifest)) {
        self.scan(|_| true, see);
    }

    /// The kinds that its CRDs serve.
    pub fn defined_kinds(&self) -> Vec<Gvk> {
        let crds = self.manifests_of(&HashSet::from([crd_resource().gvk.group_kind()]));
        let resources = crds.iter().flat_map(|crd| resources_of_crd(crd.document.root()));
        resources.flatten().map(|resource| resource.gvk).collect()
    }

    /// Takes out of `missing` the names of the kinds that it has.
    pub fn find_kinds(&self, missing: &mut HashSet<String>) {
        let left = RwLock::new(std::mem::take(missing));
        self.scan(
            |text| may_spell(text, left.read().iter()),
            |manifest| {
                left.write().remove(&manifest.gvk.kind);
            },
        );
        *missing = left.into_inner();
    }

    /// Shows `see` every manifest with another `apiVersion` than these, and perhaps some with one.
    pub fn for_each_outside(&self, api_versions: &HashSet<String>, see: impl FnMut(&Manifest)) {
        let is_listed = |after_key: &str| {
            let value = after_key
                .trim_start_matches('"')
                .strip_prefix(':')
                .and_then(|rest| rest.split(['\n', ',']).next());
            value.is_some_and(|value| api_versions.contains(value.trim().trim_matches('"')))
        };
        self.scan(
            |text| has_escapes(text) || !text.split("apiVersion").skip(1).all(is_listed),
            see,
        );
    }

    pub fn manifests_of(&self, kinds: &HashSet<GroupKind>) -> Vec<Manifest> {
        let may_have = |text: &str| may_spell(text, kinds.iter().map(|kind| &kind.kind));
        let is_wanted = |gvk: &Gvk| kinds.contains(&gvk.group_kind());
        let mut found = Vec::new();
        self.scan(may_have, |manifest| {
            found.extend(is_wanted(&manifest.gvk).then(|| manifest.clone()))
        });
        found
    }
}
