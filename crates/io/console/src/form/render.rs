//! The controls of a form, filled in from an object, with each fault beside its field.

use maud::{Markup, html};
use portcullis_manage::{Detail, Error, Knowledge};
use serde_json::Value as Json;

use super::read::{minute, shown, yaml_name};
use super::rows::Table;
use super::{BASE, Draft, Field, START, Scalar, WRITTEN, Widget};
use crate::view::words::{items, prose, sentence};

pub(crate) struct Rendering<'a> {
    pub(crate) draft: &'a Draft,
    pub(crate) error: Option<&'a Error>,
    pub(crate) knowledge: &'a dyn Knowledge,
}

impl Rendering<'_> {
    /// Belongs in the form once.
    pub(crate) fn base(&self) -> Markup {
        let Draft { base, start, sent, .. } = self.draft;
        let written = sent.raw(WRITTEN);
        html! {
            input type="hidden" name=(BASE) value=(base.to_string());
            @if start != base { input type="hidden" name=(START) value=(start.to_string()); }
            @if !written.is_empty() { input type="hidden" name=(WRITTEN) value=(written); }
        }
    }

    pub(crate) fn fields(&self, fields: &[Field]) -> Markup {
        html! { @for field in fields { (self.field(field)) } }
    }

    /// Whether one of them is off its default, or at fault.
    pub(crate) fn any_matters(&self, fields: &[Field]) -> bool {
        let is_set = |field: &Field| *field.value(&self.draft.object) != field.default;
        fields.iter().any(|field| is_set(field) || !self.faults(field).is_empty())
    }

    fn faults(&self, field: &Field) -> Vec<&Detail> {
        let refused = self.error.into_iter().flat_map(|error| &error.details);
        let refused = refused.filter(|detail| !self.draft.unreadable.contains(detail));
        let all = self.draft.unreadable.iter().chain(refused);
        all.filter(|detail| field.below(detail).is_some()).collect()
    }

    fn field(&self, field: &Field) -> Markup {
        let (name, value, mut faults) =
            (field.name(), field.value(&self.draft.object), self.faults(field));
        let is_yaml = self.draft.sent.has(&yaml_name(field))
            || matches!(field.widget, Widget::Yaml)
            || !field.widget.fits(value);
        let (about, is_faulty) = (format!("{name}:about"), !faults.is_empty());
        let table = Table::of(field, value, &self.draft.sent).filter(|_| !is_yaml);
        let table = table.map(|table| table.render(&mut faults));
        let label = html! { (field.label) @if field.is_required { span.muted { " (required)" } } };
        let notes = html! {
            div id=(about) {
                @for fault in faults {
                    p.error {
                        @if let Some(line) = line_of(field, fault).filter(|_| !is_yaml) {
                            "Line " (line) ": "
                        }
                        (fault.message)
                    }
                }
                p.help {
                    (prose(&field.help))
                    @if is_yaml { " In YAML." }
                    @else if matches!(field.widget, Widget::Lines(_)) && !field.help.is_empty() {
                        " One a line."
                    }
                }
            }
        };
        let control = Control { field, name: &name, value, about: &about, is_faulty };
        html! {
            @match &field.widget {
                _ if is_yaml => div.field {
                    label for=(name) { (label) } (self.yaml(&control)) (notes)
                },
                Widget::One(Scalar::Boolean) if field.default.is_boolean() => div.field {
                    input type="hidden" name=(name) value="false";
                    label.tick {
                        input id=(name) type="checkbox" name=(name) value="true"
                            checked[*value == true] aria-describedby=(about);
                        (label)
                    }
                    (notes)
                },
                Widget::One(_) | Widget::Lines(_) | Widget::Time => div.field {
                    label for=(name) { (label) } (control.single()) (notes)
                },
                _ => fieldset.field aria-describedby=(about) {
                    legend { (label) } (control.group()) (table.unwrap_or_default()) (notes)
                },
            }
        }
    }

    fn yaml(&self, control: &Control<'_>) -> Markup {
        let (name, sent) = (yaml_name(control.field), &self.draft.sent);
        let text = match control.value {
            _ if sent.has(&name) => sent.raw(&name).to_owned(),
            Json::Null => String::new(),
            value => self.knowledge.to_yaml(value),
        };
        control.text_area(&name, &text)
    }
}

struct Control<'a> {
    field: &'a Field,
    name: &'a str,
    value: &'a Json,
    /// The id of its help and its faults.
    about: &'a str,
    is_faulty: bool,
}

/// Where a fault is in a list that has an entry a line.
fn line_of(field: &Field, fault: &Detail) -> Option<usize> {
    let index = field.below(fault)?.strip_prefix('[')?.strip_suffix(']')?.parse::<usize>().ok()?;
    matches!(field.widget, Widget::Lines(_)).then_some(index + 1)
}

pub(super) fn options(words: &[String], chosen: &str, blank: Option<&str>) -> Markup {
    html! {
        @if let Some(blank) = blank { option value="" { (blank) } }
        @for word in words { option value=(word) selected[word == chosen] { (word) } }
    }
}

impl Scalar {
    pub(super) fn choices(&self) -> Option<Vec<String>> {
        match self {
            Self::OneOf(words) => Some(words.clone()),
            Self::Boolean => Some(vec!["true".into(), "false".into()]),
            _ => None,
        }
    }
}

impl Control<'_> {
    fn text_area(&self, name: &str, text: &str) -> Markup {
        let example = &self.field.example;
        let rows = text.lines().count().max(example.lines().count()).clamp(2, 12);
        html! {
            textarea.code id=(self.name) name=(name) rows=(rows) placeholder=(example)
                spellcheck="false"
                autocapitalize="off" aria-describedby=(self.about) aria-invalid=(self.is_faulty) {
                "\n" (text)
            }
        }
    }

    fn single(&self) -> Markup {
        let Self { field, name, value, about, is_faulty } = *self;
        let text = shown(value);
        let select = |options: Markup| {
            html! {
                select id=(name) name=(name) aria-describedby=(about)
                    aria-invalid=(is_faulty) { (options) }
            }
        };
        match &field.widget {
            Widget::One(scalar) => match scalar.choices() {
                Some(words) => {
                    select(options(&words, &text, field.default.is_null().then_some("Not set")))
                }
                None => html! {
                    input id=(name) type="text" name=(name) value=(text) placeholder=(field.example)
                        inputmode=[(*scalar == Scalar::Integer).then_some("numeric")]
                        autocomplete="off"
                        aria-required=(field.is_required) aria-describedby=(about)
                        aria-invalid=(is_faulty);
                },
            },
            Widget::Time => html! {
                input id=(name) type="datetime-local" name=(name) value=[minute(value)]
                    aria-describedby=(about) aria-invalid=(is_faulty);
            },
            _ => {
                self.text_area(name, &items(value).iter().map(shown).collect::<Vec<_>>().join("\n"))
            }
        }
    }

    fn group(&self) -> Markup {
        let Self { field, name, value, .. } = *self;
        html! {
            // Says that the field was there, even if nothing is ticked.
            input type="hidden" name=(name) value="";
            @match &field.widget {
                Widget::Choice(choices) => div.choices {
                    @for (word, meaning) in *choices {
                        label {
                            input type="radio" name=(name) value=(word) checked[value == word];
                            strong { (sentence(word)) }
                            span { (meaning) }
                        }
                    }
                },
                Widget::Ticks(words) => div.ticks {
                    @for word in words {
                        @let is_ticked = items(value).iter().any(|item| item == word);
                        label.tick {
                            input type="checkbox" name=(name) value=(word) checked[is_ticked];
                            (word)
                        }
                    }
                },
                _ => {}
            }
        }
    }
}
