//! Lists of flat objects, and maps, as rows of cells. Each fault is shown at its cell.

use maud::{Markup, html};
use portcullis_manage::Detail;
use serde_json::Value as Json;

use super::read::shown;
use super::render::options;
use super::{Column, Field, Widget};
use crate::view::Icon;
use crate::view::words::items;
use crate::web::Params;

pub(super) struct Table<'f> {
    field: &'f Field,
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

impl<'f> Table<'f> {
    /// `None` if the field has another control.
    pub(super) fn of(field: &'f Field, value: &Json, sent: &Params) -> Option<Self> {
        let (columns, mut rows): (_, Vec<Vec<_>>) = match &field.widget {
            Widget::Rows(columns) => {
                let row = |row: &Json| columns.iter().map(|c| shown(&row[&c.key])).collect();
                (columns.clone(), items(value).iter().map(row).collect())
            }
            Widget::Pairs(scalar) => {
                let (key, example) = field.example.split_once('\n').unwrap_or_default();
                let (example, scalar) = (example.into(), scalar.clone());
                let columns = vec![
                    Column { example: key.into(), ..Column::text("key", "Key") },
                    Column { example, scalar, ..Column::text("value", "Value") },
                ];
                // What was typed may be no map: it can have a key twice.
                let cells = |column| sent.all(&format!("{}:{column}", field.name())).iter();
                let typed = cells("key").zip(cells("value"));
                let stored = value.as_object().into_iter().flatten();
                let rows = match sent.has(&field.name()) {
                    true => {
                        typed.map(|(key, text)| vec![key.trim().into(), text.clone()]).collect()
                    }
                    false => stored.map(|(key, value)| vec![key.clone(), shown(value)]).collect(),
                };
                (columns, rows)
            }
            _ => return None,
        };
        rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        Some(Self { field, columns, rows })
    }

    /// The row and the column that a fault is about. Of rows with one key, it is the last.
    fn cell_of(&self, fault: &Detail) -> Option<(usize, usize)> {
        let rest = self.field.below(fault)?;
        if matches!(self.field.widget, Widget::Pairs(_)) {
            let key =
                rest.strip_prefix('.').or_else(|| rest.strip_prefix('[')?.strip_suffix(']'))?;
            let row = self.rows.iter().rposition(|row| row[0] == key)?;
            return Some((row, usize::from(!fault.is_key)));
        }
        let (index, key) = rest.strip_prefix('[')?.split_once(']')?;
        let row = index.parse().ok().filter(|row| *row < self.rows.len())?;
        let column = self.columns.iter().position(|c| Some(&*c.key) == key.strip_prefix('.'));
        Some((row, column.unwrap_or(0)))
    }

    /// Takes out of `faults` those that it shows. There is always a blank row. Without the script,
    /// sending the form gives another, and a row that is emptied goes.
    pub(super) fn render(&self, faults: &mut Vec<&Detail>) -> Markup {
        let placed: Vec<_> = faults.iter().filter_map(|f| Some((self.cell_of(f)?, *f))).collect();
        faults.retain(|fault| self.cell_of(fault).is_none());
        let (blank, name) = (vec![String::new(); self.columns.len()], self.field.name());
        html! {
            div.rows {
                div.titles aria-hidden="true" {
                    @for column in &self.columns { span { (column.label) } }
                }
                @for (row, cells) in self.rows.iter().chain([&blank]).enumerate() {
                    @let about = format!("{name}:{row}:faults");
                    div.row {
                        div.cells {
                            @for (index, (column, text)) in self.columns.iter().zip(cells).enumerate() {
                                @let is_faulty = placed.iter().any(|(at, _)| *at == (row, index));
                                (self.cell(column, text, is_faulty.then_some(&*about)))
                            }
                        }
                        button.quiet type="button" aria-label="Remove this row" data-remove-row {
                            (Icon::Cross)
                        }
                        @if placed.iter().any(|(at, _)| at.0 == row) {
                            div.faults id=(about) {
                                @for (_, fault) in placed.iter().filter(|(at, _)| at.0 == row) {
                                    p.error { (fault.message) }
                                }
                            }
                        }
                    }
                }
                button.small.quiet name="intent" value="refresh" data-add-row {
                    (Icon::Plus) "Add another"
                }
            }
            @for column in self.columns.iter().filter(|column| !column.suggestions.is_empty()) {
                datalist id={ (name) ":" (column.key) } {
                    @for word in &column.suggestions { option value=(word) {} }
                }
            }
        }
    }

    /// `faults` is the id of what says why it is wrong, if it is.
    fn cell(&self, column: &Column, text: &str, faults: Option<&str>) -> Markup {
        let name = format!("{}:{}", self.field.name(), column.key);
        let is_faulty = faults.map(|_| "true");
        html! {
            @if let Some(words) = column.scalar.choices() {
                @let blank = match &column.default {
                    Json::Null => "Not set".into(),
                    default => format!("Default ({})", shown(default)),
                };
                select name=(name) aria-label=(column.label) aria-invalid=[is_faulty]
                    aria-describedby=[faults] { (options(&words, text, Some(&blank))) }
            } @else {
                input.code type="text" name=(name) value=(text) aria-label=(column.label)
                    aria-invalid=[is_faulty] aria-describedby=[faults]
                    list=[(!column.suggestions.is_empty()).then_some(&name)]
                    placeholder=[self.rows.is_empty().then_some(&column.example)];
            }
        }
    }
}
