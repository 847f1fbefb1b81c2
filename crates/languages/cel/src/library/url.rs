//! Kubernetes' functions on URLs.

use std::collections::BTreeMap;

pub(crate) use portcullis_formats::url::Url;
use portcullis_formats::url::{decoded, escaped, parse_request};
use portcullis_go::url::{find_bad_escape, split_host};

use super::cost::one_pass;
use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Repeats, Val};

pub(super) fn declare(library: &mut Library) {
    library.add("url", "(string) -> URL", url).cost(one_pass);
    library.add("isURL", "(string) -> bool", |_, args| {
        Ok(Val::from(parse_request(args.text(0)).is_ok()))
    });
    let parts: [(_, Run); 5] = [
        ("getScheme", |cx, args| cx.text(receiver(args)?.scheme.to_ascii_lowercase())),
        ("getHost", |cx, args| cx.text(decoded(receiver(args)?.host))),
        ("getHostname", |cx, args| cx.text(decoded(split_host(receiver(args)?.host).0))),
        ("getPort", |_, args| Ok(Val::Text(split_host(receiver(args)?.host).1))),
        ("getEscapedPath", |cx, args| cx.text(escaped(receiver(args)?.path))),
    ];
    for (name, run) in parts {
        library.add(name, "URL.() -> string", run);
    }
    library.add("getQuery", "URL.() -> map<string,list<string>>", query);
}

fn receiver<'a>(args: &Args<'a>) -> Result<&'a Url<'a>, Fault<'a>> {
    if let Val::Url(url) = args.get(0) { Ok(url) } else { Err(NO_OVERLOAD) }
}

fn url<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let url = Url::parse(args.text(0)).map_err(|why| {
        context.error(format_args!("URL parse error during conversion from string: {why}"))
    })?;
    context.keep(url).map(Val::Url)
}

fn query<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let mut values = BTreeMap::<&str, Vec<Val<'a>>>::new();
    for pair in receiver(args)?.query.split('&') {
        context.budget.charge(1)?;
        if !pair.is_empty() && !pair.contains(';') && find_bad_escape(pair).is_none() {
            context.budget.allocate(size_of::<[Val<'_>; 4]>())?;
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let keep = |text: &str| context.copy(&decoded(&text.replace('+', " ")));
            values.entry(keep(key)?).or_default().push(Val::Text(keep(value)?));
        }
    }
    let mut entries = context.builder();
    for (key, values) in values {
        entries.push((Val::Text(key), context.list(values)?))?;
    }
    entries.into_map(context, Repeats::LastWins).map(Val::Map)
}
