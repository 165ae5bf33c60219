//! The index of a headers exchange.
//!
//! Each distinct test of one header is a *term*. One pass over a message's properties gives the
//! terms that hold, and each condition is filed under terms without which it cannot.

use std::collections::BTreeMap;

use ahash::AHashMap;
use trommel_message::internal::{Needs, Scalar, Shrink, View};
use trommel_message::{ContentError, Property};

use crate::options::invalid;
use crate::{Argument, Error};

type Arguments = BTreeMap<String, Argument>;

/// Returns whether all arguments must match, and whether those that start with `x-` count.
pub(super) fn mode_of(arguments: &Arguments) -> Result<(bool, bool), Error> {
    match arguments.get("x-match") {
        None => Ok((true, false)),
        Some(Argument::Text(mode)) if matches!(&**mode, "all" | "any") => {
            Ok((mode == "all", false))
        }
        Some(Argument::Text(mode)) if matches!(&**mode, "all-with-x" | "any-with-x") => {
            Ok((mode == "all-with-x", true))
        }
        Some(_) => Err(invalid("`x-match` must be `all`, `any`, `all-with-x` or `any-with-x`")),
    }
}

/// A value other than a string, in a form in which equal numbers are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Plain {
    Boolean(bool),
    Integer(i64),
    Fraction(u64),
}

impl Plain {
    fn of_float(value: f64) -> Plain {
        let whole = value as i128;
        match i64::try_from(whole) {
            Ok(integer) if whole as f64 == value => Plain::Integer(integer),
            _ => Plain::Fraction(value.to_bits()),
        }
    }
}

/// The terms about one header.
struct Header {
    is_present: u32,
    texts: AHashMap<Box<[u8]>, u32>,
    others: AHashMap<Plain, u32>,
}

impl Header {
    fn term_of(&self, value: Scalar<'_>) -> Option<u32> {
        let plain = match value {
            Scalar::Text(text) | Scalar::Bytes(text) => return self.texts.get(text).copied(),
            Scalar::Boolean(value) => Plain::Boolean(value),
            Scalar::Integer(value) => Plain::Integer(value),
            Scalar::Float(value) if !value.is_nan() => Plain::of_float(value),
            _ => return None,
        };
        self.others.get(&plain).copied()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Condition {
    needs_all: bool,
    terms: Vec<u32>,
}

#[derive(Default)]
pub(super) struct HeaderIndex {
    headers: AHashMap<Box<[u8]>, Header>,
    needs: Needs,
    conditions: Vec<Condition>,
    /// For each term, the conditions to check when it holds.
    filed: Vec<Vec<u32>>,
    unconditional: Option<u32>,
    known: AHashMap<Condition, u32>,
}

#[derive(Debug, Default)]
pub(super) struct HeaderWork {
    /// The term for a header's presence, its position in the message, and the term for its value.
    seen: Vec<(u32, usize, Option<u32>)>,
    holding: Vec<u32>,
}

impl HeaderIndex {
    fn term(&mut self, name: &str, value: &Argument) -> u32 {
        let name = Property::canonical_name(name);
        self.needs.add_folder(name.split_once('.').map_or("usr", |(folder, _)| folder).as_bytes());
        let mut new_term = || {
            self.filed.push(Vec::new());
            self.filed.len() as u32 - 1
        };
        let header = self.headers.entry(name.as_bytes().into()).or_insert_with(|| Header {
            is_present: new_term(),
            texts: AHashMap::new(),
            others: AHashMap::new(),
        });
        let plain = match *value {
            Argument::Void => return header.is_present,
            Argument::Text(ref text) => {
                return *header.texts.entry(text.as_bytes().into()).or_insert_with(new_term);
            }
            Argument::Boolean(value) => Plain::Boolean(value),
            Argument::Integer(value) => Plain::Integer(value),
            Argument::Float(value) => Plain::of_float(value),
        };
        *header.others.entry(plain).or_insert_with(new_term)
    }

    /// Returns the condition's number. Those count up from 0, and equal conditions share one.
    pub fn insert(&mut self, arguments: &Arguments) -> u32 {
        let (needs_all, with_x) = mode_of(arguments).unwrap_or_default();
        let counts = |name: &str| name != "x-match" && (with_x || !name.starts_with("x-"));
        let compared = arguments.iter().filter(|(name, _)| counts(name));
        let terms = compared.map(|(name, value)| self.term(name, value)).collect();
        let (condition, next) = (Condition { needs_all, terms }, self.conditions.len() as u32);
        let number = *self.known.entry(condition.clone()).or_insert(next);
        if number == next {
            let terms = condition.terms.iter().map(|&term| term as usize);
            if !needs_all {
                terms.for_each(|term| self.filed[term].push(number));
            } else if let Some(rarest) = terms.min_by_key(|&term| self.filed[term].len()) {
                self.filed[rarest].push(number);
            } else {
                self.unconditional = Some(number);
            }
            self.conditions.push(condition);
        }
        number
    }

    /// Drops what only [`insert`](HeaderIndex::insert) needs.
    pub fn finish(self) -> HeaderIndex {
        HeaderIndex { known: AHashMap::new(), ..self }
    }

    /// Appends the conditions that hold, perhaps more than once.
    pub fn find(
        &self,
        view: &View<'_>,
        HeaderWork { seen, holding }: &mut HeaderWork,
        found: &mut Vec<u32>,
    ) -> Result<(), ContentError> {
        view.check(&self.needs).map_err(Clone::clone)?;
        seen.clear_and_shrink();
        view.for_each_property(|name, value| {
            if let Some(header) = self.headers.get(name) {
                seen.push((header.is_present, seen.len(), header.term_of(value)));
            }
        });
        // Of a repeated name the first counts.
        seen.sort_unstable();
        seen.dedup_by_key(|(header, ..)| *header);
        holding.clear();
        holding.extend(seen.iter().flat_map(|&(header, _, value)| [Some(header), value]).flatten());
        holding.sort_unstable();
        let holds = |&number: &u32| {
            let Condition { needs_all, terms } = &self.conditions[number as usize];
            !needs_all || terms.iter().all(|term| holding.binary_search(term).is_ok())
        };
        let candidates = holding.iter().flat_map(|&term| &self.filed[term as usize]).copied();
        found.extend(candidates.filter(holds).chain(self.unconditional));
        Ok(())
    }
}
