//! What the loaders have made of some objects, in parts that can be loaded again by themselves.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use portcullis_schema::{Discovery, Resource};

use crate::{
    ArcVec, Edition, Exception, Kind, Library, Loaded, Loader, OWN_GROUP, ObjectRef, Obstacle,
    PolicyObject, PolicyObjects, Rule, Standing, State,
};

/// What one object of our own kinds comes to, or all the objects of another loader.
#[derive(Default)]
struct Part {
    rules: ArcVec<Rule>,
    disabled: ArcVec<Rule>,
    exceptions: ArcVec<Exception>,
    resources: Vec<Resource>,
}

#[derive(Default)]
pub(crate) struct Assembly {
    objects: PolicyObjects,
    pub(crate) last_good: PolicyObjects,
    standings: BTreeMap<ObjectRef, Arc<Standing>>,
    /// By the position of their loader.
    parts: BTreeMap<(usize, Option<ObjectRef>), Part>,
}

impl Assembly {
    /// Runs the loaders that `is_wanted`.
    pub(crate) fn new(
        library: &Library,
        objects: PolicyObjects,
        last_good: PolicyObjects,
        discovery: &Discovery,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Self {
        let mut assembly = Self { objects, last_good, ..Self::default() };
        let all = assembly.objects.clone();
        for loader in (0..library.loaders.len()).filter(|loader| is_wanted(*loader)) {
            assembly.load(library, loader, &all, discovery, |_| true);
        }
        assembly
    }

    /// Takes each object that has no faults for its last good version.
    pub(crate) fn settle(&mut self) {
        let mut good = self.objects.clone();
        for (identity, standing) in &self.standings {
            if !standing.remarks.faults.is_empty() {
                good.remove(identity);
                good.extend(self.earlier(&standing.object).cloned());
            }
        }
        self.last_good = good;
    }

    /// An object that was deleted and made again has no earlier version.
    fn earlier(&self, object: &PolicyObject) -> Option<&PolicyObject> {
        let uid = ["metadata", "uid"];
        let good = self.last_good.get(&object.identity());
        good.filter(|good| good.document.root().at(&uid) == object.document.root().at(&uid))
    }

    /// Takes in new versions of objects. `None` is a deletion.
    pub(crate) fn change(
        &mut self,
        library: &Library,
        changes: Vec<(ObjectRef, Option<PolicyObject>)>,
        discovery: &Discovery,
    ) {
        let was_misplaced = self.objects.has_misplaced();
        let mut by_loader = BTreeMap::<_, Vec<_>>::new();
        for (identity, new) in changes {
            for object in self.objects.get(&identity).into_iter().chain(&new) {
                if let Some(loader) = library.loader_of(&object.gvk) {
                    by_loader.entry(loader).or_default().push(object.clone());
                }
            }
            match new {
                Some(object) => self.objects.insert(object),
                None => self.objects.remove(&identity),
            }
        }
        let all = self.objects.clone();
        let is_regular = !was_misplaced && !all.has_misplaced();
        for (loader, changed) in by_loader {
            if !(is_regular && self.load_around(library, loader, &changed, discovery)) {
                self.standings.retain(|_, one| library.loader_of(&one.object.gvk) != Some(loader));
                self.parts.retain(|(position, _), _| *position != loader);
                self.load(library, loader, &all, discovery, |_| true);
            }
        }
    }

    /// Loads only what a change to our own kinds bears on, and says whether that will do.
    fn load_around(
        &mut self,
        library: &Library,
        loader: usize,
        changed: &[PolicyObject],
        discovery: &Discovery,
    ) -> bool {
        let kinds = Vec::from_iter(changed.iter().map(|object| Kind::of(&object.gvk)));
        // An earlier version may refer to other objects than the stored one does.
        let is_superseded =
            |one: &Arc<Standing>| one.is_superseded && one.object.gvk.group == OWN_GROUP;
        if kinds.iter().any(|kind| matches!(kind, None | Some(Kind::PolicyTemplate)))
            || self.standings.values().any(is_superseded)
        {
            return false;
        }
        let (all, mut changed) = (self.objects.clone(), Vec::from_iter(changed));
        // A Rule whose Policy is missing suggests one of the others.
        if kinds.contains(&Some(Kind::Policy)) {
            let lacking = self.standings.iter().filter(|(_, one)| !one.remarks.missing.is_empty());
            let lacking = lacking.filter_map(|(identity, _)| all.get(identity));
            changed.extend(lacking.filter(|object| Kind::of(&object.gvk) == Some(Kind::Rule)));
        }
        let affected: BTreeSet<_> =
            all.affected_by(&changed).into_iter().map(PolicyObject::identity).collect();
        for identity in &affected {
            self.standings.remove(identity);
            self.parts.remove(&(loader, Some(identity.clone())));
        }
        let present = Vec::from_iter(affected.iter().filter_map(|identity| all.get(identity)));
        let needed = all.needed_by(&present);
        self.load(library, loader, &needed, discovery, |identity| affected.contains(identity));
        !affected.iter().filter_map(|identity| self.standings.get(identity)).any(is_superseded)
    }

    /// Runs a loader on those of `objects` that are its own, and takes what came of those that it `keeps`.
    fn load(
        &mut self,
        library: &Library,
        loader: usize,
        objects: &PolicyObjects,
        discovery: &Discovery,
        keeps: impl Fn(&ObjectRef) -> bool,
    ) {
        let owned = objects.values().filter(|one| library.loader_of(&one.gvk) == Some(loader));
        let mut made = self.run(&*library.loaders[loader], owned.cloned().collect(), discovery);
        let exempt = |reason| Obstacle::new(State::Exempt, reason);
        made.obstruct(|rule| library.exemptions.hide(rule).into_iter().map(exempt).collect());
        made.refuse_requests_for_guards(&library.built_in);

        let is_kept = |source: &Option<ObjectRef>| source.as_ref().is_none_or(&keeps);
        for (rules, is_on) in [(&made.rules, true), (&made.disabled, false)] {
            for rule in &rules.0 {
                let source = rule.objects.first().filter(|it| it.kind.group == OWN_GROUP).cloned();
                if is_kept(&source) {
                    let part = self.parts.entry((loader, source)).or_default();
                    let list = if is_on { &mut part.rules } else { &mut part.disabled };
                    list.0.push(rule.clone());
                }
            }
        }
        for exception in &made.exceptions.0 {
            let kind =
                if exception.is_self_service { Kind::ExceptionRequest } else { Kind::Exception };
            let source = Some(kind.identity(&exception.name));
            if is_kept(&source) {
                let part = self.parts.entry((loader, source)).or_default();
                part.exceptions.0.push(exception.clone());
            }
        }
        if !made.resources.is_empty() {
            self.parts.entry((loader, None)).or_default().resources = made.resources;
        }
        let standings = made.standings.0.into_iter().map(|one| (one.object.identity(), one));
        self.standings.extend(standings.filter(|(identity, _)| keeps(identity)));
    }

    /// An object that has become faulty is replaced by its last good version.
    fn run(&self, loader: &dyn Loader, owned: Vec<PolicyObject>, discovery: &Discovery) -> Edition {
        let mut loaded = loader.load(&owned, discovery);
        let stand_in = |object: &PolicyObject| {
            let is_faulty = !loaded.faults(&object.identity()).is_empty();
            is_faulty.then(|| self.earlier(object)).flatten().filter(|good| *good != object)
        };
        let stand_ins: Vec<_> = owned.iter().map(stand_in).collect();
        let mut as_stored = HashMap::new();
        if stand_ins.iter().any(Option::is_some) {
            let mended =
                owned.iter().zip(&stand_ins).map(|(object, good)| good.unwrap_or(object).clone());
            let mended = loader.load(&mended.collect::<Vec<_>>(), discovery);
            as_stored = std::mem::replace(&mut loaded, mended).remarks;
        }
        let Loaded { rules, disabled, exceptions, resources, mut remarks } = loaded;
        let standings = owned.into_iter().zip(stand_ins).map(|(object, stand_in)| {
            let said = if stand_in.is_some() { &mut as_stored } else { &mut remarks };
            let remarks = said.remove(&object.identity()).unwrap_or_default();
            Standing { object, remarks, is_superseded: stand_in.is_some() }
        });
        Edition {
            rules: rules.into(),
            disabled: disabled.into(),
            exceptions: exceptions.into(),
            resources,
            standings: standings.collect(),
            objects: PolicyObjects::default(),
        }
    }

    /// All the parts together.
    pub(crate) fn edition(&self, library: &Library) -> Edition {
        let standings = ArcVec(self.standings.values().cloned().collect());
        let mut edition =
            Edition { standings, objects: self.objects.clone(), ..Edition::default() };
        for Part { rules, disabled, exceptions, resources } in self.parts.values() {
            edition.rules.share(rules);
            edition.disabled.share(disabled);
            edition.exceptions.share(exceptions);
            edition.resources.extend_from_slice(resources);
        }
        edition.resolve_exceptions(&library.built_in);
        edition
    }
}
