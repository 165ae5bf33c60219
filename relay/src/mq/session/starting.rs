//! What a session finds out before it takes a message.

use std::sync::atomic::Ordering::Relaxed;

use libmqm_sys as mq;
use tokio::time::Instant;
use trommel_engine::internal::Destination;
use trommel_message::Reason;

use super::{LONGEST_WAIT, MqSession};
use crate::error::{Error, Result};
use crate::loaded::Target;
use crate::mq::input;
use crate::mq::loops::Entrances;
use crate::mq::outlet::NO_DEAD_LETTER_QUEUE;
use crate::mq::setback::{Remedy, Setback};

impl MqSession<'_> {
    pub(super) fn survey(&mut self) -> Result {
        self.inquire()?;
        self.outlet.entrances = Entrances::find(&self.connection, &self.node.settings)?;
        self.check_streaming()?;
        // Later on, one queue that has gone must not stop the messages of all others.
        if self.node.has_been_ready() {
            return Ok(());
        }
        match self.outlet.dead_letter_queue() {
            // One subscriber's full queue would stall all.
            "" if self.node.settings.control_queue.is_some() => {
                return Err(Error::setting(format_args!(
                    "`control_queue` needs a dead-letter queue, but {NO_DEAD_LETTER_QUEUE}"
                )));
            }
            "" => log::warn!(
                "{NO_DEAD_LETTER_QUEUE}; without BOQNAME, a bad message will stall its input"
            ),
            queue => {
                let (queue, queue_manager) = (queue.into(), String::new());
                let target =
                    Target { queue, queue_manager, open_options: mq::MQOO_SET_ALL_CONTEXT };
                self.prove_open(&target)?.map_err(|cause| cause.about("the dead-letter queue"))?;
            }
        }
        self.node.targets().iter().try_for_each(|target| self.prove_target(target)?)
    }

    pub(super) fn prove_target(&self, target: &Target) -> Result<Result> {
        Ok(self.prove_open(target)?.map_err(|cause| cause.about("a destination")))
    }

    /// The inner error is the queue's.
    fn prove_open(&self, Target { queue, queue_manager, open_options }: &Target) -> Result<Result> {
        match self.outlet.prove(queue, queue_manager, *open_options) {
            Ok(_) => {}
            Err(Setback { remedy: Remedy::Reconnect, cause }) => return Err(cause),
            Err(Setback { remedy: Remedy::Wait | Remedy::Retry, cause }) => log::warn!("{cause}"),
            Err(Setback { cause, .. }) => return Ok(Err(cause)),
        }
        Ok(Ok(()))
    }

    fn check_streaming(&self) -> Result {
        let (input, Some(source)) = (&self.post.input.queue, &self.post.input.streamed_from) else {
            return Ok(());
        };
        let found = self
            .connection
            .streaming(source)
            .and_then(|it| Ok((it, self.connection.base_queue(input)?)));
        let (streaming, own) = match found {
            Ok(found) => found,
            Err(cause) if cause.is_disconnection() => return Err(Error::of_mq(cause)),
            Err(cause) => {
                log::warn!("cannot tell whether {source} streams to {input}: {cause}");
                return Ok(());
            }
        };
        let must_duplicate = self.node.outline().destinations.iter().any(|to| {
            to.must_duplicate
                && to
                    .source
                    .as_ref()
                    .is_some_and(|pattern| Destination::source_fits(pattern, source))
        });
        if ![input, &own].contains(&&streaming.queue) {
            log::warn!(
                "{source} has STREAMQ('{}'), so {input} may get none of its messages",
                streaming.queue
            );
        } else if must_duplicate && !streaming.must_duplicate {
            log::warn!(
                "a rule for {source} has MustDuplicate, but the queue manager may drop duplicates; \
                 set STRMQOS(MUSTDUP)"
            );
        }
        Ok(())
    }

    pub(super) fn open_input(&mut self) -> Result {
        let (name, is_control_queue) = (&self.post.input.queue, self.is_control_queue());
        if !(is_control_queue || self.post.has_control.load(Relaxed)) {
            self.resumes_at = Some(Instant::now() + LONGEST_WAIT / 20);
            return Ok(());
        }
        let may_stand_by = self.node.settings.single_active_consumer;
        let cause =
            match input::open(&self.connection, &self.post.input, may_stand_by || is_control_queue)
            {
                Ok(queue) => {
                    log::info!("consuming {name}");
                    (self.queue, self.trouble) = (Some(queue), None);
                    self.post.has_control.fetch_or(is_control_queue, Relaxed);
                    return self.inquire();
                }
                Err(cause) => Error::of_mq(cause),
            };
        match cause.reason() {
            Reason::OBJECT_IN_USE if is_control_queue => {
                let text = format!(
                    "{cause}; another relay has it, or the queue manager lacks PSMODE(COMPAT)"
                );
                self.pause_for(&Error::new(cause.reason(), text), Remedy::Wait);
            }
            Reason::OBJECT_IN_USE if may_stand_by => {
                if !std::mem::replace(&mut self.is_standing_by, true) {
                    log::info!("standing by: another has {name} open");
                }
                self.resumes_at = Some(Instant::now() + LONGEST_WAIT);
            }
            Reason::OBJECT_IN_USE | Reason::SUBSCRIPTION_IN_USE => {
                self.pause_for(&cause, Remedy::Wait)
            }
            _ => return Err(cause),
        }
        Ok(())
    }
}
