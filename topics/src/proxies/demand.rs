//! Which proxy subscriptions this node needs, and what it has yet to tell its neighbours.
//!
//! One function, [`wants`], says what a subscription needs. Counting it over every subscription
//! is a resynchronisation; counting it over those that come and go is the incremental path.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ahash::AHashMap;

use crate::matching::pattern::reaches;
use crate::objects::inherited::{Attributes, Blocks, Force};
use crate::state::change::Edits;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::{LiveSubscription, milliseconds};
use crate::topics::Owner;
use crate::{Proxy, ProxyAction, Scope};

/// Who needs a proxy.
#[derive(Clone, Copy)]
enum Holder {
    Subscriber,
    /// The node that the entry names.
    Node,
}

fn wants(state: &Snapshot, entry: &LiveSubscription, holder: Holder, mut want: impl FnMut(Proxy)) {
    let (pattern, tree) = (entry.pattern(), &state.tree);
    let own = tree.at(pattern.prefix());
    if entry.scope == Scope::Qmgr || own.sub_scope == Scope::Qmgr || own.force.is_some() {
        return;
    }
    let topic = pattern.widened();
    // A wildcard also draws on the clusters and streams that begin below it.
    let is_drawn = |border: &&str| {
        let is_hidden = |blocks: &Blocks| blocks.hiding(border, pattern.prefix()).is_some();
        reaches(&topic, border) && !entry.blocks().is_some_and(is_hidden)
    };
    let borders = pattern.is_wild.then(|| tree.borders_below(pattern.prefix()).filter(is_drawn));
    let spaces = borders.into_iter().flatten().map(|border| tree.at(Some(border))).chain([own]);
    let spaces: Vec<&Attributes> = spaces.collect();
    let mut streams: Vec<_> = spaces.iter().map(|space| space.stream.as_deref()).collect();
    streams.sort_unstable();
    streams.dedup();
    let (sender, is_from_cluster) = match holder {
        Holder::Subscriber => (None, false),
        Holder::Node => (Some(entry.name()), !entry.label().queue().is_empty()),
    };
    // Members of a cluster hear from each other directly, and no node bridges two clusters.
    let mut in_clusters = BTreeSet::new();
    for space in spaces.iter().filter(|_| !is_from_cluster) {
        in_cluster(state, space, &topic, |proxy| _ = in_clusters.insert(proxy));
    }
    in_clusters.into_iter().for_each(&mut want);
    for neighbour in state.neighbours().filter(|&name| is_from_cluster || Some(name) != sender) {
        streams.iter().for_each(|&stream| want(Proxy::in_hierarchy(neighbour, stream, &topic)));
    }
}

fn in_cluster(state: &Snapshot, space: &Attributes, topic: &str, mut want: impl FnMut(Proxy)) {
    let (Some(cluster), node) = (space.cluster.as_deref(), &state.options.node_name) else {
        return;
    };
    if !space.is_hosted {
        want(Proxy::in_cluster(cluster, topic));
    }
    for host in space.hosts.iter().flat_map(|hosts| hosts.names()) {
        if !(node.is_empty() || host == node) {
            want(Proxy::for_host(cluster, host, topic));
        }
    }
}

fn forced(state: &Snapshot, force: &Force, mut want: impl FnMut(Proxy)) {
    let own = &force.attributes;
    let next_up = |force: &Force| force.attributes.force.map(|at| &state.tree.forces[at]);
    let above =
        || successors(next_up(force), |force| next_up(force)).map(|force| &force.attributes);
    let topic = if force.string.is_empty() { "#".into() } else { format!("{}/#", force.string) };
    if own.is_hosted || !above().any(|upper| upper.cluster == own.cluster && !upper.is_hosted) {
        in_cluster(state, own, &topic, &mut want);
    }
    if !above().any(|upper| upper.stream == own.stream) {
        for neighbour in state.neighbours() {
            want(Proxy::in_hierarchy(neighbour, own.stream.as_deref(), &topic));
        }
    }
}

/// Every proxy that the node needs, with how many need it.
pub(crate) fn count(state: &Snapshot) -> AHashMap<Proxy, usize> {
    count_among(state, state.subscriptions.items())
}

fn count_among<'s>(
    state: &Snapshot,
    subscriptions: impl Iterator<Item = &'s LiveSubscription>,
) -> AHashMap<Proxy, usize> {
    let mut counts = AHashMap::new();
    let mut want = |proxy| *counts.entry(proxy).or_default() += 1;
    state.tree.forces.iter().for_each(|force| forced(state, force, &mut want));
    subscriptions.for_each(|entry| wants(state, entry, Holder::Subscriber, &mut want));
    state.proxies.items().for_each(|entry| wants(state, entry, Holder::Node, &mut want));
    counts
}

impl Owner<'_> {
    /// The proxies without those that only expired subscriptions need, and when the next one expires.
    ///
    /// To remove those subscriptions instead would let a reload bring the configured ones back.
    pub fn unexpired_proxies(self) -> (Vec<Proxy>, Option<SystemTime>) {
        let state = self.0.current.load_full();
        let now = milliseconds(&state.settings().clock);
        let live =
            || state.subscriptions.items().filter(|it| it.expires_at().is_none_or(|end| now < end));
        let next = live().filter_map(LiveSubscription::expires_at).min();
        let next = next.and_then(|end| UNIX_EPOCH.checked_add(Duration::from_millis(end)));
        (count_among(&state, live()).into_iter().map(|(proxy, _)| proxy).collect(), next)
    }
}

#[derive(Default)]
pub(crate) struct Demand {
    counts: AHashMap<Proxy, usize>,
    /// The proxies whose need differs from what was last handed out: true to send, false to
    /// cancel. So this stays small however long nobody collects it.
    untold: BTreeMap<Proxy, bool>,
}

impl Demand {
    fn flip(&mut self, proxy: Proxy, is_needed: bool) {
        match self.untold.entry(proxy) {
            Slot::Occupied(undone) => drop(undone.remove()),
            Slot::Vacant(slot) => drop(slot.insert(is_needed)),
        }
    }

    /// For a change that leaves objects and neighbours as they were.
    pub fn follow(&mut self, state: &Snapshot, subscriptions: &Edits, proxies: &Edits) {
        for (edits, holder) in [(subscriptions, Holder::Subscriber), (proxies, Holder::Node)] {
            edits.added.iter().for_each(|new| wants(state, new, holder, |proxy| self.raise(proxy)));
            edits
                .removed
                .iter()
                .for_each(|old| wants(state, old, holder, |proxy| self.lower(proxy)));
        }
    }

    fn raise(&mut self, proxy: Proxy) {
        match self.counts.get_mut(&proxy) {
            Some(count) => *count += 1,
            None => {
                self.counts.insert(proxy.clone(), 1);
                self.flip(proxy, true);
            }
        }
    }

    fn lower(&mut self, proxy: Proxy) {
        match self.counts.get_mut(&proxy) {
            Some(count @ 2..) => *count -= 1,
            _ => {
                self.counts.remove(&proxy);
                self.flip(proxy, false);
            }
        }
    }

    pub fn recount(&mut self, state: &Snapshot) {
        let (new, mut old) = (count(state), std::mem::take(&mut self.counts));
        for proxy in new.keys().filter(|proxy| old.remove(*proxy).is_none()) {
            self.flip(proxy.clone(), true);
        }
        old.into_iter().for_each(|(proxy, _)| self.flip(proxy, false));
        self.counts = new;
    }

    /// New proxies come before cancellations, so that a switch leaves no gap.
    pub fn take_actions(&mut self) -> Vec<ProxyAction> {
        let (new, gone): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.untold).into_iter().partition(|(_, is_needed)| *is_needed);
        let new = new.into_iter().map(|(proxy, _)| ProxyAction::Subscribe(proxy));
        new.chain(gone.into_iter().map(|(proxy, _)| ProxyAction::Cancel(proxy))).collect()
    }
}
