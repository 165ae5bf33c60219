//! Which of the relay's own headers a message may arrive with.

use lapin::BasicProperties;

use crate::amqp::headers::{self, OWN_PREFIX};

/// Publishers may set the first five. The others only get a message refused.
const HARMLESS: [&str; 7] = [
    headers::TOPIC,
    headers::MODEL,
    headers::RETAIN,
    headers::PUB_LEVEL,
    headers::PRIORITY,
    headers::VIA,
    headers::UNREADABLE,
];

/// What a parked dead letter needs in order to stay one. None of it says where a replay goes,
/// but for the source, which is checked.
const OF_PARKED: [&str; 9] = [
    headers::PARKED,
    headers::REASON,
    headers::REASON_TEXT,
    headers::SOURCE,
    headers::EXPIRATION,
    headers::DROPPED_HEADERS,
    headers::PART_OFFSET,
    headers::WHOLE_LENGTH,
    headers::WHOLE_HASH,
];

/// The broker vouches for a `user-id`. `logins` are those of relays.
pub(crate) fn is_from_relay(properties: &BasicProperties, logins: &[String]) -> bool {
    properties.user_id().as_ref().is_some_and(|user| logins.iter().any(|it| it == user.as_str()))
}

pub(crate) fn is_signed(properties: &BasicProperties, logins: &[String]) -> bool {
    headers::get(properties, headers::SIGNED).is_some() && is_from_relay(properties, logins)
}

/// Removes the headers that only a relay may set, unless one has signed the message. On an input
/// that `accepts_copies`, all but the signature itself are taken on trust.
pub(crate) fn drop_unproven(
    properties: &mut BasicProperties,
    input: &str,
    accepts_copies: bool,
    logins: &[String],
) {
    // Release 0.2 did not sign the letters that it parked.
    let is_parked = || {
        headers::text(properties, headers::SOURCE) == Some(input)
            && OF_PARKED[..3].iter().all(|name| headers::get(properties, name).is_some())
    };
    let is_unproven = |name: &str| {
        name.starts_with(OWN_PREFIX)
            && (name == headers::SIGNED
                || !(accepts_copies
                    || HARMLESS.contains(&name)
                    || (OF_PARKED.contains(&name) && is_parked())))
    };
    let Some(all) = properties.headers().as_ref().map(|table| table.inner()) else { return };
    if all.keys().any(|name| is_unproven(name.as_str())) && !is_signed(properties, logins) {
        let mut kept = all.clone();
        kept.retain(|name, _| !is_unproven(name.as_str()));
        *properties = std::mem::take(properties).with_headers(kept.into());
    }
}
