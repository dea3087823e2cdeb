//! The charts, each drawn from plain figures.

mod axis;
mod canvas;

use axis::ChartAxis;
pub(crate) use canvas::LONGEST_LABEL;
use canvas::{ACCENT, BAD, MUTED, Side, TEXT, chart, font};
use hwid_core::text::excerpt;
use maud::Markup;
use plotters::prelude::*;
use plotters::style::colors::colormaps::ViridisRGB;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use tuner_spec::tuner::cache::Metric;
use tuner_spec::{Report, ReportedTrial};

use crate::words::{figure, quantity, time};

const HALF_PAGE: (u32, u32) = (520, 300);
const PAGE_WIDTH: u32 = 1060;
/// Past this many trials, only an even sample of them gets a dot.
const MOST_DOTS: usize = 2000;
/// The colours of a sweep's curves, which read on light and on dark.
const CURVES: [RGBColor; 6] = [
    ACCENT,
    RGBColor(0xd9, 0x77, 0x06),
    RGBColor(0x1a, 0x9f, 0x5a),
    RGBColor(0xb0, 0x5c, 0xe6),
    RGBColor(0xe0, 0x50, 0x8a),
    RGBColor(0x0f, 0xa3, 0xb1),
];
pub(crate) const MOST_CURVES: usize = CURVES.len();

fn height_of_rows(rows: usize) -> u32 {
    64 + 26 * rows as u32
}

/// An axis around some medians of `report`. A metric's unit takes the place of `title`.
fn side_of_medians<'a>(report: &'a Report, axis: ChartAxis, title: &'a str) -> Side<'a> {
    match &report.metric {
        Some(metric) => Side::new(axis, &metric.unit, |value| Metric::default().show(value)),
        None => Side::new(axis, title, time),
    }
}

/// Some trial of `report` has a median.
pub(crate) fn progress(report: &Report) -> Markup {
    let times: Vec<_> = report.trials.iter().map(ReportedTrial::median).collect();
    let numbered = || times.iter().enumerate().map(|(index, time)| (index as f64 + 1.0, *time));
    let timed = || numbered().filter_map(|(number, time)| Some((number, time?)));
    let mut steps: Vec<(f64, f64)> = Vec::new();
    for (number, time) in timed() {
        match steps.last() {
            Some(&(_, best)) if report.score(time) >= report.score(best) => {}
            Some(&(_, best)) => steps.extend([(number, best), (number, time)]),
            None => steps.push((number, time)),
        }
    }
    steps.extend(steps.last().map(|&(_, best)| (times.len() as f64, best)));

    let x = Side::new(ChartAxis::counting(times.len() as f64 + 0.5), "trial", figure);
    let y = side_of_medians(report, ChartAxis::around(timed().map(|(_, time)| time)), "");
    let (top, every) = (y.axis.end, times.len().div_ceil(MOST_DOTS));
    let description = format!("The {} of each trial, and the best so far", quantity(report));
    chart(&description, (PAGE_WIDTH, 240), [x, y], |chart| {
        chart.draw_series(timed().step_by(every).map(|at| Circle::new(at, 2, MUTED.filled())))?;
        let failures = numbered().filter(|(_, time)| time.is_none()).step_by(every);
        chart.draw_series(failures.map(|(number, _)| Cross::new((number, top), 3, BAD)))?;
        chart.draw_series(LineSeries::new(steps, ACCENT.stroke_width(2)))?;
        Ok(())
    })
}

/// A bar for the share of each name.
pub(crate) fn shares(rows: &[(String, f64)]) -> Markup {
    let most = rows.iter().map(|(_, share)| *share).fold(0.05, f64::max);
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let x = Side::new(ChartAxis::linear(0.0, most * 1.15), "share of the differences", percent);
    bars("How much each parameter matters", rows, x, percent, ACCENT)
}

/// A bar for the count of each cause.
pub(crate) fn failures(rows: &[(String, f64)]) -> Markup {
    let most = rows.iter().map(|(_, count)| *count).fold(1.0, f64::max);
    let x = Side::new(ChartAxis::counting(most * 1.15), "configurations", figure);
    bars("How many configurations failed for each cause", rows, x, figure, BAD)
}

fn bars(
    description: &str,
    rows: &[(String, f64)],
    x: Side,
    label: fn(f64) -> String,
    colour: RGBColor,
) -> Markup {
    let names: Vec<_> = rows.iter().map(|(name, _)| excerpt(name, LONGEST_LABEL / 2)).collect();
    let size = (HALF_PAGE.0, height_of_rows(rows.len()));
    chart(description, size, [x, Side::rows(&names)], |chart| {
        let style = font(&TEXT).pos(Pos::new(HPos::Left, VPos::Center));
        for (row, &(_, value)) in rows.iter().enumerate() {
            let row = row as f64;
            let bar = Rectangle::new([(0.0, row - 0.35), (value, row + 0.35)], colour.filled());
            chart.draw_series([bar])?;
            let beside =
                EmptyElement::at((value, row)) + Text::new(label(value), (5, 0), style.clone());
            chart.draw_series([beside])?;
        }
        Ok(())
    })
}

/// A parameter's name and its values.
pub(crate) type Levels<'a> = (&'a str, Vec<String>);

/// `cells` has a column, a row, and the best time there over the best of all.
pub(crate) fn heat_map(columns: &Levels, rows: &Levels, cells: &[(usize, usize, f64)]) -> Markup {
    let worst = cells.iter().map(|&(.., slowdown)| slowdown).fold(1.05, f64::max);
    let x = Side::categories(columns.0, &columns.1, (56 / columns.1.len()).max(4));
    let y = Side::categories(rows.0, &rows.1, 16);
    let has_room_for_figures = columns.1.len() <= 10 && rows.1.len() <= 12;
    chart("The best with each pair of values", HALF_PAGE, [x, y], |chart| {
        for &(column, row, slowdown) in cells {
            let (x, y, speed) = (column as f64, row as f64, 1.0 - slowdown.ln() / worst.ln());
            let corners = [(x - 0.48, y - 0.47), (x + 0.48, y + 0.47)];
            chart.draw_series([Rectangle::new(corners, ViridisRGB::get_color(speed).filled())])?;
            if has_room_for_figures {
                let ink = font(if speed > 0.55 { &BLACK } else { &WHITE });
                let style = ink.pos(Pos::new(HPos::Center, VPos::Center));
                chart.draw_series([Text::new(format!("{}×", figure(slowdown)), (x, y), style)])?;
            }
        }
        Ok(())
    })
}

/// One row of [`finalists`], in the unit of its report's medians.
pub(crate) struct FinalistBar {
    pub name: String,
    pub median: f64,
    pub spread: f64,
    pub is_winner: bool,
}

pub(crate) fn finalists(report: &Report, rows: &[FinalistBar]) -> Markup {
    let names: Vec<_> = rows.iter().map(|row| row.name.clone()).collect();
    let reach = |row: &FinalistBar| {
        [(row.median - row.spread).max(row.median / 2.0), row.median + row.spread]
    };
    let x = side_of_medians(
        report,
        ChartAxis::around(rows.iter().flat_map(reach)),
        "time of one launch",
    );
    let size = (PAGE_WIDTH, height_of_rows(rows.len()));
    let description = format!("The finalists' {}s and their spread", quantity(report));
    chart(&description, size, [x, Side::rows(&names)], |chart| {
        for (index, row) in rows.iter().enumerate() {
            let ([low, high], colour) = (reach(row), if row.is_winner { ACCENT } else { MUTED });
            let style = colour.filled().stroke_width(2);
            chart.draw_series([ErrorBar::new_horizontal(
                index as f64,
                low,
                row.median,
                high,
                style,
                8,
            )])?;
        }
        Ok(())
    })
}

/// One line of [`sweep`]. Its name is empty if it is the only one.
pub(crate) struct Curve {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// `categories` name the values along x, unless those are numbers. `unit` is `None` for medians
/// such as those of `report`.
pub(crate) fn sweep(
    report: &Report,
    x_title: &str,
    categories: Option<&[String]>,
    unit: Option<&str>,
    curves: &[Curve],
) -> Markup {
    let points = || curves.iter().flat_map(|curve| curve.points.iter().copied());
    let mut ticks: Vec<_> = points().map(|(x, _)| x).collect();
    ticks.sort_by(f64::total_cmp);
    ticks.dedup();
    let x = match categories {
        Some(names) => Side::categories(x_title, names, 16),
        None => {
            Side::new(ChartAxis::around(points().map(|(x, _)| x)).with_ticks(ticks), x_title, |x| {
                x.to_string()
            })
        }
    };
    let y = match unit {
        Some(unit) => {
            let most = points().map(|(_, y)| y).fold(f64::MIN_POSITIVE, f64::max);
            Side::new(ChartAxis::linear(0.0, most * 1.1), unit, figure)
        }
        None => side_of_medians(report, ChartAxis::around(points().map(|(_, y)| y)), ""),
    };
    chart("The winner's speed at each problem", (PAGE_WIDTH, 300), [x, y], |chart| {
        for (curve, colour) in curves.iter().zip(CURVES) {
            let line = LineSeries::new(curve.points.clone(), colour.filled().stroke_width(2));
            chart.draw_series(line.point_size(3))?.label(excerpt(&curve.name, 40)).legend(
                move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2)),
            );
        }
        if curves.len() > 1 {
            let mut legend = chart.configure_series_labels();
            legend.label_font(font(&TEXT)).position(SeriesLabelPosition::LowerRight).draw()?;
        }
        Ok(())
    })
}
