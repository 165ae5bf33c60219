//! Following a grammar through a body, and going back where an attempt fails.

use trommel_message::ContentError;
use trommel_message::internal::model::{Encoded, Form, ModelInput, ModelReader, ModelWork, Writer};
use trommel_message::internal::{Charset, Quoted, Scalar};

use super::expression::Value;
use super::failure::{Cause, Failure, Step};
use super::grammar::{Body, Choice, Count, Delimited, Discriminator, Grammar, Statements, Term};
use super::occurrences::Row;
use super::simple::SimpleType;
use super::state::{Mark, State};
use super::text::{Scoped, within};
use crate::number::Number;
use crate::reader::{Read, Steps, check_depth, with_stack};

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
    pub work: &'p mut ModelWork,
    pub state: &'p mut State,
    pub bytes: &'p [u8],
    pub form: Form,
    /// The first byte that is wholly unread, and how many bits of the one before it are.
    pub at: usize,
    pub spare_bits: u8,
    /// The end of the innermost length.
    pub limit: usize,
    /// The attempts that can still be given up.
    open_attempts: usize,
    /// The mismatch that came furthest, which is most likely the one that is meant.
    pub furthest: Option<(usize, u32, Cause<'p>)>,
    steps: Steps,
}

impl<'p> Parser<'p, '_> {
    pub fn fail(&mut self, tag: u32, cause: Cause<'p>) -> Failure {
        self.fail_at(self.at, tag, cause)
    }

    pub fn fail_at(&mut self, at: usize, tag: u32, cause: Cause<'p>) -> Failure {
        if self.open_attempts == 0 {
            self.furthest.take_if(|known| known.0 == at);
        }
        self.note(at, tag, cause);
        Failure::Mismatch
    }

    /// Of something that may be absent.
    #[inline]
    pub fn note(&mut self, at: usize, tag: u32, cause: Cause<'p>) {
        if self.furthest.is_none_or(|(known, ..)| at > known) {
            self.furthest = Some((at, tag, cause));
        }
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Step {
        Ok(self.steps.spend(steps)?)
    }

    #[cold]
    pub fn unreadable_charset(&self) -> Failure {
        let text = format!(
            "the body's CCSID {} is neither UTF-8 nor a supported single-byte set",
            self.form.ccsid
        );
        ContentError::broken_body(text).into()
    }

    /// `None` if it mismatches, and then nothing has changed. Otherwise also the tree as it was.
    pub fn attempt<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<Option<(T, Mark)>> {
        let (start, limit, nodes, outer) =
            (self.position(), self.limit, self.mark(), self.open_attempts);
        self.open_attempts += 1;
        let result = run(self);
        let is_settled = self.open_attempts <= outer;
        self.open_attempts = self.open_attempts.min(outer);
        match result {
            Err(Failure::Mismatch) if !is_settled => {
                self.move_to(start);
                self.limit = limit;
                self.rewind(nodes);
                Ok(None)
            }
            result => Ok(Some((result?, nodes))),
        }
    }

    fn settle(&mut self) {
        self.open_attempts = self.open_attempts.saturating_sub(1);
    }

    #[inline]
    pub fn count(&mut self, count: &'p Count, tag: u32) -> Step<usize> {
        let number = match count {
            Count::Constant(count) => return Ok(*count),
            Count::ValueOf(expression) => self.with_value(expression, tag, |_, value| {
                Ok(if let Value::Number(number) = value { Some(number) } else { None })
            })?,
            Count::Prefix(prefix, _) => self.prefix(prefix)?,
        };
        let count = number.and_then(|number| number.with_places(0)?.try_into().ok());
        count.ok_or_else(|| self.fail(tag, Cause::NoCount))
    }

    /// It is read as its element would be, and leaves no node.
    fn prefix(&mut self, prefix: &'p Term) -> Step<Option<Number>> {
        let (before, node) = (self.mark(), self.state.nodes[prefix.tag as usize]);
        self.term(prefix, Need { is_required: true, settles: false }, None)?;
        let number = self.out.tagged(before.tree[0], prefix.tag).and_then(Number::of_scalar);
        self.rewind(before);
        self.state.nodes[prefix.tag as usize] = node;
        Ok(number)
    }

    /// The place so many bytes on.
    pub fn ahead(&mut self, bytes: usize, tag: u32) -> Step<usize> {
        if bytes > self.limit - self.at {
            Err(self.fail(tag, Cause::Short))
        } else {
            Ok(self.at + bytes)
        }
    }

    pub fn term(&mut self, term: &'p Term, need: Need, scope: Scoped<'_>) -> Step<Found> {
        const SHALLOW: usize = 4;
        self.spend(1)?;
        with_stack(term.depth > SHALLOW, || match &term.statements {
            None => self.framed(term, need, scope),
            Some(statements) => self.with_statements(term, statements, need, scope),
        })
    }

    fn with_statements(
        &mut self,
        term: &'p Term,
        Statements { assignments, asserts, discriminator }: &'p Statements,
        need: Need,
        scope: Scoped<'_>,
    ) -> Step<Found> {
        let (start, tag, is_element) = (self.at, term.tag, matches!(term.body, Body::Element(_)));
        let discriminate = |parser: &mut Self, it: &Discriminator| {
            if !parser.is_true(&it.test, tag)? {
                return Err(parser.fail_at(start, tag, Cause::Discriminator));
            }
            parser.settle();
            Ok(())
        };
        let (early, late) = match discriminator {
            Some(it) if it.is_known_before => (Some(it), None),
            other => (None, other.as_ref()),
        };
        early.map(|it| discriminate(self, it)).transpose()?;
        match is_element {
            // The element's last occurrence must not stand in for this one.
            true => self.state.nodes[tag as usize] = u32::MAX,
            false => self.assign(assignments, tag)?,
        }
        let found = self.framed(term, need, scope).inspect_err(|failure| {
            // It counts even if the term has failed, as long as what it tests was read.
            if let Some(it) = late.filter(|it| !it.is_constant && failure.is_mismatch()) {
                let furthest = self.furthest;
                _ = discriminate(self, it);
                self.furthest = furthest;
            }
        })?;
        if is_element {
            self.assign(assignments, tag)?;
        }
        for (test, message) in asserts {
            if !self.is_true(test, tag)? {
                return Err(self.fail_at(start, tag, Cause::Assert(message)));
            }
        }
        late.map(|it| discriminate(self, it)).transpose().map(|_| found)
    }

    fn framed(&mut self, term: &'p Term, need: Need, scope: Scoped<'_>) -> Step<Found> {
        let (framing, start) = (&term.framing, self.position());
        self.skip(framing.leading_skip, framing.alignment, term.tag)?;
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
        self.skip(framing.trailing_skip, 1, term.tag)?;
        Ok(if self.position() > start || need.is_required || is_nil {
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
        if framing.initiator.is_none() && framing.terminator.is_none() {
            return content(self, scope);
        }
        let initiator = framing.initiator.as_deref().filter(|_| wanted.initiator);
        if let Some(initiator) = &self.activate(initiator, *tag)? {
            if !self.eat(initiator, None)? {
                return Err(self.fail(*tag, Cause::NoInitiator));
            } else if need.settles {
                self.settle();
            }
        }
        let terminator =
            self.activate(framing.terminator.as_deref().filter(|_| wanted.terminator), *tag)?;
        let terminator = terminator.as_ref();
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
        self.need_whole_byte()?;
        let outer = std::mem::replace(&mut self.limit, end);
        content(self)?;
        (self.at, self.spare_bits, self.limit) = (end, 0, outer);
        Ok(())
    }

    fn choice(&mut self, choice: &'p Choice, tag: u32, scope: Scoped<'_>) -> Step {
        let branches = |parser: &mut Self, scope: Scoped<'_>| {
            for branch in &choice.branches {
                let mut row = Row::unseparated(scope, choice.has_initiated_content);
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
        Some(format!("at byte {at}, {} {cause}", Quoted(&self.grammar.elements[tag as usize].name)))
    }

    fn whole_body(&mut self) -> Read {
        let (grammar, limit) = (self.grammar, self.limit);
        let need = Need { is_required: true, settles: false };
        let is_saved_text = grammar.is_text && !self.form.charset.is_some_and(Charset::is_ebcdic);
        if is_saved_text && self.bytes.starts_with(b"\xEF\xBB\xBF") {
            self.at = 3;
        }
        let is_added_by_editor = |byte: &u8| is_saved_text && matches!(byte, b'\r' | b'\n' | 0x1A);
        match self.assign(&grammar.defaults, 0).and_then(|()| self.term(&grammar.root, need, None))
        {
            Ok(_) if self.bytes[self.at..].iter().all(is_added_by_editor) => Ok(()),
            Ok(_) => {
                let (root, end) = (Quoted(&grammar.elements[0].name), self.at);
                let hint =
                    self.mismatch().filter(|_| self.furthest.is_some_and(|(at, ..)| at >= end));
                let hint = hint.map_or(String::new(), |hint| format!(" ({hint})"));
                Err(ContentError::broken_body(format!(
                    "{root} ends at byte {end}, and the body has {limit}{hint}"
                )))
            }
            Err(Failure::Mismatch) => {
                Err(ContentError::broken_body(self.mismatch().unwrap_or_default()))
            }
            Err(Failure::Fatal(error)) => Err(*error),
        }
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
        let kept = work.own.take().and_then(|kept| kept.downcast::<State>().ok());
        let (mut state, bytes) = (kept.unwrap_or_default(), out.source);
        state.start(self.elements.len(), self.variables);
        let mut parser = Parser {
            grammar: self,
            out,
            work,
            state: &mut state,
            bytes,
            form,
            at: 0,
            spare_bits: 0,
            limit: bytes.len(),
            open_attempts: 0,
            furthest: None,
            steps: Steps::up_to(steps),
        };
        let result = parser.whole_body();
        work.own = Some(state);
        result
    }

    /// Only a time in no zone is left encoded.
    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        match self.elements[field.tag as usize].simple {
            Some(SimpleType::Calendar(kind)) => field.typed(kind.local(), field.bytes),
            _ => Scalar::Null,
        }
    }

    fn namespace(&self, tag: u32) -> &[u8] {
        self.elements[tag as usize].namespace.as_bytes()
    }
}
