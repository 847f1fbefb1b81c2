//! What a draft would deny that is admitted now, or what an exception would let through.

use maud::{Markup, html};
use portcullis_manage::{Affected, Impact, Kind, Preview};

use crate::view::parts::{self, note};
use crate::view::words::{counted, number, qualified};

const MAX_GROUPS: usize = 50;

/// A text may have rules, which deny more, and exceptions, which deny less.
#[derive(Default)]
pub(crate) struct Previews {
    pub(super) denied: Option<Preview>,
    pub(super) covered: Option<Preview>,
}

/// The preview of an object of this kind, under the button that asks for it.
pub(super) fn panel(kind: Kind, button: &str, previews: Option<&Previews>) -> Markup {
    let is_exception = kind == Kind::Exception;
    let ask = html! { button.small name="intent" value="preview" data-shows="impact" { (button) } };
    let content = html! {
        @if let Some(Previews { denied, covered }) = previews {
            @if let Some(preview) = denied { (show(preview, false)) }
            // An exception to a rule of the same text is counted above.
            @let has_news = |preview: &&Preview| denied.is_none() || !preview.rules.is_empty();
            @if let Some(preview) = covered.as_ref().filter(has_news) { (show(preview, true)) }
        } @else {
            p.blank {
                "See which stored objects and recent requests this would newly "
                (if is_exception { "cover." } else { "deny." })
            }
        }
    };
    html! { div #impact data-result { (parts::panel("Impact", ask, content)) } }
}

pub(super) fn show(preview: &Preview, is_exception: bool) -> Markup {
    html! {
        div.impact data-outdates {
            p.outdated { "This has changed since. Preview it again." }
            @if preview.rules.is_empty() {
                (note("caution", match is_exception {
                    true => "It names no rule that is in force.",
                    false => "No rule would be in force because of this.",
                }))
            }
            @if !preview.complete { (note("caution", gaps(preview))) }
            @for (noun, impact) in
                [("stored object", &preview.objects), ("recent request", &preview.requests)] {
                section {
                    @if impact.judged == 0 && impact.too_large > 0 {
                        p.muted { "No " (noun) " could be tried." }
                    }
                    @else if impact.judged == 0 { p.muted { "No " (noun) " is in its reach." } }
                    @else if is_exception { (covered(noun, impact)) }
                    @else { (denied(noun, impact)) }
                    (groups(impact, is_exception))
                }
            }
            @for rule in &preview.left_out {
                p.help { (rule.rule) " was tried on requests only: " (rule.reason) }
            }
        }
    }
}

fn gaps(preview: &Preview) -> Markup {
    let both = |count: fn(&Impact) -> usize| count(&preview.objects) + count(&preview.requests);
    let (not_reached, undecided) = (both(|group| group.not_reached), both(|group| group.undecided));
    html! {
        strong { "This preview is incomplete" }
        ul {
            @if not_reached > 0 { li { "There was no time for " (number(not_reached)) " more." } }
            @if undecided > 0 {
                li { (number(undecided)) " need something that could not be read." }
            }
            @if preview.requests.too_large > 0 {
                li {
                    "It lacks " (counted(preview.requests.too_large, "recent request"))
                    ", too large to keep."
                }
            }
            @for unread in &preview.unread { li { (unread.resource) ": " (unread.reason) } }
        }
    }
}

fn denied(noun: &str, impact: &Impact) -> Markup {
    let Impact { judged, refused, warned, already_refused, already_warned, .. } = *impact;
    html! {
        h3 {
            strong.bad[refused > 0].good[refused == 0] { (number(refused)) }
            " of " (counted(judged, noun)) " would newly be denied"
        }
        @if impact.refused_by_others > 0 {
            p.muted {
                "Another rule denies at least " (number(impact.refused_by_others)) " of them already."
            }
        }
        @if warned > 0 { p.muted { (number(warned)) " would get a warning, or be recorded." } }
        @if already_refused > 0 { p.muted { (number(already_refused)) " would be denied already." } }
        @if already_warned > 0 {
            p.muted { (number(already_warned)) " would be warned of or recorded already." }
        }
    }
}

/// The sides are swapped here: what counts as refused is denied now, and would no longer be.
fn covered(noun: &str, impact: &Impact) -> Markup {
    let count = impact.refused + impact.warned;
    html! {
        h3 {
            strong.info { (number(count)) } " of " (counted(impact.judged, noun))
            " would newly be covered"
        }
        @if impact.already_refused > 0 {
            p.muted { (counted(impact.already_refused, "other")) " would still be denied." }
        }
        @if impact.refused_by_others > 0 {
            p.muted { "Another rule would still deny " (number(impact.refused_by_others)) " of them." }
        }
    }
}

fn groups(impact: &Impact, is_exception: bool) -> Markup {
    let unlisted = impact.groups.iter().skip(MAX_GROUPS).map(|group| group.refused + group.warned);
    let unlisted = impact.ungrouped + unlisted.sum::<usize>();
    html! {
        @if !impact.groups.is_empty() {
            div.groups {
                @for one in impact.groups.iter().take(MAX_GROUPS) { (group(one, is_exception)) }
            }
        }
        @if unlisted > 0 { p.muted { "And " (number(unlisted)) " more." } }
    }
}

fn group(affected: &Affected, is_exception: bool) -> Markup {
    let Affected { namespace, owner, refused, warned, examples } = affected;
    html! {
        details {
            summary {
                span { (qualified(namespace, &owner.name)) " " span.muted { (owner.kind) } }
                @if is_exception {
                    span.badge.info { (number(refused + warned)) " covered" }
                } @else {
                    @if *refused > 0 { span.badge.bad { (number(refused)) " denied" } }
                    @if *warned > 0 { span.badge.caution { (number(warned)) " flagged" } }
                }
            }
            @for example in examples {
                @if example.kind != owner.kind { p.muted { (example.kind) " " (example.name) } }
                @if let Some(user) = &example.user { p.muted { "By " (user) } }
                @for breach in &example.violations { p { (parts::breach(breach)) } }
            }
        }
    }
}
