//! Which subscriptions' topics the traffic reaches. With many topics, no sample could tell.

use std::collections::HashMap;

use crate::inventory::Inventory;
use crate::{Engine, Message, Outcome, Subscription};
use trommel_definitions::internal::{Key, Kind};
use trommel_topics::{Scratch, Topics};

pub struct Reach {
    /// Has one subscription for each topic string, without a selector.
    patterns: Topics,
    scratch: Scratch,
    /// For each of those, the takers that have it. They are taken out when it is first reached.
    waiting: Vec<Vec<usize>>,
    /// By taker.
    pub is_reached: Vec<bool>,
}

impl Reach {
    pub fn new(engine: &Engine, inventory: &Inventory) -> Reach {
        let (mut numbers, mut wanted, mut waiting) = (HashMap::new(), Vec::new(), Vec::new());
        for it in engine.topics().subscriptions() {
            let Some(at) = inventory.position(Key(Kind::Subscription, it.id().get())) else {
                continue;
            };
            let scope = &inventory.takers[at].scope;
            let number = *numbers.entry(scope).or_insert_with(|| {
                let scheme = it.definition().scheme.unwrap_or_default();
                wanted.push(
                    Subscription::new("")
                        .topic(it.topic())
                        .scheme(scheme)
                        .user_data(waiting.len() as u64),
                );
                waiting.push(Vec::new());
                waiting.len() - 1
            });
            waiting[number].push(at);
        }
        let patterns = Topics::new();
        patterns.subscribe_all(wanted);
        Reach {
            patterns,
            scratch: Scratch::new(),
            waiting,
            is_reached: vec![false; inventory.takers.len()],
        }
    }

    /// The takers that this message is the first to reach.
    pub fn follow(&mut self, message: &Message<'_>, outcome: &Outcome) -> Vec<usize> {
        let mut through_alias = Message::new();
        let message =
            outcome.publication().alias_topic().map_or(message, |it| through_alias.set_topic(it));
        let reached = self.patterns.publish(message, &mut self.scratch).subscribers();
        let new: Vec<_> = reached
            .flat_map(|it| std::mem::take(&mut self.waiting[it.user_data() as usize]))
            .collect();
        new.iter().for_each(|&at| self.is_reached[at] = true);
        new
    }
}
