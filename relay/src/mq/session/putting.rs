//! A message's copies, and what becomes of those that a queue refuses.

use trommel_engine::{Put, PutKind, Replay};

use super::{MqSession, POISON};
use crate::error::{Error, Result};
use crate::mq::input::Got;
use crate::mq::outlet::Parcel;
use crate::mq::setback::{Remedy, Setback};

impl MqSession<'_> {
    pub(super) fn put_copy(&mut self, original: &Got<'_>, put: &Put<'_>) -> Result<(), Setback> {
        let parcel = Parcel::copy(original, put)?;
        let Err(setback) = self.put_counted(&parcel, true) else { return Ok(()) };
        // The queue of one that has subscribed itself must not keep the message from all others.
        let is_consumers = put.subscriber().is_some_and(|to| to.is_isolated());
        if !setback.spares_the_work() || (put.is_required() && !is_consumers) {
            return Err(setback);
        }
        let Setback { cause, .. } = setback;
        let may_dead_letter =
            put.is_required() || put.may_dead_letter() || put.kind() == PutKind::Replica;
        match may_dead_letter.then(|| self.dead_letter_copy(&parcel, &cause)) {
            Some(Ok(())) => {}
            Some(Err(setback)) if !setback.spares_the_work() => return Err(setback),
            Some(Err(setback)) if put.is_required() => {
                let text = format!(
                    "a copy can be neither put ({cause}) nor dead-lettered: {}",
                    setback.cause
                );
                let remedy = if setback.remedy == Remedy::SetAside {
                    Remedy::SetAside
                } else {
                    Remedy::Stall
                };
                return Err(Setback { remedy, cause: Error::new(cause.reason(), text) });
            }
            _ => self.work.dropped.push(cause),
        }
        Ok(())
    }

    pub(super) fn put_counted(
        &mut self,
        parcel: &Parcel<'_>,
        is_of_last_get: bool,
    ) -> Result<(), Setback> {
        let metrics = &self.node.metrics;
        let done = self.outlet.put(parcel, self.queue.as_ref(), is_of_last_get);
        done.inspect_err(|_| _ = metrics.destination_failures.of(parcel.queue).inc())?;
        self.work.copies.push(metrics.destination_copies.of(parcel.queue));
        self.work.has_put = true;
        Ok(())
    }

    pub(super) fn dead_letter_copy(
        &mut self,
        parcel: &Parcel<'_>,
        cause: &Error,
    ) -> Result<(), Setback> {
        let input = self.queue.as_ref().expect("a message came from it");
        self.outlet.put_dead_letter(parcel, cause.reason(), input)?;
        log::warn!("a put for a message from {} is a dead letter: {cause}", self.post.input.queue);
        self.work.dead_letters.push(cause.reason());
        self.work.has_put = true;
        Ok(())
    }

    /// Sets the message aside, and tells its sender if that has asked.
    pub(super) fn refuse(&mut self, original: &Got<'_>, cause: &Error) {
        let done = self.put_aside(original, cause);
        self.work.setback = done.and_then(|()| self.answer_refused(original, cause)).err();
    }

    /// Each of the two queues stands in for the other.
    pub(super) fn put_aside(&mut self, original: &Got<'_>, cause: &Error) -> Result<(), Setback> {
        let input = self.queue.as_ref().expect("the message came from it");
        let (parcel, reason) =
            (Parcel::original(original, self.node.outline().keeps_coa_cod), cause.reason());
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

    /// Each is a unit of work, since there may be more than MAXUMSGS. The inner error is a queue's.
    pub(super) fn replay_singly(&mut self, replay: &Replay) -> Result<Result> {
        for put in replay.puts() {
            let done = Parcel::subscribed(&put)
                .and_then(|parcel| self.outlet.put(&parcel, self.queue.as_ref(), false));
            if let Err(Setback { remedy, cause }) =
                done.and_then(|()| Ok(self.connection.commit()?))
            {
                return if remedy == Remedy::Reconnect { Err(cause) } else { Ok(Err(cause)) };
            }
        }
        Ok(Ok(()))
    }
}
