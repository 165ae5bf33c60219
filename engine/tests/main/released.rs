//! `data/format-2.redb`, which release 0.2.0 wrote from the values below, opens whole.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use trommel_engine::{Clock, Config, Dialect, Engine, Message, Subscription};

use crate::support::write;

const AS_IT_WAS: &str =
    "allow = ['input-root']\ndurable.in_memory = true\ncontent_filtering.enabled = true";
const WRITTEN_AT: u64 = 1_798_675_200;

fn start(path: &Path, seconds_later: u64) -> Engine {
    let mut config = Config::from_toml("[content_filtering]\nenabled = true").unwrap();
    let now = UNIX_EPOCH + Duration::from_secs(WRITTEN_AT + seconds_later);
    config.set_state_file(Some(path)).set_clock(Clock::fixed(now));
    Engine::new(config).unwrap()
}

fn subscriptions() -> [Subscription; 4] {
    let durable = |name| Subscription::new(name).durable(true).topic("prices/#");
    [
        durable("stamped")
            .accounting_token(&[7; 32])
            .appl_identity_data("desk")
            .pubsub_properties(false)
            .new_publications_only(true)
            .sub_level(0),
        durable("asks").on_request(true).selector("Body.Price > 1").destination("DESK.ASK"),
        // Today this would be refused, and the next would be SQL92.
        durable("dead").selector("InputRoot.XMLNSC.Price > 1"),
        durable("curly").selector("NOT n = 7 AND region = ‘EU’"),
    ]
}

fn retained() -> [Message<'static>; 3] {
    [
        ("prices/eur", "<Price>1.5</Price>", -1),
        ("prices/usd", "<Price>2</Price>", 600),
        ("rates/ü", "", -1),
    ]
    .map(|(topic, body, expiry)| {
        let mut message = Message::new();
        message.set_topic(topic).set_retain(true).set_buffer(body.as_bytes());
        message.set_property("n", "7").unwrap().set_property("region", "EU").unwrap();
        message.md_mut().set_persistence(1);
        message.md_mut().set_expiry(expiry);
        message.md_mut().set_correl_id([0xFF; 24]).unwrap();
        message
    })
}

#[test]
fn a_file_of_format_2_keeps_opening() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "state.redb", include_bytes!("../data/format-2.redb"));
    // The second round reads what the first has added to.
    for round in 0..2 {
        let engine = start(&path, 20);
        let found = engine.topics().subscriptions();
        assert_eq!((found.len(), engine.topics().retained_count()), (4 + round, 3));

        let fresh = Engine::new(Config::from_toml(AS_IT_WAS).unwrap()).unwrap();
        for (wanted, found) in subscriptions().into_iter().zip(&found) {
            let wanted =
                if wanted.name() == "curly" { wanted.dialect(Dialect::Esql) } else { wanted };
            let made = fresh.topics().subscription(fresh.subscribe(wanted).unwrap()).unwrap();
            assert_eq!((found.id(), found.definition()), (made.id(), made.definition()));
        }
        assert_eq!(engine.request(found[1].id()).unwrap().puts().count(), 2);

        let new = Subscription::new(format!("new {round}")).durable(true);
        let replay = engine.replay(engine.subscribe(new).unwrap()).unwrap();
        assert_eq!(replay.copies().len(), 3);
        for ((copy, _), mut wanted) in replay.copies().zip(retained()) {
            if wanted.md().expiry() > 0 {
                wanted.md_mut().set_expiry(400);
            }
            assert_eq!(
                (copy.topic(), copy.md(), copy.buffer()),
                (wanted.topic(), wanted.md(), wanted.buffer())
            );
            assert!(wanted.properties().all(|it| copy.properties().any(|kept| kept == it)));
        }
    }
}
