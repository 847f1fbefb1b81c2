//! What reading a rule collects besides the rule.

use portcullis_admission::{Findings, Needs};
use portcullis_kyverno_common::lookups::Reads;
use portcullis_schema::{Gvk, Schema};
use portcullis_value::{Document, Field, FieldPath};

/// What a rule depends on besides the object.
#[derive(Clone, Debug)]
pub(crate) struct Uses {
    pub(crate) reads: Reads,
    pub(crate) needs: Needs,
    /// The kinds that it reads by their name. An empty version stands for a missing `apiVersion`.
    pub(crate) kinds: Vec<Gvk>,
    /// The first field that is about the user.
    pub(crate) user: Option<FieldPath>,
    pub(crate) old_object: bool,
    /// Whether it asks for the operation to be DELETE.
    pub(crate) deletion: bool,
}

pub(crate) struct Reader<'r> {
    pub(crate) findings: &'r mut Findings,
    pub(crate) uses: Uses,
    /// How many `foreach` it is in.
    depth: usize,
}

impl<'r> Reader<'r> {
    pub(crate) fn new(findings: &'r mut Findings) -> Self {
        let (reads, kinds, user, old_object, deletion) = Default::default();
        let uses = Uses { reads, needs: Needs::NOTHING, kinds, user, old_object, deletion };
        Self { findings, uses, depth: 0 }
    }

    pub(crate) fn need(&mut self, needs: Needs) {
        self.uses.needs = std::mem::replace(&mut self.uses.needs, Needs::NOTHING) | needs;
    }

    pub(crate) fn use_user(&mut self, field: &Field<'_>) {
        self.uses.needs.caller = true;
        self.uses.user.get_or_insert_with(|| field.path());
    }

    /// Refuses what a schema does not have.
    pub(crate) fn check(&mut self, field: &Field<'_>, schema: &Schema) {
        schema
            .faults(**field)
            .into_iter()
            .for_each(|fault| self.findings.refuse_fault(field, fault));
    }

    pub(crate) fn require(&mut self, field: &Field<'_>) {
        if field.is_blank() {
            self.findings.refuse(field, "must be set");
        }
    }

    /// The one of some keys that a map has. Anything else is refused.
    pub(crate) fn one_of(
        &mut self,
        map: &Field<'_>,
        keys: &[&'static str],
    ) -> Option<&'static str> {
        let is_set = |key: &&&str| {
            let value = (**map).get(key);
            !value.is_blank() && (!value.is_list() || value.has_items())
        };
        let set = Vec::from_iter(keys.iter().filter(is_set));
        if set.len() != 1 {
            self.findings.refuse(map, format_args!("needs exactly one of {}", keys.join(", ")));
        }
        set.first().map(|key| **key)
    }

    /// The items of a `foreach`.
    pub(crate) fn each<T>(
        &mut self,
        list: &Field<'_>,
        mut read: impl FnMut(&Field<'_>, &mut Self) -> Option<T>,
    ) -> Box<[T]> {
        const MAX_DEPTH: usize = 8;
        if self.depth == MAX_DEPTH {
            self.findings.refuse(list, format_args!("may nest at most {MAX_DEPTH} deep"));
            return Box::default();
        }
        self.depth += 1;
        let items = list.items().filter_map(|item| read(&item, self)).collect();
        self.depth -= 1;
        items
    }
}

/// Reads an edited copy of `original`, and reports its faults there.
pub(crate) fn read_copy<T>(
    copy: &Document,
    original: &Field<'_>,
    findings: &mut Findings,
    read: impl FnOnce(&Field<'_>, &mut Findings) -> T,
) -> T {
    let mut faults = Findings::default();
    let result = read(&Field::root(copy.root()), &mut faults);
    findings.absorb(faults, |mut fault| {
        fault.field = fault.field.map(|below| original.path().join(&below));
        fault
    });
    result
}
