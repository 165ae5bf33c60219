use std::fmt::Debug;
use std::sync::{Mutex, Once};

use proptest::test_runner::{Config, RngSeed};
use trommel_topics::{Error, Message, Options, Publication, Scratch, Subscription, Topics};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

pub fn topics_with(adjust: impl FnOnce(&mut Options)) -> Topics {
    let mut options = Options::default();
    adjust(&mut options);
    Topics::with_options(options).unwrap()
}

pub fn filtering() -> Topics {
    topics_with(|options| options.content_filtering = true)
}

pub fn to(name: &str, topic: &str) -> Subscription {
    Subscription::new(name).topic(topic)
}

pub fn on(topic: &str) -> Message<'static> {
    let mut message = Message::new();
    message.set_topic(topic);
    message
}

pub fn with_body(topic: &str, body: &'static str) -> Message<'static> {
    let mut message = on(topic);
    message.set_buffer(body.as_bytes());
    message
}

pub fn retained(topic: &str, body: &'static str) -> Message<'static> {
    let mut message = with_body(topic, body);
    message.set_retain(true);
    message
}

pub fn publish(topics: &Topics, message: &Message<'_>) -> Publication {
    topics.publish(message, &mut Scratch::new()).clone()
}

pub fn names(publication: &Publication) -> Vec<&str> {
    publication.subscribers().map(|subscriber| subscriber.name()).collect()
}

/// The names of those who get a publication on `topic`, with blanks between.
pub fn reached(topics: &Topics, topic: &str) -> String {
    names(&publish(topics, &on(topic))).join(" ")
}

pub fn refusal<T: Debug>(result: Result<T, Error>) -> i32 {
    result.unwrap_err().reason().code()
}

struct Recorder(Mutex<Vec<String>>);

static RECORDER: Recorder = Recorder(Mutex::new(Vec::new()));

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        if std::thread::current().name().is_some_and(|name| name.contains("logged")) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// What tests with `logged` in their name have logged since the first call of this.
pub fn log_lines() -> String {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&RECORDER).unwrap();
        log::set_max_level(log::LevelFilter::Info);
    });
    RECORDER.0.lock().unwrap().join("\n")
}
