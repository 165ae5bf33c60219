//! Seeded workloads. A subscription or message depends only on the seed and its number, so a
//! small set is a prefix of a large one, and none needs to be stored.

pub mod cliffs;
pub mod events;
pub mod filter;
pub mod irregular;
pub mod modelled;
mod orders;
pub mod payments;
pub mod properties;
pub mod segments;
pub mod shapes;
pub mod spelling;
mod topics;
pub mod values;
pub mod varied;
mod vocabulary;

use fastrand::Rng;
use trommel_engine::{Message, Subscription};

use filter::Filter;
use spelling::Spelling;

/// The namespace of the `namespaces` shape: its prefix in selectors, and its URI.
pub const NAMESPACE: (&str, &str) = ("o", "urn:example:orders:2");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Kind {
    Props,
    Ranges,
    Xml,
    Json,
    Topics,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Props, Kind::Ranges, Kind::Xml, Kind::Json, Kind::Topics];

    pub fn name(self) -> &'static str {
        ["props", "ranges", "xml", "json", "topics"][self as usize]
    }

    pub fn workload(self, seed: u64) -> Workload {
        let workload = match self {
            Kind::Props => properties::props(properties::props_fields()),
            Kind::Ranges => properties::ranges(),
            Kind::Xml => orders::workload(orders::Style::Elements),
            Kind::Json => events::workload(),
            Kind::Topics => topics::workload(),
        };
        workload.seeded(seed)
    }
}

type Draw<T> = Box<dyn Fn(&mut Rng) -> T + Send + Sync>;

pub struct Workload {
    pub spelling: Spelling,
    seed: u64,
    /// A filter that a larger share of messages would pass is drawn again.
    ceiling: f64,
    filter: Draw<Filter>,
    message: Draw<Message<'static>>,
}

impl Workload {
    fn new<F: Into<Filter>>(
        spelling: Spelling,
        filter: impl Fn(&mut Rng) -> F + Send + Sync + 'static,
        message: impl Fn(&mut Rng) -> Message<'static> + Send + Sync + 'static,
    ) -> Workload {
        let filter = Box::new(move |rng: &mut Rng| filter(rng).into());
        Workload { spelling, seed: 0, ceiling: 0.005, filter, message: Box::new(message) }
    }

    pub fn seeded(self, seed: u64) -> Workload {
        Workload { seed, ..self }
    }

    fn rng(&self, stream: u64, number: usize) -> Rng {
        let mix = |state: u64, part: u64| Rng::with_seed(state ^ part).u64(..);
        Rng::with_seed([self.seed, stream, number as u64].into_iter().fold(0, mix))
    }

    /// Moves the ceiling to where the mean filter passes `rate` of the messages.
    fn calibrate(&mut self, rate: f64) {
        let mut rng = self.rng(2, 0);
        let mut chances: Vec<f64> = (0..20_000).map(|_| (self.filter)(&mut rng).chance).collect();
        chances.sort_by(f64::total_cmp);
        let mut excess = 0.0;
        let is_past_rate = |chance: &f64| {
            excess += chance - rate;
            excess > 0.0
        };
        self.ceiling = chances.into_iter().find(is_past_rate).unwrap_or(1.0);
    }

    pub fn filter(&self, number: usize) -> Filter {
        let mut rng = self.rng(0, number);
        loop {
            let filter = (self.filter)(&mut rng);
            if filter.chance <= self.ceiling {
                return filter;
            }
        }
    }

    /// Its user data is its number.
    pub fn subscription(&self, number: usize) -> Subscription {
        let Filter { topic, terms, .. } = self.filter(number);
        let mut subscription = Subscription::new(format!("s{number}")).user_data(number as u64);
        if let Some(topic) = topic {
            subscription = subscription.topic(topic);
        }
        if terms.is_empty() {
            return subscription;
        }
        subscription.selector(self.spelling.selector(&terms)).dialect(self.spelling.dialect)
    }

    pub fn subscriptions(&self, count: usize) -> impl Iterator<Item = Subscription> {
        (0..count).map(|number| self.subscription(number))
    }

    pub fn messages(&self, count: usize) -> Vec<Message<'static>> {
        (0..count).map(|number| (self.message)(&mut self.rng(1, number))).collect()
    }
}
