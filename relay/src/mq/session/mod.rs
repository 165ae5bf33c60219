//! One input on one connection.
//!
//! Passed context is that of the last get, so each message is put before the next is got. The
//! loop's `commit` ends a message, and MQCMIT follows when the batch is full or the input is empty.

mod commands;
mod putting;
mod starting;

use std::cell::RefMut;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use libmqm_sys as mq;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use trommel_engine::{Outcome, Put, Replay};
use trommel_message::internal::Storage;
use trommel_message::{Mqmd, Reason};
use trommel_mqi::{BackoutPolicy, Connection, Queue};

use super::MqSettings;
use super::history::{History, Identity};
use super::input::Got;
use super::outlet::Outlet;
use super::setback::{Remedy, Setback};
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::loaded::Target;
use crate::metrics::Trouble;
use crate::node::Node;
use crate::settings::Input;
use crate::transport::Session;

/// No signal interrupts a get, so this is how long a stop can take to be seen.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A batch ends here, so that large messages do not fill the queue manager's log.
const BATCH_BYTES: usize = 8 << 20;
const TRIES_ALONE: u32 = 3;

/// The queue that a thread consumes.
pub(super) struct Post {
    /// The control queue comes after the inputs.
    pub number: usize,
    pub input: Input,
    pub settings: MqSettings,
    /// Whether this relay has the control queue open, or needs none. One that another has taken it
    /// from does not know the registrations, and must open no input.
    pub has_control: Arc<AtomicBool>,
}

/// The open unit of work.
#[derive(Default)]
struct Work {
    messages: Vec<Identity>,
    /// The counter of each copy's destination.
    copies: Vec<Counter>,
    dead_letters: Vec<Reason>,
    bytes: usize,
    /// One that has been backed out before shares its fate with no later one.
    has_redelivery: bool,
    /// Once there is one, nothing more is put.
    setback: Option<Setback>,
    /// Of the latest message: whether anything was put for it, and why a copy was dropped.
    has_put: bool,
    dropped: Vec<Error>,
    /// A message that could not be joined, and whose other segments are still on the input.
    unjoined: Option<(Mqmd, Error)>,
}

pub(super) struct MqSession<'n> {
    node: &'n Node,
    post: &'n Post,
    connection: Connection,
    /// `None` while another has the input to itself.
    queue: Option<Queue>,
    is_standing_by: bool,
    policy: BackoutPolicy,
    outlet: Outlet<'n>,
    history: RefMut<'n, History>,
    work: Work,
    /// One that has been got, and that `attend` is to carry out.
    command: Option<Got<'n>>,
    storage: Storage,
    batch: usize,
    backoff: Backoff,
    resumes_at: Option<Instant>,
    trouble: Option<Trouble<'n>>,
    reloads: watch::Receiver<()>,
}

impl<'n> MqSession<'n> {
    pub fn new(
        node: &'n Node,
        post: &'n Post,
        connection: Connection,
        history: RefMut<'n, History>,
    ) -> MqSession<'n> {
        MqSession {
            node,
            post,
            outlet: Outlet::new(
                &node.settings,
                post.settings.context,
                post.number,
                connection.clone(),
            ),
            connection,
            queue: None,
            is_standing_by: false,
            policy: BackoutPolicy::default(),
            history,
            work: Work::default(),
            command: None,
            storage: Storage::default(),
            batch: post.settings.batch.get().into(),
            backoff: Backoff::default(),
            resumes_at: None,
            trouble: None,
            reloads: node.reloaded.subscribe(),
        }
    }

    fn is_control_queue(&self) -> bool {
        self.post.number == self.node.settings.input.len()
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
        self.work.has_put = false;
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
        let warning = self.queue.as_ref().map_or(Reason::NONE, Queue::warning);
        if matches!(warning.code(), mq::MQRC_INCONSISTENT_CCSIDS | mq::MQRC_INCONSISTENT_ENCODINGS)
        {
            let text = format!(
                "its segments differ in character set or encoding, and cannot be joined ({})",
                warning.code()
            );
            self.work.unjoined = Some((md.clone(), Error::new(warning, text)));
        }
        let unjoined = self.work.unjoined.as_ref().map(|(_, cause)| cause.clone());
        let mut got = Got::new(&self.post.input, md, buffer, unjoined.or(verdict));
        let reads_xi = self.node.has_priority_table();
        if reads_xi
            || self.node.settings.control_queue.is_some()
            || commands::may_want_reply(&got.md)
        {
            got.look_into(reads_xi, &mut self.storage);
        }
        Ok(got)
    }

    fn fail_to_get(&mut self, cause: trommel_mqi::Error) -> Result {
        let advice = match cause.reason().code() {
            mq::MQRC_GET_INHIBITED => "",
            mq::MQRC_DATA_LENGTH_ERROR => "; the next message is longer than the channel's MAXMSGL",
            _ => {
                let setback = Setback::from(cause);
                return match setback.remedy {
                    Remedy::Retry => self.handle_setback(setback),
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
        *has_redelivery
            || messages.len() >= self.batch
            || *bytes >= BATCH_BYTES
            || messages.len() + copies.len() + dead_letters.len() >= self.most_operations()
            // Else one crash would condemn a whole batch.
            || self.policy.threshold == 1
    }

    /// Reports and trigger messages count towards MAXUMSGS too.
    fn most_operations(&self) -> usize {
        self.outlet.manager.max_uncommitted_messages / 4
    }

    /// Commits, unless there has been a setback.
    fn commit_work(&mut self) -> Result {
        if let Some(setback) = self.work.setback.take() {
            return self.handle_setback(setback);
        } else if self.work.messages.is_empty() {
            return Ok(());
        }
        if let Err(cause) = self.connection.commit() {
            let Setback { remedy, cause } = cause.into();
            let remedy = if remedy == Remedy::Reconnect { remedy } else { Remedy::Retry };
            return self.handle_setback(Setback { remedy, cause });
        }
        let (work, metrics) = (std::mem::take(&mut self.work), &self.node.metrics);
        let input = &self.post.input.queue;
        metrics.count_messages(input, work.messages.len());
        work.copies.iter().for_each(|destination| metrics.count_copy(destination));
        work.dead_letters.into_iter().for_each(|reason| metrics.count_dead_letter(input, reason));
        self.history.forget(&work.messages);
        (self.trouble, self.backoff) = Default::default();
        Ok(())
    }

    /// Backs out, and prepares for the return of the messages.
    fn handle_setback(&mut self, Setback { remedy, cause }: Setback) -> Result {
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
            Remedy::Retry | Remedy::RetryInPlace if messages.len() > 1 => {
                log::warn!("{}: {cause}; taking its messages one by one", self.post.input.queue);
                if cause.reason().code() == mq::MQRC_SYNCPOINT_LIMIT_REACHED {
                    self.batch = messages.len() / 2;
                }
            }
            Remedy::Retry | Remedy::RetryInPlace => {
                past.lone_failures += 1;
                past.verdict = (past.lone_failures >= TRIES_ALONE).then(|| cause.clone());
                self.pause_for(&cause, remedy);
            }
            Remedy::Wait | Remedy::Stall | Remedy::Reconnect => {
                // What condemned it may be mended by the time that it comes back.
                past.verdict = None;
                // An open cluster queue is bound to one instance, and another may take the message.
                self.outlet.close_all();
                self.pause_for(&cause, remedy);
            }
        }
        Ok(())
    }

    fn pause_for(&mut self, cause: &Error, remedy: Remedy) {
        let (text, pause) =
            (format!("{}: {cause}", self.post.input.queue), self.backoff.next_pause());
        log::warn!("{text}; trying again in {pause:?}");
        let metrics = &self.node.metrics;
        let gauge = if remedy == Remedy::Stall { &metrics.stalled } else { &metrics.blocked };
        self.trouble = Some(metrics.trouble(gauge, text));
        self.resumes_at = Some(Instant::now() + pause);
    }
}

const POISON: Reason = Reason::BACKOUT_THRESHOLD_REACHED;

impl<'n> Session for MqSession<'n> {
    type Received = Got<'n>;

    async fn start(&mut self) -> Result {
        self.survey()?;
        self.open_input()
    }

    async fn prove(&mut self, target: &Target) -> Result<Result> {
        self.prove_target(target)
    }

    async fn receive(&mut self) -> Result<Vec<Got<'n>>> {
        if let Some(time) = self.resumes_at {
            sleep_until(time).await;
            self.resumes_at = None;
        }
        let Some(queue) = &mut self.queue else { return self.open_input().map(|()| Vec::new()) };
        let is_idle = self.work.messages.is_empty();
        let options = if self.post.settings.complete_messages { mq::MQGMO_COMPLETE_MSG } else { 0 };
        let next = match &self.work.unjoined {
            Some((segment, _)) => queue.get_segment_beside(segment),
            None => queue.get(if is_idle { LONGEST_WAIT } else { Duration::ZERO }, options),
        };
        match next {
            Ok(Some((md, buffer))) => {
                let got = self.take_in(md, buffer)?;
                return Ok(self.unless_command(got).into_iter().collect());
            }
            Ok(None) if is_idle => (self.trouble, self.backoff, *self.history) = Default::default(),
            Ok(None) => self.commit_work()?,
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

    async fn set_aside(&mut self, original: &Got<'n>, cause: &Error) -> Result {
        self.refuse(original, cause);
        Ok(())
    }

    fn conclude(&mut self, original: &Got<'n>, outcome: &Outcome) -> bool {
        let mut dropped = std::mem::take(&mut self.work.dropped);
        if self.work.setback.is_some() {
            return false;
        } else if !self.work.has_put
            && let Some(cause) = dropped.pop()
        {
            self.refuse(original, &cause);
            return false;
        }
        for cause in dropped {
            let input = &self.post.input.queue;
            log::warn!("a copy of a message from {input} is not required, and dropped: {cause}");
            self.node.metrics.dropped_copies.inc();
        }
        self.work.setback = self.answer_publisher(original, outcome).err();
        self.work.setback.is_none()
    }

    async fn commit(&mut self, cannot_wait: bool) -> Result {
        let is_unfinished = self.command.is_some() || self.work.unjoined.is_some();
        match self.work.setback.is_some() || (!is_unfinished && (cannot_wait || self.is_due())) {
            true => self.commit_work(),
            false => Ok(()),
        }
    }

    async fn replay(&mut self, replay: &Replay) -> Result<Result> {
        self.commit_work()?;
        self.replay_singly(replay)
    }

    /// A queue that is open cannot be deleted, so every input lets go of its own after a reload.
    async fn attend(&mut self) -> Result {
        if self.reloads.borrow_and_update().has_changed() {
            self.outlet.close_all();
        }
        match self.command.take() {
            Some(command) => self.carry_out(&command).await,
            None => Ok(()),
        }
    }

    /// Segments are set aside all together or not at all.
    async fn finish(&mut self) -> Result {
        if self.work.unjoined.is_some() { Ok(()) } else { self.commit_work() }
    }

    /// A message that loses the connection again and again, alone, is left to `BOTHRESH`.
    async fn back_out(mut self) {
        if !(self.work.has_redelivery && self.work.messages.len() == 1) {
            self.history.excuse(&self.work.messages);
        }
        if self.is_control_queue() {
            self.post.has_control.store(false, Relaxed);
        }
        // Before the input is closed, lest a standby overtake these messages.
        _ = self.connection.back_out();
    }
}
