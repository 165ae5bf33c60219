//! Following a grammar through a body, and going back where an attempt fails.
//!
//! Every value is made as it is parsed, since a bad one decides which branch is taken.

use std::io::Write;
use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::model::{
    Form, ModelInput, ModelReader, ModelWork, Stored, Writer, broken_body,
};
use trommel_message::internal::{Charset, Quoted, Scalar};

use super::grammar::{
    Body, Choice, Content, Count, Delimited, Element, Grammar, Length, Nil, Reference, Simple,
    Term, Test, ValueForm,
};
use super::numbers::{NumberForm, NumberType, Reading};
use super::occurrences::Row;
use super::text::{Scoped, Text, within};
use crate::number::Number;
use crate::reader::{Read, check_depth, with_stack};

pub(super) enum Failure {
    /// The data is not what this term describes, but may be something else.
    Mismatch,
    Fatal(Box<ContentError>),
}

impl Failure {
    pub fn is_mismatch(&self) -> bool {
        matches!(self, Failure::Mismatch)
    }
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Failure {
        Failure::Fatal(Box::new(error))
    }
}

pub(super) type Step<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Short,
    NoInitiator,
    NoSeparator,
    NoTerminator,
    TrailingSeparator,
    OpenEscape,
    TextAfterEscape,
    NoText,
    NoNumber,
    NoCount,
    NoBranch,
    Discriminator,
}

impl Cause {
    fn text(self) -> &'static str {
        match self {
            Cause::Short => "needs more bytes than are left",
            Cause::NoInitiator => "lacks an initiator",
            Cause::NoSeparator => "lacks a separator",
            Cause::NoTerminator => "lacks a terminator",
            Cause::TrailingSeparator => "ends in a separator",
            Cause::OpenEscape => "ends within an escape",
            Cause::TextAfterEscape => "has text after its escape block",
            Cause::NoText => "is no text in its encoding",
            Cause::NoNumber => "is no number that its type and pattern allow",
            Cause::NoCount => "has a length or a count that is absent or out of range",
            Cause::NoBranch => "fits no branch of a choice",
            Cause::Discriminator => "fails a discriminator",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Need {
    /// Whether it counts even if it is empty.
    pub is_required: bool,
    /// Whether its initiator settles the attempt that it is part of.
    pub settles: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    Value,
    /// An optional element that takes no byte, and so is absent.
    Nothing,
}

/// What a simple element holds, once its padding and escapes are gone.
enum Held {
    Place(Range<usize>),
    /// It is in `work.copy`.
    Copied,
}

pub(super) struct Parser<'p, 'w> {
    grammar: &'p Grammar,
    pub out: &'p mut Writer<'w>,
    /// Its `numbers` have the last node of each element.
    pub work: &'p mut ModelWork,
    pub bytes: &'p [u8],
    pub form: Form,
    pub at: usize,
    /// The end of the innermost length.
    pub limit: usize,
    /// The attempts that can still be given up.
    open_attempts: usize,
    /// The mismatch that came furthest, which is most likely the one that is meant.
    furthest: Option<(usize, u32, Cause)>,
    steps: u64,
    most_steps: u64,
}

impl Parser<'_, '_> {
    pub fn fail(&mut self, tag: u32, cause: Cause) -> Failure {
        self.fail_at(self.at, tag, cause)
    }

    fn fail_at(&mut self, at: usize, tag: u32, cause: Cause) -> Failure {
        let replaces =
            |(known, ..): (usize, _, _)| at > known || (at == known && self.open_attempts == 0);
        if self.furthest.is_none_or(replaces) {
            self.furthest = Some((at, tag, cause));
        }
        Failure::Mismatch
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Step {
        self.steps += steps;
        match self.steps > self.most_steps {
            true => Err(broken_body(format!(
                "reading takes more than {} steps (limit `steps`)",
                self.most_steps
            ))
            .into()),
            false => Ok(()),
        }
    }

    #[cold]
    pub fn unreadable_charset(&self) -> Failure {
        let text = format!(
            "the body's CCSID {} is neither UTF-8 nor a supported single-byte set",
            self.form.ccsid
        );
        broken_body(text).into()
    }

    /// `None` if it mismatches, and then nothing has changed. Otherwise also the tree as it was.
    pub fn attempt<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<Option<(T, [usize; 3])>> {
        let (start, limit, nodes, outer) =
            (self.at, self.limit, self.out.checkpoint(), self.open_attempts);
        self.open_attempts += 1;
        let result = run(self);
        let is_settled = self.open_attempts <= outer;
        self.open_attempts = self.open_attempts.min(outer);
        match result {
            Err(Failure::Mismatch) if !is_settled => {
                (self.at, self.limit) = (start, limit);
                self.out.rewind(nodes);
                Ok(None)
            }
            result => Ok(Some((result?, nodes))),
        }
    }

    fn settle(&mut self) {
        self.open_attempts = self.open_attempts.saturating_sub(1);
    }

    /// `None` if the element is absent.
    pub fn value_of(&self, Reference { target, within }: Reference) -> Option<Scalar<'_>> {
        let [node, around] = [target, within].map(|tag| self.work.numbers[tag as usize]);
        self.out.tagged(node, target).filter(|_| node >= around)
    }

    fn number_of(&self, reference: Reference) -> Option<Number> {
        match self.value_of(reference)? {
            Scalar::Integer(number) => Some(Number { digits: number.into(), places: 0 }),
            Scalar::Typed { text, .. } => Number::from_displayed(text),
            Scalar::Float(number) => Number::parse(number.to_string().as_bytes()),
            _ => None,
        }
    }

    pub fn count(&mut self, count: &Count, tag: u32) -> Step<usize> {
        let count = match *count {
            Count::Constant(count) => Some(count),
            Count::ValueOf(reference) => {
                self.number_of(reference).and_then(|it| it.with_places(0)?.try_into().ok())
            }
        };
        count.ok_or_else(|| self.fail(tag, Cause::NoCount))
    }

    fn passes(&self, test: &Test) -> bool {
        match test {
            Test::Constant(truth) => *truth,
            Test::Equals { reference, literal, .. } => match self.value_of(*reference) {
                Some(Scalar::Text(text)) => text == literal.as_bytes(),
                _ => (self.number_of(*reference).zip(Number::parse(literal.as_bytes())))
                    .is_some_and(|(value, literal)| value.compare(literal).is_eq()),
            },
        }
    }

    /// The place so many bytes on.
    fn ahead(&mut self, bytes: usize, tag: u32) -> Step<usize> {
        if bytes > self.limit - self.at {
            Err(self.fail(tag, Cause::Short))
        } else {
            Ok(self.at + bytes)
        }
    }

    pub fn term(&mut self, term: &Term, need: Need, scope: Scoped<'_>) -> Step<Found> {
        const SHALLOW: usize = 4;
        self.spend(1)?;
        let parse = |parser: &mut Self| {
            with_stack(term.depth > SHALLOW, || parser.framed(term, need, scope))
        };
        let Some(test) = &term.discriminator else { return parse(self) };
        let is_known_before = matches!(test, Test::Equals { is_known_before: true, .. });
        // The element's last occurrence must not stand in for this one.
        if let (Body::Element(_), false) = (&term.body, is_known_before) {
            self.work.numbers[term.tag as usize] = usize::MAX;
        }
        let (start, parsed) = (self.at, (!is_known_before).then(|| parse(self)));
        // It counts even if the term has failed, as long as what it tests was read.
        match (self.passes(test), parsed) {
            (true, Some(Err(failure))) if matches!(test, Test::Constant(_)) => Err(failure),
            (true, parsed) => {
                self.settle();
                parsed.unwrap_or_else(|| parse(self))
            }
            (false, Some(Err(failure))) => Err(failure),
            (false, _) => Err(self.fail_at(start, term.tag, Cause::Discriminator)),
        }
    }

    fn framed(&mut self, term: &Term, need: Need, scope: Scoped<'_>) -> Step<Found> {
        let (framing, start) = (&term.framing, self.at);
        self.at = self.ahead(framing.leading_skip, term.tag)?;
        self.at = self.ahead(self.at.next_multiple_of(framing.alignment) - self.at, term.tag)?;
        let is_nil = match &term.body {
            Body::Element(element) => self.element(term, element, need, scope)?,
            Body::Sequence(sequence) => {
                self.enclosed(term, Delimited::BOTH, need, scope, |parser, scope| {
                    parser.sequence(sequence, term.tag, scope).map(|()| false)
                })?
            }
            Body::Choice(choice) => {
                self.enclosed(term, Delimited::BOTH, need, scope, |parser, scope| {
                    parser.choice(choice, term.tag, scope).map(|()| false)
                })?
            }
        };
        self.at = self.ahead(framing.trailing_skip, term.tag)?;
        Ok(if self.at > start || need.is_required || is_nil {
            Found::Value
        } else {
            Found::Nothing
        })
    }

    /// Runs `content` between those of the term's delimiters that are `wanted`.
    fn enclosed<T>(
        &mut self,
        Term { framing, tag, .. }: &Term,
        wanted: Delimited,
        need: Need,
        scope: Scoped<'_>,
        content: impl FnOnce(&mut Self, Scoped<'_>) -> Step<T>,
    ) -> Step<T> {
        if let Some(initiator) = framing.initiator.as_ref().filter(|_| wanted.initiator) {
            if !self.eat(initiator, None)? {
                return Err(self.fail(*tag, Cause::NoInitiator));
            } else if need.settles {
                self.settle();
            }
        }
        let terminator = framing.terminator.as_ref().filter(|_| wanted.terminator);
        let result = within(terminator, scope, |scope| content(self, scope))?;
        let is_excused = framing.may_lack_final_terminator && self.at == self.bytes.len();
        match terminator {
            Some(terminator) if !is_excused && !self.eat(terminator, scope)? => {
                Err(self.fail(*tag, Cause::NoTerminator))
            }
            _ => Ok(result),
        }
    }

    /// Within a length, the delimiters around it do not count. What `content` leaves is skipped.
    fn up_to(&mut self, end: usize, content: impl FnOnce(&mut Self) -> Step) -> Step {
        let outer = std::mem::replace(&mut self.limit, end);
        content(self)?;
        (self.at, self.limit) = (end, outer);
        Ok(())
    }

    fn choice(&mut self, choice: &Choice, tag: u32, scope: Scoped<'_>) -> Step {
        let branches = |parser: &mut Self, scope: Scoped<'_>| {
            for branch in &choice.branches {
                let mut row = Row::unseparated(scope);
                if parser
                    .attempt(|parser| {
                        parser.occurrences(branch, &mut row, choice.has_initiated_content)
                    })?
                    .is_some()
                {
                    return Ok(());
                }
            }
            Err(parser.fail(tag, Cause::NoBranch))
        };
        match choice.length.map(|length| self.ahead(length, tag)).transpose()? {
            Some(end) => self.up_to(end, |parser| branches(parser, None)),
            None => branches(self, scope),
        }
    }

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
    fn element(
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

    fn mismatch(&self) -> Option<String> {
        let (at, tag, cause) = self.furthest?;
        Some(format!(
            "at byte {at}, {} {}",
            Quoted(&self.grammar.elements[tag as usize].name),
            cause.text()
        ))
    }
}

impl ModelReader for Grammar {
    fn takes_text(&self, _: &Form) -> bool {
        false
    }

    fn read(
        &self,
        out: &mut Writer<'_>,
        ModelInput { form, depth, steps, work }: ModelInput<'_>,
    ) -> Read {
        check_depth(self.depth, depth)?;
        // What an earlier message left there names no node with that element's tag.
        work.numbers.resize(self.elements.len(), usize::MAX);
        let (bytes, limit) = (out.source, out.source.len());
        let mut parser = Parser {
            grammar: self,
            out,
            work,
            bytes,
            form,
            at: 0,
            limit,
            open_attempts: 0,
            furthest: None,
            steps: 0,
            most_steps: steps,
        };
        match parser.term(&self.root, Need { is_required: true, settles: false }, None) {
            Ok(_) if parser.at == limit => Ok(()),
            Ok(_) => {
                let (root, end) = (Quoted(&self.elements[0].name), parser.at);
                let hint =
                    parser.mismatch().filter(|_| parser.furthest.is_some_and(|(at, ..)| at >= end));
                let hint = hint.map_or(String::new(), |hint| format!(" ({hint})"));
                Err(broken_body(format!(
                    "{root} ends at byte {end}, and the body has {limit}{hint}"
                )))
            }
            Err(Failure::Mismatch) => Err(broken_body(parser.mismatch().unwrap_or_default())),
            Err(Failure::Fatal(error)) => Err(*error),
        }
    }

    fn namespace(&self, tag: u32) -> &[u8] {
        self.elements[tag as usize].namespace.as_bytes()
    }
}
