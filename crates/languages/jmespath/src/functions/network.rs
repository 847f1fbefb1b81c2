//! Kyverno's functions on URLs and images.

use std::net::IpAddr;

use portcullis_formats::url::Url;
use portcullis_go::net::{canonical, parse_address};
use portcullis_go::url::split_host;
use portcullis_value::quote;

use super::{Call, Function, Outcome, STRING};
use crate::Error;

pub(super) const FUNCTIONS: &[Function] =
    &[("image_normalize", &[STRING], normalize_image), ("is_external_url", &[STRING], is_external)];

fn normalize_image<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let absent = || Error::Unsupported("image_normalize in this place".into());
    let normalize = call.env.normalize_image.ok_or_else(absent)?;
    call.string(&normalize(call.parsed(0)?).map_err(|cause| call.error(cause))?)
}

/// Whether the host is neither a loopback nor a private address.
fn is_external<'a>(call: &Call<'a, '_>) -> Outcome<'a> {
    let without_fragment = call.parsed(0)?.split('#').next().unwrap_or("");
    let url = Url::parse(without_fragment).map_err(Error::Failed)?;
    let (host, _) = split_host(url.host);
    let is_internal = match parse_address(host).map(canonical) {
        Some(IpAddr::V4(address)) => address.is_loopback() || address.is_private(),
        Some(IpAddr::V6(address)) => address.is_loopback() || address.is_unique_local(),
        None if host.eq_ignore_ascii_case("localhost") => true,
        None if host.is_empty() => return Err(Error::failed("lookup : no such host")),
        None => {
            let what = format!("is_external_url for {}, which needs a DNS look-up", quote(host));
            return Err(Error::Unsupported(what));
        }
    };
    Ok((!is_internal).into())
}
