//! An input queue, and the messages that come from it.

use libmqm_sys as mq;
use trommel_engine::PublishOptions;
use trommel_message::internal::{Escaped, Scalar, Storage, View};
use trommel_message::{Message, Mqmd, ReadOptions, Xi};
use trommel_mqi::{Connection, Queue};

use crate::error::{Error, Result};
use crate::settings::Input;
use crate::transport::Received;
use crate::xi::read_attribute;

/// Before the name of an SAP XI attribute. JMS and MQSETMP allow no hyphen in a name.
const XI_PREFIXES: [&[u8]; 2] = [b"x_xi_", b"x-xi-"];

/// Opens the queue, and subscribes it to its topic if it has one.
pub(super) fn open(
    connection: &Connection,
    input: &Input,
    is_exclusive: bool,
) -> Result<Queue, trommel_mqi::Error> {
    let access = if is_exclusive { mq::MQOO_INPUT_EXCLUSIVE } else { mq::MQOO_INPUT_SHARED };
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

/// The `Command` of a `psc` folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Command {
    Publish,
    DeletePub,
    /// One about a registration, or an unknown one.
    Other,
}

pub(super) struct Got<'n> {
    pub input: &'n Input,
    pub md: Mqmd,
    pub buffer: Vec<u8>,
    /// Why it is to be set aside unread.
    pub verdict: Option<Error>,
    /// These two are known only after [`look_into`](Got::look_into).
    pub command: Option<Command>,
    xi: Option<Box<Xi>>,
}

impl<'n> Got<'n> {
    pub fn new(input: &'n Input, md: Mqmd, buffer: Vec<u8>, verdict: Option<Error>) -> Got<'n> {
        Got { input, md, buffer, verdict, command: None, xi: None }
    }

    /// Without what its input adds.
    pub fn as_sent(&self) -> Message<'_> {
        Message::from_mq(self.md.clone(), self.buffer.as_slice())
    }

    /// Reads from its headers what the engine does not. A broken header is the engine's to report.
    pub fn look_into(&mut self, reads_xi: bool, storage: &mut Storage) {
        let (message, options) =
            (Message::from_mq(self.md.clone(), self.buffer.as_slice()), &ReadOptions::DEFAULT);
        if View::admit(&message, options).is_err() {
            return;
        }
        let view = View::new(&message, options, storage);
        self.command = view.command_folder().map(|folder| {
            match folder.child(b"Command").and_then(|name| name.text()).map(<[u8]>::trim_ascii) {
                Some(b"Publish") => Command::Publish,
                Some(b"DeletePub") => Command::DeletePub,
                _ => Command::Other,
            }
        });
        match reads_xi.then(|| xi_of(&view)) {
            Some(Ok(xi)) => self.xi = xi,
            Some(Err(cause)) => _ = self.verdict.get_or_insert(cause),
            None => {}
        }
    }
}

fn xi_of(view: &View<'_>) -> Result<Option<Box<Xi>>> {
    let (mut given, mut xi) = (Vec::new(), None::<Box<Xi>>);
    view.for_each_property(|name, value| {
        given.extend(
            XI_PREFIXES.iter().find_map(|prefix| name.strip_prefix(*prefix)).map(|it| (it, value)),
        );
    });
    // Of a repeated name the first counts.
    for (attribute, value) in given.into_iter().rev() {
        let attribute = String::from_utf8_lossy(attribute);
        let text = match value {
            Scalar::Text(text) => str::from_utf8(text).ok(),
            _ => None,
        };
        read_attribute(&attribute, text, xi.get_or_insert_default()).map_err(|cause| {
            cause.about(format_args!("property `x_xi_{}`", Escaped(&attribute)))
        })?;
    }
    Ok(xi)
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
        let mut message = self.as_sent();
        message.set_queue(self.input.source());
        if let Some(xi) = &self.xi {
            message.xi_mut().clone_from(xi);
        }
        if let Some(topic) = &self.input.topic {
            message.set_topic(topic);
        }
        if let Some(exchange) = &self.input.exchange {
            message.set_exchange(exchange);
        }
        Ok(message)
    }
}
