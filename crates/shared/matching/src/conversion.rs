//! `matchPolicy: Equivalent`: a request as a policy for another version sees it.

use portcullis_admission::{Converted, Request};
use portcullis_schema::{Discovery, Gvk};

/// Fails where only an API server knows how.
pub fn convert(
    request: &Request<'_>,
    version: &str,
    discovery: &Discovery,
) -> Result<Converted, String> {
    let sent = discovery.find(&Gvk::new(request.group, request.version, request.kind));
    if request.subresource == "scale" || sent.is_some_and(|sent| sent.has_one_form()) {
        return Ok(Converted::relabelled(request, version));
    }
    let wanted = discovery.find(&Gvk::new(request.group, version, request.kind));
    wanted.and_then(|wanted| Converted::to(wanted, request)).ok_or_else(|| {
        format!(
            "the policy is for version {version}, and only an API server can convert a {} from {}",
            request.kind, request.version
        )
    })
}
