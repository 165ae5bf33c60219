//! The other matchers.

mod a_tree;
mod mqtt;
mod pugixml;
mod quamina;

use anyhow::Result;
use trommel_engine::Message;

use crate::sections::Peer;
use crate::workload::filter::{Filter, Term};
use crate::workload::spelling::join;
use crate::workload::{Kind, Workload};

/// At 100,000 it takes 3.7 GB.
const MOST_FOR_QUAMINA: usize = 20_000;

/// The peer for a workload, unless it cannot take that size.
pub fn load<'a>(
    kind: Kind,
    workload: &Workload,
    size: usize,
    messages: &'a [Message<'a>],
) -> Result<Option<Peer<'a>>> {
    let is_slow = kind != Kind::Topics && size > 1_000;
    let messages = if is_slow { &messages[..messages.len().min(200)] } else { messages };
    let filters = (0..size).map(|number| workload.filter(number));
    Ok(Some(match kind {
        Kind::Props | Kind::Ranges => a_tree::load(filters, messages)?,
        Kind::Xml => pugixml::load(filters, messages)?,
        Kind::Json if size > MOST_FOR_QUAMINA => return Ok(None),
        Kind::Json => quamina::load(filters, messages)?,
        Kind::Topics => mqtt::load(filters, messages)?,
    }))
}

/// The order that suits a peer which takes the operands of AND as they come.
fn rarest_first(mut filter: Filter, spell: fn(&Term) -> String) -> String {
    filter.terms.sort_by(|a, b| a.chance.total_cmp(&b.chance));
    join(&filter.terms, " and ", spell)
}
