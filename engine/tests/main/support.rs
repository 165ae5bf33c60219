use std::path::PathBuf;

use tempfile::TempDir;
use trommel_engine::{Config, Engine, Message, Outcome, Scratch};

pub fn engine(toml: &str) -> Engine {
    Engine::new(Config::from_toml(toml).unwrap()).unwrap()
}

pub fn process(engine: &Engine, topic: &str, body: &str) -> Outcome {
    let mut message = Message::new();
    message.set_topic(topic).set_buffer(body.as_bytes());
    engine.process(&message, &mut Scratch::new()).clone()
}

/// The subscribers' names, with blanks between.
pub fn listed(outcome: &Outcome) -> String {
    outcome.subscribers().map(|to| to.name()).collect::<Vec<_>>().join(" ")
}

pub fn write(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    path
}

/// The queues of all puts for this envelope, with blanks between.
pub fn queues(engine: &Engine, envelope: &str) -> String {
    let (message, mut scratch) = (Message::from_envelope(envelope).unwrap(), Scratch::new());
    let puts = engine.process(&message, &mut scratch).puts(&message);
    puts.map(|put| put.queue()).collect::<Vec<_>>().join(" ")
}
