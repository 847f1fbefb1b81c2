//! The style sheet, the script and the icon, which are part of the binary.

use std::sync::LazyLock;

use http::{HeaderValue, Response, header};
use portcullis_manage::Body;
use portcullis_value::digest;

use crate::web;

const SCRIPT: &str = "text/javascript; charset=utf-8";
pub(crate) const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/layout.css"),
    include_str!("../assets/controls.css"),
    include_str!("../assets/content.css"),
    include_str!("../assets/tables.css"),
    include_str!("../assets/charts.css"),
    include_str!("../assets/report.css"),
);

const FILES: [(&str, &str, &str); 15] = [
    ("console.css", "text/css; charset=utf-8", STYLE),
    ("answers.js", SCRIPT, include_str!("../assets/answers.js")),
    ("console.js", SCRIPT, include_str!("../assets/console.js")),
    ("drafts.js", SCRIPT, include_str!("../assets/drafts.js")),
    ("editor.js", SCRIPT, include_str!("../assets/editor.js")),
    ("feed.js", SCRIPT, include_str!("../assets/feed.js")),
    ("forms.js", SCRIPT, include_str!("../assets/forms.js")),
    ("notifications.js", SCRIPT, include_str!("../assets/notifications.js")),
    ("owner.js", SCRIPT, include_str!("../assets/owner.js")),
    ("page.js", SCRIPT, include_str!("../assets/page.js")),
    ("rows.js", SCRIPT, include_str!("../assets/rows.js")),
    ("session.js", SCRIPT, include_str!("../assets/session.js")),
    ("sign-out.js", SCRIPT, include_str!("../assets/sign-out.js")),
    ("typing.js", SCRIPT, include_str!("../assets/typing.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// In every asset's path, so that a browser may keep them for ever.
static VERSION: LazyLock<String> =
    LazyLock::new(|| digest(&FILES.map(|(_, _, text)| text).concat(), 6));

pub(crate) fn path(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

/// During an upgrade a page may come from another release. It gets our file, but not to keep.
pub(crate) fn find(path: &str) -> Option<Response<Body>> {
    let (version, name) = path.strip_prefix("/assets/")?.split_once('/')?;
    let (_, media_type, text) = FILES.into_iter().find(|(file_name, ..)| *file_name == name)?;
    let mut response = web::respond(200, media_type, text);
    if version == *VERSION {
        let for_ever = HeaderValue::from_static("max-age=31536000, immutable");
        response.headers_mut().insert(header::CACHE_CONTROL, for_ever);
    }
    Some(response)
}
