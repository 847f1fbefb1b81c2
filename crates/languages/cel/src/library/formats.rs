//! Kubernetes' named formats. The messages are those that its validation gives.

use portcullis_formats::encodings::{is_base64, is_uuid};
use portcullis_formats::names::{is_spelled_as_dns_label, is_spelled_as_name};
use portcullis_formats::time::{is_date_time, parse_date};
use portcullis_formats::url::parse_request;

use super::cost::{search, size};
use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, NO_OVERLOAD, Outcome, Val};

const MAX_LABEL: usize = 63;
const MAX_SUBDOMAIN: usize = 253;
const NOT_DNS_LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric \
    characters or '-', and must start and end with an alphanumeric character (e.g. 'my-name',  or \
    '123-abc', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const NOT_SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case \
    alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character \
    (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const NOT_1035_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters \
    or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. \
    'my-name',  or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NOT_NAME: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start \
    and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex \
    used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const NOT_LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric \
    characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. \
    'MyValue',  or 'my_value',  or '12345', regex used for validation is \
    '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

#[derive(Debug)]
pub(crate) struct Format {
    /// The function that gives it.
    pub(crate) name: &'static str,
    /// The length of the pattern that Kubernetes charges for.
    pattern_size: u64,
    faults: fn(&str) -> Vec<String>,
}

const fn format(name: &'static str, pattern_size: u64, faults: fn(&str) -> Vec<String>) -> Format {
    Format { name, pattern_size, faults }
}

static FORMATS: [Format; 13] = [
    format("format.dns1123Label", 30, dns_label),
    format("format.dns1123Subdomain", 60, subdomain),
    format("format.dns1035Label", 30, dns_1035_label),
    format("format.dns1123LabelPrefix", 30, |text| dns_label(&completed(text))),
    format("format.dns1123SubdomainPrefix", 60, |text| subdomain(&completed(text))),
    format("format.dns1035LabelPrefix", 30, |text| dns_1035_label(&completed(text))),
    format("format.qualifiedName", 60, qualified_name),
    format("format.labelValue", 40, |text| {
        limited(text, MAX_LABEL, text.is_empty() || is_spelled_as_name(text), NOT_LABEL_VALUE)
    }),
    format("format.uri", 1103, |text| parse_request(text).err().into_iter().collect()),
    format("format.uuid", 70, |text| unless(is_uuid(text, None), "does not match the UUID format")),
    format("format.byte", 84, |text| unless(is_base64(text), "invalid base64")),
    format("format.date", 71, |text| unless(parse_date(text).is_some(), "invalid date")),
    format("format.datetime", 71, |text| unless(is_date_time(text), "invalid datetime")),
];

pub(super) fn declare(library: &mut Library) {
    fn nth<'a, const INDEX: usize>(_: &Context<'a>, _: &Args<'a>) -> Outcome<'a> {
        Ok(Val::Format(&FORMATS[INDEX]))
    }
    let constructors: [Run; FORMATS.len()] = [
        nth::<0>, nth::<1>, nth::<2>, nth::<3>, nth::<4>, nth::<5>, nth::<6>, nth::<7>, nth::<8>,
        nth::<9>, nth::<10>, nth::<11>, nth::<12>,
    ];
    for (format, run) in FORMATS.iter().zip(constructors) {
        library.add(format.name, "() -> NamedFormat", run);
    }
    library.add("format.named", "(string) -> optional<NamedFormat>", |cx, args| {
        let is_named = |format: &&Format| format.name.strip_prefix("format.") == Some(args.text(0));
        cx.optional(FORMATS.iter().find(is_named).map(Val::Format))
    });
    library.add("validate", "NamedFormat.(string) -> optional<list<string>>", validate).cost(
        |_, args, _| match args.get(0) {
            Val::Format(format) => search(size(args.get(1)), format.pattern_size),
            _ => 1,
        },
    );
}

fn validate<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let Val::Format(format) = args.get(0) else { return Err(NO_OVERLOAD) };
    let faults = (format.faults)(args.text(1)).into_iter().map(|fault| context.text(fault));
    match faults.collect::<Result<Vec<_>, _>>()? {
        none if none.is_empty() => Ok(Val::Optional(None)),
        faults => context.some(context.list(faults)?),
    }
}

fn unless(valid: bool, fault: &str) -> Vec<String> {
    if valid { Vec::new() } else { vec![fault.to_owned()] }
}

fn limited(text: &str, most: usize, valid: bool, fault: &str) -> Vec<String> {
    let too_long = (text.len() > most).then(|| format!("must be no more than {most} characters"));
    too_long.into_iter().chain(unless(valid, fault)).collect()
}

pub(super) fn dns_label(text: &str) -> Vec<String> {
    let dotted = text.split('.').all(is_spelled_as_dns_label);
    limited(
        text,
        MAX_LABEL,
        is_spelled_as_dns_label(text),
        if dotted { "must not contain dots" } else { NOT_DNS_LABEL },
    )
}

pub(super) fn subdomain(text: &str) -> Vec<String> {
    limited(text, MAX_SUBDOMAIN, text.split('.').all(is_spelled_as_dns_label), NOT_SUBDOMAIN)
}

fn dns_1035_label(text: &str) -> Vec<String> {
    let valid = is_spelled_as_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase());
    limited(text, MAX_LABEL, valid, NOT_1035_LABEL)
}

/// A prefix may end in a dash. Kubernetes puts one letter in place of it and the byte before.
fn completed(prefix: &str) -> String {
    match prefix.as_bytes() {
        [start @ .., _, b'-'] => format!("{}a", String::from_utf8_lossy(start)),
        _ => prefix.to_owned(),
    }
}

fn qualified_name(text: &str) -> Vec<String> {
    const EMPTY: &str = "must be non-empty";
    let (in_prefix, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix =
                "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {NOT_NAME} {prefix}")];
        }
        Some(("", name)) => (vec![EMPTY.to_owned()], name),
        Some((prefix, name)) => (subdomain(prefix), name),
    };
    let in_name = unless(!name.is_empty(), EMPTY).into_iter().chain(limited(
        name,
        MAX_LABEL,
        is_spelled_as_name(name),
        NOT_NAME,
    ));
    let in_prefix = in_prefix.into_iter().map(|fault| format!("prefix part {fault}"));
    in_prefix.chain(in_name.map(|fault| format!("name part {fault}"))).collect()
}
