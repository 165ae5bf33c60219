//! The control queue, on which consumers subscribe and unsubscribe.
//!
//! The relay that takes a request writes it to the log. The log's order decides, alike on every
//! relay. The answer follows when each relay has written that it has seen the change.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use lapin::BasicProperties;
use lapin::message::Delivery;
use tokio::time::{Instant, timeout, timeout_at};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use super::log::{Inbox, Log};
use crate::amqp::cluster::NodeBindings;
use crate::amqp::connection::connect::Broker;
use crate::amqp::connection::error::OrBroker;
use crate::amqp::connection::watch::Watch;
use crate::amqp::headers;
use crate::amqp::requests::{Answer, Event, Ledger, Record, Refusal, Request};
use crate::amqp::sending::address::{Address, Kind};
use crate::amqp::sending::outlet::{Item, Outlet};
use crate::amqp::sending::replay;
use crate::error::Result;
use crate::node::Node;

/// A relay that is silent for this long counts as gone, until it writes again.
const SILENCE: Duration = Duration::from_secs(3);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
/// So that a flood of records does not keep messages waiting.
const MOST_RECORDS_AT_ONCE: usize = 1000;

pub(crate) struct ControlQueue<'n> {
    node: &'n Node,
    requests: Inbox,
    log: Log<'n>,
    is_replaying: bool,
    has_changed: bool,
    /// The latest position that another relay may be waiting for this one to see.
    to_confirm: Option<u64>,
    ignored_records: u64,
}

impl<'n> ControlQueue<'n> {
    /// Returns once all subscriptions so far are in the engine.
    pub async fn open(
        node: &'n Node,
        broker: &'n Broker,
        watch: &Watch,
        outlet: &mut Outlet<'_>,
    ) -> Result<Option<ControlQueue<'n>>> {
        let Some((queue, stream)) =
            node.settings.control_queue.as_ref().zip(node.settings.control_log())
        else {
            return Ok(None);
        };
        outlet.topology.provide_control(queue, &stream).await?;
        let log = Log::open(&stream, broker, watch).await?;
        let requests = Inbox::new(watch.consume(queue, 1, headers::table([])).await?);
        let (has_changed, to_confirm, ignored_records) = Default::default();
        let mut control = ControlQueue {
            node,
            requests,
            log,
            is_replaying: true,
            has_changed,
            to_confirm,
            ignored_records,
        };
        node.requests().ledger = Ledger::default();
        _ = control.record(Event::Joined, outlet).await?;
        (control.is_replaying, control.has_changed, control.to_confirm) = (false, false, None);
        node.enforce_requests();
        if control.ignored_records > 0 {
            log::warn!(
                "{} records in `{}` are ignored; if relays wrote them under another login, add \
                 that to `control_logins`",
                control.ignored_records,
                Escaped(&stream)
            );
        }
        Ok(Some(control))
    }

    /// Ends when there is something to [`attend`](Self::attend) to. Dropping it loses nothing.
    pub async fn wait(&mut self) -> Result {
        tokio::select! {
            result = self.log.inbox.wait() => result,
            result = self.requests.wait() => result,
        }
    }

    /// `orphans` are subscriptions whose destinations have gone.
    pub async fn attend(
        &mut self,
        orphans: BTreeSet<String>,
        outlet: &mut Outlet<'_>,
        bindings: &mut NodeBindings,
    ) -> Result {
        for id in orphans {
            let ending = self.node.requests().ending(id);
            if let Some(event) = ending {
                _ = self.record(event, outlet).await?;
            }
        }
        self.catch_up(outlet, bindings).await?;
        let Some(request) = self.requests.arrived.take() else { return Ok(()) };
        let user = request.properties.user_id().as_ref().map(|user| user.as_str());
        let (request_read, node) = (Request::read(&request.data, user, self.node), self.node);
        let verdict = match request_read.admitted {
            // The replay comes first, so that its failure leaves a former subscription as it is.
            Ok((event, replay)) => match replay::send(&replay, Kind::ForeignQueue, outlet).await? {
                Ok(()) => self.enact(event, outlet, bindings).await?.map(|()| replay),
                Err(cause) => {
                    let text = format!("a retained publication could not be delivered: {cause}");
                    Err(Refusal::new(Reason::RETAINED_NOT_DELIVERED, &text))
                }
            },
            Err(refusal) => Err(refusal),
        };
        let answer = Answer::new(request_read.subject, verdict);
        node.metrics.count_request(answer.reason());
        answer.log_refusal(user);
        self.reply(&request, &answer, outlet).await?;
        request.ack(Default::default()).await.map(drop).or_broker()
    }

    /// Spares the next request a wait for this relay.
    pub async fn leave(&mut self, outlet: &mut Outlet<'_>) {
        let relay = self.node.requests().relay.clone();
        _ = timeout(FAREWELL_TIMEOUT, self.append(Event::Left { relay }, outlet)).await;
    }

    async fn enact(
        &mut self,
        event: Event,
        outlet: &mut Outlet<'_>,
        bindings: &mut NodeBindings,
    ) -> Result<Result<(), Refusal>> {
        let (position, verdict) = self.record(event, outlet).await?;
        let deadline = Instant::now() + SILENCE;
        loop {
            self.catch_up(outlet, bindings).await?;
            let laggards = self.node.requests().others_behind(position);
            if laggards.is_empty() || verdict.is_err() {
                return Ok(verdict);
            }
            if Instant::now() >= deadline {
                for relay in laggards {
                    log::warn!(
                        "the relay {} is silent, and no request waits for it",
                        Escaped(&relay)
                    );
                    _ = self.record(Event::Left { relay }, outlet).await?;
                }
                return Ok(verdict);
            }
            timeout_at(deadline, self.log.inbox.wait()).await.unwrap_or(Ok(()))?;
        }
    }

    /// Puts the records that have arrived in force, and tells the other relays.
    async fn catch_up(&mut self, outlet: &mut Outlet<'_>, bindings: &mut NodeBindings) -> Result {
        for _ in 0..MOST_RECORDS_AT_ONCE {
            if self.log.inbox.wait().now_or_never().transpose()?.is_none() {
                break;
            }
            self.read().await?;
        }
        if std::mem::take(&mut self.has_changed) || self.node.requests().has_expired() {
            self.node.enforce_requests();
            bindings.follow(self.node, &mut outlet.topology).await?;
        }
        if let Some(position) = self.to_confirm.take() {
            self.append(Event::Seen { position }, outlet).await?;
        }
        Ok(())
    }

    /// Returns the record's serial number.
    async fn append(&mut self, event: Event, outlet: &mut Outlet<'_>) -> Result<u64> {
        let record = self.node.requests().sign(event);
        self.log.append(&record, outlet).await.map(|()| record.serial)
    }

    /// Appends, and reads up to that record. Returns its position and what the ledger made of it.
    async fn record(
        &mut self,
        event: Event,
        outlet: &mut Outlet<'_>,
    ) -> Result<(u64, Result<(), Refusal>)> {
        let serial = self.append(event, outlet).await?;
        loop {
            match self.read().await? {
                Some((own, position, verdict)) if own == serial => return Ok((position, verdict)),
                _ => {}
            }
        }
    }

    /// Enters one record in the ledger. For one of its own, returns serial, position and verdict.
    async fn read(&mut self) -> Result<Option<(u64, u64, Result<(), Refusal>)>> {
        let (position, Some(record)) = self.log.read().await? else {
            self.ignored_records += 1;
            return Ok(None);
        };
        let mut requests = self.node.requests();
        let verdict = requests.ledger.enter(position, &record);
        let Record { relay: author, serial, event } = record;
        let is_change = event.is_change() && verdict.is_ok();
        let is_given_up = matches!(&event, Event::Left { relay } if *relay == requests.relay);
        if author != requests.relay && (is_change || is_given_up) {
            self.to_confirm = Some(position);
        }
        if is_change && !self.is_replaying {
            event.announce(&self.node.metrics);
        }
        self.has_changed |= is_change;
        Ok((author == requests.relay).then_some((serial, position, verdict)))
    }

    /// It has no `user-id`, so that nobody can have the relay vouch for anything.
    async fn reply(&self, request: &Delivery, answer: &Answer, outlet: &mut Outlet<'_>) -> Result {
        let Some(queue) = request.properties.reply_to() else { return Ok(()) };
        let address = &Address::direct(Kind::Reply, queue.as_str());
        if address.check().is_err() || self.node.settings.is_own_queue(&address.key) {
            log::warn!("a request's `reply-to` is empty or one of the relay's own queues");
            return Ok(());
        }
        let mut properties =
            BasicProperties::default().with_content_type("application/json".into());
        if let Some(id) = request.properties.correlation_id() {
            properties = properties.with_correlation_id(id.clone());
        }
        let item = Item { address, properties: &properties, body: &answer.to_json() };
        for cause in outlet.send(&[item]).await?.into_iter().filter_map(Result::err) {
            log::warn!("cannot answer on `{}`: {cause}", Escaped(&address.key));
        }
        Ok(())
    }
}
