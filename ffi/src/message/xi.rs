//! What SAP-style priority filters know of a message.

use ::trommel_message::{Address, MessageType, QualityOfService, UsageSite};

use ::trommel_engine::routing::AddressPattern;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, check_flags, choose, required};
use crate::message::trommel_message;

/// Whether a message is business content or the acknowledgment of some.
pub type trommel_xi_type = u32;

/// Business content.
pub const TROMMEL_XI_REQUEST: trommel_xi_type = 0;
/// An acknowledgment.
pub const TROMMEL_XI_ACKNOWLEDGMENT: trommel_xi_type = 1;

/// How a message is to be delivered.
pub type trommel_qos = u32;

/// Exactly once.
pub const TROMMEL_QOS_EO: trommel_qos = 0;
/// Exactly once, in order within its context.
pub const TROMMEL_QOS_EOIO: trommel_qos = 1;
/// Best effort.
pub const TROMMEL_QOS_BE: trommel_qos = 2;

/// Where on its way a message is queued.
pub type trommel_site = u32;

/// The configured usage site.
pub const TROMMEL_SITE_DEFAULT: trommel_site = 0;
/// The sender system.
pub const TROMMEL_SITE_SENDER: trommel_site = 1;
/// The Integration Server, before receivers are determined.
pub const TROMMEL_SITE_SERVER_INBOUND: trommel_site = 2;
/// The Integration Server, once they are.
pub const TROMMEL_SITE_SERVER_OUTBOUND: trommel_site = 3;
/// The receiver system.
pub const TROMMEL_SITE_RECEIVER: trommel_site = 4;

pub(crate) const XI_TYPES: [(trommel_xi_type, MessageType); 2] = [
    (TROMMEL_XI_REQUEST, MessageType::Request),
    (TROMMEL_XI_ACKNOWLEDGMENT, MessageType::Acknowledgment),
];

const QUALITIES: [(trommel_qos, QualityOfService); 3] = [
    (TROMMEL_QOS_EO, QualityOfService::ExactlyOnce),
    (TROMMEL_QOS_EOIO, QualityOfService::ExactlyOnceInOrder),
    (TROMMEL_QOS_BE, QualityOfService::BestEffort),
];

pub(crate) const SITES: [(trommel_site, Option<UsageSite>); 5] = [
    (TROMMEL_SITE_DEFAULT, None),
    (TROMMEL_SITE_SENDER, Some(UsageSite::Sender)),
    (TROMMEL_SITE_SERVER_INBOUND, Some(UsageSite::ServerInbound)),
    (TROMMEL_SITE_SERVER_OUTBOUND, Some(UsageSite::ServerOutbound)),
    (TROMMEL_SITE_RECEIVER, Some(UsageSite::Receiver)),
];

/// A sender or a receiver. This struct never grows.
#[repr(C)]
pub struct trommel_address {
    /// The communication party.
    party: trommel_text,
    /// The agency that issued the party's name.
    agency: trommel_text,
    /// The agency's identification scheme.
    scheme: trommel_text,
    /// The communication component.
    service: trommel_text,
    /// The interface's name.
    interface_name: trommel_text,
    /// The interface's namespace.
    interface_namespace: trommel_text,
}

impl trommel_address {
    pub(crate) fn pattern(&self) -> Result<AddressPattern, Failure> {
        let mut pattern = AddressPattern::new();
        pattern.party = self.party.owned("party")?;
        pattern.agency = self.agency.owned("agency")?;
        pattern.scheme = self.scheme.owned("scheme")?;
        pattern.service = self.service.owned("service")?;
        pattern.interface = self.interface_name.owned("interface_name")?;
        pattern.namespace = self.interface_namespace.owned("interface_namespace")?;
        Ok(pattern)
    }

    fn copy_to(&self, address: &mut Address) -> Result<(), Failure> {
        self.party.str("party")?.clone_into(&mut address.party);
        self.agency.str("agency")?.clone_into(&mut address.agency);
        self.scheme.str("scheme")?.clone_into(&mut address.scheme);
        self.service.str("service")?.clone_into(&mut address.service);
        self.interface_name.str("interface_name")?.clone_into(&mut address.interface);
        self.interface_namespace.str("interface_namespace")?.clone_into(&mut address.namespace);
        Ok(())
    }
}

/// The SAP XI attributes of a message, which priority filters match.
#[repr(C)]
pub struct trommel_xi {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Request or acknowledgment.
    message_type: trommel_xi_type,
    /// The quality of service.
    qos: trommel_qos,
    /// Overrides the configured usage site.
    site: trommel_site,
    /// Zero.
    reserved: u32,
    /// The serialization context of an EOIO message: the sender's queue name.
    context: trommel_text,
    /// Who sent the message.
    sender: trommel_address,
    /// Who is to receive it.
    receiver: trommel_address,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_xi {}

/// Sets what priority filters match. It is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_set_xi(
    message: Option<&mut trommel_message>,
    xi: *const trommel_xi,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = required(message, "message")?;
        // SAFETY: C passes a struct as long as it says.
        let given = unsafe { trommel_xi::read_required(xi, "xi") }?;
        check_flags(given.reserved, 0, "reserved")?;
        let message_type = choose(given.message_type, &XI_TYPES, "message_type")?;
        let (qos, site) =
            (choose(given.qos, &QUALITIES, "qos")?, choose(given.site, &SITES, "site")?);
        let xi = message.inner.xi_mut();
        (xi.message_type, xi.qos, xi.site) = (message_type, qos, site);
        given.context.str("context")?.clone_into(&mut xi.context);
        given.sender.copy_to(&mut xi.sender)?;
        given.receiver.copy_to(&mut xi.receiver)
    })
}
