//! The occurrences of a term, and the separators between them.

use super::failure::{Cause, Step};
use super::grammar::{Body, Occurs, Position, Sequence, Suppression, Term};
use super::parse::{Found, Need, Parser};
use super::text::{Active, Scoped, within};

/// A sequence's separator, as it is in this body.
struct Separator {
    delimiter: Active,
    position: Position,
    suppression: Suppression,
}

/// How far a sequence, or one branch of a choice, has come.
pub(super) struct Row<'r> {
    separator: Option<&'r Separator>,
    /// Without the separator.
    scope: Scoped<'r>,
    has_initiated_content: bool,
    /// Whether an infix separator is due.
    has_started: bool,
    ends_empty: bool,
}

impl<'r> Row<'r> {
    pub fn unseparated(scope: Scoped<'r>, has_initiated_content: bool) -> Row<'r> {
        Row { separator: None, scope, has_initiated_content, has_started: false, ends_empty: false }
    }

    fn separator_at(&self, position: Position) -> Option<&'r Separator> {
        self.separator.filter(|separator| separator.position == position)
    }

    fn separator_before(&self) -> Option<&'r Separator> {
        self.separator_at(Position::Prefix)
            .or(self.separator_at(Position::Infix).filter(|_| self.has_started))
    }

    fn suppression(&self) -> Suppression {
        self.separator.map_or(Suppression::AnyEmpty, |separator| separator.suppression)
    }
}

/// What stands where an optional occurrence could.
#[derive(PartialEq)]
enum Slot {
    Filled,
    /// Only a separator.
    Empty,
    Missing,
}

impl<'p> Parser<'p, '_> {
    pub fn sequence(&mut self, sequence: &'p Sequence, tag: u32, scope: Scoped<'_>) -> Step {
        let Sequence { separator, has_initiated_content, terms } = sequence;
        let delimiter = self.activate(separator.as_ref().map(|it| &*it.delimiter), tag)?;
        let separator = delimiter.zip(separator.as_ref()).map(|(delimiter, it)| Separator {
            delimiter,
            position: it.position,
            suppression: it.suppression,
        });
        let mut row = Row {
            separator: separator.as_ref(),
            ..Row::unseparated(scope, *has_initiated_content)
        };
        terms.iter().try_for_each(|term| self.occurrences(term, &mut row, false))?;
        match row.ends_empty && row.suppression() == Suppression::TrailingEmptyStrict {
            true => Err(self.fail(tag, Cause::TrailingSeparator)),
            false => Ok(()),
        }
    }

    /// With `settles`, the first initiator settles the choice that the term is a branch of.
    pub fn occurrences(&mut self, term: &'p Term, row: &mut Row<'_>, settles: bool) -> Step {
        let (required, least, most) = match &term.body {
            Body::Element(element) => match element.occurs {
                Occurs::Counted(ref count) => {
                    self.count(count, term.tag).map(|count| (count, count, count))?
                }
                Occurs::Implicit { least, most } => (least, least, most),
                Occurs::Parsed { least } => (0, least, usize::MAX),
            },
            _ => (1, 1, 1),
        };
        for number in 0..required {
            self.required(term, row, Need { is_required: true, settles: settles && number == 0 })?;
        }
        let (mut count, suppression) = (required, row.suppression());
        while count < most {
            let need = Need { is_required: count < least, settles: row.has_initiated_content };
            match self.optional(term, row, need)? {
                Slot::Missing if suppression == Suppression::Never && most < usize::MAX => {
                    return Err(self.fail(term.tag, Cause::NoSeparator));
                }
                Slot::Missing => break,
                Slot::Empty if suppression == Suppression::AnyEmpty && most > 1 => {}
                Slot::Empty | Slot::Filled => count += 1,
            }
        }
        Ok(())
    }

    fn separate(&mut self, separator: Option<&Separator>, row: &Row<'_>, tag: u32) -> Step {
        match separator {
            Some(separator) if !self.eat(&separator.delimiter, row.scope)? => {
                Err(self.fail(tag, Cause::NoSeparator))
            }
            _ => Ok(()),
        }
    }

    fn inside(&mut self, term: &'p Term, row: &Row<'_>, need: Need) -> Step<Found> {
        within(row.separator.map(|separator| &separator.delimiter), row.scope, |scope| {
            self.term(term, need, scope)
        })
    }

    fn required(&mut self, term: &'p Term, row: &mut Row<'_>, need: Need) -> Step {
        let start = self.position();
        let separated = self.separate(row.separator_before(), row, term.tag);
        // A group of optional elements that are all absent needs no separator.
        let may_vanish =
            !matches!(term.body, Body::Element(_)) && row.suppression() != Suppression::Never;
        if separated.is_err() && !may_vanish {
            return separated;
        }
        self.inside(term, row, need)?;
        let has_vanished = may_vanish && self.position() == start;
        match separated
            .and_then(|()| self.separate(row.separator_at(Position::Postfix), row, term.tag))
        {
            Err(failure) if !(has_vanished && failure.is_mismatch()) => return Err(failure),
            Err(_) => {}
            Ok(()) if has_vanished && row.suppression() == Suppression::AnyEmpty => {}
            Ok(()) => (row.has_started, row.ends_empty) = (true, false),
        }
        Ok(())
    }

    fn optional(&mut self, term: &'p Term, row: &mut Row<'_>, need: Need) -> Step<Slot> {
        let (start, before, postfix) =
            (self.position(), row.separator_before(), row.separator_at(Position::Postfix));
        // Most optional fields are absent at the end of their segment, which needs no attempt.
        if let Some(separator) = before
            && self.peek(&separator.delimiter, row.scope)?.is_none()
        {
            self.note(self.at, term.tag, Cause::NoSeparator);
            return self.spend(1).map(|()| Slot::Missing);
        }
        let attempt = self.attempt(|parser| {
            parser.separate(before, row, term.tag)?;
            let found = parser.inside(term, row, need)?;
            parser.separate(postfix, row, term.tag)?;
            Ok(found)
        })?;
        let has_moved = self.position() > start;
        let slot = match attempt {
            Some((Found::Value, _)) if has_moved => Slot::Filled,
            // An empty first field takes no separator, and shows only by the one after it.
            Some((Found::Value, _)) if before.is_none() && self.is_at_separator(row)? => {
                Slot::Filled
            }
            Some((_, nodes)) if has_moved => {
                self.rewind(nodes);
                Slot::Empty
            }
            _ => {
                attempt.inspect(|(_, nodes)| self.rewind(*nodes));
                self.empty_slot(row)?
            }
        };
        if slot != Slot::Missing {
            (row.has_started, row.ends_empty) = (true, slot == Slot::Empty);
        }
        Ok(slot)
    }

    fn is_at_separator(&mut self, row: &Row<'_>) -> Step<bool> {
        let Some(separator) = row.separator else { return Ok(false) };
        Ok(self.peek(&separator.delimiter, row.scope)?.is_some_and(|end| end > self.at))
    }

    /// Takes the separator of an occurrence that is left out, if that is what comes.
    fn empty_slot(&mut self, row: &Row<'_>) -> Step<Slot> {
        let (Some(separator), start) = (row.separator, self.at) else { return Ok(Slot::Missing) };
        let is_empty = match row.separator_before() {
            Some(_) if !self.eat(&separator.delimiter, row.scope)? || self.at == start => false,
            _ if separator.position == Position::Postfix => {
                self.eat(&separator.delimiter, row.scope)? && self.at > start
            }
            // Where places do not count, a last separator belongs to what follows.
            _ => {
                self.is_at_separator(row)?
                    || (separator.suppression != Suppression::AnyEmpty
                        && self.is_at_end(row.scope)?)
            }
        };
        if !is_empty {
            self.at = start;
        }
        Ok(if is_empty { Slot::Empty } else { Slot::Missing })
    }
}
