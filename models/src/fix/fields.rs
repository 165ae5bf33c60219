//! Finding messages in a text, such as a log, and stepping through their fields.

use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::model::NextMessage;

use super::dictionary::Type;
use super::{BEGIN_STRING, BODY_LENGTH, CHECK_SUM, Fix, Meaning, Role, SOH};
use crate::reader::{Read, broken, short_search, small_number};

#[derive(Clone, Default)]
pub(super) struct Field {
    pub tag: u32,
    pub meaning: Meaning,
    pub start: usize,
    pub value: Range<usize>,
}

/// The tag at `start`, and where its value starts.
#[inline(always)]
pub(super) fn tag_at(text: &[u8], start: usize) -> Option<(u32, usize)> {
    let (rest, mut tag, mut digits) = (text.get(start..)?, 0, 0);
    while let Some(digit @ b'0'..=b'9') = rest.get(digits).filter(|_| digits < 9) {
        (tag, digits) = (tag * 10 + u32::from(digit - b'0'), digits + 1);
    }
    (digits > 0 && rest.get(digits) == Some(&b'=')).then_some((tag, start + digits + 1))
}

/// Whether `8=FIX` stands here, and is not the end of a longer tag.
fn starts_message(text: &[u8], at: usize) -> bool {
    text[at..].starts_with(b"8=FIX") && !text[..at].last().is_some_and(u8::is_ascii_digit)
}

/// Where the next message starts. What a log writes around its messages is passed over. An `Err`
/// has the place of a field there, which shows a message that has lost its start.
#[inline]
pub(super) fn next_start(text: &[u8], at: usize) -> Result<Option<usize>, usize> {
    let at = text.len() - text[at..].trim_ascii_start().len();
    if at == text.len() || text[at..].starts_with(b"8=") {
        return Ok(Some(at).filter(|&at| at < text.len()));
    }
    let mut starts_line = true;
    for place in at..text.len() {
        let starts_field = starts_line || matches!(text[place - 1], SOH | b'|');
        starts_line = matches!(text[place], b'\n' | b'\r')
            || starts_line && text[place].is_ascii_whitespace();
        match tag_at(text, place).filter(|_| starts_field) {
            Some((BEGIN_STRING, _)) => return Ok(Some(place)),
            Some(_) => return Err(place),
            None if starts_message(text, place) => return Ok(Some(place)),
            None => {}
        }
    }
    Ok(None)
}

#[cold]
pub(super) fn no_start(at: usize) -> ContentError {
    broken(at, "a message must start with `8=`, and have SOH or `|` after each field")
}

/// A place in one message.
#[derive(Clone)]
pub(super) struct Cursor<'r> {
    pub model: &'r Fix,
    /// With its markup in ASCII, byte for byte.
    pub text: &'r [u8],
    pub delimiter: u8,
    pub field: Field,
    /// Whether a data field was said to reach beyond the text.
    is_cut: bool,
}

impl<'r> Cursor<'r> {
    /// At the first field of the message at `start`.
    #[inline(always)]
    pub fn new(model: &'r Fix, text: &'r [u8], start: usize) -> Read<Cursor<'r>> {
        let delimiter = text[start..].iter().find(|&&byte| matches!(byte, SOH | b'|'));
        let delimiter = *delimiter.ok_or_else(|| no_start(start))?;
        let mut cursor = Cursor { model, text, delimiter, field: Field::default(), is_cut: false };
        cursor.read(start).map(|()| cursor)
    }

    /// Moves to the field at `start`.
    #[inline(always)]
    pub fn read(&mut self, start: usize) -> Read {
        let (tag, from) = tag_at(self.text, start).ok_or_else(|| self.no_field(start))?;
        let (model, rest) = (self.model, &self.text[from..]);
        let meaning = model.low_tags.get(tag as usize).or_else(|| model.high_tags.get(&tag));
        let meaning = meaning.copied().unwrap_or_default();
        let length = match meaning.role {
            Role::Data => Some(self.data_length(tag, meaning, from)?),
            _ if tag == CHECK_SUM => rest
                .iter()
                .position(|&byte| byte == self.delimiter || matches!(byte, b'\r' | b'\n')),
            _ => short_search([self.delimiter], rest),
        };
        let value = from..from + length.unwrap_or(rest.len());
        if value.is_empty() {
            return Err(broken(start, &format!("tag {tag} has no value")));
        }
        self.field = Field { tag, meaning, start, value };
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Read {
        self.read(self.field.value.end + 1)
    }

    /// The place after the present field and its delimiter, which the last field may lack.
    pub fn end(&self) -> usize {
        let end = self.field.value.end;
        end + usize::from(self.text.get(end) == Some(&self.delimiter))
    }

    #[cold]
    fn no_field(&self, at: usize) -> ContentError {
        let rest = self.text.get(at..).unwrap_or_default();
        let field = rest.split(|&byte| byte == self.delimiter).next().unwrap_or_default();
        let cause = match field.contains(&b'=') {
            _ if matches!(rest, [] | [b'\r' | b'\n', ..]) => "the message ends without tag 10",
            true => "a tag is not a number",
            false => "a field has no `=`",
        };
        broken(at.min(self.text.len()), cause)
    }

    #[inline(never)]
    fn data_length(&mut self, tag: u32, meaning: Meaning, from: usize) -> Read<usize> {
        let follows_length = match self.model.known[meaning.known as usize].field_type {
            Type::Data(Some(length_tag)) => length_tag == self.field.tag,
            _ => true,
        };
        let length = small_number(&self.text[self.field.value.clone()]).filter(|_| follows_length);
        let cause =
            match length.map(|length| (length as usize, self.text.get(from + length as usize))) {
                Some((length, Some(&byte))) if byte == self.delimiter => return Ok(length),
                Some((_, after)) => {
                    self.is_cut = after.is_none();
                    "is not as long as the field before it says"
                }
                None => "does not follow its length",
            };
        Err(broken(from, &format!("tag {tag} {cause}")))
    }
}

/// A broken message ends where the next one starts.
pub(super) fn next_message(model: &Fix, text: &[u8], is_all: bool) -> NextMessage {
    let up_to_next = |start: usize, from: usize| {
        let end = (from..text.len()).find(|&at| starts_message(text, at));
        let end = end.or(is_all.then_some(text.len()));
        NextMessage { start, end }
    };
    let start = match next_start(text, 0) {
        Ok(Some(start)) => start,
        Ok(None) => return NextMessage::after_last_line(text),
        Err(stray) => return up_to_next(stray, stray),
    };
    let first_end = (start + 1..text.len())
        .find(|&at| matches!(text[at], SOH | b'|') || starts_message(text, at));
    let cursor = first_end.filter(|&at| text[at] != b'8').map(|_| Cursor::new(model, text, start));
    let Some(Ok(mut cursor)) = cursor else { return up_to_next(start, start + 1) };
    let (mut has_length, mut after_data) = (false, start + 1);
    while cursor.advance().is_ok() {
        match cursor.field.tag {
            CHECK_SUM => {
                let is_whole = is_all || cursor.field.value.end < text.len();
                return NextMessage { start, end: is_whole.then(|| cursor.end()) };
            }
            BEGIN_STRING => return NextMessage { start, end: Some(cursor.field.start) },
            BODY_LENGTH if std::mem::replace(&mut has_length, true) => {
                return up_to_next(start, after_data);
            }
            _ if cursor.field.meaning.role == Role::Data => after_data = cursor.field.value.end,
            _ => {}
        }
    }
    let ends_field = |byte: &u8| [cursor.delimiter, b'\n', b'\r'].contains(byte);
    let is_cut = cursor.is_cut || !text[cursor.end()..].iter().any(ends_field);
    match is_cut && !is_all {
        true => NextMessage { start, end: None },
        false => up_to_next(start, after_data),
    }
}
