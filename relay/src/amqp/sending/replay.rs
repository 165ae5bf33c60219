//! Retained publications keep their AMQP properties in a property of their own.

use amq_protocol::protocol::basic::{gen_properties, parse_properties};
use lapin::BasicProperties;
use trommel_engine::Replay;
use trommel_message::{Message, Property};

use super::address::{Address, Kind};
use super::outgoing::Draft;
use super::outlet::{Answer, Item, Outlet};
use crate::amqp::headers;
use crate::amqp::receiving::incoming::Original;
use crate::error::Result;

/// It is stored data: the state file has it.
const PROPERTIES: &str = "trommel.amqp";
const AT_ONCE: usize = 256;

pub(crate) fn keep_properties(original: &Original, user: &str, message: &mut Message<'_>) {
    let properties = Draft::copy(original, user).properties();
    if let Ok(written) = gen_properties(&properties)(Vec::new().into()) {
        _ = message.set_property(PROPERTIES, Property::Bytes(&written.write));
    }
}

/// Another program may have written the state file.
fn kept_properties(message: &Message<'_>) -> BasicProperties {
    let parsed = message.properties().find_map(|property| match property {
        (PROPERTIES, Property::Bytes(bytes)) => parse_properties(bytes).ok(),
        _ => None,
    });
    parsed.map(|(_, properties)| properties).unwrap_or_default()
}

/// The inner error is that of the first copy that its queue refused.
pub(crate) async fn send(replay: &Replay, kind: Kind, outlet: &mut Outlet<'_>) -> Result<Answer> {
    let mut copies = replay.copies().peekable();
    while copies.peek().is_some() {
        let mut parcels = Vec::new();
        for (message, outcome) in copies.by_ref().take(AT_ONCE) {
            let kept = kept_properties(message);
            let key = headers::text(&kept, headers::ROUTING_KEY);
            for put in outcome.puts(message) {
                let address = Address::of_destination(put.queue(), kind, key.unwrap_or(""));
                if let Err(cause) = address.check() {
                    return Ok(Err(cause));
                }
                parcels.push((
                    address,
                    Draft::replayed(&kept, message, &put).properties(),
                    message.buffer(),
                ));
            }
        }
        let items =
            parcels.iter().map(|(address, properties, body)| Item { address, properties, body });
        let answers = outlet.send(&items.collect::<Vec<_>>()).await?;
        if let Some(refusal) = answers.into_iter().find(Result::is_err) {
            return Ok(refusal);
        }
    }
    Ok(Ok(()))
}
