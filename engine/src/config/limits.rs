//! The keys of `[limits]`.

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::{Escaped, did_you_mean};
use trommel_topics::Options;

use crate::Error;

/// A key, its greatest value, and where the value goes.
type Limit = (&'static str, u64, fn(&mut Options, u64));

const LARGE: u64 = 1 << 30;

const LIMITS: [Limit; 16] = [
    ("message_bytes", LARGE, |to, n| to.settings.read.limits.message_bytes = n as usize),
    ("max_inflated_bytes", LARGE, |to, n| to.settings.read.limits.inflated_bytes = n as usize),
    ("depth", LARGE, |to, n| to.settings.read.limits.depth = n as usize),
    ("nodes", LARGE, |to, n| to.settings.read.limits.nodes = n as usize),
    ("headers", LARGE, |to, n| to.settings.read.limits.headers = n as usize),
    ("entity_bytes", LARGE, |to, n| to.settings.read.limits.entity_bytes = n as usize),
    ("entity_expansions", LARGE, |to, n| to.settings.read.limits.entity_expansions = n as usize),
    ("entity_depth", 64, |to, n| to.settings.read.limits.entity_depth = n as usize),
    ("selector_bytes", 1 << 20, |to, n| to.compile = to.compile.clone().max_length(n as usize)),
    ("selector_nesting", 10_000, |to, n| to.compile = to.compile.clone().max_nesting(n as usize)),
    ("steps", 1 << 40, |to, n| to.settings.steps = n),
    ("steps_per_node", 1 << 20, |to, n| to.settings.steps_per_node = n),
    ("value_bytes", LARGE, |to, n| to.settings.value_bytes = n as usize),
    ("message_steps_factor", 1 << 20, |to, n| to.settings.message_steps_factor = n),
    ("retained_publications", LARGE, |to, n| to.retained_publications = n as usize),
    ("retained_bytes", 1 << 40, |to, n| to.retained_bytes = n.try_into().unwrap_or(usize::MAX)),
];

pub(super) fn set(options: &mut Options, name: &str, value: u64) -> Result<(), Error> {
    let Some((_, most, store)) = LIMITS.iter().find(|limit| limit.0 == name) else {
        let hint = did_you_mean(name, LIMITS.map(|limit| limit.0));
        return Err(error(Reason::OPTIONS_ERROR, format!("unknown key `{}`{hint}", Escaped(name))));
    };
    if value > *most {
        let text = format!("`{name}`: {value} is more than the greatest value, {most}");
        return Err(error(Reason::OPTIONS_ERROR, text));
    }
    store(options, value);
    Ok(())
}
