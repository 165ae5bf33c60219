//! Sends copies in rounds, each of which ends when the broker has answered for all of it.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use lapin::BasicProperties;
use trommel_message::Reason;

use super::address::Address;
use super::dead_letters::DeadLetters;
use super::outgoing::Draft;
use super::outlet::{Item, Outlet};
use crate::amqp::connection::frames::header_length;
use crate::amqp::receiving::incoming::Original;
use crate::error::{Error, Result};
use crate::node::Node;

/// A round ends at either, which bounds memory however wide a message fans out.
const ROUND_COPIES: usize = 2048;
const ROUND_BYTES: usize = 8 << 20;

/// A subscription that a consumer has made itself.
pub(crate) struct Requested {
    pub name: String,
    pub level: u8,
}

struct Parcel {
    original: Rc<Original>,
    address: Address,
    properties: BasicProperties,
    requested_as: Option<Requested>,
}

impl Parcel {
    fn item(&self) -> Item<'_> {
        let body = &self.original.delivery.data;
        Item { address: &self.address, properties: &self.properties, body }
    }
}

/// After [`flush`](Publisher::flush), an original that is not held may be acknowledged.
pub(crate) struct Publisher<'n> {
    node: &'n Node,
    pub outlet: Outlet<'n>,
    pub dead_letters: DeadLetters<'n>,
    /// Consumers' own subscriptions whose destinations have gone.
    pub orphans: BTreeSet<String>,
    /// The messages that one of those has kept from a lower level.
    pub stranded: Vec<Rc<Original>>,
    frame_max: usize,
    round: Vec<Parcel>,
    bytes: usize,
}

impl<'n> Publisher<'n> {
    /// `user` is the relay's login.
    pub fn new(node: &'n Node, user: &'n str, outlet: Outlet<'n>) -> Publisher<'n> {
        let frame_max = outlet.frame_max();
        let dead_letters = DeadLetters::new(node, user, frame_max);
        let (orphans, stranded, round) = Default::default();
        Publisher { node, outlet, dead_letters, orphans, stranded, frame_max, round, bytes: 0 }
    }

    pub async fn add(
        &mut self,
        original: &Rc<Original>,
        address: Address,
        copy: Draft<'_>,
        requested_as: Option<Requested>,
    ) -> Result {
        let (properties, length) = header_length(copy.properties());
        let checked = match length.filter(|&length| length <= self.frame_max) {
            Some(_) => address.check(),
            None => {
                let text = "with the relay's own, the headers do not fit one frame";
                Err(Error::new(Reason::MSG_TOO_BIG_FOR_Q, text))
            }
        };
        match checked {
            Ok(()) => self.round.push(Parcel {
                original: original.clone(),
                address,
                properties,
                requested_as,
            }),
            Err(cause) => self.dead_letters.add(original, Some(&address), &cause),
        }
        self.account(original.delivery.data.len() + length.unwrap_or(0)).await
    }

    /// Dead-letters a message of which no copy is made.
    pub async fn refuse(&mut self, original: &Rc<Original>, cause: &Error) -> Result {
        self.dead_letters.add(original, None, cause);
        self.account(original.delivery.data.len()).await
    }

    async fn account(&mut self, bytes: usize) -> Result {
        self.bytes += bytes;
        let count = self.round.len() + self.dead_letters.fresh_count();
        if self.bytes >= ROUND_BYTES || count >= ROUND_COPIES {
            self.flush().await?;
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> Result {
        let (round, mut gone) = (std::mem::take(&mut self.round), HashMap::new());
        self.bytes = 0;
        let answers = self.outlet.send(&round.iter().map(Parcel::item).collect::<Vec<_>>()).await?;
        for (Parcel { original, address, requested_as, .. }, answer) in round.iter().zip(answers) {
            let (metrics, label) = (&self.node.metrics, address.label());
            let Err(cause) = answer else {
                metrics.count_copy(&metrics.destination_copies.of(&label));
                continue;
            };
            metrics.destination_failures.of(&label).inc();
            if let Some(Requested { name: id, level }) =
                requested_as.as_ref().filter(|_| cause.is_missing())
            {
                if !gone.contains_key(id) {
                    gone.insert(id, self.outlet.topology.is_gone(address).await?);
                }
                if gone[id] {
                    self.orphans.insert(id.clone());
                    let is_known = self.stranded.last().is_some_and(|it| Rc::ptr_eq(it, original));
                    self.stranded.extend((*level > 0 && !is_known).then(|| original.clone()));
                    continue;
                }
            }
            match cause.is_oversized() {
                true => self.dead_letters.add_oversized(original, &cause),
                false => self.dead_letters.add(original, Some(address), &cause),
            }
        }
        self.dead_letters.flush(&mut self.outlet, round.is_empty()).await
    }
}
