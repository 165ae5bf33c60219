//! One element: whether it is nil, empty or normal, where its content ends, and its value.
//!
//! Every value is made as it is parsed, since a bad one decides which branch is taken.

use std::io::Write;
use std::ops::Range;

use trommel_message::internal::model::{ModelWork, Stored};
use trommel_message::internal::{Charset, Scalar};

use super::failure::{Cause, Failure, Step};
use super::grammar::{Content, Delimited, Element, Length, Nil, Simple, Term, ValueForm};
use super::numbers::{NumberForm, NumberType, Reading};
use super::parse::{Need, Parser};
use super::text::{Scoped, Text};
use crate::number::Number;

/// What a simple element holds, once its padding and escapes are gone.
enum Held {
    Place(Range<usize>),
    /// It is in `work.copy`.
    Copied,
}

impl Parser<'_, '_> {
    /// `None` unless its length is explicit.
    fn explicit_end(&mut self, term: &Term, element: &Element) -> Step<Option<usize>> {
        let bytes = match &element.length {
            Length::Bytes(count) => self.count(count, term.tag)?,
            Length::Characters(count) => {
                let (count, text) =
                    (self.count(count, term.tag)?, self.text(term.framing.encoding)?);
                self.spend(count.min(self.limit - self.at) as u64 / 16)?;
                let end = (0..count).try_fold(self.at, |at, _| Some(text.char_at(at)?.1));
                end.map_or(usize::MAX, |end| end - self.at)
            }
            Length::Delimited | Length::Implicit => return Ok(None),
        };
        self.ahead(bytes, term.tag).map(Some)
    }

    fn add(&mut self, tag: u32, value: Option<Stored>) -> Step<u32> {
        let name = self.grammar.elements[tag as usize].span;
        let node = match value {
            Some(value) => self.out.add(name, tag, value)?,
            None => self.out.add_group(name, tag)?,
        };
        self.work.numbers[tag as usize] = node as usize;
        Ok(node)
    }

    /// Whether the element stands here with only these delimiters, and `content` takes the rest.
    fn is_written_as(
        &mut self,
        term: &Term,
        wanted: Delimited,
        scope: Scoped<'_>,
        content: impl FnOnce(&mut Self, Scoped<'_>) -> Step<bool>,
    ) -> Step<bool> {
        let (furthest, need) = (self.furthest, Need { is_required: true, settles: false });
        let attempt = self.attempt(|parser| {
            parser
                .enclosed(term, wanted, need, scope, content)?
                .then_some(())
                .ok_or(Failure::Mismatch)
        });
        self.furthest = furthest;
        Ok(attempt?.is_some())
    }

    /// Says whether it is nil. Of its forms, nil comes first, then empty, then the normal one.
    pub fn element(
        &mut self,
        term: &Term,
        element: &Element,
        need: Need,
        scope: Scoped<'_>,
    ) -> Step<bool> {
        if let Some(nil) = &element.nil
            && self.is_written_as(term, nil.delimited, scope, |parser, scope| {
                parser.is_nil(term, element, nil, scope)
            })?
        {
            return self.add(term.tag, Some(Stored::NULL)).map(|_| true);
        }
        let simple = match &element.content {
            Content::Simple(simple) => simple,
            Content::Complex(group) => {
                return self.complex(term, element, group, need, scope).map(|()| false);
            }
        };
        let (Delimited { initiator, terminator }, framing) = (element.empty, &term.framing);
        let differs = (framing.initiator.is_some() && !initiator)
            || (framing.terminator.is_some() && !terminator);
        let is_empty = differs
            && matches!(element.length, Length::Delimited)
            && (initiator || !need.settles)
            && self.is_written_as(term, element.empty, scope, |parser, scope| {
                parser.is_at_end(scope)
            })?;
        let add = |parser: &mut Self, start: usize, held: Held| {
            let value = parser.value(term, simple, start, held, need)?;
            parser.add(term.tag, Some(value)).map(|_| false)
        };
        match is_empty {
            true => add(self, self.at, Held::Place(self.at..self.at)),
            false => self.enclosed(term, Delimited::BOTH, need, scope, |parser, scope| {
                let (start, held) = (parser.at, parser.held(term, element, simple, scope)?);
                add(parser, start, held)
            }),
        }
    }

    fn complex(
        &mut self,
        term: &Term,
        element: &Element,
        group: &Term,
        need: Need,
        scope: Scoped<'_>,
    ) -> Step {
        let (node, inner) = (self.add(term.tag, None)?, Need { is_required: true, settles: false });
        self.enclosed(term, Delimited::BOTH, need, scope, |parser, scope| {
            match parser.explicit_end(term, element)? {
                Some(end) => parser.up_to(end, |parser| parser.term(group, inner, None).map(drop)),
                None => parser.term(group, inner, scope).map(drop),
            }
        })?;
        self.out.close(node);
        Ok(())
    }

    /// Passes the content, as it is written, and gives its place.
    fn raw(
        &mut self,
        term: &Term,
        element: &Element,
        simple: &Simple,
        scope: Scoped<'_>,
    ) -> Step<Range<usize>> {
        let start = self.at;
        match self.explicit_end(term, element)? {
            Some(end) => self.at = end,
            None => self.scan(
                simple.is_text().then(|| self.text(term.framing.encoding)).transpose()?,
                scope,
            )?,
        }
        self.spend((self.at - start) as u64 / 16)?;
        Ok(start..self.at)
    }

    fn is_nil(
        &mut self,
        term: &Term,
        element: &Element,
        nil: &Nil,
        scope: Scoped<'_>,
    ) -> Step<bool> {
        let Content::Simple(simple) = &element.content else {
            return match self.explicit_end(term, element)? {
                Some(end) => Ok(end == self.at),
                None => self.is_at_end(scope),
            };
        };
        let (Range { start, end }, mut steps) = (self.raw(term, element, simple, scope)?, 0);
        let text = Text {
            bytes: &self.bytes[..end],
            ignores_case: nil.ignores_case,
            ..self.text(term.framing.encoding)?
        };
        let is_nil = match nil.is_fill {
            true => start < end && text.after_all(&nil.values[0], start, &mut steps) == end,
            false => [text.trimmed(start, simple.padding.as_ref(), &mut steps), start..end]
                .into_iter()
                .any(|place| {
                    let text = Text { bytes: &text.bytes[..place.end], ..text };
                    let fills = |value: &Vec<_>| {
                        text.end_of(value.iter().copied(), place.start, &mut steps)
                            == Some(place.end)
                    };
                    nil.values.iter().any(fills)
                }),
        };
        self.spend(steps).map(|()| is_nil)
    }

    fn held(
        &mut self,
        term: &Term,
        element: &Element,
        simple: &Simple,
        scope: Scoped<'_>,
    ) -> Step<Held> {
        let padding = simple.padding.as_ref();
        if let Some(escape) = &simple.escape {
            let text = self.text(term.framing.encoding)?;
            return self
                .scan_escaped(text, escape, padding, scope, term.tag)
                .map(|()| Held::Copied);
        }
        let (place, mut steps) = (self.raw(term, element, simple, scope)?, 0);
        if padding.is_none() {
            return Ok(Held::Place(place));
        }
        let text = Text { bytes: &self.bytes[..place.end], ..self.text(term.framing.encoding)? };
        let trimmed = text.trimmed(place.start, padding, &mut steps);
        self.spend(steps)?;
        // A number that is padded with zeros may be nothing else.
        let is_all_padding = trimmed.is_empty() && matches!(simple.value, ValueForm::Number(..));
        Ok(Held::Place(if is_all_padding { place } else { trimmed }))
    }

    /// `start` is that of its content, which ends at the current place.
    fn value(
        &mut self,
        term: &Term,
        simple: &Simple,
        start: usize,
        held: Held,
        need: Need,
    ) -> Step<Stored> {
        let charset = if simple.is_text() {
            self.text(term.framing.encoding)?.charset
        } else {
            Charset::Utf8
        };
        let default = simple.default.as_ref().filter(|_| need.is_required && start == self.at);
        let ModelWork { text: decoded, copy, digits, .. } = &mut *self.work;
        let bytes = match held {
            Held::Place(place) => &self.bytes[place],
            Held::Copied => &copy[..],
        };
        decoded.clear();
        let text = match charset {
            _ if !simple.is_text() => None,
            Charset::Utf8 => str::from_utf8(bytes).ok().map(str::as_bytes),
            _ if charset.leaves_unchanged(bytes) => Some(bytes),
            _ => charset.decode(bytes, decoded).ok().map(|()| &decoded[..]),
        };
        let (number_type, form) = match &simple.value {
            ValueForm::Bytes => return Ok(self.out.store(Scalar::Bytes(bytes))?),
            ValueForm::Number(number_type, form) => (*number_type, form),
            ValueForm::Text => {
                return match default.map(String::as_bytes).or(text) {
                    Some(text) => Ok(self.out.store(Scalar::Text(text))?),
                    None => Err(self.fail_at(start, term.tag, Cause::NoText)),
                };
            }
        };
        let written = if matches!(form, NumberForm::Standard(_)) { text } else { Some(bytes) };
        let reading = match default {
            Some(default) => Number::parse(default.as_bytes()).map(Reading::Exact),
            None => written.and_then(|bytes| {
                form.read(bytes, number_type, charset, self.form.encoding, digits)
            }),
        };
        Ok(match reading.and_then(|reading| number_type.fit(reading)) {
            Some(Reading::Float(number)) => self.out.store(Scalar::Float(number))?,
            Some(Reading::Exact(number)) => match (number_type, i64::try_from(number.digits)) {
                (NumberType::Integer { .. }, Ok(number)) => {
                    self.out.store(Scalar::Integer(number))?
                }
                _ => {
                    digits.clear();
                    _ = write!(digits, "{number}");
                    Stored::decimal(self.out.span(digits)?)
                }
            },
            None => return Err(self.fail_at(start, term.tag, Cause::NoNumber)),
        })
    }
}
