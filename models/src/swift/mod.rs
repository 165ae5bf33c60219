//! SWIFT MT: messages in blocks, and statement files without them. `fields` has block 4.

mod fields;

use std::ops::Range;

use memchr::memmem;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, Span, Stored, Writer,
};
use trommel_message::internal::{Outline, Scalar};

use self::fields::Ending;
use crate::reader::{
    Compiled, Names, Read, broken, check_depth, field, group, is_number, repeating,
};

macro_rules! names {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        enum Name { $($name),* }

        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

names! {
    Block1 Block2 Block3 Block4 Block5 Sender Receiver
    ApplicationId ServiceId LogicalTerminal SessionNumber SequenceNumber
    Direction MessageType Address Priority InputTime InputDate OutputDate OutputTime
    Line Date EntryDate Mark FundsCode Currency Amount TransactionType Reference BankReference
    Account Qualifier Data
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
    message: Span,
    bic: Span,
    first_block: memmem::Finder<'static>,
}

fn text_outline(name: Name) -> Outline {
    field(NAMES[name as usize], "CHARACTER")
}

pub(crate) fn compile(names: &mut Names) -> Compiled {
    let block = |name: Name, layout: Layout| {
        group(NAMES[name as usize], layout.iter().map(|part| text_outline(part.0)).collect())
    };
    let tagged = |name: Name, usual: [&str; 2]| Outline {
        others: Some(|_| true),
        note: "and a field for each other tag".into(),
        ..group(NAMES[name as usize], usual.map(|tag| field(tag, "CHARACTER")).into())
    };
    let parts = vec![
        block(Name::Block1, BASIC),
        block(Name::Block2, OUTPUT),
        text_outline(Name::Sender),
        text_outline(Name::Receiver),
        tagged(Name::Block3, ["F108", "F121"]),
        fields::outline(),
        tagged(Name::Block5, ["CHK", "MAC"]),
    ];
    let reader = Swift {
        names: NAMES.iter().map(|name| names.add(name)).collect(),
        message: names.add("MT"),
        bic: names.add("BIC"),
        first_block: memmem::Finder::new(b"{1:"),
    };
    Compiled { root: Some(repeating(group("MT", parts))), reader: Box::new(reader) }
}

struct Reader<'r, 'w> {
    model: &'r Swift,
    out: &'r mut Writer<'w>,
    text: &'w [u8],
    /// The lines of the current field.
    lines: &'r mut Vec<(Span, u32)>,
}

impl Reader<'_, '_> {
    fn open(&mut self, name: Name) -> Read<u32> {
        self.out.add_group(self.model.names[name as usize], 0)
    }

    #[inline]
    fn add(&mut self, name: Name, place: Range<usize>) -> Read {
        self.out.add(self.model.names[name as usize], 0, Stored::text(Span::of(place))).map(drop)
    }

    /// `F` and the tag.
    #[inline]
    fn field_name(&mut self, tag: &[u8]) -> Read<Span> {
        let mark = self.out.mark();
        self.out.append(b"F")?;
        self.out.append(tag)?;
        Ok(self.out.since(mark))
    }

    /// The place of the brace that closes the one at `start`.
    fn closing(&self, start: usize) -> Read<usize> {
        let mut depth = 0_usize;
        let closes = |&at: &usize| {
            depth = if self.text[start + at] == b'{' { depth + 1 } else { depth - 1 };
            depth == 0
        };
        let found = memchr::memchr2_iter(b'{', b'}', &self.text[start..]).find(closes);
        found.map(|at| start + at).ok_or_else(|| broken(start, "the block is not closed"))
    }

    /// Reads the message at `start`, and gives the start of the next.
    fn message(&mut self, start: usize) -> Read<Option<usize>> {
        let (node, mut at) = (self.out.add_group(self.model.message, 0)?, start);
        let next = loop {
            at = self.block(at, start)?;
            match memchr::memchr(b'{', &self.text[at..]).map(|found| at + found) {
                Some(found) if !self.text[found..].starts_with(b"{1:") => at = found,
                next => break next,
            }
        };
        self.out.close(node);
        Ok(next)
    }

    /// Gives its end. `first` is the start of block 1.
    fn block(&mut self, start: usize, first: usize) -> Read<usize> {
        let (number, content) = match self.text[start + 1..] {
            [number, b':', ..] => (number, start + 3),
            _ => (0, start),
        };
        if number == b'4' && !matches!(self.text[content..].trim_ascii_start(), [b'{' | b'}', ..]) {
            let end = self.text_block(content, Ending::Brace)?;
            return end.ok_or_else(|| {
                broken(start, "block 4 is not closed by a line that starts with `-}`")
            });
        }
        let content = content..self.closing(start)?;
        match number {
            b'1' => self.fixed_block(Name::Block1, BASIC, 25, content.clone())?,
            b'2' => self.application_block(content.clone(), first + 6)?,
            b'3' => self.tagged_block(Name::Block3, content.clone())?,
            b'4' => self.tagged_block(Name::Block4, content.clone())?,
            b'5' => self.tagged_block(Name::Block5, content.clone())?,
            _ => {}
        }
        Ok(content.end + 1)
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
    fn application_block(&mut self, content: Range<usize>, terminal: usize) -> Read {
        let (layout, least, parties) = match self.text[content.clone()] {
            [b'O', ..] => (OUTPUT, 46, [content.start + 14, terminal]),
            [b'I', ..] | [] => (INPUT, 16, [terminal, content.start + 4]),
            _ => return Err(broken(content.start, "Block2 starts with neither `I` nor `O`")),
        };
        self.fixed_block(Name::Block2, layout, least, content)?;
        self.add(Name::Sender, parties[0]..parties[0] + 12)?;
        self.add(Name::Receiver, parties[1]..parties[1] + 12)
    }

    fn tagged_block(&mut self, name: Name, Range { start: mut at, end }: Range<usize>) -> Read {
        let node = self.open(name)?;
        while let Some(start) = memchr::memchr(b'{', &self.text[at..end]).map(|found| at + found) {
            at = self.closing(start)?;
            let colon =
                memchr::memchr(b':', &self.text[start..at]).map_or(at, |found| start + found);
            let name = match &self.text[start + 1..colon] {
                tag if tag.first().is_some_and(u8::is_ascii_digit) => self.field_name(tag)?,
                _ => Span::of(start + 1..colon),
            };
            self.out.add(name, 0, Stored::text(Span::of((colon + 1).min(at)..at)))?;
        }
        self.out.close(node);
        Ok(())
    }

    fn messages(&mut self, first: usize) -> Read {
        let text = self.text;
        let is_acknowledgment = |start: usize| text.get(start + 4..start + 6) == Some(b"21");
        let mut next = Some(first);
        while let Some(start) = next {
            let before = self.out.checkpoint();
            next = self.message(start)?;
            if is_acknowledgment(start) && next.is_some_and(|next| !is_acknowledgment(next)) {
                self.out.rewind(before);
            }
        }
        Ok(())
    }

    fn statements(&mut self) -> Read {
        let mut next = self.first_tag(0);
        next.ok_or_else(|| {
            broken(0, "there is neither `{1:` nor a line with a tag such as `:20:`")
        })?;
        while let Some(start) = next {
            let node = self.out.add_group(self.model.message, 0)?;
            next = self.text_block(start, Ending::Statement)?.and_then(|end| self.first_tag(end));
            self.out.close(node);
        }
        Ok(())
    }
}

fn is_field_name(name: &str) -> bool {
    let tag =
        name.strip_prefix('F').map(|tag| tag.trim_end_matches(|c: char| c.is_ascii_uppercase()));
    tag.is_some_and(|digits| is_number(digits.as_bytes()))
}

impl ModelReader for Swift {
    fn takes_text(&self, _: &Form) -> bool {
        true
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        check_depth(4, input.depth)?;
        let mut reader =
            Reader { model: self, text: out.source, out, lines: &mut input.work.spans };
        match self.first_block.find(reader.text) {
            Some(first) => reader.messages(first),
            None => reader.statements(),
        }
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        fields::value(field)
    }
}
