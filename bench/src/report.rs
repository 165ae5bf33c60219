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

/// A bound on the ratio of trommel's figure to the other.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Report {
    pub markdown: String,
    met: usize,
    missed: Vec<String>,
    title: String,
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
        title.clone_into(&mut self.title);
        self.line(&format!("\n### {title}\n\n{introduction}\n"));
        self.cells(["Case", "trommel", "Against", "Its figure", "Ratio", "Target", "Met"]);
        let [case, against] = [44, 26].map(|width| "-".repeat(width));
        self.cells([&case, "-----------:", &against, "-----------:", "------:", "------:", "---"]);
    }

    fn cells(&mut self, [case, ours, name, theirs, ratio, target, met]: [&str; 7]) {
        self.line(&format!(
            "| {case:44} | {ours:>12} | {name:26} | {theirs:>12} | {ratio:>7} | {target:>7} | {met:3} |"
        ));
    }

    /// A figure with nothing to compare it with.
    pub fn figure(&mut self, case: &str, ours: Figure) {
        self.cells([case, &ours.to_string(), "", "", "", "", ""]);
    }

    pub fn left_out(&mut self, case: &str, why: &str) {
        self.cells([case, "", why, "", "", "", ""]);
    }

    pub fn compare(
        &mut self,
        case: &str,
        ours: Figure,
        (name, theirs): (&str, Figure),
        target: impl Into<Option<Target>>,
    ) {
        let ratio = ours.number() / theirs.number();
        let (target, is_met) = match target.into() {
            Some(Target::AtLeast(bound)) => {
                (format!("≥ {}", (bound * 1e3).round() / 1e3), Some(ratio >= bound))
            }
            Some(Target::AtMost(bound)) => (format!("≤ {bound}"), Some(ratio <= bound)),
            None => (String::new(), None),
        };
        let ratio = rounded(ratio);
        match is_met {
            Some(true) => self.met += 1,
            Some(false) => {
                self.missed.push(format!("- {}: {case}: {ratio}, not {target}", self.title))
            }
            None => {}
        }
        let met = is_met.map_or("", |is_met| if is_met { "yes" } else { "NO" });
        self.cells([case, &ours.to_string(), name, &theirs.to_string(), &ratio, &target, met]);
    }

    pub fn summarise(&mut self) {
        let total = self.met + self.missed.len();
        self.line(&format!("\n{} of {total} targets are met.\n", self.met));
        for missed in std::mem::take(&mut self.missed) {
            self.line(&missed);
        }
    }
}
