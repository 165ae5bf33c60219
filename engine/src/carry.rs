//! The one part that carries a message, and what becomes of a message that none carries.

use trommel_definitions::internal::Way;
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_replication::internal::ReplicationWork;
use trommel_routing::RouteError;
use trommel_routing::internal::RoutingWork;
use trommel_selector::internal::Session;

use crate::outcome::DiscarderKind;
use crate::state::{Parts, State};
use crate::{Outcome, Part};

const NO_DESTINATION: Reason = Reason::NO_DESTINATIONS_AVAILABLE;

/// Returns whether a router, an exchange or the priority queue has decided.
#[inline]
pub(crate) fn carry(
    parts: &Parts,
    session: &Session<'_>,
    work: &mut RoutingWork,
    outcome: &mut Outcome,
) -> bool {
    choose(parts, session, work, outcome).unwrap_or_else(|(part, cause)| {
        outcome.fail(part, cause.id(), cause.reason(), cause.text());
        outcome.failed_taker = cause.taker();
        true
    })
}

#[inline]
fn choose(
    parts: &Parts,
    session: &Session<'_>,
    work: &mut RoutingWork,
    outcome: &mut Outcome,
) -> Result<bool, (Part, RouteError)> {
    let (message, of_routing) = (session.view().message(), |cause| (Part::Routing, cause));
    let place = |work: &mut RoutingWork, outcome: &mut Outcome| {
        let placed = parts.filters.place_in(session, work, &mut outcome.placement);
        placed.map(|is_placed| outcome.is_placed = is_placed).map_err(|it| (Part::Priority, it))
    };
    let placed = if parts.places(message) { place(work, outcome) } else { Ok(()) };
    let way = match parts.routers.is_empty() {
        true => Ok(None),
        false => parts.routers.route_in(session, work, &mut outcome.queues).map_err(of_routing),
    };
    match outcome.queues.take_cause() {
        // What a route cannot read, a priority filter seldom can. That must not keep it from repair.
        Some(cause) if placed.is_ok() || !matches!(way, Ok(Some(Way::Priority))) => {
            outcome.divert(&cause)
        }
        _ => placed?,
    }
    match way? {
        Some(Way::Queue) => {}
        Some(Way::Discard) => outcome.discard(DiscarderKind::Router),
        Some(Way::Priority) => {
            if !parts.places(message) {
                place(work, outcome)?;
            }
            outcome.has_priority_put = outcome.is_placed;
            if !outcome.is_placed {
                refuse_best_effort(outcome);
            }
        }
        None if parts.exchanges_apply(message) => {
            parts.exchanges.route_in(session, work, &mut outcome.queues).map_err(of_routing)?;
            if outcome.queues.is_empty() {
                outcome.discard(DiscarderKind::Exchange);
            }
        }
        None => {
            outcome.has_priority_put = outcome.is_placed;
            return Ok(outcome.is_placed);
        }
    }
    Ok(true)
}

#[cold]
fn refuse_best_effort(outcome: &mut Outcome) {
    let (source, route) =
        (outcome.queues.source().to_owned(), outcome.queues.takers().first().copied());
    let text = format!(
        "router {}: it sends the message to `priority:`, but a best-effort message has no \
         priority queue",
        Quoted(&source)
    );
    outcome.fail(Part::Routing, &source, NO_DESTINATION, &text);
    outcome.failed_taker = route;
}

/// For a message that no part carries. Unless a subscriber gets it, it is discarded where that is
/// plainly meant, and otherwise refused.
#[inline]
pub(crate) fn account_for_uncarried(
    State { topics, parts }: &State,
    session: &Session<'_>,
    work: &mut ReplicationWork,
    outcome: &mut Outcome,
) {
    let publication = &outcome.publication;
    if !publication.goes_nowhere() || publication.is_to_be_retained() {
        return;
    }
    let (view, has_rules) = (session.view(), !parts.rules.is_empty());
    if view.message().queue().is_none() && (has_rules || !parts.routers.is_empty()) {
        let text = "nothing takes the message, and it names no queue for the routers and \
            replication rules to match; set its queue, or the empty name if it was on none";
        return outcome.fail(Part::Message, "", NO_DESTINATION, text);
    }
    let queues = view.queue_names();
    let Some(queue) = queues.own() else { return outcome.discard(DiscarderKind::TopicObject) };
    let can_deliver = parts.can_carry() || topics.has_subscriptions();
    let is_publication = publication.is_published() || parts.publishes_all;
    if is_publication && can_deliver {
        return outcome.discard(DiscarderKind::TopicObject);
    }
    match parts.rules.first_with_source(queues, work) {
        Some(rule) => outcome.discard_by_rule(rule),
        None if is_publication || !(can_deliver || has_rules) => {
            outcome.discard(DiscarderKind::TopicObject)
        }
        // As with MQMR, such an engine is asked about every put, and the original is the host's.
        None if !can_deliver => outcome.discard_by_rule(""),
        None => {
            let text = format!(
                "nothing takes the message: no router or replication rule has {} as its source, \
                 and it has no topic",
                Quoted(queue)
            );
            outcome.fail(Part::Message, "", NO_DESTINATION, &text)
        }
    }
}
