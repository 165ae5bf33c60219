//! Following a grammar through a body, and going back where an attempt fails.

use trommel_message::internal::model::{
    Form, ModelInput, ModelReader, ModelWork, Writer, broken_body,
};
use trommel_message::internal::{Quoted, Scalar};

use super::failure::{Cause, Failure, Step};
use super::grammar::{Body, Choice, Count, Delimited, Grammar, Reference, Term, Test};
use super::occurrences::Row;
use super::text::{Scoped, within};
use crate::number::Number;
use crate::reader::{Read, check_depth, with_stack};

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

pub(super) struct Parser<'p, 'w> {
    pub grammar: &'p Grammar,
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
    pub furthest: Option<(usize, u32, Cause)>,
    steps: u64,
    most_steps: u64,
}

impl Parser<'_, '_> {
    pub fn fail(&mut self, tag: u32, cause: Cause) -> Failure {
        self.fail_at(self.at, tag, cause)
    }

    pub fn fail_at(&mut self, at: usize, tag: u32, cause: Cause) -> Failure {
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
    pub fn ahead(&mut self, bytes: usize, tag: u32) -> Step<usize> {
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
    pub fn enclosed<T>(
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
    pub fn up_to(&mut self, end: usize, content: impl FnOnce(&mut Self) -> Step) -> Step {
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
