//! `props` and `ranges`: SQL92 selectors on message properties.

use anyhow::Result;
use fastrand::Rng;
use trommel_message::{Message, Mqmd, Property, Rfh2};

use super::Workload;
use super::filter::{Field, Fields, Mix, Record, Term, field, pick, uniform};
use super::spelling::Spelling;
use super::values::{Value, codes, decimal, flag, integers, scattered, whole, words};
use super::vocabulary::{CHANNELS, COUNTRIES, CURRENCIES, SEGMENTS, STATUSES, event_types};

pub fn props_fields() -> Fields {
    Fields::new([
        field("eventType", event_types()),
        field("country", words(COUNTRIES)),
        field("account", codes("AC", 6, 20_000, 0.8)),
        field("price", decimal(80.0, 1.2)),
        field("product", codes("P-", 5, 5_000, 0.9)),
        field("qty", whole(40.0, 1.1)),
        field("status", words(STATUSES)),
        field("storeId", integers(scattered(2_000).into_iter().map(|id| id as i64), 0.9)),
        field("region", words("EU NA APAC LATAM MEA ANZ")),
        field("channel", words(CHANNELS)),
        field("currency", words(CURRENCIES)),
        field("vip", flag(false)),
        field("riskScore", whole(300.0, 0.5)),
        field("sourceApp", codes("app-", 4, 150, 1.0)),
        field("segment", words(SEGMENTS)),
        field("weightKg", decimal(12.0, 1.0)),
        field("warehouse", codes("WH", 4, 300, 1.0)),
        field("ageDays", whole(200.0, 1.0)),
        field("schemaVersion", integers([4, 3, 5, 2, 1], 1.5)),
        field("billable", flag(true)),
    ])
}

pub fn props_filter(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    let count = pick(rng, &[2, 2, 3, 3, 3, 4, 4, 5, 6]);
    let mix = Mix { lists: 0.25, negations: 0.1 };
    let named = fields.distinct(rng, count);
    let mut terms: Vec<Term> = named.iter().map(|field| field.predicate(rng, mix)).collect();
    if count > 2 && rng.f64() < 0.3 {
        let either = terms.drain(count - 2..).reduce(Term::or);
        terms.extend(either);
    }
    rng.shuffle(&mut terms);
    terms
}

/// A workload whose messages hold each of `fields` as a property.
pub fn on_properties(fields: Fields, filter: fn(&Fields, &mut Rng) -> Vec<Term>) -> Workload {
    let traffic = fields.clone();
    Workload::new(
        Spelling::PROPERTIES,
        move |rng| filter(&fields, rng),
        move |rng| message(&traffic.draw(rng)),
    )
}

pub fn props(fields: Fields) -> Workload {
    on_properties(fields, props_filter)
}

/// Ranges that are selective together, while none is very selective alone.
pub fn joint_ranges(named: &[&Field], rng: &mut Rng) -> Vec<Term> {
    let chance = 10f64.powf(uniform(rng, -4.0, -2.8));
    let shares: Vec<f64> = named.iter().map(|_| uniform(rng, 1.0, 3.0)).collect();
    let total: f64 = shares.iter().sum();
    let range =
        |(field, share): (&&Field, f64)| field.range(rng, chance.powf(share / total), 0.25, 4);
    named.iter().zip(shares).map(range).collect()
}

pub fn ranges() -> Workload {
    let fields = Fields::new([
        field("price", decimal(120.0, 1.0)),
        field("volume", whole(5_000.0, 1.4)),
        field("spread", decimal(25.0, 0.8)),
        field("marketCap", whole(40_000.0, 1.5)),
        field("volatility", decimal(30.0, 0.4)),
        field("tenorDays", whole(900.0, 0.9)),
        field("yieldBp", decimal(350.0, 0.5)),
        field("openInterest", whole(20_000.0, 1.2)),
        field("earningsRatio", decimal(18.0, 0.5)),
        field("trades", whole(2_500.0, 1.0)),
    ]);
    on_properties(fields, |fields, rng| {
        let count = pick(rng, &[2, 3, 3, 4, 4, 5]);
        joint_ranges(&fields.distinct(rng, count), rng)
    })
}

pub fn message(record: &Record) -> Message<'static> {
    let mut message = Message::new();
    for (name, value) in record {
        let property = match *value {
            Value::Text(ref text) => Property::Text(text.as_bytes()),
            Value::Integer(number) => Property::Integer(number),
            Value::Hundredths(number) => Property::Float(number as f64 / 100.0),
            Value::Flag(flag) => Property::Boolean(flag),
        };
        message.set_property(name, property).expect("a valid property name");
    }
    message
}

/// The properties of `message` as MQGET returns them: in an MQRFH2 before `body`.
pub fn in_mqrfh2(message: &Message<'_>, body: &[u8]) -> Result<Message<'static>> {
    let (mut header, mut md) = (Rfh2::new(), Mqmd::new());
    for (name, value) in message.properties() {
        header.add(name, value)?;
    }
    let buffer = header.prepend(&mut md, body);
    Ok(Message::from_mq(md, buffer))
}
