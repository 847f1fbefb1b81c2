//! The functions that read nothing but their arguments, the request's time and its seed.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};
use portcullis_admission::Abort;
use portcullis_go::encoding::to_hex;
use portcullis_images::{DOCKER_HUB, Reference};
use portcullis_jmespath::{self as jmespath, Env, Expression, Val};
use portcullis_kyverno_common::lookups::Failure;
use portcullis_value::{Budget, Document, Value, View};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::{Value as Json, json};

use super::{Calls, text};

type Worked = Result<Json, Failure>;

fn error(problem: impl std::fmt::Display) -> Failure {
    Failure::Error(problem.to_string())
}

impl Calls<'_> {
    /// `function` is in lower case.
    pub(super) fn work_out(&self, function: &str, arguments: &[Json]) -> Worked {
        let (first, budget) = (text(arguments, 0), self.context.budget);
        let argument = |position| arguments.get(position).unwrap_or(&Json::Null);
        let name = function.rsplit('.').next().unwrap_or(function);
        budget.charge(first.len() / 4)?;
        Ok(match name {
            "image" | "parseimagereference" => image(first)?,
            "isimage" => Reference::parse(first).is_ok().into(),
            "containsdigest" => (argument(0)["digest"] != "").into(),
            "registry" | "repository" | "identifier" | "tag" | "digest" => {
                argument(0)[name].clone()
            }
            "parseserviceaccount" => {
                let account = first.strip_prefix("system:serviceaccount:");
                let (namespace, name) =
                    account.and_then(|it| it.split_once(':')).unwrap_or_default();
                json!({"Namespace": namespace, "Name": name})
            }
            "md5" => to_hex(&md5::compute(first).0).into(),
            "sha1" => to_hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, first.as_bytes()).as_ref()).into(),
            "sha256" => to_hex(digest(&SHA256, first.as_bytes()).as_ref()).into(),
            "round" => {
                let [number, digits] = [0, 1].map(|at| argument(at).as_f64().unwrap_or_default());
                let shift = 10_f64.powf(digits);
                let rounded = serde_json::Number::from_f64((number * shift).round() / shift);
                rounded.ok_or_else(|| error("the rounded number is out of range"))?.into()
            }
            "unmarshal" => {
                budget.allocate(first.len().saturating_mul(16))?;
                with_doubles(Document::from_json(first.as_bytes()).map_err(error)?.root())
            }
            "marshal" => {
                let document = Document::from(argument(0));
                Val::from(document.root()).json_text(budget).map_err(failure)?.into()
            }
            "random" => {
                self.as_in_jmespath("random(@)", argument(0).as_str().unwrap_or("[0-9a-z]{8}"))?
            }
            "decode" => self.as_in_jmespath("x509_decode(@)", first)?,
            "parse" => match portcullis_yaml::read(first, budget) {
                Ok(yaml) => {
                    budget.allocate(yaml.root().json_size())?;
                    with_doubles(yaml.root())
                }
                Err(portcullis_yaml::Error::Invalid(cause)) => return Err(error(cause)),
                Err(portcullis_yaml::Error::Exhausted(exhausted)) => return Err(exhausted.into()),
                Err(portcullis_yaml::Error::Unsupported(what)) => {
                    return Err(Abort::Failed(format!("yaml.parse does not support {what}")).into());
                }
            },
            "compress" => compress(first, budget)?,
            "decompress" => decompress(first, budget)?,
            "now" => Timestamp::try_from(self.context.now()).map_err(error)?.to_string().into(),
            "truncate" => truncate(first, text(arguments, 1))?,
            "tocron" => {
                let time = Pieces::parse(first).map_err(error)?;
                let (date, clock) = (time.date(), time.time().unwrap_or_default());
                let (day, month, weekday) =
                    (date.day(), date.month(), date.weekday().to_sunday_zero_offset());
                format!("{} {} {day} {month} {weekday}", clock.minute(), clock.hour()).into()
            }
            "listobjtomap" => list_to_map(arguments)?,
            _ => return Err(Abort::Failed(format!("{function} is not supported")).into()),
        })
    }

    /// For the functions that Kyverno has in both of its languages.
    fn as_in_jmespath(&self, call: &str, argument: &str) -> Worked {
        let (context, expression) = (&self.context, Expression::compile(call).map_err(error)?);
        let (seed, salt) = (context.seed(), &self.shared.name.name);
        let env = Env { seed, salt, ..Env::new(&self.arena, context.budget) };
        let result = expression.search(&env, argument.into());
        let document = result.and_then(|value| value.to_document(context.budget));
        Ok(with_doubles(document.map_err(failure)?.root()))
    }
}

fn failure(cause: jmespath::Error) -> Failure {
    match cause {
        jmespath::Error::Exhausted(exhausted) => exhausted.into(),
        jmespath::Error::Unsupported(_) => Abort::Failed(cause.to_string()).into(),
        _ => error(cause),
    }
}

/// As go-containerregistry has it: a digest hides the tag, and Docker Hub has its long name.
fn image(written: &str) -> Worked {
    let parsed = Reference::parse(written);
    let image = parsed.map_err(|_| error(format_args!("could not parse reference: {written}")))?;
    let registry =
        if image.registry() == DOCKER_HUB { "index.docker.io" } else { image.registry() };
    Ok(json!({
        "registry": registry, "repository": image.repository(), "identifier": image.identifier(),
        "tag": if image.digest.is_some() { "" } else { image.identifier() },
        "digest": image.digest.unwrap_or_default(),
    }))
}

/// Go reads every number as a float.
fn with_doubles(value: Value<'_>) -> Json {
    match value.view() {
        View::List => value.items().map(with_doubles).collect(),
        View::Map => value.entries().map(|(key, value)| (key, with_doubles(value))).collect(),
        View::Int(number) => (number as f64).into(),
        _ => value.to_json(),
    }
}

fn compress(text: &str, budget: &Budget) -> Worked {
    const STEPS_TO_START: usize = 2_000;
    budget.charge(STEPS_TO_START + 2 * text.len())?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let packed = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    Ok(BASE64_STANDARD.encode(packed.map_err(error)?).into())
}

/// Each piece is paid for before the next, since a few bytes can stand for very many.
fn decompress(encoded: &str, budget: &Budget) -> Worked {
    const PIECE: usize = 16 << 10;
    let packed = BASE64_STANDARD.decode(encoded).map_err(error)?;
    let (mut decoder, mut bytes) = (MultiGzDecoder::new(&packed[..]), Vec::new());
    loop {
        budget.charge(PIECE / 16)?;
        budget.afford(bytes.len() + PIECE)?;
        let read = decoder.by_ref().take(PIECE as u64).read_to_end(&mut bytes);
        if read.map_err(|cause| error(format_args!("gzip: {cause}")))? < PIECE {
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
    }
}

/// Go counts the multiples from the start of the year 1.
fn truncate(time: &str, duration: &str) -> Worked {
    const NANOS_BEFORE_1970: i128 = 62_135_596_800_000_000_000;
    let step = duration.parse::<SignedDuration>().map_or(0, |step| step.as_nanos());
    let nanos = time.parse::<Timestamp>().map_err(error)?.as_nanosecond();
    let excess = if step > 0 { (nanos + NANOS_BEFORE_1970).rem_euclid(step) } else { 0 };
    let truncated = Timestamp::from_nanosecond(nanos - excess).map_err(error)?;
    let offset =
        Pieces::parse(time).map_err(error)?.to_numeric_offset().unwrap_or(jiff::tz::Offset::UTC);
    Ok(truncated.display_with_offset(offset).to_string().into())
}

fn list_to_map(arguments: &[Json]) -> Worked {
    let [keys, values] =
        [0, 1].map(|at| arguments.get(at).and_then(Json::as_array).map_or(&[][..], |it| it));
    if keys.len() != values.len() {
        let lengths = format!("list1: {}, list2: {}", keys.len(), values.len());
        return Err(error(format_args!("listObjToMap must take lists of equal length. {lengths}")));
    }
    let entry = |(key, value): (&Json, &Json)| match (key[text(arguments, 2)].as_str(), value) {
        (Some(key), Json::Object(_)) => Ok((key.to_owned(), value[text(arguments, 3)].clone())),
        (Some(_), _) => {
            Err(error("object cannot be handled as a map string to any in the value object list"))
        }
        (None, _) => {
            Err(error("the passed key name cannot be handled as a string in the key object list"))
        }
    };
    keys.iter().zip(values).map(entry).collect()
}
