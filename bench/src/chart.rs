//! Rate against subscriptions as an SVG: a panel for each workload, all on the same log-log axes.

use std::ops::RangeInclusive;

use crate::parsers::{PUGIXML, SIMDJSON};
use crate::workload::Kind;
use crate::workload::spelling::join;

pub struct Point {
    pub kind: Kind,
    pub series: &'static str,
    pub size: usize,
    pub rate: f64,
}

const COLUMNS: usize = 3;
const PANEL: (f64, f64) = (310.0, 330.0);
/// The plot within its panel: left, top, width and height.
const PLOT: (f64, f64, f64, f64) = (66.0, 36.0, 220.0, 190.0);

/// An axis over whole powers of ten.
struct Axis(RangeInclusive<i32>);

impl Axis {
    fn over(values: impl Iterator<Item = f64> + Clone) -> Axis {
        let low = values.clone().fold(f64::INFINITY, f64::min).log10().floor() as i32;
        let high = values.fold(1.0, f64::max).log10().ceil() as i32;
        Axis(low..=high.max(low + 1))
    }

    fn share(&self, power: f64) -> f64 {
        (power - f64::from(*self.0.start())) / f64::from(self.0.end() - self.0.start())
    }
}

fn tick(power: i32) -> String {
    match power {
        ..3 => 10f64.powi(power).to_string(),
        3..6 => format!("{}k", 10f64.powi(power - 3)),
        _ => format!("{}M", 10f64.powi(power - 6)),
    }
}

fn text(x: f64, y: f64, anchor: &str, content: &str) -> String {
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{content}</text>\n")
}

fn line(points: &[(f64, f64)], stroke: &str) -> String {
    let points = join(points, " ", |(x, y)| format!("{x:.1},{y:.1}"));
    format!("<polyline points='{points}' fill='none' {stroke}/>\n")
}

fn panel(kind: Kind, points: &[Point], sizes: &Axis, rates: &Axis) -> String {
    let (left, top, width, height) = PLOT;
    let (right, bottom) = (left + width, top + height);
    let x = |power: f64| left + width * sizes.share(power);
    let y = |power: f64| bottom - height * rates.share(power);
    let title = text(left, top - 12.0, "start", kind.name());
    let mut svg = format!("<g font-size='15' font-weight='bold'>{title}</g>\n");
    for power in sizes.0.clone() {
        let x = x(power.into());
        svg += &line(&[(x, top), (x, bottom)], "stroke='#e4e4e4'");
        svg += &text(x, bottom + 16.0, "middle", &tick(power));
    }
    for power in rates.0.clone() {
        let y = y(power.into());
        svg += &line(&[(left, y), (right, y)], "stroke='#e4e4e4'");
        svg += &text(left - 7.0, y + 4.0, "end", &tick(power));
    }
    svg += &text(left + width / 2.0, bottom + 33.0, "middle", "subscriptions");
    let label = text(-top - height / 2.0, 18.0, "middle", "messages a second");
    svg += &format!("<g transform='rotate(-90)'>{label}</g>\n");

    let mut points: Vec<&Point> = points.iter().filter(|point| point.kind == kind).collect();
    points.sort_by_key(|point| (point.series != "trommel", point.series, point.size));
    for (row, series) in points.chunk_by(|a, b| a.series == b.series).enumerate() {
        let name = series[0].series;
        let (colour, dashes) = match name {
            "trommel" => ("#0b63b6", ""),
            PUGIXML | SIMDJSON => ("#777777", " stroke-dasharray='5 4'"),
            _ => ("#d9730d", ""),
        };
        let stroke = format!("stroke='{colour}' stroke-width='2'{dashes}");
        let place = |point: &&Point| (x((point.size as f64).log10()), y(point.rate.log10()));
        let places: Vec<(f64, f64)> = series.iter().map(place).collect();
        svg += &line(&places, &stroke);
        for (x, y) in places {
            svg += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{colour}'/>\n");
        }
        let key = bottom + 52.0 + 16.0 * row as f64;
        svg += &line(&[(left, key), (left + 24.0, key)], &stroke);
        svg += &text(left + 31.0, key + 4.0, "start", name);
    }
    svg
}

/// `points` is not empty.
pub fn svg(points: &[Point]) -> String {
    let sizes = Axis::over(points.iter().map(|point| point.size as f64));
    let rates = Axis::over(points.iter().map(|point| point.rate));
    let is_measured = |kind: &Kind| points.iter().any(|point| point.kind == *kind);
    let kinds: Vec<Kind> = Kind::ALL.into_iter().filter(is_measured).collect();
    let width = PANEL.0 * kinds.len().min(COLUMNS) as f64;
    let height = PANEL.1 * kinds.len().div_ceil(COLUMNS) as f64;
    let panels = join(kinds.into_iter().enumerate(), "", |(at, kind)| {
        let (x, y) = (PANEL.0 * (at % COLUMNS) as f64, PANEL.1 * (at / COLUMNS) as f64);
        format!("<g transform='translate({x} {y})'>\n{}</g>\n", panel(kind, points, &sizes, &rates))
    });
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='12' fill='#222222'>\n\
         <title>Messages a second against subscriptions</title>\n\
         <rect width='{width}' height='{height}' fill='white'/>\n{panels}</svg>\n"
    )
}
