//! The fetcher of facts about images.

mod contents;
mod mocks;
mod signatures;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use portcullis_external_cosign::{TrustedRoot, Verifier};
use portcullis_images::{Ask, FETCHER, ImageQuestion, Reference};
use portcullis_outbound::Asked;
use portcullis_provider::{Fetcher, Response, Server, Settings};
use portcullis_value::{Document, Value};
use serde_json::{Value as Json, json};

use crate::network::Network;
use signatures::{Outcome, Search};

/// For what a digest settles. A signature that is taken away counts for this long.
const LONG: Duration = Duration::from_secs(3600);
/// Attestations are added as an image ages.
const MINUTE: Duration = Duration::from_secs(60);
/// For a tag, and for what is missing. It is long enough for the retry of a request that was too late.
const BRIEF: Duration = Duration::from_secs(15);

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// Verify signatures against this Sigstore trusted_root.json, in place of the public instance's, which is built in
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
}

pub(crate) fn add_flags(command: Command) -> Command {
    Flags::augment_args(command)
}

pub(crate) fn fetchers(
    network: &Arc<Network>,
    settings: &Settings<'_>,
) -> Result<Vec<Arc<dyn Fetcher>>, clap::Error> {
    let Flags { trusted_root } = Flags::from_arg_matches(settings.flags)?;
    Ok(vec![Arc::new(Images { network: network.clone(), trusted_root })])
}

struct Images {
    network: Arc<Network>,
    trusted_root: Option<PathBuf>,
}

impl Images {
    /// The file is read for each verification, so a new one needs no restart.
    fn trusted_root(&self) -> Result<TrustedRoot, String> {
        let Some(path) = &self.trusted_root else { return Ok(TrustedRoot::default()) };
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        let root = text.and_then(|text| TrustedRoot::parse(&text));
        root.map_err(|error| format!("--trusted-root {}: {error}", path.display()))
    }
}

fn answer(json: Option<Json>, keep_for: Duration) -> Response {
    let keep_for = if json.is_some() { keep_for } else { BRIEF };
    Response { document: json.map(Document::from), keep_for }
}

#[async_trait::async_trait]
impl Fetcher for Images {
    fn name(&self) -> &'static str {
        FETCHER
    }

    fn time_limit(&self) -> Duration {
        crate::TIME_LIMIT
    }

    fn check_ready(&self) -> Result<(), String> {
        self.trusted_root().map(drop)
    }

    fn server(&self, question: &str) -> Option<Server> {
        self.network.server(question)
    }

    fn mock(&self, question: &str, mocks: Value<'_>) -> Result<Option<Document>, String> {
        let ImageQuestion { image, ask, .. } = Asked::parse(question)?.details()?;
        let image = Reference::parse(&image).map_err(|error| error.to_string())?;
        // A case must not pass with an authority that a registry is never asked about.
        if let Ask::Signature(authority) | Ask::Attestations(authority, _) = &ask {
            authority.check().map_err(|error| format!("the authority: {error}"))?;
        }
        Ok(mocks::answer(image, &ask, mocks.get("images"))?.map(Document::from))
    }

    async fn fetch(&self, question: &str) -> Result<Response, String> {
        let asked = Asked::parse(question)?;
        let ImageQuestion { image, ask, is_anonymous } = asked.details()?;
        let image = Reference::parse(&image).map_err(|error| error.to_string())?;
        let open = |place: Reference<'_>| {
            let repository = self.network.repository(&asked, &place.repository());
            repository.map(|repository| repository.anonymous_if(is_anonymous))
        };
        let (authority, predicate_type) = match &ask {
            Ask::Digest => {
                let manifest = open(image)?.manifest(image.identifier()).await?;
                return Ok(answer(manifest.map(|manifest| manifest.digest.into()), BRIEF));
            }
            Ask::Contents(platforms) => {
                let contents =
                    contents::read(&open(image)?, image.identifier(), *platforms).await?;
                return Ok(answer(contents, LONG));
            }
            Ask::Signature(authority) => (authority, None),
            Ask::Attestations(authority, predicate_type) => (authority, Some(&**predicate_type)),
        };
        let verifier = Verifier::new(authority, &self.trusted_root()?);
        let search = Search {
            repository: open(authority.place(image).map_err(|error| error.to_string())?)?,
            digest: image.digest.ok_or("only a digest can be verified")?,
            authority,
            verifier: Arc::new(verifier.map_err(|error| format!("the authority: {error}"))?),
            predicate_type,
        };
        Ok(match search.run().await? {
            Outcome::Signed => answer(Some(true.into()), LONG),
            Outcome::Attested(statements) => answer(Some(statements.into()), MINUTE),
            Outcome::Refused(reason) => answer(Some(json!({"refused": reason})), BRIEF),
            Outcome::Absent => answer(None, BRIEF),
        })
    }
}
