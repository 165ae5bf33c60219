//! An input queue, and the messages that come from it.

use libmqm_sys as mq;
use trommel_engine::PublishOptions;
use trommel_message::{Message, Mqmd};
use trommel_mqi::{Connection, Queue};

use crate::error::{Error, Result};
use crate::settings::{Input, Settings};
use crate::transport::Received;

/// Opens the queue, and subscribes it to its topic if it has one.
pub(super) fn open(
    connection: &Connection,
    settings: &Settings,
    input: &Input,
) -> Result<Queue, trommel_mqi::Error> {
    let access = match settings.single_active_consumer {
        true => mq::MQOO_INPUT_EXCLUSIVE,
        false => mq::MQOO_INPUT_SHARED,
    };
    let output = if input.subscribe.is_some() { mq::MQOO_OUTPUT } else { 0 };
    // What a client has read ahead is outside every unit of work.
    let options = mq::MQOO_INQUIRE | mq::MQOO_SAVE_ALL_CONTEXT | mq::MQOO_NO_READ_AHEAD;
    let queue = connection.open(&input.queue, "", access | output | options)?;
    if let Some(topic) = &input.subscribe {
        let name = input.subscription.clone().unwrap_or_else(|| format!("trommel.{}", input.queue));
        let options = if input.new_publications_only { mq::MQSO_NEW_PUBLICATIONS_ONLY } else { 0 };
        queue.subscribe(&name, topic, options)?;
    }
    Ok(queue)
}

pub(super) struct Got<'n> {
    pub input: &'n Input,
    pub md: Mqmd,
    pub buffer: Vec<u8>,
    /// Why it is to be set aside unread.
    pub verdict: Option<Error>,
}

impl Received for Got<'_> {
    fn input(&self) -> &str {
        &self.input.queue
    }

    /// The queue manager, not the relay, is the member of a cluster.
    fn publish_options(&self) -> PublishOptions<'static> {
        PublishOptions::new().local_only(true)
    }

    /// A copy bears no mark. The order of the inputs keeps it from going round.
    fn is_replica(&self) -> bool {
        false
    }

    fn read(&self) -> Result<Message<'_>> {
        self.verdict.clone().map_or(Ok(()), Err)?;
        let mut message = Message::from_mq(self.md.clone(), self.buffer.as_slice());
        message.set_queue(&self.input.queue);
        if let Some(topic) = &self.input.topic {
            message.set_topic(topic);
        }
        if let Some(exchange) = &self.input.exchange {
            message.set_exchange(exchange);
        }
        Ok(message)
    }
}
