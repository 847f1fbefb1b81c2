//! The functions `images.*` of our own Policies' CEL.

use std::sync::{Arc, LazyLock};

use portcullis_admission::{Abort, Context};
use portcullis_cel::{Aborted, Host, Library, Program};
use portcullis_images::{Authority, Images, Platforms, Reference, Unverified};
use portcullis_value::{Document, quote};
use serde_json::{Value as Json, json};

const PARSE: &str = "images.parse";

pub(crate) static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    Library::of_host(&[
        (PARSE, "(string) -> dyn"),
        ("images.pin", "(string) -> string"),
        ("images.inspect", "(string) -> dyn"),
        ("images.verify", "(string, dyn) -> dyn"),
        ("images.attestations", "(string, dyn, string) -> dyn"),
    ])
});

/// The registries of the images that some programs ask about by a constant.
pub(crate) fn literal_hosts<'p>(programs: impl Iterator<Item = &'p Program>) -> Vec<String> {
    let calls = programs.flat_map(Program::host_calls).filter(|call| call.function != PARSE);
    let images = calls.filter_map(|call| Reference::parse(call.arguments.first()?.as_ref()?).ok());
    images.map(|image| image.registry().into()).collect()
}

pub(crate) struct FromRegistries<'c, 'a>(pub(crate) &'c Context<'a>);

impl Host for FromRegistries<'_, '_> {
    fn call(
        &self,
        function: &str,
        arguments: &[Json],
    ) -> Result<Result<Arc<Document>, String>, Aborted> {
        match self.answer(function, arguments) {
            Ok(answer) => Ok(Ok(answer)),
            // The rule has no verdict whatever follows. Going on has its other images fetched in the same round.
            Err(error @ (Abort::Failed(_) | Abort::Unknown(_))) => Ok(Err(error.to_string())),
            Err(Abort::Exhausted(_) | Abort::NotLoaded(_)) => Err(Aborted),
        }
    }
}

impl FromRegistries<'_, '_> {
    fn answer(&self, function: &str, arguments: &[Json]) -> Result<Arc<Document>, Abort> {
        let text = |place: usize| arguments.get(place).and_then(Json::as_str).unwrap_or_default();
        let (images, written) = (Images(self.0), text(0));
        self.0.budget.charge(written.len())?;
        let image = Reference::parse(written).map_err(|error| Abort::Failed(error.to_string()))?;
        let missing = || Abort::Failed(format!("image {} is not in its registry", quote(written)));
        let authority = || {
            let read = Authority::read(arguments.get(1).unwrap_or(&Json::Null));
            read.map_err(|error| Abort::Failed(format!("the authority: {error}")))
        };
        let refused = |reason: Unverified| json!({"signed": false, "reason": reason.to_string()});
        let answer = match function {
            PARSE => json!({
                "registry": image.registry(),
                "repository": image.repository(),
                "tag": image.tag.unwrap_or_default(),
                "digest": image.digest.unwrap_or_default(),
            }),
            "images.pin" if image.digest.is_some() => written.into(),
            "images.pin" => {
                format!("{written}@{}", images.digest(image)?.ok_or_else(missing)?).into()
            }
            "images.inspect" => return images.contents(image, Platforms::All)?.ok_or_else(missing),
            "images.verify" => images
                .verify(image, &authority()?)?
                .map_or_else(refused, |()| json!({"signed": true, "reason": ""})),
            // With no `statements` otherwise, since a test of all of none would hold.
            _ => match images.attestations(image, &authority()?, text(2))? {
                Ok(statements) => {
                    self.0.budget.afford(statements.size())?;
                    json!({"signed": true, "reason": "", "statements": statements.root()})
                }
                Err(reason) => refused(reason),
            },
        };
        Ok(Arc::new(answer.into()))
    }
}
