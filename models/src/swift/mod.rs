//! SWIFT MT: messages in blocks, and statement files without them.
//!
//! `frame` finds each message and its blocks, and this file writes the blocks that hold no lines.
//! For block 4, `lines` finds the lines, `tags` and `parts` say what a field has, and `fields`
//! writes it.

mod fields;
mod frame;
mod lines;
mod outline;
mod parts;
mod tags;

use std::ops::Range;

use trommel_message::internal::Scalar;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, NextMessage, Span, Stored, Writer,
};

use self::frame::{Frame, closing_brace};
use self::tags::FieldTags;
use crate::reader::{Compiled, Names, Read, broken, check_depth, short_search};

macro_rules! names {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        #[allow(clippy::upper_case_acronyms, reason = "they are the names in the tree")]
        enum Name { $($name),* }

        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

names! {
    MT Ack Rejected ErrorCode Block1 Block2 Block3 Block4 Block5 Sender Receiver
    ApplicationId ServiceId LogicalTerminal SessionNumber SequenceNumber
    Direction MessageType Address Priority InputTime InputDate OutputDate OutputTime
    Option Line Date EntryDate Mark FundsCode Currency Amount Count Type TransactionType Reference
    BankReference Account BIC Qualifier Data
}

/// What a node is, as far as its value and its second name go.
#[derive(Clone, Copy)]
enum Tag {
    Text,
    Bad,
    Date,
    Amount,
    NegativeAmount,
    Count,
    /// A field of block 4 has this plus its number.
    FirstField,
}

/// The parts of a block, each with its offset and its width.
type Layout = &'static [(Name, usize, usize)];

const BASIC: Layout = &[
    (Name::ApplicationId, 0, 1),
    (Name::ServiceId, 1, 2),
    (Name::LogicalTerminal, 3, 12),
    (Name::SessionNumber, 15, 4),
    (Name::SequenceNumber, 19, 6),
];
const INPUT: Layout = &[
    (Name::Direction, 0, 1),
    (Name::MessageType, 1, 3),
    (Name::Address, 4, 12),
    (Name::Priority, 16, 1),
];
const OUTPUT: Layout = &[
    (Name::Direction, 0, 1),
    (Name::MessageType, 1, 3),
    (Name::InputTime, 4, 4),
    (Name::InputDate, 8, 6),
    (Name::Address, 14, 12),
    (Name::OutputDate, 36, 6),
    (Name::OutputTime, 42, 4),
    (Name::Priority, 46, 1),
];

struct Swift {
    names: Vec<Span>,
    tags: FieldTags,
}

pub(crate) fn compile(names: &mut Names) -> Compiled {
    let tags = FieldTags::new(names);
    let root = Some(outline::message(&tags));
    let names = NAMES.iter().map(|name| names.add(name)).collect();
    Compiled { root, reader: Box::new(Swift { names, tags }) }
}

struct TreeWriter<'r, 'w> {
    model: &'r Swift,
    out: &'r mut Writer<'w>,
    text: &'w [u8],
    /// The lines of the current field.
    lines: &'r mut Vec<(Span, u32)>,
}

impl TreeWriter<'_, '_> {
    fn open(&mut self, name: Name) -> Read<u32> {
        self.out.add_group(self.model.names[name as usize], Tag::Text as u32)
    }

    #[inline]
    fn add_value(&mut self, name: Name, tag: Tag, value: Stored) -> Read {
        self.out.add(self.model.names[name as usize], tag as u32, value).map(drop)
    }

    #[inline]
    fn add_span(&mut self, name: Name, span: Span) -> Read {
        self.add_value(name, Tag::Text, Stored::text(span))
    }

    #[inline]
    fn add(&mut self, name: Name, place: Range<usize>) -> Read {
        self.add_span(name, Span::of(place))
    }

    #[inline]
    fn add_encoded(&mut self, name: Name, tag: Tag, place: Range<usize>) -> Read {
        self.add_value(name, tag, Stored::encoded(Span::of(place)))
    }

    /// The tag, with `F` before a number.
    #[inline]
    fn tag_name(&mut self, tag: &[u8]) -> Read<Span> {
        if !tag.first().is_some_and(u8::is_ascii_digit) {
            return self.out.span(tag);
        }
        let mark = self.out.mark();
        self.out.append(b"F")?;
        self.out.append(tag)?;
        Ok(self.out.since(mark))
    }

    fn message(&mut self, frame: Frame) -> Read {
        let node = self.open(Name::MT)?;
        let [basic, application, user, text, trailer] = frame.blocks;
        frame.acknowledgment.map(|content| self.tagged_block(Name::Ack, content)).transpose()?;
        let terminal = basic.as_ref().map(|content| content.start + 3);
        basic.map(|content| self.fixed_block(Name::Block1, BASIC, 25, content)).transpose()?;
        application.map(|content| self.application_block(content, terminal)).transpose()?;
        user.map(|content| self.tagged_block(Name::Block3, content)).transpose()?;
        text.map(|content| self.tagged_block(Name::Block4, content)).transpose()?;
        frame.fields.map(|lines| self.fields(&lines)).transpose()?;
        trailer.map(|content| self.tagged_block(Name::Block5, content)).transpose()?;
        self.out.close(node);
        Ok(())
    }

    fn fixed_block(
        &mut self,
        name: Name,
        layout: Layout,
        least: usize,
        content: Range<usize>,
    ) -> Read {
        let (block, length) = (NAMES[name as usize], content.len());
        if length < least {
            return Err(broken(
                content.start,
                &format!("{block} has {length} characters, and needs {least}"),
            ));
        } else if !self.text[content.clone()].is_ascii() {
            return Err(broken(content.start, &format!("{block} is not ASCII")));
        }
        let node = self.open(name)?;
        for &(name, offset, width) in layout.iter().filter(|part| part.1 < length) {
            self.add(name, content.start + offset..content.start + offset + width)?;
        }
        self.out.close(node);
        Ok(())
    }

    /// `terminal` is where block 1 has its address.
    fn application_block(&mut self, content: Range<usize>, terminal: Option<usize>) -> Read {
        let (early, late) = (Some(content.start + 4), Some(content.start + 14));
        let (layout, least, parties) = match self.text[content.clone()] {
            // Banks export statements with the input's layout, and the sender's address.
            [b'O', _, _, _, b'A'..=b'Z', ..] if content.len() < 46 => {
                (INPUT, 16, [early, terminal])
            }
            [b'O', ..] => (OUTPUT, 46, [late, terminal]),
            [b'I', ..] | [] => (INPUT, 16, [terminal, early]),
            _ => return Err(broken(content.start, "Block2 starts with neither `I` nor `O`")),
        };
        self.fixed_block(Name::Block2, layout, least, content)?;
        for (name, start) in [Name::Sender, Name::Receiver].into_iter().zip(parties) {
            start.map(|start| self.add(name, start..start + 12)).transpose()?;
        }
        Ok(())
    }

    fn tagged_block(&mut self, block: Name, Range { start: mut at, end }: Range<usize>) -> Read {
        let (node, text) = (self.open(block)?, self.text);
        while let Some(start) = short_search([b'{'], &text[at..end]).map(|found| at + found) {
            at = closing_brace(text, start).map_err(|_| broken(start, "the tag is not closed"))?;
            let colon = short_search([b':'], &text[start..at]).map_or(at, |found| start + found);
            let (tag, value) = (&text[start + 1..colon], (colon + 1).min(at)..at);
            let name = self.tag_name(tag)?;
            self.out.add(name, Tag::Text as u32, Stored::text(Span::of(value.clone())))?;
            match (block, tag) {
                (Name::Ack, b"451") => {
                    let is_rejected = self.out.store(Scalar::Boolean(&text[value] != b"0"))?;
                    self.add_value(Name::Rejected, Tag::Text, is_rejected)?;
                }
                // The line of the fault may follow the code.
                (Name::Ack, b"405") => {
                    let code = text[value.clone()].iter().take(3).take_while(|it| it.is_ascii());
                    self.add(Name::ErrorCode, value.start..value.start + code.count())?;
                }
                _ => {}
            }
        }
        self.out.close(node);
        Ok(())
    }
}

impl ModelReader for Swift {
    fn takes_text(&self, _: &Form) -> bool {
        true
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        check_depth(4, input.depth)?;
        let (text, mut at) = (out.source, 0);
        let mut reader = TreeWriter { model: self, text, out, lines: &mut input.work.spans };
        while let Some(frame) = Frame::next(text, at).map_err(|it| broken(it.block, it.cause))? {
            at = frame.place.end;
            reader.message(frame)?;
        }
        match at {
            0 => Err(broken(0, "there is neither `{1:` nor a line with a tag such as `:20:`")),
            _ => Ok(()),
        }
    }

    fn has_batches(&self) -> bool {
        true
    }

    fn next_message(&self, text: &[u8], is_all: bool) -> NextMessage {
        frame::next_message(text, is_all)
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        parts::value(field)
    }

    fn alias(&self, tag: u32) -> &[u8] {
        self.tags.alias(tag)
    }
}
