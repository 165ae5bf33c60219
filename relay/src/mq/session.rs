//! One input on one connection.
//!
//! Passed context is that of the last get, so each message is put before the next is got. The
//! loop's `commit` ends a message, and MQCMIT follows when the batch is full or the input is empty.

use std::cell::RefMut;
use std::time::Duration;

use libmqm_sys as mq;
use tokio::time::{Instant, sleep_until};
use trommel_engine::{Put, PutKind, Replay};
use trommel_message::{Mqmd, Reason};
use trommel_mqi::{BackoutPolicy, Connection, Queue};

use super::history::{History, Identity};
use super::input::{self, Got};
use super::outlet::{Outlet, Parcel};
use super::setback::{Remedy, Setback};
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::metrics::Trouble;
use crate::node::Node;
use crate::settings::Input;
use crate::transport::Session;

/// No signal interrupts a get, so this is how long a stop can take to be seen.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A batch ends here, so that large messages do not fill the queue manager's log.
const BATCH_BYTES: usize = 8 << 20;
const TRIES_ALONE: u32 = 3;

/// The open unit of work.
#[derive(Default)]
struct Work {
    messages: Vec<Identity>,
    copies: usize,
    dead_letters: Vec<Reason>,
    bytes: usize,
    /// One that has been backed out before shares its fate with no later one.
    has_redelivery: bool,
    /// Once there is one, nothing more is put.
    setback: Option<Setback>,
}

pub(super) struct MqSession<'n> {
    node: &'n Node,
    input: &'n Input,
    connection: Connection,
    /// `None` while another has the input to itself.
    queue: Option<Queue>,
    is_standing_by: bool,
    policy: BackoutPolicy,
    outlet: Outlet<'n>,
    history: RefMut<'n, History>,
    work: Work,
    batch: usize,
    backoff: Backoff,
    resumes_at: Option<Instant>,
    trouble: Option<Trouble<'n>>,
    reloads_seen: u64,
}

impl<'n> MqSession<'n> {
    pub fn new(
        node: &'n Node,
        number: usize,
        connection: Connection,
        history: RefMut<'n, History>,
    ) -> MqSession<'n> {
        MqSession {
            node,
            input: &node.settings.input[number],
            outlet: Outlet::new(&node.settings, number, connection.clone()),
            connection,
            queue: None,
            is_standing_by: false,
            policy: BackoutPolicy::default(),
            history,
            work: Work::default(),
            batch: node.settings.mq.batch.get().into(),
            backoff: Backoff::default(),
            resumes_at: None,
            trouble: None,
            reloads_seen: node.metrics.reloads.get(),
        }
    }

    fn open_input(&mut self) -> Result {
        let (name, is_exclusive) = (&self.input.queue, self.node.settings.single_active_consumer);
        match input::open(&self.connection, &self.node.settings, self.input) {
            Ok(queue) => {
                log::info!("consuming {name}");
                (self.queue, self.trouble) = (Some(queue), None);
                return self.inquire();
            }
            Err(cause) if cause.reason() == Reason::OBJECT_IN_USE && is_exclusive => {
                if !std::mem::replace(&mut self.is_standing_by, true) {
                    log::info!("standing by: another has {name} open");
                }
                self.resumes_at = Some(Instant::now() + LONGEST_WAIT);
            }
            Err(cause) => match cause.reason() {
                Reason::OBJECT_IN_USE | Reason::SUBSCRIPTION_IN_USE => {
                    self.pause_for(&Error::of_mq(cause), Remedy::Wait);
                }
                _ => return Err(Error::of_mq(cause)),
            },
        }
        Ok(())
    }

    fn inquire(&mut self) -> Result {
        self.outlet.manager = self.connection.attributes().map_err(Error::of_mq)?;
        if let Some(queue) = &self.queue {
            self.policy = queue.backout_policy().map_err(Error::of_mq)?;
        }
        Ok(())
    }

    fn take_in(&mut self, md: Mqmd, buffer: Vec<u8>) -> Result<Got<'n>> {
        let identity = Identity::of(&md, &buffer);
        self.work.messages.push(identity);
        self.work.bytes += buffer.len();
        let mut verdict = None;
        if md.backout_count() > 0 {
            self.work.has_redelivery = true;
            // An operator may just have given the message somewhere to go.
            self.inquire()?;
            let (past, threshold) = (self.history.of(identity), self.policy.threshold);
            let count = md.backout_count().saturating_sub(past.excused);
            verdict = past.verdict.clone().or_else(|| {
                let text = format!("it was backed out {count} times, and BOTHRESH is {threshold}");
                (1..=count).contains(&threshold).then(|| Error::new(POISON, text))
            });
        }
        Ok(Got { input: self.input, md, buffer, verdict })
    }

    fn fail_to_get(&mut self, cause: trommel_mqi::Error) -> Result {
        let advice = match cause.reason().code() {
            mq::MQRC_GET_INHIBITED => "",
            mq::MQRC_DATA_LENGTH_ERROR => "; the next message is longer than the channel's MAXMSGL",
            _ => {
                let setback = Setback::from(cause);
                return match setback.remedy {
                    Remedy::Retry => self.suffer(setback),
                    _ => Err(setback.cause),
                };
            }
        };
        self.commit_work()?;
        self.pause_for(&Error::new(cause.reason(), format_args!("{cause}{advice}")), Remedy::Wait);
        Ok(())
    }

    fn is_due(&self) -> bool {
        let Work { messages, copies, dead_letters, bytes, has_redelivery, .. } = &self.work;
        // Reports and trigger messages count towards MAXUMSGS too.
        let operations = 4 * (messages.len() + copies + dead_letters.len());
        *has_redelivery
            || messages.len() >= self.batch
            || *bytes >= BATCH_BYTES
            || operations >= self.outlet.manager.max_uncommitted_messages
            // Else one crash would condemn a whole batch.
            || self.policy.threshold == 1
    }

    /// Returns whether it was committed.
    fn commit_work(&mut self) -> Result<bool> {
        if self.work.messages.is_empty() {
            return Ok(true);
        }
        if let Err(cause) = self.connection.commit() {
            let Setback { remedy, cause } = cause.into();
            let remedy = if remedy == Remedy::Reconnect { remedy } else { Remedy::Retry };
            return self.suffer(Setback { remedy, cause }).map(|()| false);
        }
        let (work, metrics) = (std::mem::take(&mut self.work), &self.node.metrics);
        metrics.messages.inc_by(work.messages.len() as u64);
        metrics.copies.inc_by(work.copies as u64);
        work.dead_letters.into_iter().for_each(|reason| metrics.count_dead_letter(reason));
        self.history.forget(&work.messages);
        (self.trouble, self.backoff) = Default::default();
        Ok(true)
    }

    /// Backs out, and prepares for the return of the messages.
    fn suffer(&mut self, Setback { remedy, cause }: Setback) -> Result {
        if remedy == Remedy::Reconnect {
            return Err(cause);
        }
        self.connection.back_out().map_err(Error::of_mq)?;
        let messages = std::mem::take(&mut self.work).messages;
        self.history.excuse(&messages);
        let Some(&last) = messages.last() else {
            self.pause_for(&cause, Remedy::Wait);
            return Ok(());
        };
        let past = self.history.of(last);
        match remedy {
            Remedy::SetAside => past.verdict = Some(cause),
            Remedy::Retry | Remedy::Doubt if messages.len() > 1 => {
                log::warn!("{}: {cause}; taking its messages one by one", self.input.queue);
                if cause.reason().code() == mq::MQRC_SYNCPOINT_LIMIT_REACHED {
                    self.batch = messages.len() / 2;
                }
            }
            Remedy::Retry | Remedy::Doubt => {
                past.lone_failures += 1;
                past.verdict = (past.lone_failures >= TRIES_ALONE).then(|| cause.clone());
                self.pause_for(&cause, remedy);
            }
            Remedy::Wait | Remedy::Stall | Remedy::Reconnect => {
                // What condemned it may be mended by the time that it comes back.
                past.verdict = None;
                self.pause_for(&cause, remedy);
            }
        }
        Ok(())
    }

    fn pause_for(&mut self, cause: &Error, remedy: Remedy) {
        let (text, pause) = (format!("{}: {cause}", self.input.queue), self.backoff.next_pause());
        log::warn!("{text}; trying again in {pause:?}");
        let metrics = &self.node.metrics;
        let gauge = if remedy == Remedy::Stall { &metrics.stalled } else { &metrics.blocked };
        self.trouble = Some(metrics.trouble(gauge, text));
        self.resumes_at = Some(Instant::now() + pause);
    }

    fn put_copy(&mut self, original: &Got<'_>, put: &Put<'_>) -> Result<(), Setback> {
        let input = self.queue.as_ref().expect("the message came from it");
        let parcel = Parcel::copy(original, put)?;
        let cause = match self.outlet.put(&parcel, Some(input), true) {
            Ok(()) => {
                self.work.copies += 1;
                return Ok(());
            }
            Err(setback) if put.is_required() || !setback.spares_the_work() => return Err(setback),
            Err(setback) => setback.cause,
        };
        let (name, reason) = (&self.input.queue, cause.reason());
        let may_dead_letter = put.may_dead_letter() || put.kind() == PutKind::Replica;
        match may_dead_letter.then(|| self.outlet.put_dead_letter(&parcel, reason, input)) {
            Some(Ok(())) => {
                log::warn!("a copy of a message from {name} is a dead letter: {cause}");
                self.work.dead_letters.push(reason);
            }
            Some(Err(setback)) if !setback.spares_the_work() => return Err(setback),
            _ => {
                log::warn!("a copy of a message from {name} is not required, and dropped: {cause}");
                self.node.metrics.dropped_copies.inc();
            }
        }
        Ok(())
    }

    /// Each of the two queues stands in for the other.
    fn put_aside(&mut self, original: &Got<'_>, cause: &Error) -> Result<(), Setback> {
        let input = self.queue.as_ref().expect("the message came from it");
        let (parcel, reason) =
            (Parcel::original(original, self.node.keeps_coa_cod()), cause.reason());
        let mut refusals = Vec::new();
        for is_backout_queue in [reason == POISON, reason != POISON] {
            let done = match is_backout_queue {
                true => self.outlet.put_to_backout_queue(&parcel, &self.policy.queue, input),
                false => self.outlet.put_dead_letter(&parcel, reason, input),
            };
            match done {
                Ok(()) => {
                    let kind = if is_backout_queue { "backout" } else { "dead-letter" };
                    log::warn!("a message from {} goes to the {kind} queue: {cause}", parcel.queue);
                    self.work.dead_letters.push(reason);
                    return Ok(());
                }
                Err(setback) if setback.spares_the_work() => {
                    refusals.push(setback.cause.to_string())
                }
                Err(setback) => return Err(setback),
            }
        }
        let text = format!("a message cannot be set aside ({cause}): {}", refusals.join(", and "));
        Err(Setback { remedy: Remedy::Stall, cause: Error::new(reason, text) })
    }
}

const POISON: Reason = Reason::BACKOUT_THRESHOLD_REACHED;

impl<'n> Session for MqSession<'n> {
    type Received = Got<'n>;

    /// Only a call can find the connection broken, and an idle session makes one each second.
    fn failure(&self) -> impl Future<Output = Error> + use<'n> {
        std::future::pending()
    }

    async fn start(&mut self) -> Result {
        self.open_input()
    }

    /// Only one input hears of a reload, so all look for one in `attend`.
    async fn follow_configuration(&mut self) -> Result {
        Ok(())
    }

    async fn receive(&mut self) -> Result<Vec<Got<'n>>> {
        if let Some(time) = self.resumes_at {
            sleep_until(time).await;
            self.resumes_at = None;
        }
        let Some(queue) = &mut self.queue else { return self.open_input().map(|()| Vec::new()) };
        let is_idle = self.work.messages.is_empty();
        let options =
            if self.node.settings.mq.complete_messages { mq::MQGMO_COMPLETE_MSG } else { 0 };
        match queue.get(if is_idle { LONGEST_WAIT } else { Duration::ZERO }, options) {
            Ok(Some((md, buffer))) => return Ok(vec![self.take_in(md, buffer)?]),
            Ok(None) if is_idle => (self.trouble, self.backoff, *self.history) = Default::default(),
            Ok(None) => _ = self.commit_work()?,
            Err(cause) => self.fail_to_get(cause)?,
        }
        Ok(Vec::new())
    }

    async fn put(&mut self, original: &Got<'n>, _: &Mqmd, put: &Put<'_>) -> Result {
        if self.work.setback.is_none() {
            self.work.setback = self.put_copy(original, put).err();
        }
        Ok(())
    }

    async fn offer(&mut self, _: &Got<'n>, _: &str, _: &str) -> Result {
        Err(Error::new(Reason::UNEXPECTED_ERROR, "a local publication was offered to a cluster"))
    }

    async fn set_aside(&mut self, original: &Got<'n>, cause: &Error) -> Result {
        self.work.setback = self.put_aside(original, cause).err();
        Ok(())
    }

    async fn commit(&mut self, cannot_wait: bool) -> Result<bool> {
        match self.work.setback.take() {
            Some(setback) => self.suffer(setback).map(|()| false),
            None if cannot_wait || self.is_due() => self.commit_work(),
            None => Ok(false),
        }
    }

    /// Each is a unit of work, since there may be more than MAXUMSGS.
    async fn replay(&mut self, replay: &Replay) -> Result<Result> {
        self.commit_work()?;
        for put in replay.puts() {
            let parcel = Parcel::subscribed(&put);
            let done =
                parcel.and_then(|parcel| self.outlet.put(&parcel, self.queue.as_ref(), false));
            if let Err(Setback { remedy, cause }) =
                done.and_then(|()| Ok(self.connection.commit()?))
            {
                return if remedy == Remedy::Reconnect { Err(cause) } else { Ok(Err(cause)) };
            }
        }
        Ok(Ok(()))
    }

    /// A queue that is open cannot be deleted, so a reload lets go of them.
    async fn attend(&mut self) -> Result {
        let reloads = self.node.metrics.reloads.get();
        if std::mem::replace(&mut self.reloads_seen, reloads) != reloads {
            self.outlet.close_all();
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result {
        self.commit_work().map(drop)
    }

    /// A message that loses the connection again and again, alone, is left to `BOTHRESH`.
    async fn back_out(mut self) {
        if !(self.work.has_redelivery && self.work.messages.len() == 1) {
            self.history.excuse(&self.work.messages);
        }
        // Before the input is closed, lest a standby overtake these messages.
        _ = self.connection.back_out();
    }
}
