//! Words that several workloads use.

use std::sync::LazyLock;

use fastrand::Rng;

use super::values::{Zipf, words};

pub const COUNTRIES: &str = "US DE GB FR JP CN IT ES CA NL AU BR IN SE CH PL KR MX BE AT DK NO FI \
    IE PT CZ SG NZ ZA TR AE IL GR HU RO TH MY ID AR CL CO PH VN EG SA UA SK BG HR SI LT LV EE LU \
    IS MT CY PE MA KE";
pub const CURRENCIES: &str = "USD EUR GBP JPY CNY CAD AUD CHF SEK PLN INR BRL KRW MXN DKK NOK";
pub const CHANNELS: &str = "web mobile api store edi phone partner kiosk";
pub const STATUSES: &str =
    "new accepted paid packed shipped delivered held returned cancelled failed";
pub const SEGMENTS: &str = "retail smb enterprise public reseller internal";
pub const NOUNS: &str = "order invoice payment shipment account stock quote refund booking report";
const VERBS: &str = "created updated viewed approved closed rejected expired deleted";

static PROSE: LazyLock<Zipf> = LazyLock::new(|| {
    words(
        "steel cable blue compact bracket spare outdoor kit large filter pump sealed valve white \
         adapter heavy panel sensor mount pack flexible hose grün câble premium washer",
    )
});

pub fn event_types() -> Zipf {
    let with_verb = |verb| NOUNS.split(' ').map(move |noun| format!("{noun}.{verb}").into());
    Zipf::new(VERBS.split(' ').flat_map(with_verb), 1.0)
}

pub fn prose(rng: &mut Rng, count: usize) -> String {
    (0..count).map(|_| PROSE.draw(rng).to_string()).collect::<Vec<_>>().join(" ")
}

pub fn hex(rng: &mut Rng, digits: usize) -> String {
    (0..digits).map(|_| rng.digit(16)).collect()
}

pub fn timestamp(rng: &mut Rng) -> String {
    let [day, hour, minute, second] = [1..29, 0..24, 0..60, 0..60].map(|range| rng.u8(range));
    format!("2024-03-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
}
