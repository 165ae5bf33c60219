//! `CLROUTE(TOPICHOST)`: the members through which a cluster's topic is routed.

use std::hash::Hasher;
use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::{Quoted, StableHasher};
use trommel_selector::Clock;
use trommel_selector::internal::Segment;

use crate::matching::segment::{Roster, SubscriptionSegment};
use crate::outcome::publication::Listed;
use crate::subscriptions::stored::LiveSubscription;
use crate::{ClusterRoute, Error, Publication, Subscription, TopicObject};

/// The hosts of one topic object, in the form in which a publication lists its forwards.
#[derive(Debug)]
pub(crate) struct Hosts(Arc<Roster>);

impl Hosts {
    /// `None` unless it is routed through hosts, and they are known.
    pub fn of(object: &TopicObject) -> Option<Hosts> {
        let cluster = object.own_cluster().filter(|_| object.route() == ClusterRoute::TopicHost)?;
        let entry = |(name, number): (&String, u64)| {
            let wanted = Subscription::new(name).durable(true).destination(cluster);
            let entry = LiveSubscription::new(&wanted, "#", None, &Clock::default()).ok()?;
            // Subscriptions count up from 1, and so never have these ids.
            let id = u64::MAX - (((name_hash(name) >> 8) << 7) | (number % 128));
            Some(LiveSubscription { id, ..entry })
        };
        let mut entries: Vec<_> = object.hosts.iter().zip(0..).filter_map(entry).collect();
        entries.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        (!entries.is_empty()).then(|| Hosts(SubscriptionSegment::build(entries).roster))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.records.iter().map(|record| self.0.label(record).name())
    }

    pub fn include(&self, node: &str) -> bool {
        self.names().any(|name| name == node)
    }

    /// A topic keeps to one host while that can be reached, and so keeps its order.
    pub fn forward_to_one(&self, topic: &str, unreachable: &[&str], out: &mut Publication) {
        let count = self.0.records.len();
        let usual = (name_hash(topic) % count as u64) as usize;
        let is_up = |&at: &usize| !unreachable.contains(&self.0.label(&self.0.records[at]).name());
        let record = (usual..count).chain(0..usual).find(is_up).unwrap_or(usual) as u32;
        let roster = out.enrol(&self.0);
        out.add_forward(Listed { roster, record });
    }
}

fn name_hash(text: &str) -> u64 {
    let mut hasher = StableHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

impl TopicObject {
    /// All of a cluster must agree on an object's route, so it changes only outside any cluster.
    #[doc(hidden)]
    pub fn check_route_kept(&self, new: &TopicObject, node: &str) -> Result<(), Error> {
        if self.route() == new.route()
            || self.own_cluster().is_none()
            || new.own_cluster().is_none()
        {
            return Ok(());
        }
        Err(match self.hosts.iter().find(|host| *host != node) {
            Some(other) => {
                let text = format!("{} defines it with another CLROUTE", Quoted(other));
                error(Reason::CLUSTER_TOPIC_CONFLICT, text)
            }
            None => {
                let text =
                    "its CLROUTE cannot change while it is in a cluster; clear CLUSTER first";
                error(Reason::CLROUTE_NOT_ALTERABLE, text)
            }
        })
    }
}
