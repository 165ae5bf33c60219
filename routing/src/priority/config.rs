//! Priority filters as they are written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::Place;
use trommel_message::{MessageType, UsageSite};

use crate::options::{allow_builder, builders};
use crate::{AddressId, AddressPattern, Dialect, Prefix, QueueOptions};

/// The `[priority]` table of a configuration.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
#[non_exhaustive]
pub struct PriorityConfig {
    /// The site of messages and filters that name none: the Integration Server, inbound.
    pub site: UsageSite,
    /// EO_MSG_SIZE_LIMIT. Larger inbound EO requests go to XBTL: 0, which turns that off.
    pub large_message_kb: u32,
    /// EO_MSG_SIZE_LIMIT_PARALLEL, how many large messages are worked on at a time: 1.
    pub large_message_parallel: u32,
    /// EO_INBOUND_PARALLEL, how many queue names an EO prefix has, 1 to 10,000: 1.
    pub inbound_parallel: u32,
    /// EO_OUTBOUND_PARALLEL, the same for each receiver. Without it, names carry no number.
    pub outbound_parallel: Option<u32>,
    /// The most unfinished messages in all in-memory queues together: 1,000,000.
    pub max_messages: usize,
    /// The most EOIO contexts with unfinished messages: 100,000.
    pub max_contexts: usize,
    /// Weights that differ from the prefixes' defaults.
    pub weights: BTreeMap<Prefix, u32>,
    /// The named sender and receiver IDs.
    pub id: BTreeMap<String, AddressPattern>,
    /// The filters, in sequence.
    pub filter: Vec<Filter>,
}

impl Default for PriorityConfig {
    fn default() -> PriorityConfig {
        let QueueOptions { max_messages, max_contexts, large_message_parallel, weights } =
            QueueOptions::default();
        PriorityConfig {
            site: UsageSite::default(),
            large_message_kb: 0,
            large_message_parallel,
            inbound_parallel: 1,
            outbound_parallel: None,
            max_messages,
            max_contexts,
            weights,
            id: BTreeMap::new(),
            filter: Vec::new(),
        }
    }
}

impl PriorityConfig {
    /// The settings that concern [`PriorityQueues`](crate::PriorityQueues).
    pub fn queue_options(&self) -> QueueOptions {
        QueueOptions {
            max_messages: self.max_messages,
            max_contexts: self.max_contexts,
            large_message_parallel: self.large_message_parallel,
            weights: self.weights.clone(),
        }
    }
}

/// Which side of a size a filter takes. A payload of just that size is on neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SizeOperator {
    /// Below it.
    Smaller,
    /// Above it.
    Larger,
}

/// A condition on the size of the payload, which is the buffer without its headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `operator` and `kb`")]
#[non_exhaustive]
pub struct Size {
    /// Smaller or larger.
    pub operator: SizeOperator,
    /// In units of 1,024 bytes, up to 9,999,999.
    pub kb: u32,
}

impl Size {
    /// Payloads below `kb`.
    pub fn smaller(kb: u32) -> Size {
        Size { operator: SizeOperator::Smaller, kb }
    }

    /// Payloads above `kb`.
    pub fn larger(kb: u32) -> Size {
        Size { operator: SizeOperator::Larger, kb }
    }

    pub(super) fn holds(self, bytes: u64) -> bool {
        match self.operator {
            SizeOperator::Smaller => bytes < u64::from(self.kb) * 1024,
            SizeOperator::Larger => bytes > u64::from(self.kb) * 1024,
        }
    }
}

/// A priority filter. It matches a message for which all that it gives holds.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a filter")]
#[non_exhaustive]
pub struct Filter {
    /// Unique in its sequence.
    pub name: String,
    /// Its usage site. One left out is filled in with the configured site when it is added.
    pub site: Option<UsageSite>,
    /// Requests or acknowledgments.
    #[serde(default, rename = "type")]
    pub message_type: MessageType,
    /// Whom the message must be from.
    pub sender: Option<AddressId>,
    /// Whom it must be for. The inbound site does not know that.
    pub receiver: Option<AddressId>,
    /// How large its payload must be.
    pub size: Option<Size>,
    /// A context, `*`, or a start such as `ABC*`. With this the filter takes only EOIO messages,
    /// and without it only EO messages.
    pub eoio_queue: Option<String>,
    /// A selector that must be true.
    pub selector: Option<String>,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selector may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// The prefix that it gives. Without one, the usual prefix.
    pub prefix: Option<Prefix>,
    /// An MQMD priority, 0 to 9, to put the message with.
    pub priority: Option<i32>,
    /// A real queue to put the message to, where no router or exchange decides that.
    pub destination: Option<String>,
    /// Whether it takes part: yes.
    #[serde(default = "yes")]
    pub active: bool,
    #[serde(skip)]
    pub(super) place: Place,
}

fn yes() -> bool {
    true
}

impl Filter {
    /// The name of the built-in filter for large messages.
    pub const LARGE_MESSAGES: &str = "EO_MSG_SIZE_LIMIT";

    /// An active filter for every EO request.
    pub fn new(name: impl Into<String>) -> Filter {
        Filter {
            name: name.into(),
            site: None,
            message_type: MessageType::Request,
            sender: None,
            receiver: None,
            size: None,
            eoio_queue: None,
            selector: None,
            dialect: None,
            allow: Vec::new(),
            prefix: None,
            priority: None,
            destination: None,
            active: true,
            place: Place::default(),
        }
    }

    builders!(
        site: UsageSite, sender: AddressId, receiver: AddressId, size: Size, eoio_queue: String,
        selector: String, dialect: Dialect, prefix: Prefix, priority: i32, destination: String
    );
    allow_builder!();

    /// Sets `message_type`.
    #[must_use]
    pub fn message_type(self, message_type: MessageType) -> Filter {
        Filter { message_type, ..self }
    }

    /// Sets `active`.
    #[must_use]
    pub fn active(self, active: bool) -> Filter {
        Filter { active, ..self }
    }
}
