//! Line drawings on a grid of 20 by 20. They are decoration: words stand beside them.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub(crate) enum Icon {
    Gate,
    Chart,
    Refused,
    Search,
    Tiles,
    Sliders,
    Shield,
    Clock,
    Play,
    Lock,
    Check,
    Alert,
    Plus,
    Cross,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let path = match self {
            Self::Gate => "M3 18V9a7 7 0 0 1 14 0v9M7.7 2.6V16M12.3 2.6V16M3.2 8h13.6M3 12.5h14",
            Self::Chart => "M4 17v-6M10 17V3M16 17V8",
            Self::Refused => "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M5 5l10 10",
            Self::Search => "M9 3a6 6 0 1 0 0 12A6 6 0 0 0 9 3M13.5 13.5l4 4",
            Self::Tiles => {
                "M3 3h5.5v5.5H3zM11.5 3H17v5.5h-5.5zM3 11.5h5.5V17H3zM11.5 11.5H17V17h-5.5z"
            }
            Self::Sliders => {
                "M3 6h8M15 6h2M3 14h2M9 14h8M13 4a2 2 0 1 0 0 4 2 2 0 0 0 0-4M7 12a2 2 0 1 0 0 4 2 2 0 0 0 0-4"
            }
            Self::Shield => "M10 2.5L4 5v5c0 3.5 2.5 6 6 7.5 3.5-1.5 6-4 6-7.5V5z",
            Self::Clock => "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6v4l2.5 2",
            Self::Play => "M6 3.5v13L16.5 10z",
            Self::Lock => "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3",
            Self::Check => "M4 10.5l4 4 8-9",
            Self::Alert => "M10 3L2.5 16.5h15zM10 8.5v3M10 14v.1",
            Self::Plus => "M10 4v12M4 10h12",
            Self::Cross => "M5 5l10 10M15 5L5 15",
        };
        html! { svg.icon viewBox="0 0 20 20" aria-hidden="true" { path d=(path) {} } }
    }
}
