//! Replication through its public API.

mod descriptors;
mod files;
mod properties;
mod rules;

use trommel_replication::{Message, Mqmd, Replicator, Rule, Scratch};

fn on(queue: &str) -> Message<'static> {
    let mut message = Message::new();
    message.set_queue(queue);
    message
}

fn targets(replicator: &Replicator, message: &Message<'_>) -> Vec<String> {
    let mut scratch = Scratch::new();
    let copies = replicator.replicate(message, &mut scratch).replicas();
    copies.map(|copy| copy.queue().to_owned()).collect()
}

fn plain() -> Rule {
    Rule::new("IN", ["OUT"])
}

/// The descriptor, put options and open options of the one copy that `rule` makes from `IN`.
fn copy_of(rule: Rule, md: &Mqmd) -> (Mqmd, i32, i32) {
    let (mut message, mut scratch) = (on("IN"), Scratch::new());
    *message.md_mut() = md.clone();
    let copy =
        Replicator::new([rule]).unwrap().replicate(&message, &mut scratch).replica(0).unwrap();
    (copy.md().clone(), copy.put_options(), copy.open_options())
}
