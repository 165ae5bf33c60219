//! `xml`: ESQL selectors on orders of about 1.9 KB. Paths start below the `Order` element.

use std::sync::LazyLock;

use fastrand::Rng;
use trommel_message::Message;

use super::filter::{Fields, Mix, Record, Term, Test, field, pick};
use super::spelling::{Spelling, join};
use super::values::{Zipf, codes, whole, words};
use super::vocabulary::{
    CHANNELS, COUNTRIES, CURRENCIES, SEGMENTS, STATUSES, hex, prose, timestamp,
};
use super::{NAMESPACE, Workload};

static SKUS: LazyLock<Zipf> = LazyLock::new(|| codes("SKU-", 6, 20_000, 0.8));
const MEAN_LINES: f64 = 5.5;

/// How an order holds the fields that filters name.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Elements,
    Attributes,
    Namespaced,
}

impl Style {
    pub fn spelling(self) -> Spelling {
        let plain = Spelling::esql("Body.Order.");
        match self {
            Style::Elements => plain,
            Style::Attributes => Spelling { suffix: ".(XMLNSC.Attribute)value", ..plain },
            Style::Namespaced => Spelling { root: "Body.o:Order.", prefix: "o:", ..plain },
        }
    }
}

pub fn fields() -> Fields {
    Fields::new([
        field("Customer.Country", words(COUNTRIES)),
        field("Total", whole(600.0, 1.1)),
        field("Customer.Id", codes("C", 6, 20_000, 0.8)),
        field("Status", words(STATUSES)),
        field("Shipping.Warehouse", codes("WH", 4, 300, 1.0)),
        field("Seller.Id", codes("V", 5, 2_000, 0.9)),
        field("Channel", words(CHANNELS)),
        field("Customer.Segment", words(SEGMENTS)),
        field("Payment.Currency", words(CURRENCIES)),
        field("Shipping.Carrier", words("road parcel air post rail courier sea pickup")),
        field("Shipping.Grams", whole(4_000.0, 1.0)),
        field("Payment.Method", words("card invoice wallet transfer debit voucher")),
    ])
}

pub fn workload(style: Style) -> Workload {
    let (named, traffic) = (fields(), fields());
    Workload::new(
        style.spelling(),
        move |rng| filter(&named, rng),
        move |rng| message(&traffic.draw(rng), style, rng),
    )
}

fn filter(fields: &Fields, rng: &mut Rng) -> Vec<Term> {
    let mut terms = Vec::new();
    if rng.f64() < 0.135 {
        let sku = SKUS.pick(rng);
        terms.push(Term {
            path: "Lines.Line.Sku",
            test: Test::Any(SKUS.values[sku].clone()),
            chance: 1.0 - (1.0 - SKUS.chance(sku)).powf(MEAN_LINES),
        });
    }
    let count = pick(rng, &[2, 3, 3, 4, 4, 5]) - terms.len();
    for field in fields.distinct(rng, count) {
        terms.push(field.predicate(rng, Mix { lists: 0.2, negations: 0.0 }));
    }
    rng.shuffle(&mut terms);
    terms
}

pub fn message(record: &Record, style: Style, rng: &mut Rng) -> Message<'static> {
    let leaf = |name: &str, value: String| match style {
        Style::Attributes => format!(r#"<{name} value="{value}"/>"#),
        _ => format!("<{name}>{value}</{name}>"),
    };
    let leaves = |paths: &str| {
        join(paths.split(' '), "", |path| {
            let (_, value) = record.iter().find(|(name, _)| *name == path).expect("a known field");
            leaf(path.rsplit('.').next().unwrap_or(path), value.to_string())
        })
    };
    let lines = join(1..=rng.u8(3..=8), "", |number| {
        [
            format!(r#"<Line number="{number}" taxCode="T{}">"#, rng.u8(..4)),
            leaf("Sku", SKUS.draw(rng).to_string()),
            format!("<Description>{}</Description>", prose(rng, 6)),
            format!(r#"<Quantity unit="EA">{}</Quantity>"#, rng.u8(1..=20)),
            format!("<UnitPrice>{}</UnitPrice>", rng.u16(1..=400)),
            format!("<Discount>{}</Discount></Line>", pick(rng, &[0, 0, 5, 10])),
        ]
        .concat()
    });
    let mut order = [
        format!(r#"<Order id="{}" version="2" created="{}">"#, hex(rng, 16), timestamp(rng)),
        leaves("Status Channel"),
        format!(r#"<Customer verified="true">{}"#, leaves("Customer.Id")),
        format!(
            "<Name>{} &amp; Co</Name><Email>{}@example.com</Email>",
            prose(rng, 2),
            hex(rng, 8)
        ),
        leaves("Customer.Segment Customer.Country"),
        format!("</Customer><Seller>{}<Name>{} Ltd</Name>", leaves("Seller.Id"), prose(rng, 2)),
        format!(r#"</Seller><Lines>{lines}</Lines><Shipping insured="false">"#),
        leaves("Shipping.Carrier Shipping.Warehouse"),
        format!(r#"<Address type="delivery"><Street>{} {} Road"#, rng.u8(1..=200), prose(rng, 2)),
        format!("</Street><PostCode>{}</PostCode></Address>", rng.u32(10_000..100_000)),
        format!(r#"{}</Shipping><Payment reference="{}">"#, leaves("Shipping.Grams"), hex(rng, 12)),
        leaves("Payment.Method Payment.Currency"),
        format!("</Payment><Note>{}</Note>{}</Order>", prose(rng, 8), leaves("Total")),
    ]
    .concat();
    if style == Style::Namespaced {
        // Not the selectors' prefix, since only the URI counts.
        let declared = format!(r#"<ord:Order xmlns:ord="{}""#, NAMESPACE.1);
        order = order
            .replace('<', "<ord:")
            .replace("<ord:/", "</ord:")
            .replace("<ord:Order", &declared);
    }
    let mut message = Message::new();
    message.set_buffer(format!(r#"<?xml version="1.0" encoding="UTF-8"?>{order}"#).into_bytes());
    message
}
