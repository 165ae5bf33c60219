//! Filters, before any matcher's spelling of them.

use fastrand::Rng;

use super::values::{Distribution, LogNormal, Value, Zipf};

pub enum Test {
    /// With one of `=`, `<>`, `<`, `<=`, `>` and `>=`.
    Compare(&'static str, Value),
    Between(Value, Value),
    In(Vec<Value>),
    NotIn(Vec<Value>),
    NotEqual(Value),
    Prefix(Value),
    /// Some occurrence of the field's parent has this value.
    Any(Value),
    Or(Box<[Term; 2]>),
    /// Selector text for trommel alone.
    Verbatim(String),
}

/// One operand of a filter's top-level AND.
pub struct Term {
    pub path: &'static str,
    pub test: Test,
    /// The share of messages that pass.
    pub chance: f64,
}

impl Term {
    pub fn verbatim(text: String, chance: f64) -> Term {
        Term { path: "", test: Test::Verbatim(text), chance }
    }

    pub fn or(self, other: Term) -> Term {
        let chance = 1.0 - (1.0 - self.chance) * (1.0 - other.chance);
        Term { path: "", test: Test::Or(Box::new([self, other])), chance }
    }
}

/// What one subscription asks for.
pub struct Filter {
    pub topic: Option<String>,
    pub terms: Vec<Term>,
    /// The share of messages that pass.
    pub chance: f64,
}

impl From<Vec<Term>> for Filter {
    fn from(terms: Vec<Term>) -> Filter {
        Filter { topic: None, chance: terms.iter().map(|term| term.chance).product(), terms }
    }
}

#[derive(Clone)]
pub struct Field {
    pub path: &'static str,
    pub distribution: Distribution,
}

pub fn field(path: &'static str, distribution: impl Into<Distribution>) -> Field {
    Field { path, distribution: distribution.into() }
}

/// How often a test of a text field is an IN list, and how often a negation.
#[derive(Clone, Copy)]
pub struct Mix {
    pub lists: f64,
    pub negations: f64,
}

impl Mix {
    pub const EQUALITY: Mix = Mix { lists: 0.0, negations: 0.0 };
}

impl Field {
    /// A test that suits the field's type.
    pub fn predicate(&self, rng: &mut Rng, mix: Mix) -> Term {
        let zipf = match &self.distribution {
            Distribution::Discrete(zipf) => zipf,
            Distribution::Numeric(_) => {
                let width = uniform(rng, 0.05, 0.6);
                return self.range(rng, width, 0.65, 2);
            }
        };
        let roll = if matches!(zipf.values[0], Value::Text(_)) { rng.f64() } else { 1.0 };
        let one = |rng: &mut Rng| {
            let position = zipf.pick(rng);
            (zipf.values[position].clone(), zipf.chance(position))
        };
        let several = |rng: &mut Rng| {
            let count = rng.usize(2..=(zipf.values.len() / 2).min(5));
            let picked = zipf.pick_distinct(rng, count);
            let chance: f64 = picked.iter().map(|&at| zipf.chance(at)).sum();
            (picked.iter().map(|&at| zipf.values[at].clone()).collect(), chance)
        };
        let (test, chance) = if roll < mix.lists {
            let (values, chance) = several(rng);
            (Test::In(values), chance)
        } else if roll >= mix.lists + mix.negations {
            let (value, chance) = one(rng);
            (Test::Compare("=", value), chance)
        } else if rng.u8(..4) == 0 {
            let (values, chance) = several(rng);
            (Test::NotIn(values), 1.0 - chance)
        } else {
            let (value, chance) = one(rng);
            let test =
                if rng.u8(..3) == 0 { Test::NotEqual(value) } else { Test::Compare("<>", value) };
            (test, 1.0 - chance)
        };
        Term { path: self.path, test, chance }
    }

    /// A range of a numeric field that holds about `width` of the values.
    pub fn range(&self, rng: &mut Rng, width: f64, one_sided: f64, digits: i32) -> Term {
        let numbers = self.numbers();
        let (test, chance) = if rng.f64() < one_sided {
            let operator = pick(rng, &["<", "<=", ">", ">="]);
            let is_upper = operator.starts_with('<');
            let bound = numbers.bound(if is_upper { width } else { 1.0 - width }, digits);
            let below = numbers.share_below(bound);
            let chance = if is_upper { below } else { 1.0 - below };
            (Test::Compare(operator, numbers.value(bound)), chance)
        } else {
            let start = uniform(rng, 0.0, 1.0 - width);
            let low = numbers.bound(start, digits);
            let high = numbers.bound(start + width, digits).max(low + 1.0);
            let chance = numbers.share_below(high) - numbers.share_below(low);
            (Test::Between(numbers.value(low), numbers.value(high)), chance)
        };
        Term { path: self.path, test, chance }
    }

    fn numbers(&self) -> &LogNormal {
        match &self.distribution {
            Distribution::Numeric(numbers) => numbers,
            Distribution::Discrete(_) => panic!("{} is not numeric", self.path),
        }
    }

    pub fn discrete(&self) -> &Zipf {
        match &self.distribution {
            Distribution::Discrete(zipf) => zipf,
            Distribution::Numeric(_) => panic!("{} is not discrete", self.path),
        }
    }
}

/// The fields of a message. Filters name the earlier ones more often.
#[derive(Clone)]
pub struct Fields(pub Zipf<Field>);

impl Fields {
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Fields {
        Fields(Zipf::new(fields, 0.6))
    }

    pub fn named(&self, path: &str) -> &Field {
        self.0.values.iter().find(|field| field.path == path).expect("a field of this workload")
    }

    pub fn distinct(&self, rng: &mut Rng, count: usize) -> Vec<&Field> {
        self.0.pick_distinct(rng, count).into_iter().map(|at| &self.0.values[at]).collect()
    }

    /// A value of each field, for one message.
    pub fn draw(&self, rng: &mut Rng) -> Record {
        self.0.values.iter().map(|field| (field.path, field.distribution.draw(rng))).collect()
    }
}

pub type Record = Vec<(&'static str, Value)>;

/// Replaces the value of one field by a text made from it.
pub fn rewrite(record: &mut Record, path: &str, text: impl FnOnce(&Value) -> String) {
    let (_, value) = record.iter_mut().find(|(name, _)| *name == path).expect("a known field");
    *value = text(value).into();
}

pub fn uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + rng.f64() * (high - low)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
