//! Counting and replaying the letters of the dead-letter queue.
//!
//! AMQP cannot browse. A letter is taken, and acknowledged only once the broker has confirmed it
//! elsewhere. One that is to stay goes back when the connection closes. But a quorum queue drops
//! what comes back too often, so there it is published to the end of the queue instead.

use std::collections::BTreeSet;
use std::rc::Rc;

use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::AMQPValue;
use trommel_engine::Config;
use trommel_engine::internal::Destination;
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use super::cluster::CLUSTER_PREFIX;
use super::connection::connect::Broker;
use super::connection::error::{OrBroker, REPLY_SUCCESS};
use super::connection::permission;
use super::connection::topology::Topology;
use super::headers;
use super::receiving::claims;
use super::receiving::incoming::InputQueue;
use super::sending::address::{Address, Kind};
use super::sending::outgoing::Draft;
use super::sending::outlet::{Answer, Item, Outlet};
use crate::dead_letters::{Category, Pass};
use crate::error::{Error, NOT_AUTHORIZED, Result};
use crate::metrics::Metrics;
use crate::settings::Settings;

/// IBM's feedback code for a message that has expired.
const EXPIRED: Reason = Reason::new(258);

struct Sorter<'s> {
    broker: &'s Broker,
    node: &'s str,
    logins: Vec<String>,
    sources: Vec<Rc<InputQueue>>,
    /// The names of the exchanges that the relay itself may publish to.
    exchanges: BTreeSet<String>,
    outlet: Outlet<'s>,
}

pub(crate) async fn pass_over_dead_letters(
    settings: &Settings,
    broker: &Broker,
    config: &Config,
    pass: &mut Pass,
) -> Result {
    let node = &config.options().map_err(Error::of_engine)?.node_name;
    let destinations =
        config.destinations().map(|to| to.queue).chain(settings.control_destinations.clone());
    let exchanges =
        destinations.map(|name| Address::of_destination(&name, Kind::Queue, "").exchange).collect();
    let metrics = Metrics::new(0);
    let link = Rc::new(broker.on_any_node(async || broker.link("dead letters").await).await?);
    let (queue, mut topology) =
        (settings.dead_letter_queue(), Topology::new(broker, settings, link.clone()));
    let must_rotate = !topology.is_classic(queue).await?;
    if (must_rotate || pass.replays()) && !permission::may_put(&link, &metrics).await? {
        return Err(Error::new(
            NOT_AUTHORIZED,
            "this needs the `write` permission on `amq.default`",
        ));
    }
    let (logins, outlet) = (broker.logins(), Outlet::new(&metrics, link.clone(), topology));
    let mut sorter = Sorter {
        broker,
        node,
        sources: InputQueue::all_of(settings, node, broker),
        logins,
        exchanges,
        outlet,
    };
    let channel = link.create_channel().await.or_broker()?;
    // Letters that arrive meanwhile are left, since they may be these ones again.
    let (mut left, mut has_rotated) = (u32::MAX, false);
    while left > 0 && (has_rotated || !pass.is_at_limit()) {
        let Some(got) = channel.basic_get(queue.into(), Default::default()).await.or_broker()?
        else {
            break;
        };
        left = (left - 1).min(got.message_count);
        let mut letter = got.delivery;
        sorter.restate(&mut letter.properties);
        let category = category_of(&letter.properties);
        let mut is_moved = false;
        if pass.wants(&category) {
            let answer = sorter.put_back(&letter, &category).await?;
            pass.note(&answer);
            is_moved = answer.is_ok();
        }
        if must_rotate && !is_moved {
            let answer = sorter.rotate(&letter, queue).await?;
            answer.map_err(|cause| {
                cause.about(format_args!("cannot go on through `{}`", Escaped(queue)))
            })?;
            (is_moved, has_rotated) = (true, true);
        }
        if is_moved {
            letter.ack(Default::default()).await.or_broker()?;
        }
    }
    channel.close(REPLY_SUCCESS, "done".into()).await.or_broker()?;
    link.close(REPLY_SUCCESS, "done".into()).await.or_broker()
}

fn category_of(letter: &BasicProperties) -> Category {
    let reason = headers::get(letter, headers::REASON).and_then(headers::as_integer);
    let text = |name| headers::text(letter, name).map(String::from);
    Category {
        reason: reason.and_then(|code| code.try_into().ok()).map(Reason::new),
        source: text(headers::SOURCE),
        destination: text(headers::DESTINATION),
    }
}

/// The queue that the broker last dead-lettered it from, and why.
fn last_death(letter: &BasicProperties) -> Option<[&str; 2]> {
    let deaths = headers::get(letter, headers::DEATH)?.as_array()?;
    let death = deaths.as_slice().first()?.as_field_table()?.inner();
    let text = |name: &str| death.get(name).and_then(headers::as_text);
    Some([text("queue")?, text("reason")?])
}

impl Sorter<'_> {
    fn source(&self, queue: &str) -> Option<&InputQueue> {
        self.sources.iter().map(Rc::as_ref).find(|source| source.input.queue == queue)
    }

    /// Gives a letter that the broker has made of an input's message the headers of a relay's. No
    /// relay has seen that message, so those that it has are its publisher's.
    fn restate(&self, letter: &mut BasicProperties) {
        let Some([queue, cause]) =
            last_death(letter).filter(|_| !claims::is_signed(letter, &self.logins))
        else {
            return;
        };
        let Some(source) = self.source(queue) else { return };
        let reason = match cause {
            "expired" => EXPIRED,
            "maxlen" => Reason::Q_FULL,
            _ => Reason::BACKOUT_THRESHOLD_REACHED,
        };
        let mut proven = letter.clone();
        claims::drop_unproven(&mut proven, "", source.input.accepts_copies, &self.logins);
        let mut draft = Draft::requeued(&proven);
        draft.set(headers::REASON, AMQPValue::LongInt(reason.code()));
        draft.set_text(headers::SOURCE, queue);
        *letter = draft.signed(self.broker.user()).properties();
    }

    async fn put_back(&mut self, letter: &Delivery, category: &Category) -> Result<Answer> {
        let refuse = |text: &str| Ok(Err(Error::new(Reason::FUNCTION_NOT_SUPPORTED, text)));
        let (user, kept) = (self.broker.user(), &letter.properties);
        let has = |name| headers::get(kept, name).is_some();
        let Some(source) = category.source.as_deref().filter(|queue| self.source(queue).is_some())
        else {
            return refuse("its source is no input of this configuration");
        };
        if has(headers::PART_OFFSET) || has(headers::DROPPED_HEADERS) || has(headers::UNREADABLE) {
            return refuse("it is not the whole message as it was sent");
        }
        let (address, draft) = match category.destination.as_deref() {
            None => {
                (Address::direct(Kind::ForeignQueue, source), Draft::revived(kept).signed(user))
            }
            Some(destination) => {
                let mut copy = Draft::revived_copy(kept, source);
                let address = match destination.strip_prefix(CLUSTER_PREFIX) {
                    Some(cluster) => {
                        let topic = headers::text(kept, headers::TOPIC).unwrap_or_default();
                        copy.set_text(headers::TOPIC, topic);
                        copy.set_text(headers::ORIGIN, self.node);
                        Address::in_cluster(cluster, topic)
                    }
                    None => Address::of_destination(destination, Kind::ForeignQueue, ""),
                };
                (address, copy)
            }
        };
        // Whoever can publish to this queue can publish to any, but not to any exchange.
        let is_allowed = match address.kind {
            Kind::Exchange => {
                self.exchanges.iter().any(|name| Destination::source_fits(name, &address.exchange))
            }
            Kind::Cluster => !self.node.is_empty(),
            _ => true,
        };
        if !is_allowed {
            return refuse("its exchange is no destination of this configuration");
        }
        let answer = self.send(&address, &draft.properties(), letter).await?;
        Ok(answer.map_err(|cause| cause.about(format_args!("`{}`", Escaped(&address.to_string())))))
    }

    async fn rotate(&mut self, letter: &Delivery, queue: &str) -> Result<Answer> {
        let (user, mut draft) = (self.broker.user(), Draft::requeued(&letter.properties));
        if letter.properties.user_id().as_ref().is_some_and(|id| id.as_str() != user) {
            draft = draft.signed(user);
        }
        self.send(&Address::direct(Kind::ForeignQueue, queue), &draft.properties(), letter).await
    }

    async fn send(
        &mut self,
        address: &Address,
        properties: &BasicProperties,
        letter: &Delivery,
    ) -> Result<Answer> {
        if let Err(cause) = address.check() {
            return Ok(Err(cause));
        }
        let answers = self.outlet.send(&[Item { address, properties, body: &letter.data }]).await?;
        Ok(answers.into_iter().collect())
    }
}
