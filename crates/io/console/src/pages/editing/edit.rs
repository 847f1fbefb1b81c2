//! What an editor holds, and the steps that both new and stored objects take from there.

use std::time::Duration;

use portcullis_manage::{
    Change, Checked, Code, Entry, Kind, Proposal, RepeatedKeys, Result, Submitted,
};
use serde_json::{Value as Json, json};

use super::Done;
use crate::form::{BASE, Draft, START, WRITTEN};
use crate::pages::impact::Previews;
use crate::visit::Visit;
use crate::web::{Params, Reply, Url};

/// The field of the YAML editor.
pub(crate) const TEXT: &str = "text";

pub(crate) struct Edit<'v> {
    pub(super) visit: &'v Visit,
    pub(super) kind: Kind,
    /// The object that the editor was opened with.
    pub(super) base: Json,
    /// The page's own object, as far as it can be read.
    pub(super) object: Json,
    /// That object first, and then any that come with it.
    pub(super) all: Result<Vec<Submitted>>,
    /// What was typed, if it is YAML.
    pub(super) text: Option<String>,
    /// The YAML that a form was opened from, while it still says the same.
    written: Option<String>,
}

fn kind_of(object: &Submitted) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| kind.name() == object.root().get("kind").text())
}

impl<'v> Edit<'v> {
    /// `others` are objects to create with it.
    pub(crate) fn of_form(visit: &'v Visit, kind: Kind, draft: &Draft, others: &[Json]) -> Self {
        let all = draft.finished().and_then(|object| {
            [object].into_iter().chain(others).map(Submitted::from_json).collect()
        });
        let (base, object) = (draft.base.clone(), draft.object.clone());
        Self { visit, kind, base, object, all, text: None, written: draft.written() }
    }

    pub(crate) async fn of_text(visit: &'v Visit, kind: Kind, base: Json, text: &str) -> Self {
        let typed = text.to_owned();
        let parse = move || Submitted::parse_all(typed.as_bytes(), RepeatedKeys::Refuse);
        let mut all = visit.service.compute(parse).await.flatten();
        let name = base["metadata"]["name"].as_str();
        let mut object = Json::Null;
        if let Ok(all) = &mut all {
            all.sort_by_key(|one| {
                let is_other = one.root().at(&["metadata", "name"]).as_str() != name;
                (kind_of(one).is_some_and(|own| own != kind), name.is_some() && is_other)
            });
            object = all.first().map(|first| first.root().to_json()).unwrap_or_default();
        }
        Self { visit, kind, base, object, all, text: Some(text.to_owned()), written: None }
    }

    /// All that saving would refuse. `stored` is what the page's object replaces.
    pub(super) async fn check(&self, stored: Option<&Entry>) -> Result<Vec<Checked>> {
        let change = |(index, submitted): (usize, Submitted)| {
            let replaces = stored.filter(|_| index == 0).cloned();
            let kind = kind_of(&submitted).filter(|_| replaces.is_none()).unwrap_or(self.kind);
            Change { kind, submitted, replaces }
        };
        let changes = self.all.clone()?.into_iter().enumerate().map(change).collect();
        self.visit.service.check_changes(&self.visit.caller, changes).await
    }

    pub(super) fn is_own(&self, Checked { change, object }: &Checked) -> bool {
        let named = if change.replaces.is_some() { &self.base } else { &self.object };
        change.kind == self.kind && object["metadata"]["name"] == named["metadata"]["name"]
    }

    /// The page's own among `checked`, unless that is stored already.
    fn own<'c>(&self, checked: &'c mut [Checked]) -> Option<&'c mut Checked> {
        checked.iter_mut().find(|one| self.is_own(one))
    }

    /// Stores them, with the page's object switched on or off if that is asked for.
    pub(super) async fn store(&self, mut checked: Vec<Checked>, on: Option<bool>) -> Result<Done> {
        if let Some((own, is_on)) = self.own(&mut checked).zip(on) {
            own.object["spec"]["enabled"] = is_on.into();
            own.change.submitted = Submitted::from_json(&own.object)?;
        }
        let own = checked.iter().position(|one| self.is_own(one));
        let changes: Vec<_> = checked.into_iter().map(|checked| checked.change).collect();
        let stored = self.visit.service.store_changes(&self.visit.caller, &changes).await?;
        let is_update = changes.iter().any(|change| change.replaces.is_some());
        let shown = own.or(changes.iter().position(|change| change.kind == self.kind));
        let page = match stored.get(shown.unwrap_or(0)) {
            Some((kind, entry)) => Url::object(*kind, &entry.id),
            None => Url::list(self.kind),
        };
        let done = if is_update { "saved" } else { "created" };
        Ok(Done::Left(page.with("done", done).into()))
    }

    /// What it would do. A form's object is tried as if it were switched on.
    pub(crate) async fn preview(
        &self,
        stored: Option<&Entry>,
        time_limit: Option<Duration>,
    ) -> Result<Previews> {
        let mut checked = self.check(stored).await?;
        if let Some(own) = self.own(&mut checked).filter(|_| self.text.is_none()) {
            own.object["spec"]["enabled"] = true.into();
        }
        let drafts = checked.iter().map(|checked| Submitted::from_json(&checked.object));
        let mut proposal = Proposal::new(drafts.collect::<Result<_>>()?);
        proposal.time_limit = time_limit.unwrap_or(proposal.time_limit);
        let is_exception = |one: &Checked| one.change.kind == Kind::Exception;
        let mut previews = Previews::default();
        for (is_reversed, slot) in [(false, &mut previews.denied), (true, &mut previews.covered)] {
            if !checked.iter().any(|one| is_exception(one) == is_reversed) {
                continue;
            }
            proposal.is_reversed = is_reversed;
            let preview = self.visit.service.preview(&self.visit.caller, &proposal).await;
            *slot = Some(preview.map_err(|mut error| {
                // They are places in our own text, not in the editor's.
                error.details.iter_mut().for_each(|detail| detail.place = None);
                error
            })?);
        }
        Ok(previews)
    }

    /// Hands `object` to the editor at `url`, in place of the page's own.
    pub(super) fn hand_over(
        &self,
        url: Url,
        as_yaml: bool,
        base: &Json,
        object: &Json,
    ) -> Result<Done> {
        let (all, knowledge) = (self.all.clone()?, self.visit.service.knowledge());
        let others = all.iter().skip(1).map(|other| other.root().to_json());
        let form = Params::default().with(BASE, base);
        let form = if as_yaml {
            let texts =
                [object.clone()].into_iter().chain(others).map(|one| knowledge.to_yaml(&one));
            let fresh = || Vec::from_iter(texts).join("---\n");
            form.with(TEXT, self.written.clone().unwrap_or_else(fresh))
        } else {
            let mut start = object.clone();
            if start["metadata"].is_null() {
                start["metadata"] = json!({});
            }
            let is_of_kind = all.first().and_then(kind_of).is_none_or(|kind| kind == self.kind);
            if all.len() > 1
                || !is_of_kind
                || !start["metadata"].is_object()
                || !start["spec"].is_object()
            {
                let problem =
                    format!("the form can show only one {}, with a spec", self.kind.name());
                return Err(Code::Invalid.because(problem));
            }
            form.with(START, start).with(WRITTEN, self.text.as_deref().unwrap_or(""))
        };
        Ok(Done::Left(Reply::Forward(url, form.with("after", self.visit.intent()))))
    }

    /// Does what the pressed button asks of a new object. `enabled` is for those that save it.
    pub(crate) async fn create(&self, enabled: Option<bool>) -> Result<Done> {
        let (visit, blank) = (self.visit, Url::blank(self.kind));
        match visit.intent() {
            "save" | "enable" => {
                let place = visit.collection(self.kind).id();
                visit.service.permit(&visit.caller, "create", self.kind, &place).await?;
                self.store(self.check(None).await?, enabled).await
            }
            "preview" => Ok(Done::Previewed(self.preview(None, None).await?.into())),
            "yaml" => {
                self.hand_over(visit.here().at(&blank.join("yaml")), true, &self.base, &self.object)
            }
            "settings" => self.hand_over(visit.here().at(&blank), false, &self.base, &self.object),
            _ => Ok(Done::Nothing),
        }
    }
}
