//! Reading each field of an index once, and giving each column its code.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use trommel_message::internal::{self as message, Needs, Scalar, same_bytes};

use super::codes::Codes;
use super::columns::Column;
use super::dictionary::Dictionary;
use super::field::{Field, Origin, PlainPath, PlainStep};
use super::key::{self, Aspect, Key};
use super::levels::Level;
use super::linear::Total;
use crate::error::Evaluated;
use crate::expr::ExprNode;
use crate::session::Session;
use crate::value::Value;

/// The paths that call the body by one name, or just `Body`.
struct Body {
    domain: Option<Box<[u8]>>,
    /// Those of the body itself.
    columns: Vec<Column>,
    level: Option<Box<Level>>,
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
            ([column], Scalar::Number(digits)) if column.aspect == Aspect::Number => {
                self.codes.record(column, key::text_number_key(digits), self.session)
            }
            _ => self.any_scalar(columns, scalar),
        }
    }

    #[inline(never)]
    fn any_scalar(&mut self, columns: &[Column], scalar: Scalar<'_>) {
        for column in columns {
            match key::of_scalar(scalar, column.aspect, column.rules) {
                Some(key) => self.codes.record(column, key, self.session),
                None => {
                    let value = Value::from_field(scalar, &self.session.meter().allowance(0, 0));
                    self.value(std::slice::from_ref(column), value.ok().as_ref());
                }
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
        let (mut left, visit) = (level.branches.len(), self.codes.new_visit());
        for child in parent.children() {
            left -= self.child(level, child, child.name(), visit);
            if level.has_aliases {
                left -= self.child_by_alias(level, child, visit);
            }
            if left == 0 {
                return;
            }
        }
    }

    #[inline(never)]
    fn child_by_alias(&mut self, level: &Level, child: message::Node<'_>, visit: u64) -> usize {
        match child.alias() {
            [] => 0,
            alias => self.child(level, child, alias, visit),
        }
    }

    /// Gives the number of branches that need no further child.
    #[inline(always)]
    fn child(&mut self, level: &Level, child: message::Node<'_>, name: &[u8], visit: u64) -> usize {
        let mut finished = 0;
        for branch in level.candidates(name) {
            let step = &branch.step;
            if !(same_bytes(&step.name, name) && step.filter().selects_whatever_its_name(child)) {
                continue;
            }
            if step.position != PlainStep::EVERY {
                if self.codes.meet(branch.counter, visit) != step.position {
                    continue;
                }
                finished += 1;
            }
            if !branch.columns.is_empty() {
                self.scalar(&branch.columns, child.value());
            }
            if let Some(below) = &branch.below {
                self.children(below, child);
            }
        }
        finished
    }
}

/// The path, if the walk can read the field. It passes over members that lack the value, which
/// only a test for NULL would notice.
fn plain_path(field: &Field, columns: &[Column]) -> Option<PlainPath> {
    match &field.origin {
        Origin::Body(path) => Some(path.clone()),
        Origin::Evaluated { loops, value }
            if columns.iter().all(|it| it.aspect != Aspect::Presence) =>
        {
            PlainPath::of(loops, value)
        }
        _ => None,
    }
}

impl Readers {
    pub fn new(fields: Vec<(Arc<Field>, Vec<Column>)>, columns: usize) -> Readers {
        let mut readers = Readers { columns: columns + 1, ..Readers::default() };
        let (fields, columns): (Vec<_>, Vec<_>) =
            fields.into_iter().filter(|(_, columns)| !columns.is_empty()).unzip();
        let plain: Vec<_> =
            fields.iter().zip(&columns).map(|(field, its)| plain_path(field, its)).collect();
        let mut paths = Vec::<(&Option<Box<[u8]>>, Vec<_>)>::new();
        for ((field, plain), columns) in fields.iter().zip(&plain).zip(columns) {
            match (&field.origin, plain) {
                (Origin::Property(name), _) => {
                    // Both dialects may name one property.
                    let at = readers.property_names.get_or_insert(name, readers.counters);
                    if at == readers.counters {
                        readers.properties.push(Vec::new());
                        readers.counters += 1;
                    }
                    readers.properties[at as usize].extend(columns);
                }
                (_, Some(PlainPath { domain, steps })) => {
                    match paths.iter_mut().find(|(known, _)| *known == domain) {
                        Some((_, paths)) => paths.push((&**steps, columns)),
                        None => paths.push((domain, vec![(&**steps, columns)])),
                    }
                }
                (_, None) => readers.evaluated.push((field.clone(), columns)),
            }
        }
        for (domain, paths) in paths {
            let (columns, level) = Level::of(paths, 0, &mut readers.counters);
            readers.bodies.push(Body { domain: domain.clone(), columns, level });
        }
        readers
    }

    /// A part of the message that is broken reads as absent.
    pub fn read(&self, session: &Session<'_>, needs: &Needs, codes: &mut Codes) {
        codes.reset(self.columns, self.counters as usize);
        let (view, mut reading) = (session.view(), Reading { session, codes });
        if !self.properties.is_empty() {
            let visit = reading.codes.new_visit();
            view.for_each_property(|name, value| {
                if let Some(at) = self.property_names.get(name)
                    && reading.codes.meet(at, visit) == 1
                {
                    reading.scalar(&self.properties[at as usize], value);
                }
            });
        }
        for Body { domain, columns, level } in &self.bodies {
            let body =
                if domain.is_some() { view.body_named(domain.as_deref()) } else { view.body() };
            if let Some(body) = body {
                reading.scalar(columns, body.value());
                level.iter().for_each(|level| reading.children(level, body));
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
                Origin::Property(_) | Origin::Body(_) => Ok(()),
            };
            if walked.is_err() {
                reading.value(columns, None);
            }
        }
        codes.finish();
    }
}
