//! Filters of shapes that the five workloads lack. In each, the test that gives the shape its name
//! is the selective one, so that an index cannot get by on the others.

use fastrand::Rng;

use super::filter::{Fields, Filter, Mix, Term, Test, field, pick, rewrite, uniform};
use super::orders::{self, Style};
use super::properties::{self, joint_ranges, on_properties, props_fields, props_filter};
use super::spelling::Spelling;
use super::values::{Value, Zipf, codes, decimal, words};
use super::vocabulary::hex;
use super::{Kind, Workload};

pub struct Shape {
    pub name: &'static str,
    /// The workload whose match rate it has, and whose speed it is held to.
    pub baseline: Kind,
    build: fn() -> Workload,
}

impl Shape {
    pub fn workload(&self, seed: u64) -> Workload {
        let mut workload = Workload { seed, ..(self.build)() };
        workload.calibrate(if self.baseline == Kind::Xml { 0.000_39 } else { 0.000_56 });
        workload
    }
}

const fn props(name: &'static str, build: fn() -> Workload) -> Shape {
    Shape { name, baseline: Kind::Props, build }
}

const fn xml(name: &'static str, build: fn() -> Workload) -> Shape {
    Shape { name, baseline: Kind::Xml, build }
}

pub const SHAPES: [Shape; 16] = [
    props("common-first", || on_properties(props_fields(), common_first)),
    props("shared-value", || on_properties(with_tenant(), shared_value)),
    props("shared-value-ranges", || on_properties(with_tenant(), shared_value_and_ranges)),
    props("other-traffic", other_traffic),
    props("long-in", || on_properties(props_fields(), long_list)),
    props("like-prefix", || like("", "/%")),
    props("like-suffix", || like("%/", "")),
    props("like-substring", || like("%/", "/%")),
    props("absent-fields", absent_fields),
    props("many-topics", many_topics),
    xml("upper", || function(|id| format!("UPPER({SELLER}) = '{id}'"), str::to_lowercase)),
    xml("substring", || {
        let test = |id: &str| format!("SUBSTRING({SELLER} FROM 4 FOR 6) = '{id}'");
        function(test, |id| format!("EU-{id}-01"))
    }),
    xml("cast", || {
        let test = |id: &str| format!("CAST({SELLER} AS INTEGER) = 1{}", &id[1..]);
        function(test, |id| format!("001{}", &id[1..]))
    }),
    xml("attributes", || orders::workload(Style::Attributes)),
    xml("namespaces", || orders::workload(Style::Namespaced)),
    xml("decimals", decimals),
];

const SELLER: &str = "Body.Order.Seller.Id";
const NUMERIC: [&str; 5] = ["price", "qty", "riskScore", "weightKg", "ageDays"];

fn test_one_of(fields: &Fields, paths: &[&str], rng: &mut Rng) -> Term {
    fields.named(pick(rng, paths)).predicate(rng, Mix::EQUALITY)
}

fn common_first(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    vec![
        test_one_of(fields, &["schemaVersion", "billable", "vip", "region"], rng),
        test_one_of(fields, &["account", "product", "storeId"], rng),
    ]
}

/// Nine messages in ten come from the first tenant.
fn with_tenant() -> Fields {
    let mut fields = props_fields();
    let tenants = Zipf::new(words("acme globex initech").values, 4.0);
    fields.0.values.iter_mut().filter(|old| old.path == "segment").for_each(|old| {
        *old = field("tenant", tenants.clone());
    });
    fields
}

fn of_first_tenant(fields: &Fields, rest: Vec<Term>) -> Vec<Term> {
    let tenants = fields.named("tenant").discrete();
    let test = Test::Compare("=", tenants.values[0].clone());
    let shared = Term { path: "tenant", test, chance: tenants.chance(0) };
    [shared].into_iter().chain(rest).collect()
}

fn shared_value(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    let keys = ["account", "product", "storeId", "warehouse"];
    of_first_tenant(
        fields,
        vec![test_one_of(fields, &NUMERIC, rng), test_one_of(fields, &keys, rng)],
    )
}

fn shared_value_and_ranges(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    let count = rng.usize(2..=4);
    let named = rng.choose_multiple(NUMERIC.map(|path| fields.named(path)), count);
    of_first_tenant(fields, joint_ranges(&named, rng))
}

fn other_traffic() -> Workload {
    let mut fields = props_fields();
    fields.0.values.iter_mut().for_each(|field| field.distribution.shift_traffic());
    properties::props(fields)
}

fn long_list(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    let accounts = fields.named("account").discrete();
    let picked: Vec<usize> =
        (0..rng.u8(20..=100)).map(|_| rng.usize(..accounts.values.len())).collect();
    let list = Term {
        path: "account",
        test: Test::In(picked.iter().map(|&at| accounts.values[at].clone()).collect()),
        chance: picked.iter().map(|&at| accounts.chance(at)).sum(),
    };
    vec![list, test_one_of(fields, &NUMERIC, rng)]
}

/// A test of the field `key`, spelled by `test`, and a wide range on one of `numeric`.
fn keyed(
    fields: &Fields,
    key: &str,
    numeric: &[&str],
    test: impl Fn(&Value) -> String,
    rng: &mut Rng,
) -> Vec<Term> {
    let keys = fields.named(key).discrete();
    let at = keys.pick(rng);
    vec![Term::verbatim(test(&keys.values[at]), keys.chance(at)), test_one_of(fields, numeric, rng)]
}

/// Messages have random text where the pattern has `%`.
fn like(before: &'static str, after: &'static str) -> Workload {
    let (fields, traffic) = (props_fields(), props_fields());
    let pattern = move |product: &Value| format!("{before}{product}{after}");
    let test = move |product: &Value| format!("product LIKE '{}'", pattern(product));
    Workload::new(
        Spelling::PROPERTIES,
        move |rng| keyed(&fields, "product", &NUMERIC, test, rng),
        move |rng| {
            let (mut record, digits) = (traffic.draw(rng), rng.usize(6..16));
            rewrite(&mut record, "product", |id| pattern(id).replace('%', &hex(rng, digits)));
            properties::message(&record)
        },
    )
}

/// Messages hold the seller's id as `disguise` makes it, and `test` sees through that.
fn function(test: fn(&str) -> String, disguise: fn(&str) -> String) -> Workload {
    let (fields, traffic) = (orders::fields(), orders::fields());
    let test = move |id: &Value| test(&id.to_string());
    Workload::new(
        Style::Elements.spelling(),
        move |rng| keyed(&fields, "Seller.Id", &["Total", "Shipping.Grams"], test, rng),
        move |rng| {
            let mut record = traffic.draw(rng);
            rewrite(&mut record, "Seller.Id", |id| disguise(&id.to_string()));
            orders::message(&record, Style::Elements, rng)
        },
    )
}

fn decimals() -> Workload {
    let mut fields = orders::fields();
    for total in fields.0.values.iter_mut().filter(|field| field.path == "Total") {
        total.distribution = decimal(600.0, 1.1);
    }
    let traffic = fields.clone();
    let filter = move |rng: &mut Rng| {
        let width = 10f64.powf(uniform(rng, -3.3, -1.5));
        let amount = fields.named("Total").range(rng, width, 0.1, 7);
        vec![test_one_of(&fields, &["Payment.Currency"], rng), amount]
    };
    Workload::new(Style::Elements.spelling(), filter, move |rng| {
        orders::message(&traffic.draw(rng), Style::Elements, rng)
    })
}

/// Each property is missing from some messages, and a fifth of the filters ask for that.
fn absent_fields() -> Workload {
    const ABSENT: f64 = 0.3;
    let (fields, traffic) = (props_fields(), props_fields());
    let filter = move |rng: &mut Rng| {
        let mut terms = props_filter(&fields, rng);
        terms.iter_mut().for_each(|term| term.chance *= 1.0 - ABSENT);
        let path = fields.0.draw(rng).path;
        if rng.u8(..5) == 0 && terms.iter().all(|term| term.path != path) {
            terms.push(Term::verbatim(format!("{path} IS NULL"), ABSENT));
        }
        terms
    };
    Workload::new(Spelling::PROPERTIES, filter, move |rng| {
        let mut record = traffic.draw(rng);
        record.retain(|_| rng.f64() >= ABSENT);
        properties::message(&record)
    })
}

fn many_topics() -> Workload {
    let topics = codes("orders/eu/site-", 5, 2_000, 1.0);
    let (fields, traffic, published) = (props_fields(), props_fields(), topics.clone());
    let filter = move |rng: &mut Rng| {
        let (at, selector) = (topics.pick(rng), Filter::from(props_filter(&fields, rng)));
        let chance = selector.chance * topics.chance(at);
        Filter { topic: Some(topics.values[at].to_string()), chance, ..selector }
    };
    Workload::new(Spelling::PROPERTIES, filter, move |rng| {
        let mut message = properties::message(&traffic.draw(rng));
        message.set_topic(&published.draw(rng).to_string());
        message
    })
}
