//! The text of block 4: its fields, their lines, and the parts of those that have a layout.

use std::ops::Range;

use trommel_message::internal::model::{Encoded, Span, Stored};
use trommel_message::internal::{Outline, Scalar, TextType};

use super::{NAMES, Name, Reader, is_field_name, text_outline};
use crate::reader::{Read, days, field, group, repeating, small_number};

/// The tags of encoded fields.
const BAD: u32 = 0;
const DATE: u32 = 1;
const AMOUNT: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// At a line that starts with `-}`.
    Brace,
    /// At a line with only `-`, at the next `:20:`, or with the body.
    Statement,
}

const STATEMENT_LINE: &[Name] = &[
    Name::Date,
    Name::EntryDate,
    Name::Mark,
    Name::FundsCode,
    Name::Amount,
    Name::TransactionType,
    Name::Reference,
    Name::BankReference,
];

fn layout_of(tag: &[u8]) -> &'static [Name] {
    match tag {
        b"32A" => &[Name::Date, Name::Currency, Name::Amount],
        b"32B" | b"33B" | b"71F" | b"71G" => &[Name::Currency, Name::Amount],
        b"60F" | b"60M" | b"62F" | b"62M" | b"64" | b"65" => {
            &[Name::Mark, Name::Date, Name::Currency, Name::Amount]
        }
        b"61" => STATEMENT_LINE,
        _ => &[],
    }
}

pub(super) fn outline() -> Outline {
    const LISTED: &str = "20 21 23B 25 28C 32A 32B 33B 50A 50F 50K 52A 57A 58A 59 59A 59F \
                          60F 60M 61 62F 62M 64 65 70 71A 71F 71G 72 86";
    let part = |&name: &Name| match name {
        Name::Date => field("Date", "DATE"),
        Name::Amount => field("Amount", "DECIMAL"),
        _ => text_outline(name),
    };
    let listed = LISTED.split(' ').map(|tag| {
        let mut children = vec![repeating(text_outline(Name::Line))];
        children.extend(layout_of(tag.as_bytes()).iter().map(part));
        children.extend(tag.starts_with('5').then(|| text_outline(Name::Account)));
        children.extend(
            (tag.starts_with('5') && tag.ends_with('A')).then(|| field("BIC", "CHARACTER")),
        );
        let others = Some((|name| matches!(name, "Qualifier" | "Data")) as fn(&str) -> bool);
        Outline { children, others, repeats: tag == "61", ..field(&format!("F{tag}"), "CHARACTER") }
    });
    Outline {
        others: Some(is_field_name),
        note: "and a field for each other tag".into(),
        ..group(NAMES[Name::Block4 as usize], listed.collect())
    }
}

fn tag_of(line: &[u8]) -> Option<&[u8]> {
    match line {
        [b':', b'0'..=b'9', b'0'..=b'9', b':', ..] => Some(&line[1..3]),
        [b':', b'0'..=b'9', b'0'..=b'9', b'A'..=b'Z', b':', ..] => Some(&line[1..4]),
        _ => None,
    }
}

/// In 1980 to 2079.
fn date(text: &[u8]) -> Option<i64> {
    let number = small_number(text.get(..6)?)?;
    let year = number / 10_000;
    days(year + if year < 80 { 2000 } else { 1900 }, number / 100 % 100, number % 100)
}

/// How many bytes at the start of `text` are this part. `None` if it is required and not there.
fn width(part: Name, text: &[u8], is_statement_line: bool) -> Option<usize> {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (part, text) {
        (Name::Date, _) => date(text).map(|_| 6),
        (Name::EntryDate, _) => Some(if digits(text) >= 4 { 4 } else { 0 }),
        (Name::Mark, [b'C' | b'D', ..]) => Some(1),
        (Name::Mark, [b'R', b'C' | b'D', ..]) if is_statement_line => Some(2),
        (Name::FundsCode, _) => Some(text.first().is_some_and(u8::is_ascii_uppercase).into()),
        (Name::Currency, _) => text.get(..3)?.iter().all(u8::is_ascii_uppercase).then_some(3),
        (Name::Amount, _) => {
            let whole = digits(text);
            (whole > 0 && text.get(whole) == Some(&b','))
                .then(|| whole + 1 + digits(&text[whole + 1..]))
        }
        (Name::TransactionType, _) => text.get(..4)?.is_ascii().then_some(4),
        (Name::Reference, _) => {
            Some(text.windows(2).position(|two| two == b"//").unwrap_or(text.len()))
        }
        (Name::BankReference, _) => Some(text.len()),
        _ => None,
    }
}

pub(super) fn value(field: Encoded<'_>) -> Scalar<'_> {
    let value = match field.tag {
        DATE => date(field.bytes).map(Scalar::Date),
        AMOUNT => {
            let pointed = field.bytes.iter().map(|&byte| if byte == b',' { b'.' } else { byte });
            let text = field.kept(|text| {
                text.extend(pointed);
                Some(())
            });
            text.map(|text| field.typed(TextType::Decimal, text))
        }
        _ => None,
    };
    value.unwrap_or(field.bad("does not have the layout of its tag"))
}

impl Reader<'_, '_> {
    /// The line at `start`, and the start of the next.
    #[inline]
    fn line(&self, start: usize) -> (Range<usize>, usize) {
        let rest = &self.text[start..];
        match memchr::memchr2(b'\n', b'\r', rest) {
            Some(length) => {
                let end = start + length;
                (start..end, end + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 })
            }
            None => (start..self.text.len(), self.text.len()),
        }
    }

    /// Where the first line from `at` on starts that has a tag, control characters aside.
    pub(super) fn first_tag(&self, mut at: usize) -> Option<usize> {
        while at < self.text.len() {
            let (line, next) = self.line(at);
            at += self.text[line].iter().take_while(|byte| byte.is_ascii_control()).count();
            if tag_of(&self.text[at..]).is_some() {
                return Some(at);
            }
            at = next;
        }
        None
    }

    /// Gives the place after its end. `None` if the body, or the message, ends first.
    pub(super) fn text_block(&mut self, mut at: usize, ending: Ending) -> Read<Option<usize>> {
        let (node, text, mut tag) = (self.open(Name::Block4)?, self.text, None);
        let end = loop {
            let (place, next) = self.line(at);
            let (line, new_tag) = (&text[place.clone()], tag_of(&text[place.clone()]));
            match ending {
                _ if at == text.len() => break None,
                Ending::Brace if line.starts_with(b"-}") => break Some(at + 2),
                Ending::Brace if line.starts_with(b"{1:") => break None,
                Ending::Statement if tag.is_some() && new_tag == Some(b"20") => break Some(at),
                Ending::Statement if visible(line).eq(b"-") => break Some(next),
                _ => {}
            }
            if new_tag.is_some() {
                tag.map_or(Ok(()), |tag| self.field(tag, ending))?;
                self.lines.clear();
                tag = new_tag;
            }
            if tag.is_some() {
                self.out.check_room(self.lines.len())?;
                self.lines
                    .push((Span::of(at + new_tag.map_or(0, |tag| tag.len() + 2)..place.end), 0));
            }
            at = next;
        };
        tag.map_or(Ok(()), |tag| self.field(tag, ending))?;
        self.out.close(node);
        Ok(end)
    }

    /// The lines from `start` on, with a line feed between them.
    #[inline]
    fn joined(&mut self, start: usize) -> Read<Span> {
        let (first, last) = (self.lines[0].0.range(), self.lines[self.lines.len() - 1].0.range());
        if self.lines.len() == 1 || !self.text[start..last.end].contains(&b'\r') {
            return Ok(Span::of(start..last.end));
        }
        let mark = self.out.mark();
        self.out.append(&self.text[start..first.end])?;
        for (line, _) in &self.lines[1..] {
            self.out.append(b"\n")?;
            self.out.append(&self.text[line.range()])?;
        }
        Ok(self.out.since(mark))
    }

    fn field(&mut self, tag: &[u8], ending: Ending) -> Read {
        let text = self.text;
        // In a file, empty lines part the statements.
        while ending == Ending::Statement
            && let [_, .., (last, _)] = self.lines[..]
            && visible(&text[last.range()]).next().is_none()
        {
            self.lines.pop();
        }
        let (first, last) = (self.lines[0].0.range(), self.lines[self.lines.len() - 1].0);
        let (name, value) = (self.field_name(tag)?, self.joined(first.start)?);
        let node = self.out.add(name, 0, Stored::text(value))?;
        for at in 0..self.lines.len() {
            self.add(Name::Line, self.lines[at].0.range())?;
        }
        self.parts(layout_of(tag), first.clone())?;
        if tag[0] == b'5' && text[first.clone()].starts_with(b"/") {
            self.add(Name::Account, first.start + 1..first.end)?;
        }
        if let [b'5', _, b'A'] = tag {
            self.out.add(self.model.bic, 0, Stored::text(last))?;
        }
        if let [b':', a, b, c, d, b'/', ref rest @ ..] = text[first.clone()]
            && [a, b, c, d].iter().all(u8::is_ascii_alphanumeric)
            && let Some(issuer) = rest.iter().position(|&byte| byte == b'/')
        {
            self.add(Name::Qualifier, first.start + 1..first.start + 5)?;
            let data = self.joined(first.start + 7 + issuer)?;
            self.out.add(self.model.names[Name::Data as usize], 0, Stored::text(data))?;
        }
        self.out.close(node);
        Ok(())
    }

    #[inline]
    fn parts(&mut self, layout: &[Name], line: Range<usize>) -> Read {
        let (before, is_statement_line) =
            (self.out.checkpoint(), layout.len() == STATEMENT_LINE.len());
        if layout.is_empty()
            || ((is_statement_line || self.lines.len() == 1)
                && self.fitting_parts(layout, line.clone())?)
        {
            return Ok(());
        }
        self.out.rewind(before);
        let bad = Stored::encoded(Span::of(line));
        layout
            .iter()
            .try_for_each(|&part| self.out.add(self.model.names[part as usize], BAD, bad).map(drop))
    }

    /// False if the line breaks the layout.
    fn fitting_parts(&mut self, layout: &[Name], line: Range<usize>) -> Read<bool> {
        let (mut at, end) = (line.start, line.start + self.text[line].trim_ascii_end().len());
        for &part in layout {
            let Some(width) =
                width(part, &self.text[at..end], layout.len() == STATEMENT_LINE.len())
            else {
                return Ok(false);
            };
            let (name, encoded) =
                (self.model.names[part as usize], Stored::encoded(Span::of(at..at + width)));
            match part {
                Name::Date => _ = self.out.add(name, DATE, encoded)?,
                Name::Amount => _ = self.out.add(name, AMOUNT, encoded)?,
                Name::EntryDate | Name::FundsCode | Name::BankReference if width == 0 => {}
                Name::BankReference => self.add(part, at + 2..end)?,
                _ => self.add(part, at..at + width)?,
            }
            at += width;
        }
        Ok(at == end)
    }
}

fn visible(line: &[u8]) -> impl Iterator<Item = &u8> {
    line.iter().filter(|byte| !byte.is_ascii_control())
}
