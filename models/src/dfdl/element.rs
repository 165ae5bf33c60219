//! One element: whether it is nil, empty or normal, where its content ends, and its value.
//!
//! Every value is made as it is parsed, since a bad one decides which branch is taken.

use std::io::Write;
use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::model::{Form, ModelWork, Stored};
use trommel_message::internal::{Charset, Scalar};

use super::booleans::BooleanForm;
use super::failure::{Cause, Failure, Step};
use super::grammar::{
    Content, Count, Delimited, Element, Length, Nil, Simple, Term, Units, ValueForm,
};
use super::literal::Piece;
use super::numbers::{ByteOrder, NumberForm, NumberType, Reading};
use super::parse::{Need, Parser};
use super::text::{Scoped, Text};
use crate::number::Number;

/// What a simple element holds, once its padding and escapes are gone.
enum Held {
    Place(Range<usize>),
    /// It is in `work.copy`.
    Copied,
}

fn byte_order(simple: &Simple) -> Option<ByteOrder> {
    match &simple.value {
        ValueForm::Number(
            _,
            NumberForm::Binary { order, .. } | NumberForm::Float { order, .. },
        ) => Some(*order),
        ValueForm::Boolean(form) if let BooleanForm::Binary { order, .. } = **form => Some(order),
        _ => None,
    }
}

impl<'p> Parser<'p, '_> {
    /// Reads a prefix, if there is one. `None` unless the length is counted.
    fn counted_length(&mut self, element: &'p Element, tag: u32) -> Step<Option<(usize, Units)>> {
        let (Length::Counted(count, units), start) = (&element.length, self.position()) else {
            return Ok(None);
        };
        let mut length = self.count(count, tag)?;
        if let Count::Prefix(_, true) = count {
            let own = (self.position() - start) / if *units == Units::Bits { 1 } else { 8 };
            length =
                length.checked_sub(own as usize).ok_or_else(|| self.fail(tag, Cause::NoCount))?;
        }
        Ok(Some((length, *units)))
    }

    /// Where content of so many bytes or characters ends.
    fn end_after(&mut self, (count, units): (usize, Units), term: &Term) -> Step<usize> {
        let text = (units == Units::Characters).then(|| self.text(term.framing.encoding));
        let Some(text @ Text { charset: Charset::Utf8, .. }) = text.transpose()? else {
            return self.ahead(count, term.tag);
        };
        self.spend(count.min(self.limit - self.at) as u64 / 16)?;
        let end = (0..count).try_fold(self.at, |at, _| Some(text.char_at(at)?.1));
        end.ok_or_else(|| self.fail(term.tag, Cause::Short))
    }

    /// `None` unless its length is counted.
    fn explicit_end(&mut self, term: &Term, element: &'p Element) -> Step<Option<usize>> {
        self.counted_length(element, term.tag)?
            .map(|length| self.end_after(length, term))
            .transpose()
    }

    fn add(&mut self, tag: u32, value: Option<Stored>) -> Step<u32> {
        let name = self.grammar.elements[tag as usize].span;
        let node = match value {
            Some(value) => self.out.add(name, tag, value)?,
            None => self.out.add_group(name, tag)?,
        };
        self.state.nodes[tag as usize] = node;
        Ok(node)
    }

    /// Whether the element stands here with only these delimiters, and `content` takes the rest.
    fn is_written_as(
        &mut self,
        term: &'p Term,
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
        term: &'p Term,
        element: &'p Element,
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
                let (start, held) = parser.held(term, element, simple, scope)?;
                add(parser, start, held)
            }),
        }
    }

    fn complex(
        &mut self,
        term: &'p Term,
        element: &'p Element,
        group: &'p Term,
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

    /// Passes content of whole bytes, as it is written, and gives its place.
    fn raw(
        &mut self,
        term: &Term,
        length: Option<(usize, Units)>,
        simple: &Simple,
        scope: Scoped<'_>,
    ) -> Step<Range<usize>> {
        self.need_whole_byte()?;
        let start = self.at;
        match length {
            Some((bits, Units::Bits)) if bits % 8 == 0 => {
                self.at = self.ahead(bits / 8, term.tag)?
            }
            Some((_, Units::Bits)) => return Err(self.fail(term.tag, Cause::NoCount)),
            Some(length) => self.at = self.end_after(length, term)?,
            None => {
                let text = simple.value.is_text().then(|| self.text(term.framing.encoding));
                self.scan(text.transpose()?, scope, None)?;
            }
        }
        self.spend((self.at - start) as u64 / 16)?;
        Ok(start..self.at)
    }

    fn is_nil(
        &mut self,
        term: &'p Term,
        element: &'p Element,
        nil: &Nil,
        scope: Scoped<'_>,
    ) -> Step<bool> {
        let Content::Simple(simple) = &element.content else {
            return match self.explicit_end(term, element)? {
                Some(end) => Ok(end == self.at),
                None => self.is_at_end(scope),
            };
        };
        let length = self.counted_length(element, term.tag)?;
        let (Range { start, end }, mut steps) = (self.raw(term, length, simple, scope)?, 0);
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

    /// With the start of its content.
    fn held(
        &mut self,
        term: &'p Term,
        element: &'p Element,
        simple: &Simple,
        scope: Scoped<'_>,
    ) -> Step<(usize, Held)> {
        let (padding, length) = (simple.padding.as_ref(), self.counted_length(element, term.tag)?);
        let (start, mut steps) = (self.at - usize::from(self.spare_bits > 0), 0);
        let place = match (&simple.escape, length) {
            (Some(escape), _) => {
                let text = self.text(term.framing.encoding)?;
                if self.scan_escaped(text, escape, padding, scope, term.tag)? {
                    return Ok((start, Held::Copied));
                }
                start..self.at
            }
            (_, Some((count, units)))
                if !simple.value.is_text()
                    && (self.spare_bits > 0 || (units == Units::Bits && count % 8 != 0)) =>
            {
                let bits = (count as u64).saturating_mul(if units == Units::Bits { 1 } else { 8 });
                let is_little =
                    byte_order(simple).is_some_and(|it| it.is_little_endian(self.form.encoding));
                if is_little && bits > 8 && !bits.is_multiple_of(8) {
                    let text = "a little-endian number of more than 8 bits must have whole bytes";
                    return Err(
                        ContentError::broken_body(format!("at byte {start}: {text}")).into()
                    );
                }
                // A lone bit is never a sign.
                let is_signed = matches!(simple.value, ValueForm::Number(it, _) if it.is_signed());
                return self
                    .take_bits(bits, is_signed && bits > 1, term.tag)
                    .map(|()| (start, Held::Copied));
            }
            _ => self.raw(term, length, simple, scope)?,
        };
        if padding.is_none() {
            return Ok((start, Held::Place(place)));
        }
        let text = Text { bytes: &self.bytes[..place.end], ..self.text(term.framing.encoding)? };
        let trimmed = text.trimmed(place.start, padding, &mut steps);
        self.spend(steps)?;
        // A number that is padded with zeros may be nothing else.
        let is_all_padding = trimmed.is_empty() && matches!(simple.value, ValueForm::Number(..));
        Ok((start, Held::Place(if is_all_padding { place } else { trimmed })))
    }

    /// `start` is that of its content, which ends at the current place.
    fn value(
        &mut self,
        term: &'p Term,
        simple: &Simple,
        start: usize,
        held: Held,
        need: Need,
    ) -> Step<Stored> {
        let charset = if simple.value.is_text() {
            self.text(term.framing.encoding)?.charset
        } else {
            Charset::Utf8
        };
        let point =
            simple.point.as_ref().map(|it| self.pattern(it, term.tag)).transpose()?.flatten();
        let point = point
            .and_then(|it| if let [Piece::Char(c)] = *self.pieces(it) { Some(c) } else { None });
        let encoding = self.form.encoding;
        if encoding == Form::NO_ENCODING
            && self.at > start + 1
            && byte_order(simple) == Some(ByteOrder::OfMessage)
        {
            let text = "a number is binary, and the model needs an `encoding` for its byte order";
            return Err(ContentError::broken_body(format!("at byte {start}: {text}")).into());
        }
        let default = simple.default.as_ref().filter(|_| need.is_required && start == self.at);
        let ModelWork { text: decoded, copy, digits, .. } = &mut *self.work;
        let bytes = match held {
            Held::Place(place) => &self.bytes[place],
            Held::Copied => &copy[..],
        };
        decoded.clear();
        let text = match charset {
            _ if !simple.value.is_text() => None,
            Charset::Utf8 => str::from_utf8(bytes).ok().map(str::as_bytes),
            _ if charset.leaves_unchanged(bytes) => Some(bytes),
            _ => charset.decode(bytes, decoded).ok().map(|()| &decoded[..]),
        };
        let (number_type, form) = match &simple.value {
            ValueForm::Bytes => return Ok(self.out.store(Scalar::Bytes(bytes))?),
            ValueForm::Number(number_type, form) => (*number_type, form),
            ValueForm::Boolean(form) => {
                let read = || form.read(text.unwrap_or(bytes), encoding);
                return match default.map(|it| matches!(&**it, "true" | "1")).or_else(read) {
                    Some(truth) => Ok(self.out.store(Scalar::Boolean(truth))?),
                    None => Err(self.fail_at(start, term.tag, Cause::NoBoolean)),
                };
            }
            ValueForm::Calendar(calendar) => {
                return match calendar.read(text.unwrap_or(bytes), digits) {
                    Some(Scalar::Text(local)) => Ok(Stored::encoded(self.out.span(local)?)),
                    Some(value) => Ok(self.out.store(value)?),
                    None => Err(self.fail_at(start, term.tag, Cause::NoCalendar)),
                };
            }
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
                form.read(bytes, number_type, (charset, encoding), point, digits)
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
