//! The functions: their signatures, what they do and what cel-go charges for them.

mod authorizer;
mod conversions;
mod cost;
mod extensions;
mod formats;
mod hosted;
mod lists;
mod network;
mod operators;
mod optionals;
mod overload;
mod printf;
mod quantity;
mod regex;
mod semver;
mod strings;
mod time;
mod url;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(crate) use self::authorizer::{Answer, Question, authorizer, request_resource};
pub(crate) use self::cost::{CostRule, comparison_cost, no_cost, pairwise_cost, scan, search};
pub(crate) use self::formats::Format;
pub(crate) use self::lists::{FAILED_LIST, crash, sort_by};
pub(crate) use self::network::Cidr;
pub(crate) use self::overload::{Args, Overload, TYPE_PARAMETERS};
pub(crate) use self::printf::check_template;
pub(crate) use self::regex::Regex;
pub(crate) use self::semver::Semver;
pub(crate) use self::time::duration_text;
pub(crate) use self::url::Url;
use crate::plan::Call;
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Val};

pub(crate) const QUANTITY: &str = "kubernetes.Quantity";
pub(crate) const URL: &str = "kubernetes.URL";
pub(crate) const IP: &str = "net.IP";
pub(crate) const CIDR: &str = "net.CIDR";
pub(crate) const SEMVER: &str = "kubernetes.Semver";
pub(crate) const FORMAT: &str = "kubernetes.NamedFormat";
pub(crate) const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
pub(crate) const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
pub(crate) const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
pub(crate) const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";
pub(crate) const DECISION: &str = "kubernetes.authorization.Decision";

/// Some functions, which an environment [may offer](crate::Declarations::library).
#[derive(Debug, Default)]
pub struct Library(BTreeMap<&'static str, Vec<Overload>>);

/// What goes with `JSONPatch{}`.
pub(crate) static JSON_PATCH: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    strings::declare_json_patch(&mut library);
    library
});

/// See [`Declarations::extensions`](crate::Declarations::extensions).
pub(crate) static EXTENSIONS: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    extensions::declare(&mut library);
    library
});

/// What Kubernetes offers to every expression.
pub(crate) static KUBERNETES: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    for declare in [
        operators::declare,
        conversions::declare,
        time::declare,
        optionals::declare,
        lists::declare,
        strings::declare,
        printf::declare,
        regex::declare,
        url::declare,
        quantity::declare,
        network::declare,
        formats::declare,
        semver::declare,
        authorizer::declare,
    ] {
        declare(&mut library);
    }
    library
});

impl Library {
    pub(crate) fn overloads(&self, name: &str) -> &[Overload] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.keys().copied()
    }
}

#[inline]
pub(crate) fn dispatch<'a>(context: &Context<'a>, call: &Call, args: &Args<'a>) -> Outcome<'a> {
    match call.overloads.iter().find(|overload| overload.accepts(args)) {
        Some(overload) if overload.is_hosted => hosted::call(context, overload, args),
        Some(overload) => (overload.run)(context, args),
        None if call.regex.is_some() => Err(NO_OVERLOAD),
        None => Err(no_overload(context, call.name, args.all())),
    }
}

pub(crate) fn no_overload<'a>(context: &Context<'a>, name: &str, args: &[Val<'a>]) -> Fault<'a> {
    let types: Vec<_> = args.iter().map(|arg| arg.type_name()).collect();
    context.error(format_args!("no such overload: {name}({})", types.join(", ")))
}
