//! `topics`: no selectors. A tenth of the subscriptions have `+`, and a tenth end in `#`.

use std::sync::LazyLock;

use fastrand::Rng;
use trommel_message::Message;

use super::Workload;
use super::filter::{Filter, pick};
use super::spelling::Spelling;
use super::values::{Zipf, codes, words};
use super::vocabulary::COUNTRIES;

static LEVELS: LazyLock<[Zipf; 6]> = LazyLock::new(|| {
    [
        words("telemetry orders stock alerts payments logistics audit pricing"),
        Zipf::new(COUNTRIES.split(' ').take(20).map(|code| code.to_lowercase().into()), 1.0),
        codes("site-", 4, 120, 1.0),
        codes("line-", 3, 40, 0.8),
        codes("unit-", 4, 200, 0.8),
        words("state temperature count power pressure fault speed level config heartbeat"),
    ]
});

fn levels(rng: &mut Rng) -> Vec<String> {
    LEVELS[..rng.usize(4..=6)].iter().map(|level| level.draw(rng).to_string()).collect()
}

fn filter(rng: &mut Rng) -> Filter {
    let mut levels = levels(rng);
    match rng.u8(..10) {
        0 => {
            levels.truncate(rng.usize(3..levels.len()));
            levels.push("#".to_owned());
        }
        1 => {
            let count = pick(rng, &[1, 1, 2]);
            for at in rng.choose_multiple(0..levels.len(), count) {
                levels[at] = "+".to_owned();
            }
        }
        _ => {}
    }
    // No pattern is drawn again for being too wide.
    Filter { topic: Some(levels.join("/")), terms: Vec::new(), chance: 0.0 }
}

pub fn workload() -> Workload {
    Workload::new(Spelling::PROPERTIES, filter, |rng| {
        let mut message = Message::new();
        message.set_topic(&levels(rng).join("/"));
        message
    })
}
