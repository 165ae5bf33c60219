//! How values are distributed, in filters and in traffic.

use std::f64::consts::{SQRT_2, TAU};
use std::fmt;
use std::sync::Arc;

use fastrand::Rng;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(Arc<str>),
    Integer(i64),
    /// A number with two decimals.
    Hundredths(i64),
    Flag(bool),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Text(text) => text.fmt(f),
            Value::Integer(number) => number.fmt(f),
            Value::Hundredths(number) => write!(f, "{}.{:02}", number / 100, number % 100),
            Value::Flag(flag) => flag.fmt(f),
        }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Text(text.into())
    }
}

/// Values whose probability falls with their rank as `1 / rank ^ skew`.
#[derive(Clone)]
pub struct Zipf<T = Value> {
    pub values: Vec<T>,
    cumulative: Vec<f64>,
    /// What filters name least, messages hold most.
    traffic_is_reversed: bool,
}

impl<T> Zipf<T> {
    pub fn new(values: impl IntoIterator<Item = T>, skew: f64) -> Zipf<T> {
        let values: Vec<T> = values.into_iter().collect();
        let mut total = 0.0;
        let add = |rank: usize| {
            total += (rank as f64).powf(-skew);
            total
        };
        let sums: Vec<f64> = (1..=values.len()).map(add).collect();
        let cumulative = sums.iter().map(|sum| sum / total).collect();
        Zipf { values, cumulative, traffic_is_reversed: false }
    }

    /// The position of a value for a filter to name.
    pub fn pick(&self, rng: &mut Rng) -> usize {
        let roll = rng.f64();
        self.cumulative.partition_point(|&edge| edge <= roll)
    }

    pub fn pick_distinct(&self, rng: &mut Rng, count: usize) -> Vec<usize> {
        let mut picked = Vec::with_capacity(count);
        while picked.len() < count {
            let position = self.pick(rng);
            if !picked.contains(&position) {
                picked.push(position);
            }
        }
        picked
    }

    /// A value for a message.
    pub fn draw(&self, rng: &mut Rng) -> &T {
        &self.values[self.in_traffic(self.pick(rng))]
    }

    /// The share of messages that hold the value at `position`.
    pub fn chance(&self, position: usize) -> f64 {
        let rank = self.in_traffic(position);
        self.cumulative[rank] - rank.checked_sub(1).map_or(0.0, |before| self.cumulative[before])
    }

    fn in_traffic(&self, position: usize) -> usize {
        if self.traffic_is_reversed { self.values.len() - 1 - position } else { position }
    }
}

/// Positive numbers with a long tail.
#[derive(Clone)]
pub struct LogNormal {
    median: f64,
    traffic_median: f64,
    sigma: f64,
    is_whole: bool,
}

impl LogNormal {
    /// The bound, to `digits` significant digits, that `share` of the filters' values lie below.
    pub fn bound(&self, share: f64, digits: i32) -> f64 {
        let exact = self.median * (self.sigma * normal_quantile(share)).exp();
        let unit = 10f64.powi(exact.log10().floor() as i32 + 1 - digits);
        let step = if self.is_whole { 1.0 } else { 0.01 };
        ((exact / unit).round() * unit / step).round().max(1.0) * step
    }

    /// The share of messages whose value lies below `number`.
    pub fn share_below(&self, number: f64) -> f64 {
        normal_share_below((number / self.traffic_median).ln() / self.sigma)
    }

    pub fn value(&self, number: f64) -> Value {
        if self.is_whole {
            Value::Integer((number.round() as i64).max(1))
        } else {
            Value::Hundredths(((number * 100.0).round() as i64).max(1))
        }
    }
}

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
}

fn normal_share_below(z: f64) -> f64 {
    erfc(-z / SQRT_2) / 2.0
}

/// A first guess from Tukey's lambda distribution, which Newton's method then refines.
fn normal_quantile(share: f64) -> f64 {
    let share = share.clamp(1e-6, 1.0 - 1e-6);
    let guess = 4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14));
    let density = |z: f64| (-z * z / 2.0).exp() / TAU.sqrt();
    (0..3).fold(guess, |z, _| z - (normal_share_below(z) - share) / density(z))
}

#[derive(Clone)]
pub enum Distribution {
    Discrete(Zipf),
    Numeric(LogNormal),
}

impl Distribution {
    pub fn draw(&self, rng: &mut Rng) -> Value {
        match self {
            Distribution::Discrete(zipf) => zipf.draw(rng).clone(),
            Distribution::Numeric(log) => {
                log.value(log.traffic_median * (log.sigma * normal_quantile(rng.f64())).exp())
            }
        }
    }

    /// Makes messages follow another distribution than filters.
    pub fn shift_traffic(&mut self) {
        match self {
            Distribution::Discrete(zipf) => zipf.traffic_is_reversed = true,
            Distribution::Numeric(log) => log.traffic_median *= log.sigma.exp(),
        }
    }
}

impl From<Zipf> for Distribution {
    fn from(zipf: Zipf) -> Distribution {
        Distribution::Discrete(zipf)
    }
}

pub fn whole(median: f64, sigma: f64) -> Distribution {
    Distribution::Numeric(LogNormal { median, traffic_median: median, sigma, is_whole: true })
}

pub fn decimal(median: f64, sigma: f64) -> Distribution {
    Distribution::Numeric(LogNormal { median, traffic_median: median, sigma, is_whole: false })
}

pub fn words(text: &str) -> Zipf {
    Zipf::new(text.split(' ').map(|word| Value::Text(word.into())), 1.0)
}

/// Distinct numbers below `10 * count`, in an order unrelated to their size.
pub fn scattered(count: usize) -> Vec<usize> {
    let mut numbers: Vec<usize> = (0..10 * count).collect();
    Rng::with_seed(count as u64).shuffle(&mut numbers);
    numbers.truncate(count);
    numbers
}

/// Codes such as `WH0417`.
pub fn codes(prefix: &str, width: usize, count: usize, skew: f64) -> Zipf {
    Zipf::new(scattered(count).iter().map(|n| format!("{prefix}{n:0width$}").into()), skew)
}

pub fn integers(numbers: impl IntoIterator<Item = i64>, skew: f64) -> Zipf {
    Zipf::new(numbers.into_iter().map(Value::Integer), skew)
}

pub fn flag(usual: bool) -> Zipf {
    Zipf::new([usual, !usual].map(Value::Flag), 2.0)
}
