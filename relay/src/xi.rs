//! SAP XI attributes, from a message's headers or properties.

use serde::de::{DeserializeOwned, IntoDeserializer, value};
use trommel_message::{Reason, Xi};

use crate::error::{Error, Result};

/// `value` is `None` if it is no text. An unknown attribute is passed over.
pub(crate) fn read_attribute(attribute: &str, value: Option<&str>, xi: &mut Xi) -> Result {
    fn one_of<T: DeserializeOwned>(text: &str, choices: &str) -> Result<T> {
        T::deserialize(text.into_deserializer()).map_err(|_: value::Error| {
            Error::new(Reason::HEADER_ERROR, format_args!("it is not {choices}"))
        })
    }
    let text = || value.ok_or_else(|| Error::new(Reason::HEADER_ERROR, "it is not text"));
    match attribute {
        "qos" => xi.qos = one_of(text()?, "BE, EO or EOIO")?,
        "type" => xi.message_type = one_of(text()?, "request or acknowledgment")?,
        "site" => xi.site = Some(one_of(text()?, "a usage site")?),
        "context" => xi.context = text()?.into(),
        _ => {
            let (address, field) = match attribute.split_once(['-', '_']) {
                Some(("sender", field)) => (&mut xi.sender, field),
                Some(("receiver", field)) => (&mut xi.receiver, field),
                _ => return Ok(()),
            };
            *match field {
                "party" => &mut address.party,
                "agency" => &mut address.agency,
                "scheme" => &mut address.scheme,
                "service" => &mut address.service,
                "interface" => &mut address.interface,
                "namespace" => &mut address.namespace,
                _ => return Ok(()),
            } = text()?.into();
        }
    }
    Ok(())
}
