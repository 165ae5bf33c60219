//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::{Parser, ValueEnum};

use crate::workload::Kind;
use crate::workload::shapes::SHAPES;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Section {
    /// Rules as people write them on ISO 20022, against the same in C++
    Payments,
    /// Other such rules on JSON, against simdjson's parse
    Events,
    /// From MQGET's buffer to the last put, through the C library
    WholeLoop,
    /// Selectors on 20 properties, against a-tree
    Props,
    /// Selectors of ranges only, against a-tree
    Ranges,
    /// Selectors on XML, against pugixml's parse and its XPath
    Xml,
    /// Selectors on JSON, against simdjson's parse and quamina
    Json,
    /// Topics, against mqtt-topic-engine
    Topics,
    /// props with its properties in an MQRFH2
    Rfh2,
    /// One selector alone on XML
    Single,
    /// Other people's XML, varied and irregular XML, a huge file, and other code pages
    Documents,
    /// Copybook records against props; FIX, SWIFT and delimited text against json
    Models,
    /// A named list of a million, against ten values written out
    Lists,
    /// A nested FOR ANY over a payment file (a size counts transactions)
    Nested,
    /// Selectors on properties, with a large body
    LargeBody,
    /// Batches on two threads
    Threads,
    /// The C ABI against the Rust API
    CAbi,
    /// Loading in bulk
    Load,
    /// Adding subscriptions one by one
    OneByOne,
    /// Time, memory and rate with a million subscriptions
    Million,
    /// Matching while another thread changes subscriptions
    Churn,
    /// Speed and memory over many changes
    Decay,
    /// Other shapes of filter, against props or xml
    Shapes,
    /// Shapes and parts in which each message is for one rule of many
    Cliffs,
    /// A value that leaves every selector undecided
    Dirty,
    /// Large and awkward messages, against a tenth of their size
    Scaling,
}

impl Section {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// Measures trommel beside its peers. Fails if their matches disagree.
#[derive(Parser)]
pub struct Options {
    /// What to run [default: everything]
    pub sections: Vec<Section>,
    /// Numbers of subscriptions, in place of each section's own
    #[arg(long, value_delimiter = ',', value_parser = positive())]
    sizes: Vec<usize>,
    /// Workloads for whole-loop, threads, c-abi, load, one-by-one, million, churn and decay
    #[arg(long, value_delimiter = ',')]
    workloads: Vec<Kind>,
    /// Only these shapes
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(SHAPES.map(|shape| shape.name)))]
    pub shapes: Vec<String>,
    /// Leave out the other matchers. The bare parsers stay
    #[arg(long)]
    pub no_peers: bool,
    /// Time trommel alone in the five workloads and the shapes, without checks: for a profiler
    #[arg(long)]
    pub alone: bool,
    /// The least time that each side of a comparison runs
    #[arg(long, default_value_t = 0.5, value_parser = seconds)]
    pub seconds: f64,
    /// Messages in a pass
    #[arg(long, default_value_t = 10_000, value_parser = positive())]
    pub messages: usize,
    /// Adds and removes in the decay section
    #[arg(long, default_value_t = 1_000_000, value_parser = positive())]
    pub changes: usize,
    /// Another seed gives other workloads of the same kinds
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// The C library, built with the same settings as this program
    #[arg(long, default_value = "target/release/libtrommel.so")]
    pub library: PathBuf,
    /// A folder of XML files, for the section documents
    #[arg(long, value_name = "DIR", default_value = "../shared/samples/bodies")]
    pub samples: PathBuf,
    /// Write performance-tables.md and performance.svg there
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,
    /// Measure one case for the parent, in a process whose memory is its own
    #[arg(long, hide = true)]
    pub child: bool,
}

impl Options {
    pub fn sizes_or(&self, default: &[usize]) -> Vec<usize> {
        if self.sizes.is_empty() { default.to_vec() } else { self.sizes.clone() }
    }

    pub fn has_default_workloads(&self) -> bool {
        self.workloads.is_empty()
    }

    /// Every pair of a workload and a size.
    pub fn cases_or(&self, kinds: &[Kind], sizes: &[usize]) -> Vec<(Kind, usize)> {
        let kinds = if self.workloads.is_empty() { kinds } else { &self.workloads };
        let at_each_size = |&kind| self.sizes_or(sizes).into_iter().map(move |size| (kind, size));
        kinds.iter().flat_map(at_each_size).collect()
    }
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_valid = |seconds: &f64| seconds.is_finite() && *seconds > 0.0;
    text.parse().ok().filter(is_valid).ok_or("not a positive number")
}
