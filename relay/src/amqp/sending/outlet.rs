//! Publishes, and gets an answer for each message whatever the broker does to the channel.
//!
//! The broker refuses a message by closing its channel, and does not say which it was. So messages
//! travel together only if the like of each has been confirmed before.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use lapin::message::Delivery;
use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, Channel, PublisherConfirm};
use trommel_message::Reason;

use super::address::Address;
use crate::amqp::connection::connect::Link;
use crate::amqp::connection::error::{OrBroker, reply_code};
use crate::amqp::connection::permission;
use crate::amqp::connection::topology::{MOST_REMEMBERED, Topology};
use crate::backoff::Backoff;
use crate::error::{Error, NOT_AUTHORIZED, Result};
use crate::metrics::Metrics;

/// How long messages go one by one after a refusal that nothing foretold.
const WARINESS: Duration = Duration::from_secs(10);
/// How long an exchange's refusal is taken to hold.
const REFUSAL_HOLDS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) struct Item<'i> {
    pub address: &'i Address,
    pub properties: &'i BasicProperties,
    pub body: &'i [u8],
}

/// `Ok` once the broker has confirmed the message.
pub(crate) type Answer = Result;

pub(crate) struct Outlet<'n> {
    metrics: &'n Metrics,
    link: Rc<Link>,
    channel: Option<Channel>,
    pub topology: Topology<'n>,
    experience: Experience,
}

impl<'n> Outlet<'n> {
    pub fn new(metrics: &'n Metrics, link: Rc<Link>, topology: Topology<'n>) -> Outlet<'n> {
        Outlet { metrics, link, channel: None, topology, experience: Experience::default() }
    }

    pub fn frame_max(&self) -> usize {
        match self.link.configuration().frame_max() {
            0 => u32::MAX as usize,
            limit => limit as usize,
        }
    }

    /// Sends in order, and fails only if the connection does. While the relay may not publish at
    /// all, it waits. A queue of its own that has been deleted is declared again.
    pub async fn send(&mut self, items: &[Item<'_>]) -> Result<Vec<Answer>> {
        let mut answers = self.attempt(items).await?;
        let is_lost = |(item, answer): &(&Item<'_>, &mut Answer)| {
            answer.as_ref().is_err_and(Error::is_missing) && self.topology.may_declare(item.address)
        };
        let (again, places): (Vec<Item<'_>>, Vec<&mut Answer>) =
            items.iter().zip(&mut answers).filter(is_lost).unzip();
        for (place, answer) in places.into_iter().zip(self.attempt(&again).await?) {
            *place = answer;
        }
        Ok(answers)
    }

    async fn attempt(&mut self, items: &[Item<'_>]) -> Result<Vec<Answer>> {
        for item in items {
            self.topology.provide(item.address, Duration::ZERO).await?;
        }
        let (mut answers, mut backoff) = (Vec::with_capacity(items.len()), Backoff::default());
        while let rest @ [first, ..] = &items[answers.len()..] {
            if let Some(refusal) = self.experience.foreseen_refusal(first) {
                answers.push(Err(refusal));
                continue;
            }
            let group = &rest[..self.experience.group_length(rest)];
            let refusal = match self.send_together(group).await {
                Ok(confirmed) => {
                    self.experience.note_success(first);
                    answers.extend(confirmed);
                    continue;
                }
                Err(cause) if cause.is_passing() => return Err(cause),
                Err(refusal) => refusal,
            };
            let is_forbidden = refusal.reason() == NOT_AUTHORIZED;
            if is_forbidden && permission::wait_for(&self.link, self.metrics).await? {
                continue;
            } else if group.len() > 1 {
                self.experience.grow_wary();
            } else if is_forbidden && first.address.exchange.is_empty() {
                // The permission has come back just now.
                tokio::time::sleep(backoff.next_pause()).await;
            } else {
                self.experience.note_refusal(first, &refusal);
                answers.push(Err(refusal));
            }
        }
        Ok(answers)
    }

    /// If the broker closes the channel, no answer counts.
    ///
    /// lapin hands a returned message to whichever confirm completes next, which need not be its
    /// own. So returns are gathered over the whole group, and then matched to messages.
    async fn send_together(&mut self, group: &[Item<'_>]) -> Result<Vec<Answer>> {
        let channel = match self.channel.take() {
            Some(channel) => channel,
            None => self.open_channel().await.or_broker()?,
        };
        // A publish is queued when it is first polled, and `buffered` polls them in order.
        let sent = stream::iter(group).map(|item| publish(&channel, item)).buffered(256);
        let (mut acks, mut returned, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for confirm in sent.collect::<Vec<_>>().await {
            match async { confirm?.await }.await {
                Ok(confirmation) => {
                    acks.push(confirmation.is_ack());
                    returned.extend(confirmation.take_message().map(|it| it.delivery));
                }
                Err(cause) => errors.push(cause),
            }
        }
        // Only the messages that were under way are told why.
        if let Some(cause) = errors.into_iter().max_by_key(|cause| reply_code(cause).is_some()) {
            return Err(Error::of_broker(cause));
        }
        self.channel = Some(channel);
        let full = || Error::new(Reason::Q_FULL, "the queue is full or has failed");
        let mut answers: Vec<_> =
            acks.into_iter().map(|is_ack| is_ack.then_some(()).ok_or_else(full)).collect();
        let (of_queues, of_exchanges): (Vec<_>, Vec<_>) =
            returned.iter().partition(|message| message.exchange.as_str().is_empty());
        let missing: HashSet<_> =
            of_queues.iter().map(|message| message.routing_key.as_str()).collect();
        missing.iter().for_each(|queue| self.topology.forget(queue));
        for (Item { address, .. }, answer) in group.iter().zip(&mut answers) {
            if address.is_queue() && missing.contains(address.key.as_str()) {
                *answer = Err(Error::new(Reason::UNKNOWN_OBJECT_NAME, "there is no such queue"));
            }
        }
        of_exchanges.into_iter().for_each(|message| note_unrouted(message, group, &mut answers));
        Ok(answers)
    }

    async fn open_channel(&self) -> lapin::Result<Channel> {
        let channel = self.link.create_channel().await?;
        channel.confirm_select(Default::default()).await.map(|()| channel)
    }
}

/// A headers exchange may route one message and not the next, so the key alone does not say which
/// has come back.
fn note_unrouted(returned: &Delivery, group: &[Item<'_>], answers: &mut [Answer]) {
    let mut alike = group.iter().zip(answers).filter(|(Item { address, body, .. }, answer)| {
        answer.is_ok()
            && address.exchange == returned.exchange.as_str()
            && address.key == returned.routing_key.as_str()
            && **body == returned.data
    });
    let Some(first) = alike.next() else { return };
    let is_it = |(item, _): &(&Item<'_>, &mut Answer)| *item.properties == returned.properties;
    let (_, answer) = if is_it(&first) { first } else { alike.find(is_it).unwrap_or(first) };
    *answer =
        Err(Error::new(Reason::NO_DESTINATIONS_AVAILABLE, "no binding of the exchange takes it"));
}

async fn publish(channel: &Channel, item: &Item<'_>) -> lapin::Result<PublisherConfirm> {
    let Item { address, properties, body } = *item;
    let options = BasicPublishOptions { mandatory: address.needs_taker(), immediate: false };
    let (exchange, key) = (address.exchange.as_str().into(), address.key.as_str().into());
    channel.basic_publish(exchange, key, options, body, properties.clone()).await
}

/// What the broker has taken and refused on this connection.
#[derive(Default)]
struct Experience {
    largest_taken: usize,
    smallest_refused: Option<(usize, Error)>,
    /// With the latest refusal, if there has been no success since.
    exchanges: HashMap<String, Option<(Instant, Error)>>,
    wary_since: Option<Instant>,
}

impl Experience {
    fn foreseen_refusal(&self, item: &Item<'_>) -> Option<Error> {
        match (&self.smallest_refused, self.exchanges.get(&item.address.exchange)) {
            (Some((size, refusal)), _) if item.body.len() >= *size => Some(refusal.clone()),
            (_, Some(Some((at, refusal)))) if at.elapsed() < REFUSAL_HOLDS => Some(refusal.clone()),
            _ => None,
        }
    }

    /// How many of the first messages may travel together: one at least.
    fn group_length(&self, items: &[Item<'_>]) -> usize {
        let is_wary = self.wary_since.is_some_and(|since| since.elapsed() < WARINESS);
        let is_routine = |Item { address, body, .. }: &&Item<'_>| {
            let is_known = |name| matches!(self.exchanges.get(name), Some(None));
            body.len() <= self.largest_taken
                && (address.exchange.is_empty() || is_known(&address.exchange))
        };
        if is_wary { 1 } else { items.iter().take_while(is_routine).count().max(1) }
    }

    fn grow_wary(&mut self) {
        self.wary_since = Some(Instant::now());
    }

    fn note_success(&mut self, item: &Item<'_>) {
        self.largest_taken = self.largest_taken.max(item.body.len());
        self.note_exchange(&item.address.exchange, None);
    }

    fn note_refusal(&mut self, item: &Item<'_>, refusal: &Error) {
        let exchange = &item.address.exchange;
        // A topic permission refuses only some of an exchange's routing keys.
        let is_exchange_refused = refusal.is_missing()
            || (refusal.reason() == NOT_AUTHORIZED && !refusal.to_string().contains("to topic"));
        if refusal.is_oversized() {
            self.smallest_refused = Some((item.body.len(), refusal.clone()));
        } else if is_exchange_refused && !exchange.is_empty() {
            self.note_exchange(exchange, Some((Instant::now(), refusal.clone())));
        } else {
            self.grow_wary();
        }
    }

    fn note_exchange(&mut self, name: &str, refusal: Option<(Instant, Error)>) {
        if self.exchanges.len() >= MOST_REMEMBERED {
            self.exchanges.clear();
        }
        self.exchanges.insert(name.into(), refusal);
    }
}
