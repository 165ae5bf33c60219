//! A copy may go only to a later input, so that none can come round again.

use trommel_message::Reason;
use trommel_mqi::Connection;

use crate::error::{Error, Result};
use crate::settings::{Input, Settings};

/// The number after the last input's is the control queue's.
pub(super) fn why_loop(inputs: &[Input], from: usize, to: usize) -> Option<&'static str> {
    match inputs.get(to) {
        None => Some("is the control queue"),
        Some(_) if to == from => Some("is the message's own input"),
        Some(_) if to < from => Some("is an earlier input"),
        Some(input) => (!input.accepts_copies).then_some("is an input without `accepts_copies`"),
    }
}

/// The local queues whose messages reach the relay, each with the number of its input.
#[derive(Default)]
pub(super) struct Entrances(Vec<(String, usize)>);

impl Entrances {
    pub fn find(connection: &Connection, settings: &Settings) -> Result<Entrances> {
        let mut named = Vec::new();
        for (number, input) in settings.input.iter().enumerate() {
            named.push((&input.queue, number));
            named.extend(input.streamed_from.iter().map(|queue| (queue, number)));
        }
        named.extend(settings.control_queue.iter().map(|queue| (queue, settings.input.len())));
        let resolve = |(name, number): (&String, usize)| match connection.base_queue(name) {
            Ok(base) => Ok((base, number)),
            Err(cause) if cause.is_disconnection() => Err(Error::of_mq(cause)),
            // Its own session says what is wrong with it.
            Err(_) => Ok((name.clone(), number)),
        };
        named.into_iter().map(resolve).collect::<Result<_>>().map(Entrances)
    }

    /// `queue` is a resolved name.
    pub fn check(&self, inputs: &[Input], from: usize, queue: &str) -> Result {
        let mut reached = self.0.iter().filter(|(name, _)| name == queue);
        match reached.find_map(|&(_, to)| Some((to, why_loop(inputs, from, to)?))) {
            Some((to, cause)) => {
                let fed = inputs.get(to).filter(|input| input.queue != queue);
                let way = fed.map(|input| format!(" leads to {}, which", input.queue));
                let text = format!("{queue}{} {cause}", way.unwrap_or_default());
                Err(Error::new(Reason::LOOPING_PUBLICATION, text))
            }
            None => Ok(()),
        }
    }
}
