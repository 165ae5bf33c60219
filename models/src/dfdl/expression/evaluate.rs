//! An expression's value in a body. Whatever goes wrong there is a mismatch.

use std::io::Write;
use std::ops::Range;

use trommel_message::internal::Scalar;
use trommel_message::internal::model::Span;

use super::functions::Function;
use super::path::Reference;
use super::{Expression, Operation, Type};
use crate::dfdl::failure::{Cause, Step};
use crate::dfdl::numbers::NumberType;
use crate::dfdl::parse::Parser;
use crate::number::Number;

#[derive(Clone, Copy)]
pub(in crate::dfdl) enum Value {
    /// Of a string or a hexBinary, in the state's `texts`.
    Text(Span),
    Number(Number),
    Boolean(bool),
}

pub(super) fn truth_of(text: &[u8]) -> Option<bool> {
    match text.trim_ascii() {
        b"true" | b"1" => Some(true),
        b"false" | b"0" => Some(false),
        _ => None,
    }
}

fn whole(digits: i128) -> Value {
    Value::Number(Number { digits, places: 0 })
}

/// Where each character of UTF-8 starts.
fn starts(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|&at| text[at] & 0xC0 != 0x80)
}

impl Parser<'_, '_> {
    /// Gives `use_it` the value and its text, which is then forgotten. `tag` is the element to blame.
    pub(in crate::dfdl) fn with_value<T>(
        &mut self,
        expression: &Expression,
        tag: u32,
        use_it: impl FnOnce(&mut Self, Value) -> Step<T>,
    ) -> Step<T> {
        let before = self.state.texts.len();
        let result = self.evaluate(expression, tag).and_then(|value| use_it(self, value));
        self.state.texts.truncate(before);
        result
    }

    pub(in crate::dfdl) fn is_true(&mut self, test: &Expression, tag: u32) -> Step<bool> {
        self.with_value(test, tag, |_, value| Ok(matches!(value, Value::Boolean(true))))
    }

    pub(in crate::dfdl) fn evaluate(&mut self, expression: &Expression, tag: u32) -> Step<Value> {
        self.spend(1)?;
        let before = self.state.texts.len();
        let (value, cause) = match &expression.operation {
            Operation::Text(text) => (Some(self.state.add_text(text.as_bytes())), Cause::NoValue),
            Operation::Number(number) => return Ok(Value::Number(*number)),
            Operation::Boolean(truth) => return Ok(Value::Boolean(*truth)),
            Operation::Element(namesakes) => {
                self.spend(namesakes.len() as u64 / 4)?;
                (self.element_value(namesakes), Cause::NoElement)
            }
            Operation::Count(namesakes) => {
                let mut counts = namesakes.iter().map(|&it| self.occurrences_of(it));
                return counts.try_fold(0, |sum, count| Ok(sum + count?)).map(whole);
            }
            Operation::Variable(number) => (self.state.variable(*number), Cause::NoVariable),
            Operation::Call(function, arguments) => {
                (self.call(*function, arguments, tag)?, Cause::NoValue)
            }
        };
        self.charge_for_texts(before)?;
        value.ok_or_else(|| self.fail(tag, cause))
    }

    /// The last node of an element, if it lies in the current occurrence of `within`.
    fn node_of(&self, Reference { target, within }: Reference) -> Option<usize> {
        let [node, around] = [target, within].map(|tag| self.state.nodes[tag as usize] as usize);
        self.out.tagged(node, target).filter(|_| node >= around).map(|_| node)
    }

    fn element_value(&mut self, namesakes: &[Reference]) -> Option<Value> {
        let (node, tag) =
            namesakes.iter().filter_map(|&it| Some((self.node_of(it)?, it.target))).max()?;
        Some(match self.out.tagged(node, tag)? {
            Scalar::Text(bytes) | Scalar::Bytes(bytes) => self.state.add_text(bytes),
            Scalar::Boolean(truth) => Value::Boolean(truth),
            number => Value::Number(Number::of_scalar(number)?),
        })
    }

    fn occurrences_of(&mut self, Reference { target, within }: Reference) -> Step<i128> {
        let Some(parent) = self.grammar.elements[target as usize].parent else { return Ok(1) };
        let Some(node) = self.node_of(Reference { target: parent, within }) else { return Ok(0) };
        let tags = self.out.tags_below(node, parent != within);
        let (all, own) =
            tags.fold((0, 0), |(all, own), tag| (all + 1, own + i128::from(tag == target)));
        self.spend(all / 8).map(|()| own)
    }

    /// The types were checked when the schema loaded.
    fn text_of(&mut self, expression: &Expression, tag: u32) -> Step<Range<usize>> {
        let Value::Text(span) = self.evaluate(expression, tag)? else { return Ok(0..0) };
        self.spend(u64::from(span.length) / 16).map(|()| span.range())
    }

    fn number_of(&mut self, expression: &Expression, tag: u32) -> Step<Number> {
        match self.evaluate(expression, tag)? {
            Value::Number(number) => Ok(number),
            _ => Err(self.fail(tag, Cause::NoValue)),
        }
    }

    fn call(
        &mut self,
        function: Function,
        arguments: &[Expression],
        tag: u32,
    ) -> Step<Option<Value>> {
        let first = &arguments[0];
        Ok(Some(match function {
            Function::AnyIs(decisive) => {
                for argument in arguments {
                    if self.is_true(argument, tag)? == decisive {
                        return Ok(Some(Value::Boolean(decisive)));
                    }
                }
                Value::Boolean(!decisive)
            }
            Function::If => {
                let branch = if self.is_true(first, tag)? { 1 } else { 2 };
                self.evaluate(&arguments[branch], tag)?
            }
            Function::Not => Value::Boolean(!self.is_true(first, tag)?),
            Function::Compare(test) => Value::Boolean(test(match first.result {
                Type::Number => {
                    self.number_of(first, tag)?.compare(self.number_of(&arguments[1], tag)?)
                }
                Type::Boolean => self.is_true(first, tag)?.cmp(&self.is_true(&arguments[1], tag)?),
                Type::Text | Type::Bytes => {
                    let (left, right) =
                        (self.text_of(first, tag)?, self.text_of(&arguments[1], tag)?);
                    self.state.texts[left].cmp(&self.state.texts[right])
                }
            })),
            Function::Arithmetic(operator) => {
                let (left, right) =
                    (self.number_of(first, tag)?, self.number_of(&arguments[1], tag)?);
                return Ok(operator(left, right).map(Value::Number));
            }
            Function::Cast(to, range) => {
                let value = self.evaluate(first, tag)?;
                if let Value::Text(span) = value {
                    self.spend(u64::from(span.length) / 16)?;
                }
                return Ok(cast(value, [first.result, to], range, &mut self.state.texts));
            }
            _ => return self.text_function(function, arguments, tag),
        }))
    }

    fn text_function(
        &mut self,
        function: Function,
        arguments: &[Expression],
        tag: u32,
    ) -> Step<Option<Value>> {
        let mut place = self.text_of(&arguments[0], tag)?;
        match function {
            Function::Concat => {
                for argument in &arguments[1..] {
                    let (more, start) = (self.text_of(argument, tag)?, self.state.texts.len());
                    if place.end != more.start {
                        self.state.texts.extend_from_within(place.clone());
                        self.state.texts.extend_from_within(more.clone());
                        self.charge_for_texts(start)?;
                        place = start..self.state.texts.len();
                    } else {
                        place.end = more.end;
                    }
                }
            }
            Function::Substring => {
                let mut position = |at: usize| {
                    let number = arguments.get(at).map(|it| self.number_of(it, tag)).transpose();
                    number.map(|number| number.map_or(Some(i128::MAX), |it| it.with_places(0)))
                };
                let Some((from, length)) = position(1)?.zip(position(2)?) else { return Ok(None) };
                let offset = |position: i128| {
                    let skipped =
                        position.saturating_sub(1).max(0).try_into().unwrap_or(usize::MAX);
                    place.start
                        + starts(&self.state.texts[place.clone()])
                            .nth(skipped)
                            .unwrap_or(place.len())
                };
                place = offset(from)..offset(from.saturating_add(length.max(0)));
            }
            Function::Length => {
                return Ok(Some(whole(starts(&self.state.texts[place]).count() as i128)));
            }
            Function::Case { is_upper } => {
                let text = String::from_utf8_lossy(&self.state.texts[place]);
                let changed = if is_upper { text.to_uppercase() } else { text.to_lowercase() };
                return Ok(Some(self.state.add_text(changed.as_bytes())));
            }
            _ => {
                let part = self.text_of(&arguments[1], tag)?;
                let (text, part) = (&self.state.texts[place.clone()], &self.state.texts[part]);
                place = match (function, || memchr::memmem::find(text, part)) {
                    (Function::Search(test), _) => {
                        return Ok(Some(Value::Boolean(test(text, part))));
                    }
                    (Function::Before, find) => place.start..place.start + find().unwrap_or(0),
                    (_, find) => {
                        find().map_or(place.end, |at| place.start + at + part.len())..place.end
                    }
                };
            }
        }
        Ok(Some(Value::Text(Span::of(place))))
    }
}

fn cast(
    value: Value,
    types: [Type; 2],
    range: Option<NumberType>,
    texts: &mut Vec<u8>,
) -> Option<Value> {
    let start = texts.len();
    match (value, types) {
        (Value::Text(span), [Type::Text, Type::Bytes]) => {
            (span.length % 2 == 0).then_some(())?;
            for at in span.range().step_by(2) {
                let digit = |at: usize| char::from(texts[at]).to_digit(16);
                texts.push((digit(at)? << 4 | digit(at + 1)?) as u8);
            }
        }
        (Value::Text(span), [Type::Bytes, _]) => {
            span.range().try_for_each(|at| {
                let byte = texts[at];
                write!(texts, "{byte:02X}").ok()
            })?;
        }
        (Value::Text(span), [_, Type::Boolean]) => {
            return truth_of(&texts[span.range()]).map(Value::Boolean);
        }
        (Value::Text(span), _) => {
            let number = Number::parse(texts[span.range()].trim_ascii())?;
            return range.map_or(Some(number), |range| range.holding(number)).map(Value::Number);
        }
        (Value::Number(number), [_, Type::Text]) => write!(texts, "{}", number.plain()).ok()?,
        (Value::Number(number), [_, Type::Boolean]) => {
            return Some(Value::Boolean(number.digits != 0));
        }
        (Value::Number(number), _) => {
            let is_whole = matches!(range, Some(NumberType::Integer { .. }));
            let number = if is_whole { number.truncated() } else { number };
            return range.map_or(Some(number), |range| range.holding(number)).map(Value::Number);
        }
        (Value::Boolean(truth), [_, Type::Text]) => write!(texts, "{truth}").ok()?,
        (Value::Boolean(truth), _) => return Some(whole(truth.into())),
    }
    Some(Value::Text(Span::of(start..texts.len())))
}
