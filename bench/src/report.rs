//! The figures as Markdown tables, printed as they come.

use std::fmt;
use std::fs;

#[derive(Clone, Copy)]
pub enum Figure {
    /// Messages a second.
    Rate(f64),
    Seconds(f64),
    Bytes(f64),
    /// A share of something else.
    Share(f64),
}

impl Figure {
    fn number(self) -> f64 {
        let (Figure::Rate(n) | Figure::Seconds(n) | Figure::Bytes(n) | Figure::Share(n)) = self;
        n
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Figure::Rate(rate) => write!(f, "{}/s", rounded(rate)),
            Figure::Seconds(seconds) if seconds < 1e-3 => {
                write!(f, "{} µs", rounded(seconds * 1e6))
            }
            Figure::Seconds(seconds) if seconds < 1.0 => write!(f, "{} ms", rounded(seconds * 1e3)),
            Figure::Seconds(seconds) => write!(f, "{} s", rounded(seconds)),
            Figure::Bytes(bytes) => write!(f, "{} MB", rounded(bytes / 1e6)),
            Figure::Share(share) => write!(f, "{}%", rounded(share * 100.0)),
        }
    }
}

/// With commas between the thousands.
pub fn grouped(number: usize) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

/// To three significant digits.
fn rounded(number: f64) -> String {
    if !number.is_normal() {
        return number.to_string();
    }
    match number.abs().log10().floor() as i32 - 2 {
        power @ ..0 => format!("{number:.*}", -power as usize),
        power => grouped((number / 10f64.powi(power)).round() as usize * 10usize.pow(power as u32)),
    }
}

#[derive(Default)]
pub struct Report {
    pub markdown: String,
}

impl Report {
    pub fn line(&mut self, text: &str) {
        println!("{text}");
        self.markdown.extend([text, "\n"]);
    }

    pub fn describe_machine(&mut self) {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name\t: "));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.line(&format!("{}, {cores} cores.", model.unwrap_or("Unknown processor")));
    }

    pub fn table(&mut self, title: &str, introduction: &str) {
        self.line(&format!("\n### {title}\n\n{introduction}\n"));
        self.cells(["Case", "trommel", "Against", "Its figure", "Ratio"]);
        let [case, against] = [44, 26].map(|width| "-".repeat(width));
        self.cells([&case, "-----------:", &against, "-----------:", "------:"]);
    }

    fn cells(&mut self, [case, ours, name, theirs, ratio]: [&str; 5]) {
        self.line(&format!("| {case:44} | {ours:>12} | {name:26} | {theirs:>12} | {ratio:>7} |"));
    }

    /// A figure with nothing to compare it with.
    pub fn figure(&mut self, case: &str, ours: Figure) {
        self.cells([case, &ours.to_string(), "", "", ""]);
    }

    pub fn left_out(&mut self, case: &str, why: &str) {
        self.cells([case, "", why, "", ""]);
    }

    pub fn compare(&mut self, case: &str, ours: Figure, (name, theirs): (&str, Figure)) {
        let ratio = rounded(ours.number() / theirs.number());
        self.cells([case, &ours.to_string(), name, &theirs.to_string(), &ratio]);
    }
}
