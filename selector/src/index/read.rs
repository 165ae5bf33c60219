//! Reading each field of an index once, and giving each column its code.

use std::collections::HashMap;
use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use hashbrown::HashTable;
use trommel_message::internal::{self as message, Needs, Scalar, hash_bytes, same_bytes};

use super::columns::{Column, MISMATCH, NULL, code_of_rank};
use super::dictionary::Dictionary;
use super::field::{Field, Origin, PlainStep};
use super::key::{self, Aspect, Key};
use super::linear::Total;
use crate::error::Evaluated;
use crate::expr::ExprNode;
use crate::session::Session;
use crate::value::Value;

/// The codes of one message.
#[derive(Debug, Default)]
pub(super) struct Codes {
    /// By column. One with many codes has its highest there, and its lowest in the next place.
    pub single: Vec<u32>,
    /// Every column and code but NULL, and all of a column with many. Sorted if there are such.
    pub found: Vec<(u32, u32)>,
    /// The columns for which a value has no code.
    pub irregular: Vec<u32>,
    /// For each property or step, the message that last met it, and how often.
    met: Vec<(u64, u32)>,
    message: u64,
    has_many: bool,
}

impl Codes {
    fn reset(&mut self, columns: usize, counters: usize) {
        let width = 1 + usize::from(self.has_many);
        for (column, _) in self.found.drain(..) {
            self.single[column as usize] = NULL;
            self.single[column as usize + width - 1] = NULL;
        }
        self.irregular.drain(..).for_each(|column| self.single[column as usize] = NULL);
        if self.single.len() < columns || self.met.len() < counters {
            self.single.resize(columns.max(self.single.len()), NULL);
            self.met.resize(counters.max(self.met.len()), (0, 0));
        }
        (self.message, self.has_many) = (self.message + 1, false);
    }

    /// How often this message has now met it.
    #[inline]
    fn meet(&mut self, counter: u32) -> u32 {
        let met = &mut self.met[counter as usize];
        *met = (self.message, if met.0 == self.message { met.1 + 1 } else { 1 });
        met.1
    }

    #[inline(always)]
    fn record(&mut self, column: &Column, key: Key<'_>, session: &Session<'_>) {
        if column.has_many_codes {
            return self.record_one_of_many(column, key, session);
        }
        match column.code(key) {
            Some(NULL) => {}
            Some(code) => {
                self.single[column.id as usize] = code;
                self.found.push((column.id, code));
            }
            None => self.irregular.push(column.id),
        }
    }

    #[inline(never)]
    fn record_one_of_many(&mut self, column: &Column, key: Key<'_>, session: &Session<'_>) {
        if self.has_ended(column) {
            return;
        }
        let is_regular = match (key, column.aspect) {
            (Key::Bytes(text), Aspect::Infix) => column.finder.as_ref().is_some_and(|finder| {
                finder.find_overlapping_iter(text).all(|found| {
                    self.add_one_of_many(column.id, code_of_rank(found.pattern().as_usize()));
                    session.meter().spend(1).is_ok()
                })
            }),
            _ => column.code(key).map(|code| self.add_one_of_many(column.id, code)).is_some(),
        };
        if !is_regular {
            self.end(column);
        }
    }

    /// A column with many codes ends at its first irregular value, as an evaluation would.
    fn end(&mut self, column: &Column) {
        self.single[column.id as usize] = MISMATCH;
        self.irregular.push(column.id);
    }

    fn has_ended(&self, column: &Column) -> bool {
        self.single[column.id as usize] != NULL
    }

    /// For a number that is known only within its rounding.
    fn record_near(&mut self, column: &Column, (number, error): (f64, f64)) {
        const MOST_CODES: u32 = 1024;
        match [number - error, number + error].map(|end| column.code(key::float_key(end))) {
            _ if self.has_ended(column) => {}
            [Some(low), Some(high)] if high - low < MOST_CODES => {
                (low..=high).for_each(|code| self.add_one_of_many(column.id, code));
            }
            _ => self.end(column),
        }
    }

    fn finish_many(&mut self) {
        self.sort();
        for codes in self.found.chunk_by(|a, b| a.0 == b.0) {
            let (column, lowest) = codes[0];
            // A column with one code has it already.
            if self.single[column as usize] == NULL {
                self.single[column as usize] = codes[codes.len() - 1].1;
                self.single[column as usize + 1] = lowest;
            }
        }
    }

    fn add_one_of_many(&mut self, column: u32, code: u32) {
        // A million members may share a few codes.
        if self.found.len() == self.found.capacity() && self.found.len() >= 1024 {
            self.sort();
            self.found.reserve(self.found.len());
        }
        self.found.push((column, code));
        self.has_many = true;
    }

    fn sort(&mut self) {
        self.found.sort_unstable();
        self.found.dedup();
    }

    /// The codes of a column that has many, ascending.
    #[inline]
    pub fn many(&self, column: u32) -> impl Iterator<Item = u32> {
        let first = if self.has_many {
            self.found.partition_point(|found| found.0 < column)
        } else {
            self.found.len()
        };
        self.found[first..].iter().take_while(move |found| found.0 == column).map(|found| found.1)
    }
}

/// Where a name leads: to the columns of a field, and to the names below it.
struct Branch {
    step: PlainStep,
    counter: u32,
    columns: Vec<Column>,
    below: Level,
}

/// The steps that are wanted among the children of one node.
#[derive(Default)]
struct Level {
    branches: Vec<Branch>,
    /// A bit for each length of name, modulo 64, which turns most other children away.
    lengths: u64,
    /// Indexes into `branches`, if there are too many to try each.
    by_name: HashTable<u32>,
}

/// The paths that call the body by one name, or just `Body`.
struct Body {
    domain: Option<Box<[u8]>>,
    /// Those of the body itself.
    columns: Vec<Column>,
    level: Level,
}

/// All fields of an index.
#[derive(Default)]
pub(super) struct Readers {
    /// Gives a property's place in `properties`, which is also its counter.
    property_names: Dictionary,
    properties: Vec<Vec<Column>>,
    bodies: Vec<Body>,
    evaluated: Vec<(Arc<Field>, Vec<Column>)>,
    columns: usize,
    counters: u32,
}

impl Level {
    const FEW: usize = 12;

    /// Fills `self` from paths that all have `depth` steps behind them, and returns the columns
    /// of those that have no more.
    fn fill(
        &mut self,
        paths: Vec<(&[PlainStep], Vec<Column>)>,
        depth: usize,
        counters: &mut u32,
    ) -> Vec<Column> {
        let (mut ended, mut groups, mut group_of) =
            (Vec::new(), Vec::<Vec<_>>::new(), HashMap::new());
        for (steps, columns) in paths {
            let Some(step) = steps.get(depth) else {
                ended.extend(columns);
                continue;
            };
            let group = *group_of.entry(step).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((steps, columns));
        }
        for group in groups {
            let (step, mut below) = (group[0].0[depth].clone(), Level::default());
            let columns = below.fill(group, depth + 1, counters);
            self.lengths |= 1 << (step.name.len() % 64);
            self.branches.push(Branch { step, counter: *counters, columns, below });
            *counters += 1;
        }
        if self.branches.len() > Level::FEW {
            let hash = |index: &u32| hash_bytes(&self.branches[*index as usize].step.name);
            (0..self.branches.len() as u32)
                .for_each(|index| _ = self.by_name.insert_unique(hash(&index), index, hash));
        }
        ended
    }
}

struct Reading<'r, 'a> {
    session: &'r Session<'a>,
    codes: &'r mut Codes,
}

impl Reading<'_, '_> {
    #[inline(always)]
    fn scalar(&mut self, columns: &[Column], scalar: Scalar<'_>) {
        // The usual cases, in which the key's kind is known here and so is tested only once.
        match (columns, scalar) {
            ([column], Scalar::Text(text)) if column.aspect == Aspect::Text => self.codes.record(
                column,
                key::of_text(text, Aspect::Text, column.rules),
                self.session,
            ),
            ([column], Scalar::Integer(number)) if column.aspect == Aspect::Number => {
                self.codes.record(column, key::float_key(number as f64), self.session)
            }
            ([column], Scalar::Float(number)) if column.aspect == Aspect::Number => {
                self.codes.record(column, key::float_key(number), self.session)
            }
            _ => self.any_scalar(columns, scalar),
        }
    }

    #[inline(never)]
    fn any_scalar(&mut self, columns: &[Column], scalar: Scalar<'_>) {
        for column in columns {
            match key::of_scalar(scalar, column.aspect, column.rules) {
                Some(key) => self.codes.record(column, key, self.session),
                None => self
                    .value(std::slice::from_ref(column), Value::from_scalar(scalar).ok().as_ref()),
            }
        }
    }

    /// `None` stands for a failed evaluation.
    #[inline(never)]
    fn value(&mut self, columns: &[Column], value: Option<&Value<'_>>) {
        let env = self.session.meter().allowance(0, 0);
        for column in columns {
            let key = value.map_or(Key::Irregular, |value| {
                key::of_value(value, column.aspect, column.rules, &env)
            });
            self.codes.record(column, key, self.session);
        }
    }

    fn sum<'v>(
        &mut self,
        column: &Column,
        terms: &'v [(ExprNode, f64)],
        has_sharp_bounds: bool,
        value_of: impl Fn(&'v ExprNode) -> Evaluated<Value<'v>>,
    ) -> Evaluated<()> {
        let Aspect::Bounded(bits) = column.aspect else { return Ok(()) };
        let (mut total, mut other) = (Total::default(), None);
        for (term, factor) in terms {
            match (key::bounded(&value_of(term)?, bits, column.rules), other) {
                (Ok(term), _) => total.add(*factor, term),
                // Failing comes before NULL, and that before a mismatch.
                (Err(key @ Key::Irregular), _) | (Err(key), None | Some(Key::Mismatch)) => {
                    other = Some(key)
                }
                (Err(_), _) => {}
            }
        }
        match other {
            Some(key) => self.codes.record(column, key, self.session),
            None => self.codes.record_near(column, total.with_error(has_sharp_bounds)),
        }
        Ok(())
    }

    fn children(&mut self, level: &Level, parent: message::Node<'_>) {
        let mut left = level.branches.len();
        for child in
            parent.children().filter(|child| level.lengths >> (child.name_length() % 64) & 1 == 1)
        {
            let name = child.name();
            let mut offer = |branch: &Branch| {
                if same_bytes(&branch.step.name, name) && self.enter(branch, child) {
                    left -= 1;
                }
            };
            if level.by_name.is_empty() {
                level.branches.iter().for_each(offer);
            } else {
                level
                    .by_name
                    .iter_hash(hash_bytes(name))
                    .for_each(|&index| offer(&level.branches[index as usize]));
            }
            if left == 0 {
                return;
            }
        }
    }

    /// Whether `node`, which has the branch's name, is the one that it wants.
    #[inline]
    fn enter(&mut self, branch: &Branch, node: message::Node<'_>) -> bool {
        let is_wanted = branch.step.filter().selects_whatever_its_name(node)
            && self.codes.meet(branch.counter) == branch.step.position;
        if is_wanted {
            if !branch.columns.is_empty() {
                self.scalar(&branch.columns, node.value());
            }
            if !branch.below.branches.is_empty() {
                self.children(&branch.below, node);
            }
        }
        is_wanted
    }
}

impl Readers {
    pub fn new(fields: Vec<(Arc<Field>, Vec<Column>)>, columns: usize) -> Readers {
        let mut readers = Readers { columns: columns + 1, ..Readers::default() };
        let (fields, columns): (Vec<_>, Vec<_>) =
            fields.into_iter().filter(|(_, columns)| !columns.is_empty()).unzip();
        let mut paths = Vec::<(&Option<Box<[u8]>>, Vec<_>)>::new();
        for (field, columns) in fields.iter().zip(columns) {
            match &field.origin {
                Origin::Property(name) => {
                    // Both dialects may name one property.
                    let at = readers.property_names.get_or_insert(name, readers.counters);
                    if at == readers.counters {
                        readers.properties.push(Vec::new());
                        readers.counters += 1;
                    }
                    readers.properties[at as usize].extend(columns);
                }
                Origin::Body { domain, steps } => {
                    match paths.iter_mut().find(|(known, _)| *known == domain) {
                        Some((_, paths)) => paths.push((&**steps, columns)),
                        None => paths.push((domain, vec![(&**steps, columns)])),
                    }
                }
                Origin::Evaluated { .. } | Origin::Sum { .. } => {
                    readers.evaluated.push((field.clone(), columns))
                }
            }
        }
        for (domain, paths) in paths {
            let mut level = Level::default();
            let columns = level.fill(paths, 0, &mut readers.counters);
            readers.bodies.push(Body { domain: domain.clone(), columns, level });
        }
        readers
    }

    /// A part of the message that is broken reads as absent.
    pub fn read(&self, session: &Session<'_>, needs: &Needs, codes: &mut Codes) {
        codes.reset(self.columns, self.counters as usize);
        let (view, mut reading) = (session.view(), Reading { session, codes });
        if !self.properties.is_empty() {
            view.for_each_property(|name, value| {
                if let Some(at) = self.property_names.get(name)
                    && reading.codes.meet(at) == 1
                {
                    reading.scalar(&self.properties[at as usize], value);
                }
            });
        }
        for Body { domain, columns, level } in &self.bodies {
            let answers = |body: &message::Node<'_>| {
                domain.as_ref().is_none_or(|name| {
                    body.is_named(name) || view.root_children(Some(name)).next().is_some()
                })
            };
            if let Some(body) = view.body().filter(answers) {
                reading.scalar(columns, body.value());
                reading.children(level, body);
            }
        }
        for (field, columns) in &self.evaluated {
            let evaluator = session.evaluator(needs);
            let walked = match &field.origin {
                Origin::Evaluated { loops, value } => {
                    evaluator.combinations(loops, None, &mut |scope| {
                        reading.value(columns, Some(&evaluator.value(value, scope)?));
                        Ok(Continue(()))
                    })
                }
                Origin::Sum { loops, terms, has_sharp_bounds } => {
                    evaluator.combinations(loops, None, &mut |scope| {
                        let value = |term| evaluator.value(term, scope);
                        columns
                            .iter()
                            .try_for_each(|column| {
                                reading.sum(column, terms, *has_sharp_bounds, value)
                            })
                            .map(Continue)
                    })
                }
                Origin::Property(_) | Origin::Body { .. } => Ok(()),
            };
            if walked.is_err() {
                reading.value(columns, None);
            }
        }
        if codes.has_many {
            codes.finish_many();
        }
    }
}
