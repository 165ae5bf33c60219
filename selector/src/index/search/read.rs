//! Reading each field of an index once, and giving each column its code.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use trommel_message::internal::{Needs, Scalar, short_decimal};

use super::codes::{Codes, Many};
use super::paths::{PathField, Paths};
use crate::eval::{Evaluator, Scoped, row_at};
use crate::expr::ExprNode;
use crate::index::build::code_tests::Tests;
use crate::index::build::columns::Column;
use crate::index::build::dictionary::Dictionary;
use crate::index::build::guards::Guards;
use crate::index::plan::field::{Field, Origin};
use crate::index::plan::key::{self, Aspect, Key};
use crate::index::plan::linear::{Form, Total};
use crate::known::{Dependence, Reached};
use crate::session::Session;
use crate::value::Value;

/// All fields of an index.
#[derive(Default)]
pub(crate) struct Readers {
    /// Gives a property's place in `properties`, which is also its counter.
    property_names: Dictionary,
    properties: Vec<Vec<Column>>,
    paths: Paths,
    /// The cheapest first, so that it can guard the others.
    evaluated: Vec<(Arc<Field>, Vec<Column>, Guards)>,
    columns: usize,
    counters: u32,
}

pub(crate) struct Reading<'r, 'a> {
    pub session: &'r Session<'a>,
    pub codes: &'r mut Codes,
    /// Numbers that are yet to be ranked, so that they all wait for memory together.
    waiting: [Option<(&'r Column, u64)>; 12],
    waiting_count: usize,
}

/// Calls `then` with the key of a value in the message.
#[inline(always)]
fn with_key<T>(
    scalar: Scalar<'_>,
    column: &Column,
    session: &Session<'_>,
    then: impl FnOnce(Key<'_>) -> T,
) -> T {
    let (value, env);
    then(match key::of_scalar(scalar, column.aspect, column.rules) {
        Some(key) => key,
        None => {
            env = session.meter().allowance(0, 0);
            value = Value::from_field(scalar, &env).ok();
            let key_of = |value| key::of_value(value, column.aspect, column.rules, &env);
            value.as_ref().map_or(Key::Irregular, key_of)
        }
    })
}

impl<'r, 'a> Reading<'r, 'a> {
    #[inline]
    fn new(session: &'r Session<'a>, codes: &'r mut Codes) -> Reading<'r, 'a> {
        Reading { session, codes, waiting: [None; _], waiting_count: 0 }
    }

    #[inline(always)]
    fn number(&mut self, column: &'r Column, key: Key<'_>) {
        match (key, self.waiting.get_mut(self.waiting_count)) {
            (Key::Number(bits), Some(place)) if column.has_many_numbers() => {
                column.prefetch(bits, true);
                (*place, self.waiting_count) = (Some((column, bits)), self.waiting_count + 1);
            }
            _ => self.codes.record(column, key, self.session),
        }
    }

    #[inline]
    fn finish(self) {
        let waiting = self.waiting[..self.waiting_count].iter().flatten();
        waiting.clone().for_each(|&(column, bits)| column.prefetch(bits, false));
        waiting
            .for_each(|&(column, bits)| self.codes.record(column, Key::Number(bits), self.session));
    }

    #[inline(always)]
    fn scalar(&mut self, columns: &'r [Column], scalar: Scalar<'_>) {
        // The usual cases, in which the key's kind is known here and so is tested only once.
        match (columns, scalar) {
            ([column], Scalar::Text(text)) if column.aspect == Aspect::Text => self.codes.record(
                column,
                key::of_text(text, Aspect::Text, column.rules),
                self.session,
            ),
            ([column], Scalar::Integer(number)) if column.aspect == Aspect::Number => {
                self.number(column, key::float_key(number as f64))
            }
            ([column], Scalar::Float(number)) if column.aspect == Aspect::Number => {
                self.number(column, key::float_key(number))
            }
            ([column], Scalar::Number(digits))
                if column.aspect == Aspect::Number
                    && let Some(number) = short_decimal(digits) =>
            {
                self.number(column, key::float_key(number))
            }
            _ => self.any_scalar(columns, scalar),
        }
    }

    #[inline(always)]
    fn text(&mut self, column: &'r Column, text: &[u8]) {
        match column.aspect {
            Aspect::Text => self.codes.record(
                column,
                key::of_text(text, Aspect::Text, column.rules),
                self.session,
            ),
            Aspect::Prefix(length) => self.codes.record(
                column,
                key::of_text(text, Aspect::Prefix(length), column.rules),
                self.session,
            ),
            Aspect::Number => self.number(column, key::of_text(text, Aspect::Number, column.rules)),
            _ => self.any_scalar(std::slice::from_ref(column), Scalar::Text(text)),
        }
    }

    #[inline(never)]
    fn any_scalar(&mut self, columns: &[Column], scalar: Scalar<'_>) {
        for column in columns {
            with_key(scalar, column, self.session, |key| {
                self.codes.record(column, key, self.session)
            });
        }
    }

    #[inline(always)]
    pub fn path(&mut self, field: &'r PathField, reached: Reached<'_, '_, '_>) {
        match reached.places {
            [] => {}
            _ if field.has_many_values => self.members(&field.columns, reached),
            [only, ..] => match reached.text(only) {
                Some(text) => field.columns.iter().for_each(|column| self.text(column, text)),
                None => self.scalar(&field.columns, reached.value(only)),
            },
        }
    }

    #[inline(never)]
    fn members(&mut self, columns: &[Column], reached: Reached<'_, '_, '_>) {
        for column in columns {
            self.codes.record_many(column, self.session, |many| {
                for (row, place) in reached.rows() {
                    match (column.aspect, reached.text(place)) {
                        (Aspect::Text, Some(text)) => {
                            many.add(row, key::of_text(text, Aspect::Text, column.rules))
                        }
                        (Aspect::Number, Some(text)) => {
                            many.add(row, key::of_text(text, Aspect::Number, column.rules))
                        }
                        _ => with_key(reached.value(place), column, self.session, |key| {
                            many.add(row, key)
                        }),
                    }?;
                }
                Some(())
            });
        }
    }

    fn evaluated<'v>(&mut self, field: &'v Field, column: &Column, evaluator: &Evaluator<'v, '_>) {
        if let (Origin::Evaluated(node), false) = (&field.origin, field.has_many_values()) {
            let value = evaluator.value(node, None);
            let key_of = |value| key::of_value(value, column.aspect, column.rules, &evaluator.env);
            let key = value.as_ref().map_or(Key::Irregular, key_of);
            return self.codes.record(column, key, self.session);
        }
        let depth =
            if let Dependence::Row(depth) = field.dependence { Some(depth.into()) } else { None };
        self.codes.record_many(column, self.session, |many| {
            let mut is_regular = true;
            let walked = evaluator.combinations(&field.loops, None, &mut |scope| {
                let member = Member { evaluator, scope, row: row_at(scope, depth).unwrap_or(0) };
                is_regular = member.add(&field.origin, column, many).is_some();
                Ok(if is_regular { Continue(()) } else { Break(()) })
            });
            walked.ok().filter(|()| is_regular)
        });
    }
}

/// One combination of members, for which a field is evaluated.
struct Member<'m, 'v, 'a> {
    evaluator: &'m Evaluator<'v, 'a>,
    scope: Scoped<'m, 'v>,
    row: u32,
}

impl<'v> Member<'_, 'v, '_> {
    #[inline]
    fn add(&self, origin: &'v Origin, column: &Column, many: &mut Many<'_, '_>) -> Option<()> {
        match origin {
            Origin::Evaluated(node) => {
                let (value, env) =
                    (self.evaluator.value(node, self.scope).ok()?, &self.evaluator.env);
                many.add(self.row, key::of_value(&value, column.aspect, column.rules, env))
            }
            Origin::Sum { terms, form } => self.add_sum(terms, *form, column, many),
            Origin::Property(_) | Origin::Path(_) => None,
        }
    }

    fn add_sum(
        &self,
        terms: &'v [(ExprNode, f64)],
        form: Form,
        column: &Column,
        many: &mut Many<'_, '_>,
    ) -> Option<()> {
        let Aspect::Bounded(bits) = column.aspect else { return None };
        let (mut total, mut other) = (Total::default(), None);
        for (term, factor) in terms {
            let value = self.evaluator.value(term, self.scope).ok()?;
            match (key::bounded(&value, bits, column.rules), other) {
                (Ok(term), _) => total.add(*factor, term),
                // Failing comes before NULL, and that before a mismatch.
                (Err(key @ Key::Irregular), _) | (Err(key), None | Some(Key::Mismatch)) => {
                    other = Some(key)
                }
                (Err(_), _) => {}
            }
        }
        match (other, total.with_error(form)) {
            (None, Some(near)) => many.add_near(self.row, near),
            _ => many.add(self.row, other.unwrap_or(Key::Null)),
        }
    }
}

impl Readers {
    /// The fields that take evaluating come in the order in which their guards were made.
    pub fn new(fields: Vec<(Arc<Field>, Vec<Column>, Guards)>, columns: usize) -> Readers {
        let (mut readers, mut paths) =
            (Readers { columns: columns + 1, ..Readers::default() }, Vec::new());
        for (field, columns, guards) in fields {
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
                Origin::Path(path) => {
                    let (path, has_many_values) = (path.clone(), field.has_many_values());
                    paths.push(PathField { path, has_many_values, columns });
                }
                _ => readers.evaluated.push((field, columns, guards)),
            }
        }
        readers.paths = Paths::new(paths, 0, &mut readers.counters);
        readers
    }

    /// A part of the message that is broken reads as absent. `work` is working storage.
    pub fn read_plain(&self, session: &Session<'_>, codes: &mut Codes, work: &mut Vec<u32>) {
        codes.reset(self.columns, self.counters as usize);
        let mut reading = Reading::new(session, codes);
        if !self.properties.is_empty() {
            let visit = reading.codes.new_visit();
            session.view().for_each_property(|name, value| {
                if let Some(at) = self.property_names.get(name)
                    && reading.codes.meets_first(at, visit)
                {
                    reading.scalar(&self.properties[at as usize], value);
                }
            });
        }
        if !self.paths.is_empty() {
            let places = &mut *session.known.places.borrow_mut();
            self.paths.read(places, &mut reading, work);
            _ = session.meter().spend(places.take_lost_work());
        }
        reading.finish();
    }

    /// Reads the fields that take evaluating, but for those that no live selector can still want.
    #[inline]
    pub fn read_evaluated(
        &self,
        (session, needs): (&Session<'_>, &Needs),
        tests: &Tests,
        is_live: &dyn Fn(u32) -> bool,
        codes: &mut Codes,
    ) {
        if self.evaluated.is_empty() {
            return;
        }
        let (nodes, mut evaluator) = (session.view().node_count(needs), session.evaluator(needs));
        let (most_steps, mut reading) = (evaluator.env.steps(), Reading::new(session, codes));
        for (field, columns, guards) in &self.evaluated {
            if guards.is_wanted(tests, reading.codes, is_live, nodes) {
                for column in columns {
                    evaluator.env.restart(most_steps.min(guards.steps_allowed(nodes)));
                    reading.evaluated(field, column, &evaluator);
                    reading.codes.is_cut_short |= evaluator.env.has_run_out();
                }
            }
        }
    }
}
