//! Which definitions are evaluated for every message. `check` and `report` both go by this.

use std::collections::HashMap;

use trommel_selector::internal::Index;

use crate::Warning;
use crate::findings::Findings;
use crate::takers::Taker;

/// Fewer selectors than this cost little, even if every one is evaluated.
const ENOUGH_TO_MATTER: usize = 32;

impl Taker {
    /// Their positions in ascending order, each with the number of selectors in its scope.
    ///
    /// Those of one scope share an index, which files a computed value only if enough of them read it.
    pub fn unindexed(takers: &[Taker]) -> Vec<(usize, usize)> {
        let mut scopes = HashMap::<_, (Vec<usize>, Vec<_>)>::new();
        for (at, taker) in takers.iter().enumerate() {
            let member = taker.selector.clone().map(|selector| (at, selector));
            scopes.entry((taker.key.0, &taker.scope)).or_default().extend(member);
        }
        let mut found = Vec::new();
        for (positions, selectors) in scopes.into_values() {
            let members = positions.into_iter().zip(Index::are_indexed(&selectors));
            found.extend(members.filter(|(_, is)| !is).map(|(at, _)| (at, selectors.len())));
        }
        found.sort_unstable();
        found
    }
}

impl Taker {
    pub fn unindexed_warnings(takers: &[Taker]) -> Vec<Warning> {
        let warn = |(at, _): (usize, usize)| {
            let Taker { selector, heading, place, .. } = &takers[at];
            selector.iter().flat_map(|it| Findings::about(it.not_indexed(), it, heading, place))
        };
        let costly =
            Taker::unindexed(takers).into_iter().filter(|&(_, count)| count >= ENOUGH_TO_MATTER);
        costly.flat_map(warn).collect()
    }
}
