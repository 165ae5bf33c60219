//! Writing the fields of block 4, with their lines and their parts.

use std::ops::Range;

use trommel_message::internal::model::{Span, Stored};

use super::lines::{FieldLines, tag_of, visible};
use super::parts::Part;
use super::tags::FieldTag;
use super::{Name, Tag, TreeWriter};
use crate::reader::{Read, broken};

impl TreeWriter<'_, '_> {
    pub(super) fn fields(&mut self, block: &FieldLines) -> Read {
        let (node, text, mut at) = (self.open(Name::Block4)?, self.text, block.place.start);
        let (mut tag, mut fields) = (None, 0);
        while at < block.place.end {
            let (Range { mut start, end }, next) = block.line(text, at);
            let blanks =
                text[start..end].iter().take_while(|it| matches!(it, b' ' | b'\t')).count();
            if let Some(new_tag) = tag_of(&text[start + blanks..end]) {
                // A payer's text could otherwise pass for a field.
                if blanks > 0 && block.indent == 0 {
                    return Err(broken(start, "a tag is indented, and the block's first is not"));
                }
                tag.replace(new_tag).map_or(Ok(()), |tag| self.field(tag, block))?;
                self.lines.clear();
                (start, fields) = (start + blanks + new_tag.len() + 2, fields + 1);
            } else {
                start += blanks.min(block.indent);
            }
            if tag.is_some() {
                self.out.check_room(self.lines.len())?;
                self.lines.push((Span::of(start..end), 0));
            } else if !visible(&text[start..end]).is_empty() {
                return Err(broken(start, "block 4 does not start with a tag such as `:20:`"));
            }
            at = next;
        }
        if let Some(tag) = tag {
            let line = &mut self.lines.last_mut().expect("a field has a line").0;
            let controls = text[line.range()].iter().rev().take_while(|it| it.is_ascii_control());
            line.length -= controls.count() as u32;
            let first = self.lines[0].0.range();
            let has_tag = || first.clone().any(|at| tag_of(&text[at..first.end]).is_some());
            if fields == 1 && tag < b"30".as_slice() && has_tag() {
                return Err(broken(first.start, "the fields have no line ends between them"));
            }
            self.field(tag, block)?;
        }
        self.out.close(node);
        Ok(())
    }

    /// The lines from `start` on, with a line feed between them.
    #[inline]
    fn joined(&mut self, start: usize) -> Read<Span> {
        let (first, last) = (self.lines[0].0.range(), self.lines[self.lines.len() - 1].0.range());
        let is_joined = |pair: &[(Span, u32)]| {
            matches!(self.text[pair[0].0.range().end..pair[1].0.range().start], [b'\n'])
        };
        if self.lines.windows(2).all(is_joined) {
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

    fn field(&mut self, tag: &[u8], block: &FieldLines) -> Read {
        let (text, field_tag) = (self.text, self.model.tags.get(tag));
        let layout = field_tag.map_or(&[][..], |it| self.model.tags.layout(it));
        while let [_, .., (last, _)] = self.lines[..]
            && visible(&text[last.range()]).is_empty()
        {
            self.lines.pop();
        }
        // What follows a balance in a file is the next statement's heading.
        if block.is_statement && layout.first() == Some(&Part::Mark) {
            self.lines.truncate(1);
        }
        let first = self.lines[0].0.range();
        let value = Stored::text(self.joined(first.start)?);
        let node = match field_tag {
            Some(it) => self.out.add(self.model.tags.name(it), it.node_tag(), value)?,
            None => self.tag_name(tag).and_then(|name| self.out.add(name, 0, value))?,
        };
        if let Some(it) = field_tag {
            self.add_span(Name::Option, self.model.tags.option(it))?;
        }
        for at in 0..self.lines.len() {
            self.add_span(Name::Line, self.lines[at].0)?;
        }
        if !layout.is_empty() {
            self.parts(layout, first.clone())?;
        }
        if let Some(party @ FieldTag { number: 50..=59, .. }) = field_tag {
            self.party(party)?;
        }
        if let [b':', a, b, c, d, b'/', ref rest @ ..] = text[first.clone()]
            && [a, b, c, d].iter().all(u8::is_ascii_alphanumeric)
            && let Some(issuer) = rest.iter().position(|&byte| byte == b'/')
        {
            self.add(Name::Qualifier, first.start + 1..first.start + 5)?;
            let data = self.joined(first.start + 7 + issuer)?;
            self.add_span(Name::Data, data)?;
        }
        self.out.close(node);
        Ok(())
    }

    fn party(&mut self, tag: FieldTag) -> Read {
        let (first, last) = (self.lines[0].0.range(), self.lines[self.lines.len() - 1].0.range());
        let is_bank = (51..=58).contains(&tag.number);
        match self.text[first.clone()] {
            [b'/', b'C' | b'D'] if is_bank => self.add(Name::Mark, first.start + 1..first.end)?,
            [b'/', b'C' | b'D', b'/', ..] if is_bank => {
                self.add(Name::Mark, first.start + 1..first.start + 2)?;
                self.add(Name::Account, first.start + 3..first.end)?;
            }
            [b'/', ..] => self.add(Name::Account, first.start + 1..first.end)?,
            _ => {}
        }
        match tag.option == Some(b'A') && !self.text[last.clone()].starts_with(b"/") {
            true => self.add(Name::BIC, last),
            false => Ok(()),
        }
    }

    #[inline]
    fn parts(&mut self, layout: &[Part], line: Range<usize>) -> Read {
        let before = self.out.checkpoint();
        let may_go_on = layout.last() == Some(&Part::BankReference);
        if (may_go_on || self.lines.len() == 1) && self.fitting_parts(layout, line.clone())? {
            return Ok(());
        }
        self.out.rewind(before);
        let mut children = layout.iter().filter_map(|part| part.child());
        children.try_for_each(|(name, _)| self.add_encoded(name, Tag::Bad, line.clone()))
    }

    /// False if the line breaks the layout.
    fn fitting_parts(&mut self, layout: &[Part], line: Range<usize>) -> Read<bool> {
        let (mut at, end) = (line.start, line.start + self.text[line].trim_ascii_end().len());
        let mut is_negative = false;
        for &part in layout {
            let Some([from, to, next]) = part.measure(&self.text[at..end]) else {
                return Ok(false);
            };
            is_negative |= part == Part::SignedCurrency && from > 0;
            let place = at + from..at + to;
            match part.child() {
                Some(_) if to == 0 && part != Part::Reference => {}
                Some((name, Tag::Text)) => self.add(name, place)?,
                Some((name, _)) if is_negative => {
                    self.add_encoded(name, Tag::NegativeAmount, place)?
                }
                Some((name, tag)) => self.add_encoded(name, tag, place)?,
                None => {}
            }
            at += next;
        }
        Ok(at == end)
    }
}
