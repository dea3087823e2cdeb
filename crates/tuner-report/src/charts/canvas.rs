//! What all charts share: their colours, their frame, and the SVG that they become.

use std::error::Error;

use hwid_core::text::excerpt;
use maud::{Markup, PreEscaped, html};
use plotters::coord::cartesian::Cartesian2d;
use plotters::prelude::*;

use super::axis::ChartAxis;

// The page's style sheet finds these colours by their values, and gives them those of its theme.
pub(super) const TEXT: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub(super) const MUTED: RGBColor = RGBColor(0x6e, 0x77, 0x81);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
pub(super) const ACCENT: RGBColor = RGBColor(0x09, 0x69, 0xda);
pub(super) const BAD: RGBColor = RGBColor(0xcf, 0x22, 0x2e);

const FONT_SIZE: u32 = 15;
/// The pixels of one character at that size, with room for names in capitals and for wide fonts.
const CHARACTER_WIDTH: u32 = 8;
pub(crate) const LONGEST_LABEL: usize = 72;

pub(super) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<ChartAxis, ChartAxis>>;
pub(super) type Drawn = Result<(), Box<dyn Error>>;

/// One axis of a chart.
pub(super) struct Side<'a> {
    pub axis: ChartAxis,
    pub title: &'a str,
    pub label: Box<dyn Fn(f64) -> String + 'a>,
    pub has_grid: bool,
    /// The characters of its longest label.
    pub longest: usize,
}

impl<'a> Side<'a> {
    pub(super) fn new(axis: ChartAxis, title: &'a str, label: impl Fn(f64) -> String + 'a) -> Self {
        Self { axis, title, label: Box::new(label), has_grid: true, longest: 7 }
    }

    pub(super) fn categories(title: &'a str, names: &'a [String], most_characters: usize) -> Self {
        let label = move |at: f64| {
            names
                .get(at.round() as usize)
                .map(|name| excerpt(name, most_characters))
                .unwrap_or_default()
        };
        let longest =
            (0..names.len()).map(|at| label(at as f64).chars().count()).max().unwrap_or(0);
        Self {
            has_grid: false,
            longest,
            ..Self::new(ChartAxis::categories(names.len()), title, label)
        }
    }

    /// Categories from the top down.
    pub(super) fn rows(names: &'a [String]) -> Self {
        let side = Self::categories("", names, LONGEST_LABEL);
        Self { axis: side.axis.reversed(), ..side }
    }
}

pub(super) fn font(colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", FONT_SIZE).into_font().color(colour)
}

/// A chart of this size in pixels, which `draw` fills. `description` is for those who cannot see it.
pub(super) fn chart(
    description: &str,
    size: (u32, u32),
    [x, y]: [Side; 2],
    draw: impl for<'a> FnOnce(&mut Chart<'a, 'a>) -> Drawn,
) -> Markup {
    let mut svg = String::new();
    let paint = || -> Drawn {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let room_for_title = if y.title.is_empty() { 0 } else { 24 };
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .margin_right(28)
            .x_label_area_size(44)
            .y_label_area_size(y.longest as u32 * CHARACTER_WIDTH + 16 + room_for_title)
            .build_cartesian_2d(x.axis, y.axis)?;
        let mut mesh = chart.configure_mesh();
        if !x.has_grid {
            mesh.disable_x_mesh();
        }
        if !y.has_grid {
            mesh.disable_y_mesh();
        }
        mesh.bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(font(&TEXT))
            .axis_desc_style(font(&MUTED))
            .x_desc(excerpt(x.title, LONGEST_LABEL))
            .y_desc(excerpt(y.title, LONGEST_LABEL / 2))
            .x_label_formatter(&|value| (x.label)(*value))
            .y_label_formatter(&|value| (y.label)(*value))
            .draw()?;
        draw(&mut chart)?;
        Ok(area.present()?)
    };
    match paint() {
        // plotters has escaped the text in it.
        Ok(()) => html! { div.chart role="img" aria-label=(description) { (PreEscaped(svg)) } },
        Err(error) => html! { p { "This chart could not be drawn: " (error) } },
    }
}
