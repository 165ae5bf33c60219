//! Finding the selectors that match without visiting every one. It has three stages:
//!
//! - `plan` turns one selector, when it is compiled, into an OR of ANDs of tests on fields.
//! - `build` files the plans of many selectors, so that a value leads straight to those that want it.
//! - `search` reads a message's fields once, looks up the candidates, and confirms them.
//!
//! The plain evaluator defines every answer. It has the last word wherever a plan cannot say all.

mod build;
mod plan;
mod search;

use trommel_message::internal::Shrink;

pub(crate) use self::plan::Plan;
use self::search::Filed;
pub(crate) use self::search::Workspace;
pub(crate) use self::search::irregular::failing_span;
use crate::session::Session;
use crate::{MatchError, Selector};

/// An immutable index over some selectors, which it knows by their positions.
pub struct Index(Shape);

enum Shape {
    One(Selector),
    /// So few that evaluating them is as quick, and takes less memory.
    Few(Box<[Selector]>),
    Filed(Box<Filed>),
}

/// What an [`Index`] found.
#[derive(Debug, Default)]
pub struct Hits {
    /// The positions of the selectors that are true, ascending.
    pub matches: Vec<u32>,
    /// Those of the selectors that are undecided or meet a content error, ascending.
    pub failures: Vec<(u32, MatchError)>,
}

/// How much a caller wants to know.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    All,
    /// Only the first selector that is true or gives no answer.
    First,
}

impl Hits {
    #[inline]
    fn is_complete(&self, extent: Extent) -> bool {
        extent == Extent::First && self.matches.len() + self.failures.len() > 0
    }

    /// Adds what the plain evaluator says. Positions must ascend.
    pub fn decide(&mut self, session: &Session<'_>, position: u32, selector: &Selector) {
        match session.decide(selector) {
            Ok(true) => self.matches.push(position),
            Ok(false) => {}
            Err(error) => self.failures.push((position, error)),
        }
    }
}

impl Index {
    const FEW: usize = 4;

    /// Files the selectors.
    pub fn build(mut selectors: Vec<Selector>) -> Index {
        Index(match selectors.len() {
            1 => Shape::One(selectors.remove(0)),
            ..=Index::FEW => Shape::Few(selectors.into()),
            _ => Shape::Filed(Box::new(build::file(selectors.into()))),
        })
    }

    fn selectors(&self) -> &[Selector] {
        match &self.0 {
            Shape::One(selector) => std::slice::from_ref(selector),
            Shape::Few(selectors) => selectors,
            Shape::Filed(filed) => &filed.selectors,
        }
    }

    /// How many selectors it has.
    pub fn len(&self) -> usize {
        self.selectors().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.selectors().is_empty()
    }

    /// The selector at this position.
    pub fn selector(&self, position: u32) -> &Selector {
        &self.selectors()[position as usize]
    }

    /// Replaces `hits` with what the plain evaluator would say of the selectors that are live.
    #[inline]
    pub fn find(&self, session: &Session<'_>, is_live: impl Fn(u32) -> bool, hits: &mut Hits) {
        self.find_among(session, &[(); 0], is_live, hits);
    }

    /// As [`find`](Index::find), for a caller who will read the `records` at the positions found.
    #[inline]
    pub fn find_among<R>(
        &self,
        session: &Session<'_>,
        records: &[R],
        is_live: impl Fn(u32) -> bool,
        hits: &mut Hits,
    ) {
        self.search(session, records, is_live, Extent::All, hits);
    }

    /// The first live selector that is true, or that gives no answer. `hits` is working storage.
    #[inline]
    pub fn first(
        &self,
        session: &Session<'_>,
        is_live: impl Fn(u32) -> bool,
        hits: &mut Hits,
    ) -> Option<(u32, Option<MatchError>)> {
        self.search(session, &[(); 0], is_live, Extent::First, hits);
        let failure = hits.failures.pop().map(|(position, cause)| (position, Some(cause)));
        failure.or(hits.matches.first().map(|&position| (position, None)))
    }

    #[inline]
    fn search<R>(
        &self,
        session: &Session<'_>,
        records: &[R],
        is_live: impl Fn(u32) -> bool,
        extent: Extent,
        hits: &mut Hits,
    ) {
        hits.matches.clear();
        hits.failures.clear_and_shrink();
        if let Shape::Filed(filed) = &self.0 {
            return filed.find(session, records, is_live, extent, hits);
        }
        for (position, selector) in (0..).zip(self.selectors()) {
            if !hits.is_complete(extent) && is_live(position) {
                hits.decide(session, position, selector);
            }
        }
    }
}
