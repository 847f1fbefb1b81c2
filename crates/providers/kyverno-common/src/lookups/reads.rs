//! What a rule's look-ups need, as far as can be told before it runs.

use portcullis_admission::{Abort, AccessQuery, Needs, rbac_kinds};
use portcullis_schema::{Discovery, Resource};

use super::api_path::{ApiPath, ResourcePath};
use super::{Lookups, objects, reviews};

/// Stands for what is known only when the rule runs. No name can have it.
const VARIABLE: &str = "*";

/// The look-ups of one rule. Texts are given as they are written, with their `{{…}}`.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub(super) paths: Vec<ResourcePath>,
    /// The kinds that are read whole, from a watch.
    pub(super) watched: Vec<ResourcePath>,
    /// `None` for a name that is worked out.
    entries: Vec<Option<String>>,
    discovery: bool,
    access: bool,
    roles: bool,
}

impl Reads {
    pub fn config_map(&mut self, namespace: &str, name: &str) {
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        let path = format!("/api/v1/namespaces/{namespace}/configmaps/{name}");
        // What is wrong with the names shows when it is read.
        self.url_path("GET", &path).ok();
    }

    /// The error says why no such call can ever be made, and should refuse the policy.
    pub fn url_path(&mut self, method: &str, path: &str) -> Result<(), String> {
        let path = without_variables(path);
        let path = path.split('?').next().unwrap_or_default();
        let parsed = ApiPath::parse(path);
        // A variable may stand for several segments.
        let is_open = path.contains(VARIABLE) && !matches!(parsed, Ok(ApiPath::Resource(_)));
        let is_get = matches!(method, "" | "GET");
        self.access |= !is_get;
        let checked = match parsed {
            _ if is_open => {
                self.discovery = true;
                self.paths.extend(is_get.then(|| any_in(None)));
                Ok(())
            }
            Ok(ApiPath::Resource(path)) if is_get => {
                let checked = path.check_subresource();
                self.paths.push(path);
                checked
            }
            Ok(ApiPath::Discovery(_)) if is_get => {
                self.discovery = true;
                Ok(())
            }
            Ok(ApiPath::Resource(path)) if path.plural.contains(VARIABLE) => Ok(()),
            Ok(ApiPath::Resource(path)) => reviews::kind_of(&path).map(drop),
            Ok(ApiPath::Discovery(_)) => return Err(reviews::ONLY_REVIEWS.into()),
            Err(failure) => Err(failure),
        };
        checked.map_err(|failure| Abort::from(failure).to_string())
    }

    /// `resource.Get` or `resource.List`. `None` is an argument that is no literal.
    pub fn resource(&mut self, api_version: Option<&str>, plural: Option<&str>, is_list: bool) {
        self.resource_in(api_version, plural, None, is_list);
    }

    /// The same where the namespace may be a literal too, so that a Role there is enough.
    pub fn resource_in(
        &mut self,
        api_version: Option<&str>,
        plural: Option<&str>,
        namespace: Option<&str>,
        is_list: bool,
    ) {
        let plural = plural.and_then(|plural| plural.split('/').next()).unwrap_or(VARIABLE);
        self.paths.push(ResourcePath {
            plural: plural.into(),
            namespace: namespace.unwrap_or(VARIABLE).into(),
            name: if is_list { "" } else { VARIABLE }.into(),
            ..any_in(api_version)
        });
    }

    /// `resource.Post`.
    pub fn post(&mut self) {
        self.access = true;
    }

    /// `resource.ToGVR`.
    pub fn plural(&mut self) {
        self.discovery = true;
    }

    /// A GlobalContextEntry. A projection may follow its name, after a dot.
    pub fn global(&mut self, name: Option<&str>) {
        self.entries.push(name.filter(|name| !name.contains("{{")).map(String::from));
    }

    /// The caller's `roles` or `clusterRoles`.
    pub fn roles(&mut self) {
        self.roles = true;
    }
}

/// Any object of an API version, or of any.
fn any_in(api_version: Option<&str>) -> ResourcePath {
    let known = api_version.and_then(|known| ResourcePath::of(known, VARIABLE, VARIABLE).ok());
    known.unwrap_or_else(|| {
        let [group, version, plural] = [VARIABLE; 3].map(String::from);
        ResourcePath { group, version, plural, ..ResourcePath::default() }
    })
}

fn without_variables(text: &str) -> String {
    let (mut plain, mut depth, mut rest) = (String::new(), 0_usize, text);
    while let Some(first) = rest.chars().next() {
        let mut taken = 2;
        if rest.starts_with("{{") {
            plain.push_str(if depth == 0 { VARIABLE } else { "" });
            depth += 1;
        } else if rest.starts_with("}}") && depth > 0 {
            depth -= 1;
        } else {
            plain.extend((depth == 0).then_some(first));
            taken = first.len_utf8();
        }
        rest = &rest[taken..];
    }
    plain
}

fn literal(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.contains(VARIABLE))
}

impl Lookups {
    /// Objects are read live, as Kyverno reads them. Only the kind of a GlobalContextEntry is watched.
    pub fn needs(&self, reads: &Reads, discovery: &Discovery) -> Needs {
        let mut reads = reads.clone();
        for (name, entry) in self.entries.iter().filter(|_| self.namespace.is_none()) {
            let is_named = |written: &Option<String>| {
                written.as_deref().is_none_or(|it| it == name || it.split('.').next() == Some(name))
            };
            if reads.entries.iter().any(is_named) {
                entry.add_to(&mut reads);
            }
        }
        let Reads { paths, watched, access, roles, .. } = &reads;
        let kinds = |paths: &[ResourcePath]| {
            Vec::from_iter(paths.iter().flat_map(|path| candidates(path, discovery)))
        };
        let bindings =
            rbac_kinds().into_iter().filter(|it| *roles && it.gvk.kind.ends_with("Binding"));
        let mut rights =
            Vec::from_iter(paths.iter().filter_map(|path| self.right(path, discovery)));
        rights.dedup();
        Needs {
            reads: kinds(watched).into_iter().chain(bindings).collect(),
            reads_live: kinds(paths),
            rights,
            discovery: reads.discovery || !paths.is_empty(),
            access: *access,
            caller: *roles,
            ..Needs::NOTHING
        }
    }

    /// Where the kind is worked out, the right is to every kind that it could be.
    fn right(&self, path: &ResourcePath, discovery: &Discovery) -> Option<AccessQuery> {
        candidates(path, discovery).first()?;
        let namespace = self.namespace.as_deref().or(literal(&path.namespace));
        let is_in_one = namespace.is_some() && !path.namespace.is_empty();
        Some(AccessQuery {
            verb: if path.name.is_empty() { "list" } else { "get" }.into(),
            group: literal(&path.group).unwrap_or("*").into(),
            resource: literal(&path.plural).unwrap_or("*").into(),
            namespace: namespace.filter(|_| is_in_one).unwrap_or_default().into(),
            name: literal(&path.name).unwrap_or_default().into(),
            ..AccessQuery::default()
        })
    }
}

/// The resources that a path could turn out to name.
fn candidates(path: &ResourcePath, discovery: &Discovery) -> Vec<Resource> {
    let wanted = [&path.group, &path.version, &path.plural].map(|part| literal(part));
    if wanted.iter().all(Option::is_some) {
        return Vec::from_iter(objects::served(discovery, path));
    }
    let fits = |resource: &&Resource| {
        let parts = [&resource.gvk.group, &resource.gvk.version, &resource.plural];
        wanted.iter().zip(parts).all(|(wanted, part)| wanted.is_none_or(|wanted| wanted == part))
    };
    let mut all = Vec::from_iter(discovery.resources().map(|it| &**it).filter(fits).cloned());
    all.sort_by_cached_key(|it| {
        (it.qualified_plural(), portcullis_schema::version_rank(&it.gvk.version))
    });
    all
}
