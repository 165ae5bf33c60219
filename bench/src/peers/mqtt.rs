//! mqtt-topic-engine, for `topics`. Its time includes splitting the topic.

use anyhow::Result;
use mqtt_topic_engine::topic_matcher::{Len, TopicMatcherNode};
use mqtt_topic_engine::{CacheStrategy, TopicPath, TopicPatternPath};
use trommel_message::Message;

use crate::sections::Peer;
use crate::timing::{Clock, Side};
use crate::workload::filter::Filter;

/// Quicker to walk than the sets that the crate offers.
#[derive(Default)]
struct Numbers(Vec<u64>);

impl Len for Numbers {
    fn len(&self) -> usize {
        self.0.len()
    }
}

pub fn load<'a>(
    filters: impl Iterator<Item = Filter>,
    messages: &[Message<'_>],
) -> Result<Peer<'a>> {
    let patterns: Vec<String> = filters.filter_map(|filter| filter.topic).collect();
    let mut trie = TopicMatcherNode::<Numbers>::new();
    let (loaded, load_seconds) = Clock::Thread.time(|| {
        patterns.iter().zip(0..).try_for_each(|(text, number)| {
            let pattern = TopicPatternPath::new_from_string(text.as_str(), CacheStrategy::NoCache)?;
            trie.get_or_create_subscription_table(&pattern).0.push(number);
            anyhow::Ok(())
        })
    });
    loaded?;

    let shared = |message: &Message<'_>| TopicPath::new(message.topic().unwrap_or_default());
    let topics = messages.iter().map(|m| Ok(shared(m)?.path())).collect::<Result<Vec<_>>>()?;
    let side = Side::new(topics.len(), move |at, found| {
        let topic = TopicPath::new(topics[at].clone()).expect("a valid topic");
        for numbers in trie.find_by_path(&topic) {
            found.extend(&numbers.0);
        }
    });
    Ok(Peer { name: "mqtt-topic-engine", side, load_seconds })
}
