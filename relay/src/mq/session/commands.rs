//! `psc` commands, and their `pscr` replies, which are in the command's own unit of work.

use std::convert::Infallible;

use libmqm_sys as mq;
use trommel_definitions::internal::error;
use trommel_engine::topics::internal::{Conditions, Owner};
use trommel_engine::topics::{Completion, Reply};
use trommel_engine::{Outcome, Replay};
use trommel_message::internal::Escaped;
use trommel_message::{Mqmd, Reason};

use super::MqSession;
use crate::control_destinations::{Occasion, check_destination};
use crate::error::{Error, NOT_AUTHORIZED, Result};
use crate::mq::input::{Command, Got};
use crate::mq::outlet::{Done, Parcel};
use crate::mq::setback::Setback;

/// A request gets every reply, and a datagram those that its report options ask for.
fn wants_reply(md: &Mqmd, completion: Completion) -> bool {
    let option = if completion == Completion::Ok { mq::MQRO_PAN } else { mq::MQRO_NAN };
    let is_asked = match md.msg_type() {
        mq::MQMT_REQUEST => true,
        mq::MQMT_DATAGRAM => md.report() & option != 0,
        _ => false,
    };
    is_asked && !md.reply_to_q().is_empty()
}

pub(super) fn may_want_reply(md: &Mqmd) -> bool {
    wants_reply(md, Completion::Ok) || wants_reply(md, Completion::Error)
}

impl<'n> MqSession<'n> {
    /// Keeps a command for [`carry_out`](Self::carry_out). Returns any other message.
    pub(super) fn unless_command(&mut self, mut got: Got<'n>) -> Option<Got<'n>> {
        let misplaced = |text: &str| Some(Error::new(Reason::RFH_COMMAND_ERROR, text));
        let takes_commands =
            self.node.settings.control_queue.is_some() && got.input.streamed_from.is_none();
        match (got.command, self.is_control_queue()) {
            _ if got.verdict.is_some() => {}
            (Some(Command::Publish), true) => {
                got.verdict = misplaced("a Publish goes to an input, not to the control queue")
            }
            (Some(Command::Publish), false) if takes_commands || self.owes_answer(&got) => {
                let checked = self.node.engine.topics().command(&got.as_sent(), || Ok(()));
                got.verdict = checked.cause().cloned().map(Error::of_engine);
            }
            (Some(Command::Other), false) if takes_commands => {
                got.verdict = misplaced("this command goes to the control queue");
            }
            (command, is_control_queue)
                if is_control_queue || (takes_commands && command.is_some()) =>
            {
                self.command = Some(got);
                return None;
            }
            _ => {}
        }
        Some(got)
    }

    /// The original of a streamed message is another program's to answer.
    fn owes_answer(&self, got: &Got<'_>) -> bool {
        (got.command.is_some() || self.is_control_queue())
            && (got.command == Some(Command::Publish) || self.node.settings.control_queue.is_some())
            && got.input.streamed_from.is_none()
            && may_want_reply(&got.md)
    }

    pub(super) async fn carry_out(&mut self, got: &Got<'n>) -> Result {
        let node = self.node;
        let _turn = node.retaining.lock().await;
        let mut reply = node.until_written(|| self.try_command(got)).await?;
        let replay = Replay::from(reply.replay().clone());
        let identity = *self.work.messages.last().expect("the command has been got");
        let is_replayed = self.history.of(identity).is_replayed;
        let delivered = match is_replayed {
            true => Ok(Ok(())),
            false if replay.copies().len() <= self.most_operations() => {
                self.replay_in_work(&replay)
            }
            false => match self.replay_ahead(&replay)? {
                Ok(()) => {
                    self.history.of(identity).is_replayed = true;
                    return Ok(());
                }
                Err(cause) => {
                    self.history.of(identity).verdict = Some(self.abandon(&replay, &cause).await);
                    return Ok(());
                }
            },
        };
        self.work.setback = match delivered {
            Ok(Ok(())) => self.conclude_command(got, &reply).err(),
            Ok(Err(cause)) => {
                let cause = self.abandon(&replay, &cause).await;
                reply.amend(Completion::Error, error(cause.reason(), cause.to_string()));
                self.conclude_command(got, &reply).err()
            }
            Err(setback) => Some(setback),
        };
        node.take_stock();
        self.commit_work()
    }

    /// Fails if the state file does.
    fn try_command(&self, got: &Got<'_>) -> Result<Reply, trommel_engine::Error> {
        let (settings, user) =
            (&self.node.settings, String::from_utf8_lossy(got.md.user_identifier()));
        let check_destination = &|queue: &str, manager: &str| {
            check_destination(settings, &user, queue, Occasion::Request)
                .map_err(|text| error(Reason::NOT_AUTHORIZED, text))?;
            let opened = self.outlet.prove(queue, manager, mq::MQPMO_SET_ALL_CONTEXT);
            opened.and_then(|queue| self.outlet.refuse_loop(&queue)).map_err(
                |Setback { cause, .. }| {
                    let is_denied = cause.reason() == NOT_AUTHORIZED;
                    error(
                        if is_denied { Reason::NOT_AUTHORIZED } else { Reason::Q_NAME_ERROR },
                        cause.to_string(),
                    )
                },
            )
        };
        let conditions = Conditions {
            check_destination,
            most_registrations: Some(settings.control_limit as usize),
            is_repeat: got.md.backout_count() > 0,
        };
        let reply =
            Owner(self.node.engine.topics()).command_under(&got.as_sent(), &conditions, || Ok(()));
        match reply.cause() {
            Some(cause) if cause.reason() == Reason::RESOURCE_PROBLEM => Err(cause.clone()),
            _ => Ok(reply),
        }
    }

    /// The inner error is that of a copy that could be neither put nor dead-lettered.
    fn replay_in_work(&mut self, replay: &Replay) -> Result<Result, Setback> {
        for put in replay.puts() {
            let done = Parcel::subscribed(&put).and_then(|parcel| {
                match self.put_counted(&parcel, false) {
                    Err(setback) if setback.spares_the_work() => {
                        self.dead_letter_copy(&parcel, &setback.cause)
                    }
                    done => done,
                }
            });
            match done {
                Err(setback) if setback.spares_the_work() => return Ok(Err(setback.cause)),
                done => done?,
            }
        }
        Ok(Ok(()))
    }

    /// For more than one unit of work holds. The command goes back to its queue meanwhile, so that
    /// a crash repeats it.
    fn replay_ahead(&mut self, replay: &Replay) -> Result<Result> {
        self.connection.back_out().map_err(Error::of_mq)?;
        self.history.excuse(&std::mem::take(&mut self.work).messages);
        self.replay_singly(replay)
    }

    /// Ends the new registrations.
    async fn abandon(&self, replay: &Replay, cause: &Error) -> Error {
        let Err(refusal) = self
            .node
            .until_written(|| Err::<Infallible, _>(self.node.engine.abandon(replay)))
            .await;
        Error::new(refusal.reason(), format_args!("{refusal}: {cause}"))
    }

    /// A command that fails, and whose sender would not hear of that, is set aside.
    fn conclude_command(&mut self, got: &Got<'_>, reply: &Reply) -> Done {
        self.node.metrics.count_request(reply.reason());
        let user = String::from_utf8_lossy(got.md.user_identifier());
        match reply.cause().filter(|_| reply.completion() == Completion::Error) {
            Some(cause) => {
                let cause = Error::of_engine(cause.clone());
                log::warn!("a command of `{}` is refused: {cause}", Escaped(&user));
                if !wants_reply(&got.md, Completion::Error) {
                    return self.put_aside(got, &cause);
                }
            }
            None => log::info!("a command of `{}` is carried out", Escaped(&user)),
        }
        self.answer(got, reply)
    }

    /// It is a warning if a filter failed and others got the publication, and an error if none did.
    pub(super) fn answer_publisher(&mut self, got: &Got<'_>, outcome: &Outcome) -> Done {
        if !self.owes_answer(got) {
            return Ok(());
        }
        let mut reply = self.node.engine.topics().command(&got.as_sent(), || Ok(()));
        if let Some(problem) = outcome.errors().next() {
            let is_taken = outcome.put_count() > 0 || outcome.publication().is_to_be_retained();
            let completion = if is_taken { Completion::Warning } else { Completion::Error };
            reply.amend(completion, error(problem.reason(), problem.text()));
        }
        self.answer(got, &reply)
    }

    pub(super) fn answer_refused(&mut self, got: &Got<'_>, cause: &Error) -> Done {
        if !self.owes_answer(got) {
            return Ok(());
        }
        let cause = error(cause.reason(), cause.to_string());
        let mut reply = match got.command {
            Some(Command::Publish) => self.node.engine.topics().command(&got.as_sent(), || Ok(())),
            _ => Reply::to(&got.md),
        };
        reply.amend(Completion::Error, cause);
        self.answer(got, &reply)
    }

    /// A sender's reply queue holds nobody up.
    fn answer(&mut self, got: &Got<'_>, reply: &Reply) -> Done {
        if !wants_reply(&got.md, reply.completion()) {
            return Ok(());
        }
        let [queue, manager] =
            [got.md.reply_to_q(), got.md.reply_to_q_mgr()].map(String::from_utf8_lossy);
        let message = reply.to_message();
        let parcel = Parcel::reply(&message, &queue, &manager);
        let cause = match self.outlet.put_reply(&parcel) {
            Err(setback) if setback.spares_the_work() => setback.cause,
            done => return done,
        };
        match self.dead_letter_copy(&parcel, &cause) {
            Err(setback) if setback.spares_the_work() => {
                log::warn!("a reply is dropped: {cause}");
                self.node.metrics.dropped_copies.inc();
                Ok(())
            }
            done => done,
        }
    }
}
