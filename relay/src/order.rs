//! Keeps each EOIO context in one broker queue.
//!
//! In-memory queues can make a context wait until its former queue is empty. On the broker the
//! consumers are other programs, so the only safe change is one that moves nothing.

use std::collections::BTreeSet;

use trommel_engine::Dialect;
use trommel_engine::internal::{Outline, SelectorSettings};
use trommel_engine::routing::{
    AddressId, AddressPattern, Filter, Prefix, PriorityFilters, Scratch, Size,
};
use trommel_message::internal::Escaped;
use trommel_message::{Message, MessageType, QualityOfService, Reason, UsageSite};

use crate::error::{Error, Result};

/// `None` is a message that names no site.
const SITES: [Option<UsageSite>; 5] = [
    None,
    Some(UsageSite::Sender),
    Some(UsageSite::ServerInbound),
    Some(UsageSite::ServerOutbound),
    Some(UsageSite::Receiver),
];

/// What a filter asks of a message, beside its site, type and context.
#[derive(Default, PartialEq)]
struct Condition<'o> {
    sender: Option<&'o AddressPattern>,
    receiver: Option<&'o AddressPattern>,
    size: Option<Size>,
    selector: Option<(&'o str, Option<Dialect>, &'o SelectorSettings)>,
    /// The fingerprints of the lists that the selector may use.
    lists: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
struct Target<'o> {
    /// A queue, or the prefix of one.
    queue: &'o str,
    /// In a queue with priorities, each is a queue of its own.
    priority: Option<i32>,
}

/// Where the messages of one context go: the first condition that holds decides.
#[derive(PartialEq)]
struct Way<'o> {
    exceptions: Vec<(Condition<'o>, Target<'o>)>,
    otherwise: Target<'o>,
}

impl<'o> Way<'o> {
    /// A `context` that ends in `*` stands for those that no longer pattern takes.
    fn of(
        outline: &'o Outline,
        site: Option<UsageSite>,
        kind: MessageType,
        context: &str,
    ) -> Way<'o> {
        let priority = &outline.priority;
        let site = site.unwrap_or(priority.site);
        let usual = usual_prefix(site, kind);
        let mut way = Way {
            exceptions: Vec::new(),
            otherwise: Target { queue: usual.as_str(), priority: None },
        };
        for (filter, pattern) in ordered_filters(outline) {
            let takes_context = pattern
                .strip_suffix('*')
                .map_or(pattern == context, |start| context.starts_with(start));
            if !takes_context
                || (filter.site.unwrap_or(priority.site), filter.message_type) != (site, kind)
            {
                continue;
            }
            let queue =
                filter.destination.as_deref().unwrap_or(filter.prefix.unwrap_or(usual).as_str());
            let (condition, target) =
                (Condition::of(filter, outline), Target { queue, priority: filter.priority });
            if condition == Condition::default() {
                way.otherwise = target;
                break;
            }
            way.exceptions.push((condition, target));
        }
        while way.exceptions.pop_if(|(_, target)| *target == way.otherwise).is_some() {}
        way
    }

    fn describe(&self) -> String {
        let targets = self.exceptions.iter().map(|(_, target)| target).chain([&self.otherwise]);
        let name = |target: &Target<'_>| match target.priority {
            Some(priority) => format!("{} at priority {priority}", Escaped(target.queue)),
            None => Escaped(target.queue).to_string(),
        };
        targets.map(name).collect::<Vec<_>>().join(" or ")
    }
}

impl<'o> Condition<'o> {
    fn of(filter: &'o Filter, outline: &'o Outline) -> Condition<'o> {
        let resolve = |id: &'o Option<AddressId>| match id.as_ref()? {
            AddressId::Named(name) => outline.priority.id.get(name),
            AddressId::Inline(pattern) => Some(&**pattern),
            _ => None,
        };
        let selector = filter.selector.as_deref();
        let is_used = |name: &str| selector.is_some_and(|text| text.contains(&format!("${name}")));
        Condition {
            lists: outline.lists.iter().filter(|it| is_used(it.0)).map(|it| *it.1).collect(),
            sender: resolve(&filter.sender),
            receiver: resolve(&filter.receiver),
            size: filter.size,
            selector: selector.map(|text| (text, filter.dialect, &outline.selector_settings)),
        }
    }
}

/// The active filters for EOIO messages, each with its pattern of contexts.
fn ordered_filters(outline: &Outline) -> impl Iterator<Item = (&Filter, &str)> {
    let active = outline.priority.filter.iter().filter(|filter| filter.active);
    active.filter_map(|filter| Some((filter, filter.eoio_queue.as_deref()?)))
}

fn usual_prefix(site: UsageSite, kind: MessageType) -> Prefix {
    let (mut message, mut scratch) = (Message::new(), Scratch::new());
    let xi = message.xi_mut();
    (xi.qos, xi.context) = (QualityOfService::ExactlyOnceInOrder, "ANY".into());
    (xi.site, xi.message_type) = (Some(site), kind);
    let placement = PriorityFilters::new().place(&message, &mut scratch).ok().flatten();
    placement.expect("without filters every EOIO message has a queue").prefix()
}

/// Refuses a change that could move a context, whether or not that is in use: other relays and
/// earlier runs may have queued its messages.
pub(crate) fn check_change(old: &Outline, new: &Outline) -> Result {
    let patterns = ordered_filters(old).chain(ordered_filters(new)).map(|(_, pattern)| pattern);
    for context in patterns.chain(["*"]).collect::<BTreeSet<_>>() {
        for (site, kind) in SITES
            .into_iter()
            .flat_map(|site| [(site, MessageType::Request), (site, MessageType::Acknowledgment)])
        {
            let [from, to] = [old, new].map(|outline| Way::of(outline, site, kind, context));
            if from != to {
                let (from, to) = (from.describe(), to.describe());
                let how = match from == to {
                    true => format!("between {from}"),
                    false => format!("from {from} to {to}"),
                };
                return Err(Error::new(
                    Reason::OBJECT_IN_USE,
                    format_args!(
                        "it would move messages of the EOIO context `{}` {how}, and later ones \
                         could overtake them; stop the relay, let those queues empty, and start it",
                        Escaped(context)
                    ),
                ));
            }
        }
    }
    Ok(())
}

pub(crate) fn warn_of_splits(outline: &Outline) {
    for (filter, _) in ordered_filters(outline) {
        if filter.selector.is_some() || filter.size.is_some() {
            log::warn!(
                "filter `{}` chooses among the messages of an EOIO context, and the broker keeps \
                 no order between queues",
                Escaped(&filter.name)
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use trommel_engine::{Config, Engine};

    use super::*;

    fn config(filters: &[String]) -> Config {
        let named = |(at, keys)| format!("[[priority.filter]]\nname = 'f{at}'\n{keys}\n");
        Config::from_toml(&filters.iter().enumerate().map(named).collect::<String>()).unwrap()
    }

    fn change(old: &str, new: &str) -> std::result::Result<(), String> {
        let [old, new] = [old, new].map(|text| Config::from_toml(text).unwrap().outline());
        check_change(&old, &new).map_err(|refusal| refusal.to_string())
    }

    /// Where a real engine puts a message of every kind that the generated filters tell apart.
    fn placements(config: Config) -> Vec<(String, Option<i32>)> {
        let (engine, mut scratch) = (Engine::new(config).unwrap(), trommel_engine::Scratch::new());
        let mut found = Vec::new();
        for context in ["A", "AB", "ABC", "AX", "B", "X"] {
            for sender in ["SHOP", "ERP", "OTHER"] {
                let mut message = Message::new();
                let xi = message.xi_mut();
                xi.qos = QualityOfService::ExactlyOnceInOrder;
                (xi.context, xi.sender.service) = (context.into(), sender.into());
                let placed = engine.process(&message, &mut scratch).priority().unwrap();
                let queue = placed.destination().unwrap_or(placed.queue().as_str());
                found.push((queue.to_owned(), placed.priority()));
            }
        }
        found
    }

    fn filters(senders: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
        let keys = (
            select(&["*", "A*", "AB*", "A", "AB", "B"][..]),
            select(senders),
            select(
                &["", "prefix = 'XBQ1'", "prefix = 'XBQI'", "destination = 'Q'", "priority = 3"][..],
            ),
            prop::bool::weighted(0.8),
        );
        let filter = keys.prop_map(|(context, sender, target, active)| {
            format!("eoio_queue = '{context}'\n{sender}\n{target}\nactive = {active}")
        });
        prop::collection::vec(filter, 0..4)
    }

    const SENDERS: &[&str] = &["", "sender = { service = 'SHOP' }", "sender = { service = 'ERP' }"];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_accepted_change_moves_nothing(
            old in filters(SENDERS), extra in filters(SENDERS), at in 0..4usize,
        ) {
            let mut new = old.clone();
            new.splice(at.min(old.len())..at.min(old.len()), extra);
            let (old, new) = (config(&old), config(&new));
            if check_change(&old.outline(), &new.outline()).is_ok() {
                prop_assert_eq!(placements(old), placements(new));
            }
        }

        #[test]
        fn by_context_alone_only_a_move_is_refused(old in filters(&[""]), new in filters(&[""])) {
            let (old, new) = (config(&old), config(&new));
            let is_accepted = check_change(&old.outline(), &new.outline()).is_ok();
            prop_assert_eq!(is_accepted, placements(old) == placements(new));
        }
    }

    #[test]
    fn what_a_filter_refers_to_counts_too() {
        let filter = "[[priority.filter]]\nname = 'f'\neoio_queue = 'ORD*'\nprefix = 'XBQ1'\n";
        let by_id =
            |service| format!("{filter}sender = 'S'\n[priority.id.S]\nservice = '{service}'");
        let refusal = change(&by_id("SHOP"), &by_id("ERP")).unwrap_err();
        assert!(refusal.contains("context `ORD*` between XBQ1 or XBQI"), "{refusal}");
        let by_path = |uri| format!("{filter}selector = 'Body.p:A = 1'\n[namespaces]\np = '{uri}'");
        assert!(change(&by_path("urn:a"), &by_path("urn:b")).is_err());
        assert_eq!(change(&by_path("urn:a"), &by_path("urn:a").replace("'f'", "'g'")), Ok(()));
        let refusal = change("", "[priority]\nsite = 'sender'").unwrap_err();
        assert!(refusal.contains("context `*` from XBQI to XBQS"), "{refusal}");
        assert_eq!(change("", "[priority]\nlarge_message_kb = 5\ninbound_parallel = 4"), Ok(()));
    }
}
