//! Names and patterns, and their excluded twins.

use portcullis_admission::Findings;
use portcullis_re2::{Matcher, Pattern};
use portcullis_schema::names::is_dns_label;
use portcullis_value::{Budget, Exhausted, Field, quote};

/// The fields of one test: names and patterns to include, then those to exclude.
pub(super) struct Keys([[&'static str; 2]; 2]);

pub(super) const NAMES: Keys =
    Keys([["names", "namePatterns"], ["excludedNames", "excludedNamePatterns"]]);
pub(super) const NAMESPACES: Keys = Keys([
    ["namespaces", "namespacePatterns"],
    ["excludedNamespaces", "excludedNamespacePatterns"],
]);
pub(super) const USERS: Keys =
    Keys([["users", "userPatterns"], ["excludedUsers", "excludedUserPatterns"]]);
pub(super) const GROUPS: Keys =
    Keys([["groups", "groupPatterns"], ["excludedGroups", "excludedGroupPatterns"]]);

#[derive(Clone)]
struct NameSet {
    /// Sorted.
    names: Vec<String>,
    patterns: Vec<Matcher>,
    /// The names, and how those of the patterns begin. `None` if they can begin in too many ways.
    bounds: Option<Vec<String>>,
}

impl NameSet {
    fn read(field: &Field<'_>, keys: [&'static str; 2], findings: &mut Findings) -> Option<Self> {
        let [names, patterns] = keys.map(|key| field.get(key));
        names.present().or(patterns.present())?;
        let are_namespaces = NAMESPACES.0.contains(&keys);
        for name in names.items() {
            let text = quote(name.text());
            if name.text().contains('*') {
                let problem = format_args!("{text} is no name; a pattern goes in {}", keys[1]);
                findings.refuse(&name, problem);
            } else if are_namespaces && !is_dns_label(name.text()) {
                findings.refuse(&name, format_args!("{text} cannot be the name of a namespace"));
            }
        }
        let compile = |pattern: Field<'_>| {
            let compiled =
                Pattern::parse(pattern.text()).and_then(|parsed| Ok((parsed.whole()?, parsed)));
            let refuse = |error: &_| {
                findings.refuse(&pattern, format_args!("is not a valid RE2 pattern: {error}"));
            };
            compiled.inspect_err(refuse).ok()
        };
        let (patterns, parsed): (_, Vec<_>) = patterns.items().filter_map(compile).unzip();
        let mut names: Vec<_> = names.items().map(|name| name.text().to_owned()).collect();
        names.sort();
        let bound = |(text, is_whole)| if is_whole { text } else { text + "*" };
        let prefixes: Option<Vec<_>> = parsed.iter().map(Pattern::prefixes).collect();
        let bounds =
            prefixes.map(|all| all.into_iter().flatten().map(bound).chain(names.clone()).collect());
        Some(Self { names, patterns, bounds })
    }

    fn has_one<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        for name in names {
            budget.charge(1)?;
            if name.is_empty() {
                continue;
            }
            if self.names.binary_search_by(|listed| listed.as_str().cmp(name)).is_ok() {
                return Ok(true);
            }
            for pattern in &self.patterns {
                if pattern.is_match_within(name, budget)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// A name passes if it is listed or fits a pattern, and is not excluded in either way.
#[derive(Clone, Default)]
pub(super) struct NameTest {
    included: Option<NameSet>,
    excluded: Option<NameSet>,
}

impl NameTest {
    pub(super) fn read(field: &Field<'_>, keys: &Keys, findings: &mut Findings) -> Self {
        let [included, excluded] = keys.0.map(|keys| NameSet::read(field, keys, findings));
        Self { included, excluded }
    }

    pub(super) fn advise(field: &Field<'_>, keys: &Keys, findings: &mut Findings) {
        for pattern in keys.0.iter().flat_map(|[_, patterns]| field.get(patterns).items()) {
            if let Some(start) =
                pattern.text().strip_suffix('*').filter(|s| s.ends_with(['-', ':']))
            {
                let meant = quote(&format!("{start}.*"));
                findings.advise(
                    &pattern,
                    format_args!("this is RE2, not a glob; did you mean {meant}?"),
                );
            }
        }
    }

    pub(super) fn over(self, defaults: Self) -> Self {
        Self {
            included: self.included.or(defaults.included),
            excluded: self.excluded.or(defaults.excluded),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        let has_none = |set: &NameSet| set.names.is_empty() && set.patterns.is_empty();
        self.included.is_none() && self.excluded.as_ref().is_none_or(has_none)
    }

    /// What it is limited to, if anything: names, or prefixes that end in `*`.
    pub(super) fn bounds(&self) -> Option<Vec<String>> {
        self.included.as_ref()?.bounds.clone()
    }

    /// The only names that can pass, if it has no pattern for others.
    pub(super) fn exact_names(&self) -> Option<&[String]> {
        self.included.as_ref().filter(|set| set.patterns.is_empty()).map(|set| &set.names[..])
    }

    pub(super) fn is_for_some(&self) -> bool {
        self.included.is_some()
    }

    /// Whether one of the names is included, and none is excluded. An empty one is neither.
    pub(super) fn passes<'n>(
        &self,
        names: &(impl Iterator<Item = &'n str> + Clone),
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let has_one = |set: &NameSet| set.has_one(names.clone(), budget);
        Ok(self.included.as_ref().map_or(Ok(true), has_one)?
            && !self.excluded.as_ref().map_or(Ok(false), has_one)?)
    }
}
