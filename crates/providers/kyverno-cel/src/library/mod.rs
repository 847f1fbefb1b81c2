//! Kyverno's functions. No other environment has them.
//!
//! What Kyverno has as variables with methods, such as `resource`, are namespaces here.

mod lookups;
mod pure;

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use portcullis_admission::{Abort, Context, ObjectRef};
use portcullis_cel::{Aborted, Host, Library};
use portcullis_kyverno_common::lookups::Failure;
use portcullis_value::Document;
use serde_json::Value as Json;

pub(crate) use self::lookups::add_reads;
use crate::bound::Shared;
use crate::images::{Verification, Verifier};

/// Each signature under each of the names.
type Table = [(&'static [&'static str], &'static [&'static str])];

fn library(table: &Table) -> Library {
    let overloads = table.iter().flat_map(|(names, signatures)| {
        names.iter().flat_map(|name| signatures.iter().map(|signature| (*name, *signature)))
    });
    Library::of_host(&Vec::from_iter(overloads))
}

pub(crate) static COMMON: LazyLock<Library> = LazyLock::new(|| {
    library(&[
        (&["image", "parseImageReference"], &["(string) -> kyverno.image"]),
        (&["isImage"], &["(string) -> bool"]),
        (&["containsDigest"], &["kyverno.image.() -> bool"]),
        (
            &["registry", "repository", "identifier", "tag", "digest"],
            &["kyverno.image.() -> string"],
        ),
        (&["parseServiceAccount", "user.parseServiceAccount"], &["(string) -> map<string,string>"]),
        (
            &["md5", "sha1", "sha256", "hash.md5", "hash.sha1", "hash.sha256"],
            &["(string) -> string"],
        ),
        (&["math.round"], &["(double, int) -> double"]),
        (&["random", "random.random"], &["() -> string", "(string) -> string"]),
        (&["json.unmarshal", "yaml.parse", "x509.decode"], &["(string) -> dyn"]),
        (&["json.marshal"], &["(dyn) -> string"]),
        (&["gzip.compress"], &["(string) -> bytes"]),
        (&["gzip.decompress"], &["(bytes) -> string"]),
        (&["time.now"], &["() -> timestamp"]),
        (&["time.truncate"], &["(timestamp, duration) -> timestamp"]),
        (&["time.toCron"], &["(timestamp) -> string"]),
        (
            &["listObjToMap", "transform.listObjToMap"],
            &["(list<dyn>, list<dyn>, string, string) -> map<dyn,dyn>"],
        ),
        (&["image.GetMetadata", "image.getMetadata"], &["(string) -> dyn"]),
        (
            &["globalContext.Get", "globalContext.get"],
            &["(string) -> dyn", "(string, string) -> dyn"],
        ),
        (&["resource.ToGVR", "resource.toGVR"], &["(string, string) -> kyverno.GVR"]),
        (&["resource.Post", "resource.post"], &["(string, string, map<string,dyn>) -> dyn"]),
        (&["http.Client", "http.client"], &["(string) -> http.Context"]),
        (&["http.Get", "http.get"], &["(string) -> dyn", "(string, map<string,string>) -> dyn"]),
        (
            &["http.Post", "http.post"],
            &["(string, dyn) -> dyn", "(string, dyn, map<string,string>) -> dyn"],
        ),
        (
            &["Get", "get"],
            &["http.Context.(string) -> dyn", "http.Context.(string, map<string,string>) -> dyn"],
        ),
        (
            &["Post", "post"],
            &[
                "http.Context.(string, dyn) -> dyn",
                "http.Context.(string, dyn, map<string,string>) -> dyn",
            ],
        ),
    ])
});

pub(crate) static CLUSTER: LazyLock<Library> = LazyLock::new(|| {
    library(&[
        (
            &["resource.Get", "resource.get"],
            &["(string, string, string, string) -> dyn", "(kyverno.GVR, string, string) -> dyn"],
        ),
        (
            &["resource.List", "resource.list"],
            &[
                "(string, string, string) -> dyn",
                "(string, string, string, map<string,string>) -> dyn",
                "(kyverno.GVR, string) -> dyn",
                "(kyverno.GVR, string, map<string,string>) -> dyn",
            ],
        ),
        (
            &["resource.Post", "resource.post"],
            &["(string, string, string, map<string,dyn>) -> dyn"],
        ),
    ])
});

/// The same without the namespace.
pub(crate) static NAMESPACED: LazyLock<Library> = LazyLock::new(|| {
    library(&[
        (
            &["resource.Get", "resource.get"],
            &["(string, string, string) -> dyn", "(kyverno.GVR, string) -> dyn"],
        ),
        (
            &["resource.List", "resource.list"],
            &[
                "(string, string) -> dyn",
                "(string, string, map<string,string>) -> dyn",
                "(kyverno.GVR) -> dyn",
                "(kyverno.GVR, map<string,string>) -> dyn",
            ],
        ),
    ])
});

pub(crate) static GENERATOR: LazyLock<Library> = LazyLock::new(|| {
    let signatures = &["(string, list<dyn>) -> bool", "(list<dyn>) -> bool"];
    library(&[(&["generator.Apply", "generator.apply"], signatures)])
});

pub(crate) static IMAGES: LazyLock<Library> = LazyLock::new(|| {
    library(&[
        (&["verifyImageSignatures"], &["(string, list<dyn>) -> int"]),
        (&["verifyAttestationSignatures"], &["(string, string, list<dyn>) -> int"]),
        (&["extractPayload"], &["(string, string) -> dyn"]),
        (&["getImageData"], &["(string) -> dyn"]),
    ])
});

/// Runs the functions for one object.
pub(crate) struct Calls<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) context: Context<'a>,
    looks_up: bool,
    /// Set while an ImageValidatingPolicy validates.
    pub(crate) verifier: Option<(&'a Verification, &'a Verifier)>,
    abort: RefCell<Option<Abort>>,
    /// It also counts the draws of `random`.
    arena: portcullis_jmespath::Arena,
    /// What `generator.Apply` was given: namespaces and objects.
    pub(crate) applied: RefCell<Vec<(String, Json)>>,
    /// What `resource.Get` did not find.
    pub(crate) absent: RefCell<Vec<ObjectRef>>,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(shared: &'a Shared, context: Context<'a>) -> Self {
        let (abort, arena, applied, absent) = Default::default();
        Self { shared, context, looks_up: true, verifier: None, abort, arena, applied, absent }
    }

    /// The same, where a look-up ends the expression.
    pub(crate) fn without_lookups(self) -> Self {
        Self { looks_up: false, ..self }
    }

    /// The first abort of any call. It stands whatever the expression has made of it.
    pub(crate) fn status(&self) -> Result<(), Abort> {
        self.abort.borrow().clone().map_or(Ok(()), Err)
    }

    fn apply(&self, arguments: &[Json]) -> Json {
        let objects = arguments.last().and_then(Json::as_array).into_iter().flatten();
        let applied = objects.map(|object| (text(arguments, 0).to_owned(), object.clone()));
        self.applied.borrow_mut().extend(applied);
        true.into()
    }
}

fn text(arguments: &[Json], position: usize) -> &str {
    arguments.get(position).and_then(Json::as_str).unwrap_or_default()
}

impl Host for Calls<'_> {
    fn call(
        &self,
        function: &str,
        arguments: &[Json],
    ) -> Result<Result<Arc<Document>, String>, Aborted> {
        let name = function.to_ascii_lowercase();
        let result = match name.as_str() {
            "generator.apply" => Ok(Arc::new(self.apply(arguments).into())),
            name if let Some((policy, verifier)) = self.verifier
                && let Some(found) =
                    verifier.call(policy, name, arguments, self.shared, &self.context) =>
            {
                found
            }
            name if self.looks_up
                && let Some(found) = self.look_up(name, arguments) =>
            {
                found
            }
            name => self.work_out(name, arguments).map(|json| Arc::new(json.into())),
        };
        match result {
            Ok(found) => Ok(Ok(found)),
            Err(Failure::Error(error)) => Ok(Err(error)),
            Err(Failure::Abort(abort)) => {
                // A loop goes on after an error, and so asks its next questions in the same round.
                let goes_on = matches!(abort, Abort::Unknown(_));
                self.abort.borrow_mut().get_or_insert(abort);
                if goes_on { Ok(Err(String::new())) } else { Err(Aborted) }
            }
        }
    }
}
