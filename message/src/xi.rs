//! What SAP-style priority filters know of a message.

use serde::{Deserialize, Serialize};

/// The SAP XI attributes of a message: the `xi` key of an envelope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Xi {
    /// Request or acknowledgment.
    #[serde(rename = "type")]
    pub message_type: MessageType,
    /// The quality of service.
    pub qos: QualityOfService,
    /// The serialization context of an EOIO message: the sender's queue name.
    pub context: String,
    /// Overrides the configured usage site.
    pub site: Option<UsageSite>,
    /// Who sent the message.
    pub sender: Address,
    /// Who is to receive it.
    pub receiver: Address,
}

impl Xi {
    /// Restores the defaults and keeps the allocations.
    pub(crate) fn clear(&mut self) {
        let Xi { message_type, qos, context, site, sender, receiver } = self;
        (*message_type, *qos, *site) = Default::default();
        context.clear();
        for Address { party, agency, scheme, service, interface, namespace } in [sender, receiver] {
            [party, agency, scheme, service, interface, namespace]
                .into_iter()
                .for_each(String::clear);
        }
    }
}

/// A sender or a receiver. An empty field is blank.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Address {
    /// The communication party.
    pub party: String,
    /// The agency that issued the party's name.
    pub agency: String,
    /// The agency's identification scheme.
    pub scheme: String,
    /// The communication component.
    pub service: String,
    /// The interface's name.
    pub interface: String,
    /// The interface's namespace.
    pub namespace: String,
}

/// Whether a message is business content or the acknowledgment of some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MessageType {
    /// Business content.
    #[default]
    Request,
    /// An acknowledgment.
    #[serde(alias = "acknowledgement")]
    Acknowledgment,
}

/// How a message is to be delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[non_exhaustive]
pub enum QualityOfService {
    /// BE: synchronous, never queued.
    #[serde(rename = "BE", alias = "be")]
    BestEffort,
    /// EO: queued, in no promised order.
    #[default]
    #[serde(rename = "EO", alias = "eo")]
    ExactlyOnce,
    /// EOIO: queued, in order within its context.
    #[serde(rename = "EOIO", alias = "eoio")]
    ExactlyOnceInOrder,
}

/// Where on its way a message is queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UsageSite {
    /// The sender system.
    Sender,
    /// The Integration Server, before receivers are determined.
    #[default]
    ServerInbound,
    /// The Integration Server, once they are.
    ServerOutbound,
    /// The receiver system.
    Receiver,
}
